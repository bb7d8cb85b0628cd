"""What a generation is compiled for, and how its work is cut into blocks of genomes."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from labkit.core.errors import InputError
from labkit.neat.genomes.tables import Genomes, GenomeSpec, TreeT
from labkit.neat.problems.fitting import CPPN_ACTIVATIONS
from labkit.neat.problems.problem import Kernel, Problem
from labkit.neat.settings import NEATSettings
from labkit.neat.substrate import Layout, lay_out

_ACTIVATIONS = ("tanh",)  # it fits curves better than either sigmoid, and XOR as well
_CPU_BLOCK_WORDS = 2**19  # fits the cache
_GPU_BLOCK_WORDS = 2**26  # as large as is safe
_VECTOR = 16  # genomes. Those beyond a block's last whole vector are worked on one by one.


class Setup(NamedTuple):
    """All that a generation is compiled for, beside the shapes of its arrays."""

    spec: GenomeSpec
    layout: Layout | None  # under HyperNEAT
    kernel: Kernel | None  # None if the fitness is told
    batch: int
    resamples: bool  # whether the inputs for calibration are drawn anew from those that were seen
    is_episodic: bool
    block_words: int  # how many numbers a block may work on

    @classmethod
    def of(cls, problem: Problem, settings: NEATSettings) -> Self:
        """The settings, with what they leave open taken from the problem."""
        inputs, outputs = len(problem.input_names), len(problem.output_names)
        output = settings.output or problem.output
        if output == "softmax" and outputs == 1:
            raise InputError('The softmax of one output is always 1. Use output="sigmoid".')
        activations = settings.activations or problem.activations or _ACTIVATIONS
        layout, sweeps = None, 0
        if settings.substrate:
            layout = lay_out(settings.substrate, inputs, outputs, output, settings.sweeps)
            inputs, outputs, output = 4, 1, "tanh"
            activations = settings.activations or CPPN_ACTIVATIONS
        if settings.recurrent:  # a signal crosses one link in a sweep
            sweeps = settings.sweeps or max(len(settings.hidden_layers) + 1, 2)
        spec = GenomeSpec(inputs, outputs, activations, settings.aggregations, output, sweeps)
        spec = spec._replace(response=settings.response, normalise=settings.normalise)
        resamples = bool(settings.normalise) and problem.known_inputs is None
        words = _CPU_BLOCK_WORDS if jax.default_backend() == "cpu" else _GPU_BLOCK_WORDS
        kernel, batch = problem.kernel, problem.batch
        return cls(spec, layout, kernel, batch, resamples, problem.is_episodic, words)

    def with_kernel(self, kernel: Kernel | None) -> Self:
        """For a told fitness, or for scoring champions again: with no sampling and no rounds."""
        return self._replace(kernel=kernel, resamples=False, is_episodic=False)

    def block_size(self, words: int) -> int:
        """How many genomes a block has, if each takes so many numbers."""
        size = max(1, self.block_words // words)
        return size - size % _VECTOR or size

    def words_to_run(self, rows: int, calibration_rows: int) -> int:
        """The numbers that it takes to run one genome with so many rows of nodes."""
        batch, slots = max(self.batch, calibration_rows), self.spec.inputs + rows
        if self.layout is None:
            return slots * (rows + batch)
        drawn = (self.layout.spec.inputs + self.layout.rows) * (self.layout.rows + batch)
        return drawn + slots * (rows + len(self.layout.source) + self.layout.rows)

    def for_each_child(self, breed: Callable[[Array], Genomes], parents: Genomes) -> Genomes:
        """`breed(indices)` for as many children as there are parents."""
        return in_blocks(breed, parents.count, self.block_size(8 * sum(parents.room)))


def in_blocks(work: Callable[[Array], TreeT], count: int, size: int) -> TreeT:
    """`work(indices)` over all `count` genomes, about `size` at a time.

    A block stays in a CPU's cache, and bounds the memory that is needed on the way.
    """
    blocks = math.ceil(count / size)
    if blocks == 1:
        return work(jnp.arange(count))
    size = min(size, _VECTOR * math.ceil(count / (_VECTOR * blocks)))  # even blocks

    def one_block(block: Array, results: TreeT) -> TreeT:
        first = jnp.minimum(block * size, count - size)  # the last block may overlap the one before
        write = partial(jax.lax.dynamic_update_slice_in_dim, start_index=first, axis=-1)
        written: TreeT = jax.tree.map(write, results, traced(first + jnp.arange(size)))
        return written

    traced = jax.jit(work)  # so that it is traced once, for its shapes and for the loop
    shapes = jax.eval_shape(traced, jnp.arange(size))
    blank = jax.tree.map(lambda each: jnp.zeros((*each.shape[:-1], count), each.dtype), shapes)
    results: TreeT = jax.lax.fori_loop(0, blocks, one_block, blank)
    return results
