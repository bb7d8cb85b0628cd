"""`labkit lab`: the notebooks and the manual, copied to a folder of the user's."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path

from labkit.core import files
from labkit.core.files.text import read_text, write_text

_RECORD = ".labkit-notebooks.json"  # the hash of each file, as it was copied
_PACKAGE = Path(__file__).parents[1]
_LINK_TO_SOURCE = re.compile(rb"\]\(\.\./labkit/([^)]+)\)")


def _folder(name: str) -> Path:
    """A wheel has it inside the package, and a checkout beside it."""
    return next(each for each in (_PACKAGE / name, _PACKAGE.parent / name) if each.is_dir())


def _shipped() -> dict[str, bytes]:
    """Each file by its place in the user's folder, with links that work there.

    The notebooks lie at the top, the manual in `docs`, and the code that it cites in `docs/source`.
    """
    shipped = {
        path.name: path.read_bytes().replace(b"](../docs/", b"](docs/")
        for path in sorted(_folder("notebooks").glob("*.ipynb"))
    }
    manual = _folder("docs")
    for path in sorted(manual.rglob("[!.]*.*")):
        content = path.read_bytes()
        if path.suffix == ".md":
            for cited in map(bytes.decode, _LINK_TO_SOURCE.findall(content)):
                shipped[f"docs/source/{cited}"] = (_PACKAGE / cited).read_bytes()
            content = _LINK_TO_SOURCE.sub(rb"](source/\1)", content)
            content = content.replace(b"](../notebooks/", b"](../")
        shipped[f"docs/{path.relative_to(manual).as_posix()}"] = content
    return shipped


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def copy_notebooks(folder: files.PathLike) -> list[Path]:
    """Copy what is missing or untouched, and return the files that were edited and are kept."""
    record, kept = files.writable(files.as_path(folder) / _RECORD), []
    copied: dict[str, str] = {}
    with suppress(ValueError, TypeError):
        copied = dict(json.loads(read_text(record)))
    for name, content in _shipped().items():
        target = record.parent / name
        present = _hash(target.read_bytes()) if target.exists() else None
        if present not in (None, copied.get(name), _hash(content)):
            kept.append(target)
            continue
        if present != _hash(content):
            with files.replacing(target) as draft:
                draft.write_bytes(content)
        copied[name] = _hash(content)
    write_text(record, json.dumps(copied, indent=2))
    return kept
