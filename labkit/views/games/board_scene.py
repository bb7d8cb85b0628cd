"""A board to play on, or to watch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from labkit.games.places import Place
from labkit.games.playing.matches import check_player
from labkit.games.protocol import State
from labkit.search import MCTS, MCTSPlayer
from labkit.views.games import words
from labkit.views.games.game_scene import GameScene
from labkit.views.games.turn import Turn
from labkit.views.parts import counted
from labkit.views.scene import Frame, command

if TYPE_CHECKING:
    from labkit.alphazero import AlphaZero


class BoardScene(GameScene):
    """Games between two players, where None stands for the person at the screen."""

    def __init__(
        self,
        game: Any,
        players: Sequence[Any],
        state: State = None,
        learner: AlphaZero | None = None,
    ) -> None:
        seated = [None if each is None else check_player(each) for each in players]
        super().__init__(game, seated, state, learner)
        self._settle()

    def _settle(self, step: int | None = None) -> None:
        """Get ready for the next move of the current game, and show `step`, or else its last."""
        self._turn = Turn(self._referee, self._state(self.length), self._line.players)
        self._hint: MCTS | None = None
        self.on_seek(self.length if step is None else step)

    @property
    def can_grow(self) -> bool:
        """Whether a program is to move, or chance."""
        return self._turn.mover is not None and not self._line.is_person(self._turn.mover)

    @property
    def busy(self) -> bool:
        """A person's opponent answers without being asked."""
        return self.can_grow and self._cursor is None and None in self._line.players

    def _grow(self, target: int) -> None:
        if self.can_grow and self._turn.work():
            step = self.step
            self._add(self.length, self._turn.action, self._turn.search)
            self._settle(step)

    def begin(self, players: Sequence[Any]) -> None:
        """Start a game between `players`. The games so far are kept."""
        self._lines.restart(list(players), self.step)
        self._settle()

    @command(pauses=True)
    def on_restart(self, swap: bool) -> None:
        """Start a new game, perhaps with the seats swapped."""
        self.begin(self._line.players[::-1] if swap else self._line.players)

    @command(pauses=True, waits=0.25)  # let the person see their own move first
    def on_move(self, step: int, slot: int) -> None:
        """The person's move in the position after `step`. In the past it begins another game."""
        state = self._state(self.step)
        actions = Place(self._referee, state).actions
        # A second click on a board that has since changed means nothing.
        if step == self.step and actions and self._line.is_person(self._referee.player(state)):
            self._add(step, actions[slot], None)
            self._settle()

    @command(pauses=True)
    def on_undo(self) -> None:
        """Take back the person's last move, or go back to the game that this one began from."""
        if self._can_undo:
            self._settle(self._lines.undo())

    @property
    def _can_undo(self) -> bool:
        """Not from the past, where it would take back a move that is out of sight."""
        return self._lines.can_undo and self.step == self.length

    @command(pauses=True)
    def on_game(self, number: int) -> None:
        """Show one of the games played on this board, counting from 1."""
        if 1 <= number <= len(self._lines.all):
            self._lines.current = self._lines.all[number - 1]
            self._settle()

    @property
    def _adviser(self) -> MCTSPlayer | None:
        return next((each for each in self._line.players if isinstance(each, MCTSPlayer)), None)

    @command()
    def on_hint(self) -> None:
        """Let the opponent search the person's position."""
        adviser, place = self._adviser, Place(self._referee, self._state(self.step))
        if adviser and place.actions and self._line.is_person(place.player):
            search = adviser.reseeded(self.step).search(place.state)
            self._hint = search.run(adviser.simulations, seconds=1, progress=False)

    @property
    def _thinking(self) -> MCTS | None:
        """The search that is under way in the position on screen."""
        return self._turn.search if self.step == self.length else None

    def _search_on_screen(self) -> tuple[MCTS, str, int | None] | None:
        if self._hint is not None and self._hint.state == self._state(self.step):
            return self._hint, "A search of your position", None
        if self._thinking is not None:
            return self._thinking, "The search so far", None
        return super()._search_on_screen()

    def _to_move(self, mover: int) -> str:
        if self._thinking is None:
            return super()._to_move(mover)
        work = counted(self._thinking.steps, "simulation")
        return f"{words.name(self._referee, mover)} is thinking: {work} so far."

    def _sentences(self, mover: int | None) -> Iterator[str]:
        yield from super()._sentences(mover)
        line = self._line
        has_just_begun = max(line.own_steps(), default=0) <= line.shared + 1
        if line.origin and has_just_begun and self._cursor is None and None in line.players:
            yield f"Game {self._lines.number(line.origin.line)} is kept."

    def frame(self) -> Frame:
        """The game on screen, with the means to play it and the list of all games."""
        frame, lines = super().frame(), self._lines
        frame["tools"] |= {
            "restart": True,
            "swap": not self._referee.is_solo,
            "hint": None in self._line.players and self._adviser is not None,
            "undo": None in self._line.players,
        }
        return frame | {
            "can_undo": self._can_undo,
            "game": lines.number(lines.current),
            "games": [words.summary(self._referee, line) for line in lines.all],
        }
