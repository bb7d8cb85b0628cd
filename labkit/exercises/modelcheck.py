"""The exercises on model checking."""

from collections.abc import Callable
from typing import Any

from labkit.exercises.answers import agrees, ask, number
from labkit.exercises.verdict import Verdict
from labkit.modelcheck import EightPuzzle
from labkit.modelcheck.heuristics import as_cost


def check_misplaced(misplaced: Callable[[tuple[int, ...]], Any]) -> Verdict:
    for moves in range(31):
        tiles = EightPuzzle.shuffled(moves).initial()
        given = ask(misplaced, tiles)
        wanted = sum(not home for home in EightPuzzle().features(tiles).values())
        if not agrees(given, wanted):
            return Verdict(
                False, f"misplaced({tiles}) gave {given}, not {wanted}. The gap is no tile."
            )
    return Verdict(True, "a move mends at most one tile, so this is never too many.")


def check_steps(steps: Any) -> Verdict:
    if abs(number(steps) - as_cost(0.6, 0.95)) < 0.06:  # it may be rounded
        return Verdict(
            True, "0.95 to the 10th is 0.6, and the step into the goal is not discounted."
        )
    return Verdict(False, "a goal that is d steps away is worth 0.95 ** (d - 1).")
