"""The memory behind `Trees`: making it, growing it, and putting it in a file."""

import math
from collections.abc import Sequence

import numpy as np

from labkit.core import memory
from labkit.core.errors import InputError, TooLargeError
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.search import rules
from labkit.search.settings import SearchSettings
from labkit.search.tree import (
    CUSTOM,
    EDGE,
    GUMBEL,
    HEAD,
    LEAF,
    MAX_WIDTH,
    NODE,
    NONE,
    PUCT,
    ROOT_MOVE,
    STATS,
    UCT,
    Trees,
    most_used,
)

_RULES = {"uct": UCT, "puct": PUCT, "gumbel": GUMBEL, "custom": CUSTOM}
_PLACE = np.dtype([(name, "i8") for name in ("root", "nodes", "edges", "steps", "since", "turn")])


def new_trees(count: int, width: int) -> Trees:
    """`count` trees with no nodes yet."""
    return Trees(
        np.zeros(count, HEAD),
        np.zeros(count, LEAF),
        np.empty((count, 8), NODE),
        np.empty((count, 8), STATS),
        np.empty((count, 4 * width), EDGE),
        np.zeros((count, width), ROOT_MOVE),
        rules.new_table(width),
    )


def tune(heads: Array, settings: SearchSettings) -> None:
    """Put the settings where the kernels read them. Tree i gets the seed plus i."""
    heads["seed"] = settings.seed + np.arange(len(heads))
    heads["rule"] = _RULES[settings.rule]
    heads["budget"] = 2**62 if settings.budget is None else settings.budget
    heads["untried"] = math.nan if settings.untried == "parent" else settings.untried
    for name in ("c", "noise", "noise_alpha", "considered", "gumbel_scale"):
        heads[name] = getattr(settings, name)


def bar(trees: Trees, slots: Sequence[int]) -> None:
    """Keep the first tree's search from these moves at its root, and from no others."""
    trees.heads[0]["barred"] = len(slots)
    trees.root_moves["barred"][0] = False
    trees.root_moves["barred"][0, list(slots)] = True


def with_room(trees: Trees, nodes: int, edges: int) -> Trees:
    """`trees`, with room in each for so many more nodes and edges."""
    used_nodes, used_edges = most_used(trees.heads)
    nodes, edges = used_nodes + nodes, used_edges + edges
    if nodes <= trees.nodes.shape[1] and edges <= trees.edges.shape[1]:
        return trees
    if max(nodes, edges) >= NONE:
        raise TooLargeError("A tree holds at most 2**31 nodes or edges. The run so far is intact.")
    return trees._replace(
        nodes=memory.grown(trees.nodes, used_nodes, nodes, "A larger tree"),
        stats=memory.grown(trees.stats, used_nodes, nodes, "A larger tree"),
        edges=memory.grown(trees.edges, used_edges, edges, "A larger tree"),
    )


def with_width(trees: Trees, width: int) -> Trees:
    """`trees`, able to take a position with `width` moves."""
    extra = width - trees.table.shape[1]
    if extra <= 0:
        return trees
    if width > MAX_WIDTH:
        raise TooLargeError(f"A position has {width:,} legal moves; the most is {MAX_WIDTH:,}.")
    root_moves = np.zeros((len(trees.heads), width), ROOT_MOVE)
    root_moves[:, :-extra] = trees.root_moves
    return trees._replace(root_moves=root_moves, table=rules.new_table(width))


def _in_use(counts: Array, room: int) -> Array:
    mask: Array = np.arange(room) < counts[:, None]
    return mask


def dump_trees(trees: Trees, saved: Saved) -> None:
    """Add the parts in use to `saved`, one tree after another."""
    saved.put_records("heads", trees.heads[list(_PLACE.names or ())])
    saved.put_records("root_moves", trees.root_moves)
    for name, count in (("nodes", "nodes"), ("stats", "nodes"), ("edges", "edges")):
        records: Array = getattr(trees, name)
        mask = _in_use(trees.heads[count], records.shape[1])
        for column in records.dtype.names or ():
            saved.arrays[f"{name}.{column}"] = records[column][mask]


def restore_trees(saved: Saved, width: int) -> Trees:
    """What `dump_trees` added."""
    places, root_moves = saved.records("heads", _PLACE), saved.records("root_moves", ROOT_MOVE)
    trees = with_width(new_trees(len(places), width), root_moves.shape[1])
    trees.root_moves[:, : root_moves.shape[1]] = root_moves
    trees = with_room(trees, int(places["nodes"].max()), int(places["edges"].max()))
    for column in _PLACE.names or ():
        trees.heads[column] = places[column]
    for name, count in (("nodes", "nodes"), ("stats", "nodes"), ("edges", "edges")):
        records: Array = getattr(trees, name)
        mask = _in_use(places[count], records.shape[1])
        for column in records.dtype.names or ():
            records[column][mask] = saved.arrays[f"{name}.{column}"]
    for head, nodes, edges in zip(places, trees.nodes, trees.edges, strict=True):
        if not _is_tree(nodes[: head["nodes"]], edges[: head["edges"]], head["root"], trees):
            raise InputError("its nodes do not form a tree.")
    return trees


def _is_tree(nodes: Array, edges: Array, root: int, trees: Trees) -> bool:
    """Kernels trust their indices, so those from a file are checked first."""
    width, parents, linked = trees.table.shape[1], nodes["parent"][1:], nodes["edges"] != NONE
    starts, children = nodes["edges"][linked].astype(int), edges["child"][edges["child"] != NONE]
    return bool(
        0 <= root < len(nodes)
        and np.all((parents >= 0) & (parents <= np.arange(len(parents))))
        and np.all((nodes["moves"] >= 0) & (nodes["moves"] <= width))
        and np.all((nodes["action"] >= 0) & (nodes["action"] < width))
        and np.all((starts >= 0) & (starts + nodes["moves"][linked] <= len(edges)))
        and np.all((children > 0) & (children < len(nodes)))
    )
