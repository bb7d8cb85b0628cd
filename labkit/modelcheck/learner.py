"""What Q-learning and DQN share: episodes, their records, and warnings."""

import copy
import math
import time
import warnings
from abc import abstractmethod
from bisect import bisect_right
from itertools import pairwise
from random import Random
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from labkit.core.errors import InputError, brief, checks_keywords, whole_number
from labkit.core.files import Saved
from labkit.core.keyframes import Keyframes
from labkit.core.memory import Array
from labkit.core.run import Run, as_columns, from_columns
from labkit.modelcheck.environment import Environment
from labkit.modelcheck.heuristics import Heuristic
from labkit.modelcheck.settings import LearnerSettings
from labkit.search.best_first.systems import Observation, TransitionSystem

_CHUNK = 0.02  # seconds


class Episode(NamedTuple):
    """One step of a learner."""

    step: int
    success: bool  # whether it reached a goal
    length: int
    reward: float  # the sum
    epsilon: float
    loss: float  # the table's mean absolute error, or the network's mean loss; NaN with no update


SettingsT = TypeVar("SettingsT", bound=LearnerSettings)
HeuristicT = TypeVar("HeuristicT", bound=Heuristic)


class Learner(Run[SettingsT, Episode], Generic[SettingsT, HeuristicT]):
    """One step is one episode, from the initial state to a goal, a dead end or `max_steps`."""

    unit = "episode"
    _environment: Environment

    def __init__(self, model: TransitionSystem, **settings: Any) -> None:
        super().__init__(settings)
        self.model = model
        self._keyframes = Keyframes(Saved.size)
        self._start_afresh()
        if self._environment.start.is_terminal:
            raise InputError(f"The initial state of {brief(model)} is a goal or has no move.")

    def _start_afresh(self) -> None:
        self._episodes: list[Episode] = []
        self._snapshots: list[tuple[int, list[float]]] = [(0, [])]
        self.begin(self.model)
        self._environment.expand(self._environment.start)

    @abstractmethod
    def begin(self, model: Any) -> None:
        """Make the environment, and a learner that knows nothing yet."""

    @abstractmethod
    def play(self, epsilon: float, rng: Random) -> tuple[list[float], bool, float]:
        """One episode: its rewards, whether it met a goal, and its loss. An error undoes it."""

    @abstractmethod
    def q_values(self) -> list[dict[int, float]]:
        """For each observation so far, Q of the actions that were met there."""

    @abstractmethod
    def as_heuristic(self) -> HeuristicT:
        """A copy of what has been learned."""

    def _values(self) -> list[float]:
        """V(o), the largest Q(o, a)."""
        return [max(row.values(), default=0.0) for row in self.q_values()]

    @property
    def steps(self) -> int:
        """The number of episodes."""
        return len(self._episodes)

    @property
    def features(self) -> list[str]:
        """Their names, in the model's order."""
        system = self._environment.system
        given = self.model.features(system.initial()) if hasattr(self.model, "features") else ()
        met = (name for each in list(self._environment.observations) for name, _ in each)
        return list(dict.fromkeys([*map(str, given if hasattr(given, "keys") else ()), *met]))

    @property
    def heuristic(self) -> HeuristicT:
        """What has been learned so far, as a cost for `BestFirst`. It warns of `concerns`."""
        with self.lock:
            for concern in self.concerns:
                warnings.warn(concern, stacklevel=2)
            return self.as_heuristic()

    @property
    def concerns(self) -> list[str]:
        """Signs that little was learned, in sentences."""
        with self.lock:
            if not self.steps:
                return []
            met = [dict(each) for each in self._environment.observations]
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

    @checks_keywords
    def values(self, step: int | None = None) -> dict[Observation, float]:
        """V for each observation that was met. Of the past, those kept at `kept(step)`."""
        with self.lock:
            step = self.steps if step is None else self.kept(step)
            found = self._values() if step == self.steps else dict(self._snapshots)[step]
            return dict(zip(self._environment.observations, found, strict=False))

    def kept(self, step: int) -> int:
        """The latest episode up to `step` whose values are kept. They are a tenth apart."""
        if whole_number("step", step, 0, self.steps) == self.steps:
            return self.steps
        return self._snapshots[bisect_right(self._snapshots, step, key=lambda each: each[0]) - 1][0]

    def run(self, *arguments: Any, **options: Any) -> Self:
        """Play more episodes: `run(steps, seconds=, until=, checkpoint=, progress=, stop=)`.

        It ends by warning of `concerns`, unless `progress` is off.
        """
        super().run(*arguments, **options)
        if options.get("progress", True) and self.steps >= 20 and "until" not in options:
            for concern in self.concerns:
                warnings.warn(concern, stacklevel=2)
        return self

    def work(self, limit: int) -> None:
        settings, began = self.settings, time.monotonic()
        for step in range(self.steps + 1, self.steps + 1 + limit):
            epsilon = settings.epsilon(step - 1)
            rewards, success, loss = self.play(epsilon, Random(settings.seed << 40 | step - 1))
            self._episodes.append(Episode(step, success, len(rewards), sum(rewards), epsilon, loss))
            if step > 1.1 * self._snapshots[-1][0]:
                self._snapshots.append((step, self._values()))
            if time.monotonic() > began + _CHUNK:
                break
        self._keyframes.offer(self.steps, self.dump, seconds=time.monotonic() - began)

    def snapshot(self) -> Saved:
        """All that a fork needs of the run, its keyframes too."""
        with self.lock:
            saved = super().snapshot()
            saved.shared = self._keyframes.up_to(self.steps)
            return saved

    def forget_after(self, step: int) -> None:
        """Play the episodes from the last keyframe up to `step` again."""
        keyframes, past = self._keyframes.up_to(step), self._episodes[:step]
        start, saved = keyframes.latest()
        forks = [change.step for change in self.changes if start < change.step < step]
        stretches = [(self.settings_after(a), b) for a, b in pairwise([start, *forks, step])]
        self._settings = self.settings_after(start - 1)
        if saved is None:
            self._start_afresh()
        else:
            self.restore(copy.deepcopy(saved), self.code())
        self._keyframes = keyframes
        for settings, end in stretches:
            self._settings = settings
            self.retune()
            while self.steps < end:
                self.work(end - self.steps)
        if repr(self._episodes[start:]) != repr(past[start:]):  # NaN equals NaN
            raise InputError(
                f"This {type(self).__name__} cannot go back, since its episodes came out "
                "differently the second time. The model must give the same answers each time."
            )

    def record_of(self, step: int) -> Episode:
        return self._episodes[step - 1]

    def columns(self) -> dict[str, Array]:
        return as_columns(Episode, self._episodes)

    def code(self) -> dict[str, Any]:
        return {"model": self.model}

    def dump(self) -> Saved:
        saved = Saved({"needs": ["model"], "actions": list(self._environment.actions)})
        saved.data["model"] = self._environment.system.fingerprint
        saved.put_json("observations", list(self._environment.observations))
        saved.put_json("snapshots", self._snapshots)
        saved.arrays |= {f"episodes.{name}": column for name, column in self.columns().items()}
        return saved

    def restore(self, saved: Saved, code: dict[str, Any]) -> None:
        self.model = code["model"]
        self.begin(self.model)
        environment = self._environment
        environment.system.check_same(saved.data["model"])
        for number, features in enumerate(saved.json("observations")):
            environment.observations[tuple(map(tuple, features))] = number
        environment.actions = {name: number for number, name in enumerate(saved.data["actions"])}
        environment.expand(environment.start)
        if environment.start.observation != 0:
            raise InputError(f"it was trained on another model than {brief(self.model)}.")
        self._episodes = from_columns(Episode, saved.group("episodes"))
        self._snapshots = [(step, values) for step, values in saved.json("snapshots")]
        self._keyframes = saved.shared or Keyframes(Saved.size)


class Correlation(NamedTuple):
    """Spearman's, over some observations. With fewer than two, or no spread, it is NaN."""

    rho: float
    p_value: float
    observations: int


@checks_keywords
def rank_correlation(
    one: Learner[Any, Any], other: Learner[Any, Any], step: int | None = None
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
