"""Tests that a reward model cannot pass by ignoring the video or the instruction."""

from __future__ import annotations

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from labkit.core.display import Viewable
from labkit.core.errors import InputError, brief, suggest
from labkit.core.memory import Array
from labkit.progress.data.episode import QUALITIES, Episode, check_episodes, task_names
from labkit.progress.reliability import SURE, Reliability
from labkit.progress.walks import kept_frames, successes, targets

if TYPE_CHECKING:
    from labkit.progress.model import RewardModel

PLAYS = ("forward", "rewind", "reverse", "frozen")
_MOST_TASKS = 24  # in the confusion matrix
_LARGE_ERROR = 0.25  # in progress, over a whole episode
_OF_SUCCESS = "brier", "precision", "early"


class _OfProgress(NamedTuple):
    forward: float  # Pearson's r with the target, averaged over successful episodes
    rewind: float  # played to the end and half way back
    reverse: float
    frozen: float  # the rise in progress while one frame is repeated; it should be 0
    ranking: float  # the share of a task's pairs in which the success ends above the failure
    tau: float  # Kendall's tau-a against failure < suboptimal < successful
    confusion: float  # final progress under the right instruction, less that under the others


class Metrics(_OfProgress):
    """Each measure by name: `metrics.brier` or `metrics["brier"]`. One that cannot be made is NaN.

    As a tuple it has only the seven of progress, so that programs which unpack them keep working.
    """

    brier = math.nan  # the mean of (final chance of success - outcome)^2
    precision = math.nan  # the share of successes among the episodes that end at 0.9 or more
    early = math.nan  # the share of a successful episode by which success is claimed too soon

    def __new__(cls, *of_progress: float, **measures: float) -> Self:
        of_success = {name: measures.pop(name) for name in _OF_SUCCESS if name in measures}
        metrics = super().__new__(cls, *of_progress, **measures)
        vars(metrics).update(of_success)
        return metrics

    def _replace(self, **measures: float) -> Self:
        return type(self)(**self._asdict() | measures)

    def _asdict(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in (*self._fields, *_OF_SUCCESS)}

    def __repr__(self) -> str:
        return f"Metrics({', '.join(f'{name}={each}' for name, each in self._asdict().items())})"

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return tuple.__getitem__(self, key)
        measures = self._asdict()
        if key not in measures:
            raise InputError(f"There is no measure {brief(key)}. {suggest(key, measures)}")
        return measures[key]


class Miss(NamedTuple):
    """One episode, played one way under one instruction, and the mean error there."""

    error: float
    episode: int
    play: str
    task: str


def play(how: str, length: int, turn: int | None = None) -> Array:
    """The frames of one of `PLAYS`. A rewind or a freeze comes at frame `turn`."""
    if how == "rewind":
        turn = length - 1 if turn is None else turn
        return turn - np.abs(np.arange(-turn, turn - turn // 2 + 1))
    if how == "frozen":
        return np.minimum(np.arange(length), length // 4 if turn is None else turn)
    return np.arange(length)[::-1] if how == "reverse" else np.arange(length)


def true_progress(model: RewardModel, episode: Episode, length: int, frames: Array) -> Array:
    """What the model should give on some frames of a successful episode."""
    settings, cutoff = model.settings, _cutoff(model, episode)
    (target,) = targets(frames[None], np.array([length]), cutoff, settings.target)
    return np.asarray(target.cumsum() if settings.is_relative else target)


def true_success(model: RewardModel, episode: Episode, length: int) -> Array:
    """(length,) whether the task is done at each frame of an episode."""
    (done,) = successes(np.arange(length)[None], np.array([length]), _cutoff(model, episode))
    return np.asarray(done & episode.is_success)


def _cutoff(model: RewardModel, episode: Episode) -> Array:
    return np.array([model.settings.cutoffs.get(episode.source, model.settings.cutoff)])


def correlation(found: Array, target: Array) -> float:
    """Pearson's. Where it is not defined, 0."""
    if min(np.ptp(found), np.ptp(target)) < 1e-9:
        return 0.0
    return float(np.corrcoef(found, target)[0, 1])


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if len(values) else math.nan


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Viewable):
    """A model's `metrics`, beside those of a `ramp` from 0 to 1 that never looks at anything."""

    metrics: Metrics
    ramp: Metrics
    tasks: list[str]
    matrix: Array  # (instructions, videos' tasks): the mean final progress
    misses: list[Miss]  # worst first
    model: RewardModel
    episodes: list[Episode]
    reliability: Reliability  # of the chance of success
    calibrated_on_these: bool = False  # which flatters that chance a little

    @property
    def faults(self) -> list[str]:
        """What these tests catch the model at, each as words that follow "it"."""
        found, base_rate = self.metrics, self.reliability.outcomes.mean()
        wrong = self.matrix[~np.eye(len(self.tasks), dtype=bool)] if self.tasks else np.zeros(0)
        checks = {
            "does not follow progress": found.forward < 0.8,
            "praises the wrong task": found.confusion < 0.5 or (wrong > 0.5).any(),
            "takes time passing for progress": found.frozen > 0.15,
            "misses progress that is lost": found.rewind < 0.8 or found.reverse < 0.5,
            "cannot tell a success from a failure": found.ranking < 0.75,
            "is sure of successes that were failures": found.precision < SURE,
            "claims success early": found.early > 0.1,
            "foretells success no better than the base rate": (
                0 < base_rate * (1 - base_rate) <= found.brier
            ),
        }
        faults = [words for words, holds in checks.items() if holds]
        if not faults and self.misses and self.misses[0].error > _LARGE_ERROR:
            return [f"is off by {self.misses[0].error:.2f} in its worst prediction"]
        return faults

    @property
    def caveat(self) -> str:
        """Why the measures of the chance of success need care, if they do."""
        if not self.reliability.has_failures:
            return "There were no failures to judge its chance of success by."
        if self.model.calibration is None:
            return "Its chance of success is not calibrated."
        if self.calibrated_on_these:
            return (
                "These episodes also calibrated its chance of success. Fresh ones test it better."
            )
        return ""

    def __repr__(self) -> str:
        rows = self.metrics._asdict().items()
        lines = (f"{name:<10}{own:z7.2f}{self.ramp[name]:z7.2f}" for name, own in rows)
        notes = [*(f"It {fault}." for fault in self.faults), self.caveat]
        return "\n".join([f"{'':<10}{'model':>7}{'ramp':>7}", *lines, *notes]).rstrip()


def evaluate(model: RewardModel, episodes: Sequence[Episode]) -> Evaluation:
    """Test a model on episodes, each thinned to its `max_frames`."""
    if not hasattr(model, "score_rows"):
        raise InputError(f"evaluate takes a trainer's .model, not {brief(model)}.")
    listed = check_episodes(episodes)
    named = zip(listed, task_names(listed), strict=True)
    listed = [e if e.task == task else dataclasses.replace(e, task=task) for e, task in named]
    rows = [model.features(each, kept_frames(each, model.settings.max_frames)) for each in listed]

    def own(number: int, frames: Array, task: str, first: int) -> Array:
        return model.score_rows(rows[number][frames], task, first).progress

    def ramp(number: int, frames: Array, task: str, first: int) -> Array:
        return np.linspace(0, 1, len(frames))[first:]

    lengths = [len(each) for each in rows]
    done = [true_success(model, each, n) for each, n in zip(listed, lengths, strict=True)]
    chances = [model.score_rows(r, each.task).success for r, each in zip(rows, listed, strict=True)]
    reliability = Reliability(chances, done)
    of_ramp = Reliability([np.linspace(0, 1, length) for length in lengths], done)
    metrics, tasks, matrix, misses = _measure(own, reliability, model, listed, lengths)
    ramp_metrics, *_ = _measure(ramp, of_ramp, model, listed, lengths)
    return Evaluation(metrics, ramp_metrics, tasks, matrix, misses, model, listed, reliability)


def _measure(
    predict: Callable[[int, Array, str, int], Array],
    reliability: Reliability,
    model: RewardModel,
    episodes: list[Episode],
    lengths: list[int],
) -> tuple[Metrics, list[str], Array, list[Miss]]:
    """`predict` takes an episode's number, frames of it, a task, and the first position wanted."""
    tasks = list(dict.fromkeys(each.task for each in episodes if each.is_success))[:_MOST_TASKS]
    by_play, finals, misses = defaultdict(list), defaultdict[tuple[str, str], list[float]](list), []
    by_quality: dict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in QUALITIES])
    for number, (episode, length) in enumerate(zip(episodes, lengths, strict=True)):
        others = tasks if episode.is_success and episode.task in tasks else []
        for task in dict.fromkeys([episode.task, *others]):
            final = float(predict(number, np.arange(length), task, length - 1)[0])
            if episode.is_success:
                finals[task, episode.task].append(final)
            if task == episode.task:
                rank = QUALITIES.index(episode.quality)
                by_quality[task][rank if episode.is_success else min(rank, 1)].append(final)
            else:
                misses.append(Miss(abs(final), number, "forward", task))
        for how in PLAYS if episode.is_success else ():
            frames = play(how, length)
            found = predict(number, frames, episode.task, 0)
            target = true_progress(model, episode, length, frames)
            rise = float(found[-1] - found[length // 4])
            by_play[how].append(rise if how == "frozen" else correlation(found, target))
            misses.append(Miss(float(np.abs(found - target).mean()), number, how, episode.task))
    matrix = np.array([[_mean(finals[told, seen]) for seen in tasks] for told in tasks])
    right = np.eye(len(tasks), dtype=bool)
    confusion = float(matrix[right].mean() - matrix[~right].mean()) if tasks[1:] else math.nan
    wins = [
        _above(*two) for failed, _, done in by_quality.values() for two in product(done, failed)
    ]
    taus = [_tau(groups) for groups in by_quality.values() if sum(map(bool, groups)) > 1]
    plays = {how: _mean(by_play[how]) for how in PLAYS}
    measures = plays | {name: getattr(reliability, name) for name in _OF_SUCCESS}
    metrics = Metrics(**measures, ranking=_mean(wins), tau=_mean(taus), confusion=confusion)
    return metrics, tasks, matrix, sorted(misses, reverse=True)


def _above(one: float, other: float) -> float:
    """A tie counts half."""
    return 0.5 if one == other else float(one > other)


def _tau(groups: list[list[float]]) -> float:
    """Tau-a, averaged over each choice of one episode from every class, is this mean over pairs."""
    groups = [each for each in groups if each]
    pairs = [(high, low) for index, high in enumerate(groups) for low in groups[:index]]
    return _mean([_mean([2 * _above(*two) - 1 for two in product(*pair)]) for pair in pairs])
