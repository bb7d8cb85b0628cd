"""A plot of lines. It is a matplotlib Axes, which the reader of a figure can restyle."""

import math
from functools import cache, partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from PIL import Image

from labkit.views.figures.box import Box
from labkit.views.figures.film import Film, current_film, steady, steady_size
from labkit.views.figures.legend import Key, draw_legend
from labkit.views.figures.lettering import SMALL, STRONG, plain, short, wrapped
from labkit.views.figures.scales import Scale, round_ticks, ticks
from labkit.views.figures.slide import COLOURS, Slide, rgba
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
Range = tuple[float, float]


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


def _left_margin(plot: Frame, heights: Range, bins: float) -> float:
    if plot.get("lanes"):
        return 10
    values = ticks(*heights, bins)
    if plot.get("powers"):
        values = [5 * 10 ** math.floor(math.log10(end)) for end in heights]
    return 10 + SMALL.widest([_height_words(plot, value) for value in values])


def _powers(limits: Range, bins: float) -> LogLocator:
    is_short = limits[1] / limits[0] < 10 ** (bins / 3)
    return LogLocator(subs=(1, 2, 5) if is_short else (1,), numticks=max(int(bins), 2) + 1)


def _draw_lines(axes: Axes, x: list[float], plot: Frame) -> None:
    for index, line in enumerate(plot["lines"]):
        own = line.get("x", x)[: len(line["y"])]
        y, colour = _numbers(line["y"])[: len(own)], rgba(line["colour"])
        if line.get("faint"):
            colour = rgba(colour, 0.3)
        style = "--" if line.get("dashed") else "o" if len(y) == 1 else "-"
        width, name = line.get("width", 1.8), plain(line["name"])
        axes.plot(own, y, style, color=colour, label=name, lw=width)
        if line.get("band") and not line.get("faint"):
            axes.fill_between(own, *_numbers(line["band"]).T, color=colour, alpha=0.15, lw=0)
        if line.get("ends") and len(y):
            size = 10 if plot.get("lanes") else 5 + 1.2 * (len(plot["lines"]) - index)
            axes.plot(own[-1], y[-1], "o", color=colour, ms=size, clip_on=False)


def _add_axes(
    slide: Slide, area: Box, x: list[float], plot: Frame, limits: tuple[Range, Range], name: str
) -> Axes:
    axes = slide.add_axes(area)
    across, up = area.width / 60, area.height / 28
    if plot.get("log"):
        axes.set_xscale("log")
    if plot.get("powers"):
        axes.set_yscale("log")
    axes.set(xlim=limits[0], ylim=limits[1], xlabel=plain(name))
    axes.xaxis.set(
        major_locator=_powers(limits[0], across)
        if plot.get("log")
        else round_ticks(across, whole=True),
        major_formatter=FuncFormatter(lambda value, _: short(value)),
        minor_locator=NullLocator(),
    )
    axes.yaxis.set(
        major_locator=_powers(limits[1], up) if plot.get("powers") else round_ticks(up),
        major_formatter=FuncFormatter(partial(_height_words, plot)),
        minor_locator=NullLocator(),
    )
    axes.xaxis.set_label_coords(0.5, -20 / area.height)
    axes.yaxis.set_label_coords(0, 0.5)
    axes.grid(axis="y")
    if plot.get("lanes"):
        axes.set_yticks([])
    _draw_lines(axes, x, plot)
    return axes


def _still(film: Film, box: Box, area: Box, *contents: Any) -> Any:
    """A function that gives a plot's pixels. They are kept for as long as it stays the same."""

    @cache
    def render() -> Image.Image:
        small = Slide(size=(box.width, box.height))
        small.page.set(dpi=film.dpi, facecolor="none")
        with matplotlib.rc_context(STYLE):
            _add_axes(small, area._replace(x=area.x - box.x, y=area.y - box.y), *contents)
            canvas: Any = FigureCanvasAgg(small.page)
            canvas.draw()
        return Image.fromarray(np.array(canvas.buffer_rgba()))

    if film.plots.get(box, [None])[0] != (area, contents):
        film.plots[box] = (area, contents), render
    return film.plots[box][1]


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
    area = area.inset(left=_left_margin(plot, limits[1], area.height / 28))
    contents = x, plot, limits, plot.get("axis", plot.get("counts", f"{unit}s"))
    now = min(max(step, first), last)

    if film := current_film():
        slide.paragraph(box, "\n".join(title), STRONG)
        slide.image(rest, _still(film, rest, area, *contents))
        if "axis" not in plot:
            scale = Scale(*limits[0], area.x, area.right, bool(plot.get("log")))
            mark_now(slide, area, scale(now))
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
    for value in ticks(scale.low, scale.high, (scale.end - scale.start) / 60, whole=whole):
        slide.text(scale(value), y + 11, short(value), SMALL, "muted", align=0.5)
    slide.text((scale.start + scale.end) / 2, y + 26, name, SMALL, "muted", align=0.5)
