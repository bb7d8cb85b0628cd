"""neat-python on the same problems, with rates and species like labkit's."""

import math
import random
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import neat

from labkit.neat import FunctionFit

USUAL_CONFIG = Path(__file__).parents[1] / "docs/xor.config"
_NUMBER = {"init_mean": 0, "init_stdev": 1, "max_value": 30, "min_value": -30, "mutate_power": 0.5}
_VARIED = _NUMBER | {"mutate_rate": 0.5, "replace_rate": 0.02}
_FIXED = _NUMBER | {"init_mean": 1, "init_stdev": 0, "mutate_rate": 0, "replace_rate": 0}


def fitting(problem: FunctionFit) -> Callable[[Any], float]:
    """Minus the mean squared error on a problem's rows."""
    cases = [*zip(problem.x.tolist(), problem.y[:, 0].tolist(), strict=True)]
    return lambda network: -sum((network.activate(x)[0] - y) ** 2 for x, y in cases) / len(cases)


def cart_pole(network: Any, limit: int = 500) -> int:
    """One episode, with the physics inline: Gymnasium's own step would take longer than the net."""
    position, velocity, angle, spin = (random.uniform(-0.05, 0.05) for _ in range(4))
    for step in range(1, limit + 1):
        force = 10.0 if network.activate((position, velocity, angle, spin))[0] > 0.5 else -10.0
        sin, cos = math.sin(angle), math.cos(angle)
        push = (force + 0.05 * spin * spin * sin) / 1.1
        turning = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - cos * cos / 11))
        position, velocity = (
            position + 0.02 * velocity,
            velocity + 0.02 * (push - turning * cos / 22),
        )
        angle, spin = angle + 0.02 * spin, spin + 0.02 * turning
        if abs(position) > 2.4 or abs(angle) > 0.20944:
            return step
    return limit


def cart_pole_for(steps: int, network: Any) -> float:
    """Play exactly so many steps, starting again after each fall. The mean length of an episode."""
    episodes, left = 0, steps
    while left:
        left -= cart_pole(network, left)
        episodes += 1
    return steps / episodes


def config_like_ours(inputs: int, population: int) -> Any:
    genome = {
        "num_inputs": inputs, "num_outputs": 1, "num_hidden": 0, "feed_forward": True,
        "initial_connection": "full_direct",
        "compatibility_disjoint_coefficient": 1.0, "compatibility_weight_coefficient": 0.4,
        "node_add_prob": 0, "node_delete_prob": 0, "conn_add_prob": 0, "conn_delete_prob": 0,
        "enabled_default": True, "enabled_mutate_rate": 0,
        "activation_default": "sigmoid", "activation_options": "sigmoid",
        "activation_mutate_rate": 0,
        "aggregation_default": "sum", "aggregation_options": "sum", "aggregation_mutate_rate": 0,
    }  # fmt: skip
    for name, values in {"weight": _VARIED, "bias": _VARIED, "response": _FIXED}.items():
        genome |= {f"{name}_{key}": value for key, value in values.items()}
    sections: dict[str, dict[str, Any]] = {
        "NEAT": {
            "fitness_criterion": "max",
            "fitness_threshold": 0,
            "no_fitness_termination": True,
            "pop_size": population,
            "reset_on_extinction": True,
        },
        "DefaultGenome": genome,
        "DefaultSpeciesSet": {"compatibility_threshold": 2.5},
        "DefaultStagnation": {
            "species_fitness_func": "max",
            "max_stagnation": 15,
            "species_elitism": 2,
        },
        "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.2},
    }
    lines = [
        f"[{name}]\n" + "".join(f"{k} = {v}\n" for k, v in each.items())
        for name, each in sections.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "config").write_text("\n".join(lines))
        return read_config(path)


def read_config(path: Path) -> Any:
    kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    return neat.Config(neat.DefaultGenome, *kinds, str(path))


def usual_config(inputs: int, population: int) -> Any:
    """That of its XOR example. It deletes as often as it adds, so its genomes stay small."""
    config = read_config(USUAL_CONFIG)
    config.no_fitness_termination, config.pop_size = True, population
    config.genome_config.input_keys = [-1 - each for each in range(inputs)]
    return config


class Peer:
    """Its time grows with the species, so its threshold is steered to keep them under ten."""

    def __init__(self, score: Callable[[Any], float], config: Any, seed: int = 0) -> None:
        random.seed(seed)
        self.score, self._config = score, config
        self._population = neat.Population(self._config)

    def set_rates(
        self, add_node: float, delete_node: float, add_link: float, delete_link: float
    ) -> None:
        genome = self._config.genome_config
        genome.node_add_prob, genome.node_delete_prob = add_node, delete_node
        genome.conn_add_prob, genome.conn_delete_prob = add_link, delete_link

    def _evaluate(self, genomes: list[tuple[int, Any]], config: Any) -> None:
        for _, genome in genomes:
            genome.fitness = self.score(neat.nn.FeedForwardNetwork.create(genome, config))

    def step(self, *, selecting: bool = True) -> None:
        """One generation. While genomes are being grown there is no selection, only drift."""
        self._config.reproduction_config.survival_threshold = 0.2 if selecting else 1.0
        self._config.reproduction_config.elitism = 2 * selecting
        self._population.run(self._evaluate, 1)
        self._config.species_set_config.compatibility_threshold *= (
            1.15 if self.species > 8 else 0.98
        )

    def multiply(self, population: int) -> None:
        """Breed up to a larger population."""
        self._config.pop_size = population
        while len(self._population.population) < 0.98 * population:
            self.step()

    @property
    def species(self) -> int:
        return len(self._population.species.species)

    @property
    def size(self) -> tuple[float, float]:
        """The mean of hidden nodes, and of enabled links."""
        genomes = self._population.population.values()
        links = (sum(link.enabled for link in each.connections.values()) for each in genomes)
        return statistics.fmean(len(each.nodes) - 1 for each in genomes), statistics.fmean(links)
