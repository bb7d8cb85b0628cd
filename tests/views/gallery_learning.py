"""One quick example of each view of evolution, model checking, sweeps and progress rewards."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import labkit
from labkit.modelcheck import DQN, EightPuzzle, Maze, QLearning, RankLearner
from labkit.neat import NEAT, CartPole, FunctionFit, Substrate
from labkit.progress import ProgressSampler, ProgressTrainer
from labkit.search import Bandit, BestFirst
from labkit.views import counterexample, race, scrubber, show
from tests.toys import Diners, sliding

QUIET = {"progress": False}


class Walk(labkit.Run):
    class Settings(labkit.Settings):
        drift: float = labkit.setting(0.0, "The mean of each move.", slider=(-1, 1, 0.1))
        spread_of_each_move: float = labkit.setting(1.0, "Its deviation.", slider=(0, 3, 0.1))

    def __init__(self, **settings):
        super().__init__(**settings)
        self.places = [0.0]

    def take_step(self, rng):
        move = rng.normal(self.settings.drift, self.settings.spread_of_each_move)
        self.places.append(self.places[-1] + move)
        return {"place": self.places[-1], "move": move, "tiny": 1e-7 * move, "huge": 1e6 + move}

    def draw(self, ax):
        ax.hist(self.places)


def ancestry():
    view = show(NEAT(FunctionFit.xor()).run(60, **QUIET))
    view.scene.on_ancestry(True)
    line = view.runs[0].ancestry()
    view.scene.on_ancestor(max(place for place, each in enumerate(line) if each.added_nodes))
    return view


def curve_fit():
    problem = FunctionFit.of(np.sin, [(-3, 3)], grid=True)
    return show(NEAT(problem, activations=("tanh", "sin", "gauss")).run(60, **QUIET))


def learners():
    return show(QLearning(Maze()).run(200, **QUIET), DQN(Maze(), max_steps=30).run(12, **QUIET))


def finished_race():
    view = race(Maze(), {"the distance as the crow flies": Maze().distance})
    while not view.scene.at_end:
        view.scene.forward(100)
    return view


def theorem_sets():
    from labkit.prover import THEOREMS, Lean, TheoremSet
    from labkit.prover.lean.install import NoLeanError

    try:
        lean = Lean(workers=1)
    except NoLeanError as error:
        pytest.skip(str(error))
    theorems = [THEOREMS["coins"], "theorem that_has_a_long_name_and_no_proof : False"]
    with lean:
        sets = [TheoremSet(theorems, lean, budget=3, rule=rule) for rule in ("rmaxts", "uct")]
        return show(*(each.run(**QUIET) for each in sets))


def _bandit(best_mean, c, seed):
    return Bandit([0.2, 0.4, best_mean], c=c, seed=seed)


@cache
def _folder():
    return tempfile.TemporaryDirectory()


def sweep():
    grid, folder = {"best_mean": [0.5, 0.7, 0.9], "c": [0.1, 0.5, 1.4]}, Path(_folder().name)
    return show(labkit.sweep(_bandit, grid, seeds=12, steps=200, folder=folder, workers=1))


def seeds():
    view = sweep()
    view.selected = 8
    return view


@cache
def _trainer():
    return ProgressTrainer(sliding(), text_encoder="words").run(60, **QUIET)


VIEWS = {
    "neat_xor": lambda: show(NEAT(FunctionFit.xor()).run(40, **QUIET)),
    "neat_ancestry": ancestry,
    "neat_curve": curve_fit,
    "neat_cart": lambda: show(NEAT(CartPole(velocities=False), recurrent=True).run(15, **QUIET)),
    "hyperneat": lambda: show(
        NEAT(FunctionFit.parity(3), population=40, substrate=Substrate()).run(15, **QUIET)
    ),
    "learner": lambda: show(QLearning(EightPuzzle.shuffled(4)).run(100, **QUIET)),
    "learners": learners,
    "race": finished_race,
    "rank": lambda: show(RankLearner([Diners(2), Diners(3)], middle=[Diners(6)]).run(4, **QUIET)),
    "counterexample": lambda: counterexample(BestFirst(EightPuzzle.shuffled(4)).run(**QUIET)),
    "theorem_sets": theorem_sets,
    "sweep": sweep,
    "sweep_seeds": seeds,
    "sampler": lambda: show(ProgressSampler(sliding())),
    "trainer": lambda: show(_trainer().fork()),
    "evaluation": lambda: show(_trainer().evaluate()),
    "scrubber": lambda: scrubber(_trainer().model, sliding()),
    "composed": lambda: show(Walk().run(100, **QUIET)),
}
