"""Drawn ears, and accessories pasted onto any pictures to make labelled data."""

import colorsys
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    COLOUR_AXIS,
    Array,
    LinearAxis,
    Pictures,
    Range,
    Seed,
    Unit,
    ensure_room,
    node,
    progress,
    sample,
)
from aflakpy_nodes.learn.drawings import EAR, as_drawn

SIDE = 64  # at which the networks see a picture
_SKINS = np.array([(0.95, 0.78, 0.68), (0.8, 0.58, 0.44), (0.42, 0.27, 0.2)])
_METALS = ((1.0, 0.84, 0.2), (0.85, 0.87, 0.92), (0.08, 0.08, 0.1))


class Pasted(NamedTuple):
    pictures: Pictures
    masks: Pictures


@node("learn.random_ears", version=2)
def random_ears(
    *,
    count: Annotated[int, Range(1, 100_000)] = 100,
    side: Annotated[int, Range(32, 1024), Unit("pixels")] = SIDE,
    seed: Seed = 0,
) -> Pictures:
    """Draw ears of random shape, tone and lighting. They are cartoons, not photographs.

    Parameters
    ----------
    count
        How many.
    side
        In pixels.
    seed
        Different seeds give different ears.

    Returns
    -------
    result
        The pictures.
    """
    ensure_room((12 * count + 200) * side**2, f"{count:,} ears of {side} pixels")
    random, images = np.random.default_rng([seed, 0]), []
    for done in range(count):
        progress(done, count)
        images.append(_ear(random, side))
    return Pictures(tuple(images), np.full(count, EAR))


def _plane(height: int, width: int) -> NDArray[Any]:
    """Each pixel as x + iy, with the shorter side from -1 to 1."""
    y, x = np.indices((height, width), np.float32)
    return np.asarray(
        (x - (width - 1) / 2 + 1j * (y - (height - 1) / 2)) * (2 / min(height, width))
    )


def _ear(random: np.random.Generator, side: int) -> NDArray[np.float32]:
    uniform, whole = random.uniform, _plane(side, side)
    z = (whole - complex(*uniform(-0.08, 0.08, 2))) * np.exp(1j * uniform(-0.3, 0.3))
    x, y = z.real * random.choice([-1, 1]), z.imag
    radius = np.hypot(
        (x - 0.12 * y) / (uniform(0.45, 0.58) * (1 + 0.28 * np.tanh(y))), y / uniform(0.74, 0.9)
    )

    def bump(at_x: float, at_y: float, wide: float, high: float) -> Any:
        return np.exp(-(((x - at_x) / wide) ** 2) - ((y - at_y) / high) ** 2)

    behind, upper = 0.5 + 0.5 * np.tanh(5 * (x + 0.25)), 0.5 + 0.5 * np.tanh(6 * (y + 0.4))
    ridges = sum(
        h * np.exp(-(((radius - at) / w) ** 2))
        for h, at, w in ((0.12, 0.88, 0.09), (0.09, uniform(0.48, 0.6), 0.11))
    )
    canal = bump(-0.14, -0.12, 0.1, 0.14)
    relief = (
        0.1 * behind * np.tanh(14 * (1 - radius))
        + ridges * upper * behind
        - 0.18 * bump(-0.04, -0.08, 0.2, 0.24)
    )
    relief += 0.1 * bump(-0.3, -0.14, 0.08, 0.13) + 0.08 * bump(-0.05, -0.58, 0.2, 0.2)
    up, across = np.gradient(relief, 2 / side)
    light = (1 - uniform(-0.6, 0.6) * across - uniform(0.1, 0.7) * up) / np.sqrt(
        1 + across**2 + up**2
    )
    shade = (0.55 + 0.42 * light.clip(0)) * (1 - 0.75 * canal) * uniform(0.85, 1.08)
    tone = np.array(
        [np.interp(place, (0, 1, 2), column) for place in [uniform(0, 2)] for column in _SKINS.T]
    )
    skin = (
        tone[:, None, None]
        * shade
        * (1 + np.array([0.05, -0.03, -0.03])[:, None, None] * (radius < 1) * behind)
    )
    hair = (0.5 + 0.5 * np.tanh(8 * (0.6 * x + 0.8 * y - uniform(0.6, 1.4)))) * np.clip(
        12 * (radius - 1), 0, 1
    )
    strands = (
        uniform(0.05, 0.45)
        * np.array([1, 0.72, 0.45])[:, None, None]
        * (1 + 0.25 * np.sin(40 * (x - 0.5 * y**2)))
    )
    image = skin * (1 - hair) + strands * hair + random.normal(0, 0.008, skin.shape)
    return np.asarray(image.clip(0, 1), np.float32)


@node("learn.paste_accessories", version=1)
def paste_accessories(
    pictures: Pictures, *, clean: Annotated[float, Range(0, 1)] = 0.15, seed: Seed = 0
) -> Pasted:
    """Paste one or two studs, hoops, bars or pendants, of random place and colour, on each picture.

    Training on pasted accessories is after Emeršič (2018).

    Parameters
    ----------
    pictures
        Ears with no accessories.
    clean
        The share to leave as they are.
    seed
        For the accessories.

    Returns
    -------
    pictures
        With accessories.
    masks
        1 where these are.
    """
    random, images, masks = np.random.default_rng([seed, 1]), [], []
    for done, original in enumerate(pictures.images):
        progress(done, len(pictures))
        shape = original.shape[-2:]
        image, mask = np.broadcast_to(original, (3, *shape)), np.zeros(shape, bool)
        for _ in range(0 if random.random() < clean else random.integers(1, 3)):
            covered, colours = _accessory(random, _plane(*shape))
            image, mask = np.where(covered, colours, image), mask | covered
        images.append(image.astype(np.float32))
        masks.append(mask.astype(np.float32))
    return Pasted(Pictures(tuple(images), pictures.labels), Pictures(tuple(masks), pictures.labels))


def _accessory(random: np.random.Generator, plane: NDArray[Any]) -> tuple[Any, Any]:
    uniform = random.uniform
    place = complex(uniform(-0.5, 0.5), uniform(-0.75, 0.7))
    z = (plane - place) * np.exp(1j * uniform(-0.6, 0.6)) / uniform(0.08, 0.2)
    shapes = (
        np.abs(z) < 1,
        np.abs(np.abs(z / 1.6) - 0.85) < 0.2,
        (np.abs(z.real) < 0.4) & (np.abs(z.imag) < 1.8),
        (np.abs(z.real) + 0.6 * np.abs(z.imag + 0.6) < 0.9) | (np.abs(z - 1.1j) < 0.5),
    )
    colour = (
        _METALS[random.integers(3)]
        if random.random() < 0.4
        else colorsys.hsv_to_rgb(uniform(), uniform(0.6, 1), uniform(0.5, 1))
    )
    gleam = 0.35 * np.exp(-4 * np.abs(z + 0.3 - 0.4j) ** 2)
    return shapes[random.integers(len(shapes))], np.clip(
        np.array(colour)[:, None, None] * (0.9 + 0.06 * z.imag) + gleam, 0, 1
    )


@sample("ears")
def ears() -> Pictures:
    return random_ears(count=1200)


@sample("ear")
def ear_with_accessories() -> Array:
    pasted = paste_accessories(random_ears(count=1, side=3 * SIDE, seed=12), clean=0, seed=12)
    axes = COLOUR_AXIS, LinearAxis(), LinearAxis()
    return as_drawn(Array.of(pasted.pictures.images[0], axes=axes))
