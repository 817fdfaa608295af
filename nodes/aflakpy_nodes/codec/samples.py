"""Photographs that come with scikit-image, whose documentation credits them."""

from typing import Any

import numpy as np

from aflakpy import COLOUR_AXIS, Array, LinearAxis, Pictures, sample

_TRAINING = (
    "chelsea",
    "rocket",
    "coins",
    "brick",
    "grass",
    "gravel",
    "immunohistochemistry",
    "text",
)


def _photograph(name: str) -> Any:
    from skimage import data

    pixels = getattr(data, name)()
    pixels = (pixels[0] if isinstance(pixels, tuple) else pixels)[::-1].astype(np.float32)
    return pixels if pixels.ndim == 2 else np.moveaxis(pixels, 2, 0)


@sample("photographs")
def photographs() -> Pictures:
    names = (*_TRAINING, "stereo_motorcycle")
    return Pictures(tuple(_photograph(name) / 255 for name in names), np.array(names))


@sample("coffee")
def coffee() -> Array:
    return Array.of(_photograph("coffee"), axes=(COLOUR_AXIS, LinearAxis(), LinearAxis()))
