"""Moves spectra from one standard of rest to another."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from aflakpy import AflakError, Array, AxesOf, in_frame, node
from aflakpy_nodes.astro.spatial.grids import angles
from aflakpy_nodes.astro.spectra.channels import with_axis

Frame = Literal[
    "LSRK", "BARYCENT", "HELIOCEN", "LSRD", "GALACTOC", "LOCALGRP", "CMBDIPOL", "GEOCENTR",
    "TOPOCENT",
]  # fmt: skip


@node("astro.convert_frame", version=1, title="Convert spectral frame")
def convert_frame(
    data: Array,
    *,
    to: Frame = "LSRK",
    source: Literal["as it is", Frame] = "as it is",
    towards: str = "",
) -> Annotated[Array, AxesOf("data")]:
    """Shift a spectral axis, or a map of velocity, to another standard of rest.

    Spectra are not resampled. TOPOCENT and GEOCENTR need the header's date. The standards of rest
    are those of Greisen et al. (2006).

    Parameters
    ----------
    data
        A spectrum, a cube, or a map of a line's position.
    to
        The frame wanted, as FITS names it.
    source
        The frame that the data are in, where the header is wrong or silent.
    towards
        Right ascension and declination in ICRS, such as 150.01, 2.5 or 10:00:02, +02:30:00. By
        default, the middle of the field, or else the header's RA and DEC.

    Returns
    -------
    result
        The same data in that frame.
    """
    if source != "as it is" and data.spectral:
        data = with_axis(data, replace(data.spectral, frame=source))
    elif source != "as it is":
        data = data.with_card("SPECSYS", source)
    return in_frame(data, to, _place(towards) if towards.strip() else None)


def _place(text: str) -> Any:
    from astropy.coordinates import SkyCoord

    ra, dec = angles(text, in_hours=(True, False))
    if abs(dec) > 90:
        raise AflakError(f"{dec:g} degrees is no declination.")
    return SkyCoord(ra, dec, unit="deg")
