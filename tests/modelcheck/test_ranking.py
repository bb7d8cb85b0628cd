"""`RankLearner`. Every claim that it helps stands beside the same search with no weights."""

import pickle
import random
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from scipy import sparse

import labkit
from labkit import LabkitError
from labkit.experiments.inputs import Inputs
from labkit.experiments.parts import build
from labkit.modelcheck import (
    DQN,
    MaudeModel,
    Maze,
    PatternCounts,
    QLearning,
    RankLearner,
    filter_lock,
    philosophers,
    queue_lock,
    terms,
)
from labkit.modelcheck.ranking.algorithm import fit
from labkit.modelcheck.ranking.gaps import Problem
from labkit.modelcheck.ranking.graph import explore
from labkit.modelcheck.ranking.patterns import Pattern, PatternCounter, Vocabulary
from labkit.search import BestFirst
from labkit.search.best_first.systems import System
from tests.search.test_best_first import Graph
from tests.toys import Diners, same_history

pytest.importorskip("maude", reason="Maude is not installed")


def protocol(name, size):
    return MaudeModel(Path(__file__).parent / f"protocols/{name}.maude", init=f"start({size})")


class Shuffled:
    """It passes on only the three methods, and no terms."""

    def __init__(self, model):
        self.initial, self.is_goal, self._model = model.initial, model.is_goal, model

    def successors(self, state):
        moves = list(self._model.successors(state))
        return random.Random(str(state)).sample(moves, len(moves))


@pytest.mark.parametrize(
    ("make", "small", "large", "shortest"),
    [
        pytest.param(partial(philosophers, features=None), (2, 3, 4), 16, 32, id="a soup"),
        pytest.param(partial(queue_lock, features=None), (2, 3, 4), 20, 6, id="lists"),
        pytest.param(partial(protocol, "commit"), (2, 3), 10, 23, id="objects"),
        pytest.param(partial(protocol, "updates"), (2, 3, 4), 12, 24, id="maps, no labels"),
        pytest.param(partial(protocol, "wrap"), (2, 3, 4), 12, 37, id="numbers"),
        pytest.param(partial(protocol, "ring"), (3, 4, 5), 15, 16, id="neighbours"),
        pytest.param(partial(protocol, "overflow"), (2, 3, 4), 12, 25, id="conses"),
        pytest.param(partial(protocol, "quorum"), (2, 3, 4), 12, 26, id="Qids"),
        pytest.param(Diners, (2, 3, 4), 16, 32, id="Python"),
    ],
)
def test_what_is_learned_small_walks_to_the_bug(make, small, large, shortest):
    learner, model = RankLearner(map(make, small)), Shuffled(make(large))
    untrained, trained = learner.heuristic, learner.run().heuristic
    assert BestFirst(model, heuristic=trained).run(2 * shortest).path
    assert not BestFirst(model, heuristic=untrained).run(2 * shortest).path
    assert learner.done and not learner.concerns and len(trained.weights) <= 12


@pytest.mark.parametrize("seed", range(10))
def test_distances_are_scipys(seed):
    model = Graph(seed)
    graph, true = explore(System(model), 1_000), model.distances
    assert graph.shortest == (true[0, -1] if np.isfinite(true[0, -1]) else None)
    on_a_shortest_path = np.flatnonzero(true[0] + true[:, -1] == graph.shortest)
    assert all(graph.distance[state] == true[state, -1] for state in on_a_shortest_path)


def test_the_fit_by_hand():
    a, b = Pattern("each", "a"), Pattern("each", "b")
    problem = Problem(sparse.csr_array([[2.0, 0], [2, -1], [0, -1]]), [a, b], np.ones(2))
    assert fit(problem, 0.1) == {b: -1, a: 0.5}
    assert fit(problem, 1.5) == {a: 0.5}  # the last pair is not worth a weight of 1
    assert fit(problem, 5) == {}


def test_patterns_by_hand():
    model = queue_lock(3)
    term = model.term("{2 1 | proc(1, waiting) proc(2, waiting) proc(3, copied(2))}")
    counter = PatternCounter(Vocabulary(frozenset({"waiting"}), frozenset()))
    counts = {Pattern(*each): count for each, count in counter.count(term).items()}
    named = {str(each): each for each in counts}
    for text, count, subterms in [
        ("each proc(_, waiting)", 2, ["proc(1, waiting)", "proc(2, waiting)"]),
        ("some proc(_, copied(_))", 1, ["proc(3, copied(2))"]),
        ("each {... _ ... | _}", 2, ["2", "1"]),
        ("the sum of N in proc(N, waiting)", 3, ["proc(1, waiting)", "proc(2, waiting)"]),
        ("each proc(N, waiting) with {N ... | _}", 1, ["2", "proc(2, waiting)"]),
        ("each {... N | _} with proc(N + 1, _)", 1, ["1", "proc(2, waiting)"]),
    ]:
        pieces, (marked,) = terms.marked_pieces(term, [counter.matches(term, named[text])])
        assert (counts[named[text]], [pieces[each] for each in marked]) == (count, subterms)
    assert "at least two proc(_, copied(_))" not in named


@pytest.mark.parametrize("name", ["commit", "updates", "overflow", "ring", "quorum"])
def test_a_terms_text_is_the_state_again(name):
    model = protocol(name, 3)
    for state in list(explore(System(model), 150).successors):
        assert model.reduce(terms.text(model.term(state))) == state


def test_the_names_of_processes_are_not_learned():
    vocabulary = RankLearner([protocol("updates", n) for n in (2, 3)]).heuristic.vocabulary
    assert vocabulary.constants == {"ready", "done"}


class Mode(Enum):
    IDLE = 0


class Thread(NamedTuple):
    mode: Mode
    step: tuple


@dataclass(frozen=True)
class World:
    threads: tuple
    sent: frozenset


def test_python_states_as_terms():
    idle, busy = Thread(Mode.IDLE, ("idle",)), Thread(Mode.IDLE, ("read", np.int64(3)))
    states = [World((idle,), frozenset()), World((idle, busy), frozenset({(1, True)}))]
    arrays = terms.find_arrays(states)
    assert arrays == {(0,)}
    assert terms.text(terms.term_of(states[1], arrays)) == (
        "World(threads=(Thread(mode=IDLE, step=('idle')), Thread(mode=IDLE, step=('read', 3))), "
        "sent={(1, True)})"
    )


def test_terms_add_up_to_the_priority_in_the_trace():
    learned = RankLearner([queue_lock(n) for n in (2, 3)]).run().heuristic
    search = BestFirst(queue_lock(6), heuristic=learned).run()
    for node, priority in enumerate(search.trace.tree().value):
        parts = search.priority.terms(search.trace.state(node))
        assert sum(each.weight * each.times for each in parts) == pytest.approx(priority)
    assert search.settings.order == "guided"


class Noise:
    def __init__(self, digits):
        self.states = 10**digits

    def initial(self):
        return 0

    def successors(self, state):
        chance = random.Random(7 * state + self.states)
        return [(label, chance.randrange(self.states)) for label in "abc"]

    def is_goal(self, state):
        return state == self.states - 1


def test_it_says_when_nothing_transfers():
    with pytest.warns(UserWarning, match="learned nothing that transfers"):
        learned = RankLearner(map(Noise, (1, 2, 3))).run().heuristic
    assert BestFirst(Noise(3), heuristic=learned).settings.order == "mixed"
    with pytest.warns(UserWarning, match="With one instance none is held out"):
        RankLearner([Diners(3), Diners(3)]).run()


def test_a_middle_size_teaches_again(tmp_path):
    small, middle, large = (
        [queue_lock(2, features=None)],
        queue_lock(6, features=None),
        queue_lock(20),
    )
    alone = RankLearner(small).run(progress=False).instances
    learner = RankLearner(small, middle=[middle]).run(14)
    learner.save(path := tmp_path / "learner")
    assert learner.run().steps == 24 and learner.best().step > 12
    assert BestFirst(large, heuristic=learner.heuristic).run().steps <= 12
    blind = alone.heuristic(learner.weights(12))
    assert BestFirst(large, heuristic=blind).run(12).path is None
    assert same_history(labkit.load(path, models=small, middle=[middle]).run(), learner)
    with pytest.raises(LabkitError, match="other models"):
        labkit.load(path, models=[middle], middle=small)


def test_an_instance_that_is_too_large_becomes_a_middle_one():
    learner = RankLearner(map(Diners, (7, 3, 2)), max_states=100).run()
    sizes = [(row["model"].size, row["learned"]) for row in learner.compare([Diners(9)])]
    assert sizes == [(2, 4), (3, 6), (7, 14), (9, 18)] and learner.steps == 24


def test_a_heuristic_is_saved_printed_and_pickled(tmp_path):
    learned = RankLearner([philosophers(n, features=None) for n in (2, 3)]).run().heuristic
    learned.save(tmp_path / "heuristic")
    model = philosophers(9)
    for copy in labkit.load(tmp_path / "heuristic"), pickle.loads(pickle.dumps(learned)):
        assert copy == learned and copy.bind(model)(model.initial()) == learned(model.initial())
    assert "  each phil(_, holding)" in str(learned)
    for other in queue_lock(3), Maze():
        with pytest.raises(LabkitError, match="has none of those"):
            BestFirst(other, heuristic=learned)


def test_a_users_own_features_are_columns():
    class Hidden(Noise):
        def successors(self, state):
            return [(str(step), state + step) for step in (-1, 1)]

        def features(self, state):
            return {"gap": abs(self.states - 1 - state)}

    learned = RankLearner(map(Hidden, (1, 2)), patterns=["counts"]).run().heuristic
    assert str(learned).split() == ["+1", "gap"]
    with pytest.raises(LabkitError, match="lacks: gap"):
        BestFirst(Noise(2), heuristic=learned)


@pytest.mark.parametrize("kind", [QLearning, DQN])
@pytest.mark.slow
def test_counted_patterns_as_an_observation(kind):
    learned = RankLearner([queue_lock(n, features=None) for n in (2, 3, 4)]).run().heuristic
    learner = kind(PatternCounts(queue_lock(4), learned))
    blank = learner.heuristic
    assert learner.features == [*map(str, learned.weights)]
    search = partial(BestFirst, Shuffled(queue_lock(12)), order="greedy")
    assert search(heuristic=learner.run(300, progress=False).heuristic).run(150).path
    assert not search(heuristic=blank).run(150).path


@pytest.mark.parametrize(
    ("models", "words"),
    [
        (lambda: [], "needs a small instance"),
        (lambda: "lock.maude", "must list models"),
        (lambda: [2, 3], "no initial, successors, is_goal"),
        (lambda: [filter_lock(3, init="lock(2, 1)")], r"No instance.*has no goal among its \d+ st"),
        (lambda: [Diners(12)], r"over 6,000 states \(max_states\)"),
        (lambda: [philosophers(2), queue_lock(2)], "PHILOSOPHERS.*QUEUE-LOCK.*different modules"),
        (lambda: [Diners(2), Maze()], "different classes"),
    ],
)
def test_bad_input(models, words):
    with pytest.raises(LabkitError, match=words):
        RankLearner(models())


def test_an_instance_with_no_goal_is_left_out():
    with pytest.warns(UserWarning, match=r"lock\(2, 1\).*has no goal.*left out"):
        learner = RankLearner([filter_lock(3, init="lock(2, 1)"), filter_lock(3)])
    assert len(learner.instances.solved) == 1


@pytest.mark.parametrize("middle", [[], [Diners(5)]])
def test_a_fork_makes_the_trials_that_are_new(middle):
    small, rounds = [Diners(2), Diners(3)], 1 + len(middle)
    learner = RankLearner(small, middle=middle, patterns=["counts"], penalties=[1]).run()
    fork = learner.fork(penalties=[0.5, 1]).run()
    assert list(fork.history["penalty"]) == [1] * rounds + [0.5] * rounds


def test_a_sweep_notices_an_edited_model(tmp_path):
    source = (Path(__file__).parent / "protocols/wrap.maude").read_text()
    settings = {"models": [{"use": "maude", "path": "own.maude", "init": "start(2)"}]}
    hashes = []
    for each in source, f"{source}\nfmod MORE is endfm\n":
        (tmp_path / "own.maude").write_text(each)
        hashes.append(Inputs(tmp_path).of(settings))
    assert hashes[0] != hashes[1]


def test_a_config_may_give_one_model_without_a_list(tmp_path):
    (model,) = build("middle", {"use": "philosophers", "size": 3}, tmp_path)
    assert model.size == 3
