"""Finds the redshift of whatever a cube shows."""

import math
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import astropy.units as u
import numpy as np
from numpy.typing import DTypeLike, NDArray

from aflakpy import Array, Floats, air_to_vacuum, blocks, median_along
from aflakpy_nodes.astro.redshift.filtering import LogSpectrum
from aflakpy_nodes.astro.redshift.matching import Match, best_match
from aflakpy_nodes.astro.spectra.channels import MAD_TO_SIGMA, axis_of

_SURE, _SURE_OF_BLEND = 0.98, 0.996
_FEWEST_CHANNELS = 24
_CELLS = 16  # along each side of the field
_BRIGHTEST_CELLS = 3
_LONGEST = 3e5  # Angstrom

# A drag calls a node again and again with one array.
_MATCHES: WeakKeyDictionary[Array, dict[range | None, Match | None]] = WeakKeyDictionary()


def is_sure(match: Match | None) -> bool:
    return bool(match and match.confidence >= (_SURE if len(match.lines) > 1 else _SURE_OF_BLEND))


def match_of(data: Array, channels: range | None = None) -> Match | None:
    """Return the first match that is sure, or else the likeliest."""
    known = _MATCHES.setdefault(data, {})
    if channels not in known:
        known[channels] = _match(data[channels.start : channels.stop] if channels else data)
    return known[channels]


def _match(data: Array) -> Match | None:
    unsure = []
    for match in filter(None, map(best_match, _spectra(data))):
        if is_sure(match):
            return match
        unsure.append(match)
    return max(unsure, key=lambda match: match.confidence, default=None)


def vacuum_angstrom(data: Array) -> Floats | None:
    """Return the channels' wavelengths, if they are ultraviolet, optical or infrared."""
    axis = axis_of(data)
    if axis.unit.is_equivalent(u.km / u.s) and not axis.rest_frequency:
        return None
    if not axis.unit.is_equivalent((u.m, u.Hz, u.J, u.m**-1, u.km / u.s)):
        return None
    angstrom = axis.convert(axis.centres, axis.unit, u.Angstrom)
    if not 0 < angstrom.min() < _LONGEST:
        return None
    return air_to_vacuum(angstrom) if axis.kind == "AWAV" else angstrom


def _spectra(data: Array) -> Iterator[LogSpectrum]:
    """Yield the field's spectrum, then those of the cells with the highest peaks, less the sky."""
    angstrom = vacuum_angstrom(data)
    if angstrom is None or len(angstrom) < _FEWEST_CHANNELS:
        return
    cells = _cell_means(data)
    cells[cells == 0] = np.nan  # many files pad with zeros
    noise = MAD_TO_SIGMA * median_along(np.abs(cells[2:] - cells[:-2]))
    filled = np.isfinite(cells).mean(axis=0)
    is_used = (filled > 0.8 * filled.max()) & np.isfinite(noise)
    if not is_used.any():
        return
    cells, noise, variances = cells[:, is_used], noise[is_used], _relative_variances(data)
    # Each cell's own level is taken off, so that the mean does not step where one is blank.
    cells -= median_along(cells)
    weights = 1 / np.maximum(noise / (np.median(noise) or 1), 1) ** 2
    with np.errstate(invalid="ignore"):
        field = (np.nan_to_num(cells) @ weights) / (np.isfinite(cells) @ weights)
    yield LogSpectrum.of(angstrom, field, variances)
    if cells.shape[1] > _BRIGHTEST_CELLS:
        cells -= median_along(cells.T)[:, None]
        parts = np.array_split(cells, _CELLS, axis=1)
        scores = np.concatenate([_peak_scores(part, variances) for part in parts if part.size])
        for cell in np.argsort(-scores)[:_BRIGHTEST_CELLS]:
            yield LogSpectrum.of(angstrom, cells[:, cell], variances)


def _cell_means(data: Array) -> Floats:
    """Return the mean spectra of a coarse grid of cells, as `[channel, cell]`."""
    *_, height, width = 1, 1, *data.shape[1:]
    up, across = (_pooling(length, data.dtype) for length in (height, width))

    def totals(images: NDArray[Any]) -> Floats:
        rows = images.reshape(-1, width) @ across.T
        return np.reshape(
            up @ rows.reshape(len(images), -1, height, len(across)), (len(images), -1)
        )

    def work(block: blocks.Block) -> Floats:
        values = data.read(block.index)
        valid = values == values
        with np.errstate(invalid="ignore"):
            return totals(np.where(valid, values, 0)) / totals(valid.astype(data.dtype))

    return np.concatenate(list(blocks.each_block(work, blocks.slabs(data.shape))))


def _pooling(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return the matrix that sums pixels into cells, along one axis."""
    cells = np.arange(length) // max(math.ceil(length / _CELLS), min(3, length // 8))
    return np.asarray(cells == np.arange(cells[-1] + 1)[:, None], dtype)


def _relative_variances(data: Array) -> Floats:
    """Return how the variance runs along the spectrum, which shows the lines of the sky."""
    if data.has_variance:
        middle = (slice(max(0, n // 4 - 1), n // 4 + 2) for n in data.shape[1:-1])
        found = data.read_variance((slice(None), *middle)).reshape(data.shape[0], -1)
        found = median_along(np.where(found > 0, found, np.nan).T)
        if np.isfinite(found).mean() > 0.5:
            return np.asarray(np.nan_to_num(found / np.nanmedian(found), nan=1))
    return np.ones(data.shape[0])


def _peak_scores(cells: Floats, variances: Floats) -> Floats:
    """Return how far each cell's highest peak of a few channels stands above its noise."""
    smooth = np.nan_to_num(cells[:-2] + cells[1:-1] + cells[2:])
    rise = (smooth[6:-6] - (smooth[:-12] + smooth[12:]) / 2) / np.sqrt(variances[7:-7, None])
    noise = np.maximum(median_along(np.abs(rise)), np.finfo(rise.dtype).tiny)
    return np.asarray(rise.max(axis=0) / noise)
