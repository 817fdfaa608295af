"""Looks for peaks of one width all along a spectrum."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aflakpy import MAD_TO_SIGMA, Floats, Indices, median_along
from aflakpy_nodes.astro.spectra.channels import C_KMS

_FINEST = 15.0  # km/s
_LEAST_CONTINUUM = 7000.0  # km/s: wide enough that H-alpha and [N II] do not lift a median
_DYNAMIC_RANGE = 100  # below this share of the highest peak, its wings and ripples rule
_PEAK, _PROMINENCE = 3.0, 2.5  # standard deviations


class LogSpectrum(NamedTuple):
    """A spectrum on even steps of velocity."""

    speeds: Floats  # c ln(wavelength in vacuum)
    values: Floats  # NaN where blank
    weights: Floats  # relative

    @classmethod
    def of(cls, angstrom: Floats, values: Floats, variances: Floats) -> "LogSpectrum":
        order = np.argsort(angstrom)
        old, values, variances = speed_of(angstrom[order]), values[order], variances[order]
        steps = np.gradient(old)
        edges = np.r_[old - steps / 2, old[-1] + steps[-1] / 2]
        new = np.arange(edges[0], edges[-1], max(_FINEST, float(np.median(steps))))
        valid = np.isfinite(values) & (variances > 0)

        def totals(each: Any) -> Floats:
            running_total = np.r_[0, np.cumsum(np.where(valid, each * steps, 0))]
            return np.asarray(np.diff(np.interp(new, edges, running_total)))

        covered = totals(1.0)
        covered[covered < 0.5 * np.diff(new)] = np.nan
        weights = np.nan_to_num(covered / np.maximum(totals(variances), 1e-300))
        return cls((new[:-1] + new[1:]) / 2, totals(values) / covered, weights)

    @property
    def step(self) -> float:
        return float(self.speeds[1] - self.speeds[0])


@dataclass(frozen=True, eq=False)
class Filtered:
    """The height of a Gaussian of one width, fitted at every position."""

    speeds: Floats
    width: float  # km/s
    heights: Floats
    errors: Floats  # from the heights' scatter, so that stars and shared noise count; inf if blank

    @classmethod
    def of(cls, spectrum: LogSpectrum, width: float) -> "Filtered":
        speeds, values, weights = spectrum
        sigma = width / spectrum.step
        span = max(_LEAST_CONTINUUM, 16 * width) / spectrum.step
        residual = np.nan_to_num(values - running(median_along, values, span))
        reach = int(4 * sigma) + 1
        shape = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)

        def smoothed(each: Floats, by: Floats) -> Floats:
            return np.convolve(each, by)[reach:-reach]

        is_covered = smoothed(1.0 * (weights > 0), shape) > 0.7 * shape.sum()
        precision = np.where(is_covered, smoothed(weights, shape**2), np.nan)
        heights = smoothed(weights * residual, shape) / precision
        scores = np.abs(heights) * np.sqrt(precision)
        scatter = MAD_TO_SIGMA * running(median_along, scores, max(3 * span, 200 * sigma))
        heights = np.nan_to_num(heights)
        errors = np.hypot(scatter / np.sqrt(precision), heights.max() / _DYNAMIC_RANGE)
        return cls(speeds, width, heights, np.where(errors > 0, errors, np.inf))

    @cached_property
    def scores(self) -> Floats:
        return self.heights / self.errors

    @cached_property
    def peaks(self) -> Indices:
        """Those that stand out from what is on both sides of them, the most significant first."""
        heights, step = self.heights, self.speeds[1] - self.speeds[0]
        # A slope that rises into a blank has no top: its line lies farther on.
        around = np.r_[np.inf, np.where(np.isfinite(self.errors), heights, np.inf), np.inf]
        is_top = (heights > around[:-2]) & (heights >= around[2:])
        tops = np.flatnonzero(is_top & (self.scores > _PEAK))
        offsets = np.arange(1, int(5 * self.width / step) + 2)
        left, right = (
            heights.take(tops[:, None] + side * offsets, mode="clip").min(axis=1)
            for side in (-1, 1)
        )
        tops = tops[heights[tops] - np.maximum(left, right) > _PROMINENCE * self.errors[tops]]
        return np.asarray(tops[np.argsort(-self.scores[tops])])

    def own_width(self, peak: int) -> float:
        """Return a peak's standard deviation in km/s before it was filtered, from its curvature."""
        gap = self.width / 2
        low, top, high = self.at(self.speeds[peak] + np.array([-gap, 0, gap]))[0]
        fall = np.log(top) - np.log(max(low, top / 2) * max(high, top / 2)) / 2
        return float(np.sqrt(np.clip(gap**2 / (2 * fall + 1e-9) - self.width**2, 0, 9 * gap**2)))

    def at(self, speeds: Floats) -> tuple[Floats, Floats]:
        """Return the heights and their errors, which are infinite off the spectrum."""
        precision = np.interp(speeds, self.speeds, 1 / self.errors, left=0, right=0)
        errors = np.divide(1, precision, out=np.full(precision.shape, np.inf), where=precision > 0)
        return np.interp(speeds, self.speeds, self.heights, left=0, right=0), errors


def speed_of(angstrom: Any) -> Floats:
    return np.asarray(C_KMS * np.log(angstrom))


def running(statistic: Callable[[Floats], Floats], values: Floats, span: float) -> Floats:
    """Take a statistic over windows of `span` values, and interpolate between them."""
    length = max(1, min(len(values), int(span)))
    starts = np.linspace(0, len(values) - length, 1 + 4 * (len(values) - length) // length)
    found = statistic(values[starts.astype(int) + np.arange(length)[:, None]])
    if not (known := np.isfinite(found)).any():
        return np.full(len(values), np.nan)
    return np.interp(np.arange(len(values)), starts[known] + (length - 1) / 2, found[known])
