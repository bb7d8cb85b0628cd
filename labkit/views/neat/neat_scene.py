"""A NEAT run: one network and its work, the species, and the curves."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from labkit.core.errors import InputError, whole_number
from labkit.core.run import Run
from labkit.neat import NEAT, Gym, Gymnax, Network
from labkit.neat.history.ancestry import Ancestor
from labkit.neat.history.records import Generation
from labkit.neat.problems.episodes import Control
from labkit.views.choosing import shows
from labkit.views.dashboard import Forker
from labkit.views.neat.curves import curves_frame
from labkit.views.neat.network_at_work import at_work
from labkit.views.neat.network_parts import graph_frame
from labkit.views.neat.palette import species_colours
from labkit.views.parts import counted
from labkit.views.scene import Frame, Scene, command, fork_marks

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_CHAMPION = "The champion so far"
_SLIDERS = [name for name, each in NEAT.Settings.described().items() if each.slider]


def _score(value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return "none"
    return f"{value:z.4g}".replace("-", "−")


@shows(NEAT)
class NEATScene(Scene):
    """Shows a NEAT run: the champion so far, a chosen species' best, or an ancestor of either."""

    kind = "neat"
    unit = "generation"
    speeds = (1, 3, 10, 30, 100, 1_000)
    speed = 10
    frame_seconds = 1 / 15

    def __init__(self, neat: NEAT) -> None:
        self._original = self._neat = neat
        self._forker = Forker(neat)
        self._colours: dict[int, Frame] = {}  # by species
        self._species: int | None = None
        self._ancestor: int | None = None  # its place in the line
        self._shows_line = self._shows_substrate = False
        self._curves: tuple[Any, Frame] | None = None
        self._line: tuple[Any, list[Ancestor]] | None = None
        self._work: tuple[Any, Frame] | None = None

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The run, or its fork."""
        return [self._neat]

    def on_seek(self, step: int) -> None:
        """Go to a generation."""
        super().on_seek(step)
        self._ancestor = None

    @property
    def selected(self) -> int | None:
        """The number of the species whose best is shown in place of the champion."""
        return self._species

    def select(self, species: int | None) -> None:
        """Show a species' best in the generations in which it lives."""
        self._species = None if species is None else whole_number("selected", species)
        self._ancestor = None

    @command()
    def on_species(self, species: int | None, step: int | None = None) -> None:
        """Show a species' best, at `step` if that is given. None goes back to the champion."""
        self.select(None if species == self._species and step is None else species)
        if step is not None:
            self.on_seek(step)

    @command()
    def on_ancestry(self, on: bool) -> None:
        """List the ancestors in place of the species."""
        self._shows_line, self._ancestor = bool(on), None

    @command()
    def on_ancestor(self, place: int) -> None:
        """Show an ancestor, with what it changed."""
        self._ancestor = int(place)

    @command()
    def on_substrate(self) -> None:
        """Under HyperNEAT, switch between the genome and the network that it draws."""
        self._shows_substrate = not self._shows_substrate

    @command()
    def on_fork(self, name: str, value: Any) -> None:
        """Go on from the generation on screen, in a copy with one rate changed."""
        (self._neat,) = self._forker.fork([self._neat], self.step, name, value)
        self._line = self._work = None
        self.on_seek(self.length)

    @command(pauses=True)
    def on_unfork(self) -> None:
        """Go back to the run that the view was made for."""
        step, self._neat, self._line, self._work = self.step, self._original, None, None
        self.on_seek(step)

    def frame(self) -> Frame:
        """Everything on screen."""
        neat = self._neat
        with neat.lock:
            step = self.step
            if self._curves is None or self._curves[0] != (neat, neat.steps):
                history = neat.history
                self._colours = species_colours(history["species_sizes"])
                self._curves = (neat, neat.steps), curves_frame(history, self._colours)
            record, leaders = (neat.record(step), neat.species(step)) if step else (None, {})
            title, network = self._chosen(step, leaders)
            line = self._ancestors(network) if network and self._shows_line else None
            sentence = self._sentence(record, neat.record(step - 1) if step > 1 else None)
        place = None if self._ancestor is None or not line else min(self._ancestor, len(line) - 1)
        ancestor = line[place] if line and place is not None else None
        if ancestor:
            network = ancestor.network
            title, sentence = "An ancestor", _birth(ancestor)
        sliders = [self._forker.slider(neat, step, name) for name in _SLIDERS if neat.can_step]
        return {
            "step": step,
            "sentence": sentence,
            "marks": fork_marks(self.runs),
            "sliders": sliders,
            "note": self._forker.note,
            "forked": neat is not self._original,
            "curves": self._curves[1],
            "species": self._species_rows(record, leaders) if record else [],
            "chosen": self._species if self._species in leaders else None,
            "line": line and [_line_row(each) for each in line],
            "ancestor": place,
            "network": network and self._network_frame(title, network, ancestor),
        }

    def _species_rows(self, record: Generation, leaders: dict[int, Network]) -> list[Frame]:
        return [
            {"id": species, "size": record.species_sizes[species], "best": _score(best.fitness)}
            | self._colours[species]
            for species, best in leaders.items()
        ]

    def _chosen(self, step: int, leaders: dict[int, Network]) -> tuple[str, Network | None]:
        if self._species in leaders:
            return f"The best of species {self._species}", leaders[self._species]
        try:
            return _CHAMPION, self._neat.champion_after(step)
        except InputError:
            return "", None

    def _ancestors(self, network: Network) -> list[Ancestor]:
        key = network.generation, network.index
        if self._line is None or self._line[0] != key:
            self._line = key, self._neat.ancestry(network)
        return self._line[1]

    def _network_frame(self, title: str, network: Network, ancestor: Ancestor | None) -> Frame:
        key = network.generation, network.index
        if self.moving and isinstance(network.problem, Gym | Gymnax):  # an episode takes too long
            work = {"title": "", "picture": {"text": "Pause to watch it."}}
        else:
            if self._work is None or self._work[0] != key:
                self._work = key, at_work(network)
            work = self._work[1]
        genome = network if self._shows_substrate else network.cppn or network
        return {
            "title": f"{title}: fitness {_score(network.fitness)}",
            "origin": _origin(network, is_champion=title == _CHAMPION),
            "graph": graph_frame(genome, None if genome.cppn else ancestor),
            "other": network.cppn and ("Show the CPPN" if genome.cppn else "Show the substrate"),
            "work": work,
        }

    def _sentence(self, now: Generation | None, before: Generation | None) -> str:
        if now is None:
            advice = " Step once, or press Play." if self.can_grow else ""
            return f"No generation has been scored yet.{advice}"
        words = f"The best of generation {now.step:,} scores {_score(now.best_fitness)}"
        if isinstance(problem := self._neat.problem, Control):
            words += f" in {_episodes(problem.kernel, 'episode')}"
        words += f", and the mean is {_score(now.mean_fitness)}." if now.valid else "."
        if before and now.champion_fitness > before.champion_fitness:
            words += " There is a new champion."
        if invalid := sum(now.species_sizes.values()) - now.valid:
            words += f" {counted(invalid, 'network')} had no finite fitness."
        old, new = set((before or now).species_sizes), set(now.species_sizes)
        for changed, verb in ((old - new, "died out"), (new - old, "appeared")):
            if changed:
                words += f" Species {', '.join(map(str, sorted(changed)))} {verb}."
        if self._neat.done and now.step == self.length:
            words += " The run is done."
        return words

    def figure(self) -> Figure:
        """The same in matplotlib."""
        from labkit.views.neat.figures import neat_figure

        return neat_figure(self.frame())


def _birth(ancestor: Ancestor) -> str:
    if ancestor.network.generation == 1:
        return "This ancestor is of the first generation, where its line begins."
    origin = "a crossing and mutation" if ancestor.crossed else "mutation"
    born, changes = ancestor.network.generation, "; ".join(ancestor.changes)
    return f"Born in generation {born:,} from its fitter parent, by {origin}: {changes}."


def _origin(network: Network, *, is_champion: bool) -> str:
    """When a network's fitness was measured, and on what."""
    problem, when = network.problem, f"in generation {network.generation:,}"
    if not isinstance(problem, Control):
        return f"Scored {when}."
    kernel = problem.rescore_kernel if is_champion else problem.kernel
    episodes = _episodes(kernel, "fresh episode" if is_champion else "episode")
    if getattr(kernel, "episodes", None) == 1:
        return f"That is from {episodes}, {when}."
    return f"That is the mean of {episodes}, {when}."


def _episodes(kernel: Any, noun: str) -> str:
    """How many a score is the mean of. A problem that is played in Python has no kernel to ask."""
    count = getattr(kernel, "episodes", None)
    return counted(count, noun) if count else f"its {noun}s"


def _line_row(ancestor: Ancestor) -> Frame:
    network, _, *genes, changes = ancestor  # the genes that it added and dropped
    return {
        "generation": network.generation,
        "best": _score(network.fitness),
        "words": changes[0] if any(genes) or network.generation == 1 else "same wiring",
        "wiring": any(genes),
    }
