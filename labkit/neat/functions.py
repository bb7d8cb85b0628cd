"""Activations, aggregations and output functions.

Each is written once, against a namespace `xp`: jax.numpy in a generation, numpy in a `Network`,
and stand-ins for floats, sympy and torch. So an export cannot differ from what was scored.
For speed, `scalar.py` has shortcuts for the commonest on floats, and tests compare the two.
"""

import math
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

from labkit.core.errors import suggest

TINY = 1e-7  # 1/x and log stay this far from their pole
MAX_EXPONENT = 30.0
SPREAD_FLOOR = 1e-6  # added to a normalising node's spread


def _sigmoid(xp: Any, z: Any) -> Any:
    """1 / (1 + exp(-z)), in a form that cannot overflow. LaTeX has a sign of its own for it."""
    return xp.sigmoid(z) if hasattr(xp, "sigmoid") else (1 + xp.tanh(z / 2)) / 2


def _elu(xp: Any, z: Any, alpha: float) -> Any:
    return xp.maximum(z, 0.0) + alpha * (xp.exp(xp.minimum(z, 0.0)) - 1)


Activation: TypeAlias = Callable[[Any, Any], Any]

# Those of neat-python's that labkit has no equal of. Several share only their name with ours.
NEAT_PYTHON_ACTIVATIONS: dict[str, Activation] = {
    "sigmoid_5x": lambda xp, z: _sigmoid(xp, 5 * z),
    "tanh_2.5x": lambda xp, z: xp.tanh(2.5 * z),
    "sin_5x": lambda xp, z: xp.sin(xp.minimum(xp.maximum(5 * z, -60.0), 60.0)),
    "gauss_narrow": lambda xp, z: xp.exp(-5 * z * z),
    "exp_60": lambda xp, z: xp.exp(xp.minimum(z, 60.0)),
    "softplus": lambda xp, z: xp.log(1 + xp.exp(xp.minimum(5 * z, 60.0))) / 5,
    "elu": lambda xp, z: _elu(xp, z, 1.0),
    "selu": lambda xp, z: 1.0507009873554805 * _elu(xp, z, 1.6732632423543772),
    "lelu": lambda xp, z: xp.maximum(z, 0.005 * z),
    "clamped": lambda xp, z: xp.minimum(xp.maximum(z, -1.0), 1.0),
    "inv": lambda xp, z: z / xp.maximum(z * z, 1e-30),
    "hat": lambda xp, z: xp.maximum(1 - xp.abs(z), 0.0),
    "square": lambda xp, z: z * z,
    "cube": lambda xp, z: z * z * z,
}


class _Activations(dict[str, Activation]):
    """Lists labkit's own. A look-up by name finds neat-python's too."""

    def __missing__(self, name: str) -> Activation:
        return NEAT_PYTHON_ACTIVATIONS[name]


_OWN: dict[str, Activation] = {
    "identity": lambda xp, z: z,
    "sigmoid": _sigmoid,
    "steep_sigmoid": lambda xp, z: _sigmoid(xp, 4.9 * z),  # Stanley and Miikkulainen's (2002)
    "scaled_sigmoid": lambda xp, z: 3 * _sigmoid(xp, z),
    "tanh": lambda xp, z: xp.tanh(z),
    "scaled_tanh": lambda xp, z: 3 * xp.tanh(z),
    "sin": lambda xp, z: xp.sin(z),
    "gauss": lambda xp, z: xp.exp(-z * z),
    "relu": lambda xp, z: xp.maximum(z, 0.0),
    "leaky_relu": lambda xp, z: xp.maximum(z, 0.01 * z),
    "inverse": lambda xp, z: 1 / xp.where(z < 0, xp.minimum(z, -TINY), xp.maximum(z, TINY)),
    "log": lambda xp, z: xp.log(xp.maximum(z, TINY)),
    "exp": lambda xp, z: xp.exp(xp.minimum(z, MAX_EXPONENT)),
    "abs": lambda xp, z: xp.abs(z),
}
ACTIVATIONS = _Activations(_OWN)
ACTIVATION_NAMES = (*ACTIVATIONS, *NEAT_PYTHON_ACTIVATIONS)


def _largest(xp: Any, fold: Any, count: Any) -> Any:
    most, least = fold(xp.maximum, -math.inf), fold(xp.minimum, math.inf)
    return xp.where(most + least < 0, least, most)


# `fold(combine, neutral)` reduces a node's `count` weighted inputs. With none, it aggregates to 0.
AGGREGATIONS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "sum": lambda xp, fold, count: fold(xp.add, 0),
    "product": lambda xp, fold, count: fold(xp.multiply, 1),
    "max": lambda xp, fold, count: fold(xp.maximum, -math.inf),
    "min": lambda xp, fold, count: fold(xp.minimum, math.inf),
    "largest": _largest,
    "mean": lambda xp, fold, count: fold(xp.add, 0) / count,
}


def check_function(name: Any, known: Collection[str]) -> None:
    """Refuse an unknown name, as a validator of settings does."""
    if str(name) not in known:
        raise ValueError(f"there is no {name!r}. {suggest(str(name), known)}".rstrip("."))


def map_outputs(xp: Any, name: str, outputs: list[Any]) -> list[Any]:
    """The output function, over a list with an entry for each output."""
    if name != "softmax":
        return [ACTIVATIONS[name](xp, output) for output in outputs]
    return [1 / sum(ACTIVATIONS["exp"](xp, other - own) for other in outputs) for own in outputs]


def measure(xp: Any, values: Any, kind: str | None) -> tuple[Any, Any]:
    """The centre and spread along axis 0, without NaN: mean and deviation, or least and range.

    What never varies gets a spread of 1. Its rounding errors would be magnified a million times.
    """
    least, most = xp.nanmin(values, axis=0), xp.nanmax(values, axis=0)
    varies = most - least > 1e-5 * xp.maximum(xp.abs(most), 1)
    if kind == "range":
        return least, xp.where(varies, most - least, 1)
    return xp.nanmean(values, axis=0), xp.where(varies, xp.nanstd(values, axis=0), 1)


def normalised(z: Any, centre: Any, spread: Any) -> Any:
    """`z` against the statistics that were measured for it."""
    return (z - centre) / (spread + SPREAD_FLOOR)
