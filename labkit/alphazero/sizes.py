"""Refusing a network or an iteration that cannot fit in memory. Each estimate is a lower bound."""

import math
from itertools import pairwise

from labkit.alphazero.networks.encoding import Encoding
from labkit.alphazero.settings import AlphaZeroSettings, NetworkSettings
from labkit.core import memory

_FLOAT = 4  # bytes
_BLOCK = 10_000  # bytes in the modules of a residual block


def _cells(encoding: Encoding) -> int:
    return math.prod(encoding.shape[-2:])


def _tower_weights(settings: NetworkSettings, encoding: Encoding) -> int:
    channels, cells = settings.channels, _cells(encoding)
    policy, value = settings.policy_head_channels, settings.value_head_channels
    stem = channels * settings.conv_kernel_size**2
    blocks = 2 * settings.residual_blocks * (channels * settings.res_kernel_size) ** 2
    heads = channels * (policy + value) * settings.heads_kernel_size**2
    return stem + blocks + heads + policy * cells * encoding.actions + (value * cells) ** 2 // 2


def require_for_network(settings: NetworkSettings, encoding: Encoding) -> None:
    """A weight is held at least three times: in the design, in the run, and in a net that plays."""
    if settings.network == "dual_res":
        size = 3 * _FLOAT * _tower_weights(settings, encoding) + _BLOCK * settings.residual_blocks
        advice = "Lower residual_blocks, channels, or the sizes of its kernels and heads."
    else:
        widths = [encoding.size, *settings.hidden_layers, encoding.actions]
        size = 3 * _FLOAT * sum(before * after for before, after in pairwise(widths))
        advice = "Lower hidden_layers."
    memory.require(size, "This network", advice)


def require_for_iteration(settings: AlphaZeroSettings, encoding: Encoding, on_cpu: bool) -> None:
    """Its examples, one or more from each game; and a batch, if that is trained `on_cpu`."""
    example = encoding.size + encoding.actions
    memory.require(_FLOAT * example * settings.games, "An iteration's examples", "Lower games.")
    if on_cpu:
        tower = (2 * settings.residual_blocks + 1) * settings.channels * _cells(encoding)
        hidden = {"dual_res": tower, "custom": 0}.get(settings.network, sum(settings.hidden_layers))
        size = _FLOAT * (example + hidden) * settings.batch_size
        memory.require(size, "A training batch", "Lower batch_size.")
