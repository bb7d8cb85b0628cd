"""Whether a model's chance of success can be believed, and when it first claims success."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labkit.core.errors import InputError, brief
from labkit.core.memory import Array

CLAIM, SURE = 0.5, 0.9  # the chances from which a model claims success, and is sure of it
_EDGES = (0.1, 0.3, 0.7, SURE)  # between the bins of a reliability diagram


class Bin(NamedTuple):
    """A point of a reliability diagram: the episodes that ended with much the same chance."""

    chance: float  # their mean
    succeeded: float  # the share of them that did
    episodes: int


@dataclass(frozen=True, eq=False, repr=False)
class Reliability:
    """For each episode, the `chances` of success at its frames, and where it really was `done`."""

    chances: Sequence[Array]
    done: Sequence[Array]

    @property
    def finals(self) -> Array:
        """(episodes,) the chance at the last frame."""
        return np.array([each[-1] for each in self.chances])

    @property
    def outcomes(self) -> Array:
        """(episodes,) whether it succeeded."""
        return np.array([each[-1] for each in self.done])

    @property
    def has_failures(self) -> bool:
        """Without any, a model that always ends on "done" cannot be faulted."""
        return not self.outcomes.all()

    @property
    def brier(self) -> float:
        """The mean of (final chance - outcome)^2, or NaN with no failures."""
        if not self.has_failures:
            return math.nan
        return float(np.mean((self.finals - self.outcomes) ** 2))

    @property
    def precision(self) -> float:
        """The share of successes among the episodes that end at `SURE` or more.

        NaN if none does, or with no failures.
        """
        sure = self.outcomes[self.finals >= SURE]
        return float(sure.mean()) if len(sure) and self.has_failures else math.nan

    @property
    def early(self) -> float:
        """The mean share of a successful episode from the first `CLAIM` until the task is done.

        A claim that is late, or never made, counts as 0. NaN with no successes.
        """
        leads = []
        for chances, done in zip(self.chances, self.done, strict=True):
            if done[-1]:
                first = np.argmax((chances >= CLAIM) | done)
                leads.append((np.argmax(done) - first) / len(done))
        return float(np.mean(leads)) if leads else math.nan

    @property
    def bins(self) -> list[Bin]:
        """The reliability diagram, without its empty bins."""
        finals, outcomes = self.finals, self.outcomes
        places = np.digitize(finals, _EDGES)
        return [
            Bin(float(finals[inside].mean()), float(outcomes[inside].mean()), int(inside.sum()))
            for inside in (places == place for place in np.unique(places))
        ]

    def mean_chance(self, at: float | Array, *, succeeded: bool = True) -> Array:
        """The mean chance `at` some shares of the way through the successes, or the failures.

        Of N frames, frame i is at (i + 1) / N, like its progress. NaN with no such episodes.
        """
        shares = np.asarray(at)
        if shares.dtype.kind not in "iuf" or not ((shares >= 0) & (shares <= 1)).all():
            raise InputError(f"at must be a share from 0 to 1, or several, not {brief(at)}.")
        curves = [
            np.interp(at, np.arange(1, len(chances) + 1) / len(chances), chances)
            for chances, outcome in zip(self.chances, self.outcomes, strict=True)
            if outcome == succeeded
        ]
        return np.asarray(np.mean(curves, axis=0) if curves else np.full(np.shape(at), np.nan))

    def __repr__(self) -> str:
        rows = (f"{chance:>7.2f}{share:>11.2f}{count:>10,}" for chance, share, count in self.bins)
        return "\n".join([f"{'chance':>7}{'succeeded':>11}{'episodes':>10}", *rows])
