"""Which species go on, how many children each has, and by whom."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from labkit.neat.chance import Dice
from labkit.neat.species import Species
from labkit.neat.variation import Rates


class Matches(NamedTuple):
    """For each child, as (children,)."""

    parent: Array  # the fitter one
    mate: Array  # the same, if there is no crossover
    elite: Array  # whether it is its parent, unchanged


def quotas(sizes: Array, best: Array, rank: Array, alive: Array, count: int, rates: Rates) -> Array:
    """Each species' children (slots,): at least one if it is `alive`, and `count` in all.

    Its due is linear in its rank, or in its fitness above the worst's. Its share moves halfway
    from the present one to that. What rounding leaves goes to the leader.
    """
    living, scored = alive.sum(), alive & jnp.isfinite(best)
    lead = jnp.where(scored, best / 2 - jnp.where(scored, best, jnp.inf).min() / 2, 0)
    lead = lead / jnp.maximum(lead.max(), 1e-30) + 1e-3
    due = jnp.where(rates.quota_by_fitness > 0, lead, (living - rank).astype(jnp.float32))
    due, present = jnp.where(alive, due, 0), jnp.where(alive, sizes, 0).astype(jnp.float32)
    share = (due / due.sum() + present / present.sum()) / 2
    spare = (count - living).astype(jnp.float32)
    quota = jnp.where(alive, 1 + (share * spare).astype(jnp.int32), 0)
    return quota + jnp.where(rank == 0, count - quota.sum(), 0)


def _rank(best: Array, alive: Array) -> Array:
    """Each species' place among the living, from 0. The others come after them."""
    slots = jnp.arange(len(best))
    ahead = (best[None] > best[:, None]) | (best[None] == best[:, None]) & (
        slots[None] < slots[:, None]
    )
    return jnp.where(alive, (ahead & alive[None]).sum(axis=1), len(best))


def select(
    species: Species,
    slot: Array,
    fitness: Array,
    rates: Rates,
    key: Array,
    order: Array | None = None,
) -> tuple[Species, Matches, Array]:
    """The species that go on, the matches, and each slot's best genome.

    slot, fitness: (genomes,). A fitness that is not finite ranks last.
    order: the genomes from best to worst, if that is known more finely than `fitness` has it.
    """
    count, slots = len(slot), jnp.arange(len(species.id))
    fitness, children = jnp.where(jnp.isfinite(fitness), fitness, -jnp.inf), jnp.arange(count)
    if order is None:
        _, _, order = jax.lax.sort((slot, -fitness, children), num_keys=2)
    else:
        _, order = jax.lax.sort((slot[order], order), num_keys=1)
    sizes = (slot[None] == slots[:, None]).sum(axis=1)
    starts = jnp.cumsum(sizes) - sizes
    champions = order[jnp.minimum(starts, count - 1)]
    best, alive = fitness[champions], species.id > 0

    idle = jnp.where(best > species.record, 0, species.idle + 1)
    protected = _rank(best, alive) < jnp.maximum(rates.protected, 1).astype(jnp.int32)
    alive &= protected | (idle <= rates.stagnation.astype(jnp.int32))
    species = species._replace(
        id=jnp.where(alive, species.id, 0), record=jnp.maximum(best, species.record), idle=idle
    )

    quota = quotas(sizes, best, _rank(best, alive), alive, count, rates)
    ends = jnp.cumsum(quota)
    home = (children[None] >= ends[:, None]).sum(axis=0)
    place = children - (ends - quota)[home]
    # At most half a species are elites, and at least two breed, so that small ones change too.
    elites = jnp.minimum(jnp.minimum(rates.elites.astype(jnp.int32), sizes), quota // 2)
    breeders = jnp.ceil(rates.survivors * sizes.astype(jnp.float32) - 1e-4).astype(jnp.int32)
    breeders = jnp.minimum(jnp.maximum(breeders, 2), sizes)[home]
    dice, elite = Dice(key, children), place < elites[home]
    one, other = dice.below("parent", breeders), dice.below("mate", breeders)
    other = jnp.where(dice.uniform("crossover") < rates.crossover, other, one)
    parent, mate = (
        order[starts[home] + jnp.where(elite, place, pick(one, other))]
        for pick in (jnp.minimum, jnp.maximum)
    )
    return species, Matches(parent, mate, elite), champions
