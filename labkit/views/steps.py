"""The argument `steps` of an animation or a page."""

from collections.abc import Iterable

import numpy as np

from labkit.core.errors import InputError, brief, whole_number
from labkit.views.scene import Scene


def chosen_steps(scene: Scene, steps: Iterable[int] | None, most: int) -> list[int]:
    """`steps` in the order given, once they are checked.

    In place of None it gives at most `most` steps, evenly spaced from 0 to the latest.
    """
    if steps is None:
        spread = np.linspace(0, scene.length, min(most, scene.length + 1))
        return [round(step) for step in spread.tolist()]
    if isinstance(steps, str | bytes) or not np.iterable(steps):
        raise InputError(f"steps must list steps, as range(10, 50) does, not {brief(steps)}.")
    chosen = [whole_number("Each step", step, 0, scene.length) for step in steps]
    if not chosen:
        raise InputError("steps is empty. Leave it out to keep an even sample.")
    return chosen
