"""A weighted graph as a transition system, which draws itself as a map."""

import hashlib
import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from labkit.core.errors import InputError, brief, checks_keywords, suggest
from labkit.games.picture import Picture
from labkit.search.best_first.systems import checked_cost

Point: TypeAlias = tuple[float, float]
_WIDTH, _HEIGHT, _LABELLED = 22.0, 14.0, 60  # a map with more nodes has no words
_TYPE, _HALF_LETTER = 0.68, 0.22  # in the map's units

# The road map in Russell and Norvig's "Artificial Intelligence: A Modern Approach", figure 3.1.
_ROADS = """
Arad Zerind 75, Arad Sibiu 140, Arad Timisoara 118, Zerind Oradea 71, Oradea Sibiu 151,
Timisoara Lugoj 111, Lugoj Mehadia 70, Mehadia Drobeta 75, Drobeta Craiova 120, Sibiu Fagaras 99,
Sibiu Rimnicu 80, Rimnicu Craiova 146, Rimnicu Pitesti 97, Craiova Pitesti 138,
Fagaras Bucharest 211, Pitesti Bucharest 101, Bucharest Giurgiu 90, Bucharest Urziceni 85,
Urziceni Hirsova 98, Hirsova Eforie 86, Urziceni Vaslui 142, Vaslui Iasi 92, Iasi Neamt 87
"""
_TOWNS = """
Arad 91 492, Bucharest 400 327, Craiova 253 288, Drobeta 165 299, Eforie 562 293, Fagaras 305 449,
Giurgiu 375 270, Hirsova 534 350, Iasi 473 506, Lugoj 165 379, Mehadia 168 339, Neamt 406 537,
Oradea 131 571, Pitesti 320 368, Rimnicu 233 410, Sibiu 207 457, Timisoara 94 410,
Urziceni 456 350, Vaslui 509 444, Zerind 108 531
"""


class Graph:
    """Find a way from `start` to `goal`. A state is a node, and a move is named after its end.

    `edges` lists (from, to, cost) or (from, to), or is a dict {from: {to: cost}}. They can be taken
    both ways unless the graph is `directed`. `positions` gives each node's (x, y), with y upwards.
    """

    @checks_keywords
    def __init__(
        self,
        edges: Iterable[Sequence[Any]] | Mapping[Hashable, Mapping[Hashable, float]],
        start: Hashable,
        goal: Hashable,
        *,
        positions: Mapping[Hashable, Point] | None = None,
        directed: bool = False,
    ) -> None:
        if not isinstance(positions, Mapping | None):
            raise InputError(f"positions must be a dict of (x, y) by node, not {brief(positions)}.")
        self.start, self.goal, self.directed = start, goal, directed
        self._roads: dict[Any, dict[Any, float]] = {node: {} for node in positions or ()}
        for origin, end, cost in _triples(edges):
            for a, b in [(origin, end)] if directed else [(origin, end), (end, origin)]:
                roads = self._roads.setdefault(a, {})
                roads[b] = min(cost, roads.get(b, math.inf))
            self._roads.setdefault(end, {})
        for node in start, goal:
            if not isinstance(node, Hashable) or node not in self._roads:
                hint = suggest(str(node), map(str, self._roads)).partition("Accepted")[0]
                raise InputError(f"The graph has no node {brief(node)}. {hint}".strip())
        self.positions = None if positions is None else _points(positions, self._roads)

    @classmethod
    @checks_keywords
    def romania(cls, start: str = "Arad", goal: str = "Bucharest") -> Self:
        """Russell and Norvig's road map, in kilometres."""
        roads = [(a, b, int(km)) for a, b, km in map(str.split, _ROADS.split(","))]
        towns: Any = {name: (int(x), int(y)) for name, x, y in map(str.split, _TOWNS.split(","))}
        return cls(roads, start, goal, positions=towns)

    @property
    def fingerprint(self) -> str:
        """Tells a saved search whether this is still its graph."""
        return hashlib.sha256(repr((self._roads, self.start, self.goal)).encode()).hexdigest()

    def initial(self) -> Hashable:
        """The start."""
        return self.start

    def successors(self, node: Hashable) -> list[tuple[str, Hashable, float]]:
        """Each edge that leaves a node."""
        return [(str(end), end, cost) for end, cost in self._roads[node].items()]

    def is_goal(self, node: Hashable) -> bool:
        """Whether it is the goal."""
        return node == self.goal

    def distance(self, node: Hashable) -> float:
        """The straight line to the goal. It is admissible if no edge costs less than its length."""
        if self.positions is None:
            raise InputError("A straight-line distance needs the graph's positions=.")
        return math.dist(self.positions[node], self.positions[self.goal])

    @cached_property
    def _layout(self) -> tuple[dict[Hashable, Point], float, float]:
        """Each node's place in the picture, and that picture's width and height."""
        points = np.array([*(self.positions or self._spread_out()).values()], float)
        points -= points.min(axis=0)
        points /= max(*(points.max(axis=0) / (_WIDTH, _HEIGHT)), 1e-300)
        width, height = points.max(axis=0).tolist()
        side = 0.6 + 0.36 * min(max(len(str(node)) for node in self._roads), 12)  # for names
        places = [(x + side, height - y + 1.3) for x, y in points.tolist()]
        return dict(zip(self._roads, places, strict=True)), width + 2 * side, height + 2.6

    def _spread_out(self) -> dict[Hashable, Point]:
        """Places whose distances match the hops between nodes (Gansner, Koren and North, 2004)."""
        from scipy.sparse.csgraph import shortest_path

        linked = [[end in roads for end in self._roads] for roads in self._roads.values()]
        hops = shortest_path(np.array(linked, float), directed=False)
        hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
        weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
        points = np.random.default_rng(0).normal(size=(len(hops), 2)) + [[1, 0]] * hops[:1].T * 2
        for _ in range(100):
            apart = points[:, None] - points[None]
            wanted = points + apart * (hops / (np.linalg.norm(apart, axis=2) + 1e-9))[..., None]
            pull = (weights[..., None] * wanted).sum(axis=1) / (weights.sum(axis=1)[:, None] + 1e-9)
            points = (points + pull) / 2
        return dict(zip(self._roads, map(tuple, points.tolist()), strict=True))

    def draw(self, node: Hashable) -> Picture:
        """The map."""
        return self.draw_search([node], (), ())

    def draw_search(
        self,
        path: Sequence[Hashable],
        expanded: Collection[Hashable],
        frontier: Collection[Hashable],
    ) -> Picture:
        """The map, with a search on it."""
        at, width, height = self._layout
        picture, has_words = Picture(width, height), len(at) <= _LABELLED
        for a, b, _ in self._edges:
            picture.line(*at[a], *at[b], "faint", 0.12 if has_words else 0.05)
        for a, b in pairwise(path):
            picture.line(*at[a], *at[b], "#ffe866", 0.4)
            picture.line(*at[a], *at[b], "ink", 0.1)
        colours = dict.fromkeys(expanded, "#77aadd") | dict.fromkeys(frontier, "#e69f00")
        radius = 0.32 if has_words else 0.14
        for node, (x, y) in at.items():
            if node in (self.start, self.goal):
                picture.disc(x, y, radius + 0.1, "player0" if node == self.goal else "ink")
            picture.disc(x, y, radius, colours.get(node, "faint"))
        picture.disc(*at[path[-1]], radius * 0.55, "ink")
        if has_words:
            for x, y, text in self._costs:
                half = _HALF_LETTER * len(text) + 0.03
                picture.box(x - half, y - 0.32, 2 * half, 0.64, "paper")
                picture.text(x, y, text, size=_TYPE)
            for x, y, text in self._names:
                picture.text(x, y, text, size=_TYPE)
        return picture

    @cached_property
    def _edges(self) -> list[tuple[Hashable, Hashable, float]]:
        """Those that are drawn: a road that goes both ways is one."""
        edges = [(a, b, cost) for a, roads in self._roads.items() for b, cost in roads.items()]
        order = {node: number for number, node in enumerate(self._roads)}
        return [(a, b, cost) for a, b, cost in edges if self.directed or order[a] < order[b]]

    @cached_property
    def _costs(self) -> list[tuple[float, float, str]]:
        """Each cost as (x, y, text), on its edge."""
        at, labels = self._layout[0], []
        for a, b, cost in self._edges:
            dx, dy = np.subtract(at[b], at[a]).tolist()
            share, text = 0.5, f"{cost:.4g}"
            if self.directed:  # nearer its end, so that the way back has room for its own
                share, text = 0.68, text + "→↘↓↙←↖↑↗"[round(math.atan2(dy, dx) / (math.pi / 4)) % 8]
            labels.append((at[a][0] + share * dx, at[a][1] + share * dy, text))
        return labels

    @cached_property
    def _names(self) -> list[tuple[float, float, str]]:
        """Each name as (x, y, text), on the side of its node where it covers the least."""
        at, labels = self._layout[0], []
        # Boxes (x, y, half width, half height) that are taken: nodes, costs and bits of road.
        taken = [(x, y, 0.45, 0.45) for x, y in at.values()]
        taken += [(x, y, _HALF_LETTER * len(text) + 0.2, 0.4) for x, y, text in self._costs]
        for a, b, _ in self._edges:
            taken += [(x, y, 0.1, 0.1) for x, y in np.linspace(at[a], at[b], 20)]
        angles = np.arange(16) * math.tau / 16 - math.pi / 2
        sides = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        sides /= np.abs(sides).max(axis=1, keepdims=True)  # around a square
        for node, centre in at.items():
            half, boxes = np.array([0.9 * _HALF_LETTER * len(str(node)), 0.36]), np.array(taken)
            places = centre + sides * (half + 0.48)
            room = half + boxes[:, 2:] - np.abs(places[:, None] - boxes[:, :2])
            covered = room.clip(0, 2 * boxes[:, 2:]).prod(axis=2).sum(axis=1)
            x, y = places[np.argmin(covered + 0.03 * np.hypot(*sides.T))].tolist()
            labels.append((x, y, str(node)))
            taken.append((x, y, half[0] + 0.2, 0.55))
        return labels

    def __repr__(self) -> str:
        return f"<Graph of {len(self._roads):,} nodes, from {self.start!r} to {self.goal!r}>"


def _triples(edges: Any) -> list[tuple[Hashable, Hashable, float]]:
    if isinstance(edges, Mapping) and all(isinstance(ends, Mapping) for ends in edges.values()):
        edges = [(a, b, cost) for a, ends in edges.items() for b, cost in ends.items()]
    elif isinstance(edges, Mapping | str) or not isinstance(edges, Iterable):
        raise InputError(f"edges must list (from, to, cost), not {brief(edges)}.")
    triples = []
    for edge in edges:
        is_edge = isinstance(edge, tuple | list) and len(edge) in (2, 3)
        if not (is_edge and isinstance(edge[0], Hashable) and isinstance(edge[1], Hashable)):
            raise InputError(f"An edge is (from, to, cost) or (from, to), not {brief(edge)}.")
        triples.append((edge[0], edge[1], checked_cost(edge)))
    return triples


def _points(positions: Mapping[Hashable, Any], nodes: Iterable[Hashable]) -> dict[Hashable, Point]:
    points = {}
    for node in nodes:
        given: Any = positions.get(node)
        is_pair = isinstance(given, tuple | list | np.ndarray) and len(given) == 2
        if not (is_pair and all(isinstance(x, Real) and math.isfinite(x) for x in given)):
            raise InputError(f"positions needs an (x, y) for {brief(node)}, not {brief(given)}.")
        points[node] = float(given[0]), float(given[1])
    return points
