"""A velocity field as measurements at offsets on the sky."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage, sparse

from aflakpy import MAD_TO_SIGMA, AflakError, Array, Floats, Indices
from aflakpy_nodes.astro.spectra.channels import FWHM_TO_SIGMA

Mask = NDArray[np.bool_]
Pixel = tuple[float, ...]  # x and y

_FEWEST, _MOST_PIXELS = 20, 20_000
_USUAL_SAMPLING = 3.0  # pixels across a resolution that nobody has stated
_GAP = 0.25  # of the side of a square with the emission's area: patches so near are of one disc
_SPECK = 0.03  # of the largest patch: a smaller one is no bridge to another
_PAIRED = 0.1  # of a patch
_ALIKE, _BINNED = 0.01, 0.8  # of the error within a bin; bins for each pixel, in a binned map
_ROUGH = 0.15  # of the range of the smoothest velocities: the scatter of mere noise


@dataclass(frozen=True)
class Grid:
    """Relates a map's pixels to offsets east and north of one of them, in `unit`."""

    origin: Floats
    matrix: Floats
    unit: str

    @classmethod
    def at(cls, image: Array, x: float, y: float) -> Self:
        origin, sky = np.array([x, y]), image.sky
        if sky is None:
            return cls(origin, np.diag([-1.0, 1.0]), "pix")
        if sky.frame is None:
            return cls(origin, 3600 * sky.matrix[:: -1 if sky.is_swapped else 1], "arcsec")
        places = sky.place(x + np.array([0, 1, 0]), y + np.array([0, 0, 1])).icrs
        steps = [each.arcsec for each in places[0].spherical_offsets_to(places[1:])]
        return cls(origin, np.array(steps), "arcsec")

    @property
    def pixel(self) -> float:
        """The side of a square with a pixel's area."""
        return math.sqrt(abs(np.linalg.det(self.matrix)))

    def offsets(self, x: Any, y: Any) -> Floats:
        return np.asarray(self.matrix @ np.array([x - self.origin[0], y - self.origin[1]]))

    def pixel_at(self, offset: Floats) -> Floats:
        return np.asarray(self.origin + np.linalg.solve(self.matrix, offset))


@dataclass(frozen=True)
class Points:
    """Velocities, each of one pixel or of a bin of several."""

    offsets: Floats  # [east or north, pixel]
    pool: Any  # the sparse matrix that averages the pixels of each velocity
    values: Floats
    variances: Floats

    @cached_property
    def places(self) -> Floats:
        """The middle of each bin."""
        return np.asarray(self.pool @ self.offsets.T).T

    def picked(self, chosen: Indices) -> "Points":
        """Return some of them, each as if it were one pixel."""
        pool = sparse.eye_array(len(chosen), format="csr")
        return Points(self.places[:, chosen], pool, self.values[chosen], self.variances[chosen])


@dataclass(frozen=True)
class Field:
    """The part of a map around its largest disc, thinned if it has more pixels than a fit needs."""

    image: Array
    box: tuple[slice, ...]  # its place in the whole map
    grid: Grid  # of the whole map
    valid: Mask
    bins: Indices  # of each valid pixel
    points: Points
    is_own: Mask  # the points that are not a companion's
    is_core: Mask  # those that are surely of the disc
    is_cut_off: bool  # whether they reach the edge of the map
    blur: Floats  # the covariance of the beam or the seeing, in offsets

    @classmethod
    def of(cls, velocity: Array, resolution: float | None, centre: Pixel | None = None) -> Self:
        """`resolution` is a full width in the unit of the offsets. A `centre` chooses the disc."""
        valid = _usable(velocity)
        _ensure_enough(np.count_nonzero(valid))
        valid = valid if centre is None else _around(valid, centre)
        rows, columns = ndimage.find_objects(_main_group(valid).view(np.uint8))[0]
        grid = Grid.at(velocity, *((s.start + s.stop - 1) / 2 for s in (columns, rows)))
        margin = max(part.stop - part.start for part in (rows, columns))
        box = tuple(slice(max(0, s.start - margin), s.stop + margin) for s in (rows, columns))
        step = math.ceil(math.sqrt(np.count_nonzero(valid[box]) / _MOST_PIXELS))
        box = tuple(slice(part.start, part.stop, step) for part in box)
        image, valid = velocity[box], valid[box]
        values = np.where(valid, image.data, np.nan).astype(np.float64)
        variances = image.read_variance()[valid] if image.has_variance else np.zeros(valid.sum())
        bins = _bins(values, valid, _ALIKE * math.sqrt(np.median(variances)))
        _ensure_enough(bins.max() + 1)
        pool = sparse.csr_array((1 / np.bincount(bins)[bins], (bins, np.arange(len(bins)))))
        y, x = (part.start + step * at for part, at in zip(box, np.nonzero(valid), strict=True))
        points = Points(grid.offsets(x, y), pool, pool @ values[valid], pool @ variances)
        core = _main_group(_smooth_part(values, valid))[valid]
        ends = zip((y[core], x[core]), velocity.shape, strict=True)
        is_cut_off = any(at.min() < step or at.max() >= length - step for at, length in ends)
        blur = _blur(velocity, grid, resolution)
        is_core = pool @ core > 0.5
        is_own = np.ones_like(is_core)
        return cls(image, box, grid, valid, bins, points, is_own, is_core, is_cut_off, blur)

    @property
    def steps(self) -> Floats:
        """The offsets of one pixel of the image along x and y, as columns."""
        return np.asarray(self.box[0].step * self.grid.matrix)

    @property
    def resolution(self) -> float:
        """The full width of the beam's long axis."""
        return math.sqrt(np.linalg.eigvalsh(self.blur)[-1]) / FWHM_TO_SIGMA

    @cached_property
    def sizes(self) -> Indices:
        """The pixels in each bin."""
        return np.bincount(self.bins)

    @cached_property
    def beam(self) -> Floats:
        """The beam as a kernel of the image's pixels."""
        inverse = np.linalg.inv(self.steps)
        return gaussian(inverse @ self.blur @ inverse.T, self.valid.shape)

    def painted(self, pixels: Floats) -> Floats:
        """Return an image of a number for each valid pixel, with 0 elsewhere."""
        image = np.zeros(self.valid.shape)
        image[self.valid] = pixels
        return image

    def marked(self, chosen: Mask) -> Mask:
        """Return an image of where some of the points are."""
        return self.painted(chosen[self.bins].astype(float)) > 0

    def among(self, image: Mask) -> Mask:
        """Return the points that lie mostly in a part of the image."""
        return np.asarray(self.points.pool @ image[self.valid] > 0.5)


def gaussian(covariance: Floats, shape: tuple[int, ...]) -> Floats:
    """Return a kernel that is 1 at its centre, for an image of this shape. x comes first."""
    covariance = covariance + 1e-6 * np.eye(2)
    across, up = np.minimum(3.5 * np.sqrt(np.diag(covariance)), shape[::-1]).astype(int)
    lags = np.mgrid[-up : up + 1, -across : across + 1][::-1]
    return np.asarray(
        np.exp(-np.einsum("iyx,ij,jyx->yx", lags, np.linalg.inv(covariance), lags) / 2)
    )


def _usable(velocity: Array) -> Mask:
    """Leave out the blanks, and the zeros that some pipelines write for them."""
    values, variances = velocity.read_both()
    valid: Mask = np.isfinite(values)
    if variances is not None:
        valid &= np.isfinite(variances)
    is_zero = values == 0
    return valid & ~is_zero if is_zero.sum() > 0.1 * valid.sum() else valid


def _around(valid: Mask, centre: Pixel) -> Mask:
    """Keep the patches that have something across the centre from them, and those near these."""
    corner = np.rint(2 * np.array(centre[::-1]))
    opposite = ndimage.affine_transform(valid, [-1, -1], corner, order=0)
    patches, _ = ndimage.label(valid, np.ones((3, 3)))
    is_paired = np.bincount(patches[valid], opposite[valid]) > _PAIRED * np.bincount(patches[valid])
    if (paired := valid & is_paired[patches]).sum() < _FEWEST:
        return valid
    near = ndimage.maximum_filter(paired, 2 * math.ceil(_GAP * math.sqrt(paired.sum())) + 1)
    return valid & np.isin(patches, patches[near])


def _ensure_enough(count: Any) -> None:
    if count < _FEWEST:
        raise AflakError(f"Rings need {_FEWEST} velocities or more, and this map has {count}.")


def _main_group(chosen: Mask) -> Mask:
    """Return the largest group of nearby patches, or all of them if none has half the pixels."""
    patches, _ = ndimage.label(chosen, np.ones((3, 3)))
    sizes = np.bincount(patches[chosen])
    large = (sizes > _SPECK * sizes.max())[patches]
    gap = math.ceil(_GAP * math.sqrt(chosen.sum()))
    labels, _ = ndimage.label(ndimage.maximum_filter(large, gap), np.ones((3, 3)))
    counts = np.bincount(labels[large])
    return chosen & (labels == counts.argmax()) if 2 * counts.max() > counts.sum() else chosen


def _bins(values: Floats, valid: Mask, tolerance: float) -> Indices:
    """Number the valid pixels, with one number for neighbours that repeat a velocity."""
    gaps = np.diff(np.unique(values[valid]))
    if not len(gaps) or np.median(gaps) < 1.5 * gaps.min():  # they are rounded, or are channels
        return np.arange(valid.sum())
    # The pixels are at the even places of a finer grid, and what joins two lies between them.
    joined = np.zeros(2 * np.array(valid.shape) - 1, bool)
    joined[::2, ::2] = valid
    joined[1::2, ::2] = np.abs(np.diff(values, axis=0)) <= tolerance
    joined[::2, 1::2] = np.abs(np.diff(values, axis=1)) <= tolerance
    labels, count = ndimage.label(joined)
    is_binned = count < _BINNED * valid.sum()
    return labels[::2, ::2][valid].astype(np.intp) - 1 if is_binned else np.arange(valid.sum())


def _smooth_part(values: Floats, valid: Mask) -> Mask:
    """Leave out where velocities jump about, as they do around a disc in a map with no mask."""
    jumps = np.abs(values[valid] - _local_median(values, valid))
    image = np.full(valid.shape, np.nan)
    image[valid] = jumps
    scatter = MAD_TO_SIGMA * _local_median(image, valid)
    least = np.quantile(scatter, 0.1)
    spread = np.ptp(np.quantile(values[valid][scatter <= least], (0.05, 0.95)))
    smooth = valid.copy()
    smooth[valid] = scatter <= max(_ROUGH * spread, 4 * least)
    return smooth if smooth.sum() >= _FEWEST else valid


def _local_median(image: Floats, valid: Mask) -> Floats:
    windows = sliding_window_view(np.pad(image, 2, constant_values=np.nan), (5, 5))
    ordered = np.sort(windows[valid].reshape(-1, 25))
    return np.asarray(ordered[np.arange(len(ordered)), np.isfinite(ordered).sum(axis=1) // 2])


def _blur(velocity: Array, grid: Grid, resolution: float | None) -> Floats:
    if resolution is None and velocity.beam and velocity.sky:
        return np.asarray(grid.matrix @ velocity.beam.covariance(velocity.sky) @ grid.matrix.T)
    width = _USUAL_SAMPLING * grid.pixel if resolution is None else resolution
    return (width * FWHM_TO_SIGMA) ** 2 * np.eye(2)
