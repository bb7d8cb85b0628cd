"""The kernels that apply a rule to a tree: descend, open a root, and rank its moves."""

import math

import numpy as np

from labkit.core import random
from labkit.core.jit import inlined, kernel
from labkit.core.memory import Array
from labkit.search import rules
from labkit.search.rules import EXPLOIT, N, P, Q
from labkit.search.tree import (
    GUMBEL,
    NONE,
    PUCT,
    UCT,
    Tree,
    Trees,
    child_of,
    expand,
    is_active,
    set_priors,
    tree_at,
)

# What a random stream is for.
ROLLOUT, ROOT_ROLLOUT, NOISE, USER_RULE = range(4)

# A root move in a summary. `policy` is the search's improvement on the prior.
SUMMARY = np.dtype([("visits", "i8"), ("q", "f8"), ("prior", "f8"), ("policy", "f8")])


@inlined
def mean_of(tree: Tree, node: int) -> float:
    """A node's mean value for its mover; before any visit, its own evaluation."""
    stats, sign = tree.stats[node], 1 - 2 * tree.nodes[node]["player"]
    mean = stats["total"] / stats["visits"] if stats["visits"] else tree.nodes[node]["value"]
    return float(sign * mean)


@inlined
def gather(tree: Tree, node: int) -> int:
    """Fill the table's rows Q, N and P with a node's moves, and return their number.

    Children beyond head["nodes"] count as untried, which lets a replay look at the past.
    """
    head, table = tree.head, tree.table
    count, first = np.int64(tree.nodes[node]["moves"]), tree.nodes[node]["edges"]
    if first == NONE:
        for i in range(count):
            table[Q, i], table[N, i], table[P, i] = 0.0, 0.0, np.float32(1 / count)
    else:
        edges, known = tree.edges[first:], head["nodes"]
        for i in range(count):
            tried = edges[i]["child"] < known
            stats = tree.stats[np.uint64(edges[i]["child"] * tried)]
            table[Q, i], table[N, i] = stats["total"], stats["visits"] * tried
            table[P, i] = edges[i]["prior"]
    sign = 1.0 - 2.0 * tree.nodes[node]["player"]
    untried = mean_of(tree, node) if math.isnan(head["untried"]) else head["untried"]
    for i in range(count):
        mean = sign * table[Q, i] / table[N, i]
        table[Q, i] = mean if table[N, i] > 0 else untried
    if node == head["root"] and head["noise"] > 0:
        for i in range(count):
            table[P, i] += head["noise"] * (tree.root_moves[i]["noise"] - table[P, i])
    return int(count)


@inlined
def _own_value(tree: Tree, node: int) -> float:
    return float((1 - 2 * tree.nodes[node]["player"]) * tree.nodes[node]["value"])


@inlined
def score(tree: Tree, node: int) -> int:
    """Score a node's moves into the table by the tree's rule, and return the winner's slot."""
    head, table, terms = tree.head, tree.table, 2
    count, visits = gather(tree, node), float(tree.stats[node]["visits"])
    if head["rule"] == UCT:
        rules.ucb(table, count, visits, head["c"])
    elif head["rule"] == PUCT:
        rules.puct(table, count, visits, head["c"])
    elif node != head["root"]:
        rules.gumbel_inner(table, count, _own_value(tree, node))
    else:
        spent, terms = head["steps"] - head["since"], 4
        due = rules.visits_due(min(count, head["considered"]), head["budget"], spent)
        value, scale = _own_value(tree, node), head["gumbel_scale"]
        rules.gumbel_root(table, count, value, tree.root_moves, scale, due)
    return rules.pick(table, count, terms)


@inlined
def descend(tree: Tree) -> None:
    """Follow the rule from the root to an untried move or a finished game, and note the leaf."""
    leaf, node = tree.leaf, tree.head["root"]
    leaf["depth"], leaf["row"] = 0, NONE
    while node != NONE and tree.nodes[node]["moves"]:
        if tree.head["rule"] == UCT and child_of(tree, node, tree.nodes[node]["moves"] - 1) == NONE:
            slot = 0  # the first untried move scores infinity, so nothing needs scoring
            while child_of(tree, node, slot) != NONE:
                slot += 1
        else:
            slot = score(tree, node)
        if leaf["depth"] == 0:
            leaf["root_slot"] = slot
        leaf["parent"], leaf["slot"], leaf["depth"] = node, slot, leaf["depth"] + 1
        node = child_of(tree, node, slot)
    leaf["node"] = node


@kernel
def descend_all(trees: Trees) -> None:
    """Descend in each tree that has work to do."""
    for i in range(len(trees.heads)):
        tree = tree_at(trees, i)
        tree.leaf["active"] = is_active(tree)
        if tree.leaf["active"]:
            descend(tree)


@kernel
def score_node(trees: Trees, i: int, node: int) -> int:
    """`score`, for Python."""
    return score(tree_at(trees, i), node)


@kernel
def gather_node(trees: Trees, i: int, node: int) -> float:
    """`gather`, for Python. Returns the node's own mean."""
    gather(tree_at(trees, i), node)
    return mean_of(tree_at(trees, i), node)


@inlined
def _open_root(tree: Tree, stream: Array) -> None:
    """Draw the root's noise, once, and note the visits that its moves already have."""
    head, moves = tree.head, tree.root_moves[: tree.nodes[tree.head["root"]]["moves"]]
    random.start(stream, head["seed"], NOISE, head["turn"])
    total = 0.0
    for slot in range(len(moves)):
        child = child_of(tree, head["root"], slot)
        moves[slot]["inherited"] = 0 if child == NONE else tree.stats[child]["visits"]
        moves[slot]["noise"] = 0.0
        if head["rule"] == GUMBEL:
            moves[slot]["noise"] = -math.log(-math.log(random.uniform(stream)))
        elif head["noise"] > 0:  # Gamma numbers over their sum are Dirichlet
            moves[slot]["noise"] = max(random.gamma(stream, head["noise_alpha"]), 1e-300)
            total += moves[slot]["noise"]
    if total > 0:
        for move in moves:
            move["noise"] /= total


@kernel
def move_roots(trees: Trees, priors: Array, columns: Array, stream: Array) -> None:
    """Make each active leaf its tree's root, as a new node if need be. This is no simulation."""
    for i in range(len(trees.heads)):
        tree = tree_at(trees, i)
        head, leaf = tree.head, tree.leaf
        if leaf["active"]:
            if leaf["node"] == NONE:
                expand(tree)
            if leaf["row"] != NONE:
                set_priors(tree, priors[leaf["row"]], columns[i])
            head["root"], head["since"], head["turn"] = (
                leaf["node"],
                head["steps"],
                head["turn"] + 1,
            )
            _open_root(tree, stream)


@kernel
def summarise(trees: Trees, summary: Array, best: Array) -> None:
    """Describe each root's moves, and find the one to play; -1 where the game is over.

    That is the most visited move, with ties going to the better mean and then the higher prior.
    Under Gumbel it is the best of those that survived the halving.
    summary: (trees, width) SUMMARY, zeroed; best: (trees,) slots.
    """
    table = trees.table
    for i in range(len(trees.heads)):
        tree = tree_at(trees, i)
        root, moves, best[i] = tree.head["root"], summary[i], -1
        count, visits, top, most_new = gather(tree, root), 0.0, (-1.0, 0.0, 0.0), 0
        for slot in range(count):
            moves[slot]["visits"], moves[slot]["prior"] = table[N, slot], table[P, slot]
            moves[slot]["q"] = table[Q, slot]
            visits += table[N, slot]
            most_new = max(most_new, int(table[N, slot]) - tree.root_moves[slot]["inherited"])
            if (table[N, slot], table[Q, slot], table[P, slot]) > top:
                best[i], top = slot, (table[N, slot], table[Q, slot], table[P, slot])
        for slot in range(count):
            moves[slot]["policy"] = table[N, slot] / visits if visits else table[P, slot]
        if tree.head["rule"] == GUMBEL and count:
            value, scale = _own_value(tree, root), tree.head["gumbel_scale"]
            rules.gumbel_root(table, count, value, tree.root_moves, scale, most_new)
            best[i] = rules.pick(table, count, 4)
            rules.gumbel_inner(table, count, value)
            for slot in range(count):
                moves[slot]["policy"] = table[EXPLOIT, slot]
