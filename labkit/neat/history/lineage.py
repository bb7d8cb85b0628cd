"""The genomes worth keeping: each generation's species' champions, and everyone's ancestors."""

import copy
from itertools import pairwise

import numpy as np

from labkit.core.errors import InputError
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.neat.genomes.tables import Columns, Genomes
from labkit.neat.history.records import Champion
from labkit.neat.population import Outcome

FIRST, ELITE, MUTANT, CROSSED = range(4)  # how a genome was born
_PRUNE_EVERY = 32  # generations


def _take(columns: Columns, places: Array) -> Columns:
    return {name: column.take(places, axis=-1) for name, column in columns.items()}


class Lineage:
    """Keeps the genomes that an ancestry may need. Lines of descent soon merge, so those are few.

    Beside its genes and statistics, a genome has the columns "index" (sorted), "parent" (the fitter
    one's index), "birth", "fitness", "species" and "champion".
    """

    def __init__(self, count: int) -> None:
        self._generations: list[Columns] = []
        self._pruned = 0  # so many were there at the last pruning
        # Of the generation that is yet to be scored:
        self.births: Columns = {
            "parent": np.zeros(count, "i4"),
            "birth": np.full(count, FIRST, "i1"),
        }

    def add(self, genomes: Genomes, outcome: Outcome, fitness: Array) -> None:
        """Keep a generation's champions of species, and the parents of the next."""
        fitter, mate, is_elite = outcome.parents
        is_champion = np.zeros(len(fitness), bool)
        is_champion[outcome.champions[outcome.species > 0]] = True
        is_wanted = is_champion.copy()
        is_wanted[fitter] = True
        index = np.flatnonzero(is_wanted)
        columns = genomes.columns() | outcome.scores.statistics | self.births
        kept = _take(columns | {"fitness": fitness, "champion": is_champion}, index)
        kept |= {"index": index, "species": outcome.species[outcome.slot[index]]}
        self._generations.append(kept)
        birth = np.where(is_elite, ELITE, np.where(fitter == mate, MUTANT, CROSSED))
        self.births = {"parent": fitter, "birth": birth.astype("i1")}
        if len(self._generations) >= self._pruned + _PRUNE_EVERY:
            self._prune()

    def _prune(self) -> None:
        needed = self.births["parent"]
        for place in reversed(range(len(self._generations))):
            kept = self._generations[place]
            needed = np.union1d(needed, kept["index"][kept["champion"]])
            if len(needed) < len(kept["index"]):
                self._generations[place] = _take(kept, np.searchsorted(kept["index"], needed))
            elif place < self._pruned:
                break
            needed = self._generations[place]["parent"]
        self._pruned = len(self._generations)

    def copy(self) -> "Lineage":
        """One that goes its own way. The two share their columns, which never change."""
        other = copy.copy(self)
        other._generations = list(self._generations)
        return other

    def genome(self, generation: int, index: int) -> Columns:
        """One genome's part of each column; no columns if it is not kept."""
        kept = self._generations[generation - 1]
        place = np.searchsorted(kept["index"], index)
        if place == len(kept["index"]) or kept["index"][place] != index:
            return {}
        return {name: column[..., place] for name, column in kept.items()}

    def dump(self, saved: Saved) -> None:
        """Add all generations to `saved`, side by side, with the room of the last."""
        self._prune()
        counts = np.array([len(kept["index"]) for kept in self._generations], np.int64)
        saved.arrays["lineage.counts"] = counts
        saved.arrays |= {f"births.{name}": column for name, column in self.births.items()}
        for name, last in self._generations[-1].items() if self._generations else ():
            joined = np.zeros((*last.shape[:-1], counts.sum()), last.dtype)
            for kept, span in zip(self._generations, _spans(counts), strict=True):
                joined[(*map(slice, kept[name].shape[:-1]), span)] = kept[name]
            saved.arrays[f"lineage.kept.{name}"] = joined
        for table in ("lineage.kept.nodes", "lineage.kept.links"):
            columns = saved.group(table)
            for column in columns.values():  # empty rows hold noise, which would not compress
                column[columns["id"] == 0] = 0

    def restore(self, saved: Saved) -> None:
        """Take up what `dump` added."""
        joined = saved.group("lineage.kept")
        self._generations = [
            {name: column[..., span] for name, column in joined.items()}
            for span in _spans(saved.arrays["lineage.counts"])
        ]
        self._pruned, self.births = len(self._generations), saved.group("births")

    def check(self, champion: Champion) -> None:
        """Refuse a lineage from a file in which a genome's parent, or the champion, is missing."""
        for parents, children in pairwise([*self._generations, self.births]):
            is_sorted = np.all(np.diff(parents["index"]) > 0)
            if not (is_sorted and np.isin(children["parent"], parents["index"]).all()):
                raise InputError("its genomes and their parents do not form a tree.")
        if champion.generation and not self.genome(champion.generation, champion.genome):
            raise InputError("its champion is a genome that its family tree lacks.")


def _spans(counts: Array) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(counts).tolist()])]
