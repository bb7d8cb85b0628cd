"""A reward model in training, and on trial."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from labkit.core.run import Run
from labkit.progress.evaluation import Evaluation
from labkit.views.dashboard import Dashboard, smoothed
from labkit.views.progress.scrubber_scene import ScrubberScene
from labkit.views.scene import Frame, Still, fork_marks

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
    "confusion": ("right less wrong instruction", "1"),
}
_WORST = 8


def _measures(evaluation: Evaluation | None, title: str) -> Frame:
    def cell(value: float) -> Frame:
        return {"text": "" if math.isnan(value) else f"{value:z.2f}".replace("-", "−")}

    pairs = zip(evaluation.metrics, evaluation.ramp, strict=True) if evaluation else ()
    return {
        "title": title,
        "head": [{"text": name} for name in ("measure", "model", "ramp", "ideal")],
        "rows": [
            [{"text": words}, cell(own), cell(ramp), {"text": ideal}]
            for (words, ideal), (own, ramp) in zip(_MEASURES.values(), pairs, strict=False)
        ],
        "note": "The ramp just counts from 0 to 1, and never looks at the video.",
    }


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

    def on_pick(self, pick: str) -> EvaluationScene | None:
        """Open the whole evaluation."""
        return self._judged and EvaluationScene(self._judged[1])

    def frame(self) -> Frame:
        """The curves and the measures."""
        trainer, history, step = self._trainer, self._trainer.history, self.step
        count, (judged, _) = len(history["step"]), self._judged or (-1, None)
        is_due = count > judged + 300 or judged < 0 or (count > judged and not self.moving)
        if is_due and trainer.can_step and trainer.held_out:
            self._judged = count, trainer.evaluate()
        checks = np.flatnonzero(np.isfinite(history["held_out_error"]))
        held = {
            "x": (checks + 1).tolist(),
            "y": history["held_out_error"][checks].round(4).tolist(),
        }
        errors = [
            {"name": "its training clips", "colour": "exploit"} | smoothed(history["error"]),
            {"name": "held-out clips of all four kinds", "colour": "truth"} | held,
        ]
        losses = [
            {"name": name, "colour": f"line{index}"} | smoothed(history[f"{name}_loss"])
            for index, name in enumerate(("progress", "success", "preference"))
        ]
        title = (
            f"Held-out episodes, after update {self._judged[0]:,}"
            if self._judged
            else "No episodes to test on"
        )
        table = _measures(self._judged and self._judged[1], title)
        table["rows"] += [[{"text": "Where does it go wrong? →", "pick": "all"}]] * bool(
            self._judged
        )
        return {
            "step": step,
            "sentence": _sentence(step, errors),
            "marks": fork_marks(self.runs),
            "curves": [
                {"title": title, "x": [0, count], "lines": lines, "keys": True}
                for title, lines in (("Mean error in progress, on", errors), ("Losses", losses))
            ],
            "table": table,
        }


def _sentence(step: int, errors: list[Frame]) -> str:
    own, held = (
        [y for x, y in zip(e["x"], e["y"], strict=True) if x <= step and y is not None]
        for e in errors
    )
    if not own:
        return (
            "No clip so far had a known progress."
            if step >= 20
            else "Nothing has been learned yet. Press Play."
        )
    rest = f", and by {held[-1]:.3f} on held-out clips of all four kinds" if held else ""
    return f"After {step:,} updates, progress is off by {own[-1]:.3f} on its training clips{rest}."


class EvaluationScene(Still, Dashboard):
    """A click on a cell or a row opens an episode."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation

    def on_pick(self, pick: list[Any]) -> ScrubberScene:
        """Open an episode's number, played one way, under an instruction."""
        return ScrubberScene(self._evaluation.model, self._evaluation.episodes, *pick)

    def frame(self) -> Frame:
        """The confusion matrix, the measures and the worst predictions."""
        tested, episodes = self._evaluation, self._evaluation.episodes
        examples = [
            next(i for i, e in enumerate(episodes) if e.task == t and e.is_success)
            for t in tested.tasks
        ]
        matrix = [
            [{"text": f"{row + 1}. {task}"}]
            + [
                {
                    "text": f"{value:z.2f}",
                    "share": round(min(max(value, 0), 1), 2),
                    "pick": [example, "forward", task],
                }
                for value, example in zip(tested.matrix[row].tolist(), examples, strict=True)
            ]
            for row, task in enumerate(tested.tasks)
        ]
        worst = [
            [
                {"text": text, "pick": [number, how, task]}
                for text in (
                    episodes[number].name or f"episode {number}",
                    how if task == episodes[number].task else f"as “{task}”",
                    f"{error:.2f}",
                )
            ]
            for error, number, how, task in tested.misses[:_WORST]
        ]
        return {
            "sentence": self._sentence(),
            "curves": [],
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

    def _sentence(self) -> str:
        found = self._evaluation.metrics
        faults = {
            "praises the wrong task": found.confusion < 0.5,
            "takes time passing for progress": found.reverse < 0.5 or found.frozen > 0.15,
            "cannot tell a success from a failure": found.ranking < 0.75,
        }
        if math.isnan(found.forward):
            return "No episode is successful, so most of these tests cannot be made."
        needs = {"a second task": found.confusion, "failures": found.ranking}
        lacking = " and ".join(need for need, value in needs.items() if math.isnan(value))
        start = f"Played forwards, its correlation with true progress is {found.forward:.2f}."
        if named := [words for words, holds in faults.items() if holds]:
            return f"{start} But it {', and it '.join(named)}."
        if lacking:
            return f"{start} It passes the tests that could be made. The rest need {lacking}."
        return f"{start} None of these tests catches it cheating."

    def figure(self) -> Figure:
        """The matrix and the measures in matplotlib."""
        from labkit.views.progress.figures import evaluation_figure

        return evaluation_figure(self._evaluation, self._sentence())
