"""A folded tree whose nodes have long names, such as tactics or rules."""

from labkit.views.figures.box import Box
from labkit.views.figures.film import steady_size
from labkit.views.figures.lettering import SMALL, told_apart, wrapped
from labkit.views.figures.slide import Slide, tint
from labkit.views.scene import Frame

_WIDEST, _GAP = 210, 14  # points


def _label(node: Frame) -> str:
    return f"#{node['id']} {node['text']}" if node.get("text") else " ".join(node["name"].split())


def _rooms(nodes: list[Frame], width: float) -> list[float]:
    """The width that its neighbours leave to each node's text."""
    rooms = []
    for node in nodes:
        row = [other for other in nodes if other["depth"] == node["depth"] and other is not node]
        shares = [2 * node["x"], 2 - 2 * node["x"], *(abs(o["x"] - node["x"]) for o in row)]
        rooms.append(min(width * min(shares), _WIDEST) - 9)
    return rooms


def draw_pills(slide: Slide, box: Box, tree: Frame) -> int:
    """Of a deep tree, the rows that end near the focus. Returns how many nodes it drew."""
    nodes = tree["nodes"]
    rooms = dict(zip((node["id"] for node in nodes), _rooms(nodes, box.width), strict=True))
    most = 5 if any(node.get("text") for node in nodes) else 3
    needed = max(len(wrapped(_label(n), rooms[n["id"]], SMALL, most)) for n in nodes)
    lines = int(steady_size(("lines", box.x), needed))
    deepest = max(node["depth"] for node in nodes)
    rows = int(steady_size(("rows", box.x), max(deepest + 1, 3)))
    rows = max(min(rows, int((box.height + _GAP) / (lines * SMALL.line + 4 + _GAP))), 1)
    first = max(min(deepest, tree["follow"] + 1) + 1 - rows, 0)
    nodes = [node for node in nodes if first <= node["depth"] < first + rows]
    tallest = lines * SMALL.line + 4
    pitch = min((box.height - tallest - 2) / max(rows - 1, 1), tallest + 50)

    labels = told_apart([*map(_label, nodes)], [rooms[n["id"]] for n in nodes], SMALL, lines)
    pills = {}
    for node, label in zip(nodes, labels, strict=True):
        more = f" +{node['folded']}" if node["folded"] else ""
        if SMALL.width(label[-1] + more) <= rooms[node["id"]]:
            label[-1] += more
        elif more and len(label) < lines:
            label.append(more.strip())
        y = box.y + 1 + tallest / 2 + pitch * (node["depth"] - first)
        size = SMALL.widest(label) + 7, len(label) * SMALL.line + 4
        pills[node["id"]] = Box.around(box.x + node["x"] * box.width, y, *size)

    layers = [
        (pills, "edge", 1.2),
        (tree["path"], "glow", 6),
        (tree["path"], "ink", 1.2),
        (tree["solution"], "player0", 3),
    ]
    for members, paint, width in layers:
        for node in nodes:
            if node["id"] in members and node["parent"] in pills:
                above, below = pills[node["parent"]], pills[node["id"]]
                x0, x1, y = above.centre[0], below.centre[0], (above.bottom + below.y) / 2
                slide.curve([(x0, above.bottom), (x0, y), (x1, y), (x1, below.y)], paint, width)
    for node, label in zip(nodes, labels, strict=True):
        pill, fill = pills[node["id"]], tint(node["colour"], 0.08 + 0.52 * node["strength"])
        rim, width = ("ink", 2) if node["id"] == tree["focus"] else ("muted", 0.7)
        slide.rectangle(pill, fill, rim, width, radius=0 if node["over"] else 6)
        for row, line in enumerate(label):
            y = pill.y + 2 + (row + 0.5) * SMALL.line
            slide.text(pill.centre[0], y, line, SMALL, align=0.5)
    return len(nodes)
