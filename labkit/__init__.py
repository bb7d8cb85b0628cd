"""A debugger for search and learning algorithms that lives in JupyterLab."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labkit.core.errors import LabkitError
from labkit.core.kinds import load

if TYPE_CHECKING:
    from labkit.core.run import Run
    from labkit.experiments.sweeps import sweep

__version__ = "0.1.0"
__all__ = ["LabkitError", "Run", "load", "sweep"]


def __getattr__(name: str) -> Any:
    """Import what is heavy on first use."""
    if name == "Run":
        return import_module("labkit.core.run").Run
    if name == "sweep":
        return import_module("labkit.experiments.sweeps").sweep
    if name in (
        "alphazero",
        "games",
        "modelcheck",
        "neat",
        "progress",
        "prover",
        "search",
        "views",
    ):
        return import_module(f"labkit.{name}")
    raise AttributeError(f"module 'labkit' has no attribute {name!r}")
