"""Spectra of parts of a cube."""

from typing import Literal

import astropy.units as u
import numpy as np

from aflakpy import AflakError, Cube, Region, Spectrum, collapse, node

_WHOLE_FIELD = Region()


@node("astro.region_spectrum", version=1)
def region_spectrum(
    cube: Cube, region: Region = _WHOLE_FIELD, *, statistic: Literal["sum", "mean"] = "sum"
) -> Spectrum:
    """Sum or average the spaxels in a region, channel by channel.

    A spaxel on the edge counts by the exact share of it that is inside. Invalid pixels are left
    out. A sum of values per pixel is no longer per pixel, and a sum in Jy/beam becomes Jy.

    Parameters
    ----------
    cube
        The data.
    region
        A shape in pixels, such as circle(20, 31, 4), or all for the whole field.
    statistic
        The mean is the steadier where the number of valid spaxels varies with the channel.

    Returns
    -------
    result
        The spectrum; NaN in a channel where no spaxel is valid.
    """
    weights = None
    if region.shapes:
        weights = region.weights((cube.shape[1], cube.shape[2]))
        rows, columns = np.flatnonzero(weights.any(axis=1)), np.flatnonzero(weights.any(axis=0))
        if not len(rows):
            size = f"{cube.shape[2]} x {cube.shape[1]} pixels"
            raise AflakError(f"The region {str(region)[:80]} covers none of the field of {size}.")
        box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        cube, weights = cube[(slice(None), *box)], weights[box]
    spectrum = collapse(cube, (1, 2), mean=statistic == "mean", weights=weights)
    return spectrum if statistic == "mean" else _as_total(spectrum, cube)


def _as_total(spectrum: Spectrum, cube: Cube) -> Spectrum:
    powers = dict(zip(spectrum.unit.bases, spectrum.unit.powers, strict=True))
    if powers.get(u.pix) == -1:
        return spectrum.scaled(1.0, spectrum.unit * u.pix)
    if powers.get(u.beam) == -1 and cube.beam and cube.sky:
        beams_per_pixel = cube.sky.pixel_area / cube.beam.area
        return spectrum.scaled(beams_per_pixel, spectrum.unit * u.beam)
    return spectrum
