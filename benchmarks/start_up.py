"""How long a fresh Python takes to import, to search and to solve."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial

from benchmarks.timing import describe_machine, one_core, seconds, table

SEARCH = """
from labkit.games import DotsAndBoxes
from labkit.search import MCTS
MCTS(DotsAndBoxes(3, 3)).run(1000).best_action
"""
SOLVE = """
import time
from labkit.games import DotsAndBoxes, solve
solve(DotsAndBoxes(1, 1))
start = time.perf_counter()
solve(DotsAndBoxes(3, 3))
print(time.perf_counter() - start)
"""


def python(code: str, cache: str) -> str:
    env = os.environ | {"NUMBA_CACHE_DIR": cache}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def median_seconds(code: str, cache: str, repeats: int) -> float:
    return statistics.median(seconds(partial(python, code, cache)) for _ in range(repeats))


if __name__ == "__main__":
    one_core()
    describe_machine("numba")
    with tempfile.TemporaryDirectory() as cache:
        rows = {
            "`python -c 'import labkit'`": median_seconds("import labkit", cache, 9),
            "Python's start to the first search, cold cache": median_seconds(SEARCH, cache, 1),
            "the same, warm cache": median_seconds(SEARCH, cache, 9),
            "solving 3x3": statistics.median(float(python(SOLVE, cache)) for _ in range(5)),
        }
    table(["what", "seconds"], [(what, f"{value:.2f}") for what, value in rows.items()])
