"""A run's problem and population, in a saved file."""

from typing import Any

import jax
import numpy as np

from labkit.core.errors import InputError
from labkit.core.files import Saved
from labkit.neat.genomes.tables import Genomes, GenomeSpec
from labkit.neat.population import Population, Species
from labkit.neat.problems.problem import Problem, saved_problems
from labkit.neat.problems.tables import check_places

# Each field of `Species`, with its name in a file.
_SPECIES = {"id": "id", "record": "record", "stagnation": "idle", "founded": "births"}
COMPRESSED = "lineage", "records"  # the groups of arrays that grow with each generation


def _needs_of_genomes(problem: Problem, spec: GenomeSpec) -> dict[str, Any]:
    return {
        "sizes": [len(problem.input_names), len(problem.output_names)],
        "names": [list(problem.input_names), list(problem.output_names)],
        "functions": {"activations": list(spec.activations), "output": spec.output},
    }


def dump_problem(problem: Problem, spec: GenomeSpec, saved: Saved) -> None:
    """Add the problem, or else note that it is the user's code and must be passed again."""
    arguments = problem.dump(saved) if type(problem) in saved_problems.values() else None
    stored = None if arguments is None else {"name": problem.name, "arguments": arguments}
    saved.data |= {"problem": stored, "needs": [] if stored else ["problem"]}
    saved.data |= _needs_of_genomes(problem, spec)


def restore_problem(saved: Saved) -> Problem:
    """The file's own problem."""
    name, arguments = saved.data["problem"]["name"], saved.data["problem"]["arguments"]
    if name not in saved_problems:
        raise InputError(f"its problem is a {name!r}. Define that class first, or pass problem=.")
    return saved_problems[name].restore(arguments, saved)


def check_problem(problem: Problem, spec: GenomeSpec, saved: Saved) -> None:
    """Refuse a problem that the genomes don't fit."""
    sizes, functions = saved.data["sizes"], saved.data["functions"]
    new = _needs_of_genomes(problem, spec)
    if sizes != new["sizes"]:
        raise InputError(
            f"its networks have {sizes[0]} inputs and {sizes[1]} outputs, unlike this problem."
        )
    for own, wanted in zip(saved.data.get("names", ()), new["names"], strict=False):
        check_places("its networks have", own, wanted)
    if functions != new["functions"]:
        raise InputError(
            f"its networks use {functions}, and this problem asks for {new['functions']}."
        )


def dump_population(population: Population, saved: Saved) -> None:
    """Add the generation that is yet to be scored."""
    genomes, species, inputs = population
    for group, each in (("genomes", genomes), ("centres", species.representatives)):
        saved.arrays |= {f"{group}.{name}": column for name, column in each.columns().items()}
    for field, name in _SPECIES.items():
        saved.arrays[f"species.{name}"] = np.asarray(getattr(species, field))
    saved.arrays["met"] = np.asarray(inputs)


def restore_population(saved: Saved) -> Population:
    """What `dump_population` added."""
    genomes, representatives = (
        Genomes.from_columns(saved.group(n)) for n in ("genomes", "centres")
    )
    fields: Any = {field: saved.arrays[f"species.{name}"] for field, name in _SPECIES.items()}
    species = Species(representatives=representatives, **fields)
    return Population(*jax.device_put((genomes, species, saved.arrays["met"])))
