"""`workers=` of `Fitness` and `Gym`."""

import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import labkit
from labkit.core.errors import InputError
from labkit.neat import NEAT, Fitness, Gym


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as executor:
        yield executor


def evolve(problem, generations=3, **settings):
    neat = NEAT(problem, population=30, **settings).run(generations, progress=False)
    return [neat.record(step + 1) for step in range(generations)], neat.champion.to_dict()


def curve(workers):
    xs = [0.1, 0.5, 2.0]
    return Fitness(
        1, 1, lambda net: -sum((net.activate([x])[0] - x * x) ** 2 for x in xs), workers=workers
    )


def test_an_executor_changes_no_result(threads):
    assert evolve(curve(threads)) == evolve(curve(1))


@pytest.mark.slow
def test_inputs_seen_in_workers_calibrate_the_next_generation(threads):
    def run(workers):
        problem = Fitness(
            1, 1, lambda net: net.activate([50 + net.index])[0] + net(7.0)[0], workers=workers
        )
        neat = NEAT(problem, population=30, normalise="range", calibration=20).run(2)
        return neat.record(2), neat.ask()[0].input_statistics

    alone = run(1)
    assert run(threads) == alone and alone[1][0] == [7]


@pytest.mark.slow
def test_processes_take_part_and_change_no_result():
    own = os.getpid()
    neat = NEAT(Fitness(1, 1, lambda _: os.getpid() == own, workers=2), population=30)
    assert 0 < neat.step().mean_fitness < 1
    assert evolve(curve(2)) == evolve(curve(1))


@pytest.mark.slow
def test_an_environment_registered_in_a_cell_plays_alike_in_workers(threads):
    gymnasium = pytest.importorskip("gymnasium")
    gymnasium.register("Mine-v0", lambda: gymnasium.make("CartPole-v1").unwrapped)
    try:
        found = [
            evolve(Gym("Mine-v0", episodes=5, max_steps=30, workers=workers), 2)
            for workers in (1, 2, threads)
        ]
    finally:
        del gymnasium.registry["Mine-v0"]
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda net: 1 / (net.index - 29), "The fitness function raised ZeroDivisionError"),
        (lambda net: None, "The fitness function gave None"),
    ],
)
def test_an_error_reads_as_without_workers_and_leaves_the_run_whole(threads, function, message):
    for workers in 1, threads:
        neat = NEAT(Fitness(1, 1, function, workers=workers), population=30)
        with pytest.raises(InputError, match=f"^{message}"):
            neat.step()
        assert neat.steps == 0


def test_a_pause_within_a_generation_changes_no_result(threads):
    def slow(network):
        time.sleep(0.01)
        return network.activate([1.0])[0]

    neat = NEAT(Fitness(1, 1, slow, workers=threads), population=30)
    assert neat.run(1, seconds=0.01).steps == 0
    assert neat.step() == NEAT(Fitness(1, 1, slow), population=30).step()


@pytest.mark.slow
def test_ctrl_c_ends_a_function_that_is_stuck_in_a_worker(tmp_path):
    own, stuck, mended = os.getpid(), tmp_path / "stuck", tmp_path / "mended"

    def function(network):
        if os.getpid() != own and not mended.exists():
            stuck.touch()
            time.sleep(100)
        return network.index

    def press():
        deadline = time.monotonic() + 60
        while not stuck.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        signal.raise_signal(signal.SIGINT)

    neat = NEAT(Fitness(1, 1, function, workers=2), population=30)
    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        neat.run(1)
    mended.touch()
    assert stuck.exists() and neat.steps == 0
    assert neat.run(1, seconds=60).record(1).mean_fitness == np.arange(30).mean()


def test_workers_stay_out_of_files_and_pickles(threads, tmp_path):
    pytest.importorskip("gymnasium")
    problem = Gym("CartPole-v1", workers=threads)
    NEAT(problem, population=30).save(tmp_path / "run")
    assert labkit.load(tmp_path / "run").problem.input_names == problem.input_names
    assert pickle.loads(pickle.dumps(problem)).input_names == problem.input_names


def test_what_cannot_work_is_refused(threads):
    with pytest.raises(InputError, match="workers must be"):
        Fitness(1, 1, abs, workers=0)
    with pytest.raises(InputError, match="needs a function"):
        Fitness(1, 1, workers=2)
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to a worker"):
        NEAT(Fitness(1, 1, lambda _: lock.locked(), workers=threads), population=30).step()
