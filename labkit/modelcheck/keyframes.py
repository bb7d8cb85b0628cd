"""Past states of a learner, from which a fork plays the episodes up to its own again."""

import copy
import time
from collections.abc import Callable

from labkit.core.files import Saved

_GAP = 0.2  # seconds of work between two, until they are thinned
_COST = 50  # or so many times what one takes to make
_MOST, _MOST_BYTES = 32, 2**28


class Keyframes:
    """Dumps of a learner by step, spread evenly over the time that it has worked."""

    def __init__(self) -> None:
        self._spread: dict[int, Saved] = {}
        self._pinned: dict[int, Saved] = {}
        self._gap, self._worked = _GAP, 0.0

    def offer(self, step: int, dump: Callable[[], Saved], *, seconds: float) -> None:
        """Keep a dump if one is due, after some more `seconds` of work."""
        self._worked += seconds
        if self._worked < self._gap:
            return
        began = time.monotonic()
        self._spread[step] = saved = dump()
        self._gap, self._worked = max(self._gap, _COST * (time.monotonic() - began)), 0.0
        size = sum(each.nbytes for each in saved.arrays.values())
        while len(self._spread) > min(_MOST, _MOST_BYTES // size):
            self._spread, self._gap = dict([*self._spread.items()][1::2]), 2 * self._gap

    def pin(self, step: int, saved: Saved) -> None:
        """Keep a dump for good, since playing episodes again would not lead to it."""
        self._pinned[step] = saved

    @property
    def has_pins(self) -> bool:
        """Whether any dump is kept for good."""
        return bool(self._pinned)

    def up_to(self, step: int) -> "Keyframes":
        """A copy with none after `step`."""
        other = Keyframes()
        other._spread = {at: each for at, each in self._spread.items() if at <= step}
        other._pinned = {at: each for at, each in self._pinned.items() if at <= step}
        other._gap = self._gap
        return other

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """They are too large to send to another process."""
        return Keyframes, ()

    def latest(self) -> tuple[int, Saved | None]:
        """The last step that was kept, and a copy of its dump; or else 0 and None."""
        kept = self._spread | self._pinned
        step = max(kept, default=0)
        return step, copy.deepcopy(kept.get(step))
