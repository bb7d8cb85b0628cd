"""NEAT's frames as matplotlib figures."""

from labkit.views.neat.figures.graph import network_figure
from labkit.views.neat.figures.run import neat_figure

__all__ = ["neat_figure", "network_figure"]
