"""The frame of a network's graph."""

from labkit.neat.history.ancestry import Ancestor
from labkit.neat.network import Link, Network
from labkit.views.neat.layout import layout_of
from labkit.views.parts import counted, signed
from labkit.views.scene import Frame

_MOST_LINKS = 250  # the strongest are drawn
_SIGNS = {
    **dict.fromkeys(("sigmoid", "steep_sigmoid", "scaled_sigmoid"), "σ"),
    **dict.fromkeys(("tanh", "scaled_tanh"), "th"),
    **dict.fromkeys(("relu", "leaky_relu"), "_/"),
    **{"identity": "=", "gauss": "∩", "inverse": "1/x", "abs": "|x|"},
}


def graph_frame(network: Network, ancestor: Ancestor | None = None) -> Frame:
    """Nodes and links. Those that an ancestor gained are "new", and links that it lost "gone"."""
    names, count = network.names, len(network.input_names)
    new = {each[:2] for each in ancestor.added_links} if ancestor else set()
    born = {node.id for node in ancestor.added_nodes} if ancestor else set()
    dropped = ancestor.dropped_links if ancestor else []
    gone = [link for link in dropped if link.source in names and link.target in names]
    ranked = sorted(network.links, key=lambda link: (link[:2] not in new, -abs(link.weight)))
    drawn = ranked[:_MOST_LINKS]
    places, bends, tallest, columns = layout_of(network, [*gone, *drawn])
    functions: dict[str, list[str]] = {}  # by sign

    def link_frame(link: Link, mark: str | None) -> Frame:
        title = f"{names[link.source]} → {names[link.target]}: {signed(link.weight)}"
        ends = [*places[link.source], *places[link.target]]
        course = {"ends": ends, "via": bends[link.source, link.target]}
        return course | {"weight": round(link.weight, 3), "mark": mark, "title": title}

    nodes: list[Frame] = [
        {"kind": "input", "name": names[node], "at": places[node], "sign": "", "title": names[node]}
        for node in range(1, count + 1)
    ]
    for node in network.nodes:
        is_output = node in network.outputs
        function = network.output_function if is_output else node.activation
        sign = _SIGNS.get(function, function[:3])
        functions.setdefault(sign, []).append(function)
        nodes.append(
            {
                "kind": "output" if is_output else "hidden",
                "name": names[node.id],
                "at": places[node.id],
                "sign": sign,
                "title": f"{function} of {node.aggregation}, bias {signed(node.bias)}",
                "new": node.id in born,
            }
        )
    size = f"{counted(len(network.hidden), 'hidden node')}, {counted(len(network.links), 'link')}"
    if len(drawn) < len(ranked):
        size += f"; the {_MOST_LINKS} strongest are drawn"
    links = [link_frame(link, "gone") for link in gone]
    links += [link_frame(link, "new" if link[:2] in new else None) for link in reversed(drawn)]
    return {
        "nodes": nodes,
        "links": links,
        "size": size,
        "tallest": tallest,
        "columns": columns,
        "signs": [[sign, " or ".join(dict.fromkeys(own))] for sign, own in functions.items()],
    }
