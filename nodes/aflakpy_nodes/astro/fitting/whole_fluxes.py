"""Fits the whole flux of many lines in one spectrum, whatever their profile and however faint.

Lines that are far apart differ in the instrument's width, and often in their gas. So each cluster
of them has its own profile, unless it is too faint to show one.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aflakpy import AflakError, Array, Floats, warn
from aflakpy_nodes.astro.fitting.layout import Layout
from aflakpy_nodes.astro.fitting.line_model import NUCLEUS, TOO_FEW_CHANNELS
from aflakpy_nodes.astro.fitting.residuals import sharing
from aflakpy_nodes.astro.fitting.second import fit_second
from aflakpy_nodes.astro.fitting.solving import Solution
from aflakpy_nodes.astro.fitting.stars import Dip, absorbed, dips_under, ripple_variances
from aflakpy_nodes.astro.fitting.tied import first_group, line_stack, totals_of
from aflakpy_nodes.astro.lines.choosing import is_covered
from aflakpy_nodes.astro.lines.named_lines import NamedLine, multiplets
from aflakpy_nodes.astro.redshift.checking import AGREEMENT, velocity_of
from aflakpy_nodes.astro.redshift.field import field_of, is_sure, vacuum_angstrom
from aflakpy_nodes.astro.spectra.channels import C_KMS, axis_of, resolution_of
from aflakpy_nodes.astro.spectra.scatter import noise

# In km/s.
_MAX_VELOCITY, _MARGIN = 600.0, 1800.0
_APART = 7000.0  # between clusters
_REACH = 2500.0  # of the continuum beside a line
_UNSEEN_WIDTH = 150.0  # of lines that do not show, which allows for some rotation

_SHOWS, _OWN_PROFILE = 4.5, 12.0  # signal to noise, of a cluster's strongest line
_LEADING = ("H-alpha", "[O III]", "[O II]", "Ly-alpha", "Pa-alpha", "Pa-beta", "Br-gamma")
_PROFILE_ERROR = 0.2  # by which a sum over a disc may differ from a Gaussian
_FOOT, _PLAINLY = 1e-3, 3.0  # of a peak, where a line ends; times the scatter beside it
_FEWEST = 12  # channels, to measure that
_UNSTATED = 1.5  # times the known correlation, past which the residuals' own is believed


class WholeFluxes(NamedTuple):
    fluxes: list[Array]  # NaN for a line that the data do not cover
    redshift: float  # NaN if no line shows
    model: Array


class _Cluster(NamedTuple):
    layout: Layout
    fit: Solution
    fluxes: Floats
    variances: Floats
    motion: Floats  # the velocity and dispersion of one Gaussian, or of narrow lines on a wide one

    @property
    def snr(self) -> float:
        return float(np.fmax.reduce(self.fluxes / np.sqrt(self.variances + 1e-300), initial=0))


def fitted_fluxes(spectrum: Array, wanted: Sequence[NamedLine], redshift: float) -> WholeFluxes:
    angstrom, axis = vacuum_angstrom(spectrum), axis_of(spectrum)
    assert angstrom is not None
    redshift, valid = _own_redshift(spectrum, redshift), angstrom[np.isfinite(spectrum.data)]
    covered = [line for line in wanted if len(valid) > 1 and is_covered(line, redshift, valid)]
    if not covered:
        raise AflakError(f"At redshift {redshift:g}, the spectrum has no data on any of the lines.")
    step = C_KMS * float(np.median(np.abs(np.diff(np.log(angstrom)))))
    limits = max(_MAX_VELOCITY, 3 * step), max(_MARGIN, 10 * step)
    whole = Layout(axis, covered, redshift, 0.0, *limits, 1, resolution_of(spectrum, None))
    dips = dips_under(whole, _doubting_lines(spectrum, step), None)
    layouts = [replace(whole, wanted=each) for each in _clusters(covered)]
    clusters = [_free(spectrum, layout, dips) for layout in layouts]

    lead = _leader(clusters)
    velocity, width = lead.motion if lead else (0.0, max(_UNSEEN_WIDTH, step, whole.sharpest))
    known = lead.layout.sharpest if lead else whole.sharpest
    fluxes, model = dict[str, Array](), np.full(spectrum.shape, np.nan)
    for layout, free in zip(layouts, clusters, strict=True):
        own = max(width**2 - known**2, 0) + layout.sharpest**2
        has_profile = free is lead or free.snr > _OWN_PROFILE
        cluster = free if has_profile else _forced(spectrum, layout, dips, velocity, own**0.5)
        fitted = cluster.fit.best_fit().data
        variances = cluster.variances * _hidden_noise(spectrum, fitted)
        variances += ripple_variances(layout, spectrum, dips)
        stack = line_stack(
            cluster.fit, cluster.layout, cluster.fluxes + _missed(cluster), variances
        )
        fluxes |= {line.name: stack[n] for n, line in enumerate(cluster.layout.wanted)}
        # Two components are fitted widely, even over another cluster's lines.
        is_own = np.isin(np.arange(len(model)), layout.channels)
        model = np.where(is_own | np.isnan(model), fitted, model)
    blank = stack[0].derive(np.array(np.nan), variance=np.array(np.nan))
    return WholeFluxes(
        [fluxes.get(line.name, blank) for line in wanted],
        (1 + redshift) * (1 + velocity / C_KMS) - 1 if lead else np.nan,
        spectrum.derive(model.astype(spectrum.dtype)),
    )


def _own_redshift(spectrum: Array, redshift: float) -> float:
    """An aperture may hold a companion, or a galaxy far behind."""
    match = field_of(spectrum).match
    if not (match and is_sure(match)) or abs(velocity_of(match.redshift, redshift)) < 2 * AGREEMENT:
        return redshift
    rests = [line.wavelength for line in multiplets(", ".join(match.lines), in_air=False)]
    if field_of(spectrum).shows(rests, redshift, AGREEMENT, match):
        return redshift
    warn(f"The lines here lie at redshift {match.redshift:.5f}, and were measured there.")
    return match.redshift


def _doubting_lines(spectrum: Array, step: float) -> Array:
    """Raise the errors on emission lines, whose misfit in a bright sum would hide the stars."""
    from scipy.ndimage import median_filter

    is_valid, excess = np.isfinite(spectrum.data), np.zeros(spectrum.shape)
    values = spectrum.data[is_valid].astype(np.float64)
    excess[is_valid] = values - median_filter(values, max(9, round(_APART / step)))
    own = spectrum.variance if spectrum.has_variance else np.nan_to_num(noise(spectrum).data) ** 2
    variance = own + (_PROFILE_ERROR * excess.clip(0)) ** 2
    return spectrum.derive(spectrum.data, variance=variance)


def _clusters(lines: Sequence[NamedLine]) -> list[list[NamedLine]]:
    clusters: list[list[NamedLine]] = []
    for line in sorted(lines, key=lambda line: line.wavelength):
        if clusters and C_KMS * (min(line.members) / max(clusters[-1][-1].members) - 1) < _APART:
            clusters[-1].append(line)
        else:
            clusters.append([line])
    return clusters


def _free(spectrum: Array, layout: Layout, dips: Sequence[Dip]) -> _Cluster:
    one = absorbed(layout, dips).solved(spectrum, layout.runs)
    motion = one.parameters[-2:]
    for two in fit_second(spectrum, layout, dips, are_measured=False, must_be_broad=False):
        if np.isfinite((totals := totals_of(two.fit, two.layout))[0]).any():
            narrow = first_group(two.fit, two.layout, _SHOWS)
            is_on_pedestal = two.layout.margin > layout.margin and narrow.flags == 0
            if two.kind == NUCLEUS:
                _mention_broad(two.layout, narrow.fluxes, totals[0])
            own = narrow.motion if is_on_pedestal else motion
            return _Cluster(two.layout, two.fit, *totals, own)
    return _Cluster(layout, one, *first_group(one, layout, 0)[:2], motion)


def _mention_broad(layout: Layout, narrow: Floats, whole: Floats) -> None:
    """It is in the permitted lines alone, so it changes their ratios to the others."""
    n = int(np.argmax(np.nan_to_num(whole - narrow)))
    if 0 <= narrow[n] < whole[n]:
        warn(
            f"{1 - narrow[n] / whole[n]:.0%} of the flux of {layout.wanted[n].name} is a broad "
            "line. Fit narrow and broad lines gives them apart."
        )


def _leader(clusters: Sequence[_Cluster]) -> _Cluster | None:
    """Return the strongest, if it shows. A line that is seldom strong may be the sky's residue."""

    def is_usual(cluster: _Cluster) -> bool:
        return any(line.name.startswith(_LEADING) for line in cluster.layout.wanted)

    best = max([c for c in clusters if is_usual(c)] or clusters, key=lambda cluster: cluster.snr)
    return best if best.snr > _SHOWS else None


def _forced(
    spectrum: Array, layout: Layout, dips: Sequence[Dip], velocity: float, width: float
) -> _Cluster:
    """Fit only the fluxes, which are then not drawn to the highest peak of the noise."""
    laid = absorbed(layout, dips)
    laid.model.lower[-2:] = laid.model.upper[-2:] = velocity, max(width, laid.model.lower[-1])
    fit, first = laid.solved(spectrum, layout.runs), laid.model.basis.shape[1]
    fluxes, variances = (x[first:][: len(layout.wanted)] for x in (fit.parameters, fit.variances))
    is_known = np.isfinite(variances) & (fit.flags != TOO_FEW_CHANNELS)
    return _Cluster(layout, fit, np.where(is_known, fluxes, np.nan), variances, fit.parameters[-2:])


def _missed(cluster: _Cluster) -> Floats:
    """Return the flux that the fit leaves on each line whose shape it plainly fails to follow.

    Where lines overlap, it is shared in proportion to them.
    """
    fit, layout = cluster.fit, cluster.layout
    model, count = fit.model, len(layout.lines)
    is_line = model.flux < model.fluxes - model.priors
    owners = (is_line & (model.flux % count == n) for n in range(count))
    profiles = np.nan_to_num([fit.best_fit(only=own).data for own in owners]).clip(0)
    is_lit = profiles > _FOOT * profiles.max(axis=1, keepdims=True)
    left, missed = fit.data.data - fit.best_fit().data, np.zeros(len(layout.wanted))
    for n, line in enumerate(layout.wanted):
        on = is_lit[n] & np.isfinite(left)
        beside = left[
            layout.near(line.wavelength, _REACH) & ~is_lit.any(axis=0) & np.isfinite(left)
        ]
        if on.any() and len(beside) > _FEWEST and left[on].std() > _PLAINLY * beside.std():
            shares = profiles[n, on] / profiles[:, on].sum(axis=0) / sum(line.members.values())
            missed[n] = (left[on] - beside.mean()) * shares @ np.abs(layout.axis.steps[on])
    return missed


def _hidden_noise(spectrum: Array, model: Floats) -> float:
    """Return by how much ripples in the residuals, as of stars, raise the variance of a flux."""
    errors = np.sqrt(spectrum.read_variance()) if spectrum.has_variance else np.ones(1)
    left = (spectrum.data - model) / np.where(errors > 0, errors, np.nan)
    left = left[np.isfinite(left)]
    if np.count_nonzero(left) < 2:
        return 1.0
    more = float(sharing(left[None])[0] / spectrum.noise.correlation.kernel([0]).sum())
    return more if more > _UNSTATED else 1.0
