"""Gaussian fits to every spectrum."""

from typing import Annotated, NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    LINES,
    AflakError,
    Array,
    AxesFrom,
    AxesOf,
    Band,
    Floats,
    Range,
    Spectra,
    SpectralAxis,
    Unit,
    node,
)
from aflakpy_nodes.astro.fitting.line_model import (
    NARROWEST,
    NOT_CONVERGED,
    NOT_DETECTED,
    TOO_FEW_CHANNELS,
    LineModel,
    background_basis,
    limits,
)
from aflakpy_nodes.astro.fitting.solving import Solution, solve
from aflakpy_nodes.astro.lines.named_lines import multiplets
from aflakpy_nodes.astro.spectra.channels import ALL_CHANNELS, C_KMS, PerSpectrum, axis_of

Degree = Annotated[int, Range(-1, 5)]
Speed = Annotated[float, Range(1e-3, 50_000)]
NotNegative = Annotated[float, Range(min=0)]

_KMS = u.km / u.s
_MOST_LINES = 12
_BALMER = [LINES[f"H-{name}"] for name in ("alpha", "beta", "gamma", "delta")]
_STELLAR_WIDTH = 350.0  # km/s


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


@node("astro.fit_lines", version=1)
def fit_lines(
    data: Spectra,
    lines: str = "H-alpha, [N II]",
    *,
    redshift: Annotated[float, Range(-0.1, 30)] = 0.0,
    max_velocity: Annotated[Speed, Unit("km/s")] = 600.0,
    margin: Annotated[Speed, Unit("km/s")] = 1800.0,
    degree: Degree = 1,
    instrument: Annotated[NotNegative, Unit("km/s")] = 0.0,
    absorption: Annotated[float, Range(0, 10), Unit("Angstrom")] = 0.0,
    min_snr: NotNegative = 3.0,
) -> LineFit:
    """Fit emission lines that share one velocity and one width, on a local continuum.

    Channels are weighted by their errors. Data without any are weighted alike, and the errors of
    the fit then come from its residuals. Balmer fluxes on a stellar continuum come out low
    unless its absorption is given.

    Parameters
    ----------
    data
        A spectrum or a cube, in air or vacuum, frequency or velocity.
    lines
        Names or rest values, parted by commas. [N II] and [O III] stand for their doublets, at
        fixed ratios, and give the flux of the stronger line.
    redshift
        Of the source, from which velocities are counted.
    max_velocity
        The greatest velocity, and the greatest dispersion, in km/s.
    margin
        The channels within this many km/s of a line are fitted. Each run of them has its own
        continuum.
    degree
        Of the continuum; -1 for none.
    instrument
        The instrument's dispersion in km/s, which is taken off in quadrature.
    absorption
        The equivalent width of the stars' Balmer lines, in Angstrom at rest; about 2 is common.
        Each is a fixed dip in the continuum, at the source's redshift and with a dispersion of 350
        km/s.
    min_snr
        The signal to noise that some line must reach for the velocity and the dispersion to be
        given.

    Returns
    -------
    flux
        Of the first line; NaN where the fit failed.
    velocity, dispersion
        In km/s; NaN wherever a flag is set.
    fluxes
        Of every line, along a new first axis.
    chi_square
        Per degree of freedom.
    flags
        The sum of 1 for too few channels, 2 for no convergence, 4 for a limit reached, and 8 for no
        line detected.
    model
        The fit, on the channels that were fitted.
    """
    axis = axis_of(data)
    groups = multiplets(lines, in_air=axis.kind == "AWAV")
    if len(groups) > _MOST_LINES:
        raise AflakError(f"{_MOST_LINES} lines can be fitted at once, not {len(groups)}.")
    members = [(rest, ratio, n) for n, group in enumerate(groups) for rest, ratio in group.items()]
    rest, ratio, flux = (np.array(column) for column in zip(*members, strict=True))
    origin, slower, faster = (
        axis.locate(rest * (1 + redshift) * (1 + v / C_KMS)) for v in (0, -1, 1)
    )
    pace = (faster - slower) / 2
    low, high = axis.edges(range(data.shape[0]))
    leading = (x for x, share in zip(origin, ratio, strict=True) if share == 1)
    if outside := [x for x in leading if not low < x < high]:
        raise AflakError(
            f"At redshift {redshift:g}, a line falls at {outside[0]:.7g} {axis.unit}, outside "
            f"the data, which have {axis.describe()}."
        )
    is_near = (np.abs(axis.centres[:, None] - origin) <= margin * np.abs(pace)).any(axis=1)
    runs = _rising(
        [range(*ends) for ends in np.flatnonzero(np.diff(np.r_[0, is_near, 0])).reshape(-1, 2)],
        axis,
    )
    basis = background_basis(runs, degree)
    narrowest = NARROWEST * min(
        abs(axis.steps[axis.nearest(x)] / p) for x, p in zip(origin, pace, strict=True)
    )
    if narrowest >= max_velocity or is_near.sum() <= basis.shape[1] + len(groups) + 2:
        raise AflakError(
            'The channels are too wide for this fit. Raise "margin" and "max_velocity".'
        )
    bounds = limits(
        basis.shape[1] + len(groups), 1, (-max_velocity, max_velocity), (narrowest, max_velocity)
    )
    x = axis.centres[np.concatenate(runs)]
    for angstrom, centre, per_speed in zip(rest, origin, pace, strict=True):
        if angstrom in _BALMER:
            depth = absorption / (angstrom * _STELLAR_WIDTH / C_KMS * np.sqrt(2 * np.pi))
            dip = depth * np.exp(-0.5 * ((x - centre) / (per_speed * _STELLAR_WIDTH)) ** 2)
            basis *= 1 - dip[:, None]
    model = LineModel(x, basis, origin, pace, ratio, flux, 0 * flux, len(groups), *bounds, 1)
    fit = solve(data, runs, model)

    fluxes, flux_variances, flags = _fluxes(fit, min_snr)
    velocity, observed = np.where(flags == 0, fit.parameters[-2:], np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        dispersion = np.sqrt(np.where(observed > instrument, observed**2 - instrument**2, np.nan))
    every = fit.as_map(fluxes, data.unit * axis.unit, "Line flux", flux_variances)
    return LineFit(
        every[0],
        fit.as_map(np.asarray(velocity), _KMS, "Velocity", fit.variances[-2]),
        fit.as_map(
            np.asarray(dispersion),
            _KMS,
            "Dispersion",
            fit.variances[-1] * (observed / dispersion) ** 2,
        ),
        every,
        *fit.quality(flags),
        fit.best_fit(),
    )


@node("astro.fit_gaussians", version=1, title="Fit Gaussians")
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
        The area; NaN where the fit failed.
    centre, sigma
        In the unit of the spectral axis; NaN wherever a flag is set.
    chi_square
        Per degree of freedom.
    flags
        The sum of 1 for too few channels, 2 for no convergence, 4 for a limit reached, and 8 for no
        line detected.
    model
        The fit, on the channels that were fitted.
    """
    axis = axis_of(data)
    runs = _rising([band.channels(axis)], axis)
    x, basis = axis.centres[np.array(runs[0])], background_basis(runs, degree)
    if len(x) <= (size := basis.shape[1] + 3 * count):
        raise AflakError(
            f"{size} parameters cannot be fitted to the {len(x)} channels of the band {band}."
        )
    half, narrowest = (x[-1] - x[0]) / 2, NARROWEST * np.diff(x).min()
    bounds = limits(basis.shape[1] + count, count, (-half, half), (narrowest, half))
    each, ones = np.arange(count), np.ones(count)
    model = LineModel(
        x, basis, (x[0] + half) * ones, ones, ones, each, each, count, *bounds, 1 - 2 * absorption
    )
    fit = solve(data, runs, model)

    fluxes, flux_variances, flags = _fluxes(fit, min_snr)
    is_seen = (flags == 0) & ~(model.sign * fluxes < min_snr * np.sqrt(flux_variances))
    positions, widths = np.s_[fit.first_moving :: 2], np.s_[fit.first_moving + 1 :: 2]
    order = np.argsort(np.where(is_seen, fit.parameters[positions], np.inf), axis=0, kind="stable")

    def as_map(values: Floats, variances: Floats, unit: u.UnitBase, name: str) -> Array:
        values, variances = (np.take_along_axis(a, order, axis=0) for a in (values, variances))
        stack = fit.as_map(values, unit, name, variances)
        return stack[0] if count == 1 else stack

    centres = np.where(is_seen, x[0] + half + fit.parameters[positions], np.nan)
    return GaussianFit(
        as_map(fluxes, flux_variances, data.unit * axis.unit, "Line flux"),
        as_map(centres, fit.variances[positions], axis.unit, axis.name),
        as_map(
            np.where(is_seen, fit.parameters[widths], np.nan),
            fit.variances[widths],
            axis.unit,
            "Sigma",
        ),
        *fit.quality(flags),
        fit.best_fit(),
    )


def _rising(runs: list[range], axis: SpectralAxis) -> list[range]:
    if not runs:
        raise AflakError('No channel lies within "margin" of a line.')
    return runs if axis.steps[0] > 0 else [run[::-1] for run in reversed(runs)]


def _fluxes(fit: Solution, min_snr: float) -> tuple[Floats, Floats, NDArray[np.int64]]:
    """Return the fluxes and their variances, and the flags with that for no detection added."""
    rows = slice(fit.first_moving - fit.model.fluxes, fit.first_moving)
    fluxes = np.where(fit.flags & (TOO_FEW_CHANNELS | NOT_CONVERGED), np.nan, fit.parameters[rows])
    ratios = fit.model.sign * fit.parameters[rows] / np.sqrt(fit.variances[rows] + 1e-300)
    # A fit that has settled on a stronger dip is not one of the lines that were sought.
    is_detected = np.fmax.reduce(ratios) > np.fmax(min_snr, -np.fmin.reduce(ratios))
    is_missed = ~is_detected & (fit.flags != TOO_FEW_CHANNELS)
    return fluxes, fit.variances[rows], np.asarray(fit.flags + NOT_DETECTED * is_missed)
