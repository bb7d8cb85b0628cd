"""The games played on one board. Playing on from the past begins another, and loses none."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from labkit.games.playing.reviews import Verdict
from labkit.games.protocol import CHANCE, Action, State
from labkit.search import MCTS


@dataclass(eq=False)
class Move:
    """A move that was made, and the search behind it if there was one."""

    player: int  # or CHANCE
    action: Action
    name: str
    search: MCTS | None
    after: State
    reward: float  # for player 0
    is_last: bool  # whether it ended the game
    verdict: Verdict | None = None  # once it has been asked for


class Origin(NamedTuple):
    """The game that was on screen when another began, and its step."""

    line: "Line"
    step: int


@dataclass(eq=False)
class Line:
    """One game: who plays it, where None is the person at the screen, and its moves so far."""

    players: list[Any]
    moves: list[Move] = field(default_factory=list)
    origin: Origin | None = None
    shared: int = 0  # how many of its first moves it took over from the origin

    @property
    def is_over(self) -> bool:
        """Whether it was played to the end."""
        return bool(self.moves) and self.moves[-1].is_last

    def is_person(self, player: int) -> bool:
        """Whether that player is the person at the screen."""
        return player != CHANCE and self.players[player] is None

    def own_steps(self) -> list[int]:
        """The numbers of the person's moves."""
        return [step for step, move in enumerate(self.moves, 1) if self.is_person(move.player)]


class Lines:
    """All the games, oldest first, and the `current` one."""

    def __init__(self, players: list[Any]) -> None:
        self.current = Line(players)
        self.all = [self.current]

    def number(self, line: Line) -> int:
        """A game's place among them, from 1."""
        return self.all.index(line) + 1

    def _begin(self, line: Line) -> None:
        self.all.append(line)
        self.current = line

    def restart(self, players: list[Any], step: int) -> None:
        """Begin a new game. The current one, which stands at `step`, is kept if it has begun."""
        old = self.current
        if old.moves:
            self._begin(Line(players, origin=Origin(old, step)))
        else:
            old.players = players

    def play(self, step: int, move: Move) -> None:
        """Make a move after `step`: in the current game, or if that went on, in a new one."""
        old = self.current
        if step < len(old.moves):
            self._begin(Line(old.players, old.moves[:step], Origin(old, step), shared=step))
        self.current.moves.append(move)

    @property
    def can_undo(self) -> bool:
        """Whether the person has moved in the current game, or came to it from another."""
        return bool(self.current.own_steps() or self.current.origin)

    def undo(self) -> int:
        """Take back the person's last move and its answers, or else the start of this game.

        A finished game stays as it is. Returns the step to show.
        """
        line, own = self.current, self.current.own_steps()
        step = own[-1] - 1 if own else -1
        began_with_it = step == line.shared and line.origin and line.origin.step == step
        if line.origin and (step < line.shared or began_with_it):
            self.current, step = line.origin
            self._drop(line)
        elif self._must_stay(line):
            self._begin(Line(line.players, line.moves[:step]))
        else:
            del line.moves[step:]
        return step

    def _must_stay(self, line: Line) -> bool:
        return line.is_over or any(each.origin and each.origin.line is line for each in self.all)

    def _drop(self, line: Line) -> None:
        if not self._must_stay(line):
            self.all.remove(line)
