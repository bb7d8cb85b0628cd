"""One example of each kind of view of a board or of AlphaZero."""

from labkit.alphazero import AlphaZero
from labkit.games import ConnectFour, DotsAndBoxes, Othello, RandomPlayer, TicTacToe
from labkit.search import MCTSPlayer
from labkit.views import follow, replay, show, watch
from tests.toys import TINY, Nim


def watched(game, moves):
    view = watch(game, MCTSPlayer(game, 200), MCTSPlayer(game, 100))
    while view.scene.length < moves and view.scene.can_grow:
        view.scene.forward(1)
    return view


def behind_a_move():
    view = watched(DotsAndBoxes(3, 3), 4)
    view.post({"do": "open", "step": 3})  # the board stays under it, which adds a button
    return view


def review():
    game = DotsAndBoxes(2, 2)
    player, state, moves = RandomPlayer(game), game.initial(), []
    while game.outcome(state) is None:
        moves.append(player.choose(state))
        state = game.play(state, moves[-1])
    return replay(game, moves, review=True)


VIEWS = {
    "dots": lambda: watched(DotsAndBoxes(3, 3), 16),
    "finished": lambda: watched(TicTacToe(), 9),
    "four": lambda: watched(ConnectFour(), 9),
    "othello": lambda: watched(Othello(6), 4),
    "own game": lambda: watched(Nim(), 1),
    "behind a move": behind_a_move,
    "review": review,
    "training": lambda: show(AlphaZero(DotsAndBoxes(2, 2), **TINY).run(2)),
    "follow": lambda: follow(AlphaZero.pretrained()),
}
