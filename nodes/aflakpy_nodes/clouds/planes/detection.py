"""Finding planes, and judging what was found."""

import itertools
import math
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from aflakpy import (
    AflakError,
    Floats,
    Range,
    Seed,
    Table,
    Unit,
    node,
)
from aflakpy_nodes.clouds.basics import Length
from aflakpy_nodes.clouds.cloud import Cloud
from aflakpy_nodes.clouds.geometry import cell_keys, normals_of
from aflakpy_nodes.clouds.planes import baselines

Count = Annotated[int, Range(min=0)]
Degrees = Annotated[float, Range(0, 90)]

_COLUMNS = ("nx", "ny", "nz", "d")
_DIAGONALS = 0.008  # the default distance, which is 4 cm in a room
_NORMAL_NEIGHBOURS = 60


class Detection(NamedTuple):
    planes: Table
    distance: float
    settings: Table


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float
    efficiency: float


@node("clouds.sliding_voxel_planes", version=2, title="Sliding-voxel planes")
def sliding_voxel_planes(
    cloud: Cloud,
    *,
    voxel: Length = 0.0,
    planarity: Annotated[float, Range(0, 1)] = 0.0,
    distance: Length = 0.0,
    cosine_distance: Annotated[float, Range(0, 1)] = 0.0,
    min_points: Count = 0,
) -> Detection:
    """Find the planes of a cloud, with no normals and no randomness.

    A setting of 0 is derived from the cloud's size, density and noise. A plane needs extent: a
    thick lump of points about a voxel wide, such as the scanner's own mount, is part of none. The
    method is that of Sandoval, Uenishi, Iwakiri and Tanaka.

    Parameters
    ----------
    cloud
        The points.
    voxel
        The side of a voxel; by default a fiftieth of the cloud's diagonal, or more if it is sparse.
    planarity
        The highest score at which a voxel may start a plane. The flattest scores 0.
    distance
        How far a point may lie from its plane.
    cosine_distance
        The greatest angle between a voxel and its plane, as a share of a right angle.
    min_points
        The fewest points in a plane; by default 0.4% of them all.

    Returns
    -------
    planes
        nx, ny, nz, d and points, with n.p + d = 0, the largest first.
    distance
        The distance that was used.
    settings
        All five, as they were used.
    """
    from aflakpy_nodes.clouds.planes import sliding

    cloud.require_surface()
    given = sliding.Settings(voxel, planarity, distance, cosine_distance, min_points)
    planes, counts, used = sliding.detect(cloud.xyz, given)
    settings = Table({name: np.array([value]) for name, value in used._asdict().items()})
    return Detection(plane_table(planes, counts, cloud), used.distance, settings)


@node("clouds.planarity_scores", version=1)
def planarity_scores(cloud: Cloud, settings: Table | None = None) -> Cloud:
    """Colour each point by the score that Sliding-voxel planes gives its voxel.

    Parameters
    ----------
    cloud
        The points.
    settings
        From Sliding-voxel planes, for the side of a voxel. Without it, that is the default.

    Returns
    -------
    result
        The cloud, with scores from 0 for the flattest to under 1. They are blank where the points
        are too few or have no extent.
    """
    from aflakpy_nodes.clouds.planes import sliding

    cloud.require_surface()
    sides = [0.0] if settings is None else settings.numbers("voxel")
    if len(sides) != 1 or not 0 <= (voxel := float(sides[0])) < math.inf:
        raise AflakError("The settings must be one row, as Sliding-voxel planes gives them.")
    return replace(cloud, scores=sliding.point_scores(cloud.xyz, voxel))


@node("clouds.baseline_planes", version=1, title="RANSAC or Hough planes")
def baseline_planes(
    cloud: Cloud,
    *,
    method: Literal["ransac", "coarse-to-fine", "efficient", "hough"] = "efficient",
    distance: Length = 0.0,
    angle: Annotated[Degrees, Unit("deg")] = 20.0,
    min_points: Count = 0,
    max_planes: Annotated[int, Range(min=1)] = 20,
    seed: Seed = 0,
) -> Table:
    """Find planes one after another by random sampling.

    Coarse-to-fine and efficient RANSAC use normals. Estimating them needs the extra "clouds". The
    four methods are after Fischler and Bolles (1981), Uenishi et al. (2017), Schnabel et al. (2007)
    and Xu et al. (1990).

    Parameters
    ----------
    cloud
        The points.
    method
        Plain, coarse-to-fine or efficient RANSAC, or the randomised Hough transform.
    distance
        How far a point may lie from its plane; with 0, 0.8% of the cloud's diagonal.
    angle
        How far its normal may turn, in degrees.
    min_points
        The fewest points in a plane; with 0, 0.4% of them all.
    max_planes
        At which to stop.
    seed
        For the sampling.

    Returns
    -------
    result
        nx, ny, nz, d and points, with n.p + d = 0, the largest first.
    """
    cloud.require_surface()
    step, has_normals = {
        "ransac": (baselines.ransac, False),
        "coarse-to-fine": (baselines.coarse_to_fine, True),
        "efficient": (baselines.efficient, True),
        "hough": (baselines.hough, False),
    }[method]
    centre, diagonal = cloud.xyz.mean(axis=0), _diagonal(cloud)
    scan = baselines.Scan(
        cloud.xyz - centre,
        normals_of(cloud, _NORMAL_NEIGHBOURS) if has_normals else np.zeros((len(cloud), 0)),
        distance or _DIAGONALS * diagonal,
        math.radians(angle if has_normals else 90),
        diagonal / 20,
        max(3, min_points or max(16, len(cloud) // 250)),
        np.random.default_rng(seed),
    )
    found = list(itertools.islice(baselines.planes_by(step, scan), max_planes))
    planes = np.reshape([plane for plane, _ in found], (-1, 4))
    planes[:, 3] -= planes[:, :3] @ centre
    return plane_table(planes, np.array([count for _, count in found], int), cloud)


@node("clouds.segment", version=2, title="Segment by planes")
def segment(
    cloud: Cloud,
    planes: Table,
    *,
    distance: Length = 0.0,
    angle: Annotated[Degrees, Unit("deg")] = 45.0,
) -> Cloud:
    """Label each point with the row of its plane. The plane with the most points chooses first.

    Parameters
    ----------
    cloud
        The points.
    planes
        nx, ny, nz and d.
    distance
        How far a point may lie from its plane; with 0, 0.8% of the cloud's diagonal.
    angle
        How far its normal may turn, in degrees. Without normals, a plane must hold a third of the
        points nearby.

    Returns
    -------
    result
        The cloud, with -1 for the points of no plane, and for a lump with no extent that one cuts.
    """
    from aflakpy_nodes.clouds.planes import sliding

    cloud.require_surface()
    rows, limit = _coefficients(planes), distance or _DIAGONALS * _diagonal(cloud)
    labels, strongest = np.full(len(cloud), -1), np.zeros(len(cloud))
    cells = np.unique(cell_keys(cloud.xyz, 8 * limit), return_inverse=True)[1]
    for number, plane in enumerate(rows):
        holds = np.abs(cloud.xyz @ plane[:3] + plane[3]) <= limit
        if cloud.normals is None:  # of a surface that it only cuts, it holds a thin strip
            share = (np.bincount(cells, holds) / np.bincount(cells))[cells]
            strength = share * (holds & (share > 1 / 3))
        else:
            holds &= np.abs(cloud.normals @ plane[:3]) >= math.cos(math.radians(angle))
            strength = holds * holds.mean()
        labels[strength > strongest] = number
        strongest = np.maximum(strongest, strength)
    labels[sliding.in_lumps(cloud.xyz, limit)] = -1
    return cloud.labelled(labels, (f"plane {number}" for number in range(len(rows))))


@node("clouds.score_planes", version=1, measures=True)
def score_planes(
    found: Table,
    truth: Table,
    *,
    angle: Annotated[Degrees, Unit("deg")] = 15.0,
    offset: Length = 0.2,
    seconds: Annotated[float, Range(min=1e-9), Unit("s")] = 1.0,
) -> Score:
    """Match found planes with true ones, one to one, and count the matches.

    Parameters
    ----------
    found, truth
        nx, ny, nz and d.
    angle
        The most by which matched normals may differ, in degrees.
    offset
        The most by which their d may differ, once their signs agree.
    seconds
        How long the detection took.

    Returns
    -------
    precision
        The share of the found planes that are matched.
    recall
        The share of the true ones.
    f1
        The harmonic mean of the two.
    efficiency
        Matches per second.
    """
    from scipy.optimize import linear_sum_assignment

    ours, theirs = _coefficients(found), _coefficients(truth)
    cosines = ours[:, :3] @ theirs[:, :3].T
    offsets = np.abs(np.where(cosines < 0, -1, 1) * ours[:, 3:] - theirs[:, 3])
    allowed = (np.abs(cosines) >= math.cos(math.radians(angle))) & (offsets <= offset)
    matches = int(allowed[linear_sum_assignment(allowed, maximize=True)].sum())
    return Score(
        matches / max(1, len(ours)),
        matches / max(1, len(theirs)),
        2 * matches / max(1, len(ours) + len(theirs)),
        matches / seconds,
    )


def plane_table(planes: Floats, counts: Any, cloud: Cloud) -> Table:
    """Normals face the cloud's centroid, which in a room is the open side."""
    sides = planes[:, :3] @ cloud.xyz[:: 1 + len(cloud) // 20_000].mean(axis=0) + planes[:, 3]
    order = np.argsort(-counts, kind="stable")
    columns = (planes * np.where(sides < 0, -1, 1)[:, None])[order].T
    return Table(dict(zip(_COLUMNS, columns, strict=True)) | {"points": counts[order]})


def _coefficients(planes: Table) -> Floats:
    rows = np.column_stack([planes.numbers(name) for name in _COLUMNS])
    lengths = np.linalg.norm(rows[:, :3], axis=1, keepdims=True)
    if not (np.isfinite(rows).all() and lengths.all()):
        raise AflakError("Each plane needs a normal that is not zero, and a finite d.")
    return np.asarray(rows / lengths)


def _diagonal(cloud: Cloud) -> float:
    return float(np.linalg.norm(np.ptp(np.percentile(cloud.xyz, [1, 99], axis=0), axis=0)))
