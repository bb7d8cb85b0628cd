"""What a config file can name. Like saved files, configs hold no code and name no import path."""

import inspect
import re
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from labkit.core.errors import InputError, brief, check_keywords, suggest
from labkit.core.files import as_path

# By argument, the things that it can be, each as a package and a name in it.
PARTS = {
    "game": {
        "connect_four": "games.ConnectFour",
        "dots_and_boxes": "games.DotsAndBoxes",
        "gym": "games.GymGame",
        "hex": "games.Hex",
        "openspiel": "games.OpenSpielGame",
        "othello": "games.Othello",
        "pig": "games.Pig",
        "tic_tac_toe": "games.TicTacToe",
    },
    "problem": {
        "cart_pole": "neat.CartPole",
        "gym": "neat.Gym",
        "gymnax": "neat.Gymnax",
        "parity": "neat.FunctionFit.parity",
        "xor": "neat.FunctionFit.xor",
    },
    "lean": {"lean": "prover.Lean"},
    "theorem": {"theorem": "prover.Theorem"},
    "theorems": {"examples": "prover.THEOREMS.copy", "file": "prover.read_theorems"},
    "proposer": {
        "local_model": "prover.LocalModel",
        "served_model": "prover.ServedModel",
        "tactic_sampler": "prover.TacticSampler",
    },
    "model": {
        "eight_puzzle": "modelcheck.EightPuzzle",
        "filter_lock": "modelcheck.filter_lock",
        "maude": "modelcheck.MaudeModel",
        "maze": "modelcheck.Maze",
        "philosophers": "modelcheck.philosophers",
        "queue_lock": "modelcheck.queue_lock",
        "graph": "search.Graph",
    },
    "heuristic": {
        "patterns": "modelcheck.PatternHeuristic.load",
        "values": "modelcheck.read_values",
    },
    "episodes": {"lerobot": "progress.read_lerobot", "meta_world": "progress.meta_world"},
}
_LISTS = {"models": "model", "middle": "model"}  # arguments that list parts
_PATHS = ("path", "folder", "project")  # arguments that are relative to the config


def _check_switches(name: str, function: Any, parameter: inspect.Parameter, value: Any) -> None:
    """YAML's `yes` is no number. Its `no` is a fair 0, unless it might stand for None."""
    fields = getattr(getattr(function, "Settings", None), "model_fields", {})
    hint = str(fields.get(parameter.name, parameter).annotation)
    is_numeric = type(parameter.default) in (int, float) or re.search(r"\b(int|float)\b", hint)
    if not is_numeric or "bool" in hint:
        return
    if any(each is True for each in listed(value)):
        raise InputError(f"{name} takes a number for {parameter.name}, not yes.")
    if value is False and re.search("None|Optional", hint):
        raise InputError(
            f"{name} takes a number for {parameter.name}, not no. For none, write null."
        )


def call(name: str, function: Any, arguments: dict[str, Any]) -> Any:
    """Call a function with arguments from a file."""
    signature = inspect.signature(function)
    known = [n for n, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD]
    if len(known) == len(signature.parameters):
        check_keywords(name, arguments, known)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"{name}: {error}. It takes: {', '.join(known)}.") from None
    for key, parameter in signature.parameters.items():
        _check_switches(name, function, parameter, arguments.get(key))
    return function(**arguments)


def located(path: Any, folder: Path) -> Path:
    """A path in a config that lies in `folder`."""
    return folder / as_path(str(path))


def listed(value: Any) -> list[Any]:
    """The parts in a setting that may list several."""
    return value if isinstance(value, list) else [value]


def build(argument: str, value: Any, folder: Path) -> Any:
    """A part, from its name or its arguments with `use: name`. Other values stay as they are."""
    if argument in _LISTS:
        return [build(_LISTS[argument], each, folder) for each in listed(value)]
    if argument not in PARTS or (argument == "theorem" and isinstance(value, str)):
        return value
    if value is None and argument in ("heuristic", "proposer"):  # so a grid can go without
        return None
    choices, given = PARTS[argument], dict(value) if isinstance(value, dict) else {"use": value}
    name = given.pop("use", argument)
    if not isinstance(name, str) or name not in choices:
        raise InputError(
            f"{argument} needs `use:` and a name, not {brief(name)}. {suggest(str(name), choices)}"
        )
    given |= {key: located(given[key], folder) for key in _PATHS if key in given}
    package, *names = choices[name].split(".")
    return call(name, reduce(getattr, names, import_module(f"labkit.{package}")), given)
