"""Reward models on fresh episodes; sampling speed; and memory against video."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.timing import describe_machine, one_core, race, table
from labkit.core.memory import Array
from labkit.progress import Episode, ProgressSampler, ProgressTrainer, meta_world
from labkit.progress.data.dataset import Features
from labkit.progress.data.encoders import DINO
from labkit.progress.evaluation import Evaluation, Metrics
from labkit.progress.reliability import SURE, Reliability

# The defaults were chosen on other seeds.
FAILURES = {"failures": 5, "near_misses": 10, "late_drops": 5}
TRAINING, FRESH = {"successes": 25, "seed": 1, **FAILURES}, {"successes": 20, "seed": 2, **FAILURES}
UPDATES, SEEDS = 1_200, 3
FORWARD_ONLY = {"weights": {"forward": 1}, "pairs": 0}
SUCCESS = ("Brier", "rated 0.9+", "of those, succeeded", "chance at 80%", "early", "false alarms")
PENALTIES, FOLDS = np.logspace(-4, 3, 8), 5  # of the logistic regression


def stalling(count: int, seed: int) -> list[Episode]:
    """A noisy position rises from 0 to 1 in one of two scenes. Half stall at 0.85 to 0.97."""
    rng, episodes = np.random.default_rng(seed), []
    for number in range(count):
        scene, fails = number % 2, number % 4 > 1
        frames = rng.normal([0, rng.normal(), scene], 0.02, (24, 3))
        frames[:, 0] += np.minimum(np.linspace(0, 1, 24), rng.uniform(0.85, 0.97) if fails else 1)
        quality = "failure" if fails else "successful"
        episodes.append(Episode(frames, ("slide it", "lift it")[scene], quality=quality))
    return episodes


def fit_logistic(x: Array, y: Array, penalty: float) -> Callable[[Array], Array]:
    """From rows to logits. Features are standardised, and weights have an L2 penalty."""
    mean, spread = x.mean(0), x.std(0) + 1e-3
    x = (x - mean) / spread

    def loss_and_gradient(w: Array) -> tuple[float, Array]:
        z = x @ w[1:] + w[0]
        loss, errors = np.logaddexp(0, z).sum() - y @ z + penalty * w[1:] @ w[1:] / 2, expit(z) - y
        return loss, np.append(errors.sum(), errors @ x + penalty * w[1:])

    w = minimize(loss_and_gradient, np.zeros(x.shape[1] + 1), jac=True, method="L-BFGS-B").x
    return lambda rows: (rows - mean) / spread @ w[1:] + w[0]


def last_frame_regression(training: list[Episode], fresh: list[Episode]) -> Reliability:
    """A logistic regression for each task, with the penalty of the best cross-validated Brier."""
    models = {}
    for task in {each.task for each in training}:
        x = np.array([each.frames[-1] for each in training if each.task == task], float)
        y = np.array([each.is_success for each in training if each.task == task], float)
        errors = np.zeros(len(PENALTIES))
        for (place, penalty), fold in product(enumerate(PENALTIES), range(FOLDS)):
            out = np.arange(len(y)) % FOLDS == fold
            chances = expit(fit_logistic(x[~out], y[~out], penalty)(x[out]))
            errors[place] += ((chances - y[out]) ** 2).sum()
        models[task] = fit_logistic(x, y, PENALTIES[errors.argmin()])
    done = [np.append(np.zeros(len(each) - 1, bool), each.is_success) for each in fresh]
    return Reliability([expit(models[each.task](each.frames[:])) for each in fresh], done)


def cells(seeds: Sequence[Sequence[float]]) -> list[str]:
    """Each measure's mean over seeds, and its range where they differ."""
    found = []
    for values in np.array(seeds, float).T:
        known = values[~np.isnan(values)]
        form = "z.0f" if known.max(initial=0) > 1.5 else "z.2f"
        ends = [format(each, form) for each in np.sort(known)]
        mean = format(known.mean(), form) if ends else ""
        found.append(f"{mean} ({ends[0]} to {ends[-1]})" if len(set(ends)) > 1 else mean)
    return found


def success_measures(found: Reliability) -> list[float]:
    """As in `SUCCESS`. A false alarm is a failure that is rated 0.9 or more at any frame."""
    peaks = np.array([each.max() for each in found.chances])
    sure, alarms = (found.finals >= SURE).sum(), (peaks[~found.outcomes] >= SURE).mean()
    return [found.brier, sure, found.precision, float(found.mean_chance(0.8)), found.early, alarms]


def quality(name: str, training: list[Episode], fresh: list[Episode]) -> None:
    """Print two tables: of progress, and of the chance of success. The episodes are rows."""
    successes = [each for each in training if each.is_success]
    tested: dict[str, list[Evaluation]] = {}
    for seed in range(SEEDS):
        untrained = ProgressTrainer(training, seed=seed)
        trainers = {
            "default": untrained.fork(),
            "half taught, uncalibrated": untrained.fork(min_success=0.5, calibrate=False),
            "successes alone": ProgressTrainer(successes, seed=seed),
        }
        if not seed:
            trainers["forward only"] = untrained.fork(**FORWARD_ONLY)
        for trainer in trainers.values():
            trainer.run(UPDATES, progress=False)
        trainers["uncalibrated"] = trainers["default"].fork(calibrate=False)
        for label, trainer in (trainers | {"untrained": untrained}).items():
            tested.setdefault(label, []).append(trainer.evaluate(fresh))
    progress = {n: [e.metrics for e in tested[n]] for n in ("default", "forward only", "untrained")}
    progress["a ramp"] = [tested["default"][0].ramp]
    table([name, *Metrics._fields], ([n, *cells(own)] for n, own in progress.items()))
    success = {n: [e.reliability for e in own] for n, own in tested.items() if n != "forward only"}
    success["logistic regression"] = [last_frame_regression(training, fresh)]
    rows = ([n, *cells([*map(success_measures, own)])] for n, own in success.items())
    table([name, *SUCCESS], rows)


def sampling(episodes: list[Episode]) -> list[str]:
    features = Features(episodes, DINO, 64, "cpu")
    sampler, rounds = ProgressSampler(features.episodes), 100

    def with_features(_: int) -> None:
        for batch in (sampler.batch(1024) for _ in range(rounds)):
            features.gather(batch.episode, batch.indices)

    def bare(_: int) -> None:
        for _ in range(rounds):
            sampler.batch(1024)

    return [f"{1024 * rounds / each:,.0f}" for each in race([bare, with_features], 5)]


_MEMORY = """
import re, sys
from pathlib import Path
from labkit.progress import Episode, ProgressTrainer
episodes = [Episode(path, f"task {i % 2}") for i, path in enumerate(Path(sys.argv[1]).iterdir())]
def coarse(images):
    return images[:, ::16, ::16].reshape(len(images), -1)
ProgressTrainer(episodes, encoder=coarse, text_encoder="words").run(50, progress=False)
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1000)
"""


def memory(episodes: list[Episode], count: int) -> list[str]:
    """A cheap encoder stands in for DINOv2, whose size is the same whatever it sees."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            shutil.copy(episodes[number % len(episodes)].frames.path, Path(folder, f"{number}.mp4"))
        done = subprocess.run(
            [sys.executable, "-c", _MEMORY, folder], capture_output=True, check=True
        )
    return [
        f"{count:,}",
        f"{count * episodes[0].frames[:].nbytes / 1e6:,.0f}",
        done.stdout.decode().strip(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    everything = ["synthetic", "states", "dino", "sampling", "memory"]
    parser.add_argument("parts", nargs="*", default=everything)
    parts = parser.parse_args().parts
    describe_machine("torch", "metaworld", "transformers")
    if {"dino", "sampling", "memory"} & set(parts):
        videos = meta_world(**TRAINING), meta_world(**FRESH)
        features = [Features(each, DINO, 64, "cpu").episodes for each in videos]
    one_core()
    if "synthetic" in parts:
        quality("synthetic", stalling(120, seed=11), stalling(200, seed=12))
    if "states" in parts:
        quality("states", meta_world(video=False, **TRAINING), meta_world(video=False, **FRESH))
    if "dino" in parts:
        quality("DINOv2", *features)
    if "sampling" in parts:
        table(["clips a second", "with their features"], [sampling(videos[0])])
    if "memory" in parts:
        rows = (memory(videos[0], count) for count in (20, 200, 2_000))
        table(["videos", "MB as pixels", "peak MB"], rows)


if __name__ == "__main__":
    main()
