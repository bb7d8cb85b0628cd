"""A NEAT run: one network and its work, the species or its ancestors, and the curves."""

from matplotlib.path import Path

from labkit.views.figures.box import Box
from labkit.views.figures.lettering import SMALL, STRONG
from labkit.views.figures.plots import draw_plot, draw_ticks, mark_now
from labkit.views.figures.scales import Scale
from labkit.views.figures.slide import Figure, Slide, place_words, tint
from labkit.views.figures.tables import draw_table, simple_table
from labkit.views.neat.figures.graph import draw_graph
from labkit.views.neat.figures.work import draw_work
from labkit.views.scene import Frame

_MOST_MARKED = 60  # species whose births and deaths are marked


def _paint(species: Frame) -> str:
    return str(species.get("paint", species["colour"]))


def _draw_stream(slide: Slide, box: Box, frame: Frame) -> None:
    box = slide.paragraph(box, "Species' shares", STRONG)
    area = slide.paragraph(box, "○ born, × died out", SMALL).inset(8, 4, 12, 34)
    x, stream, chosen = frame["curves"]["x"], frame["curves"]["stream"], frame["chosen"]
    across = Scale(x[0], max(x[-1], x[0] + 1), area.x, area.right)
    up = Scale(0, 1, area.bottom, area.y)
    for species in stream:
        lower = [(across(step), up(low)) for step, low, _ in species["band"]]
        upper = [(across(step), up(high)) for step, _, high in species["band"]]
        fill = tint(_paint(species), 1 if chosen in (None, species["id"]) else 0.35)
        slide.path(Path([*lower, *upper[::-1], lower[0]], closed=True), fill, "paper", 0.4)
    for species in stream if len(stream) <= _MOST_MARKED else ():
        (born, low, _), (died, level, _) = species["band"][0], species["band"][-1]
        if species["born"]:
            slide.mark("round", (across(born), up(low)), 2.5, None, "ink", 0.8)
        for lean in (-2.5, 2.5) if species["extinct"] else ():
            middle, y = across(died), up(level)
            slide.line([(middle - 2.5, y - lean), (middle + 2.5, y + lean)], "ink", 0.8)
    mark_now(slide, area, across(frame["step"]))
    draw_ticks(slide, across, area.bottom, "generations")


def _list(frame: Frame) -> Frame:
    """The ancestors, the latest first; or else the species."""
    if frame["line"]:
        texts = [[f"{each['generation']:,}", each["words"], each["best"]] for each in frame["line"]]
        table = simple_table("Ancestry", ["born", "change", "fitness"], texts[::-1])
        marked = None if frame["ancestor"] is None else len(texts) - 1 - frame["ancestor"]
    else:
        species, ids = frame["species"], [each["id"] for each in frame["species"]]
        rows: list[list[str | Frame]] = [
            [{"text": str(each["id"]), "colour": _paint(each)}, f"{each['size']:,}", each["best"]]
            for each in species
        ]
        table = simple_table("Species", ["number", "size", "best"], rows)
        marked = None if frame["chosen"] is None else ids.index(frame["chosen"])
    for cell in () if marked is None else table["rows"][marked]:
        cell["chosen"] = True
    return table | {"follow": marked}


def neat_figure(frame: Frame) -> Figure:
    """The network, its work and a list, over the curves."""
    slide = Slide(frame["sentence"], place_words("generation", frame["step"]))
    top, bottom = slide.body.cut(slide.body.height - 150, gap=6)
    graph, work, listed = top.columns(1.6, 1.1, 1.15 if frame["line"] else 0.8)
    if network := frame["network"]:
        graph = slide.paragraph(graph, network["title"], STRONG, most=2)
        graph = slide.paragraph(graph, network["origin"], SMALL, "muted", most=2)
        draw_graph(slide, graph, network["graph"])
        draw_work(slide, work, network["work"])
    draw_table(slide, listed, _list(frame))
    curves, (fitness, stream, size) = frame["curves"], bottom.columns(1, 1, 1)
    for box, name in ((fitness, "fitness"), (size, "size")):
        draw_plot(slide, box, curves["x"], curves[name], frame["step"], "generation")
    _draw_stream(slide, stream, frame)
    return slide.page
