"""Scenes and the widget's thread, without a browser."""

import json
import queue
import time

import pytest

import labkit
from labkit import LabkitError
from labkit.alphazero import AlphaZero
from labkit.games import ConnectFour, DotsAndBoxes, Picture, RandomPlayer, TicTacToe
from labkit.search import MCTS, Bandit, Forest, MCTSPlayer
from labkit.views import follow, play, replay, show, widget
from labkit.views.alphazero.follow_scene import FollowScene
from labkit.views.alphazero.training_scene import TrainingScene
from labkit.views.games.board_scene import BoardScene
from labkit.views.games.replay_scene import SelfPlayScene
from labkit.views.parts import picture_frame
from labkit.views.search.tree_scene import TreeScene
from tests.toys import TINY, NetNim, Nim, jittery, scrambled

DOTS = DotsAndBoxes(2, 2)


def places(scene):
    return {node["id"]: (node["x"], node["depth"]) for node in scene.frame()["tree"]["nodes"]}


@pytest.mark.parametrize("game", [TicTacToe(), DotsAndBoxes(3, 3), DotsAndBoxes(5, 5)], ids=str)
def test_nodes_stay_put_and_apart_as_the_tree_grows(game):
    scene = TreeScene(MCTS(game))
    before = places(scene)
    for _ in range(400):
        scene.forward(1)
        after = places(scene)
        assert all(before[node] == after[node] for node in before.keys() & after.keys())
        assert len(set(after.values())) == len(after)
        assert set(scene.runs[0].trace.path(scene.step)) <= set(after)
        before = after


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rule": "puct", "evaluator": scrambled(12)},
        {"rule": "gumbel", "budget": 9},
        {"rule": jittery},
    ],
    ids=["uct", "puct", "gumbel", "own"],
)
def test_every_phase_of_a_whole_game_makes_a_frame_of_strict_json(settings):
    search = MCTS(DOTS, DOTS.after(0, 1, 2, 3, 4, 5), **settings)
    while search.visits:
        search.run(9).advance(search.best_action)
    scene, seen = TreeScene(search), []
    scene.on_seek(0)
    scene.on_phases(True)
    while scene.forward(1):
        scene.on_select([None, 1, scene.step // 3][len(seen) % 3])
        frame = scene.frame()
        json.dumps(frame, allow_nan=False)
        seen.append((frame["step"], frame["phase"]))
    assert seen == [(step, phase) for step in range(1, 55) for phase in range(4)]
    for place in reversed(seen):
        assert (scene.step, scene.frame()["phase"]) == place
        scene.on_back()


def test_the_sentence_names_a_move_that_was_played():
    search = MCTS(TicTacToe()).run(30).advance(4).advance(0)
    assert TreeScene(search).frame()["sentence"].startswith("b2 → a1 was played")


def test_a_stale_click_on_the_board_is_ignored():
    scene = BoardScene(TicTacToe(), [None, RandomPlayer(TicTacToe())])
    scene.on_move(0, 4)
    scene.on_move(0, 5)
    scene.on_move(1, 0)
    assert [move["name"] for move in scene.frame()["moves"]] == ["b2"] and scene.busy


def test_whatever_a_game_draws_becomes_a_picture():
    from matplotlib import pyplot

    picture = Picture(2, 1)
    picture.text(1, 0.5, "<b>")
    picture.spot("go", 1, 0.5)
    assert picture_frame(lambda: picture, ["stay", "go"])["spots"][0] is None
    assert "&lt;b&gt;" in picture._repr_svg_()
    assert (
        picture_frame(pyplot.figure)["image"].startswith("data:image/png")
        and not pyplot.get_fignums()
    )
    assert picture_frame(lambda: "<b>x</b>") == {"text": "<b>x</b>"}


def test_figures_save_and_keep_dollar_signs_as_text(tmp_path):
    class Priced(Nim):
        def action_name(self, take):
            return f"$^{take}^$"

    board = BoardScene(ConnectFour(), [MCTSPlayer(ConnectFour(), 50), None])
    board.forward(1)
    scenes = [
        show(MCTS(Priced()).run(9)),
        show(MCTS(DOTS)),
        show(Bandit().run(2), names=["$^^$"]),
        play(Priced()),
        board,
    ]
    for scene in scenes:
        scene.figure().savefig(tmp_path / "figure.svg")
        assert (tmp_path / "figure.svg").stat().st_size > 2000
    assert "$^" in scenes[0].figure().get_suptitle()


def test_an_unwatched_view_stops_sending_and_then_catches_up(monkeypatch):
    monkeypatch.setattr(widget, "_STOP_AFTER", 3)
    frames, view = queue.Queue(), show(bandit := Bandit().run(1))
    view.outlet = frames.put
    view.post({"do": "speed", "value": 1000})
    view.post({"do": "play"})
    while bandit.steps < 600:
        time.sleep(0.01)
    assert frames.qsize() <= 4
    view.post({"do": "pause"})
    while (frame := frames.get(timeout=30))["playing"] or frame["step"] < 600:
        pass
    assert frame["step"] == bandit.steps


def test_what_cannot_be_shown_says_so():
    for call, words in [
        (lambda: show(3), "takes a run"),
        (MCTS(DOTS, trace=False).show, "trace=False"),
        (Forest(DOTS, [DOTS.initial()]).show, "keeps no trace"),
        (lambda: show(Bandit(), names=["a", "b"]), "names must be a list of 1"),
        (lambda: play(DOTS, "strong"), "not a player"),
        (lambda: play(Nim(0)), "already over"),
    ]:
        with pytest.raises(LabkitError, match=words):
            call()
    assert MCTS(DOTS, trace=False)._repr_mimebundle_() == {
        "text/plain": "<MCTS after 0 simulations>"
    }


@pytest.mark.parametrize("game", [DotsAndBoxes(1, 2), NetNim()], ids=["dots", "nim"])
def test_a_learner_makes_frames_and_figures_at_every_moment(game, tmp_path):
    zero = AlphaZero(game, **TINY | {"window": TINY["games"]})
    dashboard, follower = TrainingScene(zero), FollowScene(zero, None)
    while zero.steps < 2:
        for scene in (dashboard, follower):
            json.dumps(scene.frame(), allow_nan=False)
        dashboard.forward(1)
    assert dashboard.frame()["boards"]
    dashboard.on_seek(1)
    assert dashboard.frame()["boards"] == []  # they have left the window
    for view in (show(zero), follow(zero), replay(zero, review=True)):
        view.figure().savefig(tmp_path / "figure.png")
    assert replay(zero, 0).moves == zero.games[0].moves


def test_a_board_of_the_dashboard_opens_its_own_game_and_play_saves(tmp_path):
    zero = AlphaZero(NetNim(2), **TINY).run(1, checkpoint=tmp_path / "run")  # two possible games
    scene = TrainingScene(zero.fork(batches=100).run(0, checkpoint=tmp_path / "run"))
    while not (status := scene.runs[0].status) or status.phase == "self-play":
        scene.forward(1)
    scene.frame()
    assert scene.on_board(0).frame()["seats"][0] == "Net 1, in self-play"
    assert isinstance(scene.on_board(0), SelfPlayScene)
    while scene.step < 2:
        scene.forward(1)
    assert labkit.load(tmp_path / "run", game=zero.game).steps == 2
    scene.on_seek(1)
    scene.frame()
    assert scene.on_board(0).frame()["seats"][0] == "Net 0, in self-play"
