"""A move by a program or by chance, worked out in slices so that the view stays alive."""

import random
from collections.abc import Sequence
from typing import Any

from labkit.core.processes.workers import Work
from labkit.games.playing.matches import think
from labkit.games.protocol import CHANCE, Action, State
from labkit.games.referee import Referee
from labkit.search import MCTS, MCTSPlayer
from labkit.views.scene import SLICE


class Turn:
    """Call `work` until it returns True. `action` is then the move."""

    action: Action

    def __init__(self, referee: Referee, state: State, players: Sequence[Any]) -> None:
        self._referee, self._state = referee, state
        self.mover = referee.player(state) if referee.outcome(state) is None else None
        self._player = None if self.mover is None or self.mover == CHANCE else players[self.mover]
        self._choosing: Work[Sequence[Action]] | None = None
        self.search: MCTS | None = None  # once a player that searches has begun

    def work(self) -> bool:
        """Think for a slice."""
        player = self._player
        if self.mover == CHANCE:
            odds = self._referee.chances(self._state) or {}
            (self.action,) = random.Random().choices([*odds], [*odds.values()])
            return True
        if getattr(type(player), "choose", None) is MCTSPlayer.choose:
            return self._search(player)
        choosing, self._choosing = self._choosing or think(player, [self._state]), None
        try:
            next(choosing)
        except StopIteration as end:
            self.action = end.value[0]
            return True
        self._choosing = choosing  # one that raised is not resumed
        return False

    def _search(self, player: Any) -> bool:
        search = self.search = self.search or player.search(self._state)
        search.run(player.simulations - search.steps, seconds=SLICE, progress=False)
        if search.steps < player.simulations and not search.done:
            return False
        self.action = search.best_action
        return True
