import pytest

import labkit
from labkit import LabkitError
from labkit.core import keyframes
from labkit.modelcheck import DQN, Maze, QLearning
from labkit.search import BestFirst
from tests.toys import same_history

MAZE = Maze()
LEARNERS = {
    "table": (lambda: QLearning(MAZE), {"alpha": 0.2, "epsilon_start": 0.5}),
    "dqn": (
        lambda: DQN(MAZE, hidden_layers=(8,), batch_size=8, max_steps=20),
        {"learning_rate": 0.01},
    ),
}


@pytest.mark.parametrize("gap", [0, 1e9], ids=["keyframes", "from the start"])
@pytest.mark.parametrize("kind", LEARNERS)
def test_a_fork_at_a_past_episode_is_the_run_that_stopped_there(kind, gap, monkeypatch):
    for name, value in {"_GAP": gap, "_COST": 0, "_MOST": 3}.items():
        monkeypatch.setattr(keyframes, name, value)
    make, change = LEARNERS[kind]

    def forked(steps):
        run = make()
        for step in range(1, steps + 1):
            run.step()
            run = run.fork(**change) if step == 4 else run
        return run

    whole = forked(10)
    for step in (0, 3, 4, 7, 7):
        fork, wanted = whole.fork(at=step).run(2), forked(step).run(2)
        assert same_history(fork, wanted) and fork.values() == wanted.values()
    assert same_history(whole.run(2), forked(12))


def test_going_back_keeps_a_warm_start_or_refuses(tmp_path):
    path = BestFirst(MAZE).run().path
    table = QLearning(MAZE).run(2).warm(path).run(5)
    assert table.fork(at=4).table == QLearning(MAZE).run(2).warm(path).run(2).table
    assert table.fork(at=1).table == QLearning(MAZE).run(1).table
    table.save(tmp_path / "run")
    with pytest.raises(LabkitError, match="warmed and then saved"):
        labkit.load(tmp_path / "run", model=MAZE).fork(at=4)
