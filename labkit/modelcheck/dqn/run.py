"""`DQN`: the run around the agent."""

import copy
import math
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from random import Random
from typing import Any

import torch

from labkit.core import memory
from labkit.core.devices import threads
from labkit.core.errors import LabkitError
from labkit.core.files import Saved
from labkit.core.registry import register
from labkit.games.protocol import State
from labkit.modelcheck.dqn.algorithm import Agent, anneal, play_episode
from labkit.modelcheck.dqn.encoding import EncodedEnvironment, Encoder
from labkit.modelcheck.dqn.network import QNetwork
from labkit.modelcheck.dqn.replay import TRANSITION, ReplayBuffer
from labkit.modelcheck.dqn.saving import dump_agent, restore_agent
from labkit.modelcheck.heuristics import Heuristic
from labkit.modelcheck.learner import Learner
from labkit.modelcheck.settings import DQNSettings
from labkit.search.best_first.systems import Observation, System


class NetworkHeuristic(Heuristic):
    """A state's value is the largest Q among the rules that it enables."""

    def __init__(self, dqn: "DQN", network: QNetwork, encoder: Encoder, rules: list[str]) -> None:
        super().__init__(dqn.features, dqn.settings.gamma, dqn.model)
        self._network, self._encoder, self._rules = network, encoder, rules

    def value_function(self, system: System) -> Callable[[State], float]:
        @cache
        def value(seen: Observation, enabled: tuple[str, ...]) -> float:
            pairs = zip(self._rules, self._network.predict(self._encoder(seen)), strict=False)
            return max((float(q) for rule, q in pairs if rule in enabled), default=0.0)

        return lambda state: value(system.observe(state), tuple(system.enabled(state)))


def _flush_tiny_moments(optimiser: torch.optim.Optimizer) -> None:
    """An idle weight's moments would decay into subnormal numbers, which are slow."""
    for state in optimiser.state.values():
        for moment in state.values():
            torch.hardshrink(moment, 1e-30, out=moment)


def _require_memory(sizes: list[int], settings: DQNSettings) -> None:
    """A weight is held ten times: by two networks, by Adam, and by the copy for rolling back."""
    weights = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
    floats = 10 * weights + 4 * settings.batch_size * sum(sizes)
    size = 4 * floats + 3 * settings.buffer_size * TRANSITION.itemsize
    memory.require(size, "This DQN", "Lower hidden_layers, batch_size or buffer_size.")


@register
class DQN(Learner[DQNSettings, NetworkHeuristic]):
    """Learns a heuristic for `BestFirst`, as a network that gives Q for each rule.

    `model` is a transition system with `features`. One step of the run is an episode. It runs on
    the CPU: an update of this size is over before a GPU would have begun it.
    """

    kind = "dqn"
    Settings = DQNSettings
    _environment: EncodedEnvironment

    def begin(self, model: Any) -> None:
        self._environment = environment = EncodedEnvironment(model)
        sizes = [environment.encoder.size, *self.settings.hidden_layers, environment.action_count]
        _require_memory(sizes, self.settings)
        self._agent = Agent(sizes, self.settings)
        self._replay = ReplayBuffer(self.settings.buffer_size)

    def retune(self) -> None:
        _require_memory(self._agent.online.sizes, self.settings)
        self._agent.retune(self.settings)

    def work(self, limit: int) -> None:
        with threads(1), torch.enable_grad():  # on arrays this small, threads only wait
            super().work(limit)

    def play(self, epsilon: float, rng: Random) -> tuple[list[float], bool, float]:
        self._environment.reset()
        self._agent.widen(self._environment.action_count)
        _flush_tiny_moments(self._agent.optimiser)
        before, mark = dump_agent(self._agent, Saved()), self._replay.mark(self.settings.max_steps)
        try:
            path, losses = play_episode(self._agent, self._environment, self._replay, epsilon, rng)
            if not all(map(math.isfinite, losses)):
                raise LabkitError(
                    "The network's loss is not finite. Lower learning_rate, or the features."
                )
        except BaseException:
            self._agent = restore_agent(before, self.settings)
            self._agent.widen(self._environment.action_count)
            self._replay.roll_back(mark)
            raise
        loss = sum(losses) / len(losses) if losses else math.nan
        step, every = self.steps + 1, self.settings.plateau_every
        if step % every == 0:
            recent = [*(each.loss for each in self._episodes[step - every :]), loss]
            anneal(self._agent, [each for each in recent if not math.isnan(each)])
        return [node.reward for node in path], path[-1].is_goal, loss

    def q_values(self) -> list[dict[int, float]]:
        with threads(1):
            q = self._agent.online.predict(self._environment.inputs)
        met = enumerate(self._environment.table)
        return [{action: q[o][action] for action in actions} for o, actions in met]

    def as_heuristic(self) -> NetworkHeuristic:
        rules = [name.partition("{")[0] for name in self._environment.actions]
        network = copy.deepcopy(self._agent.online)
        return NetworkHeuristic(self, network, self._environment.encoder, rules)

    def dump(self) -> Saved:
        saved, environment = dump_agent(self._agent, super().dump()), self._environment
        saved.data["counts"] = list(self._replay.counts)
        saved.put_records("replay", self._replay.rows)
        saved.put_json("sets", list(environment.action_sets))
        saved.put_json("met", [(o, sorted(own)) for o, own in enumerate(environment.table)])
        return saved

    def restore(self, saved: Saved, code: dict[str, Any]) -> None:
        super().restore(saved, code)
        self._agent, environment = restore_agent(saved, self.settings), self._environment
        self._replay.counts = list(saved.data["counts"])
        self._replay.rows = saved.records("replay", TRANSITION)
        environment.action_sets = {tuple(own): n for n, own in enumerate(saved.json("sets"))}
        environment.table = [dict.fromkeys(own, 0.0) for _, own in sorted(saved.json("met"))]
        environment.encode_new()
