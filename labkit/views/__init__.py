"""Live views for JupyterLab, each with a matplotlib figure for readers without a kernel."""

from collections.abc import Iterable, Sequence
from typing import Any

from labkit.core.errors import InputError, brief, whole_number
from labkit.core.run import Run
from labkit.games.matches import check_player
from labkit.games.protocol import Player, State
from labkit.prover import RMaxTS, TheoremSet
from labkit.prover.trace import ProofTrace
from labkit.search import MCTS, Bandit, Diagnosis, MCTSPlayer, Recorder, Trace, compare
from labkit.search.comparison import Comparison
from labkit.search.recorded.watching import Watch
from labkit.views.bandit_scene import BanditScene
from labkit.views.board_scene import BoardScene
from labkit.views.compare_scene import CompareScene
from labkit.views.follow_scene import FollowScene
from labkit.views.neat_scene import NEATScene
from labkit.views.proof_scene import ProofScene
from labkit.views.replay_scene import ReplayScene, SelfPlayScene
from labkit.views.theorem_set_scene import TheoremSetScene
from labkit.views.training_scene import TrainingScene
from labkit.views.tree_scene import TreeScene
from labkit.views.widget import View

__all__ = ["View", "follow", "play", "replay", "show", "watch"]

_SEARCHES = MCTS, RMaxTS, Trace, Recorder, Watch


def _is_learner(thing: Any) -> bool:
    """Asked by kind, since importing the class would load torch for every view."""
    return isinstance(thing, Run) and thing.kind == "alphazero"


def show(*runs: Any, names: Sequence[str] | None = None, reveal: bool = True) -> View:
    """The tree debugger for a search, a trace or a diagnosis; a dashboard for AlphaZero or NEAT.

    Two searches or traces, or several bandits or theorem sets, go side by side, and take `names`.
    `reveal=False` hides bandits' true chances at first.
    """
    first: Any = runs[0] if len(runs) == 1 else None
    if runs and all(isinstance(run, Bandit) for run in runs):
        return View(BanditScene(runs, names, reveal))
    if _is_learner(first):
        return View(TrainingScene(first))
    if isinstance(first, Run) and first.kind == "neat":
        return View(NEATScene(runs[0]))
    if isinstance(first, RMaxTS | ProofTrace):
        return View(ProofScene(first))
    if runs and all(isinstance(run, TheoremSet) for run in runs):
        return View(TheoremSetScene(runs, names))
    if isinstance(first, Diagnosis):
        return View(TreeScene(first.trace, first))
    if isinstance(first, Comparison):
        return View(CompareScene(first, names))
    if 0 < len(runs) <= 2 and all(isinstance(run, _SEARCHES) for run in runs):
        return View(CompareScene(compare(*runs), names) if runs[1:] else TreeScene(runs[0]))
    raise InputError(
        "show takes one search or trace or two, a diagnosis, one AlphaZero or NEAT, or one "
        f"Bandit or TheoremSet or more, not {brief(list(runs))}."
    )


def play(game: Any, opponent: Player | None = None, *, seat: int = 0, state: State = None) -> View:
    """A board on which you are player `seat`. By default the opponent is `MCTSPlayer(game)`."""
    players = [None, MCTSPlayer(game) if opponent is None else opponent]
    return View(
        BoardScene(game, players[::-1] if whole_number("seat", seat, 0, 1) else players, state)
    )


def watch(game: Any, first: Player, second: Player, *, state: State = None) -> View:
    """A board on which `first` is player 0 and `second` is player 1. Play or Step moves them."""
    return View(BoardScene(game, [check_player(first), check_player(second)], state))


def replay(source: Any, moves: Any = -1, *, state: State = None, review: bool = False) -> View:
    """A game on record: `replay(game, actions)`, or `replay(zero, i)` for `zero.games[i]`.

    With `review`, each move is judged against exact play, and it opens at the worst.
    """
    scene: ReplayScene
    if _is_learner(source):
        if not (games := source.games):
            raise InputError("This run holds no self-play games. run(1) plays some.")
        if not hasattr(moves, "opening"):
            moves = games[whole_number("The game's index", moves, -len(games), len(games) - 1)]
        scene = SelfPlayScene(source, moves)
    elif isinstance(moves, Iterable):
        scene = ReplayScene(source, moves, state)
    else:
        raise InputError(f"moves must be a list of actions, not {brief(moves)}.")
    if review:
        scene.open_review()
    return View(scene)


def follow(zero: Any, state: State = None) -> View:
    """What each iteration's network makes of `state`, by default the initial one."""
    if not _is_learner(zero):
        raise InputError(f"follow takes an AlphaZero and a state, not {brief(zero)}.")
    return View(FollowScene(zero, state))
