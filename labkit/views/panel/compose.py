"""The parts of a frame that `Scene.compose` puts together, and the same as a figure."""

import io
import math
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from labkit.core.errors import InputError, brief
from labkit.core.memory import Array
from labkit.core.stats import means_between
from labkit.views.dashboard import LINES
from labkit.views.figures.film import current_film
from labkit.views.figures.own_axes import draw_own, make_plain
from labkit.views.figures.pictures import draw_picture
from labkit.views.figures.plots import draw_plot
from labkit.views.figures.slide import Figure, Slide, place_words
from labkit.views.parts import image_frame, picture_frame
from labkit.views.scene import Frame

_POINTS = 250  # of a line


class Drawing(dict[str, Any]):
    """The frame of what `draw(ax)` draws. It keeps `draw`, so that a figure can be sharp."""

    def __init__(self, draw: Callable[[Axes], object]) -> None:
        self.draw: Callable[[Axes], object] | None = draw
        if current_film():  # which shows only figures
            super().__init__(text="")
            return
        figure, png = Figure(figsize=(4.8, 4.2), layout="tight"), io.BytesIO()
        try:
            draw(figure.subplots())
            make_plain(figure.axes)
            figure.savefig(png, format="png", dpi=150, facecolor="white")
            super().__init__(image_frame("png", png.getvalue()))
        except Exception as error:  # the rest of the view is still of use
            self.draw = None
            super().__init__(_failure(error, depth=1))


def _failure(error: Exception, depth: int) -> Frame:
    """An error as a picture, with the line of the user's that lies `depth` calls down."""
    within_draw = traceback.extract_tb(error.__traceback__)[depth : depth + 1]
    lines = [*traceback.format_list(within_draw), *traceback.format_exception_only(error)]
    return {"text": "".join(lines)}


def picture_of(picture: Any) -> Frame | None:
    """The frame of a function of an Axes, or of anything that a game may draw."""
    if picture is None or isinstance(picture, Drawing):
        return picture
    return Drawing(picture) if callable(picture) else picture_frame(lambda: picture)


def _numbers(title: str, values: Any) -> Array:
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        numbers = None
    if numbers is None or numbers.ndim != 1:
        raise InputError(f"The curve {title!r} needs one number a step, not {brief(values)}.")
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _line(values: Array, stride: int) -> Frame:
    """`values[0]` is step 1's. A point is the mean of `stride` steps, in a band of their range."""
    ends = np.unique([*range(0, len(values), stride), len(values)])
    means = means_between(values, ends) if len(values) else values
    known = np.isfinite(means)
    middles = (ends[:-1] + 1 + ends[1:]) / 2
    line = {"x": middles[known].tolist(), "y": means[known].tolist()}
    if stride > 1:
        extremes = [each.reduceat(values, ends[:-1])[known] for each in (np.fmin, np.fmax)]
        line["band"] = np.transpose(extremes).tolist()
    return line


def plot_of(title: str, values: Any, length: int) -> Frame:
    """A plot over the timeline: of one number a step, or of several such lines by name."""
    named = values if isinstance(values, Mapping) else {"": values}
    columns = {str(name): _numbers(title, each) for name, each in named.items()}
    last = max(length, 1, *map(len, columns.values()))
    stride = 2 ** (last // _POINTS).bit_length()  # so that most points stay as the lines grow
    lines = [
        {"name": name, "colour": LINES[i % len(LINES)]} | _line(column, stride)
        for i, (name, column) in enumerate(columns.items())
    ]
    scale = _scale([*columns.values()])
    return scale | {
        "title": f"{title} (log scale)" if "powers" in scale else str(title),
        "x": [0, last],
        "lines": lines,
        "keys": named is values,
        "stride": stride,
    }


def note_on(plots: Sequence[Frame], unit: str) -> str:
    """Says so if the lines are too long for a point a step."""
    stride = max((plot["stride"] for plot in plots), default=1)
    if stride == 1:
        return ""
    return f"Each point is the mean of {stride:,} {unit or 'step'}s, and the band is their range."


def _scale(columns: Sequence[Array]) -> Frame:
    """The axis fits the values. It is logarithmic where a few would flatten all the others."""
    values = np.concatenate([[], *columns])
    values = values[np.isfinite(values)]
    if not values.size:
        return {"range": [0, 1]}
    low, high = float(values.min()), float(values.max())
    if low > 0 and high > 100 * np.median(values):
        return {"range": [low, high], "powers": True}
    margin = 0.05 * (high - low) or 0.5 * abs(high) or 1.0
    return {"range": [low - margin, high + margin]}


def columns_for(plots: int, *, beside_picture: bool) -> int:
    """How many plots go side by side. At most three go above one another."""
    if beside_picture or plots > 6:
        return max(math.ceil(plots / 3), 1)
    return max(math.ceil(plots / 2), 1)


def panel_figure(frame: Frame, unit: str) -> Figure:
    """The picture beside the curves."""
    picture, plots = frame["picture"], frame["curves"]
    slide = Slide(frame["sentence"], place_words(unit, frame["step"]))
    left = right = slide.footnote(slide.body, frame["note"])
    if picture and plots:
        left, right = left.columns(1, 1)
    for box, plot in zip(right.grid(len(plots), frame["columns"]), plots, strict=True):
        draw_plot(slide, box, plot["x"], plot, frame["step"], unit or "step")
    if isinstance(picture, Drawing) and picture.draw:
        try:
            draw_own(slide, left, picture.draw)
        except Exception as error:  # as on screen, the rest is still of use
            draw_picture(slide, left, _failure(error, depth=2))
    elif picture:
        draw_picture(slide, left, picture)
    return slide.page
