"""What a network does with its problem: a chart, a cart, or an environment's own frames."""

import io
import itertools
import math
from typing import Any

import numpy as np
from PIL import Image

from labkit.core.memory import Array
from labkit.neat import CartPole, FunctionFit, Network
from labkit.neat.problems.cartpole import HALF_POLE, TRACK
from labkit.neat.problems.fitting import pixel_coordinates
from labkit.views.parts import counted, image_frame, picture_frame
from labkit.views.scene import Frame

_POINTS = 400  # of the data, in a chart
_PIXELS = 96
_CLASSES, _NAME = 7, 12  # the most lines in a table of classes, and letters in a name
_FILM_STEPS, _FILM_FRAMES, _FILM_WIDTH = 300, 100, 320
_TINTS = (204, 140, 192), (255, 255, 255), (102, 184, 166)  # low to high: the players', paled


def at_work(network: Network) -> Frame:
    """A frame with a `title`, and one of `chart`, `cart` and `picture`."""
    problem: Any = getattr(network.problem, "original", network.problem)
    if hasattr(problem, "draw"):
        picture = picture_frame(lambda: problem.draw(network))
        return {"title": "As the problem draws it", "picture": picture}
    if isinstance(problem, FunctionFit) and problem.output == "softmax":
        return _classes(network, problem)
    if isinstance(problem, FunctionFit):
        return _picture(network, problem) if problem.image_shape else _fit(network, problem)
    if isinstance(problem, CartPole):
        return _cart(network, problem)
    if hasattr(network.problem, "episode"):
        return _episode(network, problem)
    advice = "Give the problem a method\ndraw(network) to see it here."
    return {"title": "", "picture": {"text": advice}}


def _numbers(values: Any) -> Any:
    finite = np.nan_to_num(np.asarray(values, float), posinf=1e30, neginf=-1e30)
    return np.vectorize(lambda value: float(f"{value:.6g}"), otypes=[float])(finite).tolist()


def _span(values: Array) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    room = 0.12 * (high - low) or 0.5
    return low - room, high + room


def _png(pixels: Array) -> str:
    png = io.BytesIO()
    Image.fromarray(np.nan_to_num(pixels).clip(0, 255).astype(np.uint8)).save(png, "png")
    address: str = image_frame("png", png.getvalue())["image"]
    return address


def _fit(network: Network, problem: FunctionFit) -> Frame:
    """The first output: as a curve, as a surface, or against its targets."""
    every = slice(None, None, math.ceil(len(problem.x) / _POINTS))
    x, y, name = problem.x[every], problem.y[every, 0], problem.output_names[0]
    chart: Frame
    if x.shape[1] == 1:
        grid, title = np.linspace(*_span(x), 120), "Its curve, over the data"
        line = {"x": _numbers(grid), "y": _numbers(network(grid)[:, 0])}
        chart = {"x": _span(x), "y": _span(y), "labels": [problem.input_names[0], name]}
        chart["lines"], points = [{"name": "network", "colour": "exploit", **line}], np.c_[x, y]
    elif x.shape[1] == 2:
        across, up, low, high = _span(x[:, 0]), _span(x[:, 1]), float(y.min()), float(y.max())
        axes = np.linspace(*across, _PIXELS), np.linspace(*up, _PIXELS)[::-1]
        surface = network(np.stack(np.meshgrid(*axes), -1).reshape(-1, 2))[:, 0]
        ends = np.linspace(low, high if high > low else low + 1, 3)
        colours = [np.interp(surface, ends, channel) for channel in np.transpose(_TINTS)]
        chart = {"x": across, "y": up, "labels": list(problem.input_names)}
        chart["image"] = _png(np.stack(colours, -1).reshape(_PIXELS, _PIXELS, 3))
        chart["tints"] = [f"{name} = {value:.3g}" for value in (low, high)]
        title, points = "Its output", np.c_[x, np.interp(y, ends, [-1, 0, 1])]
    else:
        span, title = _span(y), "Outputs against targets"
        chart = {"x": span, "y": span, "labels": [f"target {name}", "output"]}
        chart["lines"] = [{"name": "perfect", "colour": "muted", "x": span, "y": span}]
        points = np.c_[y, network(x)[:, 0].clip(*span)]
    if problem.is_binary:
        title += f": {_accuracy(network, problem)}"
    return {"title": title, "chart": chart | {"points": _numbers(points)}}


def _accuracy(network: Network, problem: FunctionFit) -> str:
    words = f"{problem.accuracy(network):.0%} right"
    if problem.held_out:
        words += f", held out {problem.held_out.accuracy(network):.0%}"
    return words


def _classes(network: Network, problem: FunctionFit) -> Frame:
    """How often each class is recognised, the worst first, and what it is taken for."""
    rows, names = problem.held_out or problem, [name[:_NAME] for name in problem.output_names]
    confusion = np.zeros((len(names), len(names)), int)  # by true class, and by answer
    np.add.at(confusion, (rows.y.argmax(axis=1), network(rows.x).argmax(axis=1)), 1)
    right, total = confusion.diagonal(), confusion.sum(axis=1)
    wrong = confusion - np.diag(right)
    worst = sorted(np.flatnonzero(total), key=lambda index: right[index] / total[index])
    table = [("class", "right", "taken for")] + [
        (names[i], f"{right[i]}/{total[i]}", names[wrong[i].argmax()] if wrong[i].any() else "")
        for i in worst[:_CLASSES]
    ]
    left, middle = (max(len(row[column]) for row in table) for column in (0, 1))
    lines = [f"{name:{left}}  {count:>{middle}}  {other}".rstrip() for name, count, other in table]
    if len(worst) > _CLASSES:
        lines.append(f"and {len(worst) - _CLASSES} more")
    heading = "On the held-out rows:\n" if problem.held_out else ""
    text = heading + "\n".join(lines)
    return {"title": _accuracy(network, problem), "picture": {"text": text}}


def _picture(network: Network, problem: FunctionFit) -> Frame:
    """A CPPN has no resolution of its own, so it is drawn finer than its target."""
    shape = problem.image_shape
    assert shape
    height, width = (max(round(2 * _PIXELS * side / max(shape)), 1) for side in shape)
    drawn = network(pixel_coordinates(height, width)).reshape(height, width, -1)
    rows, columns = np.arange(height) * shape[0] // height, np.arange(width) * shape[1] // width
    target = problem.y.reshape(*shape, -1)[rows][:, columns]
    both = np.concatenate([drawn, np.ones_like(drawn[:, :8]), target], axis=1)
    pixels = 255 * np.broadcast_to(both, (*both.shape[:2], 3))
    return {"title": "Its picture, and the target", "picture": {"image": _png(pixels)}}


def _cart(network: Network, problem: CartPole) -> Frame:
    states = np.array([each.state for each in itertools.islice(problem.episode(network), 1000)])
    verb = "keeps the pole up for" if len(states) >= min(problem.max_steps, 1000) else "fails after"
    shown = states[::2] if len(states) > 100 else states
    cart = {"position": _numbers(shown[:, 0]), "angle": _numbers(np.degrees(shown[:, 2]))}
    cart |= {"seconds": len(states) / 50, "track": TRACK, "pole": 2 * HALF_POLE}
    return {"title": f"In one new episode, it {verb} {counted(len(states), 'step')}", "cart": cart}


def _episode(network: Network, problem: Any) -> Frame:
    """A film of one episode's start if the environment can render, and else its observations."""
    seen: list[Array] = []
    total, film, can_render = 0.0, [], True
    for step, now in enumerate(itertools.islice(problem.episode(network), _FILM_STEPS)):
        seen, total = [*seen, np.ravel(now.observation)], total + now.reward
        if can_render and now.state is not None and step % (_FILM_STEPS // _FILM_FRAMES) == 0:
            try:
                film.append(Image.fromarray(now.state()))
                film[-1].thumbnail((_FILM_WIDTH, _FILM_WIDTH))
            except Exception:  # its renderer is not installed, or has no display
                can_render = False
    gain = f"{total:.4g}".replace("-", "−")
    title = f"In one new episode, it gets {gain} in {counted(len(seen), 'step')}"
    if len(seen) == _FILM_STEPS:
        title = f"In one new episode, it gets {gain} in the first {_FILM_STEPS} steps"
    if film:
        gif = io.BytesIO()
        film[0].save(gif, "gif", save_all=True, append_images=film[1:], duration=60, loop=0)
        return {"title": title, "picture": image_frame("gif", gif.getvalue())}
    table = np.nan_to_num(np.array(seen, float)[:, :5])
    lines = [
        {"name": name, "colour": f"line{i}", "x": [*range(len(table))], "y": _numbers(column)}
        for i, (name, column) in enumerate(zip(problem.input_names, table.T, strict=False))
    ]
    chart = {"x": [0, max(len(table) - 1, 1)], "y": _span(table), "labels": ["step", "observation"]}
    return {"title": title, "chart": chart | {"lines": lines}}
