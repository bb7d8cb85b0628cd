"""`Run`: a seeded algorithm that its caller steps, saves and forks."""

import inspect
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    NamedTuple,
    Self,
    TypeVar,
    cast,
    get_type_hints,
)

import numpy as np
from pydantic.fields import FieldInfo

from labkit.core import files
from labkit.core.display import Viewable
from labkit.core.errors import (
    ArgumentError,
    InputError,
    brief,
    checks_keywords,
    duration,
    whole_number,
)
from labkit.core.files import PathLike, Saved
from labkit.core.files.checkpoints import Checkpoints
from labkit.core.hooks import Hooks, RecordT
from labkit.core.memory import Array
from labkit.core.processes import interrupts
from labkit.core.processes.lock import TurnLock
from labkit.core.progress import Progress
from labkit.core.registry import check_takes
from labkit.core.settings import Settings, takes_settings
from labkit.core.stepwise import RUNS_OWN, Stepwise
from labkit.core.watchers import Watchers

SettingsT = TypeVar("SettingsT", bound=Settings)
_ENDLESS = 2**62  # steps


class Change(NamedTuple):
    """A fork's new settings. They apply from the step after `step`."""

    step: int
    before: dict[str, Any]
    after: dict[str, Any]


def as_columns(kind: Any, records: Sequence[tuple[Any, ...]]) -> dict[str, Array]:
    """Records of a named tuple `kind`, whose fields are numbers or text, as columns."""
    return {
        name: np.array([record[index] for record in records], object if held is str else held)
        for index, (name, held) in enumerate(get_type_hints(kind).items())
    }


def from_columns(kind: Any, columns: Mapping[str, Array]) -> list[Any]:
    """The records that `as_columns` was given."""
    rows = zip(*(columns[name].tolist() for name in kind._fields), strict=True)
    return [kind(*row) for row in rows]


def _same(settings: dict[str, Any], name: str, value: Any) -> bool:
    """Whether a setting has this value. A list stands for a tuple too."""
    spellings = [value, tuple(value)] if isinstance(value, list) else [value]
    return name in settings and settings[name] in spellings


def _arguments(cls: type) -> Iterator[str]:
    """What a class takes. That is slow to look up, so it waits until an error message asks."""
    yield from inspect.signature(cls).parameters


def _check_body(cls: type) -> None:
    """Refuse what a class with `take_step` would silently get wrong."""
    for name, value in vars(cls).items():
        if name.startswith("__"):
            continue
        if name in ("steps", "work"):
            advice = f"Every run has its own {name}. Give it another name"
        elif name == "done" and inspect.isfunction(value):
            advice = "Put @property above it"
        elif isinstance(value, FieldInfo):
            advice = "It belongs in a nested class Settings(labkit.Settings)"
        elif isinstance(value, list | dict | set) and not value:
            advice = f"All runs and forks would share it. Set self.{name} in __init__"
        else:
            continue
        raise InputError(f"{cls.__name__}.{name} cannot be used as it is. {advice}.")


@takes_settings(Settings)
class Run(Viewable, Hooks[RecordT], Generic[SettingsT, RecordT]):
    """A seeded algorithm that can be stepped, shown, saved and forked. Steps count from 1.

    For one of your own, subclass it, keep the state in attributes, and write
    `take_step(self, rng)`, which returns a dict of numbers. A nested class `Settings`, a property
    `done`, a method `draw(self, ax)` and a property `trace` are optional.
    """

    lock: TurnLock  # hold it to read several things from the same step

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not (isinstance(cls.Settings, type) and issubclass(cls.Settings, Settings)):
            raise InputError(f"{cls.__name__}.Settings must be a subclass of labkit.Settings.")
        if cls.take_step is not Hooks.take_step:
            _check_body(cls)
        if cls._is_stepwise() and "kind" not in vars(cls):
            cls.kind = cls.__name__
        takes_settings(cls.Settings)(cls)

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        run = super().__new__(cls)
        vars(run)["_keywords"] = set(keywords)  # until __init__, which sees whether they arrive
        return run

    def __init__(self, settings: Mapping[str, Any] | None = None, **more: Any) -> None:
        name, keywords = type(self).__name__, vars(self).pop("_keywords", set())
        if not isinstance(settings, Mapping | None):
            raise ArgumentError(f"{name} takes its settings by name, not {brief(settings)}.")
        given = {**(settings or {}), **more}
        lost = keywords & set(self.Settings.model_fields) - set(given)
        if lost and self._is_stepwise():
            raise InputError(
                f"{name}.__init__ drops {', '.join(sorted(lost))}. Pass the settings on: "
                "super().__init__(**settings)."
            )
        checked = self.Settings.check(name, given, _arguments(type(self)))
        self._settings = cast(SettingsT, checked)
        self._changes: list[Change] = []
        self._watchers, self._files, self._stepwise = Watchers(), Checkpoints(), Stepwise()
        vars(self)["lock"] = TurnLock()

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            if self.Settings.current_name(name) in self.Settings.model_fields:
                raise InputError(
                    f"Settings are frozen. Read this one as settings.{name}, or make a copy with "
                    f"fork({name}={brief(value)})."
                )
            if self._is_stepwise():
                if name == "lock" or (name != "done" and hasattr(Run, name)):
                    raise InputError(
                        f"Every run has its own {name}. Give self.{name} another name."
                    )
                if "_stepwise" in vars(self):
                    self._stepwise.is_edited = True
            if name == "done" and self._is_stepwise():  # which would meet the property
                vars(self)[name] = value
                return
        super().__setattr__(name, value)

    if not TYPE_CHECKING:  # or mypy would let any attribute pass

        def __getattr__(self, name: str) -> Any:
            if name in RUNS_OWN:
                raise InputError(
                    f"{type(self).__name__}.__init__ must begin with super().__init__(**settings)."
                )
            if name in self.Settings.model_fields and not hasattr(type(self), name):
                raise AttributeError(f"{name} is a setting. Read it as settings.{name}.")
            return self.__getattribute__(name)

    @property
    def settings(self) -> SettingsT:
        """The settings in force. They are frozen: `fork` to change one."""
        return self._settings

    @property
    def changes(self) -> list[Change]:
        """Where forks changed settings, oldest first."""
        return list(self._changes)

    @property
    def history(self) -> dict[str, Array]:
        """Every step's record as columns, fit for `pandas.DataFrame`."""
        with self.lock:
            return self.columns()

    def record(self, step: int) -> RecordT:
        """The record of one step."""
        with self.lock:
            if not self.steps:
                raise InputError(f"There has been no {self.unit} yet. Call run() or step() first.")
            return self.record_of(whole_number("step", step, 1, self.steps))

    def settings_after(self, step: int) -> SettingsT:
        """The settings under which the step after `step` was, or will be, taken."""
        earlier: dict[str, Any] = {}
        for change in reversed(self._changes):
            if change.step > step:
                earlier |= self.Settings.renamed(change.before)
        return self.settings.model_copy(update=earlier) if earlier else self.settings

    def step(self) -> RecordT:
        """Take one step and return its record."""
        records: list[RecordT] = []
        self.run(1, until=records.append)
        if not records:
            raise InputError(f"{self!r} is done: there is no next {self.unit}.")
        return records[0]

    @checks_keywords
    def run(
        self,
        steps: int | None = None,
        *,
        seconds: float | None = None,
        until: Callable[[RecordT], object] | None = None,
        checkpoint: PathLike | None = None,
        progress: bool = True,
        stop: threading.Event | None = None,
    ) -> Self:
        """Take more steps, up to the first limit or until `done`, and return the run.

        `until` sees each step's record, and ends the work by returning true; another thread
        ends it by setting `stop`. The run is saved to `checkpoint` as it goes and when it ends,
        also by Ctrl-C, which leaves it whole.
        """
        steps = None if steps is None else whole_number("steps", steps)
        seconds = None if seconds is None else duration(seconds)
        if until is not None and not callable(until):
            raise InputError(f"until must be a function of a step's record, not {brief(until)}.")
        if stop is not None and (isinstance(stop, type) or not hasattr(stop, "is_set")):
            raise InputError(
                f"stop must be a threading.Event, not {brief(stop)}. To stop at a point, give "
                "steps, seconds= or until=."
            )
        if seconds is None and until is None and stop is None:
            if steps is None and not self.ends:
                name = type(self).__name__
                raise InputError(
                    f"This {name} never ends by itself. Give steps, seconds= or until=."
                )
            with self.lock:
                self.reserve(steps)
        with ExitStack() as stack:
            if checkpoint is not None:
                checkpoint = files.writable(checkpoint)
                self.claim(checkpoint)
                stack.enter_context(self._files.claimed(checkpoint, self.kind, self.unit))
            bar = Progress(type(self).__name__, f"{self.unit}s", steps, enabled=progress)
            self._work_on(steps, seconds, until, checkpoint, stack.enter_context(bar), stop)
        return self

    def _work_on(
        self,
        steps: int | None,
        seconds: float | None,
        until: Callable[[RecordT], object] | None,
        checkpoint: Path | None,
        bar: Progress,
        stop: threading.Event | None,
    ) -> None:
        deadline = math.inf if seconds is None else time.monotonic() + seconds
        most = _ENDLESS if steps is None else steps
        saved_at, taken, unsaved = time.monotonic(), 0, False
        try:
            with interrupts.held():
                while taken < most and time.monotonic() < deadline:
                    with self.changing():
                        if self.done or (stop is not None and stop.is_set()):
                            break
                        before = self.steps
                        self.work(1 if until else most - taken)
                        fresh = self.steps - before
                        record = self.record_of(self.steps) if fresh and until else None
                    taken, unsaved = taken + fresh, unsaved or fresh > 0
                    bar.update(taken, self.activity())
                    overdue = time.monotonic() - saved_at >= self.checkpoint_seconds
                    if checkpoint is not None and unsaved and overdue:
                        self._save_checkpoint(checkpoint)
                        saved_at, unsaved = time.monotonic(), False
                    with interrupts.allowed():
                        if until and record is not None and until(record):
                            break
            unsaved = unsaved or taken == 0
        finally:  # a run that fails at once leaves an earlier checkpoint alone
            if checkpoint is not None and (unsaved or not checkpoint.exists()):
                self._save_checkpoint(checkpoint)

    def _save_checkpoint(self, path: Path) -> None:
        try:
            self.save(path)
        except files.WriteError as error:
            kept = self._files.steps_in(path)
            if kept >= self.steps:
                raise
            lost = f"The {self.unit}s from {kept + 1:,} to {self.steps:,} are not saved."
            raise files.WriteError(f"{error} {lost}") from error.__cause__

    def save(self, path: PathLike) -> None:
        """Write the run to one file, which `labkit.load` opens."""
        with interrupts.held():
            self._files.own.add(files.write(path, self.sealed_snapshot()))

    def fork(self, *, at: int | None = None, **settings: Any) -> Self:
        """An independent copy with some settings changed, perhaps `at` a past step."""
        spelling = {self.Settings.current_name(name): name for name in settings}
        settings = self.Settings.renamed(settings)
        with self.lock:
            step = self.steps if at is None else whole_number("at", at, 0, self.steps)
            code, old = self.code(), self.settings_after(step).model_dump()
            fixed = self._settings.structural() | set(code)
            for name in sorted(fixed & set(settings)):
                if settings[name] is not code.get(name) and not _same(old, name, settings[name]):
                    raise InputError(
                        f"A fork cannot change {spelling[name]}, which shapes the whole run. "
                        f"Start a new {type(self).__name__} instead."
                    )
            wanted = {name: value for name, value in settings.items() if name not in fixed}
            new = self._settings.check(type(self).__name__, old | wanted, ["at"])
            twin = self._copy()
            twin._files = Checkpoints(self._files.own if step == self.steps else ())
        if step < twin.steps:
            twin.forget_after(step)
        twin._changes = [change for change in twin._changes if change.step <= step]
        after = {name: value for name, value in new.model_dump().items() if value != old[name]}
        if after:
            twin._changes.append(
                Change(
                    step,
                    {spelling.get(name, name): old[name] for name in after},
                    {spelling.get(name, name): after[name] for name in after},
                )
            )
        twin._settings = new
        if not twin._is_stepwise() or any(change.step == step for change in twin._changes):
            twin.retune()
        return twin

    def _copy(self) -> Self:
        if not self._is_stepwise():
            return self.revive(self.snapshot(), self.code())
        twin = self._blank(self._settings.model_dump(), self._changes)  # even if no file holds it
        twin._stepwise = self._stepwise.copy(self, twin)
        return twin

    @classmethod
    def _blank(cls, settings: dict[str, Any], changes: Iterable[Any]) -> Self:
        run = cls.__new__(cls)
        Run.__init__(run, settings)
        run._changes = [Change(*change) for change in changes]
        return run

    def subscribe(self, method: Callable[[], None]) -> None:
        """Call a bound `method` after each piece of work, for as long as its object lives."""
        self._watchers.add(method)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Wrap each change to the run: one thread at a time, no Ctrl-C, and watchers told."""
        with interrupts.held(), self.lock:
            yield
        self._watchers.tell()

    def snapshot(self) -> Saved:
        """All that a fork needs of the run."""
        with self.lock:
            saved = self.dump()
            saved.data |= {
                "kind": self.kind,
                "steps": self.steps,
                "settings": self._settings.model_dump(),
                "changes": [list(change) for change in self._changes],
                "takes": sorted(self.code()),
            }
            return saved

    def sealed_snapshot(self) -> Saved:
        """All that a file needs of the run."""
        with self.lock:
            saved = self.snapshot()
            self.seal(saved)
        saved.shared = None
        return saved

    @classmethod
    def revive(cls, saved: Saved, code: dict[str, Any]) -> Self:
        """The run that a snapshot holds."""
        check_takes(code, "this run", saved.data["takes"])
        if missing := [name for name in saved.data.get("needs", []) if code.get(name) is None]:
            arguments = ", ".join(f"{name}=..." for name in missing)
            raise InputError(
                f"the run used your own {' and '.join(missing)}, and files hold no code. "
                f"Pass it again: labkit.load(path, {arguments})."
            )
        run = cls._blank(saved.data["settings"], saved.data["changes"])
        run._files = Checkpoints([saved.checksum])
        run.restore(saved, code)
        return run

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies, and trips to other processes, take the same road as a file."""
        with self.lock:
            return self.revive, (self.sealed_snapshot(), self.code())

    def __repr__(self) -> str:
        units = self.unit if self.steps == 1 else f"{self.unit}s"
        return f"<{type(self).__name__} after {self.steps:,} {units}>"
