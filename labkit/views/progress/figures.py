"""The views of progress rewards as matplotlib figures."""

import math

import matplotlib
import numpy as np

from labkit.progress.evaluation import Evaluation, Metrics
from labkit.views.figures import COLOURS, STYLE, Figure, draw_plot, new_figure, pixels
from labkit.views.scene import Frame


@matplotlib.rc_context(STYLE)
def sampler_figure(frame: Frame) -> Figure:
    """A filmstrip, a walk over it, and the clip's targets."""
    figure, positions = new_figure(10, 5.5, frame["sentence"]), frame["positions"]
    strip, walk, clip, bars = figure.subplots(4, 1)
    for axes, images in ((strip, frame["strip"]), (clip, [each["image"] for each in positions])):
        for place, image in enumerate(images):
            axes.imshow(pixels(image), extent=(place - 0.48, place + 0.48, 0, 0.96))
        axes.set_xlim(-0.5, len(images) - 0.5)
        axes.axis("off")
    walk.plot(frame["walk"], range(len(frame["walk"])), "o-", color=COLOURS["exploit"])
    walk.set(xlim=(-0.5, frame["frames"] - 0.5), xlabel="frame of the episode", ylabel="position")
    walk.invert_yaxis()
    heights = [math.nan if each["progress"] is None else each["progress"] for each in positions]
    bars.bar(range(len(heights)), heights, color=COLOURS["exploit"])
    bars.set(xlim=(-0.5, len(heights) - 0.5), xlabel="position in the clip", ylabel="progress")
    return figure


@matplotlib.rc_context(STYLE)
def scrubber_figure(frame: Frame, step: int) -> Figure:
    """A frame beside the curves."""
    figure = new_figure(10, 3.6, frame["sentence"])
    picture, curves = figure.subplots(1, 2, width_ratios=[1, 2])
    picture.imshow(pixels(frame["image"]))
    picture.axis("off")
    draw_plot(curves, frame["x"], frame["curve"], step, "frame")
    return figure


@matplotlib.rc_context(STYLE)
def evaluation_figure(evaluation: Evaluation, sentence: str) -> Figure:
    """The confusion matrix, beside the measures."""
    figure, tasks = new_figure(11, 4, sentence), evaluation.tasks
    matrix, measures = figure.subplots(1, 2)
    if tasks:
        image = matrix.imshow(evaluation.matrix, cmap="Blues", vmin=0, vmax=1)
        figure.colorbar(image, label="final progress")
    matrix.set_yticks(range(len(tasks)), [f"{task[:30]}  {i}" for i, task in enumerate(tasks, 1)])
    matrix.set_xticks(range(len(tasks)), range(1, len(tasks) + 1))
    matrix.set(xlabel="the video's task", ylabel="instruction")
    rows = np.arange(len(Metrics._fields))
    measures.barh(rows - 0.2, evaluation.metrics, 0.4, color=COLOURS["exploit"], label="model")
    measures.barh(rows + 0.2, evaluation.ramp, 0.4, color=COLOURS["term1"], label="ramp")
    measures.set_yticks(rows, Metrics._fields)
    measures.set(xlim=(-1, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="measure (frozen should be 0)")
    measures.legend(loc="lower left")
    return figure
