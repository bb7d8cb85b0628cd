"""What a search or a network thinks of each move, as a table and as badges over the board."""

from collections.abc import Callable, Sequence
from typing import Any

from labkit.games.protocol import Action
from labkit.games.referee import Referee
from labkit.search import MCTS
from labkit.views.parts import picture_frame, signed
from labkit.views.scene import Frame

OVERLAYS = ("visits", "prior", "value")
_LEAST_SHARE = 0.005
_ROWS = 7


def percent(share: float) -> str:
    """A share, rounded half up."""
    return f"{int(100 * share + 0.5)}%"


def share_badges(spots: Sequence[Any], shares: Sequence[float]) -> list[Frame]:
    """A badge on each move that has a spot and a share worth showing. The largest stands out."""
    return [
        {"spot": spot, "text": percent(share), "weight": round(share / max(shares), 3)}
        for spot, share in zip(spots, shares, strict=False)
        if spot and share >= _LEAST_SHARE
    ]


def _value_badges(spots: Sequence[Any], values: Sequence[float | None]) -> list[Frame]:
    known = [value for value in values if value is not None]
    low, high = min(known, default=0), max(known, default=0)
    return [
        {
            "spot": spot,
            "text": signed(value).replace("0.", ".").replace("1.00", "1"),
            "weight": round((value - low) / (high - low), 3) if high > low else 1,
        }
        for spot, value in zip(spots, values, strict=False)
        if spot and value is not None
    ]


def search_frame(
    referee: Referee,
    search: MCTS,
    overlay: str,
    whose: Callable[[int], str],
    played: Sequence[Action] = (),
) -> Frame:
    """The root's moves, and badges with one of `OVERLAYS`. `whose` words a player's side.

    `played` holds the move that was made after the search, if one was. It always has a row.
    """
    visits, values, priors = search.visits, search.values, search.priors
    player, name = referee.player(search.state), referee.namer(search.state)
    spots = picture_frame(lambda: referee.draw(search.state), list(visits)).get("spots", [])
    overlays = [each for each in OVERLAYS if each != "prior" or search.evaluator]
    overlay = overlay if overlay in overlays else "visits"
    owner = f"player {player}'s" if whose(player) else "the"
    if overlay == "value":
        badges = _value_badges(spots, [values.get(action) for action in visits])
        meaning = f"average value{whose(player)}"
    elif overlay == "prior":
        badges, meaning = share_badges(spots, [*priors.values()]), f"{owner} prior"
        if search.settings.dirichlet_fraction > 0:
            meaning += ", with self-play's noise"
    else:
        total = max(sum(visits.values()), 1)
        badges = share_badges(spots, [count / total for count in visits.values()])
        meaning = f"share of {owner} visits"
    ranked = sorted(visits, key=lambda action: (-visits[action], -priors[action]))
    others = [action for action in ranked if action not in played][: _ROWS - len(played)]
    return {
        "player": player,
        "whose": whose(player),
        "overlays": overlays,
        "overlay": overlay,
        "badges": badges,
        "meaning": meaning,
        "moves": [
            {
                "name": name(action),
                "visits": visits[action],
                "prior": percent(priors[action]) if search.evaluator else None,
                "value": signed(values[action]) if visits[action] else "",
                "played": action in played,
            }
            for action in ranked
            if action in played or action in others
        ],
    }
