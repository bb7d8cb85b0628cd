"""A network at work: a chart of points, lines and an image; or the cart; or a picture."""

import math

import numpy as np

from labkit.views.figures.box import Box
from labkit.views.figures.film import steady
from labkit.views.figures.legend import Key, draw_legend
from labkit.views.figures.lettering import SMALL, STRONG, clipped, short
from labkit.views.figures.pictures import draw_picture, pixels
from labkit.views.figures.plots import draw_ticks
from labkit.views.figures.scales import Scale
from labkit.views.figures.slide import Slide, rgba, shade
from labkit.views.scene import Frame


def _draw_chart(slide: Slide, box: Box, chart: Frame) -> None:
    keys = [Key(line["colour"], line["name"], "line") for line in chart.get("lines", ())]
    keys += [
        Key(shade(2 * i - 1), words, "round") for i, words in enumerate(chart.get("tints", ()))
    ]
    box = draw_legend(slide, box, keys, below=True)
    heights = steady("work y", *chart["y"])
    levels = Scale(*heights, 0, box.height).ticks(50)
    area = box.inset(22 + SMALL.widest([*map(short, levels)]), 6, 12, 34)
    across = Scale(*steady("work x", *chart["x"]), area.x, area.right)
    up = Scale(*heights, area.bottom, area.y)
    if "image" in chart:
        (left, right), (bottom, top) = across.all(chart["x"]), up.all(chart["y"])
        slide.image(Box(left, top, right - left, bottom - top), pixels(chart["image"]))
    slide.rectangle(area, None, "muted", 0.8)
    draw_ticks(slide, across, area.bottom, chart["labels"][0], whole=False)
    for level in levels:
        slide.text(area.x - 5, up(level), short(level), SMALL, "muted", align=1)
    name = clipped(chart["labels"][1], area.height, SMALL)
    slide.text(box.x + 6, area.centre[1], name, SMALL, "muted", align=0.5, upright=True)
    points = chart.get("points", ())
    for x, y, *tints in points:
        fill, radius = shade(tints[0]) if tints else "edge", 6 if len(points) < 20 else 2.4
        slide.mark("round", (across(x), up(y)), radius, fill, "ink", 0.5)
    for line in chart.get("lines", ()):
        pairs = zip(line["x"], line["y"], strict=True)
        if course := [(across(x), up(y)) for x, y in pairs if y is not None]:
            slide.line(course, line["colour"], 1.8)


def _draw_cart(slide: Slide, box: Box, cart: Frame) -> None:
    edge = cart["track"] + 0.3
    area = slide.footnote(box, "At five moments; the last is darkest.").fit(2 * edge, 2.1)
    scale = area.width / (2 * edge)
    middle, floor = area.centre[0], area.y + 1.5 * scale
    corners = np.array([(-1, 0), (-1, 1), (1, 1), (1, 0)]) * (cart["track"], 0.26)
    slide.line(scale * corners + (middle, floor), "muted", 1.5)
    moments = np.linspace(0, len(cart["angle"]) - 1, 5).astype(int)
    for alpha, moment in zip((0.1, 0.15, 0.2, 0.3, 1), moments, strict=True):
        x, angle = middle + scale * cart["position"][moment], math.radians(cart["angle"][moment])
        body = Box(x - 0.28 * scale, floor, 0.56 * scale, 0.24 * scale)
        slide.rectangle(body, rgba("ink", alpha), radius=2)
        pole = scale * cart["pole"]
        tip = x + pole * math.sin(angle), floor - pole * math.cos(angle)
        slide.line([(x, floor), tip], rgba("truth", alpha), 0.09 * scale)


def draw_work(slide: Slide, box: Box, work: Frame) -> None:
    """Under its title."""
    title, box = box.cut(2 * STRONG.line, gap=2)
    slide.paragraph(title, work["title"], STRONG)
    if "chart" in work:
        _draw_chart(slide, box, work["chart"])
    elif "cart" in work:
        _draw_cart(slide, box, work["cart"])
    else:
        draw_picture(slide, box, work["picture"])
