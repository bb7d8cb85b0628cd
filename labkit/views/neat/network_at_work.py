"""What a network does with its problem: a chart, a cart, or an environment's own frames."""

from __future__ import annotations

import io
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from labkit.core.memory import Array
from labkit.views.parts import counted, image_frame, picture_frame
from labkit.views.scene import Frame

if TYPE_CHECKING:
    from labkit.neat import FunctionFit, Network

_POINTS = 400  # of the data, in a chart
_PIXELS = 96
_FILM_STEPS, _FILM_FRAMES, _FILM_WIDTH = 300, 100, 320
_LOW, _EVEN, _HIGH = (
    (204, 140, 192),
    (255, 255, 255),
    (102, 184, 166),
)  # the players' colours, paled


def at_work(network: Network) -> Frame:
    """A frame with a `title`, and one of `chart`, `cart` and `picture`."""
    problem: Any = network.problem
    own = getattr(problem, "original", problem)
    if hasattr(own, "draw"):
        return {
            "title": "As the problem draws it",
            "picture": picture_frame(lambda: own.draw(network)),
        }
    if problem.name == "function_fit":
        return _picture(network, problem) if problem.image_shape else _fit(network, problem)
    if hasattr(problem, "episode"):
        return (
            _cart(network, problem) if problem.name == "cart_pole" else _episode(network, problem)
        )
    return {
        "title": "",
        "picture": {"text": "Give the problem a method\ndraw(network) to see it here."},
    }


def _numbers(values: Any) -> Any:
    finite = np.nan_to_num(np.asarray(values, float), posinf=1e30, neginf=-1e30)
    return np.vectorize(lambda value: float(f"{value:.6g}"), otypes=[float])(finite).tolist()


def _span(values: Array) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    room = 0.12 * (high - low) or 0.5
    return low - room, high + room


def _png(pixels: Array) -> str:
    Image.fromarray(np.nan_to_num(pixels).clip(0, 255).astype(np.uint8)).save(
        png := io.BytesIO(), "png"
    )
    address: str = image_frame("png", png.getvalue())["image"]
    return address


def _fit(network: Network, problem: FunctionFit) -> Frame:
    """The first output: as a curve, as a surface, or against its targets."""
    every = slice(None, None, -(-len(problem.x) // _POINTS))
    x, y, name = problem.x[every], problem.y[every, 0], problem.output_names[0]
    right = f": {problem.accuracy(network):.0%} right" if problem.is_binary else ""
    if x.shape[1] == 1:
        grid = np.linspace(*(across := _span(x)), 120)
        line = {
            "name": "network",
            "colour": "exploit",
            "x": _numbers(grid),
            "y": _numbers(network(grid)[:, 0]),
        }
        chart = {
            "x": across,
            "y": _span(y),
            "labels": [problem.input_names[0], name],
            "lines": [line],
        }
        return {
            "title": f"Its curve, over the data{right}",
            "chart": chart | {"points": _numbers(np.c_[x, y])},
        }
    if x.shape[1] == 2:
        across, up, (low, high) = _span(x[:, 0]), _span(x[:, 1]), (float(y.min()), float(y.max()))
        grid = np.stack(
            np.meshgrid(np.linspace(*across, _PIXELS), np.linspace(*up, _PIXELS)[::-1]), -1
        )
        surface = network(grid.reshape(-1, 2))[:, 0].reshape(_PIXELS, _PIXELS)
        ends = np.linspace(low, high if high > low else low + 1, 3)
        colours = [
            np.interp(surface, ends, channel) for channel in zip(_LOW, _EVEN, _HIGH, strict=True)
        ]
        chart = {
            "x": across,
            "y": up,
            "labels": list(problem.input_names),
            "image": _png(np.stack(colours, -1)),
        }
        chart |= {
            "points": _numbers(np.c_[x, np.interp(y, ends, [-1, 0, 1])]),
            "tints": [f"{name} = {v:.3g}" for v in (low, high)],
        }
        return {"title": f"Its output{right}", "chart": chart}
    span, answers = _span(y), network(x)[:, 0]
    line = {"name": "perfect", "colour": "muted", "x": span, "y": span}
    chart = {"x": span, "y": span, "labels": [f"target {name}", "output"], "lines": [line]}
    return {
        "title": f"Outputs against targets{right}",
        "chart": chart | {"points": _numbers(np.c_[y, answers.clip(*span)])},
    }


def _picture(network: Network, problem: FunctionFit) -> Frame:
    """A CPPN has no resolution of its own, so it is drawn finer than its target."""
    from labkit.neat.fitting import pixel_coordinates

    assert problem.image_shape
    height, width = (
        max(round(2 * _PIXELS * side / max(problem.image_shape)), 1) for side in problem.image_shape
    )
    drawn = network(pixel_coordinates(height, width)).reshape(height, width, -1)
    rows, columns = (
        np.arange(new) * old // new
        for new, old in zip((height, width), problem.image_shape, strict=True)
    )
    target = problem.y.reshape(*problem.image_shape, -1)[rows][:, columns]
    both = np.concatenate([drawn, np.ones_like(drawn[:, :8]), target], axis=1)
    pixels = 255 * np.broadcast_to(both, (*both.shape[:2], 3))
    return {"title": "Its picture, and the target", "picture": {"image": _png(pixels)}}


def _cart(network: Network, problem: Any) -> Frame:
    from labkit.neat.cartpole import HALF_POLE, TRACK

    states = np.array([moment.state for moment in itertools.islice(problem.episode(network), 1000)])
    lasts = len(states) >= min(problem.max_steps, 1000)
    title = (
        f"It {'keeps the pole up for' if lasts else 'fails after'} {counted(len(states), 'step')}"
    )
    every = states[:: 1 + (len(states) > 100)]
    cart = {"position": _numbers(every[:, 0]), "angle": _numbers(np.degrees(every[:, 2]))}
    return {
        "title": title,
        "cart": cart | {"seconds": len(states) / 50, "track": TRACK, "pole": 2 * HALF_POLE},
    }


def _episode(network: Network, problem: Any) -> Frame:
    """A film of one episode's start if the environment can render, and else its observations."""
    seen: list[Array] = []
    total, film, can_render = 0.0, [], True
    for step, moment in enumerate(itertools.islice(problem.episode(network), _FILM_STEPS)):
        seen, total = [*seen, np.ravel(moment.observation)], total + moment.reward
        if can_render and moment.state is not None and step % (_FILM_STEPS // _FILM_FRAMES) == 0:
            try:
                film.append(Image.fromarray(moment.state()))
                film[-1].thumbnail((_FILM_WIDTH, _FILM_WIDTH))
            except Exception:  # its renderer is not installed, or has no display
                can_render = False
    title = f"It gets {total:.4g} in {counted(len(seen), 'step')}".replace("-", "−")
    if film:
        film[0].save(
            gif := io.BytesIO(), "gif", save_all=True, append_images=film[1:], duration=60, loop=0
        )
        return {"title": title, "picture": image_frame("gif", gif.getvalue())}
    table = np.nan_to_num(np.array(seen, float)[:, :5])
    lines = [
        {"name": name, "colour": f"line{i}", "x": [*range(len(table))], "y": _numbers(column)}
        for i, (name, column) in enumerate(zip(problem.input_names, table.T, strict=False))
    ]
    chart = {"x": [0, max(len(table) - 1, 1)], "y": _span(table), "labels": ["step", "observation"]}
    return {"title": title, "chart": chart | {"lines": lines}}
