"""A view's figures, step after step, as a GIF or an MP4."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import GifImagePlugin, Image, ImageChops, ImageOps

from labkit.core import files
from labkit.core.errors import InputError, brief, optional_import, whole_number
from labkit.core.files import PathLike
from labkit.core.progress import Progress
from labkit.views.figures.film import filming
from labkit.views.figures.palette import with_palette
from labkit.views.scene import Scene
from labkit.views.steps import chosen_steps, visiting

_MOST_STEPS = 61  # unless the user names the steps
_SURVEYED = 6  # evenly spaced steps are laid out first, to find the ranges of the axes
_BT601, _LIMITED = 6, 1  # as FFmpeg numbers a colour matrix, and a range
_SLOWEST, _FASTEST = 0.1, 50  # frames a second; browsers slow down a GIF that is faster


def write_animation(
    scene: Scene,
    path: PathLike,
    steps: Iterable[int] | None = None,
    *,
    fps: float = 5,
    dpi: int = 96,
    report: Callable[[int, int], None] | None = None,
) -> None:
    """Write a frame for each of `steps`, by default for up to 61 that are evenly spaced.

    path: ends in .gif or .mp4.
    fps: frames a second.
    dpi: 96 gives 1280 by 720 pixels, and 144 gives 1920 by 1080.
    report: called with the frames done and their total, in place of a progress bar.
    """
    if not scene.unit:
        raise InputError("This view has no timeline, so it cannot be animated. Use savefig.")
    write = {".gif": _write_gif, ".mp4": _write_mp4}.get(files.as_path(path).suffix.lower())
    if write is None:
        raise InputError(f"Cannot tell what to save {path} as. End it in .gif or .mp4.")
    if isinstance(fps, bool) or not (isinstance(fps, Real) and _SLOWEST <= fps <= _FASTEST):
        raise InputError(f"fps must be a number from {_SLOWEST} to {_FASTEST}, not {brief(fps)}.")
    dpi, chosen = whole_number("dpi", dpi, 20, 300), chosen_steps(scene, steps, _MOST_STEPS)

    with (
        files.replacing(path) as draft,
        Progress("Animating", "frames", len(chosen), enabled=report is None) as bar,
    ):
        tell = report or (lambda done, _total: bar.update(done))
        with closing(_frames(scene, chosen, dpi, tell)) as frames:
            write(draft, frames, float(fps))


def _frames(
    scene: Scene, steps: list[int], dpi: int, tell: Callable[[int, int], None]
) -> Generator[Image.Image, None, None]:
    """One at a time, and all of the first one's size."""
    size = None
    with visiting(scene) as at, filming() as film:
        tell(0, len(steps))
        for step in _surveyed(steps):
            at(step).figure()
        film.is_surveyed = True
        for done, step in enumerate(steps, 1):
            image = _pixels(at(step).figure(), dpi)
            size = size or (image.width // 2 * 2, image.height // 2 * 2)  # as H.264 needs
            yield _fitted(image, size)
            tell(done, len(steps))


def _surveyed(steps: list[int]) -> list[int]:
    """The first few, where a search's numbers are largest, and an even sample of the rest."""
    ordered = sorted(set(steps))
    places = np.linspace(0, len(ordered) - 1, _SURVEYED).round().astype(int)
    return sorted({*ordered[:4], *(ordered[place] for place in places)})


def _pixels(figure: Any, dpi: int) -> Image.Image:
    figure.set_dpi(dpi)
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    image = Image.frombytes("RGB", pixels.shape[1::-1], pixels.data, "raw", "RGBX")
    # A figure refers to itself, so its pixels would wait for the garbage collector.
    del canvas.renderer
    return image


def _fitted(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    if max(abs(image.width - size[0]), abs(image.height - size[1])) <= 1:
        return image.crop((0, 0, *size))
    return ImageOps.pad(image, size, color="white")


def _write_gif(draft: Path, frames: Iterator[Image.Image], fps: float) -> None:
    """Frame by frame, since Pillow's own writer holds them all. Each has only what changed."""
    with draft.open("wb") as file:
        before = None
        for count, image in enumerate(frames):
            changed = ImageChops.difference(image, before).getbbox() if before else None
            area = changed or ((0, 0, 1, 1) if before else (0, 0, *image.size))
            part = with_palette(image.crop(area))
            if before is None:
                file.writelines(GifImagePlugin.getheader(part, info={"loop": 0})[0])
            # A GIF counts hundredths of a second, so the rounding must not add up.
            delay = 10 * (round(100 * (count + 1) / fps) - round(100 * count / fps))
            options = {"duration": delay, "disposal": 1, "include_color_table": True}
            file.writelines(GifImagePlugin.getdata(part, area[:2], **options))
            before = image
        file.write(b";")


def _write_mp4(draft: Path, frames: Iterator[Image.Image], fps: float) -> None:
    """H.264 in yuv420p with its index in front, which slide programs and browsers all play."""
    av = optional_import("av", purpose="Writing an MP4", packages="av")
    with av.open(str(draft), "w", format="mp4", options={"movflags": "+faststart"}) as movie:
        options = {"crf": "18", "preset": "superfast", "tune": "stillimage"}
        stream = movie.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        stream.pix_fmt = "yuv420p"
        # Untagged, players would guess another matrix than the one that the colours are coded by.
        stream.codec_context.colorspace, stream.codec_context.color_range = _BT601, _LIMITED
        for count, image in enumerate(frames):
            if not count:
                stream.width, stream.height = image.size
            movie.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")))
        movie.mux(stream.encode())
