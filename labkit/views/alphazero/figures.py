"""AlphaZero's views as matplotlib figures."""

import math

from labkit.views.figures.box import Box
from labkit.views.figures.lettering import SMALL, STRONG, clipped
from labkit.views.figures.pictures import draw_thumbnail
from labkit.views.figures.plots import draw_plot
from labkit.views.figures.slide import Figure, Slide, place_words
from labkit.views.figures.tables import draw_table, simple_table
from labkit.views.games.figures import draw_board
from labkit.views.scene import Frame


def follow_figure(frame: Frame) -> Figure:
    """One position through the iterations."""
    slide = Slide(frame["sentence"], place_words("iteration", frame["step"]))
    board, plots = slide.body.columns(1, 1)
    draw_board(slide, board, frame["picture"], frame["badges"], frame["meaning"])
    for box, plot in zip(plots.rows(1, 1), frame["curves"], strict=True):
        draw_plot(slide, box, frame["x"], plot, frame["step"], "iteration")
    return slide.page


def _draw_games(slide: Slide, box: Box, frame: Frame) -> None:
    box = slide.paragraph(box, frame["boards_title"], STRONG, most=1)
    if not frame["boards"]:
        slide.paragraph(box, "These games are not in the replay window.", SMALL, "muted")
    for cell, board in zip(box.columns(1, 1, 1, 1, gap=8), frame["boards"], strict=False):
        picture, caption = cell.cut(cell.height - SMALL.line - 2, gap=2)
        draw_thumbnail(slide, picture, board["picture"])
        words = clipped(board["caption"], caption.width + 6, SMALL)
        slide.text(*caption.centre, words, SMALL, "muted", align=0.5)


def _scores_table(frame: Frame) -> Frame:
    played = f"Net {frame['step']}: {frame['match_games']:,} games against each"
    rows = [
        [{"text": row["name"], "colour": row["colour"]}, row["score"], row["interval"]]
        for row in frame["scores"]
    ]
    head = "opponent", "score", "95% interval"
    return simple_table(played if frame["step"] else "Matches", head, rows)


def training_figure(frame: Frame) -> Figure:
    """Self-play and the matches, over the curves of all pages."""
    slide, plots = (
        Slide(frame["sentence"], place_words("iteration", frame["step"])),
        frame["curves"],
    )
    top, bottom = slide.body.cut(max(125, 52 + 19 * len(frame["scores"])), gap=4)
    games, scores = top.columns(1.6, 1)
    _draw_games(slide, games, frame)
    if frame["scores"]:
        draw_table(slide, scores, _scores_table(frame))
    last = max([0, *(x for plot in plots for line in plot["lines"] for x in line["x"][-1:])])
    columns = len(plots) if len(plots) <= 3 else math.ceil(len(plots) / 2)
    for box, plot in zip(bottom.grid(len(plots), columns), plots, strict=True):
        draw_plot(slide, box, [0, last], plot, frame["step"], "iteration")
    return slide.page
