import itertools
import warnings

import numpy as np
import pytest

import labkit
from labkit.alphazero import AlphaZero
from labkit.alphazero.algorithm import self_play, value_targets
from labkit.alphazero.archive import Archive
from labkit.alphazero.networks.encoding import Encoding
from labkit.alphazero.selfplay import Turn
from labkit.core.errors import LabkitError
from labkit.core.processes.workers import finish
from labkit.games import ConnectFour, DotsAndBoxes, Othello, compiled
from labkit.games.referee import Referee
from labkit.search import MCTS
from tests.toys import TINY, NetNim, same_history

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
    assert {*range(9), 16, 32, 67, 68, 69, 70} < set(zero.kept) and len(zero.kept) < 32


@pytest.mark.parametrize("game", [DOTS, ConnectFour(), "othello"], ids=str)
@pytest.mark.parametrize("rule", ["puct", "gumbel"])
def test_the_fused_loop_grows_the_trees_of_the_plain_one(game, rule):
    """A bare function is not known to be pure, so it gets the loop of `algorithm.py`."""
    game = compiled(Othello(4)) if game == "othello" else game
    zero = AlphaZero(game, rule=rule, **QUIET | {"simulations": 40})
    encoding, net, asked = Encoding(Referee(game)), zero.evaluator(), {True: 0, False: 0}

    def play(is_pure):
        def counting(states):
            asked[is_pure] += len(states)
            return net(states)

        counting.is_pure = is_pure
        return finish(self_play(encoding, counting, zero.settings, 3, 12))

    fused, plain = play(True), play(False)
    for column in "actions", "policies", "values":
        assert np.array_equal(getattr(fused, column), getattr(plain, column))
    assert asked[True] < asked[False]


@pytest.mark.parametrize("rule", ["puct", "gumbel"])
def test_one_fused_search_has_the_same_steps_also_in_a_fork(rule):
    net = AlphaZero(DOTS, **QUIET).evaluator()
    fused, plain = (
        MCTS(DOTS, rule=rule, evaluator=each, budget=300, margin=0.5).run(130)
        for each in (net, lambda states: net(states))
    )
    assert same_history(fused, plain) and fused.visits == plain.visits
    forks = [each.fork(at=70, seed=4).run(100) for each in (fused, plain)]
    assert same_history(*forks)
    for each in forks:
        each.advance(each.best_action)
    assert same_history(*(each.run(100) for each in forks))


def test_a_fused_search_goes_on_after_its_net_has_failed():
    net, calls = AlphaZero(DOTS, **QUIET).evaluator(), itertools.count()

    def flaky(states):
        if next(calls) == 20:
            raise MemoryError
        return net(states)

    flaky.is_pure = True
    search = MCTS(DOTS, rule="puct", evaluator=flaky)
    with pytest.raises((MemoryError, LabkitError)):
        search.run(50)
    assert 0 < search.steps < 50
    expected = MCTS(DOTS, rule="puct", evaluator=net).run(50)
    assert same_history(search.run(50 - search.steps), expected)


def test_some_games_go_on_from_those_of_earlier_iterations():
    settings = {"games": 40, "together": 20, "window": 200, "opening_moves": 1}
    zero = AlphaZero(DOTS, **QUIET | settings | {"random_openings": 0.5, "revisits": 1}).run(3)
    assert all(game.opening <= 1 for game in zero.games if game.iteration == 1)
    later = [game for game in zero.games if game.iteration > 1 and game.opening]
    assert 30 <= len(later) <= 40 and max(game.opening for game in later) > 8
    for game in later:
        line = game.moves[: game.opening]
        earlier = (each.moves for each in zero.games if each.iteration < game.iteration)
        assert any(moves[: len(line)] == line for moves in earlier)
    never = AlphaZero(DOTS, **QUIET | settings | {"revisits": 0}).run(2)
    assert all(game.opening <= 1 for game in never.games)


def test_each_doubling_of_a_run_adds_as_many_older_games():
    games, archive, sizes = (
        AlphaZero(DOTS, **QUIET | {"games": 256, "window": 256}).run(1).games,
        Archive(),
        [0],
    )
    for iteration in range(1, 65):
        archive = archive.with_some_of(games, iteration)
        sizes.append(len(archive.lengths))
    assert sizes[8] == 8 * 256
    assert sizes[64] - sizes[32] == pytest.approx(sizes[32] - sizes[16], rel=0.03)
    assert archive.lengths.sum() == len(archive.actions)


def test_variety_and_draws_are_those_of_the_games_with_no_opening():
    zero = AlphaZero(DOTS, **QUIET | {"games": 60, "window": 60}).run(1)
    plain = [game for game in zero.games if not game.opening]
    seen = [DOTS.encode(s).tobytes() for game in plain for s in positions(DOTS, game)[:-1]]
    assert zero.record(1).variety == len(set(seen)) / len(seen)
    assert zero.record(1).draws == np.mean([game.outcome == 0 for game in plain])
    rigid = {"temperature_moves": 0, "dirichlet_fraction": 0, "random_openings": 0, "games": 10}
    assert AlphaZero(DOTS, **QUIET | rigid).run(1).record(1).variety == pytest.approx(1 / 10)


def test_value_targets_by_hand():
    """Game 0 has the movers 0, 1, 1 and ends in -1. Game 1 has one move, and ends in 1."""
    turns = [
        Turn(np.array(games), None, None, np.array(q), np.array(signs), False)
        for games, q, signs in [([0, 1], [0.2, 0.6], [1, 1]), ([0], [0.4], [-1]), ([0], [0], [-1])]
    ]
    z = value_targets(turns, np.array([-1.0, 1.0]), 0.5)
    assert np.concatenate(z) == pytest.approx([-0.125, 0.8, 0.45, 0.5])
    turns[1] = turns[1]._replace(strays=True)  # player 1's 0.4 then stands: (0.2 - 0.4) / 2
    z = value_targets(turns, np.array([-1.0, 1.0]), 0.5)
    assert np.concatenate(z) == pytest.approx([-0.1, 0.8, 0.4, 0.5])


@pytest.mark.parametrize("game", [DOTS, NetNim()], ids=lambda game: type(game).__name__)
def test_a_past_net_makes_one_sides_moves(game, tmp_path):
    settings = {"temperature_moves": 0, "window": 60}
    AlphaZero(game, **QUIET | settings).run(9).save(tmp_path / "run")
    zero = labkit.load(tmp_path / "run", game=game)
    assert {(each.iteration > 8, each.rival) for each in zero.games if each.rival} <= {
        (False, 2),
        (True, 2),
        (True, 4),
    }
    met = [each for each in zero.games if each.rival]
    assert all(each.opening for each in met) and {each.rival_seat for each in met} == {0, 1}
    strays = 0
    for record in met:
        rival = zero.player(0, iteration=record.rival)
        played = zip(
            zero.searches(record), record.moves[record.opening :], record.values, strict=True
        )
        for search, move, target in played:
            is_rivals = game.player(search.state) == record.rival_seat
            assert move == (rival.choose(search.state) if is_rivals else search.best_action)
            if move != search.best_action:
                assert target == pytest.approx(search.values[search.best_action], abs=1e-5)
                strays += 1
    assert strays
    assert not any(each.rival for each in zero.fork(past_opponents=0).run(5).games)
