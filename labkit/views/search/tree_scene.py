"""The tree debugger."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from labkit.core.errors import InputError, whole_number
from labkit.core.files import PathLike
from labkit.core.run import Run
from labkit.games.protocol import CHANCE, Action
from labkit.search import MCTS, AlphaBeta, BestFirst, Diagnosis, Recorder, Trace, diagnose
from labkit.search.breakpoints import Condition, check_condition
from labkit.search.recorded.watching import Watch
from labkit.search.trace import trace_of
from labkit.views.choosing import shows
from labkit.views.scene import Frame, Scene, command, fork_marks
from labkit.views.search import frontier_parts, game_parts, minimax_parts, text_parts  # noqa: F401
from labkit.views.search.breaks import Breaks
from labkit.views.search.played import Played
from labkit.views.search.tree_parts import (
    BACK_UP,
    EVALUATE,
    EXPAND,
    PHASES,
    SELECT,
    Shown,
    holding_still,
    parts_for,
)

if TYPE_CHECKING:
    from labkit.views.figures import Figure

SEARCHES = MCTS, AlphaBeta, BestFirst, Trace, Recorder, Watch
_DIAGNOSIS_SECONDS = 10.0
_NO_MOVE: Any = object()  # None can be a move


@shows(*SEARCHES)
class TreeScene(Scene):
    """A trace at one step and phase, with one node selected.

    `source` is a trace, or has one. If it is a run, Play steps it. If it is an `MCTS` after which
    a move was `played`, its last step shows that move. `reason` is a clause that says why, where
    that was not the search's own choice.
    """

    kind = "tree"

    def __init__(
        self,
        source: Any,
        diagnosis: Diagnosis | None = None,
        *,
        played: Action = _NO_MOVE,
        reason: str = "",
    ) -> None:
        trace = trace_of(source, "The tree debugger")
        self._parts = parts_for(trace, source if isinstance(source, Run) else None)
        self._original, self.unit, self.breaks = self._parts.run, self._parts.unit, Breaks()
        self._by_phase, self._phase = False, BACK_UP
        self._selected: int | None = None
        self._played = None
        if played is not _NO_MOVE:
            self._played = Played(source.fork(), source.steps, played, reason)
        self.diagnosis = diagnosis
        if diagnosis:
            self.on_finding(0)

    @property
    def trace(self) -> Trace:
        """The trace on screen: the first, or its fork's."""
        parts = self._parts
        if parts.run and parts.run is not parts.trace.run:  # a failed step replaces its attributes
            with parts.run.lock:
                parts.trace = trace_of(parts.run, "The tree debugger")
        return parts.trace

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The search or its fork, if it is a run."""
        return [self._parts.run] if self._parts.run else []

    @property
    def length(self) -> int:
        """The latest step."""
        return self.trace.steps

    def subscribe(self, method: Callable[[], None]) -> None:
        """Have `method` called when the trace grows."""
        (self._parts.run or self.trace).subscribe(method)

    def _grow(self, target: int) -> None:
        """A step of a user's run need not be one step of its trace."""
        for run in self.runs:
            super()._grow(run.steps + target - self.length)

    @property
    def at_end(self) -> bool:
        """Whether the last phase of the last step is on screen."""
        return super().at_end and self._phase == BACK_UP

    def forward(self, count: int) -> bool:
        """Go on by `count` simulations or phases, but not past a breakpoint."""
        start = self.step, self._phase
        if self._by_phase:
            self._forward_by_phase(count)
        else:
            super().forward(count)
        first = start[0] + 1 if start[1] == BACK_UP else start[0]  # of the steps that just ended
        last = self.step if self._phase == BACK_UP else self.step - 1
        if hit := self.breaks.first(self.trace, range(first, last + 1)):
            self.on_seek(hit)
        self.halted = hit is not None
        return (self.step, self._phase) > start

    def _forward_by_phase(self, count: int) -> None:
        start = self.step
        steps, phase = divmod(self._phase + count, len(PHASES))
        super().forward(steps)
        if self.step == start + steps:
            self._stand(phase)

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

    @command()
    def on_phases(self, on: bool) -> None:
        """Step by phase, or by simulation."""
        self._by_phase = bool(on)
        self.on_seek(self.step)

    @command()
    def on_phase(self, phase: int) -> None:
        """Show one phase of this simulation, and step by phase from here."""
        self._by_phase = True
        self.on_seek(self.step)
        self._stand(phase % len(PHASES))

    @command()
    def on_boards(self, on: bool) -> None:
        """Draw nodes as small boards, or as discs."""
        self._parts.show_boards(bool(on))

    @property
    def selected(self) -> int | None:
        """The node that the user chose for the side panel."""
        return self._selected

    def select(self, node: int | None) -> None:
        """Show a node in the side panel, and unfold it."""
        if node is not None:
            node = whole_number("selected", node, 0, len(self.trace.tree(self.length)) - 1)
        self._selected = node
        self._parts.layout.forget()
        if self.breaks.kind == "node" and node is not None:
            self.on_break("node", self.breaks.depth)

    @command()
    def on_select(self, node: int | None) -> None:
        """A click on a node selects it, and a second click lets it go."""
        self.select(None if node == self._selected else node)

    @command()
    def on_find(self, text: str) -> None:
        """Select the next node whose label has some text."""
        trace, wanted = self.trace, text.casefold()
        size, start = len(trace.tree(self.step)), (self._selected or 0) + 1
        for node in [*range(start, size), *range(1, min(start, size))]:
            if wanted in trace.label(node).casefold():
                return self.select(node)
        raise InputError(f"No node has {text!r} in its label at this {self.unit}.")

    @command()
    def on_break(self, kind: str, depth: int) -> None:
        """Set a breakpoint. The kind "node" follows the selection."""
        if kind == "node" and self._selected is None:
            raise InputError("Click a node first, to say which one.")
        self.breaks.choose(kind, depth, self._selected or 0)

    def break_when(self, when: Condition | None) -> None:
        """Set a breakpoint that was made in Python, or none."""
        self.breaks.own = None if when is None else check_condition(when)
        self.breaks.choose("off" if when is None else "own", self.breaks.depth, 0)

    @command(pauses=True)
    def on_hit(self, forward: bool) -> None:
        """Go to the breakpoint's next hit, or to the one before."""
        ahead, behind = range(self.step + 1, self.length + 1), range(self.step - 1, 0, -1)
        if hit := self.breaks.first(self.trace, ahead if forward else behind):
            self.on_seek(hit)

    @command(pauses=True)
    def on_diagnose(self) -> None:
        """Look for faults and go to the first, or put the findings away."""
        shown = self.diagnosis is not None
        self.diagnosis = None if shown else diagnose(self.trace, seconds=_DIAGNOSIS_SECONDS)
        if self.diagnosis:
            self.on_finding(0)

    @command(pauses=True)
    def on_finding(self, index: int) -> None:
        """Go to a finding's step and node."""
        if self.diagnosis:
            self.on_seek(self.diagnosis[index].step)
            self._selected = self.diagnosis[index].node

    @command()
    def on_fork(self, name: str, value: Any) -> None:
        """Go on from the step on screen, in a copy with one setting changed."""
        if search := self._parts.run:
            self._switch(search.fork(at=self.step, **{name: value}))

    @command(pauses=True)
    def on_restrict(self, node: int, force: bool, slot: int | None = None) -> None:
        """Fork with a root move forced, or excluded as well.

        It is the move that leads to `node`; or if `node` is the root, its move number `slot`.
        """
        trace = self.trace
        actions = list(trace.names(trace.tree(self.step).root))
        action = trace.action(node) if slot is None else actions[slot]
        if force:
            self.on_fork("force", action)
        elif trace.run:
            barred = [actions[each] for each in trace.run.settings_after(self.step).barred]
            self.on_fork("exclude", [*barred, action])

    @command(pauses=True)
    def on_unfork(self) -> None:
        """Go back to the search that the view was made for."""
        if self._original:
            self._switch(self._original)

    def _switch(self, run: Run[Any, Any]) -> None:
        step = self.step
        self._parts.run, self._parts.trace = run, trace_of(run, "A fork")
        self._selected, self.diagnosis = None, None
        self.breaks.forget()
        if self.breaks.kind == "node":  # its number may be another node's here
            self.on_break("off", self.breaks.depth)
        self.on_seek(step)

    def frame(self) -> Frame:
        """The tree, the side panel and the root's curves."""
        parts = self._parts
        with holding_still(parts):
            trace, step = self.trace, min(self.step, self.length)
            shown = Shown.at(trace, step, self._phase)
            played = None if self._by_phase else self.played_at(step)
            if played:
                shown = shown._replace(lit=[])
            focus, phase = self._focus(shown), self._phase if self._by_phase else None
            side, is_mcts = parts.side(shown, focus), parts.has_phases and parts.run is trace.run
            root = shown.after.root
            is_choice = is_mcts and bool(shown.after.player[root] != CHANCE)
            frame = {
                "step": step,
                "phases": PHASES if parts.has_phases else None,
                "phase": self._phase,
                "by_phase": self._by_phase,
                "sentence": parts.sentence(shown, phase),
                "look": parts.look,
                "has_map": parts.has_map,
                "report": parts.report(shown),
                "caveat": " ".join(trace.caveats),
                "marks": fork_marks(self.runs),
                "slider": parts.slider(step),
                "forked": parts.run is not self._original,
                "can_restrict": is_choice and root in (focus, side["parent"]),
                "boards": parts.boards,
                "breaks": self.breaks.frame(trace, step) if trace.has_history else None,
                "findings": self._findings(),
                "tree": parts.nodes(shown, focus, unfold=self._selected is not None),
                "side": side,
                "curves": parts.curves(shown.tree),
            }
            if played:
                frame |= {"sentence": played.sentence(), "tree": played.nodes(parts, shown, focus)}
                frame["side"] = side | played.scores() if focus == root else side
            return frame

    def played_at(self, step: int) -> Played | None:
        """The move that was played after that step of the search on screen, if one was."""
        is_there = self._played and self._played.step == step and self._parts.run is self._original
        return self._played if is_there else None

    def _focus(self, shown: Shown) -> int:
        """The node for the side panel: the user's, or else the one where the phase takes place."""
        lit = shown.lit
        if self._selected is not None:
            just_born = shown.fresh and self._selected == lit[-1] and self._phase != SELECT
            return self._selected if just_born else shown.ancestry(self._selected)[-1]
        if lit and self._phase in (EXPAND, EVALUATE):
            return lit[-2] if self._phase == EXPAND else lit[-1]
        return self._parts.usual_focus(shown)

    def _findings(self) -> Frame | None:
        if self.diagnosis is None:
            return None
        fields = ("kind", "step", "node", "message", "is_bug")
        found = [{name: getattr(each, name) for name in fields} for each in self.diagnosis]
        words = ("summary", "unexplained", "fitted", "gaps")
        return {"found": found} | {name: getattr(self.diagnosis, name) for name in words}

    def figure(self) -> "Figure":
        """The tree, the selection and the curves in matplotlib."""
        from labkit.views.search.figures import tree_figure

        return tree_figure(self.frame(), self.unit)

    def copy_for_export(self) -> Self:
        """With a layout of its own."""
        twin = super().copy_for_export()
        twin._parts = self._parts.copy()
        return twin

    def to_html(self, path: PathLike, steps: Iterable[int] | None) -> None:
        """Write the debugger as one page."""
        from labkit.views.search.export import write_html

        write_html(self, path, steps)


@shows(Diagnosis)
def at_first_finding(diagnosis: Diagnosis) -> TreeScene:
    """The tree debugger, with the findings listed."""
    return TreeScene(diagnosis.trace, diagnosis)
