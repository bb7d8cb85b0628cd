"""A trace that a search of your own writes as it goes."""

from bisect import bisect_right
from collections.abc import Mapping
from numbers import Real
from typing import Any

from labkit.core.errors import InputError, brief, checks_keywords, whole_number
from labkit.core.files.attributes import saved_by_attributes
from labkit.games.protocol import State
from labkit.search.choice import Choice
from labkit.search.trace import Trace
from labkit.search.tree import check_parents

_Terms = dict[str, float]


@saved_by_attributes
class SimpleTrace(Trace):
    """Gives any tree search the debugger: `add` nodes, `choose` among them, and end each `step`.

    `root` is the state of node 0. With `lowest_wins`, scores are costs. As the attribute `trace` of
    a `labkit.Run`, it is saved and forked with the run.
    """

    @checks_keywords
    def __init__(self, root: State = None, *, lowest_wins: bool = False) -> None:
        self._lowest_wins = bool(lowest_wins)
        self._parents, self._births, self._labels, self._states = [-1], [0], ["start"], [root]
        self._leaves = [0]  # by step, from 0
        self._choices: dict[int, list[tuple[int, dict[int, _Terms]]]] = {}  # by step
        self._goals: list[tuple[int, int]] = []  # (step, node)

    @checks_keywords
    def add(self, parent: int, label: object, state: State = None) -> int:
        """Add a child of `parent`, and return its number. `state` is kept, and not copied."""
        parent, label = whole_number("parent", parent, 0, len(self._parents) - 1), str(label)
        self._births.append(self.steps + 1)
        self._labels.append(label)
        self._states.append(state)
        self._parents.append(parent)  # last, since a view in another thread counts the nodes here
        return len(self._parents) - 1

    def choose(self, node: int, options: Mapping[int, Mapping[str, float] | float]) -> None:
        """Note that `node` was chosen. `options` gives each candidate's score, or its named terms.

        For example: `choose(4, {3: {"g": 1, "h": 5}, 4: {"g": 2, "h": 3}})`.
        """
        if not isinstance(options, Mapping) or self._node(node) not in options:
            raise InputError(
                f"options must be a dict by node that has the chosen one, as in "
                f'{{{node}: {{"depth": 2}}}}, not {brief(options)}.'
            )
        terms = {self._node(option): _as_terms(score) for option, score in options.items()}
        self._choices.setdefault(self.steps + 1, []).append((int(node), terms))

    def found(self, node: int) -> None:
        """Note that `node` is the goal, or the best answer so far. The view marks the way to it."""
        self._goals.append((self.steps + 1, self._node(node)))

    @checks_keywords
    def step(self, node: int | None = None) -> None:
        """End a step that worked at `node`: by default the one chosen last, or else the newest."""
        if node is None:
            choices = self._choices.get(self.steps + 1)
            node = choices[-1][0] if choices else len(self._parents) - 1
        self._leaves.append(self._node(node))
        self.notify()

    @property
    def steps(self) -> int:
        """The number of steps that have ended."""
        return len(self._leaves) - 1

    @property
    def parents(self) -> list[int]:
        """Each node's parent."""
        return self._parents

    @property
    def caveats(self) -> list[str]:
        """Says so if no step was ever ended."""
        if not self.steps and (self._choices or len(self._parents) > 1):
            return ["No step has ended yet. Call trace.step() at the end of each."]
        return []

    def born(self, node: int) -> int:
        """The step that added a node."""
        return self._births[self._node(node)]

    def label(self, node: int) -> str:
        """The label that a node was given."""
        return self._labels[self._node(node)]

    def state(self, node: int) -> State:
        """The state that a node was given."""
        return self._states[self._node(node)]

    def leaf(self, step: int) -> int:
        """The node at which `step` worked."""
        return self._leaves[self._step(step, low=1)]

    @checks_keywords
    def goal(self, step: int | None = None) -> int | None:
        """The latest node that had been `found` after `step`."""
        count = bisect_right(self._goals, self._step(step), key=lambda goal: goal[0])
        return self._goals[count - 1][1] if count else None

    def explain(self, step: int) -> list[Choice]:
        """The choices of `step`. A choice among siblings counts as made at their parent."""
        return [self._choice(*each) for each in self._choices.get(self._step(step, low=1), [])]

    def check_loaded(self) -> None:
        """Refuse a tree from a file whose parents form a cycle."""
        check_parents(self._parents)

    def _choice(self, chosen: int, options: dict[int, _Terms]) -> Choice:
        names = dict.fromkeys(name for terms in options.values() for name in terms)
        parents = {self._parents[node] for node in options}
        return Choice(
            chosen,
            scores={node: sum(terms.values()) for node, terms in options.items()},
            terms={
                name: {node: options[node].get(name, 0.0) for node in options} for name in names
            },
            names={node: f"#{node} {self._labels[node]}" for node in options},
            node=parents.pop() if len(parents) == 1 and chosen else chosen,
            lowest_wins=self._lowest_wins,
        )


def _as_terms(score: Any) -> _Terms:
    terms = score if isinstance(score, Mapping) else {"score": score}
    if not terms or not all(isinstance(number, Real) for number in terms.values()):
        raise InputError(
            f'An option takes a number, or named ones such as {{"g": 2, "h": 0.5}}, not '
            f"{brief(score)}."
        )
    return {str(name): float(number) for name, number in terms.items()}
