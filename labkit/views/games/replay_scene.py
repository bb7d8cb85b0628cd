"""A game on record, which can be stepped through but not changed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from labkit.core.errors import InputError
from labkit.games.protocol import Action, State
from labkit.search import MCTS
from labkit.views.games.game_scene import GameScene

if TYPE_CHECKING:
    from labkit.alphazero import AlphaZero, SelfPlayGame

_UNKNOWN = object()  # sits in both seats of a game on record


class ReplayScene(GameScene):
    """Any list of moves."""

    def __init__(
        self,
        game: Any,
        moves: Iterable[Action],
        state: State = None,
        learner: AlphaZero | None = None,
    ) -> None:
        super().__init__(game, [_UNKNOWN] * 2, state, learner)
        self._extend(moves)
        self.on_seek(0)

    def _extend(self, moves: Iterable[Action]) -> None:
        for step, action in enumerate(moves, self.length):
            try:
                self._add(step, action, None)
            except InputError as error:
                raise InputError(f"Move {step + 1}: {error}") from error.__cause__

    def open_review(self) -> None:
        """Judge the moves, and go to the first of the worst."""
        self.on_review(True)
        verdicts = filter(None, map(self._verdict, range(1, self.length + 1)))
        mistakes = [verdict for verdict in verdicts if verdict.is_mistake]
        if mistakes:
            self.on_seek(max(mistakes, key=lambda v: (v.before - v.after, v.boxes)).move)

    @property
    def can_grow(self) -> bool:
        """The record is all there is."""
        return False

    def _grow(self, target: int) -> None:
        """The searches behind the moves stay as they were."""

    def _who(self, player: int) -> str:
        return ""


class SelfPlayScene(ReplayScene):
    """A game of self-play. Its searches are built again as far as they are asked for."""

    def __init__(self, zero: AlphaZero, record: SelfPlayGame) -> None:
        super().__init__(zero.game, [], learner=zero)
        self._zero = zero
        self._load(record)
        self.on_seek(0)

    def _load(self, record: SelfPlayGame) -> None:
        """Show the game of `record`, which begins with the moves that are here already."""
        self._searches = self._zero.searches(record)
        self._record, self._built = record, record.opening
        self._settings = self._zero.settings_after(record.iteration - 1)
        self._extend(record.moves[self.length :])

    def _is_searched(self, step: int) -> bool:
        return self._record.opening < step <= self.length

    def _search_behind(self, step: int) -> MCTS | None:
        while self._is_searched(step) and self._built < step:
            self._line.moves[self._built].search = next(self._searches)
            self._built += 1
        return super()._search_behind(step)

    def _who(self, player: int) -> str:
        if player == self._record.rival_seat:
            return f"Net {self._record.rival}, as a past opponent"
        return f"Net {self._record.iteration - 1}, in self-play"

    def _reason(self, step: int) -> str:
        move, search = self._line.moves[step - 1], self._search_behind(step)
        if move.player == self._record.rival_seat:
            return f"net {self._record.rival}, a past opponent, moves by its prior alone"
        if search is None or move.action == search.best_action:
            return ""
        is_early = step <= self._settings.temperature_moves
        if self._settings.rule != "gumbel":
            return (
                "self-play draws its early moves in proportion to their visits" if is_early else ""
            )
        if is_early:
            return "self-play draws its early moves from the search's improved policy"
        return "self-play takes the best move of the improved policy, without the noise"

    def _evidence(self, step: int) -> str:
        if self._search_behind(step) is None:
            opening = f"this game's opening, up to move {self._record.opening}"
            return f" with no search: {opening}, is random or an older game's"
        if self._line.moves[step - 1].player == self._record.rival_seat:
            return f" by its prior alone. The search here is net {self._record.iteration - 1}'s"
        reason = self._reason(step)
        return super()._evidence(step) + (f": {reason}" if reason else "")
