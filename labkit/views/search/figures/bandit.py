"""Bandits side by side: each arm's score, mean and pulls, over curves of regret."""

import math
from itertools import accumulate, pairwise

from labkit.views.figures.box import Box
from labkit.views.figures.film import steady, steady_size
from labkit.views.figures.legend import Key, draw_legend
from labkit.views.figures.lettering import BODY, SMALL, Font, short, told_apart, wrapped
from labkit.views.figures.plots import draw_plot
from labkit.views.figures.scales import Scale
from labkit.views.figures.slide import Figure, Slide, place_words
from labkit.views.scene import Frame
from labkit.views.search.figures.bars import term_paint, term_words, value_of

_LEFT = 38  # points, for the axis and the names of the rows
_NAME = Font(14, bold=True)


def _waterfall(option: Frame) -> list[tuple[float, float]]:
    """Where each term starts and ends: each begins where the last left off."""
    terms = [0 if math.isnan(term) else term for term in map(value_of, option["terms"])]
    return list(pairwise(accumulate(terms, initial=0.0)))


def _range(panels: list[Frame]) -> tuple[float, float]:
    """It fits the finite bars, and leaves room for an infinite one to be taller."""
    options = [option for p in panels if p["bars"] for option in p["bars"]["options"]]
    ends = [end for option in options for _, end in _waterfall(option)]
    finite = [0.0, 1.0, *filter(math.isfinite, ends)]
    low = math.floor(2 * min(finite)) / 2 if min(finite) < -0.05 else 0
    return steady("arms", low, math.ceil(2 * max(finite)) / 2 + (0.5 if math.inf in ends else 0))


def _keys(frame: Frame) -> list[Key]:
    terms = [term for p in frame["panels"] if p["bars"] for term in p["bars"]["terms"]]
    keys = list({t["name"]: Key(t["colour"], t["label"]) for t in reversed(terms)}.values())[::-1]
    if terms:
        keys.append(Key("ink", "score", "line"))
    keys.append(Key("paper", "mean, with 95% interval", "round"))
    if frame["reveal"]:
        keys.append(Key("truth", "true chance", "line"))
    return [*keys, Key("band", "pulled")]


def _rows(panel: Frame) -> list[tuple[str, str, list[str]]]:
    """The numbers under the arms: each row's name and colour, and a text for each arm."""
    bars, pulls = panel["bars"], []
    for arm in panel["arms"]:
        before = arm.get("before", arm["pulls"])
        pulls.append(short(before) + (f"+{arm['pulls'] - before}" if before < arm["pulls"] else ""))
    rows = [("arm", "muted", [*map(str, range(len(pulls)))]), ("pulls", "muted", pulls)]
    if bars:
        for place, term in enumerate(bars["terms"][:4] if len(bars["terms"]) > 1 else ()):
            texts = [term_words(bars, option, place) for option in bars["options"]]
            rows.append((term["name"], term["colour"], texts))
        rows.append(("score", "muted", [option["label"] for option in bars["options"]]))
    return rows


def _draw_score(slide: Slide, lane: Box, up: Scale, bars: Frame, option: Frame) -> None:
    width = min(0.42 * lane.width, 34)
    left = lane.centre[0] - 0.85 * width
    for term, (start, end) in zip(bars["terms"], _waterfall(option), strict=True):
        if not math.isnan(end) and start != end:
            top, bottom = sorted([up(start), up(end)])
            bar = Box(left, top, width, bottom - top)
            if end < start:
                bar = bar.inset(left=width / 4, right=width / 4)
            slide.rectangle(bar, term_paint(term, end))
    score = value_of(option["score"])
    if math.isfinite(score):
        slide.line([(left - 2, up(score)), (left + width + 2, up(score))], "ink", 2)
    elif score == math.inf and lane.width > 14:
        slide.text(left + width / 2, up.end + 9, "∞", Font(min(width, 24) + 4), align=0.5)


def _draw_mean(slide: Slide, lane: Box, up: Scale, arm: Frame, *, aside: bool) -> None:
    width = min(0.42 * lane.width, 34)
    x = lane.centre[0] + (0.6 * width if aside else 0)
    if arm["chance"] is not None:
        y = up(arm["chance"])
        slide.line([(x - 0.4 * width, y), (x + 0.4 * width, y)], "truth", 2.5)
    if arm["mean"] is not None:
        slide.line([(x, up(end)) for end in arm["interval"]], "ink", 1)
        slide.mark("round", (x, up(arm["mean"])), min(3.5, lane.width / 4), "paper", "ink")


def _draw_arms(slide: Slide, box: Box, panel: Frame, span: tuple[float, float], count: int) -> None:
    """`count` rows of numbers have room under the arms, in this panel as in the others."""
    rows, arms, pulled = _rows(panel), panel["arms"], panel["pulled"]
    left = steady_size(("names", box.x), min(SMALL.widest([row[0] for row in rows]) + 6, 70))
    area = box.inset(left=max(left, _LEFT))
    lanes = area.columns(*[1] * len(arms), gap=0)
    floor = box.bottom - count * SMALL.line - 4
    up = Scale(*span, floor, box.y + 6)
    if pulled is not None:
        slide.rectangle(lanes[pulled], "band", "explore", 0.8)
    for value in up.ticks(28):
        slide.line([(area.x, up(value)), (area.right, up(value))], "faint", 0.8)
        slide.text(area.x - 4, up(value), short(value), SMALL, "muted", align=1)
    for index, (lane, arm) in enumerate(zip(lanes, arms, strict=True)):
        if panel["bars"]:
            _draw_score(slide, lane, up, panel["bars"], panel["bars"]["options"][index])
        _draw_mean(slide, lane, up, arm, aside=bool(panel["bars"]))

    # Where the numbers of all arms have no room, those of every few are written, and the pulled.
    widest = SMALL.widest([text for _, _, texts in rows for text in texts])
    stride = math.ceil((widest + 2) / lanes[0].width)
    names = told_apart([row[0] for row in rows], [area.x - box.x - 2] * len(rows), SMALL)
    for row, ((_, paint, texts), (name,)) in enumerate(zip(rows, names, strict=True)):
        y = floor + 5 + (row + 0.5) * SMALL.line
        slide.text(box.x, y, name, SMALL, paint)
        for index in range((pulled or 0) % stride, len(arms), stride):
            half = SMALL.width(texts[index]) / 2
            x = min(max(lanes[index].centre[0], area.x + half), area.right + 8 - half)
            slide.text(x, y, texts[index], SMALL, align=0.5)


def bandit_figure(frame: Frame) -> Figure:
    """A panel for each bandit, with the sentence about its pull, over the curves."""
    slide, panels = Slide(), frame["panels"]
    slide.text(slide.body.right, 20, place_words("pull", frame["step"]), SMALL, "muted", align=1)
    body = slide.body.inset(top=draw_legend(slide, slide.body.inset(right=90), _keys(frame)).y - 8)
    is_crowded = len(panels) > 4
    top, bottom = body.columns(3.4, 1) if is_crowded else body.cut(body.height - 150, gap=4)
    boxes = top.grid(len(panels), math.ceil(len(panels) / 2) if is_crowded else len(panels))
    font, most = (SMALL, 5) if is_crowded else (BODY, 6)
    said = max(len(wrapped(p["sentence"], boxes[0].width, font, most)) for p in panels)
    said = int(steady_size("sentences", said))
    count = int(steady_size("numbers", max(len(_rows(panel)) for panel in panels)))
    names = told_apart([p["name"] for p in panels], [box.width for box in boxes], _NAME)
    span = _range(panels)
    for box, panel, (name,) in zip(boxes, panels, names, strict=True):
        box = slide.paragraph(box, name, _NAME, panel["colour"])
        box = slide.paragraph(box, panel["facts"], SMALL, "muted", most=2)
        arms, words = box.cut(box.height - said * font.line - 4, gap=4)
        _draw_arms(slide, arms, panel, span, count)
        slide.paragraph(words, panel["sentence"], font)
    plots = bottom.grid(len(frame["curves"]), 1 if is_crowded else len(frame["curves"]))
    for box, plot in zip(plots, frame["curves"], strict=True):
        draw_plot(slide, box, frame["x"], plot, frame["step"], "pull")
    return slide.page
