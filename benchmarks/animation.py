"""Frames a second at which `View.animate` writes each kind of view, at 1280 by 720 pixels.

python -m benchmarks.animation [KIND ...]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import labkit
from benchmarks.timing import describe_machine, table
from labkit.alphazero import AlphaZero
from labkit.games import ConnectFour, DotsAndBoxes, TicTacToe
from labkit.modelcheck import EightPuzzle, Maze, QLearning
from labkit.neat import NEAT, FunctionFit
from labkit.progress import ProgressSampler, ProgressTrainer
from labkit.prover import RMaxTS
from labkit.search import MCTS, AlphaBeta, Bandit, BestFirst, Graph, MCTSPlayer
from labkit.views import View, counterexample, follow, race, scrubber, show, watch
from labkit.views.animation import write_animation
from labkit.views.steps import chosen_steps
from tests.search.conventions import record_thoughts
from tests.toys import TINY, sliding

FRAMES = 61


class Walk(labkit.Run):
    """A run of a user's own, which draws itself."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.places = [0.0]

    def take_step(self, rng: Any) -> dict[str, float]:
        self.places.append(self.places[-1] + rng.normal())
        return {"place": self.places[-1]}

    def draw(self, ax: Any) -> None:
        ax.hist(self.places)


def ran(run: Any, steps: int | None = None) -> Any:
    return run.run(steps, progress=False)


@cache
def zero() -> AlphaZero:
    return ran(AlphaZero(DotsAndBoxes(2, 2), **TINY), 12)


@cache
def trainer() -> ProgressTrainer:
    return ran(ProgressTrainer(sliding(), text_encoder="words"), 60)


def played_out(view: View) -> View:
    while not view.scene.at_end:
        view.scene.forward(100)
    return view


def small_boards() -> View:
    view = show(ran(MCTS(ConnectFour()), 500))
    view.scene.on_boards(True)
    return view


VIEWS: dict[str, Callable[[], View]] = {
    "tree": lambda: show(ran(MCTS(DotsAndBoxes(3, 3)), 3_000)),
    "large tree": lambda: show(ran(MCTS(ConnectFour()), 100_000)),
    "tree of boards": small_boards,
    "texts": lambda: show(record_thoughts()[1]),
    "proof": lambda: show(RMaxTS.recorded()),
    "best-first": lambda: show(ran(BestFirst(EightPuzzle()), 300)),
    "map": lambda: show(ran(BestFirst(Graph.romania(), order="uniform"))),
    "alpha-beta": lambda: show(ran(AlphaBeta(TicTacToe()), 300)),
    "compare": lambda: show(*(ran(MCTS(DotsAndBoxes(3, 3), c=c), 400) for c in (0.3, 1.4))),
    "bandits": lambda: show(
        *(ran(Bandit(5, rule=r), 500) for r in ("ucb1", "epsilon", "thompson"))
    ),
    "board": lambda: played_out(watch(ConnectFour(), *[MCTSPlayer(ConnectFour(), 200)] * 2)),
    "training": lambda: show(zero()),
    "follow": lambda: follow(zero()),
    "NEAT": lambda: show(ran(NEAT(FunctionFit.xor()), 60)),
    "learner": lambda: show(ran(QLearning(Maze()), 200)),
    "race": lambda: played_out(race(Maze(), {"distance": Maze().distance})),
    "path": lambda: counterexample(ran(BestFirst(Maze()))),
    "reward trainer": lambda: show(trainer()),
    "sampler": lambda: show(ProgressSampler(sliding())),
    "scrubber": lambda: scrubber(trainer().model, sliding()),
    "own run": lambda: show(ran(Walk(), 200)),
}


def row(name: str, folder: Path) -> list[str]:
    """The GIF comes first, so it also pays for what is done only once."""
    scene = VIEWS[name]().scene
    count, cells = len(chosen_steps(scene, None, FRAMES)), []
    for path in (folder / "film.gif", folder / "film.mp4"):
        wall, processor = time.perf_counter(), time.process_time()
        write_animation(scene, path, report=lambda *_: None)
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        cells += [f"{count / wall:.1f}", f"{count / processor:.1f}"]
        cells.append(f"{path.stat().st_size / 1e3:,.0f}")
    return [name, str(count), *cells]


def main() -> None:
    describe_machine("matplotlib", "pillow", "av")
    measures = "frames/s", "frames per CPU s", "kB"
    header = ["view", "frames", *(f"{kind} {each}" for kind in ("GIF", "MP4") for each in measures)]
    with tempfile.TemporaryDirectory() as folder:
        table(header, (row(name, Path(folder)) for name in sys.argv[1:] or VIEWS))


if __name__ == "__main__":
    main()
