"""What a lecturer does to a view: zoom, keys, saving, and coming back to the notebook."""

import pytest
from PIL import Image

from labkit.games import DotsAndBoxes, TicTacToe
from labkit.search import MCTS, Bandit
from labkit.views import show
from tests.views.driving import IMPORTS, at, attributes, expect, press, scrub
from tests.views.gallery_search import VIEWS, Named
from tests.views.screens import flaws, on_screen, settled

pytestmark = pytest.mark.browser


def test_terms_are_printed_beside_their_bars(lab):
    search = MCTS(TicTacToe()).run(200)
    choice = search.trace.explain(200)[0]
    with on_screen(lab.browser, show(search)) as view:
        for row, move in zip(view.locator(".lk-row").all(), choice.scores, strict=True):
            name, visits, *numbers = row.locator("text").all_text_contents()
            gain = "+1" if move == choice.action else ""
            assert (name, visits) == (choice.names[move], f"{choice.visits[move]}{gain}")
            wanted = choice.terms["Q"][move], choice.terms["U"][move], choice.scores[move]
            read = [float(each.replace("−", "-")) for each in numbers]
            assert read == pytest.approx(wanted, abs=0.0051)


def test_the_tree_zooms_about_the_pointer_and_pans(lab):
    view = show(MCTS(DotsAndBoxes(3, 3)).run(3000))
    view.selected = 5
    with on_screen(lab.browser, view) as screen:
        pane, node, mouse = (
            screen.locator(".lk-tree"),
            screen.locator(".lk-focus"),
            screen.page.mouse,
        )
        assert pane.bounding_box()["height"] > 0.6 * screen.bounding_box()["height"]

        def middle():
            box = node.locator("rect").first.bounding_box()
            return [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]

        (x, y), size = middle(), node.bounding_box()["width"]
        mouse.move(x, y)
        screen.page.keyboard.down("Control")
        for _ in range(3):
            mouse.wheel(0, -100)
            settled(screen)
        screen.page.keyboard.up("Control")
        assert node.bounding_box()["width"] > 1.4 * size and middle() == pytest.approx(
            [x, y], abs=25
        )
        x, y = middle()
        mouse.move(x, y - 60)
        mouse.down()
        mouse.move(x - 50, y - 90, steps=3)
        mouse.up()
        assert middle() == pytest.approx([x - 50, y - 30], abs=1) and view.selected == 5
        assert flaws(screen) == []
        for _ in range(3):
            press(screen, "Zoom out")
        pane.click(position={"x": 5, "y": 5})
        expect(screen.locator(".lk-side b")).to_have_text("The root")


def test_names_are_whole_and_never_alike(lab):
    game = Named(3, 3)
    with on_screen(lab.browser, show(MCTS(game).run(24))) as view:
        written = set(view.locator(".lk-tree text").all_text_contents())
        assert written >= {game.action_name(line) for line in range(24)}


def test_nodes_can_be_boards(lab):
    search = MCTS(TicTacToe()).run(500)
    with on_screen(lab.browser, show(search)) as view:
        press(view, "Boards")
        expect(view.locator(".lk-node .lk-picture").first).to_be_attached()
        for node in view.locator(".lk-node").all():
            marks = [text for text in node.locator("text").all_text_contents() if text in "XO"]
            depth = len(search.trace.lineage(int(node.get_attribute("data-node")))) - 1
            assert (marks.count("X"), marks.count("O")) == ((depth + 1) // 2, depth // 2)


def test_a_move_that_was_never_tried_can_be_forced(lab):
    view = show(MCTS(TicTacToe()).run(2))
    with on_screen(lab.browser, view) as screen:
        screen.get_by_label("Force a move").select_option(label="c3")
        expect(screen.get_by_role("button", name="Undo fork")).to_be_visible()
        press(screen, "Step")
        at(screen, 3)
        assert attributes(screen, ".lk-row.lk-chosen", "data-name") == ["c3"]


def test_arrows_step_after_a_slider_or_a_menu_and_a_slider_leaves_play_on(lab):
    view = show(MCTS(TicTacToe()).run(50))
    with on_screen(lab.browser, view) as screen:
        keyboard, slider = screen.page.keyboard, screen.get_by_label("c", exact=True)
        slider.click(position={"x": 70, "y": 8})
        expect(screen.get_by_role("button", name="Undo fork")).to_be_visible()
        fork = view.runs[0]
        for step, control in enumerate([slider, screen.get_by_label("Save the figure")], 51):
            control.focus()
            keyboard.press("ArrowRight")
            at(screen, step)
        assert view.runs == [fork] and screen.get_by_label("Save the figure").input_value() == ""
        press(screen, "Play")
        slider.fill("0.2")
        expect(screen.locator(".lk-marks i")).to_have_count(2)
        assert view.playing


@pytest.mark.slow
def test_the_save_menu_offers_films_and_a_page(lab, tmp_path):
    def save(view, kind):
        with view.page.expect_download(timeout=90_000) as download:
            view.get_by_label("Save the figure").select_option(kind)
        download.value.save_as(path := tmp_path / download.value.suggested_filename)
        return path

    bandit = Bandit(3).run(5)
    with on_screen(lab.browser, show(bandit)) as view:
        assert Image.open(save(view, "gif")).n_frames == 6
        assert save(view, "mp4").read_bytes()[4:8] == b"ftyp"
        assert save(view, "pdf").read_bytes().startswith(b"%PDF")
        at(view, 5)
        view.page.goto(save(view, "html").as_uri())
        scrub(view, 4)
        expect(view.locator(".lk-why")).to_contain_text(bandit.explain(4).why)
        expect(view.get_by_label("show true chances")).to_be_hidden()


def test_the_dark_themes_of_other_hosts(lab):
    with on_screen(lab.browser, VIEWS["bandit"]()) as view:
        for on, off in [
            ("body.classList.add('vscode-dark')", "body.classList.remove('vscode-dark')"),
            (
                "documentElement.setAttribute('theme', 'dark')",
                "documentElement.removeAttribute('theme')",
            ),
        ]:
            view.page.evaluate(f"document.{on}")
            expect(view).to_have_css("background-color", "rgb(17, 17, 17)")
            view.page.evaluate(f"document.{off}")
            expect(view).to_have_css("background-color", "rgb(255, 255, 255)")


@pytest.mark.slow
def test_frames_come_as_replies_where_a_threads_messages_are_dropped(lab):
    cell = "view = show(MCTS(TicTacToe()).run(50))\nview.outlet = lambda frame: None\nview"
    with lab.open(IMPORTS, cell) as tab:
        view = tab.view()
        scrub(view, 20)
        view.get_by_label("Speed").select_option("100")
        press(view, "Play")
        tab.page.wait_for_function("view => view.dataset.step > 300", arg=view.element_handle())
        press(view, "Pause")
        expect(view).to_have_attribute("data-playing", "false")
        tab.python("view.step = 7")
        at(view, 7)
        with tab.page.expect_download() as download:
            view.get_by_label("Save the figure").select_option("svg")
        assert download.value.suggested_filename == "tree-simulation-7.svg"


@pytest.mark.slow
def test_a_view_without_its_kernel_says_so_and_leaves_its_picture(lab):
    with lab.open(IMPORTS, "Bandit(3).run(5)") as tab:
        view, page = tab.view(), tab.page
        still, gone = page.locator(".lk-still"), page.get_by_text("The kernel has restarted")
        expect(still).to_be_hidden()
        expect(gone).to_be_hidden()
        assert flaws(view) == []
        tab.command("docmanager:save")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        expect(gone).to_be_visible()
        page.reload()
        tab.wait_for_kernel()
        expect(still).to_be_visible()
        assert still.bounding_box()["height"] > 200
        expect(page.get_by_text("model not found")).to_be_hidden()


def test_on_the_full_screen_no_key_reaches_the_notebook(lab):
    with lab.open(IMPORTS + "Bandit(3).run(5)") as tab:
        press(view := tab.view(), "Full screen")
        expect(view).to_have_attribute("data-lm-suppress-shortcuts", "true")
        for key in "b", "m", "x", "PageUp":
            tab.page.keyboard.press(key)
        at(view, 4)
        assert [cell["cell_type"] for cell in tab.saved()["cells"]] == ["code"]
        tab.page.keyboard.press("f")
        expect(tab.page.locator(":fullscreen")).to_have_count(0)


def test_a_button_cancels_a_film(lab):
    with on_screen(lab.browser, show(MCTS(TicTacToe()).run(600))) as view:
        downloads = []
        view.page.on("download", lambda download: downloads.append(download))
        view.get_by_label("Save the figure").select_option("gif")
        expect(view.locator(".lk-notice")).to_contain_text("Drawing frame")
        press(view, "Back")
        at(view, 599)
        assert not downloads and view.locator(".lk-error").is_hidden()
