"""What Q-learning and DQN share: episodes, their records, and warnings."""

import math
import random
import time
import warnings
from abc import abstractmethod
from bisect import bisect_right
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import Field

from labkit.core.errors import InputError, brief, whole_number
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.core.run import Run, as_columns, from_columns
from labkit.core.settings import Settings
from labkit.modelcheck.heuristics import Heuristic
from labkit.modelcheck.world import Spot, World
from labkit.search.systems import Observation, TransitionSystem

_CHUNK = 0.02  # seconds


class LearnerSettings(Settings):
    """Epsilon in episode e, from 0, is end + (start - end) exp(-decay e)."""

    gamma: float = Field(default=0.95, gt=0, le=1)
    max_steps: int = Field(default=300, ge=1)
    epsilon_start: float = Field(default=1.0, ge=0, le=1)
    epsilon_end: float = Field(default=0.05, ge=0, le=1)
    epsilon_decay: float = Field(default=0.0005, ge=0)


class Episode(NamedTuple):
    """One step of a learner."""

    step: int
    success: bool  # whether it reached a goal
    length: int
    reward: float  # the sum
    epsilon: float
    loss: float  # the table's mean absolute error, or the network's mean loss; NaN with no update


SettingsT = TypeVar("SettingsT", bound=LearnerSettings)


class Learner(Run[SettingsT, Episode]):
    """One step is one episode, from the initial state to a goal, a dead end or `max_steps`."""

    unit = "episode"

    def __init__(self, model: TransitionSystem, **settings: Any) -> None:
        super().__init__(settings)
        self._begin(World(model))
        if self._world.open(self._world.start).is_end:
            raise InputError(f"The initial state of {brief(model)} is a goal or has no move.")

    def _begin(self, world: World) -> None:
        self.model, self._world = world.system.model, world
        self._episodes: list[Episode] = []
        self._snapshots: list[tuple[int, list[float]]] = [(0, [])]

    @abstractmethod
    def _play(self, epsilon: float, chance: random.Random) -> tuple[Spot, int, float, float]:
        """One episode: where it ended, and its length, reward and loss. An error undoes it."""

    @abstractmethod
    def _values(self) -> list[float]:
        """V, for each observation so far."""

    @abstractmethod
    def _heuristic(self) -> Heuristic:
        """A copy of what has been learned."""

    @property
    def steps(self) -> int:
        """The number of episodes."""
        return len(self._episodes)

    @property
    def done(self) -> bool:
        """Never."""
        return False

    @property
    def _ends(self) -> bool:
        return False

    @property
    def features(self) -> list[str]:
        """Their names, in the model's order."""
        system = self._world.system
        given = self.model.features(system.initial()) if hasattr(self.model, "features") else ()
        met = (name for each in list(self._world.observations) for name, _ in each)
        return list(dict.fromkeys([*map(str, given if hasattr(given, "keys") else ()), *met]))

    @property
    def heuristic(self) -> Heuristic:
        """What has been learned so far, as a cost for `BestFirst`. It warns of `concerns`."""
        with self.lock:
            for concern in self.concerns:
                warnings.warn(concern, stacklevel=2)
            return self._heuristic()

    @property
    def concerns(self) -> list[str]:
        """Signs that little was learned, in sentences."""
        with self.lock:
            if not self.steps:
                return []
            met = [dict(each) for each in self._world.observations]
            idle = [name for name in self.features if len({each.get(name) for each in met}) == 1]
            lost = not any(each.success or each.reward > 0 for each in self._episodes)
        concerns = []
        if idle:
            concerns.append(
                f"These features never changed, and so tell nothing: {', '.join(idle)}."
            )
        if lost:
            concerns.append(
                f"Training never met the goal in {self.steps:,} episodes. Try a smaller instance, "
                "more episodes or a larger max_steps."
            )
        return concerns

    @property
    def success_rate(self) -> float:
        """The share of episodes that reached a goal."""
        return sum(each.success for each in self._episodes) / max(self.steps, 1)

    def values(self, step: int | None = None) -> dict[Observation, float]:
        """V for each observation that was met. Of the past, those kept at `kept(step)`."""
        with self.lock:
            step = self.steps if step is None else self.kept(step)
            found = self._values() if step == self.steps else dict(self._snapshots)[step]
            return dict(zip(self._world.observations, found, strict=False))

    def kept(self, step: int) -> int:
        """The latest episode up to `step` whose values are kept. They are a tenth apart."""
        if whole_number("step", step, 0, self.steps) == self.steps:
            return self.steps
        return self._snapshots[bisect_right(self._snapshots, step, key=lambda each: each[0]) - 1][0]

    def run(self, *arguments: Any, **options: Any) -> Self:
        """As every run's, but it ends by warning of `concerns`, unless `progress` is off."""
        super().run(*arguments, **options)
        if options.get("progress", True) and self.steps >= 20 and "until" not in options:
            for concern in self.concerns:
                warnings.warn(concern, stacklevel=2)
        return self

    def _advance(self, limit: int) -> None:
        settings, deadline, last = self._settings, time.monotonic() + _CHUNK, self.steps + limit
        while self.steps < last and time.monotonic() < deadline:
            span = settings.epsilon_start - settings.epsilon_end
            epsilon = settings.epsilon_end + span * math.exp(-settings.epsilon_decay * self.steps)
            end, length, reward, loss = self._play(
                epsilon, random.Random(settings.seed << 40 | self.steps)
            )
            self._episodes.append(
                Episode(self.steps + 1, end.is_goal, length, reward, epsilon, loss)
            )
            if self.steps > 1.1 * self._snapshots[-1][0]:
                self._snapshots.append((self.steps, self._values()))

    def _record(self, step: int) -> Episode:
        return self._episodes[step - 1]

    def _columns(self) -> dict[str, Array]:
        return as_columns(Episode, self._episodes)

    def _code(self) -> dict[str, Any]:
        return {"model": self.model}

    def _dump(self) -> Saved:
        saved = Saved({"needs": ["model"], "actions": list(self._world.actions)})
        saved.data["model"] = self._world.system.fingerprint
        saved.put_json("observations", list(self._world.observations))
        saved.put_json("snapshots", self._snapshots)
        saved.arrays |= {f"episodes.{name}": column for name, column in self._columns().items()}
        return saved

    def _restore(self, saved: Saved, code: dict[str, Any]) -> None:
        observations = [tuple(map(tuple, each)) for each in saved.json("observations")]
        self._begin(world := World(code["model"], observations, saved.data["actions"]))
        world.system.check_same(saved.data["model"])
        if world.open(world.start).observation != 0:
            raise InputError(f"it was trained on another model than {brief(self.model)}.")
        self._episodes = from_columns(Episode, saved.group("episodes"))
        self._snapshots = [(step, values) for step, values in saved.json("snapshots")]


class Correlation(NamedTuple):
    """Spearman's, over some observations. With fewer than two, or no spread, it is NaN."""

    rho: float
    p_value: float
    observations: int


def rank_correlation(
    one: Learner[Any], other: Learner[Any], step: int | None = None
) -> Correlation:
    """How alike two learners rank the observations that both have met, and acted in."""
    from scipy.stats import spearmanr

    if not all(isinstance(each, Learner) for each in (one, other)):
        raise InputError(f"Expected a QLearning and a DQN, not {brief(one)} and {brief(other)}.")
    own, theirs = (e.values(None if step is None else min(step, e.steps)) for e in (one, other))
    pairs = [(own[each], theirs[each]) for each in own if own[each] and theirs.get(each)]
    if len(pairs) < 2 or np.ptp(pairs, axis=0).min() == 0:
        return Correlation(math.nan, math.nan, len(pairs))
    rho, p_value = spearmanr(*np.transpose(pairs))
    return Correlation(float(rho), float(p_value), len(pairs))
