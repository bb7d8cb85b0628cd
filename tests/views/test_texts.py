"""Trees whose labels are long texts, and whose nodes may have scores and no counts."""

import math
from pathlib import Path

import pytest

from labkit import LabkitError
from labkit.search import Recorder, best_changes, diagnose
from tests.search.conventions import Thought, record_thoughts
from tests.views.driving import at, attributes, expect

SETUP = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.search.conventions import record_thoughts
"""


def test_a_scored_tree_is_recorded_as_it_grew():
    root, trace = record_thoughts()
    assert [len(trace.tree(step)) for step in range(4)] == [1, 51, 151, 251]
    assert [trace.label(node) for node in trace.children(0)] == [k.text for k in root.children]
    ranked = sorted(range(1, 51), key=lambda node: -root.children[node - 1].score)
    choices = {choice.action: choice for choice in trace.explain(2)}
    assert choices.keys() == set(ranked[:2]) and "number 2 of the 50" in choices[ranked[1]].why
    assert all(list(each.terms) == ["score"] and not each.visits for each in choices.values())
    assert 1 in trace.hits(best_changes())
    with pytest.raises(LabkitError, match="counts visits"):
        diagnose(trace)


def test_a_score_may_come_late_and_change():
    root = Thought()
    root.children = [Thought("a"), Thought("b", 1)]
    recorder = Recorder(root)
    for score in (5, -2):
        root.children[0].score = score
        recorder.step()
    assert math.isnan(recorder.trace.score(1, 0))
    assert [recorder.trace.score(1, step) for step in (1, 2)] == [5, -2]
    assert [recorder.trace.tree(step).best for step in range(3)] == [2, 1, 2]
    with pytest.raises(LabkitError, match="rule= is for a search with visits"):
        Recorder(root, rule="uct")


@pytest.mark.browser
def test_fifty_texts_are_sorted_read_whole_and_found(lab):
    root, trace = record_thoughts()
    with lab.open(SETUP, "record_thoughts()[1]") as tab:
        view = tab.view()
        at(view, 3)
        view.locator("[data-node='0']").click()
        expect(view.locator(".lk-heading")).to_contain_text("The root")
        best_first = sorted(root.children, key=lambda kid: -kid.score)
        rows = view.locator(".lk-text-row > span").all_inner_texts()
        assert rows == [kid.text for kid in best_first]
        shades = attributes(view, ".lk-text-row output", "style")
        assert " 60%" in shades[0] and " 0%" in shades[-1]
        pills = view.locator(".lk-pill").all_text_contents()
        assert len(set(pills)) == len(pills) > 10

        wanted = best_first[30].text.split("multiply ")[1].split(" which")[0]
        view.get_by_label("Find").fill(f"multiply {wanted}")
        expect(view.locator(".lk-text-row")).to_have_count(1)
        view.get_by_label("Find").fill("Step 3")
        view.get_by_label("Find").press("Enter")
        expect(view.locator(".lk-heading")).to_contain_text(
            f"Node #{len(trace.tree(2))}, at depth 3"
        )
