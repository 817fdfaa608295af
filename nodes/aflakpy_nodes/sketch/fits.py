"""Least-squares fits of the primitives to a path. Each error is an RMS distance."""

import itertools
from math import comb
from typing import NamedTuple

import numpy as np

from aflakpy import Floats
from aflakpy_nodes.sketch import thresholds as limits
from aflakpy_nodes.sketch.recognisers.ink import resampled
from aflakpy_nodes.sketch.strokes import Path


class Fit(NamedTuple):
    """Its points are vertices, controls, three along an arc, or an ellipse's centre and axes."""

    kind: str
    points: Path
    error: float


def rms(values: Path | Floats) -> float:
    return float(np.sqrt(np.vdot(values, values).real / len(values)))


def cross(a: Path | complex, b: Path | complex) -> Floats:
    return np.asarray((np.conj(a) * b).imag)


def line(path: Path) -> Fit:
    centre = path.mean()
    heading = np.exp(0.5j * np.angle(np.square(path - centre).sum()))
    heading *= -1 if ((path[-1] - path[0]) / heading).real < 0 else 1
    local = (path - centre) / heading
    return Fit(
        "line", centre + heading * np.array([local.real.min(), local.real.max()]), rms(local.imag)
    )


def circle(path: Path) -> tuple[complex, float]:
    terms = np.column_stack([2 * path.real, 2 * path.imag, np.ones(len(path))])
    x, y, _ = np.linalg.lstsq(terms, np.abs(path) ** 2)[0]
    return complex(x, y), float(np.abs(path - complex(x, y)).mean())


def arc(path: Path) -> Fit:
    centre, radius = circle(path)
    angles = np.unwrap(np.angle(path - centre))
    ends = centre + radius * np.exp(1j * np.linspace(angles[0], angles[-1], 3))
    is_arc = abs(angles[-1] - angles[0]) < 2 * np.pi and rms(np.diff(angles)) < 1.5 * abs(
        np.diff(angles).mean()
    )
    return Fit("arc", ends, rms(np.abs(path - centre) - radius) if is_arc else np.inf)


def bernstein(degree: int, places: Floats) -> Floats:
    powers = np.arange(degree + 1)
    return np.asarray(
        [comb(degree, k) for k in range(degree + 1)]
        * places[:, None] ** powers
        * (1 - places[:, None]) ** powers[::-1]
    )


def bezier(path: Path, degree: int, rounds: int = 6) -> Fit:
    """Alternate between the control points and each point's place along the curve."""
    path = resampled(path, min(len(path), 60))
    places = np.linspace(0, 1, len(path))
    for _ in range(rounds):
        basis = bernstein(degree, places)
        controls = np.linalg.solve(basis.T @ basis + 1e-12 * np.eye(degree + 1), basis.T @ path)
        gaps = path - basis @ controls
        slopes = bernstein(degree - 1, places) @ np.diff(controls) * degree
        slide = (gaps * slopes.conj()).real / (np.abs(slopes) ** 2 + 1e-12)
        places[1:-1] = np.clip(places + np.clip(1.6 * slide, -0.1, 0.1), 0, 1)[1:-1]
    return Fit("curve", controls, rms(gaps - np.clip(slide, -0.02, 0.02) * slopes))


def polyline(path: Path, corners: list[int]) -> Fit:
    cuts, gaps = [0, *corners, len(path) - 1], []
    for start, stop in itertools.pairwise(cuts):
        chord = path[stop] - path[start]
        local = (path[start:stop] - path[start]) / (chord or 1)
        gaps.append((local - np.clip(local.real, 0, bool(chord))) * (chord or 1))
    return Fit("polyline", path[cuts], rms(np.concatenate(gaps)))


def segment(path: Path) -> Fit:
    """The line from end to end, so that it meets the pieces on each side."""
    return polyline(path, [])._replace(kind="line")


def rounded(ellipse: Fit) -> Fit:
    """Make a circle of an ellipse that nearly is one."""
    centre, lengths = ellipse.points[0], np.abs(ellipse.points[1:] - ellipse.points[0])
    if lengths[1] < limits.ROUND * lengths[0]:
        return ellipse
    return Fit("circle", centre + lengths.mean() * np.array([0, 1, 1j]), ellipse.error)


class Loop:
    """A closed path, stretched to be as wide as it is long and of radius 1.

    There any ellipse is a circle, and any triangle or parallelogram is regular. Errors are measured
    there too, so a thin shape is judged like a plump one.
    """

    def __init__(self, path: Path) -> None:
        self._centre, self._stretch, self.points = 0j, np.eye(2), path
        for _ in range(2):  # even spacing in the stretched plane changes the stretch
            even = self.points[
                np.unique(
                    np.floor(np.angle(self.points - self.points.mean()) * 8), return_index=True
                )[1]
            ]
            variances, axes = np.linalg.eigh(
                np.cov(even.real, even.imag) if len(even) > 2 else np.eye(2)
            )
            root = axes * np.sqrt(2 * np.maximum(variances, 1e-6)) @ axes.T
            self._centre = complex(self._restored(even.mean(keepdims=True))[0])
            self._stretch = self._stretch @ root
            self.points = _mapped(np.linalg.inv(self._stretch), path - self._centre)

    def ellipse(self) -> Fit:
        x, y = self.points.real, self.points.imag
        a, b, c, d, e = np.linalg.lstsq(
            np.column_stack([x * x, x * y, y * y, x, y]), np.ones(len(x))
        )[0]
        form = np.array([[a, b / 2], [b / 2, c]])
        curvatures, axes = np.linalg.eigh(form)
        if curvatures[0] < 0.1:
            return Fit("ellipse", self.points[:3], np.inf)
        centre = np.linalg.solve(form, [-d / 2, -e / 2])
        shape = axes * np.sqrt((1 + centre @ form @ centre) / curvatures)
        radii = np.abs(_mapped(np.linalg.inv(shape), self.points - complex(*centre)))
        directions, lengths, _ = np.linalg.svd(self._stretch @ shape)
        middle = self._restored(np.array([complex(*centre)]))
        return Fit("ellipse", middle + np.r_[0, (1, 1j) @ (directions * lengths)], rms(radii - 1))

    def polygon(self, sides: int) -> Fit:
        """Start from the regular one that fits best, and refit each side to its own points."""
        points = self.points
        phase = (
            np.angle(
                (np.abs(points) - np.abs(points).mean()) @ np.exp(1j * sides * np.angle(points))
            )
            / sides
        )
        normals = np.exp(1j * (phase + np.pi * (2 * np.arange(sides) + 1) / sides))
        offsets = np.ones(sides)
        for _ in range(4):
            owners = ((points[:, None] * normals.conj()).real - offsets).argmax(axis=1)
            member = owners == np.arange(sides)[:, None]
            counts = member.sum(axis=1)
            if counts.min() < 3:
                return Fit("polygon", points[:sides], np.inf)
            means = member @ points / counts
            normals = 1j * np.exp(0.5j * np.angle(member @ points**2 / counts - means**2))
            normals *= np.where((means * normals.conj()).real < 0, -1, 1)
            offsets = (means * normals.conj()).real
        following, turns = np.roll(normals, -1), cross(normals, np.roll(normals, -1))
        if np.angle(following / normals).min() < limits.LEAST_TURN * 2 * np.pi / sides:
            return Fit("polygon", points[:sides], np.inf)
        vertices = 1j * (np.roll(offsets, -1) * normals - offsets * following) / turns
        lengths = np.abs(vertices - np.roll(vertices, 1))
        if lengths.min() < limits.SHORTEST_SIDE * lengths.mean():
            return Fit("polygon", vertices, np.inf)
        return Fit(
            "polygon",
            self._restored(vertices),
            rms(((points[:, None] * normals.conj()).real - offsets).max(axis=1)),
        )

    def _restored(self, points: Path) -> Path:
        return self._centre + _mapped(self._stretch, points)


def _mapped(matrix: Floats, points: Path) -> Path:
    return np.asarray((1, 1j) @ matrix @ np.array([points.real, points.imag]))


class Coil(NamedTuple):
    path: Path
    error: float  # this and the next two are shares of the radius
    growth: float  # in a turn
    drift: float


def coil(path: Path, direction: Floats) -> Coil:
    """Fit an ellipse whose centre drifts and whose size grows as it is gone round."""
    sense = np.sign(direction[-1] - direction[0])
    phase = direction - sense * np.pi / 2
    for _ in range(6):
        wheel, turns = np.exp(1j * phase), (phase - phase.mean()) / (2 * np.pi)
        basis = np.column_stack(
            [np.ones(len(path)), turns, wheel, turns * wheel, wheel.conj(), turns * wheel.conj()]
        )
        terms = np.linalg.lstsq(basis, path)[0]
        gaps = path - basis @ terms
        slopes = 1j * (basis[:, 2:4] @ terms[2:4] - basis[:, 4:] @ terms[4:]) + basis[
            :, ::2
        ] @ terms[1::2] / (2 * np.pi)
        slide = np.clip((gaps * slopes.conj()).real / (np.abs(slopes) ** 2 + 1e-12), -0.5, 0.5)
        phase = phase + slide
    radius = abs(terms[2]) + 1e-12
    return Coil(
        basis @ terms,
        rms(gaps - slide * slopes) / radius,
        abs((terms[3] / (terms[2] or 1)).real),
        abs(terms[1]) / radius,
    )
