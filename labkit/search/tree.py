"""A search's tree as it stood after one step."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from labkit.core.errors import InputError, whole_number
from labkit.core.jit import kernel
from labkit.core.memory import Array
from labkit.games.protocol import Action

if TYPE_CHECKING:
    from labkit.search.trace import Trace


class Tree:
    """Read-only columns with a row for each node, in the order of their birth."""

    def __init__(self, step: int, root: int, parent: Array, trace: Trace) -> None:
        self.step, self.root, self.trace = step, root, trace
        self.parent = read_only(parent)  # -1 for node 0

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def weights(self) -> Array:
        """How much of the search lies at or below each node. A view folds the lightest away."""
        return self.sum_below(np.ones(len(self)))

    def sum_below(self, counts: Array) -> Array:
        """For each node, the sum of `counts` over that node and all below it."""
        sums = counts.astype(np.int64)
        _add_to_parents(sums, self.parent.astype(np.int64))
        return read_only(sums)

    def children(self, node: int | None = None) -> dict[Action, int]:
        """The moves tried so far at a node, by default the root, and the nodes they lead to."""
        size = len(self)
        node = self.root if node is None else whole_number("node", node, 0, size - 1)
        return {a: child for a, child in self.trace.children(node).items() if child < size}

    def knows_moves(self, node: int) -> bool:
        """Whether the trace names all of a node's moves, also those that were never tried."""
        return False

    def __repr__(self) -> str:
        return f"<Tree of {len(self):,} nodes after step {self.step:,}>"


def lineage(parents: Sequence[int], node: int) -> list[int]:
    """The nodes from node 0 down to `node`."""
    line = [node]
    while line[-1]:
        line.append(int(parents[line[-1]]))
    return line[::-1]


def check_parents(parents: Sequence[int] | Array) -> None:
    """For a tree from a file. Each parent must be older than its child, so there is no cycle."""
    below_root = np.asarray(parents)[1:]
    if not np.all((below_root >= 0) & (below_root <= np.arange(len(below_root)))):
        raise InputError("its nodes do not form a tree.")


def read_only(column: Array) -> Array:
    """A view of `column` that cannot be written to."""
    column = column.view()
    column.flags.writeable = False
    return column


@kernel
def _add_to_parents(counts: Array, parent: Array) -> None:
    """Turn counts (nodes,) into sums over subtrees. A parent is older than its child."""
    for node in range(len(counts) - 1, 0, -1):
        counts[parent[node]] += counts[node]
