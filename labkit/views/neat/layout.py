"""Where a network's nodes stand, and how its links get past them.

Nodes stand in columns. A link that skips a column has a lane of its own there, between the nodes,
as in the layered drawings of Sugiyama, Tagawa and Toda (1981).
"""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple, TypeAlias

from labkit.neat.network import Link, Network

Point: TypeAlias = tuple[float, float]  # from 0 to 1 both ways
Ends: TypeAlias = tuple[int, int]  # a link's source and target

_LANE = 0.3  # of the height that a node is given
_ALL_LANES = 3.0  # the most that a column's lanes take together, in the same unit


class Layout(NamedTuple):
    """A network's drawing."""

    places: dict[int, Point]  # of each node
    bends: dict[Ends, list[Point]]  # of each link, in the columns that it skips, from its source on
    tallest: float  # the fullest column's height, in nodes
    columns: int


def _layers(network: Network) -> list[list[int]]:
    """A hidden node stands one layer after the last of the earlier nodes that feed it."""
    inputs = [*range(1, len(network.input_names) + 1)]
    depths = dict.fromkeys(inputs, 0)
    for node in network.hidden:
        sources = [link.source for link in network.incoming[node.id] if link.source in depths]
        depths[node.id] = 1 + max((depths[source] for source in sources), default=0)
    deepest = max(depths.values())
    hidden = [[n for n in depths if depths[n] == depth] for depth in range(1, deepest + 1)]
    return [inputs, *hidden, [node.id for node in network.outputs]]


def layout_of(network: Network, links: Sequence[Link]) -> Layout:
    """Hidden nodes and lanes go in the order of the heights that they come from, on the left."""
    layers = _layers(network)
    depths = {node: depth for depth, layer in enumerate(layers) for node in layer}
    places: dict[int, Point] = {}
    bends: dict[Ends, list[Point]] = {(link.source, link.target): [] for link in links}
    spans = {ends: sorted(ends, key=depths.__getitem__) for ends in bends}  # from left to right

    def reached(ends: Ends) -> float:
        return (bends[ends] or [places[spans[ends][0]]])[-1][1]

    def wanted(item: int | Ends) -> float:
        if isinstance(item, tuple):
            return reached(item)
        into = [ends for ends, (a, b) in spans.items() if b == item and depths[a] < depths[b]]
        return fmean(map(reached, into)) if into else 0.5

    tallest = 1.0
    for depth, layer in enumerate(layers):
        lanes = [ends for ends, (a, b) in spans.items() if depths[a] < depth < depths[b]]
        items: list[int | Ends] = [*layer, *lanes]
        if 0 < depth < len(layers) - 1:
            items.sort(key=wanted)
        lane = min(_LANE, _ALL_LANES / max(len(lanes), 1))
        total, filled = len(layer) + lane * len(lanes), 0.0
        for item in items:
            height = lane if isinstance(item, tuple) else 1.0
            point = round(depth / (len(layers) - 1), 4), round((filled + height / 2) / total, 4)
            if isinstance(item, tuple):
                bends[item].append(point)
            else:
                places[item] = point
            filled += height
        tallest = max(tallest, total)
    for (source, target), points in bends.items():
        if depths[source] > depths[target]:
            points.reverse()
    return Layout(places, bends, tallest, len(layers))
