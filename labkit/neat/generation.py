"""A whole generation as one compiled step: speciate, evaluate, select, cross and mutate."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from labkit.neat.chance import Dice
from labkit.neat.genomes import Genomes, Plan, Table, in_blocks, take
from labkit.neat.nets import Nets
from labkit.neat.problem import Kernel, Scores
from labkit.neat.runtime import compiled
from labkit.neat.selection import Matches, select
from labkit.neat.species import Species, speciate
from labkit.neat.substrate import Layout
from labkit.neat.variation import Rates, cross, mutate, settled

_FIRST_HORIZON, _NO_HORIZON = 40, 2**30  # steps


class Build(NamedTuple):
    """All that a generation is compiled for, beside the shapes of its arrays."""

    plan: Plan
    layout: Layout | None  # under HyperNEAT
    kernel: Kernel | None  # None if the fitness is told
    batch: int
    refills: bool  # whether the inputs for calibration are drawn anew from those that were met
    is_episodic: bool
    block_words: int  # how many numbers a block may work on

    def block(self, words: int) -> int:
        """How many genomes a block has, if each takes so many numbers."""
        return max(1, self.block_words // words)

    def words_to_run(self, rows: int, met: int) -> int:
        """The numbers that running one genome takes, with so many rows of nodes and of `met`."""
        batch = max(self.batch, met)
        if self.layout is None:
            return (self.plan.inputs + rows) * (rows + batch)
        drawn = (self.layout.plan.inputs + self.layout.rows) * (self.layout.rows + batch)
        return drawn + (self.plan.inputs + rows) * (
            rows + len(self.layout.source) + self.layout.rows
        )


class State(NamedTuple):
    """A generation that is yet to be scored."""

    genomes: Genomes
    species: Species
    met: Array  # (rows, inputs) to calibrate on; no rows without normalising nodes


class Calibration(NamedTuple):
    """What `pre_update` measured; empty without normalising nodes."""

    nodes: Table  # "centre" and "spread", as (rows, genomes)
    inputs: Array  # (2, inputs, genomes), the same for all genomes


class Outcome(NamedTuple):
    """What became of a generation."""

    fitness: Array  # (genomes,)
    slot: Array  # (genomes,): of each one's species
    species: Array  # (slots,): their ids, also of those that now die
    champions: Array  # (slots,)
    sizes: Array  # (2, 2): nodes and links; their sums in this generation, and the most in the next
    matches: Matches
    calibration: Calibration


def _nets(build: Build, genomes: Genomes, met: Array) -> tuple[Nets, Calibration]:
    nets = Nets.of(build.plan, genomes)
    if not build.plan.normalise:
        return build.layout.nets(nets) if build.layout else nets, Calibration(
            {}, jnp.zeros((2, 0, genomes.count))
        )
    nets = nets.pre_update(met)
    assert nets.input_statistics is not None
    inputs = jnp.stack(nets.input_statistics)[..., None].repeat(genomes.count, axis=-1)
    return nets, Calibration({name: nets.nodes[name] for name in ("centre", "spread")}, inputs)


nets_of = compiled(_nets)


def _evaluate(
    build: Build, state: State, data: Any, key: Array, samples: int
) -> tuple[Scores, Calibration]:
    def work(columns: Array, data: Any) -> tuple[Scores, Calibration]:
        nets, calibration = _nets(build, take(state.genomes, columns), state.met)
        if build.kernel is None:
            return Scores(data[0][columns]), calibration
        return build.kernel(nets, data, key, samples), calibration

    count = state.genomes.count
    size = build.block(build.words_to_run(state.genomes.room[0], len(state.met)))
    if build.is_episodic and 3 * size < count:
        return _in_rounds(work, count, size)
    return in_blocks(lambda columns: work(columns, data), count, size)


def _in_rounds(
    work: Callable[[Array, Array], tuple[Scores, Calibration]], count: int, size: int
) -> tuple[Scores, Calibration]:
    """Play to a short horizon, and again to longer ones with only the genomes that were cut short.

    A block lasts as long as its longest episode, and most are short. The results are the same.
    """

    def one_round(carry: tuple[Array, Any]) -> tuple[Array, Any]:
        horizon, results = carry
        waiting = results[0].unfinished
        order = jnp.nonzero(waiting, size=count, fill_value=waiting.argmax())[0]

        def one_block(block: Array, results: Any) -> Any:
            columns = jax.lax.dynamic_slice_in_dim(order, block * size, size)
            return jax.tree.map(
                lambda old, new: old.at[..., columns].set(new), results, work(columns, horizon)
            )

        # Once the survivors fit one block, or most survive, another round would save nothing.
        is_last = (waiting.sum() <= size) | (horizon > _FIRST_HORIZON) & (2 * waiting.sum() > count)
        horizon = jnp.where(is_last, _NO_HORIZON, horizon)
        blocks = -(-waiting.sum() // size)
        return jnp.minimum(horizon, _NO_HORIZON // 4) * 4, jax.lax.fori_loop(
            0, blocks, one_block, results
        )

    shapes = jax.eval_shape(work, jnp.arange(size), jnp.array(0))
    blank = jax.tree.map(lambda each: jnp.ones((*each.shape[:-1], count), each.dtype), shapes)
    done: tuple[Scores, Calibration] = jax.lax.while_loop(
        lambda carry: carry[1][0].unfinished.any(), one_round, (jnp.array(_FIRST_HORIZON), blank)
    )[1]
    return done


@compiled
def fitness_of(build: Build, state: State, data: Any, key: Array) -> Array:
    """The fitness alone."""
    return _evaluate(build, state, data, key, 0)[0].fitness


@compiled
def calibration_of(build: Build, state: State) -> Calibration:
    """The calibration alone."""
    return _evaluate(build, state, [jnp.zeros(state.genomes.count)], jnp.zeros(2), 0)[1]


def _refilled(old: Array, scores: Scores, key: Array) -> Array:
    """A weighted sample of what was met, without replacement (Efraimidis and Spirakis, 2006)."""
    assert scores.met is not None and scores.weights is not None
    rows = scores.met.reshape(old.shape[1], -1).T
    luck = jnp.log(Dice(key, jnp.arange(len(rows))).uniform("refill")) / scores.weights.ravel()
    whole = jnp.isfinite(rows).all(axis=1)
    _, chosen = jax.lax.top_k(jnp.where(whole, luck, -jnp.inf), min(len(old), len(rows)))
    new = (
        jnp.full_like(old, jnp.nan)
        .at[: len(chosen)]
        .set(jnp.where(whole[chosen, None], rows[chosen], jnp.nan))
    )
    return jnp.where(whole.any(), new, old)


@compiled
def advance(
    build: Build, state: State, data: Any, settings: Array, keys: Array
) -> tuple[State, Outcome]:
    """Score a generation and breed the next.

    data: the kernel's; or if there is none, the fitness and the genomes' order by it.
    settings: the `Rates`. keys: (2, 2).
    """
    plan, genomes, rates, count = build.plan, state.genomes, Rates(*settings), state.genomes.count
    block = build.block(8 * sum(genomes.room))
    species, slot = speciate(plan, state.species, genomes, rates)
    samples = -(-2 * len(state.met) // count) * build.refills
    scores, calibration = _evaluate(build, state, data, keys[0], samples)
    survivors, matches, champions = select(
        species, slot, scores.fitness, rates, keys[1], None if build.kernel else data[1]
    )

    def breed(columns: Array) -> Genomes:
        (parent, mate, elite), dice = take(matches, columns), Dice(keys[1], columns)
        children = cross(
            plan, *settled((take(genomes, parent), take(genomes, mate)), rates), ~elite[None], dice
        )
        return mutate(plan, children, ~elite[None], rates, dice)

    children = in_blocks(breed, count, block)
    old, new = (
        jnp.stack([(table["id"] != 0).sum(axis=0) for table in each])
        for each in (genomes, children)
    )
    sizes = jnp.stack([old.sum(axis=1), new.max(axis=1)])
    met = _refilled(state.met, scores, keys[1]) if samples else state.met
    outcome = Outcome(scores.fitness, slot, species.id, champions, sizes, matches, calibration)
    return State(children, survivors, met), outcome
