"""Hashes of the files that a config names, so that a folder never shows results of older ones.

They are saved with results, so what is hashed here is part of the format.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

from labkit.core.errors import InputError
from labkit.core.text import read_text
from labkit.experiments.parts import located


def digest(value: Any) -> str:
    """Of plain data, in whatever order its keys are."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Inputs:
    """The files of a config that lies in `folder`. Each is read once."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._known = folder, dict[str, str]()

    def of(self, settings: dict[str, Any]) -> dict[str, str]:
        """A hash for each file in `settings`."""
        found = {}
        for part in (each for each in settings.values() if isinstance(each, dict)):
            if (name := part.get("path", part.get("folder"))) is not None:
                if (key := f"files.{name}") not in self._known:
                    self._known[key] = digest(
                        _content(located(name, self._folder), part.get("use"))
                    )
                found[key] = self._known[key]
        return found


def _content(path: Path, use: Any) -> Any:
    """What it says, apart from layout. If it cannot be read, the run that needs it says why."""
    try:
        if use == "maude":
            from labkit.modelcheck.sources import Sources

            return Sources(path).words
        if use == "lerobot":  # too large to read: but for `meta`, sizes must do
            return {
                each.relative_to(path).as_posix(): (
                    hashlib.sha256(each.read_bytes()).hexdigest()
                    if name == "meta"
                    else each.stat().st_size
                )
                for name in ("meta", "data", "videos")
                for each in (path / name).rglob("[!.]*")
                if each.is_file()
            }
        return [line.strip() for line in read_text(path).split("\n") if line.strip()]
    except (InputError, OSError):
        return None
