"""Two searches side by side, on one timeline."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from labkit.core.errors import brief, whole_number
from labkit.core.run import Run
from labkit.games.protocol import Action
from labkit.search import compare
from labkit.search.comparison import Comparison
from labkit.search.tree import Tree
from labkit.views.choosing import shows
from labkit.views.dashboard import check_names
from labkit.views.parts import counted
from labkit.views.scene import Frame, Scene, command, fork_marks
from labkit.views.search.tree_parts import (
    Shown,
    TreeParts,
    best_first,
    holding_still,
    parts_for,
    route,
)
from labkit.views.search.tree_scene import SEARCHES

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_ROWS = 4  # moves in each side's bars


@shows(Comparison)
class CompareScene(Scene):
    """Both panels are about one line of moves: the user's, or that to where this step parts."""

    kind = "compare"

    def __init__(self, comparison: Comparison, names: Sequence[str] | None = None) -> None:
        self._comparison, self._traces = comparison, comparison.traces
        self._parts, self.unit = [*map(parts_for, self._traces)], self._traces[0].unit
        self._names = check_names(names, _titles(self._parts))
        for parts in self._parts:
            parts.make_narrow()
        self._line: list[Action] | None = None
        self._compared = min(trace.steps for trace in self._traces)
        self.on_parting()

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """Those that are labkit's own."""
        return [parts.run for parts in self._parts if parts.run]

    @property
    def length(self) -> int:
        """The longer one's latest step."""
        return max(trace.steps for trace in self._traces)

    def subscribe(self, method: Callable[[], None]) -> None:
        """Have `method` called when either trace grows."""
        for trace in self._traces:
            trace.subscribe(method)

    @command(pauses=True)
    def on_parting(self) -> None:
        """Go to the first choice in which they differ."""
        self._line = None
        if self._comparison.step is not None:
            self.on_seek(self._comparison.step)

    @property
    def selected(self) -> int | None:
        """The node of the first tree at the end of the user's line, as far as it has that line."""
        first = self._traces[0]
        return None if self._line is None else _follow(first.tree(first.steps), self._line)

    def select(self, node: int | None) -> None:
        """Look at the line to a node of the first tree, in both."""
        first = self._traces[0]
        if node is None:
            self._line = None
        else:
            latest = Shown.at(first, first.steps)
            node = whole_number("selected", node, 0, len(latest.tree) - 1)
            self._line = [first.action(each) for each in latest.ancestry(node)[1:]]

    @command()
    def on_select(self, node: int | None, panel: int = 0) -> None:
        """Look at one line in both trees."""
        trace = self._traces[panel]
        line = [] if node is None else Shown.at(trace, min(self.step, trace.steps)).ancestry(node)
        self._line = None if node is None else [trace.action(each) for each in line[1:]]

    def frame(self) -> Frame:
        """A tree and a choice for each."""
        both = min(trace.steps for trace in self._traces)
        if self._comparison.step is None and both > self._compared:
            self._comparison, self._compared = compare(*self._traces), both
        with holding_still(*self._parts):
            step, parting = self.step, self._comparison.step
            views = [Shown.at(trace, min(step, trace.steps)) for trace in self._traces]
            line = self._shared_line(views) if self._line is None else self._line
            panels = [self._panel(index, shown, line) for index, shown in enumerate(views)]
        _keep_the_contenders([panel["side"] for panel in panels])
        marks = [] if parting is None else [{"step": parting, "text": "They part", "at": True}]
        return {
            "step": step,
            "sentence": self._comparison.message,
            "parting": parting,
            "look": self._parts[0].look,
            "marks": fork_marks(self.runs) + marks,
            "panels": panels,
        }

    def _shared_line(self, views: list[Shown]) -> list[Action]:
        """The moves that both made in this step before they differed; none if they never did."""
        own, theirs = ([shown.after.trace.action(n) for n in shown.lit[1:]] for shown in views)
        same = [a == b for a, b in zip(own, theirs, strict=False)]
        return [] if own == theirs else own[: [*same, False].index(False)]

    def _panel(self, index: int, shown: Shown, line: list[Action]) -> Frame:
        parts, tree = self._parts[index], shown.after
        node = _follow(tree, line)
        went = f"Went {route(parts.trace.route(shown.lit))}." if shown.lit[1:] else ""
        if tree.step < self.step:
            went = f"It ended after {counted(tree.step, self.unit)}."
        return {
            "name": f"{'AB'[index]}: {self._names[index]}",
            "went": f"{went} {parts.standing(tree)}".strip(),
            "tree": parts.nodes(shown, node, unfold=self._line is not None),
            "side": parts.side(shown, node),
        }

    def copy_for_export(self) -> Self:
        """With layouts of its own."""
        twin = super().copy_for_export()
        twin._parts = [parts.copy() for parts in self._parts]
        return twin

    def figure(self) -> "Figure":
        """Both in matplotlib."""
        from labkit.views.search.figures import compare_figure

        return compare_figure(self.frame(), self.unit)


@shows(*SEARCHES, at_least=2, at_most=2)
def compare_two(searches: Sequence[Any], names: Sequence[str] | None = None) -> CompareScene:
    """Two searches or traces, from where they part."""
    return CompareScene(compare(*searches), names)


def _titles(both: Sequence[TreeParts]) -> list[str]:
    """What tells two searches apart."""
    titles, runs = [parts.describe() for parts in both], [parts.run for parts in both if parts.run]
    if titles[0] != titles[1]:
        return titles
    if len(runs) == 2:
        first, second = (run.settings.model_dump() | getattr(run, "code", dict)() for run in runs)
        differing = [name for name in first | second if first.get(name) != second.get(name)]
        if differing:
            return [
                ", ".join(f"{name} = {_named(own.get(name))}" for name in differing[:3])
                for own in (first, second)
            ]
    return [f"{titles[0]} (given {place})" for place in ("first", "second")]


def _named(value: Any) -> str:
    return getattr(value, "__name__", None) or brief(value)


def _follow(tree: Tree, line: list[Action]) -> int:
    """The last node of a line of moves that the tree has."""
    node = tree.root
    for action in line:
        if action not in tree.children(node):
            break
        node = tree.children(node)[action]
    return node


def _keep_the_contenders(sides: list[Frame]) -> None:
    """Cut both sets of bars down to the same few moves: the two chosen, and the best others."""
    sides = [side for side in sides if side["bars"]]
    ranks: dict[str, int] = {}
    for side in sides:
        bars = side["bars"]
        for rank, option in enumerate([bars["options"][bars["chosen"]], *best_first(side)]):
            ranks[option["name"]] = min(rank, ranks.get(option["name"], rank))
    kept = sorted(ranks, key=ranks.__getitem__)[:_ROWS]
    for side in sides:
        bars = side["bars"]
        slots = [slot for slot, option in enumerate(bars["options"]) if option["name"] in kept]
        if len(slots) < len(bars["options"]):
            side["when"] += f" ({len(slots)} of {len(bars['options'])})"
        bars["chosen"] = slots.index(bars["chosen"])
        bars["options"] = [bars["options"][slot] for slot in slots]
        side["children"] = [side["children"][slot] for slot in slots]
