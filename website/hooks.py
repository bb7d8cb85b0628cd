"""MkDocs calls these. They add the pages that are not in docs/, and point links at them."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

from website import notebooks, searches

ROOT = Path(__file__).parents[1]
PACKAGES = "games search alphazero neat prover modelcheck progress views exercises".split()  # noqa: SIM905
MODULES = ["labkit", *(f"labkit.{name}" for name in PACKAGES)]
_LINK_TO_SOURCE = re.compile(r"\]\(\.\./(labkit/[^)]+)\)")
_LINK_TO_NOTEBOOK = re.compile(r"\]\((?:\.\./)?([\w/]+)\.ipynb\)")


def _course() -> list[str]:
    """The notebooks' names, in the order in which the course lists them."""
    text = (ROOT / "docs/course.md").read_text("utf-8")
    return [Path(link).name for link in _LINK_TO_NOTEBOOK.findall(text)]


def _api(module: str) -> str:
    entries = (f"::: {module}.{name}" for name in import_module(module).__all__)
    return "\n\n".join([f"# {module}", import_module(module).__doc__ or "", *entries])


def _pages() -> Iterator[tuple[str, str | bytes]]:
    """Each generated file's place in the site, and its content."""
    yield "index.md", (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")
    yield "site.css", (ROOT / "website/site.css").read_bytes()
    yield from searches.pages()
    for name in _course():
        yield from notebooks.pages(ROOT / "build/notebooks" / f"{name}.ipynb")
    for module in MODULES:
        yield f"api/{module}.md", _api(module)
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    for cited in set(_LINK_TO_SOURCE.findall(manual)):
        code = (ROOT / cited).read_text("utf-8")
        yield f"source/{cited}.md", f"# {cited}\n\n````python\n{code}````\n"


def on_config(config: Any) -> None:
    config.nav += [
        {"Notebooks": [f"notebooks/{name}.md" for name in _course()]},
        {"API": [f"api/{module}.md" for module in MODULES]},
    ]


def on_files(files: Files, config: Any) -> None:
    for place, content in _pages():
        files.append(File.generated(config, place, content=content))


def on_page_markdown(markdown: str, **_: Any) -> str:
    markdown = _LINK_TO_SOURCE.sub(r"](source/\1.md)", markdown)
    return _LINK_TO_NOTEBOOK.sub(r"](\1.md)", markdown).replace("](../docs/", "](../")
