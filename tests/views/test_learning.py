"""AlphaZero's views in a real JupyterLab, checked against the run in its kernel."""

import json
import re

import numpy as np
import pytest

from tests.views.driving import IMPORTS, at, attributes, drawn_visits, expect, press, scrub

pytestmark = pytest.mark.browser

SET_UP = f"""{IMPORTS}
import json
from labkit.alphazero import AlphaZero
from labkit.views import follow, replay, watch
game = DotsAndBoxes(2, 2)
small = dict(games=32, batches=20, match_games=6, random_openings=0, workers=1)
zero = AlphaZero(game, **small).run(2, progress=False)
"""


def ask(tab, expression):
    return json.loads(tab.python(f"print(json.dumps({expression}))"))


def percent(share):
    return f"{int(100 * share + 0.5)}%"


def badges(view):
    return view.locator(".lk-badge").all_text_contents()


def check_scores(tab, view, step):
    expect(view.locator(".lk-side .lk-title")).to_contain_text(f"Net {step}:")
    results = ask(tab, f"{{k: [m.score, *m.interval] for k, m in zero.matches({step}).items()}}")
    assert attributes(view, "[data-opponent]", "data-opponent") == list(results)
    for name, numbers in results.items():
        row = view.locator(f"[data-opponent={name}]")
        assert re.findall(r"\d+%", " ".join(row.locator("td").all_inner_texts())) == [
            *map(percent, numbers)
        ]


def test_the_dashboard(lab):
    with lab.open(SET_UP, "zero") as tab:
        view = tab.view()
        at(view, 2)
        check_scores(tab, view, 2)
        titles = view.locator(".lk-plot .lk-title")
        expect(titles).to_contain_text(["Scores", "Elo", "Variety"])
        (line,) = attributes(view.locator(".lk-plot").nth(1), "polyline", "points")
        heights = [-float(point.split(",")[1]) for point in line.split()]
        ratings = ask(tab, "[round(elo) for elo in zero.ratings.values()]")
        assert np.corrcoef(heights, ratings)[0, 1] > 0.999
        press(view, "Training")
        expect(titles).to_contain_text(["Policy loss", "Value loss", "Games a second"])
        press(view, "Play")
        expect(view).to_contain_text("Self-play now")
        game = view.locator(".lk-game").first  # a busy browser skips frames, so any move will do
        expect(game).to_contain_text("move ")
        expect(game).not_to_have_text(game.text_content())
        expect(view.get_by_label("Timeline")).not_to_have_attribute("max", "2")
        press(view, "Pause")
        expect(view.get_by_role("button", name="Play", exact=True)).to_be_visible()
        steps = ask(tab, "zero.steps")
        tab.page.wait_for_timeout(700)
        assert ask(tab, "zero.steps") == steps > 2
        scrub(view, 1)
        check_scores(tab, view, 1)

        view.locator(".lk-game").nth(1).click()
        expect(view).to_have_attribute("data-kind", "board")
        names = ask(tab, "[game.action_name(a) for a in zero.games[1].moves]")
        chips = view.locator(".lk-move > button:first-child")
        assert chips.all_text_contents() == [f"{i}. {name}" for i, name in enumerate(names, 1)]
        press(view, "tree")
        at(view, 32)
        shares = ask(tab, "zero.games[1].policies[0].tolist()")
        top = sorted((round(32 * share) for share in shares), reverse=True)
        assert drawn_visits(view)[0] == 32 and top[0] in drawn_visits(view).values()
        press(view, "Back to the board")
        press(view, "Back to training")

        view.locator("[data-opponent=depth_2] button").click()
        expect(view.locator(".lk-seats")).to_contain_text("Net 1, 150 simulations")
        view.get_by_label("Speed").select_option("10")
        press(view, "Play")
        expect(view.locator(".lk-sentence")).to_contain_text("The game is over")


@pytest.mark.slow
def test_pause_during_self_play_and_open_a_game(lab):
    with lab.open(SET_UP, "many = zero.fork(games=100_000)\nmany") as tab:
        view = tab.view()
        sentence = view.locator(".lk-sentence")
        for button in "Step", "Play":
            press(view, button)
            expect(sentence).to_contain_text("is playing itself")
        expect(view.locator(".lk-game").first).to_contain_text("move ")
        press(view, "Pause")
        expect(sentence).to_contain_text("Iteration 3 is paused in self-play")
        view.locator(".lk-game").first.click()
        press(view, "tree")
        expect(sentence).to_contain_text("Player 0 played")
        assert ask(tab, "[many.steps, many.status.phase]") == [2, "self-play"]


@pytest.mark.slow
def test_playing_the_net_with_overlays(lab):
    with lab.open(SET_UP, "view = play(game, zero.player(40), seat=1)\nview") as tab:
        view = tab.view()
        at(view, 1)
        visits, priors, values = ask(
            tab, "[[*getattr(view.runs[0], n).values()] for n in ('visits', 'priors', 'values')]"
        )
        assert badges(view) == [percent(count / 40) for count in visits if count]
        press(view, "prior")
        expect(view.locator(".lk-legend")).to_contain_text("prior")
        assert badges(view) == [percent(prior) for prior in priors if prior >= 0.005]
        press(view, "value")
        expect(view.locator(".lk-legend")).to_contain_text("value")
        drawn = [float(text.replace("−", "-")) for text in badges(view)]
        assert drawn == pytest.approx(values, abs=0.006)
        press(view, "Hint")
        expect(view.locator(".lk-search")).to_contain_text("A search of your position")


def test_a_review_and_a_retry(lab):
    # X wins by a1, a2, a3. O's b1 was the losing move: only b2 holds the draw.
    cell = "from labkit.views import replay\nreplay(TicTacToe(), [0, 1, 3, 4, 6], review=True)"
    with lab.open(IMPORTS, cell) as tab:
        view = tab.view()
        at(view, 2)
        expect(view.locator(".lk-mistake")).to_have_count(1)
        expect(view.locator(".lk-sentence")).to_contain_text("a draw into a loss. Best was b2.")
        expect(view.locator(".lk-legend")).to_contain_text("best under perfect play")
        press(view, "Retry")
        view.locator("[data-move=b2]").click()
        at(view, 2)
        expect(view.locator(".lk-own")).to_contain_text("Your move 1: b2 was right")


@pytest.mark.slow
def test_following_a_position(lab):
    with lab.open(SET_UP, "follow(zero)") as tab:
        view = tab.view()
        for step in (2, 0):
            scrub(view, step)
            priors = ask(tab, f"zero.evaluator({step})([game.initial()])[0][0].tolist()")
            assert badges(view) == [percent(prior) for prior in priors if prior >= 0.005]
        tab.python("zero.run(1, progress=False)")
        expect(view.get_by_label("Timeline")).to_have_attribute("max", "3")
