"""Says what a spectrograph's resolution is."""

from typing import Annotated

import astropy.units as u
import numpy as np
from astropy.units import Quantity

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Spectra,
    node,
    resolving_powers,
    with_resolving_powers,
)
from aflakpy_nodes.astro.spectra.channels import C_KMS, axis_of

_KNOTS = 16
_WIDEST = 0.02  # of the wavelength


@node("astro.set_resolution", version=1)
def set_resolution(
    data: Spectra, resolution: Quantity | None = None
) -> Annotated[Array, AxesOf("data")]:
    """Say how wide the instrument makes a line, where the file is wrong or silent.

    The fits of lines and of stars take that width off their dispersions.

    Parameters
    ----------
    data
        A spectrum or a cube.
    resolution
        The FWHM, in Angstrom or in km/s. Leave it empty to keep what the file gives.

    Returns
    -------
    result
        The same pixels.
    """
    if resolution is None:
        return data
    resolution, axis = Quantity(resolution), axis_of(data)
    if not (resolution.value > 0 and resolution.unit.is_equivalent((u.one, u.m, u.km / u.s))):
        raise AflakError(
            f'"resolution" is a FWHM, as in 2.65 Angstrom or 150 km/s, not {resolution}.'
        )
    low, high = np.sort(axis.convert(axis.centres[[0, -1]], axis.unit, u.Angstrom))
    angstrom = np.geomspace(low, high, _KNOTS)
    if resolution.unit.is_equivalent(u.km / u.s):
        return with_resolving_powers(
            data, angstrom, 0 * angstrom + C_KMS / resolution.to_value(u.km / u.s)
        )
    fwhm = resolution.value if resolution.unit == u.one else resolution.to_value(u.Angstrom)
    if fwhm > _WIDEST * low:
        raise AflakError(
            f'"resolution" is a FWHM in Angstrom, and {fwhm:g} is too wide for lines to show. '
            f"For a resolving power of {fwhm:g}, give {C_KMS / fwhm:.0f} km/s."
        )
    return with_resolving_powers(data, angstrom, angstrom / fwhm)


def with_resolution_at_rest(data: Array, redshift: float) -> Array:
    """Move any resolving powers to rest, so that each stays with the channels that have it."""
    angstrom, powers = resolving_powers(data)
    return with_resolving_powers(data, angstrom / (1 + redshift), powers) if len(powers) else data
