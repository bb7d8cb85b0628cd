import math

import numpy as np
import pytest

from labkit import LabkitError
from labkit.games import ConnectFour, DotsAndBoxes, TicTacToe, solve
from labkit.search import MCTS, Recorder, diagnose, read_trace
from tests.search import foreign, planted
from tests.search.foreign import NAMES, Node, Textbook
from tests.toys import Nim, scrambled

DOTS = DotsAndBoxes(2, 2)
PUZZLE = DOTS.after("c2", "b5", "c4", "b1", "a4", "e4")
(WINNER,) = solve(DOTS).best_actions(PUZZLE)


def kinds(diagnosis):
    return [finding.kind for finding in diagnosis]


@pytest.mark.parametrize("bug", planted.BUGS)
@pytest.mark.slow
def test_each_planted_bug_is_named(bug):
    kind, shapes, _ = planted.BUGS[bug]
    for seed, shape in enumerate(shapes.split()):
        trace = planted.planted(bug, shape, seed)
        (finding,) = diagnose(trace, oracle=False)
        assert finding.kind == kind and finding.is_bug
        assert 0 < finding.step <= trace.steps and finding.node < len(trace.tree(finding.step))


@pytest.mark.parametrize("first", range(0, 100, 20))
@pytest.mark.slow
def test_correct_searches_raise_no_finding_of_a_bug(first):
    for number in range(first, first + 20):
        assert diagnose(planted.sound(number), oracle=False) == [], number


def test_a_sign_finding_is_at_the_first_extra_turn_that_won_or_lost():
    trace = foreign.record_textbook(DOTS, PUZZLE, 100, 0, "flips every level")

    def strikes(moment):
        movers = [DOTS.player(trace.state(node)) for node in moment.path[:-1]]
        return moment.value != 0 and any(np.diff(movers) == 0)

    (finding,) = diagnose(trace)
    assert (finding.step, finding.count) == (trace.next_hit(strikes), len(trace.hits(strikes)))
    assert finding.node in trace.path(finding.step) and "twice in a row" in finding.message


class Discounted(Textbook):
    def simulate(self, root):
        node = self.descend(root)
        result = self.result(node)
        while node:
            node.n, node.w = node.n + 1, node.w + self.owner(node) * result
            node, result = node.parent, 0.95 * result


class WinsOnly(Textbook):
    def simulate(self, root):
        node = self.descend(root)
        result = self.result(node)
        while node:
            node.n, node.w, node = node.n + 1, node.w + (self.owner(node) == result), node.parent


class PaidDraws(Textbook):
    def simulate(self, root):
        node = self.descend(root)
        result = self.result(node)
        while node:
            node.n, node.w, node = (
                node.n + 1,
                node.w + (self.owner(node) * result or 0.5),
                node.parent,
            )


class FourRollouts(Textbook):
    def simulate(self, root):
        node = self.descend(root)
        result = sum(self.result(node) for _ in range(4))
        while node:
            node.n, node.w, node = node.n + 4, node.w + self.owner(node) * result, node.parent


class Noisy(Textbook):
    def score(self, parent, child):
        return child.w / child.n + self.dice.gauss(0, 1) / math.sqrt(child.n)


class Batched(Textbook):
    def simulate(self, root):
        for _ in range(5):
            super().simulate(root)


@pytest.mark.parametrize("style", [Discounted, WinsOnly, PaidDraws, FourRollouts, Noisy, Batched])
@pytest.mark.parametrize("game", [DOTS, TicTacToe(), Nim(9), None], ids=lambda g: type(g).__name__)
@pytest.mark.slow
def test_unusual_but_sound_searches_raise_no_finding(style, game):
    start = {DOTS: PUZZLE, None: PUZZLE}.get(game) or game.initial()
    search, root = style(game or DOTS, 0), Node(start)
    recorder = Recorder(root, **NAMES, game=game)
    for _ in range(250):
        search.simulate(root)
        recorder.step()
    assert diagnose(recorder, oracle=False) == []


@pytest.mark.parametrize("seed", range(6))
def test_priors_that_were_not_recorded_are_taken_for_no_bug(seed):
    trace = foreign.record_means(*planted.position(seed % 3, seed), 300, seed, prior=None)
    assert diagnose(trace, oracle=False) == []


def test_a_wrong_c_contradicts_the_declared_rule_and_the_right_one_is_offered():
    trace = foreign.record_textbook(DOTS, PUZZLE, 300, 0, declared={"rule": "uct", "c": 0.7})
    (finding,) = diagnose(trace)
    assert finding.kind == "selection" and "c = 1.4" in finding.message


def test_choices_are_held_against_the_searchs_own_terms():
    declared = {"terms": lambda parent, child: {"Q": child.w / child.n}}
    (finding,) = diagnose(foreign.record_textbook(DOTS, PUZZLE, 200, 0, declared=declared))
    assert finding.kind == "selection" and "its own terms" in finding.message


def test_a_mean_given_as_a_total_is_recognised():
    declared = {"total": lambda node: node.w / node.n}
    (finding,) = diagnose(foreign.record_textbook(DOTS, PUZZLE, 200, 0, declared=declared))
    assert "record it with mean=" in finding.message


def test_it_says_what_it_could_not_check():
    declared = {"game": None, "state": None}
    diagnosis = diagnose(foreign.record_textbook(DOTS, PUZZLE, 200, 0, declared=declared))
    assert diagnosis == [] and not diagnosis.verdict
    assert {"sign", "terminal", "illegal", "prior", "value", "budget"} <= diagnosis.unchecked.keys()
    assert "no game was given" in diagnosis.gaps[0]
    blind = foreign.record_textbook(
        TicTacToe(), TicTacToe().initial(), 200, 0, "never flips", declared
    )
    assert kinds(diagnose(blind)) == ["sign"]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rule": "puct", "evaluator": scrambled(12)},
        {
            "rule": "puct",
            "evaluator": scrambled(12),
            "noise": 0.25,
            "untried": "parent",
            "margin": 0.5,
        },
        {"rule": "gumbel", "budget": 300, "considered": 2},
    ],
    ids=["uct", "puct", "noise", "gumbel"],
)
def test_our_own_searches_have_no_bugs(settings):
    search = MCTS(DOTS, DOTS.after(0, 3, 6, 9), **settings).run(300)
    assert not diagnose(search).bugs
    assert not diagnose(search.fork(at=100, exclude=[search.best_action]).run(200)).bugs
    assert not diagnose(search.advance(search.best_action).run(300)).bugs


def test_our_own_searches_can_have_a_bad_rule_or_c():
    def backwards(move):
        return {"Q": -move.q, "U": math.sqrt(4 / move.visits) if move.visits else math.inf}

    search = MCTS(DOTS, DOTS.after("c2", "b5", "c4", "b1", "a4"), rule=backwards).run(40)
    (finding,) = diagnose(search.advance(DOTS.legal(search.state)[-1]).run(300))
    assert finding.kind == "selection" and finding.step > 40
    assert finding.node in search.trace.path(finding.step)
    assert kinds(diagnose(MCTS(DOTS, PUZZLE, c=0).run(300))) == ["exploration"]


def evaluator(prior=1.0, lie=0.0):
    """Its prior for the winning move, and how much it dislikes what follows from that move."""
    exact = solve(DOTS)

    def evaluate(states):
        priors = [{a: prior if a == WINNER else 1.0 for a in DOTS.legal(s)} for s in states]
        return priors, [-lie * exact.value(state) for state in states]

    return evaluate


@pytest.mark.parametrize(
    ("kind", "settings", "steps", "mended"),
    [
        (
            "prior",
            {"rule": "puct", "evaluator": evaluator(prior=1e-4, lie=-1)},
            100,
            {"evaluator": evaluator(lie=-1)},
        ),
        (
            "value",
            {"rule": "puct", "evaluator": evaluator(lie=0.9)},
            60,
            {"evaluator": evaluator(lie=-1)},
        ),
        ("budget", {"rule": "puct", "evaluator": evaluator()}, 30, {}),
        ("budget", {"seed": 3}, 12, {}),
    ],
)
def test_a_wrong_move_is_blamed_by_an_experiment_that_can_be_repeated(
    kind, settings, steps, mended
):
    search = MCTS(DOTS, PUZZLE, **settings).run(steps)
    (finding,) = diagnosis = diagnose(search)
    assert finding.kind == kind and not finding.is_bug and "b3 wins" in diagnosis.verdict
    change, action = [*finding.evidence["experiments"].items()][-1]
    if kind == "budget":
        steps = int(change.split()[0].replace(",", ""))
    assert action == WINNER == MCTS(DOTS, PUZZLE, **settings | mended).run(steps).best_action
    assert finding.evidence["played"] == search.best_action != WINNER


def test_a_recorded_search_is_blamed_from_its_trace(tmp_path):
    MCTS(DOTS, PUZZLE, rule="puct", evaluator=evaluator(prior=1e-4)).run(300).trace.to_jsonl(
        path := tmp_path / "starved.jsonl"
    )

    (finding,) = diagnose(read_trace(path))
    assert finding.kind == "prior" and "cannot be rerun" in finding.message
    sound = foreign.record_textbook(DOTS, PUZZLE, 400, 0)
    assert diagnose(sound) == [] and "no move does better" in diagnose(sound).verdict
    assert kinds(diagnose(sound, played=DOTS.legal(PUZZLE)[0])) == ["budget"]


def test_a_longer_search_stands_in_where_nothing_can_be_solved():
    game = ConnectFour()
    threat = game.after("a", "g", "a", "g", "a")  # player 1 must block column a

    def blind(states):
        return np.tile([1e-6, 1, 1, 1, 1, 1, 1], (len(states), 1)), np.zeros(len(states))

    (finding,) = diagnosis = diagnose(MCTS(game, threat, rule="puct", evaluator=blind).run(12))
    assert "stand-in" in diagnosis.verdict and finding.kind == "prior"
    assert finding.evidence["best"] == [0] and not finding.evidence["exact"]
    assert "too few" in diagnose(MCTS(game, threat).run(50), seconds=0).unchecked["budget"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"oracle": solve(Nim())}, "The oracle solves"),
        ({"oracle": 1}, "oracle must"),
        ({"played": 99}, "not a legal"),
    ],
)
def test_wrong_arguments(arguments, words):
    with pytest.raises(LabkitError, match=words):
        diagnose(MCTS(DOTS).run(5), **arguments)


def test_nothing_to_go_by():
    diagnosis = diagnose(Recorder(Node(PUZZLE), **NAMES, game=DOTS))
    assert diagnosis == [] and "No simulation has been recorded" in diagnosis.summary
    opening = foreign.record_textbook(DOTS, DOTS.initial(), 100, 0, "flips every level")
    assert "the sign at extra turns" in diagnose(opening).unchecked
    with pytest.raises(LabkitError, match="takes a trace"):
        diagnose(Node(PUZZLE))
