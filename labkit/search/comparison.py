"""Where two searches part, and why."""

import math
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from labkit.core.display import Viewable
from labkit.core.errors import InputError
from labkit.search.choice import Choice, digits_apart, number
from labkit.search.custom import EXCLUDED
from labkit.search.trace import Trace, trace_of


@dataclass(frozen=True, repr=False)
class Comparison(Viewable):
    """The first choice in which two traces differ. Last in a cell, it shows them side by side."""

    traces: tuple[Trace, Trace]
    step: int | None  # None if they agree for as long as both last
    depth: int  # of the node where they part
    choices: tuple[Choice | None, Choice | None]  # None for one whose step ended at that node
    leads: dict[str, tuple[float, float]]  # by term: in each, the first's move less the second's
    message: str

    def __repr__(self) -> str:
        return self.message


def compare(first: Any, second: Any) -> Comparison:
    """Find the first choice in which two traces or searches of one position differ."""
    traces = one, other = trace_of(first, "compare"), trace_of(second, "compare")
    if one.unit != other.unit:
        raise InputError(f"compare takes searches of one kind, not {one.unit}s and {other.unit}s.")
    if not (one.has_history and other.has_history):
        words = "Only a final tree is known, so there is no first choice in which they part."
        return Comparison(traces, None, 0, (None, None), {}, words)
    if one.referee and other.referee:
        _check_same_start(one, other)
    last = min(one.steps, other.steps)
    for step in range(one._agrees_until(other) + 1, last + 1):
        own, theirs = one.moment(step).actions, other.moment(step).actions
        if own != theirs:
            pairs = enumerate(zip_longest(own, theirs, fillvalue=object()))
            return _parting(traces, step, next(depth for depth, (a, b) in pairs if a != b))
    words = f"They make the same choices in all {last:,} {one.unit}s that both have."
    return Comparison(traces, None, 0, (None, None), {}, words)


def _check_same_start(one: Trace, other: Trace) -> None:
    own, theirs = one.state(0), other.state(0)
    if type(own) is type(theirs) and own != theirs and str(own) != str(theirs):
        raise InputError(f"The searches start from different positions:\n{own}\nand\n{theirs}")


def _parting(traces: tuple[Trace, Trace], step: int, depth: int) -> Comparison:
    if traces[0].unit == "expansion":  # one choice, among the whole frontier
        depth = 0
    own, theirs = ([*trace.explain(step), None][depth] for trace in traces)
    line = traces[0].moment(step).names[:depth]
    place = f"after {' → '.join(line)}" if line else "at the root"
    place = "on the frontier" if traces[0].unit == "expansion" else place
    deeds = [f"chose {c.names[c.action]}" if c else "stopped" for c in (own, theirs)]
    words = f"They part in {traces[0].unit} {step:,}, {place}: A {deeds[0]} and B {deeds[1]}."
    leads = _leads(own, theirs) if own and theirs else {}
    if own and theirs and leads:
        words += f" {_cause(own, theirs, leads)}"
    return Comparison(traces, step, depth, (own, theirs), leads, words)


def _gap(first: float, second: float) -> float:
    """Equal infinities are no distance apart."""
    return 0.0 if first == second else first - second


def _leads(own: Choice, theirs: Choice) -> dict[str, tuple[float, float]]:
    def lead(choice: Choice, name: str) -> float:
        term = choice.terms.get(name, {})
        return _gap(term.get(own.action, 0.0), term.get(theirs.action, 0.0))

    return {name: (lead(own, name), lead(theirs, name)) for name in own.terms | theirs.terms}


def _cause(own: Choice, theirs: Choice, leads: dict[str, tuple[float, float]]) -> str:
    shifts = {name: _gap(*pair) for name, pair in leads.items()}
    shifts = {name: shift for name, shift in shifts.items() if shift > 1e-12}
    label = " (reconstructed)" * (own.reconstructed or theirs.reconstructed)
    if not shifts:
        return f"No term{label} accounts for that: a tie was broken differently, or chance chose."
    most = max(shifts.values())
    names = [name for name in shifts if shifts[name] == most or shifts[name] > most / 3]
    move, rival = own.names[own.action], theirs.names[theirs.action]

    def standing(name: str) -> str:
        digits = digits_apart(*leads[name])
        a, b = (f"+{number(x, digits)}" if x > 0 else number(x, digits) for x in leads[name])
        return f"on {name} is {a} in A and {b} in B"

    if math.isinf(most) and EXCLUDED in names:
        return f"B excludes {move}." if leads[EXCLUDED][1] < 0 else f"A excludes {rival}."
    details = ", and ".join(map(standing, names))
    return (
        f"{' and '.join(names)}{label} made the difference: {move}'s lead over {rival} {details}."
    )
