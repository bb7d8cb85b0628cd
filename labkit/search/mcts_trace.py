"""The trace of a built-in search.

The search logs only each simulation's leaf. A past tree is made by backing those leaves up again,
and a past choice by handing that tree to the search's own rule.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import TYPE_CHECKING, Any

import numpy as np

from labkit.core import memory
from labkit.core.errors import InputError, whole_number
from labkit.core.jit import kernel
from labkit.core.memory import Array
from labkit.games.protocol import Action, State
from labkit.search import rules, store
from labkit.search.choice import Choice
from labkit.search.custom import Terms
from labkit.search.driver import Root
from labkit.search.python_walker import Place, ask_rule, place_of
from labkit.search.selection import score, score_gumbel
from labkit.search.trace import RootCurves, Trace, Tree
from labkit.search.tree import HEAD, NONE, STATS, Trees, replay

if TYPE_CHECKING:
    from labkit.search.mcts import MCTS

_SNAPSHOTS = 2  # a view asks for the tree before a step, and after it
_KNOWN_PLACES = 5_000
_GUMBEL_ROOT = ("σ(Q)", "noise", "ln P", "halving")
_GUMBEL_INNER = ("policy", "visits")


@kernel
def _tally(records: Array, ends: Array, visits: Array, totals: Array) -> None:
    """Running sums by root move, read after each of `ends`. visits, totals: (points, moves)."""
    for point in range(1, len(ends)):
        for slot in range(visits.shape[1]):
            visits[point, slot], totals[point, slot] = (
                visits[point - 1, slot],
                totals[point - 1, slot],
            )
        for record in records[ends[point - 1] : ends[point]]:
            visits[point, record["slot"]] += 1
            totals[point, record["slot"]] += record["value"]


def _read_only(column: Array) -> Array:
    column = column.view()
    column.flags.writeable = False
    return column


class MCTSTrace(Trace):
    """Reads the arrays of its search, under that search's lock."""

    def __init__(self, search: MCTS) -> None:
        self._search, self._driver = search, search._driver
        self._snapshots: dict[int, Array] = {}  # step: STATS, least recently used first
        self._known: dict[int, Place] = {}
        self._names: dict[int, dict[Action, str]] = {}

    @property
    def steps(self) -> int:
        """The number of simulations."""
        return self._search.steps

    @property
    def nbytes(self) -> int:
        """The memory that the tree, the log and the snapshots hold, spare room included."""
        arrays = [*self._driver.trees, *self._snapshots.values()]
        terms = self._driver.terms.nbytes if self._driver.terms else 0
        return sum(array.nbytes for array in arrays) + self._search._log.nbytes + terms

    @property
    def _nodes(self) -> Array:
        trees = self._driver.trees
        nodes: Array = trees.nodes[0, : trees.heads[0]["nodes"]]
        return nodes

    def _step(self, step: int | None, low: int = 0, ahead: int = 0) -> int:
        if self.steps + ahead < low:
            raise InputError("No simulation has been made yet. Call run() or step() first.")
        return self.steps if step is None else whole_number("step", step, low, self.steps + ahead)

    def _root_after(self, step: int) -> Root:
        roots = self._search._roots
        return roots[bisect_right(roots, step, key=lambda root: root.step) - 1]

    def _size_after(self, step: int) -> int:
        return bisect_right(self._nodes["born"], step)

    def _stats_after(self, step: int) -> Array:
        """The STATS after `step`, replayed from the nearest snapshot before it."""
        size = self._size_after(step)
        stats = self._snapshots.pop(step, None)
        if step == self.steps and (stats is None or len(stats) < size):
            stats = memory.copy_of(self._driver.trees.stats[0, :size])
        elif stats is None or len(stats) < size:
            stats = np.zeros(size, STATS)
            start = max((each for each in self._snapshots if each < step), default=0)
            if start:
                earlier = self._snapshots[start].view(np.uint8)
                stats.view(np.uint8)[: len(earlier)] = earlier
            roots = self._search._roots
            for root, end in zip(roots, [*(later.step for later in roots[1:]), step], strict=True):
                records = self._search._log.rows[max(root.step, start) : min(end, step)]
                replay(self._nodes, stats, records, root.node)
        self._snapshots = dict([*self._snapshots.items(), (step, stats)][-_SNAPSHOTS:])
        return stats

    def _trees_after(self, step: int) -> Trees:
        """The search as the simulation after `step` found it."""
        live, root, stats = self._driver.trees, self._root_after(step), self._stats_after(step)
        heads = np.zeros(1, HEAD)
        store.tune(heads, self._search.settings_after(step))
        heads["root"], heads["nodes"] = root.node, len(stats)
        heads["steps"], heads["since"] = step, root.step
        table = np.zeros_like(live.table)
        return live._replace(
            heads=heads, stats=stats[None], root_moves=root.moves[None], table=table
        )

    def _place(self, node: int) -> Place:
        if not 0 < len(self._known) < _KNOWN_PLACES:
            self._known = {root.node: root.place for root in self._search._roots}
            self._names = {}
        node = whole_number("node", node, 0, len(self._nodes) - 1)
        return place_of(self._driver.referee, self._known, self._nodes, node)

    def tree(self, step: int | None = None) -> Tree:
        """The tree after `step` simulations, by default all of them."""
        with self._search.lock:
            step = self._step(step)
            stats = self._stats_after(step)
            nodes = self._nodes[: len(stats)]
            parent = nodes["parent"].copy()
            parent[0] = -1
            own = (nodes[name] for name in ("value", "player", "moves"))
            columns = map(
                _read_only, (parent, stats["visits"].astype(np.int64), stats["total"], *own)
            )
            return Tree(step, self._root_after(step).node, *columns, self)  # type: ignore[call-arg, arg-type]

    def path(self, step: int) -> list[int]:
        """The nodes that simulation `step` passed, from root to leaf."""
        with self._search.lock:
            record = self._search._log.rows[self._step(step, low=1) - 1]
            return self.lineage(record["leaf"])[-1 - record["depth"] :]

    def lineage(self, node: int) -> list[int]:
        """The nodes from node 0 down to `node`."""
        with self._search.lock:
            parents = self._nodes["parent"]
            line = [whole_number("node", node, 0, len(parents) - 1)]
            while line[-1]:
                line.append(int(parents[line[-1]]))
            return line[::-1]

    def explain(self, step: int) -> list[Choice]:
        """The choices of simulation `step`, from root to leaf."""
        with self._search.lock:
            step = self._step(step, low=1)
            path, trees = self.path(step), self._trees_after(step - 1)
            stored = self._driver.terms.at(step) if self._driver.terms else [None] * len(path)
            slots = self._nodes["slot"][path[1:]].tolist()
            return [self._choice(trees, *each) for each in zip(path, slots, stored, strict=False)]

    def consider(self, node: int, step: int) -> Choice | None:
        """The choice that simulation `step` made at `node`, or would have made there."""
        with self._search.lock:
            step, place = self._step(step, low=1, ahead=1), self._place(node)
            if node >= self._size_after(step - 1) or not place.actions:
                return None
            if step <= self.steps and node in (path := self.path(step)):
                return self.explain(step)[path.index(node)]
            return self._choice(self._trees_after(step - 1), node, None, None)

    def _choice(self, trees: Trees, node: int, slot: int | None, terms: Terms | None) -> Choice:
        names, rule = self.names(node), self._search.settings.rule
        actions = list(names)
        (score_gumbel if rule == "gumbel" else score)(trees, 0, node)
        if self._driver.rule is not None:
            terms = terms or ask_rule(self._driver.rule, trees, 0, node, actions)
        else:
            at_root = node == trees.heads[0]["root"]
            labels = ("Q", "U") if rule != "gumbel" else _GUMBEL_ROOT if at_root else _GUMBEL_INNER
            terms = Terms(labels, trees.table[rules.TERMS :][: len(labels), : len(actions)])
        slot, player = terms.winner() if slot is None else slot, int(self._nodes[node]["player"])
        return Choice.of(slot, actions, [*names.values()], trees.table, terms, rule, node, player)

    def root_curves(self, step: int | None = None, points: int = 200) -> RootCurves:
        """Visits and means of the root's moves, at up to `points` evenly spread steps."""
        with self._search.lock:
            root = self._root_after(self._step(step))
            last = min(
                (r.step for r in self._search._roots if r.step > root.step), default=self.steps
            )
            spread = np.linspace(root.step, last, whole_number("points", points, 2))
            ends, actions = np.unique(spread.round().astype(np.int64)), root.place.actions
            visits, totals = np.zeros((2, len(ends), len(actions)))
            if root.moves["inherited"].any():
                tree = self.tree(root.step)
                for action, child in tree.children().items():
                    slot = actions.index(action)
                    visits[0, slot], totals[0, slot] = tree.visits[child], tree.total[child]
            _tally(self._search._log.rows, ends, visits, totals)
            values = (1 - 2 * root.player) * totals / np.where(visits > 0, visits, np.nan)
            return RootCurves(ends, list(actions), visits.astype(np.int64), values)

    def children(self, node: int) -> dict[Action, int]:
        """Every child that a node has had so far."""
        with self._search.lock:
            actions, first = self._place(node).actions, int(self._nodes[node]["edges"])
            if first == NONE:
                return {}
            children = self._driver.trees.edges["child"][0, first : first + len(actions)].tolist()
            return {a: child for a, child in zip(actions, children, strict=True) if child != NONE}

    def state(self, node: int) -> State:
        """A node's state."""
        with self._search.lock:
            return self._place(node).state

    def names(self, node: int) -> dict[Action, str]:
        """The name of each legal move at a node."""
        with self._search.lock:
            state, actions = self._place(node)
            if node not in self._names:
                name = self._driver.referee.namer(state)
                self._names[node] = {action: name(action) for action in actions}
            return self._names[node].copy()

    def draw(self, node: int) -> Any:
        """The game's drawing of a node's state, or else its text."""
        return self._driver.referee.draw(self.state(node))

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self._search._repr_mimebundle_(**options)
