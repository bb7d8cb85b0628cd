"""The interface through which any search is read after the fact."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from labkit.core.errors import whole_number
from labkit.core.memory import Array
from labkit.games.protocol import Action, State
from labkit.search.choice import Choice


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
    moves: Array  # how many moves are legal; 0 where the game is over
    trace: "Trace" = field(repr=False)

    def __len__(self) -> int:
        return len(self.visits)

    def children(self, node: int | None = None) -> dict[Action, int]:
        """The moves tried so far at a node, by default the root, and the nodes they lead to."""
        node = self.root if node is None else whole_number("node", node, 0, len(self) - 1)
        size = len(self)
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


class Trace(ABC):
    """A search that can be rewound. It is live: it grows as its search does."""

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

    @abstractmethod
    def root_curves(self, step: int | None = None, points: int = 200) -> RootCurves:
        """The whole life of the root that was in place after `step`."""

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

    def __len__(self) -> int:
        return self.steps

    def __repr__(self) -> str:
        return f"<Trace of {self.steps:,} steps>"
