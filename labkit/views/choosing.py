"""Which scene shows what. Classes go by name, so that a view loads only its own system."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from labkit.core.errors import InputError, brief
from labkit.search import MCTS, Bandit, BestFirst, Diagnosis, Recorder, Trace, compare
from labkit.search.comparison import Comparison
from labkit.search.recorded.watching import Watch
from labkit.views.dashboard import check_names
from labkit.views.scene import Scene
from labkit.views.search.bandit_scene import BanditScene
from labkit.views.search.compare_scene import CompareScene
from labkit.views.search.tree_scene import TreeScene

_ALONE = {
    "AlphaZero": "alphazero.training_scene.TrainingScene",
    "Evaluation": "progress.reward_scenes.EvaluationScene",
    "NEAT": "neat.neat_scene.NEATScene",
    "ProgressSampler": "progress.sampler_scene.SamplerScene",
    "ProgressTrainer": "progress.reward_scenes.TrainerScene",
    "ProofTrace": "prover.proof_scene.ProofScene",
    "RMaxTS": "prover.proof_scene.ProofScene",
    "Sweep": "sweep_scene.SweepScene",
}
_SIDE_BY_SIDE = {
    "Learner": "modelcheck.learning_scene.LearningScene",
    "TheoremSet": "prover.theorem_set_scene.TheoremSetScene",
}


def is_a(thing: object, name: str) -> bool:
    """Whether `thing` is of labkit's class of that name."""
    own = (each for each in type(thing).__mro__ if each.__module__.startswith("labkit."))
    return any(each.__name__ == name for each in own)


def _make(path: str, *arguments: Any) -> Scene:
    module, _, name = f"labkit.views.{path}".rpartition(".")
    scene: Scene = getattr(import_module(module), name)(*arguments)
    return scene


def scene_for(*runs: Any, names: Sequence[str] | None = None, reveal: bool = True) -> Scene:
    """The scene of `show`."""
    first: Any = runs[0] if len(runs) == 1 else None
    for name, path in _ALONE.items():
        if is_a(first, name):
            return _make(path, first)
    for name, path in _SIDE_BY_SIDE.items():
        if runs and all(is_a(run, name) for run in runs):
            return _make(path, runs, names)
    if runs and all(isinstance(run, Bandit) for run in runs):
        return BanditScene(runs, names, reveal)
    if len(runs) > 2 and all(isinstance(run, BestFirst) for run in runs):
        named = check_names(names, [f"{i + 1}: {run.settings.order}" for i, run in enumerate(runs)])
        return _make("modelcheck.race_scene.RaceScene", dict(zip(named, runs, strict=True)))
    if isinstance(first, Diagnosis):
        return TreeScene(first.trace, first)
    if isinstance(first, Comparison):
        return CompareScene(first, names)
    searches = MCTS, BestFirst, Trace, Recorder, Watch
    if 0 < len(runs) <= 2 and all(isinstance(r, searches) or is_a(r, "RMaxTS") for r in runs):
        return CompareScene(compare(*runs), names) if runs[1:] else TreeScene(runs[0])
    raise InputError(
        f"show takes a run, a trace or a diagnosis, or a few of one kind, not {brief(list(runs))}."
    )
