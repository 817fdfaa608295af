"""The steps of a registration, as nodes. A transform is 4 x 4, from the source to the target."""

from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

import numpy as np

from aflakpy import (
    AflakError,
    Array,
    Floats,
    Image,
    Map,
    Range,
    Unit,
    node,
    warn,
)
from aflakpy_nodes.clouds import geometry
from aflakpy_nodes.clouds.basics import Length
from aflakpy_nodes.clouds.cloud import Cloud
from aflakpy_nodes.clouds.registration import alignment, patches
from aflakpy_nodes.clouds.registration.scan import (
    DESCRIPTOR_RADIUS,
    VOXEL_IN_RESOLUTIONS,
    Scan,
    Verdict,
    judged,
    refined,
    voxel_for,
)
from aflakpy_nodes.clouds.registration.search import Schedule, scheduled

Positive = Annotated[float, Range(min=1e-12)]
Weight = Annotated[float, Range(min=0)]


class Described(NamedTuple):
    source: Cloud
    target: Cloud
    voxel: float


class Assessment(NamedTuple):
    overlap: float
    penalised_error: float
    agreement: float
    reliable: bool


@node("clouds.describe", version=2, title="Describe scans")
def describe(
    source: Cloud,
    target: Cloud,
    *,
    voxel: Length = 0.0,
    radius: Annotated[Positive, Unit("voxels")] = DESCRIPTOR_RADIUS,
) -> Described:
    """Thin two scans alike, and give each point a normal and an FPFH. Needs the extra "clouds".

    The descriptors are those of Rusu et al. (2009).

    Parameters
    ----------
    source, target
        The scans, in one unit.
    voxel
        What to thin them to. With 0, 2.5 times the coarser resolution, or more if that would leave
        over 14,000 points.
    radius
        Of the descriptor, in voxels.

    Returns
    -------
    source, target
        The thinned scans.
    voxel
        What they were thinned to.
    """
    ours, theirs = Scan(source), Scan(target)
    size = voxel or voxel_for(ours, theirs)
    return Described(ours.described(size, radius), theirs.described(size, radius), size)


@node("clouds.supervoxels", version=1)
def supervoxels(
    cloud: Cloud,
    *,
    radius: Annotated[float, Range(1, 1000), Unit("voxels")] = 12.0,
    voxel: Length = 0.0,
    colour: Weight = 0.0,
    space: Weight = 2.5,
    normal: Weight = 0.5,
) -> Cloud:
    """Divide a thinned cloud into compact, connected patches (VCCS).

    The method is that of Papon et al. (2013).

    Parameters
    ----------
    cloud
        The points. If they have no normals, this needs the extra "clouds".
    radius
        The spacing of the seeds, in voxels.
    voxel
        What the cloud was thinned to; with 0, 1.5 times its resolution.
    colour, space, normal
        The weights of the three distances.

    Returns
    -------
    result
        The cloud, labelled by patch.
    """
    cloud.require_surface()
    cloud = replace(cloud, normals=geometry.normals_of(cloud, 16))
    size = voxel or 1.5 * geometry.spacing(cloud.xyz)
    weights = patches.Weights(colour, space, normal)
    return cloud.labelled(patches.segmented(cloud, size, radius * size, weights))


@node("clouds.search_supervoxels", version=1, title="Register by supervoxels")
def search_supervoxels(
    source: Cloud,
    target: Cloud,
    voxel: Positive,
    *,
    largest: Annotated[float, Range(1, 1000), Unit("voxels")] = 12.0,
    smallest: Annotated[float, Range(1, 1000), Unit("voxels")] = 6.0,
    step: Annotated[float, Range(min=0.01), Unit("voxels")] = 3.0,
    ratio: Annotated[float, Range(0, 1)] = 0.7,
    pairs: Annotated[int, Range(min=0)] = 6000,
) -> Map:
    """Align scans that overlap little, from any pose, by registering pairs of their supervoxels.

    The method is that of Peralta et al., whose own schedule is largest 40, smallest 1.4, step 0.4,
    ratio 0.1 and pairs 0.

    Parameters
    ----------
    source, target, voxel
        From Describe scans.
    largest, smallest, step
        The seed radii to try, in voxels.
    ratio
        A pair is rejected unless some squared descriptor distance is under this share of the next.
    pairs
        How many of the most alike to register at each radius; with 0, all.

    Returns
    -------
    result
        The transform that brings the most points onto the target.
    """
    if any(cloud.features is None or cloud.normals is None for cloud in (source, target)):
        raise AflakError("The scans have no descriptors. Pass them through Describe scans.")
    radii = np.arange(largest, min(smallest, largest) - 1e-9, -step)
    return Array.of(scheduled(source, target, voxel, Schedule(radii.tolist(), pairs, ratio)))


@node("clouds.refine", version=2, title="Refine registration")
def refine(source: Cloud, target: Cloud, transform: Image, voxel: Positive) -> Map:
    """Polish a transform by point-to-plane ICP that heeds only where the scans touch.

    Its measure is that of Chen and Medioni (1992).

    Parameters
    ----------
    source, target
        The whole scans. If they have no normals, this needs the extra "clouds".
    transform
        Right to within about two voxels.
    voxel
        From Describe scans.

    Returns
    -------
    result
        The better transform.
    """
    return Array.of(refined(Scan(source), Scan(target), geometry.pose_of(transform), voxel))


@node("clouds.icp", version=2, title="ICP")
def icp(
    source: Cloud,
    target: Cloud,
    start: Image | None = None,
    *,
    method: Literal["point-to-point", "point-to-plane", "lm", "trimmed"] = "point-to-plane",
    reach: Length = 0.0,
    share: Annotated[float, Range(0.01, 1)] = 0.5,
    rounds: Annotated[int, Range(1, 10_000)] = 100,
) -> Map:
    """Align scans that are already close. The first two methods need the extra "clouds".

    Point-to-point is after Besl and McKay (1992), and point-to-plane after Chen and Medioni (1992).

    Parameters
    ----------
    source, target
        The scans. Up to 20,000 of the source's points are used.
    start
        A transform to start from.
    method
        "lm" is Levenberg-Marquardt.
    reach
        How far apart matched points may be; with 0, 20 times the target's resolution.
    share
        Of the source that overlaps, which trimmed ICP uses instead.
    rounds
        The most iterations.

    Returns
    -------
    result
        The transform.
    """
    source.require_surface()
    target.require_surface()
    # About the target's centre, so that a cloud far from the origin loses no precision.
    centring = geometry.poses_from(np.eye(3), target.xyz.mean(axis=0), np.zeros(3))
    ours = source.sampled(20_000).moved(first := centring @ geometry.pose_of(start)).xyz
    theirs, reach = target.moved(centring), reach or 20 * geometry.spacing(target.xyz)
    nearest = geometry.Neighbours(theirs.xyz)
    if method == "trimmed":
        pose = alignment.trimmed(ours, np.eye(4), theirs.xyz, share, rounds)
    elif np.isinf(nearest(ours, reach)[0]).all():
        raise AflakError(
            f'The scans are nowhere within {reach:.3g} of each other. Give a "start", raise '
            '"reach", or use "Register two scans".'
        )
    elif method == "lm":
        [pose] = alignment.levenberg_marquardt(
            ours[None], np.eye(4)[None], theirs.xyz, lambda p: nearest(p, reach), reach, rounds
        )
    else:
        library, to_plane = geometry.open3d().pipelines.registration, method == "point-to-plane"
        normals = geometry.normals_of(theirs, 20) if to_plane else None
        with geometry.open3d_in_one_thread():
            pose = library.registration_icp(
                geometry.for_open3d(ours),
                geometry.for_open3d(theirs.xyz, normals),
                reach,
                np.eye(4),
                library.TransformationEstimationPointToPlane()
                if to_plane
                else library.TransformationEstimationPointToPoint(),
                library.ICPConvergenceCriteria(max_iteration=rounds),
            ).transformation
    return Array.of(np.linalg.inv(centring) @ pose @ first)


@node("clouds.assess", version=2, title="Assess registration", measures=True)
def assess(source: Cloud, target: Cloud, transform: Image, *, voxel: Length = 0.0) -> Assessment:
    """Measure how well a transform joins two scans, and warn if it cannot be trusted.

    Parameters
    ----------
    source, target
        The whole scans. If they have no normals, this needs the extra "clouds".
    transform
        From the source to the target.
    voxel
        The scale at which agreement is judged; with 0, 2.5 times the resolution.

    Returns
    -------
    overlap
        Twice the source points within two resolutions of the target, over all points of both.
    penalised_error
        The mean squared distance, with 1 for each point that has no match.
    agreement
        Of the points that are near the target, the share that lie on it.
    reliable
        Whether the agreement is at least 0.75, on an overlap that is not tiny and cannot slide.
    """
    ours, theirs, pose = Scan(source), Scan(target), geometry.pose_of(transform)
    size = voxel or VOXEL_IN_RESOLUTIONS * max(ours.resolution, theirs.resolution)
    return assessed(ours, theirs, pose, judged(ours, theirs, pose, size))


def assessed(source: Scan, target: Scan, pose: Floats, verdict: Verdict) -> Assessment:
    """Add the paper's measures to a verdict, and warn of its doubt."""
    resolution = max(source.resolution, target.resolution)
    nearest = geometry.Neighbours(target.cloud.xyz)
    distances, _ = nearest(geometry.applied(pose, source.cloud.xyz), 2 * resolution)
    matched = np.isfinite(distances)
    agreement, *_, doubt = verdict
    if doubt:
        warn(f"The registration is unreliable: {doubt}.")
    overlap = min(1.0, 2 * int(matched.sum()) / (len(source.cloud) + len(target.cloud)))
    return Assessment(
        overlap, float(np.where(matched, distances**2, 1).mean()), agreement, not doubt
    )
