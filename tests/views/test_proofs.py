import json

import pytest

from labkit.prover import THEOREMS, RMaxTS, TheoremSet
from labkit.views import show
from labkit.views.prover.proof_scene import ProofScene
from labkit.views.prover.theorem_set_scene import TheoremSetScene
from tests.views.driving import at, attributes, expect, press, scrub


def test_every_step_of_the_recording_makes_a_frame():
    scene = ProofScene(search := RMaxTS.recorded())
    for step in range(search.steps + 1):
        scene.on_seek(step)
        frame = scene.frame()
        json.dumps(frame, allow_nan=False)
        assert bool(frame["tree"]["solution"]) == (step == search.steps) and not frame["can_type"]
        shown = {node["id"] for node in frame["tree"]["nodes"]}
        assert not step or shown >= {*search.trace.path(step), len(search.trace.tree(step)) - 1}
    assert scene.figure()._repr_png_() and not scene.can_grow


def test_two_searches_side_by_side(lean):
    search = RMaxTS(THEOREMS["gauss"], lean).run(8)
    view = show(search, search.fork(at=4, rule="single_pass").run(8))
    assert view.step > 4 and view.figure()._repr_png_()


def test_sets_step_together_and_open_their_searches(lean):
    theorems = [THEOREMS["coins"], "theorem no : False"]
    scene = TheoremSetScene(
        [TheoremSet(theorems, lean, budget=9, rule=r) for r in ("rmaxts", "uct")]
    )
    assert scene.figure()._repr_png_()
    while not scene.at_end:
        scene.forward(1)
    frame = scene.frame()
    assert frame["sentence"] == "Proved: rmaxts 1 of 2; uct 1 of 2."
    assert frame["curves"][0]["lines"][0]["y"][-1] == 0.5
    first, second = frame["table"]["rows"]
    assert scene.on_pick(first[2]["pick"]).runs[0].run().steps == int(first[2]["text"])
    assert second[1]["text"] == "✗"


@pytest.mark.browser
@pytest.mark.slow
def test_typing_a_tactic(lab, lean):
    cell = """
from labkit.prover import *
search = RMaxTS("theorem t (n : Nat) : ∃ m, n ^ 4 = m ^ 2", Lean(workers=1)).run(12)
view = search.show()
view"""
    with lab.open(cell) as tab:
        view = tab.view()
        scrub(view, 5)
        assert view.evaluate(
            "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
        )
        assert set(attributes(view, "[data-term]", "data-term")) == {"Q", "U", "virtual loss"}
        view.locator("[data-node='0']").click()
        expect(view.locator(".lk-heading b")).to_have_text("The goal of t")
        box = view.get_by_label("Tactic")
        box.press_sequentially("exact <b>bold</b>\n")
        at(view, 6)
        expect(view.locator(".lk-code .lk-cut")).to_have_text("1 exact <b>bold</b>")
        box.press_sequentially(r"refine \<n * n, ?_\>" + "\n")
        expect(view.locator(".lk-thumb")).to_contain_text("⊢ n ^ 4 = (n * n) ^ 2")
        press(view, "Play")
        expect(view.locator(".lk-sentence")).to_contain_text("Lean accepts the whole proof")
        assert view.locator("[data-solution=true]").count() >= 3
        assert tab.python("print(search.steps, view.runs[0].proof.split()[0])") == "12 refine"


@pytest.mark.browser
def test_the_offline_page(lab, tmp_path):
    (search := RMaxTS.recorded()).trace.to_html(tmp_path / "proof.html")
    page = lab.browser.new_page()
    page.goto((tmp_path / "proof.html").as_uri())
    view = page.locator(".lk")
    at(view, search.steps)
    scrub(view, 3)
    expect(view.locator(".lk-code").last).to_have_text(search.history["message"][2])
    expect(view.locator(".lk-thumb")).to_have_text(search.trace.state(search.trace.path(3)[-1]))
    page.close()
