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

Q, N, P, SCORE, TERMS = 0, 1, 2, 3, 4
EXPLOIT, EXPLORE, LOG_PRIOR, HALVING = TERMS, TERMS + 1, TERMS + 2, TERMS + 3

_TINY = 1e-30


def new_table(width: int) -> Array:
    """A table for up to `width` options."""
    return np.zeros((HALVING + 1, width))


@inlined
def pick(table: Array, count: int, terms: int) -> int:
    """Add up the first `terms` terms into the row SCORE, and return the winner."""
    for i in range(count):
        table[SCORE, i] = table[TERMS, i] + table[TERMS + 1, i]
    for row in range(TERMS + 2, TERMS + terms):
        for i in range(count):
            table[SCORE, i] += table[row, i]
    winner, best = 0, table[SCORE, 0]
    for i in range(1, count):
        winner = i if table[SCORE, i] > best else winner
        best = max(best, table[SCORE, i])
    return winner


@inlined
def ucb(table: Array, count: int, visits: float, c: float) -> None:
    """Q + c sqrt(ln visits / N), and infinite where N is 0.

    UCB1 (Auer, Cesa-Bianchi and Fischer, 2002); in a tree, UCT (Kocsis and Szepesvari, 2006); on
    counts that fade, discounted UCB (Garivier and Moulines, 2011).
    """
    log_visits = math.log(max(visits, 1.0))
    for i in range(count):
        bonus = c * math.sqrt(log_visits / table[N, i])
        table[EXPLOIT, i] = table[Q, i]
        table[EXPLORE, i] = bonus if table[N, i] > _TINY else math.inf


@inlined
def puct(table: Array, count: int, visits: float, c: float) -> None:
    """Q + c P sqrt(visits) / (1 + N), as in AlphaZero (Silver and others, 2018).

    `visits` counts as at least 1, so that the very first choice follows the prior.
    """
    scale = c * math.sqrt(max(visits, 1.0))
    for i in range(count):
        table[EXPLOIT, i] = table[Q, i]
        table[EXPLORE, i] = scale * table[P, i] / (1 + table[N, i])


@inlined
def epsilon_greedy(table: Array, count: int, epsilon: float, stream: Array) -> None:
    """Q alone, but with chance `epsilon` a random option gets an infinite bonus, as untried ones do."""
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
        seen = max(table[P, i], _TINY) if table[N, i] > 0 else 0.0
        visits, most = visits + table[N, i], max(most, table[N, i])
        mass, weighted = mass + seen, weighted + seen * table[Q, i]
    mixed = (value + visits * weighted / max(mass, _TINY)) / (1 + visits)
    low, high = math.inf, -math.inf
    for i in range(count):
        table[EXPLOIT, i] = table[Q, i] if table[N, i] > 0 else mixed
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
    for i in range(count):
        table[EXPLOIT, i] /= mass
        table[EXPLORE, i] = -table[N, i] / (1 + visits)


@kernel
def gumbel_root(
    table: Array, count: int, value: float, moves: Array, scale: float, due: int
) -> None:
    """At the root: σ(Q) + Gumbel noise + ln P, among the moves that have had `due` new visits.

    moves: (count,) records of each move's noise and of the visits that it inherited.
    """
    _sigma_q(table, count, value)
    for i in range(count):
        table[EXPLORE, i] = scale * moves[i]["noise"]
        table[LOG_PRIOR, i] = math.log(max(table[P, i], _TINY))
        table[HALVING, i] = 0.0 if table[N, i] - moves[i]["inherited"] == due else -math.inf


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
