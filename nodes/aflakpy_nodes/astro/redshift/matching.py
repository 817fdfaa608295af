"""Picks the likeliest redshift of one spectrum."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from aflakpy import Floats, Indices
from aflakpy_nodes.astro.redshift.filtering import Filtered, LogSpectrum, speed_of
from aflakpy_nodes.astro.redshift.likelihood import (
    MOST_PEAKS,
    NAMES,
    SPEEDS,
    are_apart,
    log_likelihoods,
)
from aflakpy_nodes.astro.spectra.channels import C_KMS

_WIDTHS = (40.0, 80.0, 160.0, 320.0, 700.0, 1600.0)  # km/s
_LOWEST, _HIGHEST = -0.003, 12.0
_NARROW = 1.6  # the most that a peak rises when the filter is halved, if it is half as wide
_PLAIN = 7.0  # standard deviations
_SAME = 350.0  # km/s, within which two redshifts are one
_LEAST_BLUR = 180.0  # km/s, which takes in both horns of a rotating disc


class Match(NamedTuple):
    redshift: float
    confidence: float
    lines: tuple[str, ...]  # that are seen as peaks, the strongest first
    heights: tuple[float, ...]  # of those
    width: float  # of the strongest, as a standard deviation in km/s


class _Candidate(NamedTuple):
    log_odds: float
    shift: float  # c ln(1 + z)
    filtered: Filtered


class Peaks:
    """A spectrum's peaks, at every width that it has room for."""

    def __init__(self, spectrum: LogSpectrum) -> None:
        self._spectrum = spectrum

    @cached_property
    def _filters(self) -> list[Filtered]:
        spectrum, length = self._spectrum, np.ptp(self._spectrum.speeds)
        return [Filtered.of(spectrum, w) for w in _WIDTHS if 0.4 * spectrum.step < w < length / 12]

    def best_match(self, near: float | None = None, reach: float = 0) -> Match | None:
        """Return the likeliest redshift: of all, or of those within `reach` km/s of `near`.

        In the second case a plain peak is taken to be some line, and not a stray.
        """
        candidates = []
        for number, filtered in enumerate(self._filters):
            peaks = self._anchors(number)
            peaks = peaks if near is None else peaks[filtered.scores[peaks] > _PLAIN]
            shifts = (filtered.speeds[peaks, None] - SPEEDS[are_apart(filtered.width)]).ravel()
            density = _density(shifts) if near is None else _density_near(shifts, near, reach)
            if (is_tried := density > 0).any():
                odds = log_likelihoods(filtered, shifts := shifts[is_tried])
                odds += np.log(density[is_tried] * filtered.width)
                candidates += [
                    _Candidate(*pair, filtered) for pair in zip(odds, shifts, strict=True)
                ]
        rivals: list[_Candidate] = []
        for one in sorted(candidates, key=lambda each: -each.log_odds)[:200]:
            if all(abs(one.shift - r.shift) > max(_SAME, one.filtered.width) for r in rivals):
                rivals.append(one)
        if not rivals:
            return None
        total = np.logaddexp.reduce(
            [0.0 if near is None else -np.inf, *(each.log_odds for each in rivals)]
        )
        return self._refined(rivals[0], float(np.exp(rivals[0].log_odds - total)))

    def shows(self, angstrom: Floats, reach: float, rival: float) -> bool:
        """Return whether there is a peak near any of these, which no line at `rival` explains."""
        for filtered in self._filters:
            peaks = filtered.speeds[filtered.peaks[filtered.scores[filtered.peaks] > _PLAIN], None]
            is_near = np.abs(peaks - speed_of(angstrom)).min(axis=1) < reach
            gaps = np.abs(peaks - SPEEDS - speed_of(1 + rival)).min(axis=1)
            if (is_near & (gaps > max(_SAME, 2 * filtered.width))).any():
                return True
        return False

    def _anchors(self, number: int) -> Indices:
        """Return the highest peaks of one filter, but for those that are plainly narrower."""
        filtered, narrower = self._filters[number], self._filters[max(0, number - 1)]
        peaks = filtered.peaks[:MOST_PEAKS]
        around = filtered.speeds[peaks, None] + np.linspace(-1, 1, 9) * filtered.width
        heights, errors = narrower.at(around)
        is_as_wide = (heights - 2 * errors).max(axis=1) < _NARROW * filtered.heights[peaks]
        return np.asarray(peaks[is_as_wide])

    def _refined(self, best: _Candidate, confidence: float) -> Match:
        filtered, seen = best.filtered, _seen(best.filtered, best.shift)
        blurred = Filtered.of(self._spectrum, max(filtered.width, _LEAST_BLUR))
        shifts = best.shift + np.linspace(-1.5, 1.5, 301) * blurred.width
        heights, errors = filtered.at(SPEEDS[seen] + best.shift)
        profiles, doubts = blurred.at(SPEEDS[seen] + shifts[:, None])
        is_whole = np.isfinite(doubts).all(axis=0)  # a gap would push a line aside
        fits = profiles @ (heights / errors / errors * (is_whole | ~is_whole.any()))
        redshift = float(np.expm1(shifts[np.argmax(fits)] / C_KMS))
        gaps = np.abs(filtered.speeds[filtered.peaks] - SPEEDS[seen[0]] - best.shift)
        width = filtered.own_width(filtered.peaks[gaps.argmin()])
        return Match(
            redshift, confidence, tuple(NAMES[seen].tolist()), tuple(heights.tolist()), width
        )


def _density(shifts: Floats) -> Floats:
    """Near things are commoner than far ones, and a tenth of all are in our own Galaxy."""
    density = 3 * np.exp(-3 * shifts / C_KMS) / C_KMS + (np.abs(shifts) < _SAME) * 0.05 / _SAME
    return np.asarray(
        density * (shifts > speed_of(1 + _LOWEST)) * (shifts < speed_of(1 + _HIGHEST))
    )


def _density_near(shifts: Floats, redshift: float, reach: float) -> Floats:
    """A redshift that is given is often right."""
    gaps = np.abs(shifts - speed_of(1 + redshift))
    return np.asarray((0.7 * (gaps < reach) / reach + 0.3 * (gaps < _SAME) / _SAME) / 2)


def _seen(filtered: Filtered, shift: float) -> list[int]:
    """Return the lines that have a peak of their own, the strongest first."""
    gaps = np.abs(filtered.speeds[filtered.peaks, None] - SPEEDS - shift)
    gaps[:, ~are_apart(filtered.width)] = np.inf
    nearest = gaps.argmin(axis=1)[gaps.min(axis=1) < 1.5 * max(filtered.width, _LEAST_BLUR / 2)]
    return list(dict.fromkeys(nearest.tolist())) or [int(gaps.min(axis=0).argmin())]
