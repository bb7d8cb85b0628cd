"""A table, as a dashboard's frame gives it: a `title`, a `head`, `rows` of cells and a `note`."""

import re
from collections.abc import Sequence

from labkit.views.figures.box import Box
from labkit.views.figures.film import steady_size
from labkit.views.figures.lettering import BODY, SMALL, STRONG, told_apart, wrapped
from labkit.views.figures.slide import Slide, tint
from labkit.views.scene import Frame

_PAD, _SIGN = 5, 17  # points
_NUMBER = 90  # the most that a column which is not to be broken may need
_LEAST = 110  # that a column of words is squeezed to
_MOST_ROWS = 30
_NOTE_LINES = 6  # a note may be the key to its rows
Row = Sequence[Frame]


def simple_table(title: str, head: Sequence[str], rows: Sequence[Sequence[str | Frame]]) -> Frame:
    """A table whose cells may be plain texts."""
    cells = [[{"text": c} if isinstance(c, str) else c for c in row] for row in rows]
    return {"title": title, "head": [{"text": text} for text in head], "rows": cells}


def in_columns(table: Frame, count: int) -> Frame:
    """A table whose cells `flow` like words, as one with so many columns."""
    cells = [cell for row in table["rows"] for cell in row]
    cells += [{"text": ""}] * (-len(cells) % count)
    rows = [cells[start : start + count] for start in range(0, len(cells), count)]
    return table | {"head": [{"text": ""}] * count, "rows": rows}


def _sign(cell: Frame) -> float:
    return _SIGN if cell.get("colour") else 0


def _near(table: Frame) -> list[Row]:
    """The rows that could come to be shown. One that is only a link is left out."""
    start = max((table.get("follow") or 0) - _MOST_ROWS, 0)
    rows = table["rows"][start : start + 2 * _MOST_ROWS]
    return [row for row in rows if len(row) >= len(table["head"])]


def natural_widths(table: Frame) -> list[float]:
    """What each column needs if only its heading is broken."""
    rows, widths = _near(table), []
    for column, head in enumerate(table["head"]):
        cells = [BODY.width(row[column]["text"][:200]) + _sign(row[column]) for row in rows]
        heading = SMALL.width(head["text"])
        if heading > 60:
            heading = max(SMALL.widest(head["text"].split()), 0.6 * heading)
        widths.append(max(heading, *cells, 0) + 2 * _PAD + 1)
    return widths


def _fitted(widths: list[float], room: float) -> list[float]:
    """The widest give way, or all share what is spare."""
    if sum(widths) <= room:
        return [width + (room - sum(widths)) / len(widths) for width in widths]
    for count, width in enumerate(sorted(widths)):
        most = room / (len(widths) - count)
        if width > most:
            break
        room -= width
    return [min(width, most) for width in widths]


def _blocks(widths: list[float], room: float) -> list[list[int]]:
    """Columns that cannot stand side by side go on underneath, each time after the first."""
    least = [width if width <= _NUMBER else min(width, _LEAST) for width in widths]
    blocks = [[0]]
    for column in range(1, len(widths)):
        if len(blocks[-1]) > 1 and sum(least[c] for c in [*blocks[-1], column]) > room:
            blocks.append([0])
        blocks[-1].append(column)
    return blocks


def _window(heights: list[float], follow: int, room: float) -> range:
    """As many rows as fit, around one of them."""
    first = last = min(max(follow, 0), len(heights))
    while True:
        before = first, last
        if last < len(heights) and heights[last] <= room:
            room, last = room - heights[last], last + 1
        if first > 0 and heights[first - 1] <= room:
            room, first = room - heights[first - 1], first - 1
        if (first, last) == before:
            return range(first, last)


def _draw_cell(slide: Slide, box: Box, cell: Frame, lines: list[str], *, is_left: bool) -> None:
    if cell.get("good"):
        slide.rectangle(box, tint("player0", 0.22))
    elif cell.get("chosen"):
        slide.rectangle(box, "band")
    elif "share" in cell:
        slide.rectangle(box, tint("exploit", cell["share"] / 2))
    if cell.get("colour"):
        start, y = box.x + _PAD, box.centre[1]
        slide.line(
            [(start, y), (start + 12, y)], cell["colour"], 3, (4, 2) if cell.get("dashed") else ()
        )
    x, align = (box.x + _PAD + _sign(cell), 0) if is_left else (box.right - _PAD, 1)
    for row, line in enumerate(lines):
        y = box.centre[1] + (row - (len(lines) - 1) / 2) * BODY.line
        slide.text(x, y, line, BODY, align=align)


def _draw_block(
    slide: Slide, box: Box, table: Frame, columns: list[int], needs: list[float]
) -> tuple[int, float]:
    """Some of the columns. Returns how many rows it showed, and where they end."""
    rows, widths = _near(table), _fitted([needs[c] for c in columns], box.width)
    lefts = [box.x + sum(widths[:place]) for place in range(len(widths))]
    is_left = [
        not column or needs[column] > 1.5 * _NUMBER or "flows" in table for column in columns
    ]
    heads = [
        wrapped(table["head"][column]["text"], width - 2 * _PAD, SMALL, 3)
        for column, width in zip(columns, widths, strict=True)
    ]
    y = box.y + max(len(lines) if any(lines) else 0 for lines in heads) * SMALL.line + 3
    for lines, left, width, at_left in zip(heads, lefts, widths, is_left, strict=True):
        x, align = (left + _PAD, 0) if at_left else (left + width - _PAD, 1)
        for above, line in enumerate(reversed(lines)):
            slide.text(x, y - 3 - (above + 0.5) * SMALL.line, line, SMALL, "muted", align=align)
    slide.line([(box.x, y), (box.right, y)], "edge", 0.8)

    texts = [
        told_apart(
            [r[c]["text"] for r in rows], [w - 2 * _PAD - _sign(r[c]) for r in rows], BODY, 3
        )
        for c, w in zip(columns, widths, strict=True)
    ]
    heights = [max(map(len, row)) * BODY.line + 4 for row in zip(*texts, strict=True)]
    shown = _window(heights, min(table.get("follow") or 0, _MOST_ROWS), box.bottom - y)
    spare = (box.bottom - y - sum(heights)) / max(len(heights), 1)
    for row in shown:
        height = heights[row] + min(max(spare, 0), table.get("airy", 3))
        for place, column in enumerate(columns):
            cell = Box(lefts[place], y, widths[place], height)
            _draw_cell(slide, cell, rows[row][column], texts[place][row], is_left=is_left[place])
        y += height
    return len(shown), y


def table_height(table: Frame, width: float) -> float:
    """About what it needs to show all its rows."""
    needs = natural_widths(table)
    blocks = _blocks(needs, width)
    lines = 2 if sum(needs[column] for column in blocks[0]) > width else 1
    rows = len(table["rows"]) * (lines * BODY.line + 5) + 26
    return float(len(blocks) * rows + 2 * STRONG.line + 2 * SMALL.line)


def draw_table(slide: Slide, box: Box, table: Frame) -> None:
    """Its title, as many rows as fit around the one that it `follow`s, and its note."""
    box = slide.paragraph(box, table["title"], STRONG, most=2)
    # What a note says of clicks is true only on screen.
    note = re.sub(r"(Click|Point at) [^.]*\.\s*", "", table.get("note", "")).strip()
    foot = SMALL.line * (1 + (len(wrapped(note, box.width, SMALL, _NOTE_LINES)) if note else 0)) + 3
    box = box.inset(bottom=foot)
    needs = [
        steady_size(("table", box.x, box.y, c), w) for c, w in enumerate(natural_widths(table))
    ]
    blocks = _blocks(needs, box.width)
    drawn = blocks[: max(int(box.height / 70), 1)]
    parts = box.rows(*[1] * len(drawn), gap=4)
    pairs = zip(parts, drawn, strict=True)
    ends = [_draw_block(slide, part, table, columns, needs) for part, columns in pairs]
    shown = min(count for count, _ in ends)
    counts = []
    if shown < len(_near(table)):
        counts.append(f"{shown} of {len(table['rows']):,} rows")
    if len(drawn) < len(blocks):
        counts.append(f"{drawn[-1][-1] + 1} of {len(needs):,} columns")
    under = Box(box.x, ends[-1][1] + 3, box.width, foot)
    under = slide.paragraph(under, ", ".join(counts), SMALL, "muted")
    slide.paragraph(under, note, SMALL, "muted", most=_NOTE_LINES)
