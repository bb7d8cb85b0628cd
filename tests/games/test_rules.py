import random
from functools import cache, reduce

import numpy as np
import pytest

from labkit import LabkitError
from labkit.games import ConnectFour, DotsAndBoxes, OpenSpielGame, TicTacToe
from labkit.search import MCTS
from tests.toys import random_game

SIZES = [(1, 1), (1, 4), (3, 2), (3, 3), (4, 5), (6, 6), (7, 8), (1, 42)]
TWINS = [(DotsAndBoxes(r, c), f"dots_and_boxes(num_rows={r},num_cols={c})") for r, c in SIZES]
TWINS += [(ConnectFour(), "connect_four"), (TicTacToe(), "tic_tac_toe")]


@pytest.mark.parametrize(("game", "name"), TWINS, ids=str)
def test_random_games_replay_in_openspiel(pyspiel, game, name):
    twin, outcomes = pyspiel.load_game(name), set()
    assert game.num_actions == twin.num_distinct_actions()
    for seed in range(15_000 // game.longest):
        ours, theirs, generator = game.initial(), twin.new_initial_state(), random.Random(seed)
        while not theirs.is_terminal():
            assert game.outcome(ours) is None
            assert game.legal(ours) == theirs.legal_actions()
            assert game.player(ours) == theirs.current_player()
            action = generator.choice(theirs.legal_actions())
            ours, theirs = game.play(ours, action), theirs.child(action)
        assert (game.outcome(ours), game.legal(ours)) == (theirs.returns()[0], [])
        outcomes.add(game.outcome(ours))
    assert outcomes >= ({-1} if game == DotsAndBoxes(1, 1) else {-1, 1})


def test_a_full_connect_four_board_is_a_draw():
    game = ConnectFour()
    assert game.outcome(game.after(*"abababbababacdcdcddcdcdcefefeffefefegggggg")) == 0


@pytest.mark.parametrize(
    ("game", "left"),
    [(TicTacToe(), 6), (DotsAndBoxes(2, 2), 7), (DotsAndBoxes(6, 6), 9), (ConnectFour(), 8)],
    ids=str,
)
def test_rollouts_average_what_random_play_is_worth(game, left):
    @cache
    def worth(state):
        outcome = game.outcome(state)
        return (
            np.mean([worth(game.play(state, a)) for a in game.legal(state)])
            if outcome is None
            else outcome
        )

    games = (random_game(game, seed) for seed in range(3000))
    late = (states[game.longest - left] for states in games if len(states) > game.longest - left)
    state = next(state for state in late if 0.1 < abs(worth(state)) < 0.8)
    stream, legal, words = np.ones(1, np.uint64), game.legal(state), game.pack([state])[0]
    results = [
        game.kernels[2](game.shape, words, np.array(legal), len(legal), stream)
        for _ in range(20_000)
    ]
    assert np.mean(results) == pytest.approx(worth(state), abs=0.025)
    assert tuple(words) == state.words


def test_closing_two_boxes_scores_both_and_keeps_the_turn():
    game = DotsAndBoxes(1, 3)
    state = game.after("b1", "b3", "a2", "d1", "d3", "e2", "c2")
    assert str(state).splitlines() == [
        "+---+---+   +",
        "| 0 | 0 |",
        "+---+---+   +",
        "player 0 to move",
    ]
    assert (game.boxes(state), game.outcome(state)) == ((2, 0), None)
    early = DotsAndBoxes(1, 3, stop_early=True)
    assert early.outcome(early.after("b1", "b3", "a2", "d1", "d3", "e2", "c2")) == 1


def test_states_are_values():
    game = TicTacToe()
    assert {game.after(0, 4, 8), TicTacToe().after("c3", "b2", "a1")} == {game.after(8, 4, 0)}


@pytest.mark.parametrize("game", [DotsAndBoxes(2, 3), ConnectFour(), TicTacToe()], ids=str)
def test_each_legal_move_has_a_name_and_a_place_to_click(game):
    assert len({game.action_name(a) for a in range(game.num_actions)}) == game.num_actions
    for state in random_game(game, 0):
        spots = game.draw(state).spots
        assert sorted(spots) == game.legal(state)
        assert len({spot[:2] for spot in spots.values()}) == len(spots)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda g: g.after(0, 0), r"0 is not a legal move here. Legal: \[1, 2,"),
        (lambda g: g.after(-1), "-1 is not a legal move"),
        (lambda g: g.after(12), "12 is not a legal move"),
        (lambda g: g.play(g.initial(), None), "None is not a legal move"),
        (lambda g: g.play(g.initial(), np.arange(2)), "is not a legal move"),
        (lambda g: g.play(g.initial(), "d1"), "named d1 is action 1"),
        (lambda g: g.after("z9"), "no move 'z9'"),
        (lambda g: g.after(*range(12), 0), "the game is over"),
        (lambda g: g.legal(DotsAndBoxes(3, 3).initial()), r"belongs to DotsAndBoxes\(3, 3\)"),
        (lambda g: g.legal((0, 0)), "not a state of"),
        (lambda g: DotsAndBoxes(0, 2), "rows must be"),
        (lambda g: DotsAndBoxes(8, 8), "144 lines"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(LabkitError, match=words):
        call(DotsAndBoxes(2, 2))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("kuhn_poker", "kuhn_poker has hidden information"),
        ("pig(players=3)", "pig has 3 players"),
        ("phantom_ttt", "phantom_ttt has hidden information"),
        ("matrix_rps", "matrix_rps is not played in turns"),
        ("quoridor(players=4)", "quoridor has 4 players"),
        ("conect_four", "Did you mean 'connect_four'"),
        ("hex(size=3)", "could not load"),
    ],
)
def test_other_openspiel_games_are_refused_by_name(pyspiel, name, words):
    with pytest.raises(LabkitError, match=words):
        OpenSpielGame(name)


def test_openspiel_games_and_states_can_be_searched_as_they_are(pyspiel):
    game = pyspiel.load_game("tic_tac_toe")
    state = game.new_initial_state().child(0).child(3).child(1).child(4)
    search = MCTS(game, state).run(200)
    assert search.best_action == 2
    assert search.trace.explain(200)[0].names[2] == "x(0,2)"


def test_a_game_for_one_player_is_rescaled(pyspiel):
    game = OpenSpielGame("cliff_walking(height=3,width=3,horizon=6)")
    search = MCTS(game).run(300)
    assert all(-1 <= value <= 1 for value in search.values.values())
    fall = game.play(game.initial(), 0)
    assert game.outcome(fall) == pytest.approx(search.values[0]) and search.best_action != 0


def test_openspiel_states_that_print_alike_differ_by_the_move_that_awaits_chance(pyspiel):
    game = OpenSpielGame("banqi")
    one, other = (reduce(game.play, [1, 1, square], game.initial()) for square in (0, 3))
    assert str(one) == str(other) and str(game.play(one, 0)) != str(game.play(other, 0))
    assert one != other


def test_openspiel_states_that_print_alike_differ_by_their_legal_moves(pyspiel):
    game = OpenSpielGame("morpion_solitaire")
    histories = [52, 34, 57, 73], [52, 57, 34, 75], [34, 52, 57, 73]
    one, other, transposed = (reduce(game.play, each, game.initial()) for each in histories)
    assert str(one) == str(other) and game.legal(one) != game.legal(other)
    assert one != other and {one, other, transposed} == {one, other}
