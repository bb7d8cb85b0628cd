"""DQN's network: two hidden layers in one flat vector, with its gradient written out.

The network is so small that autograd and a stock optimiser would take most of the time.
"""

import re
import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from labkit.core.jit import kernel
from labkit.core.memory import Array
from labkit.search.systems import Observation

_BUCKETS = 64


class Encoder(NamedTuple):
    """Truths and numbers are inputs as they are. Text, and what is not in `names`, is hashed."""

    names: list[str]
    buckets: int

    @classmethod
    def of(cls, first: Observation) -> "Encoder":
        """For a model whose initial state has this observation."""
        names = [name for name, value in first if not isinstance(value, str)]
        return cls(names, _BUCKETS * (len(names) < len(first) or not names))

    @property
    def size(self) -> int:
        """The number of inputs."""
        return len(self.names) + self.buckets

    def __call__(self, observation: Observation) -> Array:
        """(size,)"""
        row = np.zeros(self.size, np.float32)
        for name, value in observation:
            if name in self.names and not isinstance(value, str):
                row[self.names.index(name)] = value
            elif self.buckets:
                for place, word in enumerate(re.findall(r"\w+|\S", str(value))):
                    code = zlib.crc32(f"{name} {place} {word}".encode())
                    row[len(self.names) + code % self.buckets] += 1 if code >> 31 else -1
        return row


class Network:
    """`layers` are views of `flat`: a weight (outputs, inputs) and a bias (outputs,) for each."""

    def __init__(self, sizes: Sequence[int], flat: Tensor | None = None) -> None:
        self.sizes = list(sizes)
        counts = [n for inputs, outputs in pairwise(sizes) for n in (inputs * outputs, outputs)]
        self.flat = torch.zeros(sum(counts)) if flat is None else flat
        parts = torch.split(self.flat, counts)
        self.layers = [
            (w.view(len(b), -1), b) for w, b in zip(parts[::2], parts[1::2], strict=True)
        ]
        self.array, self.biases = self.flat.numpy(), [bias.numpy() for _, bias in self.layers]
        self._transposed = [(weight.T, bias) for weight, bias in self.layers]

    def randomise(self, seed: int) -> None:
        """As `torch.nn.Linear` starts."""
        chance = torch.Generator().manual_seed(seed)
        for weight, bias in self.layers:
            for part in (weight, bias):
                part.uniform_(-(weight.shape[1] ** -0.5), weight.shape[1] ** -0.5, generator=chance)

    def widened(self, outputs: int) -> "Network":
        """A copy with more outputs, whose weights are zero."""
        wider = Network([*self.sizes[:-1], outputs])
        for old, new in zip(self.layers, wider.layers, strict=True):
            for source, target in zip(old, new, strict=True):
                target[: len(source)] = source
        return wider

    def forward(self, inputs: Tensor) -> list[Tensor]:
        """The input (rows, inputs), each hidden layer after its ReLU, and Q (rows, actions)."""
        layers = [inputs]
        for weight, bias in self._transposed[:-1]:
            layers.append(torch.addmm(bias, layers[-1], weight).relu_())
        weight, bias = self._transposed[-1]
        return [*layers, torch.addmm(bias, layers[-1], weight)]

    def backward(self, layers: list[Tensor], slope: Tensor, gradient: "Network") -> None:
        """From `forward`'s layers and the loss's slope at Q, fill in `gradient`."""
        np.sum(slope.numpy(), 0, out=gradient.biases[-1])
        for index in reversed(range(len(self.layers))):
            torch.mm(slope.T, layers[index], out=gradient.layers[index][0])
            if index:
                slope = torch.mm(slope, self.layers[index][0])
                _through_relu(slope.numpy(), layers[index].numpy(), gradient.biases[index - 1])


@kernel
def _through_relu(slope: Array, layer: Array, bias_slope: Array) -> None:
    """Zero `slope` (rows, units) where `layer` is off, and sum its rows into `bias_slope`."""
    bias_slope[:] = 0
    for row in range(len(slope)):
        for unit in range(len(bias_slope)):
            slope[row, unit] *= np.float32(layer[row, unit] > 0)
            bias_slope[unit] += slope[row, unit]


@kernel
def adam(
    weights: Array,
    gradient: Array,
    mean: Array,
    square: Array,
    count: int,
    rate: float,
    clip: float,
) -> None:
    """The `count`-th step of Adam (Kingma and Ba, 2015), on `clip` times the flat gradient."""
    pace, scale = np.float32(rate / (1 - 0.9**count)), np.float32(clip)
    unbias = np.float32((1 - 0.999**count) ** -0.5)
    for i in range(len(weights)):
        slope = scale * gradient[i]
        first = mean[i] + np.float32(0.1) * (slope - mean[i])
        second = square[i] + np.float32(0.001) * (slope * slope - square[i])
        weights[i] -= pace * first / (unbias * np.sqrt(second) + np.float32(1e-8))
        # An idle weight's moments would decay into subnormal numbers, which are slow.
        mean[i] = first if abs(first) > np.float32(1e-30) else np.float32(0)
        square[i] = second if second > np.float32(1e-30) else np.float32(0)
