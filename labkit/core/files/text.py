"""Text files as people write them: with a byte order mark, CRLF or blank lines."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from labkit.core.errors import InputError
from labkit.core.files import PathLike, existing, replacing

LARGEST = 256 * 2**20  # bytes
_DEEPEST = 100  # levels of JSON
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_NOT_UTF_8 = "it is not text in UTF-8. Save the file with that encoding."


@contextmanager
def open_text(path: PathLike, largest: int = LARGEST) -> Iterator[TextIO]:
    """A file in UTF-8, or in UTF-16 with its mark, with Unix line ends.

    Bytes that are no text pass here, so that whoever meets them can name their line.
    """
    source = existing(path)
    try:
        if source.stat().st_size > largest:
            raise InputError(f"{source} is over the limit of {largest // 2**20:,} MB.")
        with source.open("rb") as raw:
            if raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                yield io.TextIOWrapper(raw, "utf-16", "replace")
            else:
                yield io.TextIOWrapper(raw, "utf-8-sig", "surrogateescape")
    except OSError as error:
        raise InputError(f"Could not read {source}: {error}.") from error


def read_text(path: PathLike, largest: int = LARGEST) -> str:
    """All of such a file."""
    with open_text(path, largest) as file:
        text = file.read()
    if fault := _NOT_TEXT.search(text):
        line = text.count("\n", 0, fault.start()) + 1
        raise InputError(f"{path}, line {line:,}: {_NOT_UTF_8}")
    return text


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 with Unix line ends, all or nothing."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def parse_json(line: str) -> Any:
    """One line of JSON, or an error that says what is wrong with it."""
    if _NOT_TEXT.search(line):
        raise InputError(_NOT_UTF_8)
    try:
        value = json.loads(line.lstrip("\ufeff"))  # files that were joined have several marks
        if line.count("[") + line.count("{") <= _DEEPEST or _depth(value) <= _DEEPEST:
            return value
    except json.JSONDecodeError as error:
        cut = "" if line.endswith("\n") else " The file may have been cut short."
        raise InputError(
            f"it is not JSON ({error.msg.removesuffix(' at')} at column {error.colno}).{cut}"
        ) from None
    except ValueError:
        raise InputError("it holds too long a number.") from None
    except RecursionError:
        pass
    raise InputError(f"it is nested more than {_DEEPEST} deep.")


def _depth(value: Any) -> int:
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def read_json_lines(path: PathLike) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank."""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield number, parse_json(line)
            except InputError as error:
                raise InputError(f"{path}, line {number:,}: {error}") from None
