"""The settings of a sampler, and of a trainer."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from labkit.core.errors import suggest
from labkit.core.settings import Settings
from labkit.progress.walks import STRATEGIES

LOSERS = ("rewind", "worse", "wrong_task", "reverse")
Weights: TypeAlias = dict[str, Annotated[float, Field(ge=0)]]
Cutoff: TypeAlias = Annotated[float, Field(gt=0, le=1)]


def _complete(weights: Any, names: tuple[str, ...]) -> Any:
    if not isinstance(weights, Mapping):
        raise ValueError(f"it takes a dict with some of the keys {', '.join(names)}")
    for name in weights.keys() - set(names):
        raise ValueError(f"there is no strategy {name!r}. {suggest(str(name), names)[:-1]}")
    if not any(weights.values()):
        raise ValueError("all weights are zero, so there is nothing to draw")
    return {name: weights.get(name, 0.0) for name in names}


class SamplerSettings(Settings):
    """A strategy that `weights` leaves out is never drawn."""

    clip_length: int = Field(default=8, ge=1, le=4096)
    weights: Weights = dict.fromkeys(STRATEGIES, 1.0)
    pair_weights: Weights = dict.fromkeys(LOSERS, 1.0)
    target: Literal["absolute_wrt_total_frames", "absolute_first_frame", "relative_first_frame"] = (
        "absolute_wrt_total_frames"
    )
    cutoff: Cutoff = 1.0
    cutoffs: dict[str, Cutoff] = Field(default_factory=dict)  # by source
    partial_last_only: bool = False

    @field_validator("weights", "pair_weights", mode="before")
    @classmethod
    def _with_zeros(cls, weights: Any, about: Any) -> Any:
        return _complete(weights, STRATEGIES if about.field_name == "weights" else LOSERS)


class TrainerSettings(SamplerSettings):
    """A sampler's, and those of the model and its training."""

    loss: Literal["l2", "l1", "bins"] = "l2"
    bins: int = Field(default=10, ge=2)
    width: int = Field(default=64, ge=1)
    layers: int = Field(default=2, ge=1)
    heads: int = Field(default=4, ge=1)
    batch_size: int = Field(default=48, ge=1)
    pairs: int = Field(default=8, ge=0)
    learning_rate: float = Field(default=3e-3, gt=0)
    noise: float = Field(default=0.1, ge=0)
    averaging: int = Field(default=100, ge=1)  # the model is a running mean over so many updates
    min_success: float = Field(default=0.5, ge=0, le=1)
    held_out: float = Field(default=0.2, ge=0, lt=1)
    validate_every: int = Field(default=50, ge=1)
    max_frames: int = Field(default=64, ge=3)

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self

    def structural(self) -> set[str]:
        """The network's shape, what its output means, and the data."""
        shape = {"clip_length", "target", "loss", "bins", "width", "layers", "heads"}
        return shape | {"held_out", "max_frames"}
