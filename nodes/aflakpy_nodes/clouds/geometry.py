"""Neighbours, grids, normals and poses."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from aflakpy import AflakError, Array, Floats, Indices, cores, require
from aflakpy_nodes.clouds.cloud import Cloud

_SPACING_SAMPLE = 20_000

_OPEN3D_LIMIT = threading.Lock()  # its limit on threads is for the whole process


class Neighbours:
    def __init__(self, points: Floats) -> None:
        from scipy.spatial import KDTree

        self._tree = KDTree(points, balanced_tree=False)

    def __call__(
        self, points: Floats, reach: float = np.inf, count: int = 1
    ) -> tuple[Floats, Indices]:
        """Return distances and rows. Where nothing is in reach, they are infinity and the last."""
        workers = cores() if points.size > 10_000 else 1
        distances, rows = self._tree.query(
            points, count, distance_upper_bound=reach, workers=workers
        )
        return distances, np.minimum(rows, self._tree.n - 1)


def spacing(xyz: Floats) -> float:
    """Return the mean distance from a point to the nearest that is not a copy of it."""
    distinct = (
        np.unique(np.ascontiguousarray(xyz + 0.0).view("V24")).view(np.float64).reshape(-1, 3)
    )
    if len(distinct) < 2:
        raise AflakError("The cloud has only one distinct point.")
    sample = distinct[:: 1 + len(distinct) // _SPACING_SAMPLE]
    return float(Neighbours(distinct)(sample, count=2)[0][:, 1].mean())


def cell_keys(xyz: Floats, size: float) -> Any:
    cells = np.floor((xyz - xyz.min(axis=0)) / size)
    if np.prod(cells.max(axis=0) + 1) >= 2**62:
        raise AflakError(f"Voxels of {size:g} are too small for a cloud this wide.")
    return np.ravel_multi_index(
        tuple(cells.astype(np.intp).T), tuple(cells.max(axis=0).astype(int) + 1)
    )


def means_by(groups: Indices, values: Any) -> Floats:
    counts = np.maximum(1, np.bincount(groups))
    return np.column_stack([np.bincount(groups, column) / counts for column in values.T])


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300))


def dots(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", a, b))


def fitted_plane(xyz: Floats) -> Floats:
    """Return (nx, ny, nz, d) of the least-squares plane."""
    centre = xyz.mean(axis=0)
    normal = np.linalg.eigh((xyz - centre).T @ (xyz - centre))[1][:, 0]
    return np.append(normal, -normal @ centre)


def components(xyz: Floats, gap: float) -> Indices:
    """Number the clusters that are parted by about `gap`, the largest first."""
    from scipy.sparse import coo_array, csgraph

    cells = np.unique(cell_keys(xyz, gap / 2), return_inverse=True)[1]
    centres = means_by(cells, xyz)
    distances, rows = Neighbours(centres)(centres, gap, 12)
    links = np.nonzero(np.isfinite(distances))
    graph = coo_array((np.ones(len(links[0])), (links[0], rows[links])), (len(centres),) * 2)
    labels = csgraph.connected_components(graph, directed=False)[1][cells]
    return np.asarray(np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels])


def open3d() -> Any:
    return require("open3d", extra="clouds")


@contextmanager
def open3d_in_one_thread() -> Iterator[None]:
    """Hold Open3D to one thread. Several add their sums in any order, and so never repeat."""
    utility = open3d().utility
    with _OPEN3D_LIMIT:
        before = utility.get_max_threads()
        utility.set_max_threads(1)
        try:
            yield
        finally:
            utility.set_max_threads(before)


def for_open3d(xyz: Floats, normals: Floats | None = None) -> Any:
    library = open3d()
    points = library.geometry.PointCloud(library.utility.Vector3dVector(np.array(xyz)))
    if normals is not None:
        points.normals = library.utility.Vector3dVector(np.array(normals))
    return points


def estimated_normals(xyz: Floats, neighbours: int) -> Floats:
    """Estimate each point's normal.

    A scan's normals all face one way. Those of any other cloud face away from its centre.
    """
    centred = xyz - xyz.mean(axis=0)
    points = for_open3d(centred / np.abs(centred).max())
    points.estimate_normals(open3d().geometry.KDTreeSearchParamKNN(neighbours))
    normals = np.array(points.normals)
    view = np.linalg.eigh(normals.T @ normals)[1][:, 2]
    for _ in range(20):
        view = unit(np.sign(normals @ view) @ normals)
    facing: Floats = normals * np.where(normals @ view < 0, -1, 1)[:, None]
    outward = dots(facing, centred)
    if _is_scan(centred, view):
        return facing if outward.sum() >= 0 else -facing
    return facing * np.where(outward < 0, -1, 1)[:, None]


def _is_scan(centred: Floats, view: Floats) -> bool:
    """Whether few points hide behind others."""
    sample = centred[:: 1 + len(centred) // 5000]
    depth = sample @ view
    rows = Neighbours(sample - np.outer(depth, view))(sample - np.outer(depth, view), count=2)[1]
    return bool(np.mean(np.abs(depth[rows[:, 1]] - depth) > 0.3 * centred.std()) < 0.2)


def normals_of(cloud: Cloud, neighbours: int) -> Floats:
    return estimated_normals(cloud.xyz, neighbours) if cloud.normals is None else cloud.normals


def pose_of(matrix: Array | None) -> Floats:
    if matrix is None:
        return np.eye(4)
    pose = matrix.data.astype(np.float64)
    is_rigid = pose.shape == (4, 4) and np.allclose(
        pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-4
    )
    if not (is_rigid and np.allclose(pose[3], (0, 0, 0, 1)) and np.isfinite(pose).all()):
        raise AflakError("A transform is 4 x 4: a rotation, a translation and the row 0 0 0 1.")
    return pose


def rigid(turns: Floats, pivots: Floats, shifts: Floats) -> Floats:
    """Return the poses that turn by rotation vectors about `pivots`, and then shift."""
    from scipy.spatial.transform import Rotation

    return poses_from(Rotation.from_rotvec(turns).as_matrix(), pivots, pivots + shifts)


def poses_from(rotations: Floats, starts: Floats, ends: Floats) -> Floats:
    poses = np.zeros((*rotations.shape[:-2], 4, 4))
    poses[..., :3, :3], poses[..., 3, 3] = rotations, 1
    poses[..., :3, 3] = ends - (rotations @ starts[..., None])[..., 0]
    return poses


def applied(poses: Floats, points: Floats) -> Floats:
    return np.asarray(points @ poses[..., :3, :3].swapaxes(-1, -2) + poses[..., None, :3, 3])
