"""The scene of any run that has none of its own."""

import math
from functools import lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any

from labkit.core.errors import LabkitError
from labkit.core.memory import Array
from labkit.core.run import Run
from labkit.search.trace import trace_of
from labkit.views.choosing import shows
from labkit.views.dashboard import Forker
from labkit.views.scene import Frame, Scene, command
from labkit.views.search.tree_scene import TreeScene

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_MOST_CURVES = 9


class RunScene(Scene):
    """Curves of a run's history, a slider for each setting that has one, and what `draw` draws.

    To change one part, subclass it and replace `sentence`, `curves`, `picture` or `sliders`.
    """

    speed = 10

    def __init__(self, run: Run[Any, Any]) -> None:
        self.run = self._original = run  # after a slider has moved, `run` is a fork
        self.unit = run.unit
        self._history = lru_cache(maxsize=2)(_history)  # the original's and the fork's
        self._drawn: tuple[tuple[Any, ...], Any] = (), None  # a moment, and its picture
        self._picture_note = ""
        self._forker = Forker(run)

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The run, or its fork."""
        return [self.run]

    @command()
    def on_fork(self, name: str, value: Any) -> None:
        """Go on from the step on screen, in a copy with one setting changed."""
        (self.run,) = self._forker.fork([self.run], self.step, name, value)
        self.on_seek(self.length)

    @command(pauses=True)
    def on_unfork(self) -> None:
        """Go back to the run that the view was made for."""
        step, self.run = self.step, self._original
        self.on_seek(step)

    def _measures(self, run: Run[Any, Any]) -> dict[str, Array]:
        """The columns that can be plotted."""
        return {
            name: column
            for name, column in self._history(run, run.steps).items()
            if column.ndim == 1 and column.dtype.kind in "biuf" and name not in run.identifiers
        }

    def sentence(self) -> str:
        """The record of the step on screen, in words."""
        step, name = self.step, type(self.run).__name__
        if not step:
            return f"{name} before its first {self.unit}. Press Play, or Step."
        history = self._history(self.run, self.run.steps)
        texts = {column: _text(values[step - 1]) for column, values in history.items()}
        facts = [f"{_spaced(column)} = {text}" for column, text in texts.items() if text]
        words = f"{name} after {self.unit} {step:,}"
        words += f": {', '.join(facts)}." if facts else "."
        return f"{words} It is done." if step == self.length and self.run.done else words

    def curves(self) -> dict[str, Any]:
        """The history's numbers, by title. A fork's are drawn over the original's."""
        own = list(self._measures(self.run).items())[:_MOST_CURVES]
        if self.run is self._original:
            return {_spaced(name): column for name, column in own}
        original = self._measures(self._original)
        return {
            _spaced(name): {"fork": column, "original": original.get(name, [])}
            for name, column in own
        }

    def picture(self) -> Any:
        """What the run's `draw(ax)` draws at the step on screen, if it has that method."""
        from labkit.views.panel.compose import Drawing

        run: Any = self.run
        if not hasattr(run, "draw"):
            return None
        moment = run, self.step, run.steps
        if self._drawn[0] != moment:
            shown, self._picture_note = self._as_on_screen()
            self._drawn = moment, Drawing(shown.draw)
        return self._drawn[1]

    def _as_on_screen(self) -> tuple[Any, str]:
        """The run as it was at the step on screen; or else as it is, with a note that says so."""
        if self.step == self.run.steps:
            return self.run, ""
        try:
            return self.run.fork(at=self.step), ""
        except LabkitError as error:
            return self.run, f"The picture shows {self.unit} {self.run.steps:,}. {error}"

    def sliders(self) -> list[Frame]:
        """One for each setting that has `slider=` and that a fork can change."""
        settings = self.run.settings_after(self.step)
        return [
            self._forker.slider(self.run, self.step, name)
            for name, each in settings.described().items()
            if each.slider
            and name not in settings.structural()
            and isinstance(getattr(settings, name), Real)
        ]

    def frame(self) -> Frame:
        """All the parts, from one moment of the run."""
        with self.run.lock:
            frame = self.compose(
                self.sentence(),
                picture=self.picture(),
                curves=self.curves(),
                sliders=self.sliders(),
            )
            left_out = list(self._measures(self.run))[_MOST_CURVES:]
        notes = [self._picture_note, frame["note"]]
        if any(each.get("forks") for each in frame["sliders"]):
            notes.append(self._forker.note)
        if left_out:
            notes.append(f"Not plotted: {', '.join(left_out)}.")
        for line in (line for plot in frame["curves"] for line in plot["lines"]):
            if line["name"] == "original":
                line |= {"colour": "muted", "dashed": True, "band": None}
        return frame | {
            "note": " ".join(filter(None, notes)),
            "forked": self.run is not self._original,
        }

    def figure(self) -> "Figure":
        """The picture and the curves in matplotlib."""
        with self.run.lock:
            return super().figure()


class TracedRunScene(TreeScene):
    """The tree debugger, with a button for the run's `RunScene`. The two share step and fork."""

    def _is_in_step(self) -> bool:
        """Whether a step of the run is one step of its trace."""
        return self.runs[0].steps == self.length

    @command(pauses=True)
    def on_overview(self) -> RunScene:
        """Open the curves and the picture."""
        overview = RunScene(self._original or self.runs[0])
        overview.run = self.runs[0]
        if self._is_in_step():
            overview.on_seek(self.step)
        return overview

    def resume(self, closed: Scene) -> None:
        """Go on from where the overview was left."""
        if closed.runs != self.runs:
            self._switch(closed.runs[0])
        self.on_seek(closed.step if self._is_in_step() else self.length)

    def frame(self) -> Frame:
        """The tree debugger's, with that button."""
        label = "Picture and curves" if hasattr(self.runs[0], "draw") else "Curves"
        return super().frame() | {"overview": label}


@shows(Run)
def default_scene(run: Run[Any, Any]) -> Scene:
    """The tree debugger if the run has a trace, and otherwise its curves."""
    try:
        trace_of(run, "show")
    except LabkitError:
        return RunScene(run)
    return TracedRunScene(run)


def _history(run: Run[Any, Any], steps: int) -> dict[str, Array]:
    """The history up to `steps`, without the column that only counts them."""
    columns = run.history.items()
    return {name: column[:steps] for name, column in columns if name not in ("step", run.unit)}


def _spaced(name: str) -> str:
    return name.replace("_", " ")


def _text(value: Any) -> str:
    """A value of the history in few characters. It is empty for a gap, and for an array."""
    if getattr(value, "ndim", 0):
        return ""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool | str):
        return str(value)[:80]
    if not isinstance(value, int | float) or math.isnan(value):
        return ""
    is_whole = isinstance(value, int) or 1e4 <= abs(value) < 1e9
    return (f"{value:,.0f}" if is_whole else f"{value:.4g}").replace("-", "−")
