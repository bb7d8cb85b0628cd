"""Every slider does what its tooltip says."""

import itertools

import pytest

from labkit import LabkitError
from labkit.modelcheck import DQN, Maze, QLearning
from labkit.neat import NEAT, Fitness, FunctionFit
from labkit.progress import ProgressSampler
from labkit.views import RunScene
from labkit.views.choosing import scene_for
from tests.toys import same_history, sliding
from tests.views.gallery_learning import Walk

CASES = {
    "neat": (lambda **own: NEAT(FunctionFit.xor(), **own), "add_node", 0.1, 0.5),
    "table": (lambda **own: QLearning(Maze(), **own), "epsilon_start", 1.0, 0.2),
    "own": (Walk, "drift", 0.0, 0.5),
}


def slider_of(scene):
    frame = scene.frame()
    return frame.get("slider") or frame["sliders"][0]


@pytest.mark.parametrize("case", CASES)
def test_a_slider_forks_from_the_step_on_screen_and_shows_that_steps_value(case):
    make, name, old, new = CASES[case]
    scene = scene_for(original := make().run(12, progress=False))
    scene.on_seek(5)
    assert "on screen. The original" in slider_of(scene)["effect"]
    scene.on_fork(name, new)
    assert (scene.step, scene.length, original.steps) == (5, 5, 12)
    wanted = make().run(5, progress=False).fork(**{name: new}).run(4, progress=False)
    assert same_history(scene.runs[0].run(4, progress=False), wanted)
    shown = [scene.on_seek(step) or slider_of(scene)["value"] for step in (0, 4, 5, 9)]
    assert shown == [old, old, new, new]
    assert not scene.commands()["fork"].pauses
    scene.on_unfork()
    assert (scene.step, scene.runs) == (9, [original])


def test_learners_side_by_side_each_fork_as_near_to_the_screen_as_they_have_come():
    scene = scene_for(QLearning(Maze()).run(9), DQN(Maze(), max_steps=9).run(3))
    scene.on_seek(6)
    scene.on_fork("epsilon_start", 0.5)
    assert [each.changes[0].step for each in scene.runs] == [6, 3]
    assert "after episode 6 (table) and 3 (DQN)" in scene.frame()["table"]["title"]


def test_a_run_that_turns_out_not_to_repeat_forks_from_its_latest_step_and_says_so(monkeypatch):
    monkeypatch.setattr("labkit.core.keyframes._GAP", 1e9)
    calls = itertools.count()
    scene = scene_for(NEAT(Fitness(2, 1, lambda _: next(calls)), population=40).run(4))
    scene.on_seek(2)
    with pytest.raises(LabkitError, match="add_node"):
        scene.on_fork("add_node", 7)
    assert not scene.frame()["note"]
    scene.on_fork("add_node", 0.5)
    assert scene.runs[0].changes[0].step == scene.step == 4
    assert scene.frame()["note"].startswith("Sliders fork from the latest generation. This NEAT")
    assert "from the latest generation" in slider_of(scene)["effect"]


def test_a_run_with_no_way_back_says_so_before_the_slider_moves():
    class Onward(QLearning):
        forget_after = Walk.forget_after

    scene = RunScene(Onward(Maze()).run(6))
    scene.on_seek(2)
    assert "Sliders fork from the latest episode." in scene.frame()["note"]
    assert "from the latest episode" in slider_of(scene)["effect"]
    scene.on_fork("epsilon_start", 0.5)
    assert scene.run.changes[0].step == 6


def test_the_samplers_sliders_promise_no_fork_at_a_step():
    scene = scene_for(ProgressSampler(sliding()))
    assert scene.frame()["mix"][0]["slider"]["effect"].startswith(
        "Forks the sampler, and draws all"
    )
    assert not scene.commands()["fork"].pauses
