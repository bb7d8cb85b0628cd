"""The exercises on chance and planning."""

import statistics
from collections.abc import Callable
from typing import Any

from labkit.exercises.answers import agrees, ask, written
from labkit.exercises.verdict import Verdict
from labkit.games import GymGame, Pig, solve


def check_one_more_roll(expected: Callable[[int], Any]) -> Verdict:
    pig = Pig()
    for at_stake in 0, 7, 20, 33:
        rolling = pig.play(pig.position((0, 0), at_stake), "roll")
        wanted = statistics.mean(pig.play(rolling, face).at_stake for face in range(1, 7))
        given = ask(expected, at_stake)
        if not agrees(given, wanted):
            return Verdict(
                False, f"for {at_stake} points it gave {written(given)}, not {wanted:.3f}."
            )
    return Verdict(True, "so one more roll gains points on average until 20 are at stake.")


def check_bellman(q: Callable[..., Any]) -> Verdict:
    lake = GymGame("FrozenLake-v1", is_slippery=True)
    for gamma, state in (0.9, 0), (0.9, 10), (0.9, 14), (0.6, 14):
        exact = solve(lake, discount=gamma)
        for action, wanted in exact.values(state).items():
            trying = lake.play(state, action)
            outcomes = [
                (p, lake.reward(trying, outcome), exact.value(lake.play(trying, outcome)))
                for outcome, p in (lake.chances(trying) or {}).items()
            ]
            given = ask(q, outcomes, gamma)
            if not agrees(given, wanted):
                move = f"{lake.move_name(state, action)} in cell {state}, with gamma = {gamma},"
                return Verdict(
                    False, f"for {move} it gave {written(given, 4)}, and solve {wanted:.4f}."
                )
    return Verdict(True, "those are the values that solve finds.")
