"""`Network.activate`, against plain loops, `network(x)` and neat-python."""

import copy
import dataclasses
import math
import pickle
import random

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from labkit.core.errors import InputError
from labkit.neat import NEAT, Fitness, Network
from labkit.neat.config import translation
from labkit.neat.functions import ACTIVATION_NAMES, ACTIVATIONS, AGGREGATIONS
from labkit.neat.network import Link, Node
from tests.neat import plain


def random_network(seed, activations, aggregations=("sum",), **fields):
    """Three inputs, five hidden nodes and two outputs. Some nodes lack sources, or lead nowhere."""
    chance = random.Random(seed)

    def node(id_, activation):
        bias, response = chance.gauss(0, 1), chance.uniform(0.5, 1.5)
        return Node(id_, bias, activation, chance.choice(aggregations), response)

    hidden = [node(id_, chance.choice(activations)) for id_ in chance.sample(range(10, 99), 5)]
    order = [1, 2, 3, *(each.id for each in hidden), 4, 5]
    links = [
        Link(source, target, chance.gauss(0, 0.7))
        for place, target in enumerate(order[3:], 3)
        for source in (order if fields.get("sweeps") else order[: min(place, 8)])
        if chance.random() < 0.4
    ]
    outputs = [node(4, "identity"), node(5, "identity")]
    return Network(["a", "b", "c"], ["y", "z"], hidden, outputs, links, **fields)


def one_node(activation):
    links = [Link(1, 9, 1.0), Link(9, 2, 1.0)]
    return Network(["x"], ["y"], [Node(9, 0.0, activation)], [Node(2, 0.0)], links)


ROWS = np.random.default_rng(0).normal(size=(5, 3)).tolist()


@pytest.mark.parametrize("sweeps", [0, 1, 3])
@pytest.mark.parametrize("output", ["identity", "sigmoid", "softmax"])
def test_it_gives_what_a_plain_loop_does(sweeps, output):
    names = [name for name in plain.ACTIVATIONS if name not in ("exp", "inverse")]
    for seed in range(30):
        network = random_network(
            seed, names, [*AGGREGATIONS], sweeps=sweeps, output_function=output
        )
        for _ in range(2):
            memory = {}
            for row in ROWS:
                found = network.activate(row)
                assert type(found) is list and {type(each) for each in found} == {float}
                assert found == pytest.approx(plain.outputs(network, row, memory), abs=1e-6)
            network.reset()


@pytest.mark.parametrize("name", ACTIVATION_NAMES)
def test_it_agrees_with_a_call_and_survives_overflow(name):
    network = one_node(name)
    for z in (-40.0, -2.5, -0.3, 0.0, 0.3, 2.5, 40.0, math.nan):
        wanted = pytest.approx(network([[z]])[0], rel=1e-4, abs=1e-5, nan_ok=True)
        assert network.activate([z]) == wanted
    for z in (math.inf, -math.inf, 1e308, -1e308, 1e-320):
        assert type(network.activate([z])[0]) is float


@pytest.mark.parametrize("name", AGGREGATIONS)
def test_aggregations_pass_nan_and_infinity_on_as_a_call_does(name):
    links = [Link(1, 3, 1.0), Link(2, 3, 1.0)]
    network = Network(["a", "b"], ["y"], [], [Node(3, 0.0, aggregation=name)], links)
    for row in [1, math.nan], [math.nan, 1], [math.inf, -math.inf], [0, math.inf], [2, -2]:
        assert network.activate(row) == pytest.approx(network(row), nan_ok=True)


def test_normalising_nodes():
    network = random_network(1, ["tanh"], normalise="standard").pre_update(ROWS)
    for row in ROWS:
        assert network.activate(row) == pytest.approx(plain.outputs(network, row))


@pytest.mark.parametrize("name", translation.ACTIVATIONS)
def test_neat_pythons_activations_are_its_own_in_every_form(name):
    theirs = pytest.importorskip("neat").activations.ActivationFunctionSet().get(name)
    ours, exported = translation.ACTIVATIONS[name], {}
    network = one_node(ours)
    exec(network.to_python(decimals=15), exported)
    for z in (-70.0, -2.5, -0.3, 0.0, 0.3, 2.5, 40.0, 70.0):
        assert network.activate([z])[0] == pytest.approx(theirs(z), rel=1e-9, abs=1e-12)
        wanted = pytest.approx(theirs(z), rel=1e-4, abs=1e-5)
        assert ACTIVATIONS[ours](jnp, jnp.float32(z)) == wanted
        assert exported["network"]([z])[0] == wanted
        assert network.to_torch()(np.array([z])).item() == wanted


@pytest.mark.parametrize("sweeps", [0, 1])
def test_neat_python_runs_the_same_network_alike(sweeps):
    neat = pytest.importorskip("neat")
    from benchmarks.neat_python import USUAL_CONFIG, read_config
    from benchmarks.neat_python_users import as_peer

    kind = neat.nn.RecurrentNetwork if sweeps else neat.nn.FeedForwardNetwork
    config = read_config(USUAL_CONFIG)
    names, output = ["sigmoid_5x", "tanh_2.5x", "relu"], "identity" if sweeps else "sigmoid_5x"
    for seed in range(20):
        network = random_network(
            seed, names, ["sum", "max", "largest", "mean"], sweeps=sweeps, output_function=output
        )
        # Its recurrent networks never update a node that has no source.
        fed = {link.target for link in network.links}
        extra = [Link(1, node.id, 0.5) for node in network.nodes if node.id not in fed]
        network = dataclasses.replace(network, links=[*network.links, *extra])
        peer = kind.create(as_peer(network, config), config)
        for row in ROWS:
            assert network.activate(row) == pytest.approx(peer.activate(row), abs=1e-9)


def counter():
    links = [Link(1, 2, 1.0), Link(2, 2, 1.0)]
    return Network(["x"], ["y"], [], [Node(2, 0.0)], links, sweeps=1)


def test_act_and_activate_have_one_memory_and_a_call_has_none():
    network = counter()
    assert network.activate([1]) == [1] and network.act([2]) == [3] and network(10.0) == [10]
    assert network.activate(np.array([4], np.float32)) == [7]
    network.reset()
    assert network.act([1]) == [1]


def test_a_copy_or_a_pickle_goes_its_own_way():
    network = counter()
    network.activate([1])
    for other in copy.copy(network), pickle.loads(pickle.dumps(network)):
        assert other.activate([5]) == [6]
    assert network.activate([1]) == [2]


def test_a_changed_output_function_is_used():
    network = one_node("identity")
    assert network.activate([0]) == [0]
    network.output_function = "sigmoid"
    assert network.activate([0]) == [0.5]


def test_a_series_is_read_by_its_names():
    network = random_network(0, ["tanh"])
    row = pd.Series([0.1, 0.5, -2.0], index=network.input_names)
    assert (
        network.activate(row[::-1]) == network.activate(iter(row)) != network.activate([*row][::-1])
    )


@pytest.mark.parametrize(
    "bad",
    [
        *([], [1, 2], [1, 2, 3, 4], 1.0, None, [[1, 2, 3]], [1, "a", 3]),
        *("101", b"abc", {0: 5, 1: 6, 2: 7}, {1, 2, 3}),
    ],
)
def test_other_inputs_are_refused(bad):
    with pytest.raises(InputError, match="This network has 3, and was given"):
        random_network(0, ["tanh"]).activate(bad)


def test_an_unknown_output_function_is_refused():
    with pytest.raises(InputError, match="Did you mean 'softmax'"):
        NEAT(Fitness(1, 2), output="softmx")
