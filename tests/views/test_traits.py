"""A view as an ordinary widget: its traits, from Python and in a real JupyterLab."""

import json
import queue
import threading
import time
from collections import Counter

import ipywidgets
import numpy as np
import pytest

from labkit import LabkitError
from labkit.games import TicTacToe
from labkit.search import MCTS, Bandit
from labkit.views import Scene, View, show
from tests.views.driving import IMPORTS, at, expect, press, scrub


@pytest.fixture
def view():
    view = MCTS(TicTacToe()).run(50).show()
    yield view
    view.close()


def heard(view, name):
    values = queue.Queue()
    view.observe(lambda change: values.put(change.new), name)
    return values


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_trait_that_is_set_has_taken_effect_on_the_next_line(view):
    changes = []
    view.observe(lambda change: changes.append((change.name, change.old, change.new)))
    view.step, view.selected = np.int64(20), 3
    assert changes == [("step", 50, 20), ("selected", None, 3)]
    frame = view.scene.frame()
    assert (view.step, frame["step"], frame["tree"]["focus"]) == (20, 20, 3)
    view.playing = True
    assert view.playing and ("playing", False, True) in changes
    view.step = 0
    assert (view.step, view.playing) == (0, False)


def test_the_step_follows_a_run_that_a_cell_steps(view):
    steps = heard(view, "step")
    view.runs[0].run(7)
    assert view.step == 57
    while steps.get(timeout=60) != 57:
        pass


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("step", 51, "from 0 to 50, not 51"),
        ("step", None, "whole number"),
        ("step", np.arange(2), "whole number"),
        ("selected", 10**6, "selected must be a whole number from 0 to"),
        ("selected", "a1", "selected must be a whole number"),
        ("playing", "yes", "True or False"),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(view, name, value, words):
    with pytest.raises(LabkitError, match=words):
        setattr(view, name, value)
    assert (view.step, view.selected, view.playing) == (50, None, False)


def test_what_a_view_cannot_do_is_refused(view):
    class Poster(Scene):
        unit = ""

        def frame(self):
            return self.compose("Hello")

    view.close()
    for target, name, value, words in [
        (view, "playing", True, "is closed"),
        (View(Poster()), "playing", True, "no timeline"),
        (show(Bandit()), "selected", 0, "nothing to select"),
    ]:
        with pytest.raises(LabkitError, match=words):
            setattr(target, name, value)
    with pytest.raises(LabkitError, match="call show"):
        View(Bandit())


def test_play_is_heard_at_a_bounded_rate_and_no_echo_stops_it():
    view, slider, steps = show(Bandit()), ipywidgets.IntSlider(max=10**9), []
    view.observe(lambda change: setattr(slider, "value", change.new), "step")
    slider.observe(lambda change: setattr(view, "step", change.new), "value")
    slider.observe(lambda change: steps.append(change.new), "value")
    view.scene.speed, started = 10_000, time.monotonic()
    view.playing = True
    wait_until(lambda: len(steps) >= 20)
    assert view.playing
    view.playing = False
    assert len(steps) <= 15 * (time.monotonic() - started) + 3
    assert steps == sorted(steps) and slider.value == view.step == view.runs[0].steps


def test_a_link_holds_while_a_cell_steps_the_run():
    view, slider = show(bandit := Bandit()), ipywidgets.IntSlider(max=10**9)
    slider.observe(lambda _: time.sleep(0.05), "value")  # the run goes on meanwhile
    ipywidgets.link((slider, "value"), (view, "step"))
    bandit.run(seconds=1, until=lambda _: time.sleep(0.001))
    wait_until(lambda: slider.value == bandit.steps)
    frames = queue.Queue()
    view.outlet = frames.put
    view.post({"do": "hello"})
    assert frames.get(timeout=60)["error"] is None


def test_two_linked_views_play_as_one(view):
    other = MCTS(TicTacToe(), seed=1).run(50).show()
    ipywidgets.link((view, "step"), (other, "step"))
    other.step = 10
    assert view.step == 10
    view.scene.speed = 10
    view.observe(lambda change: change.new >= 11 and setattr(view, "playing", False), "step")
    view.playing = True
    wait_until(lambda: not view.playing and other.step == view.step)
    assert 11 <= view.step <= 14


def test_an_observer_that_raises_is_shown_and_the_view_goes_on(view):
    frames = queue.Queue()
    view.outlet = frames.put

    def picky(change):
        if change.new == 10:
            raise KeyError("ten")

    view.observe(picky, "step")
    view.post({"do": "seek", "step": 10})
    while not (error := frames.get(timeout=60)["error"]):
        pass
    assert error["message"] == "KeyError: 'ten'" and "picky" in error["traceback"]
    view.post({"do": "seek", "step": 11})
    while (frame := frames.get(timeout=60))["step"] != 11:
        pass
    assert frame["error"] is None
    with pytest.raises(KeyError):
        view.step = 10
    assert view.step == 10


def test_a_slow_observer_of_one_view_does_not_hold_up_another(view):
    other, inside, go_on = show(Bandit()), threading.Event(), threading.Event()
    view.observe(lambda _: (inside.set(), go_on.wait(60)), "step")
    view.post({"do": "seek", "step": 1})
    assert inside.wait(60)
    other.post({"do": "play"})
    wait_until(lambda: other.step >= 5)
    go_on.set()
    other.close()


PANEL = """
import ipywidgets as w
view = MCTS(TicTacToe()).run(200).show()
number = w.BoundedIntText(200, max=10**6, description="At")
toggle = w.Checkbox(description="Going")
w.{link}((view, "step"), (number, "value"))
w.{link}((view, "playing"), (toggle, "value"))
tabs = w.Tab([w.Label("Nothing yet"), w.VBox([w.HBox([number, toggle]), view])], titles=["A", "B"])
tabs
"""
# Every message between the page and the kernel, from now on.
LISTEN = """() => {
    window.messages = [];
    jupyterapp.shell.currentWidget.sessionContext.session.kernel.anyMessage.connect(
        (_, {msg, direction}) => msg.header.msg_type === "comm_msg" && messages.push(
            [direction, msg.content.comm_id, msg.content.data]));
}"""


def open_second_tab(tab):
    tab.page.locator(".lk").wait_for(state="attached")
    tab.page.locator(".jupyter-widget-tab li", has_text="B").click()
    return tab.view()


def type_in(box, number):
    box.fill(str(number))
    box.press("Enter")


@pytest.mark.browser
@pytest.mark.parametrize("link", ["link", "jslink"])
@pytest.mark.slow
def test_links_in_a_tab_that_is_hidden_at_first(lab, link):
    with lab.open(IMPORTS, PANEL.format(link=link)) as tab:
        view, page = open_second_tab(tab), tab.page
        number, toggle = page.get_by_label("At", exact=True), page.get_by_label("Going")
        at(view, 200)
        assert view.locator(".lk-tree svg").bounding_box()["width"] > 300
        type_in(number, 37)
        at(view, 37)
        scrub(view, 120)
        expect(number).to_have_value("120")
        assert tab.python("print(view.step, number.value)") == "120 120"

        view.get_by_label("Speed").select_option("1000")
        page.evaluate(LISTEN)
        started = time.monotonic()
        toggle.check()
        page.wait_for_function("view => view.dataset.step > 3000", arg=view.element_handle())
        expect(view).to_have_attribute("data-playing", "true")
        press(view, "Pause")
        expect(toggle).not_to_be_checked()
        seconds, messages = time.monotonic() - started, page.evaluate("messages")
        own, rest = tab.python("print(view.model_id, view.step)").split()
        at(view, rest)
        expect(number).to_have_value(rest)

        to_view = [data for way, comm, data in messages if (way, comm) == ("send", own)]
        from_view = [data for way, comm, data in messages if (way, comm) == ("recv", own)]
        steps = [data["state"]["step"] for data in from_view if "step" in data.get("state", ())]
        counts = Counter(way for way, *_ in messages)
        print(link, f"{seconds:.1f} s", counts, len(steps), "steps")
        assert steps == sorted(steps) and 3 <= len(steps) <= 15 * seconds + 3
        assert "step" not in json.dumps(to_view)  # no echo
        assert counts["send"] <= (20 if link == "jslink" else 3) * seconds + 5
        assert counts["recv"] <= 60 * seconds + 10

        if link == "jslink":
            type_in(number, 999_999)
            expect(view.locator(".lk-error summary")).to_contain_text("step must be a whole number")
            expect(number).to_have_value(rest)


@pytest.mark.browser
@pytest.mark.parametrize("link", ["link", "jslink"])
@pytest.mark.slow
def test_a_dragged_slider_is_never_pulled_back(lab, link):
    cell = f"""
import ipywidgets as w
view, knob, steps = MCTS(TicTacToe()).run(300).show(), w.IntSlider(0, max=200), []
view.step, view.layout.height = 0, "450px"
w.{link}((knob, "value"), (view, "step"))
view.observe(lambda change: steps.append(change.new), "step")
w.VBox([knob, view])"""
    with lab.open(IMPORTS, cell) as tab:
        view, page = tab.view(), tab.page
        assert view.bounding_box()["height"] == 450
        page.locator(".noUi-handle").hover()
        page.evaluate(LISTEN)
        start = page.locator(".noUi-handle").bounding_box()
        page.mouse.down()
        page.mouse.move(start["x"] + 400, start["y"], steps=80)
        page.mouse.up()
        at(view, 200)
        steps = json.loads(tab.python("print(steps)"))
        assert len(steps) > 2 and steps == sorted(steps) and steps[-1] == 200
        to_page = [data for way, _, data in page.evaluate("messages") if way == "recv"]
        assert not any("value" in data["state"] for data in to_page if data["method"] == "update")

        press(view, "Play")  # beyond the slider's end
        page.wait_for_function("view => view.dataset.step > 205", arg=view.element_handle())
        expect(view.locator(".lk-error")).to_be_hidden()


@pytest.mark.browser
def test_what_observers_print_is_shown_and_interact_works_both_ways(lab):
    cells = [
        IMPORTS + "import ipywidgets as w\nview = MCTS(TicTacToe()).run(200).show()\nview",
        "number = w.BoundedIntText(200, max=200, description='At')\n"
        "w.link((view, 'step'), (number, 'value'))\n"
        "_ = w.interact(lambda step: print('double is', 2 * step), step=number)",
        "def go(node): view.selected = node\n_ = w.interact(go, node=[None, 1, 2])",
        "view.observe(lambda change: print('selected', change.new), 'selected')",
    ]
    with lab.open(*cells) as tab:
        view, outputs = tab.view(), tab.page.locator(".jp-Cell-outputArea")
        tab.wait_for_kernel()
        view.locator("[data-node='4']").click()
        expect(outputs.nth(3)).to_have_text("selected 4")
        outputs.nth(2).locator("select").select_option(label="2")
        expect(view.locator(".lk-focus")).to_have_attribute("data-node", "2")
        scrub(view, 21)
        expect(outputs.nth(1)).to_contain_text("double is 42")
        type_in(tab.page.get_by_label("At", exact=True), 30)
        at(view, 30)
        expect(outputs.nth(1)).to_contain_text("double is 60")
        expect(outputs.nth(3)).to_have_text("selected 4 selected 2")
        assert tab.python("view.selected = None") == "selected None"
