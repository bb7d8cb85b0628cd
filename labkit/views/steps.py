"""Going through the steps of a film or a page."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from labkit.core.errors import InputError, brief, whole_number
from labkit.views.scene import Scene


def chosen_steps(scene: Scene, steps: Iterable[int] | None, most: int) -> list[int]:
    """`steps` in the order given, once they are checked.

    In place of None it gives at most `most` steps, evenly spaced from 0 to the latest.
    """
    if steps is None:
        offered = scene.steps_to_export()
        places = np.linspace(0, len(offered) - 1, min(most, len(offered)))
        return [offered[round(place)] for place in places.tolist()]
    if isinstance(steps, str | bytes) or not np.iterable(steps):
        raise InputError(f"steps must list steps, as range(10, 50) does, not {brief(steps)}.")
    chosen = [whole_number("Each step", step, 0, scene.length) for step in steps]
    if not chosen:
        raise InputError("steps is empty. Leave it out to keep an even sample.")
    return chosen


@contextmanager
def visiting(scene: Scene) -> Iterator[Callable[[int], Scene]]:
    """Yields a function that gives the scene at any step, while the view stays where it is."""
    twin, now = scene.copy_for_export(), scene.step

    def at(step: int) -> Scene:
        twin.on_seek(step)
        return twin

    try:
        yield at
    finally:
        twin.on_seek(now)  # for a scene whose `on_seek` changes something that the two share
