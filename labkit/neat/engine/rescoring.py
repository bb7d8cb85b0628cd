"""Scores one finished genome as it stands, with the statistics that it was calibrated with."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np

from labkit.core.memory import Array
from labkit.core.processes.workers import finish
from labkit.neat.engine.candidates import Candidates, decode
from labkit.neat.engine.nets import Nets
from labkit.neat.engine.runtime import compiled
from labkit.neat.engine.setup import Setup
from labkit.neat.genomes.tables import Columns, Genomes
from labkit.neat.network import Network
from labkit.neat.problems.problem import Problem

_SAMPLES = 8  # of a score that has changed, to see how much of that is noise
_LUCK = 4  # a champion was the luckiest of many, so it may be off by so many times their range


def changed_fitness(
    setup: Setup, problem: Problem, genome: Columns, keys: Array, old: float
) -> float | None:
    """A champion's fitness on `problem`, or None if its `old` one could have come from there."""
    scores = [_champion_fitness(setup, problem, genome, keys)]
    if math.isclose(scores[0], old, rel_tol=1e-4):
        return None
    scores += [_champion_fitness(setup, problem, genome, keys) for _ in range(_SAMPLES - 1)]
    finite = [each for each in scores if math.isfinite(each)]
    if not finite:
        return -math.inf
    mean = statistics.mean(finite)
    return None if abs(mean - old) <= _LUCK * (max(finite) - min(finite)) else mean


def _champion_fitness(setup: Setup, problem: Problem, genome: Columns, keys: Array) -> float:
    """The score that would crown `genome` in the generation that has these `keys`."""
    if problem.rescore_kernel is not None:
        fitness = _fitness(setup.with_kernel(problem.rescore_kernel), genome, problem.data, keys[2])
    elif problem.can_rescore:
        fitness = finish(problem.rescore(_Alone(setup, problem, genome), int(keys[2, 0])))
    elif problem.kernel is not None:
        fitness = _fitness(setup.with_kernel(problem.kernel), genome, problem.data, keys[0])
    else:
        fitness = finish(problem.score(_Alone(setup, problem, genome), int(keys[0, 0])))
    return float(np.ravel(fitness)[0])


def _nets(setup: Setup, genome: Columns, copies: int) -> Nets:
    block = {name: jnp.stack([column] * copies, axis=-1) for name, column in genome.items()}
    nets = Nets.of(setup.spec, Genomes.from_columns(block))
    if setup.spec.normalise:
        return replace(nets, input_statistics=tuple(jnp.asarray(genome["inputs"])))
    return setup.layout.nets(nets) if setup.layout else nets


@compiled
def _fitness(setup: Setup, genome: Columns, data: Any, key: Any) -> Any:
    assert setup.kernel is not None
    return setup.kernel(_nets(setup, genome, 1), data, key, 0).fitness


class _Alone(Candidates):
    """The one genome, for a problem that scores in Python. It has no population to sample for."""

    def __init__(self, setup: Setup, problem: Problem, genome: Columns) -> None:
        self._setup, self._problem, self._genome = setup.with_kernel(None), problem, genome

    def __len__(self) -> int:
        return 1

    def network(self, index: int) -> Network:
        return decode(self._setup, self._problem, self._genome, index=index)

    def nets(self, indices: Sequence[int]) -> Nets:
        return _nets(self._setup, self._genome, len(indices))
