"""A progress reward model, trained in the manner of Robometer and ReWiND.

No one labels progress. A clip is a walk over an episode's frames, and its targets follow from where
in the episode each frame lies (`walks.py`). At each position of a clip the network has three heads:

    p   how far along the task is
    s   the logit of the task being done
    u   a score that is higher for the better of two clips

One step lowers L = 10 L_progress + L_success + L_preference on a fresh batch.
"""

import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from labkit.core.errors import LabkitError
from labkit.core.memory import Array
from labkit.progress.clips import Batch
from labkit.progress.data.dataset import Subset
from labkit.progress.network import Network, Outputs
from labkit.progress.sampler import ProgressSampler
from labkit.progress.settings import TrainerSettings
from labkit.progress.walks import to_bins

PROGRESS_WEIGHT = 10.0  # a squared error is small beside a cross-entropy
WARM_UP = 50  # updates, over which the learning rate rises


class Learner:
    """The network that is trained, its optimiser, and the running mean of it that users get."""

    def __init__(self, network: Network) -> None:
        self.network, self.weights = network, list(network.parameters())
        self.average = copy.deepcopy(network).requires_grad_(False)
        self.optimiser = torch.optim.AdamW(self.weights, fused=self.weights[0].device.type != "mps")


def train_step(
    learner: Learner, data: Subset, settings: TrainerSettings, step: int, rng: np.random.Generator
) -> tuple[float, float, float, float]:
    """One update. Returns the three losses, and the mean error in progress."""
    batch = draw_batch(data.sampler, settings, rng)
    noise = settings.noise * rng.standard_normal((*batch.mask.shape, settings.width), np.float32)
    outputs = learner.network(*data.inputs(batch), torch.from_numpy(noise))
    progress = progress_loss(outputs, batch, settings)
    success = success_loss(outputs, batch, settings)
    preference = preference_loss(outputs, batch, settings)
    loss = PROGRESS_WEIGHT * progress + success + preference
    descend(learner, loss, settings.learning_rate * min(step / WARM_UP, 1))
    update_average(learner, step, settings.ema_steps)
    return progress.item(), success.item(), preference.item(), mean_error(outputs, batch)


def draw_batch(
    sampler: ProgressSampler, settings: TrainerSettings, rng: np.random.Generator
) -> Batch:
    """`batch_size` clips, then the winners of some preference pairs, and then their losers."""
    parts = [sampler.batch(settings.batch_size, rng=rng)]
    if settings.pairs and sampler.has_pairs:
        winners, losers, _ = sampler.pairs(settings.pairs, rng=rng)
        parts += [winners, losers]
    batch = Batch(*map(np.concatenate, zip(*parts, strict=True)))
    # Pairs teach no progress, so that `weights` alone says what that head sees.
    batch.progress_mask[settings.batch_size :] = False
    return batch


def progress_loss(outputs: Outputs, batch: Batch, settings: TrainerSettings) -> Tensor:
    """The mean of (p - target)^2, of |p - target|, or of the cross-entropy over bins."""
    p = outputs.progress
    if settings.loss == "l2":
        errors = (p - p.new_tensor(batch.progress)) ** 2
    elif settings.loss == "l1":
        errors = (p - p.new_tensor(batch.progress)).abs()
    else:
        shares = p.new_tensor(to_bins(batch.progress, settings.bins, settings.is_relative))
        errors = -(shares * outputs.logits.log_softmax(-1)).sum(-1)
    return masked_mean(errors, batch.progress_mask)


def success_loss(outputs: Outputs, batch: Batch, settings: TrainerSettings) -> Tensor:
    """The cross-entropy of s. Frames that are done, and those that are not, each weigh half.

    Where episodes run on after their task is done, late frames have no sure label. For those, a
    `min_success` under 1 teaches nothing from that progress until the cutoff.
    """
    s = outputs.success
    reached = batch.progress.cumsum(1) if settings.is_relative else batch.progress
    done = batch.mask & batch.success
    not_done = batch.mask & ~batch.success & (reached < settings.min_success)
    errors = binary_cross_entropy_with_logits(s, s.new_tensor(batch.success), reduction="none")
    return (masked_mean(errors, done) + masked_mean(errors, not_done)) / 2


def preference_loss(outputs: Outputs, batch: Batch, settings: TrainerSettings) -> Tensor:
    """The mean of -log sigmoid(u_winner - u_loser), at a clip's end (Bradley and Terry, 1952)."""
    rows = np.arange(settings.batch_size, len(batch.mask))
    ends, pairs = batch.mask[rows].sum(1) - 1, len(rows) // 2
    u_winner, u_loser = outputs.preference[rows, ends].view(2, pairs)
    return softplus(u_loser - u_winner).sum() / max(pairs, 1)


def descend(learner: Learner, loss: Tensor, learning_rate: float) -> None:
    """One step of AdamW down the gradient, clipped to a norm of 1."""
    if not loss.isfinite():
        raise LabkitError("The loss is not finite. Fork with a lower learning_rate.")
    learner.optimiser.zero_grad()
    torch.autograd.backward(loss)
    torch.nn.utils.clip_grad_norm_(learner.weights, 1.0, foreach=True)
    learner.optimiser.param_groups[0]["lr"] = learning_rate
    learner.optimiser.step()


@torch.no_grad()
def update_average(learner: Learner, step: int, ema_steps: int) -> None:
    """An exponential moving average of the weights, which forgets faster at first."""
    share = max(1 / ema_steps, 9 / (step + 8))
    for average, trained in zip(learner.average.parameters(), learner.weights, strict=True):
        average.lerp_(trained, share)


def masked_mean(values: Tensor, mask: Array) -> Tensor:
    """The mean where `mask` holds, or 0 if that is nowhere."""
    return (values * values.new_tensor(mask)).sum() / max(int(mask.sum()), 1)


def mean_error(outputs: Outputs, batch: Batch) -> float:
    """The mean of |p - target| where progress is known, or NaN if that is nowhere."""
    errors = np.abs(outputs.progress.numpy(force=True) - batch.progress)[batch.progress_mask]
    return float(errors.mean()) if len(errors) else np.nan
