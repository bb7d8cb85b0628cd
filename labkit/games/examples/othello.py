"""Othello on bitboards. An action is a cell, counted row by row; the one after the last passes."""

from typing import TypeAlias

import numpy as np

from labkit.core.errors import InputError, checks_keywords
from labkit.core.memory import Array
from labkit.games.picture import Picture

Board: TypeAlias = tuple[int, int, int]  # the mover's discs, the rival's, and who is to move
_DIRECTIONS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]


class Othello:
    """Othello on a board of 4, 6 or 8 squares a side. `compiled(Othello())` is the fast one."""

    num_players = 2

    @checks_keywords
    def __init__(self, size: int = 8) -> None:
        if size not in (4, 6, 8):
            raise InputError(f"size must be 4, 6 or 8, not {size!r}.")
        self.size, self.cells, self.num_actions = size, size * size, size * size + 1
        # An int64's last bit is its sign, so that is how Python must write it too.
        self.bits = [1 << cell if cell < 63 else -(1 << 63) for cell in range(self.cells)]
        self.rays = [[self._ray(cell, *way) for way in _DIRECTIONS] for cell in range(self.cells)]
        self.around = [sum(ray[0] for ray in rays) for rays in self.rays]

    def _ray(self, cell: int, down: int, right: int) -> list[int]:
        """The bits of the squares that lie one way from a cell, and then zeros."""
        n, (row, column) = self.size, divmod(cell, self.size)
        squares = [(row + down * k, column + right * k) for k in range(1, n + 1)]
        return [self.bits[r * n + c] if 0 <= r < n and 0 <= c < n else 0 for r, c in squares]

    def initial(self) -> Board:
        """Four discs in the middle."""
        n, bits = self.size, self.bits
        corner = (n // 2 - 1) * (n + 1)
        return bits[corner + 1] | bits[corner + n], bits[corner] | bits[corner + n + 1], 0

    def flips(self, mine: int, theirs: int, cell: int) -> int:
        """The discs that a move would turn over; none if it is illegal."""
        if (mine | theirs) & self.bits[cell] or not theirs & self.around[cell]:
            return 0
        flipped = 0
        for ray in self.rays[cell]:
            run, k = 0, 0
            while ray[k] & theirs:
                run, k = run | ray[k], k + 1
            if ray[k] & mine:
                flipped |= run
        return flipped

    def can_move(self, mine: int, theirs: int) -> bool:
        """Whether some move turns a disc over."""
        cell = 0
        while cell < self.cells and not self.flips(mine, theirs, cell):
            cell += 1
        return cell < self.cells

    def legal(self, state: Board) -> list[int]:
        """The cells that turn a disc over, or else the pass."""
        cells = [cell for cell in range(self.cells) if self.flips(state[0], state[1], cell)]
        return cells if len(cells) else [self.cells]

    def play(self, state: Board, cell: int) -> Board:
        """Put a disc down, and turn over those that it encloses."""
        mine, theirs, mover = state
        if cell < self.cells:
            flipped = self.flips(mine, theirs, cell)
            mine, theirs = mine | flipped | self.bits[cell], theirs ^ flipped
        return theirs, mine, 1 - mover

    def player(self, state: Board) -> int:
        """Who is to move."""
        return state[2]

    def outcome(self, state: Board) -> float | None:
        """When neither can move, the player with more discs has won."""
        if self.can_move(state[0], state[1]) or self.can_move(state[1], state[0]):
            return None
        lead = self.lead(state)
        return 1.0 if lead > 0 else -1.0 if lead < 0 else 0.0

    def lead(self, state: Board) -> float:
        """Player 0's discs less player 1's, as a share of the board."""
        ahead = 0
        for bit in self.bits:
            if state[0] & bit:
                ahead += 1
            elif state[1] & bit:
                ahead -= 1
        return (-ahead if state[2] else ahead) / self.cells

    def discs(self, state: Board) -> tuple[int, int]:
        """How many discs player 0 and player 1 have."""
        mine, theirs = ((side % 2**64).bit_count() for side in state[:2])
        return (theirs, mine) if state[2] else (mine, theirs)

    def encode(self, state: Board) -> Array:
        """Two planes: the mover's discs and the rival's."""
        planes = np.zeros((2, self.cells), np.float32)
        for cell in range(self.cells):
            planes[0, cell] = state[0] & self.bits[cell] != 0
            planes[1, cell] = state[1] & self.bits[cell] != 0
        return planes.reshape(2, self.size, self.size)

    # A GPU's threads can make no list and no array, so they ask about one entry at a time.

    def is_legal(self, state: Board, cell: int) -> bool:
        """Whether `legal` lists a cell."""
        if cell == self.cells:
            return not self.can_move(state[0], state[1])
        return self.flips(state[0], state[1], cell) != 0

    def feature(self, state: Board, index: int) -> bool:
        """One number of `encode`."""
        return state[index // self.cells] & self.bits[index % self.cells] != 0

    def action_name(self, cell: int) -> str:
        """Column letter and row number, such as d3."""
        row, column = divmod(cell, self.size)
        return "pass" if cell == self.cells else f"{'abcdefgh'[column]}{row + 1}"

    def draw(self, state: Board) -> Picture:
        """The board."""
        picture, edge = Picture(self.size + 0.6, self.size + 0.6), 0.55
        for i in range(self.size):
            picture.text(edge + i + 0.5, 0.27, "abcdefgh"[i], size=0.4)
            picture.text(0.25, edge + i + 0.5, str(i + 1), size=0.4)
        for cell, bit in enumerate(self.bits):
            y, x = (edge + each + 0.5 for each in divmod(cell, self.size))
            picture.box(x - 0.48, y - 0.48, 0.96, 0.96)
            if bit & (state[0] | state[1]):
                owner = state[2] if bit & state[0] else 1 - state[2]
                picture.disc(x, y, 0.4, f"player{owner}")
                picture.owner(x, y, owner)
            else:
                picture.spot(cell, x, y)
        return picture

    def __repr__(self) -> str:
        return f"Othello({self.size})"
