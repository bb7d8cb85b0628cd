"""Matches between two players, from both seats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from labkit.core.errors import InputError, brief, whole_number
from labkit.core.progress import Progress
from labkit.core.stats import wilson
from labkit.games.protocol import MAX_MOVES, Action, Player, State
from labkit.games.referee import Referee

_SHARD = 50  # games that are played side by side, from one seed


class Tally(NamedTuple):
    """Games won, drawn and lost."""

    wins: int
    draws: int
    losses: int

    @property
    def score(self) -> float:
        """The share of points, with a draw as half; NaN if there were no games."""
        return (self.wins + self.draws / 2) / sum(self) if sum(self) else float("nan")

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% confidence interval for the score."""
        return wilson(self.score, sum(self))


@dataclass(frozen=True, repr=False)
class MatchResult:
    """How the first player named in `match` did."""

    as_first: Tally
    as_second: Tally

    @property
    def total(self) -> Tally:
        """Both seats together."""
        return Tally(*(a + b for a, b in zip(self.as_first, self.as_second, strict=True)))

    @property
    def score(self) -> float:
        """The share of points, with a draw as half."""
        return self.total.score

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% confidence interval for the score."""
        return self.total.interval

    def __repr__(self) -> str:
        low, high = self.interval
        first, second = ("-".join(map(str, seat)) for seat in (self.as_first, self.as_second))
        return (
            f"score {self.score:.1%} (95% interval {low:.1%} to {high:.1%}); "
            f"won-drawn-lost {first} as first player, {second} as second"
        )


def check_player(player: Any) -> Player:
    """`player`, if it is one."""
    if isinstance(player, type) or not callable(getattr(player, "choose", None)):
        raise InputError(
            f"{brief(player)} is not a player. Pass an object with a choose(state) method, "
            "such as RandomPlayer(game)."
        )
    checked: Player = player
    return checked


def _choices(player: Any, states: list[State]) -> Sequence[Action]:
    if hasattr(player, "choose_many"):
        return list(player.choose_many(states))
    return [player.choose(state) for state in states]


def _play_shard(
    referee: Referee, seats: list[Any], start: State, games: int, seed: list[int], max_moves: int
) -> list[float]:
    """Player 0's outcome in each game. `seats` holds player 0, then player 1."""
    seeds = np.random.default_rng(seed).integers(2**62, size=2).tolist()
    seats = [
        p.reseeded(s) if hasattr(p, "reseeded") else p for p, s in zip(seats, seeds, strict=True)
    ]
    states, outcomes = [start] * games, []
    for _ in range(max_moves):
        waiting: list[list[State]] = [[], []]
        for state in states:
            waiting[referee.player(state)].append(state)
        states = []
        for player, turns in zip(seats, waiting, strict=True):
            for state, action in zip(turns, _choices(player, turns) if turns else (), strict=True):
                try:
                    after = referee.move(state, action)
                except InputError as error:
                    raise InputError(f"When {brief(player)} moved: {error}") from error.__cause__
                if (outcome := referee.outcome(after)) is None:
                    states.append(after)
                else:
                    outcomes.append(outcome)
        if not states:
            return outcomes
    raise referee.endless(max_moves, states[0])


def match(
    game: Any,
    player: Player,
    opponent: Player,
    games: int = 100,
    *,
    state: State = None,
    seed: int = 0,
    max_moves: int = MAX_MOVES,
    progress: bool = True,
) -> MatchResult:
    """Play `games` games from `state`, with `player` moving first in half of them.

    The same seed and players give the same result.
    """
    referee = Referee(game)
    start = referee.running(state, "play")
    players = [check_player(player), check_player(opponent)]
    games, seed = whole_number("games", games, 1), whole_number("seed", seed)
    max_moves = whole_number("max_moves", max_moves, 1)
    tallies, played = [], 0
    with Progress("Match", "games", games, enabled=progress) as bar:
        for turn, count in enumerate(((games + 1) // 2, games // 2)):
            seat = referee.player(start) ^ turn
            seats = players[::-1] if seat else players
            results: list[float] = []
            for first in range(0, count, _SHARD):
                size = min(_SHARD, count - first)
                outcomes = _play_shard(referee, seats, start, size, [seed, turn, first], max_moves)
                results += [outcome * (1 - 2 * seat) for outcome in outcomes]
                bar.update(played := played + size)
            wins, losses = sum(r > 0 for r in results), sum(r < 0 for r in results)
            tallies.append(Tally(wins, count - wins - losses, losses))
    return MatchResult(*tallies)
