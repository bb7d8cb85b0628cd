"""What NEAT asks of a problem, and the problem that is scored in plain Python."""

from __future__ import annotations

import inspect
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from jax import Array

from labkit.core.errors import InputError, blaming, brief, checks_keywords, whole_number
from labkit.core.files import Saved
from labkit.core.processes import interrupts
from labkit.core.processes.workers import Work, Workers, check_workers
from labkit.neat.engine.nets import Nets
from labkit.neat.problems.parallel import NoteInputs, Parallel
from labkit.neat.problems.tables import as_numbers, default_names

if TYPE_CHECKING:
    from labkit.neat.engine.candidates import Candidates
    from labkit.neat.network import Network

saved_problems: dict[str, type[Problem]] = {}  # by the name that a saved file holds


class Scores(NamedTuple):
    """A block's fitness, and a sample of the inputs that it saw, if that was asked for."""

    fitness: Array  # (genomes,)
    seen: Array | None = None  # (inputs, samples, genomes); NaN is padding
    weights: Array | None = None  # (samples, genomes): how many inputs each sample stands for
    unfinished: Array | None = None  # (genomes,): whether the horizon cut an episode short


# Scores a block inside a generation, from (nets, data, key, samples). The key is the same for every
# genome, and `samples` is how many inputs each should keep. Equal kernels share one compilation.
Kernel: TypeAlias = Callable[[Nets, Any, Array, int], Scores]


class Problem:
    """What networks are scored on. A subclass names its inputs and outputs, and has `score`.

    One that is compiled into the generation has a `kernel` instead. To travel in saved files, it is
    declared as `class Mine(Problem, saved_as="mine")`, and has `dump`.
    """

    name: ClassVar[str | None] = None  # in saved files
    input_names: Sequence[str]
    output_names: Sequence[str]
    output = "identity"  # the output function, unless the run's settings name one
    activations: tuple[str, ...] | None = None  # likewise
    kernel: Kernel | None = None
    rescore_kernel: Kernel | None = None  # scores champions again, if luck plays a part
    data: Any = ()  # arrays for the kernels
    batch = 1  # how many inputs a network is given at once
    known_inputs: Any = None  # (rows, inputs), if every genome sees the same
    can_score = True  # False if the fitness can only be told
    is_episodic = False  # whether its kernels take a horizon, in steps, as their data
    can_rescore = False  # whether it has `rescore`

    def __init_subclass__(cls, saved_as: str | None = None, **more: Any) -> None:
        super().__init_subclass__(**more)
        if saved_as:
            holder = saved_problems.get(saved_as, cls)  # of the same name if a cell is run again
            if (holder.__module__, holder.__name__) != (cls.__module__, cls.__name__):
                raise InputError(f"saved_as={saved_as!r} is taken by {holder.__name__}.")
            cls.name, saved_problems[saved_as] = saved_as, cls

    def score(self, candidates: Candidates, seed: int) -> Work[Any]:
        """The fitness of each, with a yield every few milliseconds."""
        raise NotImplementedError

    def rescore(self, candidates: Candidates, seed: int) -> Work[Any]:
        """The same on fresh episodes, for would-be champions."""
        raise NotImplementedError

    def observe(self, observation: Any) -> Any:
        """An observation as a network's inputs."""
        return observation

    def action(self, outputs: Any) -> Any:
        """A network's outputs (outputs,) as an action."""
        return outputs

    def dump(self, saved: Saved) -> dict[str, Any] | None:
        """What `restore` needs beside any arrays that it adds; None if this is the user's code."""
        return None

    @classmethod
    def restore(cls, data: dict[str, Any], saved: Saved) -> Self:
        """What `dump` stored."""
        return cls(**data)


def checked_names(inputs: Any, outputs: Any) -> tuple[list[str], list[str]]:
    """The names of inputs and outputs, from counts or lists of names."""

    def listed(letter: str, name: str, given: Any) -> list[str]:
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        names = [*map(str, given)] if is_list else []
        return names or default_names(letter, whole_number(name, given, 1))

    ins, outs = listed("x", "inputs", inputs), listed("y", "outputs", outputs)
    if twice := [name for name, count in Counter(ins + outs).items() if count > 1]:
        raise InputError(
            f"Inputs and outputs need names of their own, but {twice[0]!r} is there twice."
        )
    return ins, outs


class Fitness(Parallel, Problem, saved_as="fitness"):
    """A problem scored in plain Python: by `function(network)`, or through `ask` and `tell`.

    `inputs` and `outputs` are counts or lists of names. A higher fitness is better. `workers` is a
    number of processes, or an Executor, to call copies of the function in.
    """

    @checks_keywords
    def __init__(
        self,
        inputs: int | Sequence[str],
        outputs: int | Sequence[str],
        function: Callable[[Network], float] | None = None,
        *,
        workers: Workers = 1,
    ) -> None:
        if function is not None and not callable(function):
            raise InputError(f"function must take a network, and not be {brief(function)}.")
        if function is not None and _needed_arguments(function) > 1:
            raise InputError(
                "The fitness function takes one network, and returns its fitness. In place of "
                "neat-python's eval_genomes(genomes, config), give the body of its loop."
            )
        self.input_names, self.output_names = checked_names(inputs, outputs)
        self._function, self.can_score = function, function is not None
        self._workers = check_workers(workers)
        if function is None and self._workers != 1:
            raise InputError("workers= needs a function to call. With ask(), the loop is yours.")

    def score(self, candidates: Candidates, seed: int) -> Work[Any]:
        """Call the function on each network."""
        if self._function is None:
            raise InputError(
                "This problem has no function. ask() for the networks, and tell() their fitness."
            )
        networks = map(candidates.network, range(len(candidates)))
        size = math.ceil(len(candidates) / self._shard_count())
        return np.array((yield from self._spread(self._call, networks, size, candidates)))

    def _call(self, networks: Iterable[Network], note: NoteInputs | None) -> Work[list[float]]:
        assert self._function is not None
        found = []
        for network in networks:
            network.on_input = note
            with blaming("The fitness function"), interrupts.allowed():
                given = self._function(network)
            found.append(given if isinstance(given, float) else _one_number(given))
            yield
        return found

    def dump(self, saved: Saved) -> dict[str, Any] | None:
        """The names, unless there is a function."""
        names = {"inputs": list(self.input_names), "outputs": list(self.output_names)}
        return None if self._function else names


def _needed_arguments(function: Callable[..., Any]) -> int:
    """Of a plain function. Other callables may have no signature, and count as taking one."""
    if not inspect.isfunction(function):
        return 1
    return function.__code__.co_argcount - len(function.__defaults__ or ())


def _one_number(given: Any) -> float:
    number = as_numbers("The fitness", given, float)
    if given is None or number.size != 1:
        raise InputError(f"The fitness function gave {brief(given)}. It must give one number.")
    return float(number.item())
