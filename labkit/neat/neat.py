"""NEAT (Stanley and Miikkulainen, 2002) as a run: one step is one generation."""

import math
import time
import warnings
from typing import Any

import jax
import numpy as np

from labkit.core.errors import InputError, brief, whole_number
from labkit.core.files import Saved
from labkit.core.memory import Array
from labkit.core.run import Run
from labkit.core.workers import Work, finish
from labkit.neat import storage
from labkit.neat.chance import key_for
from labkit.neat.engine import Engine, Pool, columns_of
from labkit.neat.generation import Outcome, State, advance, fitness_of
from labkit.neat.genomes import Genomes
from labkit.neat.lineage import CROSSED, ELITE, FIRST, MUTANT, Kept, Lineage
from labkit.neat.network import Network
from labkit.neat.problem import Own, Problem
from labkit.neat.records import Ancestor, Generation, Records, ancestry
from labkit.neat.settings import NEATSettings
from labkit.neat.tables import as_numbers

_SLICE = 0.03  # seconds of scoring in Python between two looks for a stop
_RETRIED = 3  # champions of species that a problem in Python scores again


class NEAT(Run[NEATSettings, Generation]):
    """Evolves networks for a problem.

    problem: a `FunctionFit`, `CartPole`, `Gym`, `Gymnax` or `Fitness`; or any object with
        `inputs`, `outputs` and a jittable `evaluate(network, key)`.
    settings: population=150, seed=0, target, generations, and more; see `NEATSettings`.
    """

    kind = "neat"
    unit = "generation"
    _settings_model = NEATSettings

    def __init__(self, problem: Any, **settings: Any) -> None:
        super().__init__(settings)
        self._set_up(problem)
        self._state = self._engine.first_state()
        count, slots = self.settings.population, len(self._state.species.id)
        self._births: dict[str, Array] = {
            "parent": np.zeros(count, np.int32),
            "birth": np.full(count, FIRST, np.int8),
        }
        self._records, self._lineage = Records(slots), Lineage()

    def _set_up(self, problem: Any) -> None:
        self._engine = Engine(
            problem if isinstance(problem, Problem) else Own(problem), self.settings
        )
        self._work: Work[None] | None = None
        self._asked: Pool | None = None
        self._retune()

    def _retune(self) -> None:
        self._rates = jax.device_put(self.settings.rates())

    @property
    def steps(self) -> int:
        """The number of generations that have been scored."""
        return len(self._records)

    @property
    def done(self) -> bool:
        """Whether the champion has reached `target`, or the run `generations`."""
        target, limit = self.settings.target, self.settings.generations
        reached = target is not None and self._records.champion(self.steps)[2] >= target
        return reached or (limit is not None and self.steps >= limit)

    @property
    def problem(self) -> Any:
        """The problem."""
        return getattr(self._engine.problem, "original", self._engine.problem)

    @property
    def champion(self) -> Network:
        """The best network ever seen. Where luck counts, its fitness is from fresh episodes."""
        return self.champion_after(self.steps)

    def champion_after(self, generation: int) -> Network:
        """The best network up to then."""
        with self.lock:
            born, index, fitness = self._records.champion(
                whole_number("generation", generation, 0, self.steps)
            )
            if not born:
                raise InputError(
                    "There is no champion, as no network has had a finite fitness yet. Call run()."
                )
            network = self._network(born, index)
            network.fitness = fitness
            return network

    def species(self, generation: int | None = None) -> dict[int, Network]:
        """Each species' best network in a generation, by default the latest; best first."""
        with self.lock:
            if not self.steps:
                raise InputError("No generation has been scored yet. Call run() or step() first.")
            step = whole_number(
                "generation", self.steps if generation is None else generation, 1, self.steps
            )
            return {id_: self._network(step, index) for id_, index in self._records.leaders(step)}

    def ancestry(self, network: Network | None = None) -> list[Ancestor]:
        """The line of fitter parents that led to a champion, oldest first, with each change."""
        with self.lock:
            network = self.champion if network is None else network
            if not self._is_kept(network):
                raise InputError(
                    f"Ancestors are kept for this run's champions, and not for {brief(network)}."
                )
            return ancestry(
                self._lineage, self._network, network.generation or 0, network.index or 0
            )

    def _is_kept(self, network: Any) -> bool:
        born, index = getattr(network, "generation", None), getattr(network, "index", None)
        if not born or index is None or born > self.steps or not self._lineage.genome(born, index):
            return False
        own = self._network(born, index)
        return bool(own.links == network.links and own.nodes == network.nodes)

    def _network(self, generation: int, index: int) -> Network:
        genome = self._lineage.genome(generation, index)
        assert genome is not None
        about = {"fitness": float(genome["fitness"]), "species": int(genome["species"])}
        return self._engine.network(genome, generation=generation, index=index, **about)

    def ask(self) -> list[Network]:
        """The generation that is to be scored. Until `tell`, it is the same each time."""
        with self.lock:
            self._asked = pool = self._pool(self._state)
            return [pool.network(index) for index in range(len(pool))]

    def tell(self, fitness: Any) -> Generation:
        """Give each network of `ask` its fitness. Higher is better, and NaN ranks last."""
        values, count = as_numbers("fitness", fitness, float), self.settings.population
        if values.size != count or values.ndim not in (1, 2) or len(values) != count:
            raise InputError(
                f"tell takes {count} numbers, one for each network, not the shape {values.shape}."
            )
        with self._changing():
            if self.done:
                raise InputError(f"{self!r} is done. A fork can raise its target= or generations=.")
            if self._asked is None:
                raise InputError("Call ask() before each tell().")
            finish(self._generation(self._asked, values.ravel()))
            return self._record(self.steps)

    def _pool(self, state: State) -> Pool:
        return Pool(self._engine, state, self.steps + 1, int(self._keys()[1, 0]))

    def _keys(self) -> Any:
        return key_for(self.settings.seed, self.steps)

    @property
    def _ends(self) -> bool:
        return self.settings.target is not None or self.settings.generations is not None

    def _advance(self, limit: int) -> None:
        work, self._work = self._work or self._generation(), None
        deadline = time.monotonic() + _SLICE
        for _ in work:
            if time.monotonic() > deadline:
                self._work = work
                return

    def _generation(self, pool: Pool | None = None, told: Array | None = None) -> Work[None]:
        """Nothing changes until its last lines, so an error or a stop leaves the run whole."""
        engine, problem, keys, state = self._engine, self._engine.problem, self._keys(), self._state
        is_own = told is None
        if is_own and problem.kernel is None:
            told = yield from problem.score(pool := self._pool(state), int(keys[0, 0]))
        if told is None:
            after, outcome = advance(engine.scoring, state, problem.data, self._rates, keys[:2])
        else:
            after, outcome = advance(engine.telling, state, _for_jax(told), self._rates, keys[:2])
            after = after._replace(met=pool.met()) if pool else after
        outcome = jax.tree.map(np.asarray, outcome)
        fitness = np.asarray(outcome.fitness if told is None else told, float)
        after = engine.with_room(after, outcome.sizes[1].tolist())
        champion = yield from self._crown(outcome, fitness, keys[2] if is_own else None)
        kept, (parent, mate, elite) = self._keep(outcome, fitness), outcome.matches
        if not np.isfinite(fitness).any():
            warnings.warn(
                f"No network of generation {self.steps + 1} had a finite fitness.", stacklevel=4
            )
        self._records.add(outcome, fitness, engine.plan.outputs, champion)
        self._lineage.add(kept, parent)
        birth = np.where(elite, ELITE, np.where(parent == mate, MUTANT, CROSSED)).astype(np.int8)
        self._state, self._births = after, {"parent": parent, "birth": birth}
        self._work = self._asked = None

    def _crown(self, outcome: Outcome, fitness: Array, key: Any) -> Work[tuple[int, int, float]]:
        """The champion after this generation. A lucky score must be earned again."""
        engine, old = self._engine, self._records.champion(self.steps)
        leaders = np.where(
            outcome.species > 0, outcome.champions, outcome.champions[outcome.species.argmax()]
        )
        scores = np.nan_to_num(fitness[leaders], nan=-math.inf, posinf=-math.inf, neginf=-math.inf)
        if key is not None and scores.max() > old[2]:
            if engine.problem.retrial is not None:
                scores = np.asarray(
                    fitness_of(engine.retrying, self._only(leaders), engine.problem.data, key),
                    float,
                )
            elif engine.problem.is_lucky:
                leaders = np.array(
                    [*dict.fromkeys(leaders[np.argsort(-scores, kind="stable")])][:_RETRIED]
                )
                scores = yield from engine.problem.rescore(
                    self._pool(self._only(leaders)), int(key[0])
                )
            scores = np.where(np.isfinite(scores), scores, -math.inf)
        best = int(scores.argmax())
        return (
            (self.steps + 1, int(leaders[best]), float(scores[best]))
            if scores[best] > old[2]
            else old
        )

    def _only(self, columns: Array) -> State:
        return self._state._replace(
            genomes=jax.tree.map(lambda each: np.asarray(each)[:, columns], self._state.genomes)
        )

    def _keep(self, outcome: Outcome, fitness: Array) -> Kept:
        """The champions of the species, and the parents of the next generation."""
        champion = np.zeros(len(fitness), bool)
        champion[outcome.champions[outcome.species > 0]] = True
        wanted = champion.copy()
        wanted[outcome.matches.parent] = True
        index, (nodes, inputs) = np.flatnonzero(wanted), outcome.calibration
        columns = columns_of(self._state.genomes) | columns_of(Genomes(nodes, {})) | self._births
        columns |= {"fitness": fitness, "champion": champion, "inputs": np.asarray(inputs)}
        columns = {name: column.take(index, axis=-1) for name, column in columns.items()}
        return Kept(
            columns | {"index": index, "species": np.asarray(outcome.species[outcome.slot[index]])}
        )

    def _record(self, step: int) -> Generation:
        return self._records.generation(step)

    def _columns(self) -> dict[str, Array]:
        return self._records.columns()

    def _code(self) -> dict[str, Any]:
        return {"problem": self._engine.problem}

    def _dump(self) -> Saved:
        saved = storage.dump_problem(self._engine)
        storage.dump_state(self._state, saved)
        saved.arrays |= {f"births.{name}": column for name, column in self._births.items()}
        saved.data["asked"] = self._asked is not None
        self._records.dump(saved)
        self._lineage.dump(saved, self._births["parent"])
        return saved

    def _restore(self, saved: Saved, code: dict[str, Any]) -> None:
        self._set_up(storage.restore_problem(saved, code.get("problem")))
        storage.check_problem(saved, self._engine)
        self._state, self._births = storage.restore_state(saved), saved.group("births")
        self._records, self._lineage = Records.restore(saved), Lineage.restore(saved)
        self._asked = self._pool(self._state) if saved.data["asked"] else None


def _for_jax(fitness: Array) -> tuple[Array, Array]:
    """As float32, in which no finite number has become infinite; and the order in float64."""
    most, finite = np.finfo(np.float32).max, np.isfinite(fitness)
    order = np.argsort(np.where(finite, -fitness, np.inf), kind="stable").astype(np.int32)
    return np.where(finite, fitness.clip(-most, most), np.nan).astype(np.float32), order
