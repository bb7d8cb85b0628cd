from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from safetensors.numpy import save_file

import labkit
from labkit import LabkitError
from labkit.core import files
from labkit.games import ConnectFour, DotsAndBoxes, OpenSpielGame, TicTacToe
from labkit.search import MCTS, Bandit
from tests.toys import Nim, jittery, same_history, scrambled


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a run é.labkit"
    MCTS(TicTacToe()).run(50).save(path)
    return path


def test_every_truncation_and_flipped_byte_is_noticed_or_harmless(path):
    whole, original = path.read_bytes(), labkit.load(path)
    for place in range(0, len(whole), 53):
        path.write_bytes(whole[:place])
        with pytest.raises(LabkitError, match="a run é"):
            labkit.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            assert same_history(labkit.load(path), original)
        except LabkitError as error:
            assert "a run é" in str(error)


def test_files_that_are_not_ours_are_named(path, monkeypatch):
    with pytest.raises(LabkitError, match="no file"):
        labkit.load(path.with_suffix(".nothing"))
    save_file({"weights": np.zeros(3)}, path)
    with pytest.raises(LabkitError, match="labkit did not save it"):
        labkit.load(path)
    files.write(path, files.Saved({"kind": "os.system"}))
    with pytest.raises(LabkitError, match=r"no algorithm 'os\.system'"):
        labkit.load(path)
    with monkeypatch.context() as future:
        future.setattr(files.saved, "FORMAT", files.saved.FORMAT + 1)
        Bandit().save(path)
    with pytest.raises(LabkitError, match="Upgrade labkit"):
        labkit.load(path)


@pytest.mark.parametrize(
    "column", ["nodes.parent", "nodes.edges", "edges.child", "log.leaf", "log.slot"]
)
def test_indices_are_checked_before_a_kernel_sees_them(path, column):
    saved = files.read(path)
    saved.arrays[column][3] = 10**4
    files.write(path, saved)
    with pytest.raises(LabkitError, match="Cannot load"):
        labkit.load(path)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def full_disk(arrays, target, header):
        Path(target).write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.saved, "save_file", full_disk)
    with pytest.raises(LabkitError, match="No space left"):
        Bandit().save(path)
    assert labkit.load(path).steps == 50
    assert list(path.parent.iterdir()) == [path]


def test_missing_or_wrong_code_is_named(path):
    with pytest.raises(LabkitError, match=r"is of TicTacToe\(\), not of ConnectFour"):
        labkit.load(path, game=ConnectFour())
    with pytest.raises(LabkitError, match="takes no evaluator="):
        labkit.load(path, evaluator=scrambled(9))
    MCTS(Nim(), rule=jittery, evaluator=scrambled(4)).run(5).save(path)
    with pytest.raises(
        LabkitError, match=r"load\(path, game=\.\.\., evaluator=\.\.\., rule=\.\.\.\)"
    ):
        labkit.load(path)
    with pytest.raises(LabkitError, match="Did you mean 'game'"):
        labkit.load(path, gaem=Nim())

    class Shorter(Nim):
        def legal(self, state):
            return [1]

    with pytest.raises(LabkitError, match="another game"):
        labkit.load(path, game=Shorter(), rule=jittery, evaluator=scrambled(4))


class Named(NamedTuple):
    sticks: int
    mover: int


@dataclass(frozen=True)
class Boxed:
    sticks: int
    mover: int

    def __getitem__(self, index):
        return (self.sticks, self.mover)[index]


class Opaque(tuple):
    def __new__(cls, *items):
        return super().__new__(cls, items)


@pytest.mark.parametrize("kind", [Named, Boxed, Opaque])
def test_a_users_own_kind_of_state(kind, path):
    class Game(Nim):
        def initial(self):
            return kind(10, 0)

        def play(self, state, take):
            assert isinstance(state, kind)
            return kind(*super().play(state, take))

    MCTS(Game()).run(9).save(path)
    assert labkit.load(path, game=Game()).run(9).state == kind(10, 0)
    search, code = MCTS(Game(), kind(7, 1)).run(9), {"game": Game()}
    search.save(path)
    if kind is Opaque:
        with pytest.raises(LabkitError, match="state="):
            labkit.load(path, **code)
        code["state"] = kind(7, 1)
    assert same_history(labkit.load(path, **code).run(30), search.run(30))


@pytest.mark.parametrize("name", ["dots", "openspiel"])
def test_games_of_ours_need_no_code(name, path, request):
    if name == "openspiel":
        request.getfixturevalue("pyspiel")
    game = (
        DotsAndBoxes(6, 7, stop_early=True)
        if name == "dots"
        else OpenSpielGame("hex(board_size=4)")
    )
    search = MCTS(game, game.play(game.initial(), game.num_actions - 1)).run(40).advance(3).run(9)
    search.save(path)
    loaded = labkit.load(path)
    assert (loaded.game, loaded.state) == (game, search.state)
    assert loaded.trace.explain(45) == search.trace.explain(45)
    assert same_history(loaded.run(20), search.run(20))


def test_a_saved_file_gets_the_usual_permissions(tmp_path):
    Bandit(2).save(tmp_path / "run")
    (tmp_path / "plain").touch()
    assert (tmp_path / "run").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize("bad", ["~no-such-user/run", "x" * 300])
def test_a_path_that_cannot_be_is_named(bad):
    for use in Bandit().save, labkit.load:
        with pytest.raises(LabkitError, match="Cannot use the path"):
            use(bad)
