"""Frames as matplotlib figures, for papers and for readers without a kernel."""

import base64
import io
import math
import re
import textwrap
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, is_color_like, to_rgba
from matplotlib.patches import Circle, PathPatch, Rectangle
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.transforms import Affine2D
from PIL import Image

from labkit.views.modules import STATIC
from labkit.views.scene import Frame

# The light theme's colours, which the style sheet lists first.
COLOURS = dict(re.findall(r"--lk-(\w+): (#\w+);", (STATIC / "style.css").read_text("utf-8"))[::-1])
_VALUE = LinearSegmentedColormap.from_list("value", ["#c278b5", "#ffffff", "#4dac97"])
_CODE: Any = {"family": "monospace", "va": "top", "size": 7, "in_layout": False}
STYLE: Any = {
    "text.parse_math": False,  # users' labels are text, dollar signs and all
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


class Figure(matplotlib.figure.Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=90)
        return png.getvalue()


def new_figure(width: float, height: float, sentence: str = "") -> Figure:
    """An empty figure under a sentence."""
    figure = Figure(figsize=(width, height), layout="constrained")
    if sentence:
        figure.suptitle(textwrap.fill(sentence, int(width * 13)), x=0.01, ha="left", fontsize=10)
    return figure


def _paint(value: str) -> str:
    """A picture's colour is "#rrggbb" or "var(--name, #rrggbb)"."""
    value = value.removesuffix(")").rpartition(", ")[2] if value.startswith("var(") else value
    return value if is_color_like(value) else COLOURS["muted"]  # browsers know more of them


def pixels(address: str) -> Any:
    """The image in a data URL; of a film, its first frame."""
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGBA")


def draw_picture(axes: Axes, picture: Frame) -> None:
    """A picture's frame."""
    axes.axis("off")
    if picture.get("image", "").startswith(("data:image/png", "data:image/gif")):
        axes.imshow(pixels(picture["image"]))
    elif "elements" not in picture:
        text = picture.get("text", "(an SVG drawing)")
        rows = (textwrap.wrap(line, 56, drop_whitespace=False) for line in text.splitlines())
        lines = [line for row in rows for line in row or [""]][:14]
        axes.text(0, 1, "\n".join(lines), family="monospace", va="top", size=7, clip_on=True)
    else:
        axes.set(xlim=(0, picture["size"][0]), ylim=(picture["size"][1], 0), aspect="equal")
        for tag, a, text in picture["elements"]:
            axes.add_patch(patch := _patch(tag, a, text))
            patch.set(color=_paint(a.get("fill") or a["stroke"]), linewidth=0)


def _patch(tag: str, a: Frame, text: str) -> Any:
    """Lines and text become shapes too, so that all of a picture scales together."""
    if tag == "circle":
        return Circle((a["cx"], a["cy"]), a["r"])
    if tag == "rect":
        return Rectangle((a["x"], a["y"]), a["width"], a["height"])
    if tag == "line":
        dx, dy, width = a["x2"] - a["x1"], a["y2"] - a["y1"], a["stroke-width"]
        corner, angle = (a["x1"], a["y1"] - width / 2), math.degrees(math.atan2(dy, dx))
        return Rectangle(
            corner, math.hypot(dx, dy), width, angle=angle, rotation_point=(a["x1"], a["y1"])
        )
    path = TextPath((0, 0), text.replace("$", r"\$").strip() or "·", size=a["font-size"])
    middle = np.asarray(path.vertices)[:, 0].max() / 2
    move = (
        Affine2D().translate(-middle, -0.35 * a["font-size"]).scale(1, -1).translate(a["x"], a["y"])
    )
    return PathPatch(move.transform_path(path))


def _stack(axes: Axes, bars: Frame, *, upright: bool) -> None:
    """Terms stack away from zero, each on the side of its sign. Infinite ones run to the edge."""
    rows = [[float(term or 0) for term in option["terms"]] for option in bars["options"]]
    reach = 1.15 * max([1.0] + [sum(abs(t) for t in row if math.isfinite(t)) for row in rows])
    ends = {sign: [0.0] * len(rows) for sign in (True, False)}
    for column, term in enumerate(bars["terms"]):
        starts, sizes = [], []
        for i, row in enumerate(rows):
            value, side = row[column], ends[row[column] >= 0]
            starts.append(side[i])
            sizes.append(
                reach - side[i] if value == math.inf else value if math.isfinite(value) else 0
            )
            side[i] += sizes[-1]
        draw: Any = axes.bar if upright else axes.barh
        draw(
            range(len(rows)),
            sizes,
            0.7,
            starts,
            color=COLOURS[term["colour"]],
            label=term["label"],
        )


def _bars(axes: Axes, side: Frame) -> None:
    bars = side["bars"]
    if not bars:
        axes.axis("off")
        return
    ranked = sorted(bars["options"], key=lambda option: -float(option["score"] or 0))[:12]
    ranked = bars["options"] if "caption" in side else ranked  # those come ranked
    _stack(axes, bars | {"options": ranked}, upright=False)
    axes.plot(
        [float("nan" if o["score"] is None else o["score"]) for o in ranked],
        range(len(ranked)),
        "k|",
        label="score",
    )
    axes.set_yticks(range(len(ranked)), [f"{o['name'][:14]} ({o['visits']:,})" for o in ranked])
    axes.set(ylim=(len(ranked) - 0.5, -0.5), ylabel="{} ({})".format(*bars["heads"]))
    kind = "reconstructed score" if bars["reconstructed"] else "score"
    whose = f" for player {side['player']}" if "player" in side else ""
    axes.set_xlabel(textwrap.fill(side.get("caption", f"{kind}{whose} at {side['when']}"), 38))
    for row, option in enumerate(ranked):
        if option["score"] == "Infinity":
            axes.text(0.9, row, "∞", va="center", transform=axes.get_yaxis_transform())
    axes.legend(
        loc="lower left", bbox_to_anchor=(-0.1, 1), ncols=3, columnspacing=0.8, handlelength=1
    )


def draw_plot(axes: Axes, x: list[int], plot: Frame, step: int, unit: str) -> None:
    """A plot's frame, with a mark at `step`."""
    for line in plot["lines"]:
        y = [math.nan if value is None else value for value in line["y"]]
        own, colour = line.get("x", x)[: len(y)], COLOURS[line["colour"]]
        style = ("--" if line.get("dashed") else "-") + "o" * (len(y) == 1)
        axes.plot(own, y, style, color=colour, label=line["name"][:24], lw=1.3)
        if band := line.get("band"):
            axes.fill_between(own, *np.transpose(band), color=colour, alpha=0.1, lw=0)
    if plot.get("percent"):
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if plot.get("log"):
        axes.set_xscale("log")
    if plot.get("powers"):
        axes.set_yscale("log")
    if "axis" not in plot:
        axes.axvline(step, color=COLOURS["muted"], lw=0.8, ls=":")
    axes.set(title=plot["title"], xlabel=plot.get("axis", f"{unit}s"))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1)


def _pills(axes: Axes, tree: Frame) -> None:
    """A tree with wide labels. Of a deep one, the rows that end near the focus."""
    nodes = {node["id"]: node for node in tree["nodes"]}
    last = min(max(node["depth"] for node in nodes.values()), max(tree["follow"] + 1, 11))
    for node in (each for each in nodes.values() if last - 11 <= each["depth"] <= last):
        won, lit = node["id"] in tree["solution"], node["id"] in tree["path"]
        if parent := nodes.get(node["parent"]):
            ends = [parent["x"], node["x"]], [parent["depth"], node["depth"]]
            colour = COLOURS["player0" if won else "ink" if lit else "edge"]
            axes.plot(*ends, color=colour, lw=1 + 1.5 * (won or lit), zorder=1)
        fill = to_rgba(COLOURS[node["colour"]], 0.1 + 0.5 * node["strength"])
        label = textwrap.shorten(node["name"], 99)[:15]
        for box in ({"fc": "w", "ec": "none"}, {"fc": fill, "ec": COLOURS["muted"], "lw": 0.5}):
            box = box | {"boxstyle": "round,pad=0.25"}
            axes.text(node["x"], node["depth"], label, ha="center", va="center", size=7, bbox=box)
    axes.set(xlim=(0, 1), ylim=(max(last, 3) + 0.5, max(last - 11, 0) - 0.5))
    axes.axis("off")


def _report(axes: Axes, report: Frame) -> None:
    inks = {"kept": "player0", "cut": "truth"}
    for row, line in enumerate(report["lines"][-8:]):
        colour = COLOURS[inks.get(line["kind"], "muted")]
        axes.text(0, 1 - row / 8, line["text"][:56], color=colour, **_CODE)
    said = [part for line in report["message"].splitlines() for part in textwrap.wrap(line, 56)]
    axes.text(0.5, 1, "\n".join(said[:8]), **_CODE)
    axes.axis("off")


def _tree(axes: Axes, tree: Frame) -> None:
    if "solution" in tree:
        return _pills(axes, tree)
    nodes = {node["id"]: node for node in tree["nodes"]}
    most = max(tree["nodes"][0]["visits"], 1)
    for node in nodes.values():
        if parent := nodes.get(node["parent"]):
            ends = [parent["x"], node["x"]], [parent["depth"], node["depth"]]
            colour = COLOURS["ink"] if node["id"] in tree["path"] else "#bbbbbb"
            axes.plot(
                *ends,
                color=colour,
                lw=0.6 + 5 * math.sqrt(min(abs(node["visits"]) / most, 1)),
                zorder=1,
            )
        axes.text(node["x"], node["depth"], node["name"][:3], ha="center", va="center", size=7)
    for gain in (each for each in tree["gains"] if each["node"] in nodes):
        place = nodes[gain["node"]]["x"], nodes[gain["node"]]["depth"]
        box = {"boxstyle": "round,pad=0.15", "fc": COLOURS["band"], "ec": "none"}
        axes.annotate(gain["text"], place, (10, -2), textcoords="offset points", size=7, bbox=box)
    x, y = ([node[name] for node in nodes.values()] for name in ("x", "depth"))
    low, high = tree["scale"]
    even = (low + high) / 2
    means = np.clip(
        [even if n["mean"] is None else float(n["mean"]) for n in nodes.values()], low, high
    )
    dots = axes.scatter(
        x, y, 190, means, cmap=_VALUE, vmin=low, vmax=high, edgecolors="#666666", lw=0.5, zorder=2
    )
    axes.figure.colorbar(
        dots, label="mean for player 0", shrink=0.7, pad=0.01, ticks=[low, even, high]
    )
    axes.set(xlim=(-0.01, 1.01), ylim=(max(*y, 2) + 0.4, -0.4))
    axes.axis("off")


def _findings(axes: Axes, findings: Frame) -> None:
    found = (f"{f['kind']}, at simulation {f['step']:,}: {f['message']}" for f in findings["found"])
    lines = [line for text in (findings["summary"], *found) for line in textwrap.wrap(text, 125)]
    axes.text(0, 1, "\n".join(lines[:10]), va="top", size=8, in_layout=False)
    axes.axis("off")


@matplotlib.rc_context(STYLE)
def compare_figure(frame: Frame) -> Figure:
    """Two searches side by side."""
    figure = new_figure(11, 6, frame["sentence"])
    for half, panel in zip(
        figure.subfigures(1, 2, squeeze=False).flat, frame["panels"], strict=True
    ):
        top, bottom = half.subplots(2, 1, height_ratios=[2, 1])
        top.set_title(textwrap.fill(f"{panel['name']}. {panel['went']}", 75))
        _tree(top, panel["tree"])
        _bars(bottom, panel["side"])
    return figure


@matplotlib.rc_context(STYLE)
def tree_figure(frame: Frame, unit: str) -> Figure:
    """The tree debugger."""
    place = f"{unit.capitalize()} {frame['step']:,}. " * bool(frame["step"])
    figure = new_figure(11, 5.8, place + frame["sentence"])
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=[2.3, 1]).flat
    curves, findings = frame["curves"], frame["findings"]
    mosaic = "t;f" if findings or frame["report"] else "tt;ab" if curves else "t;t"
    axes = left.subplot_mosaic(mosaic, height_ratios=[2.2, 1])
    _tree(axes["t"], frame["tree"])
    if findings:
        _findings(axes["f"], findings)
    elif frame["report"]:
        _report(axes["f"], frame["report"])
    for key, name in (("a", "visits"), ("b", "values")) if "a" in axes else ():
        draw_plot(axes[key], curves["x"], curves[name], frame["step"], unit)
    top, bottom = right.subfigures(2, 1, squeeze=False, height_ratios=[1, 1.2]).flat
    top.suptitle(textwrap.fill(f"{frame['side']['title']}. {frame['side']['why']}", 50), size=8)
    draw_picture(top.subplots(), frame["side"]["picture"])
    _bars(bottom.subplots(), frame["side"])
    return figure


@matplotlib.rc_context(STYLE)
def bandit_figure(frame: Frame) -> Figure:
    """Bandits side by side."""
    figure = new_figure(11, 5.4)
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[1.4, 1]).flat
    keys: dict[str, Any] = {}
    panels = top.subplots(1, len(frame["panels"]), squeeze=False, sharey=True)[0]
    for axes, panel in zip(panels, frame["panels"], strict=True):
        arms, places = panel["arms"], range(len(panel["arms"]))
        if panel["bars"]:
            _stack(axes, panel["bars"], upright=True)
        axes.vlines(places, *zip(*(arm["interval"] for arm in arms), strict=True), color="k", lw=1)
        means = [math.nan if arm["mean"] is None else arm["mean"] for arm in arms]
        axes.plot(places, means, "o", color="k", mfc="w", label="mean, with 95% interval")
        if frame["reveal"]:
            chances = [arm["chance"] for arm in arms]
            axes.plot(
                places, chances, "_", ms=18, mew=2, color=COLOURS["truth"], label="true chance"
            )
        axes.set_xticks(places, [f"{i}\n({arm['pulls']:,})" for i, arm in enumerate(arms)], size=7)
        axes.set(title=f"{panel['name']}\n{panel['facts']}", xlabel="arm (pulls)")
        keys |= {
            label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
    panels[0].set_ylabel("reward per pull")
    top.legend(keys.values(), keys, loc="outside upper right", ncols=len(keys))
    plots = bottom.subplots(1, len(frame["curves"]), squeeze=False)[0]
    for axes, plot in zip(plots, frame["curves"], strict=True):
        draw_plot(axes, frame["x"], plot, frame["step"], "pull")
    return figure


def _board(axes: Axes, picture: Frame, badges: list[Frame]) -> None:
    draw_picture(axes, picture)
    for spot in filter(None, picture.get("right", ())):
        axes.add_patch(Circle(spot[:2], 0.46, fill=False, color=COLOURS["exploit"], lw=2))
    for badge in badges:
        box = {"boxstyle": "round", "fc": COLOURS["glow"], "ec": "none"}
        x, y = badge["spot"][:2]
        axes.text(x, y, badge["text"], ha="center", va="center", bbox=box)


@matplotlib.rc_context(STYLE)
def board_figure(frame: Frame, badges: list[Frame]) -> Figure:
    """A board, with what the latest search thought."""
    figure = new_figure(5, 4.4, frame["sentence"])
    _board(figure.subplots(), frame["picture"], badges)
    return figure


@matplotlib.rc_context(STYLE)
def follow_figure(frame: Frame) -> Figure:
    """One position through the iterations."""
    figure = new_figure(10, 4.6, frame["sentence"])
    axes = figure.subplot_mosaic("pa;pb")
    _board(axes["p"], frame["picture"], frame["badges"])
    for key, plot in zip("ab", frame["curves"], strict=True):
        draw_plot(axes[key], frame["x"], plot, frame["step"], "iteration")
    return figure


@matplotlib.rc_context(STYLE)
def dashboard_figure(frame: Frame, unit: str) -> Figure:
    """A dashboard's plots."""
    figure, plots = new_figure(11, 3.8, frame["sentence"]), frame["curves"]
    for index, plot in enumerate(plots, 1):
        draw_plot(figure.add_subplot(1, len(plots), index), plot["x"], plot, frame["step"], unit)
    return figure


@matplotlib.rc_context(STYLE)
def listing_figure(sentence: str, lines: list[str]) -> Figure:
    """Up to 25 lines of text."""
    lines = [line[:150] for line in lines[:25]] + ["…"] * (len(lines) > 25)
    axes = (figure := new_figure(10, 0.8 + 0.15 * len(lines), sentence)).subplots()
    axes.text(0, 1, "\n".join(lines), **_CODE | {"size": 8})
    axes.axis("off")
    return figure


@matplotlib.rc_context(STYLE)
def training_figure(frame: Frame) -> Figure:
    """The dashboard's curves."""
    figure = new_figure(11, 5, frame["sentence"])
    for index, plot in enumerate(frame["curves"], 1):
        draw_plot(figure.add_subplot(2, 2, index), [], plot, frame["step"], "iteration")
    return figure
