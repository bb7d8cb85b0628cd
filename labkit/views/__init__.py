"""Live views for JupyterLab, each with a matplotlib figure for readers without a kernel."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from labkit.core.errors import InputError, brief, whole_number
from labkit.games.matches import check_player
from labkit.games.protocol import Player, State
from labkit.search import BestFirst, MCTSPlayer
from labkit.views.alphazero.follow_scene import FollowScene
from labkit.views.choosing import is_a, scene_for
from labkit.views.games.board_scene import BoardScene
from labkit.views.games.replay_scene import ReplayScene, SelfPlayScene
from labkit.views.widget import View

if TYPE_CHECKING:
    from labkit.progress import Episode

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


def show(*runs: Any, names: Sequence[str] | None = None, reveal: bool = True) -> View:
    """The view of a run, a trace, a diagnosis, a sampler, an evaluation or a sweep.

    Two searches or traces go side by side, and take `names`. So do several bandits, theorem sets,
    best-first searches, or learners of heuristics.
    `reveal=False` hides bandits' true chances at first.
    """
    return View(scene_for(*runs, names=names, reveal=reveal))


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
    if is_a(source, "AlphaZero"):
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
    if not is_a(zero, "AlphaZero"):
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
    from labkit.views.modelcheck.race_scene import RaceScene

    if not isinstance(heuristics, Mapping | None):
        raise InputError(f'Name each heuristic: {{"table": ...}}, not {brief(heuristics)}.')
    entries: dict[str, Any] = {name: {"order": name.lower()} for name in ("BFS", "DFS", "random")}
    entries |= {name: {"heuristic": each} for name, each in (heuristics or {}).items()}
    is_maude = is_a(model, "MaudeModel")
    searches = {
        name: BestFirst(model.copy() if is_maude else model, seed=seed, **options)
        for name, options in entries.items()
    }
    scene = RaceScene(searches, model.search(maude_seconds) if is_maude and maude_seconds else None)
    scene.run_to(whole_number("expansions", expansions))
    return View(scene)


def counterexample(search: BestFirst, *, shorten: bool = False) -> View:
    """The path that a search found, with what each rule changed."""
    from labkit.views.modelcheck.path_scene import PathScene

    if not isinstance(search, BestFirst) or (path := search.path) is None:
        raise InputError(
            f"counterexample takes a BestFirst that found its goal, not {brief(search)}."
        )
    return View(PathScene(search.model, search.shorten() if shorten else path))


def scrubber(model: Any, episodes: Episode | Sequence[Episode]) -> View:
    """A reward model's answers on episodes, which you can rewind or give another instruction."""
    from labkit.views.progress.scrubber_scene import ScrubberScene

    shown: Any = [episodes] if is_a(episodes, "Episode") else episodes
    return View(ScrubberScene(model, shown))
