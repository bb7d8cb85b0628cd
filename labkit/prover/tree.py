"""The tree of goals, and the log from which any past state of its statistics is replayed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

from labkit.prover.arms import HERE, Arms, best
from labkit.prover.check import NO_GOALS, Segment
from labkit.prover.goals import identity
from labkit.prover.records import Draw, Entry, Node, Prefix, Sample


class ProofTree:
    """Nodes and prefixes are only ever added, and each knows its step."""

    def __init__(self, goal: str) -> None:
        self.nodes = [Node(-1, "", [Prefix(0, 0, goal, 2)])]
        self.log: list[Entry] = []
        self.flying: list[Draw] = []  # oldest first
        self._replayed = 0, Arms()

    @property
    def proof(self) -> str | None:
        """A search ends with its first proof."""
        if not self.log or (last := self.log[-1]).sample.outcome != "proved":
            return None
        return self.start_of(last.draw) + last.sample.kept

    def lineage(self, node: int) -> list[int]:
        """From the root to `node`."""
        line = [node]
        while line[-1]:
            line.append(self.nodes[line[-1]].parent)
        return line[::-1]

    def children(self, node: int, step: int) -> list[int]:
        """A node's children after `step`, oldest first."""
        return [child for child in self.nodes[node].children if self.nodes[child].born <= step]

    def text(self, prefix: Prefix) -> str:
        """A prefix's lines."""
        parts, end = [], prefix.end
        while prefix.step:
            entry = self.log[prefix.step - 1]
            parts.append(entry.sample.kept)
            prefix = self.prefix_of(entry.draw)
            parts[-1] = parts[-1][: max(end - prefix.end, 0)]
            end = min(end, prefix.end)
        return "".join(reversed(parts))

    def prefix_of(self, draw: Draw) -> Prefix:
        """Where a sample resumed."""
        return self.nodes[draw.node].prefixes[draw.prefix]

    def start_of(self, draw: Draw) -> str:
        """The lines that a sample went on from."""
        return self.text(self.prefix_of(draw))

    def draws(self) -> list[Draw]:
        """All that the search has issued, in order."""
        return [entry.draw for entry in self.log if entry.draw.number >= 0] + self.flying

    def lead(self) -> int | None:
        """Where a person's tactic has led, if no sample was issued since."""
        since = self.flying[-1].after if self.flying else 0
        for entry in reversed(self.log):
            if entry.sample.step <= since:
                break
            if entry.draw.number >= 0:
                since = max(since, entry.draw.after)
            elif entry.sample.kept:
                return entry.reached
        return None

    def arms(self, step: int, flying: Sequence[Draw] = ()) -> Arms:
        """The statistics after `step`. They are valid until the next call."""
        done, arms = self._replayed if self._replayed[0] <= step else (0, Arms())
        for entry in self.log[done:step]:
            if not math.isnan(entry.sample.reward):
                arms.back_up(self.lineage(entry.draw.node), entry.sample.reward, entry.gamma)
        self._replayed = step, arms
        arms.fly(self.lineage(draw.node) for draw in flying)
        return arms

    def select(self, gamma: float) -> int:
        """Descend until "sample here" wins."""
        node, arms = 0, self.arms(len(self.log), self.flying)
        while (option := best(arms.scores(node, self.nodes[node].children, gamma))) != HERE:
            node = int(option)
        return node

    def merge(
        self, proof: str, segments: Sequence[Segment], most: int, fits: Callable[[Segment], bool]
    ) -> int:
        """Add the next step's segments from the root down, and return the node where they end.

        A segment that leaves the goal as it was adds no node. A node keeps up to `most` prefixes.
        """
        step, number = len(self.log) + 1, 0
        for segment in segments:
            node, key = self.nodes[number], identity(segment.goal)
            if key == identity(node.goal):
                continue
            if not fits(segment):
                break
            prefix = Prefix(step, segment.end, segment.goal, segment.indent)
            twins = [child for child in node.children if identity(self.nodes[child].goal) == key]
            # "no goals" at the end of a whole proof is not that of an inner block.
            if not twins or (segment is segments[-1] and segment.goal == NO_GOALS):
                node.children.append(len(self.nodes))
                self.nodes.append(Node(number, segment.tactic, [prefix]))
                number = node.children[-1]
                continue
            known = self.nodes[number := twins[0]].prefixes
            rivals = (self.text(each) for each in known if each.end == segment.end)
            if len(known) < most and proof[: segment.end] not in rivals:
                known.append(prefix)
        return number

    def rewind(self, step: int) -> None:
        """Forget all after `step`. What was in flight then is in flight again."""
        later = [entry.draw for entry in self.log[step:] if entry.draw.number >= 0] + self.flying
        self.flying = [draw for draw in later if draw.after < step]
        self.log, self._replayed = self.log[:step], (0, Arms())
        self.nodes = [
            replace(
                node,
                prefixes=[each for each in node.prefixes if each.step <= step],
                children=self.children(number, step),
            )
            for number, node in enumerate(self.nodes)
            if node.born <= step
        ]

    def to_data(self) -> dict[str, Any]:
        """Fit for JSON."""
        return {
            "nodes": [[node.parent, node.tactic, node.prefixes] for node in self.nodes],
            "log": [
                vars(entry) | {"draw": vars(entry.draw), "sample": entry.sample._asdict()}
                for entry in self.log
            ],
            "flying": [asdict(draw) for draw in self.flying],
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """What `to_data` gave."""
        tree = cls("")
        tree.nodes = [
            Node(parent, tactic, [Prefix(*each) for each in prefixes])
            for parent, tactic, prefixes in data["nodes"]
        ]
        for number, node in enumerate(tree.nodes[1:], 1):
            tree.nodes[node.parent].children.append(number)
        tree.log = [
            Entry(**each | {"draw": Draw(**each["draw"]), "sample": Sample(**each["sample"])})
            for each in data["log"]
        ]
        tree.flying = [Draw(**each) for each in data["flying"]]
        return tree
