"""A notebook that has been run, as a page with the pictures of its views."""

import base64
import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from latex2mathml.converter import convert

_FORMULA = re.compile(r"(\$\$?)(.+?)\1", re.DOTALL)


def _mathml(formula: re.Match[str]) -> str:
    """Browsers draw MathML with no script. Markdown must not see its stars and underscores."""
    markup = convert(formula[2], display="block" if formula[1] == "$$" else "inline")
    return re.sub(r"[*_|\[\]]", lambda sign: f"&#{ord(sign[0])};", markup)


def _prose(source: str) -> str:
    return _FORMULA.sub(_mathml, source).replace("<details>", '<details markdown="1">')


def _text(output: Any) -> str:
    data = output.get("data", {})
    if shown := data.get("text/markdown") or data.get("image/svg+xml") or data.get("text/html"):
        return f"<div>{shown}</div>" if "text/markdown" not in data else str(shown)
    plain = output.get("text") or data.get("text/plain", "")
    return f"<pre><code>{html.escape(plain)}</code></pre>" if plain.strip() else ""


def pages(path: Path) -> Iterator[tuple[str, str | bytes]]:
    """The page and its pictures, each with its place in the site."""
    parts = []
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "markdown":
            parts.append(_prose(cell.source))
            continue
        parts.append(f"````python\n{cell.source}\n````")
        for output in cell.outputs:
            if picture := output.get("data", {}).get("image/png"):
                name = f"{path.stem}-{len(parts)}.png"
                yield f"notebooks/{name}", base64.b64decode(picture)
                parts.append(f"![What the cell shows]({name})")
            elif output.get("name") != "stderr":
                parts.append(_text(output))
    parts.insert(1, "*The views here are still pictures. In JupyterLab they are live.*")
    yield f"notebooks/{path.stem}.md", "\n\n".join(parts)
