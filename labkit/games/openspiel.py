"""OpenSpiel's deterministic games of perfect information, as labkit games."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from labkit.core.errors import InputError, brief, optional_import, suggest
from labkit.core.memory import Array
from labkit.games.protocol import index_of


def _pyspiel() -> Any:
    return optional_import("pyspiel", purpose="An OpenSpiel game", packages="open-spiel")


class OpenSpielState:
    """An immutable wrapper. `raw` is OpenSpiel's own state: read it, but don't change it.

    Two states are equal if they print alike and have the same mover, move number and returns.
    """

    def __init__(self, raw: Any) -> None:
        self.raw = raw

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        raw = self.raw
        return str(raw), raw.current_player(), raw.move_number(), *raw.returns()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OpenSpielState) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return str(self.raw)


def _objections(game: Any) -> list[str]:
    kind, players = game.get_type(), game.num_players()
    checks = {
        "has chance events": kind.chance_mode.name != "DETERMINISTIC",
        "has hidden information": kind.information.name == "IMPERFECT_INFORMATION",
        "is not played in turns": kind.dynamics.name != "SEQUENTIAL",
        f"has {players} players": players > 2,
        "is not zero-sum": players == 2 and kind.utility.name not in ("ZERO_SUM", "CONSTANT_SUM"),
        "has no bounds on its returns": not 0 < game.max_utility() - game.min_utility() < math.inf,
    }
    return [objection for objection, holds in checks.items() if holds]


class OpenSpielGame:
    """A game by its OpenSpiel name, such as "hex(board_size=5)", or a loaded `pyspiel.Game`.

    Player 0's return is rescaled from the game's own range to [-1, 1].
    """

    def __init__(self, game: Any) -> None:
        self.raw = self._load(game) if isinstance(game, str) else game
        if not isinstance(self.raw, _pyspiel().Game):
            raise InputError(f"Expected an OpenSpiel game or its name, not {brief(game)}.")
        if objections := _objections(self.raw):
            raise InputError(
                f"OpenSpiel's {self.raw.get_type().short_name} {' and '.join(objections)}. labkit "
                "takes deterministic games of perfect information, played in turns by one "
                "player or by two opponents."
            )
        self.num_actions: int = self.raw.num_distinct_actions()
        self._start = self.raw.new_initial_state()

    @staticmethod
    def _load(name: str) -> Any:
        pyspiel, short = _pyspiel(), name.partition("(")[0]
        if short not in pyspiel.registered_names():
            hint = suggest(short, pyspiel.registered_names()).partition("Accepted")[0]
            raise InputError(
                f"OpenSpiel has no game {short!r}. {hint}pyspiel.registered_names() lists them."
            )
        try:
            return pyspiel.load_game(name)
        except (pyspiel.SpielError, ValueError, IndexError) as error:
            raise InputError(f"OpenSpiel could not load {name!r}: {error}") from error

    def __repr__(self) -> str:
        return f"OpenSpielGame({str(self.raw)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OpenSpielGame) and str(self.raw) == str(other.raw)

    def __hash__(self) -> int:
        return hash(str(self.raw))

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenSpielGame, (self.raw,)

    def initial(self) -> OpenSpielState:
        """The state before the first move."""
        return OpenSpielState(self._start.clone())

    def legal(self, state: OpenSpielState) -> list[int]:
        """The legal actions, in rising order."""
        actions: list[int] = state.raw.legal_actions()
        return actions

    def play(self, state: OpenSpielState, action: int) -> OpenSpielState:
        """The state after `action`, which must be legal."""
        legal = self.legal(state)
        return OpenSpielState(state.raw.child(legal[index_of(action, legal)]))

    def player(self, state: OpenSpielState) -> int:
        """Who is to move; 0 once the game is over."""
        return max(int(state.raw.current_player()), 0)

    def outcome(self, state: OpenSpielState) -> float | None:
        """None while the game runs, then player 0's rescaled return."""
        if not state.raw.is_terminal():
            return None
        low, high = self.raw.min_utility(), self.raw.max_utility()
        return min(1.0, max(-1.0, float(2 * (state.raw.returns()[0] - low) / (high - low) - 1)))

    def encode(self, state: OpenSpielState) -> Array:
        """OpenSpiel's observation, and one more plane or number that holds the player to move."""
        if not self.raw.get_type().provides_observation_tensor:
            raise InputError(f"{self!r} has no observation tensor, which a network needs.")
        player, shape = self.player(state), self.raw.observation_tensor_shape()
        seen = state.raw.observation_tensor(player)
        shape = (-1, *shape[1:]) if len(shape) == 3 else (-1,)
        return np.array(seen + [player] * math.prod(shape[1:]), np.float32).reshape(shape)

    def move_name(self, state: OpenSpielState, action: int) -> str:
        """OpenSpiel's name for a move, which depends on the state."""
        return str(state.raw.action_to_string(action))
