"""Training: batches from the replay window, under random symmetries, through Adam."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.adamw import adamw

from labkit.alphazero.model import Model, Weights, as_arrays, ask
from labkit.alphazero.replay import Replay
from labkit.alphazero.settings import AlphaZeroSettings
from labkit.core import devices, interrupts
from labkit.core.errors import LabkitError
from labkit.core.memory import Array
from labkit.core.workers import Work

_WARM_UP = 50  # batches over which a falling rate first rises
_SMALL = 100_000  # parameters; below it more threads gain nothing, and crawl on a busy machine
_MOST_HELD_OUT = 4096  # examples that are scored


class Learning(NamedTuple):
    """Where the optimiser stands."""

    weights: Weights
    first_moments: Weights  # Adam's, by parameter; none before the first batch
    second_moments: Weights
    batches: int


def losses(logits: Tensor, values: Tensor, policies: Tensor, targets: Tensor) -> Tensor:
    """The policy's cross-entropy and the value's squared error, as means: shape (2,)."""
    log_priors = logits.log_softmax(1).clamp(min=-1e4)  # a network may mask moves with -inf
    policy_loss = -(policies * log_priors).sum() / len(logits)
    return torch.stack([policy_loss, nn.functional.mse_loss(values, targets)])


def learning_rate(settings: AlphaZeroSettings, batch: int) -> float:
    """The rate for batch number `batch` of the whole run, counting from 1."""
    if settings.slowdown is None:
        return settings.learning_rate
    return settings.learning_rate * min(batch / _WARM_UP, 1) / (1 + batch / settings.slowdown)


class Learner:
    """One iteration's training. It works on copies, so dropping it halfway loses nothing else."""

    def __init__(
        self,
        model: Model,
        learning: Learning,
        playing: Weights,
        replay: Replay,
        settings: AlphaZeroSettings,
        device: torch.device,
        seed: int,
    ) -> None:
        self._encoding, self._replay, self._settings = model.encoding, replay, settings
        self._device, self._generator = device, np.random.default_rng(seed)
        self._network = model.network(learning.weights, device).train()
        self._mean = model.network(playing, device)
        self._parameters = {n: p for n, p in self._network.named_parameters() if p.requires_grad}
        size = sum(parameter.numel() for parameter in self._parameters.values())
        small = size < _SMALL and settings.network in ("symmetric", "feed_forward")
        self._threads = 1 if small else torch.get_num_threads()
        self._moments = [
            {
                name: self._tensor(saved[name]).clone() if saved else torch.zeros_like(parameter)
                for name, parameter in self._parameters.items()
            }
            for saved in (learning.first_moments, learning.second_moments)
        ]
        self._batches = learning.batches
        self._counts = {
            n: torch.tensor(float(self._batches), device=device) for n in self._parameters
        }
        means, latest = self._mean.state_dict(), self._network.state_dict()
        self._pairs = [(means[name], latest[name]) for name in means]
        self._examples = [*map(self._tensor, (replay.encoded, replay.policies, replay.values))]
        turns = self._encoding.feature_turns, self._encoding.action_turns
        self._turns = [*map(self._tensor, turns)] if model.needs_turns else []
        self.losses: list[list[float]] = []  # of each batch so far: policy, value

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """A user's layers, such as dropout, can only draw from torch's global generators."""
        if self._settings.network != "custom":
            yield
            return
        on_gpu, seed = self._device.type == "cuda", int(self._generator.integers(2**62))
        with torch.random.fork_rng(devices=[self._device] * on_gpu):
            torch.default_generator.manual_seed(seed)
            if on_gpu:
                with torch.cuda.device(self._device):
                    torch.cuda.manual_seed(seed)
            yield

    def _losses(self, network: nn.Module, examples: Array) -> Tensor:
        """The two losses on some examples, each under a random symmetry."""
        encoding, rows = self._encoding, self._tensor(examples)
        inputs, policies, targets = (each.index_select(0, rows).float() for each in self._examples)
        if self._turns:
            picks = self._tensor(self._generator.integers(len(self._turns[0]), size=len(rows)))
            features, actions = (each.index_select(0, picks) for each in self._turns)
            inputs = inputs.gather(1, features)
            policies = torch.empty_like(policies).scatter_(1, actions, policies)
        with interrupts.allowed(), self._seeded():
            logits, values = ask(network, inputs.view(-1, *encoding.shape), encoding.actions)
        return losses(logits, values, policies, targets)

    def _update(self) -> None:
        settings, self._batches = self._settings, self._batches + 1
        used = {name: p for name, p in self._parameters.items() if p.grad is not None}
        if settings.gradient_limit is not None:
            nn.utils.clip_grad_norm_(used.values(), settings.gradient_limit)
        (adamw if settings.optimizer == "adamw" else adam)(
            [*used.values()],
            [p.grad for p in used.values() if p.grad is not None],
            [self._moments[0][name] for name in used],
            [self._moments[1][name] for name in used],
            max_exp_avg_sqs=[],
            state_steps=[self._counts[name] for name in used],
            fused=self._device.type in ("cpu", "cuda"),
            amsgrad=False,
            maximize=False,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            lr=learning_rate(settings, self._batches),
            weight_decay=settings.weight_decay,
        )
        # Early on the mean is over the last tenth of all batches, so that it doesn't lag.
        share = 1 / min(settings.averaging, 1 + self._batches / 10)
        for mean, latest in self._pairs:
            mean.lerp_(latest, share) if mean.is_floating_point() else mean.copy_(latest)

    def train(self) -> Work[None]:
        """Make the iteration's batches."""
        examples = self._replay.examples(held_out=False)
        for batch in range(1, self._settings.batches + 1):
            picks = self._generator.integers(len(examples), size=self._settings.batch_size)
            with devices.threads(self._threads), torch.enable_grad():
                self._network.zero_grad()
                both = self._losses(self._network, examples[picks])
                both.sum().backward()  # type: ignore[no-untyped-call]
            self.losses.append(both.tolist())
            self._check(sum(self.losses[-1]), f"The loss of batch {batch}")
            with devices.threads(self._threads), torch.no_grad():
                self._update()
            yield
        for name, weights in self._network.state_dict().items():
            self._check(float(weights.float().square().sum()), f"The network's {name}")

    def _check(self, number: float, what: str) -> None:
        if not math.isfinite(number):
            raise LabkitError(
                f"{what} turned {'NaN' if math.isnan(number) else 'infinite'}, so this iteration "
                "was dropped. The run and its checkpoint stay as they were before it. Go on with "
                f"a lower rate, such as fork(learning_rate={self._settings.learning_rate / 10:g}), "
                "or look for a division or logarithm in a network of your own."
            )

    def score_held_out(self) -> Work[tuple[float, float] | None]:
        """The playing network's losses on the newest games that it never trained on, if any."""
        examples, total = self._replay.examples(held_out=True)[-_MOST_HELD_OUT:], np.zeros(2)
        if not len(examples):
            return None
        for part in np.array_split(examples, -(-len(examples) // self._settings.batch_size)):
            with devices.threads(self._threads), torch.no_grad():
                total += self._losses(self._mean, part).cpu().numpy() * len(part) / len(examples)
            yield
        self._check(total.sum(), "The loss on held-out games")
        return float(total[0]), float(total[1])

    @property
    def learning(self) -> Learning:
        """Where the optimiser stands now."""
        first, second = map(as_arrays, self._moments)
        return Learning(as_arrays(self._network.state_dict()), first, second, self._batches)

    @property
    def playing(self) -> Weights:
        """The running mean of the weights, which is the network that plays."""
        return as_arrays(self._mean.state_dict())
