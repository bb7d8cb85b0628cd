"""Rectangles, with which figures are laid out."""

from itertools import accumulate
from typing import NamedTuple


class Box(NamedTuple):
    """In points, from the top left corner of a figure."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Box":
        """The box with that centre."""
        return cls(x - width / 2, y - height / 2, width, height)

    @property
    def right(self) -> float:
        """Where it ends across."""
        return self.x + self.width

    @property
    def bottom(self) -> float:
        """Where it ends downwards."""
        return self.y + self.height

    @property
    def centre(self) -> tuple[float, float]:
        """Its middle."""
        return self.x + self.width / 2, self.y + self.height / 2

    def inset(self, left: float = 0, top: float = 0, right: float = 0, bottom: float = 0) -> "Box":
        """What is left without these margins."""
        width, height = self.width - left - right, self.height - top - bottom
        return Box(self.x + left, self.y + top, max(width, 1), max(height, 1))

    def cut(self, height: float, gap: float = 0) -> tuple["Box", "Box"]:
        """Its first `height` points, and the rest."""
        return self._replace(height=height), self.inset(top=height + gap)

    def columns(self, *shares: float, gap: float = 18) -> list["Box"]:
        """Boxes side by side, with widths in these proportions."""
        return [self._replace(x=self.x + x, width=w) for x, w in _split(self.width, shares, gap)]

    def rows(self, *shares: float, gap: float = 8) -> list["Box"]:
        """Boxes above one another."""
        return [self._replace(y=self.y + y, height=h) for y, h in _split(self.height, shares, gap)]

    def grid(self, count: int, columns: int) -> list["Box"]:
        """`count` equal boxes, row by row."""
        rows = self.rows(*[1] * -(-count // columns))
        return [cell for row in rows for cell in row.columns(*[1] * columns)][:count]

    def fit(self, width: float, height: float) -> "Box":
        """The largest box of that shape in its middle."""
        scale = min(self.width / (width or 1), self.height / (height or 1))
        return Box.around(*self.centre, scale * width, scale * height)


def _split(length: float, shares: tuple[float, ...], gap: float) -> list[tuple[float, float]]:
    room = length - gap * (len(shares) - 1)
    sizes = [max(room * share / sum(shares), 1) for share in shares]
    starts = accumulate((size + gap for size in sizes), initial=0.0)
    return list(zip(starts, sizes, strict=False))
