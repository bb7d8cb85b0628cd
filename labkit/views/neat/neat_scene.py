"""A NEAT run: one network and its work, the species, and the curves."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from labkit.core.errors import InputError
from labkit.core.run import Run
from labkit.views.neat.curves import curves_frame, species_colour
from labkit.views.neat.network_at_work import at_work
from labkit.views.neat.network_parts import graph_frame
from labkit.views.parts import counted
from labkit.views.scene import Frame, Scene, fork_marks, slider

if TYPE_CHECKING:
    from labkit.neat import NEAT, Network
    from labkit.neat.records import Ancestor, Generation
    from labkit.views.figures import Figure

_SLIDERS = {"split": 0.6, "add_link": 1.0, "nudge_size": 2.0, "threshold": 5.0}  # and their ends


def _score(value: float | None) -> str:
    return (
        "none" if value is None or not math.isfinite(value) else f"{value:z.4g}".replace("-", "−")
    )


class NEATScene(Scene):
    """It shows the champion so far, or a chosen species' best, or an ancestor of either."""

    kind = "neat"
    unit = "generation"
    speeds = (1, 3, 10, 30, 100, 1_000)
    speed = 10
    frame_seconds = 1 / 15

    def __init__(self, neat: NEAT) -> None:
        self._original = self._neat = neat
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

    @property
    def can_grow(self) -> bool:
        """A run that is told its fitness cannot go on by itself."""
        return super().can_grow and getattr(self._neat.problem, "can_score", True)

    def _grow(self, target: int) -> None:
        if self.can_grow:
            super()._grow(target)

    def on_seek(self, step: int) -> None:
        """Go to a generation."""
        super().on_seek(step)
        self._ancestor = None

    def on_species(self, species: int | None, step: int | None = None) -> None:
        """Show a species' best, at `step` if that is given. None goes back to the champion."""
        self._species, self._ancestor = (
            None if species == self._species and step is None else species,
            None,
        )
        if step is not None:
            self.on_seek(step)

    def on_ancestry(self, on: bool) -> None:
        """List the ancestors in place of the species."""
        self._shows_line, self._ancestor = bool(on), None

    def on_ancestor(self, place: int) -> None:
        """Show an ancestor, with what it changed."""
        self._ancestor = int(place)

    def on_substrate(self) -> None:
        """Under HyperNEAT, switch between the genome and the network that it draws."""
        self._shows_substrate = not self._shows_substrate

    def on_fork(self, name: str, value: Any) -> None:
        """Go on from the latest generation, in a copy with one rate changed."""
        self._neat = self._neat.fork(**{name: value})
        self.on_seek(self.length)

    def on_unfork(self) -> None:
        """Go back to the run that the view was made for."""
        self._neat, self._line, self._work = self._original, None, None
        self.on_seek(self.step)

    def frame(self) -> Frame:
        """Everything on screen."""
        neat = self._neat
        with neat.lock:
            step, settings = self.step, neat.settings
            if self._curves is None or self._curves[0] != (neat, neat.steps):
                self._curves = (neat, neat.steps), curves_frame(neat.history)
            record, leaders = (neat.record(step), neat.species(step)) if step else (None, {})
            title, network = self._chosen(step, leaders)
            line = self._ancestors(network) if network and self._shows_line else None
            sentence = self._sentence(record, neat.record(step - 1) if step > 1 else None)
        place = None if self._ancestor is None or not line else min(self._ancestor, len(line) - 1)
        ancestor = line[place] if line and place is not None else None
        if ancestor:
            network = ancestor.network
            title, sentence = f"An ancestor from generation {network.generation}", _birth(ancestor)
        return {
            "step": step,
            "sentence": sentence,
            "marks": fork_marks(self.runs),
            "sliders": [
                slider(n, getattr(settings, n), 0, end, end / 100) for n, end in _SLIDERS.items()
            ]
            * self.can_grow,
            "forked": neat is not self._original,
            "curves": self._curves[1],
            "species": [
                {
                    "id": id_,
                    "colour": species_colour(id_),
                    "size": record.species_sizes[id_],
                    "best": _score(best.fitness),
                }
                for id_, best in leaders.items()
                if record
            ],
            "chosen": self._species if self._species in leaders else None,
            "line": line and [_line_row(each) for each in line],
            "ancestor": place,
            "network": network and self._network_frame(title, network, ancestor),
        }

    def _chosen(self, step: int, leaders: dict[int, Network]) -> tuple[str, Network | None]:
        if self._species in leaders:
            return f"The best of species {self._species}", leaders[self._species]
        try:
            return "The champion so far", self._neat.champion_after(step)
        except InputError:
            return "", None

    def _ancestors(self, network: Network) -> list[Ancestor]:
        key = network.generation, network.index
        if self._line is None or self._line[0] != key:
            self._line = key, self._neat.ancestry(network)
        return self._line[1]

    def _network_frame(self, title: str, network: Network, ancestor: Ancestor | None) -> Frame:
        key = network.generation, network.index
        is_slow = getattr(network.problem, "name", None) in ("gym", "gymnax")
        if self.moving and is_slow:
            work = {"title": "", "picture": {"text": "Pause to watch it."}}
        else:
            if self._work is None or self._work[0] != key:
                self._work = key, at_work(network)
            work = self._work[1]
        genome = network if self._shows_substrate else network.cppn or network
        return {
            "title": f"{title}: fitness {_score(network.fitness)}",
            "graph": graph_frame(genome, None if genome.cppn else ancestor),
            "other": network.cppn and ("Show the CPPN" if genome.cppn else "Show the substrate"),
            "work": work,
        }

    def _sentence(self, now: Generation | None, before: Generation | None) -> str:
        if now is None:
            return (
                "No generation has been scored yet." + " Step once, or press Play." * self.can_grow
            )
        words = f"The best of this generation scores {_score(now.best_fitness)}"
        words += f", and the mean is {_score(now.mean_fitness)}." if now.valid else "."
        if before and now.champion_fitness > before.champion_fitness:
            words += " There is a new champion."
        if invalid := sum(now.species_sizes.values()) - now.valid:
            words += f" {counted(invalid, 'network')} had no finite fitness."
        old, new = (
            set(before.species_sizes if before else now.species_sizes),
            set(now.species_sizes),
        )
        for changed, verb in ((old - new, "died out"), (new - old, "appeared")):
            words += f" Species {', '.join(map(str, sorted(changed)))} {verb}." * bool(changed)
        return words + " The run is done." * (self._neat.done and now.step == self.length)

    def figure(self) -> Figure:
        """The same in matplotlib."""
        from labkit.views.neat.figures import neat_figure

        return neat_figure(self.frame())


def _birth(ancestor: Ancestor) -> str:
    if ancestor.network.generation == 1:
        return "It is of the first generation: all its weights were drawn at random."
    origin = "a crossing and mutation" if ancestor.crossed else "mutation"
    return f"From its fitter parent, by {origin}: {'; '.join(ancestor.changes)}."


def _line_row(ancestor: Ancestor) -> Frame:
    wiring = (
        ancestor.added_nodes,
        ancestor.dropped_nodes,
        ancestor.added_links,
        ancestor.dropped_links,
    )
    network = ancestor.network
    words = ancestor.changes[0] if any(wiring) or network.generation == 1 else "new numbers"
    return {
        "generation": network.generation,
        "best": _score(network.fitness),
        "words": words,
        "wiring": any(wiring),
    }
