"""One genome as a plain object: to call, to act with, and to export."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from labkit.core.errors import InputError, brief, checks_keywords, optional_import
from labkit.core.memory import Array
from labkit.neat.functions import ACTIVATIONS, AGGREGATIONS, map_outputs, measure, normalised
from labkit.neat.problems.tables import as_numbers, as_rows, by_names
from labkit.neat.scalar import ScalarNetwork

if TYPE_CHECKING:
    from labkit.neat.problems.problem import Problem


class Node(NamedTuple):
    """A node's gene. Its value is activation(bias + response · aggregation(weight · source))."""

    id: int
    bias: float
    activation: str = "identity"
    aggregation: str = "sum"
    response: float = 1.0
    # A normalising node activates (that sum - centre) / (spread + 1e-6) · scale + shift.
    scale: float = 1.0
    shift: float = 0.0
    centre: float | None = None
    spread: float | None = None


class Link(NamedTuple):
    """From one node's id to another's. Inputs have the ids from 1 up, and outputs the next."""

    source: int
    target: int
    weight: float


_GENES: dict[str, Any] = {"hidden": Node, "outputs": Node, "links": Link}
_PLAIN = "input_names", "output_names", "output_function", "sweeps", "normalise", "input_statistics"
_ROWS = list, tuple, np.ndarray


def _in_order(inputs: Any, names: Sequence[str]) -> Any:
    """A Series is read by its names. Text, a dict and a set are not rows, and give nothing."""
    return () if isinstance(inputs, str | bytes | Mapping | Set) else by_names(inputs, names)


def _plain(value: Any) -> Any:
    """With Python's numbers and lists in place of NumPy's, at any depth."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


@dataclasses.dataclass(eq=False, repr=False)
class Network:
    """An evolved network. `network(x)` gives outputs for rows of inputs, and `activate` for one.

    `reset` and `act` make it a policy. Its genes are fixed. For other ones:
    `dataclasses.replace(network, links=...)`.
    """

    input_names: Sequence[str]
    output_names: Sequence[str]
    hidden: Sequence[Node]  # in topological order, if it is feed-forward
    outputs: Sequence[Node]
    links: Sequence[Link]
    output_function: str = "identity"
    sweeps: int = 0  # for each call, if it is recurrent
    normalise: str | None = None
    input_statistics: tuple[list[float], list[float]] | None = None  # centres and spreads
    fitness: float | None = None
    generation: int | None = None
    species: int | None = None
    cppn: Network | None = None  # under HyperNEAT, the genome that drew this network
    problem: Problem | None = None  # which turns observations into inputs, and outputs into actions
    index: int | None = None  # its place in its generation
    on_input: Callable[[Array], None] | None = None

    def __post_init__(self) -> None:
        self._scalar: ScalarNetwork | None = None  # made by the first `activate`
        self._past: list[float] = []  # a recurrent network's memory: the values of its `nodes`

    @classmethod
    def unchecked(cls, fields: dict[str, Any]) -> Network:
        """In a tenth of the constructor's time, for whole populations. Genes must be tuples."""
        network = object.__new__(cls)
        vars(network).update(fields, _scalar=None, _past=[])
        return network

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _GENES:  # `names` and `incoming` are worked out once
            if name in vars(self):
                raise InputError(f"Genes are fixed. Use dataclasses.replace(network, {name}=...).")
            value = tuple(value)
        elif name in _PLAIN:
            self._scalar = None
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has a memory of its own, and does not report its inputs to the run."""
        return vars(self) | {"on_input": None, "_scalar": None, "_past": list(self._past)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_scalar": None, "_past": []} | state)

    @property
    def nodes(self) -> list[Node]:
        """The hidden nodes, and then the outputs."""
        return [*self.hidden, *self.outputs]

    @cached_property
    def names(self) -> dict[int, str]:
        """A name for each id. A hidden node's comes from its id, so relatives share it."""
        names = dict(enumerate([*self.input_names, *self.output_names], 1))
        for node in sorted(self.hidden):
            short = (f"h{node.id % 10**digits}" for digits in range(2, 12))
            names[node.id] = next(name for name in short if name not in names.values())
        return names

    @cached_property
    def incoming(self) -> dict[int, list[Link]]:
        """The links that end at each node."""
        found: dict[int, list[Link]] = {node.id: [] for node in self.nodes}
        for link in self.links:
            found[link.target].append(link)
        return found

    def summed(self, xp: Any, node: Node, values: Mapping[int, Any]) -> Any:
        """A node's bias + response · aggregation, in the namespace `xp`."""
        terms = [link.weight * values[link.source] for link in self.incoming[node.id]]
        if not terms:
            return node.bias + 0 * xp.zeros_like(values[1])
        total = AGGREGATIONS[node.aggregation](xp, lambda op, _: reduce(op, terms), len(terms))
        return node.bias + (total if node.response == 1 else node.response * total)

    def value(self, xp: Any, node: Node, values: Mapping[int, Any]) -> Any:
        """A node's value, given those of its sources."""
        z = self.summed(xp, node, values)
        if node.centre is not None:
            z = normalised(z, node.centre, node.spread) * node.scale + node.shift
        return ACTIVATIONS[node.activation](xp, z)

    def inputs_by_id(self, x: Sequence[Any]) -> dict[int, Any]:
        """The inputs' values, normalised if the network was calibrated."""
        if self.input_statistics:
            x = [*map(normalised, x, *self.input_statistics)]
        return dict(enumerate(x, 1))

    def forward(self, xp: Any, x: Sequence[Any], memory: dict[int, Any]) -> list[Any]:
        """The outputs, from a value for each input. A recurrent network updates `memory`."""
        values = self.inputs_by_id(x)
        for _ in range(self.sweeps):
            old = values | {n.id: memory.get(n.id, xp.zeros_like(x[0])) for n in self.nodes}
            memory.update({node.id: self.value(xp, node, old) for node in self.nodes})
        for node in self.nodes:
            values[node.id] = memory[node.id] if self.sweeps else self.value(xp, node, values)
        return map_outputs(xp, self.output_function, [values[node.id] for node in self.outputs])

    def _run(self, rows: Array, memory: dict[int, Any]) -> Array:
        if self.on_input:
            self.on_input(rows)
        with np.errstate(all="ignore"):
            return np.stack(self.forward(np, list(rows.T), memory), axis=1).astype(np.float32)

    def __call__(self, x: Any) -> Array:
        """The outputs (n, outputs) for x (n, inputs), or (outputs,) for one row. It has no past."""
        rows, is_one = as_rows(x, self.input_names)
        outputs = self._run(rows, {})
        return outputs[0] if is_one else outputs

    def activate(self, inputs: Iterable[float]) -> list[float]:
        """A list of outputs for a list of inputs. A recurrent network remembers until `reset`.

        It computes in Python's floats, and for one row is much quicker than `network(x)`.
        """
        ordered = inputs if isinstance(inputs, _ROWS) else _in_order(inputs, self.input_names)
        try:
            values = [*map(float, ordered)]
        except (TypeError, ValueError, OverflowError):
            values = []
        if len(values) != len(self.input_names):
            given = len(values) or brief(inputs)
            raise InputError(
                f"activate takes a list with a number for each input. This network has "
                f"{len(self.input_names)}, and was given {given}."
            )
        if self.on_input:
            self.on_input(as_rows([values], self.input_names)[0])
        if self._scalar is None:
            self._scalar = ScalarNetwork(self)
        return self._scalar.outputs(values, self._past)

    def reset(self) -> None:
        """Forget the past, at the start of an episode."""
        self._past = []

    def act(self, observation: Any) -> Any:
        """The action in its problem's own terms; with no such terms, the outputs."""
        x = self.problem.observe(observation) if self.problem else observation
        rows, _ = as_rows(np.reshape(x, (1, -1)), self.input_names)
        ids = [node.id for node in self.nodes] if self.sweeps else []
        past = as_numbers("memory", self._past)[:, None] if self._past else ()
        memory = dict(zip(ids, past, strict=False))
        outputs = self._run(rows, memory)[0]
        self._past = [memory[node].item() for node in ids]
        return self.problem.action(outputs) if self.problem else outputs

    def pre_update(self, x: Any) -> Network:
        """A copy whose normalising nodes are calibrated on the rows of x that have no NaN."""
        rows = as_rows(x, self.input_names)[0]
        rows = rows[~np.isnan(rows).any(axis=1)]
        if not self.normalise or not len(rows):
            raise InputError("pre_update needs a run with normalise=, and a row without NaN.")
        centres, spreads = measure(np, rows, self.normalise)
        copy = dataclasses.replace(self, input_statistics=(centres.tolist(), spreads.tolist()))
        values, nodes = copy.inputs_by_id(list(rows.T)), []
        for node in self.nodes:
            centre, spread = map(float, measure(np, self.summed(np, node, values), self.normalise))
            nodes.append(node._replace(centre=centre, spread=spread))
            values[node.id] = self.value(np, nodes[-1], values)
        return copy.with_genes(nodes, self.links)

    def with_genes(self, nodes: Sequence[Node], links: Sequence[Link]) -> Network:
        """A copy with other values in its `nodes` and `links`, and so with no fitness."""
        hidden, outputs = nodes[: len(self.hidden)], nodes[len(self.hidden) :]
        return dataclasses.replace(self, hidden=hidden, outputs=outputs, links=links, fitness=None)

    def to_dict(self) -> dict[str, Any]:
        """The genes as plain data, fit for JSON."""
        genes = {name: [each._asdict() for each in getattr(self, name)] for name in _GENES}
        fields = {name: getattr(self, name) for name in _PLAIN} | genes
        return {name: _plain(value) for name, value in fields.items()}

    @classmethod
    @checks_keywords
    def from_dict(cls, data: Mapping[str, Any], problem: Problem | None = None) -> Network:
        """What `to_dict` gave. With its `problem`, it acts in that problem's terms again."""
        try:
            fields: dict[str, Any] = {name: data[name] for name in _PLAIN}
            fields |= {name: [kind(**each) for each in data[name]] for name, kind in _GENES.items()}
            network = cls(**fields, problem=problem)
            network(np.zeros((1, len(network.input_names))))
        except (LookupError, TypeError) as error:
            raise InputError(f"This is not what to_dict() gives ({error!r}).") from None
        return network

    @checks_keywords
    def to_sympy(self, *, nodes: bool = False) -> dict[Any, Any]:
        """{symbol: expression} for each output, in terms of the inputs' symbols.

        With `nodes`, each node has an entry, in terms of the nodes before it. A recurrent network
        always has those: they are one sweep, in terms of symbols that end in "_old".
        """
        from labkit.neat.export import formulas

        return formulas.to_sympy(self, nodes)

    @checks_keywords
    def to_latex(self, decimals: int = 2) -> str:
        """An equation for each node."""
        from labkit.neat.export import formulas

        return formulas.to_latex(self, decimals)

    @checks_keywords
    def to_python(self, decimals: int = 6) -> str:
        """The source of a function `network` that needs only `math`."""
        from labkit.neat.export import formulas

        return formulas.to_python(self, decimals)

    def to_torch(self) -> Any:
        """A `torch.nn.Module` whose parameters are the weights and biases, for backpropagation."""
        from labkit.neat.export.torch_module import TorchNetwork

        return TorchNetwork(self)

    def figure(self) -> Any:
        """A layered drawing, as a matplotlib figure."""
        figures = optional_import(
            "labkit.views.neat.figures",
            purpose="A figure",
            packages="anywidget IPython ipywidgets matplotlib",
        )
        return figures.network_figure(self)

    def _repr_png_(self) -> bytes:
        png: bytes = self.figure()._repr_png_()
        return png

    def __repr__(self) -> str:
        score = "" if self.fitness is None else f", fitness {self.fitness:.4g}"
        return f"<Network of {len(self.hidden)} hidden nodes and {len(self.links)} links{score}>"
