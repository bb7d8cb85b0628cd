"""An alpha-beta search as a textbook draws it: triangles for MAX and MIN, and boxes for leaves."""

from labkit.views.figures.box import Box
from labkit.views.figures.crowd import Crowd
from labkit.views.figures.film import steady_size
from labkit.views.figures.lettering import BODY, SMALL, Font
from labkit.views.figures.slide import Slide
from labkit.views.scene import Frame

_SHAPES = {"max": ("up", "player0"), "min": ("down", "player1"), "chance": ("round", "paper")}
_HALF, _LEAST_ROW, _TALL = 12, 56, 14  # points
_WORTH = Font(13, bold=True)


class _Textbook:
    """The rows that fit into a box: the first, or those that end where the search is."""

    def __init__(self, slide: Slide, box: Box, tree: Frame) -> None:
        self.slide, self.box, self.tree, self.crowd = slide, box, tree, Crowd(box)
        nodes = [*tree["nodes"], *tree["untried"]]
        deepest = max(1, *(node["depth"] for node in nodes))
        room = box.height - 60
        rows = max(min(steady_size(("rows", box.x), deepest), int(room / _LEAST_ROW)), 1)
        self.first = max(min((tree["follow"] or 0) + 1, deepest) - rows, 0)
        self.nodes = {n["id"]: n for n in nodes if 0 <= n["depth"] - self.first <= rows}
        self.pitch = min(room / rows, 140)

    def at(self, node: Frame) -> tuple[float, float]:
        y = self.box.y + 30 + self.pitch * (node["depth"] - self.first)
        return self.box.x + node["x"] * self.box.width, y

    def along(self, node: Frame, share: float) -> tuple[float, float]:
        """The point that lies a share of the way down the edge to a node."""
        (x0, y0), (x1, y1) = self.at(self.nodes[node["parent"]]), self.at(node)
        return x0 + share * (x1 - x0), y0 + _HALF + share * (y1 - y0 - 2 * _HALF)

    def edge(self, node: Frame) -> None:
        ends = [self.along(node, 0), self.along(node, 1)]
        if node["id"] in self.tree["path"]:
            self.slide.line(ends, "glow", 8)
        width = 3.5 if node["id"] == self.tree["best"] else 1.3
        dashes = (4, 3) if node["pruned"] else ()
        self.slide.line(ends, "ink" if node["met"] else "edge", width, dashes)

    def mark(self, node: Frame) -> None:
        (x, y), rim = self.at(node), "ink" if node["met"] else "edge"
        blank = "faint" if node["pruned"] else "paper"
        width = 2.5 if node["id"] == self.tree["focus"] else 1
        half = float(_HALF)
        if node["shape"] == "unknown":
            self.slide.mark("round", (x, y - 7), 5, blank, rim)
        elif node["shape"] == "leaf":
            row = [n for n in self.nodes.values() if n["depth"] == node["depth"] and n is not node]
            room = min([150, *(abs(self.at(other)[0] - x) for other in row)]) - 2
            font = BODY if BODY.width(node["text"]) + 4 <= room else SMALL
            half = min(room, max(2 * _HALF, font.width(node["text"]) + 8)) / 2
            self.slide.rectangle(Box.around(x, y, 2 * half, 2 * _HALF), blank, rim, width)
            if font.width(node["text"]) <= room:
                self.slide.text(x, y, node["text"], font, _ink(node), align=0.5)
            else:
                self.write(node["text"], font, _ink(node), [(x, y + 20), (x, y + 34)])
        else:
            shape, paint = _SHAPES[node["shape"]]
            self.slide.mark(shape, (x, y), _HALF, paint if node["met"] else blank, rim, width)
        self.crowd.take(Box.around(x, y, 2 * half, 2 * _HALF))

    def write(
        self, text: str, font: Font, paint: str, places: list[tuple[float, float]], rim: str = ""
    ) -> None:
        """Whole, at the first of these places that is free, or not at all."""
        if text and (box := self.crowd.place(font.width(text) + 4, _TALL, places)):
            self.slide.rectangle(box, (1, 1, 1, 0.9), rim or None, 0.8, radius=3)
            self.slide.text(*box.centre, text, font, paint, align=0.5)

    def numbers(self, node: Frame) -> None:
        """Its value on its right, and its window on its left."""
        x, y = self.at(node)
        if node["shape"] != "leaf":
            away = 17 + _WORTH.width(node["text"]) / 2
            self.write(node["text"], _WORTH, "ink", [(x + away, y), (x - away, y), (x, y + 20)])
        away = 17 + BODY.width(node["window"]) / 2
        self.write(node["window"], BODY, "exploit", [(x - away, y), (x, y - 20), (x, y + 20)])

    def cut(self, node: Frame) -> None:
        """The inequality goes across the edges that it has cut."""
        skipped = [n for n in self.nodes.values() if n["parent"] == node["id"] and n["pruned"]]
        half = SMALL.width(node["cut"]) / 2 + 3
        places = [self.along(each, share) for share in (0.4, 0.25, 0.55) for each in skipped[::-1]]
        places = [(min(x, self.box.right - half), y) for x, y in places]
        self.write(node["cut"], SMALL, "truth", places, "truth")


def _ink(node: Frame) -> str:
    return "ink" if node["met"] else "muted"


def draw_minimax(slide: Slide, box: Box, tree: Frame) -> int:
    """Returns how many nodes it drew."""
    drawing = _Textbook(slide, box, tree)
    nodes = sorted(drawing.nodes.values(), key=lambda node: node["id"] not in tree["path"])
    children = [node for node in nodes if node["parent"] in drawing.nodes]
    for node in children:
        drawing.edge(node)
    for layer in (drawing.mark, drawing.cut, drawing.numbers):
        for node in nodes:
            layer(node)
    for node in children:
        places = [drawing.along(node, share) for share in (0.72, 0.55, 0.88, 0.38)]
        drawing.write(node["name"], SMALL, "muted", places)
    return sum(node["id"] >= 0 for node in nodes)
