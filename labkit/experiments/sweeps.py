"""Every combination of some settings, for some seeds."""

import itertools
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import JsonValue

from labkit.core import files
from labkit.core.display import Viewable
from labkit.core.errors import InputError, brief, checks_keywords, whole_number
from labkit.core.processes.workers import Shards, Work, Workers, check_workers
from labkit.core.progress import Progress
from labkit.core.run import Run
from labkit.core.settings import Checked, setting
from labkit.experiments.attempts import Attempt, Make
from labkit.experiments.folder import Identity, check_holds, claimed, resume
from labkit.experiments.inputs import digest
from labkit.experiments.tables import write_table
from labkit.experiments.trials import NOT_DONE, Trial

_MOST = 100_000  # trials
_OUTCOME = "steps", "seconds", "error"
TABLE = "table.csv"


class _Plan(Checked):
    grid: dict[str, list[JsonValue]] = setting(..., "The values to try for each setting.")
    seeds: list[int] = setting(..., "Each combination is run with each of these.", min_length=1)
    steps: int | None = setting(None, "A trial ends after this many steps.", ge=1)
    seconds: float | None = setting(None, "A trial ends after this many seconds.", gt=0)


class Sweep(Viewable):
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
        outcomes = [(name, [getattr(each, name) for each in trials]) for name in _OUTCOME]
        finals = [(name, [each.final(name) for each in trials]) for name in self.measures]
        for name, values in outcomes + finals:
            heading = name
            while heading in columns:
                heading = f"final_{heading}"
            columns[heading] = values
        return columns

    def open(self, index: int) -> Run[Any, Any]:
        """A trial's run, ready to go on."""
        trial = self.trials[whole_number("index", index, 0, len(self.trials) - 1)]
        if trial.error:
            fate = f"failed.\n{trial.traceback}" if trial.traceback else f"is {NOT_DONE}."
            raise InputError(f"Trial {index} {fate}")
        return resume(self._make(**trial.settings), self.folder / f"{trial.name}.labkit")

    def __repr__(self) -> str:
        failed, waiting = unfinished(self.trials)
        fates = f"{failed:,} failed"
        if waiting:
            fates += f", {waiting:,} {NOT_DONE}"
        return f"<Sweep of {len(self.trials):,} trials in {self.folder}, {fates}>"


def unfinished(trials: list[Trial]) -> tuple[int, int]:
    """How many failed, and how many are not done yet."""
    failed = [trial for trial in trials if trial.traceback]
    return len(failed), [trial.error for trial in trials].count(NOT_DONE)


def _listed(name: str, values: Any) -> list[Any]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    found = list(itertools.islice(values, _MOST + 1)) if is_list else []
    if len(found) > _MOST:
        raise InputError(f"{name} lists too many values. A sweep may have up to {_MOST:,} trials.")
    if not found:
        raise InputError(f"{name} must list one value or more, not {brief(values)}.")
    plain = (v.tolist() if isinstance(v, np.generic | np.ndarray) else v for v in found)
    listed = [list(value) if isinstance(value, tuple) else value for value in plain]
    if len({*map(repr, listed)}) < len(listed):
        raise InputError(f"{name} lists a value twice: {brief(listed)}.")
    return listed


def _plan(make: Make, grid: Any, seeds: Any, steps: Any, seconds: Any) -> list[Trial]:
    if not isinstance(grid, Mapping) or "seed" in grid:
        raise InputError(f"grid is a dict of lists, and seeds= gives the seeds. Not {brief(grid)}.")
    seeds = _listed(
        "seeds",
        seeds if isinstance(seeds, Iterable) else range(whole_number("seeds", seeds, 1, _MOST)),
    )
    given = {"grid": {name: _listed(name, values) for name, values in grid.items()}, "seeds": seeds}
    plan = _Plan.check("sweep", given | {"steps": steps, "seconds": seconds})
    axes: dict[str, list[Any]] = {**plan.grid, "seed": plan.seeds}
    if (count := math.prod(map(len, axes.values()))) > _MOST:
        raise InputError(f"That is {count:,} trials, and a sweep may have up to {_MOST:,}.")
    rows = (dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values()))
    origin: Any = getattr(make, "origin", lambda **_: {})  # a config has one
    return [Trial(row, [plan.steps, plan.seconds], digest(origin(**row))) for row in rows]


class _Kept:
    """The trials that a folder holds. They are known by what their files say, not by name."""

    def __init__(self, folder: Path, read: Callable[[Path], object] = files.read) -> None:
        self._folder, self._read = folder, read
        self._by_key = defaultdict[str, list[Trial]](list)
        for path in sorted(folder.glob("*.json")):
            if trial := Trial.read(folder, path.stem):
                self._by_key[trial.key].append(trial)

    def _is_whole(self, trial: Trial) -> bool:
        try:
            return bool(self._read(self._folder / f"{trial.name}.labkit"))
        except files.NewerFileError:
            raise
        except ValueError:
            return False

    def outcome(self, planned: Trial) -> Trial:
        """How it turned out. A trial whose files are missing or damaged is still to be done."""
        same = [each for each in self._by_key[planned.key] if each.limits == planned.limits]
        finished = (each for each in same if not each.error and self._is_whole(each))
        failed = (each for each in same if each.traceback)
        return next(itertools.chain(finished, failed), replace(planned, error=NOT_DONE))

    def head_starts(self, planned: Trial) -> list[Trial]:
        """The runs that it can go on from, furthest first."""
        usable = [
            each
            for each in self._by_key[planned.key]
            if not each.traceback and each.is_within(planned.limits)
        ]
        return sorted(usable, key=lambda each: -each.steps)


def _identity(make: Make) -> Identity:
    return {"command": "sweep", **getattr(make, "identity", {})}


def kept_sweep(make: Make, folder: Path, **plan: Any) -> Sweep:
    """As much of a sweep as is done. A run is read whole only when it is opened."""
    check_holds(folder, _identity(make))
    kept = _Kept(folder, files.read_header)
    return Sweep(make, folder, [kept.outcome(each) for each in _plan(make, **plan)])


def _job(make: Make, trial: Trial, folder: Path, head_starts: list[str]) -> Work[Any]:
    """A trial as a job for `Shards`."""
    yield
    return Attempt(make, trial, folder, head_starts).do()


def _lost(folder: Path, trial: Trial) -> str:
    """Which steps of a trial its folder lacks, in words."""
    kept = max((each.steps for each in _Kept(folder).head_starts(trial)), default=0)
    if kept >= trial.steps:
        return ""
    return f"That trial's {trial.unit}s from {kept + 1:,} to {trial.steps:,} are not saved."


def _keep(folder: Path, planned: Trial, outcome: Any) -> Trial:
    """Write the files of a trial, given what its job returned or how its process failed."""
    if isinstance(outcome, Exception):
        planned.fail(outcome)
        outcome = planned, None
    trial: Trial = outcome[0]
    try:
        trial.write(folder, outcome[1])
    except files.WriteError as error:
        raise files.WriteError(f"{error} {_lost(folder, trial)}".strip()) from error.__cause__
    if not trial.error:
        for suffix in (".json", ".labkit"):
            (folder / f"{trial.checkpoint_name}{suffix}").unlink(missing_ok=True)
    return trial


def _settings_apart(folder: Path, earlier: list[Trial], later: list[Trial]) -> set[str]:
    """The settings in which runs differ from `earlier` ones, although only their seeds should."""

    def combination(trial: Trial) -> str:
        return digest(trial.settings | {"seed": 0})

    def saved_settings(trial: Trial) -> dict[str, Any]:
        header = files.read_header(folder / f"{trial.name}.labkit")
        return header.data["settings"] if header else {}

    siblings, apart = {combination(each): each for each in earlier}, set()
    for trial in later:
        if sibling := siblings.pop(combination(trial), None):
            old, new = saved_settings(sibling), saved_settings(trial)
            apart |= {name for name in old.keys() & new.keys() if old[name] != new[name]}
    return apart - {"seed"}


@checks_keywords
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

    A trial that is finished there is skipped, and one that was stopped or had lower limits goes on
    from where it was. So give each `make` a folder of its own. A trial that fails is recorded, and
    tried again next time. `workers` is a number of processes, an Executor or a Dask client.
    """
    if not callable(make):
        raise InputError(f"make must be a function from settings to a run, not {brief(make)}.")
    planned, workers = _plan(make, grid, seeds, steps, seconds), check_workers(workers)
    with (
        claimed(folder, _identity(make), TABLE) as place,
        Progress("Sweep", "trials", len(planned)) as bar,
    ):
        kept = _Kept(place)
        trials = [kept.outcome(each) for each in planned]
        waiting = [index for index, each in enumerate(trials) if each.error]
        to_do = [planned[index] for index in waiting]
        starts = {i: [each.name for each in kept.head_starts(planned[i])] for i in waiting}
        jobs = [partial(_job, make, planned[index], place, starts[index]) for index in waiting]
        shards, finished = Shards(jobs, workers, isolated=True), len(planned) - len(waiting)
        with closing(shards.work()) as work:
            for _ in work:
                while shards.results:  # each holds a whole run, which is dropped once it is written
                    job, outcome = shards.results.popitem()
                    trials[waiting[job]] = _keep(place, to_do[job], outcome)
                    finished += 1
                    bar.update(finished)
        result = Sweep(make, place, trials)
        write_table(place / TABLE, result.table)
    new = {index for index in waiting if not starts[index]}
    earlier = [each for index, each in enumerate(trials) if index not in new]
    if apart := _settings_apart(place, earlier, [trials[index] for index in new]):
        warnings.warn(
            f"The new trials differ from the earlier ones in {', '.join(sorted(apart))}. If `make` "
            "or a default has changed, compare them with care, or name another folder.",
            stacklevel=3,
        )
    if errors := [each.error for each in trials if each.error]:
        warnings.warn(f"{len(errors)} of {len(trials)} trials failed. {errors[0]}", stacklevel=3)
    return result
