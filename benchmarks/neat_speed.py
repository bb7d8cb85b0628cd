"""NEAT beside neat-python: whole runs and time to solve. Also compiling, and large populations."""

import argparse
import dataclasses
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from operator import itemgetter
from typing import Any

import neat
import numpy as np

from benchmarks.neat_python import (
    Peer,
    cart_pole,
    cart_pole_for,
    config_like_ours,
    fitting,
    usual_config,
)
from benchmarks.timing import describe_machine, one_core, seconds, table
from labkit.core.memory import Array
from labkit.neat import NEAT, CartPole, FunctionFit

USUAL = {"add_node": 0.1, "delete_node": 0.02, "add_link": 0.8, "delete_link": 0.05}
FIRST, LAST = 10, 40  # the generations that are timed, beside the whole run
LARGE = 25, 58  # hidden nodes and links, which with inputs and outputs make about 30 and 60
PROBLEMS = {"XOR": FunctionFit.xor, "parity": partial(FunctionFit.parity, 3), "CartPole": CartPole}
PATIENCE, SEEDS = 300, 11  # in the time to solve


@cache
def _problem(name: str) -> Any:
    """Made on first use, so that JAX starts after `one_core`."""
    return PROBLEMS[name]()


def _growth(hidden: float, links: float) -> dict[str, float]:
    """Rates that lead to `LARGE`."""
    return {
        "delete_node": 0,
        "delete_link": 0,
        "add_node": 0.6 * (hidden < LARGE[0]),
        "add_link": 1.0 * (links < 2.3 * hidden + 4),
    }


def ours(name: str, population: int, seed: int, *, large: bool) -> NEAT:
    run = NEAT(_problem(name), population=population, seed=seed, **USUAL)
    while large:
        record = run.run(2, progress=False).record(run.steps)
        if record.hidden_nodes >= LARGE[0] and record.links >= LARGE[1]:
            return run.fork(**USUAL, elites=2, survival_threshold=0.2)
        run = run.fork(**_growth(record.hidden_nodes, record.links), elites=0, survival_threshold=1)
    return run


def _score(name: str) -> Callable[[Any], float]:
    problem = _problem(name)
    return fitting(problem) if isinstance(problem, FunctionFit) else cart_pole


def theirs(name: str, population: int, seed: int, *, large: bool, usual: bool) -> Peer:
    """Its large genomes are grown in a small population, which then multiplies."""
    inputs = len(_problem(name).input_names)
    if usual:
        return Peer(_score(name), usual_config(inputs, population), seed)
    peer = Peer(_score(name), config_like_ours(inputs, 60 if large else population), seed)
    while large and (peer.size[0] < LARGE[0] or peer.size[1] < LARGE[1]):
        peer.set_rates(**_growth(*peer.size))
        peer.step(selecting=False)
    peer.set_rates(**USUAL)
    peer.multiply(population)
    return peer


def side_by_side(run: NEAT, peer: Peer, generations: int) -> Array:
    """(generations, 2): neat-python's seconds and labkit's. They take turns, five at a time.

    On CartPole each of the peer's genomes plays as many steps as labkit's did on average.
    """
    run.fork().run(generations, progress=False)  # compiles every size of genome that is to come
    times, start = np.zeros((generations, 2)), run.steps
    for first in range(0, generations, 5):
        turn = range(first, min(first + 5, generations))
        for each in turn:
            times[each, 1] = seconds(partial(run.run, 1, progress=False))
        for each in turn:
            if isinstance(run.problem, CartPole):
                steps = round(run.record(start + each + 1).mean_fitness)
                peer.score = partial(cart_pole_for, steps)
            times[each, 0] = seconds(peer.step)
    return times


def compare(
    name: str, population: int, seeds: int, *, large: bool = False, usual: bool = False
) -> list[str]:
    """Large genomes are timed for 5 generations, and others over a whole run.

    The peer has labkit's rates, or with `usual` those of its own example.
    """
    times, sizes, species = [], [], []
    for seed in range(seeds):
        run = ours(name, population, seed, large=large)
        peer = theirs(name, population, seed, large=large, usual=usual)
        times.append(side_by_side(run, peer, 5 if large else LAST))
        last = run.record(run.steps)
        sizes.append([peer.size, (last.hidden_nodes, last.links)])
        species.append([peer.species, len(last.species_sizes)])
    late = np.array(times)[:, 0 if large else FIRST - 1 :].mean(axis=1)  # (seeds, 2)
    (other, own), ratios = late.mean(axis=0), late[:, 0] / late[:, 1]
    spread = f" ({ratios.min():.0f} to {ratios.max():.0f})" if seeds > 1 else ""
    whole = np.divide(*np.sum(times, axis=(0, 1)))
    return [
        name + (", large genomes" if large else ""),
        f"{population:,}",
        "its own" if usual else "labkit's",
        "{:.0f} / {:.0f}".format(*np.mean(species, axis=0)),
        *(f"{hidden:.1f} / {links:.1f}" for hidden, links in np.mean(sizes, axis=0)),
        f"{1e3 * other:,.0f}",
        f"{1e3 * own:,.1f}",
        f"{other / own:.0f}×{spread}",
        "" if large else f"{whole:.0f}×",
    ]


def _is_solved(name: str, network: Any) -> bool:
    """Every row is right, or the pole stays up in five episodes out of five."""
    problem = _problem(name)
    if isinstance(problem, FunctionFit):
        rows = zip(problem.x.tolist(), problem.y[:, 0].tolist(), strict=True)
        return all(abs(network.activate(x)[0] - y) < 0.5 for x, y in rows)
    return all(cart_pole(network) == 500 for _ in range(5))


def _our_bests(name: str, seed: int) -> Iterator[Any]:
    """Each generation's best network. `cart_pole` pushes right above 0.5, and labkit above 0."""
    run = NEAT(_problem(name), seed=seed)
    while True:
        best = next(iter(run.run(1, progress=False).species().values()))
        yield dataclasses.replace(best, output_function="sigmoid")


def _their_bests(name: str, seed: int) -> Iterator[Any]:
    """With the config of its own XOR example, which suits it better than labkit's rates."""
    config, score, scored = usual_config(len(_problem(name).input_names), 150), _score(name), []

    def evaluate(genomes: list[tuple[int, Any]], _: Any) -> None:
        scored.clear()
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = score(network)
            scored.append((genome.fitness, network))

    population = neat.Population(config, seed=seed)
    while True:
        population.run(evaluate, 1)
        yield max(scored, key=itemgetter(0))[1]


def _solve(name: str, bests: Iterator[Any]) -> tuple[float, float]:
    """Generations and seconds, or infinity for each. The test itself is not timed."""
    spent = 0.0
    for generation in range(1, PATIENCE + 1):
        start = time.perf_counter()
        best = next(bests)
        spent += time.perf_counter() - start
        if _is_solved(name, best):
            return generation, spent
    return math.inf, math.inf


def time_to_solve(name: str) -> list[str]:
    found = []
    for seed in range(SEEDS):
        _solve(name, _our_bests(name, seed))  # compiles
        found.append([_solve(name, bests(name, seed)) for bests in (_their_bests, _our_bests)])
    solved, medians = np.isfinite(found)[..., 0].sum(axis=0), np.median(found, axis=0)
    cells = [f"{n} / {g:.0f} / {s:.3f}" for n, (g, s) in zip(solved, medians, strict=True)]
    ratio = f"{medians[0, 1] / medians[1, 1]:.0f}×" if np.isfinite(medians).all() else ""
    return [name, *(cell.replace("inf", "–") for cell in cells), ratio]


_FRESH = """
import re, statistics, sys, time
from labkit.neat import NEAT, CartPole, FunctionFit
def timed():
    start = time.perf_counter()
    neat.run(1, progress=False)
    return time.perf_counter() - start
problem = CartPole() if sys.argv[1] == "CartPole" else FunctionFit.parity(3)
neat = NEAT(problem, population=int(sys.argv[2]))
first, *rest = [timed() for _ in range(6)]
# getrusage would count the parent's peak.
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())
print(first, statistics.median(rest), int(peak[1]) / 1e3)
"""


def fresh(folder: str, name: str, population: int) -> list[float]:
    """In a new process: seconds for the first generation and for later ones, and peak megabytes."""
    command = [sys.executable, "-c", _FRESH, name, str(population)]
    done = subprocess.run(
        command,
        env=os.environ
        | {
            "JAX_COMPILATION_CACHE_DIR": folder,
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.3",
        },
        capture_output=True,
        check=True,
    )
    return [*map(float, done.stdout.split())]


def growth(folder: str) -> Iterator[list[Any]]:
    for population in (1_000, 10_000, 100_000):
        _, taken, megabytes = fresh(folder, "parity", population)
        yield [
            f"{population:,}",
            f"{1e3 * taken:.1f}",
            f"{1e6 * taken / population:.1f}",
            f"{megabytes:,.0f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    everything = ["compiling", "runs", "large", "solving", "growth"]
    parser.add_argument("parts", nargs="*", default=everything)
    parts, names = parser.parse_args().parts, ("parity", "CartPole")
    describe_machine("jax", "neat-python")
    with tempfile.TemporaryDirectory() as folder:
        if "compiling" in parts:
            rows = ([n, *(f"{fresh(folder, n, 1_000)[0]:.1f}" for _ in range(2))] for n in names)
            table(["first generation, s", "cold cache", "warm cache"], rows)
        one_core()
        header = ["problem", "population", "its rates", "species", "its genomes", "labkit's"]
        header += ["neat-python, ms", "labkit, ms", "ratio", "whole run"]
        if "runs" in parts:
            cases = product(names, (150, 1_000), (False, True))
            table(header, (compare(name, count, 3, usual=usual) for name, count, usual in cases))
        if "large" in parts:
            table(header, (compare(name, 1_000, 1, large=True) for name in names))
        if "solving" in parts:
            header = ["solved / generations / s", "neat-python", "labkit", "ratio"]
            table(header, map(time_to_solve, PROBLEMS))
        if "growth" in parts:
            table(["population", "ms a generation", "µs a genome", "peak MB"], growth(folder))


if __name__ == "__main__":
    main()
