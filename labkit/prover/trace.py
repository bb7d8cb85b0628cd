"""A proof search, read through the interface that every search has."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from labkit.core.errors import whole_number
from labkit.prover.arms import HERE, Option, best
from labkit.prover.records import Draw, Entry
from labkit.prover.tree import ProofTree
from labkit.search.choice import VIRTUAL_LOSS, Choice
from labkit.search.trace import Outline, Scale, Trace, Tree, read_only

if TYPE_CHECKING:
    from labkit.prover.rmaxts import RMaxTS


class ProofTrace(Trace):
    """A node's state is its goal. Its options are "sample here" and its children's numbers."""

    unit = "sample"

    def __init__(self, search: RMaxTS, tree: ProofTree) -> None:
        self.search, self.lock, self._tree = search, search.lock, tree

    @property
    def scale(self) -> Scale:
        """Rewards are 0 or 1."""
        return Scale(0.0, 1.0)

    @property
    def steps(self) -> int:
        """The number of samples committed."""
        return len(self._tree.log)

    def entry(self, step: int) -> Entry:
        """All that is known of one sample."""
        return self._tree.log[self._step(step, low=1) - 1]

    def resumed(self, step: int) -> str:
        """The lines that a sample went on from."""
        return self._tree.start_of(self.entry(step).draw)

    def prefixes(self, node: int, step: int | None = None) -> list[str]:
        """Each way to a node that was known after `step`."""
        last, known = self._step(step), self._tree.nodes[self._node(node)].prefixes
        return [self._tree.text(prefix) for prefix in known if prefix.step <= last]

    def tree(self, step: int | None = None) -> Tree:
        """Visits and rewards are plain sums, at a node or below. `explain` discounts them."""
        with self.lock:
            step, nodes = self._step(step), self._tree.nodes
            size = bisect_right(nodes, step, key=lambda node: node.born)
            parent, log = [node.parent for node in nodes[:size]], self._tree.log[:step]
        visits, total, moves = [0] * size, [0.0] * size, np.full(size, -1)
        for entry in log:
            visits[entry.draw.node] += 1
            total[entry.draw.node] += entry.sample.reward > 0
        for node in range(size - 1, 0, -1):
            visits[parent[node]] += visits[node]
            total[parent[node]] += total[node]
        if log and log[-1].sample.outcome == "proved":
            moves[log[-1].reached] = 0
        columns = parent, visits, total, np.zeros(size), np.zeros(size, int), moves
        parents, counts, totals, values, players, moves = (read_only(np.array(c)) for c in columns)
        return Tree(step, 0, parents, counts, totals, values, players, moves, self)

    def path(self, step: int) -> list[int]:
        """From the root to the node at which a sample resumed."""
        return self._tree.lineage(self.entry(step).draw.node)

    def explain(self, step: int) -> list[Choice]:
        """The choices as they stood when the sample was issued, which may be some steps earlier."""
        with self.lock:
            draw, line = self.entry(step).draw, self.path(step)
            taken: list[Option] = [*line[1:], HERE]
            return self._choices(line, draw, taken)

    def consider(self, node: int, step: int) -> Choice | None:
        """The choice that a sample made at `node`, or that one issued just then would make."""
        with self.lock:
            step, node = self._step(step, low=1, ahead=1), self._node(node)
            if step <= self.steps and node in (line := self.path(step)):
                return self.explain(step)[line.index(node)]
            if self._tree.nodes[node].born >= step or not self.tree(step - 1).moves[node]:
                return None
            issued = sum(draw.after < step - 1 for draw in self._tree.draws())
            return self._choices([node], Draw(issued, step - 1, node, 0, 0), [None])[0]

    def _choices(
        self, nodes: list[int], draw: Draw, taken: list[Option] | list[None]
    ) -> list[Choice]:
        tree, settings = self._tree, self.search.settings_after(draw.after)
        landed = sum(entry.draw.number >= 0 for entry in tree.log[: draw.after])
        arms = tree.arms(draw.after, tree.draws()[landed : max(draw.number, 0)])
        rule = "hand" if draw.by_hand else settings.rule
        choices = []
        for node, option in zip(nodes, taken, strict=True):
            scores = arms.scores(node, tree.children(node, draw.after), settings.discount)
            total, value, bonus, loss, count = (
                dict(zip(scores, column, strict=True))
                for column in zip(*scores.values(), strict=True)
            )
            names = self.names(node)
            choices.append(
                Choice(
                    option or (HERE if rule == "single_pass" else best(scores)),
                    total,
                    {"Q": value, "U": bonus, VIRTUAL_LOSS: loss},
                    count,
                    dict.fromkeys(scores, 1 / len(scores)),
                    value,
                    {each: names[each] for each in scores},
                    rule if rule in ("hand", "single_pass") else "rmaxts",
                    node,
                )
            )
        return choices

    def outline(self) -> Outline:
        """Here the best move changes when a sample adds a node."""
        with self.lock:
            samples = [entry.sample for entry in self._tree.log]
        rows = [(each.node, each.depth, each.added) for each in samples]
        leaf, depth, added = np.array(rows, int).reshape(-1, 3).T
        return Outline(leaf, depth, added > 0)

    def backed_up(self, step: int) -> list[float]:
        """The sample's reward, for each node on its path."""
        return [self.entry(step).sample.reward] * len(self.path(step))

    def action(self, node: int) -> int:
        """A child is chosen by its own number."""
        return self._node(node)

    def lineage(self, node: int) -> list[int]:
        """From the root down to `node`."""
        return self._tree.lineage(self._node(node))

    def children(self, node: int) -> dict[Option, int]:
        """Every child that a node has had so far."""
        return {child: child for child in self._tree.nodes[self._node(node)].children}

    def state(self, node: int) -> str:
        """A node's goal."""
        return self._tree.nodes[self._node(node)].goal

    draw = state

    def names(self, node: int) -> dict[Option, str]:
        """A child is named after the tactic that first reached it."""
        names: dict[Option, str] = {HERE: HERE}
        return names | {
            option: self._tree.nodes[n].tactic for option, n in self.children(node).items()
        }

    def subscribe(self, method: Callable[[], None]) -> None:
        """Call a bound `method` whenever the search has worked."""
        self.search.subscribe(method)

    def _node(self, node: int) -> int:
        return whole_number("node", node, 0, len(self._tree.nodes) - 1)
