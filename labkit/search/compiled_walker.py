"""Finds the states of leaves in a built-in game, without leaving compiled code.

Nodes keep no states. Playing the path again from the root is quicker than fetching one.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from labkit.core import random
from labkit.core.jit import inlined, kernel
from labkit.core.memory import Array
from labkit.games.compiled import RESULT, TURN, CompiledGame, Position, Positions, copy_words
from labkit.games.dots_and_boxes import DotsAndBoxes
from labkit.games.referee import Referee
from labkit.search.selection import ROLLOUT, ROOT_ROLLOUT, descend, descend_all, gumbel_flag
from labkit.search.tree import NONE, Tree, Trees, finish, remaining, tree_at


class _Work(NamedTuple):
    shape: Array  # the game's constants
    roots: Array  # (trees, words)
    reached: Array  # (trees, words): each leaf's state
    actions: Array  # (trees, num_actions): each leaf's legal actions
    path: Array  # (longest game,)
    stream: Array


@inlined
def _reach(legal: Any, play: Any, work: _Work, tree: Tree, i: int) -> None:
    """Play from the root to the leaf, and note what kind of position it is."""
    leaf, state, actions = tree.leaf, work.reached[i], work.actions[i]
    copy_words(work.roots[i], state)
    if leaf["parent"] != NONE:
        node, depth = leaf["parent"], 0
        while node > tree.head["root"] and depth < len(work.path):
            work.path[depth] = tree.nodes[node]["action"]
            node, depth = tree.nodes[node]["parent"], depth + 1
        for level in range(depth - 1, -1, -1):
            play(work.shape, state, work.path[level])
        legal(work.shape, state, actions)
        leaf["action"] = actions[leaf["slot"]]
        play(work.shape, state, leaf["action"])
    leaf["moves"] = legal(work.shape, state, actions)
    leaf["player"], leaf["value"] = state[TURN], state[RESULT]


@inlined
def _roll_out(rollout: Any, work: _Work, tree: Tree, i: int, purpose: int, step: int) -> None:
    if tree.leaf["moves"]:
        random.start(work.stream, tree.head["seed"], purpose, step)
        state, actions = work.reached[i], work.actions[i]
        tree.leaf["value"] = rollout(work.shape, state, actions, tree.leaf["moves"], work.stream)


@kernel
def _simulate(
    legal: Any,
    play: Any,
    rollout: Any,
    work: _Work,
    trees: Trees,
    records: Array,
    gumbel: bool | None,
) -> int:
    """Whole simulations with rollouts, until `records` (steps, trees) or a tree's edges are full.

    Returns the number of steps made.
    """
    edge_room = trees.edges.shape[1] - work.actions.shape[1]
    for step in range(len(records)):
        full = False
        for i in range(len(trees.heads)):
            tree = tree_at(trees, i)
            records[step, i]["depth"] = 0
            if remaining(tree):
                descend(tree, gumbel)
                if tree.leaf["node"] == NONE:
                    _reach(legal, play, work, tree, i)
                    _roll_out(rollout, work, tree, i, ROLLOUT, tree.head["steps"])
                finish(tree, records[step, i])
                full |= tree.head["edges"] > edge_room
        if full:
            return step + 1
    return len(records)


@kernel
def _reach_all(legal: Any, play: Any, work: _Work, trees: Trees, roots: bool) -> None:
    """Reach each new leaf, and if the leaves are to be `roots`, the old ones too."""
    for i in range(len(trees.heads)):
        tree = tree_at(trees, i)
        if tree.leaf["active"] and (roots or tree.leaf["node"] == NONE):
            _reach(legal, play, work, tree, i)


@kernel
def _roll_out_roots(rollout: Any, work: _Work, trees: Trees, which: Array) -> None:
    for i in which:
        tree = tree_at(trees, i)
        _roll_out(rollout, work, tree, i, ROOT_ROLLOUT, tree.head["turn"])


@kernel
def _list_all(legal: Any, work: _Work, actions: Array) -> None:
    for i in range(len(actions)):
        legal(work.shape, work.roots[i], actions[i])


class CompiledWalker:
    """Walks the trees of a built-in game under a built-in rule."""

    def __init__(self, game: CompiledGame, roots: Sequence[Position]) -> None:
        words = game.pack(roots)
        self._game = game
        self._legal, self._play, self._rollout = game.callbacks
        self._work = _Work(
            game.shape,
            words.copy(),
            words.copy(),
            np.zeros((len(words), game.num_actions), np.int64),
            np.zeros(game.longest, np.int64),
            random.new_stream(),
        )

    @property
    def roots(self) -> Positions:
        """The state at each root."""
        return Positions(self._game, self._work.roots.copy())

    def root_states(self, which: Array) -> Positions:
        """The states at some trees' roots."""
        return Positions(self._game, self._work.roots.take(which, axis=0))

    def simulate(self, trees: Trees, records: Array) -> int:
        """The fast path: many steps with rollouts in one call. Returns how many were made."""
        return _simulate(
            self._legal, self._play, self._rollout, self._work, trees, records, gumbel_flag(trees)
        )

    def descend(self, trees: Trees) -> None:
        """Choose a leaf in each tree."""
        descend_all(trees, gumbel_flag(trees))

    def reach(self, trees: Trees, *, roots: bool) -> None:
        """Find the leaves' states."""
        _reach_all(self._legal, self._play, self._work, trees, roots)

    def states(self, which: Array) -> Positions:
        """The states of some trees' leaves."""
        return Positions(self._game, self._work.reached.take(which, axis=0))

    def legal(self, trees: Trees, which: Array) -> list[list[int]]:
        """Their legal actions."""
        return [self._work.actions[i, : trees.leaves[i]["moves"]].tolist() for i in which]

    def columns(self, trees: Trees, which: Array, limit: int) -> Array:
        """The legal actions as an array (trees, width)."""
        return self._work.actions

    def root_actions(self, trees: Trees, limit: int) -> Array:
        """The same for the roots."""
        actions = np.zeros_like(self._work.actions)
        _list_all(self._legal, self._work, actions)
        return actions

    def leads(self, which: Array) -> Array:
        """Player 0's lead in some trees' leaves, in a game that counts one."""
        game: Any = self._game
        if type(game).lead is not DotsAndBoxes.lead:
            return np.array([*map(Referee(game).lead, self.states(which))])
        leads: Array = game.leads(self._work.reached.take(which, axis=0))
        return leads

    def roll_out(self, trees: Trees, which: Array, *, roots: bool, max_moves: int) -> None:
        """Value new roots by a rollout. Other leaves get theirs in `simulate`."""
        _roll_out_roots(self._rollout, self._work, trees, which)

    def grown(self, trees: Trees) -> None:
        """There is nothing to remember about new nodes."""

    def rooted(self, trees: Trees) -> None:
        """The active leaves have become roots."""
        moved = trees.leaves["active"]
        self._work.roots[moved] = self._work.reached[moved]
