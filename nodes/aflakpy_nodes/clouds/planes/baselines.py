"""The random plane detectors that the sliding voxels are compared with."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import Floats, Indices, progress
from aflakpy_nodes.clouds.geometry import Neighbours, components, dots, fitted_plane, unit

_TRIALS = 500
_SCORED = 4000  # points on which a trial is judged
_PATIENCE = 4  # failures in a row, before giving up
_SUBSETS = 4
_HOUGH_RINGS, _HOUGH_DRAWS, _HOUGH_VOTES = 40, 20_000, 8


@dataclass
class Scan:
    """The points that no plane has taken yet."""

    xyz: Floats
    normals: Floats
    distance: float
    angle: float
    gap: float  # that parts two clusters
    least: int
    random: np.random.Generator

    def inliers(
        self, planes: Floats, rows: Any = slice(None), slack: float = 1
    ) -> NDArray[np.bool_]:
        """Return, for each plane, whether each point is near it and faces its way."""
        agree = (
            np.abs(planes[..., :3] @ self.xyz[rows].T + planes[..., 3:]) <= slack * self.distance
        )
        if self.angle < math.pi / 2:
            agree &= np.abs(planes[..., :3] @ self.normals[rows].T) >= math.cos(
                min(slack * self.angle, math.pi / 2)
            )
        return np.asarray(agree)

    def spanned(self, triples: Indices) -> tuple[Floats, Indices]:
        """Return the planes through those triples that are not in line, and the triples."""
        a, b, c = self.xyz[triples.T]
        normals = unit(np.cross(b - a, c - a))
        is_sound = dots(normals, normals) > 0.5
        return np.column_stack([normals, -dots(normals, a)])[is_sound], triples[is_sound]

    def close_triples(self, count: int, reaches: tuple[int, ...]) -> Indices:
        """Draw a point, and two more from among its nearest in a thinned copy."""
        pool = self.random.permutation(len(self.xyz))[:_SCORED]
        near = Neighbours(self.xyz[pool])(self.xyz[pool], count=max(reaches))[1]
        first = self.random.integers(len(pool), size=(count, 1))
        ranks = self.random.integers(1, self.random.choice(reaches, (count, 1)), (count, 2))
        return np.asarray(pool[np.hstack([first, near[first, ranks]])])

    def best(self, rows: Indices, slack: float = 1) -> Indices:
        """Plain RANSAC among `rows`. Returns the inliers of the best trial, refitted."""
        planes, _ = self.spanned(self.random.choice(rows, (_TRIALS, 3)))
        if not len(planes):
            return rows[:0]
        scores = self.inliers(planes, self.random.choice(rows, _SCORED), slack).sum(axis=1)
        return self.refitted(planes[scores.argmax()], rows, slack)

    def refitted(self, plane: Floats, rows: Indices, slack: float = 1) -> Indices:
        found = rows[self.inliers(plane, rows, slack)]
        return (
            rows[self.inliers(fitted_plane(self.xyz[found]), rows, slack)]
            if len(found) > 3
            else found
        )


# Each gives the groups of points that become planes, and the points to take away.
Step = Callable[[Scan, Indices], tuple[list[Indices], Indices]]


def planes_by(step: Step, scan: Scan) -> Iterator[tuple[Floats, int]]:
    total, failures = len(scan.xyz), 0
    while len(scan.xyz) >= scan.least and failures < _PATIENCE:
        progress(total - len(scan.xyz), total)
        groups, taken = step(scan, np.arange(len(scan.xyz)))
        groups = [group for group in groups if len(group) >= scan.least]
        failures = 0 if groups else failures + 1
        if groups:
            yield from ((fitted_plane(scan.xyz[group]), len(group)) for group in groups)
            scan.xyz = np.delete(scan.xyz, taken, 0)
            scan.normals = np.delete(scan.normals, taken, 0)


def ransac(scan: Scan, rows: Indices) -> tuple[list[Indices], Indices]:
    found = scan.best(rows)
    return [found], found


def coarse_to_fine(scan: Scan, rows: Indices) -> tuple[list[Indices], Indices]:
    coarse = scan.best(rows, slack=2)
    if len(coarse) < scan.least:
        return [], coarse
    labels = components(scan.xyz[coarse], scan.gap)
    large = np.flatnonzero(np.bincount(labels) >= scan.least)
    return [scan.best(coarse[labels == label]) for label in large], coarse


def efficient(scan: Scan, rows: Indices) -> tuple[list[Indices], Indices]:
    planes, triples = scan.spanned(scan.close_triples(4 * _TRIALS, (16, 64, 256)))
    cosines = np.abs(dots(scan.normals[triples], planes[:, None, :3]))
    planes = planes[(cosines >= math.cos(scan.angle)).all(axis=1)]
    if not len(planes):
        return [], rows[:0]
    scores = np.zeros(len(planes))
    for subset in np.array_split(scan.random.permutation(rows)[: 2 * _SCORED], _SUBSETS):
        scores += scan.inliers(planes, subset).sum(axis=1)
        kept = np.argsort(-scores, kind="stable")[: 1 + len(planes) // 4]
        planes, scores = planes[kept], scores[kept]
    found = scan.refitted(planes[0], rows)
    if len(found) < scan.least:
        return [], found
    largest = found[components(scan.xyz[found], scan.gap) == 0]
    return [largest], rows[scan.inliers(fitted_plane(scan.xyz[largest]), slack=2)]


def hough(scan: Scan, rows: Indices) -> tuple[list[Indices], Indices]:
    """Votes go to a ball of cells of about equal area, by layers of distance."""
    planes, _ = scan.spanned(scan.close_triples(_HOUGH_DRAWS, (256,)))
    planes *= np.where(planes[:, 3:] < 0, -1, 1)
    ring = np.round(np.arccos(np.clip(planes[:, 2], -1, 1)) / math.pi * _HOUGH_RINGS)
    sectors = np.maximum(1, np.round(2 * _HOUGH_RINGS * np.sin(ring * math.pi / _HOUGH_RINGS)))
    sector = np.round(np.arctan2(planes[:, 1], planes[:, 0]) / (2 * math.pi) * sectors) % sectors
    cells = np.column_stack([ring, sector, planes[:, 3] // (3 * scan.distance)])
    for cell, votes in Counter(map(tuple, cells.tolist())).most_common(1):
        if votes >= _HOUGH_VOTES:
            plane = planes[(cells == cell).all(axis=1)].mean(axis=0)
            found = scan.refitted(plane / np.linalg.norm(plane[:3]), rows)
            if len(found) >= scan.least:
                return [found[components(scan.xyz[found], scan.gap) == 0]], found
    return [], rows[:0]
