"""What is noted about each generation."""

import math
from typing import Any, NamedTuple

import numpy as np

from labkit.core.files import Saved
from labkit.core.memory import Array, Log
from labkit.neat.population import Outcome


class Generation(NamedTuple):
    """One step of a run. The figures of fitness leave out what is not finite."""

    step: int
    best_fitness: float
    least_fitness: float
    mean_fitness: float
    fitness_spread: float  # the standard deviation
    valid: int  # how many scores were finite
    species_sizes: dict[int, int]  # by id
    hidden_nodes: float  # the mean of all genomes
    links: float
    champion_fitness: float  # of the best network so far


class Champion(NamedTuple):
    """Where the best network so far is."""

    fitness: float = -math.inf
    generation: int = 0  # 0 if there is none
    genome: int = 0


_FIGURES = tuple(name for name in Generation._fields[1:] if name != "species_sizes")


class Records:
    """A row for each generation: its figures, the champion so far, and each species' best."""

    def __init__(self, slots: int) -> None:
        fields: list[Any] = [(name, "i8" if name == "valid" else "f8") for name in _FIGURES]
        fields += [("born", "i8"), ("index", "i8")]
        fields += [(name, "i4", (slots,)) for name in ("species", "sizes", "leaders")]
        self._log = Log(np.zeros(0, [*fields, ("scores", "f8", (slots,))]))
        self._rescored: dict[int, float] = {}  # by step: its champion's fitness on a new problem

    def __len__(self) -> int:
        return len(self._log)

    def add(self, outcome: Outcome, fitness: Array, outputs: int, champion: Champion) -> None:
        """Note a generation."""
        valid, (nodes, links) = fitness[np.isfinite(fitness)], outcome.total / len(fitness)
        figures = [math.nan] * 4
        if len(valid):
            with np.errstate(over="ignore", invalid="ignore"):
                figures = [valid.max(), valid.min(), valid.mean(), valid.std()]
        sizes = np.bincount(outcome.slot, minlength=len(outcome.species))
        by_slot = outcome.species, sizes, outcome.champions, fitness[outcome.champions]
        self._log.room(1)[0] = (*figures, len(valid), nodes - outputs, links, *champion, *by_slot)
        self._log.keep(1)

    def truncate(self, step: int) -> None:
        """Forget the generations after `step`."""
        self._log.truncate(step)
        self._rescored = {at: fitness for at, fitness in self._rescored.items() if at <= step}

    def rescore_champion(self, fitness: float) -> None:
        """Give the latest champion another fitness to defend. Its generation's row stays."""
        self._rescored[len(self)] = fitness

    def champion(self, step: int) -> Champion:
        """The champion after `step`."""
        if not step:
            return Champion()
        row = self._log.rows[step - 1]
        fitness = self._rescored.get(step, float(row["champion_fitness"]))
        return Champion(fitness, int(row["born"]), int(row["index"]))

    def leaders(self, step: int) -> dict[int, int]:
        """By species' id, the index of its best genome; the best first."""
        row = self._log.rows[step - 1]
        order = best_first(row["scores"])
        return {int(row["species"][s]): int(row["leaders"][s]) for s in order if row["species"][s]}

    def generation(self, step: int) -> Generation:
        """One row as a record."""
        row = self._log.rows[step - 1]
        figures = {name: row[name].item() for name in _FIGURES}
        return Generation(step, species_sizes=_sizes(row), **figures)

    def columns(self) -> dict[str, Array]:
        """All rows as fresh columns."""
        rows = self._log.rows
        columns = {name: rows[name].copy() for name in _FIGURES}
        columns["step"] = np.arange(1, len(rows) + 1)
        columns["species_sizes"] = np.array([*map(_sizes, rows)], object)
        return {name: columns[name] for name in Generation._fields}

    def dump(self, saved: Saved) -> None:
        """Add the rows to `saved`."""
        saved.put_records("records", self._log.rows)
        saved.data["rescored"] = list(self._rescored.items())

    def restore(self, saved: Saved) -> None:
        """Take up what `dump` added."""
        self._log = Log(saved.records("records", self._log.rows.dtype))
        self._rescored = dict(saved.data.get("rescored", ()))


def best_first(fitness: Array) -> Array:
    """The indices in order of fitness. What is not finite comes last."""
    return np.argsort(np.where(np.isfinite(fitness), -fitness, np.inf), kind="stable")


def _sizes(row: Any) -> dict[int, int]:
    pairs = zip(row["species"].tolist(), row["sizes"].tolist(), strict=True)
    return dict(sorted(pair for pair in pairs if pair[0]))
