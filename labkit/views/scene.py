"""A scene: what one kind of view shows, and where on its timeline it stands.

Scenes know nothing of widgets or threads. They answer commands, and describe the screen as a
frame of plain data, which the browser and matplotlib both draw from.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from labkit.core.run import Run

if TYPE_CHECKING:
    from labkit.views.figures import Figure

Frame: TypeAlias = dict[str, Any]

SLICE = 0.03  # seconds of work between two looks at the commands


class Scene(ABC):
    """A method `on_name(**arguments)` answers the command `name`. It may return a scene to open."""

    kind: ClassVar[str]  # which module draws it
    unit: str
    speeds: ClassVar[tuple[int, ...]] = (1, 3, 10, 100, 1_000, 10_000, 100_000)  # steps a second
    speed = 3
    frame_seconds: ClassVar[float] = 1 / 30
    slow: ClassVar[bool] = False  # whether new steps take so long that Play need not pace them
    moving = False  # whether Play is on
    halted = False  # set by `forward` to make Play stop where it is
    _cursor: int | None = None  # None follows the latest step

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The runs on screen, if there are any."""
        return []

    @property
    def length(self) -> int:
        """The latest step."""
        return max(run.steps for run in self.runs)

    @property
    def can_grow(self) -> bool:
        """Whether Play can make steps beyond the latest."""
        return any(run.can_step and not run.done for run in self.runs)

    @property
    def busy(self) -> bool:
        """Whether it wants to go forward by itself, as when an opponent is to move."""
        return False

    @property
    def step(self) -> int:
        """The step on screen."""
        return self.length if self._cursor is None else self._cursor

    @property
    def at_end(self) -> bool:
        """Whether there is no going forward."""
        return self.step == self.length and not self.can_grow

    @abstractmethod
    def frame(self) -> Frame:
        """What is on screen."""

    @abstractmethod
    def figure(self) -> "Figure":
        """The same, in matplotlib."""

    def subscribe(self, method: Callable[[], None]) -> None:
        """Have `method` called when what is on screen grows."""
        for run in self.runs:
            run.subscribe(method)

    def _grow(self, target: int) -> None:
        """Work for a slice towards step `target`."""
        for run in (each for each in self.runs if each.can_step):
            run.run(max(target - run.steps, 0), seconds=SLICE, progress=False)

    def forward(self, count: int) -> bool:
        """Go up to `count` steps on, making new ones if need be. False if none is finished yet."""
        start = self.step
        if start + count > self.length:
            self._grow(start + count)
        self.on_seek(start + count)
        return self.step > start

    def on_seek(self, step: int) -> None:
        """Go to a step."""
        self._cursor = max(int(step), 0) if step < self.length else None

    def on_back(self) -> None:
        """Go one step back."""
        self.on_seek(self.step - 1)

    def on_speed(self, value: int) -> None:
        """Set the steps a second of Play."""
        self.speed = value if value in self.speeds else self.speed


class Still(Scene, ABC):
    """A scene with no timeline."""

    unit = ""

    @property
    def length(self) -> int:
        """Zero."""
        return 0


def for_json(value: float, digits: int = 6) -> float | str | None:
    """JSON has no infinities, so they travel as text that JavaScript's Number() reads."""
    if math.isnan(value):
        return None
    return (
        round(value, digits) if math.isfinite(value) else "Infinity" if value > 0 else "-Infinity"
    )


def fork_marks(runs: Iterable[Run[Any, Any]]) -> list[Frame]:
    """Marks for the timeline where forks changed settings."""
    return [
        {
            "step": step,
            "text": ", ".join(_change(name, before[name], after[name]) for name in after),
        }
        for run in runs
        for step, before, after in run.changes
    ]


def _change(name: str, before: Any, after: Any) -> str:
    if name == "barred":
        return f"{len(after)} of the root's moves excluded" if after else "all moves allowed"
    return f"{name} {_short(before)} → {_short(after)}"


def _short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def slider(name: str, value: float, low: float, high: float, step: float) -> Frame:
    """A slider for a setting, wide enough for its present value."""
    return {
        "name": name,
        "value": value,
        "min": min(low, value),
        "max": max(high, value),
        "step": step,
    }
