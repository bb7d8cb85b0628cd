"""Searches and bandits as matplotlib figures."""

from labkit.views.search.figures.bandit import bandit_figure
from labkit.views.search.figures.debugger import compare_figure, tree_figure

__all__ = ["bandit_figure", "compare_figure", "tree_figure"]
