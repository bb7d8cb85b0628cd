"""Boards in a real JupyterLab."""

import json
from xml.etree import ElementTree

import pytest

from labkit.games import DotsAndBoxes
from labkit.search import MCTSPlayer
from labkit.views import watch
from tests.views.driving import IMPORTS, at, attributes, drawn_visits, expect, press, scrub
from tests.views.screens import flaws, on_screen

pytestmark = pytest.mark.browser


def test_the_board(lab):
    with lab.open(
        IMPORTS, "game = TicTacToe()\nview = play(game, MCTSPlayer(game, 5000))\nview"
    ) as tab:
        view = tab.view()
        view.locator("[data-move=a1]").click()
        at(view, 2)
        expect(view.locator(".lk-sentence")).to_contain_text("Player 1 played b2")
        visits = json.loads(tab.python("print(list(view.runs[0].visits.values()))"))
        assert view.locator(".lk-badge").all_text_contents() == [
            f"{int(n / 50 + 0.5)}%" for n in visits if n >= 25
        ]
        assert sorted(attributes(view, "[data-move]", "data-move")) == [
            "a2",
            "a3",
            "b1",
            "b3",
            "c1",
            "c2",
            "c3",
        ]

        press(view, "tree")
        expect(view).to_have_attribute("data-kind", "tree")
        at(view, 5000)
        expect(view.locator(".lk-sentence")).to_contain_text("Player 1 played b2")
        assert [drawn_visits(view)[node] for node in range(1, 9)] == visits
        press(view, "Back to the board")
        at(view, 2)

        for move, step in (("b1", 4), ("c2", 6)):  # O blocks at c1, and then wins at a3
            view.locator(f"[data-move={move}]").click()
            at(view, step)
        expect(view.locator(".lk-sentence")).to_contain_text("The game is over: you lost.")
        assert view.locator("[data-move]").count() == 0
        scrub(view, 4)
        view.locator("[data-move=a3]").click()
        expect(view.locator(".lk-move").nth(4)).to_have_text("5. a3")
        view.get_by_label("Game", exact=True).select_option(label="Game 1: you lost")
        expect(view.locator(".lk-move").nth(4)).to_have_text("5. c2")
        press(view, "Undo")
        at(view, 4)
        expect(view.get_by_label("Game", exact=True).locator("option")).to_have_count(3)
        press(view, "Swap sides")
        expect(view.locator(".lk-sentence")).to_contain_text("Your move, as player 1")
        assert view.locator(".lk-board text", has_text="X").count() == 1


def is_in_sight(entry):
    inner, outer = entry.bounding_box(), entry.locator("..").bounding_box()
    return outer["y"] - 1 <= inner["y"] <= outer["y"] + outer["height"] - inner["height"] + 1


def test_a_large_board_is_legible_and_its_list_follows_the_game(lab):
    game = DotsAndBoxes(7, 8)
    board = watch(game, MCTSPlayer(game, 300), MCTSPlayer(game, 300))
    while board.step < 70:
        board.scene.forward(1)
    with on_screen(lab.browser, board) as view:
        for step in 70, 1, 50:
            scrub(view, step)
            assert is_in_sight(view.locator(".lk-move.lk-chosen"))
            assert flaws(view) == []
        press(view, "value")
        expect(view.locator(".lk-legend")).to_contain_text("average value")
        assert view.locator(".lk-badge").count() > 20 and flaws(view) == []


def test_a_position_in_a_cell_has_legible_coordinates(lab):
    with lab.open(IMPORTS, "DotsAndBoxes(3, 3).after('b1')") as tab:
        picture = tab.page.locator(".jp-RenderedSVG img")
        picture.wait_for()
        source = tab.saved()["cells"][1]["outputs"][-1]["data"]["image/svg+xml"]
        drawing = ElementTree.fromstring("".join(source))
        texts = drawing.findall("{*}text")
        assert "".join(text.text for text in texts) == "1234567abcdefg"
        unit = picture.bounding_box()["height"] / float(drawing.get("viewBox").split()[3])
        assert min(unit * float(text.get("font-size")) for text in texts) >= 14
