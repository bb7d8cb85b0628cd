"""Several best-first searches on one instance, against Maude's own `search`."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from labkit.core.run import Run
from labkit.modelcheck.maude_model import MaudeSearch
from labkit.search import BestFirst
from labkit.views.dashboard import LINES, Dashboard, check_names
from labkit.views.scene import SLICE, Frame
from labkit.views.search.tree_scene import TreeScene


class RaceScene(Dashboard):
    """All make their expansions in step. A click on a name opens that search's tree."""

    unit = "expansion"
    speeds = (1, 10, 100, 1_000, 10_000)
    speed = 100

    def __init__(self, searches: Mapping[str, BestFirst], maude: MaudeSearch | None = None) -> None:
        self._names, self._searches = check_names(None, [*searches]), list(searches.values())
        self._maude = maude
        # The time that each took is known if all its steps were made here.
        self._seconds = [0.0 if not each.steps else np.nan for each in self._searches]

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The searches."""
        return list(self._searches)

    def run_to(self, step: int, seconds: float | None = None) -> None:
        """Bring each search up to `step`, or as near as it gets in `seconds`."""
        for index, search in enumerate(self._searches):
            if search.steps < step and not search.done:
                start = time.perf_counter()
                search.run(step - search.steps, seconds=seconds, progress=False)
                self._seconds[index] += time.perf_counter() - start

    def forward(self, count: int) -> bool:
        """Go on as far as the slowest that is still running."""
        start = self.step
        self.run_to(start + count, SLICE)
        running = [each.steps for each in self._searches if not each.done]
        self._cursor = max(min(start + count, self.length, *running), start)
        return self.step > start

    def on_pick(self, pick: int) -> TreeScene:
        """Open one search."""
        scene = TreeScene(self._searches[pick])
        scene.on_seek(self.step)
        return scene

    def frame(self) -> Frame:
        """Curves of states and depth, and the standings."""
        step, histories = self.step, [each.history for each in self._searches]
        over = [each.done and each.steps <= step for each in self._searches]
        return {
            "step": step,
            "sentence": self._sentence(over),
            "curves": [
                self._states(histories),
                self._plot("The greatest depth so far", "depth", histories),
            ],
            "table": {
                "title": "Standings",
                "head": [
                    {"text": n}
                    for n in ("search", "result", "expanded", "generated", "path", "seconds")
                ],
                "rows": [self._row(i, over[i], h["nodes"]) for i, h in enumerate(histories)]
                + self._maude_row(),
                "note": "Click a name for that search's tree. Seconds leave out any training.",
            },
        }

    def _sentence(self, over: list[bool]) -> str:
        ended = sorted(
            (search.steps, name, search.status)
            for search, name, is_over in zip(self._searches, self._names, over, strict=True)
            if is_over
        )
        if not ended:
            return "None has found the goal yet." + " Press Play." * (not self.moving)
        if ended[0][2] == "exhausted":
            return f"{ended[0][1]} has seen every state, and none is a goal: the model is safe."
        finishers = ", ".join(f"{name} after {steps:,}" for steps, name, _ in ended)
        rest = [name for name, is_over in zip(self._names, over, strict=True) if not is_over]
        return f"Found by {finishers} expansions." + f" Still looking: {', '.join(rest)}." * bool(
            rest
        )

    def _plot(self, title: str, column: str, histories: list[dict[str, Any]]) -> Frame:
        lines = []
        for name, colour, history, search in zip(
            self._names, LINES, histories, self._searches, strict=False
        ):
            count = len(history[column])
            x = np.unique(np.geomspace(1, max(count, 1), 150).round().astype(int))[:count]
            y = np.maximum.accumulate(history[column])[x - 1].tolist()
            lines.append(
                {"name": name, "colour": colour, "x": x.tolist(), "y": y, "ends": search.done}
            )
        span = [1, max(self.length, 10)]
        return {"title": title, "x": span, "lines": lines, "log": True, "keys": True}

    def _states(self, histories: list[dict[str, Any]]) -> Frame:
        plot = self._plot("States generated; a dot marks a search's end", "nodes", histories)
        plot["powers"] = True
        if self._maude and (states := self._maude.states):
            line = {"name": "Maude's search", "colour": "ink", "y": [states] * 2, "dashed": True}
            plot["lines"].append(line)
        return plot

    def _row(self, index: int, is_over: bool, nodes: Any) -> list[Frame]:
        search = self._searches[index]
        steps, seconds = min(self.step, search.steps), self._seconds[index]
        path = search.path if is_over else None
        return [
            {"text": self._names[index], "colour": LINES[index], "pick": index},
            {"text": search.status if is_over else "…", "good": is_over},
            {"text": f"{steps:,}"},
            {"text": f"{nodes[steps - 1] if steps else 1:,}"},
            {"text": "" if path is None else f"{len(path):,}"},
            {"text": f"{seconds:.2f}" if steps == search.steps and seconds > 0 else ""},
        ]

    def _maude_row(self) -> list[list[Frame]]:
        if (own := self._maude) is None:
            return []
        states, length = f"{own.states:,}" if own.states else "", str(len(own.path or "") or "")
        seconds = f"{'> ' * (own.states is None)}{own.seconds:.2f}"
        cells = [{"text": text} for text in (own.status, "", states, length, seconds)]
        return [[{"text": "Maude's search", "colour": "ink"}, *cells]]
