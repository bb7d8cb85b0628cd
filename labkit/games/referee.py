"""Calls a game's methods, and turns whatever it does wrong into a clear error."""

import copy
import dataclasses
import enum
import sys
from collections.abc import Callable, Set
from numbers import Real
from typing import Any

import numpy as np

from labkit.core.errors import InputError, LabkitError, brief, require_methods
from labkit.core.memory import Array
from labkit.games.compiled import is_compiled
from labkit.games.openspiel import OpenSpielGame, OpenSpielState
from labkit.games.protocol import Action, Game, State, index_of

_METHODS = ("initial", "legal", "play", "player", "outcome")
_ATOMS = (int, float, str, bytes, type(None), enum.Enum, np.number, np.bool_)


def as_game(game: Any) -> Game:
    """`game` itself if it has the five methods; a `pyspiel.Game` comes back wrapped."""
    if (pyspiel := sys.modules.get("pyspiel")) and isinstance(game, pyspiel.Game):
        return OpenSpielGame(game)
    require_methods(game, "game", _METHODS)
    checked: Game = game
    return checked


def _is_frozen(value: Any) -> bool:
    """Whether nothing inside `value` can be changed."""
    if isinstance(value, tuple | frozenset):
        return all(map(_is_frozen, value))
    if dataclasses.is_dataclass(value) and value.__dataclass_params__.frozen:  # type: ignore[union-attr]
        return all(_is_frozen(getattr(value, each.name)) for each in dataclasses.fields(value))
    return isinstance(value, _ATOMS)


def _differs(before: Any, after: Any, seen: set[int]) -> bool:
    """Whether a deep copy has drifted from its original. Filling an empty cache doesn't count."""
    if before is after or before is None or id(before) in seen:
        return False
    if isinstance(before, (*_ATOMS, Set, bytearray)):
        return bool(before != after)
    seen.add(id(before))
    if isinstance(before, np.ndarray):
        return before.tobytes() != np.asarray(after).tobytes()
    if isinstance(before, list | tuple):
        return len(before) != len(after) or any(
            _differs(old, new, seen) for old, new in zip(before, after, strict=True)
        )
    if isinstance(before, dict):
        return len(before) != len(after) or _differs([*before.values()], [*after.values()], set())
    names = [*getattr(before, "__dict__", ()), *getattr(before, "__slots__", ())]
    return any(_differs(getattr(before, n, None), getattr(after, n, None), seen) for n in names)


class Referee:
    """Stands between labkit's Python code and a game. Its `player` and `outcome` can be trusted."""

    def __init__(self, game: Any) -> None:
        self.game = as_game(game)
        self.title = type(self.game).__name__
        self._trusted = is_compiled(self.game) or type(self.game) is OpenSpielGame

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            result = getattr(self.game, method)(*arguments)
            lazy = method == "legal" and not isinstance(result, list | tuple | Set)
            return list(result) if lazy else result
        except LabkitError:
            raise
        except Exception as error:
            call = f"{self.title}.{method}({', '.join(map(brief, arguments))})"
            raise InputError(f"{call} raised {type(error).__name__}: {error}") from error

    def _hashable(self, state: State, source: str) -> State:
        try:
            if not self._trusted:
                hash(state)
        except TypeError:
            raise InputError(
                f"{source} is {brief(state)}, which can be changed in place. States must be "
                "immutable and hashable: use tuples for lists, or a frozen dataclass."
            ) from None
        if state is None:
            raise InputError(f"{source} is None. Return a new state; don't mutate the old one.")
        return state

    def start(self, state: State = None) -> State:
        """`state` once it is checked, or the initial one."""
        if state is None:
            return self._hashable(self._call("initial"), f"The state from {self.title}.initial")
        if isinstance(self.game, OpenSpielGame) and not isinstance(state, OpenSpielState):
            if not hasattr(state, "get_game") or str(state.get_game()) != str(self.game.raw):
                raise InputError(f"{brief(state)} is not a state of {self.game!r}.")
            return OpenSpielState(state.clone())
        return self._hashable(state, "The state")

    def running(self, state: State, purpose: str) -> State:
        """Like `start`, for a game that must not be over."""
        state = self.start(state)
        if (outcome := self.outcome(state)) is not None:
            raise InputError(
                f"The game is already over (outcome {outcome:g}), so there is no move to "
                f"{purpose}. Start from an earlier state."
            )
        return state

    def legal(self, state: State) -> list[Action]:
        """The actions in a game that is still running, always in the same order."""
        found = self._call("legal", state)
        actions = sorted(found, key=repr) if isinstance(found, Set) else list(found)
        if self._trusted:
            return actions
        if not actions:
            raise InputError(
                f"{self.title} has no legal move in {brief(state)}, yet its outcome is None. "
                "Give that state an outcome, or a move that passes."
            )
        try:
            distinct = len(set(actions)) == len(actions)
        except TypeError:
            distinct = False
        if not distinct:
            raise InputError(
                f"{self.title}.legal({brief(state)}) gave {brief(actions)}. "
                "Actions must be hashable, and listed once each."
            )
        return actions

    def check_order(self, state: State) -> None:
        """Trees know a move by its place in the list, so refuse a game that shuffles that."""
        if not self._trusted and any(self.legal(state) != self.legal(state) for _ in range(12)):
            raise InputError(
                f"{self.title}.legal({brief(state)}) changes from call to call. It must always "
                "give the same moves in the same order."
            )

    def play(self, state: State, action: Action, *, guard: bool = True) -> State:
        """The state after a legal action. `guard` catches a game that mutates `state`."""
        lent = state
        if guard and not self._trusted and not _is_frozen(state):
            lent = self._lend(state)
        after = self._call("play", lent, action)
        if _differs(state, lent, set()):
            raise InputError(
                f"{self.title}.play changed the state that it was given (action {brief(action)}). "
                "It must not mutate a state: copy it, change the copy, and return that."
            )
        return self._hashable(after, f"The state from {self.title}.play")

    def _lend(self, state: State) -> State:
        try:
            return copy.deepcopy(state, {id(self.game): self.game})
        except (TypeError, RecursionError):  # it can't be copied, so it can't be checked
            return state

    def move(self, state: State, action: Action) -> State:
        """The state after an action from outside, which may be illegal."""
        legal = self.legal(state) if self.outcome(state) is None else []
        return self.play(state, legal[index_of(action, legal, self.namer(state))])

    def player(self, state: State) -> int:
        """Who is to move."""
        player = self._call("player", state)
        if not isinstance(player, Real | np.bool_) or player not in (0, 1):
            raise InputError(
                f"{self.title}.player({brief(state)}) gave {brief(player)}. It must be 0 or 1."
            )
        return int(player == 1)

    def outcome(self, state: State) -> float | None:
        """None, or player 0's result."""
        outcome = self._call("outcome", state)
        if outcome is None:
            return None
        if (
            isinstance(outcome, bool)
            or not isinstance(outcome, Real)
            or not abs(float(outcome)) <= 1
        ):
            raise InputError(
                f"{self.title}.outcome({brief(state)}) gave {brief(outcome)}. It must be None "
                "while the game runs, then player 0's result from -1 to 1."
            )
        return float(outcome)

    def lead(self, state: State) -> float:
        """Player 0's lead in a finished game."""
        lead = self._call("lead", state)
        if not isinstance(lead, Real) or not abs(float(lead)) <= 1:
            raise InputError(
                f"{self.title}.lead({brief(state)}) gave {brief(lead)}. It must be player 0's "
                "lead, from -1 to 1."
            )
        return float(lead)

    def encode(self, state: State) -> Array:
        """A state as an array of finite numbers."""
        given = self._call("encode", state)
        try:
            encoded = np.asarray(given, np.float32)
        except (TypeError, ValueError):
            encoded = np.zeros(0, np.float32)
        if not encoded.ndim or not encoded.size or not np.isfinite(encoded).all():
            raise InputError(
                f"{self.title}.encode({brief(state)}) gave {brief(given)}. It must be an array "
                "of finite numbers, with the same shape for every state."
            )
        return encoded

    def namer(self, state: State) -> Callable[[Action], str]:
        """A function that names the moves of `state`."""
        game = self.game
        if isinstance(game, OpenSpielGame):
            return lambda action: game.move_name(state, action)
        if hasattr(game, "action_name"):
            return lambda action: str(self._call("action_name", action))
        return str

    def names(self, state: State) -> dict[Action, str]:
        """The name of each legal move."""
        legal = self.legal(state) if self.outcome(state) is None else []
        return dict(zip(legal, map(self.namer(state), legal), strict=True))

    def draw(self, state: State) -> Any:
        """Whatever the game draws, or else the state as text."""
        return self._call("draw", state) if hasattr(self.game, "draw") else str(state)

    def endless(self, moves: int, state: State) -> InputError:
        """The error for a game that goes on and on."""
        return InputError(
            f"A game of {self.title} had not ended after {moves:,} moves, at {brief(state)}. "
            "If positions can repeat, count moves in the state and call a draw. If games are "
            "really this long, raise max_moves."
        )
