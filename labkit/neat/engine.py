"""Stands between a run and the compiled code: what to build, how much room, and decoding."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from labkit.core import memory
from labkit.core.errors import InputError
from labkit.core.memory import Array
from labkit.neat.fitting import CPPN_ACTIVATIONS
from labkit.neat.generation import Build, State, calibration_of, nets_of
from labkit.neat.genomes import Genomes, Plan, first_genomes, first_size, with_room
from labkit.neat.lineage import Columns
from labkit.neat.nets import Nets
from labkit.neat.network import Link, Network, Node
from labkit.neat.problem import Problem
from labkit.neat.settings import NEATSettings
from labkit.neat.species import Species
from labkit.neat.substrate import CPPN_INPUTS, CPPN_OUTPUTS, lay_out

USUAL_ACTIVATIONS = ("tanh",)  # it fits curves better than either sigmoid, and XOR as well
_BLOCK_WORDS = {"cpu": 2**19}  # a CPU's blocks fit its cache; a GPU's are as large as is safe
_GPU_BLOCK_WORDS = 2**26
_FIRST_SPARE = 8, 24  # empty rows for nodes and links. They grow by halves, which recompiles.
_COPIES = 8  # of a population, at the worst moment of a generation


def columns_of(genomes: Genomes) -> Columns:
    """The tables under flat names, as numpy arrays."""
    return {
        f"{kind}.{name}": np.asarray(column)
        for kind, table in genomes._asdict().items()
        for name, column in table.items()
    }


def genomes_of(columns: Columns) -> Genomes:
    """The reverse."""
    nodes, links = (
        {n.partition(".")[2]: c for n, c in columns.items() if n.startswith(kind)}
        for kind in ("nodes.", "links.")
    )
    return Genomes(nodes, links)  # type: ignore[arg-type]


class Engine:
    """It has no state that changes."""

    def __init__(self, problem: Problem, settings: NEATSettings) -> None:
        self.problem, self._settings = problem, settings
        sizes = len(problem.input_names), len(problem.output_names)
        output = settings.output or problem.output
        if output == "softmax" and sizes[1] == 1:
            raise InputError('The softmax of one output is always 1. Use output="sigmoid".')
        activations = settings.activations or problem.activations or USUAL_ACTIVATIONS
        layout = None
        if settings.substrate:
            layout = lay_out(settings.substrate, *sizes, output, settings.sweeps)
            sizes, output, activations = (4, 1), "tanh", settings.activations or CPPN_ACTIVATIONS
        # A signal crosses one link in a sweep.
        sweeps = (settings.sweeps or max(len(settings.hidden_layers) + 1, 2)) * settings.recurrent
        self.plan = Plan(
            *sizes,
            activations,
            settings.aggregations,
            output,
            sweeps,
            settings.response,
            settings.normalise,
        )
        refills = bool(settings.normalise) and problem.known_inputs is None
        words = _BLOCK_WORDS.get(jax.default_backend(), _GPU_BLOCK_WORDS)
        self.scoring = Build(
            self.plan, layout, problem.kernel, problem.batch, refills, problem.is_episodic, words
        )
        self.telling = self.scoring._replace(kernel=None, refills=False, is_episodic=False)
        self.retrying = self.telling._replace(kernel=problem.retrial)
        self._first_size = first_size(self.plan, settings.hidden_layers)

    def first_state(self) -> State:
        """Refused before it is allocated, if it would not fit."""
        settings, plan, known = self._settings, self.plan, self.problem.known_inputs
        room, slots = self._room(1), min(settings.max_species, settings.population)
        rows = min(settings.calibration, len(known)) if known is not None else settings.calibration
        self._require(room, rows := rows * bool(plan.normalise))
        genomes = first_genomes(
            plan, settings.hidden_layers, settings.population, settings.limit, settings.seed
        )
        genomes, dice = with_room(genomes, room), np.random.default_rng(settings.seed)
        if known is None:
            met = dice.standard_normal((rows, plan.inputs), np.float32)
        else:
            met = known[np.sort(dice.permutation(len(known))[:rows])]
        centres, zeros = (
            jax.tree.map(lambda column: column[:, :slots], genomes),
            np.zeros(slots, np.int32),
        )
        species = Species(zeros, centres, zeros.astype(np.float32), zeros, np.int32(0))  # type: ignore[arg-type]
        state: State = jax.device_put(State(genomes, species, met))  # type: ignore[arg-type]
        return state

    def _room(self, factor: int) -> tuple[int, int]:
        nodes, links = (
            size + factor * spare
            for size, spare in zip(self._first_size, _FIRST_SPARE, strict=True)
        )
        return nodes, links

    def _require(self, room: tuple[int, int], met: int) -> None:
        settings, (nodes, links) = self._settings, room
        genome = nodes * (3 + len(self.plan.reals) + len(self.plan.functions)) + 4 * links
        words = (
            settings.population * (_COPIES * genome + 4 * settings.max_species)
            + met * self.plan.inputs * 8
        )
        words += 8 * max(self.scoring.block_words, self.scoring.words_to_run(nodes, met)) + links**2
        memory.require(
            4.0 * words,
            f"{settings.population:,} genomes with room for {nodes:,} nodes and {links:,} links",
            "Use fewer or smaller genomes. split= and add_link= set how fast they grow.",
        )

    def with_room(self, state: State, most: Sequence[int]) -> State:
        """`state`, with room for what one more generation can add to the largest genome."""
        factor, (nodes, links) = 1, state.genomes.room
        if most[0] + 1 <= nodes and most[1] + 2 <= links:
            return state
        while most[0] + 1 > (room := self._room(factor))[0] or most[1] + 2 > room[1]:
            factor += (factor + 1) // 2
        self._require(room, len(state.met))
        species = state.species._replace(centres=with_room(state.species.centres, room))
        larger: State = jax.device_put(State(with_room(state.genomes, room), species, state.met))
        return larger

    def network(self, genome: Columns, **about: Any) -> Network:
        """One genome's columns as a network."""
        plan, problem, layout = self.plan, self.problem, self.scoring.layout
        table, links = (
            {name: column.tolist() for name, column in each.items()} for each in genomes_of(genome)
        )
        for name, functions in plan.functions.items():
            table[name] = [functions[index] for index in table[name]]
        nodes = [
            Node(**dict(zip(table, row, strict=True))) for row in zip(*table.values(), strict=True)
        ]
        ids = [*range(1, plan.inputs + 1), *table["id"]]
        genes = zip(*(links[name] for name in ("id", "source", "target", "weight")), strict=True)
        network = Network(
            *(
                (CPPN_INPUTS, CPPN_OUTPUTS)
                if layout
                else (problem.input_names, problem.output_names)
            ),
            [node for node in nodes[plan.outputs :] if node.id],
            nodes[: plan.outputs],
            [
                Link(ids[source], table["id"][target], weight)
                for used, source, target, weight in genes
                if used
            ],
            plan.output,
            plan.sweeps,
            plan.normalise,
            tuple(genome["inputs"].tolist()) if plan.normalise else None,
            **about,
        )
        network = (
            layout.network(network, problem.input_names, problem.output_names)
            if layout
            else network
        )
        network.problem = problem
        return network


class Pool:
    """`Candidates` for a problem that scores in Python. It samples the inputs that they meet."""

    def __init__(self, engine: Engine, state: State, generation: int, seed: int) -> None:
        self._engine, self._state, self._generation = engine, state, generation
        self._columns, self._dice = columns_of(state.genomes), np.random.default_rng(seed)
        self._met: list[Array] = []
        self._sample, self._luck = np.zeros((0, engine.plan.inputs), np.float32), np.zeros(0)
        if engine.plan.normalise:
            nodes, inputs = calibration_of(engine.telling, state)
            self._columns |= columns_of(Genomes(nodes, {})) | {"inputs": np.asarray(inputs)}

    def __len__(self) -> int:
        return self._state.genomes.count

    def network(self, index: int) -> Network:
        """One of them."""
        genome = {name: column[..., index] for name, column in self._columns.items()}
        on_input = self.meet if self._engine.scoring.refills else None
        return self._engine.network(
            genome, generation=self._generation, index=index, on_input=on_input
        )

    def nets(self, columns: Sequence[int]) -> Nets:
        """Some of them, to be run side by side."""
        genomes = jax.tree.map(
            lambda column: np.asarray(column)[:, list(columns)], self._state.genomes
        )
        nets: Nets = nets_of(self._engine.telling, genomes, self._state.met)[0]
        return nets

    def meet(self, rows: Array) -> None:
        """Note inputs (rows, inputs) that were met."""
        if self._engine.scoring.refills:
            self._met.append(np.array(rows, np.float32))
            if len(self._met) > 1000 or len(rows) > len(self._state.met):
                self._thin()

    def _thin(self) -> None:
        """Each row draws a number, and the lowest stay."""
        rows, self._met = np.concatenate([self._sample[:0], *self._met]), []
        rows = rows[np.isfinite(rows).all(axis=1)]
        luck = np.concatenate([self._luck, self._dice.random(len(rows))])
        kept = np.argsort(luck)[: len(self._state.met)]
        self._sample, self._luck = np.concatenate([self._sample, rows])[kept], luck[kept]

    def met(self) -> Any:
        """The next generation's inputs for calibration: a shuffled sample, padded with NaN."""
        self._thin()
        if not len(self._sample):
            return self._state.met
        missing = len(self._state.met) - len(self._sample)
        return jax.device_put(np.pad(self._sample, ((0, missing), (0, 0)), constant_values=np.nan))
