"""A debugger for search and learning algorithms that lives in JupyterLab."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labkit.core import display
from labkit.core.errors import LabkitError, optional_import
from labkit.core.registry import register

if TYPE_CHECKING:
    from labkit.core.run import Run
    from labkit.core.settings import Settings, setting
    from labkit.experiments.sweeps import sweep
    from labkit.loading import load

__version__ = "0.1.0"
__all__ = ["LabkitError", "Run", "Settings", "load", "register", "setting", "sweep"]

# What is slow to import waits for its first use.
_HOMES = {
    "Run": "core.run",
    "Settings": "core.settings",
    "setting": "core.settings",
    "load": "loading",
    "sweep": "experiments.sweeps",
}
_PACKAGES = "alphazero", "games", "modelcheck", "neat", "progress", "prover", "search", "views"


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"labkit.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"labkit.{name}")
    raise AttributeError(f"module 'labkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]


def _show(thing: object) -> Any:
    packages = "anywidget IPython ipywidgets matplotlib"
    return optional_import("labkit.views", purpose="A view", packages=packages).show(thing)


display.make_view = _show
