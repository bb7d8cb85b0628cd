"""Scores a population inside a compiled generation: calibration, blocks, rounds of episodes."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from labkit.neat.engine.nets import Nets
from labkit.neat.engine.runtime import compiled
from labkit.neat.engine.setup import Setup, in_blocks
from labkit.neat.genomes.rng import Rng
from labkit.neat.genomes.tables import Genomes, Table, take
from labkit.neat.population import Evaluation, Population
from labkit.neat.problems.problem import Scores

_FIRST_HORIZON, _NO_HORIZON = 40, 2**30  # steps

Scored: TypeAlias = tuple[Scores, Table]  # with the statistics of calibration


def evaluate(setup: Setup, population: Population, data: Any, keys: Array) -> Evaluation:
    """Score every genome. `data` is the kernel's; with none, it is the fitness and its order."""
    inputs, count = population.calibration_inputs, population.genomes.count
    samples = math.ceil(2 * len(inputs) / count) if setup.resamples else 0
    scores, statistics = _score(setup, population, data, keys[0], samples)
    if samples:
        inputs = _resampled(inputs, scores, keys[1])
    return Evaluation(scores.fitness, None if setup.kernel else data[1], statistics, inputs)


@compiled
def fitness_of(setup: Setup, population: Population, data: Any, key: Array) -> Array:
    """The fitness alone."""
    return _score(setup, population, data, key, 0)[0].fitness


@compiled
def statistics_of(setup: Setup, population: Population) -> Table:
    """The statistics of calibration alone."""
    return _score(setup, population, [jnp.zeros(population.genomes.count)], jnp.zeros(2), 0)[1]


def _calibrated_nets(setup: Setup, genomes: Genomes, inputs: Array) -> tuple[Nets, Table]:
    """The genomes' networks, and the centres and spreads that they measure on `inputs`."""
    nets = Nets.of(setup.spec, genomes)
    if setup.layout:
        nets = setup.layout.nets(nets)
    if not setup.spec.normalise:
        return nets, {"inputs": jnp.zeros((2, 0, genomes.count))}
    nets = nets.pre_update(inputs)
    assert nets.input_statistics is not None
    statistics = {f"nodes.{name}": nets.nodes[name] for name in ("centre", "spread")}
    statistics["inputs"] = jnp.stack(nets.input_statistics)[..., None].repeat(genomes.count, -1)
    return nets, statistics


calibrated_nets = compiled(_calibrated_nets)


def _score(setup: Setup, population: Population, data: Any, key: Array, samples: int) -> Scored:
    genomes, _, inputs = population

    def score_block(indices: Array, data: Any) -> Scored:
        nets, statistics = _calibrated_nets(setup, take(genomes, indices), inputs)
        if setup.kernel is None:
            return Scores(data[0][indices]), statistics
        return setup.kernel(nets, data, key, samples), statistics

    words = setup.words_to_run(genomes.room[0], len(inputs))
    # Smaller blocks for episodes, which read the weights at every step and wait for the longest.
    size = setup.block_size(2 * words if setup.is_episodic else words)
    if setup.is_episodic and 3 * size < genomes.count:
        return _in_rounds(score_block, genomes.count, size)
    return in_blocks(lambda indices: score_block(indices, data), genomes.count, size)


def _in_rounds(play: Callable[[Array, Array], Scored], count: int, size: int) -> Scored:
    """Play to a short horizon, and again to longer ones with only the genomes that were cut short.

    A block lasts as long as its longest episode, and most are short. The results are the same.
    """

    def one_round(carry: tuple[Array, Any]) -> tuple[Array, Any]:
        horizon, results = carry
        waiting = results[0].unfinished
        order = jnp.nonzero(waiting, size=count, fill_value=waiting.argmax())[0]
        # Once the survivors fit one block, or most survive, another round would save nothing.
        is_last = (waiting.sum() <= size) | (horizon > _FIRST_HORIZON) & (2 * waiting.sum() > count)
        horizon = jnp.where(is_last, _NO_HORIZON, horizon)

        def one_block(block: Array, results: Any) -> Any:
            indices = jax.lax.dynamic_slice_in_dim(order, block * size, size)
            played = play(indices, horizon)
            return jax.tree.map(lambda old, new: old.at[..., indices].set(new), results, played)

        results = jax.lax.fori_loop(0, (waiting.sum() + size - 1) // size, one_block, results)
        return 4 * jnp.minimum(horizon, _NO_HORIZON // 4), results

    shapes = jax.eval_shape(play, jnp.arange(size), jnp.array(0))
    unplayed = jax.tree.map(lambda each: jnp.ones((*each.shape[:-1], count), each.dtype), shapes)
    start = jnp.array(_FIRST_HORIZON), unplayed
    end = jax.lax.while_loop(lambda carry: carry[1][0].unfinished.any(), one_round, start)
    results: Scored = end[1]
    return results


def _resampled(old: Array, scores: Scores, key: Array) -> Array:
    """A weighted sample of the inputs seen, without replacement (Efraimidis and Spirakis, 2006)."""
    assert scores.seen is not None and scores.weights is not None
    rows = scores.seen.reshape(old.shape[1], -1).T
    priority = jnp.log(Rng(key, jnp.arange(len(rows))).uniform("refill")) / scores.weights.ravel()
    is_whole = jnp.isfinite(rows).all(axis=1)
    _, chosen = jax.lax.top_k(jnp.where(is_whole, priority, -jnp.inf), min(len(old), len(rows)))
    sample = jnp.where(is_whole[chosen, None], rows[chosen], jnp.nan)
    return jnp.where(is_whole.any(), jnp.full_like(old, jnp.nan).at[: len(chosen)].set(sample), old)
