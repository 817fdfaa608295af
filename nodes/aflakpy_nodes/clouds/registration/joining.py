"""Joining two scans, or many, with nothing to set."""

import statistics
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aflakpy import AflakError, Array, Floats, Items, Map, Table, node, warn
from aflakpy_nodes.clouds import geometry
from aflakpy_nodes.clouds.basics import Length, merged
from aflakpy_nodes.clouds.cloud import Cloud
from aflakpy_nodes.clouds.registration.pose_graph import Group, joined_groups, repeats
from aflakpy_nodes.clouds.registration.scan import LEAST_POINTS, Scan, voxel_for
from aflakpy_nodes.clouds.registration.search import Winner, escalated, quick_voxel
from aflakpy_nodes.clouds.registration.steps import assessed

_MOST_COARSENESS = 4  # of a scan's own voxel, over that of the median scan
_PATCH_NAMES = ("source", "target", "source's patch", "target's patch")


class Registration(NamedTuple):
    transform: Map
    overlap: float
    reliable: bool
    patches: Cloud


class Model(NamedTuple):
    model: Cloud
    poses: Table
    links: Table


@node("clouds.register", version=1, title="Register two scans")
def register(source: Cloud, target: Cloud, *, voxel: Length = 0.0) -> Registration:
    """Align two scans from any pose, even if they overlap little. Needs the extra "clouds".

    A quick search through pairs of supervoxels comes first, and a thorough one only if that leaves
    doubt. The result is refined and assessed, with a warning if it cannot be trusted. The search is
    after Peralta et al.

    Parameters
    ----------
    source, target
        The scans, in one unit.
    voxel
        The scale of the thorough search, and of the verdict. With 0, as in Describe scans.

    Returns
    -------
    transform
        4 x 4, from the source to the target.
    overlap
        As from Assess registration.
    reliable
        Whether it passes Assess registration, and no quite different pose fits about as well.
    patches
        Both scans in the target's frame, with the two supervoxels that gave the transform marked.
    """
    ours, theirs = Scan(source), Scan(target)
    size = voxel or voxel_for(ours, theirs)
    coarse = quick_voxel(size, ours, theirs)
    winner, verdict = escalated(ours, theirs, size, coarse)
    fit = assessed(ours, theirs, winner.pose, verdict)
    patches = _marked(source, target, winner, coarse)
    return Registration(Array.of(winner.pose), fit.overlap, fit.reliable, patches)


def _marked(source: Cloud, target: Cloud, winner: Winner, reach: float) -> Cloud:
    def labels(cloud: Cloud, patch: Floats, label: int) -> Floats:
        is_marked = np.isfinite(geometry.Neighbours(patch)(cloud.xyz, reach)[0])
        return np.where(is_marked, label + 2, label)

    both = [labels(source, winner.source_patch, 0), labels(target, winner.target_patch, 1)]
    joined = merged([source.moved(winner.pose), target], [0, 1])
    return joined.labelled(np.concatenate(both), _PATCH_NAMES)


@node("clouds.join", version=1, title="Join scans")
def join(scans: list[Cloud], *, voxel: Length = 0.0) -> Model:
    """Join many scans into one model, from any poses and in any order. Needs the extra "clouds".

    Every reliable overlap becomes a link of a pose graph, which spreads the error around each loop.
    A scan that has no such link to the largest group is left out, and a warning names it. A copy
    of a scan makes its group no larger, and is named too.

    Parameters
    ----------
    scans
        In one unit, as from For each on Read point cloud.
    voxel
        The scale of the search. With 0, it is taken from the scans.

    Returns
    -------
    model
        The placed scans in the frame of the first of them, labelled by their rows in `poses`.
    poses
        For each scan: whether it was `placed`, or the `reason` why not, and the top three rows of
        its transform, `m11` to `m34`.
    links
        For each pair that overlaps: the `overlap`, as a share of the smaller scan; the `agreement`;
        and the `gap` that the poses leave between the two, in the scans' unit.
    """
    items = Items.of(scans)
    if len(items) < 2:
        raise AflakError(f"Joining needs at least two scans, but there are {len(items)}.")
    usable, size, reasons = _usable(items, voxel)
    group, unplaced = _largest_group(usable, size, items.labels)
    reasons |= unplaced
    left_out = "; ".join(f"{items.labels[n]} ({reason})" for n, reason in sorted(reasons.items()))
    if not group.links:
        raise AflakError(f"No two scans could be joined: {left_out}.")
    if left_out:
        warn(f"These could not be placed, and are left out: {left_out}.")
    for later, first in repeats(group, usable, size).items():
        warn(f"{items.labels[later]} adds nothing to {items.labels[first]}, and may be a copy.")
    links = _link_table(group, items.labels)
    if (gaps := links.numbers("gap")).max() > size:
        pair = " and ".join(links.columns[end][gaps.argmax()] for end in ("source", "target"))
        warn(f"The model does not close: {pair} are left {gaps.max():.3g} apart.")
    model = merged([items[n].moved(pose) for n, pose in group.poses.items()], list(group.poses))
    poses = _pose_table(group, items.labels, reasons)
    return Model(replace(model, names=tuple(items.labels)), poses, links)


def _largest_group(
    scans: dict[int, Scan], voxel: float, names: list[str]
) -> tuple[Group, dict[int, str]]:
    """Return the group with the most different views, and why each other scan is not in it."""
    groups = joined_groups(scans, voxel) if len(scans) > 1 else []
    largest = max(
        groups,
        key=lambda group: len(group.poses) - len(repeats(group, scans, voxel)),
        default=Group({}, []),
    )
    reasons = dict.fromkeys(scans, "no reliable overlap was found")
    for group in groups:
        copies = repeats(group, scans, voxel)
        for number in group.poses:
            others = " and ".join(names[n] for n in group.poses if n != number)
            reasons[number] = f"it joins only {others}"
        reasons |= {n: f"it may be a copy of {names[first]}" for n, first in copies.items()}
    return largest, {n: reason for n, reason in reasons.items() if n not in largest.poses}


def _usable(items: Items, voxel: float) -> tuple[dict[int, Scan], float, dict[int, str]]:
    """Return the scans that can be searched, a voxel for all, and why the others cannot."""
    scans, reasons = dict[int, Scan](), dict[int, str]()
    for number, cloud in enumerate(items):
        if cloud is None:
            reasons[number] = "it could not be read"
            continue
        try:
            scans[number] = Scan(cloud)
        except AflakError:
            reasons[number] = "it describes no surface"
    own = {number: voxel_for(scan) for number, scan in scans.items()}
    limit = _MOST_COARSENESS * max(voxel, statistics.median_low(own.values() or [0]))
    size = voxel or max((each for each in own.values() if each <= limit), default=0)
    for number, scan in scans.items():
        if own[number] > limit:
            reasons[number] = "it is far coarser than the others, or in another unit"
        elif scan.voxels(size) < LEAST_POINTS:
            reasons[number] = f"it is too small for voxels of {size:.3g}, or in another unit"
    return {n: scan for n, scan in scans.items() if n not in reasons}, size, reasons


def _pose_table(group: Group, names: list[str], reasons: dict[int, str]) -> Table:
    numbers = range(len(names))
    poses = np.array([group.poses.get(n, np.full((4, 4), np.nan)) for n in numbers])
    return Table(
        {
            "scan": np.array(names),
            "placed": np.array([n in group.poses for n in numbers]),
            "reason": np.array([reasons.get(n, "") for n in numbers]),
        }
        | {f"m{row + 1}{column + 1}": poses[:, row, column] for row, column in np.ndindex(3, 4)}
    )


def _link_table(group: Group, names: list[str]) -> Table:
    links = sorted(group.links, key=lambda link: (link.source, link.target))
    return Table(
        {
            "source": np.array([names[link.source] for link in links]),
            "target": np.array([names[link.target] for link in links]),
            "overlap": np.array([link.verdict.overlap for link in links]),
            "agreement": np.array([link.verdict.agreement for link in links]),
            "gap": np.array([link.gap(group.poses) for link in links]),
        }
    )
