"""The table from a saved file's kind to its class. Files never name an import path."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from labkit.core.errors import InputError, LabkitError, suggest

if TYPE_CHECKING:
    from labkit.core.files import PathLike
    from labkit.core.run import Run

KINDS = {
    "alphazero": ("labkit.alphazero", "AlphaZero"),
    "bandit": ("labkit.search", "Bandit"),
    "best_first": ("labkit.search", "BestFirst"),
    "dqn": ("labkit.modelcheck", "DQN"),
    "forest": ("labkit.search", "Forest"),
    "mcts": ("labkit.search", "MCTS"),
    "neat": ("labkit.neat", "NEAT"),
    "progress": ("labkit.progress", "ProgressTrainer"),
    "q_learning": ("labkit.modelcheck", "QLearning"),
    "rmaxts": ("labkit.prover", "RMaxTS"),
    "theorem_set": ("labkit.prover", "TheoremSet"),
}


def run_class(kind: str) -> type[Run[Any, Any]]:
    """The class of the algorithm called `kind`."""
    if kind not in KINDS:
        raise InputError(f"This labkit has no algorithm {kind!r}. {suggest(kind, KINDS)}")
    module, name = KINDS[kind]
    found: type[Run[Any, Any]] = getattr(import_module(module), name)
    return found


def check_takes(given: Iterable[str], what: str, takes: Sequence[str]) -> None:
    """Refuse an argument of `load` that this kind of file has no use for."""
    for name in given:
        if name not in takes:
            accepted = suggest(name, takes) if takes else "It needs nothing but the path."
            raise InputError(f"{what} takes no {name}=. {accepted}")


def load(path: PathLike, **code: Any) -> Any:
    """Open a saved run, ready to go on where it stopped.

    Files hold no code. Pass a game, evaluator or rule of your own again, under the name of
    its argument: `load(path, game=my_game)`. A trace in JSON Lines opens too, and a config file
    gives its run or its sweep, from `folder=` if that was named.
    """
    from labkit.core import files

    if files.is_json_lines(path):
        check_takes(code, "A trace", ["game", "state", "partial"])
        return import_module("labkit.search").read_trace(path, **code)
    source = files.as_path(path)
    if source.suffix.lower() in (".yaml", ".yml", ".json") and not files.read_header(source):
        check_takes(code, "A config", ["folder"])
        return import_module("labkit.experiments.config").Config.read(path, **code).results()
    saved = files.read(path)
    try:
        return run_class(saved.data["kind"])._revive(saved, code)
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}") from error.__cause__
    except LabkitError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} does not hold a whole run ({error!r}).") from error
