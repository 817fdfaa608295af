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
    Unit,
    blocks,
    median_along,
    node,
)
from aflakpy_nodes.astro.lines.masks import find_signal
from aflakpy_nodes.astro.spectra.channels import ALL_CHANNELS, MAD_TO_SIGMA, axis_of
from aflakpy_nodes.astro.spectra.resampling import resample
from aflakpy_nodes.astro.spectra.scatter import with_errors

_PASSES = 8
_SEARCHES = 3
_MOST_BINS = 160  # in which to search: a line that fills less than one can hardly lift the fit
_HARMLESS, _HIDING_WINGS = 0.01, 0.1  # shares of the lines' flux that a fit has taken
_LEAST_FREE = 0.2  # of a spectrum's channels, for the lines in it to be left out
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
    near the band.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        The channels to fit.
    exclude
        Channels to leave out of the fit, such as those of a line. If this is not given, or is the
        whole band, emission is found as by Signal mask, and left out.
    degree
        Of the polynomial in the channel number. With -1 nothing is fitted or subtracted.
    clip
        Channels further than this many robust deviations from the fit are left out. 0 keeps all,
        and no emission is sought.

    Returns
    -------
    residual
        The data less the continuum, with the data's own errors.
    continuum
        The fit, with its errors; NaN where a spectrum has too few valid channels.
    coefficients
        Of each power of the channel number, along a new first axis: the intercept, the slope, ...
    """
    axis, terms_axes = axis_of(data), (LinearAxis("Power"), *data.axes[1:])
    if degree < 0:
        nothing = data.derive(np.zeros((1, *data.shape[1:]), data.dtype), axes=terms_axes)
        return Continuum(data, data.computed(lambda _: 0.0), nothing)
    channels = band.channels(axis)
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
    if clip and is_used.all():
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
    lines: Callable[[blocks.Slices], Any] | None = None  # reads a mask of the pixels to leave out

    def solve(self) -> Floats:
        return self._each(self.basis.shape[1], with_errors=False)

    def covariance(self) -> Floats:
        return self._each(self.basis.shape[1] ** 2, with_errors=True)

    def _each(self, count: int, with_errors: bool) -> Floats:
        def work(block: blocks.Block) -> Floats:
            values = self.data.read(block.index)
            if self.lines is not None:
                free = np.where(self.lines(block.index), np.nan, values)
                counts = [np.isfinite(each).sum(axis=0) for each in (free, values)]
                is_enough = counts[0] > np.maximum(_LEAST_FREE * counts[1], self.basis.shape[1])
                values = np.where(is_enough, free, values)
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

        result, parts = (
            np.empty((count, *self.data.shape[1:])),
            blocks.tiles(self.data.shape, cost=1 + 3 * with_errors),
        )
        for block, part in zip(parts, blocks.each_block(work, parts), strict=True):
            result[(slice(None), *block.index[1:])] = part
        return result

    def _chunk(self, values: NDArray[Any], variance: Floats | None) -> Floats:
        """Return each spectrum's coefficients, or given the variance, their covariance."""
        basis, size = self.basis[self.is_used], self.basis.shape[1]
        spectra = np.ascontiguousarray(values[self.is_used].T, np.float64)
        valid = spectra == spectra
        spectra[~valid] = 0
        kept, pairs = valid.copy(), _pairs(basis)
        terms, inverse = (
            np.full((len(kept), size), np.nan),
            np.full((len(kept), size, size), np.nan),
        )
        rows = np.flatnonzero(kept.sum(axis=1) >= size)
        for remaining in reversed(range(_PASSES if self.clip else 1)):
            used, y = kept[rows], spectra[rows]
            inverse[rows] = np.linalg.pinv((used @ pairs).reshape(-1, size, size), hermitian=True)
            terms[rows] = np.einsum("sij,sj->si", inverse[rows], (y * used) @ basis)
            if not remaining or not len(rows):
                break
            gaps = np.where(valid[rows], (y - terms[rows] @ basis.T).astype(np.float32), np.nan)
            gaps = np.abs(gaps - median_along(gaps.T)[:, None])
            rounding = 1e-6 * np.abs(y).max(axis=1)
            now = (
                gaps
                <= np.maximum(self.clip * MAD_TO_SIGMA * median_along(gaps.T), rounding)[:, None]
            )
            changed = (now != used).any(axis=1) & (now.sum(axis=1) >= size)
            rows = rows[changed]
            kept[rows] = now[changed]
        if variance is None:
            return terms
        errors = np.zeros((len(kept), len(self.basis)))
        errors[:, self.is_used] = np.sqrt(np.where(kept, variance[self.is_used].T, 0))
        slopes = errors[:, None] * self.basis.T
        along = self.data.noise.correlation.renumbered({0: 2})
        noise = slopes @ along.times(slopes).swapaxes(1, 2)
        return np.reshape(inverse @ noise @ inverse, (len(kept), -1))


def _without_lines(fit: _Fit, terms: Floats) -> tuple[_Fit, Floats]:
    """Fit again around emission that is too faint in any one spectrum to be clipped.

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
    for _ in range(_SEARCHES):
        residual = coarse.computed(partial(_residual, coarse, basis, terms), coarse.read_variance)
        lines = find_signal(residual)
        lost = 0 if lines is None else _share_lost(residual, lines) * basis.shape[1]
        if lost > _HARMLESS:
            fit = fit._replace(lines=partial(_spread, lines, bins))
            terms = fit.solve()
        if lost < _HIDING_WINGS:
            break
    return fit, terms


def _binned(data: Array, starts: Indices, counts: Indices) -> Array:
    axis = axis_of(data)
    centres, steps = (np.add.reduceat(each, starts) for each in (axis.centres, axis.steps))
    wide = replace(axis, centres=centres / counts, steps=steps, beams=None)
    return resample(data, Array.of(centres, axes=(wide,)))


def _spread(lines: Any, bins: Indices, index: blocks.Slices) -> Any:
    return lines[(slice(None), *index[1:])][bins]


def _share_lost(residual: Array, lines: Any) -> float:
    """Return how much of the lines' flux has gone, going by how low the rest of a spectrum lies."""

    def work(block: blocks.Block) -> Floats:
        values, inside = residual.read(block.index), lines[block.index] > 0
        within, beside = (np.isfinite(values) & where for where in (inside, ~inside))
        level = np.sum(values, axis=0, where=beside) / np.maximum(beside.sum(axis=0), 1)
        return np.array([-np.sum(level * within.sum(axis=0)), np.sum(values, where=within)])

    lost, flux = np.sum(list(blocks.each_block(work, blocks.tiles(residual.shape))), axis=0)
    return float(lost / flux) if flux > 0 else 0.0


def _evaluated(basis: Floats, terms: Floats, index: blocks.Slices) -> Floats:
    return np.tensordot(basis[index[0]], terms[(slice(None), *index[1:])], 1)


def _residual(data: Array, basis: Floats, terms: Floats, index: blocks.Slices) -> Floats:
    return data.read(index) - _evaluated(basis, terms, index)


def _pairs(basis: Floats) -> Floats:
    return np.reshape(basis[:, :, None] * basis[:, None, :], (len(basis), -1))
