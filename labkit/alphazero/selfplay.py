"""Self-play: a shard of games in lock-step, and the search behind any one of their moves."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from labkit.alphazero.encoding import Encoding
from labkit.alphazero.memo import Memo
from labkit.alphazero.replay import GAME, Replay, SelfPlayGame
from labkit.alphazero.settings import AlphaZeroSettings
from labkit.core.memory import Array
from labkit.core.workers import Work
from labkit.games.compiled import is_compiled
from labkit.search import MCTS
from labkit.search.driver import Driver
from labkit.search.evaluation import Evaluator
from labkit.search.settings import SearchSettings

SHOWN = 8  # games of a shard whose moves are published as they are made


class _Turn(NamedTuple):
    """One searched move in each of some games."""

    games: Array
    encoded: Array
    policies: Array
    values: Array  # the search's, for player 0
    signs: Array  # 1 where player 0 moved, else -1


def _sample(weights: Array, generator: np.random.Generator) -> Array:
    """A column for each row, in proportion to its weight."""
    sums = weights.cumsum(axis=1)
    chosen: Array = (sums <= generator.random((len(sums), 1)) * sums[:, -1:]).sum(axis=1)
    return chosen


class _Shard:
    """Games that share their calls to the network. Each keeps its subtree after a move."""

    def __init__(
        self,
        encoding: Encoding,
        evaluator: Evaluator,
        settings: AlphaZeroSettings,
        seed: int,
        count: int,
    ) -> None:
        self.encoding, self.settings = encoding, settings
        self.generator = np.random.default_rng(seed)
        search = SearchSettings(seed=seed, **settings.for_self_play())
        if is_compiled(encoding.referee.game):
            evaluator = Memo(evaluator, count, encoding.actions)
        self.driver = Driver.plant(
            encoding.referee, [encoding.start] * count, evaluator, None, search
        )
        self.games = np.zeros(count, GAME)
        self.games["seed"] = seed + np.arange(count)
        self.moves: list[Array] = []  # for each turn, each game's action or -1
        self.turns: list[_Turn] = []
        self.shown: list[list[int]] = [[] for _ in range(min(count, SHOWN))]

    @property
    def running(self) -> Array:
        running: Array = self.driver.root_nodes["moves"] > 0
        return running

    def move(self, slots: Array, moving: Array) -> None:
        slots = np.where(moving, slots, -1)
        actions = self.driver.root_actions(self.encoding.actions)[np.arange(len(slots)), slots]
        self.driver.advance(slots, keep=False)
        self.moves.append(np.where(moving, actions, -1))
        self.games["moves"] += moving
        for moves, action in zip(self.shown, self.moves[-1].tolist(), strict=False):
            moves += [action] * (action >= 0)
        if (endless := self.running & (self.games["moves"] >= self.settings.max_moves)).any():
            state = self.driver.walker.roots[int(endless.argmax())]
            raise self.encoding.referee.endless(self.settings.max_moves, state)

    def open_at_random(self) -> Work[None]:
        """Some games begin with random moves, to meet positions that the net would avoid."""
        count, settings = len(self.games), self.settings
        lengths = self.generator.integers(1, settings.opening_moves + 1, count)
        lengths *= self.generator.random(count) < settings.random_openings
        while (moving := self.running & (self.games["moves"] < lengths)).any():
            slots = self.generator.integers(self.driver.root_nodes["moves"].clip(1))
            self.move(slots, moving)
            yield
        self.games["opening"] = self.games["moves"]

    def note_and_move(self) -> None:
        """Take an example from each finished search, and play its move."""
        driver, settings, running = self.driver, self.settings, self.running
        (summary, best), roots = driver.summary(), driver.root_nodes
        games, policy = np.flatnonzero(running), summary["policy"]
        if settings.rule == "gumbel":  # its own choice has noise in it
            best = np.where(summary["visits"] > 0, policy, -1).argmax(axis=1)
        sampled = _sample(policy, self.generator)
        played = np.where(self.games["moves"] < settings.temperature_moves, sampled, best)
        rows, slots = np.nonzero(np.arange(policy.shape[1]) < roots["moves"][:, None])
        policies = np.zeros((len(policy), self.encoding.actions), np.float32)
        policies[rows, driver.root_actions(self.encoding.actions)[rows, slots]] = policy[
            rows, slots
        ]
        signs = 1 - 2 * roots["player"][games]
        self.turns.append(
            _Turn(
                games,
                self.encoding(driver.walker.root_states(games)).astype(self.encoding.dtype),
                policies[games].astype(np.float16),
                signs * summary["q"][games, best[games]],
                signs,
            )
        )
        self.move(played, running)

    def replay(self) -> Replay:
        """The finished games, with value targets by TD(λ) (Sutton, 1988).

        From the end backwards: target = (1 - λ) the best move's Q + λ the next move's target.
        """
        referee, weight = self.encoding.referee, self.settings.outcome_weight
        self.games["outcome"] = [referee.outcome(state) for state in self.driver.walker.roots]
        later, targets = self.driver.root_nodes["value"].copy(), []
        for turn in reversed(self.turns):
            later[turn.games] = (1 - weight) * turn.values + weight * later[turn.games]
            targets.append((turn.signs * later[turn.games]).astype(np.float32))
        moves = np.array(self.moves, np.int32).T
        none = Replay.empty(self.encoding.size, self.encoding.dtype, self.encoding.actions)
        order = np.concatenate([[], *(turn.games for turn in self.turns)]).argsort(kind="stable")
        return Replay(
            self.games,
            moves[moves >= 0],
            np.concatenate([none.encoded, *(turn.encoded for turn in self.turns)])[order],
            np.concatenate([none.policies, *(turn.policies for turn in self.turns)])[order],
            np.concatenate([none.values, *reversed(targets)])[order],
        )


def self_play(
    encoding: Encoding, evaluator: Evaluator, settings: AlphaZeroSettings, seed: int, count: int
) -> Work[Replay]:
    """Play `count` games. It yields the moves so far of the first few, in lists that grow."""
    shard = _Shard(encoding, evaluator, settings, seed, count)
    for _ in shard.open_at_random():
        yield shard.shown
    while shard.running.any():
        for _ in shard.driver.search(settings.simulations):
            yield shard.shown
        shard.note_and_move()
    return shard.replay()


def searches(
    encoding: Encoding, evaluator: Evaluator, settings: AlphaZeroSettings, game: SelfPlayGame
) -> Iterator[MCTS]:
    """Grow a game's tree again, with a trace, and yield a copy before each searched move."""
    search = MCTS(
        encoding.referee.game, evaluator=evaluator, seed=game.seed, **settings.for_self_play()
    )
    for action in game.moves[: game.opening]:
        search.advance(action)
    faithful = True
    for action, stored in zip(game.moves[game.opening :], game.policies, strict=True):
        policy = search.run(progress=False).policy
        if faithful and not np.allclose(stored[list(policy)], list(policy.values()), atol=1e-3):
            faithful = False
            warnings.warn(
                "These searches differ from those of self-play. The network rounds differently "
                "here, as it does on a GPU or another machine, or the game is another run's.",
                stacklevel=2,
            )
        yield search.fork()
        search.advance(action)
