"""Finds the redshift of whatever a cube shows."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import astropy.units as u
import numpy as np
from numpy.typing import DTypeLike, NDArray

from aflakpy import MAD_TO_SIGMA, Array, Floats, air_to_vacuum, blocks, median_along
from aflakpy_nodes.astro.lines.named_lines import rest_wavelength
from aflakpy_nodes.astro.redshift.filtering import LogSpectrum, speed_of
from aflakpy_nodes.astro.redshift.matching import Match, Peaks
from aflakpy_nodes.astro.spectra.channels import C_KMS, axis_of

_SURE, _SURE_OF_BLEND = 0.98, 0.996
_FEWEST_CHANNELS = 24
_CELLS = 16  # along each side of the field
_BRIGHTEST_CELLS = 3
_LONGEST = 3e5  # Angstrom

_AT_REST = 150.0  # km/s
_FASTEST = 1100.0  # km/s, of a patch against the whole


def is_sure(match: Match | None) -> bool:
    if not match or (match.lines[0].startswith("[O I]") and abs(match.redshift) * C_KMS < _AT_REST):
        return False  # that is the airglow
    return match.confidence >= (_SURE if len(match.lines) > 1 else _SURE_OF_BLEND)


class Field:
    """The mean spectrum of all the data, then those of the cells with the highest peaks."""

    def __init__(self, data: Array) -> None:
        self._tried: list[Peaks] = []
        self._cells: Floats = np.zeros((0, 0))
        self._angstrom = vacuum_angstrom(data)
        if self._angstrom is None or len(self._angstrom) < _FEWEST_CHANNELS:
            return
        cells = cell_means(data)
        cells[cells == 0] = np.nan  # many files pad with zeros
        noise = MAD_TO_SIGMA * median_along(np.abs(cells[2:] - cells[:-2]))
        filled = np.isfinite(cells).mean(axis=0)
        if not (is_used := (filled > 0.8 * filled.max()) & np.isfinite(noise)).any():
            return
        cells, noise, variances = cells[:, is_used], noise[is_used], _relative_variances(data)
        # Each cell's own level is taken off, so that the mean does not step where one is blank.
        cells -= median_along(cells)
        weights = 1 / np.maximum(noise / (np.median(noise) or 1), 1) ** 2
        with np.errstate(invalid="ignore"):
            spectra = [(np.nan_to_num(cells) @ weights) / (np.isfinite(cells) @ weights)]
        if cells.shape[1] > _BRIGHTEST_CELLS:
            sky = median_along(cells.T)
            parts = (part for part in np.array_split(cells, _CELLS, axis=1) if part.size)
            scores = np.concatenate([_peak_scores(p - sky[:, None], variances) for p in parts])
            spectra += [cells[:, cell] - sky for cell in np.argsort(-scores)[:_BRIGHTEST_CELLS]]
        self._cells = cells
        self._tried = [Peaks(LogSpectrum.of(self._angstrom, each, variances)) for each in spectra]

    @cached_property
    def match(self) -> Match | None:
        """The first match that is sure, or else the likeliest."""
        return self._best(lambda peaks: peaks.best_match())

    def match_near(self, redshift: float, reach: float) -> Match | None:
        return self._best(lambda peaks: peaks.best_match(redshift, reach))

    def shows(self, rests: Sequence[float], redshift: float, reach: float, rival: Match) -> bool:
        """Return whether any of these lines has a peak that the rival does not explain."""
        angstrom = np.array(rests) * (1 + redshift)
        return any(peaks.shows(angstrom, reach, rival.redshift) for peaks in self._tried)

    def _best(self, find: Callable[[Peaks], Match | None]) -> Match | None:
        found = []
        for match in filter(None, map(find, self._tried)):
            found.append(match)
            if is_sure(match):
                return self._centred(match)
        return self._centred(max(found, key=lambda match: match.confidence)) if found else None

    def _centred(self, match: Match) -> Match:
        """Move it to the mean velocity of the cells, since a fast disc's spectrum has two horns."""
        assert self._angstrom is not None
        rests = speed_of([rest_wavelength(name) * (1 + match.redshift) for name in match.lines[:4]])
        gaps = speed_of(self._angstrom)[:, None] - rests
        near = np.flatnonzero(np.abs(gaps).min(axis=1) < 3 * _FASTEST)
        if len(near) < _FEWEST_CHANNELS // 3:
            return match
        width = max(100.0, float(np.abs(np.diff(gaps[near, 0])).min(initial=_FASTEST)))
        speeds = np.arange(-_FASTEST, _FASTEST + 1, 20)
        offsets = (gaps[near] - speeds[:, None, None]) / width
        templates = np.exp(-0.5 * offsets**2) @ np.array(match.heights[:4])
        cells = self._cells[near]
        sums = templates @ np.nan_to_num(cells - median_along(cells))
        noise = MAD_TO_SIGMA * median_along(np.abs(cells[2:] - cells[:-2])) / np.sqrt(2)
        is_seen = sums.max(axis=0) > 6 * noise * np.linalg.norm(templates, axis=1).max()
        if is_seen.sum() < _BRIGHTEST_CELLS:
            return match
        weights = np.sqrt(sums.max(axis=0)[is_seen])  # so that a few bright knots do not rule
        speed = np.average(speeds[sums.argmax(axis=0)][is_seen], weights=weights)
        return match._replace(redshift=float((1 + match.redshift) * np.exp(speed / C_KMS) - 1))


# A drag calls a node again and again with one array, and three bands may be placed at once.
_FIELDS: WeakKeyDictionary[Array, tuple[Lock, dict[range | None, Field]]] = WeakKeyDictionary()


def field_of(data: Array, channels: range | None = None) -> Field:
    """Any thread may ask; the data are read once."""
    lock, known = _FIELDS.setdefault(data, (Lock(), {}))
    with lock:
        if channels not in known:
            known[channels] = Field(data[channels.start : channels.stop] if channels else data)
        return known[channels]


def vacuum_angstrom(data: Array) -> Floats | None:
    """Return the channels' wavelengths, if they are ultraviolet, optical or infrared."""
    axis = axis_of(data)
    if axis.is_velocity and not axis.rest_frequency:
        return None
    if not axis.unit.is_equivalent((u.m, u.Hz, u.J, u.m**-1, u.km / u.s)):
        return None
    angstrom = axis.convert(axis.centres, axis.unit, u.Angstrom)
    if not 0 < angstrom.min() < _LONGEST:
        return None
    return air_to_vacuum(angstrom) if axis.kind == "AWAV" else angstrom


def cell_means(data: Array) -> Floats:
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
    highest, noise = rise.max(axis=0), median_along(np.abs(rise))
    return np.asarray(highest / np.where(highest > 0, np.maximum(noise, 1e-6 * highest), 1))
