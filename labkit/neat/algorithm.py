"""One generation of NEAT (Stanley and Miikkulainen, 2002), for a whole population at once.

Arrays end in an axis of genomes. A species has one of `max_species` slots, and an empty slot has
the id 0. `rates` holds the settings, and a `mask` says which children a change applies to.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from labkit.neat.engine.evaluation import evaluate
from labkit.neat.engine.setup import Setup
from labkit.neat.genomes import mutation
from labkit.neat.genomes.matching import matching_values, sum_over_matching
from labkit.neat.genomes.rng import Rng
from labkit.neat.genomes.tables import Genomes, GenomeSpec, Table, gene_count, materialised, take
from labkit.neat.population import Outcome, Parents, Population, Ranking, Species, species_ranks
from labkit.neat.settings import Rates


def generation(
    setup: Setup, population: Population, data: Any, rates: Rates, keys: Array
) -> tuple[Population, Outcome]:
    """Score a population on the problem's `data`, and breed the next."""
    spec, genomes, count = setup.spec, population.genomes, population.genomes.count
    scores = evaluate(setup, population, data, keys)
    species, slot = speciate(spec, population.species, genomes, rates)
    ranking = Ranking.of(species, slot, scores.fitness, scores.order)
    survivors = remove_stagnant(species, ranking.best, rates)
    quotas = share_offspring(ranking.sizes, ranking.best, survivors.id > 0, count, rates)
    parents = select_parents(ranking, quotas, rates, Rng(keys[1], jnp.arange(count)))

    def breed(children: Array) -> Genomes:
        fitter, mate, is_elite = take(parents, children)
        mask, rng = ~is_elite[None], Rng(keys[1], children)
        crossed = crossover(spec, take(genomes, fitter), take(genomes, mate), mask, rates, rng)
        return mutate(spec, crossed, mask, rates, rng)

    offspring = setup.for_each_child(breed, genomes)
    outcome = Outcome(
        scores, slot, species.id, ranking.champions, parents, genomes.total, offspring.largest
    )
    return Population(offspring, survivors, scores.next_inputs), outcome


def compatibility(spec: GenomeSpec, others: Genomes, genomes: Genomes, rates: Rates) -> Array:
    """δ = (c₁·D + c₃·W) / N for the nodes, plus the same for the links, as (others, genomes).

    D counts the genes that only one of the two has, W sums the differences between matching genes,
    and N counts the larger one's genes. This is the paper's equation 1, but with excess genes
    counted as disjoint, and with W / N in place of the mean difference.
    """
    c1, c3 = rates.disjoint_coefficient, rates.weight_coefficient

    def delta(theirs: Table, own: Table, attributes: tuple[str, ...]) -> Array:
        n_own, n_theirs = gene_count(own, jnp.float32).T, gene_count(theirs, jnp.float32)
        # Start as if all were disjoint. A match takes two genes from D, and adds its w to W.
        total = sum_over_matching(
            theirs, own, attributes, start=c1 * (n_own + n_theirs), term=lambda w: c3 * w - 2 * c1
        )
        return total / jnp.maximum(jnp.maximum(n_own, n_theirs), 1)

    nodes = delta(others.nodes, genomes.nodes, spec.node_attributes)
    return (nodes + delta(others.links, genomes.links, ("weight",))).T


def speciate(
    spec: GenomeSpec, species: Species, genomes: Genomes, rates: Rates
) -> tuple[Species, Array]:
    """Sort the genomes into species. Returns those, and each genome's slot.

    In the first round, the genome nearest to a species' old representative becomes its new one.
    Each later round founds a species, until none can be. Every genome then joins the nearest.
    """

    def one_round(state: Any) -> Any:
        species, chosen, _, is_first, _ = state  # `chosen` is each representative's index
        delta = compatibility(spec, species.representatives, genomes, rates)
        delta = jnp.where(species.id[:, None] > 0, delta, jnp.inf)
        species, chosen, goes_on = jax.lax.cond(
            is_first,
            lambda: (species, nearest_genomes(delta), True),
            lambda: found_species(species, chosen, delta, rates),
        )
        species = species._replace(representatives=take(genomes, chosen))
        return species, chosen, delta, False, goes_on

    slots = jnp.arange(len(species.id))
    start = species, jnp.zeros_like(slots), jnp.zeros((len(slots), genomes.count)), True, True
    species, chosen, delta, _, _ = jax.lax.while_loop(lambda state: state[-1], one_round, start)
    chosen = jnp.where(species.id > 0, chosen, genomes.count)
    return species, delta.argmin(axis=0).at[chosen].set(slots, mode="drop")


def nearest_genomes(delta: Array) -> Array:
    """For each species in turn, the nearest genome that no other has taken."""

    def claim(taken: Array, distance: Array) -> tuple[Array, Array]:
        nearest, is_alive = jnp.where(taken, jnp.inf, distance).argmin(), distance[0] < jnp.inf
        return taken | (jnp.arange(len(taken)) == nearest) & is_alive, nearest

    return jax.lax.scan(claim, jnp.zeros(delta.shape[1], bool), delta)[1]


def found_species(
    species: Species, chosen: Array, delta: Array, rates: Rates
) -> tuple[Species, Array, Array]:
    """The first genome with δ > δₜ to every representative founds a species, if a slot is free."""
    count, is_free = delta.shape[1], species.id == 0
    taken = jnp.zeros(count, bool).at[jnp.where(is_free, count, chosen)].set(True, mode="drop")
    is_far = (delta.min(axis=0) > rates.compatibility_threshold) & ~taken
    is_founded = is_far.any() & is_free.any()
    here = is_founded & (jnp.arange(len(chosen)) == is_free.argmax())
    return species.with_new(here), jnp.where(here, is_far.argmax(), chosen), is_founded


def remove_stagnant(species: Species, best: Array, rates: Rates) -> Species:
    """A species dies after too many generations without a record, unless it is among the best."""
    stagnation = jnp.where(best > species.record, 0, species.stagnation + 1)
    is_protected = species_ranks(best, species.id > 0) < rates.species_elitism.astype(jnp.int32)
    survives = is_protected | (stagnation <= rates.max_stagnation.astype(jnp.int32))
    return species._replace(
        id=jnp.where(survives, species.id, 0),
        record=jnp.maximum(best, species.record),
        stagnation=stagnation,
    )


def share_offspring(sizes: Array, best: Array, alive: Array, count: int, rates: Rates) -> Array:
    """Each species' quota of the `count` children: 1, and a share of the rest.

        share = (due / Σ due + size / Σ size) / 2

    The due is linear in the species' rank, or in its best fitness above the worst species'. It does
    not grow with the species, which is what the paper's fitness sharing (equation 2) is for.
    """
    rank, living, is_scored = species_ranks(best, alive), alive.sum(), alive & jnp.isfinite(best)
    worst = jnp.where(is_scored, best, jnp.inf).min()
    lead = jnp.where(is_scored, best / 2 - worst / 2, 0)  # halved, or it could overflow
    lead = lead / jnp.maximum(lead.max(), 1e-30) + 1e-3
    due = jnp.where(rates.quota_by_fitness > 0, lead, (living - rank).astype(jnp.float32))
    due, size = jnp.where(alive, due, 0), jnp.where(alive, sizes, 0).astype(jnp.float32)
    share = (due / due.sum() + size / size.sum()) / 2
    rest = (count - living).astype(jnp.float32)
    quotas = jnp.where(alive, 1 + (share * rest).astype(jnp.int32), 0)
    return quotas + jnp.where(rank == 0, count - quotas.sum(), 0)  # what rounding leaves


def select_parents(ranking: Ranking, quotas: Array, rates: Rates, rng: Rng) -> Parents:
    """A species' first children are its elites. The rest have parents drawn from among its best."""
    child, ends, sizes = rng.genomes, jnp.cumsum(quotas), ranking.sizes
    slot = (child[None] >= ends[:, None]).sum(axis=0)
    place = child - (ends - quotas)[slot]  # among the children of its species
    # At most half a species are elites, and at least two breed, so that small ones change too.
    elites = jnp.minimum(jnp.minimum(rates.elites.astype(jnp.int32), sizes), quotas // 2)
    breeders = jnp.ceil(rates.survival_threshold * sizes.astype(jnp.float32) - 1e-4)
    breeders = jnp.minimum(jnp.maximum(breeders.astype(jnp.int32), 2), sizes)[slot]
    is_elite = place < elites[slot]
    one, other = rng.integers("parent", breeders), rng.integers("mate", breeders)
    other = jnp.where(rng.bernoulli("crossover", rates.crossover_rate), other, one)
    fitter = ranking.member(slot, jnp.where(is_elite, place, jnp.minimum(one, other)))
    mate = ranking.member(slot, jnp.where(is_elite, place, jnp.maximum(one, other)))
    return Parents(fitter, mate, is_elite)


def crossover(
    spec: GenomeSpec, fitter: Genomes, mates: Genomes, mask: Array, rates: Rates, rng: Rng
) -> Genomes:
    """A child has its fitter parent's genes. A coin picks whose each matching attribute is."""

    def inherit(own: Table, theirs: Table, attributes: tuple[str, ...]) -> Table:
        offered = matching_values(own, theirs, attributes)
        coins = rng.bits(f"inherit {attributes[0]}", len(own["id"]))
        return own | {
            name: jnp.where(mask & (coins >> bit & 1 == 1), offered[name], own[name])
            for bit, name in enumerate(attributes)
        }

    fitter, mates = materialised((fitter, mates))
    nodes = inherit(fitter.nodes, mates.nodes, spec.node_attributes)
    return Genomes(nodes, inherit(fitter.links, mates.links, ("weight",)))


def mutate(spec: GenomeSpec, genomes: Genomes, mask: Array, rates: Rates, rng: Rng) -> Genomes:
    """Every mutation in turn, each at its own rate. At most one node and two links are gained."""
    for change in (
        mutation.mutate_attributes,
        mutation.delete_link,
        mutation.delete_node,
        mutation.swap_nodes,
        mutation.add_node,
        mutation.add_link,
    ):
        genomes = change(spec, materialised(genomes), mask, rates, rng)
    return genomes
