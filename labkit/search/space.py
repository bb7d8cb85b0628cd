"""The part of a state space that a search has generated."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from labkit.core.errors import InputError, brief
from labkit.core.files import Saved
from labkit.games.protocol import State
from labkit.search.systems import Move, System

_COLUMNS = {
    "parent": "i",
    "label": "i",
    "slot": "i",  # its move's place among the parent's
    "depth": "i",
    "cost": "d",  # the heuristic's
    "goal": "b",
    "closed": "i",  # the step that expanded it, or minus that which found a shorter way; else 0
}
_BY_STEP = {"expanded": "i", "size": "i", "edge_count": "q"}


class Child(NamedTuple):
    """A successor that is to become a node."""

    slot: int
    cost: float
    goal: bool


class Space:
    """Columns with a row for each node, in the order of their birth, and for each step from 0."""

    def __init__(self) -> None:
        self.states: list[State] = []
        self.index: dict[State, int] = {}  # a state's latest node
        self.labels: dict[str, int] = {"": 0}
        self.parent, self.label, self.slot = array("i"), array("i"), array("i")
        self.depth, self.cost = array("i"), array("d")
        self.goal, self.closed = array("b"), array("i")
        self.expanded, self.size, self.edge_count = (
            array("i", [0]),
            array("i", [1]),
            array("q", [0]),
        )
        self.edges = array("i")  # each step's successors, as nodes
        self.open = 0  # nodes that are not closed

    @property
    def steps(self) -> int:
        """The number of expansions."""
        return len(self.expanded) - 1

    def add(self, parent: int, move: Move, child: Child) -> None:
        """A new node. If its state has an open one, by a longer way, that is closed."""
        label, state = move
        if (old := self.index.get(state)) is not None and not self.closed[old]:
            self.closed[old], self.open = -len(self.expanded), self.open - 1
        self.index[state] = len(self.states)
        self.states.append(state)
        self.parent.append(parent)
        self.label.append(self.labels.setdefault(label, len(self.labels)))
        self.slot.append(child.slot)
        self.depth.append(self.depth[parent] + 1 if parent >= 0 else 0)
        self.cost.append(child.cost)
        self.goal.append(child.goal)
        self.closed.append(0)
        self.open += 1

    def expand(self, node: int, moves: Sequence[Move], children: Sequence[Child]) -> None:
        """Record one step."""
        self.closed[node], self.open = len(self.expanded), self.open - 1
        for child in children:
            self.add(node, moves[child.slot], child)
        self.edges.extend(self.index[state] for _, state in moves)
        self.expanded.append(node)
        self.size.append(len(self.states))
        self.edge_count.append(len(self.edges))

    def successors(self, node: int) -> Sequence[int]:
        """All that an expanded node leads to, old nodes too."""
        step = self.closed[node]
        return self.edges[self.edge_count[step - 1] : self.edge_count[step]]

    def children(self, node: int) -> range:
        """The nodes that its expansion added."""
        step = self.closed[node]
        return range(self.size[step - 1], self.size[step]) if step > 0 else range(0)

    def lineage(self, node: int) -> list[int]:
        """From the root to `node`."""
        line = [node]
        while line[-1]:
            line.append(self.parent[line[-1]])
        return line[::-1]

    def path(self, node: int) -> list[Move]:
        """The moves from the root to `node`."""
        labels = list(self.labels)
        return [(labels[self.label[each]], self.states[each]) for each in self.lineage(node)[1:]]

    def rewind(self, step: int) -> None:
        """Forget all after `step`."""
        del self.edges[self.edge_count[step] :], self.states[self.size[step] :]
        for name in _COLUMNS:
            del getattr(self, name)[self.size[step] :]
        for name in _BY_STEP:
            del getattr(self, name)[step + 1 :]
        self.closed = array("i", (each * (abs(each) <= step) for each in self.closed))
        self._count()

    def _count(self) -> None:
        self.index = {state: node for node, state in enumerate(self.states)}
        self.open = self.closed.count(0)

    def dump(self) -> Saved:
        """States are stored if they are text. Others are found again by replaying their moves."""
        saved = Saved({"labels": list(self.labels)})
        saved.arrays = {n: np.array(getattr(self, n)) for n in (*_COLUMNS, *_BY_STEP, "edges")}
        if all(type(state) is str for state in self.states):
            saved.put_json("states", self.states)
        return saved

    @classmethod
    def restore(cls, saved: Saved, system: System) -> Self:
        """What `dump` gave."""
        space = cls()
        space.labels = {label: number for number, label in enumerate(saved.data["labels"])}
        for name, code in (_COLUMNS | _BY_STEP | {"edges": "i"}).items():
            setattr(space, name, array(code, saved.arrays[name].astype(code).tobytes()))
        space.states = saved.json("states") if "states" in saved.arrays else space._replay(system)
        if space.states[0] != system.initial():
            raise InputError(f"it began at {brief(space.states[0])}, and this model does not.")
        if not system.fingerprint and [*map(system.is_goal, space.states)] != space.goal.tolist():
            raise InputError("this model has other goals than the saved.")
        space._count()
        return space

    def _replay(self, system: System) -> list[State]:
        states, labels = [system.initial()], list(self.labels)
        for step, node in enumerate(self.expanded[1:], 1):
            moves = system.successors(states[node]) if self.children(node) else []
            for child in self.children(node):
                found = moves[self.slot[child] :][:1]
                if not found or found[0][0] != labels[self.label[child]]:
                    raise InputError(f"this model has other moves in step {step:,} than the saved.")
                states.append(found[0][1])
        return states
