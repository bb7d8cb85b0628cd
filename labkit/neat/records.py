"""What is noted about each generation, and about a genome's ancestors."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from labkit.core.files import Saved
from labkit.core.memory import Array, Log
from labkit.neat.generation import Outcome
from labkit.neat.lineage import CROSSED, ELITE, Lineage
from labkit.neat.network import Link, Network, Node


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


_FIGURES = tuple(name for name in Generation._fields[1:] if name != "species_sizes")


def _row_type(slots: int) -> np.dtype[Any]:
    figures = [(name, "i8" if name == "valid" else "f8") for name in _FIGURES]
    by_slot = [(name, "i4", (slots,)) for name in ("species", "sizes", "leaders")]
    return np.dtype(
        [*figures, ("born", "i8"), ("index", "i8"), *by_slot, ("scores", "f8", (slots,))]
    )


class Records:
    """A row for each generation. `born` and `index` say where the champion so far is."""

    def __init__(self, slots: int) -> None:
        self._log = Log(np.zeros(0, _row_type(slots)))

    def __len__(self) -> int:
        return len(self._log)

    def add(
        self, outcome: Outcome, fitness: Array, outputs: int, champion: tuple[int, int, float]
    ) -> None:
        """Note a generation."""
        valid, (nodes, links) = fitness[np.isfinite(fitness)], outcome.sizes[0] / len(fitness)
        with np.errstate(over="ignore", invalid="ignore"):
            figures = (
                (valid.max(), valid.min(), valid.mean(), valid.std())
                if len(valid)
                else [math.nan] * 4
            )
        sizes = np.bincount(outcome.slot, minlength=len(outcome.species))
        by_slot = outcome.species, sizes, outcome.champions, fitness[outcome.champions]
        self._log.room(1)[0] = (
            *figures,
            len(valid),
            nodes - outputs,
            links,
            champion[2],
            *champion[:2],
            *by_slot,
        )
        self._log.keep(1)

    def champion(self, step: int) -> tuple[int, int, float]:
        """Its generation, index and fitness after `step`. The generation is 0 if there is none."""
        if not step:
            return 0, 0, -math.inf
        row = self._log.rows[step - 1]
        return int(row["born"]), int(row["index"]), float(row["champion_fitness"])

    def leaders(self, step: int) -> list[tuple[int, int]]:
        """Each species' id and the index of its best genome, the best first."""
        row = self._log.rows[step - 1]
        order = np.argsort(
            np.where(np.isfinite(row["scores"]), -row["scores"], math.inf), kind="stable"
        )
        return [
            (int(row["species"][s]), int(row["leaders"][s])) for s in order if row["species"][s]
        ]

    def generation(self, step: int) -> Generation:
        """One row as a record."""
        row = self._log.rows[step - 1]
        return Generation(
            step, species_sizes=_sizes(row), **{name: row[name].item() for name in _FIGURES}
        )

    def columns(self) -> dict[str, Array]:
        """All rows as fresh columns."""
        rows = self._log.rows
        made = {
            "step": np.arange(1, len(rows) + 1),
            "species_sizes": np.array([*map(_sizes, rows)], object),
        }
        return {
            name: made[name] if name in made else rows[name].copy() for name in Generation._fields
        }

    def dump(self, saved: Saved) -> None:
        """Add the rows to `saved`."""
        saved.put_records("records", self._log.rows)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        """What `dump` added."""
        records = cls(slots := saved.arrays["records.species"].shape[1])
        records._log = Log(saved.records("records", _row_type(slots)))
        return records


def _sizes(row: Any) -> dict[int, int]:
    pairs = zip(row["species"].tolist(), row["sizes"].tolist(), strict=True)
    return dict(sorted(pair for pair in pairs if pair[0]))


class Ancestor(NamedTuple):
    """A genome on a line of descent, and how it differs from its fitter parent."""

    network: Network
    crossed: bool  # whether it had a second parent
    added_nodes: list[Node]
    dropped_nodes: list[Node]
    added_links: list[Link]
    dropped_links: list[Link]
    changes: list[str]  # all of that in words, and what happened to numbers and functions

    def __repr__(self) -> str:
        network, changes = self.network, "; ".join(self.changes)
        return f"<Generation {network.generation}, fitness {network.fitness:.4g}: {changes}>"


def ancestry(
    lineage: Lineage, network_of: Callable[[int, int], Network], generation: int, index: int
) -> list[Ancestor]:
    """A genome's line, oldest first. An elite is its parent again, and is left out."""
    line: list[tuple[Network, bool]] = []
    for step in range(generation, 0, -1):
        genome = lineage.genome(step, index)
        assert genome is not None
        if genome["birth"] != ELITE:
            line.insert(0, (network_of(step, index), bool(genome["birth"] == CROSSED)))
        index = int(genome["parent"])
    first = Ancestor(line[0][0], False, [], [], [], [], ["one of the first generation"])
    return [first, *(_compared(old[0], *new) for old, new in pairwise(line))]


def _compared(parent: Network, child: Network, crossed: bool) -> Ancestor:
    old, new = parent.cppn or parent, child.cppn or child
    names = old.names | new.names
    old_nodes, new_nodes = ({node.id: node for node in each.nodes} for each in (old, new))
    old_links, new_links = ({link[:2]: link for link in each.links} for each in (old, new))
    added, dropped = (
        [a[k] for k in a if k not in b] for a, b in ((new_nodes, old_nodes), (old_nodes, new_nodes))
    )
    linked, cut = (
        [a[k] for k in a if k not in b] for a, b in ((new_links, old_links), (old_links, new_links))
    )

    def arrow(ends: tuple[int, ...]) -> str:
        return f"{names[ends[0]]} → {names[ends[1]]}"

    words, told = [f"dropped the node {names[node.id]}" for node in dropped], set()
    for node in added:
        for source, target in old_links:
            if (halves := {(source, node.id), (node.id, target)}) <= new_links.keys():
                words.append(f"split {arrow((source, target))} with {names[node.id]}")
                told |= {(source, target), *halves}
                break
    told |= {link[:2] for link in cut for node in dropped if node.id in link[:2]}
    words += [f"dropped {arrow(link[:2])}" for link in cut if link[:2] not in told]
    words += [f"added {arrow(link[:2])}" for link in linked if link[:2] not in told]
    shared = [(old_nodes[k], node) for k, node in new_nodes.items() if k in old_nodes]
    for field in ("activation", "aggregation"):
        words += [
            f"{names[b.id]} became {getattr(b, field)}"
            for a, b in shared
            if getattr(a, field) != getattr(b, field)
        ]
    moves = [(f"{names[a.id]}'s bias", a.bias, b.bias) for a, b in shared]
    moves += [
        (arrow(k), old_links[k].weight, link.weight)
        for k, link in new_links.items()
        if k in old_links
    ]
    if moves := [move for move in moves if move[1] != move[2]]:
        name, before, after = max(moves, key=lambda move: abs(move[2] - move[1]))
        count = f"{len(moves)} numbers changed, most of all " * (len(moves) > 1)
        words.append(f"{count}{name}: {before:.2f} to {after:.2f}".replace(" -", " −"))
    return Ancestor(
        child, crossed, added, dropped, linked, cut, words or ["no weight or link changed"]
    )
