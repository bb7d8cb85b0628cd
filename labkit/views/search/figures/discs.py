"""A game's folded tree, as discs and edges."""

import math

from labkit.views.figures.box import Box
from labkit.views.figures.crowd import Crowd
from labkit.views.figures.film import steady_size
from labkit.views.figures.legend import Key
from labkit.views.figures.lettering import SMALL, short
from labkit.views.figures.pictures import draw_thumbnail
from labkit.views.figures.slide import Paint, Slide, shade
from labkit.views.scene import Frame

_LEAST_ROW, _BOARD_ROW = 21, 70  # points
_TALL = 12  # a label's height


def disc_keys(tree: Frame) -> list[Key]:
    """The legend of such a tree."""
    if tree["solo"]:
        low, high = (f"worth {short(round(end, 2))}" for end in tree["scale"])
        keys = [Key(shade(1), high, "round"), Key("paper", low, "round"), Key("paper", "end")]
    else:
        keys = [Key(shade(0.8), "good for player 0", "round")]
        keys += [Key(shade(-0.8), "for player 1", "round"), Key("paper", "game over")]
    if tree["has_chance"]:
        keys.append(Key("paper", "chance", "diamond"))
    if tree["has_proofs"]:
        keys.append(Key("exploit", "proved", "ring"))
    return [
        *keys,
        Key("glow", "path"),
        Key("edge", "visits", "wedge"),
        Key("band", "a node's gain" if any("to" in g for g in tree["gains"]) else "leaf's value"),
        Key("muted", "+n folded", "none"),
    ]


def _fill(tree: Frame, node: Frame) -> Paint:
    low, high = tree["scale"]
    share = (float("nan" if node["mean"] is None else node["mean"]) - low) / (high - low or 1)
    if math.isnan(share):
        return "paper"
    return shade(min(max(share, 0), 1) ** 2 if tree["solo"] else 2 * share - 1)


def _name(node: Frame) -> str:
    return str(node.get("short", node["name"])) if node.get("depth", 1) else "root"


class _Discs:
    """The rows that fit into a box: the first, or those that end just under the focus."""

    def __init__(self, slide: Slide, box: Box, tree: Frame) -> None:
        self.slide, self.tree, self.crowd = slide, tree, Crowd(box)
        has_boards = "picture" in tree["nodes"][0]
        least = _BOARD_ROW if has_boards else 34 if tree["has_chance"] else _LEAST_ROW
        self.fan = 0.0 if has_boards else 0.45
        margin = _BOARD_ROW if has_boards else 40
        rows = steady_size(("rows", box.x), max(3, *(node["depth"] for node in tree["nodes"])))
        rows = max(min(rows, int((box.height - margin) / least - 3 * self.fan)), 1)
        focus = next((n["depth"] for n in tree["nodes"] if n["id"] == tree["focus"]), 0)
        self.first = int(max(focus + 1 - rows, 0))
        self.nodes = [n for n in tree["nodes"] if 0 <= n["depth"] - self.first <= rows]
        self.untried = [move | {"depth": 1} for move in tree["untried"] if not self.first]
        self.box, self.gap = box, (box.height - margin) / self._reach(rows)
        self.radius = min(box.width / (2 * tree.get("lanes", 26) + 1), self.gap / 2 - 0.5, 13)
        if has_boards:
            self.radius = min(box.width / 16, (_BOARD_ROW - 16) / 2)
        self.lit = set(tree["path"])
        self.covered: list[Box] = []  # by gains

    def _reach(self, row: float) -> float:
        """Edges fan out most near the root, so the first rows get the most room."""
        return row + self.fan * min(row, 3)

    def at(self, node: Frame) -> tuple[float, float]:
        y = (
            self.box.y
            + max(self.radius, 15)
            + 1
            + self.gap * self._reach(node["depth"] - self.first)
        )
        return self.box.x + node["x"] * self.box.width, y

    def radius_of(self, node: Frame) -> float:
        return self.radius if node["depth"] else max(self.radius, 15)

    def edges(self) -> None:
        by_id, most = {n["id"]: n for n in self.nodes}, max(self.tree["nodes"][0]["visits"], 1)
        children = [node for node in self.nodes if node["parent"] in by_id]
        path = [node for node in children if node["id"] in self.lit]
        for nodes, paint, extra in ((children, "edge", 0), (path, "glow", 5), (path, "ink", 0)):
            for node in nodes:
                (x0, y0), (x1, y1) = self.at(by_id[node["parent"]]), self.at(node)
                top, bottom = y0 + self.radius - 2, y1 - self.radius + 1
                width = extra + 0.8 + 5 * math.sqrt(min(abs(node["visits"]) / most, 1))
                self.slide.curve([(x0, top), (x1, (top + bottom) / 2), (x1, bottom)], paint, width)

    def discs(self) -> None:
        for move in self.untried:
            self.slide.mark(
                "round", self.at(move), min(self.radius, 13), "paper", "edge", 1, (2, 2)
            )
        for node in self.nodes:
            centre, radius = self.at(node), self.radius_of(node)
            shape = "diamond" if node.get("chance") else "square" if node["over"] else "round"
            radius *= 1 if shape == "round" else 0.9
            is_marked = node["id"] in self.lit or node["id"] == self.tree["focus"]
            rim, width = ("ink", 1.6) if is_marked else ("muted", 0.7)
            if node.get("proved"):
                rim, width = "exploit", 2.5
            dashes = (3, 2) if node["mean"] is None else ()
            fill = _fill(self.tree, node)
            if "picture" in node:
                inner = Box.around(*centre, 2 * self.radius - 7, 2 * self.radius - 7)
                self.slide.mark("square", centre, self.radius, fill, rim, width, dashes)
                self.slide.rectangle(inner, "paper")
                draw_thumbnail(self.slide, inner, node["picture"])
            else:
                self.slide.mark(shape, centre, radius, fill, rim, width, dashes)
        for node in [*self.nodes, *self.untried]:
            size = 2 * self.radius_of(node) - 1
            self.crowd.take(Box.around(*self.at(node), size, size))

    def labels(self) -> None:
        """A name is written whole, in its disc or next to it, or not at all.

        The path and the most visited nodes have the first choice of room.
        """
        nodes = sorted(self.nodes, key=lambda n: (n["id"] not in self.lit, -n["visits"]))
        on_path = sum(node["id"] in self.lit for node in nodes)
        for node in nodes[:on_path]:
            self._name(node, "ink")
        by_id = {node["id"]: node for node in nodes}
        for gain in self.tree["gains"]:
            if gain["node"] in by_id:
                self._gain(by_id[gain["node"]], gain["text"])
        for node in nodes[on_path:]:
            self._name(node, "ink")
        for move in self.untried:
            self._name(move, "muted")
        for node in nodes:
            (x, y), away = self.at(node), self.radius_of(node) + _TALL / 2 + 1
            folded = f"+{node['folded']}" if node["folded"] else ""
            for text, place in ((node.get("odds"), (x, y - away)), (folded, (x, y + away))):
                if text and (box := self.crowd.place(SMALL.width(text) + 4, _TALL, [place])):
                    self.slide.text(*box.centre, text, SMALL, "muted", align=0.5)

    def _gain(self, node: Frame, text: str) -> None:
        """With no room of its own, it covers what lies under its node."""
        (x, y), radius, width = self.at(node), self.radius_of(node), SMALL.width(text) + 4
        under = Box.around(x, y + radius + _TALL / 2, width, _TALL)
        box = self.crowd.beside(x, y, radius, width, _TALL) or under
        self.crowd.take(box)
        self.covered.append(box)
        self.slide.tag(box, text, "band")

    def _name(self, node: Frame, paint: str) -> None:
        name, (x, y) = _name(node), self.at(node)
        if any(b.x - 8 < x < b.right + 8 and b.y - 4 < y < b.bottom + 4 for b in self.covered):
            return
        if "picture" not in node and SMALL.width(name) <= 2 * self.radius_of(node) + 0.5:
            self.slide.text(x, y, name, SMALL, paint, align=0.5)
        elif box := self.crowd.beside(x, y, self.radius_of(node), SMALL.width(name) + 4, _TALL):
            self.slide.tag(box, name, (1, 1, 1, 0.8), paint)


def draw_discs(slide: Slide, box: Box, tree: Frame) -> int:
    """Returns how many nodes it drew."""
    drawing = _Discs(slide, box, tree)
    drawing.edges()
    drawing.discs()
    drawing.labels()
    return len(drawing.nodes)
