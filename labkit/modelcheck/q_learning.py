"""Tabular Q-learning over observations (Watkins, 1989)."""

import os
import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any, Self, TypeAlias

from pydantic import Field

from labkit.core.errors import InputError, brief, whole_number
from labkit.core.files import PathLike, Saved
from labkit.modelcheck.heuristics import ValueTable
from labkit.modelcheck.learner import Learner, LearnerSettings
from labkit.modelcheck.paths import read_path
from labkit.modelcheck.world import Spot, World
from labkit.search.systems import Move, Observation

# A step: the row of Q that it acts in, its action, where it led, and the Q that it replaced.
Step: TypeAlias = tuple[dict[int, float], int, Spot, float]


class TableSettings(LearnerSettings):
    """With `replay`, an episode that was rewarded is learned from again, backwards."""

    alpha: float = Field(default=0.7, gt=0, le=1)
    replay: bool = True


class QLearning(Learner[TableSettings]):
    """Q(o, a) += alpha (r + gamma max Q(o', a') - Q(o, a)), over the a' that are enabled.

    An action is a rule, and one of its matches is taken at random. V(o) is the largest Q(o, .).
    """

    kind = "q_learning"
    _settings_model = TableSettings

    def _begin(self, world: World) -> None:
        super()._begin(world)
        self._rows: list[dict[int, float]] = []  # by observation, for each action met there
        self.matched: tuple[int, int] | None = None  # of the latest `warm`: steps matched, and all

    @property
    def heuristic(self) -> ValueTable:
        """The values so far, as a cost for `BestFirst`. Its `save` writes an `.agcel` file."""
        table = super().heuristic
        assert isinstance(table, ValueTable)
        return table

    @property
    def table(self) -> dict[Observation, dict[str, float]]:
        """Q, by observation and action."""
        with self.lock:
            names = list(self._world.actions)
            rows = ({names[action]: q for action, q in row.items()} for row in self._rows)
            return dict(zip(self._world.observations, rows, strict=False))

    def warm(self, path: PathLike | Sequence[Move], passes: int = 10) -> Self:
        """Learn from a path to a goal: a file from Maude's `show path`, or a search's `path`.

        Each step is taken by the first action that can give its next observation, or else skipped.
        """
        passes, world = whole_number("passes", passes, 1), self._world
        if isinstance(path, str | os.PathLike):
            states = [state for _, state in read_path(path)]
        elif isinstance(path, Sequence) and all(
            isinstance(move, tuple | list) and move[1:] for move in path
        ):
            states = [world.start.state, *(move[1] for move in path)]
        else:
            raise InputError(f"Expected a file or a search's path, not {brief(path)}.")
        with self._changing():
            spots, steps = [*map(world.spot, states)], []
            for spot, wanted in pairwise(spots):
                self._open(spot)
                self._open(wanted)
                seen = world.system.observe(wanted.state)
                for action, targets in zip(spot.actions, spot.targets, strict=True):
                    if any(world.system.observe(each.state) == seen for each in targets):
                        steps.append((spot.row, action, wanted, 0.0))
                        break
            self._learn(steps * passes)
            self.matched = len(steps), len(spots) - 1
        if len(steps) < len(spots) - 1:
            words = "Only {} of the path's {} steps can be taken in this model."
            warnings.warn(words.format(*self.matched), stacklevel=2)
        return self

    def _open(self, spot: Spot) -> None:
        if spot.observation < 0:
            self._world.open(spot)
        self._rows += [{} for _ in range(len(self._rows), spot.observation + 1)]
        row = self._rows[spot.observation]
        for action in spot.actions:
            row.setdefault(action, 0.0)
        # Given one key, an itemgetter would give no tuple.
        spot.row = row
        spot.ahead = (
            (lambda _: (0.0,)) if spot.is_end else itemgetter(*spot.actions, spot.actions[0])
        )

    def _learn(self, steps: Iterable[Step]) -> float:
        """Update Q for each step, and return the sum of the errors' sizes."""
        alpha, gamma, errors = self._settings.alpha, self._settings.gamma, 0.0
        for row, action, reached, _ in steps:
            error = reached.reward + gamma * max(reached.ahead(reached.row)) - row[action]
            row[action] += alpha * error
            errors += abs(error)
        return errors

    def _walk(self, epsilon: float, draw: Callable[[], float], trail: list[Step]) -> Iterator[Step]:
        """Each step is chosen once the one before has been learned from."""
        spot = self._world.start
        for _ in range(self._settings.max_steps):
            row, actions = spot.row, spot.actions
            if draw() < epsilon:
                slot = int(draw() * len(actions))
            else:
                slot = (values := spot.ahead(row)).index(max(values))
            action, targets = actions[slot], spot.targets[slot]
            if (spot := targets[int(draw() * len(targets))]).observation < 0:
                self._open(spot)
            trail.append(step := (row, action, spot, row[action]))
            yield step
            if spot.is_end:
                return

    def _play(self, epsilon: float, chance: random.Random) -> tuple[Spot, int, float, float]:
        trail: list[Step] = []
        if not hasattr(self._world.start, "row"):
            self._open(self._world.start)
        try:
            errors = self._learn(self._walk(epsilon, chance.random, trail))
        except BaseException:
            for row, action, _, old in reversed(trail):
                row[action] = old
            raise
        if (end := trail[-1][2]).reward > 0 and self._settings.replay:
            self._learn(reversed(trail))
        return end, len(trail), sum([step[2].reward for step in trail]), errors / len(trail)

    def _values(self) -> list[float]:
        return [max(row.values(), default=0.0) for row in self._rows]

    def _heuristic(self) -> ValueTable:
        return ValueTable(self.values(), self.features, self._settings.gamma, self.model)

    def _dump(self) -> Saved:
        saved = super()._dump()
        saved.data["matched"] = self.matched
        saved.put_json("rows", [list(row.items()) for row in self._rows])
        return saved

    def _restore(self, saved: Saved, code: dict[str, Any]) -> None:
        super()._restore(saved, code)
        self._rows = [dict(row) for row in saved.json("rows")]
        self.matched = saved.data["matched"] and tuple(saved.data["matched"])
