"""Reads the spectra of an array once for each bin, ready to be fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from aflakpy import MAD_TO_SIGMA, AflakError, Array, Floats, Indices, blocks, median_along

_PLANES = 48  # by which spectra are told apart
_STRETCH = 64  # channels that share one level of the continuum
_SPIKE = 6.0  # sigmas beyond twice the continuum, or below 0
_AT_ONCE = 64
_BRIGHTEST, _ENOUGH = 64, 10.0  # spectra in the field's mean; the signal to noise of a full share
_DARK = "The data have no continuum, so there are no stars to fit."


class Rows(NamedTuple):
    """Spectra as `[spectrum, channel]`, each divided by a scale that makes it about 1."""

    values: Floats
    roots: Floats  # the inverses of the errors, or 0 at a blank or a spike
    continuum: Floats
    scales: Floats
    noises: Floats  # how much the data scatter, over any errors that they state

    @classmethod
    def of(cls, values: Floats, variances: Floats | None) -> Self:
        errors = np.ones(values.shape) if variances is None else np.sqrt(variances.clip(0))
        values = np.where((errors > 0) & np.isfinite(errors) & (values != 0), values, np.nan)
        continuum = smoothed(values)
        with np.errstate(invalid="ignore", divide="ignore"):
            steps = np.abs(values[:, 3:] - values[:, :-3]) / errors[:, 3:]
            noises = np.nan_to_num(median_along(steps.T)) * MAD_TO_SIGMA / np.sqrt(2)
            errors = errors * noises[:, None]
            scales = np.nan_to_num(np.hypot(median_along(continuum.T), median_along(errors.T)))
            errors = np.maximum(errors, 1e-4 * scales[:, None])
            is_used = np.abs(values - continuum) < np.abs(continuum) + _SPIKE * errors
            scale = np.where(scales > 0, scales, 1)[:, None]
            roots = np.where(is_used, scale / errors, 0)
        return cls(np.where(is_used, values / scale, 0), roots, continuum / scale, scales, noises)

    def cut(self, channels: slice) -> "Rows":
        values, roots, continuum = (each[:, channels] for each in self[:3])
        return Rows(values, roots, continuum, self.scales, self.noises)


@dataclass(frozen=True, eq=False)
class Distinct:
    data: Array
    numbers: Indices  # for each spectrum, which it is a copy of; -1 if it is blank
    places: Indices  # of each one's first copy, counted row by row
    brightness: Floats  # each one's signal to noise, roughly

    @classmethod
    def of(cls, data: Array, *apart: Floats) -> Self:
        """Spectra that differ in any of the maps `apart` are distinct too."""
        sample = data[:: max(1, data.shape[0] // _PLANES)]
        factors = np.random.default_rng(0).uniform(1, 2, (sample.shape[0], 1))

        def work(block: blocks.Block) -> Floats:
            values = sample.read(block.index)
            flat = np.where(values == 0, np.nan, values).reshape(len(values), -1)
            with np.errstate(invalid="ignore", divide="ignore"):
                ratio = median_along(flat) / median_along(
                    np.abs(np.diff(flat, axis=0, prepend=np.nan))
                )
            found = np.nansum(flat * factors, axis=0), np.nan_to_num(ratio, posinf=1e9)
            return np.reshape(found, (2, *values.shape[1:]))

        tiles, found = blocks.tiles(sample.shape, cost=8), np.empty((2, *data.shape[1:]))
        for tile, part in zip(tiles, blocks.each_block(work, tiles), strict=True):
            found[(slice(None), *tile.index[1:])] = part
        marks, ratios = found.reshape(2, -1)
        lit = np.flatnonzero(marks)
        keys = np.column_stack([each.ravel()[lit] for each in (marks, *apart)])
        _, firsts, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        numbers = np.full(len(marks), -1)
        numbers[lit] = np.argsort(np.argsort(firsts))[which.ravel()]
        places = lit[np.sort(firsts)]
        return cls(data, numbers.reshape(data.shape[1:]), places, ratios[places])

    def read(self, chosen: Indices) -> Rows:
        """`chosen` must rise."""
        data, places = self.data, self.places[chosen]
        if data.ndim == 3:
            top, bottom = places[[0, -1]] // data.shape[2]
            index = slice(None), slice(top, bottom + 1), slice(None)
            reading = data.reading_at(index, places - top * data.shape[2])
            columns: Indices = np.arange(len(places))
        else:
            reading = data.reading((slice(None), slice(places[0], places[-1] + 1))[: data.ndim])
            columns = places - places[0]

        def rows(pixels: Floats) -> Floats:
            return np.array(pixels.reshape(len(pixels), -1).T[columns], np.float64, order="C")

        variances = rows(reading.blanked_variance()) if data.has_variance else None
        return Rows.of(rows(reading.blanked_values()), variances)

    def each(self, work: Callable[[Rows, Indices], Floats], size: int) -> Floats:
        """Return the row of `size` numbers that `work` gives for each, and a last one of NaN."""
        count = len(self.places)
        length = max(1, min(_AT_ONCE, blocks.SLAB_PIXELS // 4 // self.data.shape[0], count // 2))
        chunks = [np.arange(n, min(n + length, count)) for n in range(0, count, length)]
        found = blocks.each_block(lambda chosen: work(self.read(chosen), chosen), chunks)
        with blocks.serial_blas():
            return np.vstack([*found, np.full(size, np.nan)])

    def mean(self) -> Rows:
        """Return the mean of bright spectra. Each counts alike, so that one star does not rule."""
        if not len(self.places):
            raise AflakError(_DARK)
        ratios = np.where(self.brightness > 0, np.minimum(self.brightness, _ENOUGH), 0)
        total = np.cumsum(ratios**4 + 1e-12)
        steps = (np.arange(_BRIGHTEST) + 0.5) / _BRIGHTEST
        chosen = np.unique(np.searchsorted(total, steps * total[-1]))
        rows = self.read(chosen)
        weights = 1 / (1 / np.maximum(rows.roots, 1e-30) ** 2 + _ENOUGH**-2) * (rows.roots > 0)
        weights *= median_along(rows.continuum.T)[:, None] > 0
        with np.errstate(invalid="ignore", divide="ignore"):
            total = weights.sum(axis=0, keepdims=True)
            lines = (weights * (rows.values - rows.continuum)).sum(axis=0) / total
            variances = ((weights / np.maximum(rows.roots, 1e-30)) ** 2).sum(axis=0) / total**2
        shares = weights.sum(axis=1) / max(weights.sum(), 1e-300)
        if not (field := Rows.of(lines + shares @ rows.continuum, variances)).roots.any():
            raise AflakError(_DARK)
        return field


def smoothed(values: Floats) -> Floats:
    """Return each row's continuum, which runs through the medians of its stretches."""
    count = values.shape[1]
    stretches = max(1, count // _STRETCH)
    length = count // stretches
    medians = median_along(values[:, : stretches * length].reshape(-1, length).T)
    middles, found = (np.arange(stretches) + 0.5) * length, np.zeros(values.shape)
    for row, levels in zip(found, medians.reshape(-1, stretches), strict=True):
        if (is_known := np.isfinite(levels)).any():
            row[:] = np.interp(np.arange(count), middles[is_known], levels[is_known])
    return found
