"""The parts of a tree with one agent and long names, such as a tree of proofs or of states."""

from abc import ABC, abstractmethod

from labkit.search.trace import Trace, Tree
from labkit.views.scene import Frame
from labkit.views.search.tree_layout import Layout
from labkit.views.search.tree_parts import Shown, TreeParts

_WINDOW = 30  # a deeper tree is drawn from a multiple of this depth, to twice as far below


class OpenParts(TreeParts, ABC):
    """A subclass says how each node looks, and what a step added."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self.layout = Layout(wide=True)

    @abstractmethod
    def pill(self, shown: Shown, node: int) -> Frame:
        """A node's `colour`, its `strength` from 0 to 1, and words `about` it."""

    @abstractmethod
    def solution(self, tree: Tree) -> list[int]:
        """The line from the root to what was looked for, once it is found."""

    def usual_focus(self, shown: Shown) -> int:
        """The node at which the step worked."""
        return shown.lit[-1] if shown.lit else shown.tree.root

    def nodes(self, shown: Shown, focus: int, *, unfold: bool = False) -> Frame:
        """The folded tree, with the step's path, what it added and the solution."""
        tree, line, solution = shown.after, shown.ancestry(focus), self.solution(shown.after)
        skipped = max((len(line) - 10) // _WINDOW, 0) * _WINDOW
        fresh = range(len(shown.before), len(tree)) if tree.step else ()
        pinned = dict.fromkeys([*line, *solution, *shown.lit, *fresh[:12]])
        placed = self.layout.arrange(tree, pinned, focus if unfold else None, line[skipped])
        placed = [each for each in placed if each.depth < 2 * _WINDOW]
        drawn = {each.node for each in placed}
        top = f"{skipped} more above" if skipped else "start"
        nodes = [
            {
                "id": node,
                "parent": parent,
                "name": name if depth else top,
                "depth": depth,
                "x": round(x, 4),
                "visits": int(tree.visits[node]),
                "over": not tree.moves[node],
                "folded": len(set(tree.children(node).values()) - drawn),
            }
            | self.pill(shown, node)
            for node, parent, _, name, depth, x in placed
        ]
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

    def curves(self, tree: Tree) -> Frame | None:
        """There are no moves at the root to plot."""
        return None
