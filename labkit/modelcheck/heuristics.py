"""Learned values as costs for a search, and `.agcel` files."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from labkit.core.errors import InputError, brief
from labkit.core.files import PathLike
from labkit.core.text import read_text, write_text
from labkit.games.protocol import State
from labkit.modelcheck.observations import OPAQUE, parse_observation, print_observation
from labkit.search.systems import Observation, System

NO_HOPE = 1000.0  # the cost of a value of zero


def as_cost(value: float, gamma: float) -> float:
    """A goal d steps away is worth gamma^(d - 1), so this is an estimate of d."""
    if value <= 0:
        return NO_HOPE - value
    return min(1 + math.log(value, min(max(gamma, 0.01), 0.999)), NO_HOPE - 1)


class Heuristic(ABC):
    """What was learned, as it stood when it was asked for. `BestFirst` binds it to its model."""

    def __init__(self, features: Iterable[str], gamma: float, model: Any) -> None:
        self.features, self._gamma = list(dict.fromkeys(features)), gamma
        self._system = None if model is None else System(model)

    @abstractmethod
    def _valuer(self, system: System) -> Callable[[State], float]:
        """The value of each of a model's states."""

    def bind(self, model: Any) -> Callable[[State], float]:
        """The cost of each state of `model`, which must have the same features."""
        system = System(model)
        theirs = [name for name, _ in system.observe(system.initial())]
        extra = [name for name in theirs if name not in self.features]
        lacking = [name for name in self._always() if name not in theirs]
        if self.features and (extra or lacking):
            raise InputError(
                f"The heuristic was learned on other features than {brief(model)} has."
                + f" Only it has {', '.join(lacking)}." * bool(lacking)
                + f" Only the model has {', '.join(extra)}." * bool(extra)
            )
        return self._coster(system)

    def _coster(self, system: System) -> Callable[[State], float]:
        value, gamma = self._valuer(system), self._gamma
        return lambda state: 0.0 if system.is_goal(state) else as_cost(value(state), gamma)

    def _always(self) -> list[str]:
        """The features that every observation has."""
        return self.features

    def __call__(self, state: State) -> float:
        """The cost of a state, by the features of the model that it was learned on."""
        if self._system is None:
            raise InputError("Values from a file need a model: heuristic.bind(model)(state).")
        return self._coster(self._system)(state)


class ValueTable(Heuristic):
    """A value for each observation. Any other is worth zero."""

    def __init__(
        self,
        values: Mapping[Observation, float],
        features: Iterable[str] = (),
        gamma: float = 0.95,
        model: Any = None,
    ) -> None:
        super().__init__([*features, *(name for each in values for name, _ in each)], gamma, model)
        self.values = dict(values)

    def _always(self) -> list[str]:
        return [n for n in self.features if all(n in dict(each) for each in self.values)]

    def _valuer(self, system: System) -> Callable[[State], float]:
        values = self.values
        if self.features == [OPAQUE] and (reduce := getattr(system.model, "reduce", None)):
            values = {((OPAQUE, reduce(text)),): value for ((_, text),), value in values.items()}
        return lambda state: values.get(system.observe(state), 0.0)

    def save(self, path: PathLike) -> None:
        """Write an `.agcel` file: `observation |-> value` for each value but zero."""
        lines = []
        for observation, value in self.values.items():
            if (text := print_observation(observation, self.features)) is None:
                raise InputError(
                    f"An .agcel file holds only true and false, not {brief(observation)}"
                    ". The learner's own save() keeps any."
                )
            lines += [f"{text} |-> {value!r}\n"] * bool(value)
        write_text(path, "".join(lines))

    def __repr__(self) -> str:
        return f"<ValueTable of {len(self.values):,} observations>"


def read_values(path: PathLike) -> ValueTable:
    """An `.agcel` file, as a heuristic."""
    values, features = dict[Observation, float](), dict[str, Any]()
    for number, line in enumerate(read_text(path).split("\n"), 1):
        text, _, written = line.rpartition(" |-> ")
        try:
            value = float(written)
        except ValueError:
            value = math.nan
        if line.strip() and not (text.strip() and math.isfinite(value)):
            raise InputError(
                f"{path}, line {number}: expected `observation |-> number`, not {brief(line)}."
            )
        if line.strip():
            features |= (seen := parse_observation(text))
            if OPAQUE in features and len(features) > 1:
                raise InputError(
                    f"{path}, line {number}: it is not of the same form as those above."
                )
            values[tuple(sorted(seen.items()))] = value
    return ValueTable(values, features)
