"""What a user does to a view, and what they see."""

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

IMPORTS = """
from labkit.games import *
from labkit.search import *
from labkit.views import play, show
"""


def press(view, name):
    view.get_by_role("button", name=name, exact=True).first.click()


def at(view, step):
    expect(view).to_have_attribute("data-step", str(step))


def scrub(view, step):
    view.get_by_label("Timeline").fill(str(step))
    at(view, step)


def attributes(view, selector, name):
    return view.locator(selector).evaluate_all(
        "(all, name) => all.map(e => e.getAttribute(name))", name
    )


def drawn_visits(view):
    nodes, visits = (attributes(view, ".lk-node", name) for name in ("data-node", "data-visits"))
    return {int(node): int(count) for node, count in zip(nodes, visits, strict=True)}
