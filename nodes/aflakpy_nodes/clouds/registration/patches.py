"""Supervoxels, and the poses that pairs of them suggest (Peralta, Sandoval, Iwakiri and Tanaka)."""

from typing import NamedTuple

import numpy as np

from aflakpy import Floats, Indices
from aflakpy_nodes.clouds.cloud import Cloud
from aflakpy_nodes.clouds.geometry import Neighbours, cell_keys, dots, means_by, poses_from, unit
from aflakpy_nodes.clouds.registration.alignment import levenberg_marquardt

_ADJACENT = 9
_SAMPLES = 24  # points that stand for a source supervoxel
_ANCHORS = 8
_LEAST_POINTS = 8
_ICP_ROUNDS = 3


class Weights(NamedTuple):
    colour: float = 0.0
    space: float = 2.5
    normal: float = 0.5


def segmented(cloud: Cloud, voxel: float, radius: float, weights: Weights) -> Indices:
    """VCCS. Seeds on a grid spread through adjacent points, by the distance of equation 8."""
    assert cloud.normals is not None
    xyz, each = cloud.xyz, np.arange(len(cloud))
    colours = np.zeros((len(cloud), 1)) if cloud.colours is None else cloud.colours / 255
    nearest = Neighbours(xyz)
    distances, adjacent = nearest(xyz, 2 * voxel, _ADJACENT)
    adjacent = np.where(np.isfinite(distances), adjacent, each[:, None])
    cells = np.unique(cell_keys(xyz, radius), return_inverse=True)[1]
    sizes = np.bincount(cells)
    seeds = np.unique(
        nearest(means_by(cells, xyz)[sizes >= min(sizes.max(), 0.15 * (radius / voxel) ** 2)])[1]
    )
    labels = np.full(len(cloud), -1)
    labels[seeds] = np.arange(len(seeds))
    for _ in range(round(1.8 * radius / voxel)):
        owned = labels >= 0
        centres, facing, tints = (
            means_by(labels[owned], v[owned]) for v in (xyz, cloud.normals, colours)
        )
        edge = np.flatnonzero((labels[adjacent] != labels[:, None]).any(axis=1))
        offers = labels[adjacent[edge]]
        costs = weights.space / radius * np.linalg.norm(xyz[edge, None] - centres[offers], axis=-1)
        costs += weights.normal * (
            1 - np.abs(dots(cloud.normals[edge, None], unit(facing)[offers]))
        )
        if weights.colour:
            costs += weights.colour * np.linalg.norm(colours[edge, None] - tints[offers], axis=-1)
        chosen = offers[np.arange(len(edge)), np.where(offers < 0, np.inf, costs).argmin(axis=1)]
        if (chosen == labels[edge]).all():
            break
        labels[edge] = chosen
    owned = labels >= 0
    labels[~owned] = labels[owned][Neighbours(xyz[owned])(xyz[~owned])[1]]
    return np.asarray(np.unique(labels, return_inverse=True)[1])


def suggested_poses(
    source: Cloud, target: Cloud, voxel: float, ratio: float, most: int
) -> tuple[Floats, Indices]:
    """Reject the pairs of supervoxels that share no descriptor, and register the `most` best.

    Returns the poses, and the labels of the two supervoxels that gave each.
    """
    from aflakpy_nodes.clouds.registration.descriptors import two_nearest

    assert source.labels is not None and target.labels is not None
    assert source.features is not None and target.features is not None
    sizes = np.bincount(source.labels)
    order = np.random.default_rng(0).permutation(len(source))
    order = order[np.argsort(source.labels[order], kind="stable")]
    members = order[(np.cumsum(sizes) - sizes)[:, None] + np.arange(_SAMPLES) % sizes[:, None]]
    members = members[sizes >= _LEAST_POINTS]
    nothing = np.zeros((0, 4, 4)), np.zeros((0, 2), np.intp)
    if not len(members):
        return nothing
    rows, first, second = (
        found.reshape(*members.shape, -1).swapaxes(1, 2)
        for found in two_nearest(source.features[members.ravel()], target.features, target.labels)
    )
    similarity = (first < ratio * second).sum(axis=2)
    ours, theirs = np.nonzero((similarity > 0) & (np.bincount(target.labels) >= _LEAST_POINTS))
    if not len(ours):
        return nothing
    # A source point's distances are relative to its best, or plain surfaces would always win.
    costs = np.sort(first / (first.min(axis=1, keepdims=True) + 1e-9), axis=2)[..., :_ANCHORS].mean(
        axis=2
    )
    best = np.argsort(costs[ours, theirs], kind="stable")[: most or None]
    ours, theirs = ours[best], theirs[best]
    ranks = np.argsort(first[ours, theirs], axis=1, kind="stable")
    matched = (np.take_along_axis(found, ranks, 1) for found in (members[ours], rows[ours, theirs]))
    poses = _starts(source, target, *matched, voxel=voxel)
    # A fourth coordinate keeps each supervoxel's matches inside its partner.
    reach, apart = 1.5 * voxel, 10 * voxel
    nearest = Neighbours(np.column_stack([target.xyz, target.labels * apart]))
    partners = np.broadcast_to(theirs[:, None, None] * apart, (len(ours), _SAMPLES, 1))
    poses = levenberg_marquardt(
        source.xyz[members[ours]],
        poses,
        target.xyz,
        lambda moved: nearest(np.concatenate([moved, partners], axis=2), reach),
        reach,
        _ICP_ROUNDS,
    )
    return poses, np.column_stack([source.labels[members[ours, 0]], theirs])


def _starts(
    source: Cloud, target: Cloud, ours: Indices, theirs: Indices, *, voxel: float
) -> Floats:
    """A matched point and its normal fix all but a spin, on which the other matches vote."""
    sides = []
    for cloud, rows in ((source, ours), (target, theirs)):
        assert cloud.normals is not None
        anchors, normals = cloud.xyz[rows[:, :_ANCHORS]], cloud.normals[rows[:, :_ANCHORS]]
        across = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=-1)]))
        frames = np.stack([across, np.cross(normals, across), normals], axis=-1)
        local = (cloud.xyz[rows][:, None] - anchors[:, :, None]) @ frames
        sides.append((anchors, frames, local[..., 0] + 1j * local[..., 1], local[..., 2]))
    (starts, own_frames, own, own_heights), (ends, frames, other, heights) = sides
    agrees = np.hypot(np.abs(own) - np.abs(other), own_heights - heights) < 1.5 * voxel
    turns = other * own.conj()
    votes = (agrees * turns / (np.abs(turns) + voxel**2)).sum(axis=2)
    pick = np.arange(len(votes)), np.abs(votes).argmax(axis=1)
    cos, sin = np.cos(np.angle(votes[pick])), np.sin(np.angle(votes[pick]))
    spins = np.zeros((len(votes), 3, 3))
    spins[:, 0, 0] = cos
    spins[:, 0, 1] = -sin
    spins[:, 1, 0] = sin
    spins[:, 1, 1] = cos
    spins[:, 2, 2] = 1
    return poses_from(
        frames[pick] @ spins @ own_frames[pick].swapaxes(1, 2), starts[pick], ends[pick]
    )
