import signal
import threading
import time

import pytest

import labkit
from labkit import LabkitError
from labkit.core import progress
from labkit.core.processes import interrupts
from labkit.games import DotsAndBoxes, TicTacToe
from labkit.search import MCTS, Bandit
from tests.toys import Nim, same_history


def ctrl_c_after(seconds):
    main = threading.main_thread().ident
    threading.Timer(seconds, signal.pthread_kill, [main, signal.SIGINT]).start()


@pytest.mark.parametrize("game", [DotsAndBoxes(3, 3), Nim(40)], ids=["compiled", "python"])
def test_ctrl_c_leaves_a_whole_run_and_a_checkpoint(game, tmp_path):
    search = MCTS(game).run(5)
    for delay in (0.011, 0.023, 0.037, 0.05):
        with pytest.raises(KeyboardInterrupt):
            ctrl_c_after(delay)
            search.run(seconds=60, checkpoint=tmp_path / "run.labkit")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert sum(search.visits.values()) == search.steps
    assert same_history(labkit.load(tmp_path / "run.labkit", game=game), search)
    assert same_history(search.run(50), MCTS(game).run(search.steps))


def test_ctrl_c_reaches_user_code_that_is_stuck():
    class Stuck(Nim):
        stuck = False

        def play(self, state, take):
            if self.stuck:
                time.sleep(60)
                pytest.fail("Ctrl-C waited for the game")
            return super().play(state, take)

    search = MCTS(game := Stuck(30)).run(10)
    game.stuck = True
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_after(0.1)
        search.run(10)
    game.stuck = False
    assert same_history(search.run(10), MCTS(game).run(20))


def test_a_held_ctrl_c_waits_for_the_end_of_the_block():
    reached = []
    with pytest.raises(KeyboardInterrupt), interrupts.held():
        signal.raise_signal(signal.SIGINT)
        reached.append(True)
    assert reached


def test_another_thread_can_fork_save_and_stop(tmp_path):
    search, stop = MCTS(Nim(40)).run(1), threading.Event()
    thread = threading.Thread(target=lambda: search.run(stop=stop, progress=False))
    thread.start()
    try:
        forks = [search.fork() for _ in range(5)]
        search.save(tmp_path / "run.labkit")
    finally:
        stop.set()
        thread.join()
    for run in [*forks, labkit.load(tmp_path / "run.labkit", game=Nim(40))]:
        assert same_history(run, MCTS(Nim(40)).run(run.steps))


def test_the_first_limit_ends_the_work():
    assert Bandit().run(5, seconds=60).steps == 5
    assert Bandit().run(5, seconds=0).steps == 0
    assert 0 < Bandit().run(1).run(10**12, seconds=0.05).steps < 10**12
    assert Bandit().run(1e3).steps == 1000


def test_a_run_that_is_done_runs_no_further():
    search = MCTS(TicTacToe(), budget=7).run()
    assert search.done and search.run(5).steps == 7
    with pytest.raises(LabkitError, match="is done"):
        search.step()


def test_checkpoints_are_written_on_the_way(tmp_path, monkeypatch):
    monkeypatch.setattr(Bandit, "checkpoint_seconds", 0)
    path, saved = tmp_path / "new folder" / "run.labkit", []
    Bandit().run(3, checkpoint=path, until=lambda _: saved.append(labkit.load(path).steps))
    assert saved == [1, 2, 3]


@pytest.mark.parametrize(
    ("patience", "enabled", "shown"), [(0, True, True), (0, False, False), (99, True, False)]
)
def test_only_long_work_shows_a_progress_bar(monkeypatch, capsys, patience, enabled, shown):
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    MCTS(Nim()).run(20, progress=enabled)
    assert ("/20 " in capsys.readouterr().err) == shown


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda run: run.run(), "never ends"),
        (lambda run: run.run(-1), "steps must be a whole number"),
        (lambda run: run.run(2.5), "steps must be a whole number"),
        (lambda run: run.run(seconds="3"), "seconds must be"),
        (lambda run: run.run(seconds=float("nan")), "seconds must be"),
        (lambda run: run.run(5, until=3), "until must be a function"),
        (lambda run: run.run(5, checkpoint="."), "it is a folder"),
        (lambda run: run.run(10**13), "GB of memory"),
        (lambda run: run.fork(at=11), "from 0 to 10"),
        (lambda run: run.fork(c=-1), "cannot take -1 for c"),
        (lambda run: run.fork(c=float("nan")), "finite"),
        (lambda run: run.fork(C=1), "Did you mean 'c'"),
    ],
)
@pytest.mark.parametrize("make", [Bandit, lambda: MCTS(TicTacToe())], ids=["bandit", "mcts"])
def test_bad_arguments_leave_the_run_usable(make, call, words):
    run = make().run(10)
    with pytest.raises(ValueError, match=words) as caught:
        call(run)
    assert isinstance(caught.value, LabkitError)
    assert same_history(run.run(10), make().run(20))
