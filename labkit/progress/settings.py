"""The settings of a sampler, and of a trainer."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import Field, ValidationInfo, field_validator, model_validator

from labkit.core.errors import suggest
from labkit.core.settings import Settings, setting
from labkit.progress.walks import STRATEGIES

LOSERS = ("rewind", "worse", "wrong_task", "reverse")
Weights: TypeAlias = dict[str, Annotated[float, Field(ge=0)]]
Cutoff: TypeAlias = Annotated[float, Field(gt=0, le=1)]


class SamplerSettings(Settings):
    """How clips are drawn and labelled."""

    clip_length: int = setting(8, "The number of frames in a clip.", ge=1, le=4096, fixed=True)
    weights: Weights = setting(
        dict.fromkeys(STRATEGIES, 1.0),
        "How often each strategy is drawn. One that is left out is never drawn.",
        slider=(0, 4, 0.25),
    )
    pair_weights: Weights = setting(
        dict.fromkeys(LOSERS, 1.0),
        'How often a preference pair\'s loser is made each way. "worse" is a worse episode of the '
        "same task, and then both are shown whole.",
    )
    target: Literal["absolute_wrt_total_frames", "absolute_first_frame", "relative_first_frame"] = (
        setting(
            "absolute_wrt_total_frames",
            "Progress is measured from the episode's start, from the clip's "
            '("absolute_first_frame"), or from the position before ("relative_first_frame").',
            fixed=True,
        )
    )
    cutoff: Cutoff = setting(1.0, "The share of an episode after which its task is done.")
    cutoffs: dict[str, Cutoff] = setting({}, "Other cutoffs, by the episodes' source.")
    partial_last_only: bool = setting(
        False, "A partial success scales its targets. With this, only its last frame has one."
    )

    @field_validator("weights", "pair_weights", mode="before")
    @classmethod
    def _with_zeros(cls, weights: Any, field: ValidationInfo) -> Any:
        names = STRATEGIES if field.field_name == "weights" else LOSERS
        if not isinstance(weights, Mapping):
            raise ValueError(f"it takes a dict with some of the keys {', '.join(names)}")
        for name in weights.keys() - set(names):
            raise ValueError(f"there is no strategy {name!r}. {suggest(str(name), names)[:-1]}")
        if not any(weights.values()):
            raise ValueError("all weights are zero, so there is nothing to draw")
        return {name: weights.get(name, 0.0) for name in names}

    @property
    def is_relative(self) -> bool:
        """Whether a target is the change since the position before, which may be negative."""
        return self.target == "relative_first_frame"


class TrainerSettings(SamplerSettings):
    """A sampler's, and those of the model and its training."""

    aliases: ClassVar[dict[str, str]] = {"averaging": "ema_steps"}

    loss: Literal["l2", "l1", "bins"] = setting(
        "l2", 'The loss on progress: "l2", "l1", or a cross-entropy over "bins".', fixed=True
    )
    bins: int = setting(10, 'The number of bins for loss="bins".', ge=2, fixed=True)
    width: int = setting(64, "The size of a token in the causal transformer.", ge=1, fixed=True)
    layers: int = setting(2, "The number of the transformer's layers.", ge=1, fixed=True)
    heads: int = setting(4, "Attention heads in a layer. It must divide width.", ge=1, fixed=True)
    batch_size: int = setting(48, "The number of clips in one update.", ge=1)
    pairs: int = setting(8, "The number of preference pairs in one update.", ge=0)
    learning_rate: float = setting(3e-3, "AdamW's step size, after a warm-up of 50 updates.", gt=0)
    noise: float = setting(0.1, "The standard deviation of noise on tokens in training.", ge=0)
    ema_steps: int = setting(
        100, "The model is a running mean of the weights over about this many updates.", ge=1
    )
    min_success: float = setting(
        1.0,
        "Frames between this progress and the cutoff are left out of the success loss. At 1, "
        "none is.",
        ge=0,
        le=1,
    )
    calibrate: bool = setting(
        True, "Whether the chance of success is calibrated on the held-out episodes."
    )
    held_out: float = setting(
        0.2,
        "The share of each task's episodes of each quality that is kept for validation and "
        "calibration.",
        ge=0,
        lt=1,
        fixed=True,
    )
    validate_every: int = setting(50, "The number of updates between two validations.", ge=1)
    max_frames: int = setting(
        64, "Longer episodes are thinned to this before they are encoded.", ge=3, fixed=True
    )

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self
