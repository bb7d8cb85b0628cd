"""What the scenes of a training run share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from labkit.core.run import Run
from labkit.games.referee import Referee
from labkit.views.scene import Scene

if TYPE_CHECKING:
    from labkit.alphazero import AlphaZero


class IterationScene(Scene):
    """Its timeline counts iterations, and Play trains."""

    unit = "iteration"
    speeds = (1, 3, 10)
    frame_seconds = 0.16  # more frames would take the cores from the training
    slow = True

    def __init__(self, zero: AlphaZero) -> None:
        self._zero, self._referee = zero, Referee(zero.game)

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The run."""
        return [self._zero]

    def _grow(self, target: int) -> None:
        zero, before = self._zero, self._zero.steps
        super()._grow(target)
        if zero.checkpoint is not None and zero.steps > before:
            zero.run(0, checkpoint=zero.checkpoint, progress=False)

    def _net_on_screen(self) -> int:
        """The iteration on screen, or if its net is not kept, the nearest before it."""
        kept, step = self._zero.kept, self.step
        return max((iteration for iteration in kept if iteration <= step), default=kept[0])
