"""One iteration: self-play, training, matches. It turns one `Stage` into the next."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import torch

from labkit.alphazero.evaluator import NetEvaluator
from labkit.alphazero.learner import Learner, Learning
from labkit.alphazero.model import Model, Weights
from labkit.alphazero.player import NetPlayer
from labkit.alphazero.records import Report, Timing
from labkit.alphazero.replay import Replay
from labkit.alphazero.selfplay import SHOWN, self_play
from labkit.alphazero.settings import AlphaZeroSettings
from labkit.core.errors import InputError
from labkit.core.workers import Shards, Work, Workers
from labkit.games.matches import Matches, MatchResult

T = TypeVar("T")

_OLDER_NETS = 24  # about so many are kept from before the replay window


class Machine(NamedTuple):
    """Where the work is done. It is no part of a saved run."""

    inference: torch.device
    training: torch.device
    workers: Workers

    @property
    def searchers(self) -> Workers:
        """Processes that share a GPU only wait for each other, so "auto" takes one there."""
        return 1 if self.workers == "auto" and self.inference.type != "cpu" else self.workers


@dataclass(frozen=True)
class Stage:
    """All that a run holds between two iterations. Nothing in it is ever changed."""

    learning: Learning
    nets: dict[int, Weights]  # the one that played after each iteration that is still kept
    replay: Replay
    reports: tuple[Report, ...]


class Status(NamedTuple):
    """How far the iteration under way has got."""

    phase: Literal["self-play", "training", "matches"]
    finished: int  # games or batches
    total: int
    games: list[list[int]]  # the moves of a few of the latest games; the lists grow as they go on
    fresh: Replay | None = None  # all of the iteration's games, once self-play is over


def _thinned(nets: dict[int, Weights], replay: Replay) -> dict[int, Weights]:
    """The nets that played the window's games, the first few, and evenly spread ones between."""
    needed = int(replay.games["iteration"][0]) - 1
    stride = 1 << (needed // _OLDER_NETS).bit_length()
    return {i: net for i, net in nets.items() if i >= needed or i < 4 or i % stride == 0}


class Trainer:
    """The work of the iteration that follows `stage`."""

    def __init__(
        self,
        stage: Stage,
        model: Model,
        settings: AlphaZeroSettings,
        machine: Machine,
        opponents: dict[str, Any],
    ) -> None:
        self._stage, self._model, self._settings = stage, model, settings
        self._machine, self._opponents = machine, opponents
        self._number = len(stage.reports) + 1
        self._random = np.random.default_rng([settings.seed, self._number])
        self._seconds: list[float] = []
        self.status = Status("self-play", 0, settings.games, [])

    def work(self) -> Work[Stage]:
        """Do the iteration."""
        stage, settings, number = self._stage, self._settings, self._number
        fresh = yield from self._timed(self._self_play())
        replay = Replay.joined([stage.replay, fresh]).newest(settings.window)
        if not len(replay.examples(held_out=False)):
            raise InputError(
                "Self-play left nothing to train on: each game was held out, or ended in its "
                "random opening. Raise games and window, or lower opening_moves."
            )
        device, before = self._machine.training, stage.nets[number - 1]
        learner = Learner(
            self._model, stage.learning, before, replay, settings, device, self._seed()
        )
        held_out = yield from self._timed(self._train(learner))
        net = learner.playing
        matches = yield from self._timed(self._matches(net))
        losses, timing = np.array(learner.losses, np.float32), Timing(*self._seconds)
        report = Report(len(fresh), len(fresh.values), losses, held_out, matches, timing)
        nets = _thinned(stage.nets | {number: net}, replay)
        return Stage(learner.learning, nets, replay, (*stage.reports, report))

    def _seed(self) -> int:
        return int(self._random.integers(2**61))

    def _timed(self, work: Work[T]) -> Work[T]:
        self._seconds.append(0.0)
        while True:
            start = time.perf_counter()
            try:
                next(work)
            except StopIteration as end:
                result: T = end.value
                return result
            finally:
                self._seconds[-1] += time.perf_counter() - start
            yield

    def _self_play(self) -> Work[Replay]:
        settings, last = self._settings, self._number - 1
        evaluator = NetEvaluator(self._model, self._stage.nets[last], self._machine.inference, last)
        parts = np.array_split(range(settings.games), -(-settings.games // settings.together))
        play = partial(self_play, self._model.encoding, evaluator, settings)
        jobs = [partial(play, self._seed(), len(part)) for part in parts]
        shards = Shards(jobs, self._machine.searchers)
        for live in shards.work():
            done, shown = list(shards.results.values()), live or self.status.games
            if not shown and done:  # an Executor's games are seen only once they are over
                shown = [game.moves for game in done[0][:SHOWN]]
            self.status = Status("self-play", sum(map(len, done)), settings.games, shown)
            yield
        fresh = Replay.joined(shards.in_order)
        # Every so many games of the whole run one is held out, from the second game on.
        earlier = sum(report.games for report in self._stage.reports)
        due = np.ceil(settings.held_out * (earlier + np.arange(-1, len(fresh))))
        fresh.games["iteration"], fresh.games["held_out"] = self._number, np.diff(due) > 0
        shown = self.status.games or [game.moves for game in fresh[:SHOWN]]
        self.status = self.status._replace(games=shown, fresh=fresh)
        return fresh

    def _train(self, learner: Learner) -> Work[tuple[float, float] | None]:
        for _ in learner.train():
            done, total = len(learner.losses), self._settings.batches
            self.status = self.status._replace(phase="training", finished=done, total=total)
            yield
        return (yield from learner.score_held_out())

    def _matches(self, net: Weights) -> Work[dict[str, MatchResult]]:
        settings, encoding, count = self._settings, self._model.encoding, len(self._opponents)
        if not count:
            return {}
        evaluator = NetEvaluator(self._model, net, self._machine.inference, self._number)
        player = NetPlayer(
            encoding.referee.game, evaluator, settings.match_simulations, **settings.for_play()
        )
        matches = Matches(
            encoding.referee,
            [player, *self._opponents.values()],
            encoding.start,
            settings.match_games,
            self._seed(),
            settings.max_moves,
            self._machine.searchers,
        )
        for _ in matches.work():
            done, total = matches.played * count, settings.match_games * count
            self.status = self.status._replace(phase="matches", finished=done, total=total)
            yield
        return dict(zip(self._opponents, matches.results, strict=True))
