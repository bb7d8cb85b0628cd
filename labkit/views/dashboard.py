"""What the scenes of plots beside a table share, and the sliders that fork their runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from labkit.core.errors import InputError, brief
from labkit.core.hooks import Hooks
from labkit.core.memory import Array
from labkit.core.run import Run
from labkit.core.stats import means_between
from labkit.views.scene import Frame, Scene, for_json, setting_slider

if TYPE_CHECKING:
    from labkit.views.figures import Figure

RunT = TypeVar("RunT", bound=Run[Any, Any])

LINES = ("line0", "line1", "line2", "explore", "line4", "player1", "line3", "muted")
_POINTS = 60


class Dashboard(Scene):
    """Its frame has a `sentence`, `curves` and a `table`. A cell's `pick` goes to `on_pick`."""

    kind = "dashboard"
    frame_seconds = 0.1

    def figure(self) -> "Figure":
        """The plots in matplotlib."""
        from labkit.views.figures import dashboard_figure

        return dashboard_figure(self.frame() | {"step": self.step}, self.unit)


class Forker:
    """Forks runs from the step on screen, or else from the latest, and says which."""

    def __init__(self, run: Run[Any, Any]) -> None:
        self._unit, self._obstacle = run.unit, ""
        if type(run).forget_after is Hooks.forget_after and type(run).work is not Hooks.work:
            self._obstacle = f"A {type(run).__name__} cannot go back."

    def fork(self, runs: Sequence[RunT], step: int, name: str, value: Any) -> list[RunT]:
        """A copy of each run, with one setting changed."""
        obstacle = self._obstacle
        if not obstacle:
            try:
                return [run.fork(at=min(step, run.steps), **{name: value}) for run in runs]
            except InputError as error:
                obstacle = str(error)
        forks = [run.fork(**{name: value}) for run in runs]  # a bad value is refused here too
        self._obstacle = obstacle
        return forks

    @property
    def note(self) -> str:
        """For the screen, if forks do not start from the step on it."""
        return self._obstacle and f"Sliders fork from the latest {self._unit}. {self._obstacle}"

    def slider(self, run: Run[Any, Any], step: int, name: str) -> Frame:
        """The slider of a setting, at the value that it had at `step`."""
        effect = f"Forks the run from the {self._unit} on screen."
        if self._obstacle:
            effect = f"Forks the run from the latest {self._unit}, whichever is on screen."
        elif run.done and step >= run.steps:
            effect += " The run ends here, so go back first."
        slider = setting_slider(run.settings_after(step), name)
        return slider | {"effect": f"{effect} The original stays as it is."}


def check_names(names: Sequence[str] | None, usual: Sequence[str]) -> list[str]:
    """A name for each run: those given, or else the `usual` ones."""
    if len(usual) > len(LINES):
        raise InputError(f"Up to {len(LINES)} runs can be shown side by side, not {len(usual)}.")
    if names is not None and (isinstance(names, str) or len(names) != len(usual)):
        raise InputError(f"names must be a list of {len(usual)}, not {brief(names)}.")
    if names:
        return [*map(str, names)]
    return [
        f"{name} ({usual[: place + 1].count(name)})" if usual.count(name) > 1 else name
        for place, name in enumerate(usual)
    ]


def line_style(index: int, count: int) -> Frame:
    """For one of `count` lines that may coincide. Each is thinner than the last, so all show."""
    return {
        "colour": LINES[index],
        "width": round(1.6 + min(1.3, 5 / count) * (count - 1 - index), 1),
    }


def smoothed(column: Array) -> Frame:
    """A line's `x` and `y`. Each point is the mean of the steps since the point before."""
    count = len(column)
    ends = np.unique(np.linspace(0, count, min(_POINTS, max(count // 10, 5)) + 1).astype(int))
    means = means_between(column, ends)
    return {"x": ends[1:].tolist(), "y": [for_json(mean, 4) for mean in means.tolist()]}


def differences(runs: Sequence[Run[Any, Any]], usual: str) -> list[str]:
    """Each run's settings where they are not the first's, or else the setting `usual`."""
    first, *_ = settings = [run.settings.model_dump() for run in runs]
    return [
        ", ".join(v if isinstance(v, str) else f"{k}={v}" for k, v in own.items() if v != first[k])
        or str(first[usual])
        for own in settings
    ]
