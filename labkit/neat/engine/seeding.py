"""A first generation that descends from networks which the user already has."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from labkit.core.errors import InputError, brief
from labkit.neat.engine.room import with_room
from labkit.neat.engine.setup import Setup
from labkit.neat.genomes.tables import Genomes, GenomeSpec, link_id
from labkit.neat.network import Network
from labkit.neat.population import Population
from labkit.neat.problems.problem import Problem
from labkit.neat.problems.tables import check_places
from labkit.neat.settings import NEATSettings


def checked_start(start: Any, problem: Problem, setup: Setup, population: int) -> list[Network]:
    """The genomes that `start=` stands for: the networks, or under HyperNEAT their CPPNs."""
    networks = list(start) if isinstance(start, Sequence) else [start]
    if not networks or not all(isinstance(each, Network) for each in networks):
        raise InputError(
            f"start must be a network, such as a run's champion, or a list of them. "
            f"It is {brief(start)}."
        )
    if len(networks) > population:
        raise InputError(f"start has {len(networks):,} networks, and population is {population:,}.")
    if setup.layout:
        networks = [each.cppn or each for each in networks]
    for network in networks:
        _check_ends(network, problem, setup.spec, is_cppn=bool(setup.layout))
        _check_wiring(network)
    _check_settings(networks, setup.spec)
    return networks


def _check_ends(network: Network, problem: Problem, spec: GenomeSpec, is_cppn: bool) -> None:
    inputs, outputs = len(network.input_names), len(network.outputs)
    if (inputs, outputs) != (spec.inputs, spec.outputs):
        raise InputError(
            f"start has a network with {inputs} inputs and {outputs} outputs, but this run's "
            f"genomes have {spec.inputs} and {spec.outputs}."
        )
    if not is_cppn:
        check_places("start has a network with", network.input_names, problem.input_names)
        check_places("start has a network with", network.output_names, problem.output_names)


def _check_wiring(network: Network) -> None:
    """Refuse what a genome cannot hold. Only a network that was made by hand can have it."""
    inputs, ids = len(network.input_names), [node.id for node in network.nodes]
    output_ids = [*range(inputs + 1, inputs + len(network.outputs) + 1)]
    place = {node: row for row, node in enumerate([*range(1, inputs + 1), *ids])}
    points_forward = (
        place[source] < place[target] and source not in output_ids
        for source, target, _ in network.links
    )
    if len(set(ids)) < len(ids) or not all(inputs < each < 2**31 for each in ids):
        fault = "its nodes need distinct ids, above those of the inputs"
    elif [node.id for node in network.outputs] != output_ids:
        fault = "its outputs' ids must follow those of the inputs"
    elif any(node.activation != "identity" for node in network.outputs):
        fault = "an output has no activation of its own, only the network's output_function"
    elif len({link[:2] for link in network.links}) < len(network.links):
        fault = "two of its links join the same nodes"
    elif any(source not in place or target not in ids for source, target, _ in network.links):
        fault = "a link must lead from one of its inputs or nodes to one of its nodes"
    elif not network.sweeps and not all(points_forward):
        fault = "a feed-forward link must lead to a later node, and cannot leave an output"
    else:
        return
    raise InputError(f"start has a network that is no genome: {fault}.")


def _check_settings(networks: list[Network], spec: GenomeSpec) -> None:
    """Refuse a run in which the networks would give other outputs, and name what it needs."""
    nodes, first = [node for each in networks for node in each.nodes], networks[0]
    if len({(each.output_function, each.sweeps, each.normalise) for each in networks}) > 1:
        raise InputError("start's networks differ in their output function, sweeps or normalise.")
    needed: dict[str, Any] = {}
    for column, always_known in (("activation", "identity"), ("aggregation", "sum")):
        used = {getattr(node, column) for node in nodes} - {always_known}
        if used - set(spec.functions.get(column, ())):
            needed[f"{column}s"] = sorted(used)
    if first.output_function != spec.output:
        needed["output"] = first.output_function
    if first.sweeps != spec.sweeps:
        needed |= {"recurrent": first.sweeps > 0, "sweeps": first.sweeps or None}
    if first.normalise != spec.normalise:
        needed["normalise"] = first.normalise
    if not spec.response and any(node.response != 1 for node in nodes):
        needed["response"] = True
    if needed:
        arguments = ", ".join(f"{name}={value!r}" for name, value in needed.items())
        raise InputError(f"To start from this, the run also needs {arguments}.")


def seeded(
    setup: Setup, settings: NEATSettings, population: Population, networks: list[Network]
) -> Population:
    """Each network once as it is, and then in turn with its weights and biases mutated."""
    sizes = np.array([(len(each.nodes), len(each.links)) for each in networks])
    population = with_room(setup, settings, population, sizes.max(axis=0))
    genomes = jax.tree.map(np.zeros_like, population.genomes)
    for place, network in enumerate(networks):
        for table, genes in zip(genomes, _encode(setup.spec, network), strict=True):
            for name, values in genes.items():
                table[name][: len(values), place :: len(networks)] = np.array(values)[:, None]
    rng = np.random.default_rng(settings.seed)
    for column in (genomes.nodes["bias"], genomes.links["weight"]):
        copies = column[:, len(networks) :]
        is_mutated = rng.random(copies.shape) < settings.mutate_rate
        copies += np.where(is_mutated, rng.normal(0, settings.mutate_power, copies.shape), 0)
        copies.clip(-settings.max_value, settings.max_value, out=copies)
    return population._replace(genomes=jax.device_put(genomes))


def _encode(spec: GenomeSpec, network: Network) -> Genomes:
    """One genome's rows, as lists."""
    rows = [*network.outputs, *network.hidden]
    nodes: Any = {name: [getattr(node, name) for node in rows] for name in ("id", *spec.reals)}
    for name, functions in spec.functions.items():
        nodes[name] = [functions.index(getattr(node, name)) for node in rows]
    slot = {node: place for place, node in enumerate([*range(1, spec.inputs + 1), *nodes["id"]])}
    sources, targets = np.array([link[:2] for link in network.links], np.int32).reshape(-1, 2).T
    links: Any = {
        "id": link_id(sources, targets),
        "source": [slot[node] for node in sources],
        "target": [slot[node] - spec.inputs for node in targets],
        "weight": [link.weight for link in network.links],
    }
    return Genomes(nodes, links)
