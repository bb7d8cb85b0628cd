"""The mutations, each for a block of children at once.

Tables are (rows, children). A child's own numbers, such as the row that it changes, are
(1, children). `mask` says which children may change. A comparison that is added to a row's number
moves it by one.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from labkit.neat.genomes.rng import Rng
from labkit.neat.genomes.tables import (
    NEW_NODE,
    Genomes,
    GenomeSpec,
    Table,
    gene_count,
    link_id,
    materialised,
    put,
    split_id,
)
from labkit.neat.settings import Rates


def mutate_attributes(
    spec: GenomeSpec, genomes: Genomes, mask: Array, rates: Rates, rng: Rng
) -> Genomes:
    """Each number takes a Gaussian step, is replaced, or stays. A function may be replaced too."""

    def mutated(old: Array, name: str) -> Array:
        draw, normal = rng.uniform(f"vary {name}", len(old)), rng.normal(name, len(old))
        stepped, replaced = old + rates.mutate_power * normal, NEW_NODE.get(name, 0.0) + normal
        new = jnp.where(draw < rates.replace_rate + rates.mutate_rate, stepped, old)
        new = jnp.where(draw < rates.replace_rate, replaced, new)
        return jnp.where(mask, jnp.clip(new, -rates.max_value, rates.max_value), old)

    nodes, links = genomes
    nodes = nodes | {name: mutated(nodes[name], name) for name in spec.reals}
    for name in spec.functions:
        rows, options = len(nodes[name]), spec.options(name)
        where = mask & rng.bernoulli(f"vary {name}", rates.function_mutate_rate, rows)
        if name == "activation":  # outputs have none
            where &= _rows(nodes) >= spec.outputs
        nodes = put(nodes, where, **{name: options.start + rng.integers(name, len(options), rows)})
    return Genomes(nodes, links | {"weight": mutated(links["weight"], "weight")})


def delete_link(spec: GenomeSpec, genomes: Genomes, mask: Array, rates: Rates, rng: Rng) -> Genomes:
    """Any one link goes."""
    nodes, links = genomes
    mask &= rng.bernoulli("drop_link", rates.delete_link, 1)
    link = _any_link(links, rng, "dropped link")
    return Genomes(nodes, put(links, mask & (_rows(links) == link), id=0))


def delete_node(spec: GenomeSpec, genomes: Genomes, mask: Array, rates: Rates, rng: Rng) -> Genomes:
    """A hidden node goes with its links, and the rows below it move up."""
    nodes, links = genomes
    mask &= rng.bernoulli("drop_node", rates.delete_node, 1)
    hidden = gene_count(nodes) - spec.outputs
    row = spec.outputs + rng.integers("dropped node", hidden, 1)
    row = materialised(jnp.where(mask & (hidden > 0), row, len(nodes["id"])))
    links = put(links, (links["target"] == row) | (links["source"] == spec.inputs + row), id=0)
    nodes = put(nodes, _rows(nodes) >= row, **_shifted(nodes, -1))
    return Genomes(nodes, _renumber(spec, links, lambda r: r - (r > row).astype(r.dtype)))


def swap_nodes(spec: GenomeSpec, genomes: Genomes, mask: Array, rates: Rates, rng: Rng) -> Genomes:
    """Swap two neighbouring hidden rows that are not linked, which changes no output.

    In a feed-forward genome, new links only point down the rows. Such swaps reach every
    topological order, and so every link that closes no cycle.
    """
    if spec.sweeps:
        return genomes
    nodes, links = genomes
    pairs = gene_count(nodes) - spec.outputs - 1
    row = materialised(spec.outputs + rng.integers("swapped", pairs, 1))
    leaves_row = (links["id"] != 0) & (links["source"] == spec.inputs + row)
    are_linked = (leaves_row & (links["target"] == row + 1)).any(axis=0, keepdims=True)
    mask = materialised(mask & (pairs > 0) & ~are_linked)

    def moved(rows: Array) -> Array:
        return jnp.where(mask & (rows >= row) & (rows <= row + 1), 2 * row + 1 - rows, rows)

    upper, lower = mask & (_rows(nodes) == row), mask & (_rows(nodes) == row + 1)
    nodes = put(put(nodes, upper, **_shifted(nodes, -1)), lower, **_shifted(nodes, 1))
    return Genomes(nodes, _renumber(spec, links, moved))


def add_node(spec: GenomeSpec, genomes: Genomes, mask: Array, rates: Rates, rng: Rng) -> Genomes:
    """Split a link: a new node is fed with weight 1, and passes on with the link's old weight.

    It starts as the identity, so that it changes no output until its activation mutates.
    """
    nodes, links = genomes
    mask &= rng.bernoulli("split", rates.add_node, 1)
    link, size = _any_link(links, rng, "split link"), gene_count(nodes)
    old = {name: _at(links[name], link) for name in ("id", "source", "target")}
    old, new = materialised((old, split_id(old["id"])))
    mask &= (link >= 0) & ~_has(nodes, new)
    row = size
    if not spec.sweeps:  # anywhere between its ends
        first = jnp.maximum(old["source"] - spec.inputs + 1, spec.outputs)
        last = jnp.where(old["target"] < spec.outputs, size, old["target"])
        row = first + rng.integers("place", last - first + 1, 1)
    row = jnp.where(mask, row, len(nodes["id"]))
    ends = _id_of(spec, nodes, old["source"]), _at(nodes["id"], old["target"])
    ids = link_id(ends[0], new), link_id(new, ends[1])
    places = jnp.where(mask, _free_row(links), -1), jnp.where(mask, link, -1)
    row, ids, places = materialised((row, ids, places))
    attributes = {name: NEW_NODE[name] for name in spec.reals} | dict.fromkeys(spec.functions, 0)
    nodes = put(nodes, _rows(nodes) > row, **_shifted(nodes, 1))
    nodes = put(nodes, _rows(nodes) == row, id=new, **attributes)

    def moved(rows: Array) -> Array:
        return rows + (rows >= row).astype(rows.dtype)

    links = _renumber(spec, links, moved)
    source = spec.inputs + moved(old["source"] - spec.inputs)
    links = put(links, _rows(links) == places[0], id=ids[0], source=source, target=row, weight=1.0)
    links = put(links, _rows(links) == places[1], id=ids[1], source=spec.inputs + row)
    return Genomes(nodes, links)


def add_link(spec: GenomeSpec, genomes: Genomes, mask: Array, rates: Rates, rng: Rng) -> Genomes:
    """One try. A feed-forward link leaves an input or a hidden node, and points down the rows."""
    nodes, links = genomes
    mask &= rng.bernoulli("add_link", rates.add_link, 1)
    size, skipped = gene_count(nodes), 0 if spec.sweeps else spec.outputs
    source = rng.integers("source", spec.inputs + size - skipped, 1)
    source = jnp.where(source < spec.inputs, source, source + skipped)
    target = rng.integers("target", size, 1)
    if spec.sweeps:  # a link's reverse closes a cycle, as does a loop where that leaves an input
        link = _any_link(links, rng, "reversed link")
        start, end = _at(links["source"], link), _at(links["target"], link)
        cycle = rng.bernoulli("cycle", rates.add_cycle, 1) & (link >= 0)
        source = jnp.where(cycle, spec.inputs + end, source)
        target = jnp.where(cycle, jnp.where(start < spec.inputs, end, start - spec.inputs), target)
    else:
        row = source - spec.inputs
        backward = (target >= spec.outputs) & (row > target)
        mask &= row != target
        source = jnp.where(backward, spec.inputs + target, source)
        target = jnp.where(backward, row, target)
    weight = rates.new_weight_stdev * rng.normal("new weight", 1)
    weight = jnp.clip(weight, -rates.max_value, rates.max_value)
    gene = link_id(_id_of(spec, nodes, source), _at(nodes["id"], target))
    new = materialised({"id": gene, "source": source, "target": target, "weight": weight})
    place = materialised(jnp.where(mask & ~_has(links, new["id"]), _free_row(links), -1))
    return Genomes(nodes, put(links, _rows(links) == place, **new))


def _rows(table: Table) -> Array:
    return jnp.arange(len(table["id"]), dtype=jnp.int32)[:, None]


def _at(column: Array, row: Array) -> Array:
    return jnp.take_along_axis(column, row, axis=0, mode="clip")


def _has(table: Table, gene: Array) -> Array:
    return (table["id"] == gene).any(axis=0, keepdims=True)


def _any_link(links: Table, rng: Rng, stream: str) -> Array:
    """A row that is in use, or -1. It rides in a draw's low bits, which spares an argmax."""
    low = (1 << len(links["id"]).bit_length()) - 1
    draws = (rng.bits(stream, len(links["id"])) >> 1).astype(jnp.int32) & ~low | _rows(links)
    best = jnp.where(links["id"] != 0, draws, -1).max(axis=0, keepdims=True)
    return jnp.where(best < 0, -1, best & low)


def _shifted(table: Table, by: int) -> Table:
    """Every row moved down by so many, with empty ones coming in."""
    edges = (by, -by, 0), (0, 0, 0)
    return jax.tree.map(lambda each: jax.lax.pad(each, jnp.zeros((), each.dtype), edges), table)  # type: ignore[no-any-return]


def _free_row(links: Table) -> Array:
    """The first empty one. The run sees to it that there is one."""
    return jnp.where(links["id"] == 0, _rows(links), len(links["id"])).min(axis=0, keepdims=True)


def _id_of(spec: GenomeSpec, nodes: Table, slot: Array) -> Array:
    return jnp.where(slot < spec.inputs, slot + 1, _at(nodes["id"], slot - spec.inputs))


def _renumber(spec: GenomeSpec, links: Table, moved: Callable[[Array], Array]) -> Table:
    """Follow node rows to their new places. Inputs count as negative rows, and must stay."""
    source = moved(links["source"] - spec.inputs) + spec.inputs
    return links | {"source": source, "target": moved(links["target"])}
