"""The parts of the tree debugger's frame, for any trace: its words, nodes and side panel."""

import copy
import dataclasses
import math
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import singledispatch
from typing import Any, ClassVar, NamedTuple, Self

from labkit.core.run import Run
from labkit.search import Choice, Trace
from labkit.search.tree import Tree
from labkit.views.choosing import load_scenes
from labkit.views.parts import bars_frame, counted, picture_frame
from labkit.views.scene import Frame, fork_marks, setting_slider
from labkit.views.search.tree_layout import Layout

PHASES = ("select", "expand", "evaluate", "back up")  # of a simulation in a game
SELECT, EXPAND, EVALUATE, BACK_UP = range(4)
_WINDOW = 30  # a deeper tree is drawn from a multiple of this depth, to twice as far below
_MOST_OPTIONS = 50  # in the side panel


def route(moves: list[str]) -> str:
    """Moves joined by arrows, with the middle of a long line left out."""
    moves = [move if len(move) <= 60 else f"{move[:20]}…{move[-30:]}" for move in moves]
    return " → ".join(moves if len(moves) <= 8 else [*moves[:4], "…", *moves[-3:]])


def best_first(side: Frame) -> list[Frame]:
    """The options in a side panel's bars, the best first. Those under a caption come so."""
    options: list[Frame] = side["bars"]["options"]
    return options if "caption" in side else sorted(options, key=lambda o: -float(o["score"] or 0))


class Shown(NamedTuple):
    """A trace at one step and phase. The trees are of the trace's own kind."""

    phase: int
    before: Any
    after: Any
    lit: list[int]  # the step's path, unless the root has moved on since

    @classmethod
    def at(cls, trace: Trace, step: int, phase: int = BACK_UP) -> "Shown":
        """Look it up."""
        before = trace.tree(max(step - 1, 0))
        after, path = trace.tree(step), trace.path(step) if step else []
        moved_on = bool(path) and path[0] != after.root and phase == BACK_UP
        return cls(phase, before, after, [] if moved_on else path)

    @property
    def tree(self) -> Any:
        """Before the backup the numbers are the old ones, though the new leaf may be there."""
        return self.after if self.phase == BACK_UP else self.before

    @property
    def fresh(self) -> bool:
        """Whether the leaf is new."""
        return bool(self.lit) and self.lit[-1] >= len(self.before)

    def ancestry(self, node: int, tree: Tree | None = None) -> list[int]:
        """From the root to `node`, or as far as that exists in the tree."""
        tree = self.tree if tree is None else tree
        line = [each for each in tree.trace.lineage(node) if tree.root <= each < len(tree)]
        return line if tree.root in line else [tree.root]


class TreeParts:
    """Words and draws any trace, with nodes as pills that hold their labels.

    A subclass says more about one class of trace, which `parts_class.register` ties it to.
    """

    has_phases = False
    has_map = False  # whether the side's picture shows the whole search, and so gets the main panel
    boards: bool | None = None  # whether nodes are drawn as small boards; None if they cannot be
    # The legend, and the words for the breakpoint `best_changes`. None is a game's.
    look: ClassVar[Frame | None] = {
        "best": "a goal is found",
        "keys": [
            ["exploit", "has children", "lk-round"],
            ["explore", "leaf (stronger: new)", "lk-round"],
            ["glow", "path", ""],
            ["player0", "to the goal", ""],
        ],
    }

    def __init__(self, trace: Trace, run: Run[Any, Any] | None) -> None:
        self.trace, self.run = trace, run  # Play steps `run`, and the slider forks it
        self.layout = Layout(wide=True)
        self.unit = run.unit if run and trace.unit == Trace.unit else trace.unit

    def copy(self) -> Self:
        """Parts that lay out other steps without moving these nodes."""
        twin = copy.copy(self)
        twin.layout = copy.deepcopy(self.layout)
        return twin

    def show_boards(self, on: bool) -> None:
        """Draw nodes as small boards, if they can be."""

    def make_narrow(self) -> None:
        """Lay the tree out for half a view."""
        self.layout = Layout(5, wide=True)

    # About the search

    def describe(self) -> str:
        """What tells this search from another."""
        if self.run is None:
            return "a recorded search"
        if marks := fork_marks([self.run]):
            return f"a fork, with {marks[-1]['text']} after {self.run.unit} {marks[-1]['step']:,}"
        settings, slider = self.run.settings, self.slider(0)
        method = f"rule {settings.rule}" if hasattr(settings, "rule") else type(self.run).__name__
        weight = f"{slider['name']} = {slider['value']:g}, " if slider else ""
        return f"{method}, {weight}seed {settings.seed}"

    def slider(self, step: int) -> Frame | None:
        """The first setting that has a slider, for a fork at `step`."""
        if self.run is None or not self.run.can_step or self.run.steps != self.trace.steps:
            return None
        settings = self.run.settings_after(step)
        for name, each in settings.described().items():
            matters = self.run is not self.trace.run or self.matters(name, settings)
            if each.slider and matters and name not in settings.structural():
                return setting_slider(settings, name)
        return None

    def matters(self, name: str, settings: Any) -> bool:
        """Whether a setting of the trace's own run is worth a fork, given the others."""
        return True

    # About a step

    def solution(self, tree: Tree) -> list[int]:
        """The line from the root to the goal, once that is found."""
        goal = self.trace.goal(tree.step)
        return [] if goal is None else self.trace.lineage(goal)

    def standing(self, tree: Any) -> str:
        """How far the search has got."""
        if line := self.solution(tree):
            return f"The goal is found, {counted(len(line) - 1, 'move')} from the start."
        return f"The tree has {counted(len(tree), 'node')}."

    def sentence(self, shown: Shown, phase: int | None = None) -> str:
        """What happened in this step, or in one phase of it."""
        if not shown.lit:
            return "The search has not begun. Step once, or press Play."
        added = counted(len(shown.after) - len(shown.before), "node")
        place = route(self.trace.route(shown.lit)) or "the root"
        return f"Went to {place}, and added {added}. {self.standing(shown.after)}"

    def report(self, shown: Shown) -> Frame | None:
        """Lines of text about this step, for under the tree."""
        return None

    def curves(self, tree: Any) -> Frame | None:
        """Plots over all steps, for under the tree."""
        return None

    def usual_focus(self, shown: Shown) -> int:
        """The node for the side panel when none is selected: that at which the step worked."""
        return shown.lit[-1] if shown.lit else 0

    def nodes(self, shown: Shown, focus: int, *, unfold: bool = False) -> Frame:
        """The folded tree, with the step's path, what it added and the solution."""
        tree, line, solution = shown.after, shown.ancestry(focus), self.solution(shown.after)
        skipped = max((len(line) - 10) // _WINDOW, 0) * _WINDOW
        fresh = range(len(shown.before), len(tree))
        heaviest = sorted(fresh, key=lambda node: -tree.weights[node])[:12]
        pinned = dict.fromkeys([*line, *solution, *shown.lit, *heaviest])
        placed = self.layout.arrange(tree, pinned, focus if unfold else None, line[skipped])
        placed = [each for each in placed if each.depth < 2 * _WINDOW]
        drawn = {each.node for each in placed}
        top = f"{skipped} more above" if skipped else "start"
        nodes = []
        for node, parent, _, name, depth, x in placed:
            colour, strength = self.colour(shown, node, solution)
            nodes.append(
                {
                    "id": node,
                    "parent": parent,
                    "name": name if depth else top,
                    "depth": depth,
                    "x": round(x, 4),
                    "visits": int(tree.weights[node]),
                    "over": self.is_goal(tree, node),
                    "folded": len(set(tree.children(node).values()) - drawn),
                    "colour": colour,
                    "strength": strength,
                    "about": self.facts(tree, node),
                }
            )
        newest = [each.depth for each in placed if each.node in fresh and not unfold]
        return {
            "nodes": nodes,
            "untried": [],
            "path": shown.lit,
            "solution": [node for node in solution if node in drawn],
            "focus": focus,
            "follow": max([len(line) - 1 - skipped, *newest]),
            "size": len(tree),
            "gains": [],
        }

    # About a node

    def is_goal(self, tree: Tree, node: int) -> bool:
        """Whether a node is drawn as a goal."""
        return node == self.trace.goal(tree.step)

    def colour(self, shown: Shown, node: int, solution: list[int]) -> tuple[str, float]:
        """A pill's colour, and its strength from 0 to 1."""
        if self.is_goal(shown.after, node):
            return "player0", 1
        if self.is_expanded(shown.after, node):
            return "exploit", 0.4
        return "explore", 1 if node >= len(shown.before) else 0.3

    def is_expanded(self, tree: Any, node: int) -> bool:
        """Whether the search has gone on from a node."""
        return bool(tree.children(node))

    def facts(self, tree: Any, node: int) -> str:
        """A few words for its tooltip, and for under its title."""
        born = self.trace.born(node)
        return f"node #{node}, added in {self.unit} {born:,}" if born else f"node #{node}"

    def title(self, line: list[int]) -> str:
        """The side panel's title for the last node of a line."""
        if len(line) == 1:
            return "The initial state"
        return f"After {self.trace.label(line[-1])}, at depth {len(line) - 1:,}"

    def picture(self, node: int) -> Any:
        """What to show of a node's state."""
        return self.trace.draw(node)

    def about(self, tree: Any, line: list[int]) -> Frame:
        """What never changes about the last node of a line."""
        return {
            "title": self.title(line),
            "parent": line[-2] if len(line) > 1 else None,
            "picture": picture_frame(lambda: self.picture(line[-1])),
        }

    def why(self, tree: Any, node: int, choice: Choice | None, passed: bool) -> str:
        """The side panel's sentence."""
        return choice.why if choice else ""

    def scores(self, shown: Shown, node: int, choice: Choice | None = None) -> Frame:
        """The step's choice that has to do with `node`, or else its last, with the best on top."""
        tree, step = shown.after, shown.after.step
        if step and choice is None:
            choice = self.trace.consider(node, step) or [None, *self.trace.explain(step)][-1]
        frame = {
            "facts": self.facts(tree, node),
            "why": self.why(tree, node, choice, passed=True),
            "when": f"{self.unit} {step:,}",
            "caption": "",
        }
        if choice is None:
            return frame | {"bars": None, "children": []}
        ranked = sorted(
            choice.scores, key=choice.scores.__getitem__, reverse=not choice.lowest_wins
        )
        kept = {each: choice.scores[each] for each in [*ranked[:_MOST_OPTIONS], choice.action]}
        options = "The options" if len(kept) == len(ranked) else f"The best of {len(ranked):,}"
        frame["caption"] = f"{options}; the {'lowest' if choice.lowest_wins else 'highest'} wins"
        return frame | self.bars(dataclasses.replace(choice, scores=kept), ("node", "depth"))

    def version(self, shown: Shown, node: int) -> Hashable | None:
        """Equal at steps at which a node's `scores` are. None if they may change at any step."""
        return None

    def bars(self, choice: Choice, heads: tuple[str, ...]) -> Frame:
        """A choice's `bars`, and as `children` the node that a click on each one selects."""
        nodes = {each: each if isinstance(each, int) else None for each in choice.scores}
        counts = choice.visits or {
            each: len(self.trace.lineage(node or 0)) - 1 for each, node in nodes.items()
        }
        priors = choice.priors or dict.fromkeys(nodes, math.nan)
        filled = dataclasses.replace(choice, visits=counts, priors=priors)
        return {"bars": bars_frame(filled, heads), "children": list(nodes.values())}

    def side(self, shown: Shown, node: int) -> Frame:
        """The side panel."""
        known = shown.tree if node < len(shown.tree) else shown.after
        return self.about(known, shown.ancestry(node, known)) | self.scores(shown, node)


@singledispatch
def parts_class(trace: Trace) -> type[TreeParts]:
    """The parts for a trace. `parts_class.register(MyTrace, lambda _: MyParts)` adds to them."""
    return TreeParts


def parts_for(trace: Trace, run: Run[Any, Any] | None = None) -> TreeParts:
    """Fresh parts for a trace, and for the run that writes it: by default its own."""
    load_scenes(trace)
    return parts_class(trace)(trace, run or trace.run)


@contextmanager
def holding_still(*parts: TreeParts) -> Iterator[None]:
    """While it lasts, no thread adds to their traces. The locks are always taken in one order."""
    runs = [each.run.lock for each in parts if each.run]
    with ExitStack() as stack:
        for lock in [*sorted(runs, key=id), *sorted((each.trace.lock for each in parts), key=id)]:
            stack.enter_context(lock)
        yield
