"""A board to play on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from labkit.core.errors import InputError
from labkit.core.run import Run
from labkit.games.matches import check_player
from labkit.games.protocol import Action, State
from labkit.games.referee import Referee
from labkit.search import MCTS, MCTSPlayer
from labkit.search.python_walker import Place
from labkit.views.parts import counted, picture_frame, result_words, signed
from labkit.views.scene import SLICE, Frame, Scene
from labkit.views.tree_scene import TreeScene

if TYPE_CHECKING:
    from labkit.views.figures import Figure


class Move(NamedTuple):
    """A move that was made, and the search behind it if there was one."""

    player: int
    action: Action
    name: str
    search: MCTS | None
    after: State


class BoardScene(Scene):
    """A game between two players, where None stands for the person at the screen."""

    kind = "board"
    unit = "move"
    speeds = (1, 3, 10)
    speed = 1

    def __init__(self, game: Any, players: Sequence[Any], state: State = None) -> None:
        self._referee = Referee(game)
        self._start = self._referee.running(state, "play")
        self._players: list[Any] = [
            None if each is None else check_player(each) for each in players
        ]
        self.on_restart(swap=False)

    def on_restart(self, swap: bool) -> None:
        """Start a new game, perhaps with the seats swapped."""
        if swap:
            self._players.reverse()
        self._moves: list[Move] = []
        self._cursor = None
        self._settle()

    def _settle(self) -> None:
        """Note who is to move in the latest position; None if the game is over."""
        state = self._state(self.length)
        self._thinking: MCTS | None = None
        self._mover = self._referee.player(state) if self._referee.outcome(state) is None else None

    def _state(self, step: int) -> State:
        return self._moves[step - 1].after if step else self._start

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The searches behind the moves so far."""
        return [move.search for move in self._moves if move.search is not None]

    @property
    def length(self) -> int:
        """The number of moves made."""
        return len(self._moves)

    @property
    def can_grow(self) -> bool:
        """Whether a program is to move."""
        return self._mover is not None and self._players[self._mover] is not None

    @property
    def busy(self) -> bool:
        """A person's opponent answers without being asked."""
        return self.can_grow and self._cursor is None and None in self._players

    def _grow(self, target: int) -> None:
        if self._mover is None or (player := self._players[self._mover]) is None:
            return
        state = self._state(self.length)
        if not isinstance(player, MCTSPlayer):
            self._add(self.length, player.choose(state), None)
            return
        search = self._thinking = self._thinking or player.search(state)
        search.run(player.simulations - search.steps, seconds=SLICE, progress=False)
        if search.steps == player.simulations or search.done:
            self._add(self.length, search.best_action, search)

    def _add(self, step: int, action: Action, search: MCTS | None) -> None:
        referee, state = self._referee, self._state(step)
        after = referee.move(state, action)
        self._moves[step:] = [
            Move(referee.player(state), action, referee.namer(state)(action), search, after)
        ]
        self._settle()

    def on_move(self, step: int, slot: int) -> None:
        """The person's move in the position after `step`. Any later moves are taken back."""
        state = self._state(self.step)
        actions = Place.of(self._referee, state).actions
        # A second click on a board that has since changed means nothing.
        if step == self.step and actions and self._players[self._referee.player(state)] is None:
            self._add(step, actions[slot], None)
            self._cursor = None

    def on_open(self, step: int) -> Scene:
        """The tree behind move number `step`, as a copy, so that the record stays as it was."""
        if not 0 < step <= self.length or (search := self._moves[step - 1].search) is None:
            raise InputError(f"There is no search behind move {step}.")
        return TreeScene(search.fork())

    def _who(self, player: int) -> str:
        return "You" if self._players[player] is None else _title(self._players[player])

    def frame(self) -> Frame:
        """The board, the latest search's visits, and the list of moves."""
        referee, step = self._referee, self.step
        state, actions = Place.of(referee, self._state(step))
        mover = referee.player(state) if actions else None
        yours = mover is not None and self._players[mover] is None
        picture, name = picture_frame(lambda: referee.draw(state), actions), referee.namer(state)
        last = self._moves[step - 1] if step else None
        if last is not None:
            before = picture_frame(lambda: referee.draw(self._state(step - 1)), [last.action])
            picture["last"] = before.get("spots", [None])[0]
        thinking = self._thinking if step == self.length else None
        search = thinking or (last and last.search)
        return {
            "step": step,
            "sentence": self._sentence(last, mover, state, thinking),
            "seats": [self._who(0), self._who(1)],
            "mover": mover,
            "picture": picture,
            "options": [name(action) for action in actions] if yours else [],
            "search": search and self._search_frame(search, None if thinking else step),
            "moves": [
                {"player": move.player, "name": move.name, "searched": move.search is not None}
                for move in self._moves
            ],
        }

    def _search_frame(self, search: MCTS, step: int | None) -> Frame:
        visits, values, priors = search.visits, search.values, search.priors
        referee, total = self._referee, max(sum(visits.values()), 1)
        spots = picture_frame(lambda: referee.draw(search.state), list(visits)).get("spots")
        name = referee.namer(search.state)
        return {
            "step": step,
            "player": referee.player(search.state),
            "moves": [
                {
                    "name": name(action),
                    "spot": spots and spots[slot],
                    "visits": count,
                    "share": round(count / total, 4),
                    "prior": round(priors[action], 4) if search.evaluator else None,
                    "value": signed(values[action]) if count else "",
                }
                for slot, (action, count) in enumerate(visits.items())
            ],
        }

    def _sentence(
        self, last: Move | None, mover: int | None, state: State, thinking: MCTS | None
    ) -> str:
        words = []
        if last is not None:
            evidence = ""
            if last.search is not None and last.action in (values := last.search.values):
                share = f"{last.search.visits[last.action]:,} of {last.search.steps:,} visits"
                mean = f"{signed(values[last.action])} for player {last.player}"
                evidence = f", which had {share} and averaged {mean}"
            who = "You" if self._players[last.player] is None else f"Player {last.player}"
            words.append(f"{who} played {last.name}{evidence}.")
        again = " again" if last is not None and last.player == mover else ""
        if mover is None:
            words.append(f"The game is over: {result_words(self._referee.outcome(state) or 0.0)}.")
        elif self._players[mover] is None:
            words.append(f"Your move{again}, as player {mover}.")
        elif thinking is not None:
            words.append(
                f"Player {mover} is thinking: {counted(thinking.steps, 'simulation')} so far."
            )
        else:
            words.append(f"Player {mover} is to move{again}.")
        return " ".join(words)

    def figure(self) -> "Figure":
        """The board and the visits in matplotlib."""
        from labkit.views.figures import board_figure

        return board_figure(self.frame())


def _title(player: Any) -> str:
    words = repr(player)
    return type(player).__name__ if words == object.__repr__(player) else words[:60]
