"""HyperNEAT (Stanley, D'Ambrosio and Gauci, 2009): a genome draws a network's weights."""

import dataclasses
from itertools import pairwise, product
from typing import Annotated, Any, NamedTuple, TypeAlias

import jax.numpy as jnp
import numpy as np
from pydantic import Field, PositiveInt, ValidationError, field_validator

from labkit.core import memory
from labkit.core.errors import InputError, suggest
from labkit.core.memory import Array
from labkit.core.settings import Checked
from labkit.neat.functions import ACTIVATIONS
from labkit.neat.genomes import Plan
from labkit.neat.nets import Nets
from labkit.neat.network import Link, Network, Node

Points: TypeAlias = Annotated[tuple[tuple[float, float], ...], Field(min_length=1)]

CPPN_INPUTS, CPPN_OUTPUTS = ("from x", "from y", "to x", "to y"), ("weight",)
_CONSTANT = (0.0, -1.5)  # where the input that is always 1 lies


class Substrate(Checked):
    """Nodes at points (x, y). The genome, a CPPN, is asked for the weight between two points.

    hidden_layers: for each layer, its points or how many there are. Layers lie evenly from the
        inputs at y = -1 to the outputs at y = 1, and a layer's nodes from x = -1 to 1.
    inputs, outputs: their points, if not those.
    recurrent: whether the nodes of a hidden layer also feed each other.
    links: (source, target) pairs in place of all from each layer to the next. Nodes count from 0:
        inputs, outputs, and then hidden ones. One that points backwards makes it recurrent.
    An answer under `threshold` in size is no link, and the rest stretch to ± `limit`.
    """

    hidden_layers: tuple[PositiveInt | Points, ...] = (4,)
    inputs: Points | None = None
    outputs: Points | None = None
    recurrent: bool = False
    links: tuple[tuple[int, int], ...] | None = None
    activation: str = "tanh"
    threshold: float = Field(default=0.3, ge=0, lt=1)
    limit: float = Field(default=5.0, gt=0)

    def __init__(self, **arguments: Any) -> None:
        try:
            super().__init__(**arguments)
        except ValidationError as error:
            raise self.refusal("Substrate", error) from None

    @field_validator("activation")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in ACTIVATIONS:
            raise ValueError(
                f"there is no such activation. {suggest(name, ACTIVATIONS)}".rstrip(".")
            )
        return name


class Layout(NamedTuple):
    """A substrate, laid out for a problem."""

    substrate: Substrate
    plan: Plan  # of the network that is drawn
    rows: int
    source: tuple[int, ...]  # of each possible link
    target: tuple[int, ...]
    points: Points  # of each slot

    @property
    def queries(self) -> Array:
        """(links + rows, 4): each link's ends, and then the constant's and each node's."""
        points = np.array(self.points, np.float32)
        starts = np.concatenate([points[list(self.source)], np.tile(_CONSTANT, (self.rows, 1))])
        ends = points[[self.plan.inputs + row for row in (*self.target, *range(self.rows))]]
        return np.concatenate([starts, ends], axis=1, dtype=np.float32)

    def _weights(self, xp: Any, answers: Any) -> Any:
        threshold, limit = self.substrate.threshold, self.substrate.limit
        return (
            xp.sign(answers)
            * xp.maximum(xp.abs(answers) - threshold, 0)
            * (limit / (1 - threshold))
        )

    def nets(self, cppns: Nets) -> Nets:
        """The networks that a block of genomes draws."""
        drawn, count = (
            self._weights(jnp, cppns(jnp.asarray(self.queries.T[..., None]))[0]),
            len(self.source),
        )
        weights = jnp.full((self.rows, self.plan.inputs + self.rows, drawn.shape[-1]), jnp.nan)
        weights = weights.at[np.array(self.target, int), np.array(self.source, int)].set(
            drawn[:count]
        )
        hidden = (jnp.arange(self.rows) >= self.plan.outputs).astype(jnp.int32)[:, None]
        nodes = {"bias": drawn[count:], "activation": jnp.broadcast_to(hidden, drawn[count:].shape)}
        return Nets(self.plan, weights, nodes, jnp.array(self.rows))

    def network(self, cppn: Network, input_names: Any, output_names: Any) -> Network:
        """The network that one genome draws."""
        plan, drawn = self.plan, self._weights(np, cppn(self.queries)[:, 0]).tolist()
        nodes = [
            Node(
                plan.inputs + row + 1,
                bias,
                "identity" if row < plan.outputs else plan.activations[0],
            )
            for row, bias in enumerate(drawn[len(self.source) :])
        ]
        ends = zip(self.source, self.target, drawn, strict=False)
        links = [
            Link(source + 1, plan.inputs + row + 1, weight)
            for source, row, weight in ends
            if weight
        ]
        return dataclasses.replace(
            cppn,
            input_names=input_names,
            output_names=output_names,
            hidden=nodes[plan.outputs :],
            outputs=nodes[: plan.outputs],
            links=links,
            output_function=plan.output,
            sweeps=plan.sweeps,
            cppn=cppn,
        )


def _row(given: int | Points, y: float) -> Points:
    if not isinstance(given, int):
        return given
    return tuple((x, y) for x in (np.linspace(-1, 1, given).tolist() if given > 1 else [0.0]))


def lay_out(
    substrate: Substrate, inputs: int, outputs: int, output: str, sweeps: int | None
) -> Layout:
    """Place the nodes, and list the links that may be."""
    heights = np.linspace(-1, 1, len(substrate.hidden_layers) + 2)[1:-1].tolist()
    layers = [
        _row(substrate.inputs or inputs, -1.0),
        _row(substrate.outputs or outputs, 1.0),
        *map(_row, substrate.hidden_layers, heights),
    ]
    for name, points, wanted in zip(("inputs", "outputs"), layers, (inputs, outputs), strict=False):
        if len(points) != wanted:
            raise InputError(f"The substrate has {len(points)} {name}, and the problem {wanted}.")
    points = tuple(point for layer in layers for point in layer)
    rows = len(points) - inputs
    memory.require(300.0 * rows * len(points), "This substrate", "Give it fewer nodes.")
    first, last, *hidden = np.split(np.arange(len(points)), np.cumsum([*map(len, layers)])[:-1])
    pairs = [
        *pairwise([first, *hidden, last]),
        *((layer, layer) for layer in hidden if substrate.recurrent),
    ]
    links = substrate.links or [pair for a, b in pairs for pair in product(a.tolist(), b.tolist())]
    for source, target in links:
        if not (0 <= source < len(points) and inputs <= target < len(points)):
            raise InputError(
                f"The substrate's link {source, target} must lead from a node numbered 0 to "
                f"{len(points) - 1}, to one that is no input."
            )
    start = inputs + outputs
    loops = any(inputs <= source < start or start <= target <= source for source, target in links)
    reached, depth = set(range(inputs)), 0
    while new := {target for source, target in links if source in reached} - reached:
        reached, depth = reached | new, depth + 1
    sweeps = sweeps or max(depth, 2)  # a signal crosses one link in a sweep
    plan = Plan(inputs, outputs, (substrate.activation,), ("sum",), output, sweeps * loops)
    source, target = zip(*dict.fromkeys(links), strict=True)
    return Layout(substrate, plan, rows, source, tuple(slot - inputs for slot in target), points)
