"""Best-first search for a goal in a transition system."""

import math
import time
from array import array
from collections.abc import Callable
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from labkit.core import interrupts, memory
from labkit.core.errors import InputError, brief, whole_number
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.core.run import Run
from labkit.core.settings import Settings
from labkit.games.protocol import State
from labkit.search.frontier_trace import FrontierTrace
from labkit.search.queues import MIXED, RIVALS, Queue, make_queue
from labkit.search.shortening import shorten
from labkit.search.space import Child, Space
from labkit.search.systems import Move, System, TransitionSystem, guarded

_CHUNK = 0.02  # seconds


class BestFirstSettings(Settings):
    """`weight` multiplies the heuristic in A*."""

    order: Literal["bfs", "dfs", "random", "greedy", "astar", "mixed"] = "bfs"
    weight: float = Field(default=1.0, ge=0)

    def structural(self) -> set[str]:
        """A* keeps its frontier in another way than the rest."""
        return {"order"}

    def queue(self, step: int) -> str:
        """Whose turn `step` is."""
        return MIXED[(step - 1) % len(MIXED)] if self.order == "mixed" else self.order


class Expansion(NamedTuple):
    """One step."""

    step: int
    node: int
    depth: int
    heuristic: float
    added: int  # nodes
    nodes: int  # so far


class BestFirst(Run[BestFirstSettings, Expansion]):
    """One step expands one state. `heuristic(state)` is a cost: lower is better.

    `order` is by default "bfs" with no heuristic, "mixed" with a learned one, and else "greedy".
    """

    kind = "best_first"
    unit = "expansion"
    _settings_model = BestFirstSettings

    def __init__(
        self,
        model: TransitionSystem,
        *,
        heuristic: Callable[[State], float] | None = None,
        **settings: Any,
    ) -> None:
        usual = "bfs" if heuristic is None else "mixed" if hasattr(heuristic, "bind") else "greedy"
        super().__init__({"order": usual} | settings)
        self._equip(model, heuristic)
        space, start = Space(), self._system.initial()
        space.add(-1, ("", start), Child(0, self._cost(start), self._system.is_goal(start)))
        self._begin(space, array("i"), array("d"))

    def _equip(self, model: Any, heuristic: Any) -> None:
        if heuristic is None and self._settings.order in ("greedy", "astar", "mixed"):
            raise InputError(f'order="{self._settings.order}" needs a heuristic=.')
        if heuristic is not None and not callable(heuristic):
            hint = " Pass its .heuristic." * hasattr(heuristic, "heuristic")
            raise InputError(f"heuristic must be a function, not {brief(heuristic)}.{hint}")
        self.model, self._system, self._heuristic = model, System(model), heuristic
        self._estimate = heuristic.bind(model) if hasattr(heuristic, "bind") else heuristic

    def _begin(self, space: Space, rivals: "array[int]", keys: "array[float]") -> None:
        """`rivals` and `keys` hold the best few of each step's queue."""
        self._space, self._rivals, self._keys = space, rivals, keys
        self.trace = FrontierTrace(self, space, rivals, keys)
        self._retune()

    def _retune(self) -> None:
        self._queues: dict[str, Queue] = {}

    @property
    def steps(self) -> int:
        """The number of states expanded."""
        return self._space.steps

    @property
    def states(self) -> int:
        """The number of distinct states generated, which is how Maude counts."""
        return len(self._space.index)

    @property
    def done(self) -> bool:
        """Whether a goal was found, or no state is left."""
        return self.trace.goal() is not None or not self._space.open

    @property
    def status(self) -> Literal["found", "exhausted", "out of budget"]:
        """Only "exhausted" means that no goal can be reached."""
        with self.lock:
            if self.trace.goal() is not None:
                return "found"
            return "exhausted" if self.done else "out of budget"

    @property
    def path(self) -> list[Move] | None:
        """(label, state reached) for each move to the goal. It was replayed when it was found."""
        with self.lock:
            return None if (goal := self.trace.goal()) is None else self._space.path(goal)

    def shorten(self, budget: int = 2_000) -> list[Move]:
        """A path that is no longer, from up to `budget` more expansions around this one."""
        if (path := self.path) is None:
            raise InputError(f"{self!r} has no path to shorten.")
        self._system.confirm(path := shorten(self._system, path, whole_number("budget", budget)))
        return path

    def _cost(self, state: State) -> float:
        cost = guarded("heuristic", self._estimate, state) if self._estimate else 0.0
        cost = cost.item() if hasattr(cost, "item") else cost
        if not isinstance(cost, Real) or math.isnan(cost):
            raise InputError(f"A heuristic gives a number, not {brief(cost)} for {brief(state)}.")
        return float(cost)

    def _advance(self, limit: int) -> None:
        memory.require(50 * len(self._space.states), "A longer search")
        deadline, last = time.monotonic() + _CHUNK, self.steps + limit
        while self.steps < last and not self.done and time.monotonic() < deadline:
            self._expand()
            interrupts.check()

    def _expand(self) -> None:
        """All that may raise comes before the first change."""
        space, system, settings = self._space, self._system, self._settings
        if (name := settings.queue(self.steps + 1)) not in self._queues:
            self._queues[name] = make_queue(name, space, settings.seed, settings.weight)
        best = self._queues[name].best()
        node, is_astar = best[0][2], name == "astar"
        # A* must wait until a goal comes up, as another path to it may be shorter.
        moves = [] if space.goal[node] else system.successors(space.states[node])
        children: dict[State, Child] = {}
        for slot, (_, state) in enumerate(moves):
            if (old := space.index.get(state)) is None and state not in children:
                children[state] = Child(slot, self._cost(state), system.is_goal(state))
            elif is_astar and old is not None and space.depth[old] > space.depth[node] + 1:
                children.setdefault(state, Child(slot, space.cost[old], bool(space.goal[old])))
        goals = [moves[each.slot] for each in children.values() if each.goal and not is_astar]
        if goals or space.goal[node]:
            system.confirm(space.path(node) + goals[:1])
        space.expand(node, moves, list(children.values()))
        best += [(math.nan, 0, -1)] * (RIVALS - len(best))
        self._rivals.extend(entry[2] for entry in best)
        self._keys.extend(entry[0] for entry in best)

    def _record(self, step: int) -> Expansion:
        space, node, size = self._space, self._space.expanded[step], self._space.size[step]
        added = size - space.size[step - 1]
        return Expansion(step, node, space.depth[node], space.cost[node], added, size)

    def _columns(self) -> dict[str, Array]:
        space = self._space
        nodes, sizes = np.array(space.expanded[1:], int), np.array(space.size, int)
        depths, costs = np.array(space.depth, int)[nodes], np.array(space.cost)[nodes]
        columns = np.arange(1, len(sizes)), nodes, depths, costs, np.diff(sizes), sizes[1:]
        return dict(zip(Expansion._fields, columns, strict=True))

    def _outcomes(self) -> dict[str, Array]:
        path = self.path
        found = (np.arange(self.steps) == self.steps - 1) & (path is not None)
        return {"found": found, "path_length": np.where(found, len(path or ()), np.nan)}

    def _code(self) -> dict[str, Any]:
        return {"model": self.model, "heuristic": self._heuristic}

    def _dump(self) -> Saved:
        saved = self._space.dump()
        saved.data["model"] = self._system.fingerprint
        saved.data["needs"] = [name for name, own in self._code().items() if own is not None]
        saved.arrays |= {"rivals": np.array(self._rivals), "keys": np.array(self._keys)}
        return saved

    def _restore(self, saved: Saved, code: dict[str, Any]) -> None:
        self._equip(code["model"], code.get("heuristic"))
        self._system.check_same(saved.data["model"])
        rivals, keys = saved.arrays["rivals"].tobytes(), saved.arrays["keys"].tobytes()
        self._begin(Space.restore(saved, self._system), array("i", rivals), array("d", keys))

    def _rewind(self, step: int) -> None:
        self._space.rewind(step)
        self._begin(self._space, self._rivals[: step * RIVALS], self._keys[: step * RIVALS])

    def __repr__(self) -> str:
        path = self.path
        length = "" if path is None else f", by a path of {len(path):,}"
        return f"{super().__repr__()[:-1]}: {self.status}{length}>"
