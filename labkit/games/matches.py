"""Matches between two players, from both seats."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labkit.core import interrupts
from labkit.core.errors import InputError, brief, whole_number
from labkit.core.memory import Array
from labkit.core.progress import Progress
from labkit.core.stats import wilson
from labkit.core.workers import Shards, Work, Workers, check_workers
from labkit.games.protocol import MAX_MOVES, Action, Player, State
from labkit.games.referee import Referee

_SHARD = 50  # games that are played side by side, from one seed


class Tally(NamedTuple):
    """Games won, drawn and lost."""

    wins: int
    draws: int
    losses: int

    @classmethod
    def of(cls, results: Array) -> "Tally":
        """Count results by their sign."""
        return cls(int((results > 0).sum()), int((results == 0).sum()), int((results < 0).sum()))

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


class _Table(NamedTuple):
    """A game under way."""

    opponent: int
    number: int
    moves: int
    state: State


def check_player(player: Any) -> Player:
    """`player`, if it is one."""
    if isinstance(player, type) or not callable(getattr(player, "choose", None)):
        raise InputError(
            f"{brief(player)} is not a player. Pass an object with a choose(state) method, "
            "such as RandomPlayer(game)."
        )
    checked: Player = player
    return checked


def think(player: Any, states: list[State]) -> Work[Sequence[Action]]:
    """A move in each state, by the quickest way that the player offers."""
    actions: list[Action] = []
    # A subclass that chooses in its own way goes before the shortcuts that it inherits.
    owner = next((c for c in type(player).__mro__ if "choose" in vars(c)), object)
    if "_think" in vars(owner):
        actions += yield from player._think(states)
    elif hasattr(player, "choose_many") and not hasattr(player, "_think"):
        with interrupts.allowed():
            actions += player.choose_many(states)
    else:
        for state in states:
            with interrupts.allowed():
                actions.append(player.choose(state))
            yield
    if len(actions) != len(states):
        raise InputError(f"{brief(player)} gave {len(actions)} moves for {len(states)} states.")
    return actions


def _play_shard(
    game: Any,
    players: list[Any],
    start: State,
    seat: int,
    games: int,
    seed: list[int],
    max_moves: int,
) -> Work[Array]:
    """The results (opponents, games) of players[0], who is player `seat`, against the others."""
    referee = Referee(game)
    seeds = np.random.default_rng(seed).integers(2**62, size=len(players)).tolist()
    players = [
        p.reseeded(s) if hasattr(p, "reseeded") else p for p, s in zip(players, seeds, strict=True)
    ]
    results = np.zeros((len(players) - 1, games))
    waiting: list[list[_Table]] = [[] for _ in players]

    def wait(table: _Table) -> None:
        waiting[0 if referee.player(table.state) == seat else table.opponent + 1].append(table)

    for opponent, number in np.ndindex(results.shape):
        wait(_Table(opponent, number, 0, start))
    while any(waiting):
        # The opponents go first, so that players[0] gets all of its games in one batch.
        mover = max(index for index, tables in enumerate(waiting) if tables)
        tables, waiting[mover] = waiting[mover], []
        actions = yield from think(players[mover], [table.state for table in tables])
        for table, action in zip(tables, actions, strict=True):
            try:
                with interrupts.allowed():
                    after = referee.move(table.state, action)
            except InputError as error:
                message = f"When {brief(players[mover])} moved: {error}"
                raise InputError(message) from error.__cause__
            if (outcome := referee.outcome(after)) is not None:
                results[table.opponent, table.number] = outcome * (1 - 2 * seat)
            elif table.moves + 1 == max_moves:
                raise referee.endless(max_moves, after)
            else:
                wait(table._replace(moves=table.moves + 1, state=after))
    return results


class Matches:
    """One player's matches against several opponents, played side by side."""

    def __init__(
        self,
        referee: Referee,
        players: list[Any],
        start: State,
        games: int,
        seed: int,
        max_moves: int,
        workers: Workers,
    ) -> None:
        self._as_first = (games + 1) // 2
        jobs = [
            partial(
                _play_shard,
                referee.game,
                players,
                start,
                referee.player(start) ^ turn,
                min(_SHARD, count - first),
                [seed, turn, first],
                max_moves,
            )
            for turn, count in enumerate((self._as_first, games // 2))
            for first in range(0, count, _SHARD)
        ]
        self._shards = Shards(jobs, workers)
        self.work = self._shards.work

    @property
    def played(self) -> int:
        """The games against each opponent in the shards that are finished."""
        return sum(results.shape[1] for results in self._shards.results.values())

    @property
    def results(self) -> list[MatchResult]:
        """The result against each opponent, once `work` has ended."""
        return [
            MatchResult(*(Tally.of(seat) for seat in np.split(row, [self._as_first])))
            for row in np.hstack(self._shards.in_order)
        ]


def match(
    game: Any,
    player: Player,
    opponent: Player,
    games: int = 100,
    *,
    state: State = None,
    seed: int = 0,
    max_moves: int = MAX_MOVES,
    workers: Workers = 1,
    progress: bool = True,
) -> MatchResult:
    """Play `games` games from `state`, with `player` moving first in half of them.

    The same seed and players give the same result, whatever `workers` is: a number of
    processes, "auto" or an Executor. Other processes play with copies of the players.
    """
    referee, games = Referee(game), whole_number("games", games, 1)
    matches = Matches(
        referee,
        [check_player(player), check_player(opponent)],
        referee.running(state, "play"),
        games,
        whole_number("seed", seed),
        whole_number("max_moves", max_moves, 1),
        check_workers(workers),
    )
    with Progress("Match", "games", games, enabled=progress) as bar:
        for _ in matches.work():
            bar.update(matches.played)
    return matches.results[0]
