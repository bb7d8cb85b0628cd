"""A checkpoint takes one run at a time, and never takes the place of other work."""

import shutil
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from labkit.core import files
from labkit.core.errors import InputError
from labkit.core.processes.lock import ProcessLock


class Checkpoints:
    """One run's files. `own` has the checksums of those that hold its own past."""

    def __init__(self, own: Iterable[str] = ()) -> None:
        self.own = set(own)
        self._locks: dict[Path, ProcessLock] = {}

    @contextmanager
    def claimed(self, path: Path, kind: str, unit: str) -> Iterator[None]:
        """Keep other runs from `path`. What it holds of another run is first copied aside."""
        place = path.resolve()
        refusal = f"Another run is saving to {path}. Wait, or name another file."
        lock = ProcessLock(place.with_name(f".{place.name}.lock"), refusal)
        with self._locks.setdefault(place, lock):
            if path.exists() and path.stat().st_size:
                self._clear(path, kind, unit)
            yield

    def steps_in(self, path: Path) -> int:
        """How many of this run's steps the file holds."""
        saved = files.read_header(path)
        return int(saved.data["steps"]) if saved and saved.checksum in self.own else 0

    def _clear(self, path: Path, kind: str, unit: str) -> None:
        old = files.read_header(path)
        if old is None or old.data.get("kind") != kind:
            what = "is no whole labkit file"
            if old is not None:
                what = f"holds a run of the kind {old.data.get('kind')!r}"
            raise InputError(f"Will not save over {path}: it {what}. Name another file.")
        if old.checksum in self.own:
            return
        stem = f"{path.stem}.{unit}-{old.data.get('steps')}"
        for number in count(1):
            aside = path.with_name((stem if number == 1 else f"{stem}-{number}") + path.suffix)
            if not aside.exists():
                with files.replacing(aside) as draft:
                    shutil.copyfile(path, draft)
            copy = files.read_header(aside)
            if copy and copy.checksum == old.checksum:
                break
        warnings.warn(
            f"{path} does not hold this run's past, so it was copied to {aside.name}. "
            "To resume a run, use labkit.load(path).run(checkpoint=path).",
            stacklevel=6,
        )
