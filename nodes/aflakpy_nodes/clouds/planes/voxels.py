"""The loops of the sliding-voxel detector. Importing this compiles them, or loads them.

A set of points is summarised by its ten moments: the count, three sums and six sums of products.
Coordinates are in voxels, from the cloud's centre.
"""

import math
from typing import Any

import numpy as np

from aflakpy import compiled

KEY_BITS = 20
_HALF = 1 << (KEY_BITS - 1)


@compiled
def bin_points(xyz: Any, centre: Any, size: float) -> tuple[Any, Any, Any]:
    """Return each point's voxel, and the key and moments of each voxel in order of appearance."""
    owners = np.empty(len(xyz), np.int32)
    numbers = {np.int64(-1): np.int32(0)}
    last, owner = np.int64(-1), np.int32(0)
    for n in range(len(xyz)):
        key = np.int64(0)
        for axis in range(3):
            position = min(max((xyz[n, axis] - centre[axis]) / size, 3.0 - _HALF), _HALF - 3.0)
            key = key << KEY_BITS | math.floor(position + _HALF)
        if key != last:  # scans come in order, so the next point is usually in the same voxel
            last, owner = key, numbers.setdefault(key, np.int32(len(numbers) - 1))
        owners[n] = owner
    keys, moments = np.empty(len(numbers) - 1, np.int64), np.zeros((len(numbers) - 1, 10))
    for key, number in numbers.items():
        if key >= 0:
            keys[number] = key
    for n in range(len(xyz)):
        _add(moments[owners[n]], xyz[n], centre, size)
    return owners, keys, moments


@compiled
def _add(total: Any, point: Any, centre: Any, size: float) -> None:
    x = (point[0] - centre[0]) / size
    y = (point[1] - centre[1]) / size
    z = (point[2] - centre[2]) / size
    for k, term in enumerate((1.0, x, y, z, x * x, x * y, x * z, y * y, y * z, z * z)):
        total[k] += term


@compiled
def fitted(moments: Any, members: Any) -> Any:
    """Return the least-squares plane of the points in these voxels."""
    total = np.zeros(10)
    for voxel in members:
        for k in range(10):
            total[k] += moments[voxel, k]
    covariance, k = np.empty((3, 3)), 4
    for i in range(3):
        for j in range(i, 3):
            covariance[i, j] = covariance[j, i] = total[k] - total[1 + i] * total[1 + j] / total[0]
            k += 1
    axes, plane = np.linalg.eigh(covariance)[1], np.zeros(4)
    for axis in range(3):
        plane[axis] = axes[axis, 0]
        plane[3] -= axes[axis, 0] * total[1 + axis] / total[0]
    return plane


@compiled
def grow(
    seed: int,
    plane: Any,
    tangents: Any,
    neighbours: Any,
    free: Any,
    limits: Any,
    visits: Any,
    visit: int,
) -> Any:
    """Return the free voxels that agree with `plane` and are connected to `seed`.

    `tangents` holds each voxel's centroid and normal, and `limits` the greatest distance and the
    least cosine. One voxel that does not agree is stepped over.
    """
    queue, members = [(seed, 0)], []
    visits[seed] = visit
    for voxel, misses in queue:
        distance, cosine = plane[3], 0.0
        for axis in range(3):
            distance += plane[axis] * tangents[voxel, axis]
            cosine += plane[axis] * tangents[voxel, 3 + axis]
        is_near = abs(distance) <= limits[0]
        agrees = is_near and free[voxel] and abs(cosine) >= limits[1]
        if agrees:
            members.append(voxel)
        if agrees or (is_near and not misses):
            for other in neighbours[voxel]:
                if other >= 0 and visits[other] != visit:
                    visits[other] = visit
                    queue.append((other, 0 if agrees else 1))
    return np.array(members, np.int64)


@compiled
def gather(
    xyz: Any,
    centre: Any,
    size: float,
    owners: Any,
    labels: Any,
    neighbours: Any,
    planes: Any,
    reach: float,
) -> tuple[Any, Any]:
    """Give each point to the nearest plane that has a voxel beside its own.

    Returns each plane's count, and the moments of those of its points that lie in its own voxels.
    """
    choices = np.full((len(labels), 4), -1)
    for voxel in range(len(labels)):
        found = 0
        for other in neighbours[voxel]:
            label, is_new = labels[other], other >= 0 and labels[other] >= 0
            for k in range(found):
                is_new = is_new and choices[voxel, k] != label
            if is_new and found < 4:
                choices[voxel, found] = label
                found += 1
    counts, moments = np.zeros(len(planes), np.int64), np.zeros((len(planes), 10))
    for n in range(len(xyz)):
        best, least = -1, reach
        for label in choices[owners[n]]:
            if label < 0:
                break
            distance = planes[label, 3]
            for axis in range(3):
                distance += planes[label, axis] * (xyz[n, axis] - centre[axis]) / size
            if abs(distance) <= least:
                best, least = label, abs(distance)
        if best >= 0:
            counts[best] += 1
            if best == labels[owners[n]]:
                _add(moments[best], xyz[n], centre, size)
    return counts, moments
