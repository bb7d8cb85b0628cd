"""The line plot, the sweep and NEAT's graph, as a browser draws them."""

import numpy as np
import pytest

from labkit.views import Scene, View
from tests.views.driving import expect, press
from tests.views.gallery_learning import VIEWS
from tests.views.screens import flaws, on_screen

pytestmark = pytest.mark.browser

# How many nodes each link touches.
TOUCHED = """graph => {
  const nodes = [...graph.querySelectorAll(".lk-neuron rect")];
  const boxes = nodes.map((node) => node.getBoundingClientRect());
  return [...graph.querySelectorAll(".lk-wire path:last-child")].map((path) => {
    const points = Array.from({ length: path.getTotalLength() + 1 }, (_, at) =>
      path.getPointAtLength(at).matrixTransform(path.getScreenCTM()));
    return boxes.filter(({ left, right, top, bottom }) =>
      points.some(({ x, y }) => x > left && x < right && y > top && y < bottom)).length;
  });
}"""


class Plots(Scene):
    """Six plots of the same lines, whose names are to go beside them."""

    length = 123_456

    def __init__(self, lines):
        self._lines = lines

    def frame(self):
        frame = self.compose(curves=dict.fromkeys("abcdef", self._lines))
        return frame | {"columns": 3, "curves": [e | {"keys": False} for e in frame["curves"]]}


@pytest.mark.parametrize(
    ("names", "scale", "place"),
    [
        (["best", "mean", "worst", "median"], 1e-9, ".lk-label"),
        ([f"a name that differs only at its end: {n}" for n in "AB"], -1e12, ".lk-key"),
        ([*map(str, range(16))], 1, ".lk-key"),
    ],
    ids=["beside", "long", "many"],
)
def test_names_are_whole_and_no_label_is_in_anothers_way(names, scale, place, lab):
    lines = dict.fromkeys(names, scale * np.linspace(1000, 1001, Plots.length))
    with on_screen(lab.browser, View(Plots(lines))) as view:
        plot = view.locator(".lk-plot").first
        expect(plot.locator(place)).to_have_text(names)
        ticks = plot.locator(".lk-tick").all_text_contents()
        assert len(set(ticks)) == len(ticks) >= 5 and not flaws(view)


def test_a_click_on_a_sweeps_curve_leads_to_its_seeds_and_on_to_a_run(lab):
    with on_screen(lab.browser, VIEWS["sweep"]()) as view:
        expect(view.locator(".lk-label")).to_have_count(9)
        near_end = "e => (({ x, y }) => [x, y])(e.points[190].matrixTransform(e.getScreenCTM()))"
        x, y = view.locator(".lk-handle").nth(6).evaluate(near_end)
        view.page.mouse.click(x, y)
        expect(view.locator(".lk-sentence")).to_contain_text("seeds of best_mean=0.9, c=0.1.")
        expect(view.locator(".lk-line")).to_have_count(9 + 12)
        view.get_by_label("Measure").select_option("reward")
        expect(view.locator(".lk-plot .lk-title")).to_contain_text("reward:")
        view.get_by_role("cell", name="seed 11:").click()
        expect(view).to_have_attribute("data-kind", "bandit")


@pytest.mark.parametrize(
    "name", ["neat_ancestry", pytest.param("neat_cart", marks=pytest.mark.slow)]
)
def test_a_link_touches_only_the_nodes_that_it_joins(name, lab):
    with on_screen(lab.browser, VIEWS[name]()) as view:
        touched = view.locator(".lk-graph").evaluate(TOUCHED)
        assert len(touched) > 5 and max(touched) == 2


def test_a_slider_leaves_play_on(lab):
    with on_screen(lab.browser, shown := VIEWS["learner"]()) as view:
        press(view, "Play")
        view.get_by_label("epsilon_start").fill("0.5")
        expect(view.locator(".lk-marks i")).to_have_count(1)
        later = shown.runs[0].changes[0].step + 20
        view.page.wait_for_function(f"e => e.dataset.step > {later}", arg=view.element_handle())
        expect(view).to_have_attribute("data-playing", "true")
