"""Fitting a function to a table of examples."""

import copy
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from labkit.core import memory
from labkit.core.errors import InputError, blaming, brief, checks_keywords, suggest, whole_number
from labkit.core.files import Saved
from labkit.neat.engine.nets import Nets
from labkit.neat.network import Network
from labkit.neat.problems import labels
from labkit.neat.problems.problem import Problem, Scores
from labkit.neat.problems.tables import as_numbers, as_table, by_names, check_places

CPPN_ACTIVATIONS = ("tanh", "sin", "gauss", "identity")

_LEAST_CHANCE = 1e-7  # so that one row cannot make the cross-entropy infinite


def _cross_entropy(xp: Any, outputs: Any, targets: Any) -> Any:
    """The outputs are scaled to sum to 1, in case a run does not map them by a softmax."""
    chances = xp.maximum(outputs, _LEAST_CHANCE)
    chances = chances / chances.sum(axis=0, keepdims=True)
    return -(targets * xp.log(chances)).sum(axis=0).mean(axis=0)


# Of outputs and targets as (outputs, rows, genomes), in the namespace `xp`: numpy or jax.numpy.
_LOSSES: dict[str, Callable[[Any, Any, Any], Any]] = {
    "mse": lambda xp, outputs, targets: ((outputs - targets) ** 2).mean(axis=(0, 1)),
    "rmse": lambda xp, outputs, targets: xp.sqrt(((outputs - targets) ** 2).mean(axis=(0, 1))),
    "mae": lambda xp, outputs, targets: abs(outputs - targets).mean(axis=(0, 1)),
    "mape": lambda xp, outputs, targets: abs((outputs - targets) / targets).mean(axis=(0, 1)),
    "cross_entropy": _cross_entropy,
}


@dataclass(frozen=True)
class _Kernel:
    loss: str

    def __call__(self, nets: Nets, data: Any, key: Array, samples: int) -> Scores:
        x, y = (table[..., None] for table in data)
        return Scores(-_LOSSES[self.loss](jnp, nets(x), y))


class FunctionFit(Problem, saved_as="function_fit"):
    """Fit y (rows, outputs) from x (rows, inputs): arrays or DataFrames, whose names are kept.

    y: numbers, or a class label for each row. Text is read as labels, and so are whole numbers
        with loss="cross_entropy". Each class then has an output, and those pass a softmax.
        Otherwise the outputs pass a sigmoid when all targets are 0 or 1.
    loss: "mse", "rmse", "mae", "mape" or "cross_entropy". The fitness is minus the loss. By
        default it is the cross-entropy for labels, and else "mse".
    held_out: rows that evolution never sees, as a pair (x, y) or as a share of the rows. They
        become the attribute `held_out`, which is a `FunctionFit` too.
    """

    held_out: "FunctionFit | None" = None
    classes: list[Any] | None = None  # the labels, in the order of the outputs
    image_shape: tuple[int, int] | None = None

    @checks_keywords
    def __init__(self, x: Any, y: Any, *, loss: str | None = None, held_out: Any = None) -> None:
        if loss is not None and (not isinstance(loss, str) or loss not in _LOSSES):
            raise InputError(f"There is no loss {brief(loss)}. {suggest(str(loss), _LOSSES)}")
        inputs, self.input_names = as_table("x", x)
        self.classes = labels.classes_in(y, are_labels=loss == "cross_entropy")
        self.loss = loss or ("cross_entropy" if self.classes else "mse")
        self.kernel = _Kernel(self.loss)
        targets, names = self._targets(y)
        _check_aligned(x, y, len(inputs), len(targets))
        for name in set(self.input_names) & set(names):
            column = inputs[:, self.input_names.index(name)]
            if np.array_equal(column, targets[:, names.index(name)]):
                raise InputError(f"x and y share the column {name!r}. Drop it from x.")
        self.output_names = [f"{n} out" if n in self.input_names else n for n in names]
        self.is_binary = bool(np.isin(targets, (0, 1)).all())
        self.output = "sigmoid" if self.is_binary else "identity"
        if self.classes or self.loss == "cross_entropy":
            self.output = "softmax"
        if isinstance(held_out, tuple | list) and len(held_out) == 2:
            self._hold_out(*self._other_rows(held_out[0], held_out[1], names))
        elif held_out is not None:
            is_held = _held_rows(held_out, targets if self.is_binary else targets[:, :0])
            self._hold_out(inputs[is_held], targets[is_held])
            inputs, targets = inputs[~is_held], targets[~is_held]
        self._take_rows(inputs, targets)

    def _targets(self, y: Any) -> tuple[Any, list[str]]:
        """As (rows, outputs), with the outputs' names."""
        if self.classes:
            targets, names = labels.one_hot(y, self.classes), [*map(str, self.classes)]
        else:
            targets, names = as_table("y", y)
        if self.loss == "mape" and not targets.all():
            raise InputError('loss="mape" divides by the targets, and one of them is 0.')
        are_chances = targets.min() >= 0 and np.allclose(targets.sum(axis=1), 1, atol=1e-3)
        if self.loss == "cross_entropy" and not are_chances:
            raise InputError(
                'loss="cross_entropy" needs a label for each row, or rows of chances that sum to 1.'
            )
        return targets, names

    def _other_rows(self, x: Any, y: Any, target_names: list[str]) -> tuple[Any, Any]:
        """More examples, with their columns in the order of this problem's."""
        try:
            inputs, _ = as_table("x", by_names(x, self.input_names))
            targets, _ = self._targets(y if self.classes else by_names(y, target_names))
            _check_aligned(x, y, len(inputs), len(targets))
        except InputError as error:
            raise InputError(f"In held_out: {error}") from None
        wanted = len(self.input_names), len(self.output_names)
        if (inputs.shape[1], targets.shape[1]) != wanted:
            raise InputError(
                f"held_out has {inputs.shape[1]} inputs and {targets.shape[1]} outputs, but the "
                f"other rows have {wanted[0]} and {wanted[1]}."
            )
        return inputs, targets

    def _take_rows(self, x: Any, y: Any) -> None:
        self.x, self.y = x, y
        self.batch, self.known_inputs = len(x), x
        self.data = jnp.asarray(x.T), jnp.asarray(y.T)

    def _hold_out(self, x: Any, y: Any) -> None:
        self.held_out = copy.copy(self)
        self.held_out._take_rows(x, y)

    @classmethod
    def xor(cls) -> Self:
        """The four cases of exclusive or."""
        return cls.parity(2)

    @classmethod
    @checks_keywords
    def parity(cls, bits: int = 3) -> Self:
        """Whether an odd number of the inputs is 1, in every case."""
        x = np.array([*itertools.product((0, 1), repeat=whole_number("bits", bits, 1, 16))])
        return cls(x, x.sum(axis=1) % 2)

    @classmethod
    @checks_keywords
    def of(
        cls,
        function: Callable[..., Any],
        bounds: Sequence[tuple[float, float]],
        *,
        points: int = 100,
        grid: bool = False,
        seed: int = 0,
        loss: str = "mse",
    ) -> Self:
        """`function(x0, x1, ...)` at random points within a (low, high) for each input.

        With `grid` the points are evenly spaced, and `points` is their number along each input.
        """
        ends = np.atleast_2d(as_numbers("bounds", bounds, float))
        points = whole_number("points", points, 1)
        if ends.shape[1:] != (2,) or not np.isfinite(ends).all():
            raise InputError(f"bounds must be a (low, high) for each input, not {brief(bounds)}.")
        memory.require(100.0 * len(ends) * points ** (len(ends) if grid else 1), "So many points")
        if grid:
            x = np.array([*itertools.product(*(np.linspace(a, b, points) for a, b in ends))])
        else:
            rng = np.random.default_rng(whole_number("seed", seed))
            x = rng.uniform(ends[:, 0], ends[:, 1], (points, len(ends)))
        with blaming("The function"):
            y = [function(*row) for row in x.tolist()]
        return cls(x, y, loss=loss)

    @classmethod
    @checks_keywords
    def image(cls, pixels: Any, *, loss: str = "mse") -> Self:
        """A picture for a CPPN to draw from x, y and the radius r.

        pixels: (height, width) or (height, width, 3), from 0 to 1 or as bytes.
        """
        values = as_numbers("pixels", pixels) / (255 if np.asarray(pixels).dtype == np.uint8 else 1)
        is_picture = values.ndim >= 2 and values.shape[2:] in ((), (3,))
        if not is_picture or not np.all(abs(values - 0.5) <= 0.5):
            raise InputError(
                f"pixels must be (height, width) or (height, width, 3), from 0 to 1. Their "
                f"shape is {values.shape}, and their greatest {values.max(initial=0):g}."
            )
        height, width = values.shape[:2]
        problem = cls(
            pixel_coordinates(height, width), values.reshape(height * width, -1), loss=loss
        )
        channels = ["red", "green", "blue"] if values.ndim > 2 else ["light"]
        return problem._named(["x", "y", "r"], channels, [height, width])

    def _named(self, inputs: list[str], outputs: list[str], image_shape: list[int] | None) -> Self:
        self.input_names, self.output_names = inputs, outputs
        if image_shape:
            self.image_shape = image_shape[0], image_shape[1]
            self.output, self.activations = "sigmoid", CPPN_ACTIVATIONS
        return self

    def _check_outputs(self, network: Network) -> None:
        if len(network.output_names) != len(self.output_names):
            raise InputError(
                f"The network has the outputs {brief(list(network.output_names))}, but this "
                f"problem has {brief(self.output_names)}. To test it on other rows, give those to "
                "its own problem as held_out=(x, y)."
            )
        check_places("The network has", network.output_names, self.output_names)

    def _outputs(self, network: Network) -> Any:
        check_places("The network has", network.input_names, self.input_names)
        self._check_outputs(network)
        return network(self.x)

    def fitness(self, network: Network) -> float:
        """A network's fitness on this problem's rows."""
        with np.errstate(all="ignore"):
            return -float(_LOSSES[self.loss](np, self._outputs(network).T, self.y.T))

    def accuracy(self, network: Network) -> float:
        """The share of rows whose class is right, or whose outputs are all within a half."""
        outputs = self._outputs(network)
        if self.output == "softmax":
            return float((outputs.argmax(axis=1) == self.y.argmax(axis=1)).mean())
        return float((np.abs(outputs - self.y) < 0.5).all(axis=1).mean())

    def predict(self, network: Network, x: Any) -> Any:
        """The likeliest label for each row of x. With no classes, the network's outputs."""
        self._check_outputs(network)
        return self.action(network(x))

    def action(self, outputs: Any) -> Any:
        """With classes, the likeliest one's label."""
        if self.classes is None:
            return outputs
        if len(bad := np.flatnonzero(np.isnan(outputs).any(axis=-1))):
            raise InputError(f"Row {bad[0]} has no label: its outputs are NaN. Is an input NaN?")
        return np.array(self.classes, object)[outputs.argmax(axis=-1)]

    def dump(self, saved: Saved) -> dict[str, Any]:
        """The examples go into the file."""
        saved.arrays |= {"problem.x": self.x, "problem.y": self.y}
        if self.held_out:
            saved.arrays |= {"held_out.x": self.held_out.x, "held_out.y": self.held_out.y}
        named = [list(self.input_names), list(self.output_names), self.image_shape]
        return {"loss": self.loss, "named": named, "classes": self.classes, "output": self.output}

    @classmethod
    def restore(cls, data: dict[str, Any], saved: Saved) -> Self:
        """What `dump` stored."""
        problem = cls(saved.arrays["problem.x"], saved.arrays["problem.y"], loss=data["loss"])
        problem.classes, problem.output = data.get("classes"), data.get("output", problem.output)
        problem._named(*data["named"])
        if rows := saved.group("held_out"):
            problem._hold_out(rows["x"], rows["y"])
        return problem

    def __repr__(self) -> str:
        rows, inputs = self.x.shape
        return f"<FunctionFit of {rows:,} rows, {inputs} in and {self.y.shape[1]} out>"


def _check_aligned(x: Any, y: Any, x_rows: int, y_rows: int) -> None:
    if x_rows != y_rows:
        raise InputError(f"x has {x_rows:,} rows and y has {y_rows:,}. They must match.")
    if hasattr(x, "iloc") and hasattr(y, "iloc") and not x.index.equals(y.index):
        raise InputError("x and y have different indices. Align them, or pass their .values.")


def _held_rows(share: Any, classes: Any) -> Any:
    """A mask of random rows, the same each time. Equal rows of `classes` keep their proportion.

    No class is held out whole.
    """
    count = len(classes)
    if not isinstance(share, float | np.floating) or not 0 < share < 1:
        raise InputError(
            f"held_out must be a pair (x, y), or a share between 0 and 1, not {brief(share)}."
        )
    held = round(share * count)
    by_class = np.lexsort([np.random.default_rng(0).random(count), *classes.T])
    evenly = ((np.arange(held) + 0.5) * count / held).astype(int)
    is_held = np.isin(np.arange(count), by_class[evenly])
    for members in map(np.flatnonzero, classes.T):
        if is_held[members].all():
            is_held[members[:1]] = False
    if held == count or not is_held.any():
        raise InputError(f"held_out={share} of {count:,} rows leaves one side with none.")
    return is_held


def pixel_coordinates(height: int, width: int) -> Any:
    """(pixels, 3): x and y from -1 to 1, and the radius, row by row from the top."""
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(1, -1, height))
    return np.stack([x, y, np.hypot(x, y)], axis=-1).reshape(-1, 3)
