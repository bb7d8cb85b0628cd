"""The selection rules. Trees, bandits and explanations all score through these functions.

A rule works on a table with one column for each option. It reads the rows Q (the chooser's mean
result), N (visits) and P (prior), and writes its terms into the rows from TERMS on. An option's
score is the sum of its terms; the highest wins, and a tie goes to the first.
"""

import math

import numpy as np

from labkit.core import random
from labkit.core.jit import inlined, kernel
from labkit.core.memory import Array

Q, N, P, TERMS = 0, 1, 2, 3
EXPLOIT, EXPLORE, LOG_PRIOR, HALVING = TERMS, TERMS + 1, TERMS + 2, TERMS + 3

_TINY = 1e-30


def new_table(width: int) -> Array:
    """A table for up to `width` options."""
    return np.zeros((HALVING + 1, width))


@inlined
def pick(table: Array, count: int, terms: int) -> int:
    """The option whose first `terms` terms have the highest sum."""
    winner, best = 0, -math.inf
    for i in range(count):
        score = 0.0
        for row in range(TERMS, TERMS + terms):
            score += table[row, i]
        winner, best = (i, score) if score > best else (winner, best)
    return winner


@inlined
def likeliest(table: Array, count: int) -> int:
    """The option with the highest prior."""
    winner, best = 0, _TINY
    for i in range(count):
        winner, best = (i, table[P, i]) if table[P, i] > best else (winner, best)
    return winner


# UCB's bonus is c sqrt(ln visits / N), and infinite where N is 0. It is UCB1 (Auer, Cesa-Bianchi
# and Fischer, 2002); in a tree, UCT (Kocsis and Szepesvari, 2006); and on counts that fade,
# discounted UCB (Garivier and Moulines, 2011). It comes in two factors, so that a tree can keep
# each node's rarity and choose without dividing.


@inlined
def ucb_scale(c: float, visits: float) -> float:
    """The factor that all options share."""
    return c * math.sqrt(math.log(max(visits, 1.0)))


@inlined
def rarity(n: float) -> float:
    """An option's own factor."""
    return 1 / math.sqrt(n)


@inlined
def ucb_bonus(scale: float, n: float, rarity: float) -> float:
    """The two factors together."""
    return scale * rarity if n > _TINY else math.inf


@inlined
def puct_scale(c: float, visits: float) -> float:
    """c sqrt(visits). `visits` counts as at least 1, so that a first choice follows the prior."""
    return c * math.sqrt(max(visits, 1.0))


@inlined
def puct_bonus(scale: float, n: float, prior: float) -> float:
    """c P sqrt(visits) / (1 + N), as in AlphaZero (Silver and others, 2018)."""
    return scale * prior / (1 + n)


@inlined
def ucb(table: Array, count: int, visits: float, c: float) -> None:
    """Q and UCB's bonus."""
    scale = ucb_scale(c, visits)
    for i in range(count):
        table[EXPLOIT, i] = table[Q, i]
        table[EXPLORE, i] = ucb_bonus(scale, table[N, i], rarity(table[N, i]))


@inlined
def epsilon_greedy(table: Array, count: int, epsilon: float, stream: Array) -> None:
    """Q alone. Untried options get an infinite bonus, as with chance `epsilon` does any one."""
    lucky = random.below(stream, count) if random.uniform(stream) < epsilon else -1
    for i in range(count):
        table[EXPLOIT, i] = table[Q, i]
        table[EXPLORE, i] = math.inf if i == lucky or table[N, i] == 0 else 0.0


@inlined
def thompson(table: Array, count: int, stream: Array) -> None:
    """A draw from Beta(1 + wins, 1 + losses), split into its mean and the rest (Thompson, 1933)."""
    for i in range(count):
        wins = table[Q, i] * table[N, i]
        good = random.gamma(stream, 1 + wins)
        bad = random.gamma(stream, 1 + table[N, i] - wins)
        table[EXPLOIT, i] = (1 + wins) / (2 + table[N, i])
        table[EXPLORE, i] = good / (good + bad) - table[EXPLOIT, i]


# Gumbel search: "Policy improvement by planning with Gumbel" (Danihelka and others, 2022).


@inlined
def _sigma_q(table: Array, count: int, value: float) -> None:
    """The paper's σ(completed Q), into EXPLOIT.

    An untried option gets a mix of the node's own `value` and the tried options' Q. All are then
    stretched to fill [0, 1], and multiplied by (50 + the most visits) / 10.
    """
    visits = most = mass = weighted = 0.0
    for i in range(count):
        seen = max(table[P, i], _TINY) * min(table[N, i], 1.0)
        visits, most = visits + table[N, i], max(most, table[N, i])
        mass, weighted = mass + seen, weighted + seen * table[Q, i]
    mixed = (value + visits * weighted / max(mass, _TINY)) / (1 + visits)
    low, high = math.inf, -math.inf
    for i in range(count):
        tried = min(table[N, i], 1.0)
        table[EXPLOIT, i] = tried * table[Q, i] + (1 - tried) * mixed
        low, high = min(low, table[EXPLOIT, i]), max(high, table[EXPLOIT, i])
    scale = 0.1 * (50 + most) / max(high - low, 1e-8)
    for i in range(count):
        table[EXPLOIT, i] = (table[EXPLOIT, i] - low) * scale


@kernel
def gumbel_inner(table: Array, count: int, value: float) -> None:
    """Below the root: the improved policy softmax(ln P + σ(Q)), less the share of visits so far."""
    _sigma_q(table, count, value)
    top = visits = mass = 0.0
    for i in range(count):
        top, visits = max(top, table[EXPLOIT, i]), visits + table[N, i]
    sigma = boost = -1.0
    for i in range(count):
        if table[EXPLOIT, i] != sigma:  # untried options share one σ, and so one exponential
            sigma = table[EXPLOIT, i]
            boost = math.exp(sigma - top)
        table[EXPLOIT, i] = max(table[P, i], _TINY) * boost
        mass += table[EXPLOIT, i]
    per_mass, per_visit = 1 / mass, -1 / (1 + visits)
    for i in range(count):
        table[EXPLOIT, i] *= per_mass
        table[EXPLORE, i] = table[N, i] * per_visit


@kernel
def gumbel_root(
    table: Array, count: int, value: float, moves: Array, scale: float, due: int, whole: bool
) -> None:
    """At the root: σ(Q) + Gumbel noise + ln P, among the moves that have had `due` new visits.

    moves: (count,) records of each move's noise, the visits that it inherited, and whether it is
    barred. Unless the `whole` table is wanted, moves that cannot be chosen go without their ln P.
    """
    _sigma_q(table, count, value)
    for i in range(count):
        table[EXPLORE, i] = scale * moves[i]["noise"]
        in_play = table[N, i] - moves[i]["inherited"] == due and not moves[i]["barred"]
        table[LOG_PRIOR, i] = math.log(max(table[P, i], _TINY)) if in_play or whole else 0.0
        table[HALVING, i] = 0.0 if in_play else -math.inf


@kernel
def nearest_due(table: Array, count: int, moves: Array, due: int) -> int:
    """The count of new visits nearest to `due` that some move has, of those not barred."""
    nearest = 2**62
    for i in range(count):
        fresh = int(table[N, i]) - moves[i]["inherited"]
        if not moves[i]["barred"] and abs(fresh - due) < abs(nearest - due):
            nearest = fresh
    return nearest


@kernel
def visits_due(considered: int, budget: int, spent: int) -> int:
    """Sequential halving: how many visits the move chosen after `spent` simulations has had.

    Each phase shares an equal part of the budget among the moves still in, then keeps the
    better half of them.
    """
    if considered <= 1:
        return spent
    phases, visits = math.ceil(math.log2(considered)), 0
    while True:
        rounds = max(1, budget // (phases * considered))
        if spent < rounds * considered:
            return visits + spent // considered
        spent -= rounds * considered
        visits += rounds
        considered = max(2, considered // 2)
