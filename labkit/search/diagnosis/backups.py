"""The checks `sign` and `backup`: where the fitted backup departs from the textbook's."""

import random

import numpy as np

from labkit.core.memory import Array
from labkit.games.protocol import CHANCE
from labkit.search.diagnosis.case import FINAL_ONLY, Case, signed

_MOVES_TRIED = 200  # at random, to learn whether a game has extra turns
_ONE_PLAYER = "pass player=lambda node: 0"


def check(case: Case) -> None:
    """Compare the gains along each path with each other."""
    recording, backup = case.recording, case.behaviour.backup
    gains = case.gain[np.isfinite(case.gain)]
    if recording.final_only:
        case.skip(("sign", "backup"), FINAL_ONLY)
    elif not backup.terms[:, [0, 2, 4, 5]].any():
        case.skip(("sign", "backup"), "no win or loss was backed up through two nodes")
        if len(gains) > 100 and not gains.any() and not case.run:
            case.unexplained.append("No total ever moved from 0. Is total= the right attribute?")
    elif len(recording.movers - {CHANCE}) > 2 and backup.terms[:, 3].any():
        _many_players(case)
    elif backup.has_wrong_sign:
        _wrong_sign(case)
    elif backup.share <= 0.95:
        _unexplained(case)
    else:
        words = f"It backs up {backup}, where G is a node's gain and G′ its child's."
        perspective = case.behaviour.reading.perspective or recording.declared.perspective
        if not case.is_solo and perspective in ("first", "root"):
            words += " No sign flips, since all totals are one player's."
        case.fitted.append(words)
        _weights(case)
        _shifted(case)
        _one_player(case)
        _negated_shares(case)
        _note_unseen_turns(case)


def _children(case: Case, holds: Array) -> Array:
    """The ledger's rows below some of the backup's equations."""
    return np.flatnonzero(np.isin(case.ledger.above, case.behaviour.backup.rows[holds]))


def _example(case: Case, row: int) -> str:
    ledger, above = case.ledger, case.ledger.above[row]
    if ledger.ways[above] > 1:
        gains = ledger.sum_below(ledger.gain)[above], ledger.gain[above]
        place = f"the children of {case.place(case.node[above])}"
    else:
        gains, place = (case.gain[row], case.gain[above]), case.place(case.node[row])
    return f"{signed(gains[0])} went to {place}, and then {signed(gains[1])} to the parent."


def _wrong_sign(case: Case) -> None:
    backup, rows = case.behaviour.backup, _children(case, case.behaviour.backup.is_wrong)
    lower, upper = case.side[rows[0]], case.side[case.ledger.above[rows[0]]]
    is_never_flipped = backup.equation.turned > 0 and backup.share > 0.98
    if not case.recording.knows_players and not is_never_flipped:
        case.skip("sign", "an extra turn looks like a wrong sign unless game= or player= is given")
        case.unexplained.append(
            f"{_example(case, rows[0])} Either a player moved twice there, or a sign is wrong. "
            "Pass player=."
        )
        return
    if lower == upper:
        owners = f"Both totals count player {lower}'s wins"
        cause = 'If totals are for the player who moved, record with perspective="parent".'
        if case.recording.declared.perspective not in ("first", "root") and not case.is_solo:
            owners += ", as that player moves twice in a row"
            cause = "The value is flipped at every level, but must flip only when the turn passes."
        if case.is_solo:
            cause = "With one player, a value must never be flipped."
    else:
        owners = f"The first total counts player {lower}'s wins and the second player {upper}'s"
        cause = "The value must flip when the turn passes."
        if is_never_flipped:
            cause = "The value is never flipped, so both players get the same credit."
        if is_never_flipped and case.recording.referee is None:
            cause += f" (If they play together, {_ONE_PLAYER}.)"
        if is_never_flipped and len(case.behaviour.choices.step) < 20:
            cause += ' (If all totals are meant for player 0, record with perspective="first".)'
    case.report_rows("sign", rows, f"{_example(case, rows[0])} {owners}, so one is wrong. {cause}")


def _unexplained(case: Case) -> None:
    backup = case.behaviour.backup
    case.skip(("sign", "backup"), "its backup fits no equation")
    advice = "If moves have rewards, pass reward=. If not, totals are no sums of results."
    if case.recording.has_rewards:
        advice = "Is reward= what the mover gains by the move that leads to a node?"
    row = _children(case, ~backup.holds)[0]
    case.unexplained.append(
        f"Its backup fits no equation: the best, {backup}, holds for {backup.share:.0%} of the "
        f"gains. In simulation {case.step[row]:,}, {_example(case, row)} {advice}"
    )


def _weights(case: Case) -> None:
    """The discount, and the reward's weight."""
    backup, declared = case.behaviour.backup, case.recording.declared.discount
    if backup.discount > 1.001:
        cause = "A value grows on its way up: the backup runs from the root down, or it divides."
    elif backup.reward < 0:
        cause = "The reward is subtracted, and must be added."
        if backup.equation.reward_above:
            cause += " A backup that runs from the root down has that effect."
    elif declared and abs(backup.discount - declared) > 5e-4:
        cause = (
            f"Its discount is {backup.discount:.4g}, and not the {declared:g} that was declared."
        )
    elif not backup.terms[:, 4].any() or backup.discount - 0.001 <= backup.reward <= 1.001:
        return None
    elif backup.reward or backup.discount > 0.999:
        return case.unexplained.append(
            f"Its backup gives a reward the weight {backup.reward:.3g}, and not 1. That is right "
            "if a leaf's value is the whole episode's, or rewards are in other units. Then pass a "
            "reward= that gives what is really added."
        )
    else:
        cause = "The rewards on the way are left out."
    rows = _children(case, backup.holds & backup.terms[:, [0, 2, 4, 5]].any(axis=1))
    words = f"Your backup behaves as {backup}; the textbook's is G = r + γ G′. {cause}"
    return case.report_rows("backup", rows, words)


def _shifted(case: Case) -> None:
    """Two players' gains add up to 0 or to a win's worth, and hardly ever to less."""
    offset = case.behaviour.backup.equation.turned_offset
    if offset < -0.01 * case.span and not case.recording.declared.values:
        case.unexplained.append(
            f"Two players' gains add up to {signed(offset)}, as when a virtual loss is not taken "
            "back from the totals. If results are meant to lie so low, pass values=(loss, win)."
        )


def _one_player(case: Case) -> None:
    """One player's search does just what that of two does if it never flips a value."""
    if not case.behaviour.reading.is_solo:
        return
    deed = "Every node on a path gains the same, and every level picks what is best by that."
    gains = case.gain[np.isfinite(case.gain)]
    if case.behaviour.backup.reward:
        case.fitted.append("It is taken to have one player, since all rewards add up.")
    elif np.isin(gains.round(3), (-1, 0, 1)).all() and gains.min() < 0 < gains.max():
        is_declared = case.recording.declared.perspective in ("first", "root")
        words = (
            f"{deed} Its results are wins and losses, so one player plays for the other: the "
            f"value is never flipped. (If there is only one player, {_ONE_PLAYER}.)"
        )
        rows = _children(case, case.behaviour.backup.terms[:, 0] != 0)
        case.report_rows("selection" if is_declared else "sign", rows, words)
    else:
        case.unexplained.append(
            f"{deed} For one player that is right: {_ONE_PLAYER}. For two who take turns it is a "
            "sign bug: pass player= or game=."
        )


def _many_players(case: Case) -> None:
    """One player's result says nothing of another's, but each player's nodes must agree."""
    backup, ledger = case.behaviour.backup, case.ledger
    rows = _children(case, backup.terms[:, 2] != 0)
    is_one_value = backup.share > 0.99 and backup.draw is None
    if is_one_value and len(rows) and np.ptp(case.gain[_children(case, backup.holds)]) > 0:
        is_flipped, count = backup.equation.turned < 0, len(case.recording.movers - {CHANCE})
        if is_flipped and count % 2:
            words = f"The value is flipped as for two players, but there are {count}."
            return case.report_rows("sign", rows, f"{_example(case, rows[0])} {words}")
        deed = "flipped at each level" if is_flipped else "the same for all players"
        return case.unexplained.append(
            f"The value is {deed}. That is right for teams: pass a player= that gives the team. "
            "Otherwise each player's nodes need that player's own result."
        )
    rows = np.flatnonzero((case.added == 1) & (case.step > 0) & (case.node > 0))
    own = ledger.above[rows]
    while (is_other := (own >= 0) & (case.side[own] != case.side[rows])).any():
        own[is_other] = ledger.above[own[is_other]]
    is_pair = (own >= 0) & (case.added[own] == 1)
    gaps = np.abs(case.gain[rows] - case.gain[own])[is_pair]
    if (gaps > 1e-3 * case.span).sum() > 0.05 * len(gaps):
        case.skip(("sign", "backup"), "its backup fits no equation")
        return case.unexplained.append(
            "Two nodes of one player on a path gain different amounts, so they may be other "
            "players'. Does player= give who is to move?"
        )
    return case.fitted.append("Its backup gives all of one player's nodes the same result.")


def _negated_shares(case: Case) -> None:
    """No leaf of either player ever loses anything, and yet their parents do."""
    fresh = case.is_leaf & (case.ledger.visits == 1)
    sides = [case.gain[fresh & (case.side == side)] for side in (0, 1)]
    rows = np.flatnonzero(fresh & (case.gain > 0) & (case.gain[case.ledger.above] < -0.02))
    if case.recording.has_rewards or not len(rows):
        return
    if all((gains > 0).sum() >= 10 and gains.min() >= 0 for gains in sides):
        words = (
            f"{_example(case, rows[0])} But no leaf of either player is ever valued below 0. If "
            "values run from 0 to 1, the other player's share of v is 1 − v, and not −v. If they "
            "don't, the leaf's value ignores who won."
        )
        case.report_rows("sign", rows, words)


def _note_unseen_turns(case: Case) -> None:
    """A search of the opening may never come to an extra turn, where signs most often go wrong."""
    referee, state = case.recording.referee, case.recording.nodes[0].state
    if referee is None or case.behaviour.backup.terms[:, 0].any() or case.run or state is None:
        return
    rng, start = random.Random(0), state
    for _ in range(_MOVES_TRIED):
        state = start if referee.outcome(state) is not None else state
        if referee.outcome(state) is not None:
            return
        mover, state = referee.player(state), referee.play(state, rng.choice(referee.legal(state)))
        if referee.outcome(state) is None and referee.player(state) == mover:
            case.doubts.append("no path held an extra turn")
            return case.skip("the sign at extra turns", "no path held one; record a later position")
