"""Pass rates against budget, for one theorem set or several."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from labkit.core.errors import InputError
from labkit.core.memory import Array
from labkit.core.run import Run
from labkit.prover import TheoremSet
from labkit.views.choosing import shows
from labkit.views.dashboard import LINES, Dashboard, check_names, differences, line_style
from labkit.views.prover.proof_scene import ProofScene
from labkit.views.scene import Frame, command

_ROWS = 1_000


@shows(TheoremSet, at_most=None)
class TheoremSetScene(Dashboard):
    """A click on a result opens that search in the tree debugger."""

    unit = "attempt"
    speeds = (1, 3, 10, 100)
    speed = 10
    slow = True

    def __init__(self, sets: Sequence[TheoremSet], names: Sequence[str] | None = None) -> None:
        if any(each.theorems != sets[0].theorems for each in sets):
            raise InputError("Theorem sets that go side by side must hold the same theorems.")
        self._sets, self._names = sets, check_names(names, differences(sets, "rule"))

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The sets."""
        return list(self._sets)

    def forward(self, count: int) -> bool:
        """Go on to a step that every set has reached."""
        able = [each for each in self._sets if each.can_step and not each.done]
        least = min((each.steps for each in able), default=self.step + 1)
        if least <= self.step:
            self._grow(least + 1)
            self.on_seek(min(each.steps for each in able))
            return self.step > least
        return super().forward(count)

    @command(pauses=True)
    def on_pick(self, pick: list[int]) -> ProofScene:
        """Open a theorem's search: that which proved it, or else its first."""
        chosen, theorem = self._sets[pick[0]], pick[1]
        wins = [each.tree for each in chosen.attempts if each.theorem == theorem and each.proved]
        return ProofScene(chosen.search(theorem, min(wins, default=0)))

    def frame(self) -> Frame:
        """The curves, and each theorem's cost."""
        costs, times = (
            [each.costs(seconds=timed, step=self.step) for each in self._sets]
            for timed in (False, True)
        )
        most = max(each.settings.budget * each.settings.trees for each in self._sets)
        longest = max([1.0, *(t for each in times for t in each if math.isfinite(t))])
        apart = [
            [row for row in each.unusable if row < len(own)]
            for each, own in zip(self._sets, costs, strict=True)
        ]
        rated, times = ([*map(np.delete, columns, apart)] for columns in (costs, times))
        tallies = (
            f"{name} {np.isfinite(own).sum()} of {len(own)}"
            for name, own in zip(self._names, rated, strict=True)
        )
        left_out = f" {len(apart[0]):,} more cannot be searched." if apart[0] else ""
        start = "No theorem has been tried yet. Press Play."
        note = "✗: no proof within the budget."
        if self._sets[0].can_step:
            note += " Click a result to step through that search."
        return {
            "sentence": f"Proved: {'; '.join(tallies)}.{left_out}" if self.step else start,
            "curves": [
                self._curve("Proved within a budget of samples", "samples", rated, 1, most),
                self._curve(
                    "Proved within a budget of time", "seconds in Lean", times, 0.01, longest
                ),
            ],
            "table": {
                "title": "Samples until the proof",
                "head": [{"text": "theorem"}]
                + [{"text": name, "colour": LINES[i]} for i, name in enumerate(self._names)],
                "rows": [
                    [{"text": theorem.name, "hint": theorem.statement}]
                    + [self._cell(i, own, row) for i, own in enumerate(costs)]
                    for row, theorem in enumerate(self._sets[0].theorems[:_ROWS])
                ],
                "note": note,
            },
        }

    def _curve(self, title: str, axis: str, costs: list[Array], low: float, high: float) -> Frame:
        x = np.geomspace(low, max(high, 2 * low), 120)
        lines = [
            {
                "name": name,
                **line_style(i, len(costs)),
                "y": (own <= x[:, None] * (1 + 1e-9)).mean(1).round(4).tolist() if len(own) else [],
            }
            for i, (name, own) in enumerate(zip(self._names, costs, strict=True))
        ]
        shape = {"log": True, "percent": True, "range": [0, 1], "keys": True}
        return {"title": title, "axis": axis, "x": x.tolist(), "lines": lines} | shape

    def _cell(self, index: int, costs: Array, row: int) -> Frame:
        if row >= len(costs):
            return {"text": ""}
        if error := self._sets[index].attempts[row].error:
            return {"text": "error", "hint": error}
        lost = self._sets[index].attempts[row].lost
        proved, able = math.isfinite(costs[row]), self._sets[index].can_step
        cell = {"text": f"{costs[row]:,.0f}" if proved else "✗", "good": proved}
        if lost and not proved:
            cell |= {"text": "✗?", "hint": f"Lean gave no verdict on {lost} of its samples."}
        return cell | ({"pick": [index, row]} if able else {})
