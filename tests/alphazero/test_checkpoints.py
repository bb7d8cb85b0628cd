"""Stopping, in every way, and going on; and the same run on any workers."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import labkit
from labkit import LabkitError
from labkit.alphazero import AlphaZero
from labkit.games import DotsAndBoxes, TicTacToe
from labkit.search import MCTS
from tests.toys import TINY, NetNim, same_history

GAME = DotsAndBoxes(2, 2)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.labkit"


@pytest.mark.slow
def test_a_game_from_a_cell_gives_one_history_on_any_workers():
    class Local(NetNim):
        def encode(self, state):
            return [state[0], state[1]]

    def trained(workers):
        return AlphaZero(Local(), **TINY | {"workers": workers}).run(2)

    with ThreadPoolExecutor(2) as pool:
        assert all(same_history(trained(each), trained(1)) for each in (2, "auto", pool))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_built_in_game_on_helper_processes(device):
    one, two = (AlphaZero(GAME, **TINY | {"workers": n, "device": device}).run(1) for n in (1, 2))
    assert [game.moves for game in one.games] == [game.moves for game in two.games]
    assert device == "cuda" or same_history(one, two)


def test_stopping_within_an_iteration_changes_nothing(path, monkeypatch):
    monkeypatch.setattr("labkit.alphazero.run._SLICE", 0)
    whole, zero, forks = AlphaZero(GAME, **TINY).run(2), AlphaZero(GAME, **TINY).run(1), {}
    while zero.steps < 2:
        if zero.status and zero.status.phase not in forks:
            zero.save(path)
            forks[zero.status.phase] = labkit.load(path, device="cpu")
        zero.run(1, seconds=1e-4)
    assert list(forks) == ["self-play", "training", "matches"]
    assert all(same_history(run, whole) for run in [zero, *(f.run(1) for f in forks.values())])


def test_ctrl_c_in_the_users_code_leaves_a_whole_run():
    class Interrupted(NetNim):
        calls = 0

        def encode(self, state):
            self.calls += 1
            if self.calls == 300:
                raise KeyboardInterrupt
            return super().encode(state)

    zero = AlphaZero(Interrupted(), **TINY)
    with pytest.raises(KeyboardInterrupt):
        zero.run(3)
    assert same_history(zero.run(3 - zero.steps), AlphaZero(NetNim(), **TINY).run(3))


def test_another_thread_stops_an_iteration_that_would_take_hours():
    zero, stop = AlphaZero(GAME, **TINY | {"batches": 10**8}), threading.Event()
    thread = threading.Thread(target=zero.run, kwargs={"stop": stop, "progress": False})
    thread.start()
    while thread.is_alive() and not (zero.status and zero.status.phase == "training"):
        time.sleep(0.01)
    stop.set()
    thread.join()
    assert (zero.steps, zero.status.phase) == (0, "training")


def test_a_kill_loses_at_most_the_current_iteration(path):
    code = f"""
from labkit.alphazero import AlphaZero
from labkit.games import DotsAndBoxes
AlphaZero(DotsAndBoxes(2, 2), **{TINY}).run(
    checkpoint={str(path)!r}, until=lambda record: print(record.step, flush=True)
)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as child:
        lines = [child.stdout.readline() for _ in range(3)]
        time.sleep(0.07)
        child.kill()
        finished = int([*lines, *child.stdout][-1])
    resumed = labkit.load(path, device="cpu")
    assert resumed.steps >= finished >= 3
    assert same_history(resumed.run(2), AlphaZero(GAME, **TINY).run(resumed.steps))


def test_a_nan_loss_leaves_the_run_and_its_checkpoint_whole(path):
    good = AlphaZero(GAME, **TINY).run(2, checkpoint=path)
    before, wild = path.read_bytes(), good.fork(learning_rate=1e30)
    with pytest.raises(LabkitError, match=r"loss of batch \d turned (NaN|infinite).*learning_rate"):
        wild.run(1, checkpoint=path)
    assert path.read_bytes() == before
    tamed = wild.fork(learning_rate=good.settings.learning_rate)
    assert same_history(tamed.run(1), good.run(1))


def test_a_checkpoint_of_another_board_is_neither_loaded_nor_overwritten(path):
    AlphaZero(GAME, **TINY).run(1, checkpoint=path)
    before, other = path.read_bytes(), DotsAndBoxes(2, 3)
    with pytest.raises(LabkitError, match=r"DotsAndBoxes\(2, 2\), not of DotsAndBoxes\(2, 3\)"):
        labkit.load(path, game=other)
    with pytest.raises(LabkitError, match=r"Will not save over.*DotsAndBoxes\(2, 2\)"):
        AlphaZero(other, **TINY).run(1, checkpoint=path)
    assert path.read_bytes() == before
    MCTS(GAME).save(path)
    with pytest.raises(LabkitError, match="holds a run of the kind 'mcts'"):
        AlphaZero(GAME, **TINY).run(1, checkpoint=path)
    AlphaZero(NetNim(10), **TINY).save(path)
    with pytest.raises(LabkitError, match=r"shape \(11,\), not of .* shape \(8,\)"):
        labkit.load(path, game=NetNim(7))


def test_starting_again_keeps_a_copy_of_a_longer_run(path):
    longer = AlphaZero(GAME, **TINY).run(3, checkpoint=path)
    with pytest.warns(UserWarning, match=r"copied to run\.iteration-3\.labkit"):
        AlphaZero(GAME, **TINY).run(1, checkpoint=path)
    assert same_history(labkit.load(path.with_name("run.iteration-3.labkit")), longer)


def test_no_other_work_is_lost_under_a_checkpoints_name(path):
    with pytest.warns(UserWarning, match="not hold this run's past"):
        runs = [AlphaZero(GAME, seed=s, **TINY).run(1).run(1, checkpoint=path) for s in range(3)]
    names = ["run.iteration-2.labkit", "run.iteration-2-2.labkit", "run.labkit"]
    assert all(map(same_history, runs, (labkit.load(path.with_name(name)) for name in names)))
    labkit.load(path, device="cpu").run(1).run(1, checkpoint=path)  # its own past needs no copy
    assert len([*path.parent.iterdir()]) == 3
    with pytest.raises(LabkitError, match="holds a whole run"):
        runs[0].export(path)
    with pytest.raises(LabkitError, match="Will not save over"):
        AlphaZero(DotsAndBoxes(1, 2)).save(path)
    path.write_text("game_size: 3")
    with pytest.raises(LabkitError, match="no whole labkit file"):
        runs[0].run(1, checkpoint=path)


@pytest.mark.parametrize("presses", [1, 2])
def test_one_ctrl_c_keeps_the_iteration_under_way(presses):
    class Pressing(NetNim):
        calls = 0

        def encode(self, state):
            self.calls += 1
            for _ in range(presses * (self.calls == 300)):
                signal.raise_signal(signal.SIGINT)
            return super().encode(state)

    zero = AlphaZero(Pressing(), **TINY | {"games": 200})
    with pytest.raises(KeyboardInterrupt):
        zero.run(1)
    assert (zero.steps, zero.status is not None) == (0, presses == 1)


def test_an_export_has_the_net_and_the_history_alone(path):
    zero = AlphaZero(TicTacToe(), **TINY).run(3)
    zero.export(path)
    small, states = labkit.load(path, device="cpu"), [TicTacToe().after("b2")]
    assert same_history(small, zero) and (small.kept, len(small.games), len(zero.games)) == (
        [3],
        0,
        30,
    )
    assert np.array_equal(small.evaluator()(states)[0], zero.evaluator()(states)[0])
    with pytest.raises(LabkitError, match="iteration 1 is not kept"):
        small.player(iteration=1)


@pytest.mark.gpu
@pytest.mark.parametrize("which", ["inference_device", "training_device"])
def test_a_run_moves_between_devices(path, which):
    AlphaZero(GAME, **TINY, **{which: "cuda"}).run(1, checkpoint=path)
    labkit.load(path, device="cpu").run(1, checkpoint=path)
    assert labkit.load(path, device="cuda").run(1).steps == 3
