"""Class labels, held-out rows, `start=`, and going on with another problem."""

import dataclasses
import math
import warnings

import numpy as np
import pandas as pd
import pytest

import labkit
from labkit.core.errors import InputError, LabkitError
from labkit.neat import NEAT, CartPole, Fitness, FunctionFit, Gym, Network, Substrate
from labkit.neat.network import Link, Node
from tests.toys import same_history

X, XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def blobs(rows=90):
    kinds = np.arange(rows) % 3
    x = np.array([[0, 2], [2, 0], [-2, -2]])[kinds] + np.random.default_rng(1).normal(
        0, 0.6, (rows, 2)
    )
    return pd.DataFrame(x, columns=["width", "height"]), pd.Series(
        np.array(["oak", "ash", "elm"])[kinds]
    )


@pytest.fixture(scope="module")
def trees():
    return NEAT(FunctionFit(*blobs(), held_out=1 / 3), population=60).run(15)


@pytest.fixture(scope="module")
def xor():
    return NEAT(FunctionFit(X, XOR), population=60).run(25)


def test_text_labels_are_learned_by_cross_entropy(trees):
    problem, champion, (x, y) = trees.problem, trees.champion, blobs()
    assert problem.classes == champion.output_names == ["ash", "elm", "oak"]
    chances = champion(problem.x)[problem.y == 1]
    assert champion.fitness == pytest.approx(np.log(chances).mean(), rel=1e-3, abs=1e-5)
    assert champion.fitness > trees.champion_after(1).fitness
    assert (problem.predict(champion, x[["height", "width"]]) == y).mean() > 0.9
    assert champion.act([0, 2]) == "oak"


def test_cross_entropy_by_hand():
    problem = FunctionFit([0, 0, 0], [7, 7, 9], loss="cross_entropy")
    outputs = [Node(2, math.log(3)), Node(3, 0.0)]
    network = Network(["x"], ["7", "9"], [], outputs, [], "softmax")
    assert problem.fitness(network) == pytest.approx((2 * math.log(0.75) + math.log(0.25)) / 3)
    assert problem.accuracy(network) == pytest.approx(2 / 3)
    large = Network(["x"], ["7", "9"], [], [Node(2, 30.0), Node(3, 10.0)], [], "identity")
    assert problem.fitness(large) == pytest.approx(problem.fitness(network))


def test_held_out_rows_are_never_seen_and_get_their_curve(trees, tmp_path):
    problem, held = trees.problem, trees.problem.held_out
    assert held.y.sum(axis=0).tolist() == [10, 10, 10] and len(problem.x) == 60
    assert not {*map(tuple, held.x)} & {*map(tuple, problem.x)}
    curve = trees.history["held_out_fitness"]
    for step in (1, 15):
        chances = trees.champion_after(step)(held.x)[held.y == 1]
        assert curve[step - 1] == pytest.approx(np.log(chances).mean(), rel=1e-3, abs=1e-5)
    unseen = FunctionFit(problem.x, problem.y, loss="cross_entropy")
    assert NEAT(unseen, population=60).run(15).champion.links == trees.champion.links
    trees.save(tmp_path / "run")
    again = labkit.load(tmp_path / "run")
    assert same_history(again, trees) and again.problem.held_out.classes == problem.classes


def test_held_out_columns_are_read_by_name():
    x, y = blobs()
    held = FunctionFit(x[:60], y[:60], held_out=(x[60:][["height", "width"]], y[60:])).held_out
    assert np.allclose(held.x, x[60:]) and held.y[0].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("y", "more", "words"),
    [
        (["1.5", "2", "n/a", "4"], {}, "must be numbers"),
        (["1,5", "2,25", "0,1", "4,0"], {}, "row 0 has '1,5'"),
        (["$1", "$2", "$3", "$4"], {}, "must be numbers"),
        (["1", "2", "3+", "1"], {}, "row 2 has '3.'. If these are class labels, pass loss="),
        ([1, "1", 2, 2], {"loss": "cross_entropy"}, "as a number and as text"),
        (["a", "b", "", "a"], {}, "no label in row 2"),
        (["a", None, "b", "a"], {}, "no label in row 1"),
        (pd.Series(["a", "b", None, "a"], dtype="category"), {}, "no label in row 2"),
        (["a"] * 4, {}, "from 2 to"),
        ([0.5, 1, 2, 3], {"loss": "cross_entropy"}, "whole number"),
        (np.ones((4, 2)), {"loss": "cross_entropy"}, "sum to 1"),
        ([*"abab"], {"held_out": (X, [*"abca"])}, "held_out: 'c' is not among"),
        (XOR, {"held_out": (X[:, :1], XOR)}, "held_out has 1 inputs"),
        (XOR, {"held_out": (X, XOR[:3])}, "4 rows and y has 3"),
        (XOR, {"held_out": 20}, "share between 0 and 1"),
        (XOR, {"held_out": 0.01}, "one side with none"),
    ],
)
def test_bad_labels_and_held_out_rows_are_refused(y, more, words):
    with pytest.raises(InputError, match=words):
        FunctionFit(X, y, **more)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"activations": ["sin", "relu"], "aggregations": ["sum", "max"], "response": True},
        {"recurrent": True, "hidden_layers": (12,)},
        {"substrate": Substrate()},
    ],
    ids=["plain", "functions", "recurrent", "hyper"],
)
def test_a_run_starts_from_the_very_networks(settings):
    problem = FunctionFit(X, XOR)
    old = NEAT(problem, population=60, add_node=0.5, **settings).run(6)
    start = [old.champion, *old.ask()[-2:]]
    first = NEAT(problem, start=start, population=60, **settings | {"hidden_layers": ()}).ask()
    for place, network in enumerate(first):
        source = start[place % 3]
        own, theirs = (each.cppn or each for each in (network, source))
        assert {link[:2] for link in own.links} == {link[:2] for link in theirs.links}
        assert place >= 3 or np.allclose(network(X), source(X), atol=1e-6)
    assert len({tuple((each.cppn or each).links) for each in first}) > 40


def test_a_started_run_keeps_its_score_and_goes_back_after_a_save(xor, tmp_path):
    run = NEAT(xor.problem, start=xor.champion, population=60, seed=3).run(4)
    assert run.record(1).best_fitness >= xor.champion.fitness - 1e-6 > xor.record(1).best_fitness
    run.save(tmp_path / "run")
    assert same_history(labkit.load(tmp_path / "run").fork(at=1).run(3), run)


def test_a_start_with_numpys_numbers_is_saved(xor, tmp_path):
    links = [Link(np.int64(a), b, np.float32(weight)) for a, b, weight in xor.champion.links]
    run = NEAT(xor.problem, start=dataclasses.replace(xor.champion, links=links), population=60)
    run.run(2).save(tmp_path / "run")
    assert same_history(labkit.load(tmp_path / "run").fork(at=0).run(2), run)


def test_a_start_that_does_not_fit_says_what_is_needed(xor):
    hidden, links = [Node(9, 0.0, "sin")], [Link(1, 9, 1.0), Link(9, 3, 1.0)]
    waves = Network(["x0", "x1"], ["y"], hidden, [Node(3, 0.0)], links, "tanh")
    with pytest.raises(InputError, match=r"needs activations=\['sin'\], output='tanh'"):
        NEAT(xor.problem, start=waves)
    NEAT(xor.problem, start=waves, activations=["sin"], output="tanh")
    for start, words in [
        (dataclasses.replace(waves, links=[Link(3, 9, 1.0)]), "cannot leave an output"),
        (dataclasses.replace(waves, hidden=[]), "to one of its nodes"),
        (dataclasses.replace(waves, input_names=["x1", "x0"]), "in that order"),
        (dataclasses.replace(waves, input_names=["x"]), "1 inputs"),
        ([xor.champion] * 151, "population is 150"),
        (xor, "a run's champion"),
        ([], "a run's champion"),
    ]:
        with pytest.raises(InputError, match=words):
            NEAT(xor.problem, start=start)


def test_a_rare_class_is_not_held_out_whole():
    problem = FunctionFit(np.arange(11), [*"aaaabbbbbbc"], held_out=0.6)
    assert problem.y.any(axis=0).all() and len(problem.y) + len(problem.held_out.y) == 11


def test_a_row_with_nan_gets_no_label(trees):
    with pytest.raises(InputError, match="Row 1 has no label"):
        trees.problem.predict(trees.champion, [[0, 2], [np.nan, np.nan]])


def test_columns_and_classes_cannot_change_places(trees, tmp_path):
    (x, y), champion = blobs(), trees.champion
    trees.save(path := tmp_path / "run")
    for other in FunctionFit(x[["height", "width"]], y), FunctionFit(x, y.replace("ash", "yew")):
        for use in (
            other.accuracy,
            other.fitness,
            lambda network, other=other: NEAT(other, start=network),
            lambda _, other=other: labkit.load(path, problem=other),
        ):
            with pytest.raises(LabkitError, match="in that order"):
                use(champion)
    fewer = FunctionFit(x[y != "oak"], y[y != "oak"])
    for use in fewer.accuracy, lambda network: fewer.predict(network, x):
        with pytest.raises(InputError, match="held_out="):
            use(champion)
    assert FunctionFit(x.values, y).accuracy(champion) == FunctionFit(x, y).accuracy(champion)


def error_on(y):
    return lambda network: -float(((network(X)[:, 0] - y) ** 2).mean())


@pytest.mark.parametrize("normalise", [None, "standard"])
@pytest.mark.parametrize(
    "problem",
    [lambda y: FunctionFit(X, y), lambda y: Fitness(2, 1, error_on(y))],
    ids=["fit", "own"],
)
def test_loading_with_other_data_scores_the_champion_again(problem, normalise, tmp_path):
    run, path = NEAT(problem(XOR), population=60, normalise=normalise).run(12), tmp_path / "run"
    run.save(path)
    with pytest.warns(UserWarning, match="The champion scores"):
        other = labkit.load(path, problem=problem(1 - XOR))
    assert same_history(other, run)
    other.save(tmp_path / "other")
    with warnings.catch_warnings(action="error"):
        again = labkit.load(tmp_path / "other", problem=problem(1 - XOR))
        same = labkit.load(path, problem=problem(XOR))
    for each in (again, other.fork().run(3)):
        assert each.champion.fitness == pytest.approx(error_on(1 - XOR)(each.champion), abs=1e-5)
    assert same_history(same.run(3), run.run(3))


def test_noise_in_a_fitness_is_not_taken_for_another_problem(tmp_path):
    def noisy(offset):
        rng = np.random.default_rng(0)
        return Fitness(2, 1, lambda _: offset + rng.normal())

    run = NEAT(noisy(0), population=60).run(5)
    run.save(tmp_path / "run")
    with warnings.catch_warnings(action="error"):
        same = labkit.load(tmp_path / "run", problem=noisy(0))
    with pytest.warns(UserWarning, match="The champion scores"):
        other = labkit.load(tmp_path / "run", problem=noisy(-50))
    assert same.champion.fitness == run.champion.fitness
    assert other.champion.fitness == pytest.approx(-50, abs=1)


@pytest.mark.parametrize(
    "make", [CartPole, lambda **more: Gym("CartPole-v1", **more)], ids=["compiled", "gym"]
)
def test_a_policy_is_scored_again_on_the_episodes_that_crowned_it(make, tmp_path):
    run = NEAT(make(max_steps=100), population=20).run(2)
    run.save(tmp_path / "run")
    with warnings.catch_warnings(action="error"):
        labkit.load(tmp_path / "run", problem=make(max_steps=100))
    with pytest.warns(UserWarning, match="The champion scores 5 "):
        assert labkit.load(tmp_path / "run", problem=make(max_steps=5)).champion.fitness == 5


def test_a_file_holds_the_lineage_compactly_and_whole(tmp_path):
    run, sizes = NEAT(FunctionFit(X, XOR), population=60), []
    for _ in range(2):
        run.run(100).save(tmp_path / "run")
        sizes.append((tmp_path / "run").stat().st_size)
    raw = sum(each.nbytes for each in run.snapshot().group("lineage").values())
    assert sizes[1] - sizes[0] < raw / 2 / 5
    again = labkit.load(tmp_path / "run")
    lines = ([each.network.to_dict() for each in one.ancestry()] for one in (run, again))
    assert next(lines) == next(lines)
