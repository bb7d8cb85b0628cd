"""Activations, aggregations and output functions.

Each is written once, against a namespace `xp`: jax.numpy in a generation, numpy in a `Network`,
and stand-ins for sympy and torch in exports. So an export cannot differ from what was scored.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

TINY = 1e-7  # 1/x and log stay this far from their pole
MOST_EXPONENT = 30.0
SPREAD_FLOOR = 1e-6  # added to a normalising node's spread

Function = Callable[[Any, Any], Any]


def _sigmoid(xp: Any, z: Any) -> Any:
    """1 / (1 + exp(-z)), in a form that cannot overflow. LaTeX has a sign of its own for it."""
    return xp.sigmoid(z) if hasattr(xp, "sigmoid") else (1 + xp.tanh(z / 2)) / 2


ACTIVATIONS: dict[str, Function] = {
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
    "exp": lambda xp, z: xp.exp(xp.minimum(z, MOST_EXPONENT)),
    "abs": lambda xp, z: xp.abs(z),
}


class Folds(NamedTuple):
    """Ways to fold a node's weighted inputs, of which there is at least one."""

    sum: Callable[[], Any]
    product: Callable[[], Any]
    max: Callable[[], Any]
    min: Callable[[], Any]
    size: Callable[[], Any]


# A node with no incoming link aggregates to 0, whatever its function.
AGGREGATIONS: dict[str, Function] = {
    "sum": lambda xp, folds: folds.sum(),
    "product": lambda xp, folds: folds.product(),
    "max": lambda xp, folds: folds.max(),
    "min": lambda xp, folds: folds.min(),
    "largest": lambda xp, folds: xp.where(folds.max() + folds.min() < 0, folds.min(), folds.max()),
    "mean": lambda xp, folds: folds.sum() / folds.size(),
}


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
