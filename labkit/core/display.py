"""The one lazy hook through which algorithms reach their views."""

from typing import Any

from labkit.core.errors import optional_import


def show(thing: object) -> Any:
    """The live view of `thing`."""
    views = optional_import(
        "labkit.views", purpose="A view", packages="anywidget ipywidgets matplotlib"
    )
    return views.show(thing)
