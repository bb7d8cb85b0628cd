"""Finds room for labels among other things."""

from collections.abc import Iterable

import numpy as np

from labkit.views.figures.box import Box

_CLEAR = 14  # points


class Crowd:
    """Remembers which points of a box are taken."""

    def __init__(self, box: Box) -> None:
        self._box = box
        self._taken = np.zeros((round(box.height) + 1, round(box.width) + 1), bool)

    def _points(self, box: Box) -> tuple[slice, slice]:
        left, top = box.x - self._box.x, box.y - self._box.y
        rows = slice(max(round(top), 0), max(round(top + box.height), 0))
        return rows, slice(max(round(left), 0), max(round(left + box.width), 0))

    def take(self, box: Box) -> None:
        """Keep labels away from a box."""
        self._taken[self._points(box)] = True

    def place(
        self, width: float, height: float, centres: Iterable[tuple[float, float]]
    ) -> Box | None:
        """Take the first of these places that is free, if one is."""
        for x, y in centres:
            box, outer = Box.around(x, y, width, height), self._box
            fits_across = outer.x <= box.x and box.right <= outer.right
            fits_down = outer.y <= box.y and box.bottom <= outer.bottom
            if fits_across and fits_down and not self._taken[self._points(box)].any():
                self.take(box)
                return box
        return None

    def beside(self, x: float, y: float, radius: float, width: float, height: float) -> Box | None:
        """Take a place next to a disc: at its side, or else under or over it.

        A place at its side must be clear of the next disc, or nobody could tell whose it is.
        """
        across, down = radius + 1.5 + (width + _CLEAR) / 2, radius + 1.5 + height / 2
        inside = min(max(x, self._box.x + width / 2 + 0.1), self._box.right - width / 2 - 0.1)
        if box := self.place(width + _CLEAR, height, [(x + across, y), (x - across, y)]):
            return box.inset(right=_CLEAR) if box.x > x else box.inset(left=_CLEAR)
        return self.place(width, height, [(inside, y + down), (inside, y - down)])
