"""Weighs each way of naming a spectrum's peaks.

A redshift's odds are the likelihood of the heights at all its lines, present or absent, over that
of noise with stray peaks. One peak alone is as well explained by a stray, however strong it is.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import Floats, Indices
from aflakpy_nodes.astro.lines.named_lines import rest_wavelength
from aflakpy_nodes.astro.redshift.filtering import Filtered, LogSpectrum, speed_of
from aflakpy_nodes.astro.spectra.channels import C_KMS

# Lines that rise and fall together: their usual heights over H-alpha's, and the spread in the log.
_FAMILIES: list[tuple[dict[str, float], float]] = [
    ({"H-alpha": 1}, 0.2),
    ({"H-beta": 0.2, "H-gamma": 0.08}, 0.7),
    ({"[N II] 6583": 0.35, "[N II] 6548": 0.117}, 1.0),
    ({"[S II] 6716": 0.17, "[S II] 6731": 0.14}, 0.8),
    ({"[O III] 5007": 0.25, "[O III] 4959": 0.084}, 1.4),
    ({"[O II]": 0.5}, 0.9),
    ({"[O I] 6300": 0.04, "[O I] 6364": 0.013}, 1.1),
    ({"[Ne III] 3869": 0.02}, 1.2),
    ({"[S III] 9531": 0.15, "[S III] 9069": 0.06}, 1.0),
    ({"Ly-alpha": 2.0}, 1.4),
    ({"C IV 1549": 0.3}, 1.6),
    ({"C III] 1909": 0.15}, 1.3),
    ({"Mg II 2799": 0.03}, 1.6),
    ({"He I 1.083": 0.08}, 1.0),
    ({"Pa-alpha": 0.2, "Pa-beta": 0.09, "Pa-gamma": 0.04}, 0.7),
    ({"Br-alpha": 0.06, "Br-beta": 0.03, "Br-gamma": 0.018, "Br-delta": 0.011}, 0.7),
    ({"He I 2.06": 0.007}, 1.0),
    ({"[Fe II] 1.64": 0.02, "[Fe II] 1.26": 0.022}, 1.3),
    ({"H2 1-0 S(1)": 0.012, "H2 1-0 S(3)": 0.01, "H2 1-0 S(2)": 0.004, "H2 1-0 S(0)": 0.003}, 1.6),
    ({"[Ne II] 12.8": 0.5, "[Ar II] 6.99": 0.15}, 1.2),
    ({"[Ne III] 15.6": 0.15}, 1.5),
    ({"[S III] 18.7": 0.25}, 1.2),
    ({"H2 0-0 S(1)": 0.06, "H2 0-0 S(3)": 0.06, "H2 0-0 S(2)": 0.03}, 1.5),
]
_NAMES = np.array([name for members, _ in _FAMILIES for name in members])
_RATIOS = np.array([ratio for members, _ in _FAMILIES for ratio in members.values()])
_FAMILY = np.array([n for n, (members, _) in enumerate(_FAMILIES) for _ in members])
_SPEEDS = speed_of([rest_wavelength(name) for name in _NAMES])

_WIDTHS = (40.0, 80.0, 160.0, 320.0, 700.0, 1600.0)  # km/s
_LOWEST, _HIGHEST = -0.003, 12.0
_MOST_PEAKS = 8
_TOLERANCE = 0.25  # of a height, within its family
_SPOILED = 0.03  # the chance that a line is lost to the sky or to absorption
# The chance that a family is missing, and the prior of that chance: dust can hide nearly all.
_ABSENCES = (0.0, 0.95), (0.6, 0.05)
_EXTREME = 0.15  # the odds of a ratio far from the usual, as in a galaxy with few metals
_NARROW = 1.6  # the most that a peak rises when the filter is halved, if it is half as wide
_PLAIN = 7.0  # standard deviations
_FEWEST_STRAYS = 0.005
_STRAY = 4.0  # standard deviations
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
            shifts = (filtered.speeds[peaks, None] - _SPEEDS[_are_apart(filtered.width)]).ravel()
            density = _density(shifts) if near is None else _density_near(shifts, near, reach)
            if (is_tried := density > 0).any():
                odds = _log_likelihoods(filtered, shifts := shifts[is_tried])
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
            gaps = np.abs(peaks - _SPEEDS - speed_of(1 + rival)).min(axis=1)
            if (is_near & (gaps > max(_SAME, 2 * filtered.width))).any():
                return True
        return False

    def _anchors(self, number: int) -> Indices:
        """Return the highest peaks of one filter, but for those that are plainly narrower."""
        filtered, narrower = self._filters[number], self._filters[max(0, number - 1)]
        peaks = filtered.peaks[:_MOST_PEAKS]
        around = filtered.speeds[peaks, None] + np.linspace(-1, 1, 9) * filtered.width
        heights, errors = narrower.at(around)
        is_as_wide = (heights - 2 * errors).max(axis=1) < _NARROW * filtered.heights[peaks]
        return np.asarray(peaks[is_as_wide])

    def _refined(self, best: _Candidate, confidence: float) -> Match:
        filtered, seen = best.filtered, _seen(best.filtered, best.shift)
        blurred = Filtered.of(self._spectrum, max(filtered.width, _LEAST_BLUR))
        shifts = best.shift + np.linspace(-1.5, 1.5, 301) * blurred.width
        heights, errors = filtered.at(_SPEEDS[seen] + best.shift)
        profiles, doubts = blurred.at(_SPEEDS[seen] + shifts[:, None])
        is_whole = np.isfinite(doubts).all(axis=0)  # a gap would push a line aside
        fits = profiles @ (heights / errors / errors * (is_whole | ~is_whole.any()))
        redshift = float(np.expm1(shifts[np.argmax(fits)] / C_KMS))
        gaps = np.abs(filtered.speeds[filtered.peaks] - _SPEEDS[seen[0]] - best.shift)
        width = filtered.own_width(filtered.peaks[gaps.argmin()])
        return Match(
            redshift, confidence, tuple(_NAMES[seen].tolist()), tuple(heights.tolist()), width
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


def _log_likelihoods(filtered: Filtered, shifts: Floats) -> Floats:
    """Return, for each shift, the log of its likelihood over that of strays alone."""
    heights, errors = filtered.at(_SPEEDS + shifts[:, None])
    is_judged = np.isfinite(errors) & _are_apart(filtered.width)
    strays = _share_of_strays(filtered)
    levels = np.arange(-7.0, 7.0, 0.3)  # the log of H-alpha's height, over the highest peak's
    scale = filtered.heights[filtered.peaks].max()
    absent, priors = np.transpose(_ABSENCES)[..., None, None]
    total = np.zeros((len(absent), len(shifts), len(levels))) + np.log(priors)
    for family, (_, spread) in enumerate(_FAMILIES):
        rows = np.flatnonzero(is_judged[:, family == _FAMILY].any(axis=1))
        ratio = np.ones((len(rows), len(levels)))
        for line in np.flatnonzero(family == _FAMILY):
            judged = is_judged[rows, line]
            height, error = (each[rows[judged], line, None] / scale for each in (heights, errors))
            expected = _RATIOS[line] * np.exp(levels)
            as_line = _normal(height - expected, np.hypot(error, _TOLERANCE * expected))
            as_stray = 0.1 / (np.abs(height) + 3 * error)
            as_nothing = (1 - strays) * _normal(height, error) + strays * as_stray
            ratio[judged] *= _SPOILED + (1 - _SPOILED) * as_line / as_nothing
        gaps = levels[:, None] - levels
        chances = _normal(gaps, spread) + _EXTREME * _normal(gaps, 2.5 * spread)
        hidden = absent * (family > 0)  # the others are measured against H-alpha
        total[:, rows] += np.log(hidden + (1 - hidden) * (ratio @ (chances / chances.sum(axis=0))))
    return np.asarray(np.logaddexp.reduce(total, axis=(0, 2)) - np.log(len(levels)))


def _share_of_strays(filtered: Filtered) -> float:
    """Count the troughs, as many peaks again, and any more peaks than a galaxy has."""
    scores = filtered.scores[np.isfinite(filtered.errors)]
    extra = max(0, np.sum(filtered.scores[filtered.peaks] > _STRAY) - _MOST_PEAKS)
    covered = 4 * filtered.width / (filtered.speeds[1] - filtered.speeds[0])
    share = (4 * np.sum(scores < -_STRAY) + extra * covered) / len(scores)
    return float(min(0.5, _FEWEST_STRAYS + share))


def _are_apart(width: float) -> NDArray[np.bool_]:
    """Return which lines are not blended with a stronger one, at this width."""
    is_near = np.abs(_SPEEDS[:, None] - _SPEEDS) < 3 * width
    return np.asarray(~(is_near & (_RATIOS[:, None] < _RATIOS)).any(axis=1))


def _seen(filtered: Filtered, shift: float) -> list[int]:
    """Return the lines that have a peak of their own, the strongest first."""
    gaps = np.abs(filtered.speeds[filtered.peaks, None] - _SPEEDS - shift)
    gaps[:, ~_are_apart(filtered.width)] = np.inf
    nearest = gaps.argmin(axis=1)[gaps.min(axis=1) < 1.5 * max(filtered.width, _LEAST_BLUR / 2)]
    return list(dict.fromkeys(nearest.tolist())) or [int(gaps.min(axis=0).argmin())]


def _normal(offsets: Floats, sigma: Floats | float) -> Floats:
    return np.asarray(np.exp(-0.5 * (offsets / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi)))
