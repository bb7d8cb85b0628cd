"""The questions that a solved game answers."""

from abc import ABC, abstractmethod

from labkit.core.errors import InputError, brief
from labkit.games.protocol import Action, Game, State
from labkit.games.referee import Referee


class Solution(ABC):
    """What `solve` returns. Every value is for the player to move."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self._referee = Referee(game)

    @abstractmethod
    def _for_player_0(self, state: State) -> float:
        """The outcome under perfect play."""

    def value(self, state: State) -> float:
        """The mover's outcome under perfect play: 1 is a win, 0 a draw and -1 a loss."""
        state = self._referee.start(state)
        return (1 - 2 * self._referee.player(state)) * self._for_player_0(state) + 0.0

    def values(self, state: State) -> dict[Action, float]:
        """The mover's outcome after each move, with perfect play from there."""
        referee = self._referee
        state = referee.start(state)
        if referee.outcome(state) is not None:
            return {}
        sign = 1 - 2 * referee.player(state)
        return {
            action: sign * self._for_player_0(referee.play(state, action)) + 0.0
            for action in referee.legal(state)
        }

    def merits(self, state: State) -> dict[Action, float]:
        """What a perfect player maximises: `values`, or something finer that agrees with it."""
        return self.values(state)

    def best_actions(self, state: State) -> list[Action]:
        """The moves that keep the position's value, those of most merit first."""
        values, merits = self.values(state), self.merits(state)
        best = max(values.values(), default=0.0)
        return sorted((a for a in values if values[a] == best), key=lambda a: -merits[a])

    def __repr__(self) -> str:
        return f"<Solution of {self.game!r}>"


def check_solution(solution: object) -> None:
    """Refuse an argument `solution` that is given, and is none."""
    if solution is not None and not isinstance(solution, Solution):
        raise InputError(f"solution must come from solve(game), not {brief(solution)}.")
