"""One of the dashboard's boards."""

import time

from labkit.games.referee import Referee
from labkit.views.games.words import result
from labkit.views.parts import picture_frame
from labkit.views.scene import Frame

_MOVE_SECONDS, _END_SECONDS = 0.15, 1.0  # self-play is too quick to watch at its own pace


class SmallBoard:
    """Follows one game, whose list of moves may still be growing."""

    def __init__(
        self, referee: Referee, moves: list[int], iteration: int, *, at_end: bool = False
    ) -> None:
        self.referee, self.moves, self.iteration = referee, moves, iteration
        self.state, self.shown, self.since = referee.start(), 0, time.monotonic()
        while at_end and self.shown < len(moves):
            self._move()

    def _move(self) -> None:
        self.state = self.referee.play(self.state, self.moves[self.shown])
        self.shown, self.since = self.shown + 1, time.monotonic()

    def tick(self, live: list[list[int]]) -> bool:
        """Show the next move if it is due. Returns whether there is more of this game to see."""
        waited = time.monotonic() - self.since
        if self.shown < len(self.moves):
            if waited >= _MOVE_SECONDS:
                self._move()
            return True
        return (bool(self.moves) and waited < _END_SECONDS) or any(self.moves is m for m in live)

    def frame(self) -> Frame:
        """The picture, and the move's number or the result."""
        outcome = self.referee.outcome(self.state)
        return {
            "picture": picture_frame(lambda: self.referee.draw(self.state)),
            "caption": f"move {self.shown}"
            if outcome is None
            else result(self.referee, self.state),
        }
