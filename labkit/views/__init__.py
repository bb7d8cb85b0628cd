"""Live views for JupyterLab, each with a matplotlib figure for readers without a kernel."""

from collections.abc import Sequence
from typing import Any

from labkit.core.errors import InputError, brief, whole_number
from labkit.games.protocol import Player, State
from labkit.search import MCTS, Bandit, MCTSPlayer
from labkit.views.bandit_scene import BanditScene
from labkit.views.board_scene import BoardScene
from labkit.views.tree_scene import TreeScene
from labkit.views.widget import View

__all__ = ["View", "play", "show"]


def show(*runs: Any, names: Sequence[str] | None = None, reveal: bool = True) -> View:
    """The tree debugger for a search, or bandits side by side.

    Bandits take `names`, and `reveal=False` hides their arms' true chances at first.
    """
    if runs and all(isinstance(run, Bandit) for run in runs):
        return View(BanditScene(runs, names, reveal))
    if len(runs) == 1 and isinstance(runs[0], MCTS):
        return View(TreeScene(runs[0]))
    raise InputError(f"show takes one MCTS, or one Bandit or more, not {brief(list(runs))}.")


def play(game: Any, opponent: Player | None = None, *, seat: int = 0, state: State = None) -> View:
    """A board on which you are player `seat`. By default the opponent is `MCTSPlayer(game)`."""
    players = [None, MCTSPlayer(game) if opponent is None else opponent]
    return View(
        BoardScene(game, players[::-1] if whole_number("seat", seat, 0, 1) else players, state)
    )
