"""Measures a line from images of three bands: one on the line and one on each side of it."""

from typing import Annotated, NamedTuple

import numpy as np
from astropy.units import Quantity
from numpy.typing import ArrayLike

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Band,
    Cube,
    Floats,
    Image,
    Map,
    blocks,
    brightness,
    collapse,
    is_logarithmic,
    matched,
    node,
    warn,
)
from aflakpy_nodes.astro.spectra.channels import axis_of, check_beams


class BandMean(NamedTuple):
    image: Map
    centre: Quantity
    width: Quantity


@node("astro.band_mean", version=1)
def band_mean(cube: Cube, band: Band) -> BandMean:
    """Average a cube over a band.

    Invalid pixels are left out of the mean.

    Parameters
    ----------
    cube
        The data.
    band
        Channels, as 3133:3153, or a range with its unit, as 6755:6775 Angstrom.

    Returns
    -------
    image
        The mean of each spaxel; NaN where no channel is valid.
    centre
        The mean position of the band's channels.
    width
        The total width of the band's channels, in the unit of the spectral axis.
    """
    channels = band.channels(axis_of(cube))
    check_beams(axis := axis_of(cube).sliced(channels))
    centre, width = axis.centres.mean(), np.abs(axis.steps).sum()
    part = cube[channels.start : channels.stop]
    if (even := brightness.in_one_beam(part)) is part:
        image = collapse(cube, (0,), mean=True, planes=channels)
    else:
        image = collapse(even, (0,), mean=True)
    return BandMean(image, Quantity(centre, axis.unit), Quantity(width, axis.unit))


@node("astro.interpolate_continuum", version=1, measures=True)
def interpolate_continuum(
    blue: Image, blue_centre: Quantity, red: Image, red_centre: Quantity, centre: Quantity
) -> Annotated[Array, AxesOf("blue")]:
    """Estimate the continuum under a line from a band on each side.

    The continuum is the straight line through the two bands' means, at their centres.

    Parameters
    ----------
    blue, red
        The mean of a side band.
    blue_centre, red_centre
        Where that band lies.
    centre
        Where to evaluate the continuum: the centre of the line's band.

    Returns
    -------
    result
        The continuum; NaN where either side band is.
    """
    scale = _conversion(red, blue, "red", "blue")
    start, end, at = (float(q.to_value(centre.unit)) for q in (blue_centre, red_centre, centre))
    if start == end:
        raise AflakError(
            "The two side bands have the same centre. Put one on each side of the line."
        )
    share = (at - start) / (end - start)
    if not 0 <= share <= 1:
        warn("Both side bands lie on one side of the line, so the continuum is extrapolated.")
    of_blue, of_red = 1 - share, share * scale

    def values(index: blocks.Slices) -> ArrayLike:
        first, last = (side.read(index).astype(np.float64) for side in (blue, red))
        return of_blue * first + of_red * last

    def variance(index: blocks.Slices) -> Floats:
        return of_blue**2 * blue.read_variance(index) + of_red**2 * red.read_variance(index)

    known = variance if blue.has_variance and red.has_variance else None
    return blue.computed(values, known, noise=blue.noise.meeting(red.noise)).labelled("Continuum")


@node("astro.equivalent_width", version=1, measures=True)
def equivalent_width(
    line: Image, continuum: Image, width: Quantity
) -> Annotated[Array, AxesOf("line")]:
    """Compute the equivalent width, (1 - line / continuum) x width.

    Absorption is positive and emission is negative. The uncertainty takes the line and the
    continuum as independent, which they are unless their bands overlap. The recipe is that of the
    original aflak (Boussejra et al.).

    Parameters
    ----------
    line
        The mean of the band that holds the line.
    continuum
        The continuum at that band's centre.
    width
        The width of that band.

    Returns
    -------
    result
        The equivalent width, in the unit of `width`; NaN where the continuum is not positive.
    """
    scale = _conversion(line, continuum, "line", "continuum")
    span = float(width.value)

    def ratio_and_level(index: blocks.Slices) -> tuple[Floats, Floats]:
        level = continuum.read(index).astype(np.float64)
        level[level <= 0] = np.nan
        return line.read(index) / level * scale, level

    def variance(index: blocks.Slices) -> Floats:
        of_line, of_level = line.read_variance(index), continuum.read_variance(index)
        ratio, level = ratio_and_level(index)
        return (span / level) ** 2 * (scale**2 * of_line + ratio**2 * of_level)

    result = line.computed(
        lambda index: (1 - ratio_and_level(index)[0]) * span,
        variance if line.has_variance and continuum.has_variance else None,
        unit=width.unit,
        noise=line.noise.meeting(continuum.noise),
    )
    return result.labelled("Equivalent width")


def _conversion(image: Array, other: Array, name: str, other_name: str) -> float:
    """Return the factor that puts `image` in the unit of `other`, whose grid and beam it needs."""
    if image.shape != other.shape:
        raise AflakError(f'"{name}" has shape {image.shape}, but "{other_name}" has {other.shape}.')
    matched(image, other, keep_unit=True)
    if image.unit == other.unit:
        return 1.0
    if is_logarithmic(image.unit, other.unit) or not image.unit.is_equivalent(other.unit):
        raise AflakError(f'"{name}" is in "{image.unit}", but "{other_name}" is in "{other.unit}".')
    return float(image.unit.to(other.unit))
