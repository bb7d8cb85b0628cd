"""Any scene as one file that needs no kernel. The tree debugger has a richer one of its own."""

import copy
import json
from collections.abc import Iterable

from labkit.core import files
from labkit.core.files import PathLike
from labkit.core.progress import Progress
from labkit.views.page import write_page
from labkit.views.scene import Frame, Scene
from labkit.views.steps import chosen_steps

_MOST_STEPS = 100  # unless the user names the steps; each has its picture


def write_html(scene: Scene, path: PathLike, steps: Iterable[int] | None) -> None:
    """Write the frames of `steps`. The page hides the controls that need Python."""
    files.writable(path)
    held = sorted(set(chosen_steps(scene, steps, _MOST_STEPS + 1)))
    if steps is None:
        held = sorted({*held, scene.step})

    frames: list[Frame] = []
    twin = copy.copy(scene)  # so that the view stays where it is
    twin.moving = False
    with Progress("Writing the page", f"{scene.unit}s", len(held)) as bar:
        for step in held:
            twin.on_seek(step)
            frames.append({"step": step} | twin.frame())
            bar.update(len(frames))

    first = frames[0]
    shared = {name: first[name] for name in first if _is_shared(name, frames)}
    shared |= {"kind": scene.kind, "unit": scene.unit, "length": scene.length}
    shared |= {"speeds": scene.speeds[:4], "offline": True, "is_still": True}
    shared["holds"] = holdings(held, scene)
    frames = [{name: each[name] for name in each.keys() - shared.keys()} for each in frames]
    data = {"start": scene.step, "frame": shared, "frames": frames}
    write_page(path, "static/offline.js", json.dumps({"data": data}))


def _is_shared(name: str, frames: list[Frame]) -> bool:
    return name != "step" and all(name in each and each[name] == frames[0][name] for each in frames)


def holdings(held: list[int], scene: Scene) -> str:
    """A sentence on the steps that a page holds, unless it has them all."""
    if len(held) > scene.length:
        return ""
    return f"This page holds {len(set(held) - {0}):,} of the {scene.length:,} {scene.unit}s."
