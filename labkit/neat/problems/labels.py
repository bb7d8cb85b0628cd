"""Class labels as targets: a column for each class, which is 1 in that class's rows."""

from typing import Any

import numpy as np

from labkit.core.errors import InputError, brief
from labkit.core.memory import Array

_MOST_CLASSES = 1000


def classes_in(y: Any, *, are_labels: bool) -> list[Any] | None:
    """The distinct labels of one column, sorted. None unless it is text, or `are_labels` says so.

    A column of numbers with a stray "n/a" in it is not text.
    """
    column = _column(y)
    if column is None:
        return None
    present = (each for each in column if not _is_missing(each))
    is_text = all(isinstance(each, str) and not _is_number(each) for each in present)
    if not are_labels and not (is_text and any(isinstance(each, str) for each in column)):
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
    return classes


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
    """None, or NaN and NA as numpy and pandas have them."""
    return not isinstance(label, str) and str(label) in ("None", "nan", "<NA>")


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
