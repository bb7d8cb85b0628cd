"""Double DQN (van Hasselt et al., 2016) over observations."""

import math
import random
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveInt

from labkit.core.devices import threads
from labkit.core.errors import LabkitError
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.games.protocol import State
from labkit.modelcheck.heuristics import Heuristic
from labkit.modelcheck.learner import Learner, LearnerSettings
from labkit.modelcheck.network import Encoder, Network, adam
from labkit.modelcheck.replay import ALL, TRANSITION, Replay, gather, huber
from labkit.modelcheck.world import Spot, World
from labkit.search.systems import Observation, System

_NETS = ("online", "target", "mean", "square")  # the last two are Adam's moments


class DQNSettings(LearnerSettings):
    """Every `plateau_every` episodes the mean loss is judged, and the rate may be cut."""

    hidden_layers: tuple[PositiveInt, ...] = (256, 128)
    learning_rate: float = Field(default=5e-4, gt=0)
    batch_size: int = Field(default=64, ge=1)
    buffer_size: int = Field(default=10_000, ge=1, le=10**7)
    goal_ratio: float = Field(default=0.3, ge=0, le=1)
    update_every: int = Field(default=4, ge=1)
    target_every: int = Field(default=50, ge=1)
    tau: float = Field(default=0.01, gt=0, le=1)
    gradient_limit: float = Field(default=1.0, gt=0)
    plateau_every: int = Field(default=50, ge=1)
    plateau_patience: int = Field(default=50, ge=0)
    plateau_factor: float = Field(default=0.5, gt=0, le=1)
    least_rate: float = Field(default=1e-5, ge=0)

    def structural(self) -> set[str]:
        """The sizes of its arrays."""
        return {"hidden_layers", "buffer_size"}


@dataclass
class _Progress:
    updates: int = 0
    scale: float = 1.0  # of the learning rate
    best_loss: float = math.inf
    stalled: int = 0


class NetworkHeuristic(Heuristic):
    """A state's value is the largest Q among the rules that it enables."""

    def __init__(self, dqn: "DQN", net: Network, encoder: Encoder, rules: list[str]) -> None:
        super().__init__(dqn.features, dqn.settings.gamma, dqn.model)
        self._net, self._encoder, self._rules = net, encoder, rules

    def _valuer(self, system: System) -> Callable[[State], float]:
        @cache
        def value(seen: Observation, enabled: tuple[str, ...]) -> float:
            q = self._net.forward(torch.from_numpy(self._encoder(seen))[None])[-1][0].tolist()
            pairs = zip(self._rules, q, strict=False)
            return max((float(own) for rule, own in pairs if rule in enabled), default=0.0)

        return lambda state: value(system.observe(state), tuple(system.enabled(state)))


class DQN(Learner[DQNSettings]):
    """A network gives Q for each rule. Disabled rules are masked in acting, targets and values.

    It runs on the CPU: a step of this size is over before a GPU would have begun it.
    """

    kind = "dqn"
    _settings_model = DQNSettings

    def _begin(self, world: World) -> None:
        super()._begin(world)
        self._encoder = Encoder.of(world.system.observe(world.start.state))
        sizes = [
            self._encoder.size,
            *self._settings.hidden_layers,
            len(getattr(self.model, "labels", "a")),
        ]
        self._nets = {name: Network(sizes) for name in _NETS}
        for name in ("online", "target"):
            self._nets[name].randomise(self._settings.seed)
        self._gradient, self._progress = Network(sizes), _Progress()
        self._replay = Replay(self._settings.buffer_size)
        self._sets: dict[tuple[int, ...], int] = {(): 0}  # of actions that were enabled together
        self._met: dict[int, set[int]] = {}  # the actions at each observation
        self._opened: dict[Spot, int] = {}  # its set
        self._inputs = np.zeros((0, self._encoder.size), np.float32)  # for each observation
        self._masks = np.zeros((0, 0), bool)  # for each set
        self._slow: tuple[Array, Array] | None = None  # the target's Q, and each observation's row

    def _open(self, spot: Spot) -> None:
        if spot.observation < 0:
            self._world.open(spot)
        self._opened[spot] = self._sets.setdefault(spot.actions, len(self._sets))
        self._met.setdefault(spot.observation, set()).update(spot.actions)
        self._fit()

    def _fit(self) -> None:
        """Make room for new observations and actions."""
        world, sizes = self._world, self._nets["online"].sizes
        if len(world.observations) > len(self._inputs):
            new = list(world.observations)[len(self._inputs) :]
            self._inputs = np.vstack([self._inputs, *(self._encoder(each) for each in new)])
            self._slow = None
        if (width := max(len(world.actions), sizes[-1])) > sizes[-1]:
            self._nets = {name: net.widened(width) for name, net in self._nets.items()}
            self._slow = None
        if self._masks.shape != (len(self._sets), width):
            self._gradient = Network(self._nets["online"].sizes)
            self._masks = np.zeros((len(self._sets), width), bool)
            for number, actions in enumerate(self._sets):
                self._masks[number, list(actions)] = True

    def _q(self, name: str, observations: Any) -> list[torch.Tensor]:
        return self._nets[name].forward(torch.from_numpy(self._inputs[observations]))

    def _advance(self, limit: int) -> None:
        with threads(1):  # on arrays this small, threads only wait for each other
            super()._advance(limit)

    def _play(self, epsilon: float, chance: random.Random) -> tuple[Spot, int, float, float]:
        before = {name: (net.sizes, net.flat.clone()) for name, net in self._nets.items()}
        progress, mark = replace(self._progress), self._replay.mark(self._settings.max_steps)
        try:
            outcome = self._episode(epsilon, chance)
        except BaseException:
            width = self._nets["online"].sizes[-1]
            self._nets = {name: Network(*net).widened(width) for name, net in before.items()}
            self._progress = progress
            self._replay.go_back(mark)
            raise
        if (self.steps + 1) % self._settings.plateau_every == 0:
            self._judge(outcome[-1])
        return outcome

    def _episode(self, epsilon: float, chance: random.Random) -> tuple[Spot, int, float, float]:
        settings, replay, draw = self._settings, self._replay, chance.random
        batches, self._slow = np.array([chance.getrandbits(64)], np.uint64), None
        spot, length, reward, losses = self._world.start, 0, 0.0, []
        self._open(spot)
        while length < settings.max_steps and not spot.is_end:
            actions = spot.actions
            if draw() < epsilon or len(actions) == 1:
                slot = int(draw() * len(actions))
            else:
                q = self._q("online", slice(spot.observation, spot.observation + 1))[-1].tolist()[0]
                slot = actions.index(max(actions, key=q.__getitem__))
            targets = spot.targets[slot]
            if (reached := targets[int(draw() * len(targets))]) not in self._opened:
                self._open(reached)
            after = reached.observation, self._opened[reached]
            replay.add((spot.observation, actions[slot], reached.reward, *after), reached.is_goal)
            spot, length, reward = reached, length + 1, reward + reached.reward
            if (
                replay.counts[ALL] % settings.update_every == 0
                and replay.counts[ALL] >= settings.batch_size
            ):
                losses.append(
                    self._learn(replay.sample(settings.batch_size, settings.goal_ratio, batches))
                )
            if replay.counts[ALL] % settings.target_every == 0:
                self._nets["target"].flat.lerp_(self._nets["online"].flat, settings.tau)
                self._slow = None
        return spot, length, reward, sum(losses) / len(losses) if losses else math.nan

    def _learn(self, batch: Array) -> float:
        """One step. A batch has few distinct observations, and each goes through the net once."""
        settings, progress, online = self._settings, self._progress, self._nets["online"]
        inputs = np.empty((2 * len(batch), self._encoder.size), np.float32)
        rows = np.empty(len(self._inputs), np.int64)
        layers = online.forward(
            torch.from_numpy(inputs[: gather(batch, self._inputs, rows, inputs)])
        )
        if len(rows) > 4 * len(batch):
            slow = self._nets["target"].forward(layers[0])[-1].numpy(), rows
        else:  # the target's answers hold until it moves
            self._slow = slow = self._slow or (
                self._q("target", slice(None))[-1].numpy(),
                np.arange(len(rows)),
            )
        q = layers[-1].numpy()
        slope = np.zeros(q.shape, np.float32)
        if not math.isfinite(
            loss := huber(batch, q, rows, *slow, self._masks, settings.gamma, slope)
        ):
            raise LabkitError(
                "The network's loss is not finite. Lower learning_rate, or the features."
            )
        online.backward(layers, torch.from_numpy(slope), self._gradient)
        norm = math.sqrt(self._gradient.flat.dot(self._gradient.flat))
        progress.updates += 1
        rate = max(
            settings.learning_rate * progress.scale,
            min(settings.least_rate, settings.learning_rate),
        )
        arrays = (
            online.array,
            self._gradient.array,
            self._nets["mean"].array,
            self._nets["square"].array,
        )
        limit = settings.gradient_limit
        adam(*arrays, progress.updates, rate, limit / max(norm, limit))
        return loss

    def _judge(self, latest: float) -> None:
        """As torch's ReduceLROnPlateau does."""
        settings, progress = self._settings, self._progress
        recent = [each.loss for each in self._episodes[self.steps + 1 - settings.plateau_every :]]
        if not (losses := [loss for loss in (*recent, latest) if not math.isnan(loss)]):
            return
        progress.stalled += 1
        if (mean := sum(losses) / len(losses)) < progress.best_loss * (1 - 1e-4):
            progress.best_loss, progress.stalled = mean, 0
        if progress.stalled > settings.plateau_patience:
            progress.scale, progress.stalled = progress.scale * settings.plateau_factor, 0

    def _values(self) -> list[float]:
        with threads(1):
            rows = self._q("online", slice(None))[-1].tolist()
        met = (self._met.get(number, ()) for number in range(len(rows)))
        return [max((row[a] for a in own), default=0.0) for row, own in zip(rows, met, strict=True)]

    def _heuristic(self) -> Heuristic:
        online, rules = self._nets["online"], [a.partition("{")[0] for a in self._world.actions]
        rules = rules or list(getattr(self.model, "labels", ()))
        return NetworkHeuristic(
            self, Network(online.sizes, online.flat.clone()), self._encoder, rules
        )

    def _dump(self) -> Saved:
        saved = super()._dump()
        saved.data |= {"progress": asdict(self._progress), "sizes": self._nets["online"].sizes}
        saved.data |= {"counts": list(self._replay.counts)}
        saved.put_json("sets", list(self._sets))
        saved.put_json("met", [(number, sorted(own)) for number, own in self._met.items()])
        saved.put_records("replay", self._replay.rows)
        saved.arrays |= {name: net.flat.numpy().copy() for name, net in self._nets.items()}
        return saved

    def _restore(self, saved: Saved, code: dict[str, Any]) -> None:
        super()._restore(saved, code)
        self._nets = {n: Network(saved.data["sizes"], torch.tensor(saved.arrays[n])) for n in _NETS}
        self._progress = _Progress(**saved.data["progress"])
        self._replay.rows = saved.records("replay", TRANSITION)
        self._replay.counts = list(saved.data["counts"])
        self._sets = {tuple(each): number for number, each in enumerate(saved.json("sets"))}
        self._met = {number: set(own) for number, own in saved.json("met")}
        self._fit()
