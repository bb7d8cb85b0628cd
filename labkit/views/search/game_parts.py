"""How the tree debugger words and draws a search in a game."""

import dataclasses
import math
from collections.abc import Hashable
from typing import Any, ClassVar

import numpy as np

from labkit.core.run import Run
from labkit.games.protocol import CHANCE
from labkit.search import Choice
from labkit.search.choice import percent
from labkit.search.game_trace import CountedTree, GameTrace
from labkit.views.parts import bars_frame, counted, picture_frame, signed
from labkit.views.scene import Frame, for_json
from labkit.views.search import game_words, labels
from labkit.views.search.tree_layout import Layout
from labkit.views.search.tree_parts import EVALUATE, SELECT, Shown, TreeParts, parts_class, route

_CURVES = 5
_BOARD_LETTERS = 16  # each way, of a position that is drawn as text
_NARROW_LANES, _BOARD_LANES = 18, 7


def _is_board(picture: Frame) -> bool:
    """Whether a picture can still be made out when it is small."""
    lines = picture.get("text", "").splitlines() or [""]
    return picture.get("text") != "" and max(len(lines), *map(len, lines)) <= _BOARD_LETTERS


class GameParts(TreeParts):
    """Nodes are dots, coloured by their means. Lanes, rows and colours stay put between frames."""

    trace: GameTrace
    look: ClassVar[Frame | None] = None

    def __init__(self, trace: GameTrace, run: Run[Any, Any] | None) -> None:
        super().__init__(trace, run)
        self.has_phases = trace.run is not None
        self.layout = Layout()
        self.boards = False if _is_board(picture_frame(lambda: trace.draw(0))) else None
        self._rows = 5  # it only grows
        self._is_text: dict[int, bool] = {}  # by node, of its moves' names, in one frame
        self._colours: dict[int, int] = {}  # of the root's curves, by slot
        self._curves: tuple[tuple[GameTrace, int, int], Frame] | None = None

    def show_boards(self, on: bool) -> None:
        """A board takes the room of several discs, so fewer are drawn."""
        if self.boards not in (None, on):
            self.boards, self.layout = on, Layout(_BOARD_LANES if on else None)

    def make_narrow(self) -> None:
        """Lay the tree out for half a view."""
        self.layout = Layout(_NARROW_LANES)

    def matters(self, name: str, settings: Any) -> bool:
        """The bonus's weight, which Gumbel search does without."""
        return name == "c" and settings.rule != "gumbel"

    def sentence(self, shown: Shown, phase: int | None = None) -> str:
        """What happened in this step, or in one phase of it."""
        return game_words.narrate(shown.before, shown.after, shown.lit, phase)

    def standing(self, tree: CountedTree) -> str:
        """How far the search has got."""
        return game_words.standing(tree)

    def why(self, tree: CountedTree, node: int, choice: Choice | None, passed: bool) -> str:
        """The side panel's sentence."""
        return game_words.why(tree, node, choice, passed)

    def usual_focus(self, shown: Shown) -> int:
        """The node for the side panel, when none is selected."""
        return int(shown.tree.root)

    def nodes(self, shown: Shown, focus: int, *, unfold: bool = False) -> Frame:
        """The folded tree."""
        (phase, _, after, lit), tree = shown, shown.tree
        # All phases of a step share one layout, so that nothing moves between them.
        shape = after if after.root == tree.root else tree
        pinned = {*lit, *shown.ancestry(focus, shape)}
        placed = self.layout.arrange(shape, pinned, focus if unfold else None)
        if shown.fresh and phase == SELECT:
            placed = [each for each in placed if each.node != lit[-1]]
        drawn = {each.node for each in placed}
        depth = max(each.depth for each in placed)
        self._rows = max(self._rows, depth if depth <= 5 else depth + -(depth - 5) % 2)
        nodes, self._is_text = [], {}
        for node, parent, slot, name, depth, x in placed:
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
                    "mean": for_json(self._worth(tree, after, node), 3) if valued else None,
                    "over": not after.moves[node],
                    "folded": len(set(tree.children(node).values()) - drawn) if old else 0,
                }
                | self._marks(tree, after, node, parent)
                | self._number(parent, slot)
                | ({"picture": self._picture(parent, node)} if self.boards else {})
            )
        names, tried = self.trace.names(tree.root), {p.slot for p in placed if p.depth == 1}
        untried = [
            {"name": name, "x": (slot + 0.5) / len(names)} | self._number(tree.root, slot)
            for slot, name in enumerate(names.values())
            if slot not in tried and self.layout.has_lane_for_each_move(tree)
        ]
        return {
            "nodes": nodes,
            "untried": untried,
            "path": lit,
            "focus": focus,
            "rows": self._rows,
            "lanes": self.layout.width,
            "size": len(tree),
            "scale": list(self.trace.spread),
            "solo": self.trace.is_solo or self.trace.has_many_players,
            "has_chance": self.trace.has_chance,
            "has_proofs": tree.proved is not None,
            "gains": self._gains(shown) if lit and phase >= EVALUATE else [],
        }

    def _number(self, parent: int | None, slot: int) -> Frame:
        """A move whose name is a text goes by its number, which the side panel gives too."""
        if parent is not None and parent not in self._is_text:
            self._is_text[parent] = labels.is_text(list(self.trace.names(parent).values()))
        return {"short": str(slot + 1)} if parent is not None and self._is_text[parent] else {}

    def _worth(self, tree: CountedTree, after: CountedTree, node: int) -> float:
        """Player 0's mean at a node; in labkit's own search, with the reward on the way to it."""
        if node >= len(tree):
            return after.mean(node) if self.trace.run is None else float(after.value[node])
        has_q = self.trace.run is not None and node != tree.root and tree.visits[node]
        return float(tree.q[node]) if has_q else tree.mean(node)

    def _marks(self, tree: CountedTree, after: CountedTree, node: int, parent: int | None) -> Frame:
        """What only some nodes have: a move by chance, a probability, or a proof."""
        marks: Frame = {}
        if after.player[node] == CHANCE:
            marks["chance"] = True
        if parent is not None and after.player[parent] == CHANCE:
            odds = self.trace.probability(node)
            marks |= {} if math.isnan(odds) else {"odds": percent(odds)}
        if tree.proved is not None and node < len(tree) and tree.proved[node]:
            marks["proved"] = True
        return marks

    def _gains(self, shown: Shown) -> list[Frame]:
        """Our own search backs up one value. Another's nodes each show what they were given."""
        if self.trace.run:
            leaf = shown.lit[-1]
            value = shown.after.value[leaf] if shown.fresh else shown.after.mean(leaf)
            return [{"node": leaf, "text": signed(value)}]
        whose = "" if self.trace.is_solo else " to P{}"
        return [
            {
                "node": node,
                "text": signed(gain).removesuffix(".00") + whose.format(player),
                "to": player,
            }
            for node, (player, gain) in self.trace.credits(shown.after.step).items()
        ]

    def _picture(self, parent: int | None, node: int) -> Frame:
        """A node's position, with the spot of the move that led there."""
        trace = self.trace
        picture = picture_frame(lambda: trace.draw(node), list(trace.names(node)))
        if parent is not None and "spots" in picture:
            before = picture_frame(lambda: trace.draw(parent), [trace.action(node)])
            picture["last"] = before.get("spots", [None])[0]
        return picture

    def about(self, tree: CountedTree, line: list[int]) -> Frame:
        """What never changes about the last node of a line."""
        trace, node, moves = self.trace, line[-1], self.trace.route(line)
        parent = line[-2] if len(line) > 1 else None
        mover = {"player": int(tree.player[node]) if tree.moves[node] else None}
        return ({} if trace.is_solo else mover) | {
            "title": "After " + route(moves) if moves else "The root",
            "parent": parent,
            "picture": self._picture(parent, node),
        }

    def scores(self, shown: Shown, node: int, choice: Choice | None = None) -> Frame:
        """A node's numbers. One off the path is judged by the simulation still to come."""
        trace, tree, step = self.trace, shown.tree, shown.after.step
        known, passed = tree if node < len(tree) else shown.after, node in shown.lit[:-1]
        choice = choice or trace.consider(node, step if passed else tree.step + 1)
        names = list(choice.names.values()) if choice else []
        children = tree.children(node) if known is tree else {}
        when = f"simulation {step:,}" if passed else "the next visit"
        caption, heads = {}, ("move", "visits", "score")
        if choice and choice.rule == "chance":
            caption, heads = {"caption": "The outcomes"}, ("outcome", "visits", "odds")
        bars = choice and bars_frame(choice, heads)
        if bars and passed and tree is shown.after:
            chosen, child = bars["options"][bars["chosen"]], shown.lit[shown.lit.index(node) + 1]
            chosen["gain"] = max(round(int(tree.visits[child]) - chosen["visits"]), 0)
        if bars and labels.is_text(names):
            bars["text"] = {"shared": labels.shared_start(names), "is_numbered": False}
            numbers = {move: f"move {slot + 1}" for slot, move in enumerate(trace.names(node))}
            choice = choice and dataclasses.replace(choice, names=numbers)
        return caption | {
            "facts": self._facts(shown, node, passed),
            "why": self.why(known, node, choice, passed),
            "bars": bars,
            "when": when if trace.has_history else "the end",
            "children": [children.get(action) for action in trace.names(node)],
        }

    def version(self, shown: Shown, node: int) -> Hashable | None:
        """Off the step's path, scores change only with a visit, a new root or a fork."""
        tree, changes = shown.after, self.run.changes if self.run else ()
        if node in shown.lit[:-1]:
            return None
        forks = sum(change.step <= tree.step for change in changes)
        return int(tree.visits[node]), float(tree.total[node]), tree.root, forks

    def _facts(self, shown: Shown, node: int, passed: bool) -> str:
        """Its visits and mean. Where the step passed they are the old ones, as its scores are."""
        trace, after = self.trace, shown.after
        tree = shown.before if passed else shown.tree
        visits, player = int(tree.visits[node]) if node < len(tree) else 0, int(after.player[node])
        facts = counted(visits, "visit")
        if passed and shown.tree is after:
            facts = f"Before: {facts}"
        if visits and trace.has_many_players:
            facts += f", mean {signed(tree.mean(node))} for the player who moved"
        elif visits and after.moves[node]:
            value = trace.scale.for_player(tree.mean(node), player)
            facts += f", mean {signed(value)}{game_words.whose(tree, player)}"
        if node != shown.tree.root and after.reward[node]:
            facts += f", after a reward of {signed(after.reward[node])}"
        return facts

    def curves(self, tree: CountedTree) -> Frame | None:
        """The root's leading moves over all steps."""
        key = self.trace, tree.root, self.trace.steps
        if self.trace.has_history and (self._curves is None or self._curves[0] != key):
            self._curves = key, self._plot_root(tree)
        return self._curves and self._curves[1]

    def _plot_root(self, tree: CountedTree) -> Frame:
        steps, actions, visits, values = self.trace.root_curves(tree.step, 120)
        leaders = np.argsort(-visits[-1], kind="stable")[:_CURVES].tolist() if actions else []
        self._colours = {slot: colour for slot, colour in self._colours.items() if slot in leaders}
        spare = iter(sorted(set(range(_CURVES)) - set(self._colours.values())))
        self._colours |= {slot: next(spare) for slot in leaders if slot not in self._colours}
        names = list(self.trace.names(tree.root).values())
        if labels.is_text(names):
            names = [f"move {slot + 1}" for slot in range(len(names))]

        def lines(table: Any) -> list[Frame]:
            return [
                {
                    "name": names[slot],
                    "colour": f"line{self._colours[slot]}",
                    "y": [
                        for_json(value, 3) if math.isfinite(value) else None
                        for value in table[:, slot].tolist()
                    ],
                }
                for slot in leaders
            ]

        whose = game_words.whose(tree, int(tree.player[tree.root]))
        return {
            "x": steps.tolist(),
            "visits": {"title": "Visits of the root's leading moves", "lines": lines(visits)},
            "values": {"title": f"Their average{whose}", "lines": lines(values)},
        }


parts_class.register(GameTrace, lambda _: GameParts)
