import math

import gymnasium
import numpy as np
import pytest
import torch
from scipy.stats import kendalltau

import labkit
from labkit import LabkitError
from labkit.progress import Episode, ProgressReward, ProgressTrainer, evaluate
from labkit.progress.algorithm import preference_loss, progress_loss, success_loss
from labkit.progress.clips import Batch
from labkit.progress.data import encoders
from labkit.progress.evaluation import _tau
from labkit.progress.network import Outputs
from labkit.progress.settings import TrainerSettings
from tests.toys import same_history, sliding

EPISODES = sliding()


@pytest.fixture(scope="module")
def trained():
    return ProgressTrainer(EPISODES, text_encoder="words").run(500)


@pytest.mark.slow
def test_all_four_strategies_mend_what_forward_clips_leave(trained):
    honest = trained.evaluate()
    cheat = ProgressTrainer(EPISODES, text_encoder="words", weights={"forward": 1}, pairs=0)
    cheating = cheat.run(300).evaluate().metrics
    assert cheating.forward > 0.95 and cheating.confusion < 0.5
    assert min(honest.metrics[:3]) > 0.95 and honest.metrics.confusion > 0.8
    assert honest.metrics.ranking > 0.9 and abs(honest.metrics.frozen) < 0.1
    ramp = honest.ramp
    assert (ramp.forward, ramp.reverse, ramp.ranking, ramp.confusion) == pytest.approx(
        (1, -1, 0.5, 0)
    )
    assert len(trained.held_out) == 8 and np.isfinite(trained.history["held_out_error"]).sum() == 11


def test_held_out_episodes_are_never_trained_on(trained):
    held = trained.held_out
    spoilt = [Episode(e.frames + 9 * (e in held), e.task, quality=e.quality) for e in EPISODES]
    errors = ProgressTrainer(spoilt, text_encoder="words").run(20).history["error"]
    np.testing.assert_equal(errors, trained.history["error"][:20])


def test_a_full_stop_makes_no_new_task(trained):
    dotted = [
        Episode(e.frames, e.task + "." * (i % 2), quality=e.quality) for i, e in enumerate(EPISODES)
    ]
    assert evaluate(trained.model, dotted).metrics == evaluate(trained.model, EPISODES).metrics


def test_the_other_heads(trained):
    done, failed = (next(e for e in trained.held_out if e.is_success == ok) for ok in (True, False))
    won, lost = (trained.model.score(each.frames, each.task) for each in (done, failed))
    assert (
        won.success[-1] > 0.8 and won.success[0] < 0.1 and won.preference[-1] > lost.preference[-1]
    )


@pytest.mark.parametrize("length", [1, 5, 8, 9, 700])
def test_a_prediction_never_depends_on_later_frames(trained, length):
    frames = np.random.default_rng(0).normal(size=(length + 6, 3))
    model, changed = trained.model, frames + 5 * (np.arange(length + 6) >= length)[:, None]
    first, second, alone = (
        model.score(each, "slide it left") for each in (frames, changed, frames[:length])
    )
    np.testing.assert_allclose(np.array(first)[:, :length], np.array(second)[:, :length], atol=1e-5)
    np.testing.assert_allclose(np.array(first)[:, :length], alone, atol=1e-5)
    assert np.abs(first.preference - second.preference)[length] > 1e-3


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "l1", "target": "absolute_first_frame"},
        {"loss": "bins", "target": "relative_first_frame", "bins": 21},
    ],
)
@pytest.mark.slow
def test_other_losses_and_targets_learn(settings):
    found = ProgressTrainer(EPISODES, text_encoder="words", **settings).run(300).evaluate().metrics
    assert found.forward > 0.9 and found.rewind > 0.8


def test_the_three_losses_by_hand():
    """One clip, and then a winner and a loser whose second position is padding."""
    settings = TrainerSettings(batch_size=1, min_success=0.5)
    mask = np.array([[1, 1], [1, 1], [1, 0]], bool)
    target = np.array([[0.25, 1], [0.25, 0.75], [0, 0]])
    taught = np.array([[1, 1], [0, 0], [0, 0]], bool)
    batch = Batch(*[None] * 5, target, target == 1, mask, taught)
    s = torch.tensor([[0, math.log(3)], [0, 9], [0, 9]])  # 9 only where nothing is taught
    u = torch.tensor([[0.0, 0], [5, 2], [1, 5]])
    outputs = Outputs(torch.full((3, 2), 0.5), s, u, None)
    found = [each(outputs, batch, settings) for each in (progress_loss, success_loss)]
    assert found == pytest.approx([(0.25**2 + 0.5**2) / 2, math.log(4 / 3 * 2) / 2])
    assert preference_loss(outputs, batch, settings) == pytest.approx(math.log(1 + math.exp(-1)))
    not_done = (3 * math.log(2) + math.log(1 + math.exp(9))) / 4  # by default, 0.75 is taught too
    whole = success_loss(outputs, batch, TrainerSettings(batch_size=1))
    assert whole == pytest.approx((math.log(4 / 3) + not_done) / 2)


def test_tau_is_scipys_for_one_of_each_class():
    assert _tau([[0.3], [0.9], [0.5]]) == pytest.approx(kendalltau([0, 1, 2], [0.3, 0.9, 0.5])[0])


def test_a_saved_model_works_without_its_episodes(trained, tmp_path):
    trained.save(path := tmp_path / "reward.labkit")
    alone, (frames, task) = labkit.load(path), (EPISODES[0].frames, EPISODES[0].task)
    np.testing.assert_equal(alone.model.score(frames, task), trained.model.score(frames, task))
    with pytest.raises(LabkitError, match="episodes="):
        alone.run(1)
    with pytest.raises(LabkitError, match="other episodes"):
        labkit.load(path, episodes=[EPISODES[1], EPISODES[0], *EPISODES[2:]])
    with pytest.raises(LabkitError, match="rows have 2 features, and the model takes 3"):
        alone.model.predict(frames[:, :2], task)


def test_the_wrapper_pays_what_predict_says(trained):
    class Replay(gymnasium.Env):
        def reset(self, **_):
            self.frames = iter(np.repeat(EPISODES[0].frames, 2, 0))
            return next(self.frames), {}

        def step(self, action):
            return next(self.frames), -1.0, False, False, {}

    env = ProgressReward(Replay(), trained.model, EPISODES[0].task)
    wanted = trained.model.predict(np.repeat(EPISODES[0].frames, 2, 0), EPISODES[0].task)
    for _ in range(2):
        env.reset()
        steps = [env.step(0) for _ in wanted[1:]]
        np.testing.assert_allclose([step[1] for step in steps], np.diff(wanted), atol=1e-5)
    assert steps[-1][4]["env_reward"] == -1


def bars(seed):
    """A bar that grows, in 8 images."""
    frames = np.random.default_rng(seed).integers(0, 30, (8, 32, 32, 3), np.uint8)
    for index, frame in enumerate(frames):
        frame[:, : 4 * index, seed % 2] = 255
    return Episode(frames, ["paint it red", "paint it green"][seed % 2])


def test_named_encoders_are_cached_by_content(tmp_path, monkeypatch):
    monkeypatch.setattr(encoders, "user_cache_path", lambda _: tmp_path)
    first = ProgressTrainer([*map(bars, range(4))]).run(3)
    red, green, other = (
        encoders.encode_task(encoders.MINILM, t, "cpu")
        for t in ("paint it red", "paint it green", "fold a towel")
    )
    assert red @ green > red @ other + 0.2
    monkeypatch.setattr(encoders, "_load", None)
    assert same_history(first, ProgressTrainer([*map(bars, range(4))]).run(3))
    with pytest.raises(TypeError):
        first.model.predict(bars(4).frames, "paint it red")


def test_an_encoder_of_ones_own(tmp_path):
    def columns(images):
        return images.mean(1).reshape(len(images), -1)

    trainer = ProgressTrainer([*map(bars, range(8))], encoder=columns, text_encoder="words").run(
        150
    )
    assert evaluate(trainer.model, [bars(8), bars(9)]).metrics.reverse > 0.9
    trainer.save(tmp_path / "own")
    with pytest.raises(LabkitError, match="encoder="):
        labkit.load(tmp_path / "own")
    with pytest.raises(LabkitError, match="Episode 0 of 'paint it red': an encoder gives a row"):
        ProgressTrainer([bars(0)], encoder=np.mean, text_encoder="words")


@pytest.mark.gpu
def test_on_a_gpu():
    trainer = ProgressTrainer(EPISODES, text_encoder="words").run(500)
    assert torch.cuda.memory_allocated() and min(trainer.evaluate().metrics[:3]) > 0.95
