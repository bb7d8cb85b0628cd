"""The chance of success: its calibration, its measures, and what an evaluation says of it."""

import dataclasses
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit

import labkit
from labkit import LabkitError
from labkit.progress import Episode, ProgressTrainer
from labkit.progress.calibration import fit_calibration
from labkit.progress.reliability import Reliability
from labkit.views import show
from tests.toys import sliding

EPISODES = sliding()
SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture(scope="module")
def trainer():
    return ProgressTrainer(EPISODES, text_encoder="words").run(60)


def stalling(count, seed):
    """A noisy position rises from 0 to 1, but in every other episode stalls at 0.85 to 0.97."""
    rng, episodes = np.random.default_rng(seed), []
    for number in range(count):
        reach, quality = (rng.uniform(0.85, 0.97), "failure") if number % 2 else (1, "successful")
        frames = rng.normal(np.minimum(np.linspace(0, 1, 12), reach), 0.02)[:, None]
        episodes.append(Episode(frames, "slide it", quality=quality))
    return episodes


def test_calibration_finds_the_curve_that_drew_the_labels():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 4, (5_000, 4))
    found = fit_calibration(logits, rng.random(logits.shape) < expit(0.5 * logits - 1))
    assert found == pytest.approx((0.5, -1), abs=0.05)


def test_calibration_by_hand():
    """Two successes whose frames are all alike: the soft labels are 3/4 and 1/8."""
    done = [np.array([False, False, False, True])] * 2
    scale, shift = fit_calibration([np.array([-1.0, -1, -1, 1])] * 2, done)
    assert expit([scale + shift, shift - scale]) == pytest.approx([3 / 4, 1 / 8], abs=1e-3)
    scale, shift = fit_calibration([np.array([1.0, 1, 1, -1])] * 2, done)
    assert (scale, expit(shift)) == pytest.approx((0, (3 / 4 + 1 / 8) / 2), abs=1e-3)
    assert fit_calibration([np.zeros(4)], [np.zeros(4, bool)]) is None


def test_the_measures_by_hand():
    chances = np.array([[0, 0.6, 0.4, 1], [0, 0, 0.2, 0.4], [0, 1, 1, 0.9], [0, 0, 0, 0]])
    done = np.array([[0, 0, 0, 1], [0, 0, 1, 1], [0, 0, 0, 0], [0, 0, 0, 0]], bool)
    found = Reliability(chances, done)
    assert found.brier == pytest.approx((0.6**2 + 0.9**2) / 4)
    assert (found.precision, found.early) == (1 / 2, (2 / 4 + 0) / 2)
    assert found.bins == [(0, 0, 1), (0.4, 1, 1), (0.95, 0.5, 2)]
    assert found.mean_chance(np.array([0.5, 0.875])) == pytest.approx([0.3, 0.5])
    assert found.mean_chance(1, succeeded=False) == 0.45


@pytest.mark.parametrize("at", [80, -0.1, math.nan, "late", [0.5, 2]])
def test_a_mean_chance_is_at_a_share(at):
    with pytest.raises(LabkitError, match="from 0 to 1"):
        Reliability([np.array([0.0, 1.0])], [np.array([False, True])]).mean_chance(at)


def test_calibration_changes_only_the_chance(trainer):
    frames, task = EPISODES[0].frames, EPISODES[0].task
    raw, own = (each.model.score(frames, task) for each in (trainer.fork(calibrate=False), trainer))
    scale, shift = trainer.model.calibration
    np.testing.assert_equal((raw.progress, raw.preference), (own.progress, own.preference))
    np.testing.assert_allclose(own.success, expit(scale * logit(raw.success) + shift), atol=1e-3)
    assert np.abs(own.success - raw.success).max() > 0.05


def test_calibration_follows_training_and_the_held_out_episodes(trainer):
    def calibration(episodes):
        return ProgressTrainer(episodes, text_encoder="words").run(60).model.calibration

    held, further = trainer.held_out, trainer.fork()
    spoilt = [dataclasses.replace(e, frames=e.frames[::-1]) if e in held else e for e in EPISODES]
    assert calibration(spoilt).scale < trainer.model.calibration.scale / 2
    assert further.model.calibration == trainer.model.calibration
    assert further.run(1).model.calibration != trainer.model.calibration
    assert ProgressTrainer(EPISODES, text_encoder="words", held_out=0).model.calibration is None


@pytest.mark.parametrize("number", [1, 2])
def test_a_released_model_keeps_its_meaning(number, tmp_path):
    """The numbers are what the release that saved these files gives."""
    labkit.load(SAVED / f"progress-{number}.labkit").save(tmp_path / "again")
    for path in SAVED / f"progress-{number}.labkit", tmp_path / "again":
        run = labkit.load(path, episodes=EPISODES)
        chances = run.model.score(EPISODES[0].frames, EPISODES[0].task).success
        assert chances[::9] == pytest.approx([0.562696, 0.565839, 0.566396], abs=1e-5)
        losses = run.run(3).history["success_loss"][3:]
        assert losses == pytest.approx([0.699808, 0.695131, 0.697436], abs=1e-5)
        assert run.model.calibration is None


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:There will be no")
def test_near_misses_are_not_taken_for_successes():
    trainer, fresh = ProgressTrainer(stalling(200, 0), text_encoder="words"), stalling(200, 1)
    untrained, tested = trainer.evaluate(fresh), trainer.run(400).evaluate(fresh)
    raw = trainer.fork(calibrate=False).evaluate(fresh)
    assert tested.metrics.brier < raw.metrics.brier and tested.metrics.brier < 0.1
    assert untrained.metrics.brier > 0.2
    assert tested.metrics.precision >= 0.9 > raw.metrics.precision
    assert tested.reliability.mean_chance(0.8) < 0.2
    assert "is sure of successes that were failures" in raw.faults


def test_an_evaluation_says_what_its_episodes_cannot_show(trainer):
    tested = trainer.evaluate([each for each in EPISODES[:20] if each.is_success][:3])
    assert math.isnan(tested.metrics["brier"]) and math.isnan(tested.metrics["precision"])
    frame = show(tested).scene.frame()
    for words in repr(tested), frame["note"], frame["curves"][0]["title"]:
        assert "no failures" in words
    for tested in trainer.evaluate(), trainer.evaluate(trainer.held_out):
        assert "also calibrated" in repr(tested)
    assert "not calibrated" in repr(trainer.fork(calibrate=False).evaluate())
    assert trainer.evaluate(sliding()[14:16]).caveat == ""
    failed = show(trainer.evaluate(EPISODES[15:17])).scene
    assert "No episode is successful" in failed.frame()["sentence"] and failed.figure()


def test_the_view_draws_the_measures(trainer):
    tested = trainer.evaluate()
    ends = np.array([trainer.model.score(e.frames, e.task).success[-1] for e in tested.episodes])
    outcomes = np.array([each.is_success for each in tested.episodes])
    assert tested.metrics["brier"] == pytest.approx(np.mean((ends - outcomes) ** 2))
    assert (tested.ramp.brier, tested.ramp.early) == pytest.approx((2 / 8, 9 / 20))
    diagram, timing = show(tested).scene.frame()["curves"]
    assert diagram["lines"][1]["y"] == [each.succeeded for each in tested.reliability.bins]
    assert timing["lines"][0]["y"][-1] == pytest.approx(ends[outcomes].mean(), abs=1e-3)
    with pytest.raises(LabkitError, match="'brier'"):
        tested.metrics["breir"]


def test_the_measures_unpack_as_they_did_in_the_release(trainer):
    metrics = trainer.evaluate().metrics
    forward, _rewind, _reverse, _frozen, _ranking, _tau, confusion = metrics
    assert (forward, confusion) == (metrics["forward"], metrics["confusion"])
    assert pickle.loads(pickle.dumps(metrics)).brier == metrics._asdict()["brier"] > 0
    assert metrics._replace(tau=0).brier == type(metrics)(**metrics._asdict()).brier > 0


IDEAL_SUCCESS = {"brier": 0, "precision": 1, "early": 0}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "It passes these tests"),
        ({"forward": 0.3}, "does not follow progress"),
        ({"rewind": 0.6}, "misses progress that is lost"),
        ({"frozen": 0.4}, "takes time passing for progress"),
        ({"precision": 0.8}, "is sure of successes that were failures"),
        ({"early": 0.3}, "claims success early"),
        ({"brier": 0.2}, "no better than the base rate"),
        ({"off_diagonal": 0.6}, "praises the wrong task"),
        ({"worst": 0.7}, "is off by 0.70"),
    ],
)
def test_the_sentence_passes_no_model_that_a_test_catches(trainer, change, words):
    tested, change = trainer.evaluate(), dict(change)
    matrix = np.array([[1, change.pop("off_diagonal", 0)], [0, 1]])
    misses = [tested.misses[0]._replace(error=change.pop("worst", 0))]
    of_success = {name: change.pop(name, ideal) for name, ideal in IDEAL_SUCCESS.items()}
    metrics = type(tested.metrics)(1, 1, 1, 0, 1, 1, 1)._replace(**change)
    vars(metrics).update(of_success)
    tested = dataclasses.replace(tested, metrics=metrics, matrix=matrix, misses=misses)
    sentence = show(tested).scene.frame()["sentence"]
    assert words in sentence and ("passes" in sentence) == ("passes" in words)
