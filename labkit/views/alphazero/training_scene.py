"""The training dashboard."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from labkit.alphazero import AlphaZero
from labkit.core.errors import InputError, whole_number
from labkit.views.alphazero.activity import Activity
from labkit.views.alphazero.follow_scene import FollowScene
from labkit.views.alphazero.iteration_scene import IterationScene
from labkit.views.alphazero.small_board import SmallBoard
from labkit.views.alphazero.training_curves import TITLES, colour_of, training_curves
from labkit.views.alphazero.unfinished_scene import (
    ForgottenScene,
    UnfinishedScene,
    find_game,
    is_in_self_play,
)
from labkit.views.choosing import shows
from labkit.views.games.board_scene import BoardScene
from labkit.views.games.overlays import percent
from labkit.views.games.replay_scene import SelfPlayScene
from labkit.views.parts import counted
from labkit.views.scene import Frame, Scene, command, fork_marks

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_BOARDS = 4
_DOING = {
    "self-play": "net {before} is playing itself, and {finished:,} of {total:,} games are over",
    "training": "the net is training on recent games, at batch {finished:,} of {total:,}",
    "matches": "net {number} is playing its matches",
}
_PAUSED = {
    "self-play": "in self-play, with {finished:,} of {total:,} games over",
    "training": "in training, at batch {finished:,} of {total:,}",
    "matches": "in the matches of net {number}",
}


@shows(AlphaZero)
class TrainingScene(IterationScene):
    """Self-play on a few boards, the matches after one iteration, and the curves over all.

    Play trains.
    """

    kind = "training"
    frame_seconds = 0.16  # more frames would take the cores from the training
    slow = True

    def __init__(self, zero: AlphaZero) -> None:
        super().__init__(zero)
        self._boards: list[SmallBoard] = []
        self._recorded: int | None = None  # the iteration whose finished games the boards hold
        self._curves: tuple[int, list[Frame]] | None = None
        self._activity = Activity(zero)
        self._challenges: BoardScene | None = None  # it keeps the person's games against the nets
        self._challenged: int | None = None

    def subscribe(self, method: Callable[[], None]) -> None:
        """Have `method` called when the run works, and when it has stopped."""
        super().subscribe(method)
        self._activity.watchers.add(method)

    def _grow(self, target: int) -> None:
        zero, before = self._zero, self._zero.steps
        super()._grow(target)
        if zero.checkpoint is not None and zero.steps > before:
            zero.run(0, checkpoint=zero.checkpoint, progress=False)

    def _games_of(self, iteration: int) -> Sequence[int]:
        """Where that iteration's games are in the replay window."""
        found: list[int] = np.flatnonzero(self._zero.games.iterations == iteration).tolist()
        return found

    @command()
    def on_board(self, index: int) -> Scene:
        """Replay the game on one of the boards."""
        zero, board = self._zero, self._boards[index]
        with zero.lock:
            record = find_game(zero, board.moves, board.iteration)
            if record is not None:
                return SelfPlayScene(zero, record)
            if is_in_self_play(zero, board.iteration):
                return UnfinishedScene(zero, board.moves, board.iteration)
        if not board.moves:
            raise InputError("No game has been played on this board yet. Press Play.")
        return ForgottenScene(zero.game, board.moves, learner=zero)

    @command()
    def on_replay(self, number: int) -> Scene:
        """Replay a game of the window, counting from 1 for the oldest."""
        games = self._zero.games
        return SelfPlayScene(self._zero, games[whole_number("The game", number, 1, len(games)) - 1])

    def _net(self) -> Any:
        return self._zero.player(iteration=self._net_on_screen())

    @command()
    def on_challenge(self) -> Scene:
        """Play the net of the iteration on screen, on a board that keeps the earlier games."""
        net = self._net_on_screen()
        if self._challenges is None:
            self._challenges = BoardScene(self._zero.game, [None, self._net()], learner=self._zero)
        elif net != self._challenged:
            self._challenges.begin([None, self._net()])
        self._challenged = net
        return self._challenges

    @command()
    def on_watch(self, opponent: str) -> Scene:
        """Watch that net play one of its opponents."""
        players = [self._net(), self._zero.opponents[opponent].reseeded(self.step)]
        return BoardScene(self._zero.game, players, learner=self._zero)

    @command()
    def on_follow(self) -> Scene:
        """Follow the opening position. A board offers this for any other."""
        return FollowScene(self._zero, None)

    def _show_live(self, games: list[list[int]], iteration: int) -> None:
        """Each board sees its game out, and then takes up one of `games` if there are any."""
        self._recorded = None
        going = [board.tick(games) for board in self._boards]
        for index, moves in enumerate(games[:_BOARDS]):
            if index >= len(going) or not going[index]:
                self._boards[index : index + 1] = [SmallBoard(self._referee, moves, iteration)]
        if games:
            del self._boards[len(games) :]

    def _show_paused(self, games: list[list[int]], iteration: int) -> None:
        """The boards stand still. Those that have no game of this iteration take one of `games`."""
        self._recorded = None
        for index, moves in enumerate(games[:_BOARDS]):
            if index >= len(self._boards) or self._boards[index].iteration != iteration:
                self._boards[index : index + 1] = [
                    SmallBoard(self._referee, moves, iteration, at_end=True)
                ]
        del self._boards[len(games) :]

    def _show_recorded(self, step: int) -> None:
        games = [self._zero.games[i].moves for i in self._games_of(step)[:_BOARDS]]
        self._boards = [
            SmallBoard(self._referee, moves, step, at_end=True)
            for moves in (games if step else [[]] * _BOARDS)
        ]
        self._recorded = step

    def frame(self) -> Frame:
        """The boards, the scores and the curves."""
        zero = self._zero
        with zero.lock:
            step, status = self.step, zero.status if self._cursor is None else None
            if self._curves is None or self._curves[0] != zero.steps:
                self._curves = zero.steps, training_curves(zero)
            is_paused = not (self.moving or self._activity.is_working())
            if status is not None and is_paused:
                self._show_paused(status.games, step + 1)
            elif status is not None and (status.games or self._boards):
                self._show_live(status.games, step + 1)
            elif self._cursor is None and self._recorded is None and self.moving and self._boards:
                self._show_live([], step)  # between two iterations
            elif self._recorded != step:
                self._show_recorded(step)
            matches, own = zero.matches(step), self._games_of(step)
            return {
                "step": step,
                "sentence": self._sentence(step, status, is_paused),
                "marks": fork_marks(self.runs),
                "boards": [board.frame() for board in self._boards],
                "boards_title": self._boards_title(step, is_paused),
                "net": self._net_on_screen(),
                "window": len(zero.games),
                "first_game": own[0] + 1 if own else 1,
                "match_games": zero.settings_after(max(step - 1, 0)).match_games,
                "scores": [
                    {
                        "opponent": name,
                        "name": TITLES[name],
                        "colour": colour_of(name),
                        "score": percent(matches[name].score) if matches else "",
                        "interval": " to ".join(map(percent, matches[name].interval))
                        if matches
                        else "",
                    }
                    for name in zero.settings.opponents
                ],
                "curves": self._curves[1],
            }

    def _boards_title(self, step: int, is_paused: bool) -> str:
        if self._recorded is None:
            return "Self-play, paused" if is_paused else "Self-play now, slowed down"
        return f"Self-play in iteration {step}" if step else "Self-play"

    def _sentence(self, step: int, status: Any, is_paused: bool) -> str:
        if status is not None:
            facts = status._asdict() | {"before": step, "number": step + 1}
            if is_paused:
                where = _PAUSED[status.phase].format(**facts)
                return f"Iteration {step + 1} is paused {where}. Play goes on from here."
            return f"Iteration {step + 1}: {_DOING[status.phase].format(**facts)}."
        if not step:
            return (
                "Net 0 knows nothing yet. In each iteration it plays itself, trains on recent "
                "games, and then plays matches. Press Play."
            )
        record, seconds = self._zero.record(step), sum(self._zero.timings[step - 1])
        invites = is_paused and step == self.length and self.can_grow
        ending = f" Play trains net {step + 1}." if invites else ""
        return (
            f"Iteration {step} played {counted(record.games, 'game')} and trained on "
            f"{len(record.batch_policy_losses):,} batches in {seconds:.1f} s. The policy loss was "
            f"{record.policy_loss:.2f}, and the value loss {record.value_loss:.3f}.{ending}"
        )

    def figure(self) -> Figure:
        """The curves in matplotlib."""
        from labkit.views.alphazero.figures import training_figure

        return training_figure(self.frame())
