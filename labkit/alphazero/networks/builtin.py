"""The built-in networks. Each maps encoded states to policy logits and the mover's values."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fusion

from labkit.alphazero.networks.encoding import Encoding
from labkit.alphazero.networks.symmetric import Symmetric, TiedLinear
from labkit.alphazero.settings import NetworkSettings
from labkit.alphazero.sizes import require_for_network
from labkit.core.memory import Array
from labkit.games import DotsAndBoxes


class FeedForward(nn.Module):
    """Layers of (Linear, BatchNorm if asked for, ReLU), and one Linear for both heads."""

    def __init__(self, inputs: int, actions: int, hidden: Sequence[int], batch_norm: bool) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in pairwise([inputs, *hidden]):
            layers.append(nn.Linear(before, after))
            if batch_norm:
                layers.append(nn.BatchNorm1d(after))
            layers.append(nn.ReLU(inplace=True))
        self.body = nn.Sequential(*layers)
        self.heads = nn.Linear(hidden[-1], actions + 1)

    def forward(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, ...) to logits (batch, actions) and values (batch,)."""
        heads = self.heads(self.body(encoded.flatten(1)))
        return heads[:, :-1], heads[:, -1].contiguous().tanh()


def _convolution(before: int, after: int, size: int) -> list[nn.Module]:
    return [nn.Conv2d(before, after, size, padding=size // 2), nn.BatchNorm2d(after)]


class DualRes(nn.Module):
    """A residual tower under a policy head and a value head (Silver and others, 2017).

    `planes` (channels, height, width) says where each input goes: it indexes the flattened
    encoding with a 0 and a 1 appended.
    """

    planes: Tensor

    def __init__(self, planes: Array, actions: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.register_buffer("planes", torch.from_numpy(planes), persistent=False)
        channels, cells = settings.channels, math.prod(planes.shape[1:])
        block, head = settings.res_kernel_size, settings.heads_kernel_size
        value_inputs = settings.value_head_channels * cells
        value_hidden = max(value_inputs // 2, 1)
        self.stem = nn.Sequential(
            *_convolution(len(planes), channels, settings.conv_kernel_size), nn.ReLU()
        )
        self.blocks = nn.ModuleList(
            nn.Sequential(
                *_convolution(channels, channels, block),
                nn.ReLU(inplace=True),
                *_convolution(channels, channels, block),
            )
            for _ in range(settings.residual_blocks)
        )
        self.policy = nn.Sequential(
            *_convolution(channels, settings.policy_head_channels, head),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(settings.policy_head_channels * cells, actions),
        )
        self.value = nn.Sequential(
            *_convolution(channels, settings.value_head_channels, head),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(value_inputs, value_hidden),
            nn.ReLU(),
            nn.Linear(value_hidden, 1),
        )

    def forward(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, ...) to logits (batch, actions) and values (batch,)."""
        flat = encoded.flatten(1)
        padded = torch.cat([flat, torch.zeros_like(flat[:, :1]), torch.ones_like(flat[:, :1])], 1)
        hidden = self.stem(padded[:, self.planes].contiguous(memory_format=torch.channels_last))
        for block in self.blocks:
            hidden = (block(hidden) + hidden).relu_()
        return self.policy(hidden), self.value(hidden)[:, 0].tanh()


def build(settings: NetworkSettings, encoding: Encoding) -> nn.Module:
    """A fresh network, with Xavier-normal weights and biases of 0.01."""
    require_for_network(settings, encoding)
    with torch.random.fork_rng(devices=[]):  # layers draw from the global generator
        network = _design(settings, encoding)
    generator = torch.Generator().manual_seed(settings.seed)
    for layer in network.modules():
        if isinstance(layer, TiedLinear):
            nn.init.normal_(layer.weight, std=math.sqrt(2 / sum(layer.shape)), generator=generator)
        elif isinstance(layer, nn.Linear | nn.Conv2d):
            nn.init.xavier_normal_(layer.weight, generator=generator)
        else:
            continue
        if layer.bias is not None:
            nn.init.constant_(layer.bias, 0.01)
    return network


def _design(settings: NetworkSettings, encoding: Encoding) -> nn.Module:
    game, hidden = encoding.referee.game, settings.hidden_layers
    if settings.network == "symmetric":
        return Symmetric(encoding.feature_turns, encoding.action_turns, hidden, encoding.scale)
    if settings.network == "feed_forward":
        return FeedForward(encoding.size, encoding.actions, hidden, settings.batch_norm)
    if isinstance(game, DotsAndBoxes) and encoding.is_built_in:
        return DualRes(game.planes, encoding.actions, settings)
    planes = np.arange(encoding.size).reshape(-1, *(1, *encoding.shape)[-2:])
    return DualRes(planes, encoding.actions, settings)


def speed_up(network: nn.Module) -> None:
    """Make a built-in network in eval mode quicker, and unfit for training."""
    if isinstance(network, Symmetric):
        tied = (layer for layer in network.layers if isinstance(layer, TiedLinear))
        network.layers = nn.ModuleList(layer.untied() for layer in tied)
    elif isinstance(network, FeedForward | DualRes):
        for layers in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
            _fold_batch_norms(layers)


def _fold_batch_norms(layers: nn.Sequential) -> None:
    for index in reversed(range(1, len(layers))):
        layer, norm = layers[index - 1], layers[index]
        if isinstance(layer, nn.Linear) and isinstance(norm, nn.BatchNorm1d):
            layers[index - 1] = fusion.fuse_linear_bn_eval(layer, norm)
        elif isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            layers[index - 1] = fusion.fuse_conv_bn_eval(layer, norm)
        else:
            continue
        del layers[index]
