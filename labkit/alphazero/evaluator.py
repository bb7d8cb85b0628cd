"""A network as the evaluator of a search."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from labkit.alphazero.model import Model, Weights, ask
from labkit.alphazero.networks import speed_up
from labkit.core import devices, random
from labkit.core.jit import kernel
from labkit.core.memory import Array
from labkit.games.protocol import State

# BLAS sums the rows of smaller batches in another order. From this size up a row's answer is the
# same in any batch, which lets one search of self-play be built again on its own.
_LEAST_BATCH = 4


@kernel
def _turn(
    encoded: Array, turns: Array, salt: int, stream: Array, chosen: Array, turned: Array
) -> None:
    """Show each state under a symmetry that its own features and `salt` pick.

    encoded, turned: (batch, features); turns: (symmetries, features); chosen: (batch,).
    """
    for i in range(len(encoded)):
        features, key = encoded[i], 0
        for f in range(len(features)):
            key += (features[f] > 0) * (f * f * f + 1)
        random.start(stream, salt, 0, key)
        chosen[i] = random.below(stream, len(turns))
        order = turns[chosen[i]]
        for f in range(len(features)):
            turned[i, f] = features[np.uint64(order[f])]


@kernel
def _turn_back(turned: Array, turns: Array, chosen: Array, priors: Array) -> None:
    """turned, priors: (batch, actions); turns: (symmetries, actions); chosen: (batch,)."""
    for i in range(len(priors)):
        order = turns[chosen[i]]
        for action in range(len(order)):
            priors[i, action] = turned[i, np.uint64(order[action])]


class NetEvaluator:
    """States to priors (batch, num_actions) and the movers' values (batch,).

    The same state always gets the same answer. On the CPU it computes on one thread.
    """

    def __init__(
        self, model: Model, weights: Weights, device: torch.device, iteration: int
    ) -> None:
        self._model, self.weights, self._device, self.iteration = model, weights, device, iteration

    def __reduce__(self) -> tuple[Any, ...]:
        return NetEvaluator, (self._model, self.weights, self._device, self.iteration)

    @cached_property
    def network(self) -> nn.Module:
        """The network, made ready for inference."""
        network = self._model.network(self.weights, self._device)
        speed_up(network)
        return network

    def __call__(self, states: Sequence[State]) -> tuple[Array, Array]:
        """Evaluate a batch."""
        encoding, batch = self._model.encoding, len(states)
        encoded = encoding(states)
        if batch < _LEAST_BATCH:
            encoded = np.pad(encoded, ((0, _LEAST_BATCH - batch), (0, 0)))
        if not self._model.needs_turns:
            priors, values = self.answer(encoded)
            return priors[:batch], values[:batch]
        turned, chosen = np.empty_like(encoded), np.empty(len(encoded), np.int64)
        _turn(encoded, encoding.feature_turns, self.iteration, random.new_stream(), chosen, turned)
        policies, values = self.answer(turned)
        _turn_back(policies, encoding.action_turns, chosen, priors := np.empty_like(policies))
        return priors[:batch], values[:batch]

    def answer(self, encoded: Array) -> tuple[Array, Array]:
        """The network's own share of the work: from (batch, features) to policies and values."""
        encoding, network = self._model.encoding, self.network
        with devices.threads(1), torch.inference_mode():
            inputs = torch.from_numpy(encoded.reshape(-1, *encoding.shape)).to(self._device)
            logits, values = ask(network, inputs, encoding.actions)
            return logits.softmax(1).cpu().numpy(), values.clamp(-1, 1).cpu().numpy()
