"""Nothing that an experiment has done is lost, mixed up or done twice."""

import csv
import json
import shutil
import subprocess
import sys
import time
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

import labkit
from labkit.cli import main
from labkit.experiments import attempts
from labkit.experiments.inputs import digest
from labkit.experiments.tables import write_table
from labkit.experiments.trials import Trial
from labkit.search import MCTS, Bandit
from tests.search.test_chance import Proposer, even
from tests.toys import same_history

TAKEN = []  # a number for each step that a Walk has really taken


class Walk(labkit.Run):
    stop_at = None

    def __init__(self, **settings):
        super().__init__(**settings)
        self.place = 0.0

    def take_step(self, rng):
        if self.steps == Walk.stop_at:
            raise KeyboardInterrupt
        TAKEN.append(self.steps + 1)
        self.place += rng.normal()
        return {"place": self.place}


def walks(folder, **limits):
    TAKEN.clear()
    return labkit.sweep(Walk, {}, seeds=1, folder=folder, workers=1, **limits)


def test_a_trial_goes_on_from_lower_limits_and_never_from_higher_ones(tmp_path):
    short, long = walks(tmp_path, steps=10), walks(tmp_path, steps=25)
    assert [*range(11, 26)] == TAKEN and long.table["seconds"] > short.table["seconds"]
    middle = walks(tmp_path, steps=12)
    assert TAKEN == [11, 12]
    for found, steps in (short, 10), (middle, 12), (long, 25):
        assert same_history(found.open(0), Walk().run(steps))
    assert long.trials[0].curves == walks(tmp_path / "unbroken", steps=25).trials[0].curves


def test_ctrl_c_keeps_a_trials_steps(tmp_path, monkeypatch):
    monkeypatch.setattr(Walk, "stop_at", 7)
    with pytest.raises(KeyboardInterrupt):
        walks(tmp_path, steps=10)
    monkeypatch.setattr(Walk, "stop_at", None)
    found = walks(tmp_path, steps=10)
    assert TAKEN == [8, 9, 10] and not [*tmp_path.glob("*partial*")]
    assert same_history(found.open(0), Walk().run(10))


def test_seconds_count_over_all_starts(tmp_path):
    first = walks(tmp_path, seconds=0.05).trials[0]
    first.seconds = 599.99
    first.write(tmp_path, None)
    second = walks(tmp_path, seconds=600).trials[0]
    assert second.steps >= first.steps and 600 <= second.seconds < 630


def test_a_damaged_checkpoint_is_passed_over(tmp_path):
    (trial,) = walks(tmp_path, steps=10).trials
    (tmp_path / f"{trial.name}.labkit").write_bytes(b"no run")
    with pytest.warns(UserWarning, match="cannot go on from seed=0"):
        assert walks(tmp_path, steps=12).table["error"] == [""] and len(TAKEN) == 12


def test_a_checkpoint_of_a_later_labkit_is_left_alone(tmp_path, monkeypatch):
    with monkeypatch.context() as later, pytest.raises(KeyboardInterrupt):
        later.setattr(Walk, "stop_at", 7)
        later.setattr("labkit.core.files.saved.FORMAT", 99)
        walks(tmp_path, steps=10)
    (checkpoint,) = tmp_path.glob("*.partial.labkit")
    before = checkpoint.read_bytes()
    with pytest.warns(UserWarning, match="Upgrade labkit"):
        walks(tmp_path, steps=10)
    assert not TAKEN and checkpoint.read_bytes() == before


def test_a_trial_is_saved_with_the_answers_of_a_game_that_samples_its_moves(tmp_path):
    made = []

    def make(seed):
        made.append(MCTS(Proposer(), rule="puct", evaluator=even, seed=seed))
        return made[-1]

    found = labkit.sweep(make, {}, seeds=1, steps=30, folder=tmp_path, workers=1)
    (original,) = [each for each in made if each.steps]
    assert found.open(0).trace.moment(30).actions == original.trace.moment(30).actions


def test_a_history_column_whose_name_is_taken_stays_in_the_table(tmp_path):
    class Fit(labkit.Run):
        def take_step(self, rng):
            return {"error": 0.25, "seed": 7}

    table = labkit.sweep(Fit, {}, seeds=1, steps=3, folder=tmp_path, workers=1).table
    assert (table["error"], table["final_error"], table["final_seed"]) == ([""], [0.25], [7])


@pytest.mark.parametrize("steps", [3, 6])
def test_new_seeds_with_other_settings_than_the_earlier_ones_bring_a_warning(steps, tmp_path):
    sweep = partial(labkit.sweep, grid={}, steps=3, folder=tmp_path, workers=1)
    bandit = partial(Bandit, [0.2, 0.8])
    sweep(partial(bandit, c=5), seeds=1)
    with warnings.catch_warnings(action="error"):
        sweep(partial(bandit, c=5), seeds=2)
    with pytest.warns(UserWarning, match=r"differ from the earlier ones in c\."):
        sweep(bandit, seeds=3, steps=steps)


@pytest.mark.parametrize(
    ("command", "name"),
    [("run", "history.csv"), ("sweep", "table.csv"), ("run", "experiment.json")],
)
def test_a_users_own_file_in_the_folder_is_not_overwritten(command, name, tmp_path, capsys):
    (tmp_path / name).write_text('{"mine": 1}')
    (tmp_path / "a.yaml").write_text("algorithm: bandit\nsteps: 1")
    assert main([command, str(tmp_path / "a.yaml"), "--folder", str(tmp_path)]) == 1
    assert "name another folder" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_a_worker_that_cannot_see_the_folder_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(attempts, "CHECKPOINT_SECONDS", 0)
    trial, saved = attempts.Attempt(Walk, Trial({}, [5, None]), tmp_path / "far", []).do()
    assert (trial.steps, saved.data["steps"], [*tmp_path.iterdir()]) == (5, 5, [])


_SLOW_SWEEP = """
import os, sys, time, labkit

class Slow(labkit.Run):
    def take_step(self, rng):
        time.sleep(float(PAUSE))
        return {"process": os.getpid(), "draw": rng.random()}

def make(seed):
    from labkit.experiments import attempts
    attempts.CHECKPOINT_SECONDS = 0
    return Slow(seed=seed)

FOLDER, PAUSE, workers = sys.argv[1:]
run = labkit.sweep(make, {}, seeds=1, steps=300, folder=FOLDER, workers=int(workers)).open(0)
PAUSE = 0
is_same = (run.history["draw"] == Slow().run(300).history["draw"]).all()
print(len(set(run.history["process"])), is_same)
"""


@pytest.mark.parametrize("workers", "12")
def test_a_killed_sweep_goes_on_from_its_checkpoints(workers, tmp_path):
    command = [sys.executable, "-c", _SLOW_SWEEP, tmp_path]
    with subprocess.Popen([*command, "0.3", workers]) as first:
        while not [*tmp_path.glob("*.partial.json")] and first.poll() is None:
            time.sleep(0.05)
        first.kill()
    assert subprocess.check_output([*command, "0", "1"], text=True).split() == ["2", "True"]


def test_trials_whose_short_names_were_alike_are_told_apart(tmp_path):
    """In a folder of format 1 a name ends in 32 bits of a hash."""
    arms, seen = [0.5] * 30, {}
    for seed in range(10**6):
        ending = digest([{"arms": arms, "seed": seed}, [3, None], digest({})])[:8]
        if (other := seen.setdefault(ending, seed)) != seed:
            break
    sweep = partial(labkit.sweep, Bandit, {"arms": [arms]}, steps=3, folder=tmp_path, workers=1)
    (trial,) = sweep(seeds=[other]).trials
    for path in tmp_path.glob(f"{trial.name}.*"):
        path.rename(tmp_path / f"{trial.name[:-24]}{path.suffix}")
    for _ in range(2):
        found = sweep(seeds=[other, seed])
        assert found.table["seed"] == [found.open(n).settings.seed for n in (0, 1)] == [other, seed]
        assert found.trials[0].seconds == trial.seconds


def test_a_released_sweep_goes_on_to_more_steps(tmp_path):
    released = Path(__file__).parents[1] / "saved/old-names-1"
    config = shutil.copytree(released, tmp_path / "moved") / "sweep.yaml"
    for record in config.parent.glob("runs/sweep/*seed*.json"):
        record.write_text(json.dumps(json.loads(record.read_text()) | {"seconds": 1000}))
    steps = labkit.load(config).table["steps"][0]
    config.write_text(config.read_text().replace(f"steps: {steps}", f"steps: {steps + 5}"))
    assert main(["sweep", str(config), "--workers", "1"]) == 0
    table = labkit.load(config).table
    assert set(table["steps"]) == {steps + 5} and min(table["seconds"]) > 1000


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", " =1"]
    plain = ["a\rb", "a\nb", 'say "x", = 2', ""]
    write_table(tmp_path / "t.csv", {"=text": formulas + plain, "n": [-1, -0.5, None, 1e-9, 2] * 2})
    with (tmp_path / "t.csv").open(newline="") as file:
        text, numbers = zip(*csv.reader(file), strict=True)
    assert text == ("'=text", *(f"'{each}" for each in formulas), *plain)
    assert numbers[:6] == ("n", "-1", "-0.5", "", "1e-09", "2")


@contextmanager
def full_disk():
    resource = pytest.importorskip("resource", reason="A file's size cannot be limited here")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_on_a_full_disk_a_sweep_warns_and_then_says_which_steps_are_lost(tmp_path, monkeypatch):
    sweep = partial(labkit.sweep, Bandit, {}, seeds=1, folder=tmp_path, workers=1)
    sweep(steps=30)
    monkeypatch.setattr(attempts, "CHECKPOINT_SECONDS", 0)
    with (
        pytest.warns(UserWarning, match="is not being saved"),
        pytest.raises(labkit.LabkitError, match="pulls from 31 to 2,000 are not saved"),
        full_disk(),
    ):
        sweep(steps=2000)


def test_an_error_that_names_an_undecodable_file_is_recorded(tmp_path):
    def make(seed):
        raise OSError("caf\udce9")

    with pytest.warns(UserWarning, match="1 of 1 trials failed"):
        labkit.sweep(make, {}, seeds=1, steps=1, folder=tmp_path, workers=1)
    assert "OSError: caf\\udce9" in (tmp_path / "table.csv").read_text()


def test_a_huge_range_is_refused_unlisted(tmp_path):
    with pytest.raises(labkit.LabkitError, match="seeds lists too many values"):
        labkit.sweep(Bandit, {}, seeds=range(10**12), steps=1, folder=tmp_path)


def test_on_a_full_disk_run_says_which_steps_are_lost(tmp_path, capsys):
    config = tmp_path / "a.yaml"
    config.write_text("algorithm: bandit\nsteps: 30")
    assert main(["run", str(config)]) == 0
    config.write_text("algorithm: bandit\nsteps: 2000")
    with full_disk():
        assert main(["run", str(config)]) == 1
    said = capsys.readouterr().err
    assert "run.labkit" in said and "pulls from 31 to 2,000 are not saved" in said
    assert labkit.load(config).steps == 30


@pytest.mark.parametrize(
    "text",
    [
        "algorithm: bandit\nsteps: yes",
        "algorithm: bandit\nseconds: no",
        "algorithm: bandit\nsteps: 1\nsettings: {c: on}",
        "algorithm: mcts\nsteps: 1\nsettings: {game: tic_tac_toe, budget: true}",
        "algorithm: mcts\nsteps: 1\nsettings: {game: tic_tac_toe, budget: no}",
        "algorithm: mcts\nsteps: 1\nsettings: {game: {use: dots_and_boxes, rows: yes, columns: 2}}",
        "algorithm: dqn\nsteps: 1\nsettings: {model: maze, hidden_layers: [8, yes]}",
    ],
)
def test_yes_is_no_number(text, tmp_path, capsys):
    (tmp_path / "a.yaml").write_text(text)
    assert main(["run", str(tmp_path / "a.yaml")]) == 1
    assert "takes a number" in capsys.readouterr().err


def test_yes_is_still_a_switch(tmp_path):
    settings = "{game: tic_tac_toe, solver: yes, dirichlet_fraction: no}"
    (tmp_path / "a.yaml").write_text(f"algorithm: mcts\nsteps: 1\nsettings: {settings}")
    assert main(["run", str(tmp_path / "a.yaml")]) == 0
    assert labkit.load(tmp_path / "a.yaml").settings.solver
