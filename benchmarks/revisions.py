"""Speed beside an earlier revision: `python -m benchmarks.revisions 0591a42`.

Each revision stays loaded in a process of its own, on the same core, and the two take turns at the
same seeded work.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

from benchmarks.timing import describe_machine, one_core, race, table

ROOT = Path(__file__).parents[1]
Cases = Iterator[tuple[str, Callable[[int], object]]]  # each is called with a seed


def search() -> Cases:
    from labkit.games import ConnectFour, DotsAndBoxes
    from labkit.search import MCTS
    from tests.toys import Nim

    def searches(game: object, simulations: int, count: int, seed: int) -> None:
        for each in range(count):
            MCTS(game, c=1.4, seed=seed * count + each).run(simulations, progress=False)

    for game in DotsAndBoxes(3, 3), ConnectFour():
        for simulations in 1_000, 10_000, 100_000:
            work = partial(searches, game, simulations, 100_000 // simulations)
            yield f"rollouts, {game!r}, {simulations:,} simulations", work
    yield "rollouts, Nim in Python, 1,000 simulations", partial(searches, Nim(), 1_000, 3)


def self_play() -> Cases:
    from benchmarks.selfplay_speed import learner, ours
    from labkit.alphazero import AlphaZero

    zero = learner()
    for rule in "puct", "gumbel":
        for simulations in 64, 200:
            work = ours(zero, zero.evaluator(), rule, simulations, 256)
            yield f"self-play, {rule}, {simulations} simulations", work
    player = AlphaZero.pretrained().player(150)
    yield "the shipped net's first move", lambda _: player.choose(player.game.initial())


def neat() -> Cases:
    from labkit.neat import NEAT, CartPole, FunctionFit

    for name, problem in ("parity", FunctionFit.parity(3)), ("CartPole", CartPole()):
        for population, layers in (1_000, ()), (10_000, ()), (1_000, (12,)):
            run = NEAT(problem, population=population, hidden_layers=layers).run(5, progress=False)
            title = f"NEAT, {name}, {population:,} {'large' if layers else 'small'} genomes"
            yield title, lambda _, run=run: run.run(1, progress=False)


def dqn() -> Cases:
    from labkit.modelcheck import DQN, Maze, philosophers, queue_lock

    def train(model: object, seed: int) -> None:
        DQN(model, seed=seed).run(30, progress=False)

    yield "DQN, 3 philosophers", partial(train, philosophers(3))
    yield "DQN, queue lock for 3", partial(train, queue_lock(3))
    yield "DQN, maze", partial(train, Maze())


PARTS = {"search": search, "self-play": self_play, "neat": neat, "dqn": dqn}


def serve(part: str) -> None:
    """Name each case, and do it for each seed that is read, until a blank line."""
    for title, work in PARTS[part]():
        work(0)
        print(title, flush=True)
        while seed := input():
            work(int(seed))
            print(flush=True)


def ask(questions: TextIO, answers: TextIO, seed: int) -> None:
    print(seed, file=questions, flush=True)
    if not answers.readline():
        raise SystemExit("A revision has stopped.")


def rows(folders: list[Path], part: str, repeats: int) -> Iterator[list[str]]:
    code = f"import runpy; runpy.run_path({__file__!r})['serve']({part!r})"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    servers = [subprocess.Popen([sys.executable, "-c", code], cwd=at, **pipes) for at in folders]
    for title, _ in zip(*(each.stdout for each in servers), strict=True):
        then, now = race([partial(ask, each.stdin, each.stdout) for each in servers], repeats)
        yield [title.strip(), f"{1e3 * then:,.1f}", f"{1e3 * now:,.1f}", f"{now / then:.2f}×"]
        for each in servers:
            print(file=each.stdin, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("parts", nargs="*", default=[*PARTS])
    parser.add_argument("--repeats", type=int, default=21)
    arguments = parser.parse_args()
    one_core()
    describe_machine("numba", "torch", "jax")
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", arguments.revision], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        for part in arguments.parts:
            header = ["work", f"{arguments.revision}, ms", "now, ms", "time taken"]
            table(header, rows([Path(earlier), ROOT], part, arguments.repeats))


if __name__ == "__main__":
    main()
