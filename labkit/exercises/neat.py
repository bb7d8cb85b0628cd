"""The exercises on NEAT."""

import math
from collections.abc import Callable
from typing import Any

from labkit.exercises.verdict import UNANSWERED, Verdict


def check_distance(distance: Callable[[Any, Any], Any]) -> Verdict:
    one = {(1, 3): 1.0, (2, 3): -1.0}
    others = {(1, 3): 2.0, (2, 3): -1.5}, {(1, 3): -1.0, (2, 4): 1.0, (4, 3): 0.0, (1, 4): 3.0}
    for other, wanted in zip((one, *others), (0.0, 0.4 * 1.5 / 2, (4 + 0.4 * 2) / 4), strict=True):
        if (given := distance(one, other)) in (None, ...):
            return UNANSWERED
        if not math.isclose(given, wanted, abs_tol=1e-9):
            return Verdict(False, f"from {one} to {other} you get {given:.3f}, not {wanted:.3f}.")
    return Verdict(True, "that is how NEAT tells species apart.")


def check_no_hidden_node(fitness: float) -> Verdict:
    if math.isclose(fitness, -0.25, abs_tol=0.006):
        return Verdict(True, "answering ½ every time, or missing one case outright, is the best.")
    if fitness > -0.25:
        return Verdict(False, "a single sigmoid cannot do that well. A fitness is never above 0.")
    return Verdict(False, "answering ½ every time already does better than that.")
