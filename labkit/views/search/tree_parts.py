"""The parts of a tree's frame: the nodes, the side panel, and the root's curves."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from labkit.core.run import Run
from labkit.search import Choice
from labkit.search.trace import Trace, Tree
from labkit.views.parts import bars_frame, counted, picture_frame, signed
from labkit.views.scene import Frame, for_json, fork_marks, slider
from labkit.views.search import tree_words
from labkit.views.search.tree_layout import LANES, Layout
from labkit.views.search.tree_words import BACK_UP, EVALUATE, SELECT

_CURVES = 5


class Shown(NamedTuple):
    """A trace at one step and phase."""

    phase: int
    before: Tree
    after: Tree
    lit: list[int]  # the step's path, unless the root has moved on since

    @classmethod
    def at(cls, trace: Trace, step: int, phase: int = BACK_UP) -> "Shown":
        """Look it up."""
        before = trace.tree(max(step - 1, 0))
        after, path = trace.tree(step), trace.path(step) if step else []
        moved_on = bool(path) and path[0] != after.root and phase == BACK_UP
        return cls(phase, before, after, [] if moved_on else path)

    @property
    def tree(self) -> Tree:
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
    """For a search in a game. Lanes, rows and colours stay put from frame to frame."""

    look: ClassVar[Frame | None] = None  # the legend and wording, where they are not a game's

    def __init__(self, trace: Trace) -> None:
        self.trace, self.layout = trace, Layout()
        self._rows = 5  # it only grows
        self._colours: dict[int, int] = {}  # of the root's curves, by slot
        self._curves: tuple[tuple[Trace, int, int], Frame] | None = None

    @property
    def run(self) -> Run[Any, Any] | None:
        """The search, if it is labkit's own."""
        return self.trace.run

    def describe(self) -> str:
        """What tells this search from another."""
        if self.run is None:
            return "a recorded search"
        if marks := fork_marks([self.run]):
            return f"a fork, with {marks[-1]['text']} after {self.run.unit} {marks[-1]['step']:,}"
        knob = self.slider(0)
        weight = f"{knob['name']} = {knob['value']:g}, " if knob else ""
        return f"rule {self.run.settings.rule}, {weight}seed {self.run.settings.seed}"

    def slider(self, step: int) -> Frame | None:
        """The setting that is most worth forking on."""
        settings = self.run and self.run.settings_after(step)
        return (
            slider("c", settings.c, 0, 4, 0.05) if settings and settings.rule != "gumbel" else None
        )

    def sentence(self, shown: Shown, phase: int | None = None) -> str:
        """What happened in this step, or in one phase of it."""
        return tree_words.narrate(shown.before, shown.after, shown.lit, phase)

    def standing(self, tree: Tree) -> str:
        """How far the search has got."""
        return tree_words.standing(tree)

    def why(self, tree: Tree, node: int, choice: Choice | None, passed: bool) -> str:
        """The side panel's sentence."""
        return tree_words.why(tree, node, choice, passed)

    def usual_focus(self, shown: Shown) -> int:
        """The node for the side panel, when none is selected."""
        return shown.tree.root

    def report(self, shown: Shown) -> Frame | None:
        """Lines of text about this step, for under the tree."""
        return None

    def nodes(self, shown: Shown, focus: int, *, unfold: bool = False) -> Frame:
        """The folded tree."""
        (phase, _, after, lit), tree = shown, shown.tree
        # All phases of a step share one layout, so that nothing moves between them.
        shape = after if after.root == tree.root else tree
        pinned = {*lit, *shown.ancestry(focus, shape)}
        placed = self.layout.arrange(shape, pinned, focus if unfold else None)
        if shown.fresh and phase == SELECT:
            placed = [each for each in placed if each.node != lit[-1]]
        parents = {each.parent for each in placed}
        depth = max(each.depth for each in placed)
        self._rows = max(self._rows, depth if depth <= 5 else depth + -(depth - 5) % 2)
        nodes = []
        for node, parent, _, name, depth, x in placed:
            old = node < len(tree)
            valued = old or phase == EVALUATE
            nodes.append(
                {
                    "id": node,
                    "parent": parent,
                    "name": name,
                    "depth": depth,
                    "x": round(x, 4),
                    "visits": int(tree.visits[node]) if old else 0,
                    "mean": for_json((tree if old else after).mean(node), 3) if valued else None,
                    "over": not after.moves[node],
                    "folded": len(tree.children(node)) if old and node not in parents else 0,
                }
            )
        names, tried = self.trace.names(tree.root), {p.slot for p in placed if p.depth == 1}
        untried = [
            {"name": name, "x": (slot + 0.5) / len(names)}
            for slot, name in enumerate(names.values())
            if slot not in tried and len(names) <= LANES
        ]
        return {
            "nodes": nodes,
            "untried": untried,
            "path": lit,
            "focus": focus,
            "rows": self._rows,
            "size": len(tree),
            "scale": list(self.trace.scale),
            "gains": self._gains(shown) if lit and phase >= EVALUATE else [],
        }

    def _gains(self, shown: Shown) -> list[Frame]:
        """Our own search backs up one value. Another's nodes each show what they were given."""
        if self.trace.run:
            return [{"node": shown.lit[-1], "text": signed(shown.after.value[shown.lit[-1]])}]
        return [
            {"node": node, "text": f"{signed(gain).removesuffix('.00')} to P{player}", "to": player}
            for node, (player, gain) in self.trace.credits(shown.after.step).items()
        ]

    def about(self, tree: Tree, line: list[int]) -> Frame:
        """What never changes about the last node of a line."""
        trace, node, moves = self.trace, line[-1], self.trace.route(line)
        picture = picture_frame(lambda: trace.draw(node), list(trace.names(node)))
        if len(line) > 1 and "spots" in picture:  # where the move that led here was made
            before = picture_frame(lambda: trace.draw(line[-2]), [trace.action(node)])
            picture["last"] = before.get("spots", [None])[0]
        return {
            "title": "After " + tree_words.route(moves) if moves else "The root",
            "player": int(tree.player[node]) if tree.moves[node] else None,
            "parent": line[-2] if len(line) > 1 else None,
            "picture": picture,
        }

    def scores(self, shown: Shown, node: int, choice: Choice | None = None) -> Frame:
        """A node's numbers. One off the path is judged by the simulation still to come."""
        trace, tree, step = self.trace, shown.tree, shown.after.step
        known, passed = tree if node < len(tree) else shown.after, node in shown.lit[:-1]
        choice = choice or trace.consider(node, step if passed else tree.step + 1)
        visits, player = int(tree.visits[node]) if known is tree else 0, int(known.player[node])
        facts = counted(visits, "visit")
        if visits and known.moves[node]:
            mean = trace.scale.for_player(tree.mean(node), player)
            facts += f", mean {signed(mean)} for player {player}"
        children = tree.children(node) if known is tree else {}
        when = f"simulation {step:,}" if passed else "the next visit"
        return {
            "facts": facts,
            "why": self.why(known, node, choice, passed),
            "bars": choice and bars_frame(choice),
            "when": when if trace.has_history else "the end",
            "children": [children.get(action) for action in trace.names(node)],
        }

    def side(self, shown: Shown, node: int) -> Frame:
        """The side panel."""
        known = shown.tree if node < len(shown.tree) else shown.after
        return self.about(known, shown.ancestry(node, known)) | self.scores(shown, node)

    def curves(self, tree: Tree) -> Frame | None:
        """The root's leading moves over all steps."""
        key = self.trace, tree.root, self.trace.steps
        if self.trace.has_history and (self._curves is None or self._curves[0] != key):
            self._curves = key, self._plot_root(tree)
        return self._curves and self._curves[1]

    def _plot_root(self, tree: Tree) -> Frame:
        steps, actions, visits, values = self.trace.root_curves(tree.step, 120)
        leaders = np.argsort(-visits[-1], kind="stable")[:_CURVES].tolist() if actions else []
        self._colours = {slot: colour for slot, colour in self._colours.items() if slot in leaders}
        spare = iter(sorted(set(range(_CURVES)) - set(self._colours.values())))
        self._colours |= {slot: next(spare) for slot in leaders if slot not in self._colours}
        names = self.trace.names(tree.root)

        def lines(table: Any) -> list[Frame]:
            return [
                {
                    "name": names[actions[slot]],
                    "colour": f"line{self._colours[slot]}",
                    "y": [
                        for_json(value, 3) if math.isfinite(value) else None
                        for value in table[:, slot].tolist()
                    ],
                }
                for slot in leaders
            ]

        player = int(tree.player[tree.root])
        return {
            "x": steps.tolist(),
            "visits": {"title": "Visits of the root's leading moves", "lines": lines(visits)},
            "values": {"title": f"Their average for player {player}", "lines": lines(values)},
        }
