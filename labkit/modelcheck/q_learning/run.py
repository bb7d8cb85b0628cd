"""`QLearning`: the run around the table."""

import os
import warnings
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Any, Self

from labkit.core.errors import InputError, brief, checks_keywords, whole_number
from labkit.core.files import PathLike, Saved
from labkit.core.registry import register
from labkit.modelcheck.environment import Environment, Node
from labkit.modelcheck.heuristics import ValueTable
from labkit.modelcheck.learner import Learner
from labkit.modelcheck.maude.paths import read_path
from labkit.modelcheck.q_learning.algorithm import Step, play_episode, update
from labkit.modelcheck.settings import QLearningSettings
from labkit.search.best_first.systems import Move, Observation


@register
class QLearning(Learner[QLearningSettings, ValueTable]):
    """Learns a heuristic for `BestFirst`, as a table of Q for each observation and rule.

    `model` is a transition system with `features`. One step of the run is an episode.
    """

    kind = "q_learning"
    Settings = QLearningSettings

    def begin(self, model: Any) -> None:
        self._environment = Environment(model)
        self.matched: tuple[int, int] | None = None  # of the latest `warm`: steps matched, and all

    def play(self, epsilon: float, rng: Random) -> tuple[list[float], bool, float]:
        steps: list[Step] = []
        try:
            error = play_episode(self._environment, epsilon, self.settings, rng, steps)
        except BaseException:
            for node, action, _, before in reversed(steps):
                self._environment.table[node.observation][action] = before
            raise
        return [step[2].reward for step in steps], steps[-1][2].is_goal, error

    def q_values(self) -> list[dict[int, float]]:
        return self._environment.table

    def as_heuristic(self) -> ValueTable:
        return ValueTable(self.values(), self.features, self.settings.gamma, self.model)

    @property
    def table(self) -> dict[Observation, dict[str, float]]:
        """Q, by observation and action."""
        with self.lock:
            names = list(self._environment.actions)
            rows = ({names[action]: q for action, q in row.items()} for row in self.q_values())
            return dict(zip(self._environment.observations, rows, strict=False))

    @checks_keywords
    def warm(self, path: PathLike | Sequence[Move], passes: int = 10) -> Self:
        """Learn from a path to a goal: a file from Maude's `show path`, or a search's `path`.

        Each step is taken by the first action that can give its next observation, or else skipped.
        """
        passes = whole_number("passes", passes, 1)
        if isinstance(path, str | os.PathLike):
            states = [state for _, state in read_path(path)]
        elif isinstance(path, Sequence) and all(
            isinstance(move, tuple | list) and move[1:] for move in path
        ):
            states = [self._environment.start.state, *(move[1] for move in path)]
        else:
            raise InputError(f"Expected a file or a search's path, not {brief(path)}.")
        with self.changing():
            steps = self._match(states)
            for step in steps * passes:
                update(self._environment.table, *step, self.settings.alpha, self.settings.gamma)
            self.matched = len(steps), len(states) - 1
            self._keyframes.pin(self.steps, self.dump())
        if len(steps) < len(states) - 1:
            words = "Only {} of the path's {} steps can be taken in this model."
            warnings.warn(words.format(*self.matched), stacklevel=3)
        return self

    def _match(self, states: list[Any]) -> list[tuple[Node, int, Node]]:
        """The steps along `states` for which the model has an action."""
        environment, observe, steps = self._environment, self._environment.system.observe, []
        for node, wanted in pairwise(map(environment.node, states)):
            environment.visit(node)
            environment.visit(wanted)
            seen = observe(wanted.state)
            for action, matches in node.successors.items():
                if any(observe(each.state) == seen for each in matches):
                    steps.append((node, action, wanted))
                    break
        return steps

    def forget_after(self, step: int) -> None:
        if self.matched and not self._keyframes.has_pins:
            raise InputError(
                "A table that was warmed and then saved cannot go back; leave out at=."
            )
        super().forget_after(step)

    def dump(self) -> Saved:
        saved = super().dump()
        saved.data["matched"] = self.matched
        saved.put_json("rows", [list(row.items()) for row in self.q_values()])
        return saved

    def restore(self, saved: Saved, code: dict[str, Any]) -> None:
        super().restore(saved, code)
        self._environment.table = [dict(row) for row in saved.json("rows")]
        self.matched = saved.data["matched"] and tuple(saved.data["matched"])
