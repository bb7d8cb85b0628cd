"""A network as a layered graph. A link's colour is its weight's sign, and its width the size."""

import math
from itertools import pairwise
from typing import Any

from matplotlib.path import Path

from labkit.views.figures.box import Box
from labkit.views.figures.crowd import Crowd
from labkit.views.figures.legend import Key, draw_legend
from labkit.views.figures.lettering import SMALL, told_apart
from labkit.views.figures.slide import Figure, Slide
from labkit.views.neat.network_parts import graph_frame
from labkit.views.scene import Frame

Point = tuple[float, float]


def _is_backward(link: Frame) -> bool:
    return bool(link["ends"][2] <= link["ends"][0])


def _keys(graph: Frame) -> list[Key]:
    keys = [Key("muted", graph["size"], "none")]
    keys += [Key("player0", "positive", "line"), Key("player1", "negative", "line")]
    marks = {link["mark"] for link in graph["links"]}
    if any(map(_is_backward, graph["links"])):
        keys.append(Key("muted", "dotted: loops back", "none"))
    if "new" in marks:
        keys.append(Key("glow", "new"))
    if "gone" in marks:
        keys.append(Key("truth", "gone", "dashes"))
    return keys + [Key("muted", f"{sign}: {name}", "none") for sign, name in graph["signs"]]


def _course(stops: list[Point], radius: float) -> Path:
    """Level within a column, and bent between columns. One that stays in its column loops out."""
    (x1, y1), (x2, y2) = stops[0], stops[-1]
    points, bend = [(x1, y1)], [Path.LINETO, *[Path.CURVE4] * 3, Path.LINETO]
    if x1 == x2:
        edge, far, apart = x1 - radius, x1 - 3.4 * radius, radius if y1 == y2 else 0
        points += [(edge, y1 - apart / 3), (far, y1 - apart), (far, y2 + apart)]
        return Path([*points, (edge, y2 + apart / 3), (x2, y2)], [Path.MOVETO, *bend])
    level = math.copysign(radius + 1, x2 - x1)
    for (from_x, from_y), (to_x, to_y) in pairwise(stops):
        start, end = from_x + level, to_x - level
        pull = 0.4 * (end - start)
        points += [(start, from_y), (start + pull, from_y), (end - pull, to_y)]
        points += [(end, to_y), (to_x, to_y)]
    return Path(points, [Path.MOVETO, *bend * (len(stops) - 1)])


def _names(graph: Frame, kind: str, box: Box) -> dict[int, str]:
    """Those of the inputs or of the outputs, by their nodes' places, if they have room."""
    names = {i: node["name"] for i, node in enumerate(graph["nodes"]) if node["kind"] == kind}
    if len(names) * (SMALL.size + 1) > box.height:
        return {}
    lines = told_apart([*names.values()], [box.width / 4] * len(names), SMALL)
    return {place: line for place, (line,) in zip(names, lines, strict=True)}


def draw_graph(slide: Slide, box: Box, graph: Frame) -> None:
    """The graph over its legend."""
    box = draw_legend(slide, box, _keys(graph), below=True)
    inputs, outputs = _names(graph, "input", box), _names(graph, "output", box)
    before, after = (SMALL.widest([*names.values()]) + 6 for names in (inputs, outputs))
    area = box.inset(before, 10, after, 2)
    radius = min(12, area.height / graph["tallest"] / 2.6, area.width / graph["columns"] / 3)
    area = area.inset(left=radius, right=radius)

    def at(place: Any) -> Point:
        return area.x + place[0] * area.width, area.y + place[1] * area.height

    most = max([1.0, *(abs(link["weight"]) for link in graph["links"])])
    for link in graph["links"]:
        stops = [link["ends"][:2], *link["via"], link["ends"][2:]]
        course = _course([*map(at, stops)], radius)
        width = 0.7 + min(3.5, radius / 2) * abs(link["weight"]) / most
        if link["mark"] == "new":
            slide.path(course, None, "glow", width + 6)
        if link["mark"] == "gone":
            slide.path(course, None, "truth", 1.5, (6, 3))
        else:
            paint = "player0" if link["weight"] > 0 else "player1"
            slide.path(course, None, paint, width, (2, 2) if _is_backward(link) else ())

    crowd = Crowd(box)
    for node in graph["nodes"]:
        crowd.take(Box.around(*at(node["at"]), 2 * radius, 2 * radius))
    for place, node in enumerate(graph["nodes"]):
        (x, y), shape = at(node["at"]), "round" if node["kind"] == "hidden" else "square"
        fill, width = ("band", 2.5) if node.get("new") else ("paper", min(1, radius / 3))
        slide.mark(shape, (x, y), radius, fill, "ink", width)
        if radius >= 6 and SMALL.width(node["sign"]) <= 2 * radius + 1:
            slide.text(x, y, node["sign"], SMALL, align=0.5)
        slide.text(x - radius - 4, y, inputs.get(place, ""), SMALL, align=1)
        slide.text(x + radius + 4, y, outputs.get(place, ""), SMALL)
        if node["kind"] == "hidden" and radius >= 6:
            room = crowd.place(SMALL.width(node["name"]) + 2, 12, [(x, y - radius - 7.5)])
            if room:
                slide.tag(room, node["name"], (1, 1, 1, 0.8))


def network_figure(network: Any) -> Figure:
    """One network's graph."""
    slide = Slide(size=(520, 310))
    draw_graph(slide, slide.body, graph_frame(network))
    slide.give_axes()
    return slide.page
