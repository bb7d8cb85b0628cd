"""Input that would otherwise give a wrong answer in silence."""

import random

import pytest

import labkit
from labkit import LabkitError
from labkit.games import AlphaBetaPlayer, DotsAndBoxes, OpenSpielGame, TicTacToe, match, solve
from labkit.search import MCTS, Bandit, Forest, MCTSPlayer
from tests.toys import Nim, Plain, scrambled


def misere(kind, *size):
    def outcome(self, state):
        return (result := kind.outcome(self, state)) and -result

    return type("Misere", (kind,), {"outcome": outcome})(*size)


def test_a_subclass_is_played_by_its_own_rules():
    game = misere(TicTacToe)
    state = game.after("a1", "b1", "a2", "b2")
    right = solve(game).best_actions(state)
    assert MCTS(game, state).run(2000).best_action in right and 6 not in right
    assert AlphaBetaPlayer(game, 9).choose(state) in right
    one_box = misere(DotsAndBoxes, 1, 1)
    assert solve(one_box).value(one_box.initial()) == 1


def test_a_subclass_of_a_player_makes_its_own_moves():
    class Timid(MCTSPlayer):
        def choose(self, state):
            return 1

    assert match(Nim(3), Timid(Nim(3)), AlphaBetaPlayer(Nim(3)), 4).as_first.wins == 0


def test_a_position_that_was_set_up_is_not_taken_for_the_start(pyspiel, tmp_path):
    game = OpenSpielGame("chess")
    state = game.raw.new_initial_state("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR b KQkq - 0 1")
    search = MCTS(game, state).run(2)
    search.fork(c=1).save(tmp_path / "run")
    with pytest.raises(LabkitError, match=r"state=\.\.\."):
        labkit.load(tmp_path / "run")
    assert labkit.load(tmp_path / "run", state=state).state == search.state


def test_moves_may_be_shuffled_but_a_file_knows_their_order(tmp_path):
    class Shuffled(Nim):
        def legal(self, state):
            return sorted(super().legal(state), key=lambda _: random.random())

    forest = Forest(Shuffled(), [(7, 0)], solver=True).run()
    assert forest.best_actions == [3]
    assert forest.advance([3]).fork().advance([1]).run().best_actions == [3]
    with pytest.raises(LabkitError, match="other moves each time"):
        forest.save(tmp_path / "run")
    MCTS(Nim()).run(50).save(tmp_path / "run")
    backwards = type("Backwards", (Nim,), {"legal": lambda g, s: Nim.legal(g, s)[::-1]})()
    with pytest.raises(LabkitError, match="another order"):
        labkit.load(tmp_path / "run", game=backwards)


def test_priors_keyed_by_name():
    with pytest.raises(LabkitError, match="by action, not by name"):
        MCTS(TicTacToe(), rule="puct", evaluator=lambda states: ([{"b2": 1.0}], [0]))


def test_settings_that_would_do_nothing():
    with pytest.raises(LabkitError, match='belongs to rule="epsilon"'):
        Bandit(epsilon=0.5)
    with pytest.raises(LabkitError, match=r"fork\(c=3\)"):
        MCTS(Nim()).c = 3
    with pytest.raises(LabkitError, match="Did you mean 'evaluator'"):
        MCTS(Nim(), evalutor=print)
    with pytest.raises(LabkitError, match="margin= needs an evaluator"):
        MCTS(DotsAndBoxes(), margin=0.5)


@pytest.mark.parametrize("wrap", [lambda game: game, Plain])
def test_a_margin_counts_the_lead_of_a_finished_game(wrap):
    dots = DotsAndBoxes(1, 3)
    state = dots.after("b1", "b3", "a2", "c2", "d1", "d3", "f1", "f3", "g2")  # e2 closes two
    if (game := wrap(dots)) is not dots:
        game.lead = dots.lead
    search = MCTS(game, state, rule="puct", evaluator=scrambled(10), margin=0.25).run(1)
    last = dots.play(state, search.best_action)
    assert sorted(dots.boxes(last)) == [1, 2]
    assert list(search.values.values()) == [pytest.approx(0.75 + 0.25 / 3)]


def test_a_margin_takes_the_lead_of_a_subclass():
    class Stingy(DotsAndBoxes):
        def lead(self, state):
            return 0.0

    game = Stingy(1, 3)
    state = game.after("b1", "b3", "a2", "c2", "d1", "d3", "f1", "f3", "g2")
    search = MCTS(game, state, rule="puct", evaluator=scrambled(10), margin=0.25).run(1)
    assert list(search.values.values()) == [pytest.approx(0.75)]


def test_a_move_is_played_by_name():
    game = DotsAndBoxes(2, 2)
    assert MCTS(game).run(9).advance("b1").state == game.after("b1")


def test_a_tensor_leaves_its_device_before_it_becomes_float64():
    """Apple's MPS has no float64."""
    import torch

    class OnMPS(torch.Tensor):
        def double(self):
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    def evaluator(states):
        priors, values = torch.eye(9)[[4] * len(states)], torch.zeros(len(states))
        return priors.as_subclass(OnMPS), values.as_subclass(OnMPS)

    assert MCTS(TicTacToe(), rule="puct", evaluator=evaluator).run(5).best_action == 4
