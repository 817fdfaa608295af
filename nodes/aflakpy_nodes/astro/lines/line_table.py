"""The flux of every line of one spectrum, as a row of a table."""

import re
from typing import Annotated, NamedTuple

import astropy.units as u
import numpy as np

from aflakpy import AflakError, Array, Axes, Band, Range, Spectrum, Table, gathered, node, warn
from aflakpy_nodes.astro.fitting.whole_fluxes import fitted_fluxes
from aflakpy_nodes.astro.lines.named_lines import multiplets
from aflakpy_nodes.astro.lines.summing import summed_flux
from aflakpy_nodes.astro.redshift.brightest import brightest_line
from aflakpy_nodes.astro.redshift.field import vacuum_angstrom
from aflakpy_nodes.astro.spectra.channels import axis_of, in_ergs


class Measured(NamedTuple):
    row: Table
    model: Annotated[Array, Axes(1, spectral=True)]


@node("astro.measure_lines", version=1, measures=True)
def measure_lines(
    spectrum: Spectrum,
    lines: str = "",
    band: Band | None = None,
    *,
    redshift: Annotated[float, Range(-0.1, 30)] = 0.0,
) -> Measured:
    """Measure the whole flux of each line in the spectrum of an aperture, however faint.

    Named lines are fitted as by Fit lines, with a second component where rotation, wings or a
    nucleus call for one. Faint lines take the profile of the strongest. If none shows, they are
    measured at the redshift, so that the flux is near 0 and has an error.

    With no line named, and in radio data, one line is summed over its channels instead.

    Parameters
    ----------
    spectrum
        Such as that of a region.
    lines
        As for Fit lines. In radio data, the line that velocities refer to, if the header has none.
    band
        The channels to sum, to which any signal beside them is added. By default, those of the
        brightest line.
    redshift
        Of the source.

    Returns
    -------
    row
        Such as Halpha_flux and Halpha_flux_error for each line, and then the redshift of the lines
        if they show. A sum has flux, flux_error and the band that was summed. Jy on a wavelength
        axis give 1e-17 erg/s/cm2.
    model
        The fit, or the continuum under the sum.
    """
    if not np.any(np.nan_to_num(spectrum.data)):
        raise AflakError("The spectrum is blank.")
    spectrum = _with_usable_errors(spectrum)
    if not lines.strip() or vacuum_angstrom(spectrum) is None:
        band = brightest_line(spectrum, band, 0).band
        flux, used, continuum = summed_flux(spectrum, band, lines.strip(), redshift)
        return Measured(
            gathered([("flux", [in_ergs(flux, spectrum)]), ("band", [used])]), continuum
        )
    wanted = multiplets(lines, in_air=axis_of(spectrum).kind == "AWAV")
    fluxes, seen_at, model = fitted_fluxes(spectrum, wanted, redshift)
    cells = [
        (f"{_word(line.name)}_flux", [in_ergs(flux, spectrum)])
        for line, flux in zip(wanted, fluxes, strict=True)
    ]
    return Measured(gathered([*cells, ("redshift", [seen_at * u.one])]), model)


def _with_usable_errors(spectrum: Array) -> Array:
    """One spaxel that has values and no errors leaves a whole aperture's sum with none."""
    if not spectrum.has_variance:
        return spectrum
    if np.mean(spectrum.read_variance()[np.nan_to_num(spectrum.data) != 0] > 0) > 0.5:
        return spectrum
    warn("Most channels have no error, so errors are taken from the spectrum's own scatter.")
    return spectrum.without_variance()


def _word(name: str) -> str:
    """Return a line's name as one word, which FITS and formulas take: NII6583, or H2_1_0_S1."""
    return re.sub(r"\W", "", re.sub(r"(?<=\d)[-. ](?=\w)", "_", name))
