"""Past states of a run, from which a fork takes the steps up to its own again."""

import time
from collections.abc import Callable
from typing import Generic, Self, TypeVar

StateT = TypeVar("StateT")

_GAP = 0.1  # seconds of work between two, until they are thinned
_COST = 50  # or so many times what one takes to make
_MOST, _MOST_BYTES = 64, 2**28


class Keyframes(Generic[StateT]):
    """States by step, spread evenly over the time that the run has worked.

    `size` gives a state's bytes. Forks share the states, so nobody may change one.
    """

    def __init__(self, size: Callable[[StateT], int]) -> None:
        self._size = size
        self._spread: dict[int, StateT] = {}
        self._pinned: dict[int, StateT] = {}
        self._gap, self._worked = _GAP, 0.0

    def offer(self, step: int, make: Callable[[], StateT], *, seconds: float) -> None:
        """Make and keep a state if one is due, after some more `seconds` of work."""
        self._worked += seconds
        if self._worked < self._gap:
            return
        began = time.monotonic()
        self._spread[step] = state = make()
        self._gap, self._worked = max(self._gap, _COST * (time.monotonic() - began)), 0.0
        while len(self._spread) > min(_MOST, _MOST_BYTES // self._size(state)):
            self._spread, self._gap = dict([*self._spread.items()][1::2]), 2 * self._gap

    def pin(self, step: int, state: StateT) -> None:
        """Keep a state for good, since taking steps again would not lead to it."""
        self._pinned[step] = state

    @property
    def has_pins(self) -> bool:
        """Whether any state is kept for good."""
        return bool(self._pinned)

    def up_to(self, step: int) -> Self:
        """A copy with none after `step`."""
        other = type(self)(self._size)
        other._spread = {at: each for at, each in self._spread.items() if at <= step}
        other._pinned = {at: each for at, each in self._pinned.items() if at <= step}
        other._gap = self._gap
        return other

    def __reduce__(self) -> tuple[type, tuple[object]]:
        """They are too large to send to another process."""
        return Keyframes, (self._size,)

    def latest(self) -> tuple[int, StateT | None]:
        """The last step that was kept, and its state; or else 0 and None."""
        kept = self._spread | self._pinned
        step = max(kept, default=0)
        return step, kept.get(step)
