"""A script that plays Meta-World: `python simulate.py JOBS.json`. It saves in the current folder.

It has a process of its own, because MuJoCo picks its OpenGL once, on import, and may crash without.
It prints a line after each episode. With no jobs it only tries to render.
"""

import json
import os
import sys
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import av
import mujoco
import numpy as np

SIDE = 160  # pixels
_LONGEST = 300  # steps
_TRIES = 50
_LATE = {"near miss": (0.85, 0.97), "late drop": (0.75, 0.95)}  # of an expert's steps


class _Step(NamedTuple):
    action: Any  # the hand's motion along x, y and z, and the grip
    state: Any
    pose: Any


def _play(env: Any, policy: Any, fails: bool, rng: np.random.Generator) -> list[_Step] | None:
    """The steps of an attempt, if it turned out as was wanted.

    A failing one follows the expert for part of the way, and then drifts.
    """
    (observation, _), steps = env.reset(), []
    lapse, drift = rng.integers(5, 45) if fails else _LONGEST, np.zeros(4)
    for step in range(int(lapse + rng.integers(30, 70)) if fails else _LONGEST):
        drift = 0.9 * drift + rng.normal(0, 0.25, 4)
        action = policy.get_action(observation.copy()) + rng.normal(0, 0.1, 4)
        action = np.clip(action if step < lapse else drift, -1, 1)
        observation, _, _, _, info = env.step(action)
        steps.append(_Step(action, observation, env.data.qpos.copy()))
        if info["success"]:
            return None if fails or step < 10 else steps
    return steps if fails else None


def _fail_late(env: Any, policy: Any, kind: str, rng: np.random.Generator) -> list[_Step] | None:
    """An expert's success is replayed until late. None if the task gets done all the same.

    A near miss then stalls and keeps its grip. A late drop lets go, and the hand backs away.
    """
    start = int(rng.integers(2**31))
    env.seed(start)
    expert = _play(env, policy, False, rng)
    if expert is None:
        return None
    actions = [step.action for step in expert[: int(rng.uniform(*_LATE[kind]) * len(expert))]]
    if kind == "near miss":
        ending = np.array([0, 0, 0, actions[-1][3]])
    else:
        ending = np.append(-0.5 * np.mean(actions[-5:], axis=0)[:3], -1)
    actions += list(np.clip(rng.normal(ending, 0.1, (rng.integers(5, 25), 4)), -1, 1))
    env.seed(start)
    env.reset()
    steps = []
    for action in actions:
        observation, _, _, _, info = env.step(action)
        if info["success"]:
            return None
        steps.append(_Step(action, observation, env.data.qpos.copy()))
    return steps


def _attempt(env: Any, policy: Any, kind: str, rng: np.random.Generator) -> list[_Step]:
    """The first attempt that turns out as its kind should."""
    for _ in range(_TRIES):
        if kind in _LATE:
            steps = _fail_late(env, policy, kind, rng)
        else:
            steps = _play(env, policy, kind == "failure", rng)
        if steps:
            return steps
    raise RuntimeError(f"None of {_TRIES} attempts gave an episode of the kind {kind!r}.")


def _record_video(env: Any, renderer: Any, poses: list[Any], path: Path) -> None:
    with av.open(str(path), "w", format="mp4") as container:
        options = {"crf": "15", "g": "8", "threads": "1"}
        stream = container.add_stream("libx264", 10, options, width=SIDE, height=SIDE)
        for pose in poses:
            env.data.qpos[:] = pose
            mujoco.mj_forward(env.model, env.data)
            renderer.update_scene(env.data, "corner2")
            for flag in ("SHADOW", "REFLECTION", "SKYBOX"):
                renderer.scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = False
            image = np.ascontiguousarray(renderer.render()[::-1, ::-1])  # the camera is upside down
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode())


def _episodes(folder: Path, task: str, jobs: list[dict[str, Any]]) -> None:
    from metaworld.env_dict import ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE
    from metaworld.policies import ENV_POLICY_MAP

    env, renderer = ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE[f"{task}-v3-goal-observable"](seed=0), None
    env._freeze_rand_vec, env.seeded_rand_vec = False, True  # objects start anywhere
    env.model.vis.quality.offsamples = env.model.vis.quality.shadowsize = 0
    env.model.cam_fovy[:] = 32
    for job in jobs:
        rng, policy = np.random.default_rng(job["seed"]), ENV_POLICY_MAP[f"{task}-v3"]()
        env.seed(int(rng.integers(2**31)))
        steps = _attempt(env, policy, job["kind"], rng)
        kept = [steps[round(i)] for i in np.linspace(0, len(steps) - 1, job["frames"])]
        draft = folder / f".{os.getpid()}"
        if job["video"]:
            renderer = renderer or mujoco.Renderer(env.model, SIDE, SIDE)
            _record_video(env, renderer, [step.pose for step in kept], draft)
            draft.replace(folder / f"{job['name']}.mp4")
        with draft.open("wb") as file:
            np.save(file, np.array([step.state for step in kept], np.float32))
        draft.replace(folder / f"{job['name']}.npy")
        print("done", flush=True)
    if renderer:
        renderer.close()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    wanted = json.loads(Path(sys.argv[1]).read_text())
    if not wanted:
        mujoco.Renderer(mujoco.MjModel.from_xml_string("<mujoco/>"), 16, 16).render()
    for name, own in wanted.items():
        _episodes(Path.cwd(), name, own)
    os._exit(0)  # OSMesa prints tracebacks at a normal exit
