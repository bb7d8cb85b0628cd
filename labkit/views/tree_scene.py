"""The tree debugger."""

from typing import TYPE_CHECKING, Any

import numpy as np

from labkit.core.run import Run
from labkit.search import MCTS
from labkit.search.trace import Tree
from labkit.views import tree_words
from labkit.views.parts import bars_frame, counted, picture_frame, signed
from labkit.views.scene import Frame, Scene, for_json, fork_marks, slider
from labkit.views.tree_layout import LANES, Layout
from labkit.views.tree_words import BACK_UP, EVALUATE, EXPAND, PHASES, SELECT

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_CURVES = 5


class TreeScene(Scene):
    """A search at one step and phase, with one node selected."""

    kind = "tree"
    unit = "simulation"

    def __init__(self, search: MCTS) -> None:
        self._original = self._search = search
        self._trace = search.trace
        self._layout = Layout()
        self._by_phase, self._phase = False, BACK_UP
        self._selected: int | None = None
        self._rows = 5  # it only grows, so that rows stay put
        self._colours: dict[int, int] = {}  # of the root's curves, by slot
        self._curves: tuple[tuple[int, int], Frame] | None = None

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The search, or its fork."""
        return [self._search]

    @property
    def at_end(self) -> bool:
        """Whether the last phase of the last step is on screen."""
        return super().at_end and self._phase == BACK_UP

    def forward(self, count: int) -> bool:
        """Go on by `count` simulations, or phases."""
        if not self._by_phase:
            return super().forward(count)
        start = self.step, self._phase
        steps, phase = divmod(self._phase + count, len(PHASES))
        super().forward(steps)
        if self.step == start[0] + steps:
            self._stand(phase)
        return (self.step, self._phase) > start

    def _stand(self, phase: int) -> None:
        self._phase = phase if self.step else BACK_UP
        if self._phase != BACK_UP:
            self._cursor = self.step

    def on_seek(self, step: int) -> None:
        """Go to the end of a simulation."""
        super().on_seek(step)
        self._phase = BACK_UP

    def on_back(self) -> None:
        """Go one simulation back, or one phase."""
        if self._by_phase and self.step and self._phase != SELECT:
            self._stand(self._phase - 1)
        else:
            super().on_back()

    def on_phases(self, on: bool) -> None:
        """Step by phase, or by simulation."""
        self._by_phase = bool(on)
        self.on_seek(self.step)

    def on_phase(self, phase: int) -> None:
        """Show one phase of this simulation, and step by phase from here."""
        self._by_phase = True
        self.on_seek(self.step)
        self._stand(phase % len(PHASES))

    def on_select(self, node: int | None) -> None:
        """Show a node in the side panel, and unfold it. Selecting it again lets it go."""
        self._selected = None if node == self._selected else node
        self._layout.forget()

    def on_fork(self, name: str, value: float) -> None:
        """Go on from the step on screen, in a copy with one setting changed."""
        self._switch(self._search.fork(at=self.step, **{name: value}))

    def on_unfork(self) -> None:
        """Go back to the search that the view was made for."""
        self._switch(self._original)

    def _switch(self, search: MCTS) -> None:
        step = self.step
        self._search, self._trace, self._curves, self._selected = search, search.trace, None, None
        self.on_seek(step)

    def frame(self) -> Frame:
        """The tree, the side panel and the root's curves."""
        with self._search.lock:
            trace, step, phase = self._trace, self.step, self._phase
            before = trace.tree(max(step - 1, 0))
            after, path = trace.tree(step), trace.path(step) if step else []
            moved_on = bool(path) and path[0] != after.root and phase == BACK_UP
            # Before the backup the numbers are the old ones, though the new leaf may be there.
            tree = after if phase == BACK_UP else before
            lit = [] if moved_on else path
            fresh = bool(lit) and lit[-1] >= len(before)
            focus = self._focus(tree, lit, fresh)
            settings = self._search.settings_after(step)
            return {
                "step": step,
                "phases": PHASES,
                "phase": phase,
                "by_phase": self._by_phase,
                "sentence": tree_words.narrate(
                    self._search, before, after, lit, phase if self._by_phase else None
                ),
                "marks": fork_marks(self.runs),
                "slider": None
                if settings.rule == "gumbel"
                else slider("c", settings.c, 0, 4, 0.05),
                "forked": self._search is not self._original,
                "tree": self._tree_frame(tree, after, lit, fresh, focus),
                "side": self._side_frame(tree, focus, lit),
                "curves": self._curves_frame(tree),
            }

    def _ancestry(self, tree: Tree, node: int) -> list[int]:
        """From the root to `node`, or as far as that exists in `tree`."""
        line = [each for each in self._trace.lineage(node) if tree.root <= each < len(tree)]
        return line if tree.root in line else [tree.root]

    def _focus(self, tree: Tree, lit: list[int], fresh: bool) -> int:
        """The node for the side panel: the user's, or else the one where the phase takes place."""
        if self._selected is not None:
            just_born = fresh and self._selected == lit[-1] and self._phase != SELECT
            return self._selected if just_born else self._ancestry(tree, self._selected)[-1]
        if lit and self._phase in (EXPAND, EVALUATE):
            return lit[-2] if self._phase == EXPAND else lit[-1]
        return tree.root

    def _tree_frame(
        self, tree: Tree, after: Tree, lit: list[int], fresh: bool, focus: int
    ) -> Frame:
        # All phases of a step share one layout, so that nothing moves between them.
        shape = after if after.root == tree.root else tree
        unfolded = focus if self._selected is not None else None
        placed = self._layout.arrange(shape, {*lit, *self._ancestry(shape, focus)}, unfolded)
        if fresh and self._phase == SELECT:
            placed = [each for each in placed if each.node != lit[-1]]
        parents = {each.parent for each in placed}
        depth = max(each.depth for each in placed)
        self._rows = max(self._rows, depth if depth <= 5 else depth + -(depth - 5) % 2)
        nodes = []
        for node, parent, _, name, depth, x in placed:
            old = node < len(tree)
            valued = old or self._phase == EVALUATE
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
        names, tried = (
            self._trace.names(tree.root),
            {each.slot for each in placed if each.depth == 1},
        )
        untried = [
            {"name": name, "x": (slot + 0.5) / len(names)}
            for slot, name in enumerate(names.values())
            if slot not in tried and len(names) <= LANES
        ]
        show_value = bool(lit) and self._phase >= EVALUATE
        return {
            "nodes": nodes,
            "untried": untried,
            "path": lit,
            "focus": focus,
            "rows": self._rows,
            "size": len(tree),
            "value": signed(float(after.value[lit[-1]])) if show_value else None,
        }

    def _side_frame(self, tree: Tree, node: int, lit: list[int]) -> Frame:
        trace, step = self._trace, self.step
        known = tree if node < len(tree) else trace.tree(step)
        line = self._ancestry(known, node)
        moves, actions = tree_words.move_names(trace, line), list(trace.names(node))
        # A node off the path is judged as it stands now, by the simulation still to come.
        passed = node in lit[:-1]
        choice = trace.consider(node, step if passed else tree.step + 1)
        picture = picture_frame(lambda: trace.draw(node), actions)
        if len(line) > 1:
            picture["last"] = self._spot_of(line[-2], node)
        visits, player = int(tree.visits[node]) if known is tree else 0, int(known.player[node])
        facts = counted(visits, "visit")
        if visits and known.moves[node]:
            facts += f", mean {signed((1 - 2 * player) * tree.mean(node))} for player {player}"
        children = tree.children(node) if known is tree else {}
        return {
            "title": "After " + tree_words.route(moves) if moves else "The root",
            "facts": facts,
            "player": player if known.moves[node] else None,
            "parent": line[-2] if len(line) > 1 else None,
            "picture": picture,
            "why": tree_words.why(known, node, choice, passed),
            "bars": choice and bars_frame(choice),
            "when": f"simulation {step:,}" if passed else "the next visit",
            "children": [children.get(action) for action in actions],
        }

    def _spot_of(self, parent: int, node: int) -> Any:
        """Where the move that led to `node` was made."""
        actions = [
            action for action, child in self._trace.children(parent).items() if child == node
        ]
        return picture_frame(lambda: self._trace.draw(parent), actions).get("spots", [None])[0]

    def _curves_frame(self, tree: Tree) -> Frame:
        key = tree.root, self.length
        if self._curves is None or self._curves[0] != key:
            self._curves = key, self._plot_root(tree)
        return self._curves[1]

    def _plot_root(self, tree: Tree) -> Frame:
        steps, actions, visits, values = self._trace.root_curves(tree.step, 120)
        leaders = np.argsort(-visits[-1], kind="stable")[:_CURVES].tolist() if actions else []
        self._colours = {slot: colour for slot, colour in self._colours.items() if slot in leaders}
        spare = iter(sorted(set(range(_CURVES)) - set(self._colours.values())))
        self._colours |= {slot: next(spare) for slot in leaders if slot not in self._colours}
        names = self._trace.names(tree.root)

        def lines(table: Any) -> list[Frame]:
            return [
                {
                    "name": names[actions[slot]],
                    "colour": f"line{self._colours[slot]}",
                    "y": [for_json(value, 3) for value in table[:, slot].tolist()],
                }
                for slot in leaders
            ]

        player = int(tree.player[tree.root])
        return {
            "x": steps.tolist(),
            "visits": {"title": "Visits of the root's leading moves", "lines": lines(visits)},
            "values": {"title": f"Their average for player {player}", "lines": lines(values)},
        }

    def figure(self) -> "Figure":
        """The tree, the selection and the curves in matplotlib."""
        from labkit.views.figures import tree_figure

        return tree_figure(self.frame())
