"""Dots-and-Boxes on any rectangle of up to 128 lines.

Lines are numbered as in OpenSpiel: the horizontal ones row by row, then the vertical ones.
A line's name is its column and row on the grid of dots, lines and boxes.

        a  b  c  d  e
     1  +--0--+--1--+       line 0 is b1
     2  6     7     8       line 7 is c2
     3  +--2--+--3--+
     4  9    10    11
     5  +--4--+--5--+
"""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from string import ascii_lowercase

import numpy as np

from labkit.core.errors import InputError, checks_keywords, whole_number
from labkit.core.files.attributes import saved_by_fields
from labkit.core.jit import inlined, kernel, lowest_bit
from labkit.core.jit.random import below
from labkit.core.memory import Array
from labkit.games.builtin.compiled import (
    BOARD,
    RESULT,
    RUNNING,
    SCORE,
    TURN,
    WON,
    CompiledGame,
    Position,
)
from labkit.games.builtin.features import Cell, Feature, Turn, grid_turns, owned, two_words
from labkit.games.picture import Picture

MAX_LINES = 128

# Words of a state: the drawn lines (two words), each player's boxes, how many those are, and
# whether lines and boxes together are odd in number.
LINES, OWNED, COUNT, ODD = BOARD, BOARD + 2, BOARD + 4, BOARD + 6
# Words of the shape: all lines (two words), the number of boxes, whether to stop early, and then
# for each line and each of its two sides: the box's lines (two words) and the box's bit.
ALL_LINES, BOXES, STOP_EARLY, SIDES = 0, 2, 3, 4


@inlined
def _closed(shape: Array, low: int, high: int, line: int, side: int) -> int:
    """The bit of the box on one side of `line` if the lines (low, high) enclose it, else 0."""
    at = np.uint64(SIDES + 6 * line + 3 * side)
    missing = (shape[at] & ~low) | (shape[at + np.uint64(1)] & ~high)
    return int(shape[at + np.uint64(2)] * (missing == 0))  # a product, to spare a branch


@kernel
def _legal(shape: Array, state: Array, actions: Array) -> int:
    count = 0
    if state[RESULT] == RUNNING:
        for word in range(2):
            free = shape[ALL_LINES + word] & ~state[LINES + word]
            while free:
                actions[count] = 64 * word + lowest_bit(free)
                free &= free - 1
                count += 1
    return count


@kernel
def _play(shape: Array, state: Array, line: int) -> None:
    mover = state[TURN]
    state[LINES + (line >> 6)] |= 1 << (line & 63)
    first = _closed(shape, state[LINES], state[LINES + 1], line, 0)
    second = _closed(shape, state[LINES], state[LINES + 1], line, 1)
    state[ODD] ^= int((first != 0) == (second != 0))  # a line and one box leave the parity alone
    if not first | second:
        state[TURN] = 1 - mover
        return
    state[OWNED + mover] |= first | second
    state[COUNT + mover] += int(first != 0) + int(second != 0)
    lead = state[COUNT] - state[COUNT + 1]
    left = shape[BOXES] - state[COUNT] - state[COUNT + 1]
    winner, decided = int(lead > 0) - int(lead < 0), abs(lead) > left  # winner: the lead's sign
    state[SCORE] = WON * winner if decided else lead
    if left == 0 or (decided and shape[STOP_EARLY]):
        state[RESULT] = winner


@kernel
def _rollout(shape: Array, state: Array, free: Array, count: int, stream: Array) -> int:
    """Always fills the board: stopping early would not change who wins.

    Booleans count as 0 or 1 here, since branches on random moves could not be predicted.
    """
    low, high = state[LINES], state[LINES + 1]
    lead, sign = state[COUNT] - state[COUNT + 1], 1 - 2 * state[TURN]
    for left in range(count, 0, -1):
        pick = np.uint64(below(stream, left))
        line = free[pick]
        free[pick] = free[np.uint64(left - 1)]
        low |= int(line < 64) << (line & 63)
        high |= int(line >= 64) << (line & 63)
        boxes = int(_closed(shape, low, high, line, 0) != 0)
        boxes += int(_closed(shape, low, high, line, 1) != 0)
        lead += sign * boxes
        sign = sign if boxes else -sign
    return int(lead > 0) - int(lead < 0)


@inlined
def _lead(shape: Array, state: Array) -> float:
    return float((state[COUNT] - state[COUNT + 1]) / shape[BOXES])


def _letter(column: int) -> str:
    first, last = divmod(column, 26)
    return (ascii_lowercase[first - 1] if first else "") + ascii_lowercase[last]


@saved_by_fields
@dataclass(frozen=True, repr=False)
class DotsAndBoxes(CompiledGame):
    """`rows` by `columns` boxes. Closing a box scores it and earns another move.

    Play goes on to a full board, or with `stop_early` until one side has most of the boxes.
    """

    rows: int = 3
    columns: int = 3
    _: KW_ONLY
    stop_early: bool = False

    name = "dots_and_boxes"
    kernels = (_legal, _play, _rollout)
    lead_kernel = staticmethod(_lead)  # `lead` for a GPU
    board_words = 7

    def __post_init__(self) -> None:
        for side in ("rows", "columns"):
            object.__setattr__(self, side, whole_number(side, getattr(self, side), 1))
        object.__setattr__(self, "stop_early", bool(self.stop_early))
        if self.num_actions > MAX_LINES:
            raise InputError(
                f"A {self.rows}x{self.columns} board has {self.num_actions} lines, and the most "
                f"is {MAX_LINES}: 7x8 boxes, for example."
            )

    def __repr__(self) -> str:
        early = ", stop_early=True" if self.stop_early else ""
        return f"DotsAndBoxes({self.rows}, {self.columns}{early})"

    @property
    def num_actions(self) -> int:
        """The number of lines."""
        return 2 * self.rows * self.columns + self.rows + self.columns

    @property
    def longest(self) -> int:
        """Every line is drawn once."""
        return self.num_actions

    @cached_property
    def cells(self) -> list[tuple[int, int]]:
        """Each line's (row, column) on the grid where dots are even and boxes are odd."""
        across = [(2 * r, 2 * c + 1) for r in range(self.rows + 1) for c in range(self.columns)]
        down = [(2 * r + 1, 2 * c) for r in range(self.rows) for c in range(self.columns + 1)]
        return across + down

    @cached_property
    def _box_cells(self) -> list[Cell]:
        return [(2 * r + 1, 2 * c + 1) for r in range(self.rows) for c in range(self.columns)]

    @cached_property
    def box_lines(self) -> list[int]:
        """For each box, row by row, its four lines as bits."""
        bit = {cell: 1 << line for line, cell in enumerate(self.cells)}
        return [
            bit[r - 1, c] | bit[r + 1, c] | bit[r, c - 1] | bit[r, c + 1]
            for r, c in self._box_cells
        ]

    @cached_property
    def shape(self) -> Array:
        words = [*two_words((1 << self.num_actions) - 1), len(self.box_lines), self.stop_early]
        for line in range(self.num_actions):
            sides = [
                (lines, 1 << box) for box, lines in enumerate(self.box_lines) if lines >> line & 1
            ]
            for lines, box_bit in [*sides, (0, 0)][:2]:
                words += [*two_words(lines), box_bit]
        return np.array(words, np.int64)

    def _features(self) -> list[Feature]:
        """Drawn lines; the boxes of the mover, of the rival, with two sides and with three; parity.

        The parity of lines plus boxes says who is to move, but for lines that closed two boxes.
        Who gets the last long chain hangs on it, and a network cannot learn to count that well.
        """
        centre, boxes = (self.rows, self.columns), {c: i for i, c in enumerate(self._box_cells)}
        parity = [Feature(f"parity {odd}", centre, (ODD, ODD), 1, odd) for odd in (0, 1)]
        lines = [Feature("line", c, (LINES, LINES), 1 << i) for i, c in enumerate(self.cells)]
        sides = [
            Feature(f"{count} sides", cell, (LINES, LINES), bits, count)
            for count in (2, 3)
            for cell, bits in zip(self._box_cells, self.box_lines, strict=True)
        ]
        return lines + owned(boxes, OWNED) + sides + parity

    def _layout(self) -> tuple[list[Cell], list[Turn]]:
        return self.cells, grid_turns(2 * self.rows + 1, 2 * self.columns + 1)

    @property
    def planes(self) -> Array:
        """Four planes on the grid: drawn lines, the mover's boxes, the rival's, and the dots.

        Each entry is an index into `encode(state)` with a 0 and a 1 appended.
        """
        features, kinds = self._features(), ("line", "mover", "rival")
        planes = np.full((4, 2 * self.rows + 1, 2 * self.columns + 1), len(features))
        planes[3, ::2, ::2] += 1
        for index, feature in enumerate(features):
            if feature.kind in kinds:
                planes[kinds.index(feature.kind), *feature.cell] = index
        return planes

    def lead(self, state: Position) -> float:
        """Player 0's lead, as a share of all boxes."""
        return float(self.leads(self.pack([state]))[0])

    def leads(self, words: Array) -> Array:
        """The same for states as an array (batch, words)."""
        leads: Array = (words[:, COUNT] - words[:, COUNT + 1]) / len(self.box_lines)
        return leads

    def lines(self, state: Position) -> int:
        """The drawn lines as bits."""
        words = self.words(state)
        return words[LINES] % 2**64 | words[LINES + 1] % 2**64 << 64

    def boxes(self, state: Position) -> tuple[int, int]:
        """How many boxes player 0 and player 1 have."""
        words = self.words(state)
        return words[COUNT], words[COUNT + 1]

    def action_name(self, action: int) -> str:
        """Column letter and row number, such as b1."""
        row, column = self.cells[whole_number("action", action, 0, self.num_actions - 1)]
        return f"{_letter(column)}{row + 1}"

    def _owners(self, state: Position) -> dict[tuple[int, int], int]:
        """The owner of each closed box, by its place on the grid."""
        return {
            cell: player
            for box, cell in enumerate(self._box_cells)
            for player in (0, 1)
            if self.words(state)[OWNED + player] >> box & 1
        }

    def draw(self, state: Position) -> Picture:
        """The board. A closed box shows its owner: P0 or P1, in that player's colour."""
        picture, drawn = Picture(2 * self.columns + 1.6, 2 * self.rows + 1.6), self.lines(state)
        edge = 1.1
        for (row, column), player in self._owners(state).items():
            picture.box(edge + column - 0.8, edge + row - 0.8, 1.6, 1.6, f"player{player}")
            picture.owner(edge + column, edge + row, player, 0.6)
        for line, (row, column) in enumerate(self.cells):
            x, y, dx, dy = edge + column, edge + row, column % 2, row % 2
            if drawn >> line & 1:
                picture.line(x - dx, y - dy, x + dx, y + dy, "ink", 0.18)
            else:
                picture.line(x - dx, y - dy, x + dx, y + dy, "faint", 0.06)
                wide, high = 0.5 + 0.2 * dx - 0.2 * dy, 0.5 + 0.2 * dy - 0.2 * dx
                picture.spot(line, x, y, (x - wide, y - high, 2 * wide, 2 * high))
        size = min(0.5, 0.2 + 0.06 * max(self.rows, self.columns))
        for row in range(2 * self.rows + 1):
            picture.text(0.3, edge + row, str(row + 1), size=size)
        for column in range(2 * self.columns + 1):
            picture.text(edge + column, 0.3, _letter(column), size=size)
        for row in range(0, 2 * self.rows + 1, 2):
            for column in range(0, 2 * self.columns + 1, 2):
                picture.disc(edge + column, edge + row, 0.16)
        return picture

    def as_text(self, state: Position) -> str:
        drawn = self.lines(state)
        marks = {cell: f" {player} " for cell, player in self._owners(state).items()}
        for line, (row, column) in enumerate(self.cells):
            if drawn >> line & 1:
                marks[row, column] = "|" if row % 2 else "---"
        rows = [
            "".join(
                marks.get((row, column), "   " if column % 2 else " " if row % 2 else "+")
                for column in range(2 * self.columns + 1)
            ).rstrip()
            for row in range(2 * self.rows + 1)
        ]
        return "\n".join([*rows, self._status(state)])


DotsAndBoxes.__init__ = checks_keywords(DotsAndBoxes.__init__)  # type: ignore[method-assign]
