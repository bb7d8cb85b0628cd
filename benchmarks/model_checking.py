"""Learning speed; learned heuristics beside Maude's own search; and a million states' memory."""

import argparse
import math
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

from benchmarks.timing import describe_machine, one_core, table
from labkit.modelcheck import DQN, MaudeModel, QLearning, filter_lock, philosophers, queue_lock
from labkit.search import BestFirst

SEEDS = range(5)
EPISODES = {QLearning: 500, DQN: 100}
LIMIT = 2.0  # seconds for one of labkit's searches
# Each model, the size to train at, and a size at which Maude's search takes over 10 s.
MODELS = {philosophers: (3, 10), filter_lock: (3, 6), queue_lock: (3, 25)}


class Forgetful:
    """Asks Maude for the moves and features of each state that an episode comes to.

    No two of its states are equal, so the learner can remember nothing. Terms stay in the worker,
    and are printed once at most, so that this is all that it pays.
    """

    def __init__(self, model: MaudeModel) -> None:
        self._model, self._count, self.labels = model, 0, model.labels
        self._goals: set[int] = set()

    def initial(self) -> tuple[int, int]:
        return 0, 0

    def successors(self, state: tuple[int, int]) -> Iterator[tuple[str, tuple[int, int]]]:
        for label, _, number, *new in self._model._ask("expand", state[0], [], False):
            self._goals.update([number] * bool(new and new[1]))
            self._count += 1
            yield label, (number, self._count)

    def is_goal(self, state: tuple[int, int]) -> bool:
        return state[0] in self._goals

    def features(self, state: tuple[int, int]) -> Any:
        return self._model._ask("observe", state[0])


def rate(learner: Any, episodes: int) -> float:
    """Steps a second over some more episodes."""
    before, start = learner.history["length"].sum(), time.perf_counter()
    learner.run(episodes, progress=False)
    return (learner.history["length"].sum() - before) / (time.perf_counter() - start)


def speed(make: Callable[[int], MaudeModel]) -> list[str]:
    rows = []
    for seed in SEEDS:
        size, table = MODELS[make][0], QLearning(make(MODELS[make][0]), seed=seed)
        asking = rate(QLearning(Forgetful(make(size)), seed=seed), 30)
        cold = rate(table, 500)
        table._episodes.clear()  # the very same episodes again, over states that it now knows
        for row in table._rows:
            row.update(dict.fromkeys(row, 0.0))
        warm = rate(table, 500)
        DQN(make(size)).run(10, progress=False)  # loads its kernels
        rows.append((asking, cold, warm, rate(DQN(make(size), seed=seed), 100)))
    asking, cold, warm, dqn = (median(column) for column in zip(*rows, strict=True))
    ratios = (f"{each / 1e3:,.0f}k ({each / asking:.1f}×)" for each in (cold, warm, dqn))
    return [make.__name__, f"{asking / 1e3:.1f}k", *ratios]


def attempt(
    make: Callable[..., MaudeModel], size: int, seed: int, kind: Any, episodes: int, **options: Any
) -> tuple[float, float, float]:
    """Expansions, the path's length and all seconds, from before Maude starts; or infinities."""
    start, features = time.perf_counter(), options.pop("model", {})
    if kind:
        learner = kind(make(MODELS[make][0], **features), seed=seed)
        options["heuristic"] = learner.run(episodes, progress=False).heuristic
    search = BestFirst(make(size, **features), seed=seed, **options).run(
        seconds=LIMIT, progress=False
    )
    if search.path is None:
        return math.inf, math.inf, math.inf
    return search.steps, len(search.path), time.perf_counter() - start


METHODS: dict[str, dict[str, Any]] = {
    "BFS": {"kind": None, "order": "bfs"},
    "DFS": {"kind": None, "order": "dfs"},
    "random": {"kind": None, "order": "random"},
    "mixed, untrained": {"kind": QLearning, "episodes": 0},
    "mixed, table": {"kind": QLearning},
    "mixed, table of enabled rules": {"kind": QLearning, "model": {"features": None}},
    "mixed, DQN": {"kind": DQN},
    "greedy, table": {"kind": QLearning, "order": "greedy"},
}


def finding(make: Callable[..., MaudeModel]) -> Iterator[list[str]]:
    size = MODELS[make][1]
    own = make(size).search(120)
    name, length = f"{make.__name__}({size})", str(len(own.path or ""))
    yield [
        name,
        f"Maude's search: {own.states or 0:,} states",
        own.status,
        "",
        length,
        f"{own.seconds:.1f}",
        "",
    ]
    for method, options in METHODS.items():
        given = {"episodes": EPISODES.get(options["kind"], 0)} | options
        seeds = SEEDS[:1] if method in ("BFS", "DFS") else SEEDS  # those two draw nothing
        rows = [attempt(make, size, seed, **given) for seed in seeds]
        steps, length, seconds = (median(column) for column in zip(*rows, strict=True))
        found = f"{sum(math.isfinite(row[0]) for row in rows)} of {len(rows)}"
        figures = [
            f"{steps:,.0f}",
            f"{length:.0f}",
            f"{seconds:.2f}",
            f"{own.seconds / seconds:.0f}×",
        ]
        yield ["", method, found, *(figures if math.isfinite(steps) else [""] * 4)]


_MILLION = """
import psutil
from labkit.modelcheck import philosophers
from labkit.search import BestFirst
search = BestFirst(philosophers(13))
while search.states < 1_000_000:
    search.run(1000, progress=False)
own = psutil.Process()
sizes = [each.memory_info().rss / 1e9 for each in (own, *own.children())]
print(f"{search.states:,} states: {sizes[0]:.2f} GB in Python, and {sizes[1]:.2f} in Maude")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "finding", "memory"])
    parts = parser.parse_args().parts
    describe_machine("maude", "torch")
    warnings.simplefilter("ignore")
    one_core()
    if "speed" in parts:
        header = ["steps a second", "asking Maude", "table, cold", "table, warm", "DQN, cold"]
        table(header, map(speed, MODELS))
    if "finding" in parts:
        counts = [attempt(philosophers, 10, seed, QLearning, 500)[0] for seed in SEEDS]
        print(f"Expansions for philosophers(10), with a table: {counts}\n")
        header = ["model", "search", "found", "expansions", "path", "seconds", "sooner than Maude"]
        table(header, (row for make in MODELS for row in finding(make)))
    if "memory" in parts:
        subprocess.run([sys.executable, "-c", _MILLION], check=True)


if __name__ == "__main__":
    main()
