"""Any scene as one file that needs no kernel. The tree debugger has a richer one of its own."""

import json
import re
from collections.abc import Iterable

from labkit.core import files
from labkit.core.files import PathLike
from labkit.core.progress import Progress
from labkit.views.page import write_page
from labkit.views.scene import Frame, Scene
from labkit.views.steps import chosen_steps, visiting

_MOST_STEPS = 100  # unless the user names the steps; each has its picture


def write_html(scene: Scene, path: PathLike, steps: Iterable[int] | None) -> None:
    """Write the frames of `steps`. The page hides the controls that need Python."""
    files.writable(path)
    held = sorted(set(chosen_steps(scene, steps, _MOST_STEPS + 1)))
    if steps is None:
        held = sorted({*held, scene.step})

    frames: list[Frame] = []
    on_screen = scene.frame()  # with what a seek would put away, such as a selection
    progress = Progress("Writing the page", f"{scene.unit}s", len(held))
    with visiting(scene) as at, progress as bar:
        for step in held:
            frame = on_screen if step == on_screen.get("step") else at(step).frame()
            frames.append({"step": step} | _without_advice(frame) | {"sliders": [], "buttons": []})
            bar.update(len(frames))

    first = frames[0]
    shared = {name: first[name] for name in first if _is_shared(name, frames)}
    shared |= {"kind": scene.kind, "unit": scene.unit, "length": scene.length}
    shared |= {"speeds": scene.speeds[:4], "offline": True, "is_still": True}
    shared["holds"] = holdings(held, scene)
    frames = [{name: each[name] for name in each.keys() - shared.keys()} for each in frames]
    data = {"start": scene.step, "frame": shared, "frames": frames}
    write_page(path, "static/offline.js", json.dumps({"data": data}))


def _without_advice(frame: Frame) -> Frame:
    """Tables' notes tell of clicks that need Python."""
    tables = {name: each for name, each in frame.items() if isinstance(each, dict)}
    return frame | {
        name: table | {"note": re.sub(r"Click [^.]*\.\s*", "", table["note"])}
        for name, table in tables.items()
        if table.get("note")
    }


def _is_shared(name: str, frames: list[Frame]) -> bool:
    return name != "step" and all(name in each and each[name] == frames[0][name] for each in frames)


def holdings(held: list[int], scene: Scene) -> str:
    """A sentence on the steps that a page holds, unless it has them all."""
    if len(held) > scene.length:
        return ""
    return f"This page holds {len(set(held) - {0}):,} of the {scene.length:,} {scene.unit}s."
