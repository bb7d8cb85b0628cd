"""The real Maude, with its own `search` as the oracle."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

import labkit
from labkit import LabkitError
from labkit.modelcheck import MaudeModel, QLearning, filter_lock, philosophers, queue_lock
from labkit.search import BestFirst
from tests.toys import same_history

pytest.importorskip("maude", reason="Maude is not installed")
LOOPING = "  var N", "  op spin : Nat -> Nat . eq spin(X:Nat) = spin(X:Nat) .\n  var N"


@pytest.mark.parametrize(("make", "size"), [(philosophers, 4), (filter_lock, 4), (queue_lock, 4)])
def test_bfs_depths_are_maudes(make, size):
    model = make(size)
    path = BestFirst(model).run().path
    assert len(path) == len(model.search().path) and model.is_goal(path[-1][1])


@pytest.mark.parametrize("order", ["bfs", "dfs", "random", "greedy", "astar", "mixed", "guided"])
def test_a_safe_model_has_maudes_count_of_states(order):
    model = filter_lock(3, init="lock(3, 2)")
    search, own = (
        BestFirst(model, heuristic=lambda term: len(term) % 5, order=order),
        model.search(),
    )
    assert (search.run(5).status, search.path) == ("out of budget", None)
    assert (search.run().status, search.states) == ("exhausted", own.states) == own[:2]


def test_maude_is_asked_once_about_each_state(monkeypatch):
    model, asked = philosophers(3), []
    ask = model._ask
    monkeypatch.setattr(model, "_ask", lambda *a, **k: asked.append(a[:2]) or ask(*a, **k))
    QLearning(model).run(100), BestFirst(model).run()
    expanded = [number for name, number in asked if name == "expand"]
    assert 30 < len(expanded) == len(set(expanded)) > len(asked) - 10


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_the_convention_in_files_as_people_write_them(stairs, encoding, newline):
    commands = "endm\nrew init .\nsearch init =>* S:State\n such that false .\nquit\nnonsense"
    before = os.getcwd()  # noqa: PTH109
    model = MaudeModel(stairs(("endm", commands), encoding=encoding, newline=newline))
    assert model.successors("on(1 + 1)") == [("up", "on(3)"), ("slip", "on(0)")]
    assert dict(model.features("on(2)")) == {"at(0, 1)": False, "at(0, 2)": True, "top": False}
    assert (model.reward("on(2)"), model.reward("on(3)"), os.getcwd()) == (0, 1, before)  # noqa: PTH109
    assert [label for label, _ in BestFirst(model).run().path] == ["up"] * 3


def test_kept_bindings_and_unlabelled_rules_are_actions(stairs):
    keep = "  eq obs('slip, 'N, data(N)) = 'N := data(N) .\n  rl on(1) => on(2) .\nendm"
    model = MaudeModel(stairs(("endm", keep)))
    assert list(model.actions("on(1)")) == ["up", "slip{'N := data(0)}", "(unlabelled)"]
    assert any("(unlabelled)" in row for row in QLearning(model).run(10).table.values())


@pytest.mark.parametrize(
    ("goal", "length"),
    [
        ("on(2)", 2),
        ("on(N) such that N > 0 /\\ N rem 2 = 0", 2),
        ("=>* on(N) s.t. s s M:Nat := N /\\ M:Nat : NzNat", 3),
        ("=>! on(N)", None),
    ],
)
def test_an_ordinary_model_with_a_pattern(goal, length, tmp_path):
    (path := tmp_path / "m.maude").write_text(
        "mod M is pr NAT . sort S . op on : Nat -> S . var N : Nat .\n"
        "crl [up] : on(N) => on(s N) if N < 3 . rl [up] : on(3) => on(0) .\n"
        "rl [slip] : on(1) => on(0) . endm"
    )
    model = MaudeModel(path, init="on(0)", goal=goal)
    found, own = BestFirst(model).run().path, model.search().path
    assert found == own and len(found or "") == (length or 0)
    assert dict(model.features("on(3)")) == {"can up": True, "can slip": False}


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (("on(s N) if", "on(s N if"), {}, r'my stairs.maude", line 9'),
        (("tool2", "tool3"), {}, r'my stairs.maude", line 2: it loads ../the tools/tool3'),
        (("endm", ""), {}, r"line 3: this mod has no end"),
        (("  eq init = on(0) .\n", ""), {}, r"init 'init' does not reduce.*tool2.maude\", line 11"),
        (("  eq S:State |= P:Prop = false [owise] .\n", ""), {}, r"top.*line 12.*owise"),
        (("  eq reward(M:MDPState) = 0.0 [owise] .\n", ""), {}, r"reward does not reduce"),
        (("  eq obs(S:State) = <", "  --- "), {}, r"obs does not reduce"),
        ((), {"init": "on(zero)"}, r"cannot parse init 'on\(zero\)'(.|\n)*bad token"),
        ((), {"init": "on(N)"}, r"does not reduce to a state"),
        ((), {"init": ""}, r"cannot take '' for init"),
        ((), {"goal": "tpo"}, r"cannot parse.*'tpo'"),
        ((), {"features": ["top", "bottom"]}, r"cannot parse the feature.*bottom"),
        (
            (
                "[owise] .\nendm",
                "[owise] .\nop low : -> Float . eq reward(< F:FeatVec >) = low . endm",
            ),
            {},
            r"reward does not",
        ),
        ((), {"goal": "on(N) such that M:Nat > 2"}, r"M is used before it is bound"),
        ((), {"goal": "at(0, N)"}, r"has a variable"),
        (
            ("endm", "op odd : Nat -> Bool . endm"),
            {"goal": "on(N) s.t. odd(N)"},
            r"not true or false: odd\(0\)",
        ),
        ((), {"module": "NOPE"}, r"no such module"),
    ],
)
def test_faults_are_named(stairs, change, options, words):
    with pytest.raises(LabkitError, match=words):
        MaudeModel(stairs(*filter(None, [change])), **options)


def test_a_loop_times_out_and_an_overflow_is_survived(stairs):
    deep = "  var N", "  op deep : Nat -> Nat . eq deep(X:Nat) = 1 + deep(s X:Nat) .\n  var N"
    model = MaudeModel(stairs(LOOPING, deep), timeout=4)
    with pytest.raises(LabkitError, match="no answer in 4 s"):
        model.successors("on(spin(0))")
    with pytest.raises(LabkitError, match="recurses without end"):
        model.successors("on(deep(0))")
    assert BestFirst(model).run().status == "found"


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_ctrl_c_leaves_search_and_model_usable(stairs):
    model = MaudeModel(stairs(LOOPING))
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.reduce("spin(0)")
    assert model.reduce("1 + 1") == "2"
    search = BestFirst(philosophers(12))
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        search.run()
    assert same_history(search.run(50), BestFirst(philosophers(12)).run(search.steps))


def test_no_worker_outlives_a_killed_kernel(stairs):
    timeout = 600 if sys.platform == "linux" else 2  # elsewhere a loop goes on until its timeout
    code = f"""
from labkit.modelcheck import MaudeModel
model = MaudeModel({str(stairs(LOOPING))!r}, timeout={timeout})
print(model._process.child.process.pid, flush=True)
model.reduce("spin(0)")"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as kernel:
        worker = psutil.Process(int(kernel.stdout.readline()))
        time.sleep(0.2)
        kernel.kill()
    time.sleep(4)
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


def test_a_wrong_path_does_not_replay():
    model = queue_lock(2)
    path = BestFirst(model).run().path
    with pytest.raises(LabkitError, match="Step 2 of the path"):
        model.confirm([path[0], *path[2:]])
    with pytest.raises(LabkitError, match="does not end in a goal"):
        model.confirm(path[:-1])


def test_a_search_resumes_on_a_new_maude(tmp_path):
    BestFirst(queue_lock(4), order="random").run(7).save(path := tmp_path / "search")
    resumed = labkit.load(path, model=pickle.loads(pickle.dumps(queue_lock(4)))).run()
    assert resumed.path == BestFirst(queue_lock(4), order="random").run().path
    with pytest.raises(LabkitError, match="another model"):
        labkit.load(path, model=queue_lock(5))


def test_states_that_print_alike_are_never_merged(tmp_path):
    (
        path := tmp_path / "m.maude"
    ).write_text("""mod O is sort S . ops a b c init bad : -> S [ctor] .
        op if_then_ : S S -> S [ctor] . op if_then_else_ : S S S -> S [ctor] .
        rl [a] : init => if_then_else_(a, if_then_(b, c), a) .
        rl [b] : init => if_then_(a, if_then_else_(b, c, a)) .
        rl [c] : if_then_else_(a, if_then_(b, c), a) => bad . endm""")
    with pytest.raises(LabkitError, match='syntax="prefix"'):
        BestFirst(MaudeModel(path, goal="bad")).run()
    assert len(BestFirst(MaudeModel(path, goal="bad", syntax="prefix")).run().path) == 2


def test_what_would_pass_for_safe_is_warned_of(stairs):
    with pytest.warns(UserWarning, match="no equation ever makes goal true"):
        MaudeModel(stairs(("eq goal = top .", "")))
    with pytest.warns(UserWarning, match="no rule applies"):
        MaudeModel(stairs(("eq init = on(0) .", "op #N : -> Nat . eq init = on(#N) .")))


def test_a_run_resumes_only_on_its_own_model(stairs, tmp_path):
    BestFirst(MaudeModel(stairs())).run(2).save(path := tmp_path / "search")
    assert labkit.load(path, model=MaudeModel(stairs(("Climb", "Go up")))).run().path
    for other in (MaudeModel(stairs(), goal="on(1)"), MaudeModel(stairs(("N < 3", "N < 4")))):
        with pytest.raises(LabkitError, match="another model"):
            labkit.load(path, model=other)


def test_a_maude_that_fails_to_import_shows_its_own_error(tmp_path, monkeypatch):
    (tmp_path / "maude.py").write_text('raise ImportError("libfoo.so is missing")')
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(LabkitError, match=r"fails to import\. ImportError: libfoo\.so is missing"):
        philosophers(3)
