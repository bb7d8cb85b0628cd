"""The exercises on proof search."""

import math
from collections.abc import Callable
from typing import Any

from labkit.exercises.answers import agrees, ask, number
from labkit.exercises.verdict import Verdict
from labkit.prover.algorithm import HERE, Arms


def check_back_up(back_up: Callable[[float, float, float, float], Any]) -> Verdict:
    arms = Arms()
    for reward, gamma in ((1.0, 0.99), (0.0, 0.5), (1.0, 0.9), (0.25, 0.8)):
        arguments = *arms.sums[0, HERE], reward, gamma
        arms.back_up([0], reward, gamma)
        given, wanted = ask(back_up, *arguments), list(arms.sums[0, HERE])
        if not agrees(given, wanted):
            return Verdict(False, f"back_up{arguments} gave {given}; the search has {wanted}.")
    return Verdict(True, "those are the search's own W and N.")


def check_largest_count(count: Any) -> Verdict:
    if math.isclose(number(count), 100, abs_tol=0.1):
        return Verdict(True, "N stays under 1 / (1 − gamma), so no bonus ever falls to zero.")
    return Verdict(False, "which N does N → 0.99 N + 1 leave as it is?")
