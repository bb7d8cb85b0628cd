"""A small causal transformer over an instruction and frames."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from labkit.progress.settings import TrainerSettings


class Outputs(NamedTuple):
    """Each is (clips, length), and depends only on the instruction and the frames so far."""

    progress: Tensor
    success: Tensor  # a logit
    preference: Tensor  # of two clips, the first is better with the chance sigmoid(difference)
    logits: Tensor  # (clips, length, bins or 1), of progress


class _Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.look = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """(clips, tokens, width), to the same."""
        query, key, value = (
            self.look(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        seen = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        tokens = tokens + self.mix(seen.transpose(1, 2).flatten(2))
        result: Tensor = tokens + self.think(tokens)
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
        self.low = -1.0 if settings.target == "relative_first_frame" else 0.0
        for name, size in (("frame", frame_size), ("task", task_size)):
            self.register_buffer(f"{name}_mean", torch.zeros(size))
            self.register_buffer(f"{name}_scale", torch.ones(size))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.frame, self.task = nn.Linear(frame_size, width), nn.Linear(task_size, 2 * width)
            self.position = nn.Parameter(0.02 * torch.randn(settings.clip_length, width))
            blocks = (_Block(width, settings.heads) for _ in range(settings.layers))
            self.blocks = nn.Sequential(*blocks, nn.LayerNorm(width))
            self.heads = nn.ModuleList(
                nn.Sequential(
                    nn.Linear(width, width // 2 + 1), nn.ReLU(), nn.Linear(width // 2 + 1, size)
                )
                for size in (self.bins, 1, 1)
            )

    def forward(self, frames: Tensor, tasks: Tensor, noise: Tensor | None = None) -> Outputs:
        """Of `frames` (clips, length, features) under `tasks` (clips, features)."""
        seen = self.frame((frames - self.frame_mean) / self.frame_scale)
        seen = seen if noise is None else seen + noise
        token, gain = self.task((tasks - self.task_mean) / self.task_scale)[:, None].chunk(2, -1)
        seen = seen * (1 + gain) + token + self.position[: frames.shape[1]]
        hidden = self.blocks(torch.cat([token, seen], 1))[:, 1:]
        logits, success, preference = (head(hidden) for head in self.heads)
        share = logits[..., 0].sigmoid()
        if self.bins > 1:
            share = logits.softmax(-1) @ torch.linspace(0, 1, self.bins, device=logits.device)
        return Outputs(
            self.low + (1 - self.low) * share, success[..., 0], preference[..., 0], logits
        )
