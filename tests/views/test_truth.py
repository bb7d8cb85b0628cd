"""What the views of searches say, against the searches' own numbers."""

import pytest

from labkit.games import ConnectFour, DotsAndBoxes, TicTacToe
from labkit.modelcheck import Maze, QLearning
from labkit.prover import RMaxTS
from labkit.search import MCTS, Bandit, Choice, best_changes
from labkit.views import show
from labkit.views.scene import for_json
from labkit.views.search.tree_scene import TreeScene
from tests.search.conventions import record_thoughts
from tests.toys import scrambled
from tests.views.driving import attributes, expect, scrub
from tests.views.gallery_search import recorded


def choice_of_a(averages, bonuses):
    q, u = dict(zip("abc", averages, strict=True)), dict(zip("abc", bonuses, strict=True))
    scores = {move: q[move] + u[move] for move in q}
    return Choice("a", scores, {"Q": q, "U": u}, dict.fromkeys(q, 5), means=q, rule="uct")


def test_the_best_average_is_set_against_the_second_best():
    assert choice_of_a([0.15, 0.12, -0.02], [0.3, 0.2, 0.45]).reason == (
        "its average is the best (0.15 against 0.12 for b), "
        "and c's larger bonus (0.45 against 0.30) does not close the gap"
    )
    tie = choice_of_a([0.15, 0.15, -0.02], [0.3, 0.2, 0.45]).reason
    assert tie.startswith("its average ties with b's for the best (0.15)")


def test_a_bandits_numbers_are_those_that_its_choice_went_by():
    bandit = Bandit([0.3, 0.5, 0.7]).run(30)
    view = show(bandit)
    for view.step in range(4, 31):
        choice, (panel,) = bandit.explain(view.step), view.scene.frame()["panels"]
        for number, arm in enumerate(panel["arms"]):
            assert arm["before"] == choice.visits[number]
            assert arm["mean"] == pytest.approx(choice.terms["Q"][number], abs=1e-4)
            assert arm["pulls"] - arm["before"] == (number == choice.action)


def test_a_nodes_numbers_are_those_that_its_choice_went_by():
    view = show(MCTS(TicTacToe()).run(137))
    side = view.scene.frame()["side"]
    assert side["facts"].startswith("Before: 136 visits")
    assert sum(option["visits"] for option in side["bars"]["options"]) == 136
    assert side["bars"]["options"][side["bars"]["chosen"]]["gain"] == 1


@pytest.mark.parametrize("settings", [{}, {"rule": "gumbel", "budget": 150}, {"solver": True}])
def test_the_tree_behind_a_move_opens_on_that_move(settings):
    game = DotsAndBoxes(3, 3)
    for seed in range(4):
        search = MCTS(game, evaluator=scrambled(24), seed=seed, **settings).run(150)
        move, scene = search.best_action, TreeScene(search, played=search.best_action)
        frame, name = scene.frame(), game.action_name(move)
        bars = frame["side"]["bars"]
        assert frame["sentence"].startswith(f"Player 0 played {name}: ")
        assert f"{search.visits[move]} of 150 visits" in frame["sentence"]
        assert bars["options"][bars["chosen"]]["name"] == name
        assert frame["tree"]["path"] == [0, search.trace.children(0)[move]]
        scene.on_back()
        assert scene.frame()["sentence"].startswith("Went ")


def test_two_searches_never_have_one_title():
    game = TicTacToe()
    for pair, words in [
        ([MCTS(game, solver=on).run(9) for on in (False, True)], "B: solver = True"),
        ([recorded(), recorded("never flips")], "B: a recorded search (given second)"),
    ]:
        first, second = (panel["name"] for panel in show(*pair).scene.frame()["panels"])
        assert first[1:] != second[1:] and second == words


@pytest.mark.browser
@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "steps", "step"),
    [
        (lambda: MCTS(TicTacToe()).run(200), range(100, 120), 110),
        (lambda: MCTS(TicTacToe()).run(60).fork(c=0.2).run(300), None, 62),
        (lambda: MCTS(ConnectFour()).run(20_000), None, 20_000),
        (RMaxTS.recorded, None, 12),
        (lambda: record_thoughts()[1], None, 2),
    ],
)
def test_a_page_says_of_each_node_what_the_live_view_says(lab, tmp_path, make, steps, step):
    live = show(make())
    live.to_html(path := tmp_path / "page.html", steps=steps)
    live.step, page = step, lab.browser.new_page()
    page.goto(path.as_uri())
    scrub(view := page.locator(".lk"), step)
    for node in attributes(view, ".lk-node", "data-node")[::-1][:40]:
        view.locator(f"[data-node='{node}']").dispatch_event("pointerdown")
        expect(view.locator(f".lk-focus[data-node='{node}']")).to_be_attached()
        live.selected = int(node)
        side = live.scene.frame()["side"]
        expect(view.locator(".lk-heading .lk-muted")).to_have_text(side["facts"])
        expect(view.locator(".lk-why")).to_have_text(side["why"])
    page.close()


@pytest.mark.browser
@pytest.mark.slow
def test_a_page_of_a_long_search_counts_every_hit(lab, tmp_path):
    trace = MCTS(DotsAndBoxes(3, 3)).run(20_000).trace
    hits, page = trace.hits(best_changes()), lab.browser.new_page()
    for steps, words in (None, f"{len(hits)} hits"), ([1], f"in this page, of {len(hits)}"):
        trace.to_html(path := tmp_path / "page.html", steps=steps)
        page.goto(path.as_uri())
        page.get_by_label("Break when").select_option("best")
        expect(page.locator(".lk-tally")).to_contain_text(words)
    assert hits[-1] > 1_000
    page.close()


@pytest.mark.browser
def test_a_page_opens_on_the_move_that_was_played_with_its_boards(lab, tmp_path):
    search = MCTS(TicTacToe()).run(60)
    scene = TreeScene(search, played=8, reason="the test says so")
    scene.on_boards(True)
    scene.to_html(path := tmp_path / "page.html", None)
    (page := lab.browser.new_page()).goto(path.as_uri())
    expect(page.locator(".lk-sentence")).to_contain_text("Player 0 played c3: the test says so")
    assert attributes(page, ".lk-row.lk-chosen", "data-name") == ["c3"]
    assert page.locator(".lk-node .lk-picture").count() == page.locator(".lk-node").count()
    page.close()


def test_every_child_is_drawn_or_counted_as_folded():
    search = MCTS(TicTacToe()).run(100)
    nodes = TreeScene(search).frame()["tree"]["nodes"]
    for node in nodes:
        drawn = sum(other["parent"] == node["id"] for other in nodes)
        assert drawn + node["folded"] == len(search.trace.children(node["id"]))


def test_small_numbers_keep_their_digits():
    assert [for_json(each, 3) for each in (1.4937e-7, -0.12345, 12.34567)] == [
        1.49e-7,
        -0.123,
        12.346,
    ]


def test_runs_of_one_kind_are_told_apart():
    view = show(QLearning(Maze()).run(30), QLearning(Maze(), seed=2).run(30))
    names = [line["name"] for line in view.scene.frame()["curves"][0]["lines"]]
    assert names == ["table (1)", "table (2)"]


def test_a_film_moves_no_node_of_its_view(tmp_path):
    view = show(MCTS(ConnectFour()).run(600))
    view.step = 333
    before = view.scene.frame()["tree"]
    view.animate(tmp_path / "film.gif", steps=[0, 50, 600], dpi=30)
    assert view.scene.frame()["tree"] == before
