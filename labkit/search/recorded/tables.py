"""Searches that have no nodes, only tables keyed by state and action."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from labkit.core.errors import InputError, checks_keywords
from labkit.games.protocol import Action, State
from labkit.search.recorded.accessor import plain


@dataclass(frozen=True)
class _Tables:
    visits: Mapping[Any, Any]
    values: Mapping[Any, Any]
    priors: Mapping[Any, Any] | None
    key: Callable[[State], Hashable]
    moves: Callable[[Any], Iterable[Action]]
    play: Callable[[State, Action], State]


class _Edge:
    """A move from a state, which stands in for the node that it leads to."""

    def __init__(self, tables: _Tables, parent: "_Edge | None", action_or_state: Any) -> None:
        self._tables, self._parent, self._given = tables, parent, action_or_state

    @cached_property
    def state(self) -> State:
        parent = self._parent
        return self._given if parent is None else self._tables.play(parent.state, self._given)

    @cached_property
    def state_key(self) -> Hashable:
        return self._tables.key(self.state)

    @property
    def key(self) -> Hashable:
        return (self._parent.state_key, self._given) if self._parent else (self.state_key,)

    @property
    def children(self) -> dict[Action, "_Edge"]:
        moves = map(plain, self._tables.moves(self.state_key))
        return {action: _Edge(self._tables, self, action) for action in moves}

    @property
    def visits(self) -> Any:
        if self._parent is None:
            return sum(child.visits for child in self.children.values())
        return self._tables.visits.get(self.key, 0)

    @property
    def value(self) -> Any:
        return self._tables.values[self.key]

    @property
    def prior(self) -> Any:
        assert self._parent and self._tables.priors is not None
        return self._tables.priors[self._parent.state_key][self._given]


@checks_keywords
def from_tables(
    *,
    visits: Mapping[Any, Any],
    means: Mapping[Any, Any] | None = None,
    totals: Mapping[Any, Any] | None = None,
    priors: Mapping[Any, Any] | None = None,
    key: Callable[[State], Hashable] = lambda state: state,
    moves: Callable[[Any], Iterable[Action]],
    play: Callable[[State, Action], State],
) -> dict[str, Any]:
    """The arguments of `Recorder.watch` for a method whose first argument is the root's state.

    visits: by (key, action).
    means, totals: one of the two, by (key, action), for the player who makes the move.
    priors: by key, and then by action.
    key: a function from a state to its key.
    moves: a function from a key to its moves, or to none if it is not expanded.
    play: a function from a state and an action to the next state, in the form that `key` takes.

    The nodes that the recorder then sees have the attribute `state`.
    """
    values = totals if means is None else means
    if values is None or (means is not None and totals is not None):
        raise InputError("from_tables takes means= or totals=, and not both.")
    tables = _Tables(visits, values, priors, key, moves, play)
    return {
        "root": lambda state, *_, **__: _Edge(tables, None, state),
        "key": "key",
        "total" if means is None else "mean": "value",
        **({} if priors is None else {"prior": "prior"}),
    }
