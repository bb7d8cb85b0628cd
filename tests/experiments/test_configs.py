import json
import subprocess
import sys
import time

import pytest

import labkit
from labkit.cli import main
from labkit.core import files
from labkit.experiments.config import Config
from labkit.experiments.folder import claimed
from labkit.experiments.sweeps import NOT_DONE, kept_sweep
from labkit.modelcheck import Maze, QLearning
from tests.toys import TINY, same_history

SETTINGS = {
    "alphazero": {"game": {"use": "dots_and_boxes", "rows": 2, "columns": 2}, **TINY},
    "mcts": {"game": "connect_four"},
    "neat": {"problem": "xor"},
    "rmaxts": {"theorem": "theorem t : False"},
    "theorem_set": {"theorems": {"use": "file", "path": "set.jsonl", "header": ""}, "trees": 2},
    "q_learning": {"model": {"use": "philosophers", "size": 3}},
    "rank_learner": {"models": [{"use": "philosophers", "size": size} for size in (2, 3)]},
    "best_first": {"model": "maze", "order": "dfs"},
    "progress": {
        "episodes": {
            "use": "meta_world",
            "successes": 2,
            "failures": 0,
            "video": False,
            "tasks": ["drawer-open", "drawer-close"],
        },
        "text_encoder": "words",
    },
}
MAZE = "algorithm: q_learning\nsteps: 30\nsettings:\n  # déjà vu\n  model: maze\n  alpha: 5e-1\n"


@pytest.mark.parametrize("kind", SETTINGS)
@pytest.mark.slow
def test_every_system_runs_and_resumes(kind, tmp_path, request):
    if kind in ("rmaxts", "theorem_set"):
        request.getfixturevalue("lean")
    (tmp_path / "set.jsonl").write_text('{"formal_statement": "theorem t : True"}')
    for steps in (1, 2, 2):
        config = {"algorithm": kind, "settings": SETTINGS[kind], "steps": steps}
        (path := tmp_path / "my run.yaml").write_text(json.dumps(config))
        assert main(["run", str(path)]) == 0
        assert (tmp_path / "runs/my run/history.csv").read_text().count(f"\n{steps},") == 1
        assert f"\n{steps + 1}," not in (tmp_path / "runs/my run/history.csv").read_text()


def test_alphazeros_own_layout_runs_too(tmp_path):
    (path := tmp_path / "a.yaml").write_text(
        "game_size: 1\nn_iterations: 2\nmcts_parameters: {n_games: 4, n_simulations: 4}\n"
        "model_parameters: {name: FeedForward, hidden_layers: [4]}\n"
        "optimizer_parameters: {learning_rate: 1e-3}\n"
        "data_parameters: {n_batches: 2}\nevaluator_parameters: {n_games: 2}\n"
    )
    assert main(["run", str(path)]) == 0
    zero = labkit.load(path)
    assert zero.done and (zero.steps, zero.settings.learning_rate) == (2, 0.001)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("q_learning", "qlearning"), "Did you mean 'q_learning'"),
        (("steps", "step"), "Did you mean 'steps'"),
        (("alpha", "alfa"), "Did you mean 'alpha'"),
        (("  model: maze\n", ""), "missing a required argument: 'model'"),
        (("maze", "os.system"), "Accepted: eight_puzzle"),
        (("maze", "{use: maze, size: 3}"), "no argument 'size'. Accepted: layout"),
        (("5e-1", "1\n  alpha: 2"), "line 7: alpha is given twice"),
        (("5e-1", "&a 1\n  gamma: *a"), "line 7: aliases"),
        (("5e-1", "[" * 5000), "nested more than 20 deep"),
        (("5e-1", "!!python/name:os.system"), "line 6"),
        (("  model", "\tmodel"), "line 5"),
        (("steps: 30", "grid: {gamma: [1]}"), "labkit sweep"),
        (("steps: 30", "seed: 3"), "seed goes under settings"),
        (("steps: 30", "seeds: 0-4"), "'0-4'"),
    ],
    ids=range(14),
)
def test_a_bad_config_is_named_and_leaves_nothing(change, words, tmp_path, capsys):
    (path := tmp_path / "a.yaml").write_text(MAZE.replace(*change), "utf-8")
    assert main(["run", str(path)]) == 1 and words in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()


def test_a_folder_takes_one_process_and_one_experiment(tmp_path, capsys):
    (path := tmp_path / "a.yaml").write_text(MAZE, "utf-8")
    with claimed(tmp_path / "runs/a", Config.read(path).identity, "history.csv"):
        done = subprocess.run(
            [sys.executable, "-m", "labkit", "run", path], capture_output=True, text=True
        )
    assert done.returncode == 1 and "Another process is using" in done.stderr
    assert main(["run", str(path)]) == 0
    path.write_text(MAZE.replace("5e-1", "0.6"), "utf-8")
    assert main(["run", str(path)]) == 1 and "in: settings.alpha." in capsys.readouterr().err


def test_a_typo_can_be_mended_and_workers_changed_in_the_same_folder(tmp_path):
    path, settings = tmp_path / "a.yaml", SETTINGS["alphazero"]
    config = {"algorithm": "alphazero", "steps": 1}
    path.write_text(json.dumps(config | {"settings": settings | {"gaems": 1}}))
    with pytest.warns(UserWarning, match="Did you mean 'games'"):
        assert main(["sweep", str(path), "--workers", "1"]) == 1
    for steps, workers in (1, "auto"), (2, 1):
        own = {"steps": steps, "settings": settings | {"workers": workers}}
        path.write_text(json.dumps(config | own))
        assert main(["run", str(path)]) == 0
    assert labkit.load(path).steps == 2


def test_a_sweep_does_anew_only_the_trials_of_an_edited_file(tmp_path):
    (path := tmp_path / "a.yaml").write_text(
        "algorithm: best_first\nseeds: 1\nsteps: 0100\nsettings: {model: maze}\n"
        "grid: {heuristic: [null, {use: values, path: v.agcel}]}"
    )
    assert Config.read(path).keys.steps == 100

    def sweep(text):
        (tmp_path / "v.agcel").write_bytes(text)
        config = Config.read(path)
        before = kept_sweep(config, **config._plan).table["error"]
        return before, main(["sweep", str(path), "--workers", "1"])

    assert sweep(b"") == ([NOT_DONE, NOT_DONE], 0)
    assert sweep(b"\xef\xbb\xbf\r\n") == (["", ""], 0)
    with pytest.warns(UserWarning, match="1 of 2 trials failed.*line 1"):
        assert sweep(b"broken") == (["", NOT_DONE], 1)
    assert sweep(b"") == (["", ""], 0)
    path.write_text(
        path.read_text().replace("use: values, path: v.agcel", "path: v.agcel, use: values")
    )
    assert sweep(b"") == (["", ""], 0)


@pytest.mark.slow
def test_a_run_refuses_an_edited_file(tmp_path, capsys, lean):
    (theorems := tmp_path / "set.jsonl").write_text('{"formal_statement": "theorem t : True"}')
    config = {"algorithm": "theorem_set", "settings": SETTINGS["theorem_set"], "steps": 0}
    (path := tmp_path / "a.yaml").write_text(json.dumps(config))
    assert main(["run", str(path)]) == 0
    theorems.write_text('{"formal_statement": "theorem t : False"}')
    assert main(["run", str(path)]) == 1 and "in: files.set.jsonl." in capsys.readouterr().err


def test_without_its_record_a_sweep_opens_and_is_not_taken_for_another(tmp_path):
    (path := tmp_path / "a.yaml").write_text(MAZE + "seeds: 1", "utf-8")
    assert main(["sweep", str(path), "--workers", "1"]) == 0
    (record := tmp_path / "runs/a/experiment.json").write_text("{")
    with pytest.raises(labkit.LabkitError, match="is damaged"):
        labkit.load(path)
    record.unlink()
    assert labkit.load(path).table["error"] == [""]
    path.write_text(MAZE.replace("5e-1", "0.1") + "seeds: 1", "utf-8")
    assert "1 not done yet" in repr(labkit.load(path))


@pytest.mark.parametrize(
    ("part", "name", "noticed"),
    [
        ({"use": "maude", "path": "top.maude"}, "base.maude", True),
        ({"use": "maude", "path": "top.maude"}, "other.maude", False),
        ({"use": "lerobot", "folder": "arm"}, "arm/meta/tasks.jsonl", True),
        ({"use": "lerobot", "folder": "arm"}, "arm/videos/chunk-000/new.mp4", True),
        ({"use": "lerobot", "folder": "arm"}, "arm/README.md", False),
    ],
)
def test_an_experiment_depends_on_the_files_behind_a_path(part, name, noticed, tmp_path):
    (tmp_path / "arm/meta").mkdir(parents=True)
    (tmp_path / "arm/videos/chunk-000").mkdir(parents=True)
    (tmp_path / "top.maude").write_text("load base")
    for each in "base.maude", "other.maude", "arm/meta/tasks.jsonl":
        (tmp_path / each).write_text("fmod A is endfm")
    (path := tmp_path / "a.yaml").write_text(
        json.dumps({"algorithm": "dqn", "grid": {"x": [part]}})
    )
    before = Config.read(path).origin(x=part)
    (tmp_path / name).write_text("fmod B is endfm")
    assert (Config.read(path).origin(x=part) != before) == noticed


def test_a_sweep_whose_trials_all_failed_shows_why(tmp_path):
    (path := tmp_path / "a.yaml").write_text(MAZE.replace("alpha", "alfa") + "seeds: 2", "utf-8")
    with pytest.warns(UserWarning, match="2 of 2"):
        assert main(["sweep", str(path), "--workers", "1"]) == 1
    view = labkit.load(path).show()
    assert (
        "Did you mean 'alpha'" in view._scenes[0].frame()["sentence"] and view.figure()._repr_png_()
    )


@pytest.mark.parametrize("record", [True, False])
def test_a_later_labkits_sweep_is_left_alone(record, tmp_path, capsys, monkeypatch):
    (path := tmp_path / "a.yaml").write_text(MAZE + "seeds: 1", "utf-8")
    with monkeypatch.context() as future:
        future.setattr(files.saved, "FORMAT", files.saved.FORMAT + 1)
        future.setattr("labkit.experiments.folder.FORMAT", 1000)
        assert main(["sweep", str(path), "--workers", "1"]) == 0
    if not record:
        (tmp_path / "runs/a/experiment.json").unlink()
    before = {each: each.read_bytes() for each in tmp_path.glob("runs/a/seed*")}
    assert main(["sweep", str(path)]) == 1 and "Upgrade labkit" in capsys.readouterr().err
    assert len(before) == 2 and before == {each: each.read_bytes() for each in before}


def test_sigterm_saves(tmp_path):
    (path := tmp_path / "a.yaml").write_text(MAZE.replace("steps: 30", "seconds: 99"), "utf-8")
    code = """
import labkit.cli, signal
labkit.Run.activity = lambda run: run.steps >= 5 and signal.raise_signal(signal.SIGTERM) or ""
labkit.cli.main()"""
    done = subprocess.run([sys.executable, "-c", code, "run", path], capture_output=True, text=True)
    assert "The same command goes on" in done.stderr and labkit.load(path).steps >= 5


def test_a_killed_run_resumes_as_if_unbroken(tmp_path):
    (path := tmp_path / "a.yaml").write_text(MAZE.replace("30", "1500"), "utf-8")
    code = "import labkit.cli; labkit.Run.checkpoint_seconds = 0; labkit.cli.main()"
    saved = tmp_path / "runs/a/run.labkit"
    with subprocess.Popen([sys.executable, "-c", code, "run", path]) as process:
        while not saved.exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert labkit.load(saved, model=Maze()).steps < 1500 and main(["run", str(path)]) == 0
    assert same_history(labkit.load(saved, model=Maze()), QLearning(Maze(), alpha=0.5).run(1500))


def test_a_sweep_from_a_file(tmp_path):
    (path := tmp_path / "a.yaml").write_text(
        f"{MAZE}grid:\n  gamma: [0.5, 9e-1]\nseeds: [4]\n", "utf-8"
    )
    assert main(["sweep", str(path), "--workers", "2"]) == 0
    (saved,) = tmp_path.glob("runs/a/gamma=0.9_seed=4*.labkit")
    assert labkit.load(path).table["gamma"] == [0.5, 0.9]
    wanted = QLearning(Maze(), alpha=0.5, gamma=0.9, seed=4).run(30)
    assert same_history(labkit.load(saved, model=Maze()), wanted)
    saved.unlink()
    assert labkit.load(path).open(0).steps == 30


def test_a_config_opens_its_results(tmp_path):
    (path := tmp_path / "a.yaml").write_text(MAZE, "utf-8")
    with pytest.raises(labkit.LabkitError, match="holds nothing yet"):
        labkit.load(path)
    assert main(["run", str(path), "--folder", str(tmp_path / "there")]) == 0
    opened = labkit.load(path, folder=tmp_path / "there")
    assert same_history(opened, QLearning(Maze(), alpha=0.5).run(30))
