"""The settings of a tree search."""

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from labkit.core.errors import InputError, brief
from labkit.core.settings import Settings
from labkit.games.protocol import MAX_MOVES


class SearchSettings(Settings):
    """What `MCTS`, `Forest` and `MCTSPlayer` take."""

    rule: Literal["uct", "puct", "gumbel", "custom"] = "uct"
    c: float = Field(default=1.4, ge=0)  # the weight of exploration; Gumbel has no use for it
    untried: float | Literal["parent"] = 0.0  # the Q of a move that has no visits
    noise: float = Field(default=0.0, ge=0, le=1)  # Dirichlet noise's share of the root's prior
    noise_alpha: float = Field(default=1.0, gt=0)
    budget: int | None = Field(default=None, ge=0, lt=2**31)  # simulations for each root
    considered: int = Field(default=16, ge=1, lt=2**31)  # moves in Gumbel's first phase
    gumbel_scale: float = Field(default=1.0, ge=0)
    margin: float = Field(default=0.0, ge=0, le=1)  # the lead's share in a finished game's value
    max_moves: int = Field(default=MAX_MOVES, ge=1)  # a longer rollout is an error

    @field_validator("untried", mode="before")
    @classmethod
    def _value_or_parent(cls, value: Any) -> Any:
        if value != "parent" and not (isinstance(value, int | float) and -1 <= value <= 1):
            raise ValueError('it must be "parent" or a number from -1 to 1')
        return value

    @model_validator(mode="after")
    def _fits_the_rule(self) -> Self:
        if self.rule == "gumbel" and self.budget is None:
            raise ValueError('rule="gumbel" plans its simulations ahead, so it needs budget=')
        if self.noise and self.rule in ("uct", "gumbel"):
            raise ValueError(f'noise goes into the priors of rule="puct", not of "{self.rule}"')
        return self

    def structural(self) -> set[str]:
        """Noise is drawn when a root is opened, and Gumbel's schedule is fixed then too."""
        planned = {"budget", "considered"} if self.rule == "gumbel" else set()
        return {"rule", "noise", "noise_alpha", "margin"} | planned


class MCTSSettings(SearchSettings):
    """`MCTS` can also keep a trace, and be kept from some of its root's moves."""

    trace: bool = True
    # Places among the root's legal moves, which a fork's force= and exclude= set.
    barred: list[int] = Field(default_factory=list)

    def structural(self) -> set[str]:
        """A trace cannot begin or end midway."""
        return super().structural() | {"trace"}


def split_rule(rule: Any) -> tuple[Any, Callable[..., Any] | None]:
    """The `rule` argument as a setting, and as code if it is a function."""
    if rule == "custom":
        raise InputError("For a rule of your own, pass the function itself: rule=my_rule.")
    if not callable(rule) and not isinstance(rule, str):
        raise InputError(f"rule must be a rule's name or a function, not {brief(rule)}.")
    return ("custom", rule) if callable(rule) else (rule, None)
