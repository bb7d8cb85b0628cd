"""A best-first search, read through the interface that every search has."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from labkit.core.errors import whole_number
from labkit.core.jit import kernel
from labkit.core.memory import Array
from labkit.games.protocol import State
from labkit.search.choice import Choice
from labkit.search.queues import RIVALS
from labkit.search.space import Space
from labkit.search.systems import guarded
from labkit.search.trace import Outline, Trace, Tree, read_only

if TYPE_CHECKING:
    from labkit.search.best_first import BestFirst


@kernel
def _add_to_parents(counts: Array, parent: Array) -> None:
    """Turn (nodes,) counts into sums over subtrees. A parent is older than its child."""
    for node in range(len(counts) - 1, 0, -1):
        counts[parent[node]] += counts[node]


class FrontierTrace(Trace):
    """Each step has one choice, among the frontier's best few, which go by their nodes' numbers.

    As in every trace the highest score wins, so a score is minus a priority.
    """

    unit = "expansion"

    def __init__(
        self, search: BestFirst, space: Space, rivals: array[int], keys: array[float]
    ) -> None:
        self.search, self.lock = search, search.lock
        self._space, self._rivals, self._keys = space, rivals, keys

    @property
    def steps(self) -> int:
        """The number of states expanded."""
        return self._space.steps

    def goal(self, step: int | None = None) -> int | None:
        """The goal's node, if it had been found after `step`."""
        space = self._space
        if step is not None and step < space.steps:
            return None
        node = space.expanded[-1]
        born = space.children(node) if self.search.settings.order != "astar" else ()
        return next((each for each in (node, *born) if space.goal[each]), None)

    def frontier(self, step: int | None = None) -> Array:
        """The nodes that were waiting after `step`."""
        with self.lock:
            step = self._step(step)
            closed = np.abs(self._space.closed[: self._space.size[step]])
        return np.flatnonzero((closed == 0) | (closed > step))

    def cost(self, node: int) -> float:
        """What the heuristic made of a node."""
        return float(self._space.cost[self._node(node)])

    def depth(self, node: int) -> int:
        """A node's moves from the root."""
        return int(self._space.depth[self._node(node)])

    def expanded_in(self, node: int) -> int | None:
        """The step that expanded a node, if one has."""
        return max(self._space.closed[self._node(node)], 0) or None

    def tree(self, step: int | None = None) -> Tree:
        """A node's visits are the expansions at it or below, and its value is its heuristic."""
        with self.lock:
            step, space = self._step(step), self._space
            size = space.size[step]
            parent, cost = np.array(space.parent[:size]), np.array(space.cost[:size])
            visits, moves = np.zeros(size, np.int64), np.array(space.goal[:size], int) - 1
            visits[np.array(space.expanded[1 : step + 1], int)] = 1
        _add_to_parents(visits, parent)
        columns = parent, visits, np.zeros(size), cost, np.zeros(size, int), moves
        parent, visits, total, cost, player, moves = map(read_only, columns)
        return Tree(step, 0, parent, visits, total, cost, player, moves, self)

    def path(self, step: int) -> list[int]:
        """From the root to the node that `step` expanded."""
        return self._space.lineage(self._space.expanded[self._step(step, low=1)])

    def explain(self, step: int) -> list[Choice]:
        """The one choice of `step`. Its `rule` is the queue whose turn it was."""
        start = (self._step(step, low=1) - 1) * RIVALS
        rows = slice(start, start + RIVALS)
        keys = {
            n: key for n, key in zip(self._rivals[rows], self._keys[rows], strict=True) if n >= 0
        }
        queue, space = self.search.settings.queue(step), self._space
        scores, depths = (
            {n: 0.0 - key for n, key in keys.items()},
            {n: space.depth[n] for n in keys},
        )
        terms = {
            {"bfs": "depth", "dfs": "depth", "random": "chance"}.get(queue, "heuristic"): scores
        }
        if queue == "astar":
            terms = {
                "depth": {node: 0.0 - depth for node, depth in depths.items()},
                "heuristic": {node: scores[node] + depth for node, depth in depths.items()},
            }
        labels, chosen = list(space.labels), self._rivals[start]
        names = {node: f"#{node} {labels[space.label[node]] or 'start'}" for node in keys}
        zeros = dict.fromkeys(keys, 0.0)
        return [Choice(chosen, scores, terms, zeros, zeros, zeros, names, queue, chosen)]

    def consider(self, node: int, step: int) -> Choice | None:
        """The choice of `step`, if `node` was among its options."""
        if self._step(step, low=1, ahead=1) > self.steps:
            return None
        (choice,) = self.explain(step)
        return choice if node in choice.scores else None

    def outline(self) -> Outline:
        """Here the best move changes when a step expands the lowest heuristic so far."""
        history = self.search.history
        lowest = np.minimum.accumulate(history["heuristic"])
        return Outline(history["node"], history["depth"], lowest < np.append(-np.inf, lowest)[:-1])

    def action(self, node: int) -> int:
        """A node is chosen by its own number."""
        return self._node(node)

    def lineage(self, node: int) -> list[int]:
        """From the root down to `node`."""
        return self._space.lineage(self._node(node))

    def children(self, node: int) -> dict[int, int]:
        """The nodes that its expansion added."""
        return {child: child for child in self._space.children(self._node(node))}

    def state(self, node: int) -> State:
        """A node's state."""
        return self._space.states[self._node(node)]

    def names(self, node: int) -> dict[int, str]:
        """The label of the move to each child."""
        labels = list(self._space.labels)
        return {child: labels[self._space.label[child]] for child in self.children(node)}

    def draw(self, node: int) -> Any:
        """The model's picture of a node's state, or else its text."""
        return guarded("draw", getattr(self.search.model, "draw", str), self.state(node))

    def subscribe(self, method: Callable[[], None]) -> None:
        """Call a bound `method` whenever the search has worked."""
        self.search.subscribe(method)

    def _node(self, node: int) -> int:
        return whole_number("node", node, 0, len(self._space.states) - 1)
