"""The exercises on model checking."""

from collections.abc import Callable
from typing import Any

from labkit.exercises.verdict import UNANSWERED, Verdict
from labkit.modelcheck import EightPuzzle
from labkit.modelcheck.heuristics import as_cost


def check_misplaced(misplaced: Callable[[tuple[int, ...]], Any]) -> Verdict:
    for moves in (0, 1, 9, 30):
        tiles = EightPuzzle.shuffled(moves).initial()
        if (given := misplaced(tiles)) in (None, ...):
            return UNANSWERED
        if given != (wanted := sum(not home for home in EightPuzzle().features(tiles).values())):
            return Verdict(
                False, f"misplaced({tiles}) gave {given}, not {wanted}. The gap is no tile."
            )
    return Verdict(True, "a move mends at most one tile, so this is never too many.")


def check_steps(steps: float) -> Verdict:
    if round(steps) == round(as_cost(0.6, 0.95)):
        return Verdict(
            True, "0.95 to the 10th is 0.6, and the step into the goal is not discounted."
        )
    return Verdict(False, "a goal that is d steps away is worth 0.95 ** (d - 1).")
