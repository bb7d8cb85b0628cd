"""Which nodes of a tree are drawn, and where.

Each depth is a row of lanes. The heaviest nodes (in a game, the most visited) get one, and keep it
while the tree grows. The rest are folded into their parents.
"""

from collections.abc import Collection
from typing import NamedTuple, TypeAlias

from labkit.games.protocol import Action
from labkit.search.tree import Tree

_LANES = 26
_WIDE_LANES = 7
_ROW = 14  # nodes a row shows on merit, which leaves room for edges and for the lit path
_FAMILY = 4  # of them with one parent, unless that is the root
_SHARE = 0.004  # of the root's visits; a node with less is folded
_INCUMBENT = 1.5  # a newcomer needs this many times the visits to displace a node
_DEEPEST = 200


class Placed(NamedTuple):
    """A node on screen."""

    node: int
    parent: int | None
    slot: int  # its move's place among the parent's legal ones
    name: str
    depth: int
    x: float  # from 0 to 1


Families: TypeAlias = dict[Placed, dict[Action, int]]  # each parent's children


def _spread(wishes: list[float], lanes: int) -> list[int]:
    """Distinct lanes in the same order, as near to `wishes` as can be (pool adjacent violators)."""
    pools: list[tuple[float, int]] = []
    for index, wish in enumerate(wishes):
        total, size = wish - index, 1
        while pools and pools[-1][0] / pools[-1][1] > total / size:
            last = pools.pop()
            total, size = total + last[0], size + last[1]
        pools.append((total, size))
    starts = [round(total / size) for total, size in pools for _ in range(size)]
    return [min(max(start, 0), lanes - len(wishes)) + index for index, start in enumerate(starts)]


class Layout:
    """Remembers where nodes were. With `wide` labels, a row has few lanes, all given on merit."""

    def __init__(self, lanes: int | None = None, *, wide: bool = False) -> None:
        self._wide, self.width = wide, lanes or (_WIDE_LANES if wide else _LANES)
        self._lanes: dict[int, int] = {}  # of every node ever drawn
        self._shown: set[int] = set()
        self._earned: set[int] = set()  # shown on merit
        self._root = -1

    def arrange(
        self, tree: Tree, pinned: Collection[int], unfolded: int | None, top: int | None = None
    ) -> list[Placed]:
        """Lay out `tree` with all of `pinned`, and with as many children of `unfolded` as fit.

        It starts at `top`, by default the root. In a full row, the earlier of `pinned` win.
        """
        top = tree.root if top is None else top
        if top != self._root:
            self._root, self._lanes = top, {}
        row = [Placed(top, None, 0, "", 0, 0.5)]
        placed, earned, ranks = list(row), set(), {node: i for i, node in enumerate(pinned)}
        while row and row[0].depth < _DEEPEST:
            families = {parent: tree.children(parent.node) for parent in row}
            if row[0].depth == 0 and self.has_lane_for_each_move(tree):
                width = len(tree.trace.names(tree.root))
                row = self._children(tree, families, set(families[row[0]].values()))
                row = [child._replace(x=(child.slot + 0.5) / width) for child in row]
            else:
                merit = self._on_merit(tree, families)
                earned.update(merit)
                opened = [n for p, f in families.items() if p.node == unfolded for n in f.values()]
                opened.sort(key=lambda node: -tree.weights[node])
                wanted = [n for family in families.values() for n in family.values() if n in pinned]
                wanted.sort(key=ranks.__getitem__)
                kept = list(dict.fromkeys(wanted + (opened or merit)))[: self.width]
                row = self._place(self._children(tree, families, set(kept)))
            placed += row
        self._shown, self._earned = {each.node for each in placed}, earned
        return placed

    def has_lane_for_each_move(self, tree: Tree) -> bool:
        """Whether each of the root's moves has one, tried or not."""
        return not self._wide and len(tree.trace.names(tree.root)) <= self.width

    def forget(self) -> None:
        """Lay out afresh next time."""
        self._lanes = {}

    @staticmethod
    def _children(tree: Tree, families: Families, kept: set[int]) -> list[Placed]:
        """The children that are `kept`, each at its parent's x for now."""
        return [
            Placed(family[action], parent.node, slot, name, parent.depth + 1, parent.x)
            for parent, family in families.items()
            if not kept.isdisjoint(family.values())
            for slot, (action, name) in enumerate(tree.trace.names(parent.node).items())
            if family.get(action) in kept
        ]

    def _on_merit(self, tree: Tree, families: Families) -> list[int]:
        """The children that earn a lane by their weights, best first."""
        at_root = next(iter(families)).depth == 0
        floor = 0 if at_root or self._wide else _SHARE * tree.weights[tree.root]
        room = self.width - 2 if at_root or self._wide else min(_ROW, self.width - 2)
        ranked: list[tuple[float, int]] = []
        for family in families.values():
            nodes = list(family.values())
            weights = [
                (-visits * (_INCUMBENT if node in self._earned else 1), node)
                for node, visits in zip(nodes, tree.weights[nodes].tolist(), strict=True)
            ]
            ranked += sorted(weights)[: None if at_root else _FAMILY]
        return [node for weight, node in sorted(ranked) if -weight >= floor][:room]

    def _place(self, row: list[Placed]) -> list[Placed]:
        row.sort(key=lambda child: (child.x, child.slot))
        wishes = [child.x * self.width - 0.5 for child in row]
        newcomers = sum(child.node not in self._lanes for child in row)
        if newcomers > max(3, len(row) // 2) or newcomers == len(row):
            lanes = _spread(wishes, self.width)
            self._lanes.update(zip((child.node for child in row), lanes, strict=True))
        else:  # those on screen keep their lanes, then those that once had one, if it is free
            free = set(range(self.width))
            for child, wish in sorted(
                zip(row, wishes, strict=True),
                key=lambda pair: (pair[0].node not in self._shown, pair[0].node not in self._lanes),
            ):
                lane = self._lanes.get(child.node)
                if lane is None or lane not in free:
                    lane = min(free, key=lambda each: (abs(each - wish), -each))
                self._lanes[child.node] = lane
                free.remove(lane)
        return [child._replace(x=(self._lanes[child.node] + 0.5) / self.width) for child in row]
