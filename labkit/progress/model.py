"""A trained reward model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from labkit.core.devices import threads
from labkit.core.errors import InputError, checks_keywords
from labkit.core.memory import Array
from labkit.progress.calibration import Calibration
from labkit.progress.data.encoders import Encoder, encode_frames, encode_task
from labkit.progress.data.episode import Episode
from labkit.progress.network import Network
from labkit.progress.settings import TrainerSettings
from labkit.progress.walks import thin

_CHUNK = 512  # frames that are scored together


class Scores(NamedTuple):
    """Each is (frames,)."""

    progress: Array
    success: Array  # the chance that the task is done
    preference: Array  # higher for the better of two attempts at one task


class RewardModel:
    """Scores each frame of an episode of any length, from that frame and those before it.

    Without a `calibration`, the chance of success is the head's own, which tends to be too high.
    """

    def __init__(
        self,
        network: Network,
        settings: TrainerSettings,
        encoder: Encoder,
        text_encoder: Encoder,
        calibration: Calibration | None = None,
    ) -> None:
        self.network, self.settings, self.calibration = network, settings, calibration
        self.encoder, self.text_encoder = encoder, text_encoder
        self._device, self._tasks = str(network.frame_mean.device), dict[str, torch.Tensor]()

    def predict(self, frames: Any, task: str) -> Array:
        """Progress at each of `frames`, which are whatever an `Episode` takes."""
        return self.score(frames, task).progress

    def score(self, frames: Any, task: str) -> Scores:
        """All three heads at each of `frames`."""
        return self.score_rows(self.features(Episode(frames, task)), task)

    @checks_keywords
    def features(
        self, episode: Episode, indices: Sequence[int] | None = None, *, cache: bool = True
    ) -> Array:
        """What the network sees of an episode's frames, by default of all."""
        with episode.named():
            episode.check(least=1)
            chosen = range(len(episode)) if indices is None else indices
            rows = encode_frames(self.encoder, episode, chosen, self._device, cache=cache)
            if rows.shape[1] != (size := len(self.network.frame_mean)):
                kind = "rows have" if episode.has_rows else "images give"
                raise InputError(
                    f"its {kind} {rows.shape[1]} features, and the model takes {size}."
                )
        return rows

    def score_rows(self, rows: Array, task: str, first: int = 0) -> Scores:
        """Scores from frame `first` on. Each frame ends its own history, thinned to a clip."""
        progress, logits, preference = self.heads(rows, task, first)
        if self.calibration:
            logits = self.calibration.scale * logits + self.calibration.shift
        return Scores(*torch.stack([progress, logits.sigmoid(), preference]).double().numpy())

    def heads(self, rows: Array, task: str, first: int = 0) -> torch.Tensor:
        """(3, frames): as `score_rows`, but success is the head's own logit."""
        if task not in self._tasks:
            self._tasks[task] = torch.tensor(encode_task(self.text_encoder, task, self._device))
        parts = []
        for start in range(first, len(rows), _CHUNK):
            lengths = np.arange(start, min(start + _CHUNK, len(rows))) + 1
            positions, real = thin(lengths, self.settings.clip_length)
            tasks = self._tasks[task].expand(len(positions), -1)
            with torch.inference_mode(), threads(1):
                progress, success, preference, _ = self.network(
                    torch.tensor(rows[positions]), tasks
                )
            if self.settings.is_relative:
                progress = progress.cumsum(1)
            heads = torch.stack([progress, success, preference]).cpu()
            parts.append(heads[:, np.arange(len(real)), real.sum(1) - 1])
        return torch.cat(parts, 1)

    def __repr__(self) -> str:
        count = sum(each.numel() for each in self.network.parameters())
        return f"<RewardModel of {count:,} weights>"
