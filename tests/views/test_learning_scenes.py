"""What AlphaZero's views do to a run, and say about it, without a browser."""

import threading
import time
from pathlib import Path

import nbformat
import pytest

from labkit.alphazero import AlphaZero
from labkit.games import DotsAndBoxes, solve
from labkit.views import follow
from labkit.views.alphazero.follow_scene import FollowScene
from labkit.views.alphazero.training_scene import TrainingScene
from labkit.views.games.replay_scene import SelfPlayScene
from tests.toys import TINY, NetNim

DOTS = DotsAndBoxes(2, 2)


def in_self_play(game, monkeypatch):
    """A run that has made a move or two of its first games."""
    monkeypatch.setattr("labkit.alphazero.run._SLICE", 0)
    zero = AlphaZero(game, **TINY | {"random_openings": 0})
    while not (zero.status and zero.status.games and len(zero.status.games[0]) > 1):
        zero.work(1)
    monkeypatch.undo()
    return zero


@pytest.mark.parametrize("game", [DOTS, NetNim()], ids=["dots", "nim"])
@pytest.mark.filterwarnings("error:These searches differ")
def test_a_game_clicked_in_a_paused_self_play_gets_its_searches(game, monkeypatch):
    zero = in_self_play(game, monkeypatch)
    dashboard = TrainingScene(zero)
    assert dashboard.frame()["sentence"].startswith("Iteration 1 is paused in self-play")
    board = dashboard.on_board(0)
    assert "playing this game out" in board.frame()["sentence"]
    while board.busy:
        board.forward(1)
    assert all(move["searched"] for move in board.frame()["moves"])
    visits = board.on_open(2).runs[0].visits
    assert zero.status[:2] == ("self-play", TINY["together"])  # one shard, and no training
    assert type(dashboard.on_board(1)) is SelfPlayScene

    unpaused = AlphaZero(game, **TINY | {"random_openings": 0}).run(1)
    assert board.moves == unpaused.games[0].moves
    assert visits == list(unpaused.searches(unpaused.games[0]))[1].visits
    assert zero.run(1).record(1) == unpaused.record(1)


def test_a_dashboard_hears_that_a_cell_has_stopped_training(monkeypatch):
    zero, told = in_self_play(DOTS, monkeypatch), threading.Event()
    dashboard = TrainingScene(zero)
    with zero.changing():
        zero.work(1)
    dashboard.subscribe(told.set)
    assert "is playing itself" in dashboard.frame()["sentence"]
    assert told.wait(10) and "is paused" in dashboard.frame()["sentence"]


@pytest.mark.parametrize("rule", ["puct", "gumbel"])
def test_a_tree_of_self_play_says_why_another_move_than_its_best_was_played(rule):
    zero, reasons = AlphaZero(DOTS, rule=rule, **TINY).run(1), 0
    for record in zero.games[:4]:
        board = SelfPlayScene(zero, record)
        for step in range(record.opening + 1, len(record.moves) + 1):
            tree, action = board.on_open(step), record.moves[step - 1]
            sentence = tree.frame()["sentence"]
            assert f" played {DOTS.action_name(action)}: " in sentence
            assert ("self-play" in sentence) == (action != tree.runs[0].best_action)
            reasons += "self-play" in sentence
            board.on_seek(step)
            rows = board.frame()["search"]["moves"]
            assert [row["name"] for row in rows if row["played"]] == [DOTS.action_name(action)]
    assert reasons


def test_a_game_against_a_net_is_there_again_after_going_back():
    dashboard = TrainingScene(AlphaZero(DOTS, **TINY).run(1))
    dashboard.on_challenge().on_move(0, 3)
    assert dashboard.on_challenge().moves == [3]
    dashboard.on_seek(0)
    frame = dashboard.on_challenge().frame()
    assert frame["seats"][1].startswith("Net 0") and frame["games"][0] == "1 move so far"


def test_follow_goes_through_the_kept_nets_and_never_trains():
    trained = AlphaZero.pretrained()
    scene, steps = FollowScene(trained, None), [0]
    scene.on_seek(0)
    while scene.forward(1):
        steps.append(scene.step)
    assert steps == trained.kept and scene.at_end
    scene.on_back()
    assert scene.step == trained.kept[-2]
    scene.on_seek(7)
    assert scene.frame()["sentence"].startswith("Net 7 is not kept. Net 4 likes")

    view = follow(trained)
    view.post({"do": "speed", "value": 10})
    view.playing = True
    while view.playing:
        time.sleep(0.02)
    view.close()
    assert (trained.steps, trained.status) == (100, None)


@pytest.mark.slow
def test_notebook_03_does_not_depend_on_play():
    path = Path(__file__).parents[2] / "notebooks" / "03_alphazero.ipynb"
    cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    names = {"__name__": "notebook"}
    setting_up, _, shown = cells[0].rpartition("\n")
    exec(setting_up, names)
    eval(shown, names).run(1)
    exec("\n".join(cell for cell in cells[1:] if "replay(" in cell), names)
    assert names["zero"].steps == 8 and names["first"].iteration == 1
    (followed,) = (cell.rpartition("\n")[2] for cell in cells if "follow(zero" in cell)
    zero, state = eval(followed, names | {"follow": lambda *arguments: arguments})
    (winner,) = solve(zero.game).best_actions(state)
    first, last = (zero.evaluator(n)([state])[0][0][winner] for n in (1, 8))
    assert first < 0.3 and last > 0.6
