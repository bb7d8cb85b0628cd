"""The settings of AlphaZero, and the defaults that depend on the game."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from labkit.core.settings import Settings
from labkit.games.compiled import is_compiled

Opponent = Literal["random", "depth_1", "depth_2", "depth_3", "perfect"]
OPPONENTS: tuple[Opponent, ...] = get_args(Opponent)


def _odd(size: int) -> int:
    if size % 2 == 0:
        raise ValueError("it must be odd, to keep the board's size")
    return size


_Count = Annotated[int, Field(ge=1, lt=2**31)]
_Whole = Annotated[int, Field(ge=0, lt=2**31)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Kernel = Annotated[int, Field(ge=1), AfterValidator(_odd)]


class NetworkSettings(Settings):
    """The shape of the network."""

    network: Literal["symmetric", "feed_forward", "dual_res", "custom"] = "symmetric"
    hidden_layers: tuple[_Count, ...] = Field(default=(128, 128, 128), min_length=1)
    batch_norm: bool = False  # in the feed-forward network; the residual one always has it
    residual_blocks: _Whole = 4
    channels: _Count = 64
    conv_kernel_size: _Kernel = 3
    res_kernel_size: _Kernel = 3
    policy_head_channels: _Count = 2
    value_head_channels: _Count = 1
    heads_kernel_size: _Kernel = 1


class AlphaZeroSettings(NetworkSettings):
    """What `AlphaZero` takes. `defaults_for` changes some defaults to suit the game."""

    iterations: _Whole | None = None  # after which it is done

    rule: Literal["puct", "gumbel"] = "puct"
    simulations: _Count = 32  # new ones, for each move of self-play
    c: float = Field(default=1.0, ge=0)
    untried: Annotated[float, Field(ge=-1, le=1)] | Literal["parent"] = "parent"
    noise: _Share = 0.25  # PUCT only
    noise_alpha: float = Field(default=1.0, gt=0)
    considered: _Count = 16  # Gumbel only
    margin: _Share = 0.0

    games: _Count = 512  # in each iteration
    together: _Count = 256  # the most games in one shard, which are played in lock-step
    temperature_moves: _Whole = 8  # so many of a game's first moves are sampled
    random_openings: _Share = 0.5  # the share of games that begin with random moves
    opening_moves: _Count = 8  # at most so many
    max_moves: _Count = 2_000

    window: _Count = 8192  # games
    held_out: float = Field(default=0.03, ge=0, le=0.5)
    outcome_weight: _Share = 0.85  # TD(λ)'s λ; 1 learns from outcomes alone

    batches: _Count = 200  # in each iteration
    batch_size: int = Field(default=256, ge=2, lt=2**31)
    optimizer: Literal["adamw", "adam"] = "adamw"
    learning_rate: float = Field(default=1e-2, gt=0)
    slowdown: _Count | None = 4_000  # the batches after which the rate has halved
    weight_decay: float = Field(default=0.01, ge=0)
    gradient_limit: float | None = Field(default=2.0, gt=0)  # on the norm of a batch's gradient
    averaging: _Count = 100  # the net that plays is a running mean over about so many batches

    opponents: tuple[Opponent, ...] = OPPONENTS
    match_games: _Count = 20  # against each opponent
    match_simulations: _Whole = 32

    @model_validator(mode="after")
    def _opponents_differ(self) -> Self:
        if len(set(self.opponents)) < len(self.opponents):
            raise ValueError("opponents names one of them twice")
        return self

    def structural(self) -> set[str]:
        """Weights fit one network, and values one meaning."""
        return set(NetworkSettings.model_fields) - {"seed"} | {"margin", "opponents"}

    def for_play(self) -> dict[str, Any]:
        """The settings of `MCTS` that a player shares with self-play."""
        return {
            name: getattr(self, name) for name in ("rule", "c", "untried", "considered", "margin")
        }

    def for_self_play(self) -> dict[str, Any]:
        """The settings of `MCTS` in self-play."""
        noise = {"noise": self.noise, "noise_alpha": self.noise_alpha}
        return (
            self.for_play() | {"budget": self.simulations} | (noise if self.rule == "puct" else {})
        )


def unused(network: Any, rule: Any) -> set[str]:
    """The settings that belong to another network or rule."""
    shapes = set(NetworkSettings.model_fields) - {"seed", "network"}
    layers = {"hidden_layers", "batch_norm"}
    own = {"symmetric": {"hidden_layers"}, "feed_forward": layers, "dual_res": shapes - layers}
    of_other_rule = {"considered"} if rule == "puct" else {"noise", "noise_alpha", "c"}
    return shapes - own.get(str(network), set()) | of_other_rule


def defaults_for(game: Any, movers: list[int], network: Any) -> dict[str, Any]:
    """Less work in each iteration where the game or the network is slow.

    `movers` says who made each move of a long random game.
    """
    defaults: dict[str, Any] = {"margin": 0.5} if hasattr(game, "lead") else {}
    defaults |= {"temperature_moves": len(movers) // 3, "opening_moves": len(movers) // 2 + 1}
    if len(set(movers)) == 1:  # a puzzle
        defaults["opponents"] = ()
    if not is_compiled(game) or network == "dual_res":
        defaults |= {"games": 128, "together": 32, "window": 2048, "batches": 100}
        defaults |= {"batch_size": 128, "match_games": 10}
    return defaults
