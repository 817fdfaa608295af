"""Gaussian fits to every spectrum."""

from typing import Annotated, NamedTuple

import numpy as np

from aflakpy import (
    AflakError,
    Array,
    AxesFrom,
    AxesOf,
    Band,
    Floats,
    Range,
    Spectra,
    Unit,
    node,
)
from aflakpy_nodes.astro.fitting.layout import rising
from aflakpy_nodes.astro.fitting.line_model import (
    NARROWEST,
    Component,
    background_basis,
    line_model,
)
from aflakpy_nodes.astro.fitting.solving import solve
from aflakpy_nodes.astro.fitting.stars import absorbed, dips_under
from aflakpy_nodes.astro.fitting.tied import (
    checked_fluxes,
    first_group,
    kinematics,
    lay_out,
    line_stack,
)
from aflakpy_nodes.astro.redshift.nodes import Known
from aflakpy_nodes.astro.spectra.channels import (
    ALL_CHANNELS,
    PerSpectrum,
    axis_of,
)

Degree = Annotated[int, Range(-1, 5)]
Speed = Annotated[float, Range(1e-3, 50_000), Unit("km/s")]
NotNegative = Annotated[float, Range(min=0)]
Instrument = Annotated[NotNegative, Unit("km/s")] | None
Absorption = Annotated[float, Range(0, 10), Unit("Angstrom")] | None


class LineFit(NamedTuple):
    flux: PerSpectrum
    velocity: PerSpectrum
    dispersion: PerSpectrum
    fluxes: Annotated[Array, AxesOf("data", drop_first=1, add_first=1)]
    chi_square: PerSpectrum
    flags: PerSpectrum
    model: Annotated[Array, AxesOf("data")]


def _axes_of_maps(count: int) -> AxesOf:
    """Several Gaussians give a stack, with a map for each."""
    return AxesOf("data", drop_first=1, add_first=count > 1)


class GaussianFit(NamedTuple):
    flux: Annotated[Array, AxesFrom("count", _axes_of_maps)]
    centre: Annotated[Array, AxesFrom("count", _axes_of_maps)]
    sigma: Annotated[Array, AxesFrom("count", _axes_of_maps)]
    chi_square: PerSpectrum
    flags: PerSpectrum
    model: Annotated[Array, AxesOf("data")]


@node("astro.fit_lines", version=2, measures=True)
def fit_lines(
    data: Spectra,
    lines: str = "H-alpha, [N II]",
    *,
    redshift: Known = None,
    max_velocity: Speed = 600.0,
    margin: Speed = 1800.0,
    degree: Degree | None = None,
    instrument: Instrument = None,
    absorption: Absorption = None,
    min_snr: NotNegative = 3.0,
) -> LineFit:
    """Fit emission lines that share one velocity and one width, on a local continuum.

    Strong lines nearby are fitted too, and so is the stars' absorption under the Balmer lines.
    Channels are weighted by their errors. Data without any are weighted alike, and the errors of
    the fit then come from its residuals.

    Parameters
    ----------
    data
        A spectrum or a cube, in air or vacuum, frequency or velocity.
    lines
        Names or rest values, parted by commas. [N II] and [O III] stand for their doublets, at
        fixed ratios, and give the flux of the stronger line. [O II] gives its doublet's total, and
        [S II] each of its two lines.
    redshift
        Of the source, from which velocities are counted. If the data show it to be up to 3000
        km/s off, the lines are sought where they are. By default it is 0, unless the data show
        that they are further off than that.
    max_velocity
        The greatest velocity, and the greatest dispersion, in km/s.
    margin
        The channels within this many km/s of a line are fitted. Each run of them has its own
        continuum.
    degree
        Of the continuum; -1 for none. By default 1, or none if the stars have been taken out.
    instrument
        The instrument's dispersion in km/s, which is taken off in quadrature. By default, what the
        file or its instrument gives, if anything.
    absorption
        The equivalent width of the stars' Balmer lines, in Angstrom at rest, as a fixed dip with a
        dispersion of 350 km/s; 0 for none. By default it is measured, unless the stars have
        been taken out already.
    min_snr
        The signal to noise that some line must reach for the velocity and the dispersion to be
        given.

    Returns
    -------
    flux
        Of the first line; NaN where the fit failed, was rejected or settled on a deeper dip.
    velocity
        In km/s; NaN wherever a flag is set.
    dispersion
        Likewise. It is labelled intrinsic if the instrument's was taken off, and is then NaN where
        the line is unresolved.
    fluxes
        Of every line, along a new first axis that names them.
    chi_square
        Per degree of freedom.
    flags
        The sum of 1 for too few channels, 2 for no convergence, 4 for a limit reached, 8 for no
        line detected, and 16 for a fit that the data reject.
    model
        The fit, on the channels that were fitted.
    """
    layout = lay_out(data, lines, redshift, max_velocity, margin, degree, instrument)
    fit = absorbed(layout, dips_under(layout, data, absorption)).solved(data, layout.runs)
    found = first_group(fit, layout, min_snr)
    every = line_stack(fit, layout, found.fluxes, found.flux_variances)
    return LineFit(
        every[0], *kinematics(fit, layout, found), every, *fit.quality(found.flags), fit.best_fit()
    )


@node("astro.fit_gaussians", version=2, title="Fit Gaussians", measures=True)
def fit_gaussians(
    data: Spectra,
    band: Band = ALL_CHANNELS,
    *,
    count: Annotated[int, Range(1, 6)] = 1,
    degree: Degree = 0,
    absorption: bool = False,
    min_snr: NotNegative = 3.0,
) -> GaussianFit:
    """Fit one or more free Gaussians on a polynomial. No first guess is needed.

    Channels are weighted by their errors. Data without any are weighted alike, and the errors of
    the fit then come from its residuals. With several Gaussians, the first three results are stacks
    of maps, in order of centre.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        The channels to fit.
    count
        How many Gaussians.
    degree
        Of the continuum; -1 for none.
    absorption
        Whether to look for dips instead of peaks.
    min_snr
        The signal to noise that a Gaussian must reach for its centre and width to be given.

    Returns
    -------
    flux
        The area; NaN where the fit failed or was rejected.
    centre, sigma
        In the unit of the spectral axis; NaN wherever a flag is set.
    chi_square
        Per degree of freedom.
    flags
        The sum of 1 for too few channels, 2 for no convergence, 4 for a limit reached, 8 for no
        line detected, and 16 for a fit that the data reject.
    model
        The fit, on the channels that were fitted.
    """
    axis = axis_of(data)
    runs = rising([band.channels(axis)], axis)
    x, basis = axis.centres[np.array(runs[0])], background_basis(runs, degree)
    if len(x) <= (size := basis.shape[1] + 3 * count):
        raise AflakError(
            f"{size} parameters cannot be fitted to the {len(x)} channels of the band {band}."
        )
    half, narrowest = (x[-1] - x[0]) / 2, NARROWEST * np.diff(x).min()
    gaussians = [Component(x[0] + half, 1, 1, n, n) for n in range(count)]
    model = line_model(
        x, basis, gaussians, (-half, half), (narrowest, half), sign=1 - 2 * absorption
    )
    fit = solve(data, runs, model)

    fluxes, flux_variances, flags = checked_fluxes(fit, min_snr, count)
    is_seen = (flags == 0) & ~(model.sign * fluxes < min_snr * np.sqrt(flux_variances))
    positions, widths = np.s_[fit.first_moving :: 2], np.s_[fit.first_moving + 1 :: 2]
    order = np.argsort(np.where(is_seen, fit.parameters[positions], np.inf), axis=0, kind="stable")

    def in_order(*each: Floats) -> list[Floats]:
        return [np.take_along_axis(values, order, axis=0) for values in each]

    def as_stack(values: Floats, variances: Floats, name: str) -> Array:
        values, variances = in_order(np.where(is_seen, values, np.nan), variances)
        return fit.as_map(values, axis.unit, name, variances)

    centres = x[0] + half + fit.parameters[positions]
    areas, spreads, places = in_order(fluxes, flux_variances, centres)
    stacks = (
        fit.as_fluxes(areas, spreads, places),
        as_stack(centres, fit.variances[positions], axis.name),
        as_stack(fit.parameters[widths], fit.variances[widths], "Sigma"),
    )
    flux, centre, sigma = (stack[0] if count == 1 else stack for stack in stacks)
    return GaussianFit(flux, centre, sigma, *fit.quality(flags), fit.best_fit())
