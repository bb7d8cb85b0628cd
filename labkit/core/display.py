"""The one lazy hook through which algorithms reach their views."""

from typing import Any

from labkit.core.errors import LabkitError, optional_import


def views(module: str = "") -> Any:
    """The package of views, or one of its modules."""
    name = f"labkit.views.{module}".rstrip(".")
    return optional_import(name, purpose="A view", packages="anywidget ipywidgets matplotlib")


def show(thing: object) -> Any:
    """The live view of `thing`."""
    return views().show(thing)


def bundle(thing: Any, options: dict[str, Any]) -> Any:
    """What a notebook displays for something that has `show()`."""
    try:
        view = thing.show()
    except LabkitError:  # being last in a cell is no reason for an error
        return {"text/plain": repr(thing)}
    return view._repr_mimebundle_(**options)
