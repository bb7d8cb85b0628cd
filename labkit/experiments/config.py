"""Config files, for `labkit run` and `labkit sweep`."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue, StrictInt

from labkit.core.errors import InputError, LabkitError
from labkit.core.files import PathLike, as_path, existing
from labkit.core.files.yaml_text import open_yaml
from labkit.core.processes.workers import Workers
from labkit.core.run import Run
from labkit.core.settings import Checked
from labkit.experiments.folder import Identity, check_holds, claimed, has_results, resume
from labkit.experiments.inputs import Inputs
from labkit.experiments.parts import build, call
from labkit.experiments.sweeps import TABLE, Sweep, kept_sweep, sweep
from labkit.experiments.tables import write_table
from labkit.kinds import run_class

_RUN, _HISTORY = "run.labkit", "history.csv"


class _Keys(Checked):
    algorithm: str
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    steps: int | None = Field(default=None, ge=0)
    seconds: float | None = Field(default=None, ge=0)
    grid: dict[str, list[JsonValue]] = Field(default_factory=dict)
    seeds: StrictInt | list[StrictInt] = 3


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """What nested dicts hold, by dotted name."""
    if not isinstance(value, dict):
        yield name, value
        return
    for key, each in value.items():
        yield from _leaves(f"{name}.{key}", each)


def _write_history(folder: Path, run: Run[Any, Any]) -> None:
    write_table(folder / _HISTORY, {name: each.tolist() for name, each in run.history.items()})


@dataclass(frozen=True)
class Config:
    """A config file that has been read. Called with more settings, it makes a run."""

    keys: _Keys
    path: Path
    folder: Path  # of its results
    is_sweep: bool
    inputs: Inputs

    @classmethod
    def read(cls, path: PathLike, folder: PathLike | None = None) -> "Config":
        """From YAML, or JSON. The layout of `AlphaZero.from_config` will do too."""
        source = existing(path).resolve()
        with open_yaml(source) as loader:
            data = loader.get_single_data()
            if isinstance(data, dict) and "game_size" in data:
                data = {"algorithm": "alphazero", "settings": data}
            if not isinstance(data, dict) or "algorithm" not in data:
                raise InputError("it needs the key algorithm, as in `algorithm: neat`.")
            if "seed" in data:
                raise InputError("seed goes under settings. For a sweep over several, give seeds.")
            for name in ("steps", "seconds"):
                if isinstance(data.get(name), bool):
                    raise InputError(f"{name} takes a number, not yes or no.")
            keys = _Keys.check("A config", {str(k): v for k, v in data.items() if v is not None})
            run_class(keys.algorithm)
        place = source.parent / "runs" / source.stem if folder is None else as_path(folder)
        is_sweep = bool(keys.model_fields_set & {"grid", "seeds"})
        return cls(keys, source, place, is_sweep, Inputs(source.parent))

    @property
    def identity(self) -> Identity:
        """The algorithm and its settings, but not where the work is done."""
        settings = _leaves("settings", self.keys.settings)
        found = {name: each for name, each in settings if not name.endswith(("workers", "device"))}
        return found | {"algorithm": self.keys.algorithm}

    def origin(self, **settings: Any) -> Identity:
        """All else that a run with more `settings` depends on: the identity, and its files."""
        return self.identity | self.inputs.of(self.keys.settings | settings)

    def __call__(self, **settings: Any) -> Run[Any, Any]:
        """A new run."""
        kind: Any = run_class(self.keys.algorithm)
        settings = kind.Settings.renamed(settings)
        given = kind.Settings.renamed(self.keys.settings) | settings
        if self.keys.algorithm == "alphazero" and "game_size" in given:
            kind, given = kind.from_config, {"path": str(self.path), **settings}
        if "lean" in inspect.signature(kind).parameters:
            given = {"lean": {}} | given
        built = {name: build(name, value, self.path.parent) for name, value in given.items()}
        run: Run[Any, Any] = call(self.keys.algorithm, kind, built)
        return run

    def run(self) -> Run[Any, Any]:
        """Run, or go on from the checkpoint, until it has `steps` or `seconds` pass."""
        if self.is_sweep:
            raise InputError(f"{self.path} has a grid or seeds, so it is for `labkit sweep`.")
        run = self()
        if self.keys.steps is None and self.keys.seconds is None and not run.ends:
            raise InputError(f"{self.path} needs steps or seconds, or its run would never end.")
        with claimed(self.folder, self.origin(), _HISTORY) as place:
            checkpoint = place / _RUN
            if checkpoint.exists():
                run = resume(run, checkpoint)
            steps = None if self.keys.steps is None else max(self.keys.steps - run.steps, 0)
            try:
                run.run(steps, seconds=self.keys.seconds, checkpoint=checkpoint)
            except BaseException:
                with suppress(LabkitError):  # the first error matters more
                    _write_history(place, run)
                raise
            try:
                _write_history(place, run)
            except LabkitError as error:
                raise LabkitError(f"{error} The run itself is saved, and whole.") from error
        return run

    def sweep(self, workers: Workers) -> Sweep:
        """Do the trials that are not finished."""
        if "seed" in self.keys.settings:
            raise InputError(f"A sweep sets each trial's seed. In {self.path}, give seeds instead.")
        return sweep(self, workers=workers, **self._plan)

    def results(self) -> Run[Any, Any] | Sweep:
        """What it has saved so far. Another process may still be at work."""
        if not has_results(self.folder) and not (self.folder / TABLE).exists():
            command = "sweep" if self.is_sweep else "run"
            raise InputError(
                f"{self.folder} holds nothing yet. `labkit {command} {self.path}` saves there."
            )
        if self.is_sweep or not (self.folder / _RUN).exists():
            return kept_sweep(self, **self._plan)
        fresh = self()
        check_holds(self.folder, self.origin())
        return resume(fresh, self.folder / _RUN)

    @property
    def _plan(self) -> dict[str, Any]:
        plan = self.keys.model_dump(include={"grid", "seeds", "steps", "seconds"})
        return plan | {"folder": self.folder}
