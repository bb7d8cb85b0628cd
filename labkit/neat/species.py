"""Sorts a population into species."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from labkit.neat.genomes import FUNCTIONS, Genomes, Plan, Table, rows_in_use, take
from labkit.neat.variation import Rates

_LAST = 2**31 - 1  # sorts after every id


class Species(NamedTuple):
    """A slot for each species that there may be."""

    id: Array  # (slots,): counted from 1 in the order of birth; 0 is an empty slot
    centres: Genomes
    record: Array  # (slots,): its best fitness so far
    idle: Array  # (slots,): generations since then
    births: Array  # (): how many species there have been


class _Index(NamedTuple):
    """The centres' genes of one kind, to be looked up by id."""

    ids: Array  # (genes + 1,), sorted and distinct, then padding
    starts: Array  # (buckets + 1,): where the ids of each bucket begin
    values: Array  # (attributes, genes + 1, slots); NaN where a centre lacks the gene
    sizes: Array  # (slots,)


def _scrambled(ids: Array) -> Array:
    """Spreads the small ids of outputs, one to one, so that the top bits make even buckets."""
    return jnp.where(ids == 0, _LAST, ids * 0x2545F491 & _LAST)


def _index(centres: Table, names: tuple[str, ...]) -> _Index:
    keys = _scrambled(centres["id"])
    ids = jnp.sort(keys.ravel())
    is_new = jnp.concatenate([jnp.array([True]), ids[1:] != ids[:-1]])
    ids = jnp.full(len(ids) + 1, _LAST).at[jnp.cumsum(is_new) - 1].set(ids)
    bits = len(ids).bit_length() + 2
    counts = (
        jnp.zeros(2**bits + 1, jnp.int32)
        .at[(ids >> 31 - bits) + 1]
        .add((ids != _LAST).astype(jnp.int32))
    )
    index = _Index(ids, jnp.cumsum(counts), jnp.zeros(0), (keys != _LAST).sum(axis=0))
    places, slots = _find(index, keys), jnp.broadcast_to(jnp.arange(keys.shape[1]), keys.shape)
    values = jnp.stack([centres[name].astype(jnp.float32) for name in names])
    table = (
        jnp.full((len(names), len(ids), keys.shape[1]), jnp.nan).at[:, places, slots].set(values)
    )
    return index._replace(values=table.at[:, -1].set(jnp.nan))


def _find(index: _Index, keys: Array) -> Array:
    """Each key's place, or the last if it has none. A bucket seldom holds more than two."""
    bits = (len(index.starts) - 1).bit_length() - 1

    def at(table: Array, places: Array) -> Array:
        return table.at[places].get(mode="promise_in_bounds")

    def probe(_: int, places: Array) -> Array:
        return places + (at(index.ids, places) < keys).astype(jnp.int32)

    places = at(index.starts, keys >> 31 - bits)
    places = jax.lax.fori_loop(1, jnp.diff(index.starts).max(), probe, places)
    return jnp.where((at(index.ids, places) == keys) & (keys != _LAST), places, len(index.ids) - 1)


def _term(index: _Index, table: Table, names: tuple[str, ...], rates: Rates) -> Array:
    """(unshared_cost · unshared genes + gap_cost · summed gaps) / the larger count of genes.

    Returns (genomes, slots). Two functions that differ are a gap of 1.
    """
    used = table["id"] != 0

    def add_row(row: Array, total: Array) -> Array:
        places, gaps = _find(index, _scrambled(table["id"][row])), jnp.zeros(())
        for name, values in zip(names, index.values, strict=True):
            theirs = values.at[places].get(mode="promise_in_bounds")
            gap = jnp.abs(theirs - table[name][row, :, None].astype(jnp.float32))
            gaps = gaps + (jnp.minimum(gap, 1) if name in FUNCTIONS else gap)
        # A shared gene costs its gaps, and is one unshared gene fewer on each side.
        return total + jnp.where(
            jnp.isnan(gaps), 0, rates.gap_cost * gaps - 2 * rates.unshared_cost
        )

    own, theirs = (
        used.sum(axis=0, dtype=jnp.float32)[:, None],
        index.sizes[None].astype(jnp.float32),
    )
    total = jax.lax.fori_loop(0, rows_in_use(table), add_row, rates.unshared_cost * (own + theirs))
    share: Array = total / jnp.maximum(jnp.maximum(own, theirs), 1)
    return share


def distances(plan: Plan, centres: Genomes, genomes: Genomes, rates: Rates) -> Array:
    """(slots, genomes): a term for the nodes plus one for the links."""
    names = (*plan.reals, *plan.functions), ("weight",)
    nodes, links = (
        _term(_index(theirs, kinds), own, kinds, rates)
        for theirs, own, kinds in zip(centres, genomes, names, strict=True)
    )
    return (nodes + links).T


class _Round(NamedTuple):
    species: Species
    anchors: Array  # (slots,): the genome that is each centre
    distance: Array  # (slots, genomes)
    moved: Array  # whether the old centres have moved yet
    settled: Array


def speciate(plan: Plan, species: Species, genomes: Genomes, rates: Rates) -> tuple[Species, Array]:
    """The species, and each genome's slot (genomes,).

    Each old centre moves to its nearest genome. Then, while a slot is free, the first genome that
    is beyond the threshold of every centre founds a species. Each genome joins its nearest centre.
    """
    slots, count = len(species.id), genomes.count

    def claim(taken: Array, distance: Array) -> tuple[Array, Array]:
        nearest = jnp.where(taken, jnp.inf, distance).argmin()
        return taken | (jnp.arange(count) == nearest) & (distance[0] < jnp.inf), nearest

    def move(state: _Round) -> _Round:
        _, anchors = jax.lax.scan(claim, jnp.zeros(count, bool), state.distance)
        return state._replace(anchors=anchors, moved=jnp.array(True))

    def found(state: _Round) -> _Round:
        old = state.species
        is_centre = (
            jnp.zeros(count, bool)
            .at[jnp.where(old.id > 0, state.anchors, count)]
            .set(True, mode="drop")
        )
        far = (state.distance.min(axis=0) > rates.threshold) & ~is_centre
        born = far.any() & (old.id == 0).any()
        here = born & (jnp.arange(slots) == (old.id == 0).argmax())
        births = old.births + born.astype(jnp.int32)
        new = Species(
            jnp.where(here, births, old.id),
            old.centres,
            jnp.where(here, -jnp.inf, old.record),
            jnp.where(here, 0, old.idle),
            births,
        )
        return state._replace(
            species=new, anchors=jnp.where(here, far.argmax(), state.anchors), settled=~born
        )

    def one_round(state: _Round) -> _Round:
        distance = distances(plan, state.species.centres, genomes, rates)
        state = state._replace(distance=jnp.where(state.species.id[:, None] > 0, distance, jnp.inf))
        state = jax.lax.cond(state.moved, found, move, state)
        return state._replace(species=state.species._replace(centres=take(genomes, state.anchors)))

    no = jnp.array(False)
    start = _Round(species, jnp.zeros(slots, jnp.int32), jnp.zeros((slots, count)), no, no)
    end = jax.lax.while_loop(lambda state: ~state.settled, one_round, start)
    centres = jnp.where(end.species.id > 0, end.anchors, count)
    return end.species, end.distance.argmin(axis=0).at[centres].set(jnp.arange(slots), mode="drop")
