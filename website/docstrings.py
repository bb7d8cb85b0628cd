"""Our docstrings describe arguments and fields as `name: text`. The site shows those as a list."""

import re
from typing import Any

import griffe

_ENTRY = re.compile(r"^(\w+(?:, \w+)*): ", re.MULTILINE)


def _listed(paragraph: str) -> str:
    return _ENTRY.sub(r"- `\1`: ", paragraph) if _ENTRY.match(paragraph) else paragraph


class EntriesAsLists(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            summary, *paragraphs = obj.docstring.value.split("\n\n")
            obj.docstring.value = "\n\n".join([summary, *map(_listed, paragraphs)])
