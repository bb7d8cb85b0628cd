"""The kernels of a bandit: score the arms by a rule, pull one, and let the arms drift."""

import numpy as np

from labkit.core import random
from labkit.core.jit import inlined, kernel
from labkit.core.memory import Array
from labkit.search import rules
from labkit.search.rules import N, P, Q

UCB, EPSILON, THOMPSON = range(3)
CHOICE, REWARD, DRIFT = range(3)  # what a random stream is for

# `weight` and `wins` are the pulls and the rewards, each faded by the discount.
ARM = np.dtype([("chance", "f8"), ("weight", "f8"), ("wins", "f8"), ("pulls", "i8")])
PULL = np.dtype(
    [("regret", "f8"), ("earned", "i8"), ("arm", "i4"), ("reward", "i1"), ("by_hand", "?")],
    align=True,
)
TUNING = np.dtype(
    [
        ("rule", "i8"),
        ("seed", "i8"),
        ("c", "f8"),
        ("epsilon", "f8"),
        ("discount", "f8"),
        ("drift", "f8"),
    ]
)


@kernel
def score_arms(tuning: Array, arms: Array, step: int, table: Array, stream: Array) -> int:
    """Score the arms into the table for the pull after `step`, and return the winner."""
    count, total, settings = len(arms), 0.0, tuning[0]
    for i in range(count):
        weight = arms[i]["weight"]
        table[Q, i] = arms[i]["wins"] / weight if weight > 0 else 0.0
        table[N, i], table[P, i] = weight, 1 / count
        total += weight
    random.start(stream, settings["seed"], CHOICE, step)
    if settings["rule"] == EPSILON:
        rules.epsilon_greedy(table, count, settings["epsilon"], stream)
    elif settings["rule"] == THOMPSON:
        rules.thompson(table, count, stream)
    else:
        rules.ucb(table, count, total, settings["c"])
    return rules.pick(table, count, 2)


@inlined
def _drift(arms: Array, size: float, stream: Array) -> None:
    """A normal step for each arm's chance, which bounces back at 0 and at 1."""
    for arm in arms:
        folded = abs(arm["chance"] + size * random.normal(stream)) % 2
        arm["chance"] = min(folded, 2 - folded)


@kernel
def pull_arms(
    tuning: Array, arms: Array, log: Array, start: int, given: bool, table: Array, stream: Array
) -> None:
    """Make the pulls log[start:], and write their records.

    If the arms are `given` in the log, as in a replay or by hand, the rule is not asked.
    Luck depends on the seed, the step and the arm alone, so all rules meet the same arms.
    """
    settings = tuning[0]
    for step in range(start, len(log)):
        record = log[step]
        if not given:
            record["arm"], record["by_hand"] = score_arms(tuning, arms, step, table, stream), False
        pulled, best = arms[record["arm"]], 0.0
        random.start(stream, settings["seed"], REWARD, step * len(arms) + record["arm"])
        record["reward"] = random.uniform(stream) < pulled["chance"]
        for arm in arms:
            best = max(best, arm["chance"])
            arm["weight"] *= settings["discount"]
            arm["wins"] *= settings["discount"]
        record["regret"] = (log[step - 1]["regret"] if step else 0.0) + (best - pulled["chance"])
        record["earned"] = (log[step - 1]["earned"] if step else 0) + record["reward"]
        pulled["weight"] += 1
        pulled["wins"] += record["reward"]
        pulled["pulls"] += 1
        if settings["drift"] > 0:
            random.start(stream, settings["seed"], DRIFT, step)
            _drift(arms, settings["drift"], stream)
