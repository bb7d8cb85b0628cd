"""Breakpoints, findings and comparisons in a real JupyterLab; the offline page; `labkit view`."""

import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest

from labkit import LabkitError
from labkit.cli import main
from labkit.games import DotsAndBoxes, Picture
from labkit.search import MCTS, Bandit, best_changes, compare, deeper_than, diagnose
from labkit.views import show
from tests.search import foreign
from tests.toys import Nim, scrambled
from tests.views.driving import IMPORTS, at, attributes, drawn_visits, expect, press, scrub

DOTS = DotsAndBoxes(2, 2)
PUZZLE = DOTS.after("c2", "b5", "c4", "b1", "a4", "e4")
SETUP = f"""{IMPORTS}
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.search import foreign
game = DotsAndBoxes(2, 2)
puzzle = game.after("c2", "b5", "c4", "b1", "a4", "e4")
"""
MARKUP = "</script><img src=x onerror='document.title=1'><!--"


def broken():
    return foreign.record_textbook(DOTS, PUZZLE, 200, 0, "flips every level")


def check_breakpoints(view, trace):
    hits = trace.hits(best_changes())
    view.get_by_label("Break when").select_option("best")
    expect(view.locator(".lk-tally")).to_contain_text(f"{len(hits)} hits")
    for hit in hits[:-3:-1]:
        press(view, "Previous hit")
        at(view, hit)
    press(view, "Next hit")
    at(view, hits[-1])
    view.get_by_label("Break when").select_option("depth")
    view.get_by_label("Depth").fill("2")
    expect(view.locator(".lk-tally")).to_contain_text(f"{len(trace.hits(deeper_than(2))):,}")
    scrub(view, 0)
    view.get_by_label("Speed").select_option("1000")
    press(view, "Play")
    at(view, trace.next_hit(deeper_than(2)))
    expect(view).to_have_attribute("data-playing", "false")


@pytest.mark.browser
def test_breakpoints_forks_and_figures(lab):
    twin = MCTS(DOTS, PUZZLE).run(300)
    with lab.open(SETUP, "view = MCTS(game, puzzle).run(300).show()\nview") as tab:
        view = tab.view()
        check_breakpoints(view, twin.trace)
        scrub(view, 100)
        node = twin.trace.children(0)[twin.best_action]
        view.locator(f"[data-node='{node}']").click()
        view.get_by_label("Break when").select_option("node")
        expect(view.locator(".lk-tally")).to_contain_text(f"{twin.visits[twin.best_action]}")
        view.get_by_text("exclude", exact=True).click()
        expect(view).to_have_attribute("data-length", "100")
        press(view, "Step")
        at(view, 101)
        assert attributes(view, ".lk-row.lk-out", "data-name") == [
            DOTS.action_name(twin.best_action)
        ]
        for kind, start in (("png", b"\x89PNG"), ("svg", b"<?xml")):
            with tab.page.expect_download() as download:
                view.get_by_label("Save the figure").select_option(kind)
            assert download.value.path().read_bytes().startswith(start)
        assert view.locator(".lk-error").is_hidden()


@pytest.mark.browser
def test_a_diagnosis_and_a_comparison(lab):
    (finding,) = diagnose(broken())
    parting = compare(broken(), foreign.record_textbook(DOTS, PUZZLE, 200, 0))
    cells = (
        "bad = foreign.record_textbook(game, puzzle, 200, 0, 'flips every level')\nbad",
        "compare(bad, foreign.record_textbook(game, puzzle, 200, 0))",
    )
    with lab.open(SETUP, *cells) as tab:
        view = tab.view()
        expect(view.locator(".lk-caveat")).to_contain_text("reconstructed")
        press(view, "Diagnose")
        at(view, finding.step)
        scrub(view, 150)
        view.get_by_text(finding.message).click()
        at(view, finding.step)
        assert attributes(view, ".lk-focus", "data-node") == [str(finding.node)]
        both = tab.view(1)
        at(both, parting.step)
        assert attributes(both, ".lk-row.lk-chosen", "data-name") == [
            c.names[c.action] for c in parting.choices
        ]
        scrub(both, 120)
        for panel, trace in zip(both.locator(".lk-panel").all(), parting.traces, strict=True):
            assert all(trace.tree(120).visits[n] == v for n, v in drawn_visits(panel).items())
        press(both, f"Go to {parting.step}")
        at(both, parting.step)


@contextmanager
def opened(lab, url, *, offline):
    context, problems, requests = lab.browser.new_context(offline=offline), [], []
    page = context.new_page()
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    try:
        page.locator(".lk-scene").wait_for()
        yield page.locator(".lk")
        assert not problems and page.title() == "labkit"
        assert all(each.startswith((url, "blob:", "data:")) for each in requests)
    finally:
        context.close()


@pytest.mark.browser
@pytest.mark.slow
def test_2000_simulations_in_one_small_page_with_the_network_off(lab, tmp_path):
    trace = MCTS(DotsAndBoxes(3, 3), rule="puct", evaluator=scrambled(24)).run(2000).trace
    trace.to_html(path := tmp_path / "page.html")
    assert path.stat().st_size < 5_000_000
    with opened(lab, path.as_uri(), offline=True) as view:
        at(view, 2000)
        check_breakpoints(view, trace)
        for step in (1337, 41):
            scrub(view, step)
            assert all(trace.tree(step).visits[n] == v for n, v in drawn_visits(view).items())
            for depth, choice in enumerate(trace.explain(step)):
                view.locator(f"[data-node='{choice.node}']").click()
                expect(view.locator(".lk-why")).to_contain_text(choice.reason)
                scores = [float(score) for score in attributes(view, ".lk-row", "data-score")]
                assert scores == pytest.approx([*choice.scores.values()], abs=0.0051)
                assert view.locator(".lk-thumb line[stroke*=ink]").count() == depth
        view.page.keyboard.press("ArrowRight")
        at(view, 42)


class Marked(Nim):
    def action_name(self, action):
        return f"{MARKUP}{action}"

    def draw(self, state):
        (picture := Picture(3, 3)).text(1, 1, MARKUP)
        svg = "<svg><script>document.title=1</script></svg>"
        return [picture, MARKUP, svg][state[0] % 3]


@pytest.mark.browser
def test_markup_in_labels_and_findings_stays_text(lab, tmp_path):
    trace = foreign.record_textbook(Marked(), (7, 0), 60, 0, "never flips")
    (finding,) = diagnosis = diagnose(trace)
    diagnosis.to_html(path := tmp_path / "page.html", steps=range(40, 61))
    with opened(lab, path.as_uri(), offline=True) as view:
        at(view, finding.step)
        expect(view.locator(".lk-finding")).to_contain_text(MARKUP)
        expect(view.locator(".lk-caveat")).to_contain_text("holds 22 of the 60")
        scrub(view, 60)
        for move, node in trace.children(0).items():
            view.locator(f"[data-node='{node}']").click()
            expect(view.locator(".lk-side b")).to_have_text(f"After {MARKUP}{move}")
            assert view.locator("script, img:not(.lk-picture)").count() == 0


@pytest.mark.browser
def test_labkit_view_opens_a_file_that_was_cut_short(lab, tmp_path):
    broken().to_jsonl(path := tmp_path / "bug.jsonl")
    path.write_bytes(path.read_bytes()[:-20])
    command = [sys.executable, "-m", "labkit", "view", str(path), "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
            with opened(lab, url, offline=False) as view:
                at(view, 199)
                expect(view.locator(".lk-caveat")).to_contain_text("cut short")
                press(view, "Diagnose")
                expect(view.locator(".lk-finding b")).to_have_text("sign")
            with pytest.raises(urllib.error.HTTPError, match="404"):
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    url.rsplit("/", 2)[0]
                )
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0 and "Read only in part" in server.stderr.read()
        finally:
            server.kill()


def test_the_command_writes_a_page_or_says_what_is_wrong(tmp_path, capsys):
    MCTS(DOTS, PUZZLE, c=0).run(80).save(path := tmp_path / "run.labkit")
    assert main(["view", str(path), "--diagnose", "--html", str(tmp_path / "run.html")]) == 0
    assert "Found: exploration" in capsys.readouterr().out
    assert (tmp_path / "run.html").read_text("utf-8").startswith("<!doctype html>")
    (tmp_path / "empty.jsonl").touch()
    MCTS(Nim()).save(tmp_path / "nim.labkit")
    for name, words in (
        ("none", "no file"),
        ("empty.jsonl", "line 1: it is empty"),
        ("nim.labkit", "own game"),
    ):
        assert main(["view", str(tmp_path / name)]) == 1 and words in capsys.readouterr().err


def test_every_kind_of_view_saves_its_figure(tmp_path):
    nan = foreign.record_textbook(DOTS, PUZZLE, 200, 0, "0/0")
    for thing in (Bandit(3).run(9), nan, diagnose(broken()), compare(broken(), nan)):
        show(thing).savefig(tmp_path / "figure.svg")
        assert ElementTree.parse(tmp_path / "figure.svg").getroot().tag.endswith("svg")
    show(nan).savefig(tmp_path / "figure.PNG", dpi=40)
    assert (tmp_path / "figure.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(LabkitError, match="End it in"):
        show(nan).savefig(tmp_path / "figure")
