"""Each view in a real JupyterLab. What is drawn is checked against the same run made here."""

import json
import re

import pytest

from labkit.games import DotsAndBoxes
from labkit.search import MCTS, Bandit
from tests.views.driving import IMPORTS, at, attributes, drawn_visits, expect, press, scrub

pytestmark = pytest.mark.browser


def lit(view):
    return sorted(map(int, attributes(view, ".lk-node.lk-lit", "data-node")))


def check_bars(view, choice):
    expect(view.locator(".lk-why")).to_contain_text(choice.reason)
    assert attributes(view, ".lk-row", "data-name") == list(choice.names.values())
    scores = [float(score) for score in attributes(view, ".lk-row", "data-score")]
    assert scores == pytest.approx(list(choice.scores.values()), abs=1e-6)
    assert attributes(view, ".lk-row.lk-chosen", "data-name") == [choice.names[choice.action]]


def play_then_pause(view, tab, steps):
    """Returns the step where it came to rest, which `steps`, run in the kernel, must also give."""
    start = int(view.get_attribute("data-length"))
    view.get_by_label("Speed").select_option("1000")
    press(view, "Play")
    tab.page.wait_for_function(
        "([view, n]) => view.dataset.length > n + 200", arg=[view.element_handle(), start]
    )
    assert tab.python("copy = view.runs[0].fork(); print(copy.steps > 0)") == "True"
    press(view, "Pause")
    expect(view).to_have_attribute("data-playing", "false")
    rest = int(view.get_attribute("data-step"))
    tab.page.wait_for_timeout(400)
    assert int(tab.python(f"print({steps})")) == int(view.get_attribute("data-step")) == rest
    return rest


def test_the_tree_debugger(lab):
    twin = MCTS(DotsAndBoxes(2, 2)).run(400)
    trace = twin.trace
    with lab.open(
        IMPORTS, "search = MCTS(DotsAndBoxes(2, 2)).run(400)\nview = search.show()\nview"
    ) as tab:
        view = tab.view()
        at(view, 400)
        room = tab.page.locator(".jp-WindowedPanel-outer").bounding_box()
        assert view.bounding_box()["height"] <= room["height"]
        assert view.evaluate(
            "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
        )

        scrub(view, 137)
        assert lit(view) == trace.path(137)
        assert all(
            trace.tree(137).visits[node] == count for node, count in drawn_visits(view).items()
        )
        first, second, *_ = trace.explain(137)
        check_bars(view, first)
        widths = [float(width) for width in attributes(view, ".lk-row [data-term=U]", "width")]
        bonuses = list(first.terms["U"].values())
        assert [w / widths[0] for w in widths] == pytest.approx([b / bonuses[0] for b in bonuses])
        press(view, "Curves")
        expect(view.locator(".lk-plot polyline")).to_have_count(10)

        view.locator(f"[data-node='{second.node}']").click()
        expect(view.locator(".lk-side b")).to_have_text(f"After {first.names[first.action]}")
        check_bars(view, second)
        assert set(trace.tree(137).children(second.node).values()) <= set(drawn_visits(view))
        assert view.locator(".lk-thumb line[stroke*=ink]").count() == 1

        for key, step in [("ArrowRight", 138), ("ArrowLeft", 137), ("ArrowLeft", 136)]:
            tab.page.keyboard.press(key)
            at(view, step)
        view.get_by_label("by phase").check()
        path = trace.path(137)
        for phase, nodes, step in [
            ("Select", path[:-1], 136),
            ("Expand", path, 136),
            ("Evaluate", path, 136),
            ("Back up", path, 137),
        ]:
            press(view, "Step")
            expect(view.locator(".lk-sentence")).to_contain_text(f"{phase}:")
            assert (lit(view), drawn_visits(view)[0]) == (nodes, step)
        view.get_by_label("by phase").uncheck()

        view.get_by_label("c", exact=True).fill("0.5")
        expect(view).to_have_attribute("data-length", "137")
        assert "c 1.4 → 0.5" in view.locator(".lk-marks i").get_attribute("title")
        rest = play_then_pause(view, tab, "view.runs[0].steps")
        assert (
            tab.python("print(search.steps, view.runs[0].visits)")
            == f"400 {twin.fork(at=137, c=0.5).run(rest - 137).visits}"
        )
        press(view, "Undo fork")
        expect(view).to_have_attribute("data-length", "400")
        press(view, "To start")
        at(view, 0)
        assert (drawn_visits(view), view.locator(".lk-untried").count()) == ({0: 0}, 12)


@pytest.mark.slow
def test_a_view_follows_cells_reloads_and_themes(lab):
    with lab.open(IMPORTS, "search = MCTS(ConnectFour()).run(50_000)\nsearch", "search") as tab:
        first, second = tab.view(0), tab.view(1)
        tab.python("search.run(7)")
        at(first, 50_007)
        at(second, 50_007)
        outputs = [
            output["data"]
            for cell in tab.saved()["cells"]
            for output in cell["outputs"]
            if output["output_type"] == "execute_result"
        ]
        assert [bool(data["image/png"]) for data in outputs] == [True, True]
        assert len(json.dumps(tab.saved())) < 500_000

        for step in (100, 200, 300):
            scrub(second, step)
        tab.start("import time\nwith search.lock: time.sleep(5)")
        tab.page.wait_for_timeout(500)
        second.get_by_label("Timeline").fill("100")
        at(second, 100)
        expect(second.locator(".lk-notice")).to_contain_text("Waiting for the kernel")
        scrub(second, 200)
        expect(second.locator(".lk-notice")).to_be_empty()
        at(second, 200)

        tab.command("docmanager:save")
        tab.page.reload()
        tab.wait_for_kernel()
        at(tab.view(0), 50_007)
        at(second := tab.view(1), 200)

        ink = "e => getComputedStyle(e.querySelector('.lk-node text')).fill"
        light = second.evaluate(ink)
        tab.page.evaluate("document.body.dataset.jpThemeLight = 'false'")
        assert (light, second.evaluate(ink)) == ("rgb(33, 33, 33)", "rgb(238, 238, 238)")
        tab.page.evaluate("document.body.dataset.jpThemeLight = 'true'")

        tab.view(0).locator(".lk-tree").click(position={"x": 5, "y": 5})
        tab.page.keyboard.press("Space")
        expect(first).to_have_attribute("data-playing", "true")
        tab.command("notebook:clear-all-cell-outputs")
        tab.page.wait_for_timeout(1000)
        assert (
            tab.python(
                "import threading; print([t for t in threading.enumerate() if 'labkit' in t.name])"
            )
            == "[]"
        )


def test_the_bandit_view(lab):
    cell = """
runs = [Bandit([0.2, 0.5, 1.0], rule=rule) for rule in ("hand", "ucb1", "thompson")]
view = show(*runs, reveal=False)
view
"""
    with lab.open(IMPORTS, cell) as tab:
        view = tab.view()
        you, ucb = view.locator(".lk-panel").nth(0), view.locator(".lk-panel").nth(1)
        for step, arm in enumerate((2, 0, 2), 1):
            you.locator(".lk-arm").nth(arm).click()
            at(view, step)
        assert attributes(view, ".lk-arm", "data-pulls")[:6] == ["1", "0", "2", "1", "1", "1"]
        expect(you).to_contain_text("You pulled arm 2. It paid 1.")
        assert view.locator(".lk-truth").count() == 0 and "egret" not in view.inner_text()
        view.get_by_label("show true chances").check()
        expect(view.locator(".lk-truth")).to_have_count(9)

        press(view, "Step")
        at(view, 4)
        twin = Bandit([0.2, 0.5, 1.0]).run(play_then_pause(view, tab, "runs[2].steps"))
        scrub(view, 90)
        expect(ucb).to_contain_text(twin.explain(90).why)
        expect(ucb).to_contain_text(f"regret {twin.record(90).regret:.1f}")
        assert attributes(ucb, ".lk-arm", "data-pulls") == [str(n) for n in twin.arms(90).pulls]
        assert (ucb.locator(".lk-whisker").count(), view.locator("polyline").count()) == (3, 3)
        ucb.get_by_label("c", exact=True).fill("0")
        expect(view).to_have_attribute("data-length", "90")
        assert tab.python("print(view.runs[1].settings.c, runs[1].steps)") == f"0.0 {twin.steps}"


def test_users_games_their_text_and_their_errors(lab):
    game = """
EVIL = "<img src=x onerror='window.hacked=1'>$^$"

class Wide:
    broken = False
    initial = lambda self: (EVIL,)
    legal = lambda self, state: [f"{EVIL}{i}" for i in range(100)]
    play = lambda self, state, action: 1 / 0 if self.broken else (*state, action)
    player = lambda self, state: 1 - len(state) % 2
    outcome = lambda self, state: None if len(state) < 4 else int(state[1][-1]) / 9

class Drawing(Wide):
    def draw(self, state):
        return "<svg viewBox='0 0 9 9' onload='window.hacked=1'><circle cx='4' cy='4' r='3'/></svg>"

wide = Wide()
"""
    cells = [
        "play(wide, RandomPlayer(wide))",
        "play(Drawing())",
        "MCTS(wide, rule=lambda m: {EVIL: m.q + 1 / (1 + m.visits)}).run(150)",
    ]
    with lab.open(IMPORTS, game, *cells) as tab:
        board = tab.view(0)
        expect(board.locator("pre.lk-picture")).to_contain_text("<img src=x")
        board.locator(".lk-options button").nth(7).click()
        at(board, 2)
        expect(board.locator(".lk-move").first).to_have_text(re.compile(r"^1\. <img src=x.*7$"))
        assert (
            tab.view(1)
            .locator("img.lk-picture")
            .evaluate("e => e.decode().then(() => e.naturalWidth)")
            > 0
        )

        tree = tab.view(2)
        assert tree.locator(".lk-row").count() == 100
        expect(tree.locator(".lk-side .lk-legend")).to_contain_text("<img src=x")
        boxes = tree.locator(".lk-node rect").evaluate_all(
            "all => all.map(e => e.getBoundingClientRect().toJSON())"
        )
        for i, a in enumerate(boxes):
            assert not any(
                abs(a["y"] - b["y"]) < 5 and abs(a["x"] - b["x"]) < a["width"] - 0.5
                for b in boxes[:i]
            )
        tab.python("Wide.broken = True")
        press(tree, "Play")
        expect(tree.locator(".lk-error summary")).to_contain_text("raised ZeroDivisionError")
        expect(tree).to_have_attribute("data-playing", "false")
        tab.python("Wide.broken = False")
        press(tree, "Step")
        at(tree, 151)
        expect(tree.locator(".lk-error")).to_be_hidden()
        assert tab.page.evaluate("window.hacked") is None


def change_theme(page, name):
    page.evaluate(
        "theme => jupyterapp.commands.execute('apputils:change-theme', {theme}).then(() => null)",
        name,
    )
    expect(page.locator("body")).to_have_attribute("data-jp-theme-name", name)
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
    page.evaluate(
        "async () => { for (let i = 0; i < 10; i++) await new Promise(requestAnimationFrame) }"
    )


@pytest.mark.slow
def test_a_drawing_still_fits_after_a_change_of_theme(lab):
    with lab.open(IMPORTS + "Bandit().run(50)") as tab:
        drawing = tab.view().locator(".lk-fill > svg").first
        room = drawing.evaluate("drawing => drawing.parentElement.clientWidth")
        try:
            change_theme(tab.page, "JupyterLab Dark")
            assert drawing.get_attribute("width") == str(room)
        finally:
            change_theme(tab.page, "JupyterLab Light")
