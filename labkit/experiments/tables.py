"""Results as CSV, in a form that a spreadsheet reads as data."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from numbers import Number
from pathlib import Path
from typing import Any

from labkit.core.files.text import write_text


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if isinstance(value, Number) or not str(value).lstrip().startswith(("=", "+", "-", "@")):
        return value
    return f"'{value}"


def _line(row: Iterable[Any]) -> str:
    line = io.StringIO()
    # The writer quotes only the characters of its own line end, so it is given both.
    csv.writer(line, lineterminator="\r\n").writerow(map(_cell, row))
    return line.getvalue().removesuffix("\r\n") + "\n"


def write_table(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    """Write a header, and then a row for each place in the columns."""
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    write_text(path, "".join(map(_line, rows)))
