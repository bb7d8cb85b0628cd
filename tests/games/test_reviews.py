import pytest

from labkit import LabkitError
from labkit.games import ConnectFour, DotsAndBoxes, TicTacToe, review
from tests.toys import Nim, minimax


def test_nim_by_hand():
    # The mover loses on multiples of four: 10, 9, 8, 5, 4, 3, 0.
    verdicts = review(Nim(), [1, 1, 3, 1, 1, 3])
    assert [verdict.is_mistake for verdict in verdicts] == [True, *[False] * 5]
    assert verdicts[0][:7] == (1, 0, 1, 1, -1, 0, [2])
    assert verdicts[0].words == "1 turned a win into a loss. Best was 2."


def test_boxes_that_are_thrown_away():
    game = DotsAndBoxes(1, 2)
    start = game.after("b1", "a2", "b3", "d1", "d3")  # c2 closes one box, and then e2 the other
    (verdict,) = review(game, ["e2"], state=start)
    assert verdict.words == "e2 turned a win into a loss and threw away 2 boxes. Best was c2."


def test_results_agree_with_plain_minimax():
    game = TicTacToe()
    value, moves = minimax(game), [0, 1, 8, 4, 2, 5, 3, 7]
    for number, verdict in enumerate(review(game, moves)):
        before, after = (value(game.after(*moves[:n])) for n in (number, number + 1))
        assert verdict.is_mistake == (before != after)


def test_bad_input():
    with pytest.raises(LabkitError, match="Move 2: 0 is not a legal move"):
        review(TicTacToe(), [0, 0])
    with pytest.raises(LabkitError, match="too many positions"):
        review(ConnectFour(), [3])
