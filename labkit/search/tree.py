"""Search trees as arrays of records, and the kernels that grow them. They know no game.

Nodes are numbered in the order of their birth. A node's moves are numbered by their place, or
slot, in the game's list of legal actions. Every value is player 0's, and takes its sign only when
a player chooses, so a player who moves twice needs no special case.
"""

from typing import Any, NamedTuple

import numpy as np

from labkit.core.jit import inlined, kernel, prefetch, spliced
from labkit.core.memory import Array
from labkit.search.rules import rarity

NONE = 2**31 - 1  # no node, edge or row; it is above every real index
MAX_WIDTH = 2**15 - 1  # moves in one position
UCT, PUCT, GUMBEL, CUSTOM = range(4)


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


NODE = _record(
    value="f8",  # its own evaluation, or the outcome
    parent="i4",
    edges="i4",  # its first edge; NONE while it has neither children nor priors of its own
    born="i4",  # the step that made it
    slot="i2",  # the move that led here
    action="i2",  # the same as an action, in a built-in game
    moves="i2",  # how many are legal; 0 where the game is over
    player="i1",
)
# Apart from NODE, so that a replay can have its own. The last two follow from the first two.
STATS = _record(total="f8", visits="f8", mean="f8", rarity="f8")
EDGE = _record(child="i4", prior="f4")
# The first two are drawn and noted when a node becomes the root. A fork may set the last.
ROOT_MOVE = _record(noise="f8", inherited="i8", barred="?")
SIMULATION = _record(value="f8", leaf="i4", depth="i4", slot="i2")  # slot: at the root
HEAD = _record(
    root="i8",
    nodes="i8",  # how many are in use
    edges="i8",
    steps="i8",  # simulations in all
    since="i8",  # simulations when the root last moved
    turn="i8",  # how often it has moved
    seed="i8",
    rule="i8",
    budget="i8",
    considered="i8",
    barred="i8",  # how many of the root's moves are
    c="f8",
    untried="f8",  # NaN stands for the parent's mean
    noise="f8",
    noise_alpha="f8",
    gumbel_scale="f8",
)
# Where the simulation under way has got to. `node` is NONE if the leaf is new; a driver then
# fills in the rest, and `row`: where the leaf's priors are in the evaluator's answer.
LEAF = _record(
    value="f8",
    node="i8",
    parent="i8",
    slot="i8",
    action="i8",
    moves="i8",
    player="i8",
    depth="i8",
    root_slot="i8",
    row="i8",
    active="?",
)


class Trees(NamedTuple):
    """Trees that grow side by side. `width` is the most moves that any position has."""

    heads: Array  # (trees,) HEAD
    leaves: Array  # (trees,) LEAF
    nodes: Array  # (trees, room) NODE
    stats: Array  # (trees, room) STATS
    edges: Array  # (trees, room) EDGE
    root_moves: Array  # (trees, width) ROOT_MOVE
    table: Array  # (rows, width), for the rules to work in


class Tree(NamedTuple):
    """One of `Trees`, inside a kernel."""

    head: Any
    leaf: Any
    nodes: Array
    stats: Array
    edges: Array
    root_moves: Array
    table: Array


@spliced
def tree_at(trees: Trees, i: int) -> Tree:
    """Tree number `i`."""
    heads, leaves, nodes, stats, edges, root_moves, table = trees
    return Tree(heads[i], leaves[i], nodes[i], stats[i], edges[i], root_moves[i], table)


# Many trees in lock-step push each other out of the cache, so each is fetched ahead of its turn.


@inlined
def fetch_top(tree: Tree) -> None:
    """Start to load what a descent reads first."""
    prefetch(tree.nodes, 0)
    for node in range(0, min(tree.head["nodes"], 48), 2):
        prefetch(tree.stats, node)
    for edge in range(0, 64, 8):
        prefetch(tree.edges, edge)


@inlined
def _fetch_end(tree: Tree) -> None:
    """Start to load what a new leaf and its back-up write."""
    for node in (tree.head["nodes"], tree.leaf["parent"], tree.head["root"]):
        prefetch(tree.nodes, node)
        prefetch(tree.stats, node)
    for edge in range(0, 24, 8):
        prefetch(tree.edges, tree.head["edges"] + edge)


@inlined
def child_of(tree: Tree, node: int, slot: int) -> int:
    """The node that a move leads to, or NONE if the move is untried."""
    first = tree.nodes[node]["edges"]
    return NONE if first == NONE else int(tree.edges[first + slot]["child"])


@inlined
def remaining(tree: Tree) -> int:
    """The simulations left in the root's budget; none once its game is over."""
    head = tree.head
    left = head["budget"] - (head["steps"] - head["since"])
    return int(max(left, 0) * (tree.nodes[head["root"]]["moves"] > 0))


@kernel
def most_remaining(trees: Trees) -> int:
    """The most simulations that any tree has left."""
    most = 0
    for i in range(len(trees.heads)):
        most = max(most, remaining(tree_at(trees, i)))
    return most


@kernel
def most_used(heads: Array) -> tuple[int, int]:
    """The most nodes, and the most edges, that any tree has."""
    nodes = edges = 0
    for head in heads:
        nodes, edges = max(nodes, head["nodes"]), max(edges, head["edges"])
    return nodes, edges


@kernel
def sort_new_leaves(leaves: Array, places: Array) -> tuple[int, int]:
    """List the trees with a new leaf: running games from the front, finished ones from the back.

    Returns how many there are of each.
    """
    running = over = 0
    for i in range(len(leaves)):
        if leaves[i]["active"] and leaves[i]["node"] == NONE:
            if leaves[i]["moves"]:
                places[running] = i
                running += 1
            else:
                over += 1
                places[len(places) - over] = i
    return running, over


@kernel
def take_values(leaves: Array, which: Array, values: Array) -> None:
    """Note an evaluator's values (batch,), which are the movers', in the leaves `which`."""
    for row in range(len(which)):
        leaf = leaves[which[row]]
        leaf["value"], leaf["row"] = values[row] * (1.0 - 2.0 * leaf["player"]), row


@kernel
def blend(leaves: Array, which: Array, leads: Array, margin: float) -> None:
    """Make finished games worth (1 - margin) outcome + margin lead."""
    for row in range(len(which)):
        leaves[which[row]]["value"] += margin * (leads[row] - leaves[which[row]]["value"])


@inlined
def _add_edges(tree: Tree, node: int) -> None:
    """Give `node` its edges, with even priors."""
    first, moves = tree.head["edges"], tree.nodes[node]["moves"]
    tree.nodes[node]["edges"] = first
    tree.head["edges"] += moves
    edges = tree.edges[first : first + moves]
    for slot in range(moves):
        edges[slot]["child"], edges[slot]["prior"] = NONE, 1 / moves


@inlined
def expand(tree: Tree) -> None:
    """Make the new leaf a node."""
    leaf, new = tree.leaf, tree.head["nodes"]
    node = tree.nodes[new]
    node["value"], node["moves"], node["player"] = leaf["value"], leaf["moves"], leaf["player"]
    node["parent"], node["slot"], node["action"] = leaf["parent"], leaf["slot"], leaf["action"]
    node["edges"], node["born"] = NONE, tree.head["steps"]
    stats = tree.stats[new]
    stats["total"] = stats["visits"] = stats["mean"] = stats["rarity"] = 0.0
    tree.head["nodes"] += 1
    leaf["node"] = new
    if leaf["parent"] != NONE:
        if tree.nodes[leaf["parent"]]["edges"] == NONE:
            _add_edges(tree, leaf["parent"])
        tree.edges[tree.nodes[leaf["parent"]]["edges"] + leaf["slot"]]["child"] = new


@inlined
def set_priors(tree: Tree, priors: Array, columns: Array) -> None:
    """Give the new node the priors at `columns`, scaled to sum to 1; even ones if all are 0."""
    first = tree.head["edges"]
    _add_edges(tree, tree.leaf["node"])
    edges = tree.edges[first : tree.head["edges"]]
    mass = 0.0
    for slot in range(len(edges)):
        mass += priors[columns[slot]]
    if mass > 0:
        for slot in range(len(edges)):
            edges[slot]["prior"] = priors[columns[slot]] / mass


@inlined
def back_up(nodes: Array, stats: Array, leaf: int, root: int) -> None:
    """Count a visit, worth the leaf's value, at each node from `leaf` up to `root`."""
    node, value = leaf, nodes[leaf]["value"]
    while True:
        here = stats[np.uint64(node)]
        total, visits = here["total"] + value, here["visits"] + 1
        here["total"], here["visits"] = total, visits
        here["mean"], here["rarity"] = total / visits, rarity(visits)
        if node <= root:
            break
        node = nodes[np.uint64(node)]["parent"]


@inlined
def finish(tree: Tree, record: Any) -> None:
    """End a simulation whose leaf has been evaluated, and write its SIMULATION record."""
    leaf = tree.leaf
    tree.head["steps"] += 1
    if leaf["node"] == NONE:
        expand(tree)
    back_up(tree.nodes, tree.stats, leaf["node"], tree.head["root"])
    record["value"], record["leaf"] = tree.nodes[leaf["node"]]["value"], leaf["node"]
    record["depth"], record["slot"] = leaf["depth"], leaf["root_slot"]


@kernel
def finish_all(trees: Trees, priors: Array, columns: Array, records: Array) -> None:
    """End a simulation in each tree. One that sat it out gets a record of depth 0.

    priors: (batch, any); columns: (trees, width), each move's column in it; records: (trees,).
    """
    for i in range(len(trees.heads)):
        tree = tree_at(trees, i)
        _fetch_end(tree_at(trees, min(i + 2, len(trees.heads) - 1)))
        records[i]["depth"] = 0
        if tree.leaf["active"]:
            finish(tree, records[i])
            if tree.leaf["row"] != NONE:
                set_priors(tree, priors[tree.leaf["row"]], columns[i])


@kernel
def replay(nodes: Array, stats: Array, records: Array, root: int) -> None:
    """Back up logged simulations again, in order, which gives the same sums to the last bit."""
    for record in records:
        back_up(nodes, stats, record["leaf"], root)


@kernel
def prune(trees: Trees, renamed: Array, spare: Array) -> None:
    """In each tree, drop all that is not under the root, which becomes node 0.

    renamed: (room for nodes,) int32 and spare: (room for edges,) EDGE, both scratch.
    """
    for i in range(len(trees.heads)):
        head, _, nodes, stats, edges, _, _ = tree_at(trees, i)
        root, kept, used = head["root"], 0, 0
        for old in range(root, head["nodes"]):
            parent = nodes[old]["parent"]
            inside = old == root or (parent >= root and renamed[parent] != NONE)
            renamed[old] = kept if inside else NONE
            kept += inside
        for old in range(root, head["nodes"]):
            new, first = renamed[old], nodes[old]["edges"]
            if new == NONE:
                continue
            nodes[new], stats[new] = nodes[old], stats[old]
            nodes[new]["parent"] = renamed[nodes[new]["parent"]] if new else NONE
            if first != NONE:
                nodes[new]["edges"] = used
                for edge in edges[first : first + nodes[new]["moves"]]:
                    spare[used]["prior"] = edge["prior"]
                    spare[used]["child"] = NONE if edge["child"] == NONE else renamed[edge["child"]]
                    used += 1
        for edge in range(used):
            edges[edge] = spare[edge]
        head["root"], head["nodes"], head["edges"] = 0, kept, used
