"""Genomes as padded arrays, with the genomes as the last axis of each.

A genome's node rows are its outputs, then its hidden nodes, then empty rows. In a feed-forward
genome the hidden nodes are in topological order, so nothing is ever sorted. Inputs have no rows.
A link's `target` is a node row, and its `source` a slot: an input, or the inputs' count plus a row.

An id stands for the paper's innovation number. It is a hash of structure: a link's of its ends'
ids, and a hidden node's of the link that it split. So one change has one id in every genome, with
no shared counter. 0 is an empty row.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from labkit.neat.genomes.rng import mix

Table: TypeAlias = dict[str, Array]
Columns: TypeAlias = dict[str, Any]  # numpy arrays under flat names, such as "links.weight"
TreeT = TypeVar("TreeT")

FUNCTIONS = ("activation", "aggregation")  # the columns that hold a place in a list of functions
NEW_NODE = {"bias": 0.0, "response": 1.0, "scale": 1.0, "shift": 0.0}
_ROWS_AT_ONCE = 4  # in a turn of `fold_rows`. More compile slowly, and fewer run slowly.
_HASHED = 2**30  # ids that are hashes have this bit; inputs and outputs count from 1


class GenomeSpec(NamedTuple):
    """What all genomes of a run share. A change to any of it needs another compilation."""

    inputs: int
    outputs: int
    activations: tuple[str, ...]
    aggregations: tuple[str, ...]
    output: str
    sweeps: int  # for each call of a recurrent network; 0 is feed-forward
    response: bool = False
    normalise: str | None = None

    @property
    def reals(self) -> tuple[str, ...]:
        """The columns of a node that hold evolved numbers."""
        names = ("bias", "response") if self.response else ("bias",)
        return (*names, "scale", "shift") if self.normalise else names

    @property
    def functions(self) -> dict[str, tuple[str, ...]]:
        """By column, the functions that its indices stand for. The first is a new node's."""
        found = {"activation": tuple(dict.fromkeys(("identity", *self.activations)))}
        if set(self.aggregations) != {"sum"}:
            found["aggregation"] = tuple(dict.fromkeys(("sum", *self.aggregations)))
        return found

    @property
    def node_attributes(self) -> tuple[str, ...]:
        """All columns of a node that evolve."""
        return *self.reals, *self.functions

    def options(self, column: str) -> range:
        """The indices that a node's function may be drawn from."""
        names = self.functions[column]
        return range(0 if names[0] in (*self.activations, *self.aggregations) else 1, len(names))


class Genomes(NamedTuple):
    """Some genomes. Each column of their tables is (room, genomes)."""

    nodes: Table  # id, and the spec's node attributes
    links: Table  # id, source, target and weight

    @property
    def count(self) -> int:  # type: ignore[override]
        """How many genomes there are."""
        return self.nodes["id"].shape[-1]

    @property
    def room(self) -> tuple[int, int]:
        """For nodes and for links."""
        return len(self.nodes["id"]), len(self.links["id"])

    @property
    def total(self) -> Array:
        """(2,): the nodes and the links of all genomes together."""
        return jnp.stack([gene_count(table).sum() for table in self])

    @property
    def largest(self) -> Array:
        """(2,): the most nodes, and the most links, that any genome has."""
        return jnp.stack([gene_count(table).max() for table in self])

    def only(self, indices: Any) -> "Genomes":
        """Some of them, as numpy arrays. Inside compiled code, use `take`."""
        return Genomes(*jax.tree.map(lambda column: np.asarray(column)[:, indices], self))

    def columns(self) -> Columns:
        """Both tables as one."""
        tables = self._asdict().items()
        return {f"{kind}.{n}": np.asarray(table[n]) for kind, table in tables for n in table}

    @classmethod
    def from_columns(cls, columns: Columns) -> Self:
        """What `columns` gave. Columns of other names are left out."""
        nodes, links = (
            {name.removeprefix(kind): columns[name] for name in columns if name.startswith(kind)}
            for kind in ("nodes.", "links.")
        )
        return cls(nodes, links)


def link_id(source: Any, target: Any) -> Any:
    """The id of the link between two nodes, from their ids as int32 arrays."""
    return _hashed(mix(source.astype("uint32")) + target.astype("uint32"))


def split_id(link: Any) -> Any:
    """The id of the node that splits a link."""
    return _hashed(~link.astype("uint32"))


def _hashed(word: Any) -> Any:
    return (mix(word) >> 2).astype("int32") | _HASHED


def gene_count(table: Table, dtype: Any = jnp.int32) -> Array:
    """(1, genomes): the rows that each genome uses."""
    return (table["id"] != 0).sum(axis=0, keepdims=True, dtype=dtype)


def fold_rows(step: Callable[[TreeT, Table], TreeT], start: TreeT, table: Table) -> TreeT:
    """`result = step(result, genes)`, where `genes` are a few rows of `table` at a time, in order.

    It stops at the last row that any genome uses, so its work does not grow with the room.
    """
    room = len(table["id"])
    size = min(_ROWS_AT_ONCE, room)

    def one_turn(turn: Array, result: TreeT) -> TreeT:
        first = jnp.minimum(turn * size, room - size)  # the last turn may overlap the one before
        genes = {name: jax.lax.dynamic_slice_in_dim(table[name], first, size) for name in table}
        is_repeated = first + jnp.arange(size)[:, None] < turn * size
        return materialised(step(result, materialised(put(genes, is_repeated, id=0))))

    used = jnp.where(table["id"] != 0, jnp.arange(1, room + 1)[:, None], 0).max()
    result: TreeT = jax.lax.fori_loop(0, (used + size - 1) // size, one_turn, start)
    return materialised(result)


def take(tree: TreeT, indices: Any) -> TreeT:
    """Some genomes' part of every array."""
    taken: TreeT = jax.tree.map(lambda a: a.at[..., indices].get(mode="promise_in_bounds"), tree)
    return taken


def put(table: Table, where: Array, **values: Array | float) -> Table:
    """`table`, with these values in the cells that `where` marks."""
    return table | {name: jnp.where(where, values[name], table[name]) for name in values}


def materialised(tree: TreeT) -> TreeT:
    """`tree`, computed once. XLA would otherwise work a child's number out again for each row.

    It is stored with one more axis, so that XLA never writes a result over the array that it is
    computed from. On a CPU such a kernel is not vectorised, and takes up to ten times as long.
    """
    stored = jax.lax.optimization_barrier(jax.tree.map(lambda array: array[None], tree))
    same: TreeT = jax.tree.map(lambda array: array[0], stored)
    return same


def first_size(spec: GenomeSpec, hidden: tuple[int, ...]) -> tuple[int, int]:
    """The nodes and links of a genome in the first generation."""
    layers = spec.inputs, *hidden, spec.outputs
    return sum(layers[1:]), sum(a * b for a, b in pairwise(layers))


def first_genomes(
    spec: GenomeSpec, hidden: tuple[int, ...], count: int, max_value: float, seed: int
) -> Genomes:
    """Each layer wired to all of the next, with weights and biases from N(0, 1)."""
    rng, (rows, _) = np.random.default_rng(seed), first_size(spec, hidden)
    slots = np.arange(spec.inputs + rows, dtype=np.int32)
    inputs, outputs, *layers = np.split(slots, np.cumsum([spec.inputs, spec.outputs, *hidden])[:-1])
    pairs = [np.meshgrid(a, b) for a, b in pairwise([inputs, *layers, outputs])]
    source, target = (np.concatenate([pair[end].ravel() for pair in pairs]) for end in (0, 1))

    def shared(column: Any) -> Any:
        return np.repeat(column[:, None], count, axis=1)

    def normal(rows: int) -> Any:
        return rng.standard_normal((rows, count), np.float32).clip(-max_value, max_value)

    nodes = {name: shared(np.full(rows, NEW_NODE[name], np.float32)) for name in spec.reals}
    nodes |= {"id": shared(slots[spec.inputs :] + 1), "bias": normal(rows)}
    for name in spec.functions:
        nodes[name] = rng.choice(spec.options(name), (rows, count)).astype(np.int32)
    nodes["activation"][: spec.outputs] = 0
    links = {"id": shared(link_id(source + 1, target + 1)), "weight": normal(len(source))}
    links |= {"source": shared(source), "target": shared(target - spec.inputs)}
    return Genomes(nodes, links)
