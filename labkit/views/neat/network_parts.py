"""A network as a layered graph."""

from __future__ import annotations

from typing import TYPE_CHECKING

from labkit.views.parts import counted, signed
from labkit.views.scene import Frame

if TYPE_CHECKING:
    from labkit.neat.network import Link, Network
    from labkit.neat.records import Ancestor

_MOST_LINKS = 250  # the strongest are drawn
_SIGNS = {
    **dict.fromkeys(("sigmoid", "steep_sigmoid", "scaled_sigmoid"), "σ"),
    **dict.fromkeys(("tanh", "scaled_tanh"), "th"),
    **{
        "identity": "=",
        "gauss": "∩",
        "relu": "_/",
        "leaky_relu": "_/",
        "inverse": "1/x",
        "abs": "|x|",
    },
}


def _layers(network: Network) -> list[list[int]]:
    """A hidden node stands one layer after the last of the earlier nodes that feed it."""
    inputs = [*range(1, len(network.input_names) + 1)]
    depths = dict.fromkeys(inputs, 0)
    for node in network.hidden:
        feeding = (
            depths[link.source] for link in network.incoming[node.id] if link.source in depths
        )
        depths[node.id] = 1 + max(feeding, default=0)
    hidden = [
        [n for n in depths if depths[n] == depth] for depth in range(1, max(depths.values()) + 1)
    ]
    return [inputs, *hidden, [node.id for node in network.outputs]]


def _places(network: Network) -> dict[int, tuple[float, float]]:
    """From 0 to 1 both ways. Hidden nodes go in the order of the mean height of their sources."""
    layers, places = _layers(network), dict[int, tuple[float, float]]()

    def height(node: int) -> float:
        heights = [
            places[link.source][1] for link in network.incoming[node] if link.source in places
        ]
        return sum(heights) / len(heights) if heights else 0.5

    for depth, layer in enumerate(layers):
        is_hidden = 0 < depth < len(layers) - 1
        # Layers are staggered, so that links which skip one don't run through its nodes.
        shift = (0.22 if depth % 2 else -0.22) * is_hidden
        for row, node in enumerate(sorted(layer, key=height) if is_hidden else layer):
            places[node] = depth / (len(layers) - 1), (row + 0.5 - shift) / len(layer)
    return places


def graph_frame(network: Network, ancestor: Ancestor | None = None) -> Frame:
    """Nodes and links. Those that an ancestor gained are "new", and links that it lost "gone"."""
    places, names, count = _places(network), network.names, len(network.input_names)
    new = {each[:2] for each in ancestor.added_links} if ancestor else set()
    born = {node.id for node in ancestor.added_nodes} if ancestor else set()
    gone = [
        each for each in (ancestor.dropped_links if ancestor else ()) if {*each[:2]} <= {*places}
    ]
    drawn = sorted(network.links, key=lambda link: (link[:2] not in new, -abs(link.weight)))[
        :_MOST_LINKS
    ]

    def link_frame(link: Link, mark: str | None) -> Frame:
        title = f"{names[link.source]} → {names[link.target]}: {signed(link.weight)}"
        return {
            "ends": [*places[link.source], *places[link.target]],
            "weight": round(link.weight, 3),
            "mark": mark,
            "title": title,
        }

    nodes: list[Frame] = [
        {"kind": "input", "name": names[node], "at": places[node], "sign": "", "title": names[node]}
        for node in range(1, count + 1)
    ]
    for node in network.nodes:
        is_output = node in network.outputs
        function = network.output_function if is_output else node.activation
        nodes.append(
            {
                "kind": "output" if is_output else "hidden",
                "name": names[node.id],
                "at": places[node.id],
                "sign": _SIGNS.get(function, function[:3]),
                "title": f"{function} of {node.aggregation}, bias {signed(node.bias)}",
                "new": node.id in born,
            }
        )
    size = f"{counted(len(network.hidden), 'hidden node')}, {counted(len(network.links), 'link')}"
    return {
        "nodes": nodes,
        "links": [link_frame(link, "gone") for link in gone]
        + [link_frame(link, "new" if link[:2] in new else None) for link in reversed(drawn)],
        "size": size
        + f"; the {_MOST_LINKS} strongest are drawn" * (len(network.links) > _MOST_LINKS),
        "tallest": max(map(len, _layers(network))),
    }
