"""Crossover and mutation, for a block of children at once.

Tables are (rows, children). A child's own numbers, such as the row that it changes, are
(1, children). `act` says which children a change applies to.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from labkit.neat.chance import Dice
from labkit.neat.genomes import USUAL, Genomes, Plan, Table, link_id, rows_in_use, split_id

TreeT = TypeVar("TreeT")


class Rates(NamedTuple):
    """The settings of the same names. They are arguments, so a change needs no compilation."""

    split: Array
    drop_node: Array
    add_link: Array
    drop_link: Array
    add_cycle: Array
    nudge: Array
    nudge_size: Array
    redraw: Array
    redraw_function: Array
    new_weight: Array
    limit: Array
    crossover: Array
    threshold: Array
    unshared_cost: Array
    gap_cost: Array
    stagnation: Array
    protected: Array
    elites: Array
    survivors: Array
    quota_by_fitness: Array


def settled(tree: TreeT, rates: Rates) -> TreeT:
    """`tree`, computed once. XLA would otherwise work a child's number out again for each row.

    It drops optimisation barriers on a CPU, but cannot see through a branch that is always taken.
    """
    same: TreeT = jax.lax.cond(
        rates.limit > 0, lambda: tree, lambda: jax.tree.map(jnp.zeros_like, tree)
    )
    return same


def _rows(table: Table) -> Array:
    return jnp.arange(len(table["id"]), dtype=jnp.int32)[:, None]


def _at(column: Array, row: Array) -> Array:
    return jnp.take_along_axis(column, row, axis=0, mode="clip")


def _has(table: Table, gene: Array) -> Array:
    return (table["id"] == gene).any(axis=0, keepdims=True)


def _size(table: Table) -> Array:
    return (table["id"] != 0).sum(axis=0, keepdims=True, dtype=jnp.int32)


def _any_link(links: Table, dice: Dice, purpose: str) -> Array:
    """A row that is in use, or -1. It rides in a draw's low bits, which spares an argmax."""
    low = (1 << len(links["id"]).bit_length()) - 1
    draws = (dice.bits(purpose, len(links["id"])) >> 1).astype(jnp.int32) & ~low | _rows(links)
    best = jnp.where(links["id"] != 0, draws, -1).max(axis=0, keepdims=True)
    return jnp.where(best < 0, -1, best & low)


def _put(table: Table, where: Array, **values: Array | float) -> Table:
    return table | {name: jnp.where(where, values[name], table[name]) for name in values}


def _shifted(table: Table, by: int) -> Table:
    """Every row moved down by so many, with empty ones coming in."""
    edges = (by, -by, 0), (0, 0, 0)
    return {
        name: jax.lax.pad(each, jnp.zeros((), each.dtype), edges) for name, each in table.items()
    }


def _free_row(links: Table) -> Array:
    """The first empty one. The run sees to it that there is one."""
    return jnp.where(links["id"] == 0, _rows(links), len(links["id"])).min(axis=0, keepdims=True)


def _id_of(plan: Plan, nodes: Table, slot: Array) -> Array:
    return jnp.where(slot < plan.inputs, slot + 1, _at(nodes["id"], slot - plan.inputs))


def _renumber(plan: Plan, links: Table, moved: Callable[[Array], Array]) -> Table:
    """Follow node rows to their new places. Inputs count as negative rows, and must stay."""
    source = moved(links["source"] - plan.inputs) + plan.inputs
    return links | {"source": source, "target": moved(links["target"])}


def cross(plan: Plan, parents: Genomes, mates: Genomes, act: Array, dice: Dice) -> Genomes:
    """The fitter parent's wiring. A coin decides whose each attribute of a shared gene is."""

    def mixed(own: Table, theirs: Table, names: tuple[str, ...]) -> Table:
        def look(row: Array, found: Table) -> Table:
            same = own["id"] == theirs["id"][row][None]
            return _put(found, same, **{name: theirs[name][row][None] for name in names})

        offered = jax.lax.fori_loop(
            0, rows_in_use(theirs), look, {name: own[name] for name in names}
        )
        coins = dice.bits(f"inherit {names[0]}", len(own["id"]))
        return own | {
            name: jnp.where(act & (coins >> bit & 1 == 1), offered[name], own[name])
            for bit, name in enumerate(names)
        }

    nodes = mixed(parents.nodes, mates.nodes, (*plan.reals, *plan.functions))
    return Genomes(nodes, mixed(parents.links, mates.links, ("weight",)))


def _perturb(plan: Plan, genomes: Genomes, act: Array, rates: Rates, dice: Dice) -> Genomes:
    """Nudge or redraw each number, and redraw functions."""

    def changed(table: Table, name: str) -> Array:
        old = table[name]
        luck, normal = dice.uniform(f"vary {name}", len(old)), dice.normal(name, len(old))
        new = jnp.where(luck < rates.redraw + rates.nudge, old + rates.nudge_size * normal, old)
        new = jnp.where(luck < rates.redraw, USUAL.get(name, 0.0) + normal, new)
        return jnp.where(act, jnp.clip(new, -rates.limit, rates.limit), old)

    nodes, links = genomes
    nodes = nodes | {name: changed(nodes, name) for name in plan.reals}
    for name in plan.functions:
        rows, drawn = len(nodes[name]), plan.drawn(name)
        redrawn = act & (dice.uniform(f"vary {name}", rows) < rates.redraw_function)
        redrawn &= _rows(nodes) >= plan.outputs * (name == "activation")
        nodes = _put(nodes, redrawn, **{name: drawn.start + dice.below(name, len(drawn), rows)})
    return Genomes(nodes, links | {"weight": changed(links, "weight")})


def _drop_link(genomes: Genomes, act: Array, dice: Dice) -> Genomes:
    nodes, links = genomes
    return Genomes(
        nodes, _put(links, act & (_rows(links) == _any_link(links, dice, "dropped link")), id=0)
    )


def _drop_node(plan: Plan, genomes: Genomes, act: Array, rates: Rates, dice: Dice) -> Genomes:
    """A hidden node goes with its links, and the rows below it move up."""
    nodes, links = genomes
    hidden = _size(nodes) - plan.outputs
    row = plan.outputs + dice.below("dropped node", hidden, 1)
    row = settled(jnp.where(act & (hidden > 0), row, len(nodes["id"])), rates)
    links = _put(links, (links["target"] == row) | (links["source"] == plan.inputs + row), id=0)
    return Genomes(
        _put(nodes, _rows(nodes) >= row, **_shifted(nodes, -1)),
        _renumber(plan, links, lambda r: r - (r > row).astype(r.dtype)),
    )


def _reorder(plan: Plan, genomes: Genomes, act: Array, rates: Rates, dice: Dice) -> Genomes:
    """Swap two neighbouring hidden rows that are not linked, which changes no output.

    New links only point down the rows. Such swaps reach every topological order, and so every
    link that closes no cycle.
    """
    nodes, links = genomes
    pairs = _size(nodes) - plan.outputs - 1
    row = settled(plan.outputs + dice.below("swapped", pairs, 1), rates)
    linked = (
        (links["id"] != 0) & (links["source"] == plan.inputs + row) & (links["target"] == row + 1)
    )
    act = settled(act & (pairs > 0) & ~linked.any(axis=0, keepdims=True), rates)

    def moved(rows: Array) -> Array:
        return jnp.where(act & (rows >= row) & (rows <= row + 1), 2 * row + 1 - rows, rows)

    upper, lower = act & (_rows(nodes) == row), act & (_rows(nodes) == row + 1)
    nodes = _put(_put(nodes, upper, **_shifted(nodes, -1)), lower, **_shifted(nodes, 1))
    return Genomes(nodes, _renumber(plan, links, moved))


def _split(plan: Plan, genomes: Genomes, act: Array, rates: Rates, dice: Dice) -> Genomes:
    """A new node takes a link's place, fed with weight 1, and passes on with the old weight.

    It starts as the identity, so that a split changes no output until its activation is redrawn.
    """
    nodes, links = genomes
    link, size = _any_link(links, dice, "split link"), _size(nodes)
    old = {name: _at(links[name], link) for name in ("id", "source", "target")}
    old, new = settled((old, split_id(old["id"])), rates)
    act &= (link >= 0) & ~_has(nodes, new)
    ends = _id_of(plan, nodes, old["source"]), _at(nodes["id"], old["target"])
    row = size
    if not plan.sweeps:  # anywhere between its ends
        first = jnp.maximum(old["source"] - plan.inputs + 1, plan.outputs)
        last = jnp.where(old["target"] < plan.outputs, size, old["target"])
        row = first + dice.below("place", last - first + 1, 1)
    row = jnp.where(act, row, len(nodes["id"]))
    born = {name: USUAL[name] for name in plan.reals} | dict.fromkeys(plan.functions, 0)
    ids = link_id(ends[0], new), link_id(new, ends[1])
    places = [jnp.where(act, each, -1) for each in (_free_row(links), link)]
    row, ids, places = settled((row, ids, places), rates)
    nodes = _put(
        _put(nodes, _rows(nodes) > row, **_shifted(nodes, 1)), _rows(nodes) == row, id=new, **born
    )

    def moved(rows: Array) -> Array:
        return rows + (rows >= row).astype(rows.dtype)

    links = _renumber(plan, links, moved)
    source = plan.inputs + moved(old["source"] - plan.inputs)
    links = _put(links, _rows(links) == places[0], id=ids[0], source=source, target=row, weight=1.0)
    return Genomes(
        nodes, _put(links, _rows(links) == places[1], id=ids[1], source=plan.inputs + row)
    )


def _add_link(plan: Plan, genomes: Genomes, act: Array, rates: Rates, dice: Dice) -> Genomes:
    """One try. A feed-forward link leaves an input or a hidden node, and points down the rows."""
    nodes, links = genomes
    size, skipped = _size(nodes), 0 if plan.sweeps else plan.outputs
    source, target = (
        dice.below("source", plan.inputs + size - skipped, 1),
        dice.below("target", size, 1),
    )
    source = jnp.where(source < plan.inputs, source, source + skipped)
    if plan.sweeps:  # a link's reverse closes a cycle, as does a loop where that leaves an input
        link = _any_link(links, dice, "reversed link")
        start, end = (_at(links[name], link) for name in ("source", "target"))
        cycle = (dice.uniform("cycle", 1) < rates.add_cycle) & (link >= 0)
        source = jnp.where(cycle, plan.inputs + end, source)
        target = jnp.where(cycle, jnp.where(start < plan.inputs, end, start - plan.inputs), target)
    else:
        row = source - plan.inputs
        backward = (target >= plan.outputs) & (row > target)
        act &= row != target
        source, target = (
            jnp.where(backward, plan.inputs + target, source),
            jnp.where(backward, row, target),
        )
    weight = jnp.clip(rates.new_weight * dice.normal("new weight", 1), -rates.limit, rates.limit)
    gene = link_id(_id_of(plan, nodes, source), _at(nodes["id"], target))
    new = settled({"id": gene, "source": source, "target": target, "weight": weight}, rates)
    place = settled(jnp.where(act & ~_has(links, new["id"]), _free_row(links), -1), rates)
    return Genomes(nodes, _put(links, _rows(links) == place, **new))


def mutate(plan: Plan, genomes: Genomes, act: Array, rates: Rates, dice: Dice) -> Genomes:
    """Every mutation, each by its own chance. A genome gains at most one node and two links."""

    def lucky(name: str) -> Array:
        chosen: Array = act & (dice.uniform(name, 1) < getattr(rates, name))
        return chosen

    mutations: list[Callable[[Genomes], Genomes]] = [
        lambda each: _perturb(plan, each, act, rates, dice),
        lambda each: _drop_link(each, lucky("drop_link"), dice),
        lambda each: _drop_node(plan, each, lucky("drop_node"), rates, dice),
        lambda each: each if plan.sweeps else _reorder(plan, each, act, rates, dice),
        lambda each: _split(plan, each, lucky("split"), rates, dice),
        lambda each: _add_link(plan, each, lucky("add_link"), rates, dice),
    ]
    for mutation in mutations:
        genomes = mutation(settled(genomes, rates))
    return genomes
