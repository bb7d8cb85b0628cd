"""A figure of 16 by 9, and the shapes and words on it.

One artist draws them all, straight to the renderer. An artist for each would take ten times as
long, which an animation cannot afford.
"""

import io
import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import matplotlib.figure
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox
from PIL import Image

from labkit.views.figures.box import Box
from labkit.views.figures.film import current_film
from labkit.views.figures.lettering import BODY, SMALL, Font, outline, plain, wrapped
from labkit.views.figures.palette import with_palette
from labkit.views.page import style

WIDTH, HEIGHT = 960, 540  # points, as a slide has
# The light theme's colours, which the style sheets list first.
COLOURS = dict(re.findall(r"--lk-(\w+): (#\w+);", style())[::-1])
Paint: TypeAlias = str | tuple[float, float, float, float]  # one of `COLOURS`, or matplotlib's

_MARGIN, _HEADING = 16, 45
_DISC = Path.arc(0, 360, 4)  # half the points of a circle, for where there are thousands
_SHAPES = {
    "round": Path.unit_circle(),
    "square": Path([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)], closed=True),
    "diamond": Path([(0, -1.2), (1.2, 0), (0, 1.2), (-1.2, 0), (0, -1.2)], closed=True),
    "right": Path([(1, 0), (-1, 1.15), (-1, -1.15), (1, 0)], closed=True),
    "up": Path([(0, -1), (1.15, 1), (-1.15, 1), (0, -1)], closed=True),
    "down": Path([(0, 1), (1.15, -1), (-1.15, -1), (0, 1)], closed=True),
}


@lru_cache(1024)
def rgba(paint: Paint, alpha: float | None = None) -> tuple[float, float, float, float]:
    """A paint as four numbers."""
    return to_rgba(COLOURS.get(paint, paint) if isinstance(paint, str) else paint, alpha)


def tint(paint: Paint, strength: float) -> Paint:
    """A paint mixed with white."""
    red, green, blue, _ = (1 - min(max(strength, 0), 1) * (1 - part) for part in rgba(paint))
    return red, green, blue, 1.0


def shade(mean: float) -> Paint:
    """The colour of a mean for player 0, from -1 to 1."""
    return tint("player1" if mean < 0 else "player0", 0.75 * math.sqrt(min(abs(mean), 1)))


class Figure(matplotlib.figure.Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        full, small = io.BytesIO(), io.BytesIO()
        self.savefig(full, format="png", dpi=72)
        with_palette(Image.open(full).convert("RGB")).save(small, "png")
        return small.getvalue()


class Slide(Artist):
    """Draws on a new figure, `page`, in points. What is drawn later lies on top.

    `body` is the room under the sentence. `place` says where on its timeline the view stands.
    """

    zorder = -1  # under the plots

    def __init__(
        self, sentence: str = "", place: str = "", size: tuple[float, float] = (WIDTH, HEIGHT)
    ) -> None:
        super().__init__()
        self._size = size
        self._strokes: list[Callable[[Any, Any, float], None]] = []
        self.page = Figure(figsize=(size[0] / 72, size[1] / 72), facecolor="white")
        self.page.set_layout_engine("none")
        self.page.add_artist(self)
        self.body = Box(0, 0, *size).inset(_MARGIN, 12, _MARGIN, 10)
        if sentence or place:
            heading, self.body = self.body.cut(_HEADING, gap=6)
            self.text(heading.right, heading.y + 8, place, SMALL, "muted", align=1)
            self._headline(heading.inset(right=125 if place else 0), sentence)

    def _headline(self, box: Box, sentence: str) -> None:
        """In the largest type in which it fits."""
        for font, most in ((Font(16), 2), (Font(14), 2), (BODY, 3), (SMALL, 3)):
            if len(wrapped(sentence, box.width, font, most + 1)) <= most:
                break
        if current_film():
            self.paragraph(box, sentence, font, most=most)
            return
        self.page.suptitle(
            "\n".join(map(plain, wrapped(sentence, box.width, font, most))),
            x=box.x / self._size[0],
            y=1 - box.y / self._size[1],
            ha="left",
            fontproperties=font.properties(),
            color=COLOURS["ink"],
            parse_math=False,
            usetex=False,
        )

    def add_axes(self, box: Box) -> Axes:
        """Axes of matplotlib's that fill a box."""
        return self.page.add_axes(self.fractions(box))

    def give_axes(self) -> None:
        """A figure with no plot gets blank Axes, in points, on which its reader can draw."""
        if not self.page.axes and current_film() is None:
            axes = self.add_axes(Box(0, 0, *self._size))
            axes.set(xlim=(0, self._size[0]), ylim=(self._size[1], 0))
            axes.set_axis_off()

    def fractions(self, box: Box) -> tuple[float, float, float, float]:
        """A box as matplotlib gives it: left, bottom, width and height, as shares of the page."""
        width, height = self._size
        return box.x / width, 1 - box.bottom / height, box.width / width, box.height / height

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        """The whole page."""
        return Bbox.unit().transformed(self.page.transFigure)

    def draw(self, renderer: Any) -> None:
        """Called by matplotlib."""
        x, y, width, height = self.get_window_extent().bounds
        across, down = width / self._size[0], height / self._size[1]
        place = Affine2D().scale(across, -down).translate(x, y + height)
        zoom = round(min(across, down) / renderer.points_to_pixels(1), 3)
        for stroke in self._strokes:
            stroke(renderer, place, zoom)

    def path(
        self,
        path: Path,
        fill: Paint | None = None,
        edge: Paint | None = None,
        width: float = 1,
        dashes: Sequence[float] = (),
    ) -> None:
        """Any shape."""

        def stroke(renderer: Any, place: Any, zoom: float) -> None:
            pen = renderer.new_gc()
            pen.set_linewidth(zoom * width if edge else 0)
            if edge:
                pen.set_foreground(rgba(edge), isRGBA=True)
            if dashes:
                pen.set_dashes(0, dashes)
            renderer.draw_path(pen, path, place, rgba(fill) if fill else None)
            pen.restore()

        self._strokes.append(stroke)

    def line(
        self, points: Any, paint: Paint, width: float = 1, dashes: Sequence[float] = ()
    ) -> None:
        """Straight lines through some points."""
        self.path(Path(points), None, paint, width, dashes)

    def curve(
        self, points: Any, paint: Paint, width: float = 1, dashes: Sequence[float] = ()
    ) -> None:
        """A Bézier curve of two, three or four points."""
        code = (Path.LINETO, Path.CURVE3, Path.CURVE4)[len(points) - 2]
        codes = [Path.MOVETO] + [code] * (len(points) - 1)
        self.path(Path(points, codes), None, paint, width, dashes)

    def mark(
        self,
        shape: str,
        centre: Sequence[float],
        radius: float,
        fill: Paint | None = None,
        edge: Paint | None = None,
        width: float = 1,
        dashes: Sequence[float] = (),
    ) -> None:
        """A "round", "square", "diamond", "up", "down" or "right" shape."""
        unit = _SHAPES[shape]
        vertices = np.asarray(unit.vertices) * radius + centre
        self.path(Path(vertices, unit.codes), fill, edge, width, dashes)

    def rectangle(
        self,
        box: Box,
        fill: Paint | None = None,
        edge: Paint | None = None,
        width: float = 1,
        radius: float = 0,
    ) -> None:
        """Its corners are rounded by `radius`."""
        x, y, right, bottom, r = box.x, box.y, box.right, box.bottom, radius
        points = [(x, y), (right, y), (right, bottom), (x, bottom), (x, y)]
        codes = [Path.MOVETO, Path.LINETO, Path.LINETO, Path.LINETO, Path.CLOSEPOLY]
        if radius:
            points = [(x, y + r), (x, y), (x + r, y), (right - r, y), (right, y), (right, y + r)]
            points += [(right, bottom - r), (right, bottom), (right - r, bottom)]
            points += [(x + r, bottom), (x, bottom), (x, bottom - r), (x, y + r)]
            corners = [Path.LINETO, Path.CURVE3, Path.CURVE3] * 4
            codes = [Path.MOVETO, *corners[1:], Path.CLOSEPOLY]
        self.path(Path(points, codes), fill, edge, width)

    def discs(self, centres: Any, radii: Any, fill: Paint) -> None:
        """Many at once."""
        unit: Any = _DISC
        vertices = centres[:, None] + radii[:, None, None] * unit.vertices
        self.path(Path(vertices.reshape(-1, 2), np.tile(unit.codes, len(radii))), fill)

    def image(self, box: Box, image: Image.Image) -> None:
        """An RGBA image, stretched to fill a box."""

        def stroke(renderer: Any, place: Any, zoom: float) -> None:
            corners = place.transform([(box.x, box.bottom), (box.right, box.y)])
            extent = (corners[1] - corners[0]) * renderer.get_image_magnification()
            width, height = (max(round(each), 1) for each in extent)
            is_coarse = width > 3 * image.width
            how = Image.Resampling.NEAREST if is_coarse else Image.Resampling.BICUBIC
            pixels = np.array(image.resize((width, height), how))
            pen = renderer.new_gc()
            renderer.draw_image(pen, *corners[0].round(), pixels[::-1])
            pen.restore()

        self._strokes.append(stroke)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        font: Font = BODY,
        paint: Paint = "ink",
        *,
        align: float = 0,
        upright: bool = False,
    ) -> None:
        """One line, with its middle at `y`. `align` is 0, 0.5 or 1, for the part that is at `x`."""
        if not text.strip():
            return
        along, below = -align * font.width(text), 0.35 * font.size
        start = (x + below, y - along) if upright else (x + along, y + below)

        def stroke(renderer: Any, place: Any, zoom: float) -> None:
            (left, base), pen = place.transform(start), renderer.new_gc()
            is_raster = isinstance(renderer, RendererAgg)
            if is_raster and not upright:  # a shape is ten times as quick
                size = renderer.points_to_pixels(zoom * font.size)
                move = Affine2D.from_values(size, 0, 0, -size, left, round(base))
                pen.set_linewidth(0)
                pen.set_snap(False)
                renderer.draw_path(pen, outline(text, font.bold, font.mono), move, rgba(paint))
            else:
                if renderer.flipy():
                    base = renderer.get_canvas_width_height()[1] - base
                pen.set_foreground(rgba(paint), isRGBA=True)
                type_ = font._replace(size=zoom * font.size).properties()
                renderer.draw_text(pen, left, base, plain(text), type_, 90 if upright else 0)
            pen.restore()

        self._strokes.append(stroke)

    def tag(
        self, box: Box, text: str, fill: Paint, paint: Paint = "ink", edge: Paint | None = None
    ) -> None:
        """A few words on a ground of their own."""
        self.rectangle(box, fill, edge, 0.8, radius=3)
        self.text(*box.centre, text, SMALL, paint, align=0.5)

    def paragraph(
        self, box: Box, text: str, font: Font = BODY, paint: Paint = "ink", most: int = 1_000
    ) -> Box:
        """Text at the top of a box, in at most so many lines. Returns the room under it."""
        most = min(most, int(box.height / font.line + 1e-6))
        lines = wrapped(text, box.width, font, most) if text else []
        for row, line in enumerate(lines):
            self.text(box.x, box.y + (row + 0.5) * font.line, line, font, paint)
        return box.inset(top=len(lines) * font.line + 2) if lines else box

    def footnote(self, box: Box, text: str, most: int = 3) -> Box:
        """Small text at the bottom of a box. Returns the room above it."""
        if not text:
            return box
        height = len(wrapped(text, box.width, SMALL, most)) * SMALL.line
        self.paragraph(box.inset(top=box.height - height), text, SMALL, "muted")
        return box.inset(bottom=height + 3)


def place_words(unit: str, step: int) -> str:
    """Such as "simulation 1,200", or nothing for a view with no timeline."""
    return f"{unit} {step:,}" if unit else ""
