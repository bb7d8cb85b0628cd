"""Trees in a file, with the way from their first states to their roots."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from labkit.core.errors import InputError
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.games import storage
from labkit.games.protocol import CHANCE, State
from labkit.games.referee import Referee
from labkit.search.mcts import evidence
from labkit.search.mcts.driver import Code, Driver, Root, start_range
from labkit.search.mcts.settings import SearchSettings
from labkit.search.mcts.tree import NONE, ROOT_MOVE, Trees, new_trees, with_room, with_width
from labkit.search.tree import check_parents

_HEAD = np.dtype([(name, "i8") for name in ("root", "nodes", "edges", "steps", "since", "turn")])
_COUNTED_BY = {"nodes": "nodes", "stats": "nodes", "edges": "edges"}  # each array's count in _HEAD
_NOT_IN_FORMAT_1 = {"nodes.reward": 0.0, "nodes.proved": NONE, "nodes.plies": 0}


def dump(driver: Driver, states_name: str) -> Saved:
    """A driver's trees. `states_name` is the argument that its first states were given by."""
    game, trees = driver.referee.game, driver.trees
    starts = [storage.dump_state(game, state) for state in driver.starts]
    stored = {"game": storage.dump_game(game), states_name: None if None in starts else starts}
    needs = [name for name in driver.code(states_name, None) if stored.get(name) is None]
    saved = Saved({"game": stored["game"], "starts": stored[states_name], "needs": needs})
    saved.shared = driver.first_places, driver.places
    saved.arrays["range"] = np.stack([trees.heads["low"], trees.heads["high"]])
    saved.arrays["played"] = np.array(driver.played, np.int16).reshape(-1, len(starts))
    saved.put_records("heads", trees.heads[list(_HEAD.names or ())])
    saved.put_records("root_moves", trees.root_moves)
    for name, column, in_use in _columns(trees):
        saved.arrays[name] = column[in_use]
    return saved


def _columns(trees: Trees) -> Iterator[tuple[str, Array, Array]]:
    """Each field of the nodes, stats and edges: its name in a file, its view, and what is used."""
    for name, count in _COUNTED_BY.items():
        records: Array = getattr(trees, name)
        in_use = np.arange(records.shape[1]) < trees.heads[count][:, None]
        for field in records.dtype.names or ():
            yield f"{name}.{field}", records[field], in_use


def restore(
    saved: Saved, code: dict[str, Any], starts: Sequence[State] | None, settings: SearchSettings
) -> Driver:
    """What `dump` stored. `starts` are the first states, if the caller gave them."""
    referee = Referee(storage.restore_game(saved.data["game"], code.get("game")))
    another = f"the run was made with another game or state than this {referee.title}"
    if saved.data["starts"] is not None:
        stored = [storage.restore_state(referee.game, data) for data in saved.data["starts"]]
        if starts is not None and all(saved.data["starts"]) and list(starts) != stored:
            raise InputError("the run started from another state. Its own is in the file.")
        starts = starts or stored
    played = saved.arrays["played"]
    if starts is None or len(starts) != played.shape[1]:
        raise InputError(f"the run started from {played.shape[1]} states.")
    starts = [referee.start(state) for state in starts]
    firsts, places, *_ = saved.shared or (None, None)
    if places is None:
        firsts = places = evidence.first_places(saved, referee, starts)
        for slots in played.tolist():
            pairs = zip(places, slots, strict=True)
            places = [place if slot < 0 else place.after(referee, slot) for place, slot in pairs]
    functions = Code(*(code.get(name) for name in Code._fields))
    driver = Driver(referee, starts, functions, settings, places)
    driver.played, driver.first_places = list(played), firsts
    driver.trees = trees = _restore_trees(saved, driver.trees.table.shape[1])
    start_range(trees.heads, referee)
    if not referee.is_bounded and "range" in saved.arrays:
        trees.heads["low"], trees.heads["high"] = saved.arrays["range"]
    if driver.root_nodes["moves"].tolist() != [len(place.actions) for place in places]:
        raise InputError(f"{another}.")
    driver.tune(settings)
    if saved.shared is None and saved.data["game"] is None and firsts is not None:
        evidence.check(saved, driver, firsts, places, settings)
    return driver


def _restore_trees(saved: Saved, width: int) -> Trees:
    heads, root_moves = saved.records("heads", _HEAD), saved.records("root_moves", ROOT_MOVE)
    for name, count in ("nodes.parent", "nodes"), ("edges.child", "edges"):
        if heads[count].min() < 0 or sum(heads[count].tolist()) != len(saved.arrays[name]):
            raise InputError("its nodes do not form a tree.")
    trees = with_width(new_trees(len(heads), width), root_moves.shape[1])
    trees.root_moves[:, : root_moves.shape[1]] = root_moves
    trees = with_room(trees, int(heads["nodes"].max()), int(heads["edges"].max()))
    for field in _HEAD.names or ():
        trees.heads[field] = heads[field]
    for name, column, in_use in _columns(trees):
        column[in_use] = (_NOT_IN_FORMAT_1 | saved.arrays)[name]
    for head, nodes, edges in zip(heads, trees.nodes, trees.edges, strict=True):
        nodes, edges = nodes[: head["nodes"]], edges[: head["edges"]]
        check_parents(nodes["parent"])
        if not (_is_in_bounds(nodes, edges, head["root"], trees) and _edges_fit(nodes, edges)):
            raise InputError("its nodes do not form a tree.")
    return trees


def _is_in_bounds(nodes: Array, edges: Array, root: int, trees: Trees) -> bool:
    """Kernels trust their indices, so those from a file are checked first."""
    width, parents, linked = trees.table.shape[1], nodes["parent"][1:], nodes["edges"] != NONE
    starts, children = nodes["edges"][linked].astype(int), edges["child"][edges["child"] != NONE]
    return bool(
        0 <= root < len(nodes)
        and np.all((nodes["moves"] >= 0) & (nodes["moves"] <= width))
        and np.all((nodes["action"] >= 0) & (nodes["action"] < width))
        and np.all((starts >= 0) & (starts + nodes["moves"][linked] <= len(edges)))
        and np.all(linked | (nodes["player"] != CHANCE))
        and np.all((nodes["slot"][1:] >= 0) & (nodes["slot"][1:] < nodes["moves"][parents]))
        and np.all((children > 0) & (children < len(nodes)))
    )


def _edges_fit(nodes: Array, edges: Array) -> bool:
    """Whether each node has edges of its own, and each edge leads to that node's own child."""
    owners = np.flatnonzero(nodes["edges"] != NONE)
    starts, moves = nodes["edges"][owners].astype(int), nodes["moves"][owners].astype(int)
    order = np.lexsort((moves, starts))
    if np.any((starts + moves)[order][:-1] > starts[order][1:]):
        return False
    places = np.flatnonzero(edges["child"] != NONE)
    children = nodes[edges["child"][places]]
    return np.array_equal(nodes["edges"][children["parent"]] + children["slot"], places)


def check_log(log: Array, roots: Sequence[Root], trees: Trees, is_traced: bool) -> None:
    """A replay trusts that each simulation names a move of its root, and a node that was there."""
    starts = np.array([root.step for root in roots])
    widths = np.repeat([len(root.moves) for root in roots], np.diff([*starts, len(log)]))
    head = trees.heads[0]
    is_sound = head["steps"] == len(log) and np.all((log["slot"] >= 0) & (log["slot"] < widths))
    if is_traced:  # otherwise nodes have been dropped and renumbered
        born = trees.nodes["born"][0, : head["nodes"]]
        sizes = np.searchsorted(born, np.arange(len(log) + 1), "right")  # after each step
        is_sound = (
            is_sound
            and np.all(np.diff(born) >= 0)
            and sizes[-1] == len(born)
            and np.all((log["leaf"] > 0) & (log["leaf"] < sizes[1:]))
            and all(0 <= root.node < sizes[root.step] for root in roots)
        )
    if not is_sound:
        raise InputError("its log names nodes or moves that its tree lacks.")
