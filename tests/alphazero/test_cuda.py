import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path
from unittest import mock

import pytest
import torch

import labkit
from labkit import LabkitError
from labkit.alphazero import AlphaZero
from labkit.alphazero.cuda import choice
from labkit.alphazero.networks.encoding import Encoding
from labkit.experiments.folder import resume
from labkit.games import ConnectFour, DotsAndBoxes, Hex, Othello, compiled, solve
from labkit.games.referee import Referee
from labkit.search.mcts.settings import SearchSettings
from tests.toys import NetNim


def offline(*arguments, simulated=False):
    pytest.importorskip("numba_cuda", reason="numba-cuda is not installed")
    done = subprocess.run(
        [sys.executable, "-m", "tests.alphazero.offline", *arguments],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(simulated))},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.mark.parametrize(
    ("game", "rule"),
    [("dots", "gumbel")] + [(g, "puct") for g in ("four", "noughts", "hex", "othello", "sticks")],
)
@pytest.mark.cuda_offline
@pytest.mark.slow
def test_every_kernel_compiles_to_ptx(game, rule):
    summarise = "summarise_gumbel" if rule == "gumbel" else "summarise"
    assert offline("to_ptx", game, rule).split() == [
        "reach_root",
        "make_root",
        "simulate",
        summarise,
    ]


@pytest.mark.cuda_offline
@pytest.mark.slow
def test_every_kernel_is_linked_and_launched_on_torchs_card_with_no_warning(tmp_path, monkeypatch):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    source, library = Path(__file__).with_name("idle_driver.c"), tmp_path / "libcuda.so.1"
    options = "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"
    subprocess.run(["cc", *options, source, "-o", library], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("NUMBA_CUDA_DRIVER", str(library))
    offline("links", "dots gumbel", "othello puct")


@pytest.mark.cuda_offline
@pytest.mark.slow
def test_a_thread_that_cannot_go_on_is_an_error():
    assert "on the GPU, or a tree grew deeper than 1 moves" in offline("too_deep", simulated=True)


@pytest.mark.cuda_offline
def test_trees_that_do_not_fit_say_what_to_lower(monkeypatch):
    pytest.importorskip("numba_cuda", reason="numba-cuda is not installed")
    from labkit.alphazero.cuda.driver import Memory

    memory = Memory(torch.device("cpu"))
    monkeypatch.setattr(torch, "zeros", mock.Mock(side_effect=torch.cuda.OutOfMemoryError))
    with pytest.raises(LabkitError, match="Lower parallel_games"):
        memory.zeros("nodes", (2, 2), int)


@pytest.mark.cuda_offline
@pytest.mark.slow
def test_a_game_that_makes_lists_is_told_what_to_add():
    assert "is_legal(state, action)" in offline("to_ptx", "listing", "puct")


@pytest.mark.parametrize(
    "case", [("dots", "puct", "feed_forward"), ("noughts", "gumbel"), ("othello", "puct")], ids=str
)
@pytest.mark.cuda_offline
@pytest.mark.slow
def test_in_the_simulator_a_run_is_that_of_the_cpu(case):
    offline("trains_alike", *case, simulated=True)


@pytest.mark.cuda_offline
@pytest.mark.slow
def test_trees_that_differ_stay_on_the_cpu():
    said = offline("falls_back", simulated=True)
    assert "on the CPU, and not on the GPU: at move 1 its trees and the CPU's differed" in said


class Careless(Hex):
    def is_legal(self, state, cell):
        return not state[0] >> cell & 1


class Blind(Hex):
    def feature(self, state, index):
        return 0


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (NetNim, "NetNim is played in Python"),
        (lambda: compiled(Careless(3)), "Careless.is_legal allows"),
        (lambda: compiled(Blind(3)), "Blind.feature differs from encode"),
    ],
)
@pytest.mark.cuda_offline
def test_other_games_say_why_they_stay_on_the_cpu(make, words):
    pytest.importorskip("numba_cuda", reason="numba-cuda is not installed")
    encoding, settings = Encoding(Referee(make())), SearchSettings(rule="puct")
    assert words in choice.objection(encoding, settings, torch.device("cpu"))


def test_without_numba_cuda_the_cause_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    encoding, settings = Encoding(Referee(DotsAndBoxes(1, 2))), SearchSettings(rule="puct")
    assert "pip install" in choice.objection(encoding, settings, torch.device("cpu"))


@pytest.fixture
def check(monkeypatch):
    """A stand-in for the check, which the CPU takes as if it were a GPU. It passes by default."""
    monkeypatch.setattr(choice, "_GPUS", {"cpu"})
    monkeypatch.setattr(choice, "_objections", {})
    monkeypatch.setattr(choice, "compare", compare := mock.Mock())
    return compare


def test_a_check_that_ends_cuda_says_how_to_go_on(check, monkeypatch):
    def crash(*_):
        monkeypatch.setattr(torch, "zeros", mock.Mock(side_effect=RuntimeError))
        raise RuntimeError("an illegal memory access")

    check.side_effect = crash
    with pytest.raises(LabkitError, match=r"(?s)illegal memory access.*NUMBA_DISABLE_CUDA=1"):
        AlphaZero(DotsAndBoxes(1, 2), device="cpu")


def test_a_bad_setting_is_not_held_against_the_card(check):
    with pytest.raises(LabkitError, match="margin= needs"):
        AlphaZero(ConnectFour(), margin=0.5, device="cpu")
    check.assert_not_called()


@pytest.mark.parametrize("network", ["symmetric", "dual_res"])
def test_an_experiment_goes_on_with_or_without_a_gpu(network, check, monkeypatch, tmp_path):
    def make(**settings):
        return AlphaZero(DotsAndBoxes(1, 2), network=network, device="cpu", **settings)

    (with_gpu := make()).save(tmp_path / "gpu")
    monkeypatch.setattr(choice, "_GPUS", set())
    (without := make()).save(tmp_path / "cpu")
    assert resume(without, tmp_path / "gpu").settings.games == 4096
    assert resume(with_gpu, tmp_path / "cpu").settings.games == without.settings.games
    with pytest.raises(LabkitError, match="other settings"):
        resume(make(games=7), tmp_path / "cpu")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("make", "rule"),
    [
        (DotsAndBoxes, "puct"),
        (DotsAndBoxes, "gumbel"),
        (ConnectFour, "puct"),
        (lambda: compiled(Othello(6)), "puct"),
    ],
)
def test_a_gpu_grows_the_trees_of_the_cpu(make, rule):
    settings = SearchSettings(rule=rule, budget=24)
    choice.compare(Encoding(Referee(make())), settings, torch.device("cuda"))


@pytest.mark.gpu
def test_a_run_on_a_gpu_learns_and_goes_on_without_one(tmp_path):
    game, path = DotsAndBoxes(2, 2), tmp_path / "run.labkit"
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "The trees grow on the CPU")
        zero = AlphaZero(game, opponents=()).run(6, checkpoint=path)
    assert zero.settings.games == 4096
    start = game.after("b1", "d1", "b3", "d3")
    assert zero.player().choose(start) in solve(game).best_actions(start)
    assert list(zero.searches(zero.games[-1]))
    assert labkit.load(path, device="cpu").fork(games=8).run(1).steps == 7
