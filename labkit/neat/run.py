"""NEAT as a run: one step is one generation. It adds the champion, the records, ask and tell."""

import math
import time
import warnings
from typing import Any, Self

import jax
import numpy as np

from labkit.core.errors import InputError, brief, checks_keywords, whole_number
from labkit.core.files import PathLike, Saved
from labkit.core.keyframes import Keyframes
from labkit.core.memory import Array
from labkit.core.processes.workers import Work, finish
from labkit.core.registry import register
from labkit.core.run import Run
from labkit.neat import algorithm, saving
from labkit.neat.config.reading import read_file
from labkit.neat.config.translation import Translation
from labkit.neat.engine.candidates import Candidates, decode
from labkit.neat.engine.evaluation import fitness_of
from labkit.neat.engine.rescoring import changed_fitness
from labkit.neat.engine.room import first_population, with_room
from labkit.neat.engine.runtime import compiled
from labkit.neat.engine.seeding import checked_start, seeded
from labkit.neat.engine.setup import Setup
from labkit.neat.history.ancestry import Ancestor, ancestry
from labkit.neat.history.keyframes import Keyframe
from labkit.neat.history.lineage import Lineage
from labkit.neat.history.records import Champion, Generation, Records, best_first
from labkit.neat.network import Network
from labkit.neat.population import Population
from labkit.neat.problems.fitting import FunctionFit
from labkit.neat.problems.jittable import Jittable
from labkit.neat.problems.problem import Problem
from labkit.neat.problems.tables import as_numbers
from labkit.neat.settings import NEATSettings, Rates

_SLICE = 0.03  # seconds of scoring in Python between two looks for a stop
_RESCORED = 3  # champions of species that a problem in Python scores again


@compiled
def _compiled_generation(setup: Setup, old: Population, data: Any, rates: Any, keys: Any) -> Any:
    """The rates come as one array, which is quicker to pass than twenty."""
    return algorithm.generation(setup, old, data, Rates(*rates), keys)


@register
class NEAT(Run[NEATSettings, Generation]):
    """Evolves networks for a problem, their wiring along with their weights.

    problem: a `FunctionFit`, `CartPole`, `Gym`, `Gymnax` or `Fitness`; or any object with
        `inputs`, `outputs` and a jittable `evaluate(network, key)`.
    start: a network or a list of them. The first generation has each once as it is, and is
        filled up with copies whose weights and biases are mutated.
    """

    kind = "neat"
    unit = "generation"
    Settings = NEATSettings
    totals = ("champion_fitness",)

    def __init__(self, problem: Any, *, start: Any = None, **settings: Any) -> None:
        super().__init__(settings)
        self._set_up(problem)
        if start is not None:
            self._start = checked_start(start, self._problem, self._setup, self.settings.population)
        self._population = self._first_population(self.settings)

    @classmethod
    def from_config(cls, path: PathLike, problem: Any = None, **settings: Any) -> Self:
        """A run from a config file of neat-python's. One warning lists what has no equivalent.

        problem: any problem; or a function from a network to its fitness, which `workers=` can
            spread; or nothing, for `ask` and `tell`.
        settings: labkit's own, which go before the file's.
        """
        translation = Translation(read_file(path), problem, settings)
        run = cls(translation.problem, **translation.settings)
        if translation.warning:
            warnings.warn(translation.warning, stacklevel=2)
        return run

    def _first_population(self, settings: NEATSettings) -> Population:
        population = first_population(self._setup, settings, self._problem.known_inputs)
        return seeded(self._setup, settings, population, self._start) if self._start else population

    def _set_up(self, problem: Any) -> None:
        self._problem = problem if isinstance(problem, Problem) else Jittable(problem)
        self._setup = Setup.of(self._problem, self.settings)
        self._records = Records(min(self.settings.max_species, self.settings.population))
        self._lineage = Lineage(self.settings.population)
        self._keyframes = Keyframes(Keyframe.size)
        self._start = []
        self._held_out: dict[Champion, float] = {}  # each champion's fitness on held-out rows
        self._work: Work[None] | None = None
        self._asked: Candidates | None = None
        self.retune()

    def retune(self) -> None:
        self._rates = jax.device_put(self.settings.rates())

    @property
    def steps(self) -> int:
        """The number of generations that have been scored."""
        return len(self._records)

    @property
    def done(self) -> bool:
        """Whether the champion has reached `target`, or the run `generations`."""
        target, limit = self.settings.target, self.settings.generations
        reached = target is not None and self._records.champion(self.steps).fitness >= target
        return reached or (limit is not None and self.steps >= limit)

    @property
    def ends(self) -> bool:
        return self.settings.target is not None or self.settings.generations is not None

    @property
    def can_step(self) -> bool:
        """A run that is told its fitness cannot go on by itself."""
        return self._problem.can_score

    @property
    def problem(self) -> Any:
        """The problem."""
        return getattr(self._problem, "original", self._problem)

    @property
    def champion(self) -> Network:
        """The best network ever seen. Where luck counts, its fitness is from fresh episodes."""
        return self.champion_after(self.steps)

    def champion_after(self, generation: int) -> Network:
        """The best network up to then."""
        with self.lock:
            champion = self._records.champion(whole_number("generation", generation, 0, self.steps))
            if not champion.generation:
                raise InputError(
                    "There is no champion, as no network has had a finite fitness yet. Call run()."
                )
            network = self._network(champion.generation, champion.genome)
            network.fitness = champion.fitness
            return network

    @checks_keywords
    def species(self, generation: int | None = None) -> dict[int, Network]:
        """Each species' best network in a generation, by default the latest; best first."""
        with self.lock:
            if not self.steps:
                raise InputError("No generation has been scored yet. Call run() or step() first.")
            step = self.steps if generation is None else generation
            step = whole_number("generation", step, 1, self.steps)
            leaders = self._records.leaders(step)
            return {species: self._network(step, index) for species, index in leaders.items()}

    @checks_keywords
    def ancestry(self, network: Network | None = None) -> list[Ancestor]:
        """The line of fitter parents that led to a champion, oldest first, with each change."""
        with self.lock:
            network = self.champion if network is None else network
            born, index = getattr(network, "generation", None), getattr(network, "index", None)
            if (
                born
                and born <= self.steps
                and index is not None
                and self._lineage.genome(born, index)
            ):
                own = self._network(born, index)
                if own.links == network.links and own.nodes == network.nodes:
                    return ancestry(self._lineage, self._network, born, index)
        raise InputError(
            f"Ancestors are kept for this run's champions, and not for {brief(network)}."
        )

    def _network(self, generation: int, index: int) -> Network:
        genome = self._lineage.genome(generation, index)
        about = {"fitness": float(genome["fitness"]), "species": int(genome["species"])}
        about |= {"generation": generation, "index": index}
        return decode(self._setup, self._problem, genome, **about)

    def ask(self) -> list[Network]:
        """The generation that is to be scored. Until `tell`, it is the same each time."""
        with self.lock:
            self._asked = self._candidates(self._population)
            return [self._asked.network(index) for index in range(len(self._asked))]

    def tell(self, fitness: Any) -> Generation:
        """Give each network of `ask` its fitness. Higher is better, and NaN ranks last."""
        values, count = as_numbers("fitness", fitness, float), self.settings.population
        if values.size != count or values.ndim not in (1, 2) or len(values) != count:
            raise InputError(
                f"tell takes {count} numbers, one for each network, not the shape {values.shape}."
            )
        with self.changing():
            if self.done:
                raise InputError(f"{self!r} is done. A fork can raise its target= or generations=.")
            if self._asked is None:
                raise InputError("Call ask() before each tell().")
            finish(self._generation(self._asked, values.ravel()))
            return self.record_of(self.steps)

    def _keys(self) -> Array:
        return _keys_after(self.steps, self.settings.seed)

    def _candidates(self, population: Population) -> Candidates:
        seed = int(self._keys()[1, 0])
        return Candidates(self._setup, self._problem, population, self.steps + 1, seed)

    def work(self, limit: int) -> None:
        work, self._work = self._work or self._generation(), None
        deadline = time.monotonic() + _SLICE
        for _ in work:
            if time.monotonic() > deadline:
                self._work = work
                return

    def _generation(self, asked: Candidates | None = None, told: Array | None = None) -> Work[None]:
        """One step. Only its last lines change the run, so an error or a stop leaves it whole."""
        problem, old, keys, began = self._problem, self._population, self._keys(), time.monotonic()
        rescore_key = keys[2] if told is None else None  # the user's word is final
        if told is None and problem.kernel is None:
            asked = self._candidates(old)
            told = yield from problem.score(asked, int(keys[0, 0]))
        setup, data = self._setup, problem.data
        if told is not None:
            setup, data = setup.with_kernel(None), _for_jax(told)
        new, outcome = _compiled_generation(setup, old, data, self._rates, keys[:2])
        outcome = jax.tree.map(np.asarray, outcome)
        if asked:
            new = new._replace(calibration_inputs=asked.next_inputs())
        new = with_room(self._setup, self.settings, new, outcome.largest)
        fitness = np.asarray(outcome.scores.fitness if told is None else told, float)
        champion = yield from self._next_champion(outcome, fitness, rescore_key)
        if not np.isfinite(fitness).any():
            warnings.warn(
                f"No network of generation {self.steps + 1} had a finite fitness.", stacklevel=4
            )
        self._records.add(outcome, fitness, setup.spec.outputs, champion)
        self._lineage.add(old.genomes, outcome, fitness)
        self._population, self._work, self._asked = new, None, None
        if problem.can_score:
            self._keyframes.offer(self.steps, self._keyframe, seconds=time.monotonic() - began)

    def _next_champion(self, outcome: Any, fitness: Array, key: Any) -> Work[Champion]:
        """The champion after this generation. With a `key`, a lucky score must be earned again."""
        problem, old = self._problem, self._records.champion(self.steps)
        # An empty slot repeats a living one, so that scoring again has one shape to compile for.
        filler = outcome.champions[outcome.species.argmax()]
        leaders = np.where(outcome.species > 0, outcome.champions, filler)
        scores = _finite(fitness[leaders])
        if key is not None and scores.max() > old.fitness:
            if problem.rescore_kernel is not None:
                setup = self._setup.with_kernel(problem.rescore_kernel)
                scores = _finite(fitness_of(setup, self._only(leaders), problem.data, key))
            elif problem.can_rescore:
                leaders = np.array([*dict.fromkeys(leaders[best_first(scores)])][:_RESCORED])
                candidates = self._candidates(self._only(leaders))
                scores = _finite((yield from problem.rescore(candidates, int(key[0]))))
        new = Champion(float(scores.max()), self.steps + 1, int(leaders[scores.argmax()]))
        return new if new.fitness > old.fitness else old

    def _only(self, indices: Array) -> Population:
        return self._population._replace(genomes=self._population.genomes.only(indices))

    def forget_after(self, step: int) -> None:
        """Evolve the generations from the last keyframe up to `step` again."""
        if step and not self.can_step:
            raise InputError("A NEAT that is told its fitness cannot go back; leave out at=.")
        self._keyframes, self._asked = self._keyframes.up_to(step), None
        start, keyframe = self._keyframes.latest()
        population, lineage = keyframe or self._first_keyframe()
        past = [(self.settings_after(at), self.record_of(at + 1)) for at in range(start, step)]
        self._population, self._lineage = population, lineage.copy()
        self._records.truncate(start)
        for settings, record in past:
            self._settings = settings
            self.retune()
            finish(self._generation())
            if repr(self.record_of(self.steps)) != repr(record):  # NaN equals NaN
                raise InputError(
                    f"This NEAT cannot go back, since generation {self.steps:,} came out "
                    "differently the second time. The same network must get the same fitness."
                )

    def _keyframe(self) -> Keyframe:
        return Keyframe(self._population, self._lineage.copy())

    def _first_keyframe(self) -> Keyframe:
        settings = self.settings_after(-1)  # as they were before any fork
        return Keyframe(self._first_population(settings), Lineage(settings.population))

    def record_of(self, step: int) -> Generation:
        return self._records.generation(step)

    def columns(self) -> dict[str, Array]:
        columns, held_out = self._records.columns(), getattr(self._problem, "held_out", None)
        if isinstance(held_out, FunctionFit):
            champions = map(self._records.champion, range(1, self.steps + 1))
            scores = [self._held_out_fitness(held_out, each) for each in champions]
            columns["held_out_fitness"] = np.array(scores)
        return columns

    def _held_out_fitness(self, held_out: FunctionFit, champion: Champion) -> float:
        if champion.generation and champion not in self._held_out:
            network = self._network(champion.generation, champion.genome)
            self._held_out[champion] = held_out.fitness(network)
        return self._held_out.get(champion, math.nan)

    def code(self) -> dict[str, Any]:
        return {"problem": self._problem}

    def dump(self) -> Saved:
        saved = Saved({"asked": self._asked is not None})
        saving.dump_problem(self._problem, self._setup.spec, saved)
        saving.dump_population(self._population, saved)
        self._records.dump(saved)
        self._lineage.dump(saved)
        saved.put_json("start", [each.to_dict() for each in self._start])
        saved.shared = self._keyframes.up_to(self.steps)
        return saved

    def seal(self, saved: Saved) -> None:
        for group in saving.COMPRESSED:
            saved.compress(group)

    def restore(self, saved: Saved, code: dict[str, Any]) -> None:
        for group in saving.COMPRESSED:
            saved.expand(group)
        given = code.get("problem")
        self._set_up(saving.restore_problem(saved) if given is None else given)
        saving.check_problem(self._problem, self._setup.spec, saved)
        self._population = saving.restore_population(saved)
        self._records.restore(saved)
        self._lineage.restore(saved)
        if saved.checksum:  # from a file, and not from a fork
            self._lineage.check(self._records.champion(self.steps))
        self._keyframes = saved.shared or Keyframes(Keyframe.size)
        if "start" in saved.arrays:
            self._start = [Network.from_dict(each) for each in saved.json("start")]
        if given is not None and saved.checksum:  # from a file, so the problem may be another
            self._take_up_problem()
        if saved.data["asked"]:
            self._asked = self._candidates(self._population)

    def _take_up_problem(self) -> None:
        """Score the champion again. If that comes out differently, the old records cannot stand."""
        problem, old = self._problem, self._records.champion(self.steps)
        if problem.known_inputs is not None:
            first = first_population(self._setup, self.settings_after(-1), problem.known_inputs)
            self._population = self._population._replace(
                calibration_inputs=first.calibration_inputs
            )
        if not old.generation or not problem.can_score:
            return
        keys = _keys_after(old.generation - 1, self.settings_after(old.generation - 1).seed)
        genome = self._lineage.genome(old.generation, old.genome)
        fitness = changed_fitness(self._setup, problem, genome, keys, old.fitness)
        if fitness is None:
            return
        warnings.warn(
            f"The champion scores {fitness:.4g} on this problem, and had {old.fitness:.4g} when it "
            "was saved. The run goes on from the new score; its history keeps the old ones.",
            stacklevel=6,
        )
        self._records.rescore_champion(fitness)
        species = self._population.species
        no_record = jax.device_put(np.full_like(species.record, -np.inf))
        self._population = self._population._replace(species=species._replace(record=no_record))


def _keys_after(step: int, seed: int) -> Array:
    """(3, 2) uint32: the next generation's for scoring, for breeding, and for scoring again."""
    return np.random.SeedSequence([seed, step]).generate_state(6).reshape(3, 2)


def _finite(fitness: Any) -> Array:
    """As float64, with -inf for whatever is not finite."""
    values = np.asarray(fitness, float)
    return np.where(np.isfinite(values), values, -np.inf)


def _for_jax(fitness: Array) -> tuple[Array, Array]:
    """As float32, in which no finite number has become infinite; and the order in float64."""
    most = np.finfo(np.float32).max
    clipped = np.where(np.isfinite(fitness), fitness.clip(-most, most), np.nan)
    return clipped.astype(np.float32), best_first(fitness).astype(np.int32)
