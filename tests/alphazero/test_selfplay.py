import warnings

import numpy as np
import pytest

from labkit.alphazero import AlphaZero
from labkit.alphazero.memo import Memo
from labkit.games import ConnectFour, DotsAndBoxes
from labkit.games.compiled import Positions
from tests.toys import TINY, NetNim

DOTS = DotsAndBoxes(2, 3)
QUIET = TINY | {"opponents": ()}


def positions(game, record):
    states = [game.initial()]
    for action in record.moves:
        states.append(game.play(states[-1], action))
    return states


@pytest.mark.parametrize("game", [DOTS, ConnectFour(), NetNim()], ids=lambda g: type(g).__name__)
@pytest.mark.parametrize("rule", ["puct", "gumbel"])
def test_examples_belong_to_their_positions_and_movers(game, rule):
    zero = AlphaZero(game, rule=rule, outcome_weight=1, margin=0, **QUIET).run(2)
    encoded = []
    for record in zero.games:
        *states, last = positions(game, record)
        states = states[record.opening :]
        assert game.outcome(last) == record.outcome
        signs = [1 - 2 * game.player(state) for state in states]
        assert record.values.tolist() == [sign * record.outcome for sign in signs]
        for state, policy in zip(states, record.policies, strict=True):
            assert policy[game.legal(state)].sum() == pytest.approx(1, abs=0.01) == policy.sum()
        encoded += [game.encode(state).ravel() for state in states]
    assert np.array_equal(zero.games.encoded, encoded)
    assert {record.opening > 0 for record in zero.games} == {True, False}


@pytest.mark.parametrize("network", ["symmetric", "feed_forward"])
@pytest.mark.parametrize("rule", ["puct", "gumbel"])
def test_the_search_behind_each_move_is_built_again(network, rule):
    first = AlphaZero(DOTS, network=network, rule=rule, **QUIET | {"simulations": 20}).run(1)
    zero = first.fork(c=0.3, simulations=9).run(1)
    with warnings.catch_warnings(action="error"):
        for record in zero.games[::3]:
            searches = list(zero.searches(record))
            assert [s.state for s in searches] == positions(DOTS, record)[record.opening : -1]
            for search, policy in zip(searches, record.policies, strict=True):
                assert policy[[*search.policy]] == pytest.approx(
                    [*search.policy.values()], abs=1e-3
                )
            new = 20 if record.iteration == 1 else 9
            assert any(sum(search.visits.values()) > new for search in searches), "subtree reuse"
    with pytest.warns(UserWarning, match="differ from those"):
        list(zero.searches(record._replace(seed=5)))


def test_value_targets_blend_the_search_the_outcome_and_the_lead():
    settings = {"rule": "puct", "temperature_moves": 0, "outcome_weight": 0.25, "margin": 0.4}
    zero = AlphaZero(DOTS, **QUIET | settings).run(1)
    for record in zero.games[:4]:
        first, second = DOTS.boxes(positions(DOTS, record)[-1])
        later = 0.6 * record.outcome + 0.4 * (first - second) / 6
        for search, target in reversed([*zip(zero.searches(record), record.values, strict=True)]):
            sign = 1 - 2 * DOTS.player(search.state)
            later = 0.75 * sign * search.values[search.best_action] + 0.25 * later
            assert target == pytest.approx(sign * later, abs=1e-5)


def test_temperature_changes_the_moves_but_not_the_targets():
    settings = {"rule": "puct", "temperature_moves": 4, "random_openings": 0, "simulations": 30}
    zero = AlphaZero(DOTS, **QUIET | settings).run(1)
    greedy = np.array(
        [[p[a] == p.max() for a, p in zip(g.moves, g.policies, strict=True)] for g in zero.games]
    )
    assert greedy[:, 4:].all() and not greedy[:, :4].all(axis=0).any()
    assert all((record.policies[5] > 0).sum() > 1 for record in zero.games)


def test_noise_is_in_self_play_only():
    zero = AlphaZero(DOTS, rule="puct", random_openings=0, **QUIET).run(1)
    clean = zero.player(iteration=0).search(DOTS.initial()).priors
    assert clean == zero.player(iteration=0, seed=1).search(DOTS.initial()).priors
    noisy = [next(zero.searches(record)).priors for record in zero.games[:2]]
    assert noisy[0] != noisy[1]
    assert all(noisy[0][action] >= 0.75 * prior - 1e-6 for action, prior in clean.items())


def test_the_window_keeps_the_newest_games_and_the_nets_that_played_them():
    settings = {"games": 2, "window": 5, "batches": 1, "simulations": 1}
    zero = AlphaZero(DotsAndBoxes(1, 2), **QUIET | settings).run(70)
    assert [record.iteration for record in zero.games] == [68, 69, 69, 70, 70]
    assert {0, 1, 2, 3, 67, 68, 69, 70} < set(zero.kept) and len(zero.kept) < 32


def test_the_memo_answers_as_its_evaluator_does_and_asks_less():
    generator, direct, asked = np.random.default_rng(0), AlphaZero(DOTS, **QUIET).evaluator(), []
    memo = Memo(lambda states: asked.append(len(states)) or direct(states), 8, DOTS.num_actions)
    for _ in range(300):  # enough to fill it, and so to clear it
        states = [DOTS.after(*generator.permutation(17)[:3].tolist()) for _ in range(7)]
        batch = Positions(DOTS, DOTS.pack([*states, states[0]]))
        assert all(map(np.array_equal, memo(batch), direct(batch)))
    assert 512 < sum(asked) < 300 * 6
