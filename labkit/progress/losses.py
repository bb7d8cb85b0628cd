"""What the three heads are trained on."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from labkit.progress.clips import Batch
from labkit.progress.network import Outputs
from labkit.progress.settings import TrainerSettings
from labkit.progress.walks import to_bins


def _mean(values: Tensor, mask: np.ndarray) -> Tensor:
    """Over the masked positions; 0 if there are none."""
    return (values * torch.tensor(mask, device=values.device)).sum() / max(int(mask.sum()), 1)


def losses(found: Outputs, batch: Batch, pairs: int, settings: TrainerSettings) -> list[Tensor]:
    """Progress, success and preference. `batch` ends with `pairs` winners, then their losers."""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=found.progress.device)

    is_relative = settings.target == "relative_first_frame"
    if settings.loss == "bins":
        shares = tensor(to_bins(batch.progress, settings.bins, -float(is_relative)))
        errors = -(shares * found.logits.log_softmax(-1)).sum(-1)
    else:
        errors = (found.progress - tensor(batch.progress)).abs() ** (
            2 if settings.loss == "l2" else 1
        )

    # Late in a successful episode, but before its cutoff, no one knows whether it is done.
    reached = batch.progress.cumsum(1) if is_relative else batch.progress
    undone = batch.mask & ~batch.success & (reached < settings.min_success)
    doubts = functional.binary_cross_entropy_with_logits(
        found.success, tensor(batch.success), reduction="none"
    )
    success = (_mean(doubts, batch.mask & batch.success) + _mean(doubts, undone)) / 2  # balanced

    rows = np.arange(len(batch.mask) - 2 * pairs, len(batch.mask))
    winners, losers = found.preference[rows, batch.mask[rows].sum(1) - 1].view(2, pairs)
    preference = functional.softplus(losers - winners).sum() / max(pairs, 1)
    return [_mean(errors, batch.progress_mask), success, preference]
