"""Measures text, makes any text fit to be written, and fits it into its room."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import LoadFlags
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

# Letters that DejaVu lacks are taken from those of these that are installed.
_SPARES = ("STIXGeneral", "Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei")

_JOINED = re.compile(r"[\u0300-\u036f\u0590-\u1cff]")  # accents, and scripts from Hebrew on


class Font(NamedTuple):
    """A size in points, and a style."""

    size: float
    bold: bool = False
    mono: bool = False

    @property
    def line(self) -> float:
        """The distance from one line to the next."""
        return 1.25 * self.size

    def properties(self) -> FontProperties:
        """The same for matplotlib."""
        return _properties(self)

    def width(self, text: str) -> float:
        """Of one line, in points."""
        return self.size * _width(text, self.bold, self.mono)

    def widest(self, texts: Sequence[str]) -> float:
        """The width of the longest."""
        return max(map(self.width, texts), default=0.0)


# A figure is 960 points wide, so on a projector of 1,280 pixels the smallest type is 14.7 pixels.
SMALL, BODY, STRONG, CODE = Font(11), Font(12), Font(12, bold=True), Font(11, mono=True)


@cache
def _families(mono: bool) -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    own = ["DejaVu Sans Mono", "DejaVu Sans"] if mono else ["DejaVu Sans"]
    return own + [name for name in _SPARES if name in installed]


@lru_cache(256)
def _properties(font: Font) -> FontProperties:
    weight = "bold" if font.bold else "normal"
    return FontProperties(family=_families(font.mono), size=font.size, weight=weight)


@cache
def _advance(letter: str, bold: bool, mono: bool) -> float | None:
    """A letter's width at size 1, or None if no font has it."""
    for family in _families(mono):
        wanted = FontProperties(family=[family], weight="bold" if bold else "normal")
        face: Any = get_font(findfont(wanted))
        if face.get_char_index(ord(letter)):
            face.set_size(100, 72)
            glyph = face.load_char(ord(letter), LoadFlags.NO_HINTING)
            return float(glyph.linearHoriAdvance) / 65536 / 100
    return None


@lru_cache(8192)
def _width(text: str, bold: bool, mono: bool) -> float:
    return sum(_advance(letter, bold, mono) or 0 for letter in plain(text))


@lru_cache(4096)
def _shaped(text: str, bold: bool, mono: bool) -> Path:
    """The outline of a text of size 1, with y downwards from its baseline."""
    vertices, codes = text_to_path.get_text_path(Font(1, bold, mono).properties(), text)
    scale = 1 / text_to_path.FONT_SCALE
    return Path(np.reshape(vertices, (-1, 2)) * (scale, -scale), np.array(codes, Path.code_type))


@lru_cache(2048)
def outline(text: str, bold: bool = False, mono: bool = False) -> Path:
    """A line of size 1 as a shape. Letters are shaped once each, unless their script joins them."""
    text = plain(text)
    if _JOINED.search(text):
        return _shaped(text, bold, mono)
    letters = [_shaped(letter, bold, mono) for letter in text]
    starts = accumulate((_width(letter, bold, mono) for letter in text), initial=0.0)
    moved = [np.add(each.vertices, (x, 0)) for each, x in zip(letters, starts, strict=False)]
    codes: Any = [letter.codes for letter in letters]
    return Path(np.concatenate(moved), np.concatenate(codes))


def plain(text: str) -> str:
    r"""One line that any format can hold. What cannot be drawn is spelled out, as in "\x07"."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(map(_plain_letter, text))


@cache
def _plain_letter(letter: str) -> str:
    if letter in "\n\t\N{NO-BREAK SPACE}":
        return " "
    if letter.isprintable() and _advance(letter, False, False) is not None:
        return letter
    return letter.encode("unicode_escape").decode()


def _fitting(text: str, width: float, font: Font) -> int:
    """How many of its first letters fit."""
    for count, letter in enumerate(text):
        width -= font.width(letter)
        if width < -1e-6:
            return count
    return len(text)


def clipped(text: str, width: float, font: Font) -> str:
    """The text, or as much of it as fits and an ellipsis."""
    if _fitting(text, width, font) == len(text):
        return text
    return text[: _fitting(text, width - font.width("…"), font)].rstrip() + "…"


def wrapped(text: str, width: float, font: Font, most: int = 1_000) -> list[str]:
    """At most so many lines, broken between words where there are any."""
    lines: list[str] = []
    for rest in text.expandtabs(4).split("\n"):
        while len(lines) <= most and (count := max(_fitting(rest, width, font), 1)) < len(rest):
            if words := re.match(r".*\S(?= )", rest[: count + 1]):
                count = words.end()
            lines.append(rest[:count])
            rest = rest[count:].lstrip(" ")
        lines.append(rest)
        if len(lines) > most:
            return [*lines[: most - 1], clipped(f"{lines[most - 1]}…", width, font)] if most else []
    return lines


def told_apart(
    labels: Sequence[str], widths: Sequence[float], font: Font, most: int = 1
) -> list[list[str]]:
    """The lines of each label. Two that differ never look the same: they show where they differ."""

    def alike(index: int) -> list[str]:
        pairs = zip(labels, shown, strict=True)
        return [label for label, lines in pairs if lines == shown[index] and label != labels[index]]

    shown = [wrapped(label, w, font, most) for label, w in zip(labels, widths, strict=True)]
    for index, others in enumerate([*map(alike, range(len(labels)))]):
        if others:
            label, width = labels[index], widths[index]
            shared = max(len(commonprefix([label, other])) for other in others)  # noqa: RUF071
            start = max(label.rfind(" ", 0, shared) + 1, shared - int(width / font.size / 2))
            spare = width - font.width(f"…{label[start:]}")
            head = label[: min(_fitting(label, spare, font), start)].rstrip()
            shown[index] = wrapped(f"{head}…{label[start:]}", width, font, most)
    for index, others in enumerate([*map(alike, range(len(labels)))]):
        if others:
            number = labels.index(labels[index]) + 1
            shown[index] = wrapped(f"{number}: {labels[index]}", widths[index], font, most)
    return shown


def short(value: float) -> str:
    """A number for an axis or a count, such as 0.25, 1,200 and 30k."""
    value = float(f"{value:.10g}")
    for unit, letter in ((1e6, "M"), (1e3, "k")):
        if max(unit, 1e4) <= abs(value) < 1e3 * unit and value % (unit / 10) == 0:
            return short(value / unit) + letter
    return f"{value:z,.10g}".replace("-", "−")
