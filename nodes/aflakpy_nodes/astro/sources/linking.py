"""Joins detected pixels into sources."""

import itertools
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    Array,
    AxesOf,
    Cube,
    Indices,
    Range,
    Table,
    Unit,
    aligned,
    blocks,
    node,
    progress,
    warn,
)
from aflakpy_nodes.astro.sources.interference import is_spike
from aflakpy_nodes.astro.sources.labels import Runs, boxes_of, numbered, plain, runs_in
from aflakpy_nodes.astro.sources.resolution import beam_sigma, with_quick_errors
from aflakpy_nodes.astro.spectra.channels import FWHM_TO_SIGMA

_MOST_PIXELS = 12
# In sigma.
_LEVEL = 0.75  # between the contours at which groups are traced
_OWN_PEAK, _DIP = 6.0, 1.5  # what a part needs, to be a source by itself
_LEAST_SPIKE = 5.5  # fainter ones cannot be told from noise
_DIP_SHARE = 0.25  # of its peak, if that is more
_RIM, _RIM_SHARE = 6.0, 0.85  # where a source is cut off; of its peak, if that is less


class Linked(NamedTuple):
    mask: Annotated[Array, AxesOf("detections")]
    candidates: Table


@node("astro.link_sources", version=1, measures=True)
def link_sources(
    detections: Cube,
    cube: Cube | None = None,
    *,
    reach: Annotated[float, Range(0, 5), Unit("beams")] = 0.5,
    channels: Annotated[int, Range(1, 20)] = 2,
    bridge: Annotated[float, Range(0, 30), Unit("sigma")] = 7.5,
) -> Linked:
    """Join detected pixels that lie close together, and number each group.

    Positive and negative pixels are joined apart. Wide kernels blur neighbours together, so a
    group is split between peaks of 6 sigma or more, if it dips by a quarter between them. Each
    keeps its core: down to 6 sigma, or to about 80% of a fainter peak.

    Parameters
    ----------
    detections
        What Smooth and clip gives, or any cube that is 0 or blank where nothing is detected.
    cube
        The data that were searched. Where given, spikes and stripes that are sharper than the beam
        are left out.
    reach
        How far apart on the sky two pixels of a source may be: from 1 to 12 pixels.
    channels
        How far apart along the spectrum. With 1 they must touch.
    bridge
        Peaks that are joined at this significance stay one source. With 0, no group is split.

    Returns
    -------
    mask
        Each group's number: 1, 2, ... from the highest peak down, and -1, -2, ... if negative.
    candidates
        A row for each: its number as `id`, its `peak`, its count of `pixels`, and their middle.
    """
    top = round(bridge / _LEVEL)

    def contour(values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.minimum(np.abs(values) // _LEVEL, top))

    runs = runs_in(plain(detections), lambda values: np.sign(values) * (1 + contour(values)))
    across = min(_MOST_PIXELS, max(1, round(reach * beam_sigma(detections) / FWHM_TO_SIGMA)))
    owners = _owners(runs, contour(runs.value), (channels, across))
    # A wide kernel's rim follows the noise, and would bias the flux. Growing does not.
    rim = contour(np.minimum(_RIM_SHARE * np.abs(runs.value[owners]), _RIM))
    is_kept = contour(runs.value) >= rim
    runs, owners = runs.take(is_kept), owners[is_kept]
    linked, ids = _listed(detections, runs, owners)
    if cube is None or not (spikes := _spikes(cube, linked, runs._replace(value=ids))):
        return linked
    warn(f"Detections that are sharper than the beam are left out: {len(spikes):,} of them.")
    is_kept = ~np.isin(ids, spikes)
    return _listed(detections, runs.take(is_kept), owners[is_kept])[0]


def _spikes(cube: Array, linked: Linked, runs: Runs) -> list[int]:
    """Return the numbers of those that are not of the sky. Each run's value is its number."""
    aligned(linked.mask, cube)  # which refuses a cube that does not fit
    table = linked.candidates
    strong = table.numbers("id")[np.abs(table.numbers("peak")) > _LEAST_SPIKE]
    boxes = boxes_of(runs.take(np.isin(runs.value, strong)), cube.shape)
    judge = partial(is_spike, with_quick_errors(cube), linked.mask)
    return list(itertools.compress(boxes, blocks.each_block(judge, list(boxes.items()))))


def _listed(detections: Array, runs: Runs, owners: Indices) -> tuple[Linked, Indices]:
    """Number the groups of runs that have one owner. Also return each run's number."""
    groups = np.unique(owners, return_inverse=True)[1]
    peaks = np.zeros(groups.max(initial=-1) + 1)
    np.maximum.at(peaks, groups, np.abs(runs.value))
    signs = np.zeros(len(peaks), np.int64)
    signs[groups] = np.sign(runs.value)
    order, ids = np.lexsort((-peaks, -signs)), np.empty_like(signs)
    ids[order] = np.r_[np.arange(np.sum(signs > 0)) + 1, -1 - np.arange(np.sum(signs < 0))]

    def paint(box: blocks.Slices, into: NDArray[Any]) -> None:
        channels, rows, columns = box
        own = np.arange(*np.searchsorted(runs.channel, (channels.start, channels.stop)))
        own = own[(runs.y[own] >= rows.start) & (runs.y[own] < rows.stop)]
        near = runs.take(own)
        low, high = np.clip([near.x, near.x + near.length], columns.start, columns.stop)
        lines = (near.channel - channels.start) * into.shape[1] + near.y - rows.start
        places = _ranges(lines * into.shape[2] + low - columns.start, high - low)
        into.reshape(-1)[places] = np.repeat(ids[groups[own]], high - low)

    pixels = np.bincount(groups, runs.length)
    middles = {"x": runs.middle, "y": runs.y, "channel": runs.channel}
    columns: dict[str, Any] = {"id": ids, "peak": signs * peaks, "pixels": pixels.astype(np.int64)}
    columns |= {
        name: np.bincount(groups, at * runs.length) / pixels for name, at in middles.items()
    }
    return Linked(numbered(detections, paint), Table(columns).take(order)), ids[groups]


def _owners(runs: Runs, contours: NDArray[Any], reach: tuple[int, int]) -> Indices:
    """Return, for each run, the run that is the peak of its source.

    The contours are taken from the highest down, as a tide goes out.
    """
    heights, each = np.abs(runs.value), np.arange(len(contours))
    owners, groups = np.full(len(each), -1), each.copy()
    for contour in np.unique(contours)[::-1]:
        dry = np.flatnonzero(contours >= contour)
        before = np.unique(groups[dry], return_inverse=True)[1]
        own = _linked(runs.take(dry), before, np.flatnonzero(contours[dry] == contour), *reach)
        order = np.lexsort((heights[dry], own))
        summits = dry[order[np.diff(own[order], append=-1) != 0]]
        groups[dry] = summits[own]
        dips = heights - (contour + 0.5) * _LEVEL
        is_apart = (owners == each) & (heights >= _OWN_PEAK)
        is_apart &= dips >= np.maximum(_DIP, _DIP_SHARE * heights)
        is_contested = np.bincount(own, is_apart[dry])[own] > 1
        kept = np.where((owners[dry] >= 0) & is_apart[owners[dry]], owners[dry], -1)
        owners[dry] = np.where(is_contested, kept, groups[dry])
    if (is_free := owners < 0).any():  # what is contested goes to the nearest in its group
        from scipy.spatial import KDTree

        is_rival = ~is_free & np.isin(groups, groups[is_free])
        places = runs.channel / reach[0], runs.y / reach[1], runs.middle / reach[1], groups * 1e6
        points = np.column_stack(places)
        owners[is_free] = owners[is_rival][KDTree(points[is_rival]).query(points[is_free])[1]]
    return owners


def _linked(runs: Runs, groups: Indices, new: Indices, along: int, across: int) -> Indices:
    """Merge the groups, which count from 0, that the new runs are within reach of."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # On one line, with margins so that no reach passes into another row or plane.
    row = (runs.x + runs.length).max() + across
    plane = row * (runs.y.max() + 1 + across)
    starts = runs.channel * plane + runs.y * row + runs.x
    ends, is_positive = starts + runs.length - 1, runs.value > 0
    each = itertools.product(range(-along, along + 1), range(-across, across + 1))
    steps = sorted(each, key=lambda step: abs(step[0]) + abs(step[1]))
    for done, (later, up) in enumerate(steps):
        progress(done, len(steps))
        shift, aside = later * plane + up * row, round((across**2 - up**2) ** 0.5)
        first = np.searchsorted(ends, starts[new] + shift - aside)
        near = np.searchsorted(starts, ends[new] + shift + aside, "right") - first
        one, other = np.repeat(new, near), _ranges(first, near)
        is_link = (groups[one] != groups[other]) & (is_positive[one] == is_positive[other])
        if is_link.any():
            pairs = groups[one[is_link]], groups[other[is_link]]
            links = coo_array((np.ones(len(pairs[0]), bool), pairs), (groups.max() + 1,) * 2)
            groups = connected_components(links, directed=False)[1][groups]
            # Every link that is left has an end outside the largest group, which may be nearly all.
            others = np.flatnonzero(groups != np.bincount(groups).argmax())
            new = min(new, others, key=len)
    return groups


def _ranges(starts: Indices, lengths: Indices) -> Indices:
    """Return the whole numbers of each range, end to end."""
    return np.asarray(
        np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
    )
