"""Users' arrays and DataFrames, as checked tables of float32."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labkit.core.errors import InputError, brief
from labkit.core.memory import Array


def as_numbers(name: str, thing: Any, kind: Any = np.float32) -> Array:
    """`thing` as an array, or an error that names the column which is not numbers."""
    try:
        if hasattr(thing, "detach"):
            thing = thing.detach().cpu()
        if hasattr(thing, "to_numpy") and hasattr(thing, "isna"):
            thing = thing.astype("float64").to_numpy()
        if np.ma.isMaskedArray(thing):
            thing = np.ma.filled(thing.astype(float), np.nan)
        if np.iscomplexobj(thing):
            raise TypeError
        with np.errstate(over="ignore"):
            return np.array(thing, kind)
    except (TypeError, ValueError, OverflowError):
        kinds = dict(thing.dtypes) if hasattr(thing, "columns") else {}
        bad = [column for column, kind in kinds.items() if kind.kind not in "biuf"]
        which = f"Its column {bad[0]!r} holds {kinds[bad[0]]}." if bad else f"It is {brief(thing)}."
        raise InputError(f"{name} must be numbers, in rows of one length. {which}") from None


def as_table(name: str, thing: Any) -> tuple[Array, list[str]]:
    """Finite data as (rows, columns), and a name for each column."""
    table = as_numbers(name, thing)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or not table.size:
        raise InputError(f"{name} must have the shape (rows, columns), not {table.shape}.")
    given = getattr(thing, "columns", [getattr(thing, "name", None)])
    is_named = all(isinstance(each, str) for each in given) and len(set(given)) == table.shape[1]
    names = list(given) if is_named else default_names(name, table.shape[1])
    if len(bad := np.argwhere(~np.isfinite(table))):
        row, column = bad[0]
        is_nan = np.isnan(table[row, column])
        what = "NaN" if is_nan else "an infinite number, or one beyond float32,"
        raise InputError(
            f"{name} has {what} in row {row}, column {names[column]!r}, and {len(bad):,} such "
            "cells in all. Drop or fill them first."
        )
    exact = as_numbers(name, thing, float).reshape(table.shape)[:1000]
    for column, title in enumerate(names):
        if 2 * len(np.unique(table[:1000, column])) < len(np.unique(exact[:, column].round(9))):
            raise InputError(
                f"{name}'s column {title!r} varies too little for its size: networks compute in "
                "float32, where its values are mostly equal. Subtract its mean first."
            )
    return table, names


def default_names(letter: str, count: int) -> list[str]:
    """x0, x1 and so on, or the letter alone."""
    return [letter] if count == 1 else [f"{letter}{i}" for i in range(count)]


def by_names(table: Any, names: Sequence[str]) -> Any:
    """A DataFrame or Series that has these `names` is read by them. All else stays as it is."""
    labels = set(getattr(table, "columns", table.index)) if hasattr(table, "iloc") else set()
    if not labels & set(names):
        return table
    if missing := [name for name in names if name not in labels]:
        raise InputError(f"The table has no {missing[0]!r}. It needs {', '.join(names)}.")
    return table[list(names)]


def check_places(whose: str, own: Sequence[str], wanted: Sequence[str]) -> None:
    """Refuse a network's inputs, or its outputs, if a problem has one of them in another place."""
    places = {name: place for place, name in enumerate(wanted)}
    if any(places.get(name, place) != place for place, name in enumerate(own)):
        raise InputError(
            f"{whose} {brief(list(own))} in that order, but this problem has {brief(list(wanted))}."
        )


def as_rows(x: Any, names: Sequence[str]) -> tuple[Array, bool]:
    """A network's input as (rows, inputs), and whether it was a single row."""
    rows = as_numbers("x", by_names(x, names))
    if rows.ndim < 2 and len(names) == 1:
        return rows.reshape(-1, 1), rows.ndim == 0
    if rows.ndim not in (1, 2) or rows.shape[-1] != len(names):
        raise InputError(
            f"x must have the shape (rows, {len(names)}) or ({len(names)},), not {rows.shape}."
        )
    return np.atleast_2d(rows), rows.ndim == 1
