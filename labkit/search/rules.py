"""The table in which a selection rule scores its options, in a tree or in a bandit.

It has one column for each option. The rows Q (the chooser's mean result), N (visits) and P (prior)
come first, and the rule's terms from row TERMS on. An option's score is the sum of its terms; the
highest wins, and a tie goes to the first.
"""

import math

import numpy as np

from labkit.core.jit import inlined
from labkit.core.memory import Array

Q, N, P, TERMS = 0, 1, 2, 3
EXPLOIT, EXPLORE, LOG_PRIOR, HALVING = TERMS, TERMS + 1, TERMS + 2, TERMS + 3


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
