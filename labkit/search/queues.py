"""The orders in which best-first search takes its frontier.

A queue holds nothing that a saved search needs: a new one catches up from the space alone.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable
from heapq import heappop, heappush
from typing import TypeAlias

from labkit.search.space import Space

Entry: TypeAlias = tuple[float, float, int]  # the key, a tie-breaker, and the node; lowest first
RIVALS = 5
# Of every nine expansions, DFS and random each get two, whatever the heuristic says. BFS's one
# keeps the search complete where there are infinitely many states.
MIXED = ("greedy", "deep", "dfs", "random") * 2 + ("bfs",)


class Queue(ABC):
    """A heap from which closed nodes are dropped when they come up."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._heap: list[Entry] = []

    @abstractmethod
    def _catch_up(self) -> None:
        """Make the heap's top an open node."""

    def best(self) -> list[Entry]:
        """The open node to expand, and its nearest rivals."""
        self._catch_up()
        closed = self._space.closed
        top = sorted(self._heap[: 2**RIVALS - 1])  # a heap's k smallest are in its first k levels
        return [entry for entry in top if not closed[entry[2]]][:RIVALS]


class Shared(Queue):
    """Ranks all of the frontier, whichever queue's turn added it."""

    def __init__(self, space: Space, key: Callable[[int], tuple[float, float]]) -> None:
        super().__init__(space)
        self._key, self._known = key, 0

    def _catch_up(self) -> None:
        closed, heap = self._space.closed, self._heap
        for node in range(self._known, len(closed)):
            if not closed[node]:
                heappush(heap, (*self._key(node), node))
        self._known = len(closed)
        while closed[heap[0][2]]:
            heappop(heap)


class Private(Queue):
    """Goes exactly as it would alone. What another queue has expanded, it passes at no cost."""

    def __init__(self, space: Space, key: Callable[[float], float]) -> None:
        super().__init__(space)
        self._key, self._seen = key, {0}  # `key` makes a child's from its parent's
        self._heap = [(0.0, 0, 0)]

    def _catch_up(self) -> None:
        space, heap, seen = self._space, self._heap, self._seen
        while space.closed[heap[0][2]]:
            key, _, node = heappop(heap)
            for child in space.successors(node):
                if child not in seen:
                    seen.add(child)
                    heappush(heap, (self._key(key), len(seen), child))


def make_queue(name: str, space: Space, seed: int, weight: float) -> Queue:
    """An order, or "deep": greedy with ties to the deepest. Last ties go to the oldest node."""
    if name in ("dfs", "random"):
        chance = random.Random(seed)
        return Private(space, (lambda key: key - 1) if name == "dfs" else lambda _: chance.random())
    depth, cost = space.depth, space.cost
    keys: dict[str, Callable[[int], tuple[float, float]]] = {
        "bfs": lambda node: (depth[node], 0),
        "greedy": lambda node: (cost[node], depth[node]),
        "deep": lambda node: (cost[node], -depth[node]),
        "astar": lambda node: (depth[node] + (weight and weight * cost[node]), -depth[node]),
    }
    return Shared(space, keys[name])
