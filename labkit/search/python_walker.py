"""Finds the states of leaves in Python: for a user's game, an OpenSpiel game or a user's rule."""

import random as python_random
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from labkit.core import interrupts, random
from labkit.core.errors import InputError, brief
from labkit.core.memory import Array
from labkit.games.compiled import is_compiled
from labkit.games.protocol import Action, State
from labkit.games.referee import Referee
from labkit.search.custom import Rule, Terms, apply_rule
from labkit.search.selection import (
    ROLLOUT,
    ROOT_ROLLOUT,
    USER_RULE,
    descend_all,
    gumbel_flag,
    mean_at,
    score,
)
from labkit.search.tree import NONE, Trees


class Place(NamedTuple):
    """A state and its legal actions, which are none once the game is over."""

    state: State
    actions: list[Action]

    @classmethod
    def of(cls, referee: Referee, state: State) -> "Place":
        """Look up the actions."""
        return cls(state, referee.legal(state) if referee.outcome(state) is None else [])

    def after(self, referee: Referee, slot: int) -> "Place":
        """The place that the move in `slot` leads to."""
        if slot >= len(self.actions):
            raise _unsteady(referee, self.state)
        return Place.of(referee, referee.play(self.state, self.actions[slot]))


def _unsteady(referee: Referee, state: State) -> InputError:
    return InputError(
        f"The legal moves of {referee.title} at {brief(state)} are not those that this tree was "
        "built on. Is it another game, or does it use chance or keep state of its own?"
    )


def place_of(referee: Referee, known: dict[int, Place], nodes: Array, node: int) -> Place:
    """A node's place: played from its nearest ancestor in `known`, and then added there."""
    trail = []
    while node not in known:
        trail.append(node)
        node = int(nodes[node]["parent"])
    place = known[node]
    for node in reversed(trail):
        place = place.after(referee, int(nodes[node]["slot"]))
        if len(place.actions) != nodes[node]["moves"]:
            raise _unsteady(referee, place.state)
        known[node] = place
    if len(place.actions) != nodes[node]["moves"]:
        raise _unsteady(referee, place.state)
    return place


def ask_rule(rule: Rule, trees: Trees, i: int, node: int, actions: list[Action]) -> Terms:
    """A user's rule's terms for the moves of one node, at the tree's next step."""
    head, stream = trees.heads[i], random.new_stream()
    depth, above = 0, node
    while above > head["root"]:
        depth, above = depth + 1, trees.nodes[i, above]["parent"]
    random.start(stream, head["seed"], USER_RULE + depth, head["steps"])
    score(trees, i, node)
    parent = mean_at(trees, i, node), int(trees.stats[i, node]["visits"])
    with interrupts.allowed():
        terms = apply_rule(rule, actions, trees.table, parent, float(head["c"]), stream)
    return terms if depth else terms.barring(trees.root_moves["barred"][i, : len(actions)])


def rollout(referee: Referee, place: Place, stream: Array, max_moves: int) -> float:
    """Player 0's outcome after random moves from a place where the game still runs."""
    game, (state, actions) = referee.game, place
    if is_compiled(game):
        words, free = game.pack([state])[0], np.array(actions, np.int64)
        return float(game.kernels[2](game.shape, words, free, len(free), stream))
    generator = python_random.Random(int(stream[0]))
    for move in range(max_moves):
        state = referee.play(state, generator.choice(actions), guard=move == 0)
        if (outcome := referee.outcome(state)) is not None:
            return outcome
        actions = referee.legal(state)
    raise referee.endless(max_moves, state)


def _as_columns(trees: Trees, places: dict[int, Place], limit: int) -> Array:
    columns = np.zeros(trees.root_moves.shape, np.int64)
    for i, (_, actions) in places.items():
        for action in actions:
            if not isinstance(action, int | Integral) or not 0 <= int(action) < limit:
                raise InputError(
                    f"The evaluator's priors have shape ({len(places)}, {limit}), with no "
                    f"column for the action {brief(action)}. Give a column to each action, "
                    "or one {action: prior} for each state."
                )
        columns[i, : len(actions)] = actions
    return columns


class PythonWalker:
    """Walks the trees by calling the user's code. It writes only to the trees' leaves."""

    def __init__(self, referee: Referee, roots: Sequence[State], rule: Rule | None) -> None:
        self._referee, self._rule = referee, rule
        self._roots = [Place.of(referee, state) for state in roots]
        self._reached = list(self._roots)
        self._known: list[dict[int, Place]] = [{} for _ in roots]
        self.choices: list[Terms] = []  # what the rule answered in the latest descent

    @property
    def roots(self) -> list[State]:
        """The state at each root."""
        return [place.state for place in self._roots]

    def root_states(self, which: Array) -> list[State]:
        """The states at some trees' roots."""
        return [self._roots[i].state for i in which]

    def _place(self, trees: Trees, i: int, node: int) -> Place:
        self._known[i][int(trees.heads[i]["root"])] = self._roots[i]
        with interrupts.allowed():
            return place_of(self._referee, self._known[i], trees.nodes[i], node)

    def descend(self, trees: Trees) -> None:
        """Choose a leaf in each tree."""
        if self._rule is None:
            descend_all(trees, gumbel_flag(trees))
            return
        for i, (head, leaf, nodes) in enumerate(
            zip(trees.heads, trees.leaves, trees.nodes, strict=True)
        ):
            node, self.choices = int(head["root"]), []
            leaf["active"] = nodes[node]["moves"] and head["steps"] - head["since"] < head["budget"]
            while leaf["active"] and node != NONE and nodes[node]["moves"]:
                actions = self._place(trees, i, node).actions
                self.choices.append(ask_rule(self._rule, trees, i, node, actions))
                slot, first = self.choices[-1].winner(), nodes[node]["edges"]
                if len(self.choices) == 1:
                    leaf["root_slot"] = slot
                leaf["parent"], leaf["slot"] = node, slot
                node = NONE if first == NONE else int(trees.edges[i, first + slot]["child"])
            leaf["node"], leaf["depth"], leaf["row"] = node, len(self.choices), NONE

    def reach(self, trees: Trees, *, roots: bool) -> None:
        """Find the leaves' states."""
        for i, leaf in enumerate(trees.leaves):
            if leaf["active"] and (roots or leaf["node"] == NONE):
                parent = int(leaf["parent"])
                place = self._roots[i] if parent == NONE else self._place(trees, i, parent)
                with interrupts.allowed():
                    if parent != NONE:
                        place = place.after(self._referee, int(leaf["slot"]))
                    if place.actions:
                        leaf["player"] = self._referee.player(place.state)
                    else:
                        leaf["player"], leaf["value"] = 0, self._referee.outcome(place.state)
                leaf["moves"], self._reached[i] = len(place.actions), place

    def states(self, which: Array) -> list[State]:
        """The states of some trees' leaves."""
        return [self._reached[i].state for i in which]

    def legal(self, trees: Trees, which: Array) -> list[list[Action]]:
        """Their legal actions."""
        return [self._reached[i].actions for i in which]

    def columns(self, trees: Trees, which: Array, limit: int) -> Array:
        """The legal actions as an array (trees, width). Each must be a number below `limit`."""
        return _as_columns(trees, {i: self._reached[i] for i in which}, limit)

    def root_actions(self, trees: Trees, limit: int) -> Array:
        """The same for the roots."""
        return _as_columns(trees, dict(enumerate(self._roots)), limit)

    def leads(self, which: Array) -> Array:
        """Player 0's lead in some trees' leaves."""
        with interrupts.allowed():
            return np.array([self._referee.lead(state) for state in self.states(which)])

    def roll_out(self, trees: Trees, which: Array, *, roots: bool, max_moves: int) -> None:
        """Value leaves by playing on at random."""
        stream = random.new_stream()
        purpose, clock = (ROOT_ROLLOUT, "turn") if roots else (ROLLOUT, "steps")
        for i in which:
            random.start(stream, trees.heads[i]["seed"], purpose, trees.heads[i][clock])
            with interrupts.allowed():
                trees.leaves[i]["value"] = rollout(
                    self._referee, self._reached[i], stream, max_moves
                )

    def grown(self, trees: Trees) -> None:
        """Remember the places of the nodes just added."""
        for i, (head, leaf) in enumerate(zip(trees.heads, trees.leaves, strict=True)):
            if leaf["active"] and trees.nodes[i, leaf["node"]]["born"] == head["steps"]:
                self._known[i][int(leaf["node"])] = self._reached[i]

    def rooted(self, trees: Trees) -> None:
        """The active leaves have become roots, and nodes may have new numbers."""
        for i in np.flatnonzero(trees.leaves["active"]):
            self._roots[i], self._known[i] = self._reached[i], {}
