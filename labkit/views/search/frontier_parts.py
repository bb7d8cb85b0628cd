"""How the tree debugger words and draws a best-first search."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from labkit.core.run import Run
from labkit.games.protocol import State
from labkit.search import Choice
from labkit.search.frontier_trace import FrontierTrace
from labkit.search.systems import guarded
from labkit.search.trace import Tree
from labkit.views.parts import bars_frame, counted, picture_frame
from labkit.views.scene import Frame, slider
from labkit.views.search.open_parts import OpenParts
from labkit.views.search.tree_parts import Shown

_TURNS = {
    "greedy": "the heuristic",
    "deep": "the heuristic, deepest first",
    "dfs": "DFS",
    "random": "chance",
    "bfs": "BFS",
}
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


class FrontierParts(OpenParts):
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

    @property
    def run(self) -> Run[Any, Any]:
        """The search."""
        return self.trace.search

    def describe(self) -> str:
        """Its order."""
        return f"order {self.run.settings.order}, seed {self.run.settings.seed}"

    def slider(self, step: int) -> Frame | None:
        """A*'s weight."""
        settings = self.run.settings_after(step)
        return slider("weight", settings.weight, 0, 5, 0.1) if settings.order == "astar" else None

    def solution(self, tree: Tree) -> list[int]:
        """The path to the goal."""
        goal = self.trace.goal(tree.step)
        return [] if goal is None else self.trace.lineage(goal)

    def usual_focus(self, shown: Shown) -> int:
        """The state that was expanded, or the goal once it is found."""
        return [super().usual_focus(shown), *self.solution(shown.after)][-1]

    def pill(self, shown: Shown, node: int) -> Frame:
        """Coloured by whether it was expanded."""
        about = self._facts(shown.after, node)
        if not shown.after.moves[node]:
            return {"colour": "player0", "strength": 1, "about": about}
        if shown.after.visits[node]:
            return {"colour": "exploit", "strength": 0.4, "about": about}
        return {
            "colour": "explore",
            "strength": 1 if node >= len(shown.before) else 0.3,
            "about": about,
        }

    def _facts(self, tree: Tree, node: int) -> str:
        step, cost = self.trace.expanded_in(node), self.trace.cost(node)
        fate = f"expanded in step {step:,}" if step and step <= tree.step else "not expanded"
        guided = self.run.settings.order in ("greedy", "astar", "mixed")
        return f"state #{node}, " + f"heuristic {cost:.4g}, " * guided + fate

    def standing(self, tree: Tree) -> str:
        """Found, exhausted, or how large the frontier is."""
        if line := self.solution(tree):
            return f"The goal is found, {counted(len(line) - 1, 'move')} from the start."
        if waiting := len(self.trace.frontier(tree.step)):
            return f"The frontier holds {counted(waiting, 'state')}."
        return "The frontier is empty: no goal can be reached."

    def sentence(self, shown: Shown, phase: int | None = None) -> str:
        """Which state was expanded, and what that added."""
        if not shown.lit:
            start = "Only the initial state is known. Step once to expand it, or press Play."
            return self.standing(shown.after) if self.solution(shown.after) else start
        added = counted(len(shown.after) - len(shown.before), "new state")
        deed = (
            f"Expanded state #{shown.lit[-1]}, at depth {len(shown.lit) - 1:,}, which gave {added}."
        )
        if not shown.after.moves[shown.lit[-1]]:
            deed = "The frontier's best state is a goal."
        return f"{deed} {self.standing(shown.after)}"

    def about(self, tree: Tree, line: list[int]) -> Frame:
        """A node's rule and state."""
        trace, node = self.trace, line[-1]
        place = f"After {trace.route(line[-2:])[0]}, at depth {len(line) - 1:,}" if node else ""
        return {
            "title": place or "The initial state",
            "parent": line[-2] if node else None,
            "picture": picture_frame(lambda: state_picture(trace.search.model, trace.state(node))),
        }

    def why(self, tree: Tree, node: int, choice: Choice | None, passed: bool) -> str:
        """The step's choice, in words."""
        if choice is None:
            return ""
        turn = (
            f"It was the turn of {_TURNS[choice.rule]}. "
            if self.run.settings.order == "mixed"
            else ""
        )
        return turn + choice.why

    def scores(self, shown: Shown, node: int, choice: Choice | None = None) -> Frame:
        """The frontier's best few, whichever node is selected. Bars show priorities, not scores."""
        trace, tree = self.trace, shown.after
        choice = trace.explain(tree.step)[0] if tree.step else None
        frame = {
            "facts": self._facts(tree, node),
            "why": self.why(tree, node, choice, passed=True),
            "bars": choice and _priorities(choice, trace),
            "when": f"expansion {tree.step:,}",
            "caption": "The frontier's best few, before this step",
            "children": list(choice.scores) if choice else [],
        }
        if (draw := getattr(trace.search.model, "draw_search", None)) and len(tree) <= _DRAWN:
            groups = trace.lineage(node), np.flatnonzero(tree.visits), trace.frontier(tree.step)
            states = [[trace.state(int(each)) for each in group] for group in groups]
            frame["picture"] = picture_frame(lambda: guarded("draw_search", draw, *states))
        return frame


def _priorities(choice: Choice, trace: FrontierTrace) -> Frame:
    """People think of costs, where the lowest wins, so the signs are turned back."""
    sign = 1 if choice.rule == "dfs" else -1

    def turned(numbers: dict[int, float]) -> dict[int, float]:
        return {node: sign * number + 0.0 for node, number in numbers.items()}

    depths = {node: float(trace.depth(node)) for node in choice.scores}
    terms = {name: turned(term) for name, term in choice.terms.items()}
    shown = dataclasses.replace(choice, scores=turned(choice.scores), terms=terms, visits=depths)
    bars = bars_frame(shown, ("state", "depth", "priority"))
    for option in bars["options"]:
        score = float(option["score"])
        option["label"] = f"{score:.4g}" if math.isfinite(score) else option["label"]
    return bars
