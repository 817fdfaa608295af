"""Sliced orthogonal nonlinear generalised correlation (García-Martínez, Arsenault and Ferreira)."""

from typing import Annotated, Literal, NamedTuple

import astropy.units as u
import numpy as np

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Image,
    LinearAxis,
    Map,
    Numbers,
    Range,
    Table,
    Unit,
    node,
    warn,
)
from aflakpy_nodes.patterns import correlations

Radius = Annotated[int, Range(min=1)]

_MOST_LEVELS = 256
_SLOPE_SIGMA = 1.0  # pixels
_DIRECTIONS = 8


class Verdict(NamedTuple):
    peaks: Table
    found: bool


@node("patterns.quantise", version=1)
def quantise(
    image: Image,
    like: Image | None = None,
    *,
    levels: Annotated[int, Range(2, _MOST_LEVELS)] = 8,
    by: Literal["brightness", "slope"] = "brightness",
) -> Annotated[Array, AxesOf("image")]:
    """Round an image to a few grey levels, clipping what lies outside. Blanks become level 0.

    Parameters
    ----------
    image
        The image.
    like
        The image whose range, widened to include 0, the levels span; by default the same one. If it
        already holds only such levels, nothing is scaled.
    levels
        How many.
    by
        Brightness is the paper's. Slope numbers, from 1, the direction in which the image grows
        brighter, which no change of exposure or lighting alters. It has no use for "like".

    Returns
    -------
    result
        Whole numbers from 0.
    """
    if by == "slope":
        return _plain(image, _directions(image.data, min(levels, _MOST_LEVELS - 1)), "Level")
    model = np.nan_to_num((like or image).data)
    low, high = min(0.0, float(model.min())), float(model.max())
    if low == 0 and high < levels and (model == np.rint(model)).all():
        high = levels - 1
    scaled = (image.data - low) * ((levels - 1) / (high - low or 1))
    return _plain(image, np.nan_to_num(np.clip(np.rint(scaled), 0, levels - 1)), "Level")


def _directions(values: Numbers, count: int) -> Numbers:
    """Return which of `count` ways each pixel slopes, from 1, or 0 where it is flat or blank."""
    from scipy import ndimage

    known = np.isfinite(values)
    smooth = ndimage.gaussian_filter(np.where(known, values, 0).astype(np.float64), _SLOPE_SIGMA)
    if not known.all():
        smooth /= ndimage.gaussian_filter(known.astype(np.float64), _SLOPE_SIGMA) + 1e-300
    up, across = (ndimage.correlate1d(smooth, [-1, 0, 1], axis) for axis in (0, 1))
    slopes = known & (np.abs(up) + np.abs(across) > 1e-9 * np.abs(smooth))
    return np.asarray(slopes * (1 + np.rint(np.arctan2(up, across) * count / (2 * np.pi)) % count))


@node("patterns.slice", version=1)
def level_slice(
    image: Image, *, level: Annotated[int, Range(0, _MOST_LEVELS - 1)] = 1
) -> Annotated[Array, AxesOf("image")]:
    """Mark the pixels of one grey level.

    Parameters
    ----------
    image
        A quantised image.
    level
        The level.

    Returns
    -------
    result
        1 at that level, and 0 elsewhere.
    """
    return _plain(image, _levels(image, "image") == level, "Slice")


@node("patterns.correlate", version=1, measures=True)
def correlate(
    scene: Image, target: Image, *, method: Literal["song", "linear", "phase-only"] = "song"
) -> Annotated[Array, AxesOf("scene")]:
    """Slide a target over a scene.

    SONG is the sliced orthogonal nonlinear generalised correlation of García-Martínez, Arsenault
    and Ferreira.

    Parameters
    ----------
    scene, target
        The images. For SONG, they must be quantised.
    method
        SONG counts the pixels that are equal and not 0. Phase-only gives the squared response of
        the target's phase-only filter.

    Returns
    -------
    result
        Of the scene's shape. Each value belongs to the pixel under the target's centre.
    """
    if method == "song":
        values = correlations.song(_levels(scene, "scene"), _levels(target, "target"))
    else:
        pair, is_phase = (np.nan_to_num(scene.data), np.nan_to_num(target.data)), method != "linear"
        values = correlations.summed([pair], *pair, np.float64, phase_only=is_phase) ** (
            1 + is_phase
        )
    return _plain(scene, values, "Correlation")


@node("patterns.weighted_correlation", version=1, measures=True)
def weighted_correlation(
    scene: Image, target: Image, weights: Image
) -> Annotated[Array, AxesOf("scene")]:
    """Correlate every slice of a scene with every slice of a target, and add them up with weights.

    This is the general SONG correlation of García-Martínez, Arsenault and Ferreira.

    Parameters
    ----------
    scene, target
        Quantised images.
    weights
        Row q and column k weigh the scene's level q on the target's level k, from level 1. The
        identity gives SONG, and q times k the linear correlation.

    Returns
    -------
    result
        Of the scene's shape.
    """
    ours, theirs = _levels(scene, "scene"), _levels(target, "target")
    if ours.max() > weights.shape[0] or theirs.max() > weights.shape[1]:
        raise AflakError(f"The weights need {ours.max()} rows and {theirs.max()} columns.")
    matrix = np.pad(np.nan_to_num(weights.data), ((1, 0), (1, 0)))
    return _plain(scene, correlations.weighted(ours, theirs, matrix), "Correlation")


@node("patterns.correlation_matrix", version=1, measures=True)
def correlation_matrix(
    scene: Image,
    target: Image,
    *,
    x: Annotated[int, Unit("pixels")] = 0,
    y: Annotated[int, Unit("pixels")] = 0,
) -> Map:
    """Count, at one position, how often each level of a scene meets each level of a target.

    This is the SONG matrix of García-Martínez, Arsenault and Ferreira.

    Parameters
    ----------
    scene, target
        Quantised images.
    x, y
        The pixel under the target's centre.

    Returns
    -------
    result
        [scene's level, target's level], from level 1. Its trace is the SONG correlation.
    """
    ours, theirs = _levels(scene, "scene"), _levels(target, "target")
    rows, columns = (np.indices(theirs.shape).T + (y, x) - np.array(theirs.shape) // 2).T  # noqa: RUF005
    inside = (rows >= 0) & (rows < ours.shape[0]) & (columns >= 0) & (columns < ours.shape[1])
    counts = np.zeros((max(2, int(ours.max()) + 1, int(theirs.max()) + 1),) * 2)
    np.add.at(counts, (ours[rows[inside], columns[inside]], theirs[inside]), 1)
    axes = LinearAxis("Scene level", first=1), LinearAxis("Target level", first=1)
    return Array.of(counts[1:, 1:], axes=axes)


@node("patterns.peaks", version=1, title="Find peaks")
def peaks(
    image: Image,
    *,
    count: Annotated[int, Range(1, 10_000)] = 5,
    radius: Annotated[Radius, Unit("pixels")] = 10,
) -> Table:
    """List the highest local maxima.

    Parameters
    ----------
    image
        The image.
    count
        The most to list.
    radius
        The least distance between two, in pixels.

    Returns
    -------
    result
        x, y and value, the highest first.
    """
    from skimage.feature import peak_local_max

    values = np.nan_to_num(image.data, nan=float(np.nanmin(image.data, initial=0)))
    # A window that reaches past the image finds nothing more, and as a view it takes no memory.
    window = np.broadcast_to(True, [2 * min(radius, length) + 1 for length in values.shape])
    y, x = peak_local_max(values, radius, exclude_border=False, num_peaks=count, footprint=window).T
    return Table({"x": x, "y": y, "value": values[y, x]})


@node("patterns.judge_peaks", version=1, measures=True)
def judge_peaks(
    scene: Image, target: Image, peaks: Table, *, least: Annotated[float, Range(min=0)] = 1.8
) -> Verdict:
    """Tell which peaks are the target. A scene that lacks it has highest peaks too.

    Parameters
    ----------
    scene, target
        The images, not quantised.
    peaks
        From Find peaks.
    least
        The evidence that a match needs.

    Returns
    -------
    peaks
        With "agreement", "evidence" and "match". The agreement is Cohen's kappa between the
        directions of the slopes: 0 by chance, and 1 for a copy. The evidence is that times the
        fourth root of the target's sloping pixels, since a small target agrees more by luck.
    found
        Whether any is a match.
    """
    ours, theirs = (quantise(each, levels=_DIRECTIONS, by="slope") for each in (scene, target))
    pixels, agreement = np.count_nonzero(theirs.data), np.zeros(len(peaks))
    for row, (x, y) in enumerate(np.rint(peaks.matrix("xy")).astype(int).tolist()):
        counts = correlation_matrix(ours, theirs, x=x, y=y).data
        by_chance = counts.sum(axis=0) @ counts.sum(axis=1) / max(pixels, 1)
        agreement[row] = (np.trace(counts) - by_chance) / max(pixels - by_chance, 1)
    evidence = agreement * pixels**0.25
    is_match = evidence >= least
    if not is_match.any():
        warn(
            f"The target was not found: the best peak has evidence {evidence.max(initial=0):.2f}, "
            f"and a match needs {least:g}. It may be absent, turned, rescaled or too plain."
        )
    judged = {"agreement": agreement, "evidence": evidence, "match": is_match}
    return Verdict(Table({**peaks.columns, **judged}), bool(is_match.any()))


@node("patterns.discrimination", version=1, title="Discrimination capability", measures=True)
def discrimination(
    correlation: Image,
    *,
    x: Annotated[int | None, Unit("pixels")] = None,
    y: Annotated[int | None, Unit("pixels")] = None,
    radius: Annotated[Radius, Unit("pixels")] = 10,
) -> float:
    """Measure how far the target's peak stands above everything else.

    Parameters
    ----------
    correlation
        The correlation.
    x, y
        Where the target truly is; by default, at the highest peak.
    radius
        How far its own peak reaches, in pixels.

    Returns
    -------
    result
        1 minus the highest value elsewhere over the target's. Below 0, the target was missed.
    """
    values = np.nan_to_num(correlation.data)
    top_y, top_x = np.unravel_index(values.argmax(), values.shape)
    rows, columns = np.ogrid[: values.shape[0], : values.shape[1]]
    own = (
        np.hypot(columns - (top_x if x is None else x), rows - (top_y if y is None else y))
        <= radius
    )
    peak = values[own].max(initial=0)
    return float(1 - values[~own].max(initial=0) / peak) if peak > 0 else np.nan


def _levels(image: Image, name: str) -> Numbers:
    values = image.data
    with np.errstate(invalid="ignore"):
        levels = values.astype(np.uint8)
    if not ((levels == values) | np.isnan(values)).all():
        raise AflakError(f'"{name}" must hold whole numbers from 0 to 255. Quantise it first.')
    return levels


def _plain(like: Image, values: Numbers, name: str) -> Image:
    return like.derive(values, unit=u.dimensionless_unscaled).labelled(name)
