"""What all matplotlib figures share. They are for slides, papers and readers without a kernel."""

from labkit.views.figures.dashboards import dashboard_figure
from labkit.views.figures.slide import COLOURS, Figure

__all__ = ["COLOURS", "Figure", "dashboard_figure"]
