"""The scene that any run gets, and scenes that users write."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import labkit
from labkit import LabkitError
from labkit.search import Bandit
from labkit.views import RunScene, Scene, View, command, setting_slider, show, shows, slider
from tests.views.driving import at, expect, press, scrub

COUNTER = """
import labkit

class Counter(labkit.Run):
    unit = "tick"

    class Settings(labkit.Settings):
        stride: int = labkit.setting(1, "What each tick adds.", slider=(1, 10, 1))
        start: int = labkit.setting(0, "Where it begins.", slider=(0, 9, 1), fixed=True)

    def __init__(self, **settings):
        super().__init__(**settings)
        self.total = self.settings.start

    def take_step(self, rng):
        self.total += self.settings.stride
        return {"total": self.total, "is_even": self.total % 2 == 0, "word": "<b>up"}

    def draw(self, ax):
        ax.set_title(f"${self.total}$")
"""
BLINKER = '''
from labkit.views import Scene, View, command, slider

class Blinker(Scene):
    length, lit, size = 10, False, 1

    @command(button="Flip")
    def flip(self):
        """Turn it on or off."""
        self.lit = not self.lit

    @command()
    def resize(self, value):
        self.size = value

    def frame(self):
        return self.compose(
            f"Lit: {self.lit}.",
            picture="*" * self.size,
            curves={"squares": [n * n for n in range(1, 11)]},
            sliders=[slider("resize", self.size, 1, 9, 1, tip="How many stars.")],
        )
'''
names = {"__name__": __name__}
exec(COUNTER + BLINKER, names)
Counter, Blinker = names["Counter"], names["Blinker"]


class Series(labkit.Run):
    def __init__(self, values):
        super().__init__()
        self.values = list(values)

    def take_step(self, rng):
        return {"y": self.values[self.steps]}


def drawn_title(view):
    return view.figure().axes[-1].get_title()


def test_any_run_gets_its_record_its_curves_and_its_sliders():
    view = Counter(stride=3).run(4).show()
    view.step = 2
    frame = view.scene.frame()
    assert frame["sentence"] == "Counter after tick 2: total = 6, is even = True, word = <b>up."
    lines = {plot["title"]: plot["lines"][0] for plot in frame["curves"]}
    assert {title: (line["x"], line["y"]) for title, line in lines.items()} == {
        "total": ([1, 2, 3, 4], [3, 6, 9, 12]),
        "is even": ([1, 2, 3, 4], [0, 1, 0, 1]),
    }
    (stride,) = frame["sliders"]
    assert (stride["name"], stride["value"], stride["tip"]) == ("stride", 3, "What each tick adds.")


def test_a_slider_forks_from_the_step_on_screen_and_the_picture_is_of_that_step():
    run = Counter().run(10)
    view = run.show()
    assert drawn_title(view) == "$10$"
    run.run(10)
    view.step = 10
    assert drawn_title(view) == "$10$"
    view.scene.on_fork("stride", 5)
    view.scene.forward(2)
    fork, original = view.scene.frame()["curves"][0]["lines"]
    assert (fork["y"][-3:], original["y"][-1], run.steps) == ([10, 15, 20], 20, 20)
    for step, title, stride in [(11, "$15$", 5), (4, "$4$", 1), (0, "$0$", 1)]:
        view.step = step
        assert (drawn_title(view), view.scene.frame()["sliders"][0]["value"]) == (title, stride)
    view.scene.on_unfork()
    assert view.runs == [run]


def test_a_run_that_cannot_go_back_says_which_step_its_picture_shows():
    class Noisy(Counter):
        def take_step(self, rng):
            return super().take_step(rng) | {"noise": random.random()}

    view = Noisy().run(9).show()
    view.step = 3
    assert view.scene.frame()["note"].startswith("The picture shows tick 9. This Noisy cannot go")
    assert drawn_title(view) == "$9$"


def test_a_picture_that_fails_leaves_the_curves():
    class Clumsy(Counter):
        def draw(self, ax):
            ax.plot(self.totl)

    view = Clumsy().run(2).show()
    frame = view.scene.frame()
    assert "self.totl" in frame["picture"]["text"] and frame["curves"]
    assert view.figure()._repr_png_()


@pytest.mark.parametrize(
    "values",
    [[], [7], [0, 0], [None, 1.5, np.inf, -np.inf], [1e-300, 1e300], [None] * 600, ["a", 2]],
    ids=str,
)
def test_odd_histories_make_strict_json_and_a_figure(values):
    view = Series(values).run(len(values)).show()
    json.dumps(view.scene.frame(), allow_nan=False)
    assert view.figure()._repr_png_()


def test_a_long_curve_keeps_its_spikes():
    values = [0] * 1000
    values[501] = 8
    frame = RunScene(Series(values).run(1000)).frame()
    (line,) = frame["curves"][0]["lines"]
    place = np.argmax(line["y"])  # the mean of steps 497 to 504
    assert len(line["y"]) == 125 and "the mean of 8 steps" in frame["note"]
    assert (line["x"][place], line["y"][place], line["band"][place]) == (500.5, 1, [0, 8])


def test_a_users_scene_is_found_for_their_class_and_in_place_of_ours():
    class Lucky(Bandit):
        pass

    @shows(Lucky)
    class LuckyScene(RunScene):
        def sentence(self):
            return f"Pull {self.step}"

    assert show(Lucky().run(3)).scene.frame()["sentence"] == "Pull 3"
    assert show(Bandit()).scene.kind == "bandit"


def test_a_users_scene_can_have_a_selection():
    class Chooser(Blinker):
        selected = None

        def select(self, number):
            self.selected = number

    view, heard = View(Chooser()), []
    view.observe(lambda change: heard.append(change.new), "selected")
    view.selected = 2
    assert (view.scene.selected, heard) == (2, [2])


def test_the_code_of_the_manual():
    text = (Path(__file__).parents[2] / "docs" / "own-view.md").read_text("utf-8")
    space = {"__name__": "manual"}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, space)
    assert View(space["Bonus"]()).figure().axes[0].get_title("left") == "bonus"
    view = space["view"]
    view.scene.farthest()
    places = np.abs(view.runs[0].places)
    assert places[view.step] == places.max()


def test_a_view_loads_no_system_but_its_own():
    code = f"{COUNTER}\nimport sys\nCounter().run(1).show().figure()\n"
    code += "print([name for name in ('torch', 'jax', 'labkit.prover') if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Blinker().compose(curves=[1, 2]), "Give each curve a title"),
        (lambda: Blinker().compose(curves={"a": ["x"]}), "'a' needs one number a step"),
        (lambda: Blinker().compose(curve={}), "Did you mean 'curves'"),
        (lambda: Blinker().compose(sliders=[slider("resise", 1, 0, 2, 1)]), "mean 'resize'"),
        (lambda: setting_slider(Counter().settings, "seed"), "No setting 'seed' has slider="),
        (lambda: command()(Scene.step.fget), "Choose another name"),
        (lambda: shows(Blinker), "what the scene is for"),
        (lambda: Counter().show().to_html("page.html", steps=[1]), "from 0 to 0"),
        (lambda: Counter().show().to_html("page.html", steps=[]), "steps is empty"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(LabkitError, match=words):
        call()


@pytest.mark.browser
def test_both_in_a_browser(lab):
    with lab.open(COUNTER + "Counter().run(20)", BLINKER + "View(Blinker())") as tab:
        view = tab.view(0)
        latest = view.locator("img").get_attribute("src")
        scrub(view, 5)
        expect(view.locator(".lk-sentence")).to_contain_text(
            "total = 5, is even = False, word = <b"
        )
        assert view.locator("img").get_attribute("src") != latest
        assert view.locator(".lk-slider").get_attribute("title").startswith("What each tick adds.")
        view.get_by_label("stride", exact=True).fill("7")
        expect(view).to_have_attribute("data-length", "5")
        press(view, "Step")
        expect(view.locator(".lk-sentence")).to_contain_text("tick 6: total = 12")
        assert view.locator("polyline").count() == 4
        with tab.page.expect_download() as download:
            view.get_by_label("Save the figure").select_option("svg")
        assert download.value.suggested_filename == "panel-tick-6.svg"
        press(view, "Undo fork")
        expect(view).to_have_attribute("data-length", "20")

        own = tab.view(1)
        press(own, "Flip")
        expect(own.locator(".lk-sentence")).to_have_text("Lit: True.")
        own.get_by_label("resize", exact=True).fill("4")
        expect(own.locator("pre.lk-picture")).to_have_text("****")
        assert own.locator(".lk-slider").get_attribute("title") == "How many stars."


@pytest.mark.browser
def test_a_run_with_a_trace_has_both_views_on_one_timeline(lab):
    cell = """
from labkit.search import SimpleTrace

class Chain(Counter):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.trace = SimpleTrace()

    def take_step(self, rng):
        self.trace.add(self.steps, f"+{self.settings.stride}")
        self.trace.step()
        return super().take_step(rng)

Chain().run(8)"""
    with lab.open(COUNTER, cell) as tab:
        scrub(view := tab.view(), 3)
        press(view, "Picture and curves")
        expect(view.locator(".lk-sentence")).to_contain_text("tick 3: total = 3")
        view.get_by_label("stride", exact=True).fill("7")
        expect(view).to_have_attribute("data-length", "3")
        press(view, "Step")
        at(view, 4)
        press(view, "Back to the tree")
        expect(view.locator(".lk-sentence")).to_contain_text("Went to +1 → +1 → +1 → +7,")
        press(view, "Undo fork")
        expect(view).to_have_attribute("data-length", "8")


@pytest.mark.browser
def test_its_page_needs_no_kernel(lab, tmp_path):
    view = Counter().run(30).show()
    view.step = 20
    view.to_html(tmp_path / "page.html", steps=[0, 10, 20])
    assert view.step == 20
    with lab.browser.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri())
        at(shown := page.locator(".lk"), 20)
        expect(shown).to_contain_text("This page holds 2 of the 30 ticks.")
        latest = shown.locator("img").get_attribute("src")
        press(shown, "Back")
        expect(shown.locator(".lk-sentence")).to_contain_text("total = 10")
        assert shown.locator("img").get_attribute("src") != latest
        assert (shown.locator("polyline").count(), shown.locator(".lk-slider").count()) == (2, 0)
        press(shown, "Play")
        at(shown, 20)
