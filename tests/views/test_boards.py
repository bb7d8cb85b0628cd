"""Boards in a real JupyterLab."""

import json

import pytest

from tests.views.driving import IMPORTS, at, attributes, drawn_visits, expect, press, scrub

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
        assert [drawn_visits(view)[node] for node in range(1, 9)] == visits
        press(view, "Back to the board")
        at(view, 2)

        for move, step in (("b1", 4), ("c2", 6)):  # O blocks at c1, and then wins at a3
            view.locator(f"[data-move={move}]").click()
            at(view, step)
        expect(view.locator(".lk-sentence")).to_contain_text("a win for player 1")
        assert view.locator("[data-move]").count() == 0
        scrub(view, 4)
        view.locator("[data-move=a3]").click()
        expect(view.locator(".lk-move").nth(4)).to_have_text("5. a3")
        press(view, "Swap sides")
        expect(view.locator(".lk-sentence")).to_contain_text("Your move, as player 1")
        assert view.locator(".lk-board text", has_text="X").count() == 1
