"""`Run`: a seeded algorithm that its caller steps, saves and forks."""

import inspect
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, get_type_hints

import numpy as np

from labkit.core import files, interrupts
from labkit.core.checkpoints import Checkpoints
from labkit.core.display import Viewable
from labkit.core.errors import InputError, brief, duration, whole_number
from labkit.core.files import PathLike, Saved
from labkit.core.kinds import check_takes
from labkit.core.lock import TurnLock
from labkit.core.memory import Array
from labkit.core.progress import Progress
from labkit.core.settings import Settings
from labkit.core.watchers import Watchers

SettingsT = TypeVar("SettingsT", bound=Settings)
RecordT = TypeVar("RecordT")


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


class Run(Viewable, ABC, Generic[SettingsT, RecordT]):
    """The calls that every algorithm answers. Steps count from 1; step 0 is the start."""

    kind: ClassVar[str]  # its name in saved files
    unit: ClassVar[str]  # what one step is called
    _settings_model: type[SettingsT]
    _checkpoint_seconds: ClassVar[float] = 10.0

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = self._settings_model.check(
            type(self).__name__, settings, self._arguments()
        )
        self._changes: list[Change] = []
        self._watchers, self._files = Watchers(), Checkpoints()
        self.lock = TurnLock()  # hold it to read several things from the same step

    @classmethod
    def _arguments(cls) -> Iterator[str]:
        for name, argument in inspect.signature(cls).parameters.items():
            if argument.kind != argument.VAR_KEYWORD:
                yield name

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and name in self._settings_model.model_fields:
            raise InputError(f"Settings are frozen. Make a copy with fork({name}={brief(value)}).")
        super().__setattr__(name, value)

    # What an algorithm supplies

    @property
    @abstractmethod
    def steps(self) -> int:
        """The number of steps so far."""

    @property
    @abstractmethod
    def done(self) -> bool:
        """Whether nothing is left to do."""

    @abstractmethod
    def _advance(self, limit: int) -> None:
        """Work for some milliseconds, finishing at most `limit` steps and perhaps none.

        If it raises, the run must be whole, and able to try the same work again.
        """

    @abstractmethod
    def _record(self, step: int) -> RecordT:
        """The record of a step that has been taken."""

    @abstractmethod
    def _columns(self) -> dict[str, Array]:
        """Every step's record, as fresh columns."""

    @abstractmethod
    def _dump(self) -> Saved:
        """A copy of the state. `data["needs"]` lists the code that `_restore` can't do without."""

    @abstractmethod
    def _restore(self, saved: Saved, code: dict[str, Any]) -> None:
        """Fill an instance that has only its settings, from `_dump` and `_code`."""

    def _code(self) -> dict[str, Any]:
        """The arguments that a fork shares with its parent and that a file may not hold."""
        return {}

    @property
    def _ends(self) -> bool:
        """Whether it is sure to be `done` some day."""
        return True

    def _outcomes(self) -> dict[str, Array]:
        """More columns for a sweep, where the history does not say how well the run has done."""
        return {}

    def _reserve(self, steps: int | None) -> None:
        """Prepare for exactly `steps` more steps (None: until done), or refuse them."""

    def _rewind(self, step: int) -> None:
        """Forget everything after `step`."""
        raise InputError(f"{type(self).__name__} forks only from its latest step; leave out at=.")

    def _retune(self) -> None:
        """Take up changed settings."""

    def _activity(self) -> str:
        """A few words for the progress bar on how far a long step has got."""
        return ""

    def _claim(self, path: Path) -> None:
        """Take note of a checkpoint, or refuse it."""

    # What every algorithm gets

    @property
    def settings(self) -> SettingsT:
        """The settings in force. They are frozen: `fork` to change one."""
        return self._settings

    @property
    def can_step(self) -> bool:
        """False for a run that was loaded without a part that only stepping needs."""
        return True

    @property
    def changes(self) -> list[Change]:
        """Where forks changed settings, oldest first."""
        return list(self._changes)

    @property
    def history(self) -> dict[str, Array]:
        """Every step's record as columns, fit for `pandas.DataFrame`."""
        with self.lock:
            return self._columns()

    def record(self, step: int) -> RecordT:
        """The record of one step."""
        with self.lock:
            if not self.steps:
                raise InputError(f"There has been no {self.unit} yet. Call run() or step() first.")
            return self._record(whole_number("step", step, 1, self.steps))

    def settings_after(self, step: int) -> SettingsT:
        """The settings under which the step after `step` was, or will be, taken."""
        earlier: dict[str, Any] = {}
        for change in reversed(self._changes):
            if change.step > step:
                earlier |= change.before
        return self._settings.model_copy(update=earlier) if earlier else self._settings

    def step(self) -> RecordT:
        """Take one step and return its record."""
        records: list[RecordT] = []
        self.run(1, until=records.append)
        if not records:
            raise InputError(f"{self!r} is done: there is no next {self.unit}.")
        return records[0]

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
        if seconds is None and until is None and stop is None:
            if steps is None and not self._ends:
                name = type(self).__name__
                raise InputError(
                    f"This {name} never ends by itself. Give steps, seconds= or until=."
                )
            with self.lock:
                self._reserve(steps)
        with ExitStack() as stack:
            if checkpoint is not None:
                self._claim(checkpoint := files.writable(checkpoint))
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
        saved_at, taken, unsaved = time.monotonic(), 0, 0
        try:
            with interrupts.held():
                while taken != steps and time.monotonic() < deadline:
                    with self._changing():
                        if self.done or (stop is not None and stop.is_set()):
                            break
                        before = self.steps
                        self._advance(1 if until else 2**62 if steps is None else steps - taken)
                        fresh = self.steps - before
                        record = self._record(self.steps) if fresh and until else None
                    taken, unsaved = taken + fresh, unsaved + fresh
                    bar.update(taken, self._activity())
                    overdue = time.monotonic() - saved_at >= self._checkpoint_seconds
                    if checkpoint is not None and unsaved and overdue:
                        self.save(checkpoint)
                        saved_at, unsaved = time.monotonic(), 0
                    with interrupts.allowed():
                        if until and record is not None and until(record):
                            break
            unsaved += not taken
        finally:  # a run that fails at once leaves an earlier checkpoint alone
            if checkpoint is not None and (unsaved or not checkpoint.exists()):
                self.save(checkpoint)

    def save(self, path: PathLike) -> None:
        """Write the run to one file, which `labkit.load` opens."""
        with interrupts.held():
            self._files.own.add(files.write(path, self._snapshot()))

    def fork(self, *, at: int | None = None, **settings: Any) -> Self:
        """An independent copy with some settings changed. A search can fork `at` a past step."""
        with self.lock:
            step = self.steps if at is None else whole_number("at", at, 0, self.steps)
            code, old = self._code(), self.settings_after(step).model_dump()
            fixed = self._settings.structural() | set(code)
            for name in sorted(fixed & set(settings)):
                given = tuple(each) if isinstance(each := settings[name], list) else each
                if each is not code.get(name) and old.get(name, ...) not in (each, given):
                    raise InputError(
                        f"A fork cannot change {name}, which shapes the whole run. "
                        f"Start a new {type(self).__name__} instead."
                    )
            wanted = {name: value for name, value in settings.items() if name not in fixed}
            new = self._settings_model.check(type(self).__name__, old | wanted)
            twin = self._revive(self._snapshot(), code)
            twin._files = Checkpoints(self._files.own if step == self.steps else ())
        if step < twin.steps:
            twin._rewind(step)
        twin._changes = [change for change in twin._changes if change.step <= step]
        after = {name: value for name, value in new.model_dump().items() if value != old[name]}
        if after:
            twin._changes.append(Change(step, {name: old[name] for name in after}, after))
        twin._settings = new
        twin._retune()
        return twin

    def subscribe(self, method: Callable[[], None]) -> None:
        """Call a bound `method` after each piece of work, for as long as its object lives."""
        self._watchers.add(method)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Wrap each change to the run: one thread at a time, no Ctrl-C, and watchers told."""
        with interrupts.held(), self.lock:
            yield
        self._watchers.tell()

    def _snapshot(self) -> Saved:
        with self.lock:
            saved = self._dump()
            saved.data |= {
                "kind": self.kind,
                "steps": self.steps,
                "settings": self._settings.model_dump(),
                "changes": [list(change) for change in self._changes],
                "takes": sorted(self._code()),
            }
            return saved

    @classmethod
    def _revive(cls, saved: Saved, code: dict[str, Any]) -> Self:
        check_takes(code, "this run", saved.data["takes"])
        if missing := [name for name in saved.data.get("needs", []) if code.get(name) is None]:
            arguments = ", ".join(f"{name}=..." for name in missing)
            raise InputError(
                f"the run used your own {' and '.join(missing)}, and files hold no code. "
                f"Pass it again: labkit.load(path, {arguments})."
            )
        run = cls.__new__(cls)
        Run.__init__(run, saved.data["settings"])
        run._changes = [Change(*change) for change in saved.data["changes"]]
        run._files = Checkpoints([saved.checksum])
        run._restore(saved, code)
        return run

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies, and trips to other processes, take the same road as a fork."""
        with self.lock:
            return self._revive, (self._snapshot(), self._code())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} after {self.steps:,} {self.unit}{'s' * (self.steps != 1)}>"
