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
    escaped = re.sub(r"[*_|\[\]]", lambda sign: f"&#{ord(sign[0])};", markup)
    return f"<span>{escaped}</span>"  # a bare <math> would start a block of its own


def _prose(source: str) -> str:
    return _FORMULA.sub(_mathml, source).replace("<details>", '<details markdown="1">')


def _python(code: str) -> str:
    return f"````python\n{code}\n````"


def _output(output: Any) -> str:
    """What a cell gave, other than a picture."""
    data = output.get("data", {})
    if "application/vnd.jupyter.widget-view+json" in data:
        return "*A widget, which only JupyterLab shows.*"
    if "text/latex" in data:  # a formula, or else source code, which also comes as HTML
        return _python(data["text/plain"]) if "text/html" in data else _prose(data["text/latex"])
    if markup := data.get("image/svg+xml") or data.get("text/html"):
        return f"<div>{markup}</div>"
    plain = output.get("text") or data.get("text/plain", "")
    return f'<pre class="printed"><code>{html.escape(plain)}</code></pre>' if plain.strip() else ""


def pages(path: Path) -> Iterator[tuple[str, str | bytes]]:
    """The page and its pictures, each with its place in the site."""
    parts = []
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "markdown":
            parts.append(_prose(cell.source))
            continue
        parts.append(_python(cell.source))
        for output in cell.outputs:
            if picture := output.get("data", {}).get("image/png"):
                name = f"{path.stem}-{len(parts)}.png"
                yield f"notebooks/{name}", base64.b64decode(picture)
                parts.append(f"![What the cell shows]({name})")
            elif output.get("name") != "stderr":
                parts.append(_output(output))
    parts.insert(1, "*The views here are still pictures. In JupyterLab they are live.*")
    yield f"notebooks/{path.stem}.md", "\n\n".join(parts)
