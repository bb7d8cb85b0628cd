"""A small causal transformer over an instruction and frames."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from labkit.core import memory
from labkit.core.memory import Array
from labkit.progress.settings import TrainerSettings


class Outputs(NamedTuple):
    """Each is (clips, length), and depends only on the instruction and the frames so far."""

    progress: Tensor
    success: Tensor  # a logit
    preference: Tensor  # of two clips, the first is better with the chance sigmoid(difference)
    logits: Tensor  # (clips, length, bins or 1), of progress


def require_memory(settings: TrainerSettings, frame_size: int) -> None:
    """Refuse a network, or a batch, that is too large to train."""
    width, layers, length = settings.width, settings.layers, settings.clip_length
    bins = settings.bins if settings.loss == "bins" else 1
    weights = width * (8 * width * layers + 2 * width + frame_size + length + bins)
    tokens = (settings.batch_size + 2 * settings.pairs) * (length + 1)
    activations = tokens * (16 * width * (layers + 1) + 3 * frame_size + 3 * bins)
    # A weight has a gradient, two moments and an average. A layer's modules take about 50 kB.
    size = 4 * (5 * weights + activations) + 50_000 * layers
    advice = "Lower width, layers, clip_length, batch_size or pairs."
    memory.require(size, "Training this model", advice)


def _mlp(inputs: int, hidden: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs)]


class _Block(nn.Module):
    """Causal self-attention and a feed-forward layer, each after a layer norm."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.projection = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), *_mlp(width, 2 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        """(clips, tokens, width), to the same."""
        query, key, value = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.projection(attended.transpose(1, 2).flatten(2))
        result: Tensor = x + self.feed_forward(x)
        return result


class Network(nn.Module):
    """The instruction is the first token, and also scales each frame's."""

    frame_mean: Tensor
    frame_scale: Tensor
    task_mean: Tensor
    task_scale: Tensor

    def __init__(self, frame_size: int, task_size: int, settings: TrainerSettings) -> None:
        super().__init__()
        width, self.bins = settings.width, settings.bins if settings.loss == "bins" else 1
        self.low = -1.0 if settings.is_relative else 0.0
        for name, size in (("frame", frame_size), ("task", task_size)):
            self.register_buffer(f"{name}_mean", torch.zeros(size))
            self.register_buffer(f"{name}_scale", torch.ones(size))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.frame, self.task = nn.Linear(frame_size, width), nn.Linear(task_size, 2 * width)
            self.position = nn.Parameter(0.02 * torch.randn(settings.clip_length, width))
            blocks = (_Block(width, settings.heads) for _ in range(settings.layers))
            self.blocks = nn.Sequential(*blocks, nn.LayerNorm(width))
            heads = (_mlp(width, width // 2 + 1, size) for size in (self.bins, 1, 1))
            self.heads = nn.ModuleList(nn.Sequential(*layers) for layers in heads)

    def standardise(self, frames: Array, tasks: Array) -> None:
        """Centre and scale all inputs by some examples, each (examples, features)."""
        # A feature that hardly varies is not blown up into noise. Instructions keep their angles.
        spread = frames.std(0, dtype=float)
        floor = 0.05 * np.median(spread[spread > 1e-7]) if spread.max() > 1e-7 else 1
        self.frame_mean[:] = torch.tensor(frames.mean(0, dtype=float))
        self.frame_scale[:] = torch.tensor(np.maximum(spread, floor))
        self.task_mean[:] = torch.tensor(tasks.mean(0))
        self.task_scale[:] = float(tasks.var(0).mean() ** 0.5) or 1.0

    def forward(self, frames: Tensor, tasks: Tensor, noise: Tensor | None = None) -> Outputs:
        """Of `frames` (clips, length, features) under `tasks` (clips, features), on any device."""
        device = self.position.device
        x = self.frame((frames.to(device) - self.frame_mean) / self.frame_scale)
        if noise is not None:
            x = x + noise.to(device)
        task = self.task((tasks.to(device) - self.task_mean) / self.task_scale)
        token, gain = task[:, None].chunk(2, -1)
        x = x * (1 + gain) + token + self.position[: frames.shape[1]]
        hidden = self.blocks(torch.cat([token, x], 1))[:, 1:]
        logits, success, preference = (head(hidden) for head in self.heads)
        if self.bins > 1:
            share = logits.softmax(-1) @ torch.linspace(0, 1, self.bins, device=device)
        else:
            share = logits[..., 0].sigmoid()
        progress = self.low + (1 - self.low) * share
        return Outputs(progress, success[..., 0], preference[..., 0], logits)
