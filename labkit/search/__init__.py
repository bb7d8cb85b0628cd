"""Bandits, Monte Carlo tree search, and the traces that explain them."""

from labkit.search.bandit import Bandit
from labkit.search.choice import Choice
from labkit.search.custom import Option
from labkit.search.forest import Forest
from labkit.search.mcts import MCTS
from labkit.search.player import MCTSPlayer
from labkit.search.trace import Trace

__all__ = ["MCTS", "Bandit", "Choice", "Forest", "MCTSPlayer", "Option", "Trace"]
