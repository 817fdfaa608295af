"""One flux for a whole source."""

from typing import Annotated, NamedTuple

import numpy as np

from aflakpy import AflakError, Array, Axes, Cube, aligned, node, warn
from aflakpy_nodes.astro.fitting.nodes import fit_lines
from aflakpy_nodes.astro.lines.isolating import isolate_line
from aflakpy_nodes.astro.lines.line_maps import moments
from aflakpy_nodes.astro.redshift.nodes import Known, find_redshift
from aflakpy_nodes.astro.spatial.apertures import aperture_flux, region_spectrum
from aflakpy_nodes.astro.spectra.band_ends import is_radio
from aflakpy_nodes.astro.spectra.channels import axis_of


class Total(NamedTuple):
    flux: Annotated[Array, Axes(0)]
    spectrum: Annotated[Array, Axes(1, spectral=True)]


@node("astro.total_flux", version=1, title="Total line flux", measures=True)
def total_flux(cube: Cube, line: str = "", *, redshift: Known = None) -> Total:
    """Measure the flux of one line over a whole field.

    In optical and infrared data, the fluxes of Fit lines are summed where it detects the line, and
    one more fit is made to the sum of all other spaxels. A radio line need not be Gaussian, so
    there the moment 0 of the signal is summed, after any continuum is taken off.

    Parameters
    ----------
    cube
        The data.
    line
        A name, or a rest wavelength or frequency. By default H-alpha, or a radio cube's own line.
    redshift
        Of the source. Leave it empty to have it found.

    Returns
    -------
    flux
        With the error from the noise, which leaves out that of the stars' absorption.
    spectrum
        The sum of the field.
    """
    if is_radio(axis_of(cube)):
        signal = isolate_line(cube, line, redshift=redshift or 0.0).line
        flux = aperture_flux(moments(signal, min_snr=3.0).moment0)
    else:
        try:
            redshift = find_redshift(cube, redshift).redshift
        except AflakError:
            warn('No redshift was found, so the line is sought near rest. If not, set "redshift".')
        flux = _fitted(cube, line.strip() or "H-alpha", redshift)
    if np.isnan(flux.data):
        raise AflakError(f"{line.strip() or 'The line'} was not detected, or could not be fitted.")
    return Total(flux.labelled("Line flux"), region_spectrum(cube))


def _fitted(cube: Array, line: str, redshift: float | None) -> Array:
    """Rotation spoils one fit to the whole field, and noise biases a fit to each faint spaxel."""
    fit = fit_lines(cube, line, redshift=redshift)
    is_good = Array.of(fit.flags.data == 0)
    parts = [aperture_flux(_where(fit.flux, is_good, 1))]
    others = region_spectrum(_where(cube, is_good, 0))
    if np.isfinite(others.data).any():
        zero = fit.velocity.card("Z_ZERO")
        parts.append(fit_lines(others, line, redshift=float(zero or 0)).flux.to(parts[0].unit))
    known = [part for part in parts if np.isfinite(part.data)] or parts
    variance = sum(part.read_variance() for part in known)
    return parts[0].derive(sum(part.data for part in known), variance=variance)


def _where(data: Array, chosen: Array, wanted: int) -> Array:
    read = aligned(chosen, data)
    return data.computed(
        lambda index: np.where(read(index) == wanted, data.read(index), np.nan),
        data.read_variance if data.has_variance else None,
    )
