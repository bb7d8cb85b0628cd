"""What the scenes of a training run share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from labkit.core.run import Run
from labkit.games.referee import Referee
from labkit.views.scene import Scene

if TYPE_CHECKING:
    from labkit.alphazero import AlphaZero


class IterationScene(Scene):
    """Its timeline counts iterations."""

    unit = "iteration"
    speeds = (1, 3, 10)

    def __init__(self, zero: AlphaZero) -> None:
        self._zero, self._referee = zero, Referee(zero.game)

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The run."""
        return [self._zero]

    def _net_on_screen(self) -> int:
        """The iteration on screen, or if its net is not kept, the nearest before it."""
        kept, step = self._zero.kept, self.step
        return max((iteration for iteration in kept if iteration <= step), default=kept[0])
