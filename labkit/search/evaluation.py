"""Calls a user's evaluator, and checks its answer before any of it reaches a tree."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from labkit.core import interrupts
from labkit.core.errors import InputError, blaming, brief
from labkit.core.memory import Array
from labkit.games.protocol import Action, State

Evaluator: TypeAlias = Callable[[Sequence[State]], tuple[Any, Any]]

_CONTRACT = (
    "An evaluator returns (priors, values): priors as an array (batch, num_actions) or one "
    "{action: prior} for each state, and values as an array (batch,) for the player to move."
)


class Evaluation(NamedTuple):
    """A checked answer."""

    priors: Array  # (batch, num_actions), or (batch, most legal moves) if `by_slot`
    values: Array  # (batch,), for the mover
    by_slot: bool


def _numbers(name: str, thing: Any) -> Array:
    try:
        if hasattr(thing, "detach"):  # a torch tensor, perhaps on a GPU or in half precision
            thing = thing.detach().double().cpu().numpy()
        return np.array(thing, float, order="C")
    except (TypeError, ValueError, RuntimeError):
        raise InputError(
            f"The evaluator's {name} are not an array of numbers: {brief(thing)}. {_CONTRACT}"
        ) from None


def _by_slot(priors: Sequence[Mapping[Action, Any]], legal: list[list[Action]]) -> list[list[Any]]:
    width = max(map(len, legal))
    for given, actions in zip(priors, legal, strict=True):
        if given and {type(key) is str for key in given}.isdisjoint(
            type(a) is str for a in actions
        ):
            raise InputError(
                f"The evaluator's priors have the keys {brief(list(given))}, but the legal actions "
                f"are {brief(actions)}. Key them by action, not by name."
            )
    return [
        [given.get(action, 0.0) for action in actions] + [0.0] * (width - len(actions))
        for given, actions in zip(priors, legal, strict=True)
    ]


def _check_range(
    name: str, numbers: Array, low: float, high: float, states: Sequence[State]
) -> None:
    if low <= numbers.min() and numbers.max() <= high:  # NaN fails both
        return
    place = tuple(np.argwhere(~((low <= numbers) & (numbers <= high)))[0])
    found = "NaN" if math.isnan(numbers[place]) else f"{numbers[place]:g}"
    expected = "from -1 to 1" if low else "finite and not negative: probabilities, not logits"
    raise InputError(
        f"The evaluator gave {found} among the {name} for state {place[0]} of its batch:\n"
        f"{brief(states[int(place[0])])}\nIts {name} must be {expected}."
    )


def evaluate(
    evaluator: Evaluator,
    states: Sequence[State],
    legal: Callable[[], list[list[Action]]],
    num_actions: int | None,
) -> Evaluation:
    """Ask about `states`. `legal` gives their legal actions, and is called only if need be."""
    batch = len(states)
    with blaming("The evaluator"), interrupts.allowed():
        answer = evaluator(states[:])
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise InputError(f"The evaluator gave {brief(answer)}. {_CONTRACT}")
    priors, values = answer
    by_slot = isinstance(priors, list | tuple) and all(isinstance(p, Mapping) for p in priors)
    if by_slot and len(priors) != batch:
        raise InputError(f"The evaluator gave {len(priors)} priors for {batch} states. {_CONTRACT}")
    priors = _numbers("priors", _by_slot(priors, legal()) if by_slot else priors)
    values = _numbers("values", values)
    width = None if by_slot else num_actions
    if priors.ndim != 2 or priors.shape != (batch, width or priors.shape[1]) or not priors.size:
        expected = f"({batch}, {width or 'num_actions'})"
        raise InputError(
            f"The evaluator's priors have shape {priors.shape}, not {expected}. {_CONTRACT}"
        )
    if values.shape != (batch,):
        raise InputError(
            f"The evaluator's values have shape {values.shape}, not ({batch},). {_CONTRACT}"
        )
    _check_range("priors", priors, 0.0, 1e300, states)
    _check_range("values", values, -1.000001, 1.000001, states)
    return Evaluation(priors, values, by_slot)
