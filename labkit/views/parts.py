"""Pieces of frames that several scenes share: a state's picture, and a choice's bars."""

import base64
import io
import math
from collections.abc import Callable, Sequence
from typing import Any

from labkit.core.errors import LabkitError
from labkit.games.picture import Picture
from labkit.games.protocol import Action
from labkit.search.choice import VIRTUAL_LOSS, Choice, digits_apart, number
from labkit.views.scene import Frame, for_json

_LONGEST_TEXT = 4_000
_ROLES = {
    "Q": "exploit",
    "σ(Q)": "exploit",
    "policy": "exploit",
    "U": "explore",
    "noise": "explore",
    "visits": "explore",
    VIRTUAL_LOSS: "term2",
    "heuristic": "exploit",
    "chance": "explore",
    "depth": "term1",
    "cost": "term1",
    "probability": "term1",
}
_MEANINGS = {"Q": "Q: average", "U": "U: bonus"}


def image_frame(kind: str, data: bytes | str) -> Frame:
    """An image as a data URL."""
    raw = data.encode() if isinstance(data, str) else data
    return {"image": f"data:image/{kind};base64,{base64.b64encode(raw).decode()}"}


def _svg(source: str) -> Frame:
    """As an image, where a browser runs none of its scripts. It needs its namespace there."""
    if "xmlns=" not in source:
        source = source.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)
    return image_frame("svg+xml", source.strip())


def picture_frame(draw: Callable[[], Any], actions: Sequence[Action] = ()) -> Frame:
    """What `draw` returns, as shapes, an image or text. `spots` has an entry for each action."""
    try:
        drawn = draw()
    except LabkitError as error:  # the rest of the view is still of use
        return {"text": str(error)}
    if isinstance(drawn, Picture):
        spots = [drawn.spots.get(action) for action in actions]
        return {
            "size": [float(drawn.width), float(drawn.height)],
            "elements": drawn.elements(),
            "spots": [spot and [*map(float, (spot.x, spot.y, *spot.area))] for spot in spots],
        }
    if hasattr(drawn, "savefig"):
        png = io.BytesIO()
        drawn.savefig(png, format="png", bbox_inches="tight")
        if manager := drawn.canvas.manager:  # or pyplot would keep it, and show it under a cell
            from matplotlib import pyplot

            pyplot.close(manager.num)
        return image_frame("png", png.getvalue())
    if hasattr(drawn, "_repr_svg_") and (source := drawn._repr_svg_()):
        return _svg(source)
    if hasattr(drawn, "_repr_png_") and isinstance(data := drawn._repr_png_(), bytes):
        return image_frame("png", data)
    text = str(drawn)
    is_svg = text.lstrip().startswith(("<svg", "<?xml")) and text.rstrip().endswith("</svg>")
    return _svg(text) if is_svg else {"text": text[:_LONGEST_TEXT]}


def bars_frame(choice: Choice, heads: tuple[str, ...] = ("move", "visits")) -> Frame:
    """A choice's terms and scores, option by option."""
    names, others = list(choice.terms), iter(range(len(choice.terms)))
    best, second, *_ = [*sorted(choice.scores.values(), reverse=True), -math.inf]
    digits = 4 if 0 < best - second < 1e-4 else digits_apart(best, second, 4)
    has_priors = (
        choice.rule != "uct" and len(set(filter(math.isfinite, choice.priors.values()))) > 1
    )
    return {
        "terms": [
            {
                "name": name,
                "label": name if choice.rule == "custom" else _MEANINGS.get(name, name),
                "colour": _ROLES.get(name) or f"term{next(others) % 3}",
            }
            for name in names
        ],
        "heads": heads,
        "digits": digits,
        "chosen": list(choice.scores).index(choice.action),
        "priors": choice.rule in ("puct", "gumbel") or (has_priors and choice.rule != "chance"),
        "reconstructed": choice.reconstructed,
        "options": [
            {
                "name": choice.names[action],
                "terms": [for_json(choice.terms[name][action]) for name in names],
                "score": for_json(score),
                "label": number(score, digits),
                "visits": round(choice.visits[action], 1),
                "prior": for_json(choice.priors[action]),
            }
            for action, score in choice.scores.items()
        ],
    }


def signed(value: float) -> str:
    """A value with its sign, such as +0.25."""
    text = number(value)
    return f"+{text}" if value > 0 and text != "0.00" else text


def result_words(outcome: float) -> str:
    """An outcome for player 0, in words."""
    words = {1: "a win for player 0", 0: "a draw", -1: "a win for player 1"}
    return words.get(outcome, f"{signed(outcome)} for player 0")  # type: ignore[call-overload, no-any-return]


def counted(count: int, noun: str) -> str:
    """Such as "1 visit" and "1,200 visits"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
