"""How the tree debugger words and draws a best-first search."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from labkit.core.run import Run
from labkit.games.protocol import State
from labkit.search import Choice
from labkit.search.best_first.algorithm import INFORMED, TURNS
from labkit.search.best_first.systems import guarded
from labkit.search.best_first.trace import FrontierTrace, FrontierTree
from labkit.search.tree import Tree
from labkit.views.parts import counted, picture_frame
from labkit.views.scene import Frame
from labkit.views.search.tree_parts import Shown, TreeParts, parts_class

_TURNS = {
    "greedy": "the heuristic",
    "deep": "the heuristic, deepest first",
    "dfs": "DFS",
    "random": "chance",
    "bfs": "BFS",
}
_LETTERS = {"cost": "g", "depth": "g", "heuristic": "h"}  # as in f = g + h
_DRAWN = 5_000  # nodes, beyond which a model does not draw the whole search


def state_picture(model: Any, state: State) -> Any:
    """A model's own picture, or else the state's features over its text."""
    if hasattr(model, "draw"):
        return guarded("draw", model.draw, state)
    features = guarded("features", model.features, state) if hasattr(model, "features") else {}
    pairs = features.items() if isinstance(features, Mapping) else enumerate(features)
    marks = [
        f"{'✓' if value else '✗'}\N{NO-BREAK SPACE}{name}"
        if isinstance(value, bool)
        else f"{name} = {value}"
        for name, value in pairs
    ]
    return f"{'   '.join(marks)}\n\n{state}".strip()


class FrontierParts(TreeParts):
    """A node is a state, named after the rule that reached it."""

    trace: FrontierTrace
    look: ClassVar[Frame] = {
        "best": "the heuristic hits a new low",
        "keys": [
            ["exploit", "expanded", "lk-round"],
            ["explore", "frontier (stronger: new)", "lk-round"],
            ["glow", "path", ""],
            ["player0", "to the goal", ""],
        ],
    }

    def __init__(self, trace: FrontierTrace, run: Run[Any, Any] | None) -> None:
        super().__init__(trace, run)
        self.has_map = hasattr(trace.run.model, "draw_search")

    def describe(self) -> str:
        """Its order."""
        return f"order {self.trace.run.settings.order}, seed {self.trace.run.settings.seed}"

    def matters(self, name: str, settings: Any) -> bool:
        """Only A* has a weight."""
        return bool(settings.order == "astar")

    def usual_focus(self, shown: Shown) -> int:
        """The state that was expanded, or the goal once it is found."""
        return [super().usual_focus(shown), *self.solution(shown.after)][-1]

    def is_goal(self, tree: Tree, node: int) -> bool:
        """Also one that A* has not taken yet."""
        return self.trace.is_goal(node)

    def is_expanded(self, tree: FrontierTree, node: int) -> bool:
        """Also if that gave no new state."""
        return bool(tree.visits[node])

    def colour(self, shown: Shown, node: int, solution: list[int]) -> tuple[str, float]:
        """Grey once a cheaper way to its state has been found."""
        if self.trace.is_replaced(node, shown.after.step):
            return "faint", 1
        return super().colour(shown, node, solution)

    def facts(self, tree: FrontierTree, node: int) -> str:
        """Its cost and heuristic, where those count, and when it was expanded."""
        step = self.trace.expanded_in(node)
        fate = f"expanded in step {step:,}" if step and step <= tree.step else "not expanded"
        if self.trace.is_replaced(node, tree.step):
            fate = "replaced by a cheaper way"
        cost = f"cost {self.trace.cost(node):.4g}, " if self.trace.has_costs else ""
        if self.trace.run.settings.order in INFORMED:
            return f"state #{node}, {cost}heuristic {tree.value[node]:.4g}, {fate}"
        return f"state #{node}, {cost}{fate}"

    def standing(self, tree: Tree) -> str:
        """Found, exhausted, or how large the frontier is."""
        if line := self.solution(tree):
            cost = f" The path costs {self.trace.cost(line[-1]):,.6g}."
            return super().standing(tree) + (cost if self.trace.has_costs else "")
        if waiting := len(self.trace.frontier(tree.step)):
            return f"The frontier holds {counted(waiting, 'state')}."
        return "The frontier is empty: no goal can be reached."

    def sentence(self, shown: Shown, phase: int | None = None) -> str:
        """Which state was expanded, and what that added."""
        if not shown.lit:
            start = "Only the initial state is known. Step once to expand it, or press Play."
            return self.standing(shown.after) if self.solution(shown.after) else start
        added = counted(len(shown.after) - len(shown.before), "new state")
        node, where = shown.lit[-1], f"at depth {len(shown.lit) - 1:,}"
        if self.trace.has_costs:
            where = (
                f"reached by {self.trace.label(node) or 'no move'} for {self.trace.cost(node):,.6g}"
            )
        deed = f"Expanded state #{node}, {where}, which gave {added}."
        if self.trace.is_goal(shown.lit[-1]):
            deed = "The frontier's best state is a goal."
        return f"{deed} {self.standing(shown.after)}"

    def picture(self, node: int) -> Any:
        """The model's picture of a state, or its features."""
        return state_picture(self.trace.run.model, self.trace.state(node))

    def about(self, tree: Any, line: list[int]) -> Frame:
        """With a heuristic that is a sum, its terms too."""
        about, priority = super().about(tree, line), self.trace.run.priority
        if hasattr(priority, "terms") and hasattr(priority, "reader"):
            from labkit.views.modelcheck.pieces import sum_frame

            about["sum"] = sum_frame(priority, self.trace.state(line[-1]))
        return about

    def why(self, tree: Tree, node: int, choice: Choice | None, passed: bool) -> str:
        """The step's choice, in words."""
        if choice and self.trace.run.settings.order in TURNS:
            return f"It was the turn of {_TURNS[choice.rule]}. {choice.why}"
        return super().why(tree, node, choice, passed)

    def scores(self, shown: Shown, node: int, choice: Choice | None = None) -> Frame:
        """The frontier's best few, whichever node is selected."""
        trace, tree = self.trace, shown.after
        frame = super().scores(shown, node, choice)
        frame["caption"] = "The frontier's best few, before this step"
        draw = getattr(trace.run.model, "draw_search", None)
        if draw and len(tree) <= _DRAWN:
            groups = trace.lineage(node), np.flatnonzero(tree.visits), trace.frontier(tree.step)
            states = [[trace.state(int(each)) for each in group] for group in groups]
            frame["picture"] = picture_frame(lambda: guarded("draw_search", draw, *states))
        return frame

    def bars(self, choice: Choice, heads: tuple[str, ...]) -> Frame:
        """People think of priorities, where the lowest wins, so the scores' signs are turned."""
        sign = 1 if choice.rule == "dfs" else -1

        def turned(numbers: dict[int, float]) -> dict[int, float]:
            return {node: sign * number + 0.0 for node, number in numbers.items()}

        terms = {name: turned(term) for name, term in choice.terms.items()}
        priorities = dataclasses.replace(choice, scores=turned(choice.scores), terms=terms)
        frame = super().bars(priorities, ("state", "depth", "priority"))
        for term in frame["bars"]["terms"]:
            if letter := _LETTERS.get(term["name"]):
                term |= {"name": letter, "label": f"{letter}: {term['label']}"}
        for option in frame["bars"]["options"]:
            if math.isfinite(score := float(option["score"])):
                option["label"] = f"{score:.4g}"
        return frame


parts_class.register(FrontierTrace, lambda _: FrontierParts)
