"""NEAT's definitions as plain loops, written from the formulas and sharing no code with labkit."""

import math

ACTIVATIONS = {
    "identity": lambda z: z,
    "sigmoid": lambda z: 1 / (1 + math.exp(min(-z, 700))),
    "steep_sigmoid": lambda z: 1 / (1 + math.exp(min(-4.9 * z, 700))),
    "scaled_sigmoid": lambda z: 3 / (1 + math.exp(min(-z, 700))),
    "tanh": math.tanh,
    "scaled_tanh": lambda z: 3 * math.tanh(z),
    "sin": math.sin,
    "gauss": lambda z: math.exp(-min(z * z, 700)),
    "relu": lambda z: z if z > 0 else 0,
    "leaky_relu": lambda z: z if z > 0 else z / 100,
    "inverse": lambda z: 1 / (z if abs(z) > 1e-7 else -1e-7 if z < 0 else 1e-7),
    "log": lambda z: math.log(max(z, 1e-7)),
    "exp": lambda z: math.exp(min(z, 30)),
    "abs": abs,
}
AGGREGATIONS = {
    "sum": sum,
    "product": math.prod,
    "max": max,
    "min": min,
    "largest": lambda terms: max(terms, key=abs),
    "mean": lambda terms: sum(terms) / len(terms),
}


def node_value(network, node, value_of):
    terms = [
        link.weight * value_of(link.source) for link in network.links if link.target == node.id
    ]
    z = node.bias + node.response * (AGGREGATIONS[node.aggregation](terms) if terms else 0)
    if node.centre is not None:
        z = (z - node.centre) / (node.spread + 1e-6) * node.scale + node.shift
    return ACTIVATIONS[node.activation](z)


def outputs(network, x, memory=None):
    """Feed-forward by recursion, which needs no order; recurrent by sweeps over `memory`."""
    nodes, memory = {node.id: node for node in network.nodes}, {} if memory is None else memory
    if network.input_statistics:
        x = [
            (each - c) / (s + 1e-6) for each, c, s in zip(x, *network.input_statistics, strict=True)
        ]

    def value_of(id_):
        if id_ <= len(x):
            return float(x[id_ - 1])
        return memory.get(id_, 0) if network.sweeps else node_value(network, nodes[id_], value_of)

    for _ in range(network.sweeps):
        memory.update({id_: node_value(network, node, value_of) for id_, node in nodes.items()})
    sums = [value_of(node.id) for node in network.outputs]
    if network.output_function == "softmax":
        powers = [math.exp(each - max(sums)) for each in sums]
        return [each / sum(powers) for each in powers]
    return [ACTIVATIONS[network.output_function](each) for each in sums]


def distance(one, other, unshared=1.0, gap=0.4):
    def node_gap(a, b):
        numbers = sum(abs(getattr(a, name) - getattr(b, name)) for name in ("bias", "response"))
        return numbers + (a.activation != b.activation) + (a.aggregation != b.aggregation)

    def term(own, theirs, between):
        gaps = sum(between(own[key], theirs[key]) for key in own.keys() & theirs.keys())
        return (unshared * len(own.keys() ^ theirs.keys()) + gap * gaps) / max(
            len(own), len(theirs), 1
        )

    nodes = ({node.id: node for node in each.nodes} for each in (one, other))
    links = ({link[:2]: link.weight for link in each.links} for each in (one, other))
    return term(*nodes, node_gap) + term(*links, lambda a, b: abs(a - b))


def check_well_formed(network):
    inputs, ids = range(1, len(network.input_names) + 1), [node.id for node in network.nodes]
    assert len({*inputs, *ids}) == len(inputs) + len(ids)
    assert len({link[:2] for link in network.links}) == len(network.links)
    assert all(node.activation == "identity" for node in network.outputs)
    order = [*inputs, *ids]
    for source, target, weight in network.links:
        assert target in ids and source in order and math.isfinite(weight)
        if not network.sweeps:
            assert order.index(source) < min(order.index(target), len(inputs) + len(network.hidden))
