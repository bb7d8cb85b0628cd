"""A counterexample, one rule at a time."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from labkit.modelcheck.observations import describe
from labkit.search.systems import Move, System
from labkit.views.dashboard import Dashboard
from labkit.views.parts import picture_frame
from labkit.views.scene import Frame

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_PIECE = re.compile(r"[\w'#@.-]+\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|<[^<>]*>|[\w'#@.-]+|\s+|.")
_NEAR = 100  # rows of the table on each side of the step on screen


def changes(text: str, other: str, kind: str) -> list[Frame]:
    """`text` in pieces, with those that `other` lacks marked. Order is no change, as in a soup."""
    spare, pieces = Counter(_PIECE.findall(other)), []
    for piece in _PIECE.findall(text):
        spare[piece] -= 1
        pieces.append({"text": piece, "kind": kind if spare[piece] < 0 and piece.strip() else ""})
    return pieces


def _marked(pieces: list[Frame]) -> str:
    return " ".join(piece["text"] for piece in pieces if piece["kind"]) or "nothing"


class PathScene(Dashboard):
    """Step 0 is the initial state."""

    unit = "move"
    speeds = (1, 3, 10)
    speed = 1

    def __init__(self, model: Any, path: Sequence[Move]) -> None:
        self._system = System(model)
        self._labels = ["", *(label for label, _ in path)]
        self._states = [self._system.initial(), *(state for _, state in path)]
        self.on_seek(1)

    @property
    def length(self) -> int:
        """The number of moves."""
        return len(self._states) - 1

    def on_pick(self, pick: int) -> None:
        """Go to a move."""
        self.on_seek(pick)

    def _change(self, step: int) -> tuple[list[Frame], list[Frame]]:
        before, after = str(self._states[max(step - 1, 0)]), str(self._states[step])
        return changes(before, after, "cut"), changes(after, before, "kept")

    def frame(self) -> Frame:
        """The states on each side of a move, and the list of moves."""
        step, (gone, new) = self.step, self._change(self.step)
        panels = [self._panel("Before", step - 1, gone)] if step else []
        sentence = f"The initial state. The goal is {self.length:,} moves away."
        if step:
            sentence = f"{self._labels[step]} turns {_marked(gone)} into {_marked(new)}."
        rows = [
            [
                {"text": f"{each} {self._labels[each]}", "pick": each, "good": each == step},
                {"text": " → ".join(map(_marked, self._change(each))), "pick": each},
            ]
            for each in range(max(step - _NEAR, 1), min(step + _NEAR, self.length) + 1)
        ]
        return {
            "sentence": sentence + " That is the goal." * (step == self.length),
            "curves": [],
            "panels": [*panels, self._panel("After" if step else "Start", step, new)],
            "table": {
                "title": "The path",
                "head": [{"text": "rule"}, {"text": "change"}],
                "rows": rows,
                "follow": min(step - 1, _NEAR),
                "note": "",
            },
        }

    def _panel(self, title: str, step: int, pieces: list[Frame]) -> Frame:
        model, state = self._system.model, self._states[step]
        features = describe(self._system.observe(state)) if hasattr(model, "features") else ""
        picture = picture_frame(lambda: model.draw(state)) if hasattr(model, "draw") else None
        return {"title": title, "pieces": pieces, "picture": picture, "note": features}

    def figure(self) -> "Figure":
        """The first moves as a list."""
        from labkit.views.figures import listing_figure

        frame = self.frame()
        lines = [f"{rule['text']:<14} {change['text']}" for rule, change in frame["table"]["rows"]]
        return listing_figure(frame["sentence"], lines)
