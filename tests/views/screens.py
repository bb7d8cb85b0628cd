"""A view in a page of its own, as wide as JupyterLab leaves it on a projector, and its flaws."""

import threading
from contextlib import contextmanager
from pathlib import Path

from labkit.views.server import ViewServer

WIDTH = 846  # of a view at 1280x720, with the file browser open
_FLAWS = Path(__file__).with_name("flaws.js").read_text().rstrip().removesuffix(";")


@contextmanager
def on_screen(browser, view, *, dark=False):
    """Yield the locator of a view that is served from this process."""
    server = ViewServer(view)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    size, errors = {"width": 1280, "height": 720}, []
    page = browser.new_page(viewport=size, color_scheme="dark" if dark else "light")
    page.on("pageerror", lambda error: errors.append(error.stack))
    try:
        page.goto(server.url)
        page.add_style_tag(content=f".lk-page .lk-host {{ width: {WIDTH}px; height: 580px }}")
        page.locator(".lk-scene").wait_for()
        yield settled(page.locator(".lk"))
        assert not errors
    finally:
        page.close()
        server.shutdown()
        server.server_close()
        view.close()


def settled(view):
    """Wait until a change of size has been drawn."""
    view.evaluate(
        "async () => { for (const _ of 'frames') await new Promise(requestAnimationFrame) }"
    )
    return view


def flaws(view, least=12):
    """Controls that are covered, and text that overlaps, is clipped or is under `least` pixels."""
    return settled(view).evaluate(f"(view, least) => (\n{_FLAWS}\n)(view, least)", least)
