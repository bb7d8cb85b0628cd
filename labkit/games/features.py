"""Built-in games as a network's input, and the turns and mirrors that leave their rules alone."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from labkit.core.jit import count_bits, kernel
from labkit.core.memory import Array

Cell: TypeAlias = tuple[int, int]  # row, column
Turn: TypeAlias = Callable[[int, int], Cell]


class Feature(NamedTuple):
    """1 if exactly `count` of `bits` are set in a state, else 0. It is about one cell."""

    kind: str
    cell: Cell
    word: tuple[int, int]  # where the bits begin if player 0 is to move, and if player 1 is
    bits: int  # those from 64 up are in the next word
    count: int = 1  # type: ignore[assignment]


class Symmetry(NamedTuple):
    """With `actions[a]` in place of each move a, `encode` gives `encode(state).flat[features]`."""

    actions: Sequence[int]
    features: Sequence[int]


def two_words(bits: int) -> list[int]:
    """128 bits as two signed words, the low one first."""
    words: list[int] = np.frombuffer(bits.to_bytes(16, "little"), "<i8").tolist()
    return words


def owned(cells: dict[Cell, int], word: int) -> list[Feature]:
    """The mover's cells and then the rival's, given each cell's bit and player 0's word."""
    sides = {"mover": (word, word + 1), "rival": (word + 1, word)}
    return [
        Feature(kind, cell, words, 1 << bit)
        for kind, words in sides.items()
        for cell, bit in cells.items()
    ]


def tabulate(features: Sequence[Feature]) -> Array:
    """The table that `encode` reads: (mover, feature, [word, bits, next word, bits, count])."""
    rows = []
    for mover in (0, 1):
        for feature in features:
            word, (low, high) = feature.word[mover], two_words(feature.bits)
            rows.append([word, low, word + bool(high), high, feature.count])
    return np.array(rows, np.int64).reshape(2, len(features), 5)


@kernel
def encode(table: Array, states: Array, movers: Array, out: Array) -> None:
    """states: (batch, words); movers: (batch,); out: (batch, features)."""
    for i in range(len(states)):
        state, rows = states[i], table[movers[i]]
        for f in range(len(rows)):
            found = count_bits(state[np.uint64(rows[f, 0])] & rows[f, 1])
            if rows[f, 3]:
                found += count_bits(state[np.uint64(rows[f, 2])] & rows[f, 3])
            out[i, f] = found == rows[f, 4]


def grid_turns(height: int, width: int) -> list[Turn]:
    """A grid's symmetries: the identity, the mirror in a vertical line, then two or six more."""
    bottom, right = height - 1, width - 1
    turns: list[Turn] = [
        lambda row, column: (row, column),
        lambda row, column: (row, right - column),
        lambda row, column: (bottom - row, column),
        lambda row, column: (bottom - row, right - column),
    ]

    def transposed(turn: Turn) -> Turn:
        return lambda row, column: turn(column, row)

    return [*turns, *map(transposed, turns)] if height == width else turns


def symmetry(turn: Turn, actions: Sequence[Cell], features: Sequence[Feature]) -> Symmetry:
    """What `turn` does to actions and features, given the cell of each."""
    source = {(each.kind, turn(*each.cell)): index for index, each in enumerate(features)}
    return Symmetry(
        tuple(actions.index(turn(*cell)) for cell in actions),
        tuple(source[each.kind, each.cell] for each in features),
    )
