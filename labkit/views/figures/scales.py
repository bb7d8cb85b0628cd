"""An axis: where its values lie, and which of them it names."""

import math
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator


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


def round_ticks(bins: float, *, whole: bool = False) -> MaxNLocator:
    """Finds round values, with at most `bins` gaps between them."""
    return MaxNLocator(max(int(bins), 2), steps=[1, 2, 5, 10], integer=whole)


def ticks(low: float, high: float, bins: float, *, whole: bool = False) -> list[float]:
    """Round values within a range."""
    slack = 1e-9 * (high - low)
    values = round_ticks(bins, whole=whole).tick_values(low, high)
    return [float(value) for value in values if low - slack <= value <= high + slack]
