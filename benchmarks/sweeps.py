"""A sweep on one core and on two."""

import tempfile
from functools import partial

import labkit
from benchmarks.timing import describe_machine, race, table
from labkit.modelcheck import Maze, QLearning


def sweep(workers: int, _: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        grid = {"alpha": [0.3, 0.7]}
        labkit.sweep(
            partial(QLearning, Maze()), grid, seeds=4, steps=2_000, folder=folder, workers=workers
        )


def main() -> None:
    describe_machine("loky")
    one, two = race([partial(sweep, 1), partial(sweep, 2)], 3)
    table(["one core, s", "two, s", "gain"], [[f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×"]])


if __name__ == "__main__":
    main()
