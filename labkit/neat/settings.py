"""The settings of a NEAT run."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, field_validator, model_validator

from labkit.core.errors import suggest
from labkit.core.memory import Array
from labkit.core.settings import Settings
from labkit.neat.functions import ACTIVATIONS, AGGREGATIONS
from labkit.neat.substrate import Substrate
from labkit.neat.variation import Rates

Chance = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(ge=0, le=1e6)]
Count = Annotated[int, Field(ge=0, le=2**24)]


class NEATSettings(Settings):
    """docs/neat.md explains each."""

    population: int = Field(default=150, ge=2, le=2**24)
    target: float | None = None  # the champion's fitness at which the run is done
    generations: int | None = Field(default=None, ge=0)

    hidden_layers: tuple[PositiveInt, ...] = ()  # of the first generation
    activations: tuple[str, ...] | None = Field(default=None, min_length=1)  # None: the problem's
    aggregations: tuple[str, ...] = Field(default=("sum",), min_length=1)
    output: Literal["identity", "sigmoid", "steep_sigmoid", "tanh", "softmax"] | None = None
    response: bool = False
    recurrent: bool = False
    sweeps: int | None = Field(default=None, ge=1, le=1000)  # None: enough for the layers
    normalise: Literal["standard", "range"] | None = None
    calibration: int = Field(default=10_000, ge=2, le=2**24)
    substrate: Substrate | None = None

    split: Chance = 0.1
    drop_node: Chance = 0.02
    add_link: Chance = 0.8
    drop_link: Chance = 0.05
    add_cycle: Chance = 0.1
    nudge: Chance = 0.5
    nudge_size: Size = 0.5
    redraw: Chance = 0.02
    redraw_function: Chance = 0.3
    new_weight: Size = 1.0
    limit: float = Field(default=30.0, ge=1, le=1e6)
    crossover: Chance = 1.0

    max_species: int = Field(default=10, ge=1, le=256)
    threshold: Size = 2.0
    unshared_cost: Size = 1.0
    gap_cost: Size = 0.4
    stagnation: Count = 15
    protected: int = Field(default=2, ge=1, le=256)
    elites: Count = 2
    survivors: float = Field(default=0.2, gt=0, le=1)
    quota: Literal["rank", "fitness"] = "rank"

    @field_validator("activations", "aggregations", mode="before")
    @classmethod
    def _are_known(cls, names: Any, info: Any) -> Any:
        known = ACTIVATIONS if info.field_name == "activations" else AGGREGATIONS
        names = [names] if isinstance(names, str) else names
        for name in names if isinstance(names, list | tuple) else ():
            if str(name) not in known:
                raise ValueError(f"there is no {name!r}. {suggest(str(name), known)}".rstrip("."))
        return names

    @field_validator("normalise", mode="before")
    @classmethod
    def _true_is_standard(cls, value: Any) -> Any:
        return {True: "standard", False: None}[value] if isinstance(value, bool) else value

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

    def structural(self) -> set[str]:
        """What fixes the arrays, and the compiled code."""
        shape = {"population", "max_species", "hidden_layers", "calibration", "substrate"}
        shape |= {"normalise"}
        return shape | {"activations", "aggregations", "output", "response", "recurrent", "sweeps"}

    def rates(self) -> Array:
        """The `Rates`, as one array."""
        values = vars(self) | {"quota_by_fitness": self.quota == "fitness"}
        return np.array([values[name] for name in Rates._fields], np.float32)
