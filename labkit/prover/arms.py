"""Discounted UCB with virtual loss (Xin et al., 2024, section 3.3)."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

HERE = "sample here"
Option: TypeAlias = int | str  # a child's number, or HERE
Arm: TypeAlias = tuple[int, Option]  # a node, and one of its options
_LEAST = 0.01


class Score(NamedTuple):
    """An arm's score is the sum of its three terms. `visits` is its discounted N."""

    total: float
    value: float
    bonus: float
    virtual_loss: float
    visits: float


def arms_along(line: Sequence[int]) -> list[Arm]:
    """The arms that a sample at the end of a line of nodes pulls."""
    return list(zip(line, [*line[1:], HERE], strict=True))


class Arms:
    """Each arm's discounted rewards W and visits N, and how many samples in flight pulled it."""

    def __init__(self) -> None:
        self.sums: defaultdict[Arm, tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))
        self.flying: Counter[Arm] = Counter()

    def back_up(self, line: Sequence[int], reward: float, gamma: float) -> None:
        """W <- gamma W + R and N <- gamma N + 1. Only the arms that were pulled decay."""
        for arm in arms_along(line):
            rewards, visits = self.sums[arm]
            self.sums[arm] = gamma * rewards + reward, gamma * visits + 1

    def fly(self, lines: Iterable[Sequence[int]]) -> None:
        """Say where all the samples in flight are."""
        self.flying = Counter(arm for line in lines for arm in arms_along(line))

    def scores(self, node: int, children: Sequence[int], gamma: float) -> dict[Option, Score]:
        """W / N + sqrt(2 ln T / N), where T is the sum of N over the node's arms.

        k samples in flight count as k rewards of zero. The virtual loss is what that costs an arm.
        """
        options: list[Option] = [HERE, *children]
        real = [self.sums[node, option] for option in options]
        virtual = []
        for option, (rewards, visits) in zip(options, real, strict=True):
            k = self.flying[node, option]
            zeros = k if gamma == 1 else (1 - gamma**k) / (1 - gamma)
            virtual.append((gamma**k * rewards, gamma**k * visits + zeros))
        width = 2 * math.log(max(sum(visits for _, visits in virtual), 2))

        def terms(rewards: float, visits: float) -> tuple[float, float]:
            return rewards / max(visits, _LEAST), math.sqrt(width / max(visits, _LEAST))

        scores = {}
        for option, own, pretended in zip(options, real, virtual, strict=True):
            (value, bonus), total = terms(*own), sum(terms(*pretended))
            scores[option] = Score(total, value, bonus, total - (value + bonus), own[1])
        return scores


def best(scores: dict[Option, Score]) -> Option:
    """Ties go to "sample here", and then to the oldest child."""
    return max(scores, key=lambda option: scores[option].total)
