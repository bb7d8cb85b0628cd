"""Real episodes from the Meta-World simulator, made on first use and cached."""

import itertools
import json
import os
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
    checks_keywords,
    optional_import,
    suggest,
    whole_number,
)
from labkit.core.files import writable
from labkit.core.processes.child import run_child
from labkit.core.progress import Progress
from labkit.progress.data.episode import Episode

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
    environment = os.environ | {"MUJOCO_GL": backend or "disable"}
    environment.pop("PYOPENGL_PLATFORM", None)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Progress("Meta-World", "episodes", sum(map(len, jobs.values()))) as bar,
    ):
        job_file, made = Path(scratch, "jobs.json"), itertools.count(1)
        job_file.write_text(json.dumps(jobs))
        ended = run_child(
            [sys.executable, "-P", Path(__file__).with_name("simulate.py"), job_file],
            folder=folder,
            environment=environment,
            on_line=lambda _: bar.update(next(made)),
        )
    return f"{ended.stderr[-600:]} (status {ended.returncode})" if ended.returncode else None


@cache
def _renders(backend: str) -> bool:
    return not _simulate(Path(tempfile.gettempdir()), {}, backend)


def opengl() -> str | None:
    """The first of MuJoCo's back ends that renders here."""
    wanted = os.environ.get("MUJOCO_GL")
    usual = ("egl", "osmesa", "glfw") if sys.platform == "linux" else ("glfw",)
    return next(filter(_renders, [wanted] if wanted else usual), None)


@checks_keywords
def meta_world(
    tasks: Sequence[str] = tuple(TASKS),
    *,
    successes: int = 15,
    failures: int = 5,
    near_misses: int = 0,
    late_drops: int = 0,
    frames: int = 24,
    video: bool = True,
    states: bool = False,
    seed: int = 0,
) -> list[Episode]:
    """Scripted experts for each task, and three kinds of episode that fail.

    `failures` lose their way early. `near_misses` stall after 85 to 97% of an expert's steps, and
    `late_drops` let go and back away after 75 to 95%. The simulator confirms every outcome.

    Frames are video. With `states` they are the simulator's 39 numbers, and the video is for views.
    With `video=False`, or where there is no OpenGL, there are only states.
    """
    tasks = [tasks] if isinstance(tasks, str) else tasks
    for task in tasks:
        if task not in TASKS:
            raise InputError(f"There is no task {brief(task)}. {suggest(str(task), TASKS)}")
    counts = {
        "expert": whole_number("successes", successes),
        "failure": whole_number("failures", failures),
        "near miss": whole_number("near_misses", near_misses),
        "late drop": whole_number("late_drops", late_drops),
    }
    frames, seed = whole_number("frames", frames, 3, 1000), whole_number("seed", seed)
    folder = user_cache_path("labkit") / "meta-world" / f"{_VERSION}-{frames}-{seed}"
    folder = writable(folder / "-").parent
    wanted = [
        (task, kind, f"{task} {kind} {number}")
        for task in tasks
        for kind, count in counts.items()
        for number in range(count)
    ]
    unfilmed = {name for *_, name in wanted if video and not (folder / f"{name}.mp4").exists()}
    backend = opengl() if unfilmed else None
    if unfilmed and not backend:
        words = "MuJoCo finds no OpenGL (on Debian: libosmesa6), so these episodes are states."
        warnings.warn(words, stacklevel=3)
        video, unfilmed = False, set()
    jobs: dict[str, list[Any]] = {}
    for task, kind, name in wanted:
        if name in unfilmed or not (folder / f"{name}.npy").exists():
            job = {"name": name, "kind": kind, "frames": frames, "video": bool(backend)}
            jobs.setdefault(task, []).append(job | {"seed": [seed, zlib.crc32(name.encode())]})
    problem = _simulate(folder, jobs, backend) if jobs else None
    if problem:
        raise LabkitError(f"Meta-World failed. What it had made is kept.\n{problem}")
    episodes = []
    for task, kind, name in wanted:
        about: dict[str, Any] = {"task": TASKS[task], "name": name, "source": "Meta-World"}
        about["quality"] = "successful" if kind == "expert" else "failure"
        path = folder / f"{name}.mp4" if video else None
        if states or not video:
            episodes.append(Episode(np.load(folder / f"{name}.npy"), pictures=path, **about))
        else:
            episodes.append(Episode(path, **about))
    return episodes
