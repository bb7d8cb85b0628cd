import copy
import math
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import labkit
from labkit import LabkitError
from labkit.modelcheck import (
    DQN,
    EightPuzzle,
    MaudeModel,
    Maze,
    QLearning,
    queue_lock,
    rank_correlation,
    read_values,
)
from labkit.modelcheck.dqn.algorithm import update
from labkit.modelcheck.dqn.replay import ReplayBuffer
from labkit.modelcheck.maude.paths import read_path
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


def test_the_success_rate_is_the_share_of_episodes_that_reached_the_goal():
    assert QLearning(Corridor()).success_rate == 0
    assert QLearning(Corridor(), max_steps=2).run(5).success_rate == 0
    assert QLearning(Corridor(), max_steps=3, **GREEDY).run(5).success_rate == 1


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


def test_a_dqn_update_is_that_of_a_plain_double_dqn():
    dqn = DQN(Corridor(), hidden_layers=(16, 8), max_grad_norm=0.05, batch_size=8).run(12)
    agent, environment, nets = dqn._agent, dqn._environment, []
    for own in (agent.online, agent.target):
        linear = copy.deepcopy(own.layers)
        nets.append(
            torch.nn.Sequential(linear[0], torch.nn.ReLU(), linear[1], torch.nn.ReLU(), linear[2])
        )
    agent.optimiser.state.clear()
    online, target = nets
    optimiser = torch.optim.Adam(online.parameters(), 5e-4)
    for seed in range(3):
        batch = dqn._replay.sample(32, 0.3, np.array([seed], np.uint64))
        batch["reward"] *= 5  # into the Huber loss's straight part
        now, then = (torch.tensor(environment.inputs[batch[n]]) for n in ("observation", "next"))
        q = online(then).detach()
        q[then[:, 0] == 1, 1] = -math.inf  # there is no way back from 0
        ahead = target(then).gather(1, q.argmax(1, True))[:, 0] * (then[:, 3] == 0)
        taken = online(now)[range(32), batch["action"].tolist()]
        loss = torch.nn.functional.huber_loss(
            taken, torch.tensor(batch["reward"].copy()) + 0.95 * ahead.detach()
        )
        optimiser.zero_grad()
        loss.backward()
        assert torch.nn.utils.clip_grad_norm_(online.parameters(), 0.05) > 0.05
        optimiser.step()
        assert update(agent, environment.batch(batch)) == pytest.approx(loss.item(), rel=1e-5)
    torch.testing.assert_close(agent.weights, [*online.parameters()], atol=2e-6, rtol=0)


def test_a_released_dqn_goes_on_as_it_would_have():
    """The losses are those of the release, whose gradient and Adam were written by hand."""
    path = Path(__file__).parents[1] / "saved" / "dqn-1.labkit"
    losses = labkit.load(path, model=Maze("S..\n.#.\n..G")).run(20).history["loss"]
    assert losses[[3, 12, 22]] == pytest.approx([0.12608366, 0.10835594, 0.11425475], rel=1e-5)


def test_replay_keeps_its_share_of_goals():
    replay, stream = ReplayBuffer(100), np.zeros(1, np.uint64)
    for step in range(500):
        replay.add((step, 0, float(step < 30), 0, 0), is_goal=step < 30)
        if step == 4:
            assert replay.sample(64, 0.3, stream)["observation"].max() == 4
    batch = replay.sample(64, 0.3, stream)
    assert batch["reward"].sum() == 19 and batch["observation"][19:].min() >= 400


def rate(dqn):
    return dqn._agent.optimiser.param_groups[0]["lr"]


def test_a_plateau_halves_the_rate():
    options = {"plateau_every": 5, "plateau_patience": 1, "batch_size": 4, "learning_rate": 1e-9}
    dqn = DQN(Corridor(), min_learning_rate=0, **options).run(100)
    assert rate(dqn) <= 0.25e-9 and rate(dqn.fork(learning_rate=2e-9)) == 2 * rate(dqn)
    assert rate(DQN(Corridor(), least_rate=0.6e-9, **options).run(100)) == 0.6e-9


def test_a_dqn_resumes_between_two_cuts_of_its_rate(tmp_path):
    options = {"plateau_every": 1, "plateau_patience": 2, "plateau_factor": 0.7, "batch_size": 4}
    (early := DQN(Corridor(), **options).run(20)).save(tmp_path / "dqn")
    resumed = labkit.load(tmp_path / "dqn", model=Corridor()).run(20)
    unbroken = DQN(Corridor(), **options).run(40)
    assert same_history(resumed, unbroken) and rate(resumed) < rate(early) < 5e-4


def test_a_loss_that_is_not_finite_undoes_its_episode():
    dqn = DQN(Corridor(), batch_size=1, update_every=1).run(2)
    wild = dqn.fork(learning_rate=1e30)
    with pytest.raises(LabkitError, match="loss is not finite"):
        wild.run(1)
    assert wild.steps == 2 and wild.values() == dqn.values()


def test_a_dqn_leaves_torchs_random_numbers_alone():
    before = torch.get_rng_state()
    with torch.no_grad():
        DQN(Corridor(), batch_size=2).run(3)
    assert torch.equal(torch.get_rng_state(), before)


def test_only_dqn_imports_torch():
    code = "import sys, labkit.modelcheck; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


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
    learned = QLearning(EightPuzzle.shuffled(3)).run(1, progress=False).as_heuristic()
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


def test_a_path_may_begin_past_the_start(stairs, tmp_path):
    (path := tmp_path / "late.trace").write_text(
        "state 0, Conf: on(2)\n===[ rl [up] : on(2) => on(3) . ]===>\nstate 1, Conf: on(3)\n"
    )
    assert values(QLearning(MaudeModel(stairs())).warm(path, passes=1)) == [0, 0.7, 0]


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
    with pytest.warns(UserWarning, match="holds no values"):
        assert BestFirst(model, heuristic=read_values(path)).run().path


def test_tabs_and_repeats_in_a_value_file(tmp_path):
    (path := tmp_path / "v.agcel").write_text(
        "m(1 |-> 2)\t|->\t0.5\nb |-> 1\n\nm(1 |-> 2) |->\t0.25"
    )
    with pytest.warns(UserWarning, match=r"line 4: m\(1 \|-> 2\) is given twice, also on line 1"):
        assert read_values(path).values == {(("obs", "m(1 |-> 2)"),): 0.25, (("obs", "b"),): 1}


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
