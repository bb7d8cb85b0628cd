"""A counterexample, one rule at a time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from labkit.core.errors import InputError
from labkit.modelcheck import terms
from labkit.modelcheck.maude.ltl import DEADLOCK, LTLCheck
from labkit.modelcheck.maude.observations import describe
from labkit.modelcheck.ranking.reading import has_features, term_in
from labkit.search.best_first.systems import Move, System
from labkit.views.choosing import shows
from labkit.views.dashboard import Dashboard
from labkit.views.modelcheck.pieces import pieces_of
from labkit.views.parts import counted, picture_frame
from labkit.views.scene import Frame, command

if TYPE_CHECKING:
    pass

_NEAR = 100  # rows of the table on each side of the step on screen


class PathScene(Dashboard):
    """Step 0 is the initial state. A `check`'s path goes once round its cycle."""

    unit = "move"
    speeds = (1, 3, 10)
    speed = 1

    def __init__(self, model: Any, path: Sequence[Move], check: LTLCheck | None = None) -> None:
        self._system, self._check = System(model), check
        self._labels = ["", *(label for label, _ in path)]
        self._states = [self._system.initial(), *(state for _, state in path)]
        self._terms = [term_in(model, state, ()) for state in self._states]
        self.on_seek(1 if check is None else 0)

    @property
    def length(self) -> int:
        """The number of moves."""
        return len(self._states) - 1

    @command(pauses=True)
    def on_pick(self, pick: int) -> None:
        """Go to a move."""
        self.on_seek(pick)

    def _is_in_cycle(self, step: int) -> bool:
        return self._check is not None and step > len(self._check.path)

    def _sentence(self, step: int) -> str:
        check, label = self._check, self._labels[step]
        if not step and check is not None:
            lead_in, cycle = counted(len(check.path), "move"), len(check.cycle)
            return f"{check.formula} fails on this path: {lead_in}, then a cycle of {cycle:,}."
        if not step:
            return f"The initial state. The goal is {counted(self.length, 'move')} away."
        gone, new = terms.change(self._terms[step - 1], self._terms[step])
        told = f"{label} turns {gone} into {new}." if gone != new else f"{label} changes nothing."
        if label == DEADLOCK:
            told = "No rule applies, so the state stays as it is."
        if step < self.length:
            return f"{told} The cycle has begun." if self._is_in_cycle(step) else told
        if check is None:
            return f"{told} That is the goal."
        start = f"after move {len(check.path):,}" if check.path else "at the start"
        return f"{told} It is now as it was {start}, and so on for ever: {check.formula} fails."

    def frame(self) -> Frame:
        """The states on each side of a move, and the list of moves."""
        step, rows = self.step, []
        panels = [self._panel("Before", step - 1, step, "cut")] if step else []
        panels.append(self._panel("After" if step else "Start", step, max(step - 1, 0), "kept"))
        for each in range(max(step - _NEAR, 1), min(step + _NEAR, self.length) + 1):
            name = f"{each} {self._labels[each]}{' ↻' if self._is_in_cycle(each) else ''}"
            gone, new = terms.change(self._terms[each - 1], self._terms[each])
            change = "none" if gone == new else f"{gone} → {new}"
            rows.append(
                [{"text": name, "pick": each, "good": each == step}, {"text": change, "pick": each}]
            )
        return {
            "sentence": self._sentence(step),
            "curves": [],
            "panels": panels,
            "table": {
                "title": "The path",
                "head": [{"text": "rule"}, {"text": "change"}],
                "rows": rows,
                "follow": min(step - 1, _NEAR),
                "note": "" if self._check is None else "↻ marks the cycle, which repeats for ever.",
            },
        }

    def _panel(self, title: str, step: int, other: int, kind: str) -> Frame:
        """One state, with what the `other` lacks marked."""
        model, state, term = self._system.model, self._states[step], self._terms[step]
        texts, (marked,) = pieces_of(term, [terms.differing(term, self._terms[other])])
        pieces = [{"text": t, "kind": kind if i in marked else ""} for i, t in enumerate(texts)]
        note = f"Features: {describe(self._system.observe(state))}" if has_features(model) else ""
        picture = picture_frame(lambda: model.draw(state)) if hasattr(model, "draw") else None
        return {"title": title, "pieces": pieces, "picture": picture, "note": note}


@shows(LTLCheck)
def lasso_of(check: LTLCheck) -> PathScene:
    """The path on which a formula fails."""
    if check.holds is not False:
        raise InputError(f"{check!r} has no counterexample to show.")
    return PathScene(check.model, [*check.path, *check.cycle], check)
