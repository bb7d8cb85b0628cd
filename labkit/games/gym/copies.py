"""Any other environment, played on copies of it.

A step that draws random numbers is a chance node. Its outcomes are seeds, all equally likely, which
is sparse sampling (Kearns, Mansour and Ng, 2002): the search never sees the real generator's luck.
"""

import copy
import os
import pickle
import random
import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from labkit.core.errors import InputError, blaming, brief
from labkit.games.protocol import NEGLIGIBLE, Action, State

_ACTIONS = {
    "CartPoleEnv": ("left", "right"),
    "MountainCarEnv": ("left", "coast", "right"),
    "BlackjackEnv": ("stick", "hit"),
}
_CONSTANT = ("action_space", "observation_space", "spec", "metadata")  # which copies share


@dataclass(frozen=True, repr=False)
class Snapshot:
    """A state: an environment that is never stepped again. Equal ones had the same past."""

    past: int  # a hash of its start, and of the actions and outcomes since
    seen: bytes  # the observation
    reward: float = 0.0  # of the step that led here
    ending: str = ""  # "terminated" or "truncated"
    trying: int | None = None  # the action whose outcome chance is to give
    environment: Any = field(default=None, compare=False)

    @property
    def observation(self) -> Any:
        """What the step that led here returned; None at a start."""
        return pickle.loads(self.seen)

    def __deepcopy__(self, memo: Any) -> "Snapshot":
        return self

    def __repr__(self) -> str:
        words = "the start" if self.observation is None else brief(self.observation)
        return f"<{words}{self.ending and ', '}{self.ending}>"


class Copies:
    """The rules of such an environment."""

    def __init__(self, environment: Any, name: str, samples: int) -> None:
        self._name, self._samples = name, samples
        self._names = _ACTIONS.get(type(environment.unwrapped).__name__, ())
        space = environment.action_space
        self._actions = range(space.start, space.start + space.n)
        self._latest: tuple[Snapshot, Action, float] | None = None
        self._starts = 0

    def state_of(self, environment: Any) -> Snapshot:
        """A start. `environment` becomes its own, and draws nothing until it is asked to."""
        environment.unwrapped.render_mode = None
        self._starts += 1
        return Snapshot(self._starts, pickle.dumps(None), environment=environment)

    def has_ended(self, state: Snapshot) -> bool:
        """Whether the episode has terminated, or has come to its time limit."""
        if not isinstance(state, Snapshot):
            raise InputError(
                f"{brief(state)} is not a state of {self._name}. Get one from initial(), play() "
                "or state_of(environment)."
            )
        return bool(state.ending)

    def chances(self, state: Snapshot) -> dict[Action, float] | None:
        """Even odds for each sample."""
        if state.trying is None:
            return None
        return dict.fromkeys(range(self._samples), 1 / self._samples)

    def _copy(self, state: Snapshot, seed: Any) -> Any:
        """A copy of its environment, with other random numbers."""
        layer, shared = state.environment, dict[int, Any]()
        while layer is not None:
            for name, value in vars(layer).items():
                if name.lstrip("_").removeprefix("cached_") in _CONSTANT:
                    shared[id(value)] = value
            layer = vars(layer).get("env")
        shared[id(state.environment.unwrapped.np_random)] = np.random.default_rng(seed)
        return copy.deepcopy(state.environment, shared)

    def play(self, state: Snapshot, action: Action) -> State:
        """The next state."""
        after = self._step(state, action)
        self._latest = state, action, after.reward
        return after

    def reward(self, state: Snapshot, action: Action) -> float:
        """A step's reward. It is mostly asked for just after the step, so that one is kept."""
        latest = self._latest
        if latest is not None and latest[0] is state and latest[1] == action:
            return latest[2]
        return self._step(state, action).reward

    def _step(self, state: Snapshot, action: Action) -> Snapshot:
        past = hash((state.past, int(action))) % 2**63
        environment = self._copy(state, past)
        generator = environment.unwrapped.np_random.bit_generator
        before = generator.state
        with blaming(f"{self._name}.step"):
            taken = action if state.trying is None else state.trying
            observation, reward, terminated, truncated, _ = environment.step(taken)
        if state.trying is None and generator.state != before:
            return Snapshot(past, state.seen, trying=action, environment=state.environment)
        ending = "terminated" if terminated else "truncated" if truncated else ""
        return Snapshot(past, pickle.dumps(observation), float(reward), ending, None, environment)

    def rollout(self, state: Snapshot, seed: int, discount: float, horizon: int) -> float:
        """The discounted return of random actions, on one copy."""
        environment, rng, gained, weight = self._copy(state, seed), random.Random(seed), 0.0, 1.0
        pending = [] if state.trying is None else [state.trying]
        with blaming(f"{self._name}.step"):
            for _ in range(horizon + len(pending)):
                action = pending.pop() if pending else rng.choice(self._actions)
                _, reward, terminated, truncated, _ = environment.step(action)
                gained, weight = gained + weight * float(reward), weight * discount
                if terminated or truncated or weight < NEGLIGIBLE:
                    break
        if not np.isfinite(gained):
            raise InputError(f"{self._name}.step gave a reward that is not a finite number.")
        return gained

    def move_name(self, state: Snapshot, action: Action) -> str:
        """An action's name, or a sample's number."""
        return self._names[action] if self._names and state.trying is None else str(action)

    def draw(self, state: Snapshot) -> Any:
        """The environment's own frame, or else the observation."""
        environment = self._copy(state, 0).unwrapped
        if "rgb_array" not in environment.metadata.get("render_modes", ()):
            return repr(state)
        environment.render_mode = "rgb_array"
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # or pygame prints an error
        with blaming(f"{self._name}.render"):
            return Image.fromarray(environment.render())
