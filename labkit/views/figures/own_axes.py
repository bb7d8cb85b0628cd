"""What a user's function draws on a matplotlib Axes, fitted into a box of a slide."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text
from matplotlib.transforms import Bbox, BboxTransform

from labkit.views.figures.box import Box
from labkit.views.figures.film import current_film, steady, steady_size
from labkit.views.figures.lettering import BODY, plain
from labkit.views.figures.slide import Slide


def _writable(text: str) -> str:
    """The user has chosen the font, so only what no font has is spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else plain(c) for c in text)


def make_plain(all_axes: Sequence[Axes]) -> None:
    """Spell out the control characters in their texts."""
    for axes in all_axes:
        for axis in (axes.xaxis, axes.yaxis):
            places: Any = axis.get_majorticklocs()
            labels = axis.get_major_formatter().format_ticks(places)
            if labels != [*map(_writable, labels)]:
                axis.set_ticks(places, [*map(_writable, labels)])
        for part in axes.get_children():  # a search of an axis would make all its ticks
            for text in [part.label] if isinstance(part, Axis) else part.findobj(Text):
                text.set_text(_writable(text.get_text()))


def _hold_still(axes: Axes, name: int) -> None:
    """In a film, the limits that matplotlib chose take in those of all frames."""
    for axis in (axes.xaxis, axes.yaxis):
        if not axis.get_label_text():
            axis.set_label_coords(0, 0)  # or matplotlib would measure all ticks to place it
    if axes.get_autoscalex_on():
        axes.set_xbound(*steady(("own x", name, axes.get_xscale()), *axes.get_xbound()))
    if axes.get_autoscaley_on():
        axes.set_ybound(*steady(("own y", name, axes.get_yscale()), *axes.get_ybound()))


def _shrink(slide: Slide, box: Box, all_axes: Sequence[Axes]) -> None:
    """Make room within the box for what sticks out of it, such as titles, ticks and legends."""
    page, room = slide.page, Bbox.from_bounds(*slide.fractions(box))
    renderer, film = RendererAgg(1, 1, page.dpi), current_film()  # type: ignore[no-untyped-call]
    measured = () if film and film.is_surveyed else all_axes
    extents = [extent for axes in measured if (extent := axes.get_tightbbox(renderer))]
    used = Bbox.union([room, *(e.transformed(page.transFigure.inverted()) for e in extents)])
    left, bottom, right, top = (
        steady_size(("own margin", side), min(abs(beyond), room.size[side % 2] / 2.5))
        for side, beyond in enumerate(np.subtract(used.extents, room.extents))
    )
    inner = Bbox.from_extents(room.x0 + left, room.y0 + bottom, room.x1 - right, room.y1 - top)
    move = BboxTransform(room, inner)
    for axes in all_axes:
        axes.set_position(axes.get_position(original=True).transformed(move))
        axes.set_in_layout(True)  # `set_position` takes it out


def draw_own(slide: Slide, box: Box, draw: Callable[[Axes], object]) -> None:
    """Call `draw` with an Axes. If it raises, nothing of its drawing stays."""
    page, (left, bottom, width, height) = slide.page, slide.fractions(box)
    grid = page.add_gridspec(left=left, bottom=bottom, right=left + width, top=bottom + height)
    earlier = len(page.axes)
    try:
        axes = page.add_subplot(grid[0])
        axes.tick_params(labelsize=BODY.size)
        axes.locator_params(nbins=5)
        draw(axes)
        own = page.axes[earlier:]
        if current_film():
            for name, axes in enumerate(own):
                _hold_still(axes, name)
        make_plain(own)
        _shrink(slide, box, own)
    except Exception:
        for axes in page.axes[earlier:]:
            page.delaxes(axes)
        raise
