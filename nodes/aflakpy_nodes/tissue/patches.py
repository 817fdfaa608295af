"""Patches of like pixels around chosen points: their features, and a map of their scores."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    COLOUR_AXIS,
    AflakError,
    Array,
    Axes,
    AxesOf,
    Image,
    Images,
    Range,
    Region,
    Table,
    Unit,
    node,
    progress,
    quietly,
    scene,
    scene_with,
    value_type,
)
from aflakpy_nodes.tissue.phantom import is_simulated
from aflakpy_nodes.tissue.reflectance import Channels

Texture = Literal["cat", "sum", "multispectral"]
Mask = NDArray[np.bool_]

_NEIGHBOURS = 8
_CODES = _NEIGHBOURS + 2
_SCALES = (1, 2)
_SPECTRUM_POINTS = 64  # a longer spectrum is averaged down to this
_BLOCKS = 3  # across and up, that stand in for specimens
_MOST_POINTS = 10_000


@value_type("tissue.Patches")
@dataclass(frozen=True, eq=False)
class Patches:
    shape: tuple[int, ...]
    seeds: NDArray[np.intp]  # y and x
    pixels: tuple[NDArray[np.intp], ...]  # y and x of each patch
    positive: Mask

    def painted(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Return a map of each patch's value: the mean where they overlap, and NaN elsewhere."""
        total, count = np.zeros(self.shape), np.zeros(self.shape)
        for (y, x), value in zip(self.pixels, values, strict=True):
            total[y, x] += value
            count[y, x] += 1
        return total / np.where(count > 0, count, np.nan)

    def scene(self, view: scene.View) -> scene.Scene:
        return scene_with(
            Array.of(self.painted(self.positive)), view, scene.Points(*self.seeds.T[::-1] * 1.0)
        )


@node("tissue.grow_patches", version=1)
def grow_patches(
    image: Channels,
    points: Region,
    positive: Region | None = None,
    *,
    tolerance: Annotated[float, Range(0, 1)] = 0.08,
    votes: Annotated[float, Range(0, 1)] = 2 / 3,
    radius: Annotated[int, Range(min=1), Unit("pixels")] = 30,
) -> Patches:
    """Grow a region from each point in every channel, and keep the pixels that enough agree on.

    The method is that of Aloupogianni et al.

    Parameters
    ----------
    image
        [channel, y, x].
    points
        The seeds: the centre of each shape.
    positive
        More seeds, of the class to be found. The first ones are then of the other class.
    tolerance
        How far a pixel may be from the region's mean, as a share of it.
    votes
        The share of the channels that must hold a pixel.
    radius
        How far from its seed a patch may reach, in pixels.

    Returns
    -------
    result
        A patch for each point.
    """
    first, second = (_seeds(region, image) for region in (points, positive or Region()))
    if not 0 < len(seeds := [*first, *second]) <= _MOST_POINTS:
        raise AflakError(f"Choose from 1 to {_MOST_POINTS:,} points, such as point(20, 31).")
    pixels: list[NDArray[np.intp]] = []
    for y, x in seeds:
        progress(len(pixels), len(seeds))
        top, left = max(0, y - radius), max(0, x - radius)
        part = image.read((slice(None), slice(top, y + radius + 1), slice(left, x + radius + 1)))
        grown = _grown(part, y - top, x - left, tolerance, radius)
        rows, columns = np.nonzero(grown.mean(axis=0) >= max(votes, 1e-9) - 1e-12)
        pixels.append(np.array([rows + top, columns + left]))
    return Patches(
        image.shape[1:], np.array(seeds), tuple(pixels), np.arange(len(seeds)) >= len(first)
    )


def _seeds(region: Region, image: Array) -> list[tuple[int, int]]:
    shape, placed = image.shape[1:], region.on(image, rigid=True)
    if region.is_on_sky and not all(s.numbers or s.sign for s in placed.shapes):
        raise AflakError(f"A point of {str(region)[:80]} is far outside the image.")
    places = (
        s.vertices
        if s.kind == "pixels"
        else [s.vertices.mean(axis=0) if s.kind in ("polygon", "line") else s.numbers[:2]]
        for s in placed.shapes
        if s.sign != "-"
    )
    seeds = [(round(y), round(x)) for each in places for x, y in each]
    for y, x in seeds:
        if not (0 <= y < shape[0] and 0 <= x < shape[1]):
            raise AflakError(f"The point ({x}, {y}) is outside the {shape[1]} x {shape[0]} pixels.")
    return seeds


def _grown(part: NDArray[Any], y: int, x: int, tolerance: float, radius: int) -> Mask:
    from scipy import ndimage

    rows, columns = np.ogrid[: part.shape[1], : part.shape[2]]
    in_reach = np.hypot(rows - y, columns - x) <= radius
    within_plane = np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0)))
    mean = part[:, y : y + 1, x : x + 1]
    for _ in range(3):
        alike = in_reach & (np.abs(part - mean) <= tolerance * np.abs(mean))
        alike[:, y, x] = True
        labels = ndimage.label(alike, within_plane)[0]
        grown: Mask = labels == labels[:, y : y + 1, x : x + 1]
        mean = np.mean(part, axis=(1, 2), where=grown, keepdims=True)
    return grown


@node("tissue.local_binary_patterns", version=2, measures=True)
def local_binary_patterns(
    image: Images,
    *,
    radius: Annotated[int, Range(1, 20), Unit("pixels")] = 1,
    across_channels: bool = False,
) -> Annotated[Array, AxesOf("image")]:
    """Code each pixel's texture by its rotation-invariant uniform pattern of 8 neighbours.

    The patterns are those of Ojala et al. (2002).

    Parameters
    ----------
    image
        An image, or [channel, y, x].
    radius
        Of the ring of neighbours, in pixels.
    across_channels
        Whether to add 10 where the channel before is at least as bright, and 20 for the one after.

    Returns
    -------
    result
        Codes from 0 to 9, or to 39.
    """
    codes = _codes(image.data.reshape(-1, *image.shape[-2:]), radius, across_channels).reshape(
        image.shape
    )
    return image.derive(
        np.where(np.isnan(image.data), np.nan, codes).astype(image.dtype),
        unit=u.dimensionless_unscaled,
    ).labelled("Pattern")


def _codes(planes: NDArray[Any], radius: int, across_channels: bool) -> NDArray[np.intp]:
    from skimage.feature import local_binary_pattern

    planes = np.nan_to_num(planes)
    with quietly():  # about comparing floats
        codes = np.array(
            [local_binary_pattern(p, _NEIGHBOURS, radius, "uniform") for p in planes], np.intp
        )
    if across_channels:
        codes[1:] += _CODES * (planes[:-1] >= planes[1:])
        codes[:-1] += 2 * _CODES * (planes[1:] >= planes[:-1])
    return codes


@node("tissue.features", version=2, title="Patch features")
def features(
    image: Channels,
    patches: Patches,
    reflectance: Channels | None = None,
    specimens: Image | None = None,
    *,
    texture: Literal["cat", "sum", "multispectral", "none"] = "multispectral",
) -> Table:
    """Describe each patch by its mean spectrum and its histograms of local binary patterns.

    The features are those of Aloupogianni et al.

    Parameters
    ----------
    image
        [channel, y, x].
    patches
        From Grow patches.
    reflectance
        Estimated spectra, to use in place of the channels. Over 64 values are averaged down.
    specimens
        A map of specimen numbers. Without one, the ninths of the picture stand in for specimens.
    texture
        CatLBP has a histogram for each channel, SumLBP their sum, and MMLBP also compares adjoining
        channels. Each is taken at radii 1 and 2.

    Returns
    -------
    result
        label, specimen, spectrum_N and texture_N, and "simulated" if the image is.
    """
    for other in filter(None, (image, reflectance, specimens)):
        if other.shape[-2:] != patches.shape:
            raise AflakError(
                f"An array of shape {other.shape} is not the one that the patches were grown on."
            )
    spectra, textures = list[Any](), list[Any]()
    for done, pixels in enumerate(patches.pixels):
        progress(done, len(patches.pixels))
        corner = np.maximum(pixels.min(axis=1) - max(_SCALES), 0)
        box = slice(None), *map(slice, corner, pixels.max(axis=1) + max(_SCALES) + 1)
        y, x = pixels - corner[:, None]
        with quietly():  # about channels that are blank throughout
            spectrum = np.nanmean((reflectance or image).read(box)[:, y, x], axis=1)
            spectra.append(
                [
                    np.nanmean(part)
                    for part in np.array_split(spectrum, min(len(spectrum), _SPECTRUM_POINTS))
                ]
            )
        textures.append(
            []
            if texture == "none"
            else np.concatenate([_histograms(image.read(box), y, x, r, texture) for r in _SCALES])
        )
    rows, columns = patches.seeds.T
    blocks = rows * _BLOCKS // patches.shape[0] * _BLOCKS + columns * _BLOCKS // patches.shape[1]
    table = {
        "label": np.where(patches.positive, "positive", "negative"),
        "specimen": specimens.data[rows, columns] if specimens else blocks,
    }
    if is_simulated(image):
        table["simulated"] = np.full(len(rows), "yes")
    for name, values in (("spectrum", spectra), ("texture", textures)):
        table |= {
            f"{name}_{n}": np.nan_to_num(column) for n, column in enumerate(np.transpose(values), 1)
        }
    return Table(table)


def _histograms(part: NDArray[Any], y: Any, x: Any, radius: int, texture: Texture) -> NDArray[Any]:
    is_across = texture == "multispectral"
    codes = _codes(part, radius, is_across)[:, y, x]
    counts = np.array(
        [np.bincount(row, minlength=_CODES * (4 if is_across else 1)) for row in codes]
    ) / len(y)
    return np.asarray(counts.ravel() if texture == "cat" else counts.mean(axis=0))


@node("tissue.probability_map", version=2, measures=True)
def probability_map(
    picture: Images, patches: Patches, scores: Table, *, column: str = "p_positive"
) -> Annotated[Array, Axes(3, spectral=False)]:
    """Tint each patch of a picture by its score, from blue for 0 to red for 1.

    Parameters
    ----------
    picture
        In colour, of any depth. Any other image is shown in grey.
    patches
        From Grow patches.
    scores
        A row for each patch.
    column
        Which score.

    Returns
    -------
    result
        Red, green and blue.
    """
    if len(scores) != len(patches.pixels) or picture.shape[-2:] != patches.shape:
        raise AflakError("The picture and the scores must be those of the patches.")
    base = np.nan_to_num(picture.data)
    base = base / base.max(initial=1)
    if picture.axes[0] != COLOUR_AXIS:
        base = base.reshape(-1, *patches.shape).mean(axis=0)
        base = (base - base.min()) / (np.ptp(base) or 1)
    score = patches.painted(scores.numbers(column))
    tint = np.stack([score, 0.9 - 1.5 * np.abs(score - 0.5), 1 - score])
    return picture.derive(
        np.where(np.isnan(score), base, 0.4 * base + 0.6 * tint).astype(picture.dtype),
        axes=(COLOUR_AXIS, *picture.axes[-2:]),
        unit=u.dimensionless_unscaled,
    )
