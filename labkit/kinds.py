"""From a saved file to the run that it holds."""

from __future__ import annotations

import zlib
from importlib import import_module
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

from labkit.core.errors import InputError, LabkitError, suggest
from labkit.core.registry import registered

if TYPE_CHECKING:
    from labkit.core.files import PathLike
    from labkit.core.run import Run

# labkit's algorithms register as a user's do, when their module is imported. Some of these take
# seconds to import, so that waits until a file asks for one.
BUILT_IN = {
    "alpha_beta": "labkit.search",
    "alphazero": "labkit.alphazero",
    "bandit": "labkit.search",
    "best_first": "labkit.search",
    "dqn": "labkit.modelcheck.dqn.run",
    "forest": "labkit.search",
    "mcts": "labkit.search",
    "neat": "labkit.neat",
    "progress": "labkit.progress.run",
    "q_learning": "labkit.modelcheck",
    "rank_learner": "labkit.modelcheck",
    "rmaxts": "labkit.prover",
    "theorem_set": "labkit.prover",
}


def run_class(kind: str) -> type[Run[Any, Any]]:
    """The class of the algorithm called `kind`."""
    if kind in BUILT_IN:
        import_module(BUILT_IN[kind])
    if kind not in registered:
        raise InputError(
            f"This labkit has no algorithm {kind!r}. {suggest(kind, {*BUILT_IN, *registered})} "
            "One of your own is known once its class is defined, under @labkit.register."
        )
    return registered[kind]


def load_run(path: PathLike, code: dict[str, Any], cls: type[Run[Any, Any]] | None = None) -> Any:
    """The run that is saved at `path`, as its kind's class or as `cls`."""
    from labkit.core import files

    saved = files.read(path)
    try:
        return (cls or run_class(saved.data["kind"])).revive(saved, code)
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}") from error.__cause__
    except LabkitError:
        raise
    except (LookupError, TypeError, ValueError, zlib.error, BadZipFile) as error:
        raise InputError(f"{path} does not hold a whole run ({error!r}).") from error
