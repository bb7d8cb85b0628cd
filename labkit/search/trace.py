"""The interface through which any search is read after the fact."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from labkit.core.display import Viewable
from labkit.core.errors import InputError, brief, whole_number
from labkit.core.files import PathLike
from labkit.core.lock import TurnLock
from labkit.core.memory import Array
from labkit.games.protocol import Action, State
from labkit.games.referee import Referee
from labkit.search import breakpoints
from labkit.search.breakpoints import Condition, Moment
from labkit.search.choice import Choice

if TYPE_CHECKING:
    from labkit.search.mcts import MCTS
    from labkit.search.recorded.recording import Recording


def read_only(column: Array) -> Array:
    """A view of `column` that cannot be written to."""
    column = column.view()
    column.flags.writeable = False
    return column


class Scale(NamedTuple):
    """The worth of the worst result and of the best, in a search's own units."""

    low: float = -1.0
    high: float = 1.0

    def for_player(self, value: Any, player: Any) -> Any:
        """Player 0's `value` as `player` sees it, and so also the other way round."""
        return value * (1 - 2 * player) + player * (self.low + self.high)

    def unit(self, value: Any) -> Any:
        """`value` on the scale from -1 to 1."""
        return (2 * value - self.low - self.high) / (self.high - self.low)


@dataclass(frozen=True, eq=False)
class Tree:
    """A search's nodes after one step, as read-only columns in the order of their birth."""

    step: int
    root: int
    parent: Array  # -1 for node 0
    visits: Array
    total: Array  # the sum of the values backed up through a node, for player 0
    value: Array  # a node's own evaluation, or its outcome, for player 0
    player: Array  # who is to move
    moves: Array  # how many moves are legal; 0 where the game is over, and -1 if not known
    trace: Trace = field(repr=False)

    def __len__(self) -> int:
        return len(self.visits)

    def children(self, node: int | None = None) -> dict[Action, int]:
        """The moves tried so far at a node, by default the root, and the nodes they lead to."""
        size = len(self.visits)
        node = self.root if node is None else whole_number("node", node, 0, size - 1)
        return {a: child for a, child in self.trace.children(node).items() if child < size}

    def mean(self, node: int) -> float:
        """A node's mean value for player 0; before any visit, its own evaluation."""
        visits = self.visits[node]
        return float(self.total[node] / visits if visits else self.value[node])

    def __repr__(self) -> str:
        return f"<Tree of {len(self):,} nodes after step {self.step:,}>"


class RootCurves(NamedTuple):
    """How the moves of one root fared, at some steps."""

    steps: Array  # (points,)
    actions: list[Action]
    visits: Array  # (points, actions)
    values: Array  # (points, actions): the mean for the root's mover; NaN while untried


class Outline(NamedTuple):
    """Every step in brief, as columns (steps,)."""

    leaf: Array
    depth: Array
    overtaken: Array  # whether the root's most visited move is another than before


class Trace(Viewable, ABC):
    """A search that can be rewound. It is live: it grows as its search does."""

    unit = "simulation"  # what one step is called
    lock: TurnLock  # hold it to read several things from the same step
    run: MCTS | None = None  # the search, if it is labkit's own
    referee: Referee | None = None  # if the game is known

    @property
    def scale(self) -> Scale:
        """The range of its values."""
        return Scale()

    @property
    def caveats(self) -> list[str]:
        """What is guessed or unknown about the search, in sentences."""
        return []

    @property
    def has_history(self) -> bool:
        """False if only the final tree is known, which is then step 0."""
        return True

    @property
    @abstractmethod
    def steps(self) -> int:
        """The number of steps recorded."""

    @abstractmethod
    def tree(self, step: int | None = None) -> Tree:
        """The tree after `step`, by default the latest."""

    @abstractmethod
    def path(self, step: int) -> list[int]:
        """The nodes that `step` passed, from root to leaf."""

    @abstractmethod
    def explain(self, step: int) -> list[Choice]:
        """The choices that `step` made, from root to leaf."""

    @abstractmethod
    def consider(self, node: int, step: int) -> Choice | None:
        """The choice that `step` made at `node`, or would have made had it come there.

        None if the node had no moves or did not yet exist. `step` may be the one still to come.
        """

    def root_curves(self, step: int | None = None, points: int = 200) -> RootCurves:
        """The whole life of the root that was in place after `step`."""
        raise InputError("Only a search in a game has curves of the root's moves.")

    @abstractmethod
    def outline(self) -> Outline:
        """All steps at once, for breakpoints."""

    @abstractmethod
    def action(self, node: int) -> Action:
        """The move that leads to a node."""

    @abstractmethod
    def lineage(self, node: int) -> list[int]:
        """The nodes from node 0 down to `node`."""

    @abstractmethod
    def children(self, node: int) -> dict[Action, int]:
        """Every child that a node has had so far."""

    @abstractmethod
    def state(self, node: int) -> State:
        """A node's state."""

    @abstractmethod
    def names(self, node: int) -> dict[Action, str]:
        """The name of each of a node's options, in order."""

    @abstractmethod
    def draw(self, node: int) -> Any:
        """A picture of a node's state."""

    @abstractmethod
    def subscribe(self, method: Callable[[], None]) -> None:
        """Call a bound `method` whenever the trace has grown, for as long as its object lives."""

    def recording(self, limit: int | None = None, *, terms: bool = False) -> Recording:
        """Every count that changed at each step, as `diagnose` and JSON Lines need them.

        One that has to be made may stop after `limit` steps, and holds `terms` only if asked to.
        """
        raise InputError(
            "diagnose and JSON Lines are for searches in games. save() or to_html() keeps this one."
        )

    def backed_up(self, step: int) -> list[float]:
        """What each node on the path of `step` gained, for player 0; NaN where nothing is known."""
        path = self.path(step)
        return [float(self.tree(step).value[path[-1]])] * len(path)

    def credits(self, step: int) -> dict[int, tuple[int, float]]:
        """By node, the player whose total gained in `step` and by how much, as it was recorded."""
        return {}

    def route(self, line: list[int]) -> list[str]:
        """The names of the moves along a line of nodes."""
        return [self.names(parent)[self.action(node)] for parent, node in pairwise(line)]

    def moment(self, step: int) -> Moment:
        """One step, as a breakpoint sees it."""
        return Moment(self, self._step(step, low=1))

    def hits(self, when: Condition) -> list[int]:
        """The steps at which a breakpoint, or any function of a `Moment`, holds."""
        return list(breakpoints.scan(self, when, range(1, self.steps + 1)))

    def next_hit(self, when: Condition, step: int = 0) -> int | None:
        """The first such step after `step`, if there is one."""
        return next(breakpoints.scan(self, when, range(self._step(step) + 1, self.steps + 1)), None)

    def previous_hit(self, when: Condition, step: int | None = None) -> int | None:
        """The last such step before `step`; by default, the last of all."""
        last = self.steps if step is None else self._step(step) - 1
        return next(breakpoints.scan(self, when, range(last, 0, -1)), None)

    def to_html(self, path: PathLike, *, steps: Iterable[int] | None = None) -> None:
        """Write the tree debugger as one page, which needs no network and no kernel.

        It holds the given `steps`: by default all, or 2,500 spread over a longer trace.
        """
        self.show().to_html(path, steps=steps)

    def to_jsonl(self, path: PathLike) -> None:
        """Write the trace as JSON Lines, which `read_trace` and `labkit view` open."""
        from labkit.search.recorded.writing import write_trace

        with self.lock:
            write_trace(self.recording(terms=True), path)

    def _step(self, step: int | None, low: int = 0, ahead: int = 0) -> int:
        if not self.has_history and self.steps + ahead < low:
            raise InputError("Only this search's final tree is known. tree() gives it.")
        if self.steps + ahead < low:
            raise InputError(f"No {self.unit} has been made yet. Call run() or step() first.")
        return self.steps if step is None else whole_number("step", step, low, self.steps + ahead)

    def _agrees_until(self, other: Trace) -> int:
        """A step up to which both traces surely took the same paths, if that is quick to find."""
        return 0

    def __len__(self) -> int:
        return self.steps

    def __repr__(self) -> str:
        return f"<Trace of {self.steps:,} steps>" if self.has_history else "<Trace of a final tree>"


def trace_of(thing: Any, caller: str) -> Trace:
    """`thing`, or its trace if it is a search or a recorder."""
    trace = thing if isinstance(thing, Trace) else getattr(thing, "trace", None)
    if not isinstance(trace, Trace):
        raise InputError(f"{caller} takes a trace, a search or a recorder, not {brief(thing)}.")
    return trace
