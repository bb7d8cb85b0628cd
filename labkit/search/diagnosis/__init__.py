"""Says in plain words what is wrong with a search."""

import dataclasses
from typing import Any

import numpy as np

from labkit.core.errors import InputError, brief, checks_keywords, duration
from labkit.games.protocol import Action
from labkit.games.solving.solution import Solution
from labkit.search.diagnosis import backups, counts, leaves, rules_of_play, selection
from labkit.search.diagnosis.blame import judge
from labkit.search.diagnosis.case import MEND_FIRST, Case
from labkit.search.diagnosis.expectation import judge_only
from labkit.search.diagnosis.findings import Diagnosis, Finding
from labkit.search.game_trace import GameTrace
from labkit.search.trace import GAMES_ONLY, trace_of

__all__ = ["Diagnosis", "Finding", "diagnose"]

_OF_NUMBERS = ("nan", "visits", "sign", "backup", "selection", "exploration")
_OWN_STEPS = 20_000  # of labkit's own searches, which have to be recorded first


@checks_keywords
def diagnose(
    trace: Any, *, oracle: Solution | bool = True, played: Action = None, seconds: float = 30.0
) -> Diagnosis:
    """Look for bugs in a trace, a search or a recorder, and judge the move that it plays.

    It gives a list of findings, which also has `status`, `fitted`, `unchecked` and `verdict`.

    oracle: what judges the move: a solution from `solve`; or True to solve the position if that
        is quick, and else to use a much longer search; or False for no judgement.
    played: the move that the search plays, if that is not its most visited.
    seconds: the most time for the longer search and the experiments.
    """
    trace = trace_of(trace, "diagnose")
    if not isinstance(trace, GameTrace):
        raise InputError(GAMES_ONLY)
    if not isinstance(oracle, Solution | bool):
        raise InputError(f"oracle must be True, False or what solve() gives, not {brief(oracle)}.")
    seconds = duration(seconds)
    if trace.run is not None and not trace.run.trace.is_plain:
        return judge_only(trace.run, oracle, played)
    with trace.lock:
        case = Case(trace, trace.recording(_OWN_STEPS))
        _check(case)
        first, numbers = case.recording.origin or (0, range(len(case.recording.nodes)))
        if first + case.recording.steps < trace.steps:
            case.skip("later simulations", f"only the first {_OWN_STEPS:,} are checked for bugs")
        case.findings = [
            dataclasses.replace(each, step=first + each.step, node=numbers[each.node])
            for each in case.findings
        ]
    verdict = judge(case, oracle, played, seconds)
    account = {"fitted": case.fitted, "unexplained": case.unexplained}
    return Diagnosis(case.findings, trace, case.unchecked, verdict, **account)


@np.errstate(all="ignore")  # its numbers may be infinite
def _check(case: Case) -> None:
    """Causes come first, since a fault upsets the checks after it."""
    if counts.is_in_flight(case):
        rules_of_play.check(case)
        return case.skip(_OF_NUMBERS, "its numbers hold virtual losses")
    counts.check(case)
    rules_of_play.check(case)
    if case.found("visits", "illegal"):
        case.skip(("sign", "backup", "terminal"), MEND_FIRST)
    else:
        backups.check(case)
        if not case.found("sign"):
            leaves.check(case)
    return selection.check(case)
