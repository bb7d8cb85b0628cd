"""Grows one tree or many in lock-step: descend, reach the leaf, evaluate it, back up.

All that can fail (a game, an evaluator, a rule, an allocation) happens before a tree changes, so
an error leaves the trees as they were.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from labkit.core import memory, random
from labkit.core.errors import InputError, brief
from labkit.core.files import Saved
from labkit.core.memory import Array, Log
from labkit.core.workers import Work
from labkit.games import storage
from labkit.games.compiled import CompiledGame, is_compiled
from labkit.games.protocol import State
from labkit.games.referee import Referee
from labkit.search import store
from labkit.search.compiled_walker import CompiledWalker
from labkit.search.custom import Rule, TermLog
from labkit.search.evaluation import Evaluator, evaluate
from labkit.search.python_walker import Place, PythonWalker
from labkit.search.selection import SUMMARY, gumbel_flag, move_roots, summarise
from labkit.search.settings import SearchSettings
from labkit.search.tree import (
    EDGE,
    NODE,
    NONE,
    SIMULATION,
    STATS,
    blend,
    finish_all,
    most_remaining,
    prune,
    sort_new_leaves,
    take_values,
)

_CHUNK = 16_384  # simulations in one compiled call: 10 to 30 ms
_NO_PRIORS = np.zeros((0, 0)), np.zeros((0, 0), np.int64)
_PYTHON_STATE_BYTES = 500


class Root(NamedTuple):
    """A node's time as the root, which began after `step`."""

    step: int
    node: int
    place: Place
    player: int
    moves: Array  # (width,) ROOT_MOVE


class Driver:
    """Trees, and what they are grown from. `plant` or `restore` makes one."""

    def __init__(
        self,
        referee: Referee,
        starts: Sequence[State],
        roots: Sequence[State],
        evaluator: Evaluator | None,
        rule: Rule | None,
    ) -> None:
        if evaluator is not None and not callable(evaluator):
            raise InputError(f"evaluator must be a function of states, not {brief(evaluator)}.")
        game = referee.game
        self.referee, self.starts, self.evaluator, self.rule = referee, starts, evaluator, rule
        self.played: list[Array] = []  # for each move of the roots, the slots; -1 is to stay
        self.terms: TermLog | None = None  # set it to keep a user's rule's answers
        self.walker = self._walker_at(roots)
        self.trees = store.new_trees(
            len(roots), game.num_actions if isinstance(game, CompiledGame) else 1
        )

    def _walker_at(self, roots: Sequence[State]) -> CompiledWalker | PythonWalker:
        if is_compiled(self.referee.game) and self.rule is None:
            return CompiledWalker(self.referee.game, roots)
        return PythonWalker(self.referee, roots, self.rule)

    @classmethod
    def plant(
        cls,
        referee: Referee,
        states: Sequence[State],
        evaluator: Evaluator | None,
        rule: Rule | None,
        settings: SearchSettings,
    ) -> Self:
        """A tree for each state, with its root evaluated."""
        referee.check_order(states[0])
        driver = cls(referee, states, states, evaluator, rule)
        driver.tune(settings)
        leaves = driver.trees.leaves
        leaves["active"], leaves["node"], leaves["parent"] = True, NONE, NONE
        driver._move_roots(keep=True)
        return driver

    def tune(self, settings: SearchSettings) -> None:
        """Search under `settings` from now on."""
        if settings.margin and (self.evaluator is None or not hasattr(self.referee.game, "lead")):
            raise InputError("margin= needs an evaluator, and a game with a lead(state) method.")
        self._max_moves, self._margin = settings.max_moves, settings.margin
        store.tune(self.trees.heads, settings)
        self._count_remaining()

    def _count_remaining(self) -> None:
        self.remaining = most_remaining(self.trees)

    @property
    def root_nodes(self) -> Array:
        """Each tree's root, as a NODE."""
        roots: Array = self.trees.nodes[np.arange(len(self.starts)), self.trees.heads["root"]]
        return roots

    def root_actions(self, limit: int) -> Array:
        """The action (trees, width) in each slot of each root. All are numbers below `limit`."""
        return self.walker.root_actions(self.trees, limit)

    def search(self, simulations: int) -> Work[None]:
        """Make up to `simulations` steps and keep no records, with a yield after each chunk."""
        log = new_log()
        while simulations > 0 and self.remaining > 0:
            simulations -= len(self.simulate(simulations, log))
            log.truncate(0)
            yield

    def reserve(self, steps: int | None, record_bytes: int) -> int:
        """Make room for `steps` more steps in one go, or refuse them. Returns how many they are.

        Growing bit by bit would spend a fifth of a large search on copies and page faults.
        """
        steps = self.remaining if steps is None else min(steps, self.remaining)
        # An evaluator gives every node its edges at once; otherwise about a third get them.
        edges = -(-self.trees.table.shape[1] // (1 if self.evaluator else 3))
        node = NODE.itemsize + STATS.itemsize + edges * EDGE.itemsize
        node += _PYTHON_STATE_BYTES * isinstance(self.walker, PythonWalker)
        size = steps * (len(self.starts) * node + record_bytes)
        memory.require(size, f"A tree of {steps:,} more simulations", "Ask for fewer.")
        self.trees = store.with_room(self.trees, steps, (steps + 6) * edges)
        return steps

    def simulate(self, limit: int, log: Log) -> Array:
        """Make up to `limit` steps, and append their records to `log`, tree by tree."""
        count, width = self.trees.root_moves.shape
        if isinstance(self.walker, CompiledWalker) and self.evaluator is None:
            steps = min(limit, self.remaining, max(_CHUNK // count, 1))
            records = log.room(steps * count).reshape(steps, count)
            self.trees = store.with_room(self.trees, steps, width)
            records = records[: self.walker.simulate(self.trees, records)]
        else:
            records = log.room(count).reshape(1, count)
            self.walker.descend(self.trees)
            priors, columns = self._evaluate(roots=False)
            if self.terms is not None and isinstance(self.walker, PythonWalker):
                self.terms.add(int(self.trees.heads[0]["steps"]) + 1, self.walker.choices)
            finish_all(self.trees, priors, columns, records[0])
            self.walker.grown(self.trees)
        log.keep(records.size)
        self.remaining -= len(records)
        return records

    def _evaluate(self, *, roots: bool) -> tuple[Array, Array]:
        """Reach and value the new leaves, and make room for them. Returns (priors, columns)."""
        walker, leaves = self.walker, self.trees.leaves
        walker.reach(self.trees, roots=roots)
        places = np.empty(len(leaves), np.int64)
        running, over = sort_new_leaves(leaves, places)
        which, ended = places[:running], places[len(places) - over :]
        if self._margin and over:
            blend(leaves, ended, walker.leads(ended), self._margin)
        if isinstance(walker, PythonWalker):
            self.trees = store.with_width(self.trees, int(leaves["moves"].max()))
        width = self.trees.table.shape[1]
        self.trees = trees = store.with_room(self.trees, 1, 2 * width)
        if not len(which):
            return _NO_PRIORS
        if self.evaluator is None:
            walker.roll_out(trees, which, roots=roots, max_moves=self._max_moves)
            return _NO_PRIORS
        priors, values, by_slot = evaluate(
            self.evaluator,
            walker.states(which),
            lambda: walker.legal(trees, which),
            getattr(self.referee.game, "num_actions", None),
        )
        take_values(leaves, which, values)
        if by_slot:
            return priors, np.tile(np.arange(width), (len(leaves), 1))
        return priors, walker.columns(trees, which, priors.shape[1])

    def advance(self, slots: Array, *, keep: bool) -> None:
        """Move each root along a slot, or not where that is -1. `keep` keeps what lies behind."""
        trees, first = self.trees, self.root_nodes["edges"]
        leaves, linked = trees.leaves, np.flatnonzero((slots >= 0) & (first != NONE))
        leaves["active"], leaves["parent"], leaves["slot"] = slots >= 0, trees.heads["root"], slots
        leaves["node"] = NONE
        leaves["node"][linked] = trees.edges["child"][linked, first[linked] + slots[linked]]
        self._move_roots(keep=keep)
        self.played.append(slots.astype(np.int16))

    def _move_roots(self, *, keep: bool) -> None:
        self.trees.leaves["row"] = NONE
        priors, columns = self._evaluate(roots=True)
        trees = self.trees
        move_roots(trees, priors, columns, random.new_stream())
        if not keep:
            prune(trees, np.empty(trees.nodes.shape[1], np.int32), np.empty_like(trees.edges[0]))
        self.walker.rooted(trees)
        self._count_remaining()

    def rewind(self, step: int, stats: Array, roots: list[Root]) -> None:
        """Take a single, unpruned tree back to `step`, given its STATS and its roots up to then."""
        head, root, size = self.trees.heads[0], roots[-1], len(stats)
        nodes, children = self.trees.nodes[0, :size], self.trees.edges["child"][0, : head["edges"]]
        linked = nodes["edges"] != NONE
        children[children >= size] = NONE
        head["edges"] = (nodes["edges"][linked] + nodes["moves"][linked]).max(initial=0)
        head["root"], head["nodes"], head["turn"] = root.node, size, len(roots)
        head["steps"], head["since"] = step, root.step
        self.trees.stats[0, :size] = stats
        self.trees.root_moves[0, : len(root.moves)] = root.moves
        self.walker, self.played = (
            self._walker_at([root.place.state]),
            self.played[: len(roots) - 1],
        )
        if self.terms is not None:
            self.terms.truncate(step)

    def summary(self) -> tuple[Array, Array]:
        """The roots' moves (trees, width) as SUMMARY records, and the slot to play in each."""
        summary = np.zeros(self.trees.root_moves.shape, SUMMARY)
        best = np.empty(len(summary), np.int64)
        summarise(self.trees, summary, best, gumbel_flag(self.trees))
        return summary, best

    def code(self, states_name: str, states: Any) -> dict[str, Any]:
        """What a fork shares, by argument name."""
        code = {"game": self.referee.game, states_name: states}
        given = {"evaluator": self.evaluator, "rule": self.rule}
        return code | {name: value for name, value in given.items() if value is not None}

    def dump(self, states_name: str) -> Saved:
        """The trees, and the way to their roots."""
        game = self.referee.game
        starts = [storage.dump_state(game, state) for state in self.starts]
        stored = {"game": storage.dump_game(game), states_name: None if None in starts else starts}
        needs = [name for name in self.code(states_name, None) if stored.get(name) is None]
        saved = Saved({"game": stored["game"], "starts": stored[states_name], "needs": needs})
        saved.data["moves"] = storage.dump_actions(self.referee.legal(self.starts[0]))
        saved.arrays["played"] = np.array(self.played, np.int16).reshape(-1, len(self.starts))
        store.dump_trees(self.trees, saved)
        return saved

    @classmethod
    def restore(
        cls,
        saved: Saved,
        code: dict[str, Any],
        starts: Sequence[State] | None,
        settings: SearchSettings,
    ) -> Self:
        """What `dump` stored. `starts` are the states, if the caller gave them."""
        referee = Referee(storage.restore_game(saved.data["game"], code.get("game")))
        if saved.data["starts"] is not None:
            stored = [storage.restore_state(referee.game, data) for data in saved.data["starts"]]
            if starts is not None and all(saved.data["starts"]) and list(starts) != stored:
                raise InputError("the run started from another state. Its own is in the file.")
            starts = starts or stored
        played = saved.arrays["played"]
        if starts is None or len(starts) != played.shape[1]:
            raise InputError(f"the run started from {played.shape[1]} states.")
        starts = [referee.start(state) for state in starts]
        places = [Place.of(referee, state) for state in starts]
        if storage.dump_actions(places[0].actions) != saved.data["moves"]:
            raise InputError(
                f"the run was made with another game or state than this {referee.title}: its "
                "first legal moves differ, or come in another order."
            )
        for slots in played.tolist():
            places = [
                p if s < 0 else p.after(referee, s) for p, s in zip(places, slots, strict=True)
            ]
        roots = [place.state for place in places]
        driver = cls(referee, starts, roots, code.get("evaluator"), code.get("rule"))
        driver.played = list(played)
        driver.trees = store.restore_trees(saved, driver.trees.table.shape[1])
        if driver.root_nodes["moves"].tolist() != [len(place.actions) for place in places]:
            raise InputError(
                f"the run was made with another game or state than this {referee.title}."
            )
        driver.tune(settings)
        return driver


def new_log() -> Log:
    """An empty log for `simulate`."""
    return Log(np.zeros(0, SIMULATION))
