"""The folder in which a run or a sweep is kept."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from labkit.core import files
from labkit.core.errors import InputError
from labkit.core.kinds import load
from labkit.core.lock import ProcessLock
from labkit.core.run import Run
from labkit.core.text import read_text, write_text

_RECORD = "experiment.json"


@contextmanager
def claimed(folder: files.PathLike, identity: Any) -> Iterator[Path]:
    """A folder that no other process is using, and that holds only this `identity`'s work."""
    place = files.writable(files.as_path(folder) / _RECORD).parent.absolute()
    refusal = f"Another process is using {place}. Wait, or name another folder."
    with ProcessLock(place / ".lock", refusal):
        if not (place / _RECORD).exists():
            write_text(place / _RECORD, _as_text(identity))
        check_holds(place, identity)
        for draft in place.glob(files.DRAFTS):  # of a process that was killed while it saved
            draft.unlink()
        yield place


def check_holds(folder: Path, identity: Any) -> None:
    """Refuse a folder of other work."""
    if read_text(folder / _RECORD) != _as_text(identity):
        raise InputError(
            f"{folder} holds another experiment, which {_RECORD} there describes. "
            "Name another folder."
        )


def _as_text(identity: Any) -> str:
    return json.dumps(identity, indent=2, sort_keys=True)


def resume(fresh: Run[Any, Any], path: Path) -> Run[Any, Any]:
    """The run that is saved at `path`, with the code of a new one like it."""
    run: Run[Any, Any] = load(path, **{k: v for k, v in fresh._code().items() if v is not None})
    if run.kind != fresh.kind or run.settings != fresh.settings:
        raise InputError(f"{path} holds a run with other settings. Name another folder.")
    return run


def write_table(path: Path, columns: Mapping[str, Sequence[Any] | Any]) -> None:
    """As CSV."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    write_text(path, text.getvalue())
