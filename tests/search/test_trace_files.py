import json
import math
import random
from pathlib import Path

import numpy as np
import pytest

import labkit
from labkit import LabkitError
from labkit.games import DotsAndBoxes
from labkit.search import MCTS, diagnose, read_trace
from tests.search import foreign, planted
from tests.toys import Nim, jittery, scrambled

SAMPLE = Path(__file__).with_name("sample.jsonl")
LINES = SAMPLE.read_text("utf-8").splitlines()
DOTS = DotsAndBoxes(2, 2)


def story(trace):
    trees = [trace.tree(step) for step in (0, trace.steps // 2, trace.steps)]
    columns = [
        np.nan_to_num([t.parent, t.visits, t.total, t.player, t.moves]).tolist() for t in trees
    ]
    return columns, [[c.why for c in trace.explain(step)] for step in range(1, trace.steps + 1, 7)]


def test_a_file_written_by_hand():
    trace = read_trace(SAMPLE)
    assert [trace.moment(step).names for step in (1, 2, 3)] == [
        ["left"],
        ["right"],
        ["left", "é<b>"],
    ]
    assert trace.tree().total.tolist() == [1, 2, -1, 1] and trace.tree(2).visits.tolist() == [
        2,
        1,
        1,
    ]
    choice = trace.explain(3)[0]
    assert choice.scores == {"left": 1.5, "right": -0.5} and choice.priors["left"] == 0.7
    assert trace.draw(1) == "x..\n..." and not diagnose(trace)


@pytest.mark.parametrize("shape", ["wins", "eager", "mover", "list", "means", "tables"])
def test_a_recording_comes_back_whole(shape, tmp_path):
    trace = planted.SHAPES[shape](*planted.position(4, 0), 150, 0)
    trace.to_jsonl(path := tmp_path / "any name")
    again = labkit.load(path)
    assert story(again) == story(trace) and again.state(9) == trace.state(9)
    again.to_jsonl(tmp_path / "again.jsonl")
    assert (tmp_path / "again.jsonl").read_text() == path.read_text()


@pytest.mark.parametrize(
    "bug",
    [
        "0/0",
        "forgets to play",
        "stale moves",
        "expands a move twice",
        "expands again",
        "backup skips the leaf",
    ],
)
@pytest.mark.slow
def test_a_bug_survives_the_file(bug, tmp_path):
    trace = planted.planted(bug, planted.BUGS[bug][1].split()[0], 0)
    trace.to_jsonl(path := tmp_path / "bug.jsonl")
    for line in path.read_text().splitlines():
        json.loads(line, parse_constant=pytest.fail)
    assert diagnose(read_trace(path)) == diagnose(trace) != []


def test_a_game_of_ones_own_is_stored_as_text_and_can_be_given_again(tmp_path):
    trace = foreign.record_textbook(Nim(), (7, 1), 100, 0)
    trace.to_jsonl(path := tmp_path / "nim.jsonl")
    assert story(read_trace(path)) == story(trace) and read_trace(path).draw(0) == "(7, 1)"
    assert diagnose(read_trace(path, game=Nim())).verdict == diagnose(trace).verdict != ""


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rule": "puct", "evaluator": scrambled(12), "noise": 0.3},
        {"rule": "gumbel", "budget": 60},
        {"rule": jittery},
    ],
    ids=["uct", "puct", "gumbel", "own"],
)
def test_our_own_search_keeps_its_scores(settings, tmp_path):
    search = MCTS(DOTS, **settings).run(30)
    trace = search.advance(search.best_action).run(60).trace
    trace.to_jsonl(path := tmp_path / "own.jsonl")
    again = read_trace(path)
    for step in range(1, 61):
        for got, wanted in zip(again.explain(step), trace.explain(30 + step), strict=True):
            assert got.action == wanted.action and got.scores == pytest.approx(wanted.scores)


def test_a_built_in_game_by_name(tmp_path):
    lines = [
        {"labkit_trace": 1, "game": "connect_four", "moves": [3, "d"], "perspective": "first"},
        {"node": 0},
        {"node": 1, "parent": 0, "action": "e"},
        {"step": 1, "path": [0, 1], "visits": [1, 1], "totals": [None, "Infinity"]},
    ]
    (path := tmp_path / "four.jsonl").write_text("\n".join(map(json.dumps, lines)))
    trace = read_trace(path)
    assert trace.state(1) == trace.referee.game.after(*"dde") and trace.tree().total[1] == math.inf


@pytest.mark.parametrize(
    ("number", "line", "words"),
    [
        (1, LINES[1], "begins with a line such as"),
        (1, '{"labkit_trace": 2, "new": 1}', "Upgrade labkit"),
        (1, '{"labkit_trace": 1, "game": "conect_four"}', "Did you mean 'connect_four'"),
        (1, '{"labkit_trace": 1, "game": {"name": "tic_tac_toe", "arguments": 3}}', "do not fit"),
        (3, '{"node": 1, "parnet": 0}', "Did you mean 'parent'"),
        (3, '{"node": 1, "parent": 1}', "node 1 has had no line"),
        (3, '{"node": 0, "parent": 0}', "has a line already"),
        (3, "[" * 100_000, "nested more than 100 deep"),
        (3, "[1]", "an object with one of the keys"),
        (9, LINES[8][:20], "not JSON"),
        (9, LINES[8].replace('"step": 3', '"step": 5'), "step 3 comes next"),
        (9, LINES[8].replace("[0, 1, 3]", "[0, 2, 3]"), "node 3 is not a child of node 2"),
        (9, LINES[8].replace("[3, 2, 1]", "[3, 2]"), "one number for each node"),
        (9, LINES[8].replace("[3, 2, 1]", '[3, 2, "many"]'), "'visits' cannot take 'many'"),
        (9, LINES[0], "a second trace"),
    ],
    ids=lambda each: str(each)[:25],
)
def test_a_bad_line_is_named_and_what_came_before_still_opens(number, line, words, tmp_path):
    (path := tmp_path / "bad.jsonl").write_text(
        "\n".join([*LINES[: number - 1], line, *LINES[number:]]), "utf-8"
    )
    with pytest.raises(LabkitError, match=f"line {number}: .*{words}"):
        read_trace(path)
    if number == 9:
        trace = read_trace(path, partial=True)
        assert trace.steps == 2 and "line 9" in trace.caveats[0] and trace.show().figure().axes


@pytest.mark.slow
def test_a_file_cut_or_garbled_anywhere_opens_or_names_a_line(tmp_path):
    planted.SHAPES["tables"](*planted.position(4, 0), 40, 0).to_jsonl(path := tmp_path / "t.jsonl")
    whole, dice = path.read_text(), random.Random(0)
    for _ in range(150):
        cut = dice.randrange(len(whole) - 2)
        path.write_text(whole[:cut])
        with pytest.raises(LabkitError, match=r"line \d+"):
            read_trace(path)
        path.write_text(whole[:cut] + dice.choice('0139-"[]') + whole[cut + 1 :])
        try:
            trace = read_trace(path, partial=True)
        except LabkitError as error:
            assert ", line " in str(error)
        else:
            diagnose(trace, oracle=False)
            assert all(trace.explain(step) is not None for step in range(1, trace.steps + 1))
