"""The errors that labkit raises, and the helpers that word them."""

import inspect
import operator
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import wraps
from importlib import import_module
from numbers import Real
from types import ModuleType
from typing import Any, TypeVar, cast

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


class LabkitError(Exception):
    """The base of every error that labkit raises on purpose."""


class InputError(LabkitError, ValueError):
    """A value, a file or a piece of user code that labkit cannot accept."""


class ArgumentError(InputError, TypeError):
    """An argument that the function does not have."""


class TooLargeError(LabkitError, ValueError):
    """Work that was refused because it would not fit."""


class MissingPackageError(LabkitError, ImportError):
    """An optional dependency is not installed, or does not work."""


_short = reprlib.Repr()
_short.maxstring = _short.maxother = 120
_short.maxlist = _short.maxtuple = 30


def brief(thing: object) -> str:
    """A repr short enough for a message."""
    return _short.repr(thing)


def suggest(name: str, known: Iterable[str], aliases: Mapping[str, str] | None = None) -> str:
    """The tail of a message about a wrong name: the nearest one, and all that are accepted."""
    names = sorted(known)
    meanings = {each.lower(): each for each in names} | dict(aliases or {})
    nearest = [meanings[each] for each in get_close_matches(name.lower(), meanings, n=1)]
    nearest = nearest or [word for word in name.lower().split("_") if word in names]
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{hint}Accepted: {', '.join(names)}."


def check_keywords(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse a keyword that `owner` does not know, and suggest the nearest."""
    for keyword in given:
        if keyword not in known:
            accepted = suggest(keyword, known) if known else "It takes none."
            raise ArgumentError(f"{owner} has no argument {keyword!r}. {accepted}")


def checks_keywords(function: FunctionT) -> FunctionT:
    """Decorates a public function or `__init__`, so that a wrong keyword suggests the right one."""
    known = set(inspect.signature(function).parameters) - {"self", "cls"}
    name = function.__qualname__.removesuffix(".__init__").rpartition(".")[2]

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        check_keywords(name, keywords, known)
        return function(*arguments, **keywords)

    return cast(FunctionT, checked)


def whole_number(name: str, value: Any, low: int = 0, high: int | None = None) -> int:
    """`value` as an int, which must lie from `low` to `high`. 1e5 counts as whole."""
    try:
        is_whole_float = isinstance(value, float) and value.is_integer()
        number = int(value) if is_whole_float else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {span}, not {brief(value)}.")
    return number


def duration(seconds: Any) -> float:
    """The argument `seconds`, which must be a number of at least 0."""
    if not (isinstance(seconds, Real) and float(seconds) >= 0):
        raise InputError(f"seconds must be a number of at least 0, not {brief(seconds)}.")
    return float(seconds)


def require_methods(thing: object, noun: str, methods: Sequence[str]) -> None:
    """Raise unless `thing` is an instance with all that makes a `noun`."""
    if isinstance(thing, type):
        raise InputError(f"{thing.__name__} is a class. Pass a {noun}: {thing.__name__}().")
    if missing := [name for name in methods if not callable(getattr(thing, name, None))]:
        raise InputError(
            f"{brief(thing)} is not a {noun}: it has no {', '.join(missing)}. "
            f"A {noun} has the methods {', '.join(methods)}."
        )


@contextmanager
def blaming(who: str) -> Iterator[None]:
    """Around a user's code, so that its errors say whose they are."""
    try:
        yield
    except LabkitError:
        raise
    except Exception as error:
        raise InputError(f"{who} raised {type(error).__name__}: {error}") from error


def optional_import(module: str, *, purpose: str, packages: str) -> ModuleType:
    """Import `module`. If it is missing, say which packages bring it; if it is broken, say how."""
    try:
        return import_module(module)
    except Exception as error:
        missing = str(error.name).partition(".")[0] if type(error) is ModuleNotFoundError else None
        if missing in (module.partition(".")[0], *packages.split()):
            words = f"{purpose} needs {missing}. Install it with: pip install {packages}"
        else:
            fault = f"{type(error).__name__}: {error}"
            words = f"{purpose} needs {module}, which is installed but fails to import. {fault}"
        raise MissingPackageError(words) from error
