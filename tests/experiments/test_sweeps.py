import csv
import importlib
import json
import os
import subprocess
import sys
import threading
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import labkit
from labkit import LabkitError
from labkit.alphazero import AlphaZero
from labkit.core.processes.helpers import helpers
from labkit.experiments.trials import Trial
from labkit.games import DotsAndBoxes
from labkit.modelcheck import Maze
from labkit.prover import THEOREMS, TheoremSet
from labkit.search import Bandit, BestFirst
from labkit.views import show
from tests.toys import TINY, same_history

GRID = {"c": [0.1, 1.0]}
bandit = partial(Bandit, [0.2, 0.8])


def results(sweep):
    return {name: column for name, column in sweep.table.items() if name != "seconds"}


def test_trials_are_the_runs_themselves_and_are_kept(tmp_path):
    found = labkit.sweep(bandit, GRID, seeds=2, steps=50, folder=tmp_path, workers=1)
    wanted = [bandit(c=c, seed=seed).run(50) for c in GRID["c"] for seed in range(2)]
    assert found.table["regret"] == pytest.approx([each.regret for each in wanted])
    assert same_history(found.open(3), wanted[3])
    with (tmp_path / "table.csv").open() as file:
        assert [(row["c"], row["seed"]) for row in csv.DictReader(file)][2] == ("1.0", "0")

    made = []

    def counting(**settings):
        made.append(settings)
        return bandit(**settings)

    (tmp_path / f"{found.trials[0].name}.json").write_text('{"sett')
    damaged = tmp_path / f"{found.trials[1].name}.json"
    damaged.write_text(json.dumps(json.loads(damaged.read_text()) | {"curves": None}))
    saved = tmp_path / f"{found.trials[3].name}.labkit"
    saved.write_bytes((whole := saved.read_bytes())[:-1] + bytes([whole[-1] ^ 1]))
    labkit.sweep(counting, GRID, seeds=3, steps=50, folder=tmp_path, workers=1)
    assert [(each["c"], each["seed"]) for each in made] == [
        (0.1, 0),
        (0.1, 1),
        (0.1, 2),
        (1, 1),
        (1, 2),
    ]


def test_a_failing_or_crashing_trial_is_recorded_and_the_rest_go_on(tmp_path):
    def make(c, seed):
        return os._exit(1) if c == 9 else bandit(c=c, seed=seed)

    with pytest.warns(UserWarning, match="2 of 4 trials failed"):
        found = labkit.sweep(
            make, {"c": [1, 9, -1, 2]}, seeds=1, steps=5, folder=tmp_path, workers=2
        )
    assert found.table["steps"] == [5, 0, 0, 5] and "cannot take -1" in found.table["error"][2]
    with pytest.raises(LabkitError, match="Traceback"):
        found.open(2)


def test_the_view_has_students_interval_and_opens_runs(tmp_path):
    found = labkit.sweep(bandit, GRID, seeds=2, steps=50, folder=tmp_path, workers=1)
    (scene,) = show(found)._scenes
    one, two = found.table["regret"][:2]
    half = 12.706 * abs(one - two) / 2
    band = scene.frame()["curves"][0]["lines"][0]["band"][-1]
    assert (
        band == pytest.approx([(one + two) / 2 - half, (one + two) / 2 + half], abs=0.01) and half
    )
    assert scene.on_pick(2).runs[0].settings.c == 1 and scene.figure()._repr_png_()


def test_every_combination_can_be_plotted_told_apart_and_opened(tmp_path):
    grid = {"arms": [2, 3, 4], "c": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}

    def make(arms, **settings):
        return Bandit(np.linspace(0.1, 0.9, arms), **settings)

    found = labkit.sweep(make, grid, seeds=2, steps=20, folder=tmp_path, workers=1)
    scene = show(found).scene
    frame = scene.frame()
    lines, table = frame["curves"][0]["lines"], frame["table"]
    assert len({(each["colour"], each["dashed"]) for each in lines}) == len(lines) == 16
    assert "Rows 1 to 16 are plotted" in frame["sentence"] and len(table["rows"]) == 18
    assert [cell["text"] for cell in table["head"]] == ["arms", "c", "mean", "± 95%"]
    mean = f"{np.mean(found.table['regret'][-2:]):.3g}"
    assert [cell["text"] for cell in table["rows"][17][:3]] == ["4", "0.6", mean]

    scene.on_pick(table["rows"][17][0]["pick"])
    frame = scene.frame()
    _, chosen, _, seed = frame["curves"][0]["lines"]
    assert chosen["name"] == "arms=4, c=0.6" and chosen["band"] and scene.selected == 17
    assert seed["pick"] == frame["more"]["rows"][0][1]["pick"]
    opened = scene.on_pick(seed["pick"]).runs[0].settings
    assert (opened.c, opened.seed) == (0.6, 1) and scene.figure()._repr_png_()
    scene.on_pick(chosen["pick"])
    assert scene.selected is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"grid": {"c": 0.5}}, "c must list"),
        ({"grid": {"seed": [1]}}, "seeds= gives"),
        ({"seeds": [1, 1]}, "a value twice"),
        ({"grid": {"c": [print]}}, "cannot take"),
        ({"grid": dict.fromkeys("abcdef", range(10))}, "up to 100,000"),
    ],
)
def test_bad_input(options, words, tmp_path):
    with pytest.raises(LabkitError, match=words):
        labkit.sweep(bandit, **{"grid": GRID, "steps": 5, "folder": tmp_path} | options)


@pytest.fixture(scope="module")
def client():
    dask = pytest.importorskip("distributed", reason="Dask is not installed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        dask.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        dask.Client(cluster) as own,
    ):
        yield own


@pytest.fixture
def losing_a_worker(client):
    """Kills a worker that is in the middle of a task."""
    import psutil

    client.wait_for_workers(2)
    pids, killed, over = client.run(os.getpid), [], threading.Event()

    def strike():
        while not (killed or over.wait(0.005)):
            for address, worker in list(client.cluster.scheduler.workers.items()):
                if worker.processing and not killed:
                    time.sleep(0.05)
                    psutil.Process(pids[address]).kill()
                    killed.append(address)

    (thread := threading.Thread(target=strike)).start()
    yield client
    over.set()
    thread.join()
    assert killed and killed[0] not in client.scheduler_info()["workers"]


def test_a_sweep_on_a_cluster(losing_a_worker, tmp_path):
    there, here = (
        labkit.sweep(bandit, GRID, seeds=3, steps=2_000, folder=tmp_path / name, workers=workers)
        for name, workers in (("there", losing_a_worker), ("here", 1))
    )
    assert results(there) == results(here) and not any(here.table["error"])


@pytest.mark.slow
def test_self_play_on_a_cluster(losing_a_worker):
    there, here = (
        AlphaZero(DotsAndBoxes(2, 2), **TINY | {"workers": w}).run(2) for w in (losing_a_worker, 1)
    )
    assert same_history(there, here)


@pytest.mark.slow
def test_a_theorem_set_on_a_cluster(losing_a_worker, lean):
    theorems = [THEOREMS[name] for name in ("swap", "coins", "gauss", "loop")]
    there, here = (
        TheoremSet(theorems, lean, budget=8, workers=w).run() for w in (losing_a_worker, 1)
    )
    assert same_history(there, here)


def test_without_limits_a_trial_runs_until_it_is_done_or_says_that_it_cannot(tmp_path):
    def make(endless, seed):
        return Bandit(seed=seed) if endless else BestFirst(Maze(), seed=seed)

    with pytest.warns(UserWarning, match="1 of 2 trials failed.*never ends"):
        done = labkit.sweep(make, {"endless": [False, True]}, seeds=1, folder=tmp_path, workers=1)
    assert done.table["found"][0] == 1
    assert done.table["path_length"][0] == len(BestFirst(Maze()).run().path)


def test_the_table_has_a_sets_pass_rate_and_the_mean_of_the_last_tenth(tmp_path, lean):
    theorems = ["theorem t : True", "theorem f : False"]
    plan = {"grid": {}, "seeds": 1, "workers": 1}
    make = partial(TheoremSet, theorems, lean, budget=8, trees=2)
    assert labkit.sweep(make, folder=tmp_path / "a", **plan).table["pass_rate"] == [0.5]
    (reward,) = labkit.sweep(bandit, folder=tmp_path / "b", steps=100, **plan).table["reward"]
    assert 0 < reward == bandit(seed=0).run(100).history["reward"][-10:].mean() < 1


def test_a_first_success_in_the_last_episode_is_no_perfect_score():
    last = np.arange(100) == 99
    trial = Trial({}, [])
    history = {"step": np.arange(100) + 1, "reward": last * 1.0, "arm": last}
    trial.measure(
        SimpleNamespace(
            history=history, outcomes=lambda: {"found": last}, totals=(), identifiers=("arm",)
        )
    )
    assert trial.finals == {"step": 100, "reward": 0.1, "found": 1}


@pytest.mark.slow
def test_workers_run_the_new_code_of_a_reloaded_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    helpers.cache_clear()  # those that are running have another sys.path
    for chance in "0", "1.0":
        (tmp_path / "my_bandit.py").write_text(
            f"import labkit\ndef make(seed): return labkit.search.Bandit([{chance}] * 2)"
        )
        make = importlib.reload(importlib.import_module("my_bandit")).make
        found = labkit.sweep(make, {}, seeds=2, steps=3, folder=tmp_path / chance, workers=2)
        assert found.table["reward"] == [float(chance)] * 2


CELL = """
import labkit

class Foothold:
    def __init__(self, height):
        self.height = height

@labkit.register
class Ladder(labkit.Run):
    class Settings(labkit.Settings):
        stride: int = labkit.setting(STRIDE, "Rungs in one step.", ge=1)
        start: int = labkit.setting(0, "The first rung.")

    def __init__(self, **settings):
        super().__init__(**settings)
        self.here = Foothold(self.settings.start)

    def take_step(self, rng):
        self.here = Foothold(self.here.height + self.settings.stride)
        return {"height": self.here.height, "process": os.getpid()}

found = labkit.sweep(Ladder, {"start": [0, 10, 20]}, seeds=1, steps=3, folder=FOLDER, workers=2)
assert found.table["error"] == [""] * 3, found.trials[0].traceback
assert found.table["height"] == [3 * STRIDE, 10 + 3 * STRIDE, 20 + 3 * STRIDE]
assert os.getpid() not in found.table["process"]
for run in found.open(1), labkit.load(f"{FOLDER}/{found.trials[1].name}.labkit"):
    assert type(run) is Ladder and type(run.here) is Foothold
    assert run.fork(stride=100).step().height == 110 + 3 * STRIDE
"""


def test_a_run_from_a_cell_sweeps_on_workers_also_after_the_cell_is_edited(tmp_path):
    cells = [
        CELL.replace("STRIDE", n).replace("{FOLDER}", n).replace("FOLDER", repr(n)) for n in "12"
    ]
    command = [sys.executable, "-c", "".join(["import os", *cells])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
