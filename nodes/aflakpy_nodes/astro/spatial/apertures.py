"""Sums over parts of the field."""

from typing import Annotated, Literal

import numpy as np

from aflakpy import (
    Array,
    Axes,
    AxesOf,
    Floats,
    Image,
    LinearAxis,
    Region,
    Spectra,
    Spectrum,
    backdrop,
    brightness,
    collapse,
    node,
)

_WHOLE_FIELD = Region()
_LEAST_FILLED = 0.8


@backdrop("Band", statistic="mean")
@node("astro.region_spectrum", version=2)
def region_spectrum(
    cube: Annotated[Array, Axes(3)],
    region: Region = _WHOLE_FIELD,
    sky: Region | None = None,
    *,
    statistic: Literal["sum", "mean"] = "sum",
    mend_gaps: bool = False,
) -> Annotated[Array, AxesOf("cube", drop_last=2)]:
    """Sum or average the spaxels in a region, channel by channel.

    A spaxel on the edge counts by the exact share of it that is inside. Invalid pixels are left
    out. A sum is a flux: Jy/pixel, Jy/beam and MJy/sr all become Jy.

    Parameters
    ----------
    cube
        The data.
    region
        A shape in pixels, such as circle(20, 31, 4), one on the sky, such as icrs;
        circle(10:00:02, +02:12:30, 4"), or all for the whole field.
    sky
        A region, such as annulus(20, 31, 8, 12), whose mean is first taken from every spaxel.
    statistic
        The mean is the steadier where the number of valid spaxels varies with the channel.
    mend_gaps
        Whether to scale a sum up where spaxels lack a few channels, by their share of the light. A
        channel that lacks over a fifth of it is then blank.

    Returns
    -------
    result
        The spectrum; NaN in a channel where no spaxel is valid.
    """
    is_mean = statistic == "mean"
    weighed = cube if is_mean else brightness.to_be_summed(cube)
    spectrum = _over(weighed, region, mean=is_mean)
    if sky is not None:
        spectrum = _less_sky(spectrum, cube, region, sky, is_mean)
    if mend_gaps and not is_mean:
        spectrum = _mended(spectrum, weighed, region)
    return spectrum if is_mean else brightness.summed(spectrum, cube)


@node("astro.mean_spectrum", version=1)
def mean_spectrum(data: Spectra) -> Spectrum:
    """Average all the spectra, leaving out invalid pixels.

    Parameters
    ----------
    data
        A cube, a row of spectra, or one spectrum, which stays as it is.

    Returns
    -------
    result
        The spectrum.
    """
    return collapse(data, tuple(range(1, data.ndim)), mean=True) if data.ndim > 1 else data


@node("astro.aperture_flux", version=2, measures=True)
def aperture_flux(
    image: Image, region: Region = _WHOLE_FIELD, sky: Region | None = None
) -> Annotated[Array, Axes(0)]:
    """Sum an image over a region, as Region spectrum does for a cube.

    Parameters
    ----------
    image
        The data.
    region
        The aperture.
    sky
        A region, such as an annulus, whose mean is first taken from every pixel.

    Returns
    -------
    result
        The sum, with its error.
    """
    cube = image.computed(
        lambda index: image.read(index[1:]),
        (lambda index: image.read_variance(index[1:])) if image.has_variance else None,
        shape=(1, *image.shape),
        axes=(LinearAxis(), *image.axes),
        is_simple=True,
    )
    return region_spectrum(cube, region, sky)[0]


def _over(cube: Array, region: Region, *, mean: bool) -> Array:
    if not region.shapes:
        return collapse(cube, (1, 2), mean=mean)
    box, weights = region.footprint(cube)
    return collapse(cube[(slice(None), *box)], (1, 2), mean=mean, weights=weights)


def _mended(total: Array, cube: Array, region: Region) -> Array:
    """Scale each channel of `total` up for the light that its blank voxels would have added.

    A spaxel that is mostly blank has been masked on purpose, and stays as it is.
    """
    box, weights = region.footprint(cube)
    part = cube[(slice(None), *box)].without_variance()
    valid = part.computed(lambda index: np.isfinite(part.read(index)))
    filled = collapse(valid, (0,), mean=True).data
    is_gappy = (filled > _LEAST_FILLED * filled.max()) & (filled.max() > 0.5)
    if not (is_gappy & (filled < filled.max())).any():
        return total
    light = np.where(is_gappy, weights * np.abs(collapse(part, (0,), mean=True).data), 0)
    if not light.any():
        return total
    share = collapse(valid, (1, 2), mean=True, weights=light).data
    gain = 1 / np.where(share > _LEAST_FILLED, share, np.nan)
    variance = (lambda: total.read_variance() * gain**2) if total.has_variance else None
    return total.derive((total.data * gain).astype(total.dtype), variance=variance)


def _less_sky(spectrum: Array, cube: Array, region: Region, sky: Region, is_mean: bool) -> Array:
    ones = cube.computed(lambda index: cube.read(index) * 0 + 1)
    if not is_mean:
        cube, ones = brightness.to_be_summed(cube), brightness.to_be_summed(ones)
    area, sky_area = (_over(ones, each, mean=False).data.astype(float) for each in (region, sky))
    sky_total, scale = _over(cube, sky, mean=False), 1 / area if is_mean else 1

    def variance() -> Floats:
        """The two regions share noise if they are near, which the variance of their sum shows."""
        share = area / sky_area
        typical = np.median(np.r_[share[np.isfinite(share)], 1])
        box, weights = _together(cube, (region, 1), (sky, typical))
        both = collapse(cube[(slice(None), *box)], (1, 2), mean=False, weights=weights)
        own, of_sky = spectrum.read_variance() / scale**2, sky_total.read_variance()
        twice_shared = (both.read_variance() - own - typical**2 * of_sky) / typical
        return np.asarray(np.maximum(own + share**2 * of_sky - share * twice_shared, 0) * scale**2)

    values = spectrum.data - sky_total.data / sky_area * area * scale
    return spectrum.derive(
        values.astype(spectrum.dtype), variance=variance if cube.has_variance else None
    )


def _together(cube: Array, *terms: tuple[Region, float]) -> tuple[tuple[slice, ...], Floats]:
    """Return the box around some regions, and the sum of their weights times their factors."""
    boxes, shares = zip(*(region.footprint(cube) for region, _ in terms), strict=True)
    low = np.min([[side.start for side in box] for box in boxes], axis=0)
    high = np.max([[side.stop for side in box] for box in boxes], axis=0)
    weights = np.zeros(high - low)
    for box, each, (_, factor) in zip(boxes, shares, terms, strict=True):
        within = (slice(s.start - at, s.stop - at) for s, at in zip(box, low, strict=True))
        weights[tuple(within)] += factor * each
    return tuple(map(slice, low, high)), weights
