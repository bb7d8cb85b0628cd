"""What NEAT asks of a problem, and the two kinds that wrap a user's own code."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from labkit.core import interrupts
from labkit.core.errors import InputError, LabkitError, blaming, brief, whole_number
from labkit.core.files import Saved
from labkit.core.workers import Work
from labkit.neat.nets import Nets
from labkit.neat.tables import as_numbers, default_names

if TYPE_CHECKING:
    from labkit.neat.network import Network

ASK_AND_TELL = (
    "For plain Python, use NEAT(Fitness(inputs, outputs, function)), or ask() for the networks "
    "and tell() their fitness."
)


class Scores(NamedTuple):
    """A block's fitness, and a sample of the inputs that it met, if that was asked for."""

    fitness: Array  # (genomes,)
    met: Array | None = None  # (inputs, samples, genomes); NaN is padding
    weights: Array | None = None  # (samples, genomes): how many inputs each sample stands for
    unfinished: Array | None = None  # (genomes,): whether the horizon cut an episode short


class Kernel(Protocol):
    """Scores a block inside a generation. Equal kernels share one compilation."""

    def __call__(self, nets: Nets, data: Any, key: Array, samples: int) -> Scores:
        """`key` is the same for every genome. `samples` is how many inputs each should keep."""


class Candidates(Protocol):
    """The genomes that a problem scores in Python."""

    def __len__(self) -> int: ...

    def network(self, index: int) -> Network:
        """One of them."""

    def nets(self, columns: Sequence[int]) -> Nets:
        """Some of them, to be run side by side."""

    def meet(self, rows: Any) -> None:
        """Note inputs (rows, inputs) that were met."""


class Problem:
    """A problem has a `kernel`, or else `score`."""

    name: ClassVar[str | None] = None  # in saved files
    input_names: Sequence[str]
    output_names: Sequence[str]
    output = "identity"  # the output function, unless the run's settings name one
    activations: tuple[str, ...] | None = None  # likewise
    kernel: Kernel | None = None
    retrial: Kernel | None = None  # scores champions again on fresh luck, if luck plays a part
    data: Any = ()  # arrays for the kernels
    batch = 1  # how many inputs a network is given at once
    known_inputs: Any = None  # (rows, inputs), if every genome meets the same
    can_score = True
    is_episodic = False  # whether its kernels take a horizon, in steps, as their data
    is_lucky = False  # whether it has `rescore`

    def score(self, candidates: Candidates, seed: int) -> Work[Any]:
        """The fitness of each, with a yield every few milliseconds."""
        raise NotImplementedError

    def rescore(self, candidates: Candidates, seed: int) -> Work[Any]:
        """The same on fresh luck."""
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


def _names(inputs: Any, outputs: Any) -> tuple[list[str], list[str]]:
    """From counts, or lists of names."""

    def listed(letter: str, name: str, given: Any) -> list[str]:
        if (
            isinstance(given, Iterable)
            and not isinstance(given, str)
            and (names := [*map(str, given)])
        ):
            return names
        return default_names(letter, whole_number(name, given, 1))

    ins, outs = listed("x", "inputs", inputs), listed("y", "outputs", outputs)
    if twice := [name for name, count in Counter(ins + outs).items() if count > 1]:
        raise InputError(
            f"Inputs and outputs need names of their own, but {twice[0]!r} is there twice."
        )
    return ins, outs


class Fitness(Problem):
    """A problem scored in plain Python: by `function(network)`, or through `ask` and `tell`.

    `inputs` and `outputs` are counts or lists of names. A higher fitness is better.
    """

    name = "fitness"

    def __init__(
        self,
        inputs: int | Sequence[str],
        outputs: int | Sequence[str],
        function: Callable[[Network], float] | None = None,
    ) -> None:
        if function is not None and not callable(function):
            raise InputError(f"function must take a network, and not be {brief(function)}.")
        self.input_names, self.output_names = _names(inputs, outputs)
        self._function, self.can_score = function, function is not None

    def score(self, candidates: Candidates, seed: int) -> Work[Any]:
        """Call the function on each network."""
        if self._function is None:
            raise InputError(
                "This problem has no function. ask() for the networks, and tell() their fitness."
            )
        found = []
        for index in range(len(candidates)):
            with blaming("The fitness function"), interrupts.allowed():
                given = self._function(candidates.network(index))
            if given is None or (number := as_numbers("The fitness", given, float)).size != 1:
                raise InputError(
                    f"The fitness function gave {brief(given)}. It must give one number."
                )
            found.append(number.item())
            yield
        return np.array(found)

    def dump(self, saved: Saved) -> dict[str, Any] | None:
        """The names, unless there is a function."""
        names = {"inputs": list(self.input_names), "outputs": list(self.output_names)}
        return None if self._function else names


class Traced:
    """One network inside a user's `evaluate`."""

    def __init__(self, nets: Nets, inputs: int) -> None:
        self._nets, self._inputs = nets, inputs

    def initial(self, rows: int = 1) -> Array:
        """The memory at the start of an episode, for `step` on so many rows at once."""
        return self._nets.blank(rows)

    def step(self, memory: Array, x: Any) -> tuple[Array, Array]:
        """The next memory, and the outputs for x: (inputs,) or (rows, inputs)."""
        x = jnp.asarray(x, jnp.float32)
        if x.ndim not in (1, 2) or x.shape[-1] != self._inputs:
            raise InputError(
                f"A network takes ({self._inputs},) or (rows, {self._inputs}), not {x.shape}."
            )
        memory, outputs = self._nets.step(memory, jnp.atleast_2d(x).T)
        return memory, outputs.T if x.ndim == 2 else outputs[:, 0]

    def __call__(self, x: Any) -> Array:
        """The outputs with no past."""
        return self.step(self.initial(len(jnp.atleast_2d(jnp.asarray(x)))), x)[1]


@dataclasses.dataclass(frozen=True, eq=False)
class _OwnKernel:
    problem: Any
    repeats: int

    def __call__(self, nets: Nets, data: Any, key: Array, samples: int) -> Scores:
        def one(weights: Array, nodes: dict[str, Array], key: Array) -> tuple[Array, Any]:
            network = Traced(
                dataclasses.replace(nets, weights=weights, nodes=nodes), nets.plan.inputs
            )
            return self._checked(self.problem.evaluate(network, key), nets.plan.inputs, samples)

        keys = jax.random.split(jax.random.wrap_key_data(key, impl="threefry2x32"), self.repeats)
        each = jax.vmap(jax.vmap(one, (None, None, 0)), (-1, -1, None), -1)
        try:
            fitness, met = each(nets.weights, nets.nodes, keys)
        except LabkitError:
            raise
        except Exception as error:
            title, reason = type(self.problem).__name__, str(error).partition("\n")[0]
            raise InputError(
                f"{title}.evaluate cannot be compiled. It raised {type(error).__name__}: {reason}\n"
                f"If it is otherwise right, it must use jax.numpy, and not branch "
                f"on values. {ASK_AND_TELL}"
            ) from error
        if met is None:
            return Scores(fitness.mean(axis=0))
        met = jnp.moveaxis(met.reshape(-1, *met.shape[2:]), 1, 0)
        return Scores(fitness.mean(axis=0), met, jnp.ones(met.shape[1:]))

    @staticmethod
    def _checked(answer: Any, inputs: int, samples: int) -> tuple[Array, Any]:
        fitness, met = answer if isinstance(answer, tuple) else (answer, None)
        if not isinstance(fitness, Array | np.ndarray | Real) or getattr(fitness, "size", 1) != 1:
            raise InputError(f"evaluate must give one number, not {brief(fitness)}.")
        if samples and (met is None or jnp.ndim(met) != 2 or jnp.shape(met)[1] != inputs):
            raise InputError(
                f"With normalise=, evaluate must give (fitness, the inputs that it met), those as "
                f"(rows, {inputs}) with NaN for padding."
            )
        return jnp.asarray(fitness, jnp.float32).reshape(()), met if samples else None


class Own(Problem):
    """Any object with `inputs`, `outputs` and a jittable `evaluate(network, key)`."""

    def __init__(self, problem: Any) -> None:
        if isinstance(problem, type) and not hasattr(problem, "reset"):
            raise InputError(
                f"{problem.__name__} is a class. Pass a problem: {problem.__name__}()."
            )
        if hasattr(problem, "action_space") or isinstance(problem, type):
            raise InputError("Wrap an environment: NEAT(Gym(name or function)), or Gymnax(name).")
        if missing := [n for n in ("inputs", "outputs", "evaluate") if not hasattr(problem, n)]:
            raise InputError(
                f"{brief(problem)} is not a problem: it has no {', '.join(missing)}. {ASK_AND_TELL}"
            )
        self.original = problem
        self.input_names, self.output_names = _names(problem.inputs, problem.outputs)
        self.kernel, self.batch = _OwnKernel(problem, 1), 16
        if fresh := whole_number("fresh_episodes", getattr(problem, "fresh_episodes", 0)):
            self.retrial = _OwnKernel(problem, fresh)
