"""A NEAT run's history as plots: fitness, size, and the stream of species."""

import math
from typing import Any

import numpy as np

from labkit.core.memory import Array
from labkit.views.neat.palette import Colours, species_colours
from labkit.views.scene import Frame

_POINTS = 160


def _finite(values: Any) -> list[float | None]:
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in values.tolist()]


def _range(best: Array, floor: Array) -> tuple[float, float]:
    """One wild genome can drag the spread far down, and would flatten the rest."""
    if not np.isfinite(best).any():
        return 0.0, 1.0
    least, high = float(np.nanmin(best)), float(np.nanmax(best))
    room = max(high - least, abs(least))
    return min(least, max(float(floor.min()), least - room)), high


def curves_frame(history: dict[str, Array], colours: Colours | None = None) -> Frame:
    """At up to 160 generations, spread evenly."""
    count = len(history["step"])
    rows = np.unique(np.linspace(0, count - 1, _POINTS if count else 0).round().astype(int))
    at = {name: column[rows] for name, column in history.items()}
    best, mean, spread = at["best_fitness"], at["mean_fitness"], at["fitness_spread"]
    floor, ceiling = np.fmax(mean - spread, at["least_fitness"]), np.fmin(mean + spread, best)
    band = np.nan_to_num([floor, ceiling])
    held_out = at.get("held_out_fitness", best[:0])
    low, high = _range(np.concatenate([best, held_out[np.isfinite(held_out)]]), band[0])
    shaded = band.T.clip(low, high).tolist()
    fitness = [
        {"name": "best", "colour": "exploit", "y": _finite(best)},
        {"name": "mean", "colour": "ink", "y": _finite(mean.clip(min=low)), "band": shaded},
    ]
    if "held_out_fitness" in at:
        fitness.append({"name": "held out", "colour": "explore", "y": _finite(held_out)})
    sizes = [
        {"name": "links", "colour": "line0", "y": _finite(at["links"])},
        {"name": "hidden", "colour": "line1", "y": _finite(at["hidden_nodes"])},
    ]
    span = [low, high if high > low else low + 1]
    colours = colours or species_colours(history["species_sizes"])
    title = "Fitness (cut off below)" if (mean < low).any() else "Fitness, and its spread"
    return {
        "x": at["step"].tolist() or [0],
        "fitness": {"title": title, "lines": fitness, "range": span},
        "size": {"title": "Mean network size", "lines": sizes},
        "stream": _stream(at["step"].tolist(), at["species_sizes"].tolist(), colours),
    }


def _stream(steps: list[int], sizes: list[dict[int, int]], colours: Colours) -> list[Frame]:
    """For each species, [generation, bottom, top] as shares; the oldest is lowest."""
    bands: dict[int, list[list[float]]] = {}
    for step, before, now, after in zip(steps, [{}, *sizes], sizes, [*sizes[1:], {}], strict=False):
        level, total = 0.0, sum(now.values())
        # A band starts and ends in a point, one generation beyond its life.
        for species in sorted({*before, *now, *after}):
            share = now.get(species, 0) / total
            bands.setdefault(species, []).append([step, round(level, 4), round(level + share, 4)])
            level += share
    return [
        {
            "id": species,
            **colours[species],
            "band": band,
            "born": species not in sizes[0],
            "extinct": species not in sizes[-1],
        }
        for species, band in bands.items()
    ]
