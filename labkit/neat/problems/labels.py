"""Class labels as targets: a column for each class, which is 1 in that class's rows."""

import re
from typing import Any

import numpy as np

from labkit.core.errors import InputError, brief
from labkit.core.memory import Array

_MOST_CLASSES = 1000
_NUMERAL = re.compile(r"\W*\d[\d.,\s]*\W*")


def classes_in(y: Any, *, are_labels: bool) -> list[Any] | None:
    """The distinct labels of one column, sorted. None unless it is text, or `are_labels`."""
    column = _column(y)
    if column is None or not (are_labels or _is_text(column)):
        return None
    for row, label in enumerate(column):
        if _is_missing(label):
            raise InputError(f"y has no label in row {row}. Drop or fill such rows first.")
        if not isinstance(label, str | int) and not (isinstance(label, float) and label % 1 == 0):
            raise InputError(
                f"A class label is text or a whole number, but row {row} of y has {brief(label)}."
            )
    classes = sorted(set(column), key=lambda label: (isinstance(label, str), label))
    if not 2 <= len(classes) <= _MOST_CLASSES:
        raise InputError(f"y needs from 2 to {_MOST_CLASSES:,} classes, and has {len(classes):,}.")
    if twice := [each for each in classes if not isinstance(each, str) and str(each) in classes]:
        raise InputError(f"y has the label {twice[0]} both as a number and as text.")
    return classes


def _is_text(column: list[Any]) -> bool:
    """Refuse what may be numbers, with a stray "n/a" or written as "1,5" or "$3"."""
    present = {row: each for row, each in enumerate(column) if not _is_missing(each)}
    words = [row for row, each in present.items() if isinstance(each, str) and not _is_number(each)]
    if len(words) == len(present) and not any(map(_NUMERAL.fullmatch, present.values())):
        return bool(words)
    if words:
        raise InputError(
            f"y must be numbers, but row {words[0]} has {brief(column[words[0]])}. If these are "
            'class labels, pass loss="cross_entropy".'
        )
    return False


def one_hot(y: Any, classes: list[Any]) -> Array:
    """(rows, classes)."""
    column, place = _column(y), {label: index for index, label in enumerate(classes)}
    if not column:
        raise InputError(f"y must have one label for each row, and not be {brief(y)}.")
    if unknown := [label for label in column if label not in place]:
        raise InputError(f"{brief(unknown[0])} is not among the classes {brief(classes)}.")
    return np.eye(len(classes), dtype=np.float32)[[place[label] for label in column]]


def _column(y: Any) -> list[Any] | None:
    """As plain values; None if y is not one column."""
    cells = np.asarray(y.tolist() if hasattr(y, "tolist") else y, object)
    if cells.ndim == 0 or cells.shape[1:] not in ((), (1,)):
        return None
    return [each.item() if isinstance(each, np.generic) else each for each in cells.ravel()]


def _is_missing(label: Any) -> bool:
    """An empty cell, None, or NaN and NA as numpy and pandas have them."""
    if isinstance(label, str):
        return not label.strip()
    return str(label) in ("None", "nan", "<NA>")


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
