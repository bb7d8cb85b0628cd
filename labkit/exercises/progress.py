"""The exercises on progress rewards."""

import math
from collections.abc import Callable
from typing import Any

from labkit.exercises.verdict import UNANSWERED, Verdict


def check_rewind(walk: Callable[[int, int, int], Any]) -> Verdict:
    for a, b, c in ((2, 4, 6), (0, 1, 2), (3, 4, 9)):
        if (given := walk(a, b, c)) in (None, ...):
            return UNANSWERED
        if list(given) != (wanted := [c - abs(step) for step in range(a - c, c - b + 1)]):
            return Verdict(False, f"rewind({a}, {b}, {c}) gave {list(given)}, not {wanted}.")
    return Verdict(True, "the turning point comes once, and the walk ends on b.")


def check_ramp(r: float) -> Verdict:
    if math.isclose(r, -1, abs_tol=0.02):
        return Verdict(True, "the ramp rises just as evenly as the truth falls.")
    return Verdict(False, "the ramp still rises from 0 to 1. What does true progress do?")
