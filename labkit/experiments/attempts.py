"""Doing one trial of a sweep, in any process, from its checkpoint if it has one."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from labkit.core.errors import InputError, LabkitError, brief
from labkit.core.files import NewerFileError, Saved
from labkit.core.run import Run
from labkit.experiments.folder import is_experiment, resume
from labkit.experiments.trials import NOT_DONE, Trial

Make = Callable[..., Run[Any, Any]]
CHECKPOINT_SECONDS = 10.0
_WORK_PER_SAVE = 10  # a run that is slow to save works at least this many times as long in between


class Attempt:
    """`head_starts` name the same trial under other limits, furthest first.

    A worker that cannot see `folder` starts from nothing, and saves no checkpoint.
    """

    def __init__(self, make: Make, trial: Trial, folder: Path, head_starts: Sequence[str]) -> None:
        self._make, self._trial, self._folder = make, trial, folder
        self._starts = [trial.checkpoint_name, *head_starts]
        self._run: Run[Any, Any] | None = None
        self._began = self._due = 0.0  # on the clock of `time.perf_counter`
        self._saved_steps = 0

    def do(self) -> tuple[Trial, Saved | None]:
        """The trial as it turned out, and its run."""
        trial, saved = self._trial, None
        self._began = time.perf_counter()
        try:
            run = self._work()
            trial.unit, trial.steps = run.unit, run.steps
            trial.measure(run)
            saved = run.sealed_snapshot()
        except KeyboardInterrupt:
            self._checkpoint()
            raise
        except Exception as error:
            trial.fail(error)
        trial.seconds = time.perf_counter() - self._began
        return trial, saved

    def _work(self) -> Run[Any, Any]:
        fresh = self._make(**self._trial.settings)
        if not isinstance(fresh, Run):
            raise InputError(f"make must return a run, not {brief(fresh)}.")
        steps, seconds = self._trial.limits
        last_step = None if steps is None else fresh.steps + int(steps)
        run, spent = self._resume(fresh, last_step)
        self._run, self._saved_steps = run, run.steps
        self._began, self._due = self._began - spent, time.perf_counter() + CHECKPOINT_SECONDS
        run.subscribe(self._checkpoint_if_due)
        return run.run(
            None if last_step is None else last_step - run.steps,
            seconds=None if seconds is None else max(seconds - spent, 0),
            progress=False,
        )

    def _resume(self, fresh: Run[Any, Any], last_step: int | None) -> tuple[Run[Any, Any], float]:
        """The run to go on with, and the seconds that it has had."""
        for name in self._starts:
            if not (earlier := Trial.read(self._folder, name)):
                continue
            try:
                run = resume(fresh, self._folder / f"{name}.labkit")
            except NewerFileError:
                raise
            except InputError as error:
                reason = error.__cause__ or "It has other settings, so `make` has changed."
                warnings.warn(f"A trial cannot go on from {name}.labkit. {reason}", stacklevel=1)
                continue
            if last_step is None or run.steps <= last_step:
                return run, earlier.seconds
        return fresh, 0.0

    def _checkpoint_if_due(self) -> None:
        start = time.perf_counter()
        if start >= self._due and self._checkpoint():
            end = time.perf_counter()
            self._due = end + max(CHECKPOINT_SECONDS, _WORK_PER_SAVE * (end - start))

    def _checkpoint(self) -> bool:
        """Whether there were new steps to save. A trial that cannot be saved still goes on."""
        run = self._run
        if run is None or run.steps == self._saved_steps:
            return False
        self._saved_steps, seconds = run.steps, time.perf_counter() - self._began
        so_far = replace(self._trial, steps=run.steps, seconds=seconds, error=NOT_DONE)
        if is_experiment(self._folder):
            try:
                saved = run.sealed_snapshot()
                replace(so_far, name=so_far.checkpoint_name).write(self._folder, saved)
            except LabkitError as error:
                warnings.warn(f"The trial {so_far.name} is not being saved. {error}", stacklevel=1)
        return True
