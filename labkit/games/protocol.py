"""What a game and a player are."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from labkit.core.errors import InputError, brief

State: TypeAlias = Any  # immutable and hashable
Action: TypeAlias = Any  # hashable

MAX_MOVES = 20_000  # a game that lasts longer is taken to be endless


class Game(Protocol):
    """Any object with these five methods is a game.

    It may add `draw(state)` and `action_name(action)` for the views, and `encode(state)` and
    `num_actions` for networks.
    """

    def initial(self) -> State:
        """The state before the first move."""

    def legal(self, state: State, /) -> Iterable[Action]:
        """The actions open to the player to move."""

    def play(self, state: State, action: Action, /) -> State:
        """The state after `action`, leaving `state` as it was."""

    def player(self, state: State, /) -> int:
        """Who is to move: 0 or 1."""

    def outcome(self, state: State, /) -> float | None:
        """None while the game runs, then player 0's result, from -1 to 1."""


class Player(Protocol):
    """Any object that chooses moves.

    For matches it may add `reseeded(seed)`, a copy with other random choices, and
    `choose_many(states)`, a move in each of many games at once.
    """

    def choose(self, state: State, /) -> Action:
        """A legal action."""


def index_of(action: Action, legal: Sequence[Action], name: Callable[[Action], str] = str) -> int:
    """The place of `action` among the legal ones, or an error that lists them."""
    if not legal:
        raise InputError(f"{brief(action)} cannot be played: the game is over.")
    try:
        return legal.index(action)
    except ValueError:
        meant = [each for each in legal if isinstance(action, str) and name(each) == action]
        hint = f" The move named {action} is action {meant[0]!r}." if meant else ""
        raise InputError(
            f"{brief(action)} is not a legal move here. Legal: {brief(list(legal))}.{hint}"
        ) from None


def named(move: Action, names: Mapping[Action, str]) -> Action:
    """The legal action that `move` is, or is the name of."""
    actions = list(names)
    meant = [a for a in actions if isinstance(move, str) and move not in names and names[a] == move]
    return meant[0] if meant else actions[index_of(move, actions)]
