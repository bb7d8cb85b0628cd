"""A reward model in training, and on trial."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from labkit.core.memory import Array
from labkit.core.run import Run
from labkit.progress.evaluation import Evaluation
from labkit.progress.reliability import Reliability
from labkit.views.choosing import shows
from labkit.views.dashboard import Dashboard, smoothed
from labkit.views.progress.scrubber_scene import ScrubberScene
from labkit.views.scene import Frame, Still, command, fork_marks

if TYPE_CHECKING:
    from labkit.progress import ProgressTrainer
    from labkit.views.figures import Figure

_MEASURES = {
    "forward": ("r, played forwards", "1"),
    "rewind": ("r, rewound", "1"),
    "reverse": ("r, reversed", "1"),
    "frozen": ("rise on a frozen frame", "0"),
    "ranking": ("success above failure", "1"),
    "tau": ("Kendall's tau", "1"),
    "confusion": ("right minus wrong instruction", "1"),
    "brier": ("Brier score of success", "0"),
    "precision": ("success if rated 90%+", "1"),
    "early": ("success claimed early by", "0"),
}
_WORST = 8
_MOST_FAULTS = 3  # that the sentence names
_RECENT = 20  # updates, whose mean error the sentence gives


def _text(value: float) -> str:
    return "" if math.isnan(value) else f"{value:z.2f}".replace("-", "−")


def _measures(evaluation: Evaluation | None, title: str) -> Frame:
    pairs = [(evaluation.metrics[n], evaluation.ramp[n]) for n in _MEASURES] if evaluation else []
    return {
        "title": title,
        "head": [{"text": name} for name in ("measure", "model", "ramp", "ideal")],
        "rows": [
            [{"text": text} for text in (words, _text(own), _text(ramp), ideal)]
            for (words, ideal), (own, ramp) in zip(_MEASURES.values(), pairs, strict=False)
        ],
        "note": "The ramp just counts from 0 to 1, and never looks at the video.",
    }


@shows("labkit.progress.ProgressTrainer")  # by name, since a sampler's view needs no torch
class TrainerScene(Dashboard):
    """Curves of the losses, and the latest model's measures whenever it rests."""

    unit = "update"
    speeds = (1, 10, 100, 1_000)
    speed = 1_000

    def __init__(self, trainer: ProgressTrainer) -> None:
        self._trainer = trainer
        self._judged: tuple[int, Evaluation] | None = None

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The trainer."""
        return [self._trainer]

    @command(pauses=True)
    def on_pick(self, pick: str) -> EvaluationScene | None:
        """Open the whole evaluation."""
        return self._judged and EvaluationScene(self._judged[1])

    def frame(self) -> Frame:
        """The curves and the measures."""
        with self._trainer.lock:
            trainer, history, step = self._trainer, self._trainer.history, self.step
        count, (judged, _) = len(history["step"]), self._judged or (-1, None)
        is_due = count > judged + 300 or judged < 0 or (count > judged and not self.moving)
        if is_due and trainer.can_step and trainer.held_out:
            self._judged = count, trainer.evaluate()
        checks = np.isfinite(history["held_out_error"])
        x, y = history["step"][checks], history["held_out_error"][checks]
        held = {"x": x.tolist(), "y": y.tolist()}
        errors = [
            {"name": "its training clips", "colour": "exploit"} | smoothed(history["error"]),
            {"name": "held-out clips of all four kinds", "colour": "truth"} | held,
        ]
        losses = [
            {"name": name, "colour": f"line{index}"} | smoothed(history[f"{name}_loss"])
            for index, name in enumerate(("progress", "success", "preference"))
        ]
        table = _measures(None, "No episodes to test on")
        if self._judged:
            judged, evaluation = self._judged
            table = _measures(evaluation, f"Held-out episodes, after update {judged:,}")
            table["note"] = f"{table['note']} {evaluation.caveat}".strip()
            if judged != step:
                table["title"] += f" (not {step:,})"
                table["note"] += " Only the latest model is kept."
            table["rows"].append([{"text": "Where does it go wrong? →", "pick": "all"}])
        return {
            "step": step,
            "sentence": _sentence(step, history),
            "marks": fork_marks(self.runs),
            "curves": [
                {"title": title, "x": [0, count], "lines": lines, "keys": True}
                for title, lines in (("Mean error in progress, on", errors), ("Losses", losses))
            ],
            "table": table,
        }


def _sentence(step: int, history: dict[str, Array]) -> str:
    if not step:
        return "Nothing has been learned yet. Press Play."
    first = max(step - _RECENT, 0) + 1
    own = history["error"][first - 1 : step]
    updates = f"updates {first:,} to {step:,}" if step > 1 else "update 1"
    if not np.isfinite(own).any():
        return f"No clip of {updates} had a known progress."
    words = f"Over {updates}, progress was off by {np.nanmean(own):.3f} on its training clips."
    checks = np.flatnonzero(np.isfinite(history["held_out_error"][:step]))
    if not checks.size:
        return words
    held, when = history["held_out_error"][checks[-1]], checks[-1] + 1
    return f"{words} After update {when:,}, it was off by {held:.3f} on held-out clips."


def _diagram(reliability: Reliability) -> Frame:
    """A reliability diagram, with a dot for each bin."""
    ideal = {"name": "ideal", "colour": "muted", "x": [0, 100], "y": [0, 1], "dashed": True}
    plot = {"x": [0, 100], "range": [0, 1], "percent": True, "keys": True}
    plot["axis"] = "final chance of success, %"
    if not reliability.has_failures:
        return plot | {"title": "Reliability: no failures to judge by", "lines": [ideal]}
    bins = reliability.bins
    x, y = [round(100 * each.chance, 1) for each in bins], [each.succeeded for each in bins]
    counts = ", ".join(f"{each.episodes:,}" for each in bins)
    own = {"name": f"{counts} episodes", "colour": "player0", "x": x, "y": y}
    dots = [own | {"name": "", "x": [at], "y": [share]} for at, share in zip(x, y, strict=True)]
    return plot | {"title": "Reliability: share succeeding", "lines": [ideal, own, *dots]}


def _timing(reliability: Reliability) -> Frame:
    """The mean chance of success along the episodes of each outcome."""
    x, lines = np.arange(0, 101, 2), []
    for name, colour, succeeded in (("successes", "player0", True), ("failures", "truth", False)):
        if succeeded in reliability.outcomes:
            y = reliability.mean_chance(x / 100, succeeded=succeeded).round(3)
            line = {"name": name, "colour": colour, "dashed": not succeeded}
            lines.append(line | {"x": x.tolist(), "y": y.tolist()})
    return {
        "title": "Mean chance that it is done",
        "axis": "share of the episode played, %",
        "x": [0, 100],
        "range": [0, 1],
        "percent": True,
        "keys": True,
        "lines": lines,
    }


@shows(Evaluation)
class EvaluationScene(Still, Dashboard):
    """A click on a cell or a row opens an episode."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation

    @command(pauses=True)
    def on_pick(self, pick: list[Any]) -> ScrubberScene:
        """Open an episode's number, played one way, under an instruction."""
        return ScrubberScene(self._evaluation.model, self._evaluation.episodes, *pick)

    def frame(self) -> Frame:
        """The confusion matrix, the measures, the chance of success and the worst predictions."""
        tested = self._evaluation
        done = [each.task if each.is_success else None for each in tested.episodes]
        matrix: list[list[Frame]] = [[{"text": f"{n}. {t}"}] for n, t in enumerate(tested.tasks, 1)]
        for (row, column), value in np.ndenumerate(tested.matrix):
            pick = [done.index(tested.tasks[column]), "forward", tested.tasks[row]]
            share = round(min(max(float(value), 0), 1), 2)
            matrix[row].append({"text": f"{value:z.2f}", "share": share, "pick": pick})
        worst = []
        for error, number, how, task in tested.misses[:_WORST]:
            episode = tested.episodes[number]
            played = how if task == episode.task else f"as “{task}”"
            texts = episode.name or f"episode {number}", played, f"{error:.2f}"
            worst.append([{"text": text, "pick": [number, how, task]} for text in texts])
        return {
            "sentence": self._sentence(),
            "curves": [_diagram(tested.reliability), _timing(tested.reliability)],
            "note": tested.caveat,
            "matrix": {
                "title": "Final progress for each instruction, on the videos of each task",
                "head": [{"text": "instruction \\ video"}]
                + [{"text": str(i), "hint": task} for i, task in enumerate(tested.tasks, 1)],
                "rows": matrix,
                "note": "Only the diagonal should be high. Click a cell to watch such an episode.",
            },
            "table": _measures(tested, "Beside a ramp"),
            "more": {
                "title": "The worst predictions",
                "head": [{"text": name} for name in ("episode", "played", "error")],
                "rows": worst,
                "note": "",
            },
        }

    def figure(self) -> Figure:
        """The tables and the plots in matplotlib."""
        from labkit.views.progress.figures import evaluation_figure

        return evaluation_figure(self.frame())

    def _sentence(self) -> str:
        found, faults = self._evaluation.metrics, self._evaluation.faults
        if math.isnan(found.forward):
            words = "No episode is successful, so most of these tests cannot be made."
        else:
            words = (
                f"Played forwards, its correlation with true progress is {_text(found.forward)}."
            )
        if faults:
            words += f" It {', and it '.join(faults[:_MOST_FAULTS])}."
        if more := faults[_MOST_FAULTS:]:
            words += f" It fails {len(more)} more of these tests."
        if faults or math.isnan(found.forward):
            return words
        needs = {"a second task": found.confusion, "failures": found.ranking}
        if lacking := " and ".join(need for need, value in needs.items() if math.isnan(value)):
            return f"{words} It passes the tests that could be made. The rest need {lacking}."
        return f"{words} It passes these tests, on {len(self._evaluation.episodes):,} episodes."
