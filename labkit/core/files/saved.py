"""Saved runs: arrays and JSON in one safetensors file, with a format number and a checksum."""

import io
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from labkit.core.errors import InputError
from labkit.core.files.paths import PathLike, existing, replacing
from labkit.core.memory import Array

FORMAT = 2  # format 1 has other names for some settings, and lacks some columns


class NewerFileError(InputError):
    """A later labkit saved it. Unlike a damaged file, it must not be made anew."""


@dataclass
class Saved:
    """All that a run holds, apart from code. The run never writes to these arrays again."""

    data: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    checksum: str = ""  # of the file that it was read from
    shared: Any = None  # what a fork takes over as it is. A file leaves it out.

    def put_records(self, name: str, records: Array) -> None:
        """Store each field as an array of its own, so that files don't fix a memory layout."""
        for column in records.dtype.names or ():
            self.arrays[f"{name}.{column}"] = records[column].copy()

    def size(self) -> int:
        """The bytes in its arrays."""
        return sum(each.nbytes for each in self.arrays.values())

    def put_json(self, name: str, value: Any) -> None:
        """Store bulky JSON as a compressed array, since the header's size is limited."""
        self.arrays[name] = np.frombuffer(zlib.compress(json.dumps(value).encode(), 1), np.uint8)

    def json(self, name: str) -> Any:
        """What `put_json` stored."""
        return json.loads(zlib.decompress(self.arrays[name].tobytes()))

    def compress(self, name: str) -> None:
        """Replace the `group` of that name by one array: the bytes of a compressed .npz."""
        group, archive = self.group(name), io.BytesIO()
        np.savez_compressed(archive, **group)  # type: ignore[arg-type]
        for each in group:
            del self.arrays[f"{name}.{each}"]
        self.arrays[name] = np.frombuffer(archive.getvalue(), np.uint8)

    def expand(self, name: str) -> None:
        """Undo `compress`, if that was done."""
        if name in self.arrays:
            with np.load(io.BytesIO(self.arrays.pop(name).tobytes())) as group:
                self.arrays |= {f"{name}.{each}": group[each] for each in group}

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


def write(path: PathLike, saved: Saved) -> str:
    """Save a run's data and arrays, and return their checksum."""
    text = json.dumps(saved.data)
    arrays = {name: np.asarray(array, order="C") for name, array in saved.arrays.items()}
    header = {"labkit": str(FORMAT), "data": text, "crc32": _checksum(text, arrays)}
    with replacing(path) as draft:
        save_file(arrays, draft, header)
    return header["crc32"]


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


def check_format(path: Path, number: int, latest: int) -> None:
    """Refuse a format that is newer than the `latest` that this labkit knows."""
    if number > latest:
        raise NewerFileError(
            f"{path} has format {number}, and this labkit reads up to format {latest}. "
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
            check_format(source, int(header["labkit"]), FORMAT)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise InputError(f"Could not read {source}: {error}.") from error
    except SafetensorError as error:
        raise InputError(f"{source} is cut short, or is not a labkit file.") from error
    text = header.get("data", "")
    if header.get("crc32") != _checksum(text, arrays):
        raise InputError(f"{source} is damaged: its contents do not match its checksum.")
    return Saved(json.loads(text), arrays, header["crc32"])
