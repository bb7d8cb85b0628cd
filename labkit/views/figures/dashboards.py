"""Plots or states beside tables."""

import re
from collections.abc import Sequence

from labkit.views.figures.box import Box
from labkit.views.figures.film import steady_size
from labkit.views.figures.lettering import CODE, STRONG, wrapped
from labkit.views.figures.pictures import draw_picture
from labkit.views.figures.plots import draw_plot
from labkit.views.figures.slide import Figure, Slide, place_words, tint
from labkit.views.figures.tables import draw_table, in_columns, natural_widths, table_height
from labkit.views.scene import Frame

MARKS = {"kept": tint("player0", 0.22), "cut": tint("truth", 0.15)}
_WIDEST = 480  # points of a table that stands beside the plots


def draw_pieces(slide: Slide, box: Box, pieces: Sequence[Frame]) -> None:
    """A state's text, with the pieces of some `kind` marked."""
    font = CODE._replace(size=13)
    if sum(font.width(piece["text"]) for piece in pieces) * 2 * font.line > box.width * box.height:
        font = CODE
    x, y = box.x, box.y
    for piece in pieces:
        for word in re.findall(r"\n|[^\s]+ *|[^\S\n]+", piece["text"]):
            for part in [word] if word == "\n" else wrapped(word, box.width, font):
                width = font.width(part)
                if part == "\n" or x + width > box.right:
                    x, y = box.x, y + font.line + 2
                if y + 2 * font.line > box.bottom:
                    return slide.text(x, y + font.line / 2, "…", font)
                if piece["kind"] in MARKS:
                    slide.rectangle(Box(x, y, width, font.line), MARKS[piece["kind"]])
                slide.text(x, y + font.line / 2, part, font)
                x += 0 if part == "\n" else width


def _draw_state(slide: Slide, box: Box, panel: Frame) -> None:
    box = slide.footnote(slide.paragraph(box, panel["title"], STRONG, most=2), panel["note"])
    if panel["picture"]:
        draw_picture(slide, box, panel["picture"])
    else:
        draw_pieces(slide, box, panel["pieces"])


def dashboard_figure(frame: Frame, unit: str) -> Figure:
    """A dashboard's plots, states and tables."""
    step = frame.get("step", 0)
    slide = Slide(frame["sentence"], place_words(unit, step))
    tables = [frame[n] for n in ("table", "more") if frame.get(n)]
    tables = [in_columns(table, 3) if table.get("flows") else table for table in tables]
    plots, panels, matrix = frame["curves"], frame.get("panels", []), frame.get("matrix")
    main = side = body = slide.body
    if tables and (plots or panels or matrix):
        needs = max((natural_widths(table) for table in tables), key=sum)
        if sum(needs) > _WIDEST and len(needs) > 6 and len(tables) == 1:
            height = min(table_height(tables[0], body.width), 0.55 * body.height)
            main, side = body.cut(body.height - steady_size("table", height), gap=6)
        else:
            width = steady_size("tables", min(max(sum(needs), 330), _WIDEST))
            main, side = body.columns(body.width - 18 - width, width)
    heights = [
        steady_size(("share", place), min(table_height(table, side.width), side.height / 2))
        for place, table in enumerate(tables)
    ]
    for box, table in zip(side.rows(*heights), tables, strict=True):
        draw_table(slide, box, table)

    if matrix:
        draw_table(slide, main, matrix | {"airy": 60})
    count = int(steady_size("parts", len(plots) + len(panels)))
    boxes = main.grid(count, max(count, 1) if main.width == body.width else 1)
    for box, plot in zip(boxes, plots, strict=False):
        draw_plot(slide, box, [], plot, step, unit)
    for box, panel in zip(boxes[len(plots) :], panels, strict=False):
        _draw_state(slide, box, panel)
    slide.give_axes()
    return slide.page
