"""A chat model's reasoning, typed tactics and a proof in a fork, in a real JupyterLab."""

import pytest

from tests.views.driving import at, expect

SEARCH = """
from labkit.prover import Lean, RMaxTS
from labkit.prover.proposers.answers import Answer

class Musing:
    def propose(self, requests):
        return [Answer("  rfl", "Let me <b>think</b>.") for _ in requests]

search = RMaxTS("theorem t (n : Nat) : n ≤ n + 1", Lean(workers=1), proposer=Musing()).run(2)
search
"""


@pytest.mark.browser
@pytest.mark.slow
def test_reasoning_is_folded_and_a_forks_proof_can_be_saved(lab, lean):
    with lab.open(SEARCH) as tab:
        view = tab.view()
        at(view, 2)
        reasoning = view.locator(".lk-report details")
        assert reasoning.inner_text() == "The model's reasoning"
        reasoning.locator("summary").click()
        assert "Let me <b>think</b>." in reasoning.inner_text()
        view.get_by_label("Timeline").fill("1")
        at(view, 1)
        view.get_by_label("Tactic").fill(r"exact (Nat.le_succ n : n \le n + 1)")
        view.get_by_label("Tactic").press("Enter")
        expect(view.locator(".lk-sentence")).to_contain_text("The proof is in a fork")
        with tab.page.expect_download() as download:
            view.get_by_text("save it").click()
        assert download.value.path().read_text("utf-8").endswith("(Nat.le_succ n : n ≤ n + 1)\n")
