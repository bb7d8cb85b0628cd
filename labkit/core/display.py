"""The one lazy hook through which algorithms reach their views."""

from typing import Any

from labkit.core.errors import LabkitError, optional_import


def views(module: str = "") -> Any:
    """The package of views, or one of its modules."""
    name = f"labkit.views.{module}".rstrip(".")
    return optional_import(name, purpose="A view", packages="anywidget ipywidgets matplotlib")


class Viewable:
    """What has a live view."""

    def show(self) -> Any:
        """The live view. Standing last in a cell shows it too."""
        return views().show(self)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        try:
            view = self.show()
        except LabkitError:  # being last in a cell is no reason for an error
            return {"text/plain": repr(self)}
        return view._repr_mimebundle_(**options)
