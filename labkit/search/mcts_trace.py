"""The trace of a built-in search.

The search logs only each simulation's leaf. A past tree is made by backing those leaves up again,
and a past choice by handing that tree to the search's own rule.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from labkit.core import memory
from labkit.core.errors import whole_number
from labkit.core.jit import kernel
from labkit.core.memory import Array
from labkit.games.protocol import Action, State
from labkit.games.referee import Referee
from labkit.search import rules, store
from labkit.search.choice import Choice
from labkit.search.custom import Terms
from labkit.search.python_walker import Place, ask_rule, place_of
from labkit.search.selection import score, score_gumbel
from labkit.search.trace import Outline, RootCurves, Trace, Tree, read_only
from labkit.search.tree import HEAD, NONE, STATS, Trees, replay

if TYPE_CHECKING:
    from labkit.search.mcts import MCTS
    from labkit.search.recorded.recording import Recording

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


@kernel
def _follow_leader(slots: Array, visits: Array, leaders: Array) -> None:
    """The most visited slot after each simulation; a tie goes to the one that led before.

    slots: (steps,); visits: (moves,), as they were at first; leaders: (steps + 1,), the first set.
    """
    for step in range(len(slots)):
        slot, leader = slots[step], leaders[step]
        visits[slot] += 1
        leaders[step + 1] = slot if leader < 0 or visits[slot] > visits[leader] else leader


class MCTSTrace(Trace):
    """Reads the arrays of its search, under that search's lock."""

    run: MCTS
    referee: Referee

    def __init__(self, search: MCTS) -> None:
        self._search, self._driver = search, search._driver
        self._root_after, self.lock, self.run = search._root_after, search.lock, search
        self.referee = self._driver.referee
        self._snapshots: dict[int, Array] = {}  # step: STATS, least recently used first
        self._known: dict[int, Place] = {}
        self._names: dict[int, dict[Action, str]] = {}
        self._families: tuple[int, dict[int, dict[Action, int]]] = 0, {}  # until the search grows

    @property
    def steps(self) -> int:
        """The number of simulations."""
        return self._search.steps

    @property
    def _nodes(self) -> Array:
        trees = self._driver.trees
        nodes: Array = trees.nodes[0, : trees.heads[0]["nodes"]]
        return nodes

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
        store.tune(heads, settings := self._search.settings_after(step))
        heads["root"], heads["nodes"] = root.node, len(stats)
        heads["steps"], heads["since"] = step, root.step
        table = np.zeros_like(live.table)
        moves = root.moves.copy()[None]
        trees = live._replace(heads=heads, stats=stats[None], root_moves=moves, table=table)
        store.bar(trees, settings.barred)
        return trees

    def _place(self, node: int) -> Place:
        if not 0 < len(self._known) < _KNOWN_PLACES:
            self._known = {root.node: root.place for root in self._search._roots}
            self._names = {}
        node = whole_number("node", node, 0, len(self._nodes) - 1)
        return place_of(self._driver.referee, self._known, self._nodes, node)

    def tree(self, step: int | None = None) -> Tree:
        """The tree after `step` simulations, by default all of them."""
        with self.lock:
            step = self._step(step)
            stats = self._stats_after(step)
            nodes = self._nodes[: len(stats)]
            parent = nodes["parent"].copy()
            parent[0] = -1
            own = (nodes[name] for name in ("value", "player", "moves"))
            columns = map(
                read_only, (parent, stats["visits"].astype(np.int64), stats["total"], *own)
            )
            return Tree(step, self._root_after(step).node, *columns, self)  # type: ignore[call-arg, arg-type]

    def path(self, step: int) -> list[int]:
        """The nodes that simulation `step` passed, from root to leaf."""
        with self.lock:
            record = self._search._log.rows[self._step(step, low=1) - 1]
            return self.lineage(record["leaf"])[-1 - record["depth"] :]

    def lineage(self, node: int) -> list[int]:
        """The nodes from node 0 down to `node`."""
        with self.lock:
            parents = self._nodes["parent"]
            line = [whole_number("node", node, 0, len(parents) - 1)]
            while line[-1]:
                line.append(int(parents[line[-1]]))
            return line[::-1]

    def explain(self, step: int) -> list[Choice]:
        """The choices of simulation `step`, from root to leaf."""
        with self.lock:
            step = self._step(step, low=1)
            path, trees = self.path(step), self._trees_after(step - 1)
            stored = self._driver.terms.at(step) if self._driver.terms else [None] * len(path)
            slots = self._nodes["slot"][path[1:]].tolist()
            return [self._choice(trees, *each) for each in zip(path, slots, stored, strict=False)]

    def consider(self, node: int, step: int) -> Choice | None:
        """The choice that simulation `step` made at `node`, or would have made there."""
        with self.lock:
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
            terms = terms.barring(trees.root_moves["barred"][0]) if at_root else terms
        slot, player = terms.winner() if slot is None else slot, int(self._nodes[node]["player"])
        return Choice.of(slot, actions, [*names.values()], trees.table, terms, rule, node, player)

    def root_curves(self, step: int | None = None, points: int = 200) -> RootCurves:
        """Visits and means of the root's moves, at up to `points` evenly spread steps."""
        with self.lock:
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

    def outline(self) -> Outline:
        """Each simulation's leaf and depth, and whether it changed the most visited move."""
        with self.lock:
            rows, roots = self._search._log.rows, self._search._roots
            overtaken = np.zeros(len(rows), bool)
            starts = sorted({*(root.step for root in roots), *(c.step for c in self.run.changes)})
            root, leader, visits = None, -1, np.zeros(0, np.int64)
            for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
                if root is not (root := self._root_after(start)):
                    leader, visits = -1, root.moves["inherited"].copy()
                slots, standing = rows["slot"][start:end].astype(np.int64), visits.copy()
                standing[self.run.settings_after(start).barred] = 0
                holds = leader >= 0 and standing[leader] == standing.max()
                leaders = np.full(
                    len(slots) + 1, leader if holds else standing.argmax() if standing.any() else -1
                )
                _follow_leader(slots, standing, leaders)
                leaders[0] = leaders[0] if leader < 0 else leader
                overtaken[start:end] = (leaders[1:] != leaders[:-1]) & (leaders[:-1] >= 0)
                leader, visits = leaders[-1], visits + np.bincount(slots, minlength=len(visits))
            return Outline(rows["leaf"].copy(), rows["depth"].copy(), overtaken)

    def action(self, node: int) -> Action:
        """The move that leads to a node."""
        with self.lock:
            parent, slot = self._nodes[["parent", "slot"]][self._child(node)].item()
            return self._place(parent).actions[slot]

    def priors(self, node: int) -> dict[Action, float]:
        """The prior of each of a node's moves, with any noise if it is the latest root."""
        with self.lock:
            actions, trees = self._place(node).actions, self._driver.trees
            trees = trees._replace(table=np.zeros_like(trees.table))
            if actions:
                score(trees, 0, node)
            return dict(zip(actions, trees.table[rules.P].tolist(), strict=False))

    def _child(self, node: int) -> int:
        return whole_number("node", node, 1, len(self._nodes) - 1)

    def _agrees_until(self, other: Trace) -> int:
        if not isinstance(other, MCTSTrace):
            return 0
        with self.lock:
            own = self._last_moves()
        with other.lock:
            theirs = other._last_moves()
        count = min(len(own), len(theirs))
        return int(np.append((own[:count] != theirs[:count]).any(axis=1), True).argmax())

    def _last_moves(self) -> Array:
        """Each simulation's (depth, leaf's parent, slot), which fix its path given those before."""
        rows, nodes = self._search._log.rows, self._nodes
        return np.stack([rows["depth"], *(nodes[n][rows["leaf"]] for n in ("parent", "slot"))], 1)

    def subscribe(self, method: Callable[[], None]) -> None:
        """Call a bound `method` whenever the search has grown."""
        self._search.subscribe(method)

    def recording(self, limit: int | None = None, *, terms: bool = False) -> Recording:
        """The search of the latest root, or its first `limit` simulations, as a recording."""
        from labkit.search.recorded.importers import record_mcts

        with self.lock:
            return record_mcts(self, self._search._roots[-1].step, limit, terms)

    def children(self, node: int) -> dict[Action, int]:
        """Every child that a node has had so far."""
        with self.lock:
            version, families = self._families
            if (
                version != (now := self.steps + len(self._search._roots))
                or len(families) > _KNOWN_PLACES
            ):
                self._families = _, families = now, {}
            if node not in families:
                families[node] = self._look_up_children(node)
            return families[node].copy()

    def _look_up_children(self, node: int) -> dict[Action, int]:
        actions, first = self._place(node).actions, int(self._nodes[node]["edges"])
        if first == NONE:
            return {}
        children = self._driver.trees.edges["child"][0, first : first + len(actions)].tolist()
        return {a: child for a, child in zip(actions, children, strict=True) if child != NONE}

    def state(self, node: int) -> State:
        """A node's state."""
        with self.lock:
            return self._place(node).state

    def names(self, node: int) -> dict[Action, str]:
        """The name of each legal move at a node."""
        with self.lock:
            if node not in self._names:
                state, actions = self._place(node)
                name = self._driver.referee.namer(state)
                self._names[node] = {action: name(action) for action in actions}
            return self._names[node].copy()

    def draw(self, node: int) -> Any:
        """The game's drawing of a node's state, or else its text."""
        return self._driver.referee.draw(self.state(node))
