"""The settings of a tree search."""

from typing import Any, ClassVar, Literal, Self

from pydantic import field_validator, model_validator

from labkit.core.settings import Settings, setting
from labkit.games.protocol import MAX_MOVES


class SearchSettings(Settings):
    """What `MCTS`, `Forest` and `MCTSPlayer` take."""

    aliases: ClassVar[dict[str, str]] = {
        "untried": "first_play_urgency",
        "noise": "dirichlet_fraction",
        "noise_alpha": "dirichlet_alpha",
        "considered": "considered_actions",
    }

    rule: Literal["uct", "puct", "gumbel", "custom"] = setting(
        "uct",
        'How a move is selected: "uct", "puct", "gumbel", or a function from an `Option` to named '
        "terms.",
        fixed=True,
    )
    c: float = setting(
        1.4,
        "The weight of exploration. Rules see all values scaled to lie from -1 to 1. Gumbel has "
        "no use for it.",
        slider=(0, 4, 0.05),
        ge=0,
    )
    first_play_urgency: float | Literal["parent"] = setting(
        0.0,
        'The Q of a move with no visits yet: from -1 to 1, or "parent" for the mean of its node.',
    )
    dirichlet_fraction: float = setting(
        0.0,
        "Under PUCT, the share of Dirichlet noise in the root's prior. It is drawn once for each "
        "root.",
        fixed=True,
        ge=0,
        le=1,
    )
    dirichlet_alpha: float = setting(
        1.0, "The concentration of that noise: a small one favours few moves.", fixed=True, gt=0
    )
    budget: int | None = setting(
        None,
        "Simulations for each root, after which the search is `done`. Gumbel needs it.",
        ge=0,
        lt=2**31,
    )
    considered_actions: int = setting(
        16, "Under Gumbel, how many moves enter the first round of halving.", ge=1, lt=2**31
    )
    gumbel_scale: float = setting(1.0, "Under Gumbel, the size of the noise at the root.", ge=0)
    margin: float = setting(
        0.0,
        "With an evaluator, a finished game is worth (1 − margin) × outcome + margin × its lead.",
        fixed=True,
        ge=0,
        le=1,
    )
    discount: float = setting(
        1.0,
        "γ, by which all that follows a move is multiplied. A move and the chance outcomes after "
        "it count as one step.",
        fixed=True,
        gt=0,
        le=1,
    )
    horizon: int | None = setting(
        None,
        "The most moves in a rollout, which then counts what it has gained so far. A rollout also "
        "stops once the discount has shrunk the rest to a ten-thousandth.",
        fixed=True,
        ge=0,
    )
    solver: bool = setting(
        False,
        "Whether to prove values exactly, from the ends of the game upwards. The search is `done` "
        "once its root is proved.",
        fixed=True,
    )
    max_moves: int = setting(
        MAX_MOVES,
        "The longest rollout in a game that is not built in. A longer one is an error.",
        ge=1,
    )

    @field_validator("first_play_urgency", mode="before")
    @classmethod
    def _value_or_parent(cls, value: Any) -> Any:
        if value != "parent" and not (isinstance(value, int | float) and -1 <= value <= 1):
            raise ValueError('it must be "parent" or a number from -1 to 1')
        return value

    @model_validator(mode="after")
    def _fits_the_rule(self) -> Self:
        if self.rule == "gumbel" and self.budget is None:
            raise ValueError('rule="gumbel" plans its simulations ahead, so it needs budget=')
        if self.dirichlet_fraction and self.rule in ("uct", "gumbel"):
            raise ValueError(f'noise goes into the priors of rule="puct", not of "{self.rule}"')
        if self.solver and (self.rule == "gumbel" or self.margin):
            raise ValueError('solver=True goes with neither rule="gumbel" nor a margin')
        return self

    def structural(self) -> set[str]:
        """Gumbel's schedule is fixed too, since it is planned when a root is opened."""
        planned = {"budget", "considered_actions"} if self.rule == "gumbel" else set()
        return super().structural() | planned


class MCTSSettings(SearchSettings):
    """`MCTS` can also keep a trace, and be kept from some of its root's moves."""

    trace: bool = setting(
        True,
        "Whether the search can be rewound and shown. False frees what `advance` leaves behind, "
        "and stores no rule's terms; `history` stays.",
        fixed=True,
    )
    barred: list[int] = setting(
        [],
        "Root moves that are not searched, by their places among the legal ones. A fork's `force=` "
        "and `exclude=` set it.",
    )
