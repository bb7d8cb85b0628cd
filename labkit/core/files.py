"""Saved files: arrays and JSON in one safetensors file, versioned and written atomically."""

import json
import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from labkit.core.errors import InputError, LabkitError, brief
from labkit.core.memory import Array

FORMAT = 1
DRAFTS = ".labkit-*.tmp"
PathLike: TypeAlias = str | os.PathLike[str]


class NewerFileError(InputError):
    """A later labkit saved it. Unlike a damaged file, it must not be made anew."""


@dataclass
class Saved:
    """All that a run holds, apart from code. The run never writes to these arrays again."""

    data: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    checksum: str = ""  # of the file that it was read from

    def put_records(self, name: str, records: Array) -> None:
        """Store each field as an array of its own, so that files don't fix a memory layout."""
        for column in records.dtype.names or ():
            self.arrays[f"{name}.{column}"] = records[column].copy()

    def put_json(self, name: str, value: Any) -> None:
        """Store bulky JSON as a compressed array, since the header's size is limited."""
        self.arrays[name] = np.frombuffer(zlib.compress(json.dumps(value).encode(), 1), np.uint8)

    def json(self, name: str) -> Any:
        """What `put_json` stored."""
        return json.loads(zlib.decompress(self.arrays[name].tobytes()))

    def group(self, name: str) -> dict[str, Array]:
        """The arrays whose names begin with `name` and a dot, by the rest of their names."""
        start = f"{name}."
        return {n.removeprefix(start): a for n, a in self.arrays.items() if n.startswith(start)}

    def records(self, name: str, dtype: np.dtype[Any]) -> Array:
        """What `put_records` stored."""
        columns = dtype.names or ()
        records = np.zeros(self.arrays[f"{name}.{columns[0]}"].shape, dtype)
        for column in columns:
            records[column] = self.arrays[f"{name}.{column}"]
        return records


def _checksum(text: str, arrays: dict[str, Array]) -> str:
    total = zlib.crc32(text.encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].data, zlib.crc32(name.encode(), total))
    return f"{total:08x}"


def as_path(path: PathLike) -> Path:
    """`path`, with ~ expanded."""
    try:
        return Path(path).expanduser()
    except TypeError:
        raise InputError(f"Expected the path of a file, not {brief(path)}.") from None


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
        raise LabkitError(
            f"Could not save {target}: {error}. Any earlier file there is unchanged."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def write(path: PathLike, saved: Saved) -> str:
    """Save a run's data and arrays, and return their checksum."""
    text = json.dumps(saved.data)
    arrays = {name: np.asarray(array, order="C") for name, array in saved.arrays.items()}
    header = {"labkit": str(FORMAT), "data": text, "crc32": _checksum(text, arrays)}
    with replacing(path) as draft:
        save_file(arrays, draft, header)
    return header["crc32"]


def existing(path: PathLike) -> Path:
    """`path`, which must be a file."""
    source = as_path(path)
    if source.is_dir():
        raise InputError(f"{source.resolve()} is a folder. Name a file in it.")
    if not source.is_file():
        raise InputError(f"There is no file {source}.")
    return source


def is_json_lines(path: PathLike) -> bool:
    """Whether a file is a trace in text, by its name or its first line."""
    source = existing(path)
    try:
        with source.open("rb") as file:
            start = file.read(4096).replace(b"\0", b"")  # it may be UTF-16
    except OSError as error:
        raise InputError(f"Could not read {source}: {error}.") from error
    return b'"labkit_trace"' in start or (
        source.suffix.lower() == ".jsonl" and not read_header(source)
    )


def read_header(path: Path) -> Saved | None:
    """A saved file without its arrays, unchecked; None if there is no such file."""
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            return Saved(dict(json.loads(header["data"])), checksum=header["crc32"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return None


def check_format(path: Path, number: int) -> None:
    """Refuse a format that is newer than this labkit's."""
    if number > FORMAT:
        raise NewerFileError(
            f"{path} has format {number}, and this labkit reads up to format {FORMAT}. "
            "Upgrade labkit to open it."
        )


def read(path: PathLike) -> Saved:
    """Read what `write` wrote, or say what is wrong with the file."""
    source = existing(path)
    try:
        with safe_open(source, framework="numpy") as file:
            header = file.metadata() or {}
            if not header.get("labkit", "").isdecimal():
                raise InputError(f"{source} is a safetensors file, but labkit did not save it.")
            check_format(source, int(header["labkit"]))
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise InputError(f"Could not read {source}: {error}.") from error
    except SafetensorError as error:
        raise InputError(f"{source} is cut short, or is not a labkit file.") from error
    text = header.get("data", "")
    if header.get("crc32") != _checksum(text, arrays):
        raise InputError(f"{source} is damaged: its contents do not match its checksum.")
    return Saved(json.loads(text), arrays, header["crc32"])
