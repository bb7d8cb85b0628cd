"""The exercises on progress rewards."""

import math
from collections.abc import Callable
from typing import Any

from labkit.exercises.answers import agrees, ask, number
from labkit.exercises.verdict import Verdict


def check_rewind(walk: Callable[[int, int, int], Any]) -> Verdict:
    for a, b, c in ((2, 4, 6), (0, 1, 2), (3, 4, 9), (1, 6, 7)):
        given, wanted = ask(walk, a, b, c), [c - abs(step) for step in range(a - c, c - b + 1)]
        if not agrees(given, wanted):
            return Verdict(False, f"rewind({a}, {b}, {c}) gave {given}, not {wanted}.")
    return Verdict(True, "the turning point comes once, and the walk ends on b.")


def check_ramp(r: Any) -> Verdict:
    if math.isclose(number(r), -1, abs_tol=0.005):
        return Verdict(True, "the ramp rises just as evenly as the truth falls.")
    return Verdict(False, "the ramp still rises from 0 to 1. What does true progress do?")
