"""The folder in which a run or a sweep is kept."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from labkit.core import files
from labkit.core.errors import InputError, LabkitError
from labkit.core.run import Run
from labkit.core.text import read_text, write_text


@contextmanager
def claimed(folder: files.PathLike, identity: Any) -> Iterator[Path]:
    """A folder that no other process is using, and that holds only this `identity`'s work."""
    lock = FileLock(files.writable(files.as_path(folder) / ".lock"))
    place = Path(lock.lock_file).parent
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise LabkitError(
            f"Another process is using {place}. Wait, or name another folder."
        ) from None
    try:
        record, text = place / "experiment.json", json.dumps(identity, indent=2, sort_keys=True)
        if not record.exists():
            write_text(record, text)
        elif read_text(record) != text:
            raise InputError(
                f"{place} holds another experiment, which {record.name} there describes. "
                "Name another folder."
            )
        for draft in place.glob(files.DRAFTS):  # of a process that was killed while it saved
            draft.unlink()
        yield place
    finally:
        lock.release()


def resume(fresh: Run[Any, Any], path: Path) -> Run[Any, Any]:
    """The run that is saved at `path`, with the code of a new one like it."""
    from labkit.core.kinds import load

    run: Run[Any, Any] = load(path, **{k: v for k, v in fresh._code().items() if v is not None})
    if run.kind != fresh.kind or run.settings != fresh.settings:
        raise InputError(f"{path} holds a run with other settings. Name another folder.")
    return run


def write_table(path: Path, columns: Mapping[str, Sequence[Any] | Any]) -> None:
    """As CSV."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    write_text(path, text.getvalue())
