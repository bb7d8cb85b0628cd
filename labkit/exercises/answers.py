"""Reading an answer, which may be made of lists, NumPy arrays or tensors, and comparing it."""

import copy
import math
from collections.abc import Callable, Iterator
from numbers import Number
from typing import Any

from labkit.core.errors import brief

_TOLERANCE = 1e-5  # an answer may be in single precision


class UnansweredError(Exception):
    """The dots are still there."""


class WrongAnswerError(Exception):
    """Its message says what is wrong."""


def plain(answer: Any) -> Any:
    """`answer` with its arrays, tensors and other sequences as lists and Python's numbers."""
    if answer is None or answer is ...:
        raise UnansweredError
    if hasattr(answer, "tolist") and not isinstance(answer, type):
        answer = answer.tolist()
    if isinstance(answer, dict):
        return {name: plain(each) for name, each in answer.items()}
    if isinstance(answer, list | tuple | range | Iterator):
        return [plain(each) for each in answer]
    return answer


def ask(function: Callable[..., Any], *arguments: Any) -> Any:
    """What the learner's function gives. It gets copies, which it may change."""
    return plain(function(*copy.deepcopy(arguments)))


def _alone(given: Any) -> Any:
    """An array of one number counts as that number."""
    while isinstance(given, list) and len(given) == 1:
        (given,) = given
    return given


def number(given: Any) -> float:
    """A plain answer that has to be one number."""
    value: Any = _alone(given)
    if not isinstance(value, Number):
        raise WrongAnswerError(f"the answer should be one number, not {brief(given)}.")
    return float(value)  # type: ignore[arg-type]


def agrees(given: Any, wanted: Any) -> bool:
    """Whether a plain answer is the `wanted` number, or list of numbers."""
    if isinstance(wanted, list):
        is_as_long = isinstance(given, list) and len(given) == len(wanted)
        return is_as_long and all(map(agrees, given, wanted))
    if not isinstance(_alone(given), Number):
        return False
    return math.isclose(number(given), wanted, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE / 10)


def written(value: Any, digits: int = 3) -> str:
    """A plain answer for a message, with so many decimals if it is a number."""
    return f"{value:.{digits}f}" if isinstance(value, int | float) else brief(value)
