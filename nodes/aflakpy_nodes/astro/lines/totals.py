"""One flux for a whole source."""

from typing import Annotated, NamedTuple

import numpy as np

from aflakpy import AflakError, Array, Axes, Cube, node, warn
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


@node("astro.total_flux", version=1, title="Total line flux")
def total_flux(cube: Cube, line: str = "", *, redshift: Known = None) -> Total:
    """Measure the flux of one line over a whole field.

    In optical and infrared data, Fit lines is run on the field's spectrum. A radio line need not be
    Gaussian, so there the moment 0 of the signal is summed, after any continuum is taken off.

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
        With its error.
    spectrum
        The sum of the field.
    """
    spectrum = region_spectrum(cube)
    if is_radio(axis_of(cube)):
        signal = isolate_line(cube, line, redshift=redshift or 0.0).line
        flux = aperture_flux(moments(signal, min_snr=3.0).moment0)
    else:
        try:
            redshift = find_redshift(cube, redshift).redshift
        except AflakError:
            warn('No redshift was found, so the line is sought near rest. If not, set "redshift".')
        flux = fit_lines(spectrum, line.strip() or "H-alpha", redshift=redshift).flux
    if np.isnan(flux.data):
        raise AflakError(f"{line.strip() or 'The line'} was not detected, or could not be fitted.")
    return Total(flux.labelled("Line flux"), spectrum)
