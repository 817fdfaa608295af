"""The three forms that a correlation takes along one axis, or across two."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.astro.spectral import as_slice
from aflakpy.runtime.context import ensure_room, progress
from aflakpy.runtime.raw_arrays import Box
from aflakpy.types.aliases import Floats

NEGLIGIBLE = 1e-3  # a correlation this weak is left off a kernel's edge
_PANEL = 64


def sky_axes(ndim: int) -> tuple[int, int]:
    return ndim - 2, ndim - 1


def convolve(values: Floats, kernel: Floats) -> Floats:
    """Return the full convolution over the last axes, as many as the kernel has."""
    full = [a + b - 1 for a, b in zip(values.shape[-kernel.ndim :], kernel.shape, strict=True)]
    sizes, axes = [-(-n // 16) * 16 for n in full], range(-kernel.ndim, 0)
    ensure_room(32 * math.prod((*values.shape[: -kernel.ndim], *sizes)), "Correlating the noise")
    product = np.fft.rfftn(values, sizes, axes) * np.fft.rfftn(kernel, sizes, axes)
    index: Any = (..., *map(slice, full))
    return np.asarray(np.fft.irfftn(product, sizes, axes)[index])


def autocorrelation(weights: Floats) -> Floats:
    return convolve(weights, np.flip(weights))


def centre_of(kernel: Floats) -> float:
    return float(kernel[tuple(n // 2 for n in kernel.shape)])


def middle(kernel: Floats, reaches: Sequence[int], steps: Sequence[int] | None = None) -> Floats:
    """Return up to `reaches` lags on each side of the centre, `steps` apart."""
    picks = []
    for length, reach, step in zip(kernel.shape, reaches, steps or [1] * kernel.ndim, strict=True):
        reach = min(reach, length // 2 // abs(step))
        picks.append(length // 2 + step * np.arange(-reach, reach + 1))
    return kernel[np.ix_(*picks)]


def normalised(covariance: Floats) -> Floats:
    """Return a kernel that is 1 at its centre, without its negligible rim."""
    kernel = covariance / centre_of(covariance)
    offsets = np.argwhere(np.abs(kernel) > NEGLIGIBLE) - np.array(kernel.shape) // 2
    return middle(kernel, np.abs(offsets).max(axis=0))


@dataclass(frozen=True, eq=False)
class Kernel:
    """A correlation that depends only on the lag. The centre of `values` is lag 0."""

    axes: tuple[int, ...]
    values: Floats

    def times(self, terms: Floats) -> Floats:
        """Multiply by the correlation matrix. The factor's axes are the last of `terms`."""
        shape = terms.shape[-len(self.axes) :]
        kernel = middle(self.values, [n - 1 for n in shape])
        if kernel.size == 1:
            return terms
        same = (slice(k // 2, k // 2 + n) for k, n in zip(kernel.shape, shape, strict=True))
        index: Any = (..., *same)
        return np.asarray(convolve(terms, kernel)[index])

    def picked(self, box: Box) -> "Kernel":
        picks = [box[axis] for axis in self.axes]
        reaches = [max(0, len(p) - 1) for p in picks]
        return Kernel(self.axes, middle(self.values, reaches, [p.step for p in picks]))

    @property
    def kernel(self) -> Floats:
        return self.values


@dataclass(frozen=True, eq=False)
class Banded:
    """A correlation that changes along its one axis: `values[lag, n]` is that of n with n + lag."""

    axes: tuple[int, ...]
    values: Floats

    def times(self, terms: Floats) -> Floats:
        result, length, reach = np.empty(terms.shape), terms.shape[-1], len(self.values) - 1
        for start in range(0, length, _PANEL):
            stop = min(length, start + _PANEL)
            near = np.arange(max(0, start - reach), min(length, stop + reach))
            matrix = self.between(near[:, None], np.arange(start, stop))
            result[..., start:stop] = terms[..., near[0] : near[-1] + 1] @ matrix
        return result

    def between(self, one: NDArray[Any], other: NDArray[Any]) -> Floats:
        lags, count = np.abs(one - other), len(self.values)
        found = self.values[np.minimum(lags, count - 1), np.minimum(one, other)]
        return np.asarray(found * (lags < count))

    def among(self, positions: NDArray[Any]) -> Floats:
        """Return the bands of these positions, in this order."""
        later = (
            np.arange(len(positions)) + np.arange(min(len(self.values), len(positions)))[:, None]
        )
        partners = positions[np.minimum(later, len(positions) - 1)]
        return np.asarray(self.between(positions, partners) * (later < len(positions)))

    def picked(self, box: Box) -> "Banded":
        picks = box[self.axes[0]]
        is_whole = picks == range(self.values.shape[1])
        return self if is_whole else Banded(self.axes, self.among(np.array(picks, np.intp)))

    @property
    def kernel(self) -> Floats:
        lags, length = self.values.shape
        means = np.array([self.values[lag, : length - lag].mean() for lag in range(lags)])
        return np.concatenate([means[:0:-1], means])


@dataclass(frozen=True, eq=False)
class Bins:
    """Pixels with one number in `values` are identical: the mean of what they were before.

    Numbers count from 0, and -1 is in no bin. `before` is the kernel that they had.
    """

    axes: tuple[int, ...]
    values: NDArray[np.intp]
    before: Floats

    def times(self, terms: Floats) -> Floats:
        return self._shared(Kernel(self.axes, self.before).times(self._shared(terms)))

    def picked(self, box: Box) -> "Bins":
        labels = self.values[tuple(as_slice(box[axis]) for axis in self.axes)]
        return Bins(self.axes, labels, Kernel(self.axes, self.before).picked(box).values)

    @cached_property
    def kernel(self) -> Floats:
        """The correlation at each lag, averaged over the field."""
        members = list(self._members())
        if not members:
            return self.before
        reaches = np.max([inside.shape for _, inside in members], axis=0) - 1
        together = np.zeros(2 * reaches + 1)
        for _, inside in members:
            place = (slice(r - n + 1, r + n) for r, n in zip(reaches, inside.shape, strict=True))
            together[tuple(place)] += autocorrelation(inside)
        pairs = middle(autocorrelation((self.values >= 0) * 1.0), reaches)
        return normalised(convolve(together / np.maximum(pairs, 1), self.before))

    @property
    def are_uneven(self) -> bool:
        """Whether their sizes differ too much for one kernel to stand for them all."""
        sizes = np.bincount(self.values.ravel() + 1)[1:]
        sizes = sizes[sizes > 0]
        return bool(len(sizes) and sizes.max() > 2 * np.quantile(sizes, 0.25))

    @cached_property
    def inflation(self) -> Floats:
        """The variance of each bin's mean, over what independent pixels would have given."""
        found, kernel = np.ones(self.values.max(initial=-1) + 1), Kernel(self.axes, self.before)
        for number, inside in self._members() if self.before.size > 1 else ():
            found[number] = (kernel.times(inside) * inside).sum() / inside.sum()
        return found

    @property
    def variances(self) -> Floats:
        """The variance of each bin's mean, over that of one pixel before."""
        return self.inflation / np.maximum(np.bincount(self.values.ravel() + 1)[1:], 1)

    def _members(self) -> Iterator[tuple[int, Floats]]:
        from scipy.ndimage import find_objects

        boxes = find_objects(self.values + 1)
        for number, box in enumerate(boxes):
            progress(number, len(boxes))
            if box:
                yield number, (self.values[box] == number) * 1.0

    def _shared(self, terms: Floats) -> Floats:
        """Give each pixel its bin's total, scaled so that a bin correlates with itself by 1."""
        labels = self.values.ravel() + 1
        weights = np.r_[np.inf, self.inflation] * np.maximum(np.bincount(labels), 1)
        rows = terms.reshape(-1, len(labels))
        totals = np.array([np.bincount(labels, row) for row in rows]) / np.sqrt(weights)
        return np.reshape(totals[:, labels], terms.shape)


Factor = Kernel | Banded | Bins


def shared_along(axis: int, length: int) -> Bins:
    """Return the factor of one error that is stretched along an axis."""
    return Bins((axis,), np.zeros(length, np.intp), np.ones(1))
