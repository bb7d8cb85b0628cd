"""Kernels on disk. A damaged one is compiled again, and one that cannot be saved still runs.

numba's own files have no checksum, so it would load damaged machine code and crash.
"""

import glob
import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from labkit.core.errors import LabkitError
from labkit.core.files import replacing


class _Files:
    """One kernel's files, one for each signature. They are compressed, which adds a checksum."""

    def __init__(self, stem: Path, source_stamp: object) -> None:
        self._stem, self._stamp = stem, (numba.__version__, source_stamp)

    def _path(self, key: object) -> Path:
        return Path(f"{self._stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.z")

    def load(self, key: object) -> Any:
        """What was saved under `key`, or None."""
        try:
            stamp, packed = pickle.loads(zlib.decompress(self._path(key).read_bytes()))
        except (OSError, zlib.error):
            return None
        if stamp != self._stamp:  # another numba's pickle may not even load
            return None
        saved_key, compiled = pickle.loads(packed)
        return compiled if saved_key == key else None

    def save(self, key: object, compiled: object) -> None:
        """Write it, all or nothing."""
        content = pickle.dumps((self._stamp, serialize.dumps((key, compiled))))
        with replacing(self._path(key)) as draft:
            draft.write_bytes(zlib.compress(content, 1))

    def flush(self) -> None:
        """Delete them all, as numba asks before it recompiles."""
        for path in self._stem.parent.glob(f"{glob.escape(self._stem.name)}.*.z"):
            path.unlink(missing_ok=True)


class DiskCache(caching.FunctionCache):  # type: ignore[misc]
    """numba's cache of one function, in `folder`. Raises RuntimeError if it cannot write there."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        users_own, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = users_own
        if not Path(self.cache_path).is_relative_to(folder):  # numba's next choice would go stale
            raise RuntimeError(f"Cannot write to {folder}.")
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _Files(stem, self._impl.locator.get_source_stamp())

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, LabkitError):  # as on a full disk
            super().save_overload(signature, compiled)
