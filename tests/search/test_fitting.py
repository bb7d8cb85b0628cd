"""What `diagnose` makes of searches with habits of their own, and of the bugs that people make."""

import math

import pytest

from labkit import LabkitError
from labkit.games import ConnectFour, DotsAndBoxes, Pig, TicTacToe, solve
from labkit.search import MCTS, Recorder, diagnose, read_trace
from tests.search import conventions, foreign, mutants, published
from tests.search.conventions import NOUGHTS, MuZero, record, record_muzero, record_puct
from tests.search.foreign import Node, Textbook

LATE = NOUGHTS.after("a1", "b2", "c3", "a3")


def judged(trace, status, *words):
    """The diagnosis, which must have that status or kind of bug, and say all of `words`."""
    diagnosis = diagnose(trace, oracle=False)
    assert ([f.kind for f in diagnosis] or [diagnosis.status]) == [status], diagnosis
    for each in words:
        assert each in " ".join(repr(diagnosis).split())
    return diagnosis


@pytest.mark.parametrize(
    ("bonus", "status", "words"),
    [
        (lambda m, n: math.sqrt(2 * math.log(m) / n), "explained", "Q + 1.414 √(ln N / n)"),
        (lambda m, n: math.sqrt(math.log(m + 1) / (n + 1)), "explained", "ln (N + 1) / (n + 1)"),
        (lambda m, n: 1.3 * math.sqrt(math.log(n) / n), "selection", "parent's count under the"),
        (lambda m, n: math.sqrt(math.log(2 * m) / n), "selection", "Q + √(ln 2N / n)"),
        (lambda m, n: 0.5 * m**0.4 / n**0.7, "unexplained", "Pass terms="),
    ],
)
def test_the_formula_is_recovered(bonus, status, words):
    judged(record(conventions.Scored(NOUGHTS, 0, bonus), simulations=600), status, words)


def test_the_view_shows_the_scores_of_a_slip():
    search = conventions.Scored(NOUGHTS, 0, lambda m, n: math.sqrt(math.log(2 * m) / n))
    trace = record(search, simulations=256)
    choice = trace.explain(200)[0]
    assert choice.terms["U"] == pytest.approx(
        {move: search.bonus(199, n) for move, n in choice.visits.items()}
    )
    assert "a slip, Q + √(ln 2N / n)" in trace.caveats[0] and "G = −G′" in trace.caveats[1]


def test_budget_is_not_blamed_while_choices_are_unexplained():
    search = conventions.Scored(NOUGHTS, 0, lambda m, n: 0.5 * m**0.4 / n**0.7)
    start = NOUGHTS.after("a1")
    wrong = next(a for a in NOUGHTS.legal(start) if a not in solve(NOUGHTS).best_actions(start))
    diagnosis = diagnose(record(search, start), played=wrong)
    assert diagnosis == [] and "No bug was found" not in diagnosis.summary
    assert diagnosis.unchecked["budget"] == "the search is not explained"

    def terms(parent, child):
        return {"score": search.score(parent, child)}

    settled = diagnose(record(search, start, terms=terms), played=wrong)
    assert settled.status == "explained" and [finding.kind for finding in settled] == ["budget"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("style", "bug", "status", "words"),
    [
        (conventions.Epsilon, None, "explained", "drawn at random, with ε = 0."),
        (conventions.RunningBests, None, "selection", "ever the best so far"),
        (conventions.FromTheLastLeaf, None, "exploration", "starts at the last leaf"),
        (conventions.Batches, None, "explained", "G = −G′"),
        (conventions.Batches, "never flips", "sign", "never flipped"),
        (conventions.VirtualLoss, None, "explained", "virtual loss"),
        (conventions.VirtualLoss, "never flips", "sign", "never flipped"),
    ],
)
def test_loops_and_picks(style, bug, status, words, seed):
    judged(record(style(NOUGHTS, seed, bug), simulations=500), status, words)


def test_a_virtual_loss_of_three_visits():
    judged(record(conventions.VirtualLoss(ConnectFour(), 0, loss=3)), "explained", "virtual loss")


@pytest.mark.parametrize("eager", [False, True])
def test_counts_that_start_at_one(eager):
    root = Node(NOUGHTS.initial())
    root.n = 1
    trace = record(conventions.FromOne(NOUGHTS, 0, eager=eager), root=root)
    judged(trace, "explained", "counts start at 1", "1.4 √(ln N / n)")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ({}, "explained", "Equal positions share their counts"),
        ({"game": None, "state": None}, "unexplained", "Pass key="),
        ({"game": None, "state": None, "key": "board"}, "explained", "It selects by Q + 1.4"),
    ],
)
def test_counts_that_positions_share(arguments, status, words):
    root = conventions.SharedNode(NOUGHTS.after("b2"), None, {})
    judged(record(conventions.Shared(NOUGHTS, 0), root=root, **arguments), status, words)


@pytest.mark.parametrize("seed", range(3))
def test_tables_that_are_kept_between_moves(seed):
    search, second = foreign.TableSearch(NOUGHTS, seed), NOUGHTS.after("c1")
    for _ in range(400):
        search.search(search.rules.board(NOUGHTS.initial()))
    with foreign.watch_tables(search, game=NOUGHTS, start=second) as watch:
        for _ in range(300):
            search.search(search.rules.board(second))
    judged(watch.trace, "explained", "kept by position", "Q + 2 P √Σn / (1 + n)")


@pytest.mark.parametrize("perspective", ["mover", "first"])
def test_the_data_settle_the_perspective(perspective):
    game = DotsAndBoxes(2, 2)
    start = game.after("c2", "b5", "c4", "b1", "a4", "e4")
    found, declared = (
        record(Textbook(game, 0, perspective=perspective), start, **said)
        for said in ({}, {"perspective": perspective})
    )
    judged(found, "explained", f'perspective="{perspective}"')
    assert found.tree().total[1:] == pytest.approx(declared.tree().total[1:])


def test_both_readings_are_given_where_the_data_cannot_settle_them():
    blind = {"game": None, "state": None}
    for search in (
        Textbook(NOUGHTS, 0, perspective="mover"),
        Textbook(NOUGHTS, 0, "always negates"),
    ):
        judged(record(search, **blind), "unexplained", 'perspective="mover" or "parent"')
    solo = Textbook(published.DIGITS, 0)
    solo.c = 0.3
    judged(record(solo, **blind), "unexplained", "pass player=lambda node: 0", "sign bug")
    judged(record(solo, **blind, player=lambda node: 0), "explained", "G = G′")


@pytest.mark.parametrize("seed", range(3))
def test_muzero(seed, tmp_path):
    trace = record_muzero(MuZero(seed))
    words = "G = r + 0.997 G′", "normalised Q + 1.25 P √N", "one player", "reward='reward'"
    judged(trace, "explained", *words, "An untried move's Q is 0")
    trace.to_jsonl(path := tmp_path / "muzero.jsonl")
    judged(read_trace(path), "explained", *words)


def test_muzero_in_a_game_may_search_past_its_end():
    trace = record_muzero(MuZero(0, game=NOUGHTS, discount=1), LATE, perspective="mover")
    judged(trace, "explained", "G = r − G′", "only at its root")


@pytest.mark.parametrize(
    ("bug", "arguments", "status", "words"),
    [
        ("subtracted", {}, "backup", "G = −r + 0.997 G′"),
        ("from the root down", {}, "backup", "runs from the root down"),
        ("left out", {}, "backup", "rewards on the way are left out"),
        (None, {"discount": 0.9}, "backup", "0.997, and not the 0.9"),
        (None, {"total": "value_sum", "prior": "prior"}, "unexplained", "pass reward="),
    ],
)
def test_faults_in_rewards(bug, arguments, status, words):
    judged(record_muzero(MuZero(0, bug), player=lambda node: 0, **arguments), status, words)


def test_muzero_for_two_with_few_simulations():
    trace = record_muzero(MuZero(0, game=NOUGHTS), NOUGHTS.initial(), simulations=12)
    judged(trace, "unexplained", "G = r − 0.997 G′", "Record more")


class Pipelined(conventions.VirtualLoss):
    """A new descent after each backup."""

    def simulate(self, root):
        while len(self.waiting) < 5:
            self.waiting.append(self.descend(root))
            self.add(self.waiting[-1], self.loss, lambda node: -self.loss)
        super().simulate(root)


class Leaking(Textbook):
    def simulate(self, root):
        node = self.descend(root)
        result = self.result(node)
        while node:
            node.n, node.w, node = node.n + 1, node.w + self.owner(node) * result - 1, node.parent


class BackwardsNet(Textbook):
    def result(self, leaf):
        outcome = self.game.outcome(leaf.board)
        guess = sum(foreign.playout(self.game, leaf.board, self.dice) for _ in range(3)) / 3.3
        return -guess if outcome is None else outcome


@pytest.mark.parametrize(
    ("search", "start", "arguments", "words"),
    [
        (Pipelined(ConnectFour(), 0), None, {}, "still in flight"),
        (Pipelined(ConnectFour(), 0, loss=3), None, {}, "still in flight"),
        (Leaking(ConnectFour(), 0), None, {}, "not taken back"),
        (BackwardsNet(NOUGHTS, 0), None, {}, "run against"),
        (
            Textbook(NOUGHTS, 0, perspective="first"),
            NOUGHTS.after("b2"),
            {"game": None},
            "player 1 moves at the root",
        ),
    ],
)
def test_what_may_be_a_bug_or_a_habit_is_unexplained(search, start, arguments, words):
    judged(record(search, start, **arguments), "unexplained", words)


def test_guesses_do_no_harm():
    class Plain(Node):
        children = property(lambda self: self.kids)
        visits, total, reward = property(lambda self: self.n), property(lambda self: self.w), 0
        state = LATE  # the same on every node

    class Search(Textbook):
        def child(self, node, move):
            node.kids[move] = Plain(self.game.play(node.board, move), node)
            return node.kids[move]

    for bug, found in ((None, []), ("rollout reversed", ["sign"])):
        search, root = Search(NOUGHTS, 0, bug), Plain(LATE)
        recorder = Recorder(root, game=NOUGHTS, perspective="parent")
        for _ in range(300):
            search.simulate(root)
            recorder.step()
        assert [finding.kind for finding in diagnose(recorder, oracle=False)] == found


def test_a_first_choice_that_ignores_the_priors():
    judged(record_puct(0), "explained", "Q + 2 P √")
    judged(record_puct(0, count=lambda total: total), "selection", "highest prior", "Add 1")


def test_a_search_with_priors_that_never_needs_its_bonus():
    search = conventions.Scored(published.DIGITS, 0, lambda m, n: 0.3 * n)
    trace = record(search, game=None, player=lambda node: 0, prior=lambda node: 0.25)
    assert diagnose(trace, oracle=False).status == "bug"


def test_first_play_urgency():
    trace = record_puct(0, untried=lambda node: -0.5)
    judged(trace, "explained", "An untried move's Q is −0.5")
    waiting = next(c for c in trace.explain(400) if 0 in c.visits.values())
    assert min(waiting.visits, key=waiting.visits.get) in [
        move for move, q in waiting.terms["Q"].items() if q == -0.5
    ]


def test_chance():
    game = Pig(goal=10)
    trace = record(conventions.Dice(game, 0), simulations=800)
    assert "worth" in diagnose(trace).verdict
    judged(trace, "explained", "Q + 1.4 √(ln N / n)")
    assert "Chance gave" in next(c for c in trace.explain(800) if c.rule == "chance").why
    blind = {"game": None, "player": lambda node: game.player(node.board)}
    trace = record(conventions.Dice(game, 0), **blind, chance=lambda n: game.chances(n.board))
    judged(trace, "explained")


def test_outcomes_that_are_chosen_by_their_scores():
    trace = record(conventions.Dice(Pig(goal=10), 0, "chooses the dice"), simulations=3000)
    judged(trace, "selection", "must be drawn")


@pytest.mark.parametrize("vectors", [False, True])
def test_three_players(vectors, tmp_path):
    trace = conventions.record_three(0, vectors=vectors)
    trace.to_jsonl(path := tmp_path / "three.jsonl")
    for each in (trace, read_trace(path)):
        judged(each, "explained", "Q + √(ln N / n)", "one player's nodes the same")
    assert [choice.player for choice in trace.explain(400)[:3]] == [0, 1, 2]
    judged(
        conventions.record_three(0, "same for all", vectors),
        "unexplained",
        "the same for all players",
        "teams",
    )


def test_a_search_with_no_method_is_watched_through_its_nodes():
    with Recorder.watch(conventions.BookNode, game=NOUGHTS) as watch:
        roots = [
            conventions.closures(NOUGHTS, start, 200, 0) for start in (LATE, NOUGHTS.initial())
        ]
    assert "__setattr__" not in vars(conventions.BookNode)
    for root, trace in zip(roots, watch.traces, strict=True):
        assert [trace.tree(step).visits[0] for step in range(201)] == list(range(201))
        assert trace.consider(0, 201).visits == {a: kid.N for kid, a in root.children.items()}
    judged(watch.trace, "explained", "visits='N', total='wins', start='state'")


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ({"below": [], "n": 0}, "Pass children=. The candidates: below, n"),
        ({"kids": [], "tries": 0}, "Pass visits=, or score="),
        ({"kids": [], "n": 0, "Q": 0}, "Pass total='Q' if that is the sum.*mean='Q' if"),
    ],
)
def test_names_that_cannot_be_guessed_are_asked_for(node, words):
    with pytest.raises(LabkitError, match=words):
        Recorder(node)


@pytest.mark.parametrize("name", published.SEARCHES)
@pytest.mark.slow
def test_published_searches_are_explained(name):
    formula = {
        "mcts": "Q + √(ln N / n)",
        "mctspy": "Q + 1.98 √(ln N / n)",
        "mcts-simple": "Q + 1.41",
        "imparaai-montecarlo": "Q + 0.35 √(ln N / n)",
        "treequest": "P √(ln N / n)",
        "open-spiel": "Q + 1.4 √(ln N / n)",
    }[name]
    for seed in (1, 3):
        judged(published.recorded(name, seed), "explained", formula)


@pytest.mark.parametrize("name", ["mcts", "mctspy"])
@pytest.mark.slow
def test_mutants_that_play_worse_are_never_called_clean(name):
    worse = [m for m in mutants.all_of(name) if not m.is_held_out and mutants.plays_worse(m)]
    found = [mutants.diagnosis_of(mutant, 0) for mutant in worse]
    assert len(worse) >= 5 and all(each.status != "explained" for each in found)
    assert sum(map(mutants.is_right_kind, worse, found)) >= 0.75 * len(worse)


def test_a_backup_that_flips_no_sign_between_two_players_says_why():
    backup, *_ = diagnose(MCTS(TicTacToe()).run(200)).fitted
    assert "G = G′" in backup and "all totals are one player's" in backup
