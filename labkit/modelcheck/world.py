"""A model as a learner meets it: numbered observations and actions, and linked states."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from labkit.games.protocol import State
from labkit.search.systems import Observation, System, guarded

_PAID = 1e-7  # a greater reward ends an episode


class Spot:
    """A state. `World.open` fills in the rest when an episode first comes to it."""

    __slots__ = (
        "actions",
        "ahead",
        "is_end",
        "is_goal",
        "observation",
        "reward",
        "row",
        "state",
        "targets",
    )
    observation: int
    reward: float  # for arriving here
    is_goal: bool
    is_end: bool
    actions: tuple[int, ...]
    targets: list[list[Spot]]  # for each of `actions`, where its matches lead
    row: dict[int, float]  # a table's own: Q at this observation
    ahead: Callable[[dict[int, float]], tuple[float, ...]]  # and what picks the enabled out of it

    def __init__(self, state: State) -> None:
        self.state, self.observation = state, -1


class World:
    """Observations and actions are numbered in the order in which episodes meet them."""

    def __init__(
        self, model: Any, observations: Iterable[Observation] = (), actions: Iterable[str] = ()
    ) -> None:
        self.system = System(model)
        self.observations = {each: number for number, each in enumerate(observations)}
        self.actions = {each: number for number, each in enumerate(actions)}
        self._spots: dict[State, Spot] = {}
        self.start = self.spot(self.system.initial())

    def spot(self, state: State) -> Spot:
        """A state's one spot."""
        return self._spots.get(state) or self._spots.setdefault(state, Spot(state))

    def open(self, spot: Spot) -> Spot:
        """Ask the model all about a state."""
        system, state = self.system, spot.state
        seen, spot.is_goal = system.observe(state), system.is_goal(state)
        spot.reward = system.reward(state, spot.is_goal)
        moves = [] if spot.is_goal or spot.reward > _PAID else system.successors(state)
        names = [label for label, _ in moves]
        if moves and hasattr(system.model, "actions"):
            names = guarded("actions", system.model.actions, state)
        targets: dict[int, list[Spot]] = {}
        for name, (_, reached) in zip(names, moves, strict=True):
            action = self.actions.setdefault(name, len(self.actions))
            targets.setdefault(action, []).append(self.spot(reached))
        spot.actions, spot.targets, spot.is_end = tuple(targets), [*targets.values()], not moves
        spot.observation = self.observations.setdefault(seen, len(self.observations))
        return spot
