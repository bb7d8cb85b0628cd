"""A board as a few shapes, which views, figures and notebooks all know how to draw."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias
from xml.etree import ElementTree

from labkit.core.errors import InputError, brief, checks_keywords

# Views swap these for the colours of their theme. Any other colour is given as "#rrggbb".
COLOURS = {
    "ink": "#212121",
    "faint": "#d9d9d9",
    "paper": "#ffffff",
    "player0": "#00896b",
    "player1": "#aa4499",
}
Area: TypeAlias = tuple[float, float, float, float]  # left, top, width, height
_TEXT_PIXELS = 15
_HEIGHT_PIXELS = 200, 480  # the least and the most


class Shape(NamedTuple):
    """One SVG element: its tag, its geometry, its colour and its text."""

    tag: str
    geometry: dict[str, float]
    colour: str
    text: str = ""


class Spot(NamedTuple):
    """Where a move is marked (x, y), and the area to click."""

    x: float
    y: float
    area: Area


def _numbers(geometry: dict[str, float]) -> dict[str, float]:
    """`geometry`, if all its values are numbers."""
    for name, value in geometry.items():
        if not hasattr(value, "__float__"):
            raise InputError(f"A Picture takes a number for {name}, not {brief(value)}.")
    return geometry


@dataclass
class Picture:
    """What a game's `draw` can return. One unit is about one square; y grows downwards."""

    width: float
    height: float
    shapes: list[Shape] = field(default_factory=list)
    spots: dict[Hashable, Spot] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _numbers({"width": self.width, "height": self.height})

    def _add(self, tag: str, geometry: dict[str, float], colour: str, text: str = "") -> None:
        self.shapes.append(Shape(tag, _numbers(geometry), colour, text))

    @checks_keywords
    def line(
        self, x1: float, y1: float, x2: float, y2: float, colour: str = "ink", width: float = 0.08
    ) -> None:
        """A line from (x1, y1) to (x2, y2)."""
        geometry = {"x1": x1, "y1": y1, "x2": x2, "y2": y2, "stroke-width": width}
        self._add("line", geometry, colour)

    @checks_keywords
    def disc(self, x: float, y: float, radius: float, colour: str = "ink") -> None:
        """A filled circle around (x, y)."""
        self._add("circle", {"cx": x, "cy": y, "r": radius}, colour)

    @checks_keywords
    def box(self, x: float, y: float, width: float, height: float, colour: str = "faint") -> None:
        """A filled rectangle with its top left corner at (x, y)."""
        geometry = {"x": x, "y": y, "width": width, "height": height}
        self._add("rect", geometry, colour)

    @checks_keywords
    def text(self, x: float, y: float, text: str, colour: str = "ink", size: float = 0.3) -> None:
        """Text centred on (x, y)."""
        self._add("text", {"x": x, "y": y, "font-size": size}, colour, str(text))

    @checks_keywords
    def owner(self, x: float, y: float, player: int, size: float = 0.34) -> None:
        """Write P0 or P1 on a piece in that player's colour, for those who can't go by colour."""
        self.text(x, y, f"P{player}", "#ffffff", size)

    @checks_keywords
    def spot(self, action: Hashable, x: float, y: float, area: Area | None = None) -> None:
        """Make `action` clickable around (x, y), or in `area`."""
        if not isinstance(action, Hashable):
            raise InputError(f"A spot's action must be hashable, and {brief(action)} is not.")
        _numbers({"x": x, "y": y})
        self.spots[action] = Spot(x, y, area or (x - 0.45, y - 0.45, 0.9, 0.9))

    def elements(self) -> list[tuple[str, dict[str, Any], str]]:
        """Each shape as (tag, SVG attributes, text)."""
        elements = []
        for tag, geometry, colour, text in self.shapes:
            paint = f"var(--lk-{colour}, {COLOURS[colour]})" if colour in COLOURS else colour
            attributes: dict[str, Any] = {name: float(size) for name, size in geometry.items()}
            attributes["stroke" if tag == "line" else "fill"] = paint
            if tag == "text":
                attributes |= {"text-anchor": "middle", "dominant-baseline": "central"}
            elements.append((tag, attributes, text))
        return elements

    def _pixels_per_unit(self) -> float:
        """The scale at which it stands alone: enough to read its smallest text, if that fits."""
        sizes = [shape.geometry["font-size"] for shape in self.shapes if shape.tag == "text"]
        to_read = max((_TEXT_PIXELS / size for size in sizes if size > 0), default=0)
        least, most = (pixels / (self.height or 1) for pixels in _HEIGHT_PIXELS)
        return min(max(to_read, least), most)

    def _repr_svg_(self) -> str:
        svg = ElementTree.Element(
            "svg",
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {self.width:g} {self.height:g}",
            height=f"{self.height * self._pixels_per_unit():.0f}",
            style="background: white; font-family: sans-serif",
        )
        for tag, attributes, text in self.elements():
            written = {name: str(value) for name, value in attributes.items()}
            ElementTree.SubElement(svg, tag, written).text = text
        return ElementTree.tostring(svg, encoding="unicode")
