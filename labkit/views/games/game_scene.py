"""What all boards share: a game's moves on a timeline, the searches behind them, and a review."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from labkit.core.errors import InputError
from labkit.core.run import Run
from labkit.games import PerfectPlayer
from labkit.games.places import Place
from labkit.games.playing.reviews import Verdict, judge
from labkit.games.protocol import CHANCE, Action, State
from labkit.games.referee import Referee
from labkit.games.solving.solution import Solution
from labkit.games.solving.solver import solve_if_small
from labkit.search import MCTS
from labkit.views.alphazero.follow_scene import FollowScene
from labkit.views.games import words
from labkit.views.games.lines import Line, Lines, Move
from labkit.views.games.overlays import search_frame
from labkit.views.parts import picture_frame, signed
from labkit.views.scene import Frame, Scene, command
from labkit.views.search.tree_scene import TreeScene

if TYPE_CHECKING:
    from labkit.alphazero import AlphaZero
    from labkit.views.figures import Figure


class GameScene(Scene):
    """With a `learner`, any position can be followed through that run's iterations."""

    kind = "board"
    unit = "move"
    speeds = (1, 3, 10)
    speed = 1

    def __init__(
        self, game: Any, players: list[Any], state: State, learner: AlphaZero | None
    ) -> None:
        self._referee, self._learner = Referee(game), learner
        self._start = self._referee.running(state, "play")
        self._lines = Lines(players)
        self._overlay, self._reviewing = "visits", False
        self._solution: Solution | None = None
        self._retries: dict[Move, Scene] = {}

    @property
    def _line(self) -> Line:
        return self._lines.current

    def _state(self, step: int) -> State:
        return self._line.moves[step - 1].after if step else self._start

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The searches behind the moves so far."""
        return [move.search for move in self._line.moves if move.search is not None]

    @property
    def moves(self) -> list[Action]:
        """The moves made."""
        return [move.action for move in self._line.moves]

    @property
    def length(self) -> int:
        """The number of moves made."""
        return len(self._line.moves)

    def _add(self, step: int, action: Action, search: MCTS | None) -> None:
        referee, state = self._referee, self._state(step)
        after, player = referee.move(state, action), referee.player(state)
        name, reward = referee.namer(state)(action), referee.reward(state, action)
        is_last = referee.outcome(after) is not None
        self._lines.play(step, Move(player, action, name, search, after, reward, is_last))

    def _search_behind(self, step: int) -> MCTS | None:
        return self._line.moves[step - 1].search if 0 < step <= self.length else None

    def _is_searched(self, step: int) -> bool:
        return self._search_behind(step) is not None

    def _reason(self, step: int) -> str:
        """A clause that says why a searched move was played, if the search did not choose it."""
        return ""

    @command()
    def on_open(self, step: int) -> Scene:
        """The tree behind move number `step`, as a copy, so that the record stays as it was."""
        if (search := self._search_behind(step)) is None:
            raise InputError(f"There is no search behind move {step}.")
        action = self._line.moves[step - 1].action
        return TreeScene(search.fork(), played=action, reason=self._reason(step))

    @command()
    def on_overlay(self, name: str) -> None:
        """Choose what is drawn over the board."""
        self._overlay = name

    @command()
    def on_follow(self) -> Scene | None:
        """Follow the position on screen through the learner's iterations."""
        return FollowScene(self._learner, self._state(self.step)) if self._learner else None

    @command()
    def on_review(self, on: bool, solution: Solution | None = None) -> None:
        """Mark each move that exact play finds fault with, or stop."""
        self._solution = solution or self._solution or solve_if_small(self._referee.game)
        if self._solution is None:
            raise InputError("This game is too large to solve, so its moves cannot be judged.")
        self._reviewing = bool(on)

    def _verdict(self, step: int) -> Verdict | None:
        if not (self._reviewing and self._solution and step):
            return None
        move, before = self._line.moves[step - 1], self._state(step - 1)
        if move.verdict is None:
            move.verdict = judge(self._referee, self._solution, before, move.action, step)
        return move.verdict

    @command()
    def on_retry(self, step: int) -> Scene:
        """Play the position before move `step` against perfect play, on a board that is kept."""
        from labkit.views.games.board_scene import BoardScene

        game, move = self._referee.game, self._line.moves[step - 1]
        players: list[Any] = [PerfectPlayer(game, self._solution)] * 2
        players[move.player] = None
        board = self._retries.get(move)
        if isinstance(board, BoardScene):
            board.begin(players)
        else:
            board = BoardScene(game, players, self._state(step - 1), self._learner)
        board.on_review(True, self._solution)
        self._retries[move] = board
        return board

    def _who(self, player: int) -> str:
        return "You" if self._line.is_person(player) else words.title(self._line.players[player])

    def frame(self) -> Frame:
        """The board, what the latest search thought, the list of moves, and any review."""
        referee, step = self._referee, self.step
        state = self._state(step)
        actions = list(Place(referee, state).actions)
        mover = referee.player(state) if actions else None
        yours = mover is not None and self._line.is_person(mover)
        score = words.score(referee, state)
        return {
            "step": step,
            "sentence": " ".join(self._sentences(mover)),
            "seats": [self._who(player) for player in ((0,) if referee.is_solo else (0, 1))],
            "scores": [score.of(0), score.of(1)] if score else [],
            "mover": mover,
            "picture": picture_frame(lambda: referee.draw(state), actions) | self._rings(),
            "options": [*map(referee.namer(state), actions)] if yours else [],
            "search": self._search_frame(),
            "tools": {"follow": bool(actions) and self._learner is not None},
            "reviewing": self._reviewing,
            "own_verdict": self._own_verdict(),
            "moves": [self._move_frame(number) for number in range(1, self.length + 1)],
        }

    def _rings(self) -> Frame:
        """The spot of the move on screen, and if it was a mistake, those of the best moves."""
        if not (step := self.step):
            return {}
        verdict = self._verdict(step)
        right = verdict.best if verdict and verdict.is_mistake else []
        marked = [self._line.moves[step - 1].action, *right]
        before = picture_frame(lambda: self._referee.draw(self._state(step - 1)), marked)
        last, *best = before.get("spots", [None])
        return {"last": last, "right": best}

    def _move_frame(self, step: int) -> Frame:
        move, verdict = self._line.moves[step - 1], self._verdict(step)
        return {
            "player": move.player,
            "name": move.name,
            "searched": self._is_searched(step),
            "mistake": verdict.words if verdict and verdict.is_mistake else None,
            "grave": bool(verdict and verdict.after < verdict.before),
        }

    def _own_verdict(self) -> str | None:
        """The verdict on the person's last move, once the opponent's answer is on screen."""
        own = [step for step in self._line.own_steps() if step <= self.step]
        verdict = self._verdict(own[-1]) if own and own[-1] < self.step else None
        return f"Your move {verdict.move}: {verdict.words}" if verdict else None

    def _search_on_screen(self) -> tuple[MCTS, str, int | None] | None:
        """A search, its title, and the move that it led to."""
        search = self._search_behind(self.step)
        return None if search is None else (search, f"Move {self.step}'s search", self.step)

    def _search_frame(self) -> Frame | None:
        if (shown := self._search_on_screen()) is None:
            return None
        search, title, step = shown
        played = [self._line.moves[step - 1].action] if step else []
        whose = partial(words.whose, self._referee)
        frame = search_frame(self._referee, search, self._overlay, whose, played)
        return frame | {"title": title, "step": step}

    def _sentences(self, mover: int | None) -> Iterator[str]:
        referee = self._referee
        if self.step:
            yield self._about_move(self.step)
        if mover is None:
            ending = "The episode has ended, with" if referee.is_solo else "The game is over:"
            yield f"{ending} {words.result_of(referee, self._line)}."
            return
        if referee.has_rewards:
            gained = sum(move.reward for move in self._line.moves[: self.step])
            yield f"Rewards so far: {signed(gained)}{words.whose(referee, 0)}."
        yield self._to_move(mover)

    def _about_move(self, step: int) -> str:
        move, verdict = self._line.moves[step - 1], self._verdict(step)
        if move.player == CHANCE:
            return f"Chance gave {move.name}."
        is_own, name = self._line.is_person(move.player), words.name(self._referee, move.player)
        if verdict:
            return f"Your {verdict.words}" if is_own else f"{name}'s {verdict.words}"
        return f"{'You' if is_own else name} played {move.name}{self._evidence(step)}."

    def _evidence(self, step: int) -> str:
        return words.evidence(self._referee, self._line.moves[step - 1])

    def _to_move(self, mover: int) -> str:
        is_solo, step = self._referee.is_solo, self.step
        is_again = step and self._line.moves[step - 1].player == mover and not is_solo
        again = " again" if is_again else ""
        if mover == CHANCE:
            return "Chance is to move."
        if self._line.is_person(mover):
            return "Your move." if is_solo else f"Your move{again}, as player {mover}."
        return f"{words.name(self._referee, mover)} is to move{again}."

    def figure(self) -> Figure:
        """The board and its badges in matplotlib."""
        from labkit.views.games.figures import board_figure

        frame = self.frame()
        return board_figure(frame, frame["search"]["badges"] if frame["search"] else [])
