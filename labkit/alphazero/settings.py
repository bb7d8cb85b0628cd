"""The settings of AlphaZero, and the defaults that depend on the game."""

from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from labkit.core.settings import Settings, setting
from labkit.games.builtin.compiled import is_compiled
from labkit.games.compiling.game import JitGame
from labkit.search.mcts.settings import SearchSettings

Opponent = Literal["random", "depth_1", "depth_2", "depth_3", "perfect"]
OPPONENTS: tuple[Opponent, ...] = get_args(Opponent)
# Where the trees grow on a GPU, which needs thousands of threads to be busy.
GPU_DEFAULTS = {"games": 4096, "parallel_games": 4096, "window": 32_768, "batch_size": 1024}
_NOISE = {"dirichlet_fraction", "dirichlet_alpha"}


def _odd(size: int) -> int:
    if size % 2 == 0:
        raise ValueError("it must be odd, to keep the board's size")
    return size


_Count = Annotated[int, Field(ge=1, lt=2**31)]
_Whole = Annotated[int, Field(ge=0, lt=2**31)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Value = Annotated[float, Field(ge=-1, le=1)]
_Kernel = Annotated[int, Field(ge=1), AfterValidator(_odd)]


class NetworkSettings(Settings):
    """The shape of the network."""

    network: Literal["symmetric", "feed_forward", "dual_res", "custom"] = setting(
        "symmetric",
        '"symmetric", "feed_forward", "dual_res", or a `torch.nn.Module` to train a copy of.',
        fixed=True,
    )
    hidden_layers: tuple[_Count, ...] = setting(
        (128, 128, 128),
        'The widths of the layers of "symmetric" and "feed_forward".',
        fixed=True,
        min_length=1,
    )
    batch_norm: bool = setting(
        False, 'Whether "feed_forward" has batch norm. "dual_res" always has.', fixed=True
    )
    residual_blocks: _Whole = setting(4, 'The height of the tower of "dual_res".', fixed=True)
    channels: _Count = setting(64, "The channels in that tower.", fixed=True)
    conv_kernel_size: _Kernel = setting(3, "The kernel of its first convolution.", fixed=True)
    res_kernel_size: _Kernel = setting(3, "The kernel in its blocks.", fixed=True)
    policy_head_channels: _Count = setting(2, "The channels in its policy head.", fixed=True)
    value_head_channels: _Count = setting(1, "The channels in its value head.", fixed=True)
    heads_kernel_size: _Kernel = setting(1, "The kernel in both of its heads.", fixed=True)


def _as_in_mcts(name: str, default: Any) -> Any:
    """A setting of the search, with AlphaZero's own default."""
    return setting(default, SearchSettings.described()[name].description)


class AlphaZeroSettings(NetworkSettings):
    """What `AlphaZero` takes. `defaults_for` changes some defaults to suit the game."""

    aliases: ClassVar[dict[str, str]] = SearchSettings.aliases | {
        "together": "parallel_games",
        "outcome_weight": "td_lambda",
        "slowdown": "lr_decay_steps",
        "gradient_limit": "max_grad_norm",
        "averaging": "ema_steps",
    }

    iterations: _Whole | None = setting(None, "After so many iterations the run is `done`.")

    rule: Literal["puct", "gumbel"] = setting("puct", 'The search\'s rule: "puct" or "gumbel".')
    simulations: _Count = setting(
        32, "New simulations for each move of self-play, on top of the kept subtree."
    )
    c: Annotated[float, Field(ge=0)] = _as_in_mcts("c", 1.0)
    first_play_urgency: _Value | Literal["parent"] = _as_in_mcts("first_play_urgency", "parent")
    dirichlet_fraction: _Share = _as_in_mcts("dirichlet_fraction", 0.25)
    dirichlet_alpha: Annotated[float, Field(gt=0)] = _as_in_mcts("dirichlet_alpha", 1.0)
    considered_actions: _Count = _as_in_mcts("considered_actions", 16)
    margin: _Share = setting(
        0.0,
        "The share of the final lead in a game's value. It is 0.5 with a `lead`, else 0.",
        fixed=True,
    )

    games: _Count = setting(512, "Games of self-play in each iteration.")
    parallel_games: _Count = setting(
        256, "The most games that one worker plays in lock-step. This is the net's batch."
    )
    temperature_moves: _Whole = setting(
        8,
        "So many of a game's first moves are sampled; by default a third of a game. Later ones "
        "take the best move, but the target stays the whole distribution.",
    )
    opening_temperature: float = setting(
        1.6,
        "In those first moves the priors learn the search's policy to the power of 1 / this. Above "
        "1 they stay flat among moves that are about as good, so that play does not narrow.",
        ge=1,
        le=10,
    )
    random_openings: _Share = setting(
        0.75,
        "The share of games that begin with an opening: random moves, or the start of an older "
        "game. Those moves give no examples.",
    )
    revisits: _Share = setting(
        0.7,
        "The share of those openings that come from older games, so that the net does not forget "
        "the styles that it has outgrown.",
    )
    past_opponents: _Share = setting(
        0.75,
        "The share of the games with an opening in which an earlier net then makes one side's "
        "moves, with no search. All their positions are still searched, and give examples.",
    )
    opening_moves: _Count = setting(
        8, "The most random moves in an opening; by default half a game."
    )
    max_moves: _Count = setting(2_000, "A longer game is an error.")

    window: _Count = setting(8192, "How many of the latest games are trained on.")
    held_out: float = setting(0.03, "The share of games that are only scored.", ge=0, le=0.5)
    td_lambda: _Share = setting(
        0.85,
        "The λ of the TD(λ) value target, which mixes later searches' values with the outcome. "
        "1 is the outcome alone.",
    )

    batches: _Count = setting(200, "Gradient steps in each iteration.")
    batch_size: int = setting(256, "Examples in each of those.", ge=2, lt=2**31)
    optimizer: Literal["adamw", "adam"] = setting(
        "adamw", '"adamw", or "adam", whose weight decay is coupled L2.'
    )
    learning_rate: float = setting(1e-2, "The optimiser's rate, before any decay.", gt=0)
    lr_decay_steps: _Count | None = setting(
        4_000,
        "After a warm-up the rate is divided by 1 + batches so far / `lr_decay_steps`, so it has "
        "halved after so many. None keeps it constant.",
    )
    weight_decay: float = setting(0.01, "How strongly the weights are pulled to 0.", ge=0)
    max_grad_norm: float | None = setting(
        2.0, "A batch's gradient is clipped to this norm, unless it is None.", gt=0
    )
    ema_steps: _Count = setting(
        100, "The net that plays is a moving average of the weights over about so many batches."
    )

    opponents: tuple[Opponent, ...] = setting(
        OPPONENTS,
        'Whom each new net meets. "perfect" drops out where the game is too large to solve, and a '
        "puzzle has none.",
        fixed=True,
    )
    match_games: _Count = setting(20, "Games against each opponent, shared between both seats.")
    match_simulations: _Whole = setting(32, "The net's simulations for each move of a match.")

    @model_validator(mode="after")
    def _opponents_differ(self) -> Self:
        if len(set(self.opponents)) < len(self.opponents):
            raise ValueError("opponents names one of them twice")
        return self

    def for_play(self) -> dict[str, Any]:
        """The settings of `MCTS` that a player shares with self-play."""
        shared = {"rule", "c", "first_play_urgency", "considered_actions", "margin"}
        return self.model_dump(include=shared)

    def for_self_play(self) -> dict[str, Any]:
        """The settings of `MCTS` in self-play."""
        noise = self.model_dump(include=_NOISE) if self.rule == "puct" else {}
        return self.for_play() | noise | {"budget": self.simulations}


def unused(network: Any, rule: Any) -> set[str]:
    """The settings that belong to another network or rule."""
    shapes = set(NetworkSettings.model_fields) - {"seed", "network"}
    layers = {"hidden_layers", "batch_norm"}
    own = {"symmetric": {"hidden_layers"}, "feed_forward": layers, "dual_res": shapes - layers}
    of_other_rule = {"considered_actions"} if rule == "puct" else {"c", *_NOISE}
    return shapes - own.get(str(network), set()) | of_other_rule


def defaults_for(game: Any, movers: list[int], network: Any) -> dict[str, Any]:
    """Less work in each iteration where the game or the network is slow.

    `movers` says who made each move of a long random game.
    """
    defaults: dict[str, Any] = {"margin": 0.5} if hasattr(game, "lead") else {}
    defaults |= {"temperature_moves": len(movers) // 3, "opening_moves": len(movers) // 2 + 1}
    if len(set(movers)) == 1:  # a puzzle
        defaults |= {"opponents": (), "past_opponents": 0.0}
    if not (is_compiled(game) or isinstance(game, JitGame)) or network == "dual_res":
        defaults |= {"games": 128, "parallel_games": 32, "window": 2048, "batches": 100}
        defaults |= {"batch_size": 128, "match_games": 10}
    return defaults
