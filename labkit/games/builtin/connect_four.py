"""Connect Four on the standard board. An action is a column, 0 to 6, named a to g.

Each player's discs are one word. The spare bit above each column keeps lines from wrapping.

     6 13 20 27 34 41 48     spare
     5 12 19 26 33 40 47     top row
     .  .  .  .  .  .  .
     0  7 14 21 28 35 42     bottom row
"""

from dataclasses import dataclass

import numpy as np

from labkit.core.errors import whole_number
from labkit.core.files.attributes import saved_by_fields
from labkit.core.jit import inlined, kernel
from labkit.core.jit.random import below
from labkit.core.memory import Array
from labkit.games.builtin.compiled import BOARD, RESULT, RUNNING, TURN, CompiledGame, Position
from labkit.games.builtin.features import Cell, Feature, Turn, grid_turns, owned
from labkit.games.picture import Picture

ROWS, COLUMNS = 6, 7
_COLUMN = (1 << ROWS) - 1
_TOP_ROW = sum(1 << (7 * column + ROWS - 1) for column in range(COLUMNS))


@inlined
def _has_four(discs: int) -> bool:
    """Pairs of neighbours, then pairs of pairs: up, across and along both diagonals."""
    up, across = discs & (discs >> 1), discs & (discs >> 7)
    falling, rising = discs & (discs >> 6), discs & (discs >> 8)
    fours = up & (up >> 2) | across & (across >> 14)
    return (fours | falling & (falling >> 12) | rising & (rising >> 16)) != 0


@inlined
def _landing(filled: int, column: int) -> int:
    """The bit of the lowest free cell: adding one at the bottom carries up to it."""
    return (filled + (1 << 7 * column)) & (_COLUMN << 7 * column)


@kernel
def _legal(shape: Array, state: Array, actions: Array) -> int:
    count = 0
    if state[RESULT] == RUNNING:
        for column in range(COLUMNS):
            if _landing(state[BOARD] | state[BOARD + 1], column):
                actions[count] = column
                count += 1
    return count


@kernel
def _play(shape: Array, state: Array, column: int) -> None:
    mover = state[TURN]
    state[BOARD + mover] |= _landing(state[BOARD] | state[BOARD + 1], column)
    state[TURN] = 1 - mover
    if _has_four(state[BOARD + mover]):
        state[RESULT] = 1 - 2 * mover
    elif (state[BOARD] | state[BOARD + 1]) & _TOP_ROW == _TOP_ROW:
        state[RESULT] = 0


@kernel
def _rollout(shape: Array, state: Array, columns: Array, count: int, stream: Array) -> int:
    mine, theirs = state[BOARD + state[TURN]], state[BOARD + 1 - state[TURN]]
    sign = 1 - 2 * state[TURN]
    while count:
        pick = np.uint64(below(stream, count))
        disc = _landing(mine | theirs, columns[pick])
        mine |= disc
        if _has_four(mine):
            return int(sign)
        if disc & _TOP_ROW:
            count -= 1
            columns[pick] = columns[count]
        mine, theirs, sign = theirs, mine, -sign
    return 0


@saved_by_fields
@dataclass(frozen=True)
class ConnectFour(CompiledGame):
    """Drop discs into seven columns of six; four in a line win."""

    name = "connect_four"
    kernels = (_legal, _play, _rollout)
    board_words = 2
    num_actions = COLUMNS
    longest = ROWS * COLUMNS
    encoded_shape = (2, ROWS, COLUMNS)  # the mover's discs and the rival's, top row first

    def _features(self) -> list[Feature]:
        cells = {(r, c): 7 * c + ROWS - 1 - r for r in range(ROWS) for c in range(COLUMNS)}
        return owned(cells, BOARD)

    def _layout(self) -> tuple[list[Cell], list[Turn]]:
        return [(0, column) for column in range(COLUMNS)], grid_turns(ROWS, COLUMNS)[:2]

    def action_name(self, action: int) -> str:
        """The column's letter."""
        return "abcdefg"[whole_number("action", action, 0, COLUMNS - 1)]

    def grid(self, state: Position) -> list[list[int | None]]:
        """The owner of each cell, top row first."""
        first, second = self.words(state)[BOARD:]
        bits = [[1 << (7 * c + r) for c in range(COLUMNS)] for r in reversed(range(ROWS))]
        return [[0 if first & b else 1 if second & b else None for b in row] for row in bits]

    def draw(self, state: Position) -> Picture:
        """The board. A disc shows its owner: P0 or P1, in that player's colour."""
        picture, grid = Picture(COLUMNS, ROWS + 0.6), self.grid(state)
        for column in range(COLUMNS):
            x = column + 0.5
            picture.text(x, ROWS + 0.3, self.action_name(column), size=0.42)
            for row in range(ROWS):
                owner = grid[row][column]
                picture.disc(x, row + 0.5, 0.43, "faint" if owner is None else f"player{owner}")
                if owner is None:  # the lowest free cell comes last, and stays
                    picture.spot(column, x, row + 0.5, (column, 0, 1, ROWS))
                else:
                    picture.owner(x, row + 0.5, owner)
        return picture

    def as_text(self, state: Position) -> str:
        rows = [" ".join("." if o is None else str(o) for o in row) for row in self.grid(state)]
        return "\n".join([*rows, self._status(state)])
