"""The exercises on AlphaZero."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import torch

from labkit.alphazero.algorithm import losses
from labkit.exercises.answers import agrees, ask, number
from labkit.exercises.verdict import Verdict

_MOVERS = [0, 1, 0, 1, 0, 1, 1], [0, 1, 0, 1, 1, 0, 0, 0], [1, 1, 0], [0]
_BATCHES = (  # logits and shares
    ([[4.0, 0.0, -1.0], [0.5, 1.0, 0.0]], [[1.0, 0.0, 0.0], [0.25, 0.5, 0.25]]),
    ([[0.0, 2.0], [1.0, -1.0], [3.0, 0.5]], [[0.9, 0.1], [0.0, 1.0], [0.4, 0.6]]),
)


def check_value_targets(targets: Callable[[list[int], float], Any]) -> Verdict:
    for movers, outcome in product(_MOVERS, (1.0, -1.0, 0.0)):
        given = ask(targets, movers, outcome)
        wanted = [outcome * (1 - 2 * mover) + 0.0 for mover in movers]
        if not agrees(given, wanted):
            return Verdict(False, f"targets({movers}, {outcome}) gave {given}, not {wanted}.")
    return Verdict(True, "each position gets its own mover's result, however the turns fall.")


def check_policy_loss(loss: Callable[[Any, Any], Any]) -> Verdict:
    for batch in _BATCHES:
        logits, shares = map(torch.tensor, batch)
        given, zeros = number(ask(loss, logits, shares)), torch.zeros(len(logits))
        wanted, twice = (
            float(losses(each, zeros, shares, zeros)[0]) for each in (logits, logits.softmax(1))
        )
        if not math.isclose(given, wanted, rel_tol=1e-4):  # ln(P + 1e-6) will do
            hint = " The softmax was taken twice." if agrees(given, twice) else ""
            return Verdict(False, f"your loss is {given:.4f}, and it should be {wanted:.4f}.{hint}")
    return Verdict(True, "that is the loss which the net trains on.")
