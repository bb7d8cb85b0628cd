import math
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import pytest

import labkit
from labkit import LabkitError
from labkit.prover import THEOREMS, Check, Lean, RMaxTS, TacticSampler, Theorem, TheoremSet
from labkit.prover.algorithm import HERE, Arms
from labkit.prover.lean.goals import identity
from tests.prover.scripted import Scripted
from tests.toys import same_history

OPEN = "theorem t (p q r : Prop) : p → q → r"
PLAIN = TacticSampler(exclude=["grind"])


def scripted(lean, *texts, **settings):
    settings = {"in_flight": 1, "gamma": 0.5} | settings
    return RMaxTS(OPEN, lean, proposer=Scripted(*texts), **settings).run(len(texts))


def test_virtual_loss_is_that_many_rewards_of_zero():
    for gamma in (0.9, 1.0):
        pretending, real = Arms(), Arms()
        for arms in (pretending, real):
            arms.back_up([0, 1], 1.0, gamma)
        pretending.set_in_flight([[0, 1]] * 3)
        for _ in range(3):
            real.back_up([0, 1], 0.0, gamma)
        ours, wanted = (arms.scores(0, [1], gamma)[1] for arms in (pretending, real))
        assert ours.total == pytest.approx(wanted.total) and ours.virtual_loss < 0
        assert (ours.value, wanted.virtual_loss) == (1, 0)


def test_statistics_by_hand(lean):
    search = scripted(lean, "intro a\nintro b\nrfl", "intro c", "rfl", "exfalso", "rfl")
    history, trace = search.history, search.trace
    # 1 adds a chain. 2 goes to the new child, where the tie is "here"'s, and meets a known goal.
    assert [*history["node"]] == [0, 1, 0, 0, 3]
    assert [*history["added"]] == [2, 0, 0, 1, 0] and [*history["reward"]] == [1, 0, 0, 1, 0]
    assert history["kept"][0] == "  intro a\n  intro b\n" and "Line 3" in history["message"][0]
    assert trace.prefixes(2) == ["  intro a\n  intro b\n", "  intro a\n  intro c\n"]
    wide = math.sqrt(2 * math.log(2))
    assert trace.explain(2)[0].scores == pytest.approx({HERE: 1 + wide, 1: 10 * wide})
    assert trace.explain(2)[1].scores == pytest.approx({HERE: 10 * wide, 2: 10 * wide})
    (root,) = trace.explain(4)  # "here" had a one and a zero: W = 0.5 * 1 + 0, N = 0.5 * 1 + 1
    bonus = math.sqrt(2 * math.log(2.5))
    assert root.terms["Q"] == {HERE: 0.5 / 1.5, 1: 0}
    assert root.terms["U"] == pytest.approx({HERE: bonus / math.sqrt(1.5), 1: bonus})
    assert trace.explain(5)[0].visits == {HERE: 1.75, 1: 1, 3: 0}
    assert trace.tree().visits.tolist() == [5, 1, 0, 1] and len(trace.tree(3)) == 3


def test_the_ablations(lean):
    texts = "intro a", "rfl", "intro a", "rfl"
    assert [*scripted(lean, *texts, rule="uct").history["reward"]] == [0] * 4
    assert [*scripted(lean, *texts, rule="single_pass").history["node"]] == [0] * 4
    counts = scripted(lean, *texts, rule="ucb1").trace.consider(0, 5).visits
    assert sum(counts.values()) == 4
    told, blind = (Scripted(*texts) for _ in range(2))
    RMaxTS(OPEN, lean, proposer=told, in_flight=1).run(2)
    RMaxTS(OPEN, lean, proposer=blind, in_flight=1, state_comment=False).run(2)
    assert told.requests[0].comment == blind.requests[1].comment == ""
    assert told.requests[1].comment == (
        "  /- tactic state:\n    p q r : Prop\n    a : p\n    ⊢ q → r\n  -/\n"
    )
    assert blind.requests[1].goal == lean.goal(OPEN) and blind.requests[1].prefix == "  intro a\n"


def test_renaming_and_idle_haves_earn_nothing(lean):
    search = scripted(lean, "intro a", "have b := a\nhave : True := trivial\nrename_i c", "skip")
    assert [*search.history["reward"]] == [1, 0, 0]
    assert identity("x y : Nat\n⊢ x < y") != identity("x y : Nat\n⊢ y < x")
    assert identity("case a\nn✝ : Nat\nh : 0 < n✝\n⊢ False") == identity(
        "m : Nat\nk : 0 < m\n⊢ False"
    )


def test_prefixes_are_bounded_in_number_and_length(lean):
    names = [f"intro a{i}" for i in range(5)]
    assert len(scripted(lean, *names, rule="single_pass", max_prefixes=3).trace.prefixes(1)) == 3
    assert len(scripted(lean, "intro a", max_tokens=5).trace.tree()) == 1


def test_every_explained_choice_is_the_one_made(lean):
    search = RMaxTS(THEOREMS["even_mod"], lean, proposer=PLAIN, in_flight=8).run(20)
    search = search.fork(gamma=0.6).run(20)
    choices = [choice for step in range(1, 41) for choice in search.trace.explain(step)]
    for choice in choices:
        assert choice.action == max(choice.scores, key=choice.scores.get) and choice.why
        for option, score in choice.scores.items():
            assert score == pytest.approx(sum(term[option] for term in choice.terms.values()))
    assert any(min(choice.terms["virtual loss"].values()) < 0 for choice in choices)


@pytest.mark.slow
def test_a_seed_fixes_the_run_whatever_the_workers_and_a_fork_rewinds_it(lean):
    class Uneven(TacticSampler):
        def propose(self, requests):
            texts = super().propose(requests)
            return [
                f"  sleep {each.seed % 60}\n{text}"
                for each, text in zip(requests, texts, strict=True)
            ]

    def search(pool):
        return RMaxTS(THEOREMS["even_mod"], pool, proposer=Uneven(["grind"]), seed=3).run(24)

    with Lean(workers=1) as single:
        assert same_history(whole := search(lean), search(single))
    assert all(same_history(whole.fork(at=at).run(24 - at), whole) for at in (0, 9, 10))


def test_a_typed_tactic_leads_the_search(lean):
    search = RMaxTS("theorem t (n : Nat) : ∃ m, n ^ 4 = m ^ 2", lean).run(16)
    assert search.try_tactic("nonsense").outcome == "nothing"
    typed = search.try_tactic("refine ⟨n * n, ?_⟩")
    assert typed.added == 1 and "by hand" in search.trace.explain(typed.step)[0].why
    search.try_tactic("typo")
    assert search.run(16).proof.startswith("  refine ⟨n * n, ?_⟩\n")
    with pytest.raises(LabkitError, match="is proved"):
        search.try_tactic("rfl")


def test_another_proposer_brings_its_own_defaults(lean):
    fork = RMaxTS(OPEN, lean).fork(proposer=Scripted("rfl"), in_flight=2)
    assert (fork.settings.heartbeats, fork.settings.in_flight) == (200_000, 2)


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda: Theorem(OPEN, headers=""), "header"),
        (lambda: TacticSampler(excludes=[]), "exclude"),
        (lambda: Lean(worker=1), "workers"),
        (lambda: RMaxTS.recorded().try_tactic("rfl", nodes=0), "node"),
    ],
)
def test_a_wrong_keyword_suggests_the_right_one(call, meant):
    with pytest.raises(LabkitError, match=f"Did you mean '{meant}'"):
        call()


def test_a_node_scores_zero_from_its_third_crash_on(lean, monkeypatch):
    search = RMaxTS(OPEN, lean, in_flight=1)
    monkeypatch.setattr(lean, "check", lambda _, proof, **__: Check(proof, failure="crash"))
    assert str(search.run(4).history["reward"].tolist()) == "[nan, nan, 0.0, 0.0]"
    assert search.trace.consider(0, 5).visits == {HERE: 0.99 + 1}


def test_a_search_stops_at_its_proof_or_its_budget(lean):
    proved = RMaxTS("theorem t : True", lean, proposer=Scripted("rfl", "trivial\nrfl")).run()
    assert (proved.steps, proved.proof) == (2, "  trivial\n")
    assert RMaxTS(OPEN, lean, budget=7).run().steps == 7


def test_a_failing_proposer_leaves_the_run_whole(lean):
    class Flaky(TacticSampler):
        calls = 0

        def propose(self, requests):
            self.calls += 1
            return 1 / 0 if self.calls == 3 else super().propose(requests)

    search = RMaxTS(OPEN, lean, proposer=Flaky())
    with pytest.raises(LabkitError, match=r"Flaky\.propose raised ZeroDivisionError"):
        search.run(12)
    assert same_history(search.run(12 - search.steps), RMaxTS(OPEN, lean).run(12))


@pytest.mark.slow
def test_a_checkpoint_survives_a_kill_and_opens_without_lean(lean, tmp_path):
    path = tmp_path / "search.labkit"
    code = f"""
from labkit.prover import *
from tests.prover import backends

lean = backends.each_lean
RMaxTS.checkpoint_seconds = 0.05
RMaxTS({OPEN!r}, Lean(workers=1)).run(checkpoint={str(path)!r})"""
    with subprocess.Popen([sys.executable, "-c", code]) as kernel:
        while not path.exists() and kernel.poll() is None:
            time.sleep(0.2)
        kernel.kill()
    read = labkit.load(path)
    assert read.trace.explain(read.steps)
    with pytest.raises(LabkitError, match=r"load\(path, lean="):
        read.run(1)
    resumed = labkit.load(path, lean=lean).run(10)
    assert same_history(resumed, RMaxTS(OPEN, lean).run(resumed.steps))


def test_the_recording_is_a_real_proof(lean):
    search = RMaxTS.recorded()
    assert search.steps > 10 and lean.check(search.theorem, search.proof).complete


@pytest.mark.slow
def test_the_sampler_proves_what_needs_each_kind_of_move(lean):
    names = "swap", "gap_comm", "tally_eq", "even_double", "root", "oblong", "one_more_leaf"
    found = TheoremSet([THEOREMS[name] for name in names], lean, proposer=PLAIN, trees=2).run()
    proofs = " ".join(found.history["proof"])
    assert found.pass_rate() == 1 and "generalizing" in proofs and "grind" not in proofs


def test_a_set_by_hand(lean):
    theorems = ["theorem a : True", "theorem a : False", Theorem("theorem b : nonsense")]
    found = TheoremSet(theorems, lean, budget=5, trees=2)
    assert found.run(1).pass_rate() == 1, "theorems that were not run count for nothing"
    with pytest.warns(UserWarning, match="Unknown identifier"):
        found.run()
    assert found.done and found.pass_rate() == 1 / 2 and found.pass_rate(0) == 0
    assert [*found.history["samples"]][1::3] == [5, 5] and "nonsense" in found.attempts[2].error
    assert found.search(0, tree=1).run().proof == found.attempts[3].proof


def test_a_set_is_the_same_on_an_executor(lean):
    theorems = [THEOREMS[name] for name in ("swap", "coins", "gauss")]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        spread = TheoremSet(theorems, lean, budget=12, workers=pool).run()
    assert same_history(spread, TheoremSet(theorems, lean, budget=12).run())
