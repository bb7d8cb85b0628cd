"""`ProgressTrainer`: the run around the learner."""

import copy
import dataclasses
import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from labkit.core.devices import choose_device, threads
from labkit.core.errors import InputError, checks_keywords
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.core.registry import register
from labkit.core.run import Run, as_columns, from_columns
from labkit.progress.algorithm import Learner, mean_error, train_step
from labkit.progress.calibration import Calibration, fit_calibration
from labkit.progress.data.dataset import Features, Subset, checksum, hold_out
from labkit.progress.data.encoders import DINO, Encoder, check_encoder
from labkit.progress.data.episode import Episode, check_episodes
from labkit.progress.evaluation import Evaluation, evaluate, true_success
from labkit.progress.model import RewardModel
from labkit.progress.network import Network, require_memory
from labkit.progress.saving import dump_learner, restore_learner
from labkit.progress.settings import TrainerSettings
from labkit.progress.walks import STRATEGIES, kept_frames

_VALIDATION_CLIPS = 256
_CALIBRATION_EPISODES = 500  # at most, spread evenly over those held out
_SPLIT, _STEP = 2, 3  # with the seed, these name streams of random numbers


class Update(NamedTuple):
    """One step. `error` is progress's mean absolute error, on its batch."""

    step: int
    progress_loss: float
    success_loss: float
    preference_loss: float
    error: float
    held_out_error: float  # on fixed clips of all four kinds; NaN between validations


@register
class ProgressTrainer(Run[TrainerSettings, Update]):
    """Trains a reward model. One step is one update, on a batch of clips and of preference pairs.

    `encoder` turns images into features, and `text_encoder` instructions. Each is the name of a
    transformers model, or a function from a batch to rows.
    """

    kind = "progress"
    unit = "update"
    Settings = TrainerSettings
    _features: Features | None = None  # None if it was loaded without its episodes
    _calibration: Calibration | None = None
    _calibrated_at: int | None = None  # the update after which that was fitted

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
        self._encoder = check_encoder("encoder", encoder)
        self._text_encoder = check_encoder("text_encoder", text_encoder)
        self._device, self._updates = choose_device("device", device), list[Update]()
        episodes, rng = (
            check_episodes(episodes),
            np.random.default_rng([self.settings.seed, _SPLIT]),
        )
        self._held = hold_out(episodes, self.settings.held_out, rng)
        self._checksum, self._features = checksum(episodes), self._encode(episodes)
        self.retune()
        if self.settings.held_out and not self._held:
            words = "No episode is held out, as no task has two of one quality."
            warnings.warn(words, stacklevel=2)
        if not any(each.is_success or each.partial_success for each in episodes):
            words = "No episode is successful, so there is no progress to learn."
            warnings.warn(words, stacklevel=2)
        training, tasks = self._training.sampler.episodes, self._training.tasks
        rows = np.concatenate([each.frames for each in training[:: len(training) // 1000 + 1]])
        network = Network(rows.shape[1], tasks.shape[1], self.settings)
        network.standardise(rows, tasks)
        self._learner = Learner(network.to(self._device))

    def _encode(self, episodes: list[Episode]) -> Features:
        return Features(episodes, self._encoder, self.settings.max_frames, str(self._device))

    def _subset(self, numbers: list[int], **changes: Any) -> Subset:
        settings, device = self.settings.model_copy(update=changes), str(self._device)
        return Subset(self._require_features(), numbers, settings, self._text_encoder, device)

    def _require_features(self) -> Features:
        if self._features is None:
            raise InputError(
                "This trainer was opened without its episodes, so only its model and history are "
                "there. To go on, pass them: labkit.load(path, episodes=...)."
            )
        return self._features

    def retune(self) -> None:
        if self._features is None:
            return
        require_memory(self.settings, self._features.episodes[0].frames[:1].shape[1])
        self._calibrated_at = None
        everything = set(range(len(self._features.episodes)))
        self._training = self._subset(sorted(everything - set(self._held)))
        if self._held:
            with warnings.catch_warnings(action="ignore"):  # about strategies that cannot apply
                held = self._subset(self._held, weights=dict.fromkeys(STRATEGIES, 1.0))
            self._validation = held, held.sampler.batch(_VALIDATION_CLIPS)

    @property
    def steps(self) -> int:
        """The number of updates."""
        return len(self._updates)

    @property
    def can_step(self) -> bool:
        """False if it was loaded without its episodes."""
        return self._features is not None

    @property
    def model(self) -> RewardModel:
        """A copy of the model as it is now: the running average of the weights, calibrated."""
        with self.lock:
            network, calibration = copy.deepcopy(self._learner.average), self._calibrate()
        return RewardModel(network, self.settings, self._encoder, self._text_encoder, calibration)

    def _calibrate(self) -> Calibration | None:
        """Fitted when it is asked for, once an update. Without episodes, the one that was saved."""
        if not self.settings.calibrate or not self._held:
            return None
        if self._features is not None and self._calibrated_at != self.steps:
            raw = RewardModel(
                self._learner.average, self.settings, self._encoder, self._text_encoder
            )
            places = kept_frames(self._held, _CALIBRATION_EPISODES)
            episodes = [self._features.episodes[self._held[place]] for place in places]
            logits = [raw.heads(each.frames[:], each.task)[1].double().numpy() for each in episodes]
            done = [true_success(raw, each, len(each)) for each in episodes]
            self._calibration, self._calibrated_at = fit_calibration(logits, done), self.steps
        return self._calibration

    @property
    def held_out(self) -> list[Episode]:
        """The episodes that it does not train on."""
        episodes = self._require_features().originals
        return [episodes[number] for number in self._held]

    @checks_keywords
    def evaluate(self, episodes: Sequence[Episode] | None = None) -> Evaluation:
        """Put the model to the test, by default on the held-out episodes."""
        if episodes is None and not self.held_out:
            raise InputError("No episode is held out. Pass some: evaluate(episodes).")
        given = self.held_out if episodes is None else check_episodes(episodes)
        tested = evaluate(self.model, given)
        held = self.held_out if self.can_step and tested.model.calibration else []
        overlap = {id(each) for each in held} & {id(each) for each in given}
        return dataclasses.replace(tested, calibrated_on_these=bool(overlap))

    def work(self, limit: int) -> None:
        self._require_features()
        settings, step, held_out_error = self.settings, self.steps + 1, math.nan
        rng = np.random.default_rng([settings.seed, _STEP, step])
        with threads(1), torch.enable_grad():
            losses = train_step(self._learner, self._training, settings, step, rng)
            if self._held and (step == 1 or step % settings.validate_every == 0):
                held, batch = self._validation
                held_out_error = mean_error(self._learner.average(*held.inputs(batch)), batch)
        self._updates.append(Update(step, *losses, held_out_error))

    def record_of(self, step: int) -> Update:
        return self._updates[step - 1]

    def columns(self) -> dict[str, Array]:
        return as_columns(Update, self._updates)

    def code(self) -> dict[str, Any]:
        encoders = {"encoder": self._encoder, "text_encoder": self._text_encoder}
        return encoders | {"episodes": self._features, "device": self._device}

    def dump(self) -> Saved:
        saved = Saved({"needs": [], "split": [self._held, self._checksum]})
        for name, encoder in (("encoder", self._encoder), ("text_encoder", self._text_encoder)):
            if isinstance(encoder, str):
                saved.data[name] = encoder
            else:
                saved.data["needs"].append(name)
        calibration = self._calibrate()
        saved.data["calibration"] = list(calibration) if calibration else None
        saved.arrays |= dump_learner(self._learner)
        saved.arrays |= {f"updates.{name}": column for name, column in self.columns().items()}
        return saved

    @classmethod
    def revive(cls, saved: Saved, code: dict[str, Any]) -> Self:
        """A file that does not name `calibrate` holds a model that is not calibrated."""
        saved.data["settings"].setdefault("calibrate", False)
        return super().revive(saved, code)

    def restore(self, saved: Saved, code: dict[str, Any]) -> None:
        self._encoder, self._text_encoder = (
            check_encoder(name, code.get(name) or saved.data[name])
            for name in ("encoder", "text_encoder")
        )
        self._device = choose_device("device", code.get("device", "auto"))
        self._held, self._checksum = saved.data["split"]
        if calibration := saved.data.get("calibration"):
            self._calibration = Calibration(*calibration)
        self._updates = from_columns(Update, saved.group("updates"))
        self._learner = restore_learner(saved.arrays, self.settings, self.steps, self._device)
        given = code.get("episodes")
        if isinstance(given, Features):  # a fork shares them
            self._features = given
        elif given is not None:
            episodes = check_episodes(given)
            if checksum(episodes) != self._checksum:
                raise InputError("it was trained on other episodes, or on these in another order.")
            self._features = self._encode(episodes)
        self.retune()
