"""The settings of a NEAT run. Where neat-python has the same one, its name is close to theirs."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from jax import Array
from pydantic import Field, PositiveInt, field_validator, model_validator

from labkit.core.settings import Settings, setting
from labkit.neat.functions import ACTIVATION_NAMES, ACTIVATIONS, AGGREGATIONS, check_function
from labkit.neat.substrate import Substrate

Probability = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(ge=0, le=1e6)]
Count = Annotated[int, Field(ge=0, le=2**24)]
Names = Annotated[tuple[str, ...], Field(min_length=1)]


class NEATSettings(Settings):
    """What `NEAT` takes beside its problem."""

    aliases: ClassVar[dict[str, str]] = {
        "split": "add_node",
        "drop_node": "delete_node",
        "drop_link": "delete_link",
        "new_weight": "new_weight_stdev",
        "nudge": "mutate_rate",
        "nudge_size": "mutate_power",
        "redraw": "replace_rate",
        "redraw_function": "function_mutate_rate",
        "limit": "max_value",
        "crossover": "crossover_rate",
        "threshold": "compatibility_threshold",
        "unshared_cost": "disjoint_coefficient",
        "gap_cost": "weight_coefficient",
        "stagnation": "max_stagnation",
        "protected": "species_elitism",
        "survivors": "survival_threshold",
    }

    population: int = setting(150, "Genomes in each generation.", fixed=True, ge=2, le=2**24)
    target: float | None = setting(None, "The run is done once its champion has this fitness.")
    generations: int | None = setting(None, "The run is done after so many generations.", ge=0)

    hidden_layers: tuple[PositiveInt, ...] = setting(
        (), "The sizes of the first generation's hidden layers.", fixed=True
    )
    activations: Names | None = setting(
        None,
        f"What hidden nodes choose from: {', '.join(ACTIVATIONS)}, or those that stand for "
        "neat-python's. By default tanh, and for a CPPN tanh, sin, gauss and identity.",
        fixed=True,
    )
    aggregations: Names = setting(
        ("sum",), f"How a node may combine its inputs: {', '.join(AGGREGATIONS)}.", fixed=True
    )
    output: str | None = setting(
        None,
        "The function that maps the outputs: an activation, or softmax. By default the problem's.",
        fixed=True,
    )
    response: bool = setting(False, "Whether the nodes' responses evolve, or stay 1.", fixed=True)
    recurrent: bool = setting(False, "Whether links may form cycles, for a memory.", fixed=True)
    sweeps: Annotated[int, Field(ge=1, le=1000)] | None = setting(
        None,
        "How often one call of a recurrent network updates all its nodes. By default enough for a "
        "signal to cross the first generation's layers, and at least 2.",
        fixed=True,
    )
    normalise: Literal["standard", "range"] | None = setting(
        None,
        'Normalise inputs and nodes, by mean and deviation ("standard") or by their "range".',
        fixed=True,
    )
    calibration: int = setting(
        10_000,
        "The most inputs that normalising nodes are calibrated on.",
        fixed=True,
        ge=2,
        le=2**24,
    )
    substrate: Substrate | None = setting(
        None, "For HyperNEAT: the network whose weights each genome draws.", fixed=True
    )

    add_node: Probability = setting(
        0.1,
        "A child's chance of splitting a link with a new node.",
        slider=(0, 0.6, 0.006),
    )
    delete_node: Probability = setting(0.02, "A child's chance of losing a hidden node.")
    add_link: Probability = setting(
        0.8, "A child's chance of a try at a new link.", slider=(0, 1, 0.01)
    )
    delete_link: Probability = setting(0.05, "A child's chance of losing a link.")
    add_cycle: Probability = setting(0.1, "If recurrent, the share of new links that loop back.")
    new_weight_stdev: Size = setting(1.0, "The standard deviation of a new link's weight.")
    mutate_rate: Probability = setting(0.5, "Each evolved number's chance of a Gaussian step.")
    mutate_power: Size = setting(
        0.5, "The standard deviation of a weight's or other number's step.", slider=(0, 2, 0.02)
    )
    replace_rate: Probability = setting(0.02, "Each evolved number's chance of a fresh draw.")
    function_mutate_rate: Probability = setting(
        0.3, "Each node's chance of a fresh activation, and of a fresh aggregation."
    )
    max_value: float = setting(30.0, "All evolved numbers stay within ± this.", ge=1, le=1e6)
    crossover_rate: Probability = setting(1.0, "A child's chance of having a second parent.")

    max_species: int = setting(10, "The most species at one time.", fixed=True, ge=1, le=256)
    compatibility_threshold: Size = setting(
        2.0, "A genome farther than this from every species founds a new one.", slider=(0, 5, 0.05)
    )
    disjoint_coefficient: Size = setting(1.0, "c₁: the distance that a disjoint gene adds.")
    weight_coefficient: Size = setting(0.4, "c₃: the distance for differences in matching genes.")
    max_stagnation: Count = setting(
        15, "A species dies if its best has not improved for more generations than this."
    )
    species_elitism: int = setting(
        2, "How many of the best species never die of stagnation.", ge=1, le=256
    )
    elites: Count = setting(
        2, "How many of a species' best genomes are copied unchanged, at most half the species."
    )
    survival_threshold: float = setting(
        0.2, "The share of a species that breeds: its best, and at least two.", gt=0, le=1
    )
    quota: Literal["rank", "fitness"] = setting(
        "rank", 'Whether a species earns children by its "rank" or by its best "fitness".'
    )

    @field_validator("activations", "aggregations", mode="before")
    @classmethod
    def _are_known(cls, names: Any, info: Any) -> Any:
        known = ACTIVATION_NAMES if info.field_name == "activations" else AGGREGATIONS
        names = [names] if isinstance(names, str) else names
        for name in names if isinstance(names, list | tuple) else ():
            check_function(name, known)
        return names

    @field_validator("output")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        if name is not None:
            check_function(name, (*ACTIVATION_NAMES, "softmax"))
        return name

    @field_validator("normalise", mode="before")
    @classmethod
    def _true_is_standard(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return "standard" if value else None
        return value

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.normalise and (self.recurrent or self.substrate):
            raise ValueError(
                "normalising nodes are calibrated in order, and need a feed-forward network"
            )
        if self.recurrent and self.substrate:
            raise ValueError(
                "a CPPN has no memory. For a substrate with one, use Substrate(recurrent=True)"
            )
        return self

    def rates(self) -> Any:
        """The `Rates`, as one array."""
        values = vars(self) | {"quota_by_fitness": self.quota == "fitness"}
        return np.array([values[name] for name in Rates._fields], np.float32)


class Rates(NamedTuple):
    """The settings that a compiled generation takes as arguments: a change compiles nothing."""

    add_node: Array
    delete_node: Array
    add_link: Array
    delete_link: Array
    add_cycle: Array
    new_weight_stdev: Array
    mutate_rate: Array
    mutate_power: Array
    replace_rate: Array
    function_mutate_rate: Array
    max_value: Array
    crossover_rate: Array
    compatibility_threshold: Array
    disjoint_coefficient: Array
    weight_coefficient: Array
    max_stagnation: Array
    species_elitism: Array
    elites: Array
    survival_threshold: Array
    quota_by_fitness: Array
