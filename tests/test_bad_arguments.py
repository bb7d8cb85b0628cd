"""A wrong argument gets labkit's own error, and too large a one gets it before any allocation."""

import threading

import pytest

import labkit
from labkit.core.errors import TooLargeError
from labkit.games import Picture, RandomPlayer, TicTacToe, match, tournament
from labkit.modelcheck import DQN, Maze
from labkit.progress import ProgressTrainer
from labkit.prover import Prompt
from labkit.search import Bandit, Graph
from labkit.views import play, watch
from tests.toys import sliding

GAME, HUGE = TicTacToe(), 10**12


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Bandit().run(stop=100), "threading.Event"),
        (lambda: Bandit().run(stop=threading.Event), "threading.Event"),
        (lambda: Prompt("cot", examples=None), "examples must be"),
        (lambda: Picture("a", 2), "number for width"),
        (lambda: Picture(2, 2).disc(1, None, 1), "number for cy"),
        (lambda: Picture(2, 2).spot([0], 1, 1), "hashable"),
        (lambda: Graph([(0, 1)], [0], 1), "no node"),
        (lambda: Graph([(0, 1)], 0, 1, positions=3), "positions must be"),
        (lambda: match(GAME, 3, RandomPlayer(GAME)), "not a player"),
        (lambda: tournament(GAME, {"a": 3, "b": RandomPlayer(GAME)}), "not a player"),
        (lambda: play(GAME, 0), "not a player"),
        (lambda: watch(GAME, RandomPlayer(GAME), 1), "not a player"),
    ],
)
def test_a_wrong_type_is_named(call, words):
    with pytest.raises(labkit.LabkitError, match=words):
        call()


@pytest.mark.parametrize("settings", [{"hidden_layers": [HUGE]}, {"batch_size": HUGE}])
def test_too_large_a_dqn(settings):
    with pytest.raises(TooLargeError, match=next(iter(settings))):
        DQN(Maze(), **settings)


@pytest.mark.parametrize("name", ["width", "layers", "batch_size", "pairs"])
def test_too_large_a_reward_model(name):
    with pytest.raises(TooLargeError, match=name):
        ProgressTrainer(sliding(), text_encoder="words", **{name: HUGE})


def test_nor_can_a_fork_ask_for_too_much():
    for run in DQN(Maze()), ProgressTrainer(sliding(), text_encoder="words"):
        with pytest.raises(TooLargeError):
            run.fork(batch_size=HUGE)
