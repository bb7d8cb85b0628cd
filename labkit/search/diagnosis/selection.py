"""The checks `selection` and `exploration`: how the search spent its visits."""

import math

import numpy as np

from labkit.core.memory import Array
from labkit.search.choice import number
from labkit.search.diagnosis.case import FINAL_ONLY, SEVERAL, UPSET, Case
from labkit.search.recorded import reconstruct
from labkit.search.recorded.reconstruct import Choices, Fit

_ENOUGH = 20  # choices between tried moves
# c, in ranges of the values. The textbook's is 0.7 to 1.4.
_TOO_SMALL, _TOO_LARGE = 0.1, {"uct": 5.0, "puct": 15.0}
_TERM_STEPS = 2_000


def check(case: Case) -> None:
    """Both checks read the means, so they wait until those are right."""
    recording, declared = case.recording, case.recording.declared
    if recording.final_only or case.found("nan", "visits", "illegal"):
        reason = FINAL_ONLY if recording.final_only else UPSET
        for kind in ("selection", "exploration"):
            case.skip(kind, reason)
        return
    choices = reconstruct.gather(recording, recording.steps)
    fit = reconstruct.fit(recording, choices, declared.rule, None)
    if len(choices.step) < _ENOUGH:
        few = "too few choices were between moves that had been tried"
        case.skip("selection", SEVERAL if case.unchecked.get("sign") == SEVERAL else few)
    else:
        for test in (_for_the_opponent, _lowest_first, _by_totals, _against_the_rule):
            if not case.found("selection", "sign"):
                test(case, choices, fit)
    if case.found("sign"):
        case.skip("selection", UPSET)
    elif recording.has_terms and not case.found("selection"):
        _against_own_terms(case)
    elif declared.rule is None and not case.found("selection") and not case.trace.run:
        case.skip("the rule's formula", "neither rule= nor terms= was given")
    _explore(case, choices, fit)


def _outclassed(choices: Choices, means: Array) -> Array:
    """Where a rival had a better mean, no more visits and no lower prior, as (choices, moves).

    No rule that prefers good and little-tried moves can pass over such a rival.
    """
    better: Array = (choices.visits > 0) & (means > choices.of_chosen(means) + 1e-6)
    better &= choices.visits <= choices.of_chosen(choices.visits)
    return better & ~(choices.priors < choices.of_chosen(choices.priors))


def _example(case: Case, choices: Choices, row: int, rival: int) -> str:
    recording, node = case.recording, int(choices.node[row])
    actions = list(recording.nodes[node].children)

    def move(column: int) -> str:
        count, mean = int(choices.visits[row, column]), number(choices.means[row, column])
        name = recording.name(node, actions[column])
        return f"{name} (mean {mean} from {count:,} visit{'s' * (count != 1)})"

    deed = f"chose {move(choices.chosen[row])} over {move(rival)}"
    return f"At {case.place(node)}, player {choices.player[row]} {deed}."


def _report(case: Case, choices: Choices, rows: Array, rival: int, cause: str) -> None:
    tally = f"{len(rows):,} of {len(choices.step):,} choices that were checked are like this."
    words = f"{_example(case, choices, rows[0], rival)} {cause} {tally}"
    case.report("selection", choices.step[rows[0]], choices.node[rows[0]], words, len(rows))


def _for_the_opponent(case: Case, choices: Choices, fit: Fit) -> None:
    """Whether senseless choices make sense with some means taken from the other side."""
    passed_over = _outclassed(choices, choices.means)
    rows = np.flatnonzero(passed_over.any(axis=1))
    mirrored, player = case.scale.for_player(choices.means, 1), choices.player[:, None]
    suspects = {
        "Both players choose what is best for their opponent: a mean is negated once too often "
        "or too seldom.": player >= 0,
        "Player 1 chooses what is best for player 0: a mean must be turned to the chooser's side "
        "before it is compared.": player == 1,
        "Player 0 chooses what is best for player 1: a mean must be turned to the chooser's side "
        "before it is compared.": player == 0,
        "The mean is negated even after a move that keeps the turn, so extra turns look bad "
        "exactly when they are good.": choices.again,
        "The mean is not negated after a move that passes the turn, so the chooser helps the "
        "opponent.": ~choices.again,
    }
    left = {
        cause: int(
            _outclassed(choices, np.where(flipped, mirrored, choices.means)).any(axis=1).sum()
        )
        for cause, flipped in suspects.items()
    }
    cause = min(left, key=left.__getitem__)
    # Priors that were not recorded can make a node or two look like this.
    hidden = choices.skipped.any() and not case.recording.has_priors
    places = len(np.unique(choices.node[rows]))
    if len(rows) >= 5 and places > 3 * hidden and left[cause] <= len(rows) / 20:
        rival = np.where(passed_over[rows[0]], choices.means[rows[0]], -math.inf).argmax()
        proviso = " (If the game has one player, pass player=.)" * (
            not case.recording.knows_players
        )
        _report(case, choices, rows, int(rival), cause + proviso)


def _lowest_first(case: Case, choices: Choices, fit: Fit) -> None:
    passed_over = _outclassed(choices, choices.means)
    rows = np.flatnonzero(passed_over.any(axis=1))
    rivals = (choices.visits > 0).sum(axis=1) > 1
    visits = np.where(choices.visits > 0, 1 + choices.visits.max() - choices.visits, 0)
    upside_down = _outclassed(
        choices._replace(visits=visits, priors=-choices.priors), -choices.means
    )
    if len(rows) >= max(8, rivals.sum() / 4) and upside_down.any(axis=1).sum() <= len(rows) / 20:
        cause = "The lowest score wins: min stands for max, or a sort runs the wrong way."
        _report(case, choices, rows, int(passed_over[rows[0]].argmax()), cause)


def _by_totals(case: Case, choices: Choices, fit: Fit) -> None:
    passed_over = _outclassed(choices, choices.means)
    rows = np.flatnonzero(passed_over.any(axis=1))
    totals = choices._replace(means=choices.means * choices.visits)
    if len(rows) >= 8 and fit.share < 0.9:
        other = reconstruct.fit(case.recording, totals, None, None)
        if other.share > 0.995 and (choices.visits.max() > 2):
            cause = (
                "The choices fit a score that uses a move's total in place of its mean, so the "
                "first move to win keeps all the visits."
            )
            _report(case, choices, rows, int(passed_over[rows[0]].argmax()), cause)


def _against_the_rule(case: Case, choices: Choices, fit: Fit) -> None:
    recording, (rule, c) = case.recording, (case.recording.declared.rule, case.recording.declared.c)
    if rule is None or recording.has_terms:
        return
    if rule == "puct" and not recording.has_priors and not case.trace.run and fit.share < 0.98:
        return case.skip("the rule's formula", "PUCT's priors were not recorded")
    held = fit if c is None else reconstruct.fit(recording, choices, rule, c)
    low, high = reconstruct.bounds(choices, rule, held.counting, case.scale.high - case.scale.low)
    rows = np.flatnonzero((low > held.c) | (high < held.c))
    if len(rows) >= max(3, 0.02 * len(low)):
        row = rows[0]
        tables = choices.parent_visits, choices.visits, choices.priors
        tried = np.flatnonzero(choices.visits[row] > 0)
        bonus = reconstruct.bonuses(rule, held.counting, *tables)[row, tried]
        rival = int(tried[(choices.means[row, tried] + held.c * bonus).argmax()])
        cause = f"Under {held} the second scores higher."
        if fit.share > 0.99:
            cause += f" All would agree with c = {fit.c:.3g}."
        else:
            cause += " No other c accounts for the choices either, so the formula differs."
        _report(case, choices, rows, rival, cause)
    return None


def _against_own_terms(case: Case) -> None:
    """Terms are read after the step before, so a count raised on the way down shifts near ties."""
    recording, wrong, judged = case.recording, [], 0
    if recording.has_transpositions:
        return case.skip("the rule's formula", "a shared node's terms may be out of date")
    for step in np.unique(np.linspace(1, recording.steps, _TERM_STEPS, dtype=int)).tolist():
        for child in recording.path(step)[1:] if recording.steps else ():
            node, action = recording.nodes[child].parent, recording.nodes[child].action
            scores = {a: sum(t.values()) for a, t in recording.terms(node, step - 1).items()}
            if action in scores and len(scores) > 1:
                judged, best = judged + 1, max(scores, key=scores.__getitem__)
                if scores[best] > scores[action] + 1e-6:
                    wrong.append((step, node, action, best, scores))
    if len(wrong) >= max(5, judged / 10):
        step, node, action, best, scores = wrong[0]
        chosen, rival = (
            f"{recording.name(node, a)} ({number(scores[a], 3)})" for a in (action, best)
        )
        words = (
            f"At {case.place(node)} the search chose {chosen}, though by its own terms {rival} "
            f"scores higher. {len(wrong):,} of {judged:,} choices that were checked are like this."
        )
        case.report("selection", step, node, words, len(wrong))
    return None


def _explore(case: Case, choices: Choices, fit: Fit) -> None:
    recording, run = case.recording, case.trace.run
    scores = recording.terms(0, recording.steps).values()
    planned = any(-math.inf in terms.values() for terms in scores)
    if planned or (run and (run.settings.rule == "gumbel" or run.changes)):
        return case.skip("exploration", "a schedule or a fork steers the root's visits")
    if case.found("sign", "selection"):
        return case.skip("exploration", UPSET)
    actions = recording.actions(0)
    root = reconstruct.options_at(recording, 0, recording.steps, actions) if actions else None
    if root is None or max(root.visits.sum(), root.parent_visits) < 10 * len(actions):
        return case.skip(
            "exploration", "there are under ten simulations for each of the root's moves"
        )
    if root.means[root.visits.argmax()] >= case.scale.high and _is_settled(
        case, actions[root.visits.argmax()]
    ):
        return None  # a move that is known to win leaves nothing to explore for
    _out_of_scale(case, choices, fit)
    if not case.found("exploration"):
        _never_tried(case, actions, root, fit)
    if not case.found("exploration"):
        _never_deeper(case, actions[root.visits.argmax()], int(root.visits.max()))
    return None


def _is_settled(case: Case, action: object) -> bool:
    """Whether most visits of a root move end right there, as at a finished or a proven node."""
    child = case.recording.nodes[0].children.get(action)
    return bool(case.is_leaf[case.node == child].mean() > 0.5)


def _out_of_scale(case: Case, choices: Choices, fit: Fit) -> None:
    low, high = case.scale
    span, values = high - low, f"Values run from {low:g} to {high:g}".replace("-", "−")
    usual = f"About {0.7 * span:.3g} is usual for that range."
    if fit.of < _ENOUGH or fit.share < 0.98:
        return
    row = len(choices.step) - 1 - int((choices.node == 0)[::-1].argmax())
    if fit.high < _TOO_SMALL * span:
        words = (
            f"The bonus is too small to matter. {values}, and the choices fit a c of at most "
            f"{max(fit.high, 0.001):.3g}, so a move with one bad result is never tried again. "
            f"{usual}"
        )
    elif fit.low > _TOO_LARGE[fit.rule] * span:
        words = (
            f"The bonus drowns the values. {values}, and the choices fit a c of at least "
            f"{fit.low:.3g}, so good and bad moves get about the same visits. {usual}"
        )
    else:
        return
    case.report("exploration", choices.step[row], choices.node[row], words, c=(fit.low, fit.high))


def _never_tried(case: Case, actions: list[object], root: reconstruct.Options, fit: Fit) -> None:
    """Under PUCT a move with a low prior may wait for ever, and that is no bug."""
    recording, (low, high) = case.recording, case.scale
    here, legal, visits = recording.nodes[0], recording.legal(0), int(root.visits.sum())
    untried = (root.visits == 0) & np.array(
        [legal is None or action in legal for action in actions]
    )
    missing = untried & np.array([action not in here.options for action in actions])
    births = [recording.nodes[child].born for child in here.children.values()]
    cause = "An untried move must score above the tried ones, or at least grow with the visits."
    if recording.has_priors or (case.trace.run and recording.declared.rule == "puct"):
        untried &= missing | (fit.c * root.priors * math.sqrt(visits) > 2 * (high - low))
    elif fit.rule == "uct" and fit.of >= _ENOUGH and fit.share > 0.99 and fit.low > 0:
        pass  # UCT leaves no move untried
    elif max(births, default=0) > len(births) + 2 or not (missing.any() or untried.mean() > 0.5):
        # New moves were still being tried late, as priors would have it.
        untried &= untried.mean() > 0.5 and max(births) < recording.steps / 10
    if not untried.any():
        return
    if missing[untried].all():
        cause = "The node counts as fully expanded too soon, or its list of moves is short."
    elif not recording.has_priors:
        cause += " (If priors keep them back, record those with prior=.)"
    names = [recording.name(0, actions[slot]) for slot in np.flatnonzero(untried)]
    listed = ", ".join(names[:6]) + ", …" * (len(names) > 6)
    words = (
        f"After {visits:,} visits, {len(names)} of the root's {len(actions)} moves never had one"
    )
    case.report("exploration", recording.steps, 0, f"{words}: {listed}. {cause}", len(names))


def _never_deeper(case: Case, action: object, visits: int) -> None:
    nodes = case.recording.nodes
    child = nodes[0].children.get(action, 0)
    gains = case.gain[(case.node == child) & (case.step > 0)]
    if visits >= 100 and np.ptp(gains if len(gains) else [0]) > 0.01 and not case.parents.max() > 0:
        words = (
            f"{case.place(child)} has {visits:,} visits, and no reply to it or to any other move "
            "was ever tried. The tree does not grow below the root's children."
        )
        case.report("exploration", case.recording.steps, child, words)
