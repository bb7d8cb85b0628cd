"""Paths that users give, and writing so that a crash leaves the old file or the new."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from safetensors import SafetensorError

from labkit.core.errors import InputError, LabkitError, brief

DRAFTS = ".labkit-*.tmp"
PathLike: TypeAlias = str | os.PathLike[str]


class WriteError(LabkitError):
    """A file could not be written, as on a full disk."""


def as_path(path: PathLike) -> Path:
    """`path`, with ~ expanded."""
    try:
        expanded = Path(path).expanduser()
        expanded.exists()  # raises now for a path that the system refuses
    except TypeError:
        raise InputError(f"Expected the path of a file, not {brief(path)}.") from None
    except (OSError, RuntimeError) as error:  # too long, forbidden, or an unknown user's ~
        reason = getattr(error, "strerror", error)
        raise InputError(f"Cannot use the path {brief(os.fspath(path))}: {reason}") from None
    return expanded


def existing(path: PathLike) -> Path:
    """`path`, which must be a file."""
    source = as_path(path)
    if source.is_dir():
        raise InputError(f"{source.resolve()} is a folder. Name a file in it.")
    if not source.is_file():
        raise InputError(f"There is no file {source}.")
    return source


def writable(path: PathLike) -> Path:
    """`path`, once its folder exists and can be written to."""
    target = as_path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot save to {target}: {error}.") from error
    if target.is_dir():
        raise InputError(f"Cannot save to {target}: it is a folder. Name a file in it.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot save to {target}: its folder is read-only.")
    return target


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A draft to write, which then takes the place of `path`.

    A crash leaves the old file or the new, never a mix.
    """
    target = writable(path)
    draft = target.with_name(DRAFTS.replace("*", secrets.token_hex(6)))
    try:
        draft.touch()
        usual = draft.stat().st_mode
        yield draft
        draft.chmod(usual)  # safetensors makes a file that only its owner can read
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except (OSError, SafetensorError) as error:
        raise WriteError(
            f"Could not save {target}: {error}. Any earlier file there is unchanged."
        ) from error
    finally:
        draft.unlink(missing_ok=True)
