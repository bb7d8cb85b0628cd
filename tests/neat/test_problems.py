import math
import threading
from typing import ClassVar

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import labkit
from labkit import LabkitError
from labkit.neat import NEAT, CartPole, Fitness, FunctionFit, Gym, Gymnax, Substrate
from labkit.neat.problems.cartpole import physics
from tests.toys import same_history


def mean_return(champion, name="CartPole-v1", episodes=20):
    environment, total = gymnasium.make(name), 0
    for seed in range(episodes):
        (observation, _), over = environment.reset(seed=seed), False
        champion.reset()
        while not over:
            observation, reward, *flags, _ = environment.step(champion.act(observation))
            total, over = total + reward, any(flags)
    return total / episodes


def test_the_cart_moves_step_by_step_as_gymnasiums():
    environment, rng, step = (
        gymnasium.make("CartPole-v1"),
        np.random.default_rng(0),
        jax.jit(physics, static_argnums=0),
    )
    for seed in range(30):
        environment.reset(seed=seed)
        state, ended = jnp.array(environment.unwrapped.state), False
        while not ended:
            action = int(rng.integers(2))
            wanted, _, ended, _, _ = environment.step(action)
            state, fallen = step(jnp, state, action == 1)
            assert np.asarray(state) == pytest.approx(wanted, abs=2e-4) and bool(fallen) == ended


def test_the_champion_balances_in_gymnasium_itself():
    assert mean_return(NEAT(CartPole(), target=500).run(60).champion) >= 475


def test_without_velocities_it_takes_memory():
    blind = CartPole(velocities=False)
    champion = NEAT(blind, recurrent=True, target=480).run(300).champion
    assert champion.input_names == ("position", "angle") and mean_return(champion) > 400
    champion.reset()
    forgetful = type(
        "Forgetful",
        (),
        {"reset": list, "act": lambda _, seen: champion.reset() or champion.act(seen)},
    )
    assert mean_return(forgetful()) < 150


@pytest.mark.slow
def test_calibration_is_on_inputs_that_were_met(tmp_path):
    room_for_every_step = 30 * 500
    neat = NEAT(CartPole(), normalise=True, calibration=room_for_every_step, population=30).run(1)
    met = np.asarray(neat._population.calibration_inputs)
    whole = met[~np.isnan(met).any(axis=1)]
    assert len(whole) == round(30 * neat.history["mean_fitness"][0])
    assert np.abs(whole[:, 2]).max() <= math.radians(12) and np.abs(whole).sum(axis=1).min() > 0
    assert neat.ask()[0].input_statistics[0] == pytest.approx(whole.mean(axis=0), abs=1e-4)
    neat.run(4).save(tmp_path / "run.labkit")
    assert labkit.load(tmp_path / "run.labkit").champion.to_dict() == neat.champion.to_dict()


def test_told_runs_calibrate_on_what_their_networks_were_called_with():
    neat = NEAT(Fitness(2, 1), normalise="range", population=5, calibration=50)
    neat.tell([network([[i, 10.0], [i + 1, 30.0]]).sum() for i, network in enumerate(neat.ask())])
    assert neat.ask()[0].input_statistics == ([0, 10], [5, 20])


class Countdown(gymnasium.Env):
    """Pays what the action is, for three steps, and goes on paying 100 if it is stepped further."""

    seeds: ClassVar[list] = []
    observation_space = spaces.Dict({"left": spaces.Discrete(4), "noise": spaces.Box(0, 1, (2, 2))})

    def __init__(self, actions=None):
        self.action_space = actions or spaces.Discrete(3, start=5)

    def reset(self, seed=None, options=None):
        self.seeds.append(seed)
        self.left = 3
        return {"left": 3, "noise": np.zeros((2, 2), "f4")}, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.left -= 1
        reward = float(np.sum(action)) if self.left >= 0 else 100
        return (
            {"left": max(self.left, 0), "noise": np.ones((2, 2), "f4")},
            reward,
            self.left == 0,
            False,
            {},
        )


@pytest.mark.parametrize(
    ("actions", "most"),
    [(None, 21), (spaces.Box(np.array([[-1, 2]], "f4"), np.array([[1, 3]], "f4")), 12)],
)
@pytest.mark.slow
def test_a_gymnasium_environment_of_ones_own(actions, most):
    Countdown.seeds.clear()
    neat = NEAT(Gym(Countdown, actions=actions, episodes=2, fresh_episodes=4), population=40).run(1)
    trained, fresh = Countdown.seeds[:80], Countdown.seeds[80:]
    assert trained == trained[:2] * 40 and len(set(trained)) == 2
    assert len(set(fresh)) == 4 and not set(fresh) & set(trained)
    assert len(neat.run(8).champion.input_names) == 8
    assert most - 0.1 < neat.champion.fitness <= most


def test_a_named_environment_is_saved_and_a_stop_midway_changes_nothing(tmp_path):
    unbroken = NEAT(Gym("CartPole-v1", episodes=2, max_steps=120), population=40).run(4)
    neat = NEAT(Gym("CartPole-v1", episodes=2, max_steps=120), population=40).run(2)
    neat.run(seconds=0.01).save(tmp_path / "run.labkit")
    assert same_history(labkit.load(tmp_path / "run.labkit").fork(generations=4).run(), unbroken)
    assert same_history(neat.run(4 - neat.steps), unbroken)
    assert unbroken.champion.fitness > 60 and mean_return(unbroken.champion, episodes=5) > 60


@pytest.mark.parametrize(
    ("name", "score"), [("CartPole-v1", 200), ("Pendulum-v1", -1500), ("Catch-bsuite", -0.9)]
)
@pytest.mark.slow
def test_gymnax(name, score):
    neat = NEAT(Gymnax(name, max_steps=250), population=100).run(12)
    assert neat.champion.fitness > score and neat.history["best_fitness"].max() <= 250
    assert next(neat.problem.episode(neat.champion)).observation.size == len(
        neat.champion.input_names
    )
    assert name != "CartPole-v1" or mean_return(neat.champion, episodes=5) > 150


class Echo:
    """Say the input before the last."""

    inputs, outputs = ["now"], 1

    def evaluate(self, network, key):
        x = jax.random.normal(key, (12, 1))
        _, said = jax.lax.scan(network.step, network.initial(), x)
        return -((said[1:] - x[:-1]) ** 2).mean()


def test_a_jittable_problem_of_ones_own_with_memory():
    champion = NEAT(Echo(), recurrent=True, sweeps=1, activations=["identity"]).run(60).champion
    said = [champion.act([x])[0] for x in (1.0, -2.0, 0.5, 0.0)]
    assert said[1:] == pytest.approx([1, -2, 0.5], abs=0.4)


def test_a_fitness_that_cannot_be_compiled_points_to_ask_and_tell():
    class Branching:
        inputs = outputs = 1

        def evaluate(self, network, key):
            return 1.0 if network([1.0])[0] > 0 else 0.0

    with pytest.raises(LabkitError, match=r"(?s)Branching.evaluate cannot be compiled.*ask\(\)"):
        NEAT(Branching()).step()


def test_a_python_function_with_768_inputs_that_fails_once():
    boards, failing = np.random.default_rng(0).integers(0, 2, (6, 768)), threading.Event()

    def ranking(network):
        if failing.is_set():
            raise KeyError("oops")
        return float(np.tanh(np.diff(network(boards)[:, 0]) / 20).sum())

    neat = NEAT(Fitness(768, 1, ranking), population=20).run(2)
    failing.set()
    with pytest.raises(LabkitError, match="raised KeyError"):
        neat.step()
    failing.clear()
    assert (
        neat.run(6).steps == 8
        and ranking(neat.champion) == neat.champion.fitness > neat.history["best_fitness"][0]
    )


def test_hyperneat_solves_xor_and_a_recurrent_substrate_has_memory():
    xor = FunctionFit.xor()
    assert (
        xor.accuracy(
            NEAT(xor, substrate=Substrate(hidden_layers=(3,)), target=-0.02).run(200).champion
        )
        == 1
    )
    looped = NEAT(
        Fitness(2, 1), substrate=Substrate(hidden_layers=(3,), recurrent=True), population=20
    ).ask()
    assert any(each.act([1, 1]) != each.act([1, 1]) for each in looped)


def test_a_cppn_draws_a_ring():
    x, y = np.meshgrid(*[np.linspace(-1, 1, 12)] * 2)
    neat = NEAT(FunctionFit.image(np.exp(-(((np.hypot(x, y) - 0.6) * 4) ** 2)))).run(50)
    assert (
        neat.champion.fitness > -0.02
        and neat.champion([0.6, 0, 0.6]) > neat.champion([0, 0, 0]) + 0.4
    )
