import pickle

import pytest

import labkit
from labkit import LabkitError
from labkit.core import keyframes
from labkit.neat import NEAT, Fitness, FunctionFit
from tests.toys import same_history

XOR = FunctionFit.xor()


def forked(steps):
    """With add_node raised after generation 10."""
    neat = NEAT(XOR).run(min(steps, 10))
    return neat if steps < 10 else neat.fork(add_node=0.3).run(steps - 10)


@pytest.mark.parametrize("gap", [1e-5, 1e9], ids=["keyframes", "from the start"])
def test_a_fork_at_a_past_generation_is_the_run_that_stopped_there(gap, monkeypatch, tmp_path):
    for name, value in {"_GAP": gap, "_COST": 0, "_MOST": 8}.items():
        monkeypatch.setattr(keyframes, name, value)
    whole = forked(45)
    whole.save(tmp_path / "run")
    for run in (whole, labkit.load(tmp_path / "run")):
        for step in (0, 7, 10, 37):
            fork, wanted = run.fork(at=step).run(3), forked(step).run(3)
            assert same_history(fork, wanted) and fork.settings == wanted.settings
            assert repr(fork.ancestry()) == repr(wanted.ancestry())
    assert same_history(whole.run(2), forked(47))


def test_going_back_starts_from_a_keyframe_which_stays_in_its_process(monkeypatch):
    monkeypatch.setattr(keyframes, "_GAP", 0)
    monkeypatch.setattr(keyframes, "_COST", 0)
    calls = []
    neat = NEAT(Fitness(2, 1, lambda network: calls.append(1) or 0), population=40).run(6)
    assert neat.fork(at=4).steps == 4 and len(calls) == 6 * 40
    assert pickle.loads(pickle.dumps(neat.snapshot())).shared.latest() == (0, None)


def test_a_run_that_is_told_its_fitness_goes_back_only_to_the_start():
    neat = NEAT(Fitness(2, 1), population=40)
    for _ in range(2):
        neat.tell(range(len(neat.ask())))
    assert neat.fork(at=0).steps == 0
    with pytest.raises(LabkitError, match="told its fitness"):
        neat.fork(at=1)
