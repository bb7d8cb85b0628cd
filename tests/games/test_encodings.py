import numpy as np
import pytest

from labkit.games import ConnectFour, DotsAndBoxes, OpenSpielGame, TicTacToe
from tests.toys import random_game

GAMES = {
    DotsAndBoxes(1, 1): 8,
    DotsAndBoxes(3, 3): 8,
    DotsAndBoxes(6, 6): 8,
    DotsAndBoxes(2, 3): 4,
    DotsAndBoxes(7, 8): 4,
    TicTacToe(): 8,
    ConnectFour(): 2,
}


@pytest.mark.parametrize(("game", "count"), GAMES.items(), ids=str)
def test_a_transformed_game_replays_to_the_transformed_encoding(game, count):
    assert len({tuple(each.actions) for each in game.symmetries}) == count
    generator = np.random.default_rng(0)
    for actions, features in game.symmetries * 3:
        state = image = game.initial()
        while game.outcome(state) is None:
            move = generator.choice(game.legal(state))
            state, image = game.play(state, move), game.play(image, actions[move])
            assert np.array_equal(game.encode(image).ravel(), game.encode(state).flat[[*features]])
            assert game.player(image) == game.player(state)
        assert game.outcome(image) == game.outcome(state)


def test_dots_and_boxes_by_hand():
    game = DotsAndBoxes(1, 2)
    # Player 1 closes the left box, and then hands the turn over with the right one's second side.
    state = game.after("b1", "a2", "b3", "c2", "d1")
    lines, mover, rival, two, three, parity = np.split(game.encode(state), [7, 9, 11, 13, 15])
    assert lines.tolist() == [1, 1, 1, 0, 1, 1, 0]
    assert [part.tolist() for part in (mover, rival, two, three)] == [
        [0, 0],
        [1, 0],
        [0, 1],
        [0, 0],
    ]
    assert parity.tolist() == [1, 0]  # five lines and one box
    assert np.append(game.encode(state), [0, 1])[game.planes].tolist() == [
        [[0, 1, 0, 1, 0], [1, 0, 1, 0, 0], [0, 1, 0, 0, 0]],
        [[0, 0, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0]],
        [[0, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 0, 0, 0]],
        [[1, 0, 1, 0, 1], [0, 0, 0, 0, 0], [1, 0, 1, 0, 1]],
    ]
    assert game.lead(state) == -0.5


@pytest.mark.parametrize("game", [DotsAndBoxes(3, 3), DotsAndBoxes(7, 8)], ids=str)
def test_dots_and_boxes_against_plain_counting(game):
    for state in random_game(game, 1):
        drawn, boxes, mover = game.lines(state), game.boxes(state), game.player(state)
        sides = [(drawn & box).bit_count() for box in game.box_lines]
        lines, rest = np.split(game.encode(state), [game.num_actions])
        own, other, two, three = rest[:-2].reshape(4, -1)
        assert lines.tolist() == [drawn >> line & 1 for line in range(game.num_actions)]
        assert (own.sum(), other.sum()) == (boxes[mover], boxes[1 - mover])
        assert [(own + other).tolist(), three.tolist(), two.tolist()] == [
            [count == wanted for count in sides] for wanted in (4, 3, 2)
        ]
        assert rest[-1] == (drawn.bit_count() + sum(boxes)) % 2


def test_connect_four_is_seen_from_the_movers_side():
    encoded = ConnectFour().encode(ConnectFour().after("a", "a", "g"))
    assert np.argwhere(encoded).tolist() == [[0, 4, 0], [1, 5, 0], [1, 5, 6]]


def test_openspiel_encodings_say_whose_turn_it_is(pyspiel):
    game = OpenSpielGame("tic_tac_toe")
    state = game.play(game.initial(), 4)
    assert game.encode(state)[:3].ravel().tolist() == state.raw.observation_tensor(1)
    assert (game.encode(state)[3] == 1).all() and not game.encode(game.initial())[3].any()
