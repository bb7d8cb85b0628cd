"""Runs a block of genomes as networks, inside a compiled generation.

Arrays end in the population's axis, written `...` in shapes: under vmap it is not there.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from labkit.neat.functions import ACTIVATIONS, AGGREGATIONS, measure, normalised
from labkit.neat.genomes.tables import (
    Genomes,
    GenomeSpec,
    Table,
    fold_rows,
    gene_count,
    materialised,
)

_UNROLLED = 48  # slots. Up to here a node is one kernel; beyond, that compiles too slowly.
_LEAST_BAND, _MOST_BANDS = 8, 5  # the rows in a band, and the bands: each has a kernel to compile


def _choose(index: Array, names: tuple[str, ...], apply: Callable[[str], Array]) -> Array:
    result = apply(names[0])
    for place, name in enumerate(names[1:], 1):
        result = jnp.where(index[None] == place, apply(name), result)
    return result


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Nets:
    """Many networks, run side by side. `Node` gives the formula of a node's value."""

    spec: GenomeSpec = field(metadata={"static": True})
    weights: Array  # (rows, inputs + rows, ...); NaN where there is no link
    nodes: Table  # (rows, ...); once calibrated, with "centre" and "spread" too
    used: Array  # (): no genome has more rows in use, so work follows them and not the room
    input_statistics: tuple[Array, Array] | None = None  # (inputs,) each

    @classmethod
    def of(cls, spec: GenomeSpec, genomes: Genomes) -> Self:
        """Lay the links out as matrices."""
        (nodes, links), rows, count = genomes, genomes.room[0], genomes.count
        width = spec.inputs + rows

        def enter(weights: Array, genes: Table) -> Array:
            cells = (genes["target"] * width + genes["source"]) * count + jnp.arange(count)[None]
            places = jnp.where(genes["id"] != 0, cells, len(weights))
            return weights.at[places].set(genes["weight"], mode="drop")

        weights = fold_rows(enter, jnp.full(rows * width * count, jnp.nan), links)
        return cls(spec, weights.reshape(rows, width, count), nodes, gene_count(nodes).max())

    def _weights_into(self, row: Any, slots: int) -> list[Array]:
        """A node's weight (1, ...) from each of the first slots. XLA would copy a whole row."""
        rows, width, *genomes = self.weights.shape
        cells, first = self.weights.reshape(rows * width, *genomes), jnp.uint32(row * width)
        return [jax.lax.dynamic_slice_in_dim(cells, first + slot, 1) for slot in range(slots)]

    def _summed(self, row: Any, values: Array) -> Array:
        """A node's bias + response · aggregation (batch, ...), of values (slots, batch, ...)."""
        weights = self.weights[row, : len(values), None]
        linked = ~jnp.isnan(weights)

        def fold(combine: Any, neutral: float) -> Array:
            if len(values) > _UNROLLED:
                return combine.reduce(jnp.where(linked, weights * values, neutral), axis=0)  # type: ignore[no-any-return]
            pairs = zip(self._weights_into(row, len(values)), values, strict=True)
            return reduce(combine, (jnp.where(jnp.isnan(w), neutral, w * v) for w, v in pairs))

        def aggregate(name: str) -> Any:
            return AGGREGATIONS[name](jnp, fold, linked.sum(axis=0).astype(jnp.float32))

        if names := self.spec.functions.get("aggregation"):
            total = _choose(self.nodes["aggregation"][row], names, aggregate)
            total = jnp.where(linked.any(axis=0), total, 0)
        else:
            total = fold(jnp.add, 0)
        if self.spec.response:
            total = total * self.nodes["response"][row][None]
        return total + self.nodes["bias"][row][None]

    def _activated(self, row: Any, z: Array) -> Array:
        if self.spec.normalise:
            centre, spread, scale, shift = (
                self.nodes[name][row][None] for name in ("centre", "spread", "scale", "shift")
            )
            z = normalised(z, centre, spread) * scale + shift
        if isinstance(row, int) and row < self.spec.outputs:
            return z
        names = self.spec.functions["activation"]
        return _choose(self.nodes["activation"][row], names, lambda name: ACTIVATIONS[name](jnp, z))

    def _value(self, row: Any, values: Array) -> Array:
        return self._activated(row, self._summed(row, values))

    def _slots(self, x: Array, memory: Array | None) -> Array:
        """The values of all slots: the inputs, and then the nodes' old ones, or 0."""
        if self.input_statistics is not None:
            shape = -1, *[1] * (x.ndim - 1)
            x = normalised(x, *(each.reshape(shape) for each in self.input_statistics))
        x = jnp.broadcast_to(x, (*x.shape[:2], *self.weights.shape[2:]))
        return jnp.concatenate([x, self.blank(x.shape[1]) if memory is None else memory])

    def blank(self, batch: int) -> Array:
        """The memory (rows, batch, ...) at the start of an episode."""
        return jnp.zeros((len(self.weights), batch, *self.weights.shape[2:]))

    def _sweep(self, memory: Array, x: Array) -> Array:
        """Every node at once, from the values of the sweep before."""
        values = self._slots(x, memory)
        new: Array = jax.lax.fori_loop(
            0, self.used, lambda row, new: new.at[row].set(self._value(row, values)), memory
        )
        return new

    def _forward(self, x: Array) -> Array:
        """The hidden nodes in order, and then the outputs.

        A hidden node is fed only by the slots before its own. So the rows go in bands, and a band
        reads no slot beyond its `end`, which about halves the work.
        """
        spec = self.spec

        def fill(end: int, row: Array, values: Array) -> Array:
            value = materialised(self._value(row, values[: spec.inputs + end - 1]))
            new: Array = jax.lax.dynamic_update_index_in_dim(values, value, spec.inputs + row, 0)
            return new

        values, rows = self._slots(x, None), len(self.weights)
        band = max(_LEAST_BAND, math.ceil((rows - spec.outputs) / _MOST_BANDS))
        for first in range(spec.outputs, rows, band):
            end = min(first + band, rows)
            last = jnp.minimum(end, self.used)
            values = jax.lax.fori_loop(first, last, partial(fill, end), values)
        if spec.outputs == 1:
            return self._value(0, values)[None]
        outputs: Array = jax.lax.map(lambda row: self._value(row, values), jnp.arange(spec.outputs))
        return outputs

    def step(self, memory: Array, x: Array) -> tuple[Array, Array]:
        """The next memory, and the outputs (outputs, batch, ...) for x (inputs, batch, ...).

        A feed-forward network has no use for memory. The population's axis of x may be 1.
        """
        spec = self.spec
        if spec.sweeps:
            memory = jax.lax.fori_loop(0, spec.sweeps, lambda _, old: self._sweep(old, x), memory)
        outputs = memory[: spec.outputs] if spec.sweeps else self._forward(x)
        if spec.output == "softmax":
            return memory, jax.nn.softmax(outputs, axis=0)
        return memory, ACTIVATIONS[spec.output](jnp, outputs)

    def __call__(self, x: Array) -> Array:
        """The outputs with no past."""
        return self.step(self.blank(x.shape[1]), x)[1]

    def pre_update(self, inputs: Array) -> Self:
        """Calibrate on `inputs` (rows, inputs), of which rows of NaN are padding.

        In topological order, each node measures its own sums, and hands normalised values on.
        """
        spec, blank = self.spec, jnp.zeros_like(self.nodes["bias"])
        nodes = self.nodes | {"centre": blank, "spread": blank}
        nets = replace(self, nodes=nodes, input_statistics=measure(jnp, inputs, spec.normalise))
        x = inputs.T.reshape(*inputs.T.shape, *[1] * (blank.ndim - 1))

        def calibrate(turn: Array, carry: tuple[Self, Array]) -> tuple[Self, Array]:
            nets, values = carry
            row = (turn + spec.outputs) % self.used  # the outputs come last
            z = nets._summed(row, values)
            found = measure(jnp, jnp.where(jnp.isnan(x).any(axis=0), jnp.nan, z), spec.normalise)
            pairs = zip(("centre", "spread"), found, strict=True)
            new = {name: nets.nodes[name].at[row].set(each) for name, each in pairs}
            nets = replace(nets, nodes=nets.nodes | new)
            return nets, values.at[spec.inputs + row].set(nets._activated(row, z))

        nets, _ = jax.lax.fori_loop(0, self.used, calibrate, (nets, nets._slots(x, None)))
        return nets
