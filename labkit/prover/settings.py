"""The settings of a proof search."""

from typing import Literal

from pydantic import Field

from labkit.core.settings import Settings


class SearchSettings(Settings):
    """The defaults are the paper's. A proposer's `suggests` takes their place."""

    rule: Literal["rmaxts", "uct", "ucb1", "single_pass"] = "rmaxts"
    gamma: float = Field(default=0.99, gt=0, le=1)
    state_comment: bool = True
    budget: int = Field(default=6400, ge=1)
    in_flight: int = Field(default=32, ge=1, le=4096)
    heartbeats: int = Field(default=200_000, ge=1, le=10**12)
    max_tokens: int = Field(default=2048, ge=1)
    max_prefixes: int = Field(default=64, ge=1)

    @property
    def discount(self) -> float:
        """What each visit multiplies an arm's past by."""
        return 1.0 if self.rule == "ucb1" else self.gamma
