"""Lines up the genes that two genomes share, by their ids."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from labkit.neat.genomes.tables import FUNCTIONS, Table, fold_rows, materialised, put

_LAST = 2**31 - 1  # sorts after every key
_VECTOR = 8  # numbers that a CPU works on at once


def matching_values(own: Table, theirs: Table, attributes: tuple[str, ...]) -> Table:
    """`own`'s attributes, but with `theirs`' values for the genes that both have."""

    def look(found: Table, genes: Table) -> Table:
        for row, gene in enumerate(genes["id"]):
            offered = {name: genes[name][row][None] for name in attributes}
            found = put(found, own["id"] == gene[None], **offered)
        return found

    return fold_rows(look, {name: own[name] for name in attributes}, theirs)


def _keys(ids: Array) -> Array:
    """Spreads the small ids of outputs, one to one, so that the top bits make even buckets."""
    return jnp.where(ids == 0, _LAST, ids * 0x2545F491 & _LAST)


def _at(column: Array, places: Array) -> Array:
    return column.at[places].get(mode="promise_in_bounds")


class _HashTable(NamedTuple):
    """Gives each of some genomes' distinct genes a place."""

    keys: Array  # (genes + 1,), sorted and distinct, then padding
    starts: Array  # (buckets + 1,): where the keys of each bucket begin

    @classmethod
    def of(cls, ids: Array) -> "_HashTable":
        keys = jnp.sort(_keys(ids).ravel())
        is_new = jnp.concatenate([jnp.array([True]), keys[1:] != keys[:-1]])
        keys = jnp.full(len(keys) + 1, _LAST).at[jnp.cumsum(is_new) - 1].set(keys)
        bits = len(keys).bit_length() + 2
        buckets, is_gene = keys >> 31 - bits, (keys != _LAST).astype(jnp.int32)
        return cls(keys, jnp.cumsum(jnp.zeros(2**bits + 1, jnp.int32).at[buckets + 1].add(is_gene)))

    def find(self, ids: Array) -> Array:
        """Each id's place, or the last if it has none. A bucket seldom holds more than two."""
        keys, bits = _keys(ids), (len(self.starts) - 1).bit_length() - 1

        def probe(_: int, places: Array) -> Array:  # a step on from each key that is too small
            return places + (_at(self.keys, places) < keys).astype(jnp.int32)

        places = _at(self.starts, keys >> 31 - bits)
        places = jax.lax.fori_loop(1, jnp.diff(self.starts).max(), probe, places)
        is_found = (_at(self.keys, places) == keys) & (keys != _LAST)
        return jnp.where(is_found, places, len(self.keys) - 1)


def sum_over_matching(
    few: Table,
    many: Table,
    attributes: tuple[str, ...],
    start: Array,
    term: Callable[[Array], Array],
) -> Array:
    """(many, few): `start`, plus `term(difference)` for each gene that the two genomes share.

    A gene's difference is summed over its attributes. Two functions that differ count as 1.
    """
    table, count = _HashTable.of(few["id"]), few["id"].shape[1]
    places, owners = table.find(few["id"]), jnp.broadcast_to(jnp.arange(count), few["id"].shape)
    given = jnp.stack([few[name].astype(jnp.float32) for name in attributes])
    spare = -count % _VECTOR  # columns that fill the last vector
    shape = len(attributes), len(table.keys), count + spare
    values = jnp.full(shape, jnp.nan)  # NaN: it lacks the gene
    values = values.at[:, places, owners].set(given).at[:, -1].set(jnp.nan)

    def add_rows(total: Array, genes: Table) -> Array:
        for row, places in enumerate(materialised(table.find(genes["id"]))):
            difference = jnp.zeros(())
            for name, theirs in zip(attributes, values, strict=True):
                gap = jnp.abs(_at(theirs, places) - genes[name][row, :, None].astype(jnp.float32))
                difference += jnp.minimum(gap, 1) if name in FUNCTIONS else gap
            total += jnp.where(jnp.isnan(difference), 0, term(difference))
        return total

    return fold_rows(add_rows, jnp.pad(start, ((0, 0), (0, spare))), many)[:, :count]
