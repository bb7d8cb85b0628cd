"""A state's picture: shapes, an image or text."""

import base64
import io
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.colors import is_color_like
from matplotlib.path import Path
from PIL import Image

from labkit.views.figures.box import Box
from labkit.views.figures.legend import Key
from labkit.views.figures.lettering import CODE, SMALL, Font, outline, wrapped
from labkit.views.figures.slide import Paint, Slide, tint
from labkit.views.scene import Frame


def pixels(address: str) -> Image.Image:
    """The image in a data URL; of a film, its first frame."""
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGBA")


def draw_image(slide: Slide, box: Box, address: str) -> None:
    """The image in a data URL, as large as fits."""
    image = pixels(address)
    slide.image(box.fit(*image.size), image)


@lru_cache(256)
def _paint(value: str) -> Paint:
    """A picture's colour is "#rrggbb" or "var(--name, #rrggbb)"."""
    value = value.removesuffix(")").rpartition(", ")[2] if value.startswith("var(") else value
    return value if is_color_like(value) else "muted"  # browsers know more of them


def _kind(element: Any) -> tuple[str, str]:
    tag, shape, _ = element
    return tag, shape.get("fill") or shape["stroke"]


def _draw_shapes(slide: Slide, corner: np.ndarray, scale: float, picture: Frame) -> None:
    for (tag, colour), elements in groupby(picture["elements"], _kind):
        if tag == "circle":  # a board has many in a row
            discs = scale * np.array(
                [[each[n] for n in ("cx", "cy", "r")] for _, each, _ in elements]
            )
            slide.discs(corner + discs[:, :2], discs[:, 2], _paint(colour))
        else:
            _draw_others(slide, corner, scale, elements, _paint(colour))


def _draw_others(
    slide: Slide, corner: np.ndarray, scale: float, elements: Any, paint: Paint
) -> None:
    for tag, shape, text in elements:
        if tag == "line":
            ends = np.array([[shape["x1"], shape["y1"]], [shape["x2"], shape["y2"]]])
            slide.line(corner + scale * ends, paint, scale * shape["stroke-width"])
        elif tag == "rect":
            x, y = corner[0] + scale * shape["x"], corner[1] + scale * shape["y"]
            slide.rectangle(Box(x, y, scale * shape["width"], scale * shape["height"]), paint)
        elif text.strip():  # as a shape, it scales with the rest
            letters, centre = outline(text), corner + scale * np.array([shape["x"], shape["y"]])
            centred = np.add(letters.vertices, (-Font(1).width(text) / 2, 0.35))
            slide.path(Path(centre + scale * shape["font-size"] * centred, letters.codes), paint)


def _draw_text(slide: Slide, box: Box, text: str) -> None:
    """In large type where that breaks no line."""
    lines = text.split("\n")
    across, down = box.width / (CODE.widest(lines) + 1), box.height / (len(lines) * CODE.line)
    size = int(CODE.size * min(max(min(across, down), 1), 2))
    slide.paragraph(box, text, CODE._replace(size=size))


def text_height(picture: Frame, width: float) -> float | None:
    """The height that a picture needs if it is text."""
    if "text" not in picture:
        return None
    return len(wrapped(picture["text"], width, CODE, 40)) * CODE.line


def draw_picture(
    slide: Slide,
    box: Box,
    picture: Frame,
    badges: Sequence[Frame] = (),
    chosen: Sequence[float] | None = None,
) -> None:
    """As large as fits, with its rings, a ring on the `chosen` spot, and badges on others."""
    if picture.get("image", "").startswith(("data:image/png", "data:image/gif")):
        return draw_image(slide, box, picture["image"])
    if "elements" not in picture:
        return _draw_text(slide, box, picture.get("text", "(an SVG drawing)"))
    area = box.fit(*picture["size"])
    corner, scale = np.array(area[:2]), area.width / (picture["size"][0] or 1)
    _draw_shapes(slide, corner, scale, picture)

    def at(spot: Sequence[float]) -> tuple[float, float]:
        return area.x + scale * spot[0], area.y + scale * spot[1]

    rings = [(picture.get("last"), "ink"), *((s, "exploit") for s in picture.get("right", ()))]
    for spot, paint in [*rings, (chosen, "explore")]:
        if spot:
            slide.mark("round", at(spot), 0.46 * scale, None, paint, min(max(0.04 * scale, 1.5), 3))
    font = Font(int(min(max(0.2 * scale, SMALL.size), 18)))
    for badge in badges:
        radius = scale * (0.24 + 0.1 * badge["weight"] ** 0.5)
        radius = max(radius, font.width(badge["text"]) / 2 + 1)
        slide.mark("round", at(badge["spot"]), radius, tint("glow", 0.25 + 0.75 * badge["weight"]))
    for badge in badges:
        slide.text(*at(badge["spot"]), badge["text"], font, align=0.5)


def draw_thumbnail(slide: Slide, box: Box, picture: Frame) -> None:
    """A picture that is too small for type: one of text is drawn as shapes."""
    if "text" not in picture:
        return draw_picture(slide, box, picture)
    lines = picture["text"].splitlines() or [""]
    elements = [
        ("text", {"x": 0.7 * (x + 0.5), "y": y + 0.5, "font-size": 0.9, "fill": "#212121"}, letter)
        for y, line in enumerate(lines)
        for x, letter in enumerate(line)
    ]
    size = 0.7 * max(map(len, lines)), len(lines)
    draw_picture(slide, box, {"size": size, "elements": elements})


def picture_keys(picture: Frame, badges: Sequence[Frame] = (), meaning: str = "") -> list[Key]:
    """What a picture's rings and badges mean."""
    keys = [Key("ink", "last move", "ring")] if picture.get("last") else []
    if badges:
        keys.append(Key("glow", meaning, "round"))
    if any(picture.get("right", ())):
        keys.append(Key("exploit", "best under perfect play", "ring"))
    return keys
