"""A Gymnasium environment as a problem. It is stepped in Python, and the networks in JAX."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import jax
import numpy as np

from labkit.core.errors import (
    InputError,
    blaming,
    brief,
    checks_keywords,
    optional_import,
    whole_number,
)
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.core.processes import interrupts
from labkit.core.processes.workers import Work, Workers, check_workers
from labkit.neat.engine.candidates import Candidates
from labkit.neat.engine.nets import Nets
from labkit.neat.network import Network
from labkit.neat.problems.episodes import Actions, Control, Timestep
from labkit.neat.problems.parallel import NoteInputs, Parallel
from labkit.neat.problems.tables import default_names

_PARALLEL = 64  # environments that are stepped side by side
_step = jax.jit(Nets.step)

_Batch: TypeAlias = tuple[Nets, list[int]]  # a network for each lane, and a seed for those in use


def _gymnasium() -> Any:
    return optional_import("gymnasium", purpose="A Gymnasium environment", packages="gymnasium")


@contextmanager
def _environment_code() -> Iterator[None]:
    """Around the environment's own code."""
    with blaming("The environment"), interrupts.allowed():
        yield


def _batches(candidates: Candidates, games: list[tuple[int, int]]) -> Iterator[_Batch]:
    """The games, each a (genome, seed), in batches that one compilation serves."""
    for first in range(0, len(games), _PARALLEL):
        genomes, seeds = zip(*games[first : first + _PARALLEL], strict=True)
        lanes = [genomes[lane % len(genomes)] for lane in range(_PARALLEL)]
        yield candidates.nets(lanes), list(seeds)


class Gym(Parallel, Control, saved_as="gym"):
    """A Gymnasium environment: its name, or a function that makes one. Either gets `arguments`.

    The fitness is the mean return of `episodes`, which start from the same seeds for every genome,
    and last at most `max_steps`. A would-be champion is scored again on `fresh_episodes` more.
    `workers` is a number of processes, or an Executor. Each takes 64 episodes at a time.
    """

    can_rescore = True

    def __init__(
        self,
        environment: str | Callable[..., Any],
        *,
        episodes: int = 3,
        max_steps: int = 1000,
        fresh_episodes: int = 20,
        workers: Workers = 1,
        **arguments: Any,
    ) -> None:
        is_instance = hasattr(environment, "np_random") and not isinstance(environment, type)
        if is_instance or not (isinstance(environment, str) or callable(environment)):
            raise InputError(
                "Several environments run side by side, so Gym takes a name, or a function that "
                f"makes one, as in lambda: MyEnv(). It was given {brief(environment)}."
            )
        counts = {"episodes": episodes, "max_steps": max_steps, "fresh_episodes": fresh_episodes}
        self._counts = {name: whole_number(name, count, 1) for name, count in counts.items()}
        self._environment, self._arguments = environment, arguments
        self._workers = check_workers(workers)
        with self._made() as one:
            self._space, self.actions = one.observation_space, Actions.of(one.action_space)
            self._action_type = one.action_space.dtype
        try:
            self.input_names = default_names("x", _gymnasium().spaces.flatdim(self._space))
        except (ValueError, NotImplementedError):
            raise InputError(
                f"Observations must flatten to one size, and {self._space} don't."
            ) from None
        self.output_names = self.actions.names

    @contextmanager
    def _made(self, **more: Any) -> Iterator[Any]:
        with _environment_code():
            if isinstance(self._environment, str):
                environment = _gymnasium().make(self._environment, **more | self._arguments)
            else:
                environment = self._environment(**self._arguments)
                vars(getattr(environment, "unwrapped", environment)).update(more)
        if hasattr(environment, "num_envs") or not hasattr(environment, "action_space"):
            raise InputError(f"Gym needs one Gymnasium environment, not {brief(environment)}.")
        try:
            yield environment
        finally:
            if hasattr(environment, "close"):
                environment.close()

    def observe(self, observation: Any) -> Any:
        """Flattened; a Discrete one becomes one-hot."""
        try:
            flat = _gymnasium().spaces.flatten(self._space, observation)
        except (TypeError, ValueError, LookupError, AttributeError):
            flat = ()
        if len(flat) != len(self.input_names):
            hint = " reset() gives (observation, info)." if isinstance(observation, tuple) else ""
            raise InputError(f"{brief(observation)} is no observation of {self._space}.{hint}")
        return flat

    @staticmethod
    def _start(environment: Any, seed: int) -> Any:
        given = environment.reset(seed=seed)
        if not (isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], dict)):
            raise InputError(f"reset() must give (observation, info), and not {brief(given)}.")
        return given[0]

    def action(self, outputs: Any) -> Any:
        """As the environment takes it."""
        chosen = super().action(outputs)
        if self.actions.count:
            return chosen
        chosen = chosen if self._action_type.kind == "f" else chosen.round()
        return chosen.astype(self._action_type)

    def score(self, candidates: Candidates, seed: int) -> Work[Array]:
        """The mean returns."""
        return self._returns(candidates, seed, self._counts["episodes"])

    def rescore(self, candidates: Candidates, seed: int) -> Work[Array]:
        """The same over more episodes."""
        return self._returns(candidates, seed, self._counts["fresh_episodes"])

    def _returns(self, candidates: Candidates, seed: int, episodes: int) -> Work[Array]:
        games = [*product(range(len(candidates)), range(seed, seed + episodes))]
        name = self._environment
        registered = _gymnasium().registry.get(name) if isinstance(name, str) else None
        play = partial(self._play_batches, registered)
        totals = yield from self._spread(play, _batches(candidates, games), 1, candidates)
        means: Array = np.reshape(totals, (-1, episodes)).mean(axis=1)
        return means

    def _play_batches(
        self, registered: Any, batches: Iterable[_Batch], note: NoteInputs | None
    ) -> Work[list[float]]:
        if registered:  # a worker does not know of a name that a notebook has registered
            _gymnasium().registry[registered.id] = registered
        totals: list[float] = []
        environments: list[Any] = []
        with ExitStack() as stack:
            for nets, seeds in batches:
                while len(environments) < len(seeds):
                    environments.append(stack.enter_context(self._made()))
                totals += yield from self._play(jax.device_put(nets), seeds, environments, note)
        return totals

    def _play(
        self, nets: Nets, seeds: list[int], environments: list[Any], note: NoteInputs | None
    ) -> Work[list[float]]:
        """The return of each episode. One that has ended is not stepped again."""
        seen, memory = np.zeros((_PARALLEL, len(self.input_names)), np.float32), nets.blank(1)
        totals, running = [0.0] * len(seeds), list(range(len(seeds)))
        with _environment_code():
            for lane in running:
                seen[lane] = self.observe(self._start(environments[lane], seeds[lane]))
        for _ in range(self._counts["max_steps"]):
            if note:
                note(seen[running])
            memory, answers = _step(nets, memory, seen.T[:, None].copy())
            outputs, lanes, running = np.asarray(answers)[:, 0].T, running, []
            with _environment_code():
                for lane in lanes:
                    action = self.action(outputs[lane])
                    observation, reward, ended, cut, _ = environments[lane].step(action)
                    totals[lane] += float(reward)
                    if not (ended or cut):
                        seen[lane] = self.observe(observation)
                        running.append(lane)
            if not running:
                break
            yield
        return totals

    @checks_keywords
    def episode(self, network: Network, seed: int = 0) -> Iterator[Timestep]:
        """Each timestep's state is a function that renders it, while it is the latest."""
        with self._made() as environment:
            can_render = "rgb_array" in environment.metadata.get("render_modes", ())
        with self._made(**{"render_mode": "rgb_array"} if can_render else {}) as environment:
            network.reset()
            render = environment.render if environment.render_mode == "rgb_array" else None
            observation = self._start(environment, seed)
            for _ in range(self._counts["max_steps"]):
                before = self.observe(observation)
                observation, reward, ended, cut, _ = environment.step(network.act(observation))
                yield Timestep(before, float(reward), render)
                if ended or cut:
                    return

    def dump(self, saved: Saved) -> dict[str, Any] | None:
        """Its name and arguments, if they are plain. A name with a colon would import a module."""
        name = self._environment
        plain = all(isinstance(each, str | int | float | None) for each in self._arguments.values())
        if not isinstance(name, str) or ":" in name or not plain:
            return None
        return {"environment": name, **self._counts, **self._arguments}

    @classmethod
    def restore(cls, data: dict[str, Any], saved: Saved) -> "Gym":
        """What `dump` stored."""
        if not isinstance(data["environment"], str) or ":" in data["environment"]:
            raise InputError("it names a module to import, which a saved file never does.")
        return cls(**data)

    def __repr__(self) -> str:
        return f"Gym({brief(self._environment)})"
