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
    Table,
    ensure_room,
    node,
    progress,
    sample,
)
from aflakpy_nodes.tissue.reflectance import WAVELENGTHS, Columns, camera, photograph

_SIDE, _COUNT = 128, 8
_LESIONS = ((36, 38), (92, 40), (38, 92), (90, 90))  # x and y; the first and last are positive
_NOISE = 0.003
_MARK = "PHANTOM"


class Specimens(NamedTuple):
    image: Annotated[Array, Axes(3, spectral=False)]
    negative: Region
    positive: Region
    specimens: Map
    spectra: Columns


@node("tissue.simulate", version=2, title="Simulate specimens")
def simulate(*, count: Annotated[int, Range(1, 100)] = _COUNT, seed: Seed = 0) -> Specimens:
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
        [channel, y, x]. Its header says that it is simulated.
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
    ).with_card(_MARK, "yes", "an invented specimen")

    spectra = random.choice(truth.reshape(len(truth), -1), 200, axis=1)
    negative, positive = (Region(tuple(Shape("point", p) for p in each)) for each in _points(count))
    return Specimens(
        image,
        negative,
        positive,
        Array.of(np.indices(image.shape[1:])[1] // _SIDE),
        Array.of(spectra, axes=(lens.axes[0], LinearAxis("Example"))),
    )


def is_simulated(image: Array) -> bool:
    return image.card(_MARK) is not None


def _points(count: int) -> list[list[tuple[int, int]]]:
    """Return the x and y of the negative points, and of the positive ones."""
    shifts = [n * _SIDE + nudge for n in range(count) for nudge in (-5, 5)]
    return [
        [(x + shift, y) for shift in shifts for x, y in places]
        for places in ((*_LESIONS[1:3], (64, 64)), _LESIONS[::3])
    ]


def _reflectance(random: np.random.Generator) -> Any:
    from scipy.ndimage import gaussian_filter

    def field(scale: float) -> Any:
        values = gaussian_filter(random.normal(size=(_SIDE, _SIDE)), scale)
        return values / values.std()

    y, x = np.indices((_SIDE, _SIDE))
    pigment = random.uniform(0.15, 0.4) + 0.01 * field(6)
    blood = random.uniform(0.2, 0.35) + 0.01 * field(4)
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


@sample("specimens")
def specimens() -> Array:
    return simulate(count=_COUNT).image


@sample("specimen_labels")
def specimen_labels() -> Table:
    negative, positive = _points(_COUNT)
    x, y = np.transpose(negative + positive)
    label = np.repeat(["negative", "positive"], [len(negative), len(positive)])
    file = np.full(len(x), "sample:specimens")
    return Table({"file": file, "specimen": x // _SIDE, "x": x, "y": y, "label": label})
