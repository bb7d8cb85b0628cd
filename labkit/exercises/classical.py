"""The exercises on minimax, alpha-beta and A*."""

import random
from collections.abc import Callable
from typing import Any

from labkit.exercises.answers import agrees, ask, number
from labkit.exercises.verdict import Verdict
from labkit.games import GameTree
from labkit.search import AlphaBeta, BestFirst, Graph

_TEXTBOOK = [[3, 12, 8], [2, 4, 6], [14, 5, 2]]


def _random_tree(rng: random.Random, depth: int) -> Any:
    if depth == 0:
        return rng.randint(-9, 9)
    return [_random_tree(rng, rng.randrange(depth)) for _ in range(rng.randint(2, 3))]


def check_minimax(minimax: Callable[[Any, bool], Any]) -> Verdict:
    for tree in _TEXTBOOK, *(_random_tree(random.Random(seed), 4) for seed in range(20)):
        for is_max in True, False:
            # Below a root with one move, MIN begins.
            wanted = AlphaBeta(GameTree(tree if is_max else [tree])).run().value
            given = ask(minimax, tree, is_max)
            if not agrees(given, wanted):
                return Verdict(False, f"minimax({tree}, {is_max}) gave {given}, not {wanted:g}.")
    return Verdict(True, "it agrees with alpha-beta on 21 trees.")


def check_best_order(tree: Any) -> Verdict:
    is_nested = isinstance(tree, list) and all(isinstance(each, list) for each in tree)
    if not is_nested or sorted(map(sorted, tree)) != sorted(map(sorted, _TEXTBOOK)):
        return Verdict(False, f"keep the three lists of {_TEXTBOOK}, and change only their order.")
    leaves = len(AlphaBeta(GameTree(tree)).run().leaves)
    ending = "and no order needs fewer." if leaves == 5 else "and 5 are enough."
    return Verdict(leaves == 5, f"alpha-beta evaluates {leaves} leaves, {ending}")


def check_too_bold(answer: Any) -> Verdict:
    roads, weight = Graph.romania(), number(answer)
    cost = BestFirst(roads, heuristic=roads.distance, order="astar", weight=weight).run().cost
    if cost == 418:
        return Verdict(
            False, f"with a weight of {weight:g} it still finds the best route, of 418 km."
        )
    if weight >= 1.5:
        return Verdict(False, f"it settles for {cost:g} km, but a weight under 1.5 does that too.")
    return Verdict(True, f"it settles for {cost:g} km, since its guesses are now too high.")
