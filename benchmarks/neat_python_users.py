"""What a user of neat-python meets: `activate`, and generations with a fitness in plain Python.

python -m benchmarks.neat_python_users

Each ratio is neat-python's time over labkit's, so above 1 labkit is the faster.
"""

import random
import statistics
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import neat

from benchmarks.neat_python import USUAL_CONFIG, read_config
from benchmarks.timing import describe_machine, one_core, race, seconds, table
from labkit.neat import NEAT, Fitness, Network
from labkit.neat.config.translation import ACTIVATIONS, AGGREGATIONS

XOR = [((0.0, 0.0), 0.0), ((0.0, 1.0), 1.0), ((1.0, 0.0), 1.0), ((1.0, 1.0), 0.0)]
_THEIR_NAMES = {ours: theirs for theirs, ours in (ACTIVATIONS | AGGREGATIONS).items()}
_GENERATIONS, _SEEDS = 100, 5

# By name: the inputs, the outputs, and the settings that grow such networks.
_NETWORKS: dict[str, tuple[int, int, dict[str, Any]]] = {
    "first generation": (2, 1, {"generations": 0}),
    "young": (2, 1, {"generations": 6}),
    "grown": (2, 1, {}),
    "tanh": (4, 2, {"activations": "tanh_2.5x", "output": "tanh_2.5x"}),
    "mixed functions": (
        4,
        2,
        {
            "activations": ["sigmoid_5x", "sin_5x", "gauss_narrow", "relu", "clamped"],
            "aggregations": ["sum", "max", "product"],
        },
    ),
    "24 inputs, 8 hidden": (24, 4, {"hidden_layers": (8,)}),
    "recurrent": (4, 2, {"recurrent": True, "sweeps": 1}),
}


def as_peer(network: Network, config: Any) -> Any:
    """The same network as a genome of neat-python's. `config` gets its inputs and outputs."""
    inputs, outputs = len(network.input_names), len(network.outputs)
    keys = {node: -node for node in range(1, inputs + 1)}
    config.genome_config.input_keys = list(keys.values())
    config.genome_config.output_keys = list(range(outputs))
    genome = neat.DefaultGenome(0)
    for place, node in enumerate([*network.outputs, *network.hidden]):
        key = keys[node.id] = place if place < outputs else node.id
        gene = genome.nodes[key] = neat.genes.DefaultNodeGene(key)
        gene.bias, gene.response, gene.time_constant = node.bias, node.response, 1.0
        gene.activation = _THEIR_NAMES[
            network.output_function if key < outputs else node.activation
        ]
        gene.aggregation = _THEIR_NAMES[node.aggregation]
    for source, target, weight in network.links:
        ends = keys[source], keys[target]
        link = genome.connections[ends] = neat.genes.DefaultConnectionGene(ends, hash(ends))
        link.weight, link.enabled = weight, True
    return genome


def xor(network: Any) -> float:
    return 4 - sum((network.activate(x)[0] - y) ** 2 for x, y in XOR)


def _call(make: Callable[[], list[Any]], row: list[float], calls: int, _: int) -> None:
    for network in make():
        for _ in range(calls):
            network.activate(row)


def _network_rows(name: str) -> list[str]:
    """Making a network from its genome and calling it four times; and one more call."""
    inputs, outputs, settings = _NETWORKS[name]
    settings, chance = {"generations": 40} | settings, random.Random(0)
    generations = settings.pop("generations")
    problem = Fitness(inputs, outputs, lambda network: len(network.links) + chance.random())
    settings = {"activations": "sigmoid_5x", "output": "sigmoid_5x", "add_node": 0.05} | settings
    run = NEAT(problem, **settings).run(generations, progress=False)
    config, ours = read_config(USUAL_CONFIG), run.ask()
    genomes = [as_peer(network, config) for network in ours]
    kind = neat.nn.RecurrentNetwork if run.settings.recurrent else neat.nn.FeedForwardNetwork

    def create() -> list[Any]:
        return [kind.create(genome, config) for genome in genomes]

    row, theirs = [chance.random() for _ in range(inputs)], create()
    links = statistics.fmean(len(network.links) for network in ours)
    cells = [name, f"{statistics.fmean(len(each.hidden) for each in ours):.1f}", f"{links:.1f}"]
    for makers, calls, per in ((create, run.ask), 4, 1), ((theirs.copy, ours.copy), 20, 20):
        peer, own = race([partial(_call, make, row, calls) for make in makers], 15)
        micro = 1e6 / len(ours) / per
        cells += [f"{peer * micro:.1f}", f"{own * micro:.1f}", f"{peer / own:.2f}"]
    return cells


def _peer_run(seed: int) -> None:
    config = read_config(USUAL_CONFIG)
    config.no_fitness_termination = True

    def eval_genomes(genomes: list[tuple[int, Any]], config: Any) -> None:
        for _, genome in genomes:
            genome.fitness = xor(neat.nn.FeedForwardNetwork.create(genome, config))

    neat.Population(config, seed=seed).run(eval_genomes, _GENERATIONS)


def _function_run(seed: int) -> None:
    NEAT.from_config(USUAL_CONFIG, xor, seed=seed, target=None).run(_GENERATIONS, progress=False)


def _told_run(seed: int) -> None:
    run = NEAT.from_config(USUAL_CONFIG, seed=seed, target=None)
    for _ in range(_GENERATIONS):
        run.tell([xor(network) for network in run.ask()])


def _generation_rows() -> Iterator[list[str]]:
    first = [seconds(partial(_function_run, seed)) for seed in range(_SEEDS)]
    runs = {"a function": _function_run, "ask and tell": _told_run}
    peer, *own = race([_peer_run, *runs.values()], _SEEDS)
    for name, each in zip(runs, own, strict=True):
        milli = 1e3 / _GENERATIONS
        yield [name, f"{peer * milli:.2f}", f"{each * milli:.2f}", f"{peer / each:.2f}"]
    yield ["the first run, which compiles", "", f"{first[0] * 1e3 / _GENERATIONS:.2f}", ""]


def main() -> None:
    one_core()
    warnings.filterwarnings("ignore", ".*no exact equivalent")
    describe_machine("jax", "neat-python")
    print(f"XOR from one config, population 150: ms a generation over {_GENERATIONS}.\n")
    table(["fitness by", "neat-python", "labkit", "ratio"], _generation_rows())
    print("The same 150 networks in both: µs to make one and call it 4 times, and for a call.\n")
    header = ["networks", "hidden", "links", "made: neat-python", "labkit", "ratio"]
    table([*header, "a call: neat-python", "labkit", "ratio"], map(_network_rows, _NETWORKS))


if __name__ == "__main__":
    main()
