"""Invented specimens, for trying the method. They claim no clinical realism."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from aflakpy import (
    Array,
    Axes,
    LinearAxis,
    Map,
    Range,
    Region,
    Seed,
    Shape,
    ensure_room,
    node,
    progress,
    sample,
)
from aflakpy_nodes.tissue.reflectance import WAVELENGTHS, Columns, camera, photograph

_SIDE = 128
_LESIONS = ((36, 38), (92, 40), (38, 92), (90, 90))  # x and y; the first and last are positive
_NOISE = 0.003


class Specimens(NamedTuple):
    image: Annotated[Array, Axes(3, spectral=False)]
    negative: Region
    positive: Region
    specimens: Map
    spectra: Columns


@node("tissue.simulate", version=1, title="Simulate specimens")
def simulate(*, count: Annotated[int, Range(1, 100)] = 8, seed: Seed = 0) -> Specimens:
    """Photograph invented specimens, side by side, with the simulated seven-band camera.

    Each has four pigmented spots, two of which are more mottled and hold more blood.

    Parameters
    ----------
    count
        How many specimens.
    seed
        For their tones and markings.

    Returns
    -------
    image
        [channel, y, x].
    negative
        Points on the skin and on the plain spots.
    positive
        Points on the mottled spots.
    specimens
        A map of their numbers.
    spectra
        The true reflectance at 200 places.
    """
    ensure_room(600 * count * _SIDE**2, f"{count} specimens")
    random, lens = np.random.default_rng(seed), camera()
    specimens = []
    for done in range(count):
        progress(done, count)
        specimens.append(_reflectance(random))
    truth = np.concatenate(specimens, axis=2)
    image = photograph(
        Array.of(truth, axes=(lens.axes[0], LinearAxis(), LinearAxis())),
        lens,
        noise=_NOISE,
        seed=seed,
    )

    def points(*places: tuple[int, int]) -> Region:
        shifts = [n * _SIDE + nudge for n in range(count) for nudge in (-5, 5)]
        return Region(tuple(Shape("point", (x + shift, y)) for shift in shifts for x, y in places))

    spectra = random.choice(truth.reshape(len(truth), -1), 200, axis=1)
    return Specimens(
        image,
        points(*_LESIONS[1:3], (64, 64)),
        points(*_LESIONS[::3]),
        Array.of(np.indices(image.shape[1:])[1] // _SIDE),
        Array.of(spectra, axes=(lens.axes[0], LinearAxis("Example"))),
    )


def _reflectance(random: np.random.Generator) -> Any:
    from scipy.ndimage import gaussian_filter

    def field(scale: float) -> Any:
        values = gaussian_filter(random.normal(size=(_SIDE, _SIDE)), scale)
        return values / values.std()

    y, x = np.indices((_SIDE, _SIDE))
    pigment, blood = (
        random.uniform(0.15, 0.4) + 0.01 * field(6),
        random.uniform(0.2, 0.35) + 0.01 * field(4),
    )
    for number, (across, up) in enumerate(_LESIONS):
        spot = 1 / (1 + np.exp(np.hypot(x - across, y - up) - 17 + 1.5 * field(5)))
        is_positive = number % 3 == 0
        pigment += spot * (
            random.uniform(0.4, 0.8) + (0.025 * field(1) if is_positive else 0.02 * field(3))
        )
        blood += spot * (random.normal(0, 0.06) + 0.12 * is_positive)
    nm = WAVELENGTHS[:, None, None]
    bands = sum(
        h * np.exp(-0.5 * ((nm - at) / w) ** 2)
        for h, at, w in ((2.5, 418, 22), (1, 542, 16), (1, 577, 11))
    )
    return (0.72 * np.exp(-pigment * (nm / 550) ** -2.5 - blood * bands)).astype(np.float32)


@sample("specimen")
def specimen() -> Array:
    return simulate(count=1, seed=1000).image
