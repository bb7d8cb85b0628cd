"""A population as padded arrays, with the population as the last axis of each.

A genome's node rows are its outputs, then its hidden nodes, then empty rows. In a feed-forward
genome the hidden nodes are in topological order, so nothing is ever sorted. Inputs have no rows.
A link's `target` is a node row, and its `source` a slot: an input, or the inputs' count plus a row.

An id is a hash of structure: a link's of its ends' ids, and a hidden node's of the link that it
split. So one change has one id in every genome, with no shared counter. 0 is an empty row.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from labkit.neat.chance import mix

Table: TypeAlias = dict[str, Array]
TreeT = TypeVar("TreeT")

FUNCTIONS = ("activation", "aggregation")  # the columns that hold a place in a list of functions
USUAL = {"bias": 0.0, "response": 1.0, "scale": 1.0, "shift": 0.0}  # in a new node
_HASHED = 2**30  # ids that are hashes have this bit; inputs and outputs count from 1


class Plan(NamedTuple):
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
        return ("bias", *["response"] * self.response, *["scale", "shift"] * bool(self.normalise))

    @property
    def functions(self) -> dict[str, tuple[str, ...]]:
        """By column, the functions that its indices stand for. The first is a new node's."""
        every = ("identity", *self.activations), ("sum", *self.aggregations)
        found = {
            name: tuple(dict.fromkeys(each)) for name, each in zip(FUNCTIONS, every, strict=True)
        }
        return {name: each for name, each in found.items() if name == "activation" or each[1:]}

    def drawn(self, column: str) -> range:
        """The indices that a node's function may be drawn from."""
        names = self.functions[column]
        return range(names[0] not in (*self.activations, *self.aggregations), len(names))


class Genomes(NamedTuple):
    """nodes: (room, genomes) of id, the reals and the functions.

    links: (room, genomes) of id, source, target and weight.
    """

    nodes: Table
    links: Table

    @property
    def count(self) -> int:  # type: ignore[override]
        """How many genomes there are."""
        return self.nodes["id"].shape[-1]

    @property
    def room(self) -> tuple[int, int]:
        """For nodes and for links."""
        return len(self.nodes["id"]), len(self.links["id"])


def link_id(source: Any, target: Any) -> Any:
    """The id of the link between two nodes, from their ids as int32 arrays."""
    return _hashed(mix(source.astype("uint32")) + target.astype("uint32"))


def split_id(link: Any) -> Any:
    """The id of the node that splits a link."""
    return _hashed(~link.astype("uint32"))


def _hashed(word: Any) -> Any:
    return (mix(word) >> 2).astype("int32") | _HASHED


def rows_in_use(table: Table) -> Array:
    """The rows from there on are empty in every genome. Loops stop at it, and not at the room."""
    return jnp.where(table["id"] != 0, jnp.arange(1, len(table["id"]) + 1)[:, None], 0).max()


def take(tree: TreeT, columns: Any) -> TreeT:
    """Some genomes' columns of every array."""
    taken: TreeT = jax.tree.map(
        lambda array: array.at[..., columns].get(mode="promise_in_bounds"), tree
    )
    return taken


def in_blocks(work: Callable[[Array], TreeT], count: int, size: int) -> TreeT:
    """`work(columns)` over all `count` columns, about `size` at a time.

    A block stays in a CPU's cache, and bounds the memory that is needed on the way.
    """
    blocks = math.ceil(count / size)
    if blocks == 1:
        return work(jnp.arange(count))
    size = -(-count // (blocks * 8)) * 8 if size >= 8 else size
    columns = jnp.minimum(jnp.arange(math.ceil(count / size) * size), count - 1).reshape(-1, size)

    def join(array: Array) -> Array:
        return jnp.moveaxis(array, 0, -2).reshape(*array.shape[1:-1], columns.size)[..., :count]

    joined: TreeT = jax.tree.map(join, jax.lax.map(work, columns))
    return joined


def with_room(genomes: Genomes, room: tuple[int, int]) -> Genomes:
    """The same genomes as numpy arrays, with empty rows added."""
    nodes, links = (
        {name: np.pad(column, ((0, rows - len(column)), (0, 0))) for name, column in table.items()}
        for table, rows in zip(genomes, room, strict=True)
    )
    return Genomes(nodes, links)  # type: ignore[arg-type]


def first_size(plan: Plan, hidden: tuple[int, ...]) -> tuple[int, int]:
    """The nodes and links of a genome in the first generation."""
    return plan.outputs + sum(hidden), sum(
        a * b for a, b in pairwise((plan.inputs, *hidden, plan.outputs))
    )


def first_genomes(
    plan: Plan, hidden: tuple[int, ...], count: int, limit: float, seed: int
) -> Genomes:
    """Each layer wired to all of the next, with weights and biases from N(0, 1)."""
    dice, (rows, _) = np.random.default_rng(seed), first_size(plan, hidden)
    slots = np.arange(plan.inputs + rows, dtype=np.int32)
    inputs, outputs, *layers = np.split(slots, np.cumsum([plan.inputs, plan.outputs, *hidden])[:-1])
    pairs = [np.meshgrid(a, b) for a, b in pairwise([inputs, *layers, outputs])]
    source, target = (np.concatenate([pair[end].ravel() for pair in pairs]) for end in (0, 1))

    def shared(column: Any) -> Any:
        return np.repeat(column[:, None], count, axis=1)

    def normal(rows: int) -> Any:
        return dice.standard_normal((rows, count), np.float32).clip(-limit, limit)

    nodes = {name: shared(np.full(rows, USUAL[name], np.float32)) for name in plan.reals}
    nodes |= {"id": shared(slots[plan.inputs :] + 1), "bias": normal(rows)}
    for name in plan.functions:
        nodes[name] = dice.choice(plan.drawn(name), (rows, count)).astype(np.int32)
    nodes["activation"][: plan.outputs] = 0
    links = {
        "id": link_id(source + 1, target + 1),
        "source": source,
        "target": target - plan.inputs,
    }
    links = {name: shared(column) for name, column in links.items()} | {
        "weight": normal(len(source))
    }
    return Genomes(nodes, links)
