"""The exercises on NEAT."""

import math
from collections.abc import Callable
from typing import Any

from labkit.exercises.answers import agrees, ask, number, written
from labkit.exercises.verdict import Verdict


def check_distance(distance: Callable[[Any, Any], Any]) -> Verdict:
    one = {(1, 3): 1.0, (2, 3): -1.0}
    others = {(1, 3): 2.0, (2, 3): -1.5}, {(1, 3): -1.0, (2, 4): 1.0, (4, 3): 0.0, (1, 4): 3.0}
    for other, wanted in zip((one, *others), (0.0, 0.4 * 1.5 / 2, (4 + 0.4 * 2) / 4), strict=True):
        for a, b in (one, other), (other, one):
            given = ask(distance, a, b)
            if not agrees(given, wanted):
                return Verdict(
                    False, f"from {a} to {b} you get {written(given)}, not {wanted:.3f}."
                )
    return Verdict(True, "that is how NEAT tells species apart.")


def check_no_hidden_node(answer: Any) -> Verdict:
    fitness = number(answer)
    if math.isclose(fitness, -0.25, abs_tol=0.005):
        return Verdict(True, "answering ½ every time, or missing one case outright, is the best.")
    if fitness > -0.25:
        return Verdict(False, "a single sigmoid cannot do that well. A fitness is never above 0.")
    return Verdict(False, "answering ½ every time already does better than that.")
