"""The folder in which a run or a sweep is kept."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from labkit.core import files
from labkit.core.errors import InputError
from labkit.core.kinds import load
from labkit.core.lock import ProcessLock
from labkit.core.run import Run
from labkit.core.text import read_text, write_text

_RECORD = "experiment.json"
FILE = "the file "  # before a path, names the hash of that file
Identity: TypeAlias = dict[str, Any]  # what must stay the same in a folder, by name


@contextmanager
def claimed(folder: files.PathLike, identity: Identity) -> Iterator[Path]:
    """A folder that no other process is using, and that holds only this `identity`'s work."""
    place = files.writable(files.as_path(folder) / _RECORD).parent.absolute()
    refusal = f"Another process is using {place}. Wait, or name another folder."
    with ProcessLock(place / ".lock", refusal):
        held = check_holds(place, identity) if has_results(place) else {}
        write_text(place / _RECORD, json.dumps(held | identity, indent=2, sort_keys=True))
        for draft in place.glob(files.DRAFTS):  # of a process that was killed while it saved
            draft.unlink()
        yield place


def has_results(folder: Path) -> bool:
    """Whether an experiment has saved a run there."""
    return (folder / _RECORD).exists() and any(folder.glob("*.labkit"))


def check_holds(folder: Path, identity: Identity) -> Identity:
    """What a folder was made with. Other work is refused; a grid may come to name more files."""
    try:
        held: Identity = dict(json.loads(read_text(folder / _RECORD)))
    except (ValueError, TypeError):
        raise InputError(f"{folder / _RECORD} is damaged. Delete it to go on.") from None
    names = {n for n in held | identity if not n.startswith(FILE) or n in held.keys() & identity}
    if other := sorted(n for n in names if held.get(n) != identity.get(n)):
        raise InputError(
            f"{folder} holds another experiment, which differs in: {', '.join(other)}. Only steps, "
            "seconds, grid, seeds, workers and devices may change. Name another folder, or delete "
            "this one."
        )
    return held


def resume(fresh: Run[Any, Any], path: Path) -> Run[Any, Any]:
    """The run that is saved at `path`, with the code of a new one like it."""
    code = {name: each for name, each in fresh._code().items() if each is not None}
    try:
        run: Run[Any, Any] = load(path, **code)
    except InputError as error:
        raise InputError(f"{error} To start this run afresh, move that file away.") from None
    if run.kind != fresh.kind or run.settings != fresh.settings:
        raise InputError(f"{path} holds a run with other settings. Name another folder.")
    return run


def write_table(path: Path, columns: Mapping[str, Sequence[Any] | Any]) -> None:
    """As CSV."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    write_text(path, text.getvalue())
