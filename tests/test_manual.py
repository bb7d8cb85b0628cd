"""The manual's tables of settings are made from the fields: `python -m tests.test_manual`.

A table stands between `<!-- settings of labkit.neat.NEAT -->` and `<!-- end -->`.
"""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

PAGES = sorted((Path(__file__).parents[1] / "docs").glob("*.md"))
TABLE = re.compile(r"(<!-- settings of ([\w.]+) -->\n).*?(<!-- end -->)", re.DOTALL)
BY_GAME = {
    ("labkit.alphazero.AlphaZero", setting)
    for setting in ("margin", "temperature_moves", "opening_moves")
}


def table(name):
    owner = pkgutil.resolve_name(name)
    model = getattr(owner, "Settings", owner)
    rows = ["| setting | default | meaning |", "|---|---|---|"]
    for setting, each in model.described().items():
        default = "" if each.default is inspect.Parameter.empty else f"`{each.default!r}`"
        default = "by game" if (name, setting) in BY_GAME else default
        meaning = each.description + (" Fixed in a fork." if each.fixed else "")
        cells = f"`{setting}`", default.replace("'", '"'), meaning.replace("|", r"\|")
        rows.append(f"| {' | '.join(cells)} |")
    if model.aliases:
        pairs = ", ".join(f"`{alias}` for `{name}`" for alias, name in model.aliases.items())
        rows += ["", f"Older names that still work: {pairs}."]
    return "\n".join(rows) + "\n"


def with_tables(text):
    return TABLE.sub(lambda found: found[1] + table(found[2]) + found[3], text)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_tables_of_settings_are_current(path):
    text = path.read_text("utf-8")
    assert text == with_tables(text), "make them again: python -m tests.test_manual"


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_tables(path.read_text("utf-8")), "utf-8")
