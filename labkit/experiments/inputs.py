"""Hashes of the files that a config names, so that a folder never shows results of older ones."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from labkit.core.errors import InputError
from labkit.experiments.parts import located


def hashes(parts: Iterable[Any], folder: Path) -> dict[str, str]:
    """By each path as it is written. One that cannot be read is left for its run to report."""
    found = {}
    for part in (each for each in parts if isinstance(each, dict)):
        if (name := part.get("path", part.get("folder"))) is not None:
            with suppress(InputError, OSError):
                content = _content(located(name, folder), part.get("use"))
                found[str(name)] = hashlib.sha256(content).hexdigest()
    return found


def _content(path: Path, use: Any) -> bytes:
    if use == "maude":
        from labkit.modelcheck.sources import Sources

        return json.dumps(Sources(path).words).encode()
    if use == "lerobot" and path.is_dir():  # too large to read: but for `meta`, sizes must do
        meta, data, videos = (
            sorted(each for each in (path / name).rglob("[!.]*") if each.is_file())
            for name in ("meta", "data", "videos")
        )
        sizes = [(each.relative_to(path).as_posix(), each.stat().st_size) for each in data + videos]
        return b"".join([json.dumps(sizes).encode(), *(each.read_bytes() for each in meta)])
    return path.read_bytes()
