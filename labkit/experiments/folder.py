"""The folder in which a run or a sweep is kept."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from labkit.core import files
from labkit.core.errors import InputError
from labkit.core.files.text import read_text, write_text
from labkit.core.processes.lock import ProcessLock
from labkit.core.run import Run
from labkit.kinds import load_run

FORMAT = 2  # in format 1, trials have shorter names and no checkpoints
_RECORD = "experiment.json"
Identity: TypeAlias = dict[str, Any]  # what must stay the same in a folder, by name


@contextmanager
def claimed(folder: files.PathLike, identity: Identity, table: str) -> Iterator[Path]:
    """A folder that no other process is using, and that holds only this `identity`'s work.

    `table` names the file that the caller will write there, which must not be the user's own.
    """
    place = files.writable(files.as_path(folder) / _RECORD).parent.absolute()
    if (place / table).exists() and not is_experiment(place) and not has_results(place):
        raise InputError(f"{place / table} would be overwritten. Move it, or name another folder.")
    refusal = f"Another process is using {place}. Wait, or name another folder."
    with ProcessLock(place / ".lock", refusal):
        check_holds(place, identity)
        record = {"labkit": FORMAT, "identity": identity}
        write_text(place / _RECORD, json.dumps(record, indent=2, sort_keys=True))
        for draft in place.glob(files.DRAFTS):  # of a process that was killed while it saved
            draft.unlink()
        yield place


def is_experiment(folder: Path) -> bool:
    """Whether a run or a sweep has claimed it."""
    return (folder / _RECORD).exists()


def has_results(folder: Path) -> bool:
    """Whether a run is saved there."""
    return any(folder.glob("*.labkit"))


def check_holds(folder: Path, identity: Identity) -> None:
    """Refuse a folder that has the results of other work, or is of a later labkit."""
    if not (path := folder / _RECORD).exists():
        return
    try:
        record = json.loads(read_text(path))
        files.check_format(path, record["labkit"], FORMAT)
        held = dict(record["identity"])
    except files.NewerFileError:
        raise
    except (ValueError, TypeError, KeyError):
        raise InputError(
            f"{path} is damaged, or labkit did not write it. Move it away, or name another folder."
        ) from None
    other = sorted(name for name in held | identity if held.get(name) != identity.get(name))
    if other and has_results(folder):
        raise InputError(
            f"{folder} holds another experiment, which differs in: {', '.join(other)}. Only steps, "
            "seconds, grid, seeds, workers and devices may change. Name another folder, or delete "
            "this one."
        )


def resume(fresh: Run[Any, Any], path: Path) -> Run[Any, Any]:
    """The run that is saved at `path`, with the code of a new one like it."""
    code = {name: each for name, each in fresh.code().items() if each is not None}
    try:
        run: Run[Any, Any] = load_run(path, code, type(fresh))
    except files.NewerFileError:
        raise
    except InputError as error:
        raise InputError(f"{error} To start this run afresh, move that file away.") from error
    named = fresh.settings.model_fields_set  # a default may have changed between releases
    is_same = run.settings.model_dump(include=named) == fresh.settings.model_dump(include=named)
    if run.kind != fresh.kind or not is_same:
        raise InputError(f"{path} holds a run with other settings. Name another folder.")
    return run
