"""The check `sign`, and the part of `terminal` that is about the values of finished games.

A simulation's result is one number for player 0. Turned to player 0's side, every node on the path
must have gained that number, and a finished game its outcome.
"""

import math

import numpy as np

from labkit.search.diagnosis.case import FINAL_ONLY, NO_GAME, SEVERAL, UPSET, Case, signed
from labkit.search.diagnosis.rollouts import agreement_of

_DECISIVE = 0.02  # on the scale from -1 to 1; below it a value is a draw, or noise
_LIKELY = 1.5  # standard errors
_WRONG_PLAYER = "is taken for the wrong player, unless perspective= is what is wrong."
_RESULTS = {1: "player 0 has won", 0: "it is a draw", -1: "player 1 has won"}


def check(case: Case) -> None:
    """Compare the gains along each path with each other, and with the game."""
    if case.found("visits", "illegal"):
        for kind in ("sign", "terminal"):
            case.skip(kind, UPSET)
        return
    if case.recording.final_only:
        case.skip("sign", FINAL_ONLY)
    else:
        _along_paths(case)
    if not case.found("sign"):
        _against_the_game(case)


def _along_paths(case: Case) -> None:
    recording, worth = case.recording, case.worth
    lower = np.flatnonzero(case.single[1:] & (case.step[1:] == case.step[:-1])) + 1
    if case.single[case.node == 0][1:].sum() < recording.steps / 2:
        return case.skip("sign", SEVERAL)
    decisive = (np.abs(worth[lower]) > _DECISIVE) & np.isfinite(worth[lower - 1])
    if case.scale.low == 0:  # where only wins are counted, a draw adds nothing to either side
        decisive &= np.abs(case.gain[lower]) + np.abs(case.gain[lower - 1]) > _DECISIVE
    if not len(lower := lower[decisive]):
        return case.skip("sign", "no win or loss was backed up through two nodes")
    ratio = worth[lower - 1] / worth[lower]
    if ((np.abs(ratio) < 0.7) | (np.abs(ratio) > 1.1)).mean() > 0.05:  # room for a discount
        return case.skip("sign", "values change size on the way up, as with rewards or minimax")
    wrong = ratio < -0.7
    if not wrong.any():
        return None
    kept = case.side[lower] == case.side[lower - 1]
    if not recording.knows_players and not wrong.all():
        return case.skip(
            "sign", "an extra turn looks like a wrong sign unless game= or player= is given"
        )
    row = lower[wrong][0]
    child = case.node[row]
    if case.side[row] == case.side[row - 1]:
        owners = f"Both totals count player {case.side[row]}'s wins"
        twice = recording.declared.perspective in ("parent", "mover")
        owners += ", as that player moves twice in a row" * twice
        cause = (
            "The value is flipped at every level, but must flip only when the turn passes."
            if twice
            else 'If totals are for the player who moved, record with perspective="parent".'
        )
    else:
        owners = (
            f"The first total counts player {case.side[row]}'s wins and the second player "
            f"{case.side[row - 1]}'s"
        )
        cause = "The value must flip when the turn passes."
        if wrong[~kept].all() and not wrong[kept].any():
            cause = (
                "The value is never flipped, so both players get the same credit. (If all totals "
                'are meant for player 0, record with perspective="first".)'
            )
    gains = f"{signed(case.gain[row])} went to {case.place(child)}, and then"
    gains += f" {signed(case.gain[row - 1])} to its parent"
    return case.report_rows("sign", lower[wrong], f"{gains}. {owners}, so one is wrong. {cause}")


def _against_the_game(case: Case) -> None:
    recording, nodes = case.recording, case.recording.nodes
    outcomes = np.array([math.nan if n.outcome is None or n.children else n.outcome for n in nodes])
    outcome, worth = outcomes[case.node], case.worth
    ends = np.isfinite(outcome) & np.isfinite(worth)
    # The scale is only inferred, so a gain that is the outcome itself is always right.
    right = np.abs(case.gain * (1 - 2 * case.side) - outcome) < 1e-3
    right |= np.where(outcome == 0, np.abs(worth) <= 0.25, worth * np.sign(outcome) > 1e-3)
    wrong = np.flatnonzero(ends & ~right)
    mirrored = len(wrong) > 0 and bool(np.all(worth[wrong] * outcome[wrong] < 0))
    mirrored &= not np.isin(case.node[ends & right], case.node[wrong]).any()
    # A network may simply be wrong, so its values only help to tell two faults apart.
    agreement = None if case.trace.run else agreement_of(case, results_only=not mirrored)
    score = agreement.score if agreement else 0.0
    if len(wrong):
        row = wrong[0]
        words = (
            f"After {case.place(case.node[row])} the game is over and "
            f"{_RESULTS[int(np.sign(outcome[row]))]}, yet that node, whose total counts player "
            f"{case.side[row]}'s wins, gained {signed(case.gain[row])}."
        )
        if mirrored and score <= _LIKELY:
            case.report_rows("sign", wrong, f"{words} A leaf's value {_WRONG_PLAYER}")
        if not mirrored or score > -_LIKELY:
            cause = "A finished game must be worth its outcome" + ", from the right side" * mirrored
            case.report_rows("terminal", wrong, f"{words} {cause}.")
    elif agreement and agreement.is_reversed:
        row = agreement.row
        words = (
            "The rollouts' results run against those of fresh random games from the same leaves, "
            f"by {-score:.1f} standard errors. One such leaf is {case.place(case.node[row])}. A "
            f"rollout's result {_WRONG_PLAYER}"
        )
        case.report("sign", case.step[row], case.node[row], words, standard_errors=-score)
    elif not ends.any():
        reason = "the search reached no finished game" if recording.knows_outcomes else NO_GAME
        case.skip("terminal", reason)
        if score <= _LIKELY and not (recording.final_only or case.trace.run):
            case.skip("the side of the leaves' values", reason)
