"""The absorption that stars put under the Balmer lines.

Its wings vary with the stars' age, and show beside the emission. Its core does not show, but
varies little: it is put in if metal lines or ripples nearby say that the continuum is starlight.
How strong each is over the field is learnt first, and is then a prior for every spectrum.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aflakpy import LINES, Array, Floats, blocks, collapse
from aflakpy_nodes.astro.fitting.layout import SAME_LINE, Layout
from aflakpy_nodes.astro.fitting.line_model import (
    AT_A_LIMIT,
    FIXED_GAUSSIAN,
    FIXED_LORENTZIAN,
    GAUSSIAN,
    LineModel,
)
from aflakpy_nodes.astro.fitting.solving import (
    Prior,
    Solution,
    bands_among,
    fit_rows,
    read_rows,
    solve,
)
from aflakpy_nodes.astro.spectra.channels import C_KMS, runs_of

Member = tuple[float, float, int, float]  # rest wavelength, ratio, form, width in km/s


class _Balmer(NamedTuple):
    """Usual equivalent widths in Angstrom, from the MaStar populations of 0.1 to 9 Gyr."""

    wings: float
    core: float
    metals: tuple[tuple[float, float, float], ...]  # wavelength, that width, and sigma in km/s


_BALMER = {
    LINES["H-alpha"]: _Balmer(3.0, 0.95, ((6497.5, 1.15, 220), (6594.5, 0.2, 160))),
    LINES["H-beta"]: _Balmer(5.0, 0.65, ((4873, 0.5, 160), (4891, 0.6, 160), (4922.5, 0.7, 160))),
    LINES["H-gamma"]: _Balmer(5.0, 0.7, ((4304.5, 3.0, 450), (4326.5, 0.6, 160), (4385, 1.1, 160))),
    LINES["H-delta"]: _Balmer(5.0, 0.6, ((4065, 0.6, 160), (4078.5, 0.7, 160), (4133, 0.5, 160))),
}
_WINGS, _CORE, _STATED = (
    450.0,
    100.0,
    350.0,
)  # km/s: a half width, a blur on the gas's, a sigma
_REACH = 3900.0  # km/s, which takes in the metal lines
_SAMPLE = 150  # spectra
_LEAK = 0.03  # of a line, that its own shape may pass off as absorption
_SPREAD = 0.25  # of the absorption, from place to place
_UNLIKELY = 0.3
_BURDEN = 2.0  # the log of the odds that stars must overcome, so that noise seldom passes for them
_OLDEST = 0.6  # of the usual wings
_CLEAR = 600.0  # km/s from the gas's lines, beyond which ripples are sought
_STRETCH = 16  # channels, the fewest in which they are
_OVER_NOISE = 1.7  # times the scatter from channel to channel
_RIPPLES = 0.004, 0.15  # of the continuum: the least and the most that stars have
_DOUBT = 0.25  # Angstrom, by which the populations differ from this model


class Absorbed(NamedTuple):
    model: LineModel
    priors: list[Prior]
    cores: Sequence[tuple[int, int]] = ()  # the flux of a line, and that of the core under it

    def solved(self, data: Array, runs: list[range]) -> Solution:
        return self.with_doubt(solve(data, runs, self.model, self.priors))

    def with_doubt(self, fit: Solution) -> Solution:
        """Add to each line's error, and to its total's, that of the core which was assumed."""
        first, totals = self.model.basis.shape[1], len(self.model.lower)
        for line, core in self.cores:
            rows = [first + line, totals + line] if self.model.paired else [first + line]
            fit.variances[rows] += (_DOUBT * fit.parameters[first + core]) ** 2
        return fit


class Dip(NamedTuple):
    line: float
    members: list[Member]
    mean: float
    spread: float
    least: float = -np.inf
    is_core: bool = False


def dips_under(layout: Layout, data: Array, width: float | None) -> list[Dip]:
    """Return the absorption under the Balmer lines: of this equivalent width, or as measured."""
    lines = _balmer_lines(layout)
    if width is not None:
        return [Dip(r, [(r, -1, FIXED_GAUSSIAN, _STATED)], width, 0) for r in lines if width]
    if not lines or layout.degree < 0 or data.card("STARSOUT"):
        return []
    wide = replace(layout, margin=max(layout.margin, _REACH), degree=max(1, layout.degree))
    y, variances = bright_spectra(data, wide.runs)
    (wings, metals), (wings_error, metals_error) = _measured(wide, data, lines, y, variances)
    usual = np.array([_BALMER[line].wings for line in lines])
    metals, _, metals_odds = _weighed(metals, metals_error, 1.0, 0.35)
    wings, wings_error, wings_odds = _weighed(wings, wings_error, usual, 0.6 * usual)
    # The plainer the stars' other lines, the worse these few fit, and the less they can tell.
    is_starlight = metals_odds > -_BURDEN and _is_rippled(wide, y)
    has_core = 1.0 if is_starlight else _chance(metals_odds)
    has_wings = max(has_core, _chance(wings_odds))
    if has_wings < _UNLIKELY or not (is_starlight or np.isfinite(metals_error).any()):
        return []
    dips = []
    for line, wing, error, metal in zip(lines, wings, wings_error, metals, strict=True):
        # Broad emission can fill the wings, but even old stars have some.
        least = _OLDEST * _BALMER[line].wings
        more, spread = max(0, wing - has_core * least), float(np.hypot(_SPREAD * wing, error))
        dips.append(Dip(line, _wings(line, 1), has_wings * more, has_wings * spread, least=0))
        if has_core >= _UNLIKELY:
            core = line, -_BALMER[line].core, GAUSSIAN, _CORE
            fixed = [core, *_wings(line, least), *_metals(line, metal)]
            dips.append(Dip(line, fixed, has_core, 0, least=0, is_core=True))
    return dips


def absorbed(layout: Layout, dips: Sequence[Dip], groups: int = 1) -> Absorbed:
    """Return the layout's model, with those of the dips that lie under its lines."""
    dips = [dip for dip in dips if dip.line in _balmer_lines(layout)]
    model, priors, cores = layout.model([dip.members for dip in dips], groups), [], []
    for flux, dip in enumerate(dips, model.fluxes - len(dips)):
        near = np.flatnonzero(layout.near(dip.line, _REACH)[layout.channels])
        length = _angstrom(layout, dip.line)
        priors.append(Prior(slice(near[0], near[-1] + 1), length * dip.mean, length * dip.spread))
        model.lower[model.basis.shape[1] + flux] = dip.least
        if dip.is_core:
            cores.append((_flux_of(layout, dip.line), flux))
    return Absorbed(model, priors, cores)


def ripple_variances(layout: Layout, spectrum: Array, dips: Sequence[Dip]) -> Floats:
    """Return what the stars' other lines, which are not fitted, add to each wanted line's flux."""
    variances = np.zeros(len(layout.wanted))
    for n, rest in enumerate(line.wavelength for line in layout.wanted):
        near = spectrum.data[layout.near(rest, layout.margin) & np.isfinite(spectrum.data)]
        if any(dip.is_core for dip in dips) and rest not in _BALMER and len(near):
            variances[n] = (_DOUBT * _angstrom(layout, rest) * float(np.median(near))) ** 2
    return variances


def _flux_of(layout: Layout, line: float) -> int:
    return int(np.argmin([abs(each.wavelength - line) for each in layout.lines]))


def _balmer_lines(layout: Layout) -> list[float]:
    """Return those that are fitted, whether by name or by a wavelength in either medium."""
    fitted = np.array([rest for line in layout.lines for rest in line.members])
    return [rest for rest in _BALMER if C_KMS * np.abs(fitted / rest - 1).min() < SAME_LINE]


def _wings(line: float, width: float) -> list[Member]:
    return [(line, -width, FIXED_LORENTZIAN, _WINGS)]


def _metals(line: float, strength: float) -> list[Member]:
    return [(rest, -strength * w, FIXED_GAUSSIAN, sigma) for rest, w, sigma in _BALMER[line].metals]


def _angstrom(layout: Layout, line: float) -> float:
    """Return the length on the axis of an Angstrom at rest."""
    return abs(layout.place(line)[1]) * C_KMS / line


def _is_rippled(layout: Layout, y: Floats) -> bool:
    """Return whether the continuum between the gas's lines has features that are not noise."""
    near = [layout.near(rest, _CLEAR) for line in layout.lines for rest in line.members]
    is_clear, joins = ~np.any(near, axis=0)[layout.channels], np.cumsum([*map(len, layout.runs)])
    is_clear[joins - 1] = False
    ripples, noises = [], []
    for run in (each for each in runs_of(is_clear) if len(each) >= _STRETCH):
        whole = (part := y[:, run])[np.isfinite(part).all(axis=1) & (part.min(axis=1) > 0)]
        basis = np.linalg.qr(np.vander(np.linspace(-1, 1, len(run)), 4))[0]
        left = (whole - whole @ basis @ basis.T) / whole.mean(axis=1, keepdims=True)
        ripples += [np.abs(left[:, 2:-2]).ravel()]
        noises += [np.abs(left[:, :-4] - 2 * left[:, 2:-2] + left[:, 4:]).ravel() / np.sqrt(6)]
    if sum(map(len, ripples)) < 2 * _STRETCH:
        return False
    ripple, noise = (float(np.concatenate(each).mean()) for each in (ripples, noises))
    return max(_OVER_NOISE * noise, _RIPPLES[0]) < ripple < _RIPPLES[1]


def _measured(
    wide: Layout, data: Array, lines: list[float], y: Floats, variances: Floats | None
) -> tuple[Floats, Floats]:
    """Return the field's wings and metals at each line, and their errors, as `[kind, line]`."""
    loose = [Dip(line, _wings(line, 1), 0, 50) for line in lines]
    loose += [Dip(line, _metals(line, 1), 0, 20) for line in lines]
    model, priors, _ = absorbed(wide, loose)
    found = fit_rows(model, priors, bands_among(data, wide.runs), y, variances)
    size, terms = len(model.lower), model.basis.shape[1]
    is_good = np.isin(found[-1], (0, AT_A_LIMIT))
    results = []
    for row, dip, prior in zip(range(size - 2 - len(loose), size - 2), loose, priors, strict=True):
        scale = prior.given(y)[1] / dip.spread
        scale[(scale <= 0) | ~is_good] = np.nan
        variance = found[size + row] * (1 if variances is None else np.maximum(found[-2], 1))
        if dip.members[0][2] == FIXED_LORENTZIAN:
            variance += (_LEAK * found[terms + _flux_of(wide, dip.line)]) ** 2
        results.append(_pooled(found[row] / scale, variance / scale**2, dip.spread))
    values, errors = np.transpose(results).reshape(2, 2, -1)
    return values, errors


def bright_spectra(data: Array, runs: list[range]) -> tuple[Floats, Floats | None]:
    """Return some different spectra, drawn in proportion to the square of their brightness."""
    first = min(runs[0])
    light = collapse(data[first : first + len(runs[0]) : 4], (0,), mean=True).data
    light = np.nan_to_num(light).clip(0).astype(np.float64)
    total = np.cumsum(np.minimum(light, np.quantile(light, 0.998)) ** 2)
    is_drawn = np.zeros(light.shape, bool)
    is_drawn.flat[np.searchsorted(total, (np.arange(_SAMPLE) + 0.5) / _SAMPLE * total[-1])] = True

    def work(block: blocks.Block) -> Floats:
        rows = is_drawn[block.index[1:]].ravel()
        return np.array([each[rows] for each in read_rows(data, runs, block) if each is not None])

    tiles = blocks.tiles((sum(map(len, runs)), *data.shape[1:]), cost=8)
    parts = blocks.each_block(work, [tile for tile in tiles if is_drawn[tile.index[1:]].any()])
    found = np.concatenate(list(parts), axis=1)
    found = found[:, np.unique(np.nansum(found[0], axis=1), return_index=True)[1]]
    return found[0], found[1] if data.has_variance else None


def _pooled(values: Floats, variances: Floats, prior_spread: float) -> tuple[float, float]:
    """Return a mean that no few spectra rule, and its error; infinite if none says anything."""
    is_told = np.isfinite(values) & (variances < 0.5 * prior_spread**2)
    if not is_told.any():
        return 0.0, np.inf
    values, variances = values[is_told], variances[is_told]
    weights = 1 / (variances + np.quantile(variances, 0.25) + 1e-12)
    order = np.argsort(values)
    middle = values[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]
    reach = 2 / np.sqrt(weights) + _SPREAD * abs(middle)
    mean = np.average(np.clip(values, middle - reach, middle + reach), weights=weights)
    error = np.sqrt(np.sum(weights**2 * variances)) / weights.sum()
    return float(mean), float(error * min(2, np.sqrt(len(values))))  # neighbours share noise


def _weighed(
    values: Floats, errors: Floats, usual: Floats | float, spread: Floats | float
) -> tuple[Floats, Floats, float]:
    """Return the values and errors if there are stars, and the log of the odds that there are."""
    variances = np.minimum(errors, 1e3) ** 2 + (0.05 * usual) ** 2
    total = variances + spread**2
    odds = values**2 / variances - (values - usual) ** 2 / total + np.log(variances / total)
    odds = np.where(values > 0, odds, np.minimum(odds, -((usual / np.sqrt(total)) ** 2)))
    mean = (values * spread**2 + usual * variances) / total
    return mean.clip(0, 3 * usual), np.sqrt(variances * spread**2 / total), float(odds.sum() / 2)


def _chance(log_odds: float) -> float:
    return float(0.5 + 0.5 * np.tanh((log_odds - _BURDEN) / 2))
