"""A file whose checksum is right may still hold no tree."""

import numpy as np
import pytest

import labkit
from labkit.core import files
from labkit.games import TicTacToe
from labkit.modelcheck import Maze
from labkit.neat import NEAT, FunctionFit
from labkit.prover import RMaxTS
from labkit.search import MCTS, BestFirst, Forest, SimpleTrace
from labkit.search.mcts.tree import NONE


def refused(run, spoil, path, **code):
    run.save(path)
    assert labkit.load(path, **code).steps == run.steps
    saved = files.read(path)
    spoil(saved)
    files.write(path, saved)
    with pytest.raises(labkit.LabkitError, match=r"Cannot load.*(not form a tree|tree lacks)"):
        labkit.load(path, **code)


def child_is_its_own_parent(saved):
    saved.arrays["edges.child"][saved.arrays["nodes.edges"][1]] = 1


def child_is_a_sibling_too(saved):
    saved.arrays["edges.child"][0] = saved.arrays["edges.child"][1]


def node_has_the_roots_edges(saved):
    leaf = np.flatnonzero((saved.arrays["nodes.edges"] == NONE) & (saved.arrays["nodes.moves"] > 0))
    saved.arrays["nodes.edges"][leaf[0]] = 0


@pytest.mark.parametrize(
    "spoil", [child_is_its_own_parent, child_is_a_sibling_too, node_has_the_roots_edges]
)
def test_tree_search(spoil, tmp_path):
    game = TicTacToe()
    for run in MCTS(game), Forest(game, [game.initial()] * 2):
        refused(run.run(100), spoil, tmp_path / "run")


@pytest.mark.parametrize("value", [-5, 10**8])
@pytest.mark.parametrize(
    "column", ["heads.steps", "heads.nodes", "heads.edges", "nodes.born", "log.leaf", "log.slot"]
)
def test_the_counts_and_the_log_of_a_tree_search(column, value, tmp_path):
    def spoil(saved):
        array = saved.arrays[column]
        array[len(array) // 2] = min(value, np.iinfo(array.dtype).max)

    refused(MCTS(TicTacToe()).run(100), spoil, tmp_path / "run")


def test_a_simulation_that_ends_in_a_later_node(tmp_path):
    def spoil(saved):
        saved.arrays["log.leaf"][0] = 50

    refused(MCTS(TicTacToe()).run(100), spoil, tmp_path / "run")


@pytest.mark.parametrize("column", ["lineage.kept.parent", "lineage.kept.index", "records.index"])
def test_neats_lineage(column, tmp_path):
    def spoil(saved):
        saved.expand(column.partition(".")[0])
        saved.arrays[column][:] = 1000

    refused(NEAT(FunctionFit.xor()).run(3), spoil, tmp_path / "run")


def test_an_array_that_does_not_decompress(tmp_path):
    for run in RMaxTS.recorded(), NEAT(FunctionFit.xor()).run(3):
        saved = run.sealed_snapshot()
        name = "lineage" if "lineage" in saved.arrays else next(iter(saved.arrays))
        saved.arrays[name] = saved.arrays[name][:200]
        files.write(tmp_path / "run", saved)
        with pytest.raises(labkit.LabkitError, match="does not hold a whole run"):
            labkit.load(tmp_path / "run")


@pytest.mark.parametrize(("column", "value"), [("parent", 3), ("expanded", 10**6), ("edges", -7)])
def test_best_first(column, value, tmp_path):
    def spoil(saved):
        saved.arrays[column][2] = value

    refused(BestFirst(Maze()).run(20), spoil, tmp_path / "run", model=Maze())


def test_proof_search(tmp_path):
    def spoil(saved):
        (name,) = saved.arrays
        search = saved.json(name)
        search["nodes"][1][0] = 1
        saved.put_json(name, search)

    refused(RMaxTS.recorded(), spoil, tmp_path / "run")


def test_a_sample_that_goes_on_from_itself(tmp_path):
    def spoil(saved):
        (name,) = saved.arrays
        search = saved.json(name)
        entry = search["log"][-1]
        search["nodes"][entry["draw"]["node"]][2][entry["draw"]["prefix"]][0] = len(search["log"])
        saved.put_json(name, search)

    refused(RMaxTS.recorded(), spoil, tmp_path / "run")


@labkit.register
class Chain(labkit.Run):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.trace = SimpleTrace()

    def take_step(self, rng):
        self.trace.add(self.trace.steps, "next")
        self.trace.step()
        return {}


def test_a_users_own_trace(tmp_path):
    run = Chain().run(3)
    run.trace.parents[1] = 3
    run.save(tmp_path / "run")
    with pytest.raises(labkit.LabkitError, match="not form a tree"):
        labkit.load(tmp_path / "run")
