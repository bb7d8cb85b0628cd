"""What is kept of one run of a sweep."""

import json
import math
import re
import traceback
from dataclasses import asdict, dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from labkit.core import files
from labkit.core.files.text import read_text, write_text
from labkit.core.run import Run
from labkit.core.stats import means_between
from labkit.experiments.inputs import digest

NOT_DONE = "not done yet"  # in place of an error
_POINTS = 200


@dataclass
class Trial:
    """One run of a sweep. `curves` has each numeric column of its history, at up to 200 steps."""

    settings: dict[str, Any]  # the seed among them
    limits: list[int | float | None]  # steps and seconds, as given: they are hashed
    origin: str = ""  # a hash of its config's other settings and files
    unit: str = ""
    steps: int = 0
    seconds: float = 0.0
    error: str = ""
    traceback: str = ""
    curves: dict[str, list[float]] = field(default_factory=dict)
    finals: dict[str, float] = field(default_factory=dict)
    name: str = ""  # of its files

    def __post_init__(self) -> None:
        if not self.name:
            settings = json.loads(json.dumps(self.settings, sort_keys=True))  # sorted at any depth
            words = "_".join(f"{name}={value}" for name, value in settings.items())
            ending = digest([settings, self.limits, self.origin])[:32]
            self.name = f"{re.sub(r'[^A-Za-z0-9=._-]+', '-', words)[:80]}_{ending}"

    @property
    def checkpoint_name(self) -> str:
        """Of the files that hold it until it is done."""
        return f"{self.name}.partial"

    @property
    def key(self) -> str:
        """The same for trials that differ only in their limits, and so take the same steps."""
        return digest([self.settings, self.origin])

    @staticmethod
    def read(folder: Path, name: str) -> "Trial | None":
        """What `write` wrote under `name`. None if that is missing or damaged."""
        try:
            kept = _TRIAL.validate_python(json.loads(read_text(folder / f"{name}.json")))
        except ValueError:
            return None
        return replace(kept, name=name)

    def write(self, folder: Path, run: files.Saved | None) -> None:
        """Its run is written first, so that no record stands without one."""
        if run is not None:
            files.write(folder / f"{self.name}.labkit", run)
        write_text(folder / f"{self.name}.json", json.dumps(asdict(self)))

    def is_within(self, limits: list[int | float | None]) -> bool:
        """Whether it has taken no more steps and seconds than these."""
        taken = zip((self.steps, self.seconds), limits, strict=True)
        return all(limit is None or amount <= limit for amount, limit in taken)

    def final(self, column: str) -> float:
        """Where a curve ended, or NaN."""
        return self.finals.get(column, math.nan)

    def measure(self, run: Run[Any, Any]) -> None:
        """Fill `curves` and `finals`.

        An outcome or a total is sampled, and ends at its last value. Any other column is averaged
        between the points, and ends at the mean of its last tenth.
        """
        history, outcomes = run.history, run.outcomes()
        totals = {"step", *run.totals, *outcomes}
        ends = np.unique(np.linspace(0, len(history["step"]), _POINTS + 1).round().astype(int))
        for name, column in {**history, **outcomes}.items():
            numeric = column.dtype.kind in "biuf" or all(isinstance(v, Real | None) for v in column)
            if column.ndim != 1 or not numeric or not column.size or name in run.identifiers:
                continue
            values, is_total = column.astype(float), name in totals
            curve = values[ends[1:] - 1] if is_total else means_between(values, ends)
            self.curves[name] = curve.tolist()
            known = values[np.isfinite(values)]
            if known.size:
                tail = 1 if is_total else math.ceil(known.size / 10)
                self.finals[name] = float(known[-tail:].mean())

    def fail(self, error: BaseException) -> None:
        """Record an error."""
        self.error = f"{type(error).__name__}: {error}"
        self.traceback = "".join(traceback.format_exception(error))


_TRIAL = TypeAdapter(Trial)
