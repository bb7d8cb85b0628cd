"""One choice of a search or a bandit: the numbers behind it, and a sentence that says why."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from labkit.core.errors import checks_keywords
from labkit.core.memory import Array
from labkit.games.protocol import Action
from labkit.search.custom import EXCLUDED, PROVED, Terms
from labkit.search.rules import N, P, Q

UNTRIED = "untried"  # the term of a move that a recorded search has given no terms yet
VIRTUAL_LOSS = "virtual loss"  # the term for what samples in flight cost an option


@dataclass(frozen=True, repr=False)
class Choice:
    """Why an option was chosen. Each has a score, the sum of its terms, and the highest won.

    All numbers are those from just before the choice, and from the chooser's side. Where the terms
    are `reconstructed`, they are labkit's guess at another search's, and the highest may have lost.
    `visits`, `priors` and `means` are empty for a search that has none.
    """

    action: Action
    scores: dict[Action, float]
    terms: dict[str, dict[Action, float]]
    visits: dict[Action, float] = field(default_factory=dict)
    priors: dict[Action, float] = field(default_factory=dict)
    means: dict[Action, float] = field(default_factory=dict)
    names: dict[Action, str] = field(default_factory=dict)
    rule: str = "custom"  # or "hand", "chance", and "unknown" if only the visits are known
    node: int = 0
    player: int = 0
    reconstructed: bool = False
    lowest_wins: bool = False  # whether the scores are costs

    def __post_init__(self) -> None:
        if not self.names:
            self.names.update({action: str(action) for action in self.scores})

    @classmethod
    @checks_keywords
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
        label = " (reconstructed)" if self.reconstructed else ""
        verb = "Chance gave" if self.rule == "chance" else "Chose"
        words = f"{verb} {self.names[self.action]}{label}: {self.reason}."
        proved = [each for each, term in self.terms.get(PROVED, {}).items() if term]
        listed = ", ".join(
            f"{self.names[each]} ({number(self.means[each])})" for each in proved[:4]
        )
        more = f" and {len(proved) - 4} more" if len(proved) > 4 else ""
        return f"{words} Already proved: {listed}{more}." if proved else words

    @property
    def reason(self) -> str:
        """The sentence, after its colon."""
        if self.rule == "hand":
            return "it was picked by hand"
        if self.rule == "unknown":
            return "no move has more visits"
        if self.rule == "chance":
            odds = self.priors[self.action]
            return f"its probability is {'not known' if math.isnan(odds) else percent(odds)}"
        if self.terms.get(PROVED, {}).get(self.action):
            return "every move is proved, so none needs another visit"
        if not self._others and PROVED in self.terms:
            return "the other moves are proved, and need no more visits"
        if not self._others:
            is_fork = self.terms.get(EXCLUDED)
            return "this fork excludes the other moves" if is_fork else "it is the only option"
        if any(map(math.isnan, self.scores.values())):
            return "a score is NaN, and every comparison with NaN is false"
        rival = self._best(self._others)
        if self._best([self.action, rival]) != self.action:
            pair = against(self.scores[rival], self.scores[self.action])
            return f"by these scores it should have been {self.names[rival]} {pair}"
        return self.why_not(rival)

    @property
    def _others(self) -> list[Action]:
        out = [self.terms[name] for name in (EXCLUDED, PROVED) if name in self.terms]
        others = (each for each in self.scores if each != self.action)
        return [each for each in others if not any(term.get(each) for term in out)]

    def _best(self, actions: Iterable[Action]) -> Action:
        """The first of `actions` with the best score."""
        best = min if self.lowest_wins else max
        return best(actions, key=self.scores.__getitem__)

    def why_not(self, rival: Action) -> str:
        """Why the choice beat the runner-up. A search with a rule of its own may override it."""
        chosen, scores = self.action, self.scores
        tied = sum(scores[action] == scores[chosen] for action in self._others)
        if scores[chosen] == math.inf and (self.rule != "custom" or UNTRIED in self.terms):
            if self.rule == "epsilon" and self.visits[chosen]:
                return "the coin came up “explore”, and this arm was drawn at random"
            if self.rule == "discounted" and (self.visits[chosen] or self.means[chosen]):
                return "its pulls have faded to nothing, so its bonus is infinite"
            rest = f" ({tied} more waiting)" if tied else ""
            return f"it has never been tried, so its bonus is infinite{rest}"
        if tied:
            is_first = self._best(scores) == chosen and not self.reconstructed
            rest = ", and ties go to the first" if is_first else ""
            return f"it ties with {tied} more at {number(scores[chosen])}{rest}"
        if self.rule == "gumbel" and scores[rival] == -math.inf:
            return "it is the only move still due a visit in this round of halving"
        if self.rule == "thompson":
            pair = against(scores[chosen], scores[rival], self.names[rival])
            return f"a plausible chance was drawn for each arm, and its draw won {pair}"
        if self.rule in ("custom", "gumbel") or not self.means:
            return self.why_by_terms(rival)
        return self.why_by_bonus(rival, max(self._others, key=self.terms["Q"].__getitem__))

    def why_by_bonus(self, runner_up: Action, best_mean: Action) -> str:
        """Against the option with the best average, if the bonus overturned that."""
        chosen, q, bonus = self.action, self.terms["Q"], self.terms["U"]
        rival = best_mean if q[best_mean] > q[chosen] else runner_up
        name = self.names[rival]
        if q[chosen] > q[rival]:
            lead = self._best_average(best_mean)
            if bonus[rival] <= bonus[chosen]:
                return lead
            gap = against(bonus[rival], bonus[chosen])
            return f"{lead}, and {name}'s larger bonus {gap} does not close the gap"
        causes, own, theirs = [], self.visits[chosen], self.visits[rival]
        if own < theirs and self.rule == "discounted":
            causes += [f"its pulls have faded to {own:,.1f} against {theirs:,.1f}"]
        elif own < theirs and self.rule == "rmaxts":
            causes += [f"its discounted count is {own:,.1f} against {theirs:,.1f}"]
        elif own < theirs:
            causes += [f"it was tried {counted(own, 'time')} against {theirs:,}"]
        if self.rule == "puct" and self.priors[chosen] > self.priors[rival]:
            causes += [f"its prior is higher {against(self.priors[chosen], self.priors[rival])}"]
        cause = " and ".join(causes) or "its counts differ a little"
        noun = "average" if own and theirs else "Q"
        if q[chosen] == q[rival]:
            standing = f"its {noun} equals {name}'s ({number(q[chosen])}), and"
        else:
            standing = f"its {noun} is lower than {name}'s {against(q[chosen], q[rival])}, but"
        return f"{standing} {cause}, so its bonus is larger"

    def _best_average(self, second: Action) -> str:
        """That no average beats the choice's. `second` has the best of the others."""
        chosen, q, name = self.action, self.terms["Q"], self.names[second]
        noun = "average" if self.visits[chosen] and self.visits[second] else "Q"
        if q[chosen] == q[second]:
            return f"its {noun} ties with {name}'s for the best ({number(q[chosen])})"
        return f"its {noun} is the best {against(q[chosen], q[second], name)}"

    def why_by_terms(self, rival: Action) -> str:
        """Against the runner-up, by the terms that differ most."""
        chosen = self.action
        gaps = {name: self.lead(name, chosen, rival) for name in self.terms}
        most, least = max(gaps, key=gaps.__getitem__), min(gaps, key=gaps.__getitem__)
        ahead, behind = (
            against(self.terms[t][chosen], self.terms[t][rival]) for t in (most, least)
        )
        lead = f"it leads {self.names[rival]} on {most} {ahead}"
        return lead if gaps[least] >= 0 else f"{lead}, and so wins despite {least} {behind}"

    def lead(self, term: str, action: Action, rival: Action) -> float:
        """By how much one term favours `action` over `rival`. What is missing counts as 0."""
        values = self.terms.get(term, {})
        lead = gap(values.get(action, 0.0), values.get(rival, 0.0))
        return -lead if self.lowest_wins else lead

    def __repr__(self) -> str:
        return f"<{self.why}>"


def gap(first: float, second: float) -> float:
    """`first` less `second`. Equal infinities are no distance apart."""
    return 0.0 if first == second else first - second


def counted(count: float, noun: str) -> str:
    """Such as "1 visit" and "1,200 visits"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def number(value: float, digits: int = 2) -> str:
    """A number as the sentences write it."""
    return f"{value:z.{digits}f}".replace("inf", "∞").replace("-", "−").replace("nan", "NaN")


def percent(share: float) -> str:
    """A probability, such as "17%" and "0.3%"."""
    return f"{share:.0%}" if share >= 0.0095 else f"{100 * share:.1g}%"


def digits_apart(first: float, second: float, most: int = 6) -> int:
    """The decimals that tell two numbers apart, or two if `most` don't."""
    return next((d for d in range(2, most + 1) if number(first, d) != number(second, d)), 2)


def against(first: float, second: float, owner: str = "") -> str:
    """Such as "(0.52 against 0.48 for b2)", with enough digits to tell the two apart."""
    digits = digits_apart(first, second)
    whose = f" for {owner}" if owner else ""
    return f"({number(first, digits)} against {number(second, digits)}{whose})"
