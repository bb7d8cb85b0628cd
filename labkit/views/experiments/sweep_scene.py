"""A sweep's curves, and its trials as a table."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from labkit.core.errors import whole_number
from labkit.core.memory import Array
from labkit.experiments.sweeps import Sweep, unfinished
from labkit.experiments.trials import NOT_DONE, Trial
from labkit.views.choosing import scene_for, shows
from labkit.views.dashboard import LINES, Dashboard
from labkit.views.parts import counted
from labkit.views.scene import Frame, Scene, Still, command, for_json

# What is plotted first, where a history has it.
_TELLING = (
    "champion_fitness",
    "vs_depth_3",
    "regret",
    "pass_rate",
    "found",
    "success",
    "held_out_error",
    "reward",
)
_PLOTTED = 2 * len(LINES)  # combinations at a time: each colour solid, and then dashed
_ROWS = 30 * _PLOTTED  # of the table at a time
_SEEDS_PLOTTED = 30
_LONGEST_NAME = 26  # letters. If one has more, curves are named by their values alone.
_WITH_INTERVALS = 4  # more would hide each other


@shows(Sweep)
class SweepScene(Still, Dashboard):
    """Seeds of one combination share a curve. A click shows them, and another opens a run."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        known = sweep.measures
        self._measure = next((each for each in (*_TELLING, *known) if each in known), "")
        self._settings = [name for name in sweep.trials[0].settings if name != "seed"]
        groups: dict[str, list[int]] = defaultdict(list)
        for index, trial in enumerate(sweep.trials):
            groups[repr([trial.settings[name] for name in self._settings])].append(index)
        self._groups = list(groups.values())  # the trials of each combination
        self._chosen: int | None = None

    @property
    def selected(self) -> int | None:
        """The number of the combination whose seeds are plotted, from 0."""
        return self._chosen

    def select(self, number: int | None, /) -> None:
        """Plot a combination's seeds, or with None only the means."""
        last = len(self._groups) - 1
        self._chosen = None if number is None else whole_number("selected", number, 0, last)

    @command(pauses=True)
    def on_pick(self, pick: int | str | dict[str, int]) -> Scene | None:
        """Open a trial, plot another measure, or select a combination or let go of it."""
        if isinstance(pick, int):
            return scene_for(self._sweep.open(pick))
        if isinstance(pick, str):
            self._measure = pick
        else:
            self.select(None if pick["combination"] == self._chosen else pick["combination"])
        return None

    def frame(self) -> Frame:
        """The curves, the combinations, and the seeds of one."""
        menu = {"title": "Measure", "names": self._sweep.measures, "chosen": self._measure}
        return {
            "sentence": " ".join(self._sentences()),
            "menu": menu if self._measure else None,
            "curves": [self._plot()] if self._measure else [],
            "table": self._table(),
            "more": self._seeds(self._chosen or 0),
        }

    def _page(self, size: int) -> range:
        """The run of `size` combinations that has the selected one."""
        first = (self._chosen or 0) // size * size
        return range(first, min(first + size, len(self._groups)))

    def _trials(self, combination: int) -> list[Trial]:
        return [self._sweep.trials[index] for index in self._groups[combination]]

    def _name(self, combination: int, *, is_terse: bool = False) -> str:
        settings = self._sweep.trials[self._groups[combination][0]].settings
        if is_terse:
            return ", ".join(str(settings[name]) for name in self._settings)
        return ", ".join(f"{name}={settings[name]}" for name in self._settings) or "all"

    def _sentences(self) -> Iterator[str]:
        trials, combinations = self._sweep.trials, len(self._groups)
        failed, waiting = unfinished(trials)
        yield f"{counted(combinations, 'combination')} of settings,"
        yield f"with {counted(len(self._groups[0]), 'seed')} each."
        if waiting:
            yield f"{counted(waiting, 'trial')} {NOT_DONE}."
        if failed:
            yield f"{counted(failed, 'trial')} failed."
        if failed == len(trials):
            yield trials[0].error
        elif combinations > _PLOTTED:
            page = self._page(_PLOTTED)
            yield f"Rows {page.start + 1:,} to {page.stop:,} are plotted; click another to see it."
        if self._chosen is not None and self._measure:
            yield f"The thin curves are seeds of {self._name(self._chosen)}."

    def _plot(self) -> Frame:
        trials, measure, chosen = self._sweep.trials, self._measure, self._chosen
        page = self._page(_PLOTTED)
        is_terse = any(len(self._name(each)) > _LONGEST_NAME for each in page)
        lines: list[Frame] = [
            {"name": self._name(each, is_terse=is_terse), "pick": {"combination": each}}
            | {"faint": chosen not in (None, each), "width": 3.2 if each == chosen else 1.8}
            | _style(each)
            | _band(self._trials(each), measure)
            for each in page
        ]
        is_crowded = len(lines) > _WITH_INTERVALS and chosen is None
        shaded = "" if is_crowded else ", with a 95% interval"
        named = f", by {', '.join(self._settings)}" if is_terse else ""
        for line in lines:
            if is_crowded or line["faint"]:
                line["band"] = []
        for index in [] if chosen is None else self._groups[chosen][:_SEEDS_PLOTTED]:
            seed = {"name": "", "hint": f"Open seed {trials[index].settings['seed']}", "width": 0.6}
            seed |= {"pick": index, "colour": _style(chosen or 0)["colour"]}
            lines.append(seed | _band([trials[index]], measure))
        heights = [y for line in lines for y in [*line["y"], *np.ravel(line["band"]).tolist()]]
        heights = heights or [0]
        return {
            "title": f"{measure}: the mean over seeds{shaded}{named}",
            "axis": f"{max(each.unit for each in trials) or 'step'}s",
            "x": [0, max(each.steps for each in trials)],
            "range": [min(heights), max(*heights, min(heights) + 1e-6)],
            "lines": lines,
        }

    def _table(self) -> Frame:
        page = self._page(_ROWS)
        rows = [self._row(each) for each in page]
        for other, words in ((page.start - 1, "earlier rows…"), (page.stop, "later rows…")):
            if 0 <= other < len(self._groups):
                rows.append([{"text": words, "pick": {"combination": other}}])
        return {
            "title": f"{self._measure} at the end" if self._measure else "Combinations",
            "head": [{"text": name} for name in (*(self._settings or ["seeds"]), "mean", "± 95%")],
            "rows": rows,
            "follow": None if self._chosen is None else self._chosen - page.start,
            "note": "Click a row or a curve for its seeds. Totals show their last value; other "
            "measures, their mean over the last tenth of the steps.",
        }

    def _row(self, combination: int) -> list[Frame]:
        trials = self._trials(combination)
        finals = np.array([each.final(self._measure) for each in trials])
        finals = finals[np.isfinite(finals)]
        mean, half = _interval(finals) if finals.size else (math.nan, math.nan)
        texts = [str(trials[0].settings[name]) for name in self._settings] or ["all"]
        texts += [_number(mean), _number(half) if finals.size > 1 else "–"]
        if 0 < finals.size < len(trials):
            texts[-2] += f" (of {finals.size})"
        shared = {"pick": {"combination": combination}, "good": combination == self._chosen}
        cells = [{"text": text} | shared for text in texts]
        if combination in self._page(_PLOTTED):
            cells[0] |= _style(combination)
        return cells

    def _seeds(self, combination: int) -> Frame:
        return {
            "title": f"The seeds of {self._name(combination)}",
            "head": [],
            "rows": [[self._cell(index) for index in self._groups[combination]]],
            "flows": True,
            "note": "Click one to open its run."
            if self._measure
            else "Point at one for its error.",
        }

    def _cell(self, index: int) -> Frame:
        trial = self._sweep.trials[index]
        value = "failed" if trial.traceback else _number(trial.final(self._measure))
        return {
            "text": f"seed {trial.settings['seed']}: {value}",
            "pick": index,
            "hint": trial.error,
        }


def _style(combination: int) -> Frame:
    turn, place = divmod(combination % _PLOTTED, len(LINES))
    return {"colour": LINES[place], "dashed": turn > 0}


def _number(value: float) -> str:
    if math.isnan(value):
        return "–"
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:z.3g}").replace("-", "−")


def _interval(values: Array) -> tuple[Any, Any]:
    """The mean along the first axis, and half the width of Student's 95% interval for it."""
    from scipy.stats import t

    count = len(values)
    half = t.ppf(0.975, count - 1) * values.std(0, ddof=1) / count**0.5 if count > 1 else 0
    return values.mean(0), half


def _band(trials: list[Trial], measure: str) -> Frame:
    """The mean curve in its interval. A run that ended early keeps its last value."""
    curves = [
        np.array([each.curves["step"], each.curves[measure]])
        for each in trials
        if measure in each.curves
    ]
    known = [curve[:, np.isfinite(curve[1])] for curve in curves]
    curves = [curve for curve in known if curve.size]
    if not curves:
        return {"x": [], "y": [], "band": []}
    x = max((curve[0] for curve in curves), key=lambda steps: steps[-1])
    mean, half = _interval(np.array([np.interp(x, *curve) for curve in curves]))
    band = [[*map(for_json, ends)] for ends in np.stack([mean - half, mean + half], 1).tolist()]
    return {"x": x.tolist(), "y": [*map(for_json, mean.tolist())], "band": band}
