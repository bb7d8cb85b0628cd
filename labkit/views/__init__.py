"""Live views for JupyterLab, each with a matplotlib figure for readers without a kernel."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from labkit.core.errors import InputError, brief, whole_number
from labkit.core.run import Run
from labkit.experiments.sweeps import Sweep
from labkit.games.matches import check_player
from labkit.games.protocol import Player, State
from labkit.modelcheck import MaudeModel
from labkit.modelcheck.learner import Learner
from labkit.progress import Episode, ProgressSampler
from labkit.progress.evaluation import Evaluation
from labkit.prover import RMaxTS, TheoremSet
from labkit.prover.trace import ProofTrace
from labkit.search import MCTS, Bandit, BestFirst, Diagnosis, MCTSPlayer, Recorder, Trace, compare
from labkit.search.comparison import Comparison
from labkit.search.recorded.watching import Watch
from labkit.views.bandit_scene import BanditScene
from labkit.views.board_scene import BoardScene
from labkit.views.compare_scene import CompareScene
from labkit.views.dashboard import check_names
from labkit.views.follow_scene import FollowScene
from labkit.views.learning_scene import LearningScene
from labkit.views.neat_scene import NEATScene
from labkit.views.path_scene import PathScene
from labkit.views.proof_scene import ProofScene
from labkit.views.race_scene import RaceScene
from labkit.views.replay_scene import ReplayScene, SelfPlayScene
from labkit.views.reward_scenes import EvaluationScene, TrainerScene
from labkit.views.sampler_scene import SamplerScene
from labkit.views.scene import Scene
from labkit.views.scrubber_scene import ScrubberScene
from labkit.views.sweep_scene import SweepScene
from labkit.views.theorem_set_scene import TheoremSetScene
from labkit.views.training_scene import TrainingScene
from labkit.views.tree_scene import TreeScene
from labkit.views.widget import View

__all__ = [
    "View",
    "counterexample",
    "follow",
    "play",
    "race",
    "replay",
    "scrubber",
    "show",
    "watch",
]

_SEARCHES = MCTS, BestFirst, RMaxTS, Trace, Recorder, Watch


def _is_learner(thing: Any) -> bool:
    """Asked by kind, since importing the class would load torch for every view."""
    return isinstance(thing, Run) and thing.kind == "alphazero"


def show(*runs: Any, names: Sequence[str] | None = None, reveal: bool = True) -> View:
    """The view of a run, a trace, a diagnosis, a sampler, an evaluation or a sweep.

    Two searches or traces go side by side, and take `names`. So do several bandits, theorem sets,
    best-first searches, or learners of heuristics.
    `reveal=False` hides bandits' true chances at first.
    """
    return View(_scene(*runs, names=names, reveal=reveal))


def _scene(*runs: Any, names: Sequence[str] | None = None, reveal: bool = True) -> Scene:
    first: Any = runs[0] if len(runs) == 1 else None
    if runs and all(isinstance(run, Bandit) for run in runs):
        return BanditScene(runs, names, reveal)
    if _is_learner(first):
        return TrainingScene(first)
    if isinstance(first, Run) and first.kind == "neat":
        return NEATScene(runs[0])
    if isinstance(first, RMaxTS | ProofTrace):
        return ProofScene(first)
    if runs and all(isinstance(run, TheoremSet) for run in runs):
        return TheoremSetScene(runs, names)
    if runs and all(isinstance(run, Learner) for run in runs):
        return LearningScene(runs, names)
    if len(runs) > 2 and all(isinstance(run, BestFirst) for run in runs):
        named = check_names(names, [f"{i + 1}: {run.settings.order}" for i, run in enumerate(runs)])
        return RaceScene(dict(zip(named, runs, strict=True)))
    if isinstance(first, Run) and first.kind == "progress":
        return TrainerScene(runs[0])
    if isinstance(first, ProgressSampler):
        return SamplerScene(first)
    if isinstance(first, Evaluation):
        return EvaluationScene(first)
    if isinstance(first, Sweep):
        return SweepScene(first, _scene)
    if isinstance(first, Diagnosis):
        return TreeScene(first.trace, first)
    if isinstance(first, Comparison):
        return CompareScene(first, names)
    if 0 < len(runs) <= 2 and all(isinstance(run, _SEARCHES) for run in runs):
        return CompareScene(compare(*runs), names) if runs[1:] else TreeScene(runs[0])
    raise InputError(
        f"show takes a run, a trace or a diagnosis, or a few of one kind, not {brief(list(runs))}."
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


def race(
    model: Any,
    heuristics: Mapping[str, Any] | None = None,
    *,
    expansions: int = 0,
    seed: int = 0,
    maude_seconds: float = 10.0,
) -> View:
    """BFS, DFS, random search and one search for each named heuristic, after `expansions` each.

    On a Maude model each has a worker of its own, and Maude's `search` is run first as the line to
    beat, for up to `maude_seconds`; 0 leaves it out.
    """
    if not isinstance(heuristics, Mapping | None):
        raise InputError(f'Name each heuristic: {{"table": ...}}, not {brief(heuristics)}.')
    entries: dict[str, Any] = {name: {"order": name.lower()} for name in ("BFS", "DFS", "random")}
    entries |= {name: {"heuristic": each} for name, each in (heuristics or {}).items()}
    is_maude = isinstance(model, MaudeModel)
    searches = {
        name: BestFirst(model.copy() if is_maude else model, seed=seed, **options)
        for name, options in entries.items()
    }
    scene = RaceScene(searches, model.search(maude_seconds) if is_maude and maude_seconds else None)
    scene.run_to(whole_number("expansions", expansions))
    return View(scene)


def counterexample(search: BestFirst, *, shorten: bool = False) -> View:
    """The path that a search found, with what each rule changed."""
    if not isinstance(search, BestFirst) or (path := search.path) is None:
        raise InputError(
            f"counterexample takes a BestFirst that found its goal, not {brief(search)}."
        )
    return View(PathScene(search.model, search.shorten() if shorten else path))


def scrubber(model: Any, episodes: Episode | Sequence[Episode]) -> View:
    """A reward model's answers on episodes, which you can rewind or give another instruction."""
    return View(ScrubberScene(model, [episodes] if isinstance(episodes, Episode) else episodes))
