"""Which nodes of a tree are drawn, and where.

Each depth is a row of lanes. The most visited nodes get one, and keep it while the tree grows;
the rest are folded into their parents.
"""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from labkit.search.trace import Tree

LANES = 26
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


def _spread(wishes: list[float]) -> list[int]:
    """Distinct lanes in the same order, as near to `wishes` as can be (pool adjacent violators)."""
    pools: list[tuple[float, int]] = []
    for index, wish in enumerate(wishes):
        total, size = wish - index, 1
        while pools and pools[-1][0] / pools[-1][1] > total / size:
            last = pools.pop()
            total, size = total + last[0], size + last[1]
        pools.append((total, size))
    starts = [round(total / size) for total, size in pools for _ in range(size)]
    return [min(max(start, 0), LANES - len(wishes)) + index for index, start in enumerate(starts)]


class Layout:
    """Remembers where nodes were."""

    def __init__(self) -> None:
        self._lanes: dict[int, int] = {}  # of every node ever drawn
        self._shown: set[int] = set()
        self._earned: set[int] = set()  # shown on merit
        self._root = -1

    def arrange(self, tree: Tree, pinned: Collection[int], unfolded: int | None) -> list[Placed]:
        """Lay out `tree` with all of `pinned`, and with as many children of `unfolded` as fit."""
        if tree.root != self._root:
            self._root, self._lanes = tree.root, {}
        row = [Placed(tree.root, None, 0, "", 0, 0.5)]
        placed, earned = list(row), set()
        while row and row[0].depth < _DEEPEST:
            row = [child for parent in row for child in self._children(tree, parent)]
            if row and row[0].depth == 1 and (width := int(tree.moves[tree.root])) <= LANES:
                row = [child._replace(x=(child.slot + 0.5) / width) for child in row]
            else:
                merit = self._on_merit(tree, row)
                earned.update(merit)
                opened = [child for child in row if child.parent == unfolded]
                opened.sort(key=lambda child: -tree.visits[child.node])
                wanted = [child.node for child in row if child.node in pinned]
                wanted += [child.node for child in opened] if opened else merit
                kept = set(list(dict.fromkeys(wanted))[:LANES])
                row = self._place([child for child in row if child.node in kept])
            placed += row
        self._shown, self._earned = {each.node for each in placed}, earned
        return placed

    def forget(self) -> None:
        """Lay out afresh next time."""
        self._lanes = {}

    @staticmethod
    def _children(tree: Tree, parent: Placed) -> list[Placed]:
        """Each at its parent's x for now."""
        if not (children := tree.children(parent.node)):
            return []
        return [
            Placed(children[action], parent.node, slot, name, parent.depth + 1, parent.x)
            for slot, (action, name) in enumerate(tree.trace.names(parent.node).items())
            if action in children
        ]

    def _on_merit(self, tree: Tree, row: list[Placed]) -> list[int]:
        weights = {
            child.node: tree.visits[child.node] * (_INCUMBENT if child.node in self._earned else 1)
            for child in row
        }
        if row and row[0].depth == 1:
            return sorted(weights, key=lambda node: (-weights[node], node))[: LANES - 2]
        worthy, family = [], Counter[int | None]()
        for child in sorted(row, key=lambda child: (-weights[child.node], child.node)):
            family[child.parent] += 1
            if (
                family[child.parent] <= _FAMILY
                and weights[child.node] >= _SHARE * tree.visits[tree.root]
            ):
                worthy.append(child.node)
        return worthy[:_ROW]

    def _place(self, row: list[Placed]) -> list[Placed]:
        row.sort(key=lambda child: (child.x, child.slot))
        wishes = [child.x * LANES - 0.5 for child in row]
        newcomers = sum(child.node not in self._lanes for child in row)
        if newcomers > max(3, len(row) // 2) or newcomers == len(row):
            self._lanes.update(zip((child.node for child in row), _spread(wishes), strict=True))
        else:  # those on screen keep their lanes, then those that once had one, if it is free
            free = set(range(LANES))
            for child, wish in sorted(
                zip(row, wishes, strict=True),
                key=lambda pair: (pair[0].node not in self._shown, pair[0].node not in self._lanes),
            ):
                lane = self._lanes.get(child.node)
                if lane is None or lane not in free:
                    lane = min(free, key=lambda each: (abs(each - wish), -each))
                self._lanes[child.node] = lane
                free.remove(lane)
        return [child._replace(x=(self._lanes[child.node] + 0.5) / LANES) for child in row]
