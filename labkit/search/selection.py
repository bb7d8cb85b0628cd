"""The kernels that apply a rule to a tree: descend, open a root, and rank its moves."""

import math

import numpy as np

from labkit.core import random
from labkit.core.jit import inlined, kernel, prefetch
from labkit.core.memory import Array
from labkit.search import rules
from labkit.search.rules import EXPLOIT, EXPLORE, N, P, Q
from labkit.search.tree import (
    GUMBEL,
    NONE,
    PUCT,
    UCT,
    Tree,
    Trees,
    child_of,
    expand,
    fetch_top,
    remaining,
    set_priors,
    tree_at,
)

# What a random stream is for.
ROLLOUT, ROOT_ROLLOUT, NOISE, USER_RULE = range(4)

# A root move in a summary. `policy` is the search's improvement on the prior.
SUMMARY = np.dtype([("visits", "i8"), ("q", "f8"), ("prior", "f8"), ("policy", "f8")])

_AS_FLOAT = np.array([0.0, 1.0])


@inlined
def _own_value(tree: Tree, node: int) -> float:
    """A node's own evaluation, for its mover."""
    return float((1 - 2 * tree.nodes[node]["player"]) * tree.nodes[node]["value"])


@inlined
def _mean(tree: Tree, node: int) -> float:
    """A node's mean value for its mover; before any visit, its own evaluation."""
    stats, sign = tree.stats[node], 1 - 2 * tree.nodes[node]["player"]
    return float(sign * stats["mean"]) if stats["visits"] else _own_value(tree, node)


@inlined
def _width(tree: Tree, node: int) -> int:
    """The number of a node's moves, widened so that loops over them count in 64 bits."""
    return int(np.int64(tree.nodes[node]["moves"]))


@inlined
def _weigh(tree: Tree, node: int, rule: int, write: bool) -> int:
    """One pass over a node's moves that returns the winner's slot under UCT or PUCT.

    To `write` is to fill the table as well. Children beyond head["nodes"] count as untried, which
    lets a replay look at the past.
    """
    head, table, here = tree.head, tree.table, tree.nodes[node]
    count, linked, known = _width(tree, node), here["edges"] != NONE, head["nodes"]
    sign, visits = 1.0 - 2.0 * here["player"], tree.stats[node]["visits"]
    untried = _mean(tree, node) if math.isnan(head["untried"]) else head["untried"]
    noise = head["noise"] if rule != UCT and node == head["root"] else 0.0
    scale = (
        rules.ucb_scale(head["c"], visits) if rule == UCT else rules.puct_scale(head["c"], visits)
    )
    barring = head["barred"] != 0 and node == head["root"] and not write
    first, winner, best = np.uint64(here["edges"]), 0, -math.inf
    for i in range(count):
        if barring and tree.root_moves[i]["barred"]:
            continue
        child, prior = NONE, float(np.float32(1 / count))
        if linked:
            edge = tree.edges[first + np.uint64(i)]
            child, prior = edge["child"], edge["prior"]
        if noise:
            prior += noise * (tree.root_moves[i]["noise"] - prior)
        at = np.uint64(child if child < known else 0)
        prefetch(tree.nodes, at)  # the winner's is needed next, and in a large tree it is far off
        stats = tree.stats[at]
        if rule == UCT:
            n = stats["visits"] * (child < known)
            q = sign * stats["mean"] if n else untried
            bonus = rules.ucb_bonus(scale, n, stats["rarity"])
        else:  # tried and untried moves are mixed here, and a branch would often be mispredicted
            n = stats["visits"] * _AS_FLOAT[np.uint64(child < known)]
            tried = min(n, 1.0)
            q = tried * sign * stats["mean"] + (1 - tried) * untried
            bonus = rules.puct_bonus(scale, n, prior)
        winner, best = (i, q + bonus) if q + bonus > best else (winner, best)
        if write:
            table[Q, i], table[N, i], table[P, i] = q, n, prior
            table[EXPLOIT, i], table[EXPLORE, i] = q, bonus
    return winner


@kernel
def score(trees: Trees, i: int, node: int) -> None:
    """Fill the table with a node's moves, and with UCT's or PUCT's terms."""
    _weigh(tree_at(trees, i), node, trees.heads[i]["rule"], True)


@inlined
def _gumbel_choice(tree: Tree, node: int, whole: bool) -> int:
    head, table, count = tree.head, tree.table, _width(tree, node)
    _weigh(tree, node, GUMBEL, True)
    if node != head["root"]:
        if not whole and tree.stats[node]["visits"] == 1:  # nothing is tried, so priors decide
            return rules.likeliest(table, count)
        rules.gumbel_inner(table, count, _own_value(tree, node))
        return rules.pick(table, count, 2)
    spent, scale = head["steps"] - head["since"], head["gumbel_scale"]
    due = rules.visits_due(min(count, head["considered"]), head["budget"], spent)
    if head["barred"]:  # the schedule counted on moves that are now out
        due = rules.nearest_due(table, count, tree.root_moves, due)
    rules.gumbel_root(table, count, _own_value(tree, node), tree.root_moves, scale, due, whole)
    return rules.pick(table, count, 4)


@kernel
def score_gumbel(trees: Trees, i: int, node: int) -> None:
    """Fill the table with a node's moves, and with Gumbel's terms."""
    _gumbel_choice(tree_at(trees, i), node, True)


def gumbel_flag(trees: Trees) -> bool | None:
    """True or None. numba drops the branches that None rules out, and compiles sooner."""
    return True if trees.heads[0]["rule"] == GUMBEL else None


@kernel
def mean_at(trees: Trees, i: int, node: int) -> float:
    """`_mean`, for Python."""
    return _mean(tree_at(trees, i), node)


@inlined
def descend(tree: Tree, gumbel: bool | None) -> None:
    """Follow the rule from the root to an untried move or a finished game, and note the leaf."""
    leaf, rule, node = tree.leaf, tree.head["rule"], tree.head["root"]
    parent = slot = depth = 0
    barring = tree.head["barred"] != 0
    while node != NONE and tree.nodes[node]["moves"]:
        if tree.nodes[node]["moves"] == 1:
            slot = 0
        elif gumbel is not None:
            slot = _gumbel_choice(tree, node, False)
        elif rule == PUCT:
            slot = _weigh(tree, node, PUCT, False)
        elif barring or child_of(tree, node, tree.nodes[node]["moves"] - 1) != NONE:
            slot = _weigh(tree, node, UCT, False)
        else:  # UCT's first untried move scores infinity, so nothing needs weighing
            slot = 0
            while child_of(tree, node, slot) != NONE:
                slot += 1
        if depth == 0:
            leaf["root_slot"] = slot
        parent, node, depth = node, child_of(tree, node, slot), depth + 1
    leaf["node"], leaf["parent"], leaf["slot"] = node, parent, slot
    leaf["depth"], leaf["row"] = depth, NONE


@kernel
def descend_all(trees: Trees, gumbel: bool | None) -> None:
    """Descend in each tree that has work to do."""
    for i in range(len(trees.heads)):
        tree = tree_at(trees, i)
        fetch_top(tree_at(trees, min(i + 1, len(trees.heads) - 1)))
        tree.leaf["active"] = remaining(tree) > 0
        if tree.leaf["active"]:
            descend(tree, gumbel)


@inlined
def _open_root(tree: Tree, stream: Array) -> None:
    """Draw the root's noise, once, and note the visits that its moves already have."""
    head, moves = tree.head, tree.root_moves[: tree.nodes[tree.head["root"]]["moves"]]
    random.start(stream, head["seed"], NOISE, head["turn"])
    total, head["barred"] = 0.0, 0
    for slot in range(len(moves)):
        child = child_of(tree, head["root"], slot)
        moves[slot]["inherited"] = 0 if child == NONE else tree.stats[child]["visits"]
        moves[slot]["noise"], moves[slot]["barred"] = 0.0, False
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
def summarise(trees: Trees, summary: Array, best: Array, gumbel: bool | None) -> None:
    """Describe each root's moves, and find the one to play; -1 where the game is over.

    That is the most visited move, with ties going to the better mean and then the higher prior.
    Under Gumbel it is the best of those that survived the halving. It is never a barred move.
    summary: (trees, width) SUMMARY, zeroed; best: (trees,) slots.
    """
    table = trees.table
    for i in range(len(trees.heads)):
        tree = tree_at(trees, i)
        root, moves, best[i] = tree.head["root"], summary[i], -1
        count, visits, top, most_new = _width(tree, root), 0.0, (-1.0, 0.0, 0.0), 0
        _weigh(tree, root, tree.head["rule"], True)
        for slot in range(count):
            moves[slot]["visits"], moves[slot]["prior"] = table[N, slot], table[P, slot]
            moves[slot]["q"] = table[Q, slot]
            visits += table[N, slot]
            if tree.root_moves[slot]["barred"]:
                continue
            most_new = max(most_new, int(table[N, slot]) - tree.root_moves[slot]["inherited"])
            if (table[N, slot], table[Q, slot], table[P, slot]) > top:
                best[i], top = slot, (table[N, slot], table[Q, slot], table[P, slot])
        for slot in range(count):
            moves[slot]["policy"] = table[N, slot] / visits if visits else table[P, slot]
        if gumbel is not None and count:
            value, scale = _own_value(tree, root), tree.head["gumbel_scale"]
            rules.gumbel_root(table, count, value, tree.root_moves, scale, most_new, False)
            best[i] = rules.pick(table, count, 4)
            rules.gumbel_inner(table, count, value)
            for slot in range(count):
                moves[slot]["policy"] = table[EXPLOIT, slot]
