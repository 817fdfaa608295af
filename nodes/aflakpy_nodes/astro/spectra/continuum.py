"""A polynomial continuum for every spectrum."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.polynomial import Legendre, Polynomial
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from aflakpy import (
    MAD_TO_SIGMA,
    AflakError,
    Array,
    AxesOf,
    Band,
    Floats,
    Indices,
    LinearAxis,
    Once,
    Range,
    Spectra,
    SpectralAxis,
    Unit,
    blocks,
    median_along,
    node,
    warn,
)
from aflakpy_nodes.astro.lines.masks import line_masks
from aflakpy_nodes.astro.spectra.band_ends import Ends, ends_of, is_radio, ready_to_fit
from aflakpy_nodes.astro.spectra.channels import (
    ALL_CHANNELS,
    along_first,
    axis_of,
    runs_of,
    speed_across,
)
from aflakpy_nodes.astro.spectra.flaws import is_end
from aflakpy_nodes.astro.spectra.resampling import resample
from aflakpy_nodes.astro.spectra.scatter import with_errors

_PASSES = 8
_SEARCHES = 3
_WIDEST = 30_000.0  # km/s: in a wider band no line can lift the fit, and a curve would pass for one
_MOST_BINS = 160  # in which to search: a line that fills less than one can hardly lift the fit
_HARMLESS, _HIDING_WINGS = 0.01, 0.1  # shares of the lines' flux that a fit has taken
_MINOR = 0.05  # a share of the lines' flux
_LEAST_FREE = 0.2  # of a spectrum's channels, for the lines in it to be left out
_COMMON = 0.05  # of the most spectra that show a line in a channel, for all to be taken to have it
_LEAST_FOR_ENDS = 16  # channels
_ABSORPTION_ODDS = 0.5  # against emission, where either would explain a residual
_CHUNK = 1 << 17  # pixels that are fitted together, few enough to stay in the processor's cache


class Continuum(NamedTuple):
    residual: Annotated[Array, AxesOf("data")]
    continuum: Annotated[Array, AxesOf("data")]
    coefficients: Annotated[Array, AxesOf("data", drop_first=1, add_first=1)]


@node("astro.fit_continuum", version=2)
def fit_continuum(
    data: Spectra,
    band: Band = ALL_CHANNELS,
    exclude: Band | None = None,
    *,
    degree: Annotated[int, Range(-1, 12)] = 1,
    clip: Annotated[float, Range(min=0), Unit("sigma")] = 3.0,
) -> Continuum:
    """Fit a polynomial to each spectrum, and subtract it.

    Channels are weighted alike. The polynomial is evaluated along the whole axis, so trust it only
    near the band. A radio cube is first smoothed to one beam, if its beams differ enough to bend
    the spectra of a continuum source.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        The channels to fit.
    exclude
        Channels to leave out of the fit, such as those of a line. If this is not given, or is the
        whole band, emission and absorption are found as by Signal mask, and left out. In optical
        data they always are, and a line that some spaxels show is left out of them all.
    degree
        Of the polynomial in the channel number. With -1 nothing is fitted or subtracted.
    clip
        Channels further than this many robust deviations from the fit are left out. 0 keeps all,
        and no lines are sought.

    Returns
    -------
    residual
        The data less the continuum, with the data's own errors.
    continuum
        The fit, with its errors; NaN where a spectrum has too few valid channels, or a radio line
        fills it.
    coefficients
        Of each power of the channel number, along a new first axis: the intercept, the slope, ...
    """
    axis, terms_axes = axis_of(data), (LinearAxis("Power"), *data.axes[1:])
    if degree < 0:
        nothing = data.derive(np.zeros((1, *data.shape[1:]), data.dtype), axes=terms_axes)
        return Continuum(data, data.computed(lambda _: 0.0), nothing)
    data, channels = ready_to_fit(data, band.channels(axis))
    is_used = np.isin(channels, exclude.channels(axis) if exclude else (), invert=True)
    is_used |= not is_used.any()
    if is_used.sum() <= degree:
        raise AflakError(
            f"A polynomial of degree {degree} cannot be fitted to {is_used.sum()} channels."
        )
    domain = channels.start - 0.5, channels.stop - 0.5
    basis: Any = legvander((2 * np.arange(data.shape[0]) - sum(domain)) / len(channels), degree)
    fit = _Fit(
        data[channels.start : channels.stop], basis[channels.start : channels.stop], is_used, clip
    )
    terms = fit.solve()
    has_other_lines = is_used.all() or _is_optical(axis)
    if clip and has_other_lines and speed_across(axis_of(fit.data)) < _WIDEST:
        fit, terms = _without_lines(fit, terms)
    covariance = Once(fit.covariance)

    def variance(index: blocks.Slices) -> Floats:
        return np.tensordot(_pairs(basis[index[0]]), covariance()[(slice(None), *index[1:])], 1)

    continuum = data.computed(
        partial(_evaluated, basis, terms),
        variance if data.has_variance else None,
        inputs=[data, Array.of(terms.reshape(-1))] if data.ndim > 1 else (),
        noise=data.noise.shared(data.shape, [0]),
    )
    own_errors = data.read_variance if data.has_variance else None
    residual = data.computed(
        lambda i: data.read(i) - continuum.read(i),
        own_errors,
        inputs=[data, continuum],
        noise=data.noise.noting("The error of the continuum that was subtracted is not included."),
    )
    powers = np.zeros((degree + 1, degree + 1))
    for order in range(degree + 1):
        powers[: order + 1, order] = Legendre.basis(order, domain).convert(kind=Polynomial).coef
    coefficients = data.derive(np.tensordot(powers, terms, 1).astype(data.dtype), axes=terms_axes)
    return Continuum(residual, continuum, coefficients)


class _Fit(NamedTuple):
    data: Array
    basis: Floats
    is_used: NDArray[np.bool_]
    clip: float
    lines: Callable[[blocks.Slices], Any] | None = None  # reads a mask from `line_masks`
    plain: Any = None  # the solution without `lines`, which stands where a spectrum has none
    ends: tuple[Any, Floats] | None = None  # their channels, and `Ends.are_level`
    is_mixed: bool = False  # whether emission and absorption both count

    def solve(self) -> Floats:
        terms = self._each(self.basis.shape[1], with_errors=False)
        return terms if self.lines is None else np.where(np.isnan(terms), self.plain, terms)

    def covariance(self) -> Floats:
        return self._each(self.basis.shape[1] ** 2, with_errors=True)

    def _each(self, count: int, with_errors: bool) -> Floats:
        def work(block: blocks.Block) -> Floats:
            values = self.data.read(block.index)
            if self.lines is not None:
                lines = self.lines(block.index)
                is_wanted = with_errors or lines.any(axis=0)
                values = np.where(
                    self._free(values, lines, block.index) & is_wanted, values, np.nan
                )
            flat = values.reshape(len(values), -1)
            variance = (
                self.data.read_variance(block.index).reshape(flat.shape) if with_errors else None
            )
            step = max(8, _CHUNK // len(flat))
            chunks = (np.s_[:, start : start + step] for start in range(0, flat.shape[1], step))
            found = [
                self._chunk(flat[c], None if variance is None else variance[c]) for c in chunks
            ]
            return np.concatenate(found).T.reshape(count, *values.shape[1:])

        result = np.empty((count, *self.data.shape[1:]))
        parts = blocks.tiles(self.data.shape, cost=1 + 3 * with_errors)
        for block, part in zip(parts, blocks.each_block(work, parts), strict=True):
            result[(slice(None), *block.index[1:])] = part
        return result

    def _free(self, values: NDArray[Any], lines: Any, index: blocks.Slices) -> Any:
        """Return the pixels outside the lines, or the next best where those are too few."""
        is_valid = np.isfinite(values) & self.is_used.reshape(-1, *[1] * (values.ndim - 1))
        least = np.maximum(_LEAST_FREE * is_valid.sum(axis=0), self.basis.shape[1])

        def first_of(wanted: Any, otherwise: Any) -> Any:
            return np.where((wanted & is_valid).sum(axis=0) > least, wanted, otherwise)

        spare: Any = True
        if self.ends is not None:
            ends, is_core = along_first(self.ends[0], values.ndim) > 0, lines > 1
            are_level = self.ends[1][index[1:]] > 0
            is_spoilt = (ends & is_core).any(axis=0) & ~are_level
            if self.is_mixed:  # lines of both signs tilt a fit, until its ends pass for lines too
                lines = lines * ~(ends & are_level)
            spare = np.where(is_spoilt, first_of(~is_core, ends), ends)
        free = first_of(lines == 0, spare)
        # A fit to one side alone would be extrapolated across the band that is excluded.
        for side in () if self.is_used.all() else runs_of(self.is_used):
            count = (free[side] & is_valid[side]).sum(axis=0)
            free[side] |= count <= _LEAST_FREE * is_valid[side].sum(axis=0)
        return free

    def _chunk(self, values: NDArray[Any], variance: Floats | None) -> Floats:
        """Return each spectrum's coefficients, or given the variance, their covariance."""
        basis, size = self.basis[self.is_used], self.basis.shape[1]
        spectra = np.ascontiguousarray(values[self.is_used].T, np.float64)
        valid = spectra == spectra
        spectra[~valid] = 0
        kept, pairs = valid.copy(), _pairs(basis)
        terms = np.full((len(kept), size), np.nan)
        inverse = np.full((len(kept), size, size), np.nan)
        rows = np.flatnonzero(valid.sum(axis=1) >= size)
        y, used = (each if len(rows) == len(kept) else each[rows] for each in (spectra, valid))
        rounding = 1e-6 * np.maximum(spectra.max(axis=1), -spectra.min(axis=1))
        for remaining in reversed(range(_PASSES if self.clip else 1)):
            weights = used.astype(np.float64)
            inverse[rows] = _inverted((weights @ pairs).reshape(-1, size, size))
            sums = np.multiply(y, weights, out=weights) @ basis
            terms[rows] = np.einsum("sij,sj->si", inverse[rows], sums)
            if not remaining or not len(rows):
                break
            model = np.matmul(terms[rows], basis.T, out=weights)
            gaps = np.subtract(y, model, out=np.empty(y.shape, np.float32))
            np.copyto(gaps, np.nan, where=~valid[rows])
            gaps -= median_along(gaps.T)[:, None]
            scatter = MAD_TO_SIGMA * median_along(np.abs(gaps, out=gaps).T)
            now = gaps <= np.maximum(self.clip * scatter, rounding[rows], dtype="f4")[:, None]
            changed = (now != used).any(axis=1) & (np.count_nonzero(now, axis=1) >= size)
            rows, y, used = rows[changed], y[changed], now[changed]
            kept[rows] = used
        if variance is None:
            return terms
        errors = np.zeros((len(kept), len(self.basis)))
        errors[:, self.is_used] = np.sqrt(np.where(kept, variance[self.is_used].T, 0))
        slopes = errors[:, None] * self.basis.T
        along = self.data.noise.correlation.renumbered({0: 2})
        noise = slopes @ along.times(slopes).swapaxes(1, 2)
        return np.reshape(inverse @ noise @ inverse, (len(kept), -1))


def _inverted(normal: Floats) -> Floats:
    """Two channels always fix a straight line. A curve may be all but free, which is slower."""
    return (
        np.linalg.inv(normal) if normal.shape[-1] <= 2 else np.linalg.pinv(normal, hermitian=True)
    )


def _is_optical(axis: SpectralAxis) -> bool:
    """Or infrared. An axis with no unit, or of velocities from no line, is not known to be."""
    return not is_radio(axis) and bool(axis.rest_frequency or axis.unit.is_equivalent(("m", "Hz")))


def _without_lines(fit: _Fit, terms: Floats) -> tuple[_Fit, Floats]:
    """Fit again around lines that are too faint or too wide in any one spectrum to be clipped.

    The first fit passes through such a line and hides its wings, so the search is repeated.
    """
    axis = axis_of(fit.data)
    side = math.ceil(len(axis.centres) / _MOST_BINS)
    starts, bins = np.arange(0, len(axis.centres), side), np.arange(len(axis.centres)) // side
    counts = np.bincount(bins)
    basis = np.add.reduceat(fit.basis, starts) / counts[:, None]
    try:
        coarse = with_errors(_binned(fit.data, starts, counts) if side > 1 else fit.data)
    except AflakError:  # with no noise, clipping has left out every line
        return fit, terms

    def residual_of(terms: Floats) -> Array:
        return coarse.computed(partial(_residual, coarse, basis, terms), coarse.read_variance)

    fit = fit._replace(plain=terms)
    # Starlight is never straight, so only in radio data do the ends tell the continuum's level.
    if has_ends := is_radio(axis) and basis.shape[1] <= 2 and len(starts) >= _LEAST_FOR_ENDS:
        ends = ends_of(coarse, residual_of(terms))
        fit = fit._replace(ends=(is_end(len(starts))[bins], ends.are_level))
        fit, terms = _from_ends(fit, terms, ends.one_sided())
    for search in range(_SEARCHES):
        residual = residual_of(terms)
        found = [_measured(residual, mask) for mask in line_masks(residual)]
        # A fit through a line leaves wings of the other sign, which go once that line is left out.
        lines = found if search and has_ends else sorted(found, key=lambda each: each.power)[-1:]
        flux = sum(each.flux for each in lines)
        lost = basis.shape[1] * sum(each.lost for each in lines) / flux if flux else 0
        is_shared = bool(lines) and fit.data.ndim > 1 and _is_optical(axis)
        if lost > _HARMLESS or (lines and fit.lines) or is_shared:
            is_mixed = sum(each.flux > _MINOR * flux for each in lines) > 1
            masks = [each.mask for each in lines]
            if is_shared:
                masks.append(_common(masks[0], np.add.reduceat(fit.is_used, starts) > 0))
            fit = fit._replace(lines=partial(_spread, masks, bins), is_mixed=is_mixed)
            terms = fit.solve()
        if lost < _HIDING_WINGS and not (
            has_ends and sum(each.flux for each in found) > (1 + _MINOR) * flux
        ):
            break
    return fit, terms


def _from_ends(fit: _Fit, terms: Floats, ends: Ends) -> tuple[_Fit, Floats]:
    """Fit only the clear ends of each spectrum whose line is wide, or blank it if it has none."""
    is_wide, are_free = ends.offset != 0, ends.are_line_free()
    places = along_first(np.linspace(-1, 1, fit.data.shape[0]), fit.data.ndim)

    def lines(index: blocks.Slices) -> Any:
        clear_end = ends.clear_end[index[1:]]
        return (clear_end != 0) & (places * clear_end < 1 / 3) | is_wide[index[1:]] & are_free

    if ends.clear_end.any() or (are_free and is_wide.any()):
        fit = fit._replace(lines=lines)
        terms = fit.solve()
    if are_free:
        return fit, terms
    if not (is_full := is_wide & (ends.is_curved > 0)).any():  # as where a bandpass rolls off
        return fit, terms
    warn(
        f"{is_full.sum():,} spectra have no channels that are free of the line, and are left blank."
        ' Widen the band, or set "exclude". If it is the baseline that curves, raise the degree.'
    )
    data = fit.data
    blanked = data.computed(
        lambda index: np.where(is_full[index[1:]], np.nan, data.read(index)),
        data.read_variance if data.has_variance else None,
    )
    terms = np.where(is_full, np.nan, terms)
    return fit._replace(data=blanked, plain=terms), terms


def _binned(data: Array, starts: Indices, counts: Indices) -> Array:
    axis = axis_of(data)
    centres, steps = (np.add.reduceat(each, starts) for each in (axis.centres, axis.steps))
    wide = replace(axis, centres=centres / counts, steps=steps, beams=None)
    return resample(data, Array.of(centres, axes=(wide,)))


def _common(mask: Any, is_used: NDArray[np.bool_]) -> Any:
    """Extend a mask to the spectra in which its lines are too faint to find, yet lift a fit.

    Lines that between them fill most of the band are of unrelated sources, and are not extended.
    """
    counts = np.zeros(mask.shape[0])
    for block in blocks.slabs(mask.shape):
        part = mask[block.index]
        counts[block.index[0]] += np.count_nonzero(part.reshape(len(part), -1), axis=1)
    is_common = counts > _COMMON * counts.max()
    is_common &= (is_used & ~is_common).sum() > _LEAST_FREE * len(counts)
    return np.broadcast_to(is_common, mask.shape[::-1]).T


def _spread(masks: list[Any], bins: Indices, index: blocks.Slices) -> Any:
    return np.max([mask[(slice(None), *index[1:])] for mask in masks], axis=0)[bins]


class _Lines(NamedTuple):
    mask: Any
    power: float
    flux: float  # positive for absorption too
    lost: float  # the flux that the fit has taken, going by the level of the rest of a spectrum


def _measured(residual: Array, lines: Any) -> _Lines:
    def work(block: blocks.Block) -> Floats:
        values, inside = residual.read(block.index), lines[block.index] > 0
        within, beside = (np.isfinite(values) & where for where in (inside, ~inside))
        level = np.sum(values, axis=0, where=beside) / np.maximum(beside.sum(axis=0), 1)
        fluxes, counts = np.sum(values, axis=0, where=within), within.sum(axis=0)
        power = np.sum(fluxes**2 / np.maximum(counts, 1))
        return np.array([power, -np.sum(level * counts), fluxes.sum()])

    power, lost, flux = np.sum(list(blocks.each_block(work, blocks.tiles(residual.shape))), axis=0)
    return _Lines(
        lines, power * (1 if flux > 0 else _ABSORPTION_ODDS), abs(flux), lost * np.sign(flux)
    )


def _evaluated(basis: Floats, terms: Floats, index: blocks.Slices) -> Floats:
    return np.tensordot(basis[index[0]], terms[(slice(None), *index[1:])], 1)


def _residual(data: Array, basis: Floats, terms: Floats, index: blocks.Slices) -> Floats:
    return data.read(index) - _evaluated(basis, terms, index)


def _pairs(basis: Floats) -> Floats:
    return np.reshape(basis[:, :, None] * basis[:, None, :], (len(basis), -1))
