"""Text files as people write them: with a byte order mark, CRLF or blank lines."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from labkit.core.errors import InputError
from labkit.core.files import PathLike, existing, replacing

LARGEST = 256 * 2**20  # bytes


def read_text(path: PathLike) -> str:
    """A file in UTF-8, or in UTF-16 with its mark, with Unix line ends."""
    source = existing(path)
    try:
        if source.stat().st_size > LARGEST:
            raise InputError(f"{source} is over the limit of {LARGEST // 2**20} MB.")
        raw = source.read_bytes()
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise InputError(f"Could not read {source}: {error}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}, line {line}: it is not UTF-8. Save the file so.") from None
    return re.sub(r"\r\n?", "\n", text)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 with Unix line ends, all or nothing."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def parse_json(line: str) -> Any:
    """One line of JSON, or an error that says what is wrong with it."""
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        cut = "" if line.endswith("\n") else " The file may have been cut short."
        raise InputError(
            f"it is not JSON ({error.msg.removesuffix(' at')} at column {error.colno}).{cut}"
        ) from None
    except (RecursionError, ValueError):
        raise InputError("it is nested too deeply, or holds too long a number.") from None


def read_json_lines(path: PathLike) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank."""
    for number, line in enumerate(re.findall(r".*\n?", read_text(path)), 1):
        try:
            if line.strip():
                yield number, parse_json(line.lstrip("\ufeff"))  # joined files have several marks
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
