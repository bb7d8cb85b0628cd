"""One choice of a search or a bandit: the numbers behind it, and a sentence that says why."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from labkit.core.memory import Array
from labkit.games.protocol import Action
from labkit.search.custom import EXCLUDED, Terms
from labkit.search.rules import N, P, Q

UNTRIED = "untried"  # the term of a move that a recorded search has given no terms yet
VIRTUAL_LOSS = "virtual loss"  # the term for what samples in flight cost an option
# What each of best-first search's queues looks for, and who wins a tie.
_QUEUES = {
    "bfs": ("the least depth", "oldest"),
    "dfs": ("the greatest depth", "oldest"),
    "random": ("the lowest random number", "oldest"),
    "greedy": ("the lowest heuristic", "shallowest"),
    "deep": ("the lowest heuristic", "deepest"),
    "astar": ("the lowest sum of depth and heuristic", "deepest"),
}


@dataclass(frozen=True, repr=False)
class Choice:
    """Every legal move has a score, the sum of its terms. The highest won; ties go to the first.

    All numbers are those from just before the choice, and from the chooser's side. Where the terms
    are `reconstructed`, they are labkit's guess at another search's, and the highest may have lost.
    """

    action: Action
    scores: dict[Action, float]
    terms: dict[str, dict[Action, float]]
    visits: dict[Action, float]
    priors: dict[Action, float]
    means: dict[Action, float]
    names: dict[Action, str]
    rule: str  # "hand" if a person chose, and "unknown" if only the visits are known
    node: int = 0
    player: int = 0
    reconstructed: bool = False

    @classmethod
    def of(
        cls,
        slot: int,
        actions: Sequence[Action],
        names: Sequence[str],
        table: Array,
        terms: Terms,
        rule: str,
        node: int = 0,
        player: int = 0,
        reconstructed: bool = False,
    ) -> Self:
        """Read a choice off a rule's table and terms."""

        def by_action(row: Array) -> dict[Action, float]:
            return dict(zip(actions, (row[: len(actions)] + 0.0).tolist(), strict=True))

        return cls(
            actions[slot],
            by_action(terms.scores()),
            {name: by_action(row) for name, row in zip(terms.names, terms.values, strict=True)},
            {a: int(n) if n.is_integer() else n for a, n in by_action(table[N]).items()},
            by_action(table[P]),
            by_action(table[Q]),
            dict(zip(actions, names, strict=True)),
            rule,
            node,
            player,
            reconstructed,
        )

    @property
    def why(self) -> str:
        """One sentence in plain words."""
        label = " (reconstructed)" * self.reconstructed
        return f"Chose {self.names[self.action]}{label}: {self.reason}."

    @property
    def reason(self) -> str:
        """The sentence, after its colon."""
        chosen, scores, excluded = self.action, self.scores, self.terms.get(EXCLUDED, {})
        others = [action for action in scores if action != chosen and not excluded.get(action)]
        if self.rule == "hand":
            return "it was picked by hand"
        if self.rule == "single_pass":
            return "a single pass always samples at the root"
        if self.rule == "unknown":
            return "no move has more visits"
        if not others:
            return "this fork excludes the other moves" if excluded else "it is the only option"
        if any(map(math.isnan, scores.values())):
            return "a score is NaN, and every comparison with NaN is false"
        rival = max(others, key=scores.__getitem__)
        if scores[rival] > scores[chosen]:
            pair = _pair(scores[rival], scores[chosen])
            return f"by these scores it should have been {self.names[rival]} {pair}"
        if self.rule in _QUEUES:
            return self._from_the_frontier(rival)
        tied = sum(scores[action] == scores[chosen] for action in others)
        if scores[chosen] == math.inf and (self.rule != "custom" or UNTRIED in self.terms):
            if self.rule == "epsilon" and self.visits[chosen]:
                return "the coin came up “explore”, and this arm was drawn at random"
            if self.rule == "discounted" and (self.visits[chosen] or self.means[chosen]):
                return "its pulls have faded to nothing, so its bonus is infinite"
            rest = f" ({tied} more waiting)" if tied else ""
            return f"it has never been tried, so its bonus is infinite{rest}"
        if tied:
            first = max(scores, key=scores.__getitem__) == chosen and not self.reconstructed
            rest = ", and ties go to the first" * first
            return f"it ties with {tied} more at {number(scores[chosen])}{rest}"
        if self.rule == "gumbel" and scores[rival] == -math.inf:
            return "it is the only move still due a visit in this round of halving"
        if self.rule == "thompson":
            pair = _pair(scores[chosen], scores[rival], self.names[rival])
            return f"a plausible chance was drawn for each arm, and its draw won {pair}"
        if self.rule in ("custom", "gumbel"):
            return self._by_terms(rival)
        if self.rule == "rmaxts":
            return self._with_samples_in_flight(rival)
        return self._by_bonus(rival, max(others, key=self.means.__getitem__))

    def _from_the_frontier(self, rival: Action) -> str:
        (best, tie), own, theirs = _QUEUES[self.rule], self.scores[self.action], self.scores[rival]
        sign = 1 if self.rule == "dfs" else -1
        if own == theirs:
            return f"{best} ({number(sign * own)}) is shared, and ties go to the {tie}"
        return f"it has {best} {_pair(sign * own, sign * theirs, self.names[rival])}"

    def _with_samples_in_flight(self, runner_up: Action) -> str:
        chosen, loss = self.action, self.terms[VIRTUAL_LOSS]
        favourite = max(self.scores, key=lambda action: self.scores[action] - loss[action])
        if self.scores[favourite] - loss[favourite] > self.scores[chosen] - loss[chosen]:
            name, cost = self.names[favourite], number(-loss[favourite])
            return f"{name} would win, but its samples in flight cost it {cost} in virtual loss"
        if not self.visits[chosen]:
            bonus = number(self.terms["U"][chosen])
            return f"no sample has come back from it, so its bonus is {bonus}"
        if loss[runner_up] < loss[chosen]:
            return self._by_terms(runner_up)
        return self._by_bonus(runner_up, runner_up)

    def _by_bonus(self, runner_up: Action, best_mean: Action) -> str:
        """Against the option with the best average, if the bonus overturned that."""
        chosen, q, bonus = self.action, self.terms["Q"], self.terms["U"]
        rival = best_mean if q[best_mean] > q[chosen] else runner_up
        name = self.names[rival]
        if q[chosen] > q[rival]:
            lead = f"its average is the best {_pair(q[chosen], q[rival], name)}"
            if bonus[rival] <= bonus[chosen]:
                return lead
            gap = _pair(bonus[rival], bonus[chosen])
            return f"{lead}, and {name}'s larger bonus {gap} does not close the gap"
        causes, own, theirs = [], self.visits[chosen], self.visits[rival]
        if own < theirs and self.rule == "discounted":
            causes += [f"its pulls have faded to {own:,.1f} against {theirs:,.1f}"]
        elif own < theirs and self.rule == "rmaxts":
            causes += [f"its discounted count is {own:,.1f} against {theirs:,.1f}"]
        elif own < theirs:
            causes += [f"it was tried {own:,} time{'s' * (own != 1)} against {theirs:,}"]
        if self.rule == "puct" and self.priors[chosen] > self.priors[rival]:
            causes += [f"its prior is higher {_pair(self.priors[chosen], self.priors[rival])}"]
        cause = " and ".join(causes) or "its counts differ a little"
        noun = "average" if own and theirs else "Q"
        if q[chosen] == q[rival]:
            standing = f"its {noun} equals {name}'s ({number(q[chosen])}), and"
        else:
            standing = f"its {noun} is lower than {name}'s {_pair(q[chosen], q[rival])}, but"
        return f"{standing} {cause}, so its bonus is larger"

    def _by_terms(self, rival: Action) -> str:
        """Against the runner-up, by the terms that differ most."""
        chosen = self.action
        gaps = {
            name: 0.0 if term[chosen] == term[rival] else term[chosen] - term[rival]
            for name, term in self.terms.items()
        }
        most, least = max(gaps, key=gaps.__getitem__), min(gaps, key=gaps.__getitem__)
        ahead, behind = (_pair(self.terms[t][chosen], self.terms[t][rival]) for t in (most, least))
        lead = f"it leads {self.names[rival]} on {most} {ahead}"
        return lead if gaps[least] >= 0 else f"{lead}, and so wins despite {least} {behind}"

    def __repr__(self) -> str:
        return f"<{self.why}>"


def number(value: float, digits: int = 2) -> str:
    """A number as the sentences write it."""
    return f"{value:z.{digits}f}".replace("inf", "∞").replace("-", "−").replace("nan", "NaN")


def digits_apart(first: float, second: float, most: int = 6) -> int:
    """The decimals that tell two numbers apart, or two if `most` don't."""
    return next((d for d in range(2, most + 1) if number(first, d) != number(second, d)), 2)


def _pair(first: float, second: float, owner: str = "") -> str:
    """Two numbers, with enough digits to tell them apart."""
    digits = digits_apart(first, second)
    whose = f" for {owner}" if owner else ""
    return f"({number(first, digits)} against {number(second, digits)}{whose})"
