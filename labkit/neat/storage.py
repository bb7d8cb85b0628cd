"""A run's problem and population, in a saved file."""

from typing import Any

import jax
import numpy as np

from labkit.core.errors import InputError
from labkit.core.files import Saved
from labkit.neat.cartpole import CartPole
from labkit.neat.engine import Engine, columns_of, genomes_of
from labkit.neat.fitting import FunctionFit
from labkit.neat.generation import State
from labkit.neat.gym import Gym
from labkit.neat.gymnax import Gymnax
from labkit.neat.problem import Fitness, Problem
from labkit.neat.species import Species

_PROBLEMS = {kind.name: kind for kind in (FunctionFit, CartPole, Fitness, Gym, Gymnax)}
_SPECIES = ("id", "record", "idle", "births")


def _sizes(problem: Problem) -> list[int]:
    return [len(problem.input_names), len(problem.output_names)]


def _functions(engine: Engine) -> dict[str, Any]:
    return {"activations": list(engine.plan.activations), "output": engine.plan.output}


def dump_problem(engine: Engine) -> Saved:
    """A start for a run's file. A subclass of one of our problems is the user's code."""
    saved, problem = Saved(), engine.problem
    arguments = problem.dump(saved) if type(problem) in _PROBLEMS.values() else None
    stored = None if arguments is None else {"name": problem.name, "arguments": arguments}
    saved.data |= {
        "problem": stored,
        "needs": [] if stored else ["problem"],
        "sizes": _sizes(problem),
        "functions": _functions(engine),
    }
    return saved


def restore_problem(saved: Saved, given: Any) -> Any:
    """The problem that is given, or else the file's own."""
    stored = saved.data["problem"]
    return _PROBLEMS[stored["name"]].restore(stored["arguments"], saved) if given is None else given


def check_problem(saved: Saved, engine: Engine) -> None:
    """Refuse a problem that the genomes don't fit."""
    if (sizes := saved.data["sizes"]) != _sizes(engine.problem):
        raise InputError(
            f"its networks have {sizes[0]} inputs and {sizes[1]} outputs, unlike this problem."
        )
    if (functions := saved.data["functions"]) != _functions(engine):
        raise InputError(
            f"its networks use {functions}, and this problem asks for {_functions(engine)}."
        )


def dump_state(state: State, saved: Saved) -> None:
    """Add the generation that is yet to be scored."""
    for group, genomes in (("genomes", state.genomes), ("centres", state.species.centres)):
        saved.arrays |= {f"{group}.{name}": column for name, column in columns_of(genomes).items()}
    saved.arrays |= {
        f"species.{name}": np.asarray(getattr(state.species, name)) for name in _SPECIES
    }
    saved.arrays["met"] = np.asarray(state.met)


def restore_state(saved: Saved) -> State:
    """What `dump_state` added."""
    species: dict[str, Any] = saved.group("species") | {
        "centres": genomes_of(saved.group("centres"))
    }
    met: Any = saved.arrays["met"]
    state: State = jax.device_put(
        State(genomes_of(saved.group("genomes")), Species(**species), met)
    )
    return state
