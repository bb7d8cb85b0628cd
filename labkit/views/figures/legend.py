"""A legend, which wraps into as many rows as it needs."""

from collections.abc import Sequence
from typing import NamedTuple

from labkit.views.figures.box import Box
from labkit.views.figures.film import steady_size
from labkit.views.figures.lettering import SMALL, told_apart
from labkit.views.figures.slide import Paint, Slide

_SIGN, _GAP, _ROW = 17, 12, 15  # points


class Key(NamedTuple):
    """An entry. Its `shape` is a mark's, or "line", "dashes", "ring", "wedge" or "none"."""

    paint: Paint
    label: str
    shape: str = "square"


def keys_of(rows: Sequence[Sequence[str]]) -> list[Key]:
    """A frame's keys, each a colour, a label and the style sheet's classes for its shape."""
    shapes = {"lk-proof": "ring", "lk-wedge": "wedge", "lk-dash": "line", "lk-text": "none"}
    shapes |= {f"lk-{shape}": shape for shape in ("diamond", "up", "down", "round")}
    return [
        Key(paint, label, next((shapes[c] for c in shapes if c in classes.split()), "square"))
        for paint, label, classes in rows
    ]


def _indent(key: Key) -> float:
    return 0 if key.shape == "none" else _SIGN


def _flow(keys: Sequence[Key], width: float) -> list[tuple[Key, float, int]]:
    """Each key with its distance from the left, and its row."""
    labels = told_apart([key.label for key in keys], [width - _SIGN] * len(keys), SMALL)
    placed, x, row = [], 0.0, 0
    for key, (label,) in zip(keys, labels, strict=True):
        needed = _indent(key) + SMALL.width(label)
        if x and x + needed > width:
            x, row = 0.0, row + 1
        placed.append((key._replace(label=label), x, row))
        x += needed + _GAP
    return placed


def _sign(slide: Slide, x: float, y: float, key: Key) -> None:
    if key.shape in ("line", "dashes"):
        slide.line([(x, y), (x + 13, y)], key.paint, 2.5, (4, 2) if key.shape == "dashes" else ())
    elif key.shape == "ring":
        slide.mark("round", (x + 7, y), 5, None, key.paint, 2)
    elif key.shape == "wedge":
        slide.line([(x, y), (x + 6, y)], key.paint, 1.5)
        slide.line([(x + 6, y), (x + 13, y)], key.paint, 5)
    elif key.shape != "none":
        slide.mark(key.shape, (x + 7, y), 5, key.paint, "muted", 0.6)


def draw_legend(slide: Slide, box: Box, keys: Sequence[Key], *, below: bool = False) -> Box:
    """At the top of a box, or `below` at its bottom. Returns the rest of the box."""
    placed = _flow(keys, box.width)
    most = max(int(box.height / 2 / _ROW), 1)
    if placed and placed[-1][2] >= most > 1:
        placed = [each for each in placed if each[2] < most - 1]
        placed.append((Key("muted", f"and {len(keys) - len(placed)} more", "none"), 0, most - 1))
    rows = placed[-1][2] + 1 if placed else 0
    height = _ROW * steady_size(("legend", box.x, (below and box.bottom) or box.y), rows)
    top = box.bottom - height if below else box.y
    for key, x, row in placed:
        y = top + (row + 0.5) * _ROW
        _sign(slide, box.x + x, y, key)
        paint = "muted" if key.shape == "none" else "ink"
        slide.text(box.x + x + _indent(key), y, key.label, SMALL, paint)
    return box.inset(bottom=height + 3) if below else box.inset(top=height + 3)
