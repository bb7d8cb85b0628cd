"""Says in plain words what is wrong with a search."""

import dataclasses
from typing import Any

from labkit.core.errors import InputError, brief, duration
from labkit.games.protocol import Action
from labkit.games.solution import Solution
from labkit.search.diagnosis import counts, rules_of_play, selection, signs
from labkit.search.diagnosis.blame import judge
from labkit.search.diagnosis.case import Case
from labkit.search.diagnosis.findings import Diagnosis, Finding
from labkit.search.trace import trace_of

__all__ = ["Diagnosis", "Finding", "diagnose"]

_OWN_STEPS = 20_000  # of labkit's own searches, which have to be recorded first


def diagnose(
    trace: Any, *, oracle: Solution | bool = True, played: Action = None, seconds: float = 30.0
) -> Diagnosis:
    """The findings about a trace, a search or a recorder: a list, with `unchecked` and `verdict`.

    oracle: what judges the move: a solution from `solve`; or True to solve the position if that
        is quick, and else to use a much longer search; or False for no judgement.
    played: the move that the search plays, if that is not its most visited.
    seconds: the most time for the longer search and the experiments.
    """
    trace = trace_of(trace, "diagnose")
    if not isinstance(oracle, Solution | bool):
        raise InputError(f"oracle must be True, False or what solve() gives, not {brief(oracle)}.")
    seconds = duration(seconds)
    with trace.lock:
        case = Case(trace, trace.recording(_OWN_STEPS))
        for check in (counts.check, rules_of_play.check, signs.check, selection.check):
            check(case)
        first, numbers = case.recording.origin or (0, range(len(case.recording.nodes)))
        if first + case.recording.steps < trace.steps:
            case.skip("later simulations", f"only the first {_OWN_STEPS:,} are checked for bugs")
        case.findings = [
            dataclasses.replace(each, step=first + each.step, node=numbers[each.node])
            for each in case.findings
        ]
    verdict = judge(case, oracle, played, seconds)
    return Diagnosis(case.findings, trace, case.unchecked, verdict)
