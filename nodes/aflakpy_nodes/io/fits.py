"""FITS files and CASA images."""

from dataclasses import replace
from typing import Annotated, Literal

import aflakpy
from aflakpy import (
    CASA_SUFFIXES,
    FITS_SUFFIXES,
    Array,
    InputFile,
    LinearAxis,
    Range,
    Suggestions,
    list_fits,
    load_sample,
    node,
    open_fits,
    parse_unit,
    pixelwise,
    reader,
    warn,
)
from aflakpy_nodes.io.exploring import explorer_of
from aflakpy_nodes.io.noise import has_no_errors, scatter_to_error

# Smoothed or structured data are off by a few times; a mislabelled variance, by far more.
_BELIEVABLE = 100.0


def _hdus_of(file: InputFile) -> dict[str, str]:
    return {} if file.sample or file.path.is_dir() else list_fits(file.path)


@reader(*FITS_SUFFIXES, *CASA_SUFFIXES, explore=explorer_of, signature=b"SIMPLE  =")
@node("io.read_fits", version=2, title="Read FITS")
def read_fits(
    file: InputFile,
    *,
    hdu: Annotated[str, Suggestions(_hdus_of)] = "",
    spectrum: Annotated[int, Range(0)] | None = None,
    use_mask: bool = True,
    uncertainty: Literal["auto", "none", "variance", "sigma", "inverse variance"] = "auto",
    unit: str = "",
    spectral_unit: str = "",
    as_cube: bool = False,
) -> Array:
    """Open a spectrum, an image or a cube.

    Finds the science data, its mask and its uncertainty by itself. Flagged pixels become NaN.
    Pixels are read only as they are needed, so the size of the file does not matter.

    Parameters
    ----------
    file
        A FITS file, which may be compressed, the folder of a CASA image, or sample:NAME for
        synthetic data.
    hdu
        The HDU to read, in place of the one found: its name, its number, or its name and version,
        as in SCI,2. Brackets pick a column of a table or a plane, as in 1[SKY] and 0[3]. Of a list,
        such as FLUX, SCI, the first that the file has is read.
    spectrum
        Which to read of several spectra or orders in rows, counted from 0.
    use_mask
        Whether to blank the pixels that the file's mask condemns.
    uncertainty
        What the uncertainty extension holds. With auto its name decides, and it is left unused
        if it is wildly at odds with the scatter of the data.
    unit
        The unit of the data, in place of the header's.
    spectral_unit
        The unit of the spectral axis, in place of the header's.
    as_cube
        Take Stokes I from several polarisations, and keep a spectral axis of one channel.

    Returns
    -------
    result
        The data. A cube is ordered [channel, y, x].
    """
    if file.sample is not None:
        array = load_sample(file.sample, Array)
        return replace(array, noise=array.noise.named(file.sample, array.shape))
    if file.path.is_dir():
        array = aflakpy.open_casa(file.path, use_mask=use_mask, keep_channel=as_cube)
        array = replace(array, unit=parse_unit(unit)) if unit else array
    else:
        array = open_fits(
            file.path,
            hdu=hdu,
            spectrum=spectrum,
            use_mask=use_mask,
            use_uncertainty=uncertainty != "none",
            uncertainty=None if uncertainty in ("auto", "none") else uncertainty,
            unit=unit,
            spectral_unit=spectral_unit,
            keep_channel=as_cube,
        )
    if as_cube and array.ndim == 4 and getattr(array.axes[0], "name", "") == "STOKES":
        array = _total_intensity(array, file.path.name)
    if uncertainty == "auto" and has_no_errors(array):
        warn(f"The uncertainty in {file.path.name} is not used: it is 0 everywhere.")
        return array.without_variance()
    ratio = scatter_to_error(array) if uncertainty == "auto" else None
    if ratio is not None and not 1 / _BELIEVABLE < ratio < _BELIEVABLE:
        warn(
            f"The uncertainty in {file.path.name} is not used: the data scatter by {ratio:.1g} "
            'times as much. If it is a variance, set "uncertainty" on the node that reads it.'
        )
        return array.without_variance()
    return array


def _total_intensity(array: Array, name: str) -> Array:
    """Return Stokes I, which is the mean of two parallel hands, or else the first plane."""
    axis = array.axes[0]
    assert isinstance(axis, LinearAxis)
    planes = {stokes: array[n] for n, stokes in enumerate(axis.stokes(range(array.shape[0])))}
    if "I" in planes:
        return planes["I"]
    for one, other in ("RR", "LL"), ("XX", "YY"):
        if one in planes and other in planes:
            mean = pixelwise(
                lambda a, b: (a + b) / 2,
                planes[one],
                planes[other],
                variance=lambda _, variances: (variances[0] + variances[1]) / 4,
            )
            return mean.with_card("STOKES", "I")
    warn(f"{name} has no total intensity, so its first plane, {next(iter(planes))}, is used.")
    return array[0]
