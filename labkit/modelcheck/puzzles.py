"""Two transition systems in plain Python."""

import random
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Self, TypeAlias

from labkit.core.errors import InputError, brief, checks_keywords, whole_number
from labkit.games.picture import Picture

Cell: TypeAlias = tuple[int, int]  # row and column
Tiles: TypeAlias = tuple[int, ...]
_STEPS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
_MAZE = """
.....................
..........#######....
................#....
....####........#....
.......#........#....
.S.....#........#..G.
.......#........#....
....####........#....
................#....
..........#######....
.....................
"""


class Maze:
    """A grid, drawn with # for walls, S for the start and G for the goal. A state is a cell."""

    @checks_keywords
    def __init__(self, layout: str = _MAZE) -> None:
        self._rows = layout.split() if isinstance(layout, str) else []
        cells = {(r, c): sign for r, row in enumerate(self._rows) for c, sign in enumerate(row)}
        ends = [[cell for cell, sign in cells.items() if sign == end] for end in "SG"]
        if [*map(len, ends)] != [1, 1] or not set(cells.values()) <= set("SG#."):
            raise InputError(
                f"A maze is rows of . and #, with one S and one G, not {brief(layout)}."
            )
        (self._start,), (self._goal,) = ends
        self._walls = {cell for cell, sign in cells.items() if sign == "#"}
        self._free = cells.keys() - self._walls

    def initial(self) -> Cell:
        """The start."""
        return self._start

    def successors(self, state: Cell) -> list[tuple[str, Cell]]:
        """The free cells beside this one."""
        beside = ((name, (state[0] + r, state[1] + c)) for name, (r, c) in _STEPS.items())
        return [(name, cell) for name, cell in beside if cell in self._free]

    def is_goal(self, state: Cell) -> bool:
        """Whether it is G."""
        return state == self._goal

    def features(self, state: Cell) -> dict[str, int]:
        """How far off the goal is, in each direction."""
        return {"down": self._goal[0] - state[0], "right": self._goal[1] - state[1]}

    def distance(self, state: Cell) -> int:
        """The steps to the goal if there were no walls, which is never too many."""
        return sum(map(abs, self.features(state).values()))

    def draw(self, state: Cell) -> Picture:
        """The grid."""
        return self.draw_search([state], (), ())

    def draw_search(
        self, path: Sequence[Cell], expanded: Collection[Cell], frontier: Collection[Cell]
    ) -> Picture:
        """The grid, with a search on it."""
        picture = Picture(max(map(len, self._rows)), len(self._rows))
        for cells, colour in ((expanded, "#77aadd"), (frontier, "#e69f00"), (self._walls, "ink")):
            for row, column in sorted(cells):
                picture.box(column + 0.04, row + 0.04, 0.92, 0.92, colour)
        for (r1, c1), (r2, c2) in pairwise(path):
            picture.line(c1 + 0.5, r1 + 0.5, c2 + 0.5, r2 + 0.5, "#ffe866", 0.3)
        picture.disc(path[-1][1] + 0.5, path[-1][0] + 0.5, 0.35, "#ffe866")
        for (row, column), letter in ((self._start, "S"), (self._goal, "G")):
            picture.text(column + 0.5, row + 0.5, letter, size=0.9)
        return picture


class EightPuzzle:
    """Slide the tiles into order. A state lists them row by row, with 0 for the gap."""

    SOLVED = (1, 2, 3, 4, 5, 6, 7, 8, 0)

    @checks_keywords
    def __init__(self, tiles: Sequence[int] = (8, 6, 7, 2, 5, 4, 3, 0, 1)) -> None:
        if not isinstance(tiles, Collection) or len(tiles) != 9 or set(tiles) != set(range(9)):
            raise InputError(f"tiles must list 0 to 8, each once, not {brief(tiles)}.")
        self._start = tuple(map(int, tiles))

    @classmethod
    @checks_keywords
    def shuffled(cls, moves: int, seed: int = 0) -> Self:
        """One that is `moves` random moves from solved, none straight back."""
        puzzle, rng = cls(cls.SOLVED), random.Random(whole_number("seed", seed))
        before: Tiles = cls.SOLVED
        for _ in range(whole_number("moves", moves)):
            onward = [tiles for _, tiles in puzzle.successors(puzzle._start) if tiles != before]
            before, puzzle._start = puzzle._start, rng.choice(onward)
        return puzzle

    def initial(self) -> Tiles:
        """The tiles as given."""
        return self._start

    def successors(self, state: Tiles) -> list[tuple[str, Tiles]]:
        """Each way for the gap to move."""
        (row, column), moves = divmod(state.index(0), 3), []
        for name, (r, c) in _STEPS.items():
            if 0 <= row + r < 3 and 0 <= column + c < 3:
                tile = state[3 * (row + r) + column + c]
                moves.append((name, tuple({0: tile, tile: 0}.get(each, each) for each in state)))
        return moves

    def is_goal(self, state: Tiles) -> bool:
        """Whether they are in order."""
        return state == self.SOLVED

    def features(self, state: Tiles) -> dict[str, bool]:
        """Which tiles are in place."""
        return {f"home({tile})": state[tile - 1] == tile for tile in range(1, 9)}

    def distance(self, state: Tiles) -> int:
        """The sum of the tiles' distances from their places, which is never too many moves."""
        pairs = ((divmod(at, 3), divmod(tile - 1, 3)) for at, tile in enumerate(state) if tile)
        return sum(abs(r1 - r2) + abs(c1 - c2) for (r1, c1), (r2, c2) in pairs)

    def draw(self, state: Tiles) -> Picture:
        """The tiles."""
        picture = Picture(3, 3)
        for place, tile in enumerate(state):
            row, column = divmod(place, 3)
            if tile:
                picture.box(column + 0.04, row + 0.04, 0.92, 0.92)
                picture.text(column + 0.5, row + 0.5, str(tile), size=0.5)
        return picture
