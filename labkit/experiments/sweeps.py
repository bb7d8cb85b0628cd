"""Every combination of some settings, for some seeds."""

import itertools
import json
import math
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, JsonValue

from labkit.core import display, files
from labkit.core.errors import InputError, brief, whole_number
from labkit.core.progress import Progress
from labkit.core.run import Run
from labkit.core.settings import Checked
from labkit.core.text import read_text, write_text
from labkit.core.workers import Workers, as_they_finish, check_workers
from labkit.experiments.folder import claimed, resume, write_table
from labkit.experiments.trials import Make, Trial, attempt

_MOST = 100_000  # trials


class _Plan(Checked):
    grid: dict[str, list[JsonValue]]
    seeds: list[int] = Field(min_length=1)
    steps: int | None = Field(ge=1)
    seconds: float | None = Field(gt=0)


class Sweep:
    """Its `trials`, in the order of the grid. Last in a cell, it shows their curves."""

    def __init__(self, make: Make, folder: Path, trials: list[Trial]) -> None:
        self._make, self.folder, self.trials = make, folder, trials

    @property
    def measures(self) -> list[str]:
        """The columns of the runs' histories that are numbers."""
        return list(dict.fromkeys(n for each in self.trials for n in each.curves if n != "step"))

    @property
    def table(self) -> dict[str, list[Any]]:
        """A row for each trial, with the end of each curve. It is fit for `pandas.DataFrame`."""
        trials = self.trials
        columns = {name: [each.settings[name] for each in trials] for name in trials[0].settings}
        own = {
            name: [getattr(each, name) for each in trials] for name in ("steps", "seconds", "error")
        }
        own |= {
            name: [each.final(name) for each in trials] for name in self.measures if name not in own
        }
        return columns | {f"final_{n}" if n in columns else n: values for n, values in own.items()}

    def open(self, index: int) -> Run[Any, Any]:
        """A trial's run, ready to go on."""
        trial = self.trials[whole_number("index", index, 0, len(self.trials) - 1)]
        if trial.error:
            raise InputError(f"Trial {index} failed.\n{trial.traceback}")
        return resume(self._make(**trial.settings), self.folder / f"{trial.name}.labkit")

    def show(self) -> Any:
        """Curves with intervals, and a table in which a click opens a run."""
        return display.show(self)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return display.bundle(self, options)

    def __repr__(self) -> str:
        failed = sum(bool(each.error) for each in self.trials)
        return f"<Sweep of {len(self.trials):,} trials in {self.folder}, {failed:,} failed>"


def _listed(name: str, values: Any) -> list[Any]:
    if (
        isinstance(values, str | Mapping)
        or not isinstance(values, Iterable)
        or not (found := [*values])
    ):
        raise InputError(f"{name} must list one value or more, not {brief(values)}.")
    plain = (v.tolist() if isinstance(v, np.generic | np.ndarray) else v for v in found)
    return [list(value) if isinstance(value, tuple) else value for value in plain]


def _plan(grid: Any, seeds: Any, steps: Any, seconds: Any) -> list[Trial]:
    if not isinstance(grid, Mapping) or "seed" in grid:
        raise InputError(f"grid is a dict of lists, and seeds= gives the seeds. Not {brief(grid)}.")
    seeds = _listed(
        "seeds",
        seeds if isinstance(seeds, Iterable) else range(whole_number("seeds", seeds, 1, _MOST)),
    )
    given = {"grid": {name: _listed(name, values) for name, values in grid.items()}, "seeds": seeds}
    plan = _Plan.check("sweep", given | {"steps": steps, "seconds": seconds})
    if plan.steps is None and plan.seconds is None:
        raise InputError("Give steps= or seconds=, so that each trial ends.")
    axes: dict[str, list[Any]] = {**plan.grid, "seed": plan.seeds}
    if (count := math.prod(map(len, axes.values()))) > _MOST:
        raise InputError(f"That is {count:,} trials, and a sweep may have up to {_MOST:,}.")
    rows = (dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values()))
    return [Trial(row, [plan.steps, plan.seconds]) for row in rows]


def _finished(folder: Path, trial: Trial) -> Trial | None:
    with suppress(ValueError, TypeError):  # a record that is missing or damaged is made again
        kept = Trial(**json.loads(read_text(folder / f"{trial.name}.json")))
        if (
            kept.limits == trial.limits
            and not kept.error
            and (folder / f"{trial.name}.labkit").exists()
        ):
            return kept
    return None


def sweep(
    make: Make,
    grid: Mapping[str, Iterable[Any]],
    *,
    folder: files.PathLike,
    seeds: int | Iterable[int] = 3,
    steps: int | None = None,
    seconds: float | None = None,
    workers: Workers = "auto",
) -> Sweep:
    """Run `make(**settings, seed=seed)` for each combination in `grid`, and keep it in `folder`.

    A trial that is finished there is skipped, so give each `make` a folder of its own. One that
    fails is recorded, and tried again next time. `workers` is a number of processes, an Executor
    or a Dask client.
    """
    if not callable(make):
        raise InputError(f"make must be a function from settings to a run, not {brief(make)}.")
    planned, workers = _plan(grid, seeds, steps, seconds), check_workers(workers)
    identity = {"sweep": getattr(make, "identity", None)}
    with claimed(folder, identity) as place, Progress("Sweep", "trials", len(planned)) as bar:
        trials = [_finished(place, each) or each for each in planned]
        waiting = [index for index, each in enumerate(planned) if trials[index] is each]
        jobs = [partial(attempt, make, planned[index]) for index in waiting]
        for count, (job, outcome) in enumerate(as_they_finish(jobs, workers), 1):
            if isinstance(outcome, Exception):
                trials[waiting[job]].fail(outcome)
                outcome = trials[waiting[job]], None
            trial, saved = outcome
            if saved is not None:
                files.write(place / f"{trial.name}.labkit", saved)
            write_text(place / f"{trial.name}.json", json.dumps(asdict(trial)))
            trials[waiting[job]] = trial
            bar.update(len(planned) - len(waiting) + count)
        write_table(place / "table.csv", (result := Sweep(make, place, trials)).table)
    if errors := [each.error for each in trials if each.error]:
        warnings.warn(f"{len(errors)} of {len(trials)} trials failed. {errors[0]}", stacklevel=2)
    return result
