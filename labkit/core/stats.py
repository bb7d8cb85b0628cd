"""Confidence intervals, and means for curves."""

import math

import numpy as np

from labkit.core.memory import Array

_Z95 = 1.959964


def wilson(mean: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval for the mean of `count` results that lie in [0, 1].

    Results between the ends, such as draws, vary less, so for them it errs on the wide side.
    """
    if count <= 0:
        return 0.0, 1.0
    pull = _Z95**2 / count
    centre = (mean + pull / 2) / (1 + pull)
    half = math.sqrt(max(pull * mean * (1 - mean) + pull**2 / 4, 0.0)) / (1 + pull)
    return max(0.0, min(mean, centre - half)), min(1.0, max(mean, centre + half))


def means_between(values: Array, ends: Array) -> Array:
    """The mean of the finite `values` from each of `ends` to the next, or NaN if there are none."""
    known = np.isfinite(values)
    sums = np.add.reduceat(np.where(known, values, 0.0), ends[:-1])
    counts = np.add.reduceat(known.astype(int), ends[:-1])
    return np.asarray(sums / np.where(counts, counts, np.nan))
