"""Fewer colours, for GIFs and for the pictures that a notebook saves."""

import numpy as np
from PIL import Image


def with_palette(image: Image.Image) -> Image.Image:
    """In 256 colours. The quick method averages those that are alike, which would grey the page."""
    image = image.quantize(256, Image.Quantize.FASTOCTREE)
    colours = np.reshape(image.getpalette() or [], (-1, 3))
    colours[colours.min(axis=1) >= 250] = 255
    image.putpalette(colours.ravel().tolist())
    return image
