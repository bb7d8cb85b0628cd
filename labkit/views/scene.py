"""A scene: what one kind of view shows, and where on its timeline it stands.

Scenes know nothing of widgets or threads. They answer commands, and describe the screen as a
frame of plain data, which the browser and matplotlib both draw from.
"""

import copy
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

from labkit.core.errors import InputError, brief, checks_keywords, suggest
from labkit.core.files import PathLike
from labkit.core.run import Run
from labkit.core.settings import Checked

if TYPE_CHECKING:
    from labkit.views.figures import Figure

Frame: TypeAlias = dict[str, Any]
MethodT = TypeVar("MethodT", bound=Callable[..., Any])

SLICE = 0.03  # seconds of work between two looks at the commands
_VIEWS_OWN = ("hello", "seen", "play", "pause", "step", "download", "leave")  # commands


class Command(NamedTuple):
    """What `command` was told about one method."""

    method: str
    button: str | None
    pauses: bool
    navigates: bool
    waits: float


@checks_keywords
def command(
    *, button: str | None = None, pauses: bool = False, navigates: bool = False, waits: float = 0.0
) -> Callable[[MethodT], MethodT]:
    """Decorates a method of a scene, so that the browser may call it.

    The command has the method's name, without any `on_` in front. The method may return another
    scene, which opens on top of this one. An override in a subclass is the same command.

    button: the label of a button for it, in a frame that `compose` makes.
    pauses: it stops Play.
    navigates: it only moves along the timeline, so the frames that the browser has kept still hold.
    waits: the seconds after it before the scene goes on by itself.
    """

    def decorate(method: MethodT) -> MethodT:
        if method.__name__.removeprefix("on_") in _VIEWS_OWN:
            raise InputError(f"Every view has a command {method.__name__}. Choose another name.")
        declared = Command(method.__name__, button, pauses, navigates, waits)
        method.command = declared  # type: ignore[attr-defined]
        return method

    return decorate


class Scene(ABC):
    """What a view shows. Its methods that are marked with `command` answer the browser.

    A scene of your own needs `runs`, or else a `length`, and a `frame` that calls `compose`.
    """

    kind: ClassVar[str] = "panel"  # which JavaScript draws its frames
    unit: str = "step"  # what the timeline counts; without a unit there is no timeline
    speeds: ClassVar[tuple[int, ...]] = (1, 3, 10, 100, 1_000, 10_000, 100_000)  # steps a second
    speed = 3
    frame_seconds: ClassVar[float] = 1 / 30
    slow: ClassVar[bool] = False  # whether new steps take so long that Play need not pace them
    moving = False  # whether Play is on
    halted = False  # set by `forward` to make Play stop where it is
    _cursor: int | None = None  # None follows the latest step

    @classmethod
    def commands(cls) -> dict[str, Command]:
        """The commands that this class and its parents declare, by name."""
        members = (each for parent in reversed(cls.__mro__) for each in vars(parent).values())
        declared = (getattr(each, "command", None) for each in members)
        return {
            each.method.removeprefix("on_"): each for each in declared if isinstance(each, Command)
        }

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The runs on screen, if there are any."""
        return []

    @property
    def length(self) -> int:
        """The latest step."""
        return max((run.steps for run in self.runs), default=0)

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

    @property
    def selected(self) -> int | None:
        """The number of what the user has selected, such as a node. `select` sets it."""
        return None

    def select(self, number: int | None, /) -> None:
        """Select something, or with None nothing. A number that names nothing is refused."""
        if number is not None:
            raise InputError(
                f"This view has nothing to select, so selected must be None, not {brief(number)}."
            )

    @property
    def moves(self) -> list[Any] | None:
        """The moves of the game, if it shows a board."""
        return None

    def break_when(self, when: Any) -> None:
        """Set a breakpoint, if it can have one."""
        raise InputError("A breakpoint needs one search tree or trace, and this view shows none.")

    def steps_to_export(self) -> Sequence[int]:
        """Those from which a film or a page takes its sample."""
        return range(self.length + 1)

    def copy_for_export(self) -> Self:
        """A copy that can go to other steps while this one stays as it is."""
        twin = copy.copy(self)
        twin.moving = False
        return twin

    def to_html(self, path: PathLike, steps: Iterable[int] | None) -> None:
        """Write a page that needs no kernel."""
        from labkit.views.export import write_html

        write_html(self, path, steps)

    @abstractmethod
    def frame(self) -> Frame:
        """What is on screen."""

    @checks_keywords
    def compose(
        self,
        sentence: str = "",
        *,
        picture: Any = None,
        curves: Mapping[str, Any] | None = None,
        sliders: Sequence[Frame] = (),
    ) -> Frame:
        """A frame of these parts, and of a button for each command that has one.

        picture: a function that draws on a matplotlib Axes, or a Figure, a Picture, SVG or text.
        curves: by title, a number for each step from 1 on, or several such lines by name.
        sliders: from `slider`, whose name is a command that takes `value`, or `setting_slider`.
        """
        from labkit.views.panel.compose import columns_for, note_on, picture_of, plot_of

        if not isinstance(curves, Mapping | None):
            raise InputError(f'Give each curve a title: {{"loss": [...]}}, not {brief(curves)}.')
        commands = self.commands()
        for name in ("fork" if each.get("forks") else each["name"] for each in sliders):
            if name not in commands:
                raise InputError(
                    f"A slider calls the command {name!r}, and {type(self).__name__} has no such "
                    f"method marked with @command(). {suggest(name, commands)}"
                )
        plots = [plot_of(title, values, self.length) for title, values in (curves or {}).items()]
        return {
            "step": self.step,
            "sentence": str(sentence),
            "note": note_on(plots, self.unit),
            "picture": picture_of(picture),
            "curves": plots,
            "columns": columns_for(len(plots), beside_picture=picture is not None),
            "marks": fork_marks(self.runs),
            "sliders": list(sliders),
            "buttons": [
                {"command": name, "label": label, "tip": inspect.getdoc(getattr(self, method))}
                for name, (method, label, *_) in commands.items()
                if label
            ],
        }

    def figure(self) -> "Figure":
        """What is on screen, in matplotlib."""
        from labkit.views.panel.compose import panel_figure

        return panel_figure(self.frame(), self.unit)

    def subscribe(self, method: Callable[[], None]) -> None:
        """Have `method` called when what is on screen grows."""
        for run in self.runs:
            run.subscribe(method)

    def resume(self, closed: "Scene") -> None:  # noqa: B027 (most have nothing to take over)
        """Called when the user comes back from a scene that this one opened."""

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

    @command(pauses=True, navigates=True)
    def on_seek(self, step: int) -> None:
        """Go to a step."""
        self._cursor = max(int(step), 0) if step < self.length else None

    @command(pauses=True, navigates=True)
    def on_back(self) -> None:
        """Go one step back."""
        self.on_seek(self.step - 1)

    @command(navigates=True)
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
    """A number with so many decimals, or under 1 with so many significant digits.

    JSON has no infinities, so they travel as text that JavaScript's Number() reads.
    """
    if math.isnan(value):
        return None
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return round(value, digits) if abs(value) >= 1 else float(f"{value:.{digits}g}")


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


def setting_slider(settings: Checked, name: str) -> Frame:
    """The slider of a setting, with the range and the description of its field. It forks."""
    described = settings.described()
    ranges = {name: each.slider for name, each in described.items() if each.slider}
    if name not in ranges:
        raise InputError(f"No setting {name!r} has slider=. {suggest(name, ranges)}")
    tip = described[name].description
    return slider(name, getattr(settings, name), *ranges[name], tip=tip) | {"forks": True}


@checks_keywords
def slider(
    name: str, value: float, low: float, high: float, step: float, *, tip: str = ""
) -> Frame:
    """A slider from `low` to `high`, or wider if `value` lies outside. `tip` is its tooltip."""
    return {
        "name": name,
        "value": float(value),
        "min": float(min(low, value)),
        "max": float(max(high, value)),
        "step": float(step),
        "tip": tip,
    }
