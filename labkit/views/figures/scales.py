"""An axis: where its values lie, and which of them it names."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import Locator, LogLocator, MaxNLocator


class Scale(NamedTuple):
    """Values from `low` to `high`, on the points from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    log: bool = False

    def __call__(self, value: float) -> float:
        """Where a value lies. One that is out of range lies at an end."""
        low, high, value = self.low, self.high, min(max(value, self.low), self.high)
        if self.log:
            low, high, value = map(math.log, (low, high, value))
        return self.start + (self.end - self.start) * (value - low) / (high - low or 1)

    def all(self, values: Any) -> Any:
        """The same for an array."""
        bend = np.log if self.log else np.asarray
        ends = bend([self.low, self.high])
        return np.interp(bend(np.clip(values, self.low, self.high)), ends, [self.start, self.end])

    def ticks(self, gap: float, *, whole: bool = False) -> list[float]:
        """Round values that lie at least `gap` points apart, or else a few."""
        bins = int(abs(self.end - self.start) / gap)
        return _ticks(self.low, self.high, bins, self.log, whole)


def locator(low: float, high: float, bins: float, *, log: Any, whole: bool = False) -> Locator:
    """Finds round values, with at most `bins` gaps between them."""
    bins = max(int(bins), 2)
    if not log:
        return MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole)
    is_short = math.log10(high / low) < max(bins / 3, 1)
    return LogLocator(subs=(1, 2, 5) if is_short else (1,), numticks=bins + 1)


@lru_cache(256)
def _ticks(low: float, high: float, bins: int, log: bool, whole: bool) -> list[float]:
    values = locator(low, high, bins, log=log, whole=whole).tick_values(low, high)
    slack = 1e-9 * (low if log else high - low)
    return [float(value) for value in values if low - slack <= value <= high + slack]
