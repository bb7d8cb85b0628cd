"""The phases of an iteration as jobs: their workers, seeds, clocks and progress."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import torch

from labkit.alphazero.archive import Archive
from labkit.alphazero.learner import Learner, check_finite
from labkit.alphazero.networks.evaluator import NetEvaluator
from labkit.alphazero.networks.model import Model, Weights
from labkit.alphazero.player import NetPlayer
from labkit.alphazero.records import Report, Stage, Timing
from labkit.alphazero.replay import Replay
from labkit.alphazero.selfplay import SHOWN
from labkit.alphazero.settings import AlphaZeroSettings
from labkit.alphazero.sizes import require_for_iteration
from labkit.core.processes.workers import Shards, Work, Workers
from labkit.games.playing.matches import Matches, MatchResult

T = TypeVar("T")

_FIRST_NETS = 8  # those up to this iteration are always kept: a net changes most early on
_OLDER_NETS = 24  # about so many are kept from before the replay window
_DUEL = 5  # times the games of a match, at a quarter of its simulations


class Machine(NamedTuple):
    """Where the work is done. It is no part of a saved run."""

    inference: torch.device
    training: torch.device
    workers: Workers

    @property
    def searchers(self) -> Workers:
        """Processes that share a GPU only wait for each other, so "auto" takes one there."""
        return 1 if self.workers == "auto" and self.inference.type != "cpu" else self.workers


class Status(NamedTuple):
    """How far the iteration under way has got."""

    phase: Literal["self-play", "training", "matches"]
    finished: int  # games or batches
    total: int
    games: list[list[int]]  # the moves of a few of the latest games; the lists grow as they go on
    fresh: Replay | None = None  # all of the iteration's games, once self-play is over
    shards: Sequence[Replay] = ()  # until then, the games of the shards that are over


def _is_rated(iteration: int) -> bool:
    """The first four, each fourth, and from the 64th on each eighth."""
    return iteration < 4 or iteration % (4 if iteration < 64 else 8) == 0


def _is_rival(iteration: int) -> bool:
    """Style changes about as much in each doubling of a run's length."""
    return iteration > 1 and iteration.bit_count() == 1


def _thinned(nets: dict[int, Weights], replay: Replay) -> dict[int, Weights]:
    """The nets that played the window's games, the first few, rivals, and evenly spread ones."""
    needed = int(replay.games["iteration"][0]) - 1
    stride = 1 << (needed // _OLDER_NETS).bit_length()
    kept = (i for i in nets if i >= needed or i <= _FIRST_NETS or _is_rival(i) or i % stride == 0)
    return {i: nets[i] for i in kept}


class Phases:
    """Carries out the parts of the iteration that follows `stage`, and keeps its `status`."""

    def __init__(
        self,
        stage: Stage,
        model: Model,
        settings: AlphaZeroSettings,
        machine: Machine,
        opponents: dict[str, Any],
    ) -> None:
        require_for_iteration(settings, model.encoding, machine.training.type == "cpu")
        self._stage, self._model, self._settings = stage, model, settings
        self._machine, self._opponents = machine, opponents
        self._number = len(stage.reports) + 1
        self._rng = np.random.default_rng([settings.seed, self._number])
        self._seconds = dict.fromkeys(Timing._fields, 0.0)
        self._losses: list[list[float]] = []  # of each batch so far: policy, value
        self.status = Status("self-play", 0, settings.games, [])

    def _seed(self) -> int:
        return int(self._rng.integers(2**61))

    def _timed(self, phase: str, work: Work[T]) -> Work[T]:
        """`work`, with its time apart from pauses added to a field of `Timing`."""
        while True:
            start = time.perf_counter()
            try:
                news = next(work)
            except StopIteration as end:
                result: T = end.value
                return result
            finally:
                self._seconds[phase] += time.perf_counter() - start
            yield news

    def _evaluator(self, step: int) -> NetEvaluator:
        return NetEvaluator(self._model, self._stage.nets[step], self._machine.inference, step)

    def _rival(self) -> NetEvaluator | None:
        """One of the nets 2, 4, 8, ... from the first half of the run."""
        steps = [step for step in self._stage.nets if _is_rival(step) and 2 * step < self._number]
        if not steps or not self._settings.past_opponents:
            return None
        return self._evaluator(int(self._rng.choice(sorted(steps))))

    def play_games(self, self_play: Callable[..., Work[Replay]], archive: Archive) -> Work[Replay]:
        """The iteration's games, by the latest net, in shards of at most `parallel_games`."""
        settings, last = self._settings, self._number - 1
        net = self._evaluator(last)
        count = math.ceil(settings.games / settings.parallel_games)
        jobs, share = [], settings.random_openings * settings.revisits
        for size in map(len, np.array_split(range(settings.games), count)):
            seed, older = self._seed(), archive.openings(int(share * size), self._rng)
            arguments = self._model.encoding, net, settings, seed, size, older, self._rival()
            jobs.append(partial(self_play, *arguments))
        shards = Shards(jobs, self._machine.searchers)
        for live in self._timed("self_play", shards.work()):
            done, shown = list(shards.results.values()), live or self.status.games
            if not shown and done:  # an Executor's games are seen only once they are over
                shown = [game.moves for game in done[0][:SHOWN]]
            for shard in done[len(self.status.shards) :]:
                shard.games["iteration"] = self._number
            finished = sum(map(len, done))
            self.status = Status("self-play", finished, settings.games, shown, shards=done)
            yield
        fresh = Replay.joined(shards.in_order)
        fresh.games["iteration"] = self._number
        # Every so many games of the whole run one is held out, from the second game on.
        earlier = sum(report.games for report in self._stage.reports)
        due = np.ceil(settings.held_out * (earlier + np.arange(-1, len(fresh))))
        fresh.games["held_out"] = np.diff(due) > 0
        shown = self.status.games or [game.moves for game in fresh[:SHOWN]]
        self.status = self.status._replace(games=shown, fresh=fresh, shards=())
        return fresh

    def learner(self, window: Replay) -> Learner:
        """Copies of the latest network and its optimiser, to train on `window`."""
        stage, device = self._stage, self._machine.training
        playing = stage.nets[self._number - 1]
        return Learner(
            self._model, stage.learning, playing, window, self._settings, device, self._seed()
        )

    def train(self, batches: Work[None]) -> Work[None]:
        """Go through `batches`, which yields each one's losses, unless they stop being finite."""
        for losses in self._timed("training", batches):
            self._losses.append(losses)
            done, total = len(self._losses), self._settings.batches
            check_finite(sum(losses), f"The loss of batch {done}", self._settings)
            self.status = self.status._replace(phase="training", finished=done, total=total)
            yield

    def score(self, held_out: Work[T]) -> Work[T]:
        """Scoring the held-out games counts as training."""
        return self._timed("training", held_out)

    def _player(self, net: Weights, iteration: int, simulations: int) -> NetPlayer:
        evaluator = NetEvaluator(self._model, net, self._machine.inference, iteration)
        game = self._model.encoding.referee.game
        return NetPlayer(game, evaluator, simulations, **self._settings.for_play())

    def play_duels(self, net: Weights, fresh: Replay) -> Work[dict[int, tuple[float, int]]]:
        """Now and then, `net` meets two earlier nets: the last that did so, and one half as old.

        Their games begin where older games stood, so a net that has narrowed shows as weaker.
        While there are none, as in a new run or an export, the `fresh` ones stand in.
        """
        settings, encoding, nets = self._settings, self._model.encoding, self._stage.nets
        if not self._opponents or not _is_rated(self._number):
            return {}
        earlier = [step for step in nets if _is_rated(step)] or [*nets]  # an export may have none
        rivals = {max(earlier), min(earlier, key=lambda step: abs(2 * step - self._number))}
        games, simulations = _DUEL * settings.match_games, settings.match_simulations // 4
        older = self._stage.archive
        if not len(older.lengths):
            older = older.with_some_of(fresh, self._number)
        lines = older.openings(-(-games // 2), self._rng)
        matches = Matches(
            encoding.referee,
            [self._player(net, self._number, simulations)]
            + [self._player(nets[step], step, simulations) for step in sorted(rivals)],
            encoding.start,
            games,
            self._seed(),
            settings.max_moves,
            self._machine.searchers,
            [line[: len(line) // 2] for line in lines],
        )
        for _ in self._timed("matches", matches.work()):
            yield
        results = zip(sorted(rivals), matches.results, strict=True)
        return {step: (result.score, result.evidence) for step, result in results}

    def play_matches(self, net: Weights) -> Work[dict[str, MatchResult]]:
        """The results of `net` against each opponent."""
        settings, encoding, count = self._settings, self._model.encoding, len(self._opponents)
        if not count:
            return {}
        player = self._player(net, self._number, settings.match_simulations)
        matches = Matches(
            encoding.referee,
            [player, *self._opponents.values()],
            encoding.start,
            settings.match_games,
            self._seed(),
            settings.max_moves,
            self._machine.searchers,
        )
        for _ in self._timed("matches", matches.work()):
            done, total = matches.played * count, settings.match_games * count
            self.status = self.status._replace(phase="matches", finished=done, total=total)
            yield
        return dict(zip(self._opponents, matches.results, strict=True))

    def next_stage(
        self,
        learner: Learner,
        games: Replay,
        window: Replay,
        held_out: tuple[float, float] | None,
        matches: dict[str, MatchResult],
        duels: dict[int, tuple[float, int]],
    ) -> Stage:
        """What the iteration leaves behind."""
        losses, timing = np.array(self._losses, np.float32), Timing(**self._seconds)
        report = Report(
            len(games), len(games.values), losses, held_out, matches, timing, games.style(), duels
        )
        nets = _thinned(self._stage.nets | {self._number: learner.playing}, window)
        archive = self._stage.archive.with_some_of(games, self._number)
        return Stage(learner.learning, nets, window, (*self._stage.reports, report), archive)
