"""Every view on a projector: in a notebook's width and on the full screen, light and dark."""

import pytest

from tests.views import gallery_boards, gallery_learning, gallery_search
from tests.views.driving import expect, press
from tests.views.screens import WIDTH, flaws, on_screen

pytestmark = [pytest.mark.browser, pytest.mark.slow]

VIEWS = gallery_search.VIEWS | gallery_boards.VIEWS | gallery_learning.VIEWS
PAPER = {"light": "rgb(255, 255, 255)", "dark": "rgb(17, 17, 17)"}


def check_both_sizes_and_themes(view):
    for theme, paper in PAPER.items():
        view.page.emulate_media(color_scheme=theme)
        expect(view).to_have_css("background-color", paper)
        assert view.bounding_box()["width"] == WIDTH and flaws(view) == []
        press(view, "Full screen")
        expect(view.page.locator(":fullscreen")).to_have_count(1)
        assert flaws(view, least=14) == [] and view.bounding_box()["width"] == pytest.approx(
            1280, 1e-3
        )
        press(view, "Full screen")
        expect(view.page.locator(":fullscreen")).to_have_count(0)
        expect(view).to_have_css("width", f"{WIDTH}px")


@pytest.mark.parametrize("name", VIEWS)
def test_nothing_is_covered_clipped_or_small(lab, name):
    with on_screen(lab.browser, VIEWS[name]()) as view:
        check_both_sizes_and_themes(view)
        forks = view.locator(".lk-slider:visible[title*=Fork] input")
        if forks.count():
            is_at_top = forks.first.evaluate("slider => slider.value === slider.max")
            forks.first.press("ArrowDown" if is_at_top else "ArrowUp")
            expect(view.get_by_role("button", name="Undo fork")).to_be_visible()
            check_both_sizes_and_themes(view)


@pytest.mark.parametrize(
    ("style", "flaw"),
    [
        (".lk-place { font-size: 11px }", "is 11.0 px"),
        (".lk-sentence { max-height: 10px !important; min-height: 0 !important }", "is clipped"),
        (".lk-sentence { margin-bottom: -40px !important }", "overlaps"),
        (".lk-sentence { position: absolute; inset: 0 }", "is covered"),
    ],
)
def test_each_kind_of_flaw_is_noticed(lab, style, flaw):
    with on_screen(lab.browser, VIEWS["young tree"]()) as view:
        view.page.add_style_tag(content=style)
        assert any(flaw in each for each in flaws(view))
