"""What a fork needs of a past generation, to evolve the later ones again."""

from typing import NamedTuple

import jax

from labkit.neat.history.lineage import Lineage
from labkit.neat.population import Population

_WITH_LINEAGE = 12  # a keyframe's size in populations, as it holds ancestors that are pruned later


class Keyframe(NamedTuple):
    """The genomes that are to be scored next, and their ancestors."""

    population: Population
    lineage: Lineage

    def size(self) -> int:
        """In bytes, roughly."""
        return _WITH_LINEAGE * sum(each.nbytes for each in jax.tree.leaves(self.population))
