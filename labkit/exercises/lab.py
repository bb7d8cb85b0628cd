"""The exercises on building your own lab."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from labkit.exercises.answers import agrees, ask, plain, written
from labkit.exercises.verdict import Verdict


def check_accept(chance: Callable[[float, float], Any]) -> Verdict:
    for longer, temperature in (
        (1.0, 1.0),
        (0.2, 0.1),
        (3.0, 2.5),
        (0.0, 0.5),
        (-0.3, 0.5),
        (-2.0, 0.001),
    ):
        given = ask(chance, longer, temperature)
        wanted = math.exp(-longer / temperature) if longer > 0 else 1.0
        if not agrees(given, wanted):
            call = f"chance({longer}, {temperature})"
            return Verdict(False, f"{call} gave {written(given)}, not {wanted:.3f}.")
    return Verdict(True, "that is Metropolis's rule.")


def check_darts(darts: Any) -> Verdict:
    plain(darts().take_step(np.random.default_rng(0)))
    first, again, other = (darts(seed=seed).run(5_000, progress=False) for seed in (0, 0, 1))
    if "pi" not in first.history:
        return Verdict(False, 'take_step should return a dict with the key "pi".')
    estimates, repeated, others = (
        np.array(plain(run.history["pi"]), float).ravel() for run in (first, again, other)
    )
    if not np.array_equal(estimates, repeated, equal_nan=True) or np.array_equal(estimates, others):
        return Verdict(False, "the seed should decide the darts. Draw them from rng.")
    if not abs(estimates[-1] - math.pi) <= 0.1:
        return Verdict(False, f"after 5,000 darts your estimate is {estimates[-1]:.3f}.")
    hits = np.diff(estimates * np.arange(1, len(estimates) + 1) / 4, prepend=0)
    if not np.isin(hits.round(2), (0, 1)).all():
        return Verdict(False, "after n darts the estimate should be 4 * hits / n.")
    return Verdict(True, f"{estimates[-1]:.3f} after 5,000 darts. Try Darts().run(5_000).")
