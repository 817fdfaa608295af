"""What the fits of named lines share: their layout, and the maps that are made of a solution."""

from dataclasses import replace
from typing import NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import LINES, AflakError, Array, Floats, LinearAxis, warn
from aflakpy_nodes.astro.fitting.layout import Layout
from aflakpy_nodes.astro.fitting.line_model import (
    NOT_CONVERGED,
    NOT_DETECTED,
    REJECTED,
    TOO_FEW_CHANNELS,
)
from aflakpy_nodes.astro.fitting.solving import Solution
from aflakpy_nodes.astro.fitting.widths import with_relative_widths
from aflakpy_nodes.astro.lines.named_lines import NamedLine, multiplets
from aflakpy_nodes.astro.redshift.checking import NEAR, find_lines, rival_of, velocity_of
from aflakpy_nodes.astro.spectra.channels import along_first, axis_of, resolution_of

FAILED = TOO_FEW_CHANNELS | NOT_CONVERGED | REJECTED

_KMS = u.km / u.s
_MOST_LINES = 12
_PLAIN = 3.0  # sigmas, from which a flux would be believed
_MOST_NITROGEN = 8.0  # times H-alpha


class Group(NamedTuple):
    """What was found of lines that move together."""

    fluxes: Floats  # of the wanted lines
    flux_variances: Floats
    motion: Floats  # the velocity, and the observed dispersion
    motion_variances: Floats
    flags: NDArray[np.int64]


def lay_out(
    data: Array,
    lines: str,
    redshift: float | None,
    max_velocity: float,
    margin: float,
    degree: int | None,
    instrument: float | None,
) -> Layout:
    """Return the layout for the settings of Fit lines, about where the data show the lines."""
    axis = axis_of(data)
    wanted = multiplets(lines, in_air=axis.kind == "AWAV")
    if len(wanted) > _MOST_LINES:
        raise AflakError(f"{_MOST_LINES} lines can be fitted at once, not {len(wanted)}.")
    redshift = _unless_at_rest(data, wanted[0]) if redshift is None else redshift
    centre = find_lines(data, wanted, redshift, max_velocity).velocity
    resolution = resolution_of(data, instrument)
    if degree is None:  # with no continuum there, a free one would only take the lines' wings
        degree = -1 if data.card("STARSOUT") else 1
    layout = Layout(axis, wanted, redshift, centre, max_velocity, margin, degree, resolution)
    is_unknown = instrument is None and not resolution[:, 1].any()
    return with_relative_widths(layout, data) if is_unknown else layout


def first_group(fit: Solution, layout: Layout, min_snr: float) -> Group:
    """Return the narrow lines of a fit, or its only ones."""
    fit = replace(fit, flags=fit.flags | REJECTED * _is_misnamed(fit, layout))
    fluxes, flux_variances, flags = checked_fluxes(fit, min_snr, len(layout.wanted))
    at = slice(fit.first_moving, fit.first_moving + 2)
    motion = np.where(flags == 0, fit.parameters[at], np.nan)
    return Group(fluxes, flux_variances, motion, fit.variances[at], flags)


def totals_of(fit: Solution, layout: Layout) -> tuple[Floats, Floats]:
    """Return the sum of two groups' fluxes for each wanted line, and its variance."""
    rows = slice(first := len(fit.model.lower), first + len(layout.wanted))
    is_unknown = np.isinf(fit.variances[fit.model.basis.shape[1] :][: len(layout.wanted)])
    is_unknown |= (fit.flags & FAILED > 0) | _is_misnamed(fit, layout)
    return np.where(is_unknown, np.nan, fit.parameters[rows]), fit.variances[rows]


def line_stack(fit: Solution, layout: Layout, fluxes: Floats, variances: Floats) -> Array:
    """Return the fluxes of the wanted lines, along a first axis that names them."""
    names, rests = zip(*((line.name, line.wavelength) for line in layout.wanted), strict=True)
    centres = along_first(np.array([layout.centre(rest) for rest in rests]), fit.data.ndim)
    planes = LinearAxis("Line", labels=names, wavelengths=rests)
    return fit.as_fluxes(fluxes, variances, centres, planes)


def kinematics(fit: Solution, layout: Layout, group: Group) -> tuple[Array, Array]:
    """Return maps of the velocity, and of the dispersion less the instrument's."""
    (velocity, observed), (of_velocity, of_observed) = group.motion, group.motion_variances
    with np.errstate(invalid="ignore", divide="ignore"):
        squared = observed**2 - layout.sharpest**2
        dispersion = np.sqrt(np.where(squared > 0, squared, np.nan))
    convention = replace(layout.axis, kind=layout.axis.kind_in(_KMS)).name
    return (
        fit.as_map(np.asarray(velocity), _KMS, convention, of_velocity).with_card(
            "Z_ZERO", layout.redshift, "where velocity is 0"
        ),
        fit.as_map(
            np.asarray(dispersion),
            _KMS,
            "Intrinsic dispersion" if layout.sharpest else "Observed dispersion",
            of_observed * (observed / dispersion) ** 2,
        ),
    )


def checked_fluxes(
    fit: Solution, min_snr: float, count: int
) -> tuple[Floats, Floats, NDArray[np.int64]]:
    """Return the first fluxes and their variances, and the flags with that for no detection."""
    rows = slice(first := fit.model.basis.shape[1], first + count)
    ratios = fit.model.sign * fit.parameters[rows] / np.sqrt(fit.variances[rows] + 1e-300)
    # A fit that has settled on a stronger dip is not one of the lines that were sought.
    highest, deepest = np.fmax.reduce(ratios), -np.fmin.reduce(ratios)
    is_detected = highest > np.fmax(min_snr, deepest)
    is_false = (deepest >= highest) & (highest > max(min_snr, _PLAIN))  # as on a foreground star
    is_missed = ~is_detected & (fit.flags != TOO_FEW_CHANNELS)
    # A line that presses against the limits of velocity, or the greatest width, is not all there.
    moving, lower, upper = (
        x[fit.first_moving : len(fit.model.lower)]
        for x in (fit.parameters, fit.model.lower, fit.model.upper)
    )
    is_cut = (moving >= along_first(upper, moving.ndim)).any(axis=0)
    is_cut |= (moving <= along_first(lower, moving.ndim))[::2].any(axis=0)
    is_unknown = (fit.flags & FAILED > 0) | (is_cut & is_detected) | np.isinf(fit.variances[rows])
    fluxes = np.where(is_unknown | is_false, np.nan, fit.parameters[rows])
    return fluxes, fit.variances[rows], np.asarray(fit.flags + NOT_DETECTED * is_missed)


def _unless_at_rest(data: Array, line: NamedLine) -> float:
    match = rival_of(data, line.wavelength, 0.0) if line.wavelength in LINES.values() else None
    if not match or velocity_of(match.redshift, 0) < NEAR:
        return 0.0
    warn(f"No redshift is set, so velocities count from that of the lines, {match.redshift:.5f}.")
    return round(match.redshift, 5)


def _is_misnamed(fit: Solution, layout: Layout) -> NDArray[np.bool_]:
    """Return where [N II] has no H-alpha beside it. It is then the H-alpha of faster gas."""
    first = len(fit.model.lower) if fit.model.paired else fit.model.basis.shape[1]
    rows = {line.name: first + n for n, line in enumerate(layout.lines)}
    if not {"H-alpha", "[N II] 6583"} <= rows.keys():
        return np.zeros(fit.flags.shape, bool)
    most = fit.parameters[rows["H-alpha"]].clip(0) + np.sqrt(fit.variances[rows["H-alpha"]])
    return np.asarray(fit.parameters[rows["[N II] 6583"]] > _MOST_NITROGEN * most)
