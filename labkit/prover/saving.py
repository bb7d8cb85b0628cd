"""A proof search as a file holds it, and as it was after a past step."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from labkit.core.errors import InputError
from labkit.prover.algorithm import Arms
from labkit.prover.records import Draw, Entry, Node, Prefix, Sample
from labkit.prover.theorem import theorem_from
from labkit.prover.tree import ProofTree
from labkit.search.tree import check_parents


def to_json(tree: ProofTree) -> dict[str, Any]:
    """All of a search. The arms are left out, since the log gives them again."""
    return {
        "nodes": [[node.parent, node.tactic, node.prefixes] for node in tree.nodes],
        "log": [
            vars(entry) | {"draw": vars(entry.draw), "sample": entry.sample._asdict()}
            for entry in tree.log
        ],
        "flying": [asdict(draw) for draw in tree.in_flight],
        "theorem": asdict(tree.theorem),
    }


def from_json(data: dict[str, Any]) -> ProofTree:
    """The search that `to_json` was given."""
    nodes = [
        Node(parent, tactic, [Prefix(*each) for each in prefixes])
        for parent, tactic, prefixes in data["nodes"]
    ]
    check_parents([node.parent for node in nodes])
    for number, node in enumerate(nodes[1:], 1):
        nodes[node.parent].children.append(number)
    log = [
        Entry(**each | {"draw": Draw(**each["draw"]), "sample": Sample(**each["sample"])})
        for each in data["log"]
    ]
    in_flight = [Draw(**each) for each in data["flying"]]
    tree = ProofTree(theorem_from(data["theorem"]), nodes, log, in_flight)
    if not all(0 <= tree.prefix_of(each.draw).step < step for step, each in enumerate(log, 1)):
        raise InputError("its samples do not form a tree.")
    return tree


def rewound(tree: ProofTree, step: int) -> ProofTree:
    """The search after `step`. What was in flight then is in flight again."""
    nodes = [
        replace(
            node,
            prefixes=[each for each in node.prefixes if each.step <= step],
            children=tree.children(number, step),
        )
        for number, node in enumerate(tree.nodes)
        if node.born <= step
    ]
    later = [entry.draw for entry in tree.log[step:] if entry.draw.number >= 0] + tree.in_flight
    in_flight = [draw for draw in later if draw.after < step]
    return ProofTree(tree.theorem, nodes, tree.log[:step], in_flight)


class Replay:
    """Finds the arms of any step, by backing up the logged rewards again."""

    def __init__(self, tree: ProofTree) -> None:
        self._tree, self._step, self._arms = tree, 0, Arms()

    def arms(self, step: int, in_flight: Sequence[Draw] = ()) -> Arms:
        """The arms after `step`. They are valid until the next call."""
        tree = self._tree
        if step < self._step:
            self._step, self._arms = 0, Arms()
        for entry in tree.log[self._step : step]:
            self._arms.back_up(tree.lineage(entry.draw.node), entry.sample.reward, entry.gamma)
        self._step = step
        self._arms.set_in_flight(tree.lineage(draw.node) for draw in in_flight)
        return self._arms
