"""A plot of lines. Outside a film it is a matplotlib Axes, which its reader can restyle."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, NullLocator

from labkit.views.figures.box import Box
from labkit.views.figures.film import current_film, steady, steady_size
from labkit.views.figures.legend import Key, draw_legend
from labkit.views.figures.lettering import SMALL, STRONG, plain, short, wrapped
from labkit.views.figures.scales import Scale, locator
from labkit.views.figures.slide import COLOURS, Paint, Slide, rgba
from labkit.views.scene import Frame

STYLE: Any = {
    "text.parse_math": False,  # users' labels are text, dollar signs and all
    "text.usetex": False,
    "font.family": SMALL.properties().get_family(),
    "font.size": SMALL.size,
    "axes.labelsize": SMALL.size,
    "xtick.labelsize": SMALL.size,
    "ytick.labelsize": SMALL.size,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.facecolor": "none",
    "axes.edgecolor": COLOURS["muted"],
    "axes.labelcolor": COLOURS["muted"],
    "xtick.color": COLOURS["muted"],
    "ytick.color": COLOURS["muted"],
    "grid.color": COLOURS["faint"],
}
_FOOT, _RIGHT = 34, 18  # points, for the ticks and the name of the axis
_VEIL = rgba("paper", 0.6)  # over the steps that are still to come
_COLUMN, _ROW = 60, 28  # points from one tick to the next, at the least
_BAND = 0.15  # its opacity
Range = tuple[float, float]


class _Line(NamedTuple):
    name: str
    x: Any
    y: Any
    band: Any  # its lower and upper edge, or None
    colour: Paint
    width: float
    is_dashed: bool
    dot: float  # the size of a dot at its end


def _numbers(values: Any) -> Any:
    numbers = np.array(values, float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _heights(plot: Frame) -> Range:
    """The range of the upright axis, as on screen."""
    if "range" in plot:
        low, high = plot["range"]
        return low, high if high > low else low + (abs(low) or 1)
    values = np.concatenate([[], *(_numbers(line["y"]) for line in plot["lines"])])
    values = values[~np.isnan(values)]
    least = 0.95 * values.min() if plot.get("tight") and values.size else values.min(initial=0)
    most = max(least + (0.05 if values.any() else 1), values.max(initial=0))
    return (1, max(most, 10)) if plot.get("powers") else (least, most)


def _height_words(plot: Frame, value: float, _position: int | None = None) -> str:
    return f"{short(100 * value)}%" if plot.get("percent") else short(value)


def _left_margin(plot: Frame, heights: Range, height: float) -> float:
    if plot.get("lanes"):
        return 10
    values = Scale(*heights, 0, height, bool(plot.get("powers"))).ticks(_ROW)
    return 10 + SMALL.widest([_height_words(plot, value) for value in values])


def _lines(x: list[float], plot: Frame) -> Iterator[_Line]:
    for index, line in enumerate(plot["lines"]):
        own = _numbers(line.get("x", x)[: len(line["y"])])
        if not own.size:
            continue
        dot = 6.0 if own.size == 1 else 0.0
        if line.get("ends"):
            dot = 10 if plot.get("lanes") else 5 + 1.2 * (len(plot["lines"]) - index)
        is_faint = line.get("faint")
        yield _Line(
            name=plain(line["name"]),
            x=own,
            y=_numbers(line["y"])[: own.size],
            band=_numbers(line["band"]).T if line.get("band") and not is_faint else None,
            colour=rgba(line["colour"], 0.3 if is_faint else None),
            width=line.get("width", 1.8),
            is_dashed=bool(line.get("dashed")),
            dot=dot,
        )


def _add_axes(
    slide: Slide, area: Box, x: list[float], plot: Frame, limits: tuple[Range, Range], name: str
) -> Axes:
    axes = slide.add_axes(area)
    if plot.get("log"):
        axes.set_xscale("log")
    if plot.get("powers"):
        axes.set_yscale("log")
    axes.set(xlim=limits[0], ylim=limits[1], xlabel=plain(name))
    axes.xaxis.set(
        major_locator=locator(*limits[0], area.width / _COLUMN, log=plot.get("log"), whole=True),
        major_formatter=FuncFormatter(lambda value, _: short(value)),
        minor_locator=NullLocator(),
    )
    axes.yaxis.set(
        major_locator=locator(*limits[1], area.height / _ROW, log=plot.get("powers")),
        major_formatter=FuncFormatter(partial(_height_words, plot)),
        minor_locator=NullLocator(),
    )
    axes.xaxis.set_label_coords(0.5, -20 / area.height)
    axes.yaxis.set_label_coords(0, 0.5)
    axes.grid(axis="y")
    if plot.get("lanes"):
        axes.set_yticks([])
    for line in _lines(x, plot):
        style = "--" if line.is_dashed else "-"
        axes.plot(line.x, line.y, style, color=line.colour, label=line.name, lw=line.width)
        if line.band is not None:
            axes.fill_between(line.x, *line.band, color=line.colour, alpha=_BAND, lw=0)
        if line.dot:
            axes.plot(line.x[-1], line.y[-1], "o", color=line.colour, ms=line.dot, clip_on=False)
    return axes


def _draw_directly(
    slide: Slide, area: Box, x: list[float], plot: Frame, limits: tuple[Range, Range], name: str
) -> Scale:
    """The same without an Axes, which takes a tenth of a second. Returns the level scale."""
    across = Scale(*limits[0], area.x, area.right, bool(plot.get("log")))
    up = Scale(*limits[1], area.bottom, area.y, bool(plot.get("powers")))
    for value in () if plot.get("lanes") else up.ticks(_ROW):
        slide.line([(area.x, up(value)), (area.right, up(value))], "faint", 0.8)
        slide.text(area.x - 7, up(value), _height_words(plot, value), SMALL, "muted", align=1)
    slide.line([area[:2], (area.x, area.bottom), (area.right, area.bottom)], "muted", 0.8)
    draw_ticks(slide, across, area.bottom, name)
    for line in _lines(x, plot):
        places = across.all(line.x)
        if line.band is not None:
            lower, upper = (np.column_stack([places, up.all(side)]) for side in line.band)
            slide.path(Path(np.vstack([lower, upper[::-1]])), rgba(line.colour, _BAND))
        points = np.column_stack([places, up.all(line.y)])
        slide.line(points, line.colour, line.width, (6, 3) if line.is_dashed else ())
        if line.dot and np.isfinite(points[-1]).all():
            slide.mark("round", points[-1].tolist(), line.dot / 2, line.colour)
    return across


def draw_plot(slide: Slide, box: Box, x: list[float], plot: Frame, step: int, unit: str) -> None:
    """A plot's frame under its title and legend, with a mark at `step`."""
    x = list(plot.get("x", x)) or [0]
    title = [*map(plain, wrapped(plot["title"], box.width, STRONG, 2))]
    keys = [
        Key(line["colour"], line["name"], "dashes" if line.get("dashed") else "line")
        for line in plot["lines"]
        if line["name"]
    ]
    rest = box.inset(top=STRONG.line * steady_size(("title", box), len(title)) + 1)
    rest = draw_legend(slide, rest, keys)

    first, last = x[0], max(x[-1], 2 * x[0] if plot.get("log") else x[0] + 1)
    low, high = steady(("y", box, plot.get("powers")), *_heights(plot))
    if not plot.get("powers"):  # a line along the edge would lose half its width
        low, high = low - 0.02 * (high - low), high + 0.03 * (high - low)
    limits = steady(("x", box), first, last), (low, high)
    area = rest.inset(top=5, right=_RIGHT, bottom=_FOOT)
    area = area.inset(left=_left_margin(plot, limits[1], area.height))
    contents = x, plot, limits, str(plot.get("axis", plot.get("counts", f"{unit}s")))
    now = min(max(step, first), last)

    if current_film():
        slide.paragraph(box, "\n".join(title), STRONG)
        across = _draw_directly(slide, area, *contents)
        if "axis" not in plot:
            mark_now(slide, area, across(now))
        return
    with matplotlib.rc_context(STYLE):
        axes = _add_axes(slide, area, *contents)
        axes.set_title(
            "\n".join(title),
            loc="left",
            x=(box.x - area.x) / area.width,
            y=1 + (area.y - box.y - 2) / area.height,
            pad=0,
            va="top",
            color=COLOURS["ink"],
            fontproperties=STRONG.properties(),
        )
        if "axis" not in plot:
            axes.axvspan(now, last, color=_VEIL, lw=0, zorder=2.2)
            axes.axvline(now, color=COLOURS["ink"], lw=1, ls=(0, (3, 3)), zorder=3, clip_on=False)


def mark_now(slide: Slide, area: Box, x: float) -> None:
    """A line at the step on screen, and a veil over what comes after it."""
    slide.rectangle(area.inset(left=x - area.x, bottom=1), _VEIL)
    slide.line([(x, area.y), (x, area.bottom)], "ink", 1, (3, 3))


def draw_ticks(slide: Slide, scale: Scale, y: float, name: str, *, whole: bool = True) -> None:
    """The values and the name of a level axis, under `y`, for a chart that is no plot of lines."""
    for value in scale.ticks(_COLUMN, whole=whole):
        slide.text(scale(value), y + 11, short(value), SMALL, "muted", align=0.5)
    slide.text((scale.start + scale.end) / 2, y + 26, name, SMALL, "muted", align=0.5)
