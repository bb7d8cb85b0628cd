"""Trains a reward model on a sampler's clips."""

import copy
import json
import math
import warnings
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from labkit.core.devices import choose_device, threads
from labkit.core.errors import InputError, LabkitError
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.core.run import Run, as_columns, from_columns
from labkit.progress.clips import Batch
from labkit.progress.encoders import DINO, Encoder, check_encoder, encode_task
from labkit.progress.episode import Episode, check_episodes, wording
from labkit.progress.evaluation import Evaluation, evaluate
from labkit.progress.features import Features
from labkit.progress.losses import losses
from labkit.progress.model import RewardModel
from labkit.progress.network import Network, Outputs
from labkit.progress.sampler import ProgressSampler
from labkit.progress.settings import SamplerSettings, TrainerSettings
from labkit.progress.walks import STRATEGIES

_WARM_UP = 50  # updates, over which the learning rate rises
_VALIDATION_CLIPS = 256
_ENCODERS = ("encoder", "text_encoder")
_MOMENTS = ("exp_avg", "exp_avg_sq")
_PROGRESS = 10.0  # its loss's weight, since a squared error is small beside a cross-entropy


class Update(NamedTuple):
    """One step. `error` is progress's mean absolute error, on its batch."""

    step: int
    progress_loss: float
    success_loss: float
    preference_loss: float
    error: float
    held_out_error: float  # on fixed clips of all four kinds; NaN between validations


def _hold_out(episodes: Sequence[Episode], share: float, seed: int) -> list[int]:
    """That share of each task's episodes of each quality, but never all."""
    groups, chance = defaultdict(list), np.random.default_rng([seed, 2])
    for index, episode in enumerate(episodes):
        groups[wording(episode.task), episode.quality].append(index)
    counts = (min(math.ceil(share * len(each) - 1e-9), len(each) - 1) for each in groups.values())
    drawn = (
        chance.permutation(each)[:count]
        for each, count in zip(groups.values(), counts, strict=True)
    )
    return sorted(int(index) for each in drawn for index in each)


def _checksum(episodes: Sequence[Episode]) -> int:
    """Of what they are called, and of the last frame of an array. Video may be encoded anew."""
    total = 0
    for each in episodes:
        file = getattr(getattr(each.frames, "path", None), "name", "")
        total = zlib.crc32(
            json.dumps([each.task, each.name, each.quality, len(each), file]).encode(), total
        )
        if isinstance(each.frames, np.ndarray):
            total = zlib.crc32(each.frames[-1].astype(np.float32).round(2).tobytes(), total)
    return total


class _Data:
    """Episodes as features, and the numbers of those that train and those held out."""

    def __init__(self, episodes: list[Episode], features: Features, held: list[int]) -> None:
        self.episodes, self.features, self.held = episodes, features, held
        self.training = sorted(set(range(len(episodes))) - set(held))

    def sampler(
        self, numbers: list[int], settings: TrainerSettings, **changes: Any
    ) -> ProgressSampler:
        """A sampler of some episodes."""
        own = settings.model_dump(include=set(SamplerSettings.model_fields)) | changes
        episodes = [self.features.episodes[number] for number in numbers]
        absent = {each.source for each in self.episodes} - {each.source for each in episodes}
        own["cutoffs"] = {
            name: cutoff for name, cutoff in own["cutoffs"].items() if name not in absent
        }
        return ProgressSampler(episodes, **own)


class ProgressTrainer(Run[TrainerSettings, Update]):
    """One step is one update, on a batch of clips and of preference pairs.

    `encoder` turns images into features, and `text_encoder` instructions. Each is the name of a
    transformers model, or a function from a batch to rows.
    """

    kind = "progress"
    unit = "update"
    _settings_model = TrainerSettings

    def __init__(
        self,
        episodes: Sequence[Episode],
        *,
        encoder: Encoder = DINO,
        text_encoder: Encoder = "auto",
        device: str = "auto",
        **settings: Any,
    ) -> None:
        super().__init__(settings)
        self._encoders = [
            check_encoder("encoder", encoder),
            check_encoder("text_encoder", text_encoder),
        ]
        self._device, self._updates = choose_device("device", device), list[Update]()
        listed = check_episodes(episodes)
        data = self._take(listed, _hold_out(listed, self._settings.held_out, self._settings.seed))
        if self._settings.held_out and not data.held:
            warnings.warn(
                "No episode is held out, as no task has two of one quality.", stacklevel=2
            )
        if not any(each.is_success or each.partial_success for each in listed):
            warnings.warn(
                "No episode is successful, so there is no progress to learn.", stacklevel=2
            )
        network = Network(data.features.rows.shape[1], self._tasks.shape[1], self._settings)
        chosen = data.training[:: len(data.training) // 1000 + 1]
        rows = np.concatenate([data.features.episodes[number].frames for number in chosen])
        # A feature that hardly varies is not blown up into noise. Instructions keep their angles.
        spread, tasks = rows.std(0, dtype=float), self._tasks.numpy()
        floor = 0.05 * np.median(spread[spread > 1e-7]) if spread.max() > 1e-7 else 1
        network.frame_mean[:] = torch.tensor(rows.mean(0, dtype=float))
        network.frame_scale[:] = torch.tensor(np.maximum(spread, floor))
        network.task_mean[:] = torch.tensor(tasks.mean(0))
        network.task_scale[:] = float(tasks.var(0).mean() ** 0.5) or 1.0
        self._equip(network, copy.deepcopy(network))

    def _take(self, episodes: list[Episode], held: list[int]) -> _Data:
        settings, device = self._settings, str(self._device)
        self._split = held, _checksum(episodes)
        features = Features(episodes, self._encoders[0], settings.max_frames, device)
        self._data: _Data | None = (data := _Data(episodes, features, held))
        self._retune()
        return data

    def _retune(self) -> None:
        if (data := self._data) is None:
            return
        self._sampler = data.sampler(data.training, self._settings)
        self._tasks, self._validation = self._encode(self._sampler), None
        if data.held:
            with warnings.catch_warnings(action="ignore"):
                sampler = data.sampler(
                    data.held, self._settings, weights=dict.fromkeys(STRATEGIES, 1)
                )
            self._validation = sampler.batch(_VALIDATION_CLIPS), self._encode(sampler)

    def _encode(self, sampler: ProgressSampler) -> torch.Tensor:
        rows = [encode_task(self._encoders[1], task, str(self._device)) for task in sampler.tasks]
        return torch.tensor(np.array(rows))

    def _equip(self, network: Network, average: Network) -> None:
        self._network = network.to(self._device)
        self._average = average.to(self._device).requires_grad_(False)
        self._weights = list(network.parameters()), list(average.parameters())
        self._optimiser = torch.optim.AdamW(self._weights[0], fused=self._device.type != "mps")

    @property
    def steps(self) -> int:
        """The number of updates."""
        return len(self._updates)

    @property
    def done(self) -> bool:
        """Never."""
        return False

    @property
    def _ends(self) -> bool:
        return False

    @property
    def can_step(self) -> bool:
        """False if it was loaded without its episodes."""
        return self._data is not None

    @property
    def model(self) -> RewardModel:
        """A copy of the model as it is now: the running average of the trained weights."""
        with self.lock:
            return RewardModel(copy.deepcopy(self._average), self._settings, *self._encoders)

    @property
    def held_out(self) -> list[Episode]:
        """The episodes that it does not train on."""
        data = self._at_hand()
        return [data.episodes[number] for number in data.held]

    def evaluate(self, episodes: Sequence[Episode] | None = None) -> Evaluation:
        """Put the model to the test, by default on the held-out episodes."""
        if episodes is None and not self.held_out:
            raise InputError("No episode is held out. Pass some: evaluate(episodes).")
        return evaluate(self.model, self.held_out if episodes is None else episodes)

    def _at_hand(self) -> _Data:
        if self._data is None:
            raise InputError(
                "This trainer was opened without its episodes, so only its model and history are "
                "there. To go on, pass them: labkit.load(path, episodes=...)."
            )
        return self._data

    def _forward(
        self,
        network: Network,
        batch: Batch,
        numbers: list[int],
        tasks: torch.Tensor,
        noise: Any = None,
    ) -> tuple[Outputs, float]:
        """The outputs, and their error."""
        rows = self._at_hand().features.gather(np.take(numbers, batch.episode), batch.indices)
        found = network(
            torch.from_numpy(rows).to(self._device), tasks[batch.task].to(self._device), noise
        )
        errors = np.abs(found.progress.detach().cpu().numpy() - batch.progress)[batch.progress_mask]
        return found, float(errors.mean()) if len(errors) else math.nan

    def _advance(self, limit: int) -> None:
        data, settings, step = self._at_hand(), self._settings, self.steps + 1
        chance = np.random.default_rng([settings.seed, 3, step])
        batches = [self._sampler.batch(settings.batch_size, chance=chance)]
        if pairs := settings.pairs * self._sampler.has_pairs:
            batches += self._sampler.pairs(pairs, chance=chance)[:2]
        batch = Batch(*map(np.concatenate, zip(*batches, strict=True)))
        # Pairs teach no progress, so that `weights` alone says what that head sees.
        taught = (np.arange(len(batch.mask)) < settings.batch_size)[:, None]
        noise = settings.noise * chance.standard_normal(
            (*batch.mask.shape, settings.width), np.float32
        )
        with threads(1), torch.enable_grad():
            given = torch.from_numpy(noise).to(self._device)
            batch = batch._replace(progress_mask=batch.progress_mask & taught)
            found, error = self._forward(self._network, batch, data.training, self._tasks, given)
            progress, success, preference = losses(found, batch, pairs, settings)
            if not math.isfinite((total := _PROGRESS * progress + success + preference).item()):
                raise LabkitError("The loss is not finite. Fork with a lower learning_rate.")
            self._optimiser.zero_grad()
            torch.autograd.backward(total)
            torch.nn.utils.clip_grad_norm_(self._weights[0], 1.0, foreach=True)
            self._optimiser.param_groups[0]["lr"] = settings.learning_rate * min(step / _WARM_UP, 1)
            self._optimiser.step()
        with threads(1), torch.no_grad():
            share = max(1 / settings.averaging, 9 / (step + 8))
            for trained, average in zip(*self._weights, strict=True):
                average.lerp_(trained, share)
            checked = math.nan
            if self._validation and (step == 1 or step % settings.validate_every == 0):
                clips, tasks = self._validation
                checked = self._forward(self._average, clips, data.held, tasks)[1]
        self._updates.append(
            Update(step, progress.item(), success.item(), preference.item(), error, checked)
        )

    def _record(self, step: int) -> Update:
        return self._updates[step - 1]

    def _columns(self) -> dict[str, Array]:
        return as_columns(Update, self._updates)

    def _code(self) -> dict[str, Any]:
        own = dict(zip(_ENCODERS, self._encoders, strict=True))
        return own | {"episodes": self._data, "device": self._device}

    def _dump(self) -> Saved:
        own = dict(zip(_ENCODERS, self._encoders, strict=True))
        saved = Saved({name: each for name, each in own.items() if isinstance(each, str)})
        saved.data["needs"] = [name for name in own if name not in saved.data]
        saved.data["split"] = self._split
        tensors = {f"trained.{name}": each for name, each in self._network.state_dict().items()}
        tensors |= {f"average.{name}": each for name, each in self._average.state_dict().items()}
        for name, weight in self._network.named_parameters() if self.steps else ():
            tensors |= {
                f"{moment}.{name}": self._optimiser.state[weight][moment] for moment in _MOMENTS
            }
        saved.arrays = {name: each.cpu().numpy().copy() for name, each in tensors.items()}
        saved.arrays |= {f"updates.{name}": column for name, column in self._columns().items()}
        return saved

    def _restore(self, saved: Saved, code: dict[str, Any]) -> None:
        self._encoders = [check_encoder(n, code.get(n) or saved.data[n]) for n in _ENCODERS]
        self._device = choose_device("device", code.get("device", "auto"))
        self._data, self._split = None, saved.data["split"]
        self._updates = from_columns(Update, saved.group("updates"))
        if isinstance(given := code.get("episodes"), _Data):  # a fork shares the features
            self._data = given
            self._retune()
        elif given is not None:
            episodes, (held, checksum) = check_episodes(given), self._split
            if _checksum(episodes) != checksum:
                raise InputError("it was trained on other episodes, or on these in another order.")
            self._take(episodes, held)
        networks = []
        for group in map(saved.group, ("trained", "average")):
            networks.append(
                Network(len(group["frame_mean"]), len(group["task_mean"]), self._settings)
            )
            networks[-1].load_state_dict({name: torch.tensor(each) for name, each in group.items()})
        self._equip(*networks)
        for name, weight in self._network.named_parameters() if self.steps else ():
            state = {m: saved.arrays[f"{m}.{name}"] for m in _MOMENTS} | {
                "step": np.float32(self.steps)
            }
            self._optimiser.state[weight] = {
                k: torch.tensor(v, device=self._device) for k, v in state.items()
            }
