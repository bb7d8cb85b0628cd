"""The genomes worth keeping: each generation's species' champions, and everyone's ancestors."""

from typing import NamedTuple, Self

import numpy as np

from labkit.core.files import Saved
from labkit.core.memory import Array

Columns = dict[str, Array]  # each ends in an axis of genomes

FIRST, ELITE, MUTANT, CROSSED = range(4)  # how a genome was born
_PRUNE_EVERY = 32  # generations


class Kept(NamedTuple):
    """Some genomes of one generation.

    Columns: "index" (sorted), "parent" (the fitter one's index), "birth", "fitness", "species",
    "champion", "inputs", and those that begin with "nodes." or "links.".
    """

    columns: Columns

    def only(self, indices: Array) -> "Kept":
        """Those with these indices, which must be sorted."""
        places = np.searchsorted(self.columns["index"], indices)
        return Kept({name: column.take(places, axis=-1) for name, column in self.columns.items()})


class Lineage:
    """Lines of descent soon merge, so an old generation keeps little more than its champions."""

    def __init__(self) -> None:
        self._generations: list[Kept] = []
        self._pruned = 0  # so many were there at the last pruning

    def add(self, kept: Kept, parents: Array) -> None:
        """Add a generation. `parents` are those of the next."""
        self._generations.append(kept)
        if len(self._generations) >= self._pruned + _PRUNE_EVERY:
            self._prune(parents)

    def _prune(self, needed: Array) -> None:
        for place in reversed(range(len(self._generations))):
            columns = self._generations[place].columns
            needed = np.union1d(needed, columns["index"][columns["champion"]])
            if len(needed) < len(columns["index"]):
                self._generations[place] = self._generations[place].only(needed)
            elif place < self._pruned:
                break
            needed = self._generations[place].columns["parent"]
        self._pruned = len(self._generations)

    def genome(self, generation: int, index: int) -> Columns | None:
        """One genome's column of each array, if it is kept."""
        columns = self._generations[generation - 1].columns
        place = np.searchsorted(columns["index"], index)
        if place == len(columns["index"]) or columns["index"][place] != index:
            return None
        return {name: column[..., place] for name, column in columns.items()}

    def dump(self, saved: Saved, parents: Array) -> None:
        """Add all generations to `saved`, side by side, with the room of the last."""
        self._prune(parents)
        every = [kept.columns for kept in self._generations]
        saved.arrays["lineage.counts"] = np.array([len(each["index"]) for each in every], np.int64)
        for name, last in every[-1].items() if every else ():
            joined = np.zeros((*last.shape[:-1], saved.arrays["lineage.counts"].sum()), last.dtype)
            start = 0
            for column in (each[name] for each in every):
                joined[(*map(slice, column.shape[:-1]), slice(start, start + column.shape[-1]))] = (
                    column
                )
                start += column.shape[-1]
            saved.arrays[f"lineage.kept.{name}"] = joined

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        """What `dump` added."""
        lineage, ends = cls(), np.cumsum(saved.arrays["lineage.counts"]).tolist()
        joined = saved.group("lineage.kept")
        lineage._generations = [
            Kept({name: column[..., start:end] for name, column in joined.items()})
            for start, end in zip([0, *ends], ends, strict=False)
        ]
        lineage._pruned = len(ends)
        return lineage
