"""A game that was picked while its iteration was still in self-play."""

from collections.abc import Iterator

import numpy as np

from labkit.alphazero import AlphaZero, SelfPlayGame
from labkit.views.games.replay_scene import ReplayScene, SelfPlayScene

_NO_RECORD = "This game is not in the replay window, so its searches cannot be built again."


def find_game(zero: AlphaZero, moves: list[int], iteration: int) -> SelfPlayGame | None:
    """The record of that iteration's game with these moves, if the run has it."""
    status, places = zero.status, [zero.games]
    if status and iteration > zero.steps:
        places = [*status.shards] if status.fresh is None else [status.fresh]
    for games in places:
        index = games.find(moves, iteration)
        if index is not None:
            record: SelfPlayGame = games[index]
            return record
    return None


def is_in_self_play(zero: AlphaZero, iteration: int) -> bool:
    """Whether that iteration has begun its games, and not yet finished them."""
    status = zero.status
    return status is not None and status.fresh is None and iteration == zero.steps + 1


class UnfinishedScene(SelfPlayScene):
    """Searches are built from a game's record, so self-play goes on until it has made that.

    `moves` is the run's own list, which grows meanwhile. No training is done.
    """

    def __init__(self, zero: AlphaZero, moves: list[int], iteration: int) -> None:
        none = np.zeros(0)
        unsearched = SelfPlayGame(iteration, 0, [*moves], len(moves), 0.0, False, none, none)
        super().__init__(zero, unsearched)
        self._live, self._is_waiting, self._has_record = moves, True, False

    @property
    def busy(self) -> bool:
        """It finishes the game without being asked."""
        return self._is_waiting

    @property
    def can_grow(self) -> bool:
        """The rest of the game is yet to come."""
        return self._is_waiting

    def forward(self, count: int) -> bool:
        """Go on along the moves, once they are all there."""
        if not self._is_waiting:
            return super().forward(count)
        zero, iteration, step = self._zero, self._record.iteration, self.step
        with zero.changing():
            if is_in_self_play(zero, iteration):
                zero.work(1)
            record = find_game(zero, self._live, iteration)
            self._is_waiting = record is None and is_in_self_play(zero, iteration)
        if record is not None:
            self._load(record)
            self._has_record = True
            self.on_seek(step)
        return False

    def _evidence(self, step: int) -> str:
        return super()._evidence(step) if self._has_record else ""

    def _sentences(self, mover: int | None) -> Iterator[str]:
        yield from super()._sentences(mover)
        if self._is_waiting:
            yield "Self-play is playing this game out, so that its searches can be opened…"
        elif not self._has_record:
            yield _NO_RECORD


class ForgottenScene(ReplayScene):
    """The moves of a game of which the run has no record."""

    def _sentences(self, mover: int | None) -> Iterator[str]:
        yield from super()._sentences(mover)
        yield _NO_RECORD
