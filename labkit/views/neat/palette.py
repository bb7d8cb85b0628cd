"""Colours for species. Each keeps its own for life, and no two living ones share it."""

import colorsys
from collections import deque
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from labkit.views.scene import Frame

Colours: TypeAlias = dict[int, Frame]  # by species

_NAMED = 12  # --lk-species0 and so on
_GOLDEN = 0.618034  # of a turn, from one hue to the next


def species_colours(generations: Iterable[Mapping[int, int]]) -> Colours:
    """A new species takes the colour that has been free for longest."""
    free, living, colours = deque(range(_NAMED)), dict[int, int](), Colours()
    for sizes in generations:
        if sizes.keys() == living.keys():
            continue
        free.extend(living.pop(species) for species in sorted(living.keys() - sizes.keys()))
        for species in sorted(sizes.keys() - living.keys()):
            living[species] = free.popleft() if free else len(living)
            colours[species] = _colour(living[species])
    return colours


def _colour(number: int) -> Frame:
    """Its `colour` in the style sheet. Once those run out, a `paint` takes that one's place."""
    named = {"colour": f"species{number % _NAMED}"}
    if number < _NAMED:
        return named
    shares = colorsys.hls_to_rgb(number * _GOLDEN % 1, (0.4, 0.55, 0.7)[number % 3], 0.7)
    return named | {"paint": f"#{bytes(round(255 * each) for each in shares).hex()}"}
