import json

import gymnasium
import numpy as np
import pytest

from labkit.neat import NEAT, CartPole, Fitness, FunctionFit, Gym, Substrate
from labkit.views.neat.curves import curves_frame
from labkit.views.neat.neat_scene import NEATScene
from labkit.views.neat.palette import species_colours
from tests.views.driving import at, attributes, expect, press, scrub

XOR = FunctionFit.xor()


@pytest.mark.parametrize(
    ("make", "shows"),
    [
        (lambda: NEAT(XOR), "chart"),
        (lambda: NEAT(FunctionFit.of(np.exp, [(0, 1)], grid=True), population=20), "chart"),
        (lambda: NEAT(FunctionFit.parity(3), population=20, substrate=Substrate()), "chart"),
        (lambda: NEAT(FunctionFit.image(np.eye(4, 6)), population=20), "picture"),
        (lambda: NEAT(CartPole(velocities=False), recurrent=True), "cart"),
        (
            lambda: NEAT(Gym(lambda: gymnasium.make("CartPole-v1"), max_steps=30), population=20),
            "picture",
        ),
        (
            lambda: NEAT(Fitness(300, 1, lambda network: len(network.links)), population=9),
            "picture",
        ),
    ],
    ids=["surface", "curve", "hyper", "cppn", "cart", "gym", "wide"],
)
@pytest.mark.slow
def test_every_problem_makes_frames_of_strict_json_and_a_figure(make, shows):
    scene = NEATScene(make())
    assert scene.frame()["network"] is None and scene.figure().axes
    scene.runs[0].run(4)
    scene.on_ancestry(True)
    scene.on_ancestor(99)
    frame = scene.frame()
    json.dumps(frame, allow_nan=False)
    assert shows in frame["network"]["work"] and scene.figure()._repr_png_()
    if isinstance(scene.runs[0].problem, Gym):
        assert frame["network"]["work"]["picture"]["image"].startswith("data:image/gif")


def test_play_leaves_a_run_alone_that_is_told_its_fitness():
    scene = NEATScene(NEAT(Fitness(2, 1), population=40))
    assert not scene.forward(1) and scene.frame()["sliders"] == []


def test_the_stream_by_hand():
    history = dict.fromkeys(NEAT(XOR).history, np.arange(1, 4))
    history["species_sizes"] = np.array([{1: 3, 2: 1}, {1: 2, 2: 2}, {2: 1, 3: 3}])
    first, second, third = curves_frame(history)["stream"]
    assert first["band"] == [[1, 0, 0.75], [2, 0, 0.5], [3, 0, 0]] and first["extinct"]
    assert third["band"] == [[2, 1, 1], [3, 0.25, 1]] and third["born"]
    assert not second["born"] and not second["extinct"]


@pytest.mark.parametrize("living", [10, 40, 256])
def test_living_species_never_share_a_colour_and_each_keeps_its_own(living):
    """Species 1 lives on, while the others come and go."""
    generations = [dict.fromkeys([1, *range(2 + n, living + 1 + n)], 1) for n in range(0, 90, 3)]
    colours = species_colours(generations)
    for sizes in generations:
        assert (
            len({colours[each].get("paint", colours[each]["colour"]) for each in sizes}) == living
        )
    assert species_colours(generations[:9]).items() <= colours.items()


@pytest.mark.slow
def test_a_link_has_a_lane_clear_of_the_nodes_in_every_column_that_it_skips():
    graph = NEATScene(NEAT(XOR, add_node=0.5).run(60)).frame()["network"]["graph"]
    columns = sorted({node["at"][0] for node in graph["nodes"]})
    assert len(columns) == graph["columns"] > 3
    for link in graph["links"]:
        start, _, end, _ = link["ends"]
        assert [x for x, _ in link["via"]] == [x for x in columns if start < x < end]
        for x, y in link["via"]:
            apart = [abs(node["at"][1] - y) for node in graph["nodes"] if node["at"][0] == x]
            assert min(apart) > 0.5 / graph["tallest"]
    assert dict(graph["signs"]) == {"th": "tanh", "σ": "sigmoid", "=": "identity"}


@pytest.mark.slow
def test_each_fitness_says_which_episodes_it_is_from():
    scene = NEATScene(neat := NEAT(CartPole(velocities=False), recurrent=True).run(5))
    frame, born = scene.frame(), neat.champion.generation
    assert frame["network"]["origin"] == (
        f"That is the mean of 50 fresh episodes, in generation {born}."
    )
    assert frame["network"]["work"]["title"].startswith("In one new episode, it ")
    assert "generation 5 scores" in frame["sentence"] and " in 1 episode," in frame["sentence"]
    scene.select(next(iter(neat.species())))
    assert scene.frame()["network"]["origin"] == "That is from 1 episode, in generation 5."


@pytest.mark.browser
def test_the_view(lab):
    twin = NEAT(XOR).run(30)
    cell = "from labkit.neat import *\nview = NEAT(FunctionFit.xor()).run(30).show()\nview"
    with lab.open(cell) as tab:
        view = tab.view()
        at(view, 30)
        assert view.evaluate(
            "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
        )
        assert view.locator(".lk-wire").count() == len(twin.champion.links)
        living = {species for sizes in twin.history["species_sizes"] for species in sizes}
        assert {*map(int, attributes(view, ".lk-species", "data-species"))} == living

        scrub(view, 20)
        species, best = [*twin.species(20).items()][-1]
        view.locator(".lk-list tr").last.click()
        expect(view.locator(".lk-graph b")).to_contain_text(f"species {species}:")
        assert view.locator("[data-kind=hidden]").count() == len(best.hidden)

        view.locator(".lk-list tr").last.click()
        scrub(view, 30)
        press(view, "Ancestry")
        birth = next(each for each in twin.ancestry() if each.added_nodes)
        view.get_by_role("row").filter(has_text=birth.changes[0]).last.click()
        expect(view.locator(".lk-sentence")).to_contain_text(birth.changes[0])
        assert view.locator("[data-mark=new]").count() == len(birth.added_links)

        view.get_by_label("add_node").fill("0.3")
        expect(view.locator(".lk-marks i")).to_have_attribute(
            "title", "add_node 0.1 → 0.3 after generation 30"
        )
        press(view, "Play")
        tab.page.wait_for_function("view => view.dataset.length > 34", arg=view.element_handle())
        press(view, "Pause")
        expect(view).to_have_attribute("data-playing", "false")
        wanted = twin.fork(add_node=0.3).run(4).history["mean_fitness"][33]
        assert float(
            tab.python("print(view.runs[0].history['mean_fitness'][33])")
        ) == pytest.approx(wanted)
        assert view.locator(".lk-error").is_hidden()
