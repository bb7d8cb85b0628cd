"""What a board keeps and says, without a browser."""

import random

import pytest

from labkit.games import DotsAndBoxes, Hex, Othello, Pig, RandomPlayer, TicTacToe, review
from labkit.search import MCTSPlayer
from labkit.views.games.board_scene import BoardScene
from labkit.views.games.replay_scene import ReplayScene
from tests.toys import Nim

DOTS = DotsAndBoxes(2, 2)


def answered(scene):
    while scene.busy:
        scene.forward(1)
    return scene


def click(scene, slot=0):
    scene.on_move(scene.step, slot)
    return answered(scene)


def finished(game=DOTS, seat=0, opponent=None):
    players = [None, opponent or MCTSPlayer(game, 30)]
    scene = answered(BoardScene(game, players[::-1] if seat else players))
    while scene.frame()["options"]:
        click(scene)
    return scene


def own_turns(scene):
    return [step for step, move in enumerate(scene.frame()["moves"]) if move["player"] == 0]


def all_games(scene):
    frame, games = scene.frame(), []
    for number in range(1, len(frame["games"]) + 1):
        scene.on_game(number)
        games.append(scene.moves)
    scene.on_game(frame["game"])
    scene.on_seek(frame["step"])
    return games


def test_a_click_in_the_past_keeps_the_game_and_its_review():
    scene = finished()
    scene.on_review(True)
    scene.on_seek(own_turns(scene)[2])
    before, moves = scene.frame(), scene.moves
    frame = click(scene, 1).frame()
    assert frame["game"] == 2 and frame["sentence"].endswith("Game 1 is kept.")
    assert all_games(scene)[0] == moves != scene.moves
    scene.on_undo()
    assert scene.frame() == before


def test_undo_takes_back_a_move_with_its_answers_and_then_a_new_game():
    scene = BoardScene(TicTacToe(), [None, RandomPlayer(TicTacToe())])
    assert not scene.frame()["can_undo"]
    first = click(scene).moves
    click(scene).on_undo()
    assert scene.moves == first and not scene.busy
    scene.on_restart(swap=True)
    assert answered(scene).frame()["seats"] == ["Random", "You"]
    click(scene).on_undo()
    assert scene.length == 1
    scene.on_undo()
    assert all_games(scene) == [first] and scene.frame()["seats"] == ["You", "Random"]


@pytest.mark.parametrize("game", [DotsAndBoxes(1, 2), Nim(5), Pig(6)], ids=["dots", "nim", "pig"])
def test_no_command_loses_a_finished_game(game):
    scene, rng, ended = BoardScene(game, [None, RandomPlayer(game)]), random.Random(0), []
    commands = [
        lambda: scene.on_seek(rng.randint(0, scene.length)),
        lambda: scene.on_restart(swap=rng.random() < 0.5),
        lambda: scene.on_game(rng.randint(1, len(scene.frame()["games"]))),
        scene.on_undo,
        lambda: scene.on_move(scene.step, -rng.randrange(2)),
        lambda: scene.forward(1),
    ]
    for command in rng.choices(commands, [1, 0.3, 0.5, 2, 6, 6], k=600):
        command()
        if scene.at_end and scene.frame()["mover"] is None:
            ended.append(scene.moves)
    kept = all_games(scene)
    assert ended and all(moves in kept for moves in ended)


def test_a_retry_is_there_again_after_going_back():
    scene = ReplayScene(TicTacToe(), [0, 1, 3, 4, 6])
    scene.open_review()
    tried = click(scene.on_retry(2)).moves
    assert all_games(scene.on_retry(2)) == [tried, []]


def test_in_a_review_the_sentence_and_the_rings_are_about_one_move():
    scene = finished(opponent=RandomPlayer(DOTS))
    scene.on_review(True)
    verdicts = review(DOTS, scene.moves)
    assert {verdict.player for verdict in verdicts if verdict.is_mistake} == {0, 1}
    spots = DOTS.draw(DOTS.initial()).spots
    for verdict in verdicts:
        scene.on_seek(verdict.move)
        frame = scene.frame()
        owner = "Player 1's" if verdict.player else "Your"
        assert frame["sentence"].startswith(f"{owner} {verdict.words}")
        rings = [frame["picture"]["last"], *frame["picture"]["right"]]
        ringed = [verdict.action, *(verdict.best if verdict.is_mistake else [])]
        assert [tuple(ring[:2]) for ring in rings] == [spots[move][:2] for move in ringed]


@pytest.mark.parametrize("seat", [0, 1])
def test_a_finished_game_says_who_won_and_the_score(seat):
    game = DotsAndBoxes(3, 3)
    scene = finished(game, seat, MCTSPlayer(game, 300))
    boxes = game.boxes(game.after(*scene.moves))
    yours, theirs = boxes[seat], boxes[1 - seat]
    sentence = scene.frame()["sentence"]
    assert yours < theirs and f"you lost, {yours} box" in sentence
    assert sentence.endswith(f" to {theirs}.")


@pytest.mark.parametrize(
    ("game", "names", "words"),
    [
        (DotsAndBoxes(1, 1), "b1 b3 a2 c2", "player 1 won, 1 box to 0."),
        (DotsAndBoxes(1, 2), "b1 b3 a2 c2 d1 d3 e2", "player 1 won, 2 boxes to 0."),
        (DotsAndBoxes(1, 2), "b1 b3 a2 d1 c2 d3 e2", "a draw, 1 box to 1."),
    ],
)
def test_so_does_a_replay(game, names, words):
    actions = {game.action_name(action): action for action in range(game.num_actions)}
    scene = ReplayScene(game, [actions[name] for name in names.split()])
    scene.on_seek(scene.length)
    assert scene.frame()["sentence"].endswith(f"The game is over: {words}")


@pytest.mark.parametrize("game", [DOTS, Othello(4), Hex(3)], ids=str)
def test_pieces_are_marked_by_more_than_colour_and_add_up_to_the_score(game):
    frame = finished(game, opponent=RandomPlayer(game)).frame()
    elements = frame["picture"]["elements"]
    for player in 0, 1:
        pieces = [each for each in elements if f"player{player}" in each[1].get("fill", "")]
        assert len(pieces) == sum(text == f"P{player}" for _, _, text in elements)
        assert not frame["scores"] or frame["scores"][player].startswith(f"{len(pieces)} ")


def test_a_tree_opens_on_the_move_that_was_played():
    scene = finished()
    for step, move in enumerate(scene.frame()["moves"], 1):
        if move["searched"]:
            sentence = scene.on_open(step).frame()["sentence"]
            assert sentence.startswith(f"Player 1 played {move['name']}: ")
