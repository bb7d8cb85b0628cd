"""Breakpoints, forks that force or exclude a move, and comparing two traces."""

import math

import pytest

import labkit
from labkit import LabkitError
from labkit.games import DotsAndBoxes, TicTacToe
from labkit.search import MCTS, best_changes, compare, deeper_than, reaches
from tests.search import foreign
from tests.toys import Nim, Plain, my_ucb, same_history, scrambled

DOTS = DotsAndBoxes(2, 2)
START = DOTS.after(0, 3, 6, 9)
RULES = {
    "uct": {},
    "puct": {"rule": "puct", "evaluator": scrambled(12), "noise": 0.2},
    "gumbel": {"rule": "gumbel", "budget": 200},
    "own": {"rule": my_ucb},
}


@pytest.fixture(params=["own", "recorded"])
def trace(request):
    if request.param == "own":
        return MCTS(DOTS, START).run(400).trace
    return foreign.record_textbook(DOTS, START, 400, 0)


def test_breakpoints_hit_where_a_plain_replay_says(trace):
    lines = [[choice.action for choice in trace.explain(step)] for step in range(1, 401)]
    visits, leader, changes = dict.fromkeys(DOTS.legal(START), 0), lines[0][0], []
    for step, (move, *_) in enumerate(lines, 1):
        visits[move] += 1
        if visits[move] > visits[leader]:
            leader, changes = move, [*changes, step]
    assert trace.hits(best_changes()) == changes != []
    assert (
        trace.hits(deeper_than(3)) == [s for s, line in enumerate(lines, 1) if len(line) > 3] != []
    )
    wanted = [step for step, line in enumerate(lines, 1) if line[:2] == lines[-1][:2]]
    assert trace.hits(reaches(lines[-1][0], DOTS.action_name(lines[-1][1]))) == wanted
    assert trace.hits(reaches(node=trace.path(400)[2])) == wanted
    assert trace.hits(lambda moment: moment.actions[:2] == lines[-1][:2]) == wanted


def test_next_and_previous(trace):
    def hundreds(moment):
        return moment.step % 100 == 0

    assert [trace.next_hit(hundreds, step) for step in (0, 100, 400)] == [100, 200, None]
    assert [trace.previous_hit(hundreds, step) for step in (None, 400, 100)] == [400, 300, None]
    *_, before, last = trace.hits(best_changes())
    assert trace.previous_hit(best_changes(), last) == before


def test_a_search_runs_until_a_breakpoint():
    search = MCTS(DOTS, START)
    search.run(until=lambda record: deeper_than(2)(search.trace.moment(record.step)))
    assert search.trace.hits(deeper_than(2)) == [search.steps]


@pytest.mark.parametrize(
    ("when", "words"),
    [
        (lambda moment: 1 / (moment.step - 3), "ZeroDivisionError at step 3"),
        (best_changes, "Call it"),
        (3, "a function of a Moment"),
        (reaches("z9"), "There is no move 'z9'"),
    ],
)
def test_a_bad_breakpoint(when, words):
    with pytest.raises(LabkitError, match=words):
        MCTS(DOTS).run(5).trace.hits(when)


@pytest.mark.parametrize("game", [DOTS, Plain(DOTS)], ids=["compiled", "python"])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("at", [0, 3, 90])
@pytest.mark.slow
def test_a_fork_forces_or_excludes_a_root_move(game, rule, at):
    search = MCTS(game, START, **RULES[rule]).run(100)
    best, last = search.best_action, DOTS.legal(START)[-1]
    forced, without = search.fork(at=at, force=last), search.fork(at=at, exclude=[best, 1])
    assert set(forced.run(50).history["action"][at:]) == {last} == {forced.best_action}
    assert {best, 1}.isdisjoint([*without.run(50).history["action"][at:], without.best_action])
    for fork in (forced, without):
        for step in range(1, at + 51):
            for choice in fork.trace.explain(step):
                assert max(choice.scores, key=choice.scores.get) == choice.action
    assert without.trace.explain(at + 1)[0].scores[best] == -math.inf
    assert "excludes the other moves" in forced.trace.explain(at + 1)[0].why
    assert same_history(forced.fork(at=at, exclude=[]).run(100 - at), search)


def test_a_restriction_is_saved_and_ends_when_a_move_is_played(tmp_path):
    fork = MCTS(TicTacToe()).run(20).fork(force=8).run(20)
    fork.save(tmp_path / "fork.labkit")
    assert same_history(labkit.load(tmp_path / "fork.labkit").run(30), fork.run(30))
    assert all(fork.advance(8).run(100).visits.values())
    assert set(fork.fork(at=30).run(10).history["action"][20:]) == {8}
    assert fork.trace.explain(70)[0].scores[0] == -math.inf


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"force": 7}, "not a legal move"),
        ({"exclude": [1, 2, 3]}, "must be left"),
        ({"force": 1, "exclude": [2]}, "not both"),
    ],
)
def test_a_bad_restriction(arguments, words):
    with pytest.raises(LabkitError, match=words):
        MCTS(Nim()).run(5).fork(**arguments)


def test_a_change_of_c_parts_on_the_bonus():
    search = MCTS(DOTS, START).run(400)
    fork = search.fork(at=200, c=0.3).run(200)
    parting = compare(search, fork.trace)
    lines = [[trace.moment(s).actions for s in range(1, 401)] for trace in parting.traces]
    assert parting.step == 1 + [a == b for a, b in zip(*lines, strict=True)].index(False) > 200
    own, theirs = parting.choices
    assert own.action != theirs.action and own.node == theirs.node
    assert parting.leads["Q"][0] == parting.leads["Q"][1]
    assert parting.leads["U"][1] == pytest.approx(parting.leads["U"][0] * 0.3 / 1.4)
    assert "U made the difference" in parting.message
    assert "B excludes" in compare(search, search.fork(at=0, force=2).run(1)).message


def test_a_bug_parts_on_the_average_and_twins_never_part():
    start = DOTS.after("c2", "b5", "c4", "b1", "a4", "e4")
    sound, broken = (
        foreign.record_textbook(DOTS, start, 99, 0, bug) for bug in (None, "never flips")
    )
    assert "Q (reconstructed) made the difference" in compare(sound, broken).message
    assert compare(MCTS(DOTS).run(50), MCTS(DOTS).run(80)).step is None
    with pytest.raises(LabkitError, match="different positions"):
        compare(sound, MCTS(DOTS).run(5))


def test_excluding_the_best_move_by_name_changes_it():
    search = MCTS(DOTS, START).run(300)
    fork = search.fork(exclude=DOTS.action_name(search.best_action)).run(1)
    assert fork.trace.hits(best_changes()) == [*search.trace.hits(best_changes()), 301]
