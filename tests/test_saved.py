"""Nothing that was saved is lost. Every later release must open the files in `saved/`.

A file there is never made again. For a new kind or format, add one: `python -m tests.test_saved`.
The folders in `experiments-N` are what `labkit run` and `labkit sweep` made of the configs there.
The sweep in `experiments-2` also has the checkpoint of a trial with a limit of 5 steps.
`old-names-1` is such a folder too, with settings under names that are aliases today.
"""

import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import labkit
from labkit.cli import main
from labkit.core import files
from labkit.experiments.folder import FORMAT as FOLDER_FORMAT
from labkit.games import DotsAndBoxes, TicTacToe
from labkit.kinds import BUILT_IN, run_class
from labkit.modelcheck import Maze, RankLearner
from labkit.neat import FunctionFit
from labkit.prover import THEOREMS, Lean
from labkit.search import MCTS, BestFirst
from tests.core.test_own_run import Climb, hill
from tests.toys import TINY, Diners, same_history, sliding

SAVED = Path(__file__).with_name("saved")
GAME, MAZE = DotsAndBoxes(1, 2), Maze("S..\n.#.\n..G")
# By kind: what `load` needs again, and the other arguments.
RECIPES = {
    "alpha_beta": ({}, {"game": GAME}),
    "alphazero": ({}, {"game": GAME, "network": "feed_forward", **TINY, "hidden_layers": (4,)}),
    "bandit": ({}, {}),
    "best_first": ({"model": Maze(), "heuristic": Maze().distance}, {"order": "mixed"}),
    "dqn": ({"model": MAZE}, {"hidden_layers": (4,), "buffer_size": 50, "batch_size": 4}),
    "forest": ({}, {"game": GAME, "states": [GAME.initial()] * 2}),
    "mcts": ({}, {"game": GAME}),
    "neat": ({}, {"problem": FunctionFit.xor(), "population": 20}),
    "progress": ({"episodes": sliding()}, {"text_encoder": "words", "width": 4, "layers": 1}),
    "q_learning": ({"model": MAZE}, {}),
    "rank_learner": ({"models": [Diners(2), Diners(3)]}, {}),
    "rmaxts": ({"lean": None}, {"theorem": THEOREMS["even_mod"]}),
    "theorem_set": ({"lean": None}, {"theorems": [THEOREMS["coins"]], "trees": 9}),
}
SYSTEMS = "alphazero", "neat", "progress", "q_learning", "rmaxts"


def code_for(kind, lean):
    return {name: own or lean() for name, own in RECIPES[kind][0].items()}


def as_text(run):
    return json.dumps(run.history, default=lambda column: np.asarray(column).tolist())


@pytest.fixture
def code(kind, request):
    return code_for(kind, lambda: request.getfixturevalue("lean"))


@pytest.mark.parametrize("kind", BUILT_IN)
def test_a_released_file_opens_whole_and_goes_on(kind, code):
    paths = sorted(SAVED.glob(f"{kind}-*.labkit"))
    assert paths
    for path in paths:
        run, then = labkit.load(path, **code), json.loads(path.with_suffix(".json").read_text())
        now = json.loads(as_text(run))
        assert json.dumps({name: now[name] for name in then}) == json.dumps(then)
        assert run.run(1).steps == 4 and run.changes


def test_a_released_heuristic_opens_whole():
    paths = sorted(SAVED.glob("heuristic-*.labkit"))
    assert paths
    for path in paths:
        assert BestFirst(Diners(12), heuristic=labkit.load(path), order="greedy").run().steps == 24


def test_a_released_file_of_a_users_own_run_opens_whole_and_goes_on():
    paths = sorted(SAVED.glob("own-*.labkit"))
    assert paths
    for path in paths:
        run, unbroken = labkit.load(path, height=hill), Climb(hill).run(2).fork(seed=1).run(2)
        assert same_history(run.run(1), unbroken) and np.array_equal(run.trail, unbroken.trail)
        assert same_history(run.fork(at=1).run(2), Climb(hill).run(3))


@pytest.mark.parametrize("number", range(1, FOLDER_FORMAT + 1))
def test_a_released_experiment_opens_whole_and_is_not_done_again(number, tmp_path):
    folder = shutil.copytree(SAVED / f"experiments-{number}", tmp_path / "moved")
    run, sweep, table = (
        folder / name for name in ("run.yaml", "sweep.yaml", "runs/sweep/table.csv")
    )
    then = table.read_text()
    assert main(["sweep", str(sweep), "--workers", "1"]) == 0
    assert table.read_text() == then  # with the seconds that each trial took
    assert labkit.load(sweep).open(1).steps == 3
    assert labkit.load(run).steps == 3 and main(["run", str(run)]) == 0


def test_a_released_checkpoint_of_a_trial_is_gone_on_from(tmp_path):
    sweep = shutil.copytree(SAVED / "experiments-2", tmp_path / "moved") / "sweep.yaml"
    (checkpoint,) = sweep.parent.glob("runs/sweep/*.partial.json")
    seconds = json.loads(checkpoint.read_text())["seconds"]
    sweep.write_text(sweep.read_text().replace("steps: 3", "steps: 5"))
    assert main(["sweep", str(sweep), "--workers", "1"]) == 0
    assert labkit.load(sweep).trials[0].seconds > seconds > 60 and not checkpoint.exists()


def test_released_names_of_settings_work_in_folders_and_files(tmp_path):
    folder = shutil.copytree(SAVED / "old-names-1", tmp_path / "moved")
    then = (folder / "runs/sweep/table.csv").read_text()
    assert main(["sweep", str(folder / "sweep.yaml"), "--workers", "1"]) == 0
    assert (folder / "runs/sweep/table.csv").read_text() == then
    assert labkit.load(folder / "sweep.yaml").open(1).settings.first_play_urgency == 1
    config = folder / "run.yaml"
    config.write_text(config.read_text().replace("steps: 3", "steps: 4"))
    assert main(["run", str(config)]) == 0
    neat = labkit.load(config)
    assert (neat.steps, neat.settings.add_node, neat.settings.split) == (4, 0.5, 0.5)
    forked = labkit.load(folder / "forked.labkit")
    assert forked.changes == [(20, {"untried": -1}, {"untried": 1})]
    unforked = MCTS(TicTacToe(), rule="puct", first_play_urgency=-1).run(40)
    assert same_history(forked.fork(at=10).run(30), unforked)
    assert same_history(forked, unforked.fork(at=20, first_play_urgency=1).run(20))


_SAVER = """
import itertools, sys
from labkit.core import files
target, *versions = sys.argv[1:]
versions = [files.read(each) for each in versions]
print(flush=True)
for each in itertools.cycle(versions):
    files.write(target, each)
"""


@pytest.mark.parametrize("kind", SYSTEMS)
@pytest.mark.slow
def test_kills_while_saving(kind, code, tmp_path):
    run, chance = labkit.load(SAVED / f"{kind}-1.labkit", **code), random.Random(0)
    target, *versions = (tmp_path / name for name in ("run", "early", "late"))
    run.save(target)
    for path in versions:
        run.run(1).save(path)
    whole = [files.read(path).data for path in (target, *versions)]
    for _ in range(20):
        with subprocess.Popen(
            [sys.executable, "-c", _SAVER, target, *versions], stdout=-1
        ) as saver:
            saver.stdout.readline()
            time.sleep(chance.uniform(0, 0.02))
            saver.kill()
        assert files.read(target).data in whole
    assert list(tmp_path.glob(files.DRAFTS)), "no kill fell within a save"
    resumed = labkit.load(target, **code)
    assert same_history(resumed.run(6 - resumed.steps), run.run(1))


@pytest.mark.parametrize("kind", SYSTEMS)
def test_a_full_disk_a_cut_file_and_a_newer_one(kind, code, tmp_path, monkeypatch):
    resource = pytest.importorskip("resource", reason="A file's size cannot be limited here")
    run, path = labkit.load(SAVED / f"{kind}-1.labkit", **code), tmp_path / "run"
    run.save(path)
    good, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    run.run(1)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(good) // 2, limits[1]))
    try:
        with pytest.raises(labkit.LabkitError, match="earlier file there is unchanged"):
            run.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == good and [*tmp_path.iterdir()] == [path]
    for length in random.Random(0).sample(range(len(good)), 10):
        path.write_bytes(good[:length])
        with pytest.raises(labkit.LabkitError, match="cut short"):
            labkit.load(path, **code)
    with monkeypatch.context() as future:
        future.setattr(files.saved, "FORMAT", files.saved.FORMAT + 1)
        run.save(path)
    with pytest.raises(labkit.LabkitError, match="Upgrade labkit"):
        labkit.load(path, **code)


@pytest.mark.parametrize("kind", SYSTEMS)
def test_a_checkpoint_takes_one_run_and_loses_no_other(kind, code, tmp_path):
    first, second = (labkit.load(SAVED / f"{kind}-1.labkit", **code) for _ in range(2))
    path = tmp_path / "run.labkit"

    def intrude(record):
        with pytest.raises(labkit.LabkitError, match="Another run is saving"):
            second.run(1, checkpoint=path)

    first.run(2, until=intrude, checkpoint=path)
    assert (first.steps, second.steps) == (5, 3)
    with pytest.warns(UserWarning, match="does not hold this run's past"):
        second.run(1, checkpoint=path)
    assert same_history(labkit.load(tmp_path / f"run.{first.unit}-5.labkit", **code), first)
    labkit.load(path, **code).run(1, checkpoint=path)
    assert len([*tmp_path.glob("*.labkit")]) == 2
    for other in (b"my notes", (SAVED / "bandit-1.labkit").read_bytes()):
        path.write_bytes(other)
        with pytest.raises(labkit.LabkitError, match="Will not save over"):
            second.run(1, checkpoint=path)
        assert path.read_bytes() == other


if __name__ == "__main__":
    for kind, (_, arguments) in RECIPES.items():
        if not (path := SAVED / f"{kind}-{files.saved.FORMAT}.labkit").exists():
            run = run_class(kind)(**arguments, **code_for(kind, Lean)).run(2).fork(seed=1).run(1)
            run.save(path)
            path.with_suffix(".json").write_text(as_text(run) + "\n")
    if not (path := SAVED / f"own-{files.saved.FORMAT}.labkit").exists():
        Climb(hill).run(2).fork(seed=1).run(1).save(path)
    if not (path := SAVED / f"heuristic-{files.saved.FORMAT}.labkit").exists():
        RankLearner(map(Diners, (2, 3, 4))).run().heuristic.save(path)
