"""Small pictures of an episode's frames."""

import io
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image

from labkit.core.memory import Array
from labkit.progress import Episode
from labkit.views.parts import image_frame

_LOW, _HIGH = np.array([245, 245, 245]), np.array([0, 80, 140])
_MOST_FEATURES = 400


def _as_tiles(episode: Episode, index: int) -> Array:
    """A row of features as a square of tiles, each dark as far as it is up its range."""
    rows = episode.frames[:, :_MOST_FEATURES].astype(float)
    shares = (rows[index] - rows.min(0)) / np.maximum(np.ptp(rows, axis=0), 1e-6)
    side = int(np.ceil(len(shares) ** 0.5))
    grid = np.pad(shares, (0, side * side - len(shares))).reshape(side, side, 1)
    return np.asarray(_LOW + grid * (_HIGH - _LOW), np.uint8).repeat(24, 0).repeat(24, 1)


@lru_cache(64)
def _stills(episode: Episode, indices: tuple[int, ...], side: int) -> dict[int, str]:
    has_images = not episode.has_rows or episode.pictures is not None
    found = {}
    with episode.named():
        images = episode.images(indices) if has_images else (_as_tiles(episode, i) for i in indices)
        for index, pixels in zip(indices, images, strict=True):
            (image := Image.fromarray(pixels)).thumbnail((side, side))
            image.save(file := io.BytesIO(), "jpeg", quality=85)
            found[index] = image_frame("jpeg", file.getvalue())["image"]
    return found


def stills(episode: Episode, indices: Sequence[int], side: int = 96) -> list[str]:
    """A data URL for each of some frames."""
    found = _stills(episode, tuple(sorted(set(indices))), side)
    return [found[index] for index in indices]
