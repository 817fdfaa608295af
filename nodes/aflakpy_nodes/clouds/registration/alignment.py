"""Iterative closest points, for many starting poses at once, and the measures of a fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aflakpy import Floats, Indices
from aflakpy_nodes.clouds.cloud import Cloud
from aflakpy_nodes.clouds.geometry import Neighbours, applied, dots, poses_from, rigid

Matcher = Callable[[Floats], tuple[Floats, Indices]]

_FACING = 0.7  # the least cosine between the normals of two points on one surface
# In voxels: a point is near a surface if it is over it and not past its edge, and may touch it.
_NEAR, _BESIDE, _TOUCHING = 4.0, 0.9, 0.25


def levenberg_marquardt(
    points: Floats, poses: Floats, target: Floats, match: Matcher, reach: float, rounds: int
) -> Floats:
    """LM-ICP of `points`, which are [pose, point, 3]. A step that raises the error is undone."""

    def tried(poses: Floats) -> tuple[Floats, Floats, Floats]:
        moved = applied(poses, points)
        distances, rows = match(moved)
        gaps = np.where((distances < reach)[..., None], target[rows] - moved, np.nan)
        return moved, gaps, np.square(np.minimum(distances, reach)).sum(axis=1)

    (moved, gaps, errors), damping = tried(poses), np.full(len(poses), 1e-3)
    poses = poses.copy()
    for _ in range(rounds):
        is_matched, pivots = np.isfinite(gaps[..., :1]), moved.mean(axis=1)
        slopes = motion_slopes(moved - pivots[:, None]) * is_matched[..., None]
        step = _solved(
            slopes.reshape(len(poses), -1, 6), np.nan_to_num(gaps).reshape(len(poses), -1), damping
        )
        proposed = rigid(step[:, :3], pivots, step[:, 3:]) @ poses
        trial = tried(proposed)
        is_better = trial[2] < errors * (1 - 1e-9)
        for old, new in zip((poses, moved, gaps, errors), (proposed, *trial), strict=True):
            old[is_better] = new[is_better]
        damping *= np.where(is_better, 0.1, 10)
        if damping.min() > 1:
            break
    return poses


def motion_slopes(arms: Floats) -> Floats:
    """Return how each coordinate of each point moves with three turns and three shifts."""
    axes = np.broadcast_to(np.eye(3), (*arms.shape, 3))
    return np.concatenate([np.cross(arms[..., None, :], axes), axes], axis=-1)


def _solved(slopes: Floats, gaps: Floats, damping: Floats | float) -> Floats:
    normal = slopes.swapaxes(1, 2) @ slopes
    diagonal = np.einsum("kii->ki", normal)
    diagonal += np.reshape(damping, (-1, 1)) * diagonal + 1e-30
    return np.asarray(np.linalg.solve(normal, slopes.swapaxes(1, 2) @ gaps[..., None])[..., 0])


def trimmed(points: Floats, pose: Floats, target: Floats, share: float, rounds: int) -> Floats:
    """Trimmed ICP: each round fits only that share of the points which lies closest."""
    from scipy.spatial.transform import Rotation

    nearest, error = Neighbours(target), np.inf
    for _ in range(rounds):
        distances, rows = nearest(applied(pose, points))
        kept = np.argsort(distances)[: max(3, round(share * len(points)))]
        if error * (1 - 1e-9) <= (error := float(np.square(distances[kept]).sum())):
            break
        ours, theirs = points[kept], target[rows[kept]]
        start, end = ours.mean(axis=0), theirs.mean(axis=0)
        pose = poses_from(
            Rotation.align_vectors(theirs - end, ours - start)[0].as_matrix(), start, end
        )
    return pose


class Contact(NamedTuple):
    """For each pose, the shares of the source's points that are near the target, and on it."""

    near: Floats
    touching: Floats

    @property
    def agreement(self) -> Floats:
        """Surfaces that truly overlap touch wherever they are near. Others only cross."""
        return np.asarray(self.touching / np.maximum(self.near, 1e-9))

    @property
    def merit(self) -> Floats:
        return np.asarray(self.touching * self.agreement**4)


class Surface:
    """A target with normals, and the voxel in which distances to it are measured."""

    def __init__(self, cloud: Cloud, voxel: float) -> None:
        assert cloud.normals is not None
        self._xyz, self._normals, self._voxel = cloud.xyz, cloud.normals, voxel
        self._nearest = Neighbours(cloud.xyz)

    def finalists(self, source: Cloud, poses: Floats) -> tuple[Floats, Indices]:
        """Narrow the poses down in heats, each on more points, improving those that go on.

        Returns the last few, and the rows that they started in.
        """
        few, more, many = (source.sampled(count) for count in (300, 800, 2000))
        rows = np.arange(len(poses))

        def best(scores: Floats, count: int) -> tuple[Floats, Indices]:
            kept = np.argsort(-scores, kind="stable")[:count]
            return poses[kept], rows[kept]

        parts = np.array_split(poses, 1 + len(poses) // 2000)
        poses, rows = best(np.concatenate([self._closeness(few, part, 1.5) for part in parts]), 600)
        poses = self.settled(few, poses, (3, 2, 2))
        poses, rows = best(self._closeness(more, poses, 0.7), 120)
        poses = self.settled(more, poses, (2, 1.5, 1, 1))
        poses, rows = best(self.contact(more, poses).merit, 15)
        return self.settled(many, poses, (1, 1, 0.5, 0.5)), rows

    def _closeness(self, source: Cloud, poses: Floats, reach: float) -> Floats:
        """Equation 4: the share of points within `reach` voxels, the nearer counting for more."""
        _, _, gaps, _, faces = self._matched(source, poses, max(reach, 1))
        return np.asarray(
            (faces * np.maximum(0, 1 - np.abs(gaps) / (reach * self._voxel))).mean(axis=1)
        )

    def contact(self, source: Cloud, poses: Floats) -> Contact:
        _, _, gaps, distances, faces = self._matched(source, poses, _NEAR)
        is_over = faces & (distances**2 - gaps**2 < (_BESIDE * self._voxel) ** 2)
        is_on = is_over & (np.abs(gaps) < _TOUCHING * self._voxel)
        return Contact(is_over.mean(axis=1), is_on.mean(axis=1))

    def settled(self, source: Cloud, poses: Floats, reaches: tuple[float, ...]) -> Floats:
        """Point-to-plane ICP, with a round for each reach, in voxels."""
        for reach in reaches:
            moved, normals, gaps, _, faces = self._matched(source, poses, max(reach, 1))
            weights = faces * np.maximum(0, 1 - (gaps / (reach * self._voxel)) ** 2)
            pivots = moved.mean(axis=1)
            slopes = np.concatenate([np.cross(moved - pivots[:, None], normals), normals], axis=-1)
            step = _solved(slopes * weights[..., None], gaps * weights, 1e-5)
            poses = rigid(step[:, :3], pivots, step[:, 3:]) @ poses
        return poses

    def firmness(self, source: Cloud, pose: Floats) -> float:
        """Return how far, at least, a motion of 1 lifts the overlap off itself. A plane gives 0."""
        moved, normals, _, _, faces = self._matched(source, pose[None], 1)
        if faces.sum() < 6:
            return 0.0
        arms = moved[faces] - moved[faces].mean(axis=0)
        arms /= np.sqrt(dots(arms, arms).mean())
        slopes = np.hstack([np.cross(arms, normals[faces]), normals[faces]])
        return float(np.sqrt(max(0, np.linalg.eigvalsh(slopes.T @ slopes / len(slopes))[0])))

    def _matched(self, source: Cloud, poses: Floats, reach: float) -> tuple[np.ndarray, ...]:
        assert source.normals is not None
        moved = applied(poses, source.xyz)
        distances, rows = self._nearest(moved, reach * self._voxel)
        normals, is_near = self._normals[rows], np.isfinite(distances)
        cosines = dots(source.normals @ poses[:, :3, :3].swapaxes(1, 2), normals)
        # The sign of a normal is a guess, but it is the same guess over most of an overlap.
        cosines *= np.where((cosines * is_near).sum(axis=1, keepdims=True) < 0, -1, 1)
        gaps = dots(self._xyz[rows] - moved, normals)
        return moved, normals, gaps, distances, is_near & (cosines > _FACING)
