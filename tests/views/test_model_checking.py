import json

import pytest

from labkit.modelcheck import DQN, EightPuzzle, Maze, QLearning, queue_lock
from labkit.search import BestFirst
from labkit.views import counterexample, race, show
from tests.views.driving import at, expect, press, scrub

MAZE, PUZZLE = Maze(), EightPuzzle.shuffled(4)


@pytest.mark.parametrize(
    "make",
    [
        lambda: show(BestFirst(MAZE, heuristic=MAZE.distance, order="mixed").run()),
        lambda: show(BestFirst(EightPuzzle(), order="dfs").run(300)),
        lambda: show(BestFirst(MAZE, heuristic=lambda _: float("inf"), order="astar").run(9)),
        lambda: show(BestFirst(MAZE).run(9), BestFirst(MAZE, order="dfs").run(9)),
        lambda: show(QLearning(PUZZLE).run(9), DQN(PUZZLE).run(3)),
        lambda: show(QLearning(PUZZLE).run(9)),
        lambda: race(MAZE, {"distance": MAZE.distance}, expansions=150),
        lambda: counterexample(BestFirst(PUZZLE).run()),
    ],
    ids=["mixed", "deep", "infinite", "pair", "learners", "table", "race", "path"],
)
def test_frames_are_strict_json_and_make_figures(make):
    (scene,) = make()._scenes
    for step in (0, 1, scene.length):
        scene.on_seek(step)
        json.dumps(scene.frame(), allow_nan=False)
    assert scene.figure()._repr_png_()


def test_a_counterexample_says_what_each_rule_changed():
    pytest.importorskip("maude", reason="Maude is not installed")
    view = counterexample(BestFirst(queue_lock(2)).run())
    view.step = 1
    assert (
        view._scenes[0].frame()["sentence"] == "read turns proc(1, idle) into proc(1, copied(nil))."
    )


@pytest.mark.browser
def test_a_race_and_its_trees(lab):
    cell = "from labkit.modelcheck import *\nfrom labkit.views import race\nrace(queue_lock(4))"
    dfs = BestFirst(queue_lock(4), order="dfs").run()
    with lab.open(cell) as tab:
        view = tab.view()
        expect(view.get_by_role("row").last).to_contain_text(f"{queue_lock(4).search().states}")
        press(view, "Play")
        expect(view.locator(".lk-sentence")).to_contain_text(f"DFS after {dfs.steps}")
        view.get_by_role("cell", name="DFS").click()
        at(view, dfs.steps)
        scrub(view, 3)
        expect(view.locator(".lk-thumb")).to_contain_text(dfs.trace.state(dfs.trace.path(3)[-1]))
        assert view.locator(".lk-row").count() == len(dfs.trace.explain(3)[0].scores)
        press(view, "Back to the table")
        expect(view).to_have_attribute("data-kind", "dashboard")
