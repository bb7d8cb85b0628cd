"""What a board says about players, scores and results."""

from typing import Any, NamedTuple

from labkit.games import DotsAndBoxes, Othello, Pig
from labkit.games.protocol import State
from labkit.games.referee import Referee
from labkit.views.games.lines import Line, Move
from labkit.views.parts import counted, signed


class Score(NamedTuple):
    """What each player has, and the name of one and of several."""

    points: tuple[int, ...]
    one: str
    several: str

    def of(self, player: int) -> str:
        """Such as "1 box" and "3 boxes"."""
        count = self.points[player]
        return f"{count} {self.one if count == 1 else self.several}"


def score(referee: Referee, state: State) -> Score | None:
    """The score, in a game that is known to keep one."""
    game = getattr(referee.game, "__wrapped__", referee.game)
    if isinstance(game, DotsAndBoxes):
        return Score(game.boxes(state), "box", "boxes")
    if isinstance(game, Othello):
        return Score(game.discs(state), "disc", "discs")
    if isinstance(game, Pig):
        return Score(tuple(state.scores), "point", "points")
    return None


def title(player: Any) -> str:
    """What a program is called in its seat."""
    words = repr(player)
    return type(player).__name__ if words == object.__repr__(player) else words[:60]


def name(referee: Referee, player: int) -> str:
    """A player at the start of a sentence."""
    return "The program" if referee.is_solo else f"Player {player}"


def whose(referee: Referee, player: int) -> str:
    """The words after a value that say whose side it is on."""
    return "" if referee.is_solo else f" for player {player}"


def result(referee: Referee, state: State, gained: float = 0.0, you: int | None = None) -> str:
    """How a game ended, such as "you lost, 3 boxes to 6". `gained` is player 0's rewards."""
    total = gained + (referee.outcome(state) or 0.0)
    if referee.is_solo:
        return f"a return of {signed(total)}"
    if not referee.is_won_or_lost:
        if you is None:
            return f"{signed(total)} for player 0"
        return f"{signed(-total if you else total)} for you"
    winner = 0 if total > 0 else 1
    if not total:
        words = "a draw"
    elif you is None:
        words = f"player {winner} won"
    else:
        words = "you won" if you == winner else "you lost"
    if (final := score(referee, state)) is None:
        return words
    side = winner if you is None else you
    return f"{words}, {final.of(side)} to {final.points[1 - side]}"


def result_of(referee: Referee, line: Line) -> str:
    """How a finished game ended, for the person if they played one side of it."""
    people = [player for player in (0, 1) if line.is_person(player)]
    gained = sum(move.reward for move in line.moves)
    return result(referee, line.moves[-1].after, gained, people[0] if len(people) == 1 else None)


def summary(referee: Referee, line: Line) -> str:
    """A game in the list of games."""
    return (
        result_of(referee, line) if line.is_over else f"{counted(len(line.moves), 'move')} so far"
    )


def evidence(referee: Referee, move: Move) -> str:
    """What the search behind a move had found for it, as the end of a sentence."""
    search = move.search
    if search is None or move.action not in search.values:
        return ""
    share = f"{search.visits[move.action]:,} of {sum(search.visits.values()):,} visits"
    mean = signed(search.values[move.action]) + whose(referee, move.player)
    return f", which had {share} and averaged {mean}"
