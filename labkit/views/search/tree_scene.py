"""The tree debugger."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from labkit.core.errors import InputError
from labkit.core.run import Run
from labkit.search import Diagnosis, Trace, diagnose
from labkit.search.breakpoints import Condition, check_condition
from labkit.search.frontier_trace import FrontierTrace
from labkit.search.trace import trace_of
from labkit.views.scene import Frame, Scene, fork_marks
from labkit.views.search.breaks import Breaks
from labkit.views.search.frontier_parts import FrontierParts
from labkit.views.search.tree_parts import Shown, TreeParts
from labkit.views.search.tree_words import BACK_UP, EVALUATE, EXPAND, PHASES, SELECT

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_DIAGNOSIS_SECONDS = 10.0


def parts_for(trace: Trace) -> TreeParts:
    """What words and lays out this kind of search."""
    if isinstance(trace, FrontierTrace):
        return FrontierParts(trace)
    if trace.unit == "sample":  # asked so, since no other view needs the prover
        from labkit.views.prover.proof_parts import ProofParts

        return ProofParts(trace)
    return TreeParts(trace)


class TreeScene(Scene):
    """A trace at one step and phase, with one node selected."""

    kind = "tree"

    def __init__(self, source: Any, diagnosis: Diagnosis | None = None) -> None:
        self._original = trace_of(source, "The tree debugger")
        self._parts, self.breaks = parts_for(self._original), Breaks()
        self.unit = self._original.unit
        self._by_phase, self._phase = False, BACK_UP
        self._selected: int | None = None
        self.diagnosis = diagnosis
        if diagnosis:
            self.on_finding(0)

    @property
    def trace(self) -> Trace:
        """The trace on screen: the first, or its fork's."""
        return self._parts.trace

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The search or its fork, if it is labkit's own."""
        return [self._parts.run] if self._parts.run else []

    @property
    def length(self) -> int:
        """The latest step."""
        return self.trace.steps

    def subscribe(self, method: Callable[[], None]) -> None:
        """Have `method` called when the trace grows."""
        self.trace.subscribe(method)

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
        whole = range(start[0] + (start[1] == BACK_UP), self.step + (self._phase == BACK_UP))
        if hit := self.breaks.first(self.trace, whole):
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
        self._parts.layout.forget()
        if self.breaks.kind == "node" and self._selected is not None:
            self.on_break("node", self.breaks.depth)

    def on_break(self, kind: str, depth: int) -> None:
        """Set a breakpoint. The kind "node" follows the selection."""
        if kind == "node" and self._selected is None:
            raise InputError("Click a node first, to say which one.")
        self.breaks.choose(kind, depth, self._selected or 0)

    def break_when(self, when: Condition | None) -> None:
        """Set a breakpoint that was made in Python, or none."""
        self.breaks.own = None if when is None else check_condition(when)
        self.breaks.choose("off" if when is None else "own", self.breaks.depth, 0)

    def on_hit(self, forward: bool) -> None:
        """Go to the breakpoint's next hit, or to the one before."""
        ahead, behind = range(self.step + 1, self.length + 1), range(self.step - 1, 0, -1)
        if hit := self.breaks.first(self.trace, ahead if forward else behind):
            self.on_seek(hit)

    def on_diagnose(self) -> None:
        """Look for faults and go to the first, or put the findings away."""
        shown = self.diagnosis is not None
        self.diagnosis = None if shown else diagnose(self.trace, seconds=_DIAGNOSIS_SECONDS)
        if self.diagnosis:
            self.on_finding(0)

    def on_finding(self, index: int) -> None:
        """Go to a finding's step and node."""
        if self.diagnosis:
            self.on_seek(self.diagnosis[index].step)
            self._selected = self.diagnosis[index].node

    def on_fork(self, name: str, value: Any) -> None:
        """Go on from the step on screen, in a copy with one setting changed."""
        if search := self._parts.run:
            self._switch(trace_of(search.fork(at=self.step, **{name: value}), "A fork"))

    def on_restrict(self, node: int, force: bool) -> None:
        """Fork with the root move that leads to `node` forced, or excluded as well."""
        if search := self.trace.run:
            action, actions = (
                self.trace.action(node),
                [*self.trace.names(self.trace.lineage(node)[-2])],
            )
            barred = [actions[slot] for slot in search.settings_after(self.step).barred]
            self.on_fork(*(("force", action) if force else ("exclude", [*barred, action])))

    def on_unfork(self) -> None:
        """Go back to the search that the view was made for."""
        self._switch(self._original)

    def _switch(self, trace: Trace) -> None:
        step = self.step
        self._parts.trace, self._selected, self.diagnosis = trace, None, None
        self.breaks.forget()
        if self.breaks.kind == "node":  # its number may be another node's here
            self.on_break("off", self.breaks.depth)
        self.on_seek(step)

    def frame(self) -> Frame:
        """The tree, the side panel and the root's curves."""
        trace, parts, search = self.trace, self._parts, self.trace.run
        with trace.lock:
            step = self.step
            shown = Shown.at(trace, step, self._phase)
            focus, phase = self._focus(shown), self._phase if self._by_phase else None
            side = parts.side(shown, focus)
            return {
                "step": step,
                "phases": PHASES if search else None,
                "phase": self._phase,
                "by_phase": self._by_phase,
                "sentence": parts.sentence(shown, phase),
                "look": parts.look,
                "report": parts.report(shown),
                "caveat": " ".join(trace.caveats),
                "marks": fork_marks(self.runs),
                "slider": parts.slider(step),
                "forked": trace is not self._original,
                "can_restrict": bool(search) and side["parent"] == shown.after.root,
                "breaks": self.breaks.frame(trace, step) if trace.has_history else None,
                "findings": self._findings(),
                "tree": parts.nodes(shown, focus, unfold=self._selected is not None),
                "side": side,
                "curves": parts.curves(shown.tree),
            }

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
        return {"summary": self.diagnosis.summary, "found": found, "gaps": self.diagnosis.gaps}

    def figure(self) -> "Figure":
        """The tree, the selection and the curves in matplotlib."""
        from labkit.views.search.figures import tree_figure

        return tree_figure(self.frame(), self.unit)
