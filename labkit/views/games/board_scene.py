"""A board to play on, to watch, or to replay and review."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from labkit.core.errors import InputError
from labkit.core.run import Run
from labkit.core.workers import Work
from labkit.games import PerfectPlayer
from labkit.games.matches import check_player, think
from labkit.games.protocol import Action, State
from labkit.games.referee import Referee
from labkit.games.reviews import Verdict, judge
from labkit.games.solution import Solution
from labkit.games.solver import solve_if_small
from labkit.search import MCTS, MCTSPlayer
from labkit.search.python_walker import Place
from labkit.views.alphazero.follow_scene import FollowScene
from labkit.views.games.overlays import search_frame
from labkit.views.parts import counted, picture_frame, result_words, signed
from labkit.views.scene import SLICE, Frame, Scene
from labkit.views.search.tree_scene import TreeScene

if TYPE_CHECKING:
    from labkit.alphazero import AlphaZero
    from labkit.views.figures import Figure


@dataclass
class Move:
    """A move that was made, and the search behind it if there was one."""

    player: int
    action: Action
    name: str
    search: MCTS | None
    after: State
    verdict: Verdict | None = None  # once it has been asked for


class BoardScene(Scene):
    """A game between two players, where None stands for the person at the screen.

    With a `learner`, any position can be followed through that run's iterations.
    """

    kind = "board"
    unit = "move"
    speeds = (1, 3, 10)
    speed = 1

    def __init__(
        self,
        game: Any,
        players: Sequence[Any],
        state: State = None,
        learner: AlphaZero | None = None,
    ) -> None:
        self._referee, self._learner = Referee(game), learner
        self._start = self._referee.running(state, "play")
        self._players: list[Any] = [
            None if each is None else check_player(each) for each in players
        ]
        self._overlay, self._reviewing = "visits", False
        self._solution: Solution | None = None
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
        self._choosing: Work[Sequence[Action]] | None = None
        self._hint: MCTS | None = None
        self._mover = self._referee.player(state) if self._referee.outcome(state) is None else None

    def _state(self, step: int) -> State:
        return self._moves[step - 1].after if step else self._start

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The searches behind the moves so far."""
        return [move.search for move in self._moves if move.search is not None]

    @property
    def moves(self) -> list[Action]:
        """The moves made."""
        return [move.action for move in self._moves]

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
        if getattr(type(player), "choose", None) is MCTSPlayer.choose:
            search = self._thinking = self._thinking or player.search(state)
            search.run(player.simulations - search.steps, seconds=SLICE, progress=False)
            if search.steps == player.simulations or search.done:
                self._add(self.length, search.best_action, search)
            return
        choosing, self._choosing = self._choosing or think(player, [state]), None
        try:
            next(choosing)
            self._choosing = choosing
        except StopIteration as end:
            self._add(self.length, end.value[0], None)

    def _add(self, step: int, action: Action, search: MCTS | None) -> None:
        referee, state = self._referee, self._state(step)
        after = referee.move(state, action)
        self._moves[step:] = [
            Move(referee.player(state), action, referee.namer(state)(action), search, after)
        ]
        self._settle()

    def _is_person(self, player: int) -> bool:
        return self._players[player] is None

    def on_move(self, step: int, slot: int) -> None:
        """The person's move in the position after `step`. Any later moves are taken back."""
        state = self._state(self.step)
        actions = Place.of(self._referee, state).actions
        # A second click on a board that has since changed means nothing.
        if step == self.step and actions and self._is_person(self._referee.player(state)):
            self._add(step, actions[slot], None)
            self._cursor = None

    def _search_behind(self, step: int) -> MCTS | None:
        return self._moves[step - 1].search if 0 < step <= self.length else None

    def _is_searched(self, step: int) -> bool:
        return self._search_behind(step) is not None

    def on_open(self, step: int) -> Scene:
        """The tree behind move number `step`, as a copy, so that the record stays as it was."""
        if (search := self._search_behind(step)) is None:
            raise InputError(f"There is no search behind move {step}.")
        return TreeScene(search.fork())

    def on_overlay(self, name: str) -> None:
        """Choose what is drawn over the board."""
        self._overlay = name

    @property
    def _adviser(self) -> MCTSPlayer | None:
        return next((each for each in self._players if isinstance(each, MCTSPlayer)), None)

    def on_hint(self) -> None:
        """Let the opponent search the person's position."""
        if adviser := self._adviser:
            search = adviser.reseeded(self.step).search(self._state(self.step))
            self._hint = search.run(adviser.simulations, seconds=1, progress=False)

    def on_follow(self) -> Scene | None:
        """Follow the position on screen through the learner's iterations."""
        return FollowScene(self._learner, self._state(self.step)) if self._learner else None

    def on_review(self, on: bool, solution: Solution | None = None) -> None:
        """Mark each move that exact play finds fault with, or stop."""
        self._solution = solution or self._solution or solve_if_small(self._referee.game)
        if self._solution is None:
            raise InputError("This game is too large to solve, so its moves cannot be judged.")
        self._reviewing = bool(on)

    def _verdict(self, step: int) -> Verdict | None:
        if not (self._reviewing and self._solution and step):
            return None
        move, before = self._moves[step - 1], self._state(step - 1)
        if move.verdict is None:
            move.verdict = judge(self._referee, self._solution, before, move.action, step)
        return move.verdict

    def on_retry(self, step: int) -> Scene:
        """Play the position before move `step` on a board of its own, against perfect play."""
        game = self._referee.game
        players: list[Any] = [PerfectPlayer(game, self._solution)] * 2
        players[self._moves[step - 1].player] = None
        scene = BoardScene(game, players, self._state(step - 1), self._learner)
        scene.on_review(True, self._solution)
        return scene

    def _who(self, player: int) -> str:
        return "You" if self._is_person(player) else _title(self._players[player])

    def frame(self) -> Frame:
        """The board, what the latest search thought, the list of moves, and any review."""
        referee, step = self._referee, self.step
        state, actions = Place.of(referee, self._state(step))
        mover = referee.player(state) if actions else None
        yours = mover is not None and self._is_person(mover)
        picture, name = picture_frame(lambda: referee.draw(state), actions), referee.namer(state)
        verdicts = [self._verdict(number) for number in range(1, self.length + 1)]
        if step:
            verdict = verdicts[step - 1]
            right = verdict.best if verdict and verdict.is_mistake else []
            marked = [self._moves[step - 1].action, *right]
            before = picture_frame(lambda: referee.draw(self._state(step - 1)), marked)
            picture["last"], *picture["right"] = before.get("spots", [None])
        return {
            "step": step,
            "sentence": " ".join(self._sentences(mover)),
            "seats": [self._who(0), self._who(1)],
            "mover": mover,
            "picture": picture,
            "options": [name(action) for action in actions] if yours else [],
            "search": self._search_frame(state),
            "tools": {
                "restart": True,
                "hint": yours and self._adviser is not None,
                "follow": bool(actions) and self._learner is not None,
            },
            "reviewing": self._reviewing,
            "moves": [
                {
                    "player": move.player,
                    "name": move.name,
                    "searched": self._is_searched(number),
                    "mistake": verdict.words if verdict and verdict.is_mistake else None,
                    "grave": bool(verdict and verdict.after < verdict.before),
                }
                for number, (move, verdict) in enumerate(zip(self._moves, verdicts, strict=True), 1)
            ],
        }

    def _search_frame(self, state: State) -> Frame | None:
        step, hint = self.step, self._hint
        if hint is not None and hint.state == state:
            search, title, move = hint, "A search of your position", None
        elif self._thinking is not None and step == self.length:
            search, title, move = self._thinking, "The search so far", None
        elif (behind := self._search_behind(step)) is not None:
            search, title, move = behind, f"Move {step}'s search", step
        else:
            return None
        return search_frame(self._referee, search, self._overlay) | {"title": title, "step": move}

    def _sentences(self, mover: int | None) -> Iterator[str]:
        step, last = self.step, self._moves[self.step - 1] if self.step else None
        # A person's verdict stays on screen while the opponent answers.
        own = [n for n, move in enumerate(self._moves[:step], 1) if self._is_person(move.player)]
        verdict = self._verdict(own[-1] if own else step)
        if verdict:
            whose = "Your" if own else f"Player {verdict.player}'s"
            yield f"{whose} {verdict.words}"
        if last is not None and not (verdict and verdict.move == step):
            who = "You" if self._is_person(last.player) else f"Player {last.player}"
            yield f"{who} played {last.name}{self._evidence(last)}."
        again = " again" if last is not None and last.player == mover else ""
        if mover is None:
            outcome = self._referee.outcome(self._state(step))
            yield f"The game is over: {result_words(outcome or 0.0)}."
        elif self._is_person(mover):
            yield f"Your move{again}, as player {mover}."
        elif self._thinking is not None and step == self.length:
            work = counted(self._thinking.steps, "simulation")
            yield f"Player {mover} is thinking: {work} so far."
        else:
            yield f"Player {mover} is to move{again}."

    def _evidence(self, last: Move) -> str:
        search = self._search_behind(self.step)
        if search is None or last.action not in (values := search.values):
            return ""
        share = f"{search.visits[last.action]:,} of {sum(search.visits.values()):,} visits"
        mean = f"{signed(values[last.action])} for player {last.player}"
        return f", which had {share} and averaged {mean}"

    def figure(self) -> Figure:
        """The board and its badges in matplotlib."""
        from labkit.views.games.figures import board_figure

        frame = self.frame()
        return board_figure(frame, frame["search"]["badges"] if frame["search"] else [])


def _title(player: Any) -> str:
    words = repr(player)
    return type(player).__name__ if words == object.__repr__(player) else words[:60]
