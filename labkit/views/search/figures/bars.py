"""A choice as a table: each option's counts, its terms as numbers and as bars, and its score."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from labkit.search.choice import number, percent
from labkit.views.figures.box import Box
from labkit.views.figures.film import steady, steady_size
from labkit.views.figures.legend import Key, draw_legend
from labkit.views.figures.lettering import SMALL, short, told_apart
from labkit.views.figures.scales import Scale
from labkit.views.figures.slide import Paint, Slide, tint
from labkit.views.scene import Frame
from labkit.views.search import labels
from labkit.views.search.tree_parts import best_first

_GAP, _ROW, _LEAST_BAR, _LEAST_NAME = 9, 15, 50, 40  # points
_MOST = 24  # rows
_STRONG = SMALL._replace(bold=True)


class _Column(NamedTuple):
    head: str
    texts: list[str]
    paint: str = "muted"  # of its head


def value_of(raw: float | str | None) -> float:
    """A frame's number. An infinite one travels as text, and NaN as None."""
    return math.nan if raw is None else float(raw)


def term_words(bars: Frame, option: Frame, term: int) -> str:
    """A term, with as many decimals as tell the best scores apart."""
    value = value_of(option["terms"][term])
    if math.isfinite(value) and abs(value) >= 1e4:
        return f"{value:.4g}".replace("-", "−")
    return number(value, bars["digits"])


def term_paint(term: Frame, end: float) -> Paint:
    """A bar that has no end is paler."""
    return tint(term["colour"], 0.5 if math.isinf(end) else 1)


def _stack(option: Frame) -> list[tuple[float, float]]:
    """Where each term starts and ends. They stack away from zero, each on the side of its sign."""
    ends, spans = {True: 0.0, False: 0.0}, []
    for term in map(value_of, option["terms"]):
        start = ends[term >= 0]
        ends[term >= 0] += 0 if math.isnan(term) else term
        spans.append((start, ends[term >= 0]))
    return spans


def _name(bars: Frame, slot: int) -> str:
    """A text goes by its number, and by what it does not share with the others."""
    name: str = bars["options"][slot]["name"]
    if "text" not in bars:
        return " ".join(name.split())
    tag, label = name.split(" ", 1) if bars["text"]["is_numbered"] else (slot + 1, name)
    return f"{tag} {labels.own_part(label, bars['text']['shared'])}"


def _columns(bars: Frame, options: list[Frame]) -> list[_Column]:
    """All but the names. The scores come last."""
    visits = [short(o["visits"]) + (f"+{o['gain']}" if o.get("gain") else "") for o in options]
    columns = [] if bars.get("text", {}).get("is_numbered") else [_Column(bars["heads"][1], visits)]
    if bars["priors"]:
        priors = ["?" if o["prior"] is None else percent(value_of(o["prior"])) for o in options]
        columns.append(_Column("prior", priors))
    if len(bars["terms"]) > 1:
        for place, term in enumerate(bars["terms"]):
            texts = [term_words(bars, option, place) for option in options]
            columns.append(_Column(term["name"][:14], texts, term["colour"]))
    scores = ["out" if o["score"] == "-Infinity" else o["label"] for o in options]
    return [*columns, _Column([*bars["heads"], "score"][2], scores)]


def _worth(column: _Column) -> int:
    """Where room is short, a term that only rules options out goes first, and then the priors."""
    if all(text == "−∞" or not text.strip("0.") for text in column.texts):
        return 0
    return 1 if column.head == "prior" else 2


def _scale(options: list[Frame], left: float, right: float) -> Scale:
    """It fits the finite bars, and leaves room for an infinite one to be longer."""
    ends = [end for option in options for span in _stack(option) for end in span]
    finite = [0.0, *filter(math.isfinite, ends)]
    low, high = steady("bars", min(finite), max(finite))
    high = high if high > low else low + 1
    if steady_size("endless", math.inf in ends):
        high += 0.25 * (high - low)
    return Scale(low, high, left, right)


def _draw_bar(slide: Slide, scale: Scale, y: float, bars: Frame, option: Frame) -> None:
    for term, (start, end) in zip(bars["terms"], _stack(option), strict=True):
        if end > -math.inf and start != end:
            left, right = sorted([scale(start), scale(end)])
            slide.rectangle(Box(left, y - 4.5, right - left, 9), term_paint(term, end))
    score = value_of(option["score"])
    if math.isfinite(score):
        slide.line([(scale(score), y - 6.5), (scale(score), y + 6.5)], "ink", 1.5)
    elif score == math.inf:
        slide.mark("right", (scale.end - 3, y), 5, "ink")


def caption(side: Frame) -> str:
    """Whose scores they are, and when."""
    kind = "Reconstructed scores" if side["bars"]["reconstructed"] else "Scores"
    whose = "" if side.get("player") is None else f" for player {side['player']}"
    return str(side.get("caption", f"{kind}{whose} at {side['when']}"))


def _keys(bars: Frame) -> list[Key]:
    keys = [Key(term["colour"], term["label"]) for term in bars["terms"]]
    if len(keys) > 1:
        keys.append(Key("muted", "| their sum", "none"))
    return [*keys, Key("band", "chosen")]


def draw_bars(slide: Slide, box: Box, side: Frame, rivals: Sequence[Frame] = ()) -> None:
    """The chosen option, and as many of the best others as fit. `rivals` share their scale."""
    bars = side["bars"]
    box = slide.paragraph(box, caption(side), _STRONG, most=2)
    box = draw_legend(slide, box, _keys(bars))
    slot_of = {id(option): slot for slot, option in enumerate(bars["options"])}
    ranked = [slot_of[id(option)] for option in best_first(side)]
    slots = list(dict.fromkeys([bars["chosen"], *ranked]))[:_MOST]
    options = [bars["options"][slot] for slot in slots]

    columns = _columns(bars, options)
    widths = [
        steady_size(("column", box.x, column.head), _STRONG.widest([column.head, *column.texts]))
        + _GAP
        for column in columns
    ]
    while sum(widths) > box.width - _LEAST_NAME and len(columns) > 2:
        least = min(range(len(columns) - 2, 0, -1), key=lambda each: _worth(columns[each]))
        del columns[least], widths[least]
    names, spare = [_name(bars, slot) for slot in slots], box.width - sum(widths) - 3
    longest = steady_size(("names", box.x), SMALL.widest([bars["heads"][0], *names]) + 1)
    is_beside = longest <= max(spare - _LEAST_BAR - _GAP, _LEAST_NAME)  # or else above the numbers
    room = longest if is_beside else box.width - 6
    lines = told_apart(names, [room] * len(names), SMALL, 2)
    heights = [_ROW if is_beside else _ROW + len(each) * SMALL.line + 1 for each in lines]

    head, body = box.cut(_ROW + 1)
    count = len(slots)
    while count > 1 and sum(heights[:count]) + _ROW * (count < len(ranked)) > body.height:
        count -= 1
    stretch = min(max(body.height - _ROW - sum(heights[:count]), 0) / count, 6)
    start = box.x + 3 + (longest if is_beside else SMALL.width(bars["heads"][0]))
    rights = [start + sum(widths[: place + 1]) for place in range(len(widths) - 1)]
    ends = [start, *rights][-1] + _GAP, box.right - widths[-1] - 3
    scale, rights = _scale([*options[:count], *rivals], *ends), [*rights, box.right - 3]

    slide.text(box.x + 3, head.centre[1], bars["heads"][0], SMALL, "muted")
    for column, right in zip(columns, rights, strict=True):
        font = SMALL if column.paint == "muted" else _STRONG
        slide.text(right, head.centre[1], column.head, font, column.paint, align=1)
    slide.line([(box.x, body.y), (box.right, body.y)], "edge", 0.8)
    order = ranked if "text" in bars else range(len(ranked))
    y = body.y
    for row in sorted(range(count), key=lambda each: order.index(slots[each])):
        height, is_chosen = heights[row] + stretch, slots[row] == bars["chosen"]
        if is_chosen:
            slide.rectangle(Box(box.x, y, box.width, height), "band", "explore", 0.8)
        middle = y + height - (stretch + _ROW) / 2
        for above, line in enumerate(reversed(lines[row]), 0 if is_beside else 1):
            slide.text(box.x + 3, middle - above * SMALL.line, line, SMALL)
        for column, right in zip(columns, rights, strict=True):
            font = _STRONG if is_chosen else SMALL
            slide.text(right, middle, column.texts[row], font, align=1)
        if ends[1] - ends[0] > 20:
            slide.line([(scale(0), middle - 7.5), (scale(0), middle + 7.5)], "edge", 0.8)
            _draw_bar(slide, scale, middle, bars, options[row])
        y += height
    if count < len(ranked):
        slide.text(box.x + 3, y + _ROW / 2 + 1, f"and {len(ranked) - count:,} more", SMALL, "muted")
