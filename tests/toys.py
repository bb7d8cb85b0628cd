"""Games, evaluators and rules as a user would write them, and a plain minimax."""

import math
import random
import zlib
from functools import cache

import numpy as np

from labkit.progress import Episode


class Nim:
    """Take one to three sticks; the last one wins. The mover loses on multiples of four."""

    def __init__(self, sticks=10):
        self.sticks = sticks

    def initial(self):
        return self.sticks, 0

    def legal(self, state):
        return [take for take in (1, 2, 3) if take <= state[0]]

    def play(self, state, take):
        return state[0] - take, 1 - state[1]

    def player(self, state):
        return state[1]

    def outcome(self, state):
        return None if state[0] else 2 * state[1] - 1


class Drawn:
    """A game drawn as a tree: a state is (player, ((action, state), ...)) or an outcome."""

    def __init__(self, root):
        self.root = root

    def initial(self):
        return self.root

    def legal(self, state):
        return list(dict(state[1]))

    def play(self, state, action):
        return dict(state[1])[action]

    def player(self, state):
        return state[0] if isinstance(state, tuple) else 0

    def outcome(self, state):
        return None if isinstance(state, tuple) else state


def turn(player, **moves):
    return player, tuple(moves.items())


# "again" wins only because player 0 also makes the next move.
EXTRA_TURN = Drawn(turn(0, hand_over=turn(1, a=1, b=-1), again=turn(0, a=-1, b=1), settle=0))


class Endless(Nim):
    def play(self, state, take):
        return state[0], 1 - state[1]


class Plain:
    """Hides that a game is compiled."""

    def __init__(self, game):
        self.initial, self.legal, self.play = game.initial, game.legal, game.play
        self.player, self.outcome, self.num_actions = game.player, game.outcome, game.num_actions


def scrambled(width):
    """An evaluator whose answers are arbitrary, but fixed for each state."""

    def evaluator(states):
        draws = [
            np.random.default_rng(zlib.crc32(repr(s).encode())).random(width + 1) for s in states
        ]
        return np.array(draws)[:, 1:] ** 3, np.array(draws)[:, 0] * 2 - 1

    return evaluator


def my_ucb(move):
    if move.visits == 0:
        return {"Q": 0, "U": math.inf}
    scale = move.c * math.sqrt(math.log(move.parent_visits))
    return {"Q": move.q, "U": scale * (1 / math.sqrt(move.visits))}


def jittery(move):
    return {"mean": move.q, "luck": move.random / (1 + move.visits), "taste": move.prior}


def minimax(game):
    """A function from a state to player 0's outcome under perfect play."""

    @cache
    def value(state):
        if (outcome := game.outcome(state)) is not None:
            return outcome
        best = min if game.player(state) else max
        return best(value(game.play(state, action)) for action in game.legal(state))

    return value


def random_game(game, seed):
    """The states of one random game, up to but not including its last."""
    generator, state, states = random.Random(seed), game.initial(), []
    while game.outcome(state) is None:
        states.append(state)
        state = game.play(state, generator.choice(game.legal(state)))
    return states


def same_history(first, second):
    a, b = first.history, second.history
    return a.keys() == b.keys() and all(
        np.array_equal(a[name], b[name], equal_nan=a[name].dtype.kind == "f") for name in a
    )


class NetNim(Nim):
    """Nim with what a network needs. Action 0 is never legal."""

    num_actions = 4

    def encode(self, state):
        return np.eye(self.sticks + 1)[state[0]]


# Settings under which an iteration of AlphaZero takes a tenth of a second.
TINY = {
    "games": 12,
    "together": 4,
    "simulations": 6,
    "batches": 4,
    "batch_size": 16,
    "hidden_layers": (16, 16),
    "held_out": 0.2,
    "window": 30,
    "match_games": 2,
    "match_simulations": 2,
    "workers": 1,
    "device": "cpu",
}


def sliding():
    """A block is moved in one of two scenes, in 40 episodes. Failures stop short."""
    chance, episodes = np.random.default_rng(0), []
    for scene, task in enumerate(("slide it left", "lift it up")):
        for number in range(20):
            reach, quality = (
                (1, "successful") if number < 15 else (chance.uniform(0, 0.5), "failure")
            )
            frames = chance.normal(0, 0.01, (20, 3)) + np.array([0, chance.normal(), scene])
            frames[:, 0] += np.minimum(np.linspace(0, 1, 20), reach)
            episodes.append(Episode(frames, task, quality=quality))
    return episodes
