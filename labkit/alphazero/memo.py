"""Spares the network the positions that a shard has just met: a third of them on a small board."""

from typing import Any

import numpy as np

from labkit.core.jit import kernel, prefetch
from labkit.core.memory import Array
from labkit.games.compiled import Positions
from labkit.search.evaluation import Evaluator

_ROWS_PER_GAME = 64
_ENTRY = np.dtype([("key", "u8"), ("row", "i8")])
_ODD = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _look_up(words: Array, table: Array, used: int, rows: Array, new: Array) -> int:
    """Find each state's row of answers, or give it the next one. Returns how many are new.

    words: (batch, words); table: (a power of two,) _ENTRY; rows, new: (batch,), where `new` lists
    the states to ask about. A state is known by a hash of 64 bits.
    """
    mask, count = np.uint64(len(table) - 1), 0
    keys = rows.view(np.uint64)
    for i in range(len(words)):
        key = _ODD
        for word in words[i]:
            key = (key ^ np.uint64(word)) * _ODD
            key ^= key >> np.uint64(32)
        keys[i] = key
        prefetch(table, key & mask)
    for i in range(len(words)):
        entry = table[keys[i] & mask]
        if entry["key"] != keys[i]:
            entry["key"], entry["row"], new[count] = keys[i], used + count, i
            count += 1
        rows[i] = entry["row"]
    return count


class Memo:
    """An evaluator of a built-in game's states that remembers its latest answers."""

    def __init__(self, evaluator: Evaluator, games: int, actions: int) -> None:
        size = 1 << (games * _ROWS_PER_GAME - 1).bit_length()
        self._evaluator, self._used = evaluator, 0
        self._table = np.zeros(2 * size, _ENTRY)
        self._priors, self._values = np.empty((size, actions), np.float32), np.empty(size)

    def __call__(self, states: Any) -> tuple[Array, Array]:
        """Evaluate a batch of at most `games` states."""
        if self._used + len(states) > len(self._values):
            self._table["key"], self._used = 0, 0
        rows, new = np.empty((2, len(states)), np.int64)
        if count := _look_up(states.words, self._table, self._used, rows, new):
            fresh = slice(self._used, self._used + count)
            unknown = Positions(states.game, states.words.take(new[:count], axis=0))
            self._priors[fresh], self._values[fresh] = self._evaluator(unknown)
            self._used += count
        return self._priors.take(rows, axis=0), self._values.take(rows)
