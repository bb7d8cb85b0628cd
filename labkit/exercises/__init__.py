"""Checks for the notebooks' exercises. A check never raises: it says what is still wrong."""

from importlib import import_module
from typing import Any

from labkit.core.errors import InputError, brief, checks_keywords, suggest
from labkit.exercises.answers import UnansweredError, WrongAnswerError, plain
from labkit.exercises.verdict import UNANSWERED, Verdict

__all__ = ["ENDGAME", "check"]

# The moves that lead to the position of the exercise "best line", on a board of 3x3 boxes.
ENDGAME = "g2 d7 d5 e2 c2 f7 a4 c4 f5 b1 a6 g4 b7 f3 f1 e4".split()  # noqa: SIM905

# The exercises in each module. That called "tune c" is judged by its function `check_tune_c`.
_MODULES = {
    "search": ("bonus", "tune c", "puct", "best line", "credit", "extra turn"),
    "alphazero": ("value targets", "policy loss"),
    "neat": ("distance", "no hidden node"),
    "prover": ("back up", "largest count"),
    "modelcheck": ("misplaced", "steps"),
    "progress": ("rewind", "ramp"),
    "classical": ("minimax", "best order", "too bold"),
    "chance": ("one more roll", "bellman"),
    "lab": ("accept", "darts"),
}


@checks_keywords
def check(exercise: str, answer: Any) -> Verdict:
    """Judge `answer` to the exercise of that name."""
    homes = {name: module for module, names in _MODULES.items() for name in names}
    if exercise not in homes:
        raise InputError(f"There is no exercise {brief(exercise)}. {suggest(exercise, homes)}")
    module = import_module(f"{__name__}.{homes[exercise]}")
    judge = getattr(module, f"check_{exercise.replace(' ', '_')}")
    try:
        return Verdict(*judge(plain(answer)))
    except UnansweredError:
        return UNANSWERED
    except WrongAnswerError as error:
        return Verdict(False, str(error))
    except Exception as error:
        return Verdict(False, f"{type(error).__name__}: {error}")
