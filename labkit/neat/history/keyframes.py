"""Past states of a run, from which a fork evolves the generations up to its own again."""

import time
from typing import NamedTuple

import jax

from labkit.neat.history.lineage import Lineage
from labkit.neat.population import Population

_GAP = 0.1  # seconds of work between two, until they are thinned
_MOST, _MOST_BYTES = 64, 2**28
_WITH_LINEAGE = 12  # a keyframe's size in populations, as it holds ancestors that are pruned later


class Keyframe(NamedTuple):
    """A run after `step` generations."""

    step: int
    population: Population
    lineage: Lineage


class Keyframes:
    """Spread evenly over the time that the run has worked."""

    def __init__(self) -> None:
        self._kept: list[Keyframe] = []
        self._gap, self._worked = _GAP, 0.0

    def offer(self, now: Keyframe, *, began: float) -> None:
        """Keep a generation if one is due. It `began` at that `time.monotonic()`."""
        self._worked += min(time.monotonic() - began, self._gap)
        if self._worked < self._gap:
            return
        self._worked = 0.0
        size = _WITH_LINEAGE * sum(each.nbytes for each in jax.tree.leaves(now.population))
        self._kept.append(now._replace(lineage=now.lineage.copy()))
        while len(self._kept) > min(_MOST, _MOST_BYTES // size):
            self._kept, self._gap = self._kept[1::2], 2 * self._gap

    def up_to(self, step: int) -> "Keyframes":
        """A copy with none after `step`."""
        other = Keyframes()
        other._kept, other._gap = [each for each in self._kept if each.step <= step], self._gap
        return other

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """They are too large to send to another process."""
        return Keyframes, ()

    @property
    def latest(self) -> Keyframe | None:
        """The last that was kept."""
        return self._kept[-1] if self._kept else None
