"""Hands the browser plain ES modules, without a bundler."""

import json
from pathlib import Path

STATIC = Path(__file__).parent / "static"


def module(entry: str) -> str:
    """One module that loads `entry`, and whatever that imports from the static folder."""
    sources = {path.name: path.read_text(encoding="utf-8") for path in sorted(STATIC.glob("*.js"))}
    loader = sources.pop("loader.js")
    arguments = f"{json.dumps(sources)}, {json.dumps(entry)}"
    return f"{loader}\nexport default (await load({arguments})).default;\n"
