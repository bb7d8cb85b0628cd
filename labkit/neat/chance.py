"""Random numbers as hashes of (seed, generation, purpose, row, genome).

They cost a fraction of JAX's own, need no state, and don't depend on a table's room or on how the
population is cut into blocks.
"""

import math
import zlib
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def mix(word: Any) -> Any:
    """Scrambles uint32 words, one to one. The constants are Chris Wellons's "lowbias32"."""
    word = (word ^ (word >> 16)) * np.uint32(0x7FEB352D)
    word = (word ^ (word >> 15)) * np.uint32(0x846CA68B)
    return word ^ (word >> 16)


def key_for(seed: int, generation: int) -> Any:
    """(3, 2) uint32: a generation's keys for scoring, for breeding, and for scoring again."""
    return np.random.SeedSequence([seed, generation]).generate_state(6).reshape(3, 2)


class Dice(NamedTuple):
    """Draws for some genomes. Each purpose has its own stream, so use a name only once."""

    key: Array  # (2,) uint32
    columns: Array  # (genomes,)

    def bits(self, purpose: str, rows: int | None = None) -> Array:
        """uint32, as (genomes,) or (rows, genomes)."""
        own = mix(self.columns.astype(jnp.uint32) + self.key[0])
        stream = self.key[1] + np.uint32(zlib.crc32(purpose.encode()))
        if rows is not None:
            stream, own = mix(stream + jnp.arange(rows, dtype=jnp.uint32))[:, None], own[None]
        words: Array = mix(own ^ stream)
        return words

    def uniform(self, purpose: str, rows: int | None = None) -> Array:
        """Strictly between 0 and 1."""
        return (
            (self.bits(purpose, rows) >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5
        ) * 2.0**-23

    def normal(self, purpose: str, rows: int | None = None) -> Array:
        """From N(0, 1)."""
        return math.sqrt(2) * jax.lax.erf_inv(2 * self.uniform(purpose, rows) - 1)

    def below(self, purpose: str, limit: Any, rows: int | None = None) -> Array:
        """A whole number from 0 up to `limit`; 0 where that is 0."""
        size = jnp.asarray(limit, jnp.int32)
        drawn = (self.uniform(purpose, rows) * size.astype(jnp.float32)).astype(jnp.int32)
        return jnp.clip(drawn, 0, jnp.maximum(size - 1, 0))
