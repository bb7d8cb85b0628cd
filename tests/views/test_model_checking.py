import json
import time
from itertools import pairwise

import pytest

from labkit import LabkitError
from labkit.modelcheck import (
    DQN,
    EightPuzzle,
    Maze,
    QLearning,
    RankLearner,
    philosophers,
    queue_lock,
)
from labkit.search import BestFirst
from labkit.views import counterexample, race, show
from tests.toys import Diners
from tests.views.driving import at, expect, press, scrub

MAZE, PUZZLE = Maze(), EightPuzzle.shuffled(4)
DINERS = [Diners(2), Diners(3)]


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
        lambda: show(RankLearner([Diners(2), Diners(3)], middle=[Diners(6)]).run()),
        lambda: show(RankLearner([PUZZLE]).run(2)),
        lambda: show(BestFirst(Diners(5), heuristic=RankLearner(DINERS).run(1).heuristic).run()),
    ],
    ids=[
        "mixed",
        "deep",
        "infinite",
        "pair",
        "learners",
        "table",
        "race",
        "path",
        "ranks",
        "one",
        "sum",
    ],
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


def test_a_learners_values_and_their_correlation_are_from_one_episode_which_is_named():
    one, other = (QLearning(MAZE, seed=seed).run(90) for seed in (1, 2))
    scene = show(one, other, names=["one", "other"]).scene
    step = next(each for each in range(60, 90) if one.kept(each) < each)
    scene.on_seek(step)
    frame = scene.frame()
    assert frame["sentence"].startswith(f"After episode {one.kept(step)}, one and other have")
    assert frame["table"]["title"].endswith(f"after episode {one.kept(step)}")


def sentences(view):
    (scene,) = view._scenes
    return [scene.on_seek(step) or scene.frame()["sentence"] for step in range(scene.length + 1)]


def test_a_change_outside_the_soup_is_said_with_its_context():
    pytest.importorskip("maude", reason="Maude is not installed")
    assert sentences(counterexample(BestFirst(queue_lock(2)).run()))[-2] == (
        "write turns {1 | proc(2, copied(nil)) ...} into {2 | proc(2, waiting) ...}."
    )


def test_a_lasso_opens_as_a_counterexample():
    pytest.importorskip("maude", reason="Maude is not installed")
    check = philosophers(2).check("[] ~ deadlock")
    said = sentences(counterexample(check))
    assert said == sentences(check.show()) and len(said) == len(check.path) + 2
    assert said[-1].startswith("No rule applies") and said[-1].endswith("[] ~ deadlock fails.")
    with pytest.raises(LabkitError, match="no counterexample"):
        counterexample(philosophers(2).check("<> some(hungry)"))


def test_a_search_that_is_played_on_in_its_own_tree_keeps_true_seconds():
    def slow(state):
        time.sleep(0.002)
        return 0

    (scene,) = race(EightPuzzle(), {"slow": slow}, expansions=20)._scenes
    tree = scene.on_pick(3)
    while tree.length < 120:
        tree.forward(10)
    scene.on_seek(scene.length)
    *_, generated, _, seconds = scene.frame()["table"]["rows"][3]
    assert float(seconds["text"]) >= 0.002 * int(generated["text"]) - 0.01 > 0.3
    lanes, depths = (each["lines"] for each in scene.frame()["curves"])
    assert len({each["y"][0] for each in lanes}) == len({each["colour"] for each in lanes}) == 4
    assert all(wider["width"] > over["width"] + 0.5 for wider, over in pairwise(depths))
    with pytest.raises(LabkitError, match="called DFS"):
        race(MAZE, {"DFS": MAZE.distance})


@pytest.mark.browser
@pytest.mark.slow
def test_a_click_on_a_pattern_marks_what_it_counts(lab):
    cell = """from labkit.modelcheck import *
from labkit.search import BestFirst
learned = RankLearner([philosophers(n) for n in (2, 3)]).run(1, progress=False)
BestFirst(philosophers(3), heuristic=learned.heuristic).run()"""
    with lab.open(cell) as tab:
        view = tab.view()
        row = view.locator(".lk-sum tr", has_text="each phil(_, holding)")
        expect(row).to_contain_text("× 3")
        row.click()
        expect(view.locator("mark")).to_have_text([f"phil({n}, holding)" for n in range(3)])
        scrub(view, 1)
        expect(view.locator("mark")).to_have_count(0)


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
