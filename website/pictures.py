"""Makes the manual's pictures from its own examples: `python -m website.pictures [PAGE ...]`.

A picture that follows a block of Python is a screenshot of that block's last line.
"""

import ast
import contextlib
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

import labkit
from labkit.games import ConnectFour
from labkit.search import MCTS
from labkit.views import View
from tests.lab import find_chromium
from tests.search import recipes
from tests.views.screens import on_screen

DOCS = Path(__file__).parents[1] / "docs"
_BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n!\[[^]]*\]\((pictures/[\w-]+\.png)\))?", re.DOTALL)


def _shown(page: Path) -> Iterator[tuple[str, Any]]:
    """Each picture's file, and the thing that it shows."""
    text = page.read_text("utf-8")
    if page.stem == "traces":
        Path("search.jsonl").write_text(text.split("```json\n")[1].partition("```")[0])
        yield "pictures/traces.png", labkit.load("search.jsonl")
    names, blocks = recipes.given(), _BLOCK.findall(text)
    while blocks and not blocks[-1][1]:
        blocks.pop()
    for code, picture in blocks:
        statements = ast.parse(code).body
        last = statements.pop() if picture else None
        exec(ast.unparse(ast.Module(statements, [])), names)
        if last:
            yield picture, eval(ast.unparse(last), names)


def _animate_a_search() -> None:
    game = ConnectFour()
    view = MCTS(game, game.after(*"dadad")).run(400).show()
    steps = sorted({round(400 ** (frame / 39)) for frame in range(40)})
    view.animate(DOCS / "pictures/search.gif", steps=steps, fps=2, dpi=72)


def main() -> None:
    pages = [DOCS / f"{name}.md" for name in sys.argv[1:]] or sorted(DOCS.glob("*.md"))
    if DOCS / "course.md" in pages:
        _animate_a_search()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), sync_playwright() as p:
        shutil.copy(DOCS / "xor.config", folder)
        browser = p.chromium.launch(executable_path=find_chromium())
        for page in pages:
            for picture, thing in _shown(page):
                with on_screen(browser, thing if isinstance(thing, View) else thing.show()) as view:
                    view.page.wait_for_timeout(1500)  # for what arrives after the first frame
                    view.screenshot(path=DOCS / picture)


if __name__ == "__main__":
    main()
