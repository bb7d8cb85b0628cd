"""Runs a block of genomes as networks, inside a compiled generation.

Arrays end in the population's axis, written `...` in shapes: under vmap it is not there.
"""

import dataclasses
from collections.abc import Callable
from functools import reduce
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from labkit.neat.functions import ACTIVATIONS, AGGREGATIONS, Folds, measure, normalised
from labkit.neat.genomes import Genomes, Plan, Table

_UNROLLED = 48  # slots. Up to here a node is one kernel; beyond, that compiles too slowly.


def _choose(index: Array, names: tuple[str, ...], apply: Callable[[str], Array]) -> Array:
    result = apply(names[0])
    for place, name in enumerate(names[1:], 1):
        result = jnp.where(index[None] == place, apply(name), result)
    return result


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Nets:
    """A node's value is activation(bias + response · aggregation(weight · source))."""

    plan: Plan = dataclasses.field(metadata={"static": True})
    weights: Array  # (rows, inputs + rows, ...); NaN where there is no link
    nodes: Table  # (rows, ...); once calibrated, with "centre" and "spread" too
    used: Array  # (): no genome has more rows in use, so work follows them and not the room
    input_statistics: tuple[Array, Array] | None = None  # (inputs,) each

    @classmethod
    def of(cls, plan: Plan, genomes: Genomes) -> Self:
        """Lay the links out as matrices."""
        (nodes, links), rows, count = genomes, genomes.room[0], genomes.count
        width = plan.inputs + rows
        places = jnp.where(
            links["id"] != 0, links["target"] * width + links["source"], rows * width
        )
        weights = jnp.full((rows * width, count), jnp.nan)
        weights = weights.at[places, jnp.arange(count)[None]].set(links["weight"], mode="drop")
        used = (nodes["id"] != 0).sum(axis=0).max()
        return cls(plan, weights.reshape(rows, width, count), nodes, used)

    def _summed(self, row: Any, values: Array) -> Array:
        """A node's bias + response · aggregation (batch, ...), of values (slots, batch, ...)."""
        weights = self.weights[row][:, None]
        linked = ~jnp.isnan(weights)

        def fold(combine: Any, neutral: float) -> Array:
            if len(values) > _UNROLLED:
                return combine.reduce(jnp.where(linked, weights * values, neutral), axis=0)  # type: ignore[no-any-return]
            pairs = zip(weights, values, strict=True)
            return reduce(combine, (jnp.where(jnp.isnan(w), neutral, w * v) for w, v in pairs))

        folds = Folds(
            lambda: fold(jnp.add, 0),
            lambda: fold(jnp.multiply, 1),
            lambda: fold(jnp.maximum, -jnp.inf),
            lambda: fold(jnp.minimum, jnp.inf),
            lambda: linked.sum(axis=0).astype(jnp.float32),
        )
        if names := self.plan.functions.get("aggregation"):
            total = _choose(
                self.nodes["aggregation"][row], names, lambda name: AGGREGATIONS[name](jnp, folds)
            )
            total = jnp.where(linked.any(axis=0), total, 0)
        else:
            total = folds.sum()
        if self.plan.response:
            total = total * self.nodes["response"][row][None]
        return total + self.nodes["bias"][row][None]

    def _activated(self, row: Any, z: Array) -> Array:
        if self.plan.normalise:
            centre, spread, scale, shift = (
                self.nodes[name][row][None] for name in ("centre", "spread", "scale", "shift")
            )
            z = normalised(z, centre, spread) * scale + shift
        if isinstance(row, int) and row < self.plan.outputs:
            return z
        names = self.plan.functions["activation"]
        return _choose(self.nodes["activation"][row], names, lambda name: ACTIVATIONS[name](jnp, z))

    def _value(self, row: Any, values: Array) -> Array:
        return self._activated(row, self._summed(row, values))

    def _slots(self, x: Array, memory: Array | None) -> Array:
        """The values of all slots: the inputs, and then the nodes' old ones, or 0."""
        if self.input_statistics is not None:
            x = normalised(
                x, *(each.reshape(-1, *[1] * (x.ndim - 1)) for each in self.input_statistics)
            )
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
        """The hidden nodes in order, and then the outputs."""
        plan = self.plan

        def fill(row: Array, values: Array) -> Array:
            value = self._value(row, values)
            new: Array = jax.lax.dynamic_update_index_in_dim(values, value, plan.inputs + row, 0)
            return new

        values: Array = jax.lax.fori_loop(plan.outputs, self.used, fill, self._slots(x, None))
        if plan.outputs == 1:
            return self._value(0, values)[None]
        outputs: Array = jax.vmap(self._value, (0, None))(jnp.arange(plan.outputs), values)
        return outputs

    def step(self, memory: Array, x: Array) -> tuple[Array, Array]:
        """The next memory, and the outputs (outputs, batch, ...) for x (inputs, batch, ...).

        A feed-forward network has no use for memory. The population's axis of x may be 1.
        """
        plan = self.plan
        if plan.sweeps:
            memory = jax.lax.fori_loop(0, plan.sweeps, lambda _, old: self._sweep(old, x), memory)
        outputs = memory[: plan.outputs] if plan.sweeps else self._forward(x)
        if plan.output == "softmax":
            return memory, jax.nn.softmax(outputs, axis=0)
        return memory, ACTIVATIONS[plan.output](jnp, outputs)

    def __call__(self, x: Array) -> Array:
        """The outputs with no past."""
        return self.step(self.blank(x.shape[1]), x)[1]

    def pre_update(self, met: Array) -> Self:
        """Calibrate on inputs (rows, inputs), of which rows of NaN are padding.

        In topological order, each node measures its own sums, and hands normalised values on.
        """
        plan, blank = self.plan, jnp.zeros_like(self.nodes["bias"])
        nets = dataclasses.replace(
            self,
            nodes=self.nodes | {"centre": blank, "spread": blank},
            input_statistics=measure(jnp, met, plan.normalise),
        )
        x = met.T.reshape(*met.T.shape, *[1] * (blank.ndim - 1))

        def calibrate(turn: Array, carry: tuple[Self, Array]) -> tuple[Self, Array]:
            nets, values = carry
            row = (turn + plan.outputs) % self.used  # the outputs come last
            z = nets._summed(row, values)
            found = measure(jnp, jnp.where(jnp.isnan(x).any(axis=0), jnp.nan, z), plan.normalise)
            new = {
                name: nets.nodes[name].at[row].set(each)
                for name, each in zip(("centre", "spread"), found, strict=True)
            }
            nets = dataclasses.replace(nets, nodes=nets.nodes | new)
            return nets, values.at[plan.inputs + row].set(nets._activated(row, z))

        calibrated: Self = jax.lax.fori_loop(0, self.used, calibrate, (nets, nets._slots(x, None)))[
            0
        ]
        return calibrated
