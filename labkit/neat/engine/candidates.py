"""Genomes as plain networks: for users, and for the problems that score in Python."""

from collections.abc import Iterable, Sequence
from itertools import islice, repeat
from typing import Any, TypeAlias

import jax
import numpy as np

from labkit.core.memory import Array
from labkit.neat.engine.evaluation import calibrated_nets, statistics_of
from labkit.neat.engine.nets import Nets
from labkit.neat.engine.setup import Setup
from labkit.neat.genomes.tables import Columns, Genomes, GenomeSpec
from labkit.neat.network import Link, Network, Node
from labkit.neat.population import Population
from labkit.neat.problems.problem import Problem
from labkit.neat.substrate import CPPN_NAMES

_BLOCK = 256  # genomes that are decoded at once

Genes: TypeAlias = tuple[tuple[Node, ...], tuple[Link, ...]]  # the outputs are the first nodes


def decode(setup: Setup, problem: Problem, genome: Columns, **about: Any) -> Network:
    """The network that one genome's columns stand for. `about` are more of its fields."""
    (genes,) = _genes(setup.spec, {name: column[..., None] for name, column in genome.items()})
    return _network(setup, problem, genes, genome.get("inputs"), about)


def _genes(spec: GenomeSpec, columns: Columns) -> list[Genes]:
    """Each genome's. Only rows in use leave NumPy, and those of all genomes together."""
    nodes, links = Genomes.from_columns(columns)
    ids = np.asarray(nodes["id"])
    is_node, is_link = ids.T != 0, np.asarray(links["id"]).T != 0
    table: dict[str, Any] = {name: repeat(Node._field_defaults.get(name)) for name in Node._fields}
    table |= {name: column.T[is_node].tolist() for name, column in nodes.items()}
    for name, functions in spec.functions.items():
        table[name] = [functions[index] for index in table[name]]
    source, target, weight = (links[name].T[is_link] for name in Link._fields)
    genome, row = is_link.nonzero()[0], np.maximum(source - spec.inputs, 0)
    source_id = np.where(source < spec.inputs, source + 1, ids[row, genome])
    ends = source_id.tolist(), ids[target, genome].tolist(), weight.tolist()
    return [*zip(_rows(Node, table.values(), is_node), _rows(Link, ends, is_link), strict=True)]


def _rows(kind: Any, columns: Iterable[Any], in_use: Array) -> list[tuple[Any, ...]]:
    """The columns as named tuples, grouped by genome. `in_use` is (genomes, room)."""
    rows = map(tuple.__new__, repeat(kind), zip(*columns, strict=False))
    return [tuple(islice(rows, count)) for count in in_use.sum(axis=1).tolist()]


def _network(
    setup: Setup, problem: Problem, genes: Genes, statistics: Any, about: dict[str, Any]
) -> Network:
    spec, (nodes, links) = setup.spec, genes
    names = problem.input_names, problem.output_names
    input_names, output_names = CPPN_NAMES if setup.layout else names
    fields = {
        "input_names": input_names,
        "output_names": output_names,
        "hidden": nodes[spec.outputs :],
        "outputs": nodes[: spec.outputs],
        "links": links,
        "output_function": spec.output,
        "sweeps": spec.sweeps,
        "normalise": spec.normalise,
        "input_statistics": tuple(statistics.tolist()) if spec.normalise else None,
        **about,
    }
    if not setup.layout:
        return Network.unchecked(fields | {"problem": problem})
    network = setup.layout.network(Network.unchecked(fields), *names)
    network.problem = problem
    return network


class Candidates:
    """The genomes that are to be scored in Python. It samples the inputs that they see."""

    def __init__(
        self, setup: Setup, problem: Problem, population: Population, generation: int, seed: int
    ) -> None:
        self._setup, self._problem, self._generation = setup, problem, generation
        self._genomes, _, self._inputs = population
        self._columns, self._rng = self._genomes.columns(), np.random.default_rng(seed)
        self._indices = range(self._genomes.count)
        self._blocks: dict[int, list[Genes]] = {}  # the one that was decoded last
        self._seen: list[Array] = []
        self._sample, self._priority = np.zeros((0, setup.spec.inputs), np.float32), np.zeros(0)
        if setup.spec.normalise:
            self._columns |= jax.device_get(statistics_of(setup.with_kernel(None), population))

    def __len__(self) -> int:
        return len(self._indices)

    @property
    def samples_inputs(self) -> bool:
        """Whether it wants to know the inputs that its networks see."""
        return self._setup.resamples

    def network(self, index: int) -> Network:
        """One of them."""
        index = self._indices[index]
        block, place = divmod(index, _BLOCK)
        if block not in self._blocks:
            span = slice(block * _BLOCK, (block + 1) * _BLOCK)
            columns = {name: column[..., span] for name, column in self._columns.items()}
            self._blocks = {block: _genes(self._setup.spec, columns)}
        statistics = self._columns["inputs"][..., index] if self._setup.spec.normalise else None
        on_input = self.note_inputs if self._setup.resamples else None
        about = {"generation": self._generation, "index": index, "on_input": on_input}
        return _network(self._setup, self._problem, self._blocks[block][place], statistics, about)

    def nets(self, indices: Sequence[int]) -> Nets:
        """Some of them, to be run side by side."""
        genomes = self._genomes.only(list(indices))
        return calibrated_nets(self._setup.with_kernel(None), genomes, self._inputs)[0]

    def note_inputs(self, rows: Array) -> None:
        """Take note of inputs (rows, inputs) that a network has seen."""
        if self._setup.resamples:
            self._seen.append(np.array(rows, np.float32))
            if len(self._seen) > 1000 or len(rows) > len(self._inputs):
                self._thin()

    def _thin(self) -> None:
        """Each row draws a number, and the lowest stay."""
        rows, self._seen = np.concatenate([self._sample[:0], *self._seen]), []
        rows = rows[np.isfinite(rows).all(axis=1)]
        priority = np.concatenate([self._priority, self._rng.random(len(rows))])
        kept = np.argsort(priority)[: len(self._inputs)]
        self._sample, self._priority = np.concatenate([self._sample, rows])[kept], priority[kept]

    def next_inputs(self) -> Any:
        """The next generation's inputs for calibration: a shuffled sample, padded with NaN."""
        self._thin()
        if not len(self._sample):
            return self._inputs
        missing = len(self._inputs) - len(self._sample)
        return jax.device_put(np.pad(self._sample, ((0, missing), (0, 0)), constant_values=np.nan))
