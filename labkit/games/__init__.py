"""Games, exact solvers, simple players and matches."""

from labkit.games.connect_four import ConnectFour
from labkit.games.dots_and_boxes import DotsAndBoxes
from labkit.games.features import Symmetry
from labkit.games.matches import match
from labkit.games.openspiel import OpenSpielGame
from labkit.games.picture import Picture
from labkit.games.players import AlphaBetaPlayer, PerfectPlayer, RandomPlayer
from labkit.games.protocol import Game, Player
from labkit.games.reviews import review
from labkit.games.solver import solve
from labkit.games.tic_tac_toe import TicTacToe

__all__ = [
    "AlphaBetaPlayer",
    "ConnectFour",
    "DotsAndBoxes",
    "Game",
    "OpenSpielGame",
    "PerfectPlayer",
    "Picture",
    "Player",
    "RandomPlayer",
    "Symmetry",
    "TicTacToe",
    "match",
    "review",
    "solve",
]
