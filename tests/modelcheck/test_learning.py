import copy
import math
import random

import numpy as np
import pytest
import torch

from labkit import LabkitError
from labkit.modelcheck import (
    DQN,
    EightPuzzle,
    MaudeModel,
    Maze,
    QLearning,
    philosophers,
    queue_lock,
    rank_correlation,
    read_values,
)
from labkit.modelcheck.paths import read_path
from labkit.modelcheck.replay import Replay
from labkit.search import BestFirst
from tests.toys import same_history


class Corridor:
    """0 → 1 → 2 → 3, and from 1 and 2 back to 0."""

    def __init__(self, toll=0.0, broken=0):
        self.toll, self.broken = toll, broken

    def initial(self):
        return 0

    def successors(self, state):
        if state == 2 and self.broken:
            self.broken -= 1
            raise OSError("not now")
        return [("on", state + 1)] + [("back", 0)] * (state > 0)

    def is_goal(self, state):
        return state == 3

    def features(self, state):
        return {f"at({place})": state == place for place in range(4)}

    def reward(self, state):
        return 1.0 if state == 3 else -self.toll


GREEDY = {"epsilon_start": 0, "epsilon_end": 0}


def values(learner):
    return pytest.approx([*learner.values().values()], abs=1e-9)


def test_q_learning_by_hand():
    plain = QLearning(Corridor(), replay=False, **GREEDY)
    assert values(plain.run(1)) == [0, 0, 0.7, 0]
    assert values(plain.run(1)) == [0, 0.7 * 0.95 * 0.7, 0.91, 0]
    second = 0.7 * 0.95 * 0.91
    assert values(QLearning(Corridor(), **GREEDY).run(1)) == [0.7 * 0.95 * second, second, 0.91, 0]
    assert QLearning(Corridor()).run(501).history["epsilon"][500] == pytest.approx(0.79, abs=0.005)


def test_both_learners_reach_the_true_values_also_below_zero():
    wanted = [-0.6 - 0.95 * 0.6 + 0.95**2, -0.6 + 0.95, 1, 0]
    table = QLearning(Corridor(toll=0.6)).run(200)
    assert values(table) == wanted and wanted[0] < 0
    dqn = DQN(Corridor(toll=0.6), tau=0.5, target_every=10, learning_rate=2e-3).run(300)
    assert [*dqn.values().values()] == pytest.approx(wanted, abs=0.05)
    assert rank_correlation(table, dqn)[::2] == (1, 3)
    assert dqn.heuristic(2) == pytest.approx(1, abs=1) and table.heuristic(2) == pytest.approx(1)
    assert table.heuristic(3) == dqn.heuristic(3) == 0
    assert math.isnan(rank_correlation(table, DQN(Corridor())).rho)


def test_a_dqn_update_is_torchs_own():
    dqn = DQN(Corridor(), hidden_layers=(16, 8), gradient_limit=0.05, batch_size=8).run(12)
    nets = {}
    for name in ("online", "target"):
        linear = [torch.nn.Linear(*sizes) for sizes in ((4, 16), (16, 8), (8, 2))]
        nets[name] = torch.nn.Sequential(
            linear[0], torch.nn.ReLU(), linear[1], torch.nn.ReLU(), linear[2]
        )
        torch.nn.utils.vector_to_parameters(dqn._nets[name].flat.clone(), nets[name].parameters())
    for name in ("mean", "square"):
        dqn._nets[name].flat.zero_()
    dqn._progress.updates, dqn._slow, online = 0, None, nets["online"]
    optimiser = torch.optim.Adam(online.parameters(), 5e-4)
    for seed in range(3):
        batch = dqn._replay.sample(32, 0.3, np.array([seed], np.uint64))
        batch["reward"] *= 5  # into the Huber loss's straight part
        now, then = (torch.tensor(dqn._inputs[batch[name]]) for name in ("observation", "next"))
        q = online(then).detach()
        q[then[:, 0] == 1, 1] = -math.inf  # there is no way back from 0
        ahead = nets["target"](then).gather(1, q.argmax(1, True))[:, 0] * (then[:, 3] == 0)
        taken = online(now)[range(32), batch["action"].tolist()]
        loss = torch.nn.functional.huber_loss(
            taken, torch.tensor(batch["reward"].copy()) + 0.95 * ahead.detach()
        )
        optimiser.zero_grad()
        loss.backward()
        assert torch.nn.utils.clip_grad_norm_(online.parameters(), 0.05) > 0.05
        optimiser.step()
        assert dqn._learn(batch) == pytest.approx(loss.item(), rel=1e-5)
    wanted = torch.nn.utils.parameters_to_vector(online.parameters()).detach()
    torch.testing.assert_close(dqn._nets["online"].flat, wanted, atol=2e-6, rtol=0)


def test_replay_keeps_its_share_of_goals():
    replay, chance = Replay(100), np.zeros(1, np.uint64)
    for step in range(500):
        replay.add((step, 0, float(step < 30), 0, 0), is_goal=step < 30)
        if step == 4:
            assert replay.sample(64, 0.3, chance)["observation"].max() == 4
    batch = replay.sample(64, 0.3, chance)
    assert batch["reward"].sum() == 19 and batch["observation"][19:].min() >= 400


def test_a_plateau_halves_the_rate():
    options = {"plateau_every": 5, "plateau_patience": 1, "batch_size": 4}
    assert DQN(Corridor(), learning_rate=1e-9, **options).run(100)._progress.scale <= 0.25


@pytest.mark.parametrize("kind", [QLearning, DQN])
def test_an_error_undoes_its_episode(kind):
    options = {"batch_size": 1, "update_every": 1} if kind is DQN else {}
    learner = kind(Corridor(toll=0.1, broken=1), **options)
    with pytest.raises(LabkitError, match=r"successors\(2\) raised OSError"):
        learner.run(5)
    assert same_history(learner.run(5 - learner.steps), kind(Corridor(toll=0.1), **options).run(5))


def test_warnings():
    with pytest.warns(UserWarning) as said:
        QLearning(Corridor(), max_steps=1).run(20)
    assert "never changed, and so tell nothing: at(2), at(3)." in str(said[0].message)
    assert "never met the goal" in str(said[1].message)


def test_features_that_are_text_are_learned_too():
    class Bare(Corridor):
        def features(self, state):
            return {"obs": f"at({state})"}

    learned = DQN(Bare(), tau=0.5, learning_rate=2e-3).run(200).heuristic
    assert learned(2) < learned(1) < learned(0)


def test_other_features_are_refused_by_name():
    learned = QLearning(EightPuzzle.shuffled(3)).run(1, progress=False)._heuristic()
    with pytest.raises(LabkitError, match=r"Only it has home\(1\).*Only the model has down, right"):
        BestFirst(Maze(), heuristic=learned)


def test_a_path_from_maude_warms_a_table(stairs, tmp_path):
    model = MaudeModel(stairs())
    (path := tmp_path / "stairs.trace").write_text(
        model.search().printed, "utf-8-sig", newline="\r\n"
    )
    learner = QLearning(model).warm(path, passes=2)
    assert learner.matched == (3, 3) and values(learner) == [0, 0.7 * 0.95 * 0.7, 0.91, 0]
    path.write_text(
        "state 0, Conf: on(\n    0)\n===[ crl on(N) => on(s N) if N < 3 [label\n    up] . ]===>\n"
        "state 7, Conf: on(2)\n===[ rl [jump] : on(2) => on(3) . ]===>\nstate 9, Conf: on(3)\n"
    )
    assert read_path(path) == [("", "on( 0)"), ("up", "on(2)"), ("jump", "on(3)")]
    with pytest.warns(UserWarning, match="Only 1 of the path's 2 steps"):
        QLearning(model).warm(path)
    path.write_text('state 0, S: say("a  b",   1)')
    assert read_path(path) == [("", 'say("a  b", 1)')]
    path.write_text("state 0, Conf: on(0)\n\nstate 1, Conf: on(1)\n")
    with pytest.raises(LabkitError, match="line 3: expected a rule"):
        learner.warm(path)


@pytest.mark.parametrize("seed", range(4))
def test_value_files_are_maudes_text(stairs, tmp_path, seed):
    model, chance = MaudeModel(stairs()), random.Random(seed)
    learned = QLearning(model, seed=seed).run(50).heuristic
    learned.save(path := tmp_path / "stairs.agcel")
    lines = path.read_text().splitlines()
    assert {line.split(" |-> ")[0] for line in lines} == {
        model.reduce(f"obs(on({n}))") for n in range(3)
    }
    chance.shuffle(lines)
    path.write_text("\n\n".join(lines), chance.choice(["utf-8-sig", "utf-16"]), newline="\r\n")
    assert read_values(path).bind(model)("on(1)") == learned("on(1)") == pytest.approx(2, abs=0.01)
    path.write_text(lines[0] + "\n< top : true > |-> lots\n")
    with pytest.raises(LabkitError, match="line 2"):
        read_values(path)
    path.write_text("")
    assert BestFirst(model, heuristic=read_values(path)).run().path


def test_any_observation_is_reduced_in_the_target(stairs, tmp_path):
    own = "  eq obs(S:State) = <", "  op seen : Nat -> MDPState . eq obs(on(N)) = seen(N) . --- "
    (path := tmp_path / "own.agcel").write_text("seen(s_(0) + 1) |-> 1.0\n")
    cost = read_values(path).bind(MaudeModel(stairs(own)))
    assert cost("on(2)") == 1 < cost("on(1)")


def test_what_is_learned_small_helps_large():
    pytest.importorskip("maude", reason="Maude is not installed")
    learner = QLearning(queue_lock(3))
    blank, large = copy.copy(learner).heuristic, queue_lock(20)
    trained, untrained = (
        BestFirst(large, heuristic=h).run() for h in (learner.run(500).heuristic, blank)
    )
    assert trained.steps < untrained.steps / 2
    learned = QLearning(philosophers(3)).run(500).heuristic
    assert BestFirst(philosophers(10), heuristic=learned).run(200).path
