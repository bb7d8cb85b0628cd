"""A heuristic being learned: its curves and its values. Two learners go side by side."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from labkit.core.run import Run
from labkit.modelcheck.learner import Learner, rank_correlation
from labkit.modelcheck.maude.observations import describe
from labkit.modelcheck.ranking.heuristic import PatternCounts
from labkit.search.best_first.systems import Observation
from labkit.views.choosing import shows
from labkit.views.dashboard import LINES, Dashboard, Forker, check_names, smoothed
from labkit.views.parts import counted
from labkit.views.scene import Frame, command, fork_marks

_ROWS = 200
_NAMES = {"q_learning": "table", "dqn": "DQN"}
_CURVES = {"success": "Episodes that reached the goal", "length": "Steps in an episode"}


@shows(Learner, at_most=None)
class LearningScene(Dashboard):
    """The slider sets where epsilon starts from, in a fork."""

    unit = "episode"
    speeds = (1, 10, 100, 1_000)
    speed = 100

    def __init__(
        self, learners: Sequence[Learner[Any, Any]], names: Sequence[str] | None = None
    ) -> None:
        self._originals = self._learners = list(learners)
        self._names = check_names(names, [_NAMES[each.kind] for each in learners])
        self._forker = Forker(learners[0])

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The learners, or their forks."""
        return list(self._learners)

    @command()
    def on_fork(self, name: str, value: Any) -> None:
        """Go on from the episode on screen, with one setting changed."""
        self._learners = self._forker.fork(self._learners, self.step, name, value)
        self.on_seek(self.length)

    @command(pauses=True)
    def on_unfork(self) -> None:
        """Go back to the learners that the view was made for."""
        step, self._learners = self.step, self._originals
        self.on_seek(step)

    def frame(self) -> Frame:
        """Curves over all episodes, and the values at this one."""
        step = self.step
        histories = [each.history for each in self._learners]
        return {
            "step": step,
            "sentence": self._sentence(step, histories[0]),
            "slider": self._slider(step),
            "note": self._forker.note,
            "forked": self._learners is not self._originals,
            "marks": fork_marks(self.runs),
            "curves": [self._curve(column, histories) for column in _CURVES],
            "table": self._table(step),
        }

    def _slider(self, step: int) -> Frame:
        first, *others = self._learners
        slider = self._forker.slider(first, step, "epsilon_start")
        slider["tip"] += " A fork goes on as if the chance had decayed from this value."
        if others:
            slider["tip"] += f" This is the value of {self._names[0]}, and it is set for all."
        return slider

    def _when(self, step: int, count: int | None = None) -> str:
        """The episode of the first `count` learners' values, which are not kept for every one."""
        steps = [each.kept(min(step, each.steps)) for each in self._learners[:count]]
        if len(set(steps)) == 1:
            return f"episode {steps[0]:,}"
        pairs = zip(steps, self._names, strict=False)
        return "episode " + " and ".join(f"{own:,} ({name})" for own, name in pairs)

    def _sentence(self, step: int, history: dict[str, Any]) -> str:
        first, *others = self._learners
        if not step:
            return "No episode has been played yet. Press Play."
        if others:
            rho, p_value, count = rank_correlation(first, others[0], step)
            pair = f"{self._names[0]} and {self._names[1]}"
            if math.isnan(rho):
                return f"Too few observations have a value in both {pair} to compare them."
            return (
                f"After {self._when(step, 2)}, {pair} have a rank correlation of {rho:.2f} over "
                f"{count:,} observations (p = {p_value:.1g}). A search needs only their order."
            )
        success, length, epsilon = (history[n][step - 1] for n in ("success", "length", "epsilon"))
        fate = "reached the goal" if success else "ended without the goal"
        told = f"Episode {step:,} {fate} after {counted(length, 'step')}, "
        told += f"each random with a chance of {epsilon:.0%}."
        if step >= 20 and step == first.steps:  # the concerns are about all episodes
            return " ".join([told, *first.concerns[-1:]])
        return told

    def _curve(self, column: str, histories: list[dict[str, Any]]) -> Frame:
        lines = [
            {"name": name, "colour": colour} | smoothed(history[column])
            for name, colour, history in zip(self._names, LINES, histories, strict=False)
        ]
        share = {"percent": True, "range": [0, 1]} if column == "success" else {}
        return {"title": _CURVES[column], "x": [0, self.length], "lines": lines} | share

    @property
    def _counts_patterns(self) -> bool:
        return isinstance(self._learners[0].model, PatternCounts)

    def _short_names(self, met: Collection[Observation]) -> dict[str, str]:
        """Counted patterns are too long to repeat in each row, so those that occur are numbered."""
        if not self._counts_patterns:
            return {}
        names = [name for name, _ in next(iter(met), ())]
        occurring = {name for seen in met for name, count in seen if count}
        return {name: f"P{n}" for n, name in enumerate(names, 1) if name in occurring}

    def _describe(self, seen: Observation, short: dict[str, str]) -> str:
        """A pattern that does not occur goes unsaid, like a proposition that is false."""
        if self._counts_patterns:
            seen = tuple((short[name], count) for name, count in seen if count)
        return describe(seen)

    def _table(self, step: int) -> Frame:
        steps = [each.kept(min(step, each.steps)) for each in self._learners]
        columns = [each.values(own) for each, own in zip(self._learners, steps, strict=True)]
        met = dict.fromkeys(seen for column in columns for seen in column)
        ranked = sorted(met, key=lambda seen: -columns[0].get(seen, 0))
        note = "Near 1, the goal is a step away. A goal's own observation has 0."
        if steps[0] < min(step, self._learners[0].steps):
            note += " Values are kept only for some of the past episodes."
        if len(met) > _ROWS:
            note += f" The best {_ROWS} of {len(met):,}."
        short = self._short_names(met)
        note += "".join(f" {number}: {name}." for name, number in short.items())

        def cell(value: float | None) -> Frame:
            if value is None:
                return {"text": ""}
            return {"text": f"{value:z.3f}", "share": round(min(max(value, 0), 1), 2)}

        return {
            "title": f"The value V of each observation, after {self._when(step)}",
            "head": [{"text": "features that hold"}, *({"text": name} for name in self._names)],
            "rows": [
                [
                    {"text": self._describe(seen, short)},
                    *(cell(column.get(seen)) for column in columns),
                ]
                for seen in ranked[:_ROWS]
            ],
            "note": note,
        }
