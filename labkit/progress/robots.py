"""Real episodes from the Meta-World simulator, made on first use and cached."""

import json
import os
import subprocess
import sys
import tempfile
import warnings
import zlib
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from labkit.core.errors import (
    InputError,
    LabkitError,
    brief,
    optional_import,
    suggest,
    whole_number,
)
from labkit.core.files import writable
from labkit.core.progress import Progress
from labkit.progress.episode import Episode

# The two windows share a scene, as do the two drawers, so a scene does not give its task away.
TASKS = {
    "drawer-open": "open the drawer",
    "drawer-close": "close the drawer",
    "window-open": "slide the window open",
    "window-close": "slide the window shut",
    "button-press": "press the button",
    "pick-place": "pick up the puck and lift it to the marker",
}
_VERSION = 1  # of what the script makes


def _simulate(folder: Path, jobs: dict[str, list[Any]], backend: str | None) -> str | None:
    """Returns what went wrong, if anything did."""
    for module in ("metaworld", "av"):
        if find_spec(module) is None:
            optional_import(module, purpose="meta_world", packages="metaworld av")
    command = [sys.executable, "-P", str(Path(__file__).with_name("simulate.py")), str(folder)]
    environment = os.environ | {"MUJOCO_GL": backend or "disable"}
    environment.pop("PYOPENGL_PLATFORM", None)
    with tempfile.TemporaryFile() as asked, tempfile.TemporaryFile() as log:
        asked.write(json.dumps(jobs).encode())
        asked.seek(0)
        pipes: dict[str, Any] = {"stdin": asked, "stdout": subprocess.PIPE, "stderr": log}
        with (
            subprocess.Popen(command, env=environment, cwd=folder, **pipes) as process,
            Progress("Meta-World", "episodes", sum(map(len, jobs.values()))) as bar,
        ):
            try:
                for count, _ in enumerate(process.stdout or (), 1):
                    bar.update(count)
                status = process.wait()
            finally:
                process.kill()
        log.seek(0)
        return f"{log.read().decode(errors='replace')[-600:]} (status {status})" if status else None


@cache
def _renders(backend: str) -> bool:
    return not _simulate(Path(tempfile.gettempdir()), {}, backend)


def opengl() -> str | None:
    """The first of MuJoCo's back ends that renders here."""
    wanted = os.environ.get("MUJOCO_GL")
    usual = ("egl", "osmesa", "glfw") if sys.platform == "linux" else ("glfw",)
    return next(filter(_renders, [wanted] if wanted else usual), None)


def meta_world(
    tasks: Sequence[str] = tuple(TASKS),
    *,
    successes: int = 15,
    failures: int = 5,
    frames: int = 24,
    video: bool = True,
    states: bool = False,
    seed: int = 0,
) -> list[Episode]:
    """Scripted experts, and failures that lose their way, for each task.

    Frames are video. With `states` they are the simulator's 39 numbers, and the video is for views.
    With `video=False`, or where there is no OpenGL, there are only states.
    """
    for task in [tasks] if isinstance(tasks, str) else tasks:
        if task not in TASKS:
            raise InputError(f"There is no task {brief(task)}. {suggest(str(task), TASKS)}")
    counts = {False: whole_number("successes", successes), True: whole_number("failures", failures)}
    frames, seed = whole_number("frames", frames, 3, 1000), whole_number("seed", seed)
    folder = writable(
        user_cache_path("labkit") / "meta-world" / f"{_VERSION}-{frames}-{seed}" / "-"
    ).parent
    wanted = [
        (task, fails, f"{task} {'failure' if fails else 'expert'} {number}")
        for task in ([tasks] if isinstance(tasks, str) else tasks)
        for fails, count in counts.items()
        for number in range(count)
    ]

    def lacking(*endings: str) -> list[tuple[str, bool, str]]:
        return [
            e for e in wanted if not all((folder / f"{e[2]}.{end}").exists() for end in endings)
        ]

    backend = opengl() if video and lacking("mp4") else None
    if video and lacking("mp4") and not backend:
        words = "MuJoCo finds no OpenGL (on Debian: libosmesa6), so these episodes are states."
        warnings.warn(words, stacklevel=2)
        video = False
    jobs: dict[str, list[Any]] = {}
    for task, fails, name in lacking("npy", *["mp4"] * video):
        job = {"name": name, "fails": fails, "frames": frames, "video": bool(backend)}
        jobs.setdefault(task, []).append(job | {"seed": [seed, zlib.crc32(name.encode())]})
    if jobs and (problem := _simulate(folder, jobs, backend)):
        raise LabkitError(f"Meta-World failed. What it had made is kept.\n{problem}")
    episodes = []
    for task, fails, name in wanted:
        film = folder / f"{name}.mp4" if video else None
        own = (film, None) if film and not states else (np.load(folder / f"{name}.npy"), film)
        quality = "failure" if fails else "successful"
        episodes.append(
            Episode(
                own[0],
                TASKS[task],
                name=name,
                quality=quality,
                source="Meta-World",
                pictures=own[1],
            )
        )
    return episodes
