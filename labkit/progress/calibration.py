"""Platt scaling (Platt, 1999): from the success head's logit to a chance that can be believed.

Training weighs the few frames that are done as much as all the rest, so the head says "done" too
readily. Two numbers, fitted on episodes that it was not trained on, correct that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from labkit.core.memory import Array


class Calibration(NamedTuple):
    """The chance of success at a logit s is sigmoid(scale s + shift)."""

    scale: float
    shift: float


def fit_calibration(logits: Sequence[Array], done: Sequence[Array]) -> Calibration | None:
    """The most likely one, from each episode's logits and labels. None if no frame is done.

    An episode's last frame, where it is judged, weighs as much as all those before it.
    """
    s, is_done = np.concatenate(logits), np.concatenate(done)
    positives, negatives = is_done.sum(), (~is_done).sum()
    if not positives or not negatives:
        return None
    weights = np.concatenate([np.append(np.ones(len(e) - 1) / (len(e) - 1), 1) for e in logits])
    # Platt's soft labels keep a few episodes from proving certainty.
    labels = np.where(is_done, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    inputs = np.stack([s, np.ones_like(s)], 1)

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        z = inputs @ parameters
        loss = weights @ (np.logaddexp(0, z) - labels * z)
        return float(loss), (weights * (expit(z) - labels)) @ inputs

    best = minimize(loss_and_gradient, [0.0, 0.0], jac=True, bounds=[(0, None), (None, None)])
    return Calibration(*best.x.tolist())
