"""Runs a network on one row of Python floats, where NumPy would spend all its time on overhead."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache, partial, reduce
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias

from labkit.neat.functions import ACTIVATIONS, AGGREGATIONS, map_outputs, normalised

if TYPE_CHECKING:
    from labkit.neat.network import Network, Node

# Like NumPy, these pass NaN on, and do not raise at infinity.
_MATH = SimpleNamespace(
    tanh=math.tanh,
    exp=math.exp,
    log=math.log,
    abs=abs,
    add=operator.add,
    multiply=operator.mul,
    sin=lambda z: math.nan if math.isinf(z) else math.sin(z),
    maximum=lambda a, b: a if a >= b or a != a else b,
    minimum=lambda a, b: a if a <= b or a != a else b,
    where=lambda condition, a, b: a if condition else b,
)

Activation: TypeAlias = Callable[[float], float]
Aggregation: TypeAlias = Callable[[list[float]], float]
Sources: TypeAlias = list[tuple[int, float]]  # each one's place among the values, and its weight
# A node's place, activation, bias, response, aggregation (None is the sum) and sources.
Step: TypeAlias = tuple[int, Activation, float, float, Aggregation | None, Sources]


class ScalarNetwork:
    """A step for each node that an output depends on, over a list of all values.

    That list has the inputs, and then the network's `nodes`. Most networks are called only a few
    times, so this is quick to make, which compiled code would not be.
    """

    def __init__(self, network: Network) -> None:
        count, nodes = len(network.input_names), network.nodes
        places = {node.id: place for place, node in enumerate(nodes, count)}
        sources: dict[int, Sources] = {place: [] for place in places.values()}
        for source, target, weight in network.links:
            sources[places[target]].append((places.get(source, source - 1), weight))
        self._first_output = count + len(network.hidden)
        needed = [*range(self._first_output, count + len(nodes))]
        self._steps: list[Step] = []
        for place in sorted(_upstream(needed, sources)) if network.hidden else needed:
            node, links = nodes[place - count], sources[place]
            activation = _activation(node.activation)
            if node.centre is not None:
                activation = partial(_normalising, activation, node)
            aggregation = _aggregation(node.aggregation) if len(links) > 1 else None
            self._steps.append((place, activation, node.bias, node.response, aggregation, links))
        self._blank, self._sweeps = [0.0] * len(nodes), network.sweeps
        self._statistics, output = network.input_statistics, network.output_function
        self._output = None if output == "softmax" else _activation(output)

    def outputs(self, inputs: list[float], memory: list[float]) -> list[float]:
        """A recurrent network updates `memory`, the nodes' values. It is empty at the start."""
        if self._statistics:
            inputs = [*map(normalised, inputs, *self._statistics)]
        if self._sweeps:
            values = inputs + (memory or self._blank)
            for _ in range(self._sweeps):
                self._sweep(values.copy(), values)
            memory[:] = values[len(inputs) :]
        else:
            values = inputs + self._blank
            self._sweep(values, values)
        if self._output is None:
            return map_outputs(_MATH, "softmax", values[self._first_output :])
        return [*map(self._output, values[self._first_output :])]

    def _sweep(self, old: list[float], new: list[float]) -> None:
        for place, activation, bias, response, aggregation, links in self._steps:
            if aggregation:
                total = aggregation([weight * old[source] for source, weight in links])
            else:
                total = 0.0
                for source, weight in links:
                    total += weight * old[source]
            new[place] = activation(bias + response * total)


def _upstream(places: list[int], sources: dict[int, Sources]) -> set[int]:
    """These nodes, and all that they depend on."""
    found, waiting = set(places), list(places)
    while waiting:
        for source, _ in sources[waiting.pop()]:
            if source not in found and source in sources:
                found.add(source)
                waiting.append(source)
    return found


def _logistic(gain: float) -> Activation:
    return lambda z: 0.0 if gain * z < -700 else 1 / (1 + math.exp(-gain * z))


# The commonest functions, in one call where the general form takes several.
_ACTIVATIONS: dict[str, Activation] = {
    "identity": float,
    "tanh": math.tanh,
    "sigmoid": _logistic(1.0),
    "sigmoid_5x": _logistic(5.0),
    "relu": lambda z: 0.0 if z < 0 else z,
    "clamped": lambda z: -1.0 if z < -1 else 1.0 if z > 1 else z,
}
_AGGREGATIONS: dict[str, Aggregation | None] = {
    "sum": None,
    "product": math.prod,
    "max": partial(reduce, _MATH.maximum),
    "min": partial(reduce, _MATH.minimum),
    "mean": lambda terms: sum(terms) / len(terms),
}


@cache
def _activation(name: str) -> Activation:
    return _ACTIVATIONS.get(name) or partial(ACTIVATIONS[name], _MATH)


@cache
def _aggregation(name: str) -> Aggregation | None:
    def general(terms: list[float]) -> Any:
        return AGGREGATIONS[name](_MATH, lambda combine, _: reduce(combine, terms), len(terms))

    return _AGGREGATIONS.get(name, general)


def _normalising(activation: Activation, node: Node, z: float) -> float:
    return activation(normalised(z, node.centre, node.spread) * node.scale + node.shift)
