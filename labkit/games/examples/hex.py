"""Hex on bitboards. Player 0 joins top and bottom, and player 1 left and right.

An action is a cell, and its bit in the mover's board. Here 4 touches 1, 2, 3, 5, 6 and 7:

    0 1 2
     3 4 5
      6 7 8
"""

from typing import TypeAlias

import numpy as np

from labkit.core.errors import checks_keywords, whole_number
from labkit.core.memory import Array
from labkit.games.picture import Picture

Board: TypeAlias = tuple[int, int, int]  # player 0's stones, player 1's, and who is to move


class Hex:
    """Hex on a board of up to 7 by 7, which fits in an int64. `compiled(Hex())` is the fast one."""

    num_players = 2

    @checks_keywords
    def __init__(self, size: int = 7) -> None:
        self.size = size = whole_number("size", size, 2, 7)
        self.num_actions = size * size
        self.top = (1 << size) - 1
        self.bottom = self.top << size * (size - 1)
        self.left = sum(1 << row * size for row in range(size))
        self.right = self.left << size - 1

    def initial(self) -> Board:
        """The empty board."""
        return 0, 0, 0

    def legal(self, state: Board) -> list[int]:
        """The empty cells."""
        taken = state[0] | state[1]
        return [cell for cell in range(self.num_actions) if not taken >> cell & 1]

    def play(self, state: Board, cell: int) -> Board:
        """Put a stone on a cell."""
        first, second, mover = state
        if mover == 0:
            return first | 1 << cell, second, 1
        return first, second | 1 << cell, 0

    def player(self, state: Board) -> int:
        """Who is to move."""
        return state[2]

    def outcome(self, state: Board) -> float | None:
        """Only the player who has just moved can have won. There are no draws."""
        if state[2] == 1:
            return 1.0 if self.joins(state[0], self.top, self.bottom) else None
        return -1.0 if self.joins(state[1], self.left, self.right) else None

    def joins(self, stones: int, start: int, end: int) -> bool:
        """Whether a chain of stones leads from one edge to the other. It floods from the first."""
        n, reached, before = self.size, stones & start, 0
        while reached != before:
            west, east = (reached & ~self.left) >> 1, (reached & ~self.right) << 1
            around = west | east | (reached | east) >> n | (reached | west) << n
            before, reached = reached, reached | (stones & around)
        return reached & end != 0

    def encode(self, state: Board) -> Array:
        """Three planes: the mover's stones, the rival's, and who is to move."""
        planes, mover = np.zeros((3, self.size, self.size), np.float32), state[2]
        for cell in range(self.num_actions):
            row, column = divmod(cell, self.size)
            planes[0, row, column] = state[mover] >> cell & 1
            planes[1, row, column] = state[1 - mover] >> cell & 1
            planes[2, row, column] = mover
        return planes

    # A GPU's threads can make no list and no array, so they ask about one entry at a time.

    def is_legal(self, state: Board, cell: int) -> bool:
        """Whether `legal` lists a cell."""
        return not (state[0] | state[1]) >> cell & 1

    def feature(self, state: Board, index: int) -> int:
        """One number of `encode`."""
        plane, cell = index // self.num_actions, index % self.num_actions
        return state[2] if plane == 2 else state[state[2] ^ plane] >> cell & 1

    def action_name(self, cell: int) -> str:
        """Column letter and row number, such as b2."""
        return f"{'abcdefg'[cell % self.size]}{cell // self.size + 1}"

    def draw(self, state: Board) -> Picture:
        """The rhombus, with each player's two edges in that player's colour."""
        n = self.size

        def at(row: float, column: float) -> tuple[float, float]:
            return 1.6 + column + row / 2, 1.3 + 0.87 * row

        picture, far = Picture(1.5 * n + 1.4, 0.87 * n + 1.3), n - 0.3
        corners = [at(-0.7, -0.7), at(-0.7, far), at(far, far), at(far, -0.7)]
        for side in range(4):
            picture.line(*corners[side], *corners[(side + 1) % 4], f"player{side % 2}", 0.14)
        for i in range(n):
            picture.text(*at(-1.15, i), "abcdefg"[i], size=0.4)
            picture.text(*at(i, -1.2), str(i + 1), size=0.4)
        for cell in range(self.num_actions):
            x, y = at(*divmod(cell, n))
            owners = [player for player in (0, 1) if state[player] >> cell & 1]
            picture.disc(x, y, 0.45, f"player{owners[0]}" if owners else "faint")
            if owners:
                picture.owner(x, y, owners[0])
            else:
                picture.spot(cell, x, y, (x - 0.45, y - 0.42, 0.9, 0.84))
        return picture

    def __repr__(self) -> str:
        return f"Hex({self.size})"
