"""The views of progress rewards as matplotlib figures."""

from labkit.views.figures.box import Box
from labkit.views.figures.legend import Key, draw_legend
from labkit.views.figures.lettering import SMALL, STRONG
from labkit.views.figures.pictures import draw_image
from labkit.views.figures.plots import draw_plot, draw_ticks
from labkit.views.figures.scales import Scale
from labkit.views.figures.slide import Figure, Slide
from labkit.views.figures.tables import draw_table, simple_table
from labkit.views.scene import Frame

_TARGETS = [Key("exploit", "progress"), Key("player0", "done"), Key("muted", "? not known", "none")]


def _draw_walk(slide: Slide, box: Box, frame: Frame) -> None:
    """Frames of the episode run across, and the clip's positions down."""
    edge, walk = box.width / len(frame["strip"]) / 2, frame["walk"]
    across = Scale(0, max(frame["frames"] - 1, 1), box.x + edge, box.right - edge)
    down = Scale(0, len(walk) - 1, box.y + 6, box.bottom - 42)
    points = [(across(index), down(place)) for place, index in enumerate(walk)]
    slide.line([(box.x, box.bottom - 34), (box.right, box.bottom - 34)], "muted", 0.8)
    draw_ticks(slide, across, box.bottom - 34, "frame of the episode (the clip walks downwards)")
    slide.line(points, "exploit", 1.8)
    for point in points:
        slide.mark("round", point, 3.5, "exploit")


def _draw_target(slide: Slide, box: Box, position: Frame) -> None:
    """One position of a clip, over its target."""
    still, rest = box.cut(min(box.width, 70))
    draw_image(slide, still, position["image"])
    index, gauge = rest.cut(SMALL.line + 2)
    gauge, number = gauge.cut(gauge.height - SMALL.line - 2)
    words = str(position["index"]) if position["real"] else "pad"
    slide.text(*index.centre, words, SMALL, "muted", align=0.5)
    slide.rectangle(gauge, "panel")
    progress = position["progress"]
    if progress:
        paint = "player0" if position["success"] else "truth" if progress < 0 else "exploit"
        slide.rectangle(gauge.inset(top=gauge.height * (1 - min(abs(progress), 1))), paint)
    if position["real"]:
        words = "?" if progress is None else f"{progress:z.2f}".replace("-", "−")
        slide.text(*number.centre, words, SMALL, align=0.5)


def _mix_table(mix: list[Frame]) -> Frame:
    rows = [
        [
            each["slider"]["name"],
            f"{each['asked']:.0%}",
            {"text": f"{each['got']:.0%}", "share": each["got"]},
        ]
        for each in mix
    ]
    return simple_table("The mix of clips", ["strategy", "asked", "got"], rows)


def sampler_figure(frame: Frame) -> Figure:
    """A filmstrip, a walk over it and the clip's targets, beside the mix of strategies."""
    slide = Slide(frame["sentence"])
    main, side = slide.body.columns(3.4, 1)
    draw_table(slide, side, _mix_table(frame["mix"]))
    strip, rest = slide.paragraph(main, frame["title"], STRONG, most=1).cut(68, gap=4)
    stills = strip.columns(*[1] * len(frame["strip"]), gap=3)
    for box, image in zip(stills, frame["strip"], strict=True):
        draw_image(slide, box, image)
    walk, clip = rest.cut(rest.height - 195, gap=6)
    _draw_walk(slide, walk, frame)
    clip = slide.paragraph(clip, f"{frame['caption']}: frames over their targets", STRONG)
    clip, positions = draw_legend(slide, clip, _TARGETS), frame["positions"]
    for box, position in zip(clip.columns(*[1] * len(positions), gap=3), positions, strict=True):
        _draw_target(slide, box, position)
    slide.give_axes()
    return slide.page


def scrubber_figure(frame: Frame, step: int) -> Figure:
    """A frame of the video beside the curves."""
    slide = Slide(frame["sentence"], f"{step:,} frames played")
    picture, curves = slide.body.columns(1, 1.4)
    played = f"{frame['episodes'][frame['episode']]}, played: {frame['how']}"
    draw_image(slide, slide.paragraph(picture, played, STRONG, most=2), frame["image"])
    draw_plot(slide, curves, frame["x"], frame["curve"], step, "frame")
    return slide.page


def evaluation_figure(frame: Frame) -> Figure:
    """The confusion matrix and the measures, over the plots of success and the worst misses."""
    slide = Slide(frame["sentence"])
    upper, lower = slide.footnote(slide.body, frame["note"]).rows(3, 2)
    for box, name in zip(upper.columns(4, 3), ("matrix", "table"), strict=True):
        draw_table(slide, box, frame[name] | {"note": ""})
    *boxes, worst = lower.columns(2, 2, 3)
    for box, plot in zip(boxes, frame["curves"], strict=True):
        draw_plot(slide, box, [], plot, 0, "episode")
    draw_table(slide, worst, frame["more"])
    slide.give_axes()
    return slide.page
