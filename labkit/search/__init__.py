"""Bandits, Monte Carlo tree search, best-first search, and the traces that explain any search."""

from labkit.search.bandit import Bandit
from labkit.search.best_first import BestFirst
from labkit.search.breakpoints import Moment, best_changes, deeper_than, reaches
from labkit.search.choice import Choice
from labkit.search.comparison import compare
from labkit.search.custom import Option
from labkit.search.diagnosis import Diagnosis, Finding, diagnose
from labkit.search.forest import Forest
from labkit.search.mcts import MCTS
from labkit.search.player import MCTSPlayer
from labkit.search.recorded.importers import from_mctx, from_openspiel
from labkit.search.recorded.reading import read_trace
from labkit.search.recorded.recorder import Recorder
from labkit.search.recorded.tables import from_tables
from labkit.search.trace import Trace

__all__ = [
    "MCTS",
    "Bandit",
    "BestFirst",
    "Choice",
    "Diagnosis",
    "Finding",
    "Forest",
    "MCTSPlayer",
    "Moment",
    "Option",
    "Recorder",
    "Trace",
    "best_changes",
    "compare",
    "deeper_than",
    "diagnose",
    "from_mctx",
    "from_openspiel",
    "from_tables",
    "reaches",
    "read_trace",
]
