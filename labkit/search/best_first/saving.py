"""A best-first search's space in a saved file."""

from array import array

import numpy as np

from labkit.core.errors import InputError, brief
from labkit.core.files import Saved
from labkit.games.protocol import State
from labkit.search.best_first.space import BY_NODE, BY_STEP, Space
from labkit.search.best_first.systems import System
from labkit.search.tree import check_parents

# Each column, with its name in a file.
_KEYS = {name: name for name in (*BY_NODE, *BY_STEP, "edges", "rivals")}
_KEYS |= {"heuristic": "cost", "cost": "path_cost", "priorities": "keys"}


def dump_space(space: Space, system: System) -> Saved:
    """States are stored if they are text. Others are found again by replaying their moves."""
    saved = Saved({"labels": list(space.labels), "model": system.fingerprint})
    saved.arrays = {key: np.array(getattr(space, name)) for name, key in _KEYS.items()}
    if all(type(state) is str for state in space.states):
        saved.put_json("states", space.states)
    return saved


def restore_space(saved: Saved, system: System) -> Space:
    """What `dump_space` was given. Another model than the one that was searched is refused."""
    system.check_same(saved.data["model"])
    space = Space()
    space.labels = list(saved.data["labels"])
    arrays = {"path_cost": saved.arrays["depth"]} | saved.arrays  # format 1 has no costs
    for name, key in _KEYS.items():
        code = getattr(space, name).typecode
        setattr(space, name, array(code, arrays[key].astype(code).tobytes()))
    _check_indices(space)
    is_stored = "states" in saved.arrays
    space.states = saved.json("states") if is_stored else _replay(space, system)
    if space.states[0] != system.initial():
        raise InputError(f"it began at {brief(space.states[0])}, and this model does not.")
    if not system.fingerprint and [*map(system.is_goal, space.states)] != space.goal.tolist():
        raise InputError("this model has other goals than the saved.")
    if is_stored and not system.fingerprint and _replay(space, system) != space.states:
        raise InputError("this model's moves lead to other states than the saved.")
    space.recount()
    return space


def _check_indices(space: Space) -> None:
    check_parents(space.parent)
    named = np.concatenate([space.expanded, space.edges])
    if named.min() < 0 or max(named.max(), max(space.size) - 1) >= len(space.parent):
        raise InputError("its steps name nodes that its tree lacks.")


def _replay(space: Space, system: System) -> list[State]:
    states, labels = [system.initial()], space.labels
    for step, node in enumerate(space.expanded[1:], 1):
        moves = system.edges(states[node]) if space.children(node) else []
        for child in space.children(node):
            slot = space.slot[child]
            if slot >= len(moves) or moves[slot][0] != labels[space.label[child]]:
                raise InputError(f"this model has other moves in step {step:,} than the saved.")
            if space.cost[node] + moves[slot][2] != space.cost[child]:
                raise InputError(f"this model has other costs in step {step:,} than the saved.")
            states.append(moves[slot][1])
    return states
