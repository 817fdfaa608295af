"""Paulson and Hammond's recogniser: fit every primitive that the features allow, and rank them."""

import itertools
from typing import NamedTuple

import numpy as np

from aflakpy_nodes.sketch import fits
from aflakpy_nodes.sketch import thresholds as limits
from aflakpy_nodes.sketch.fits import Fit
from aflakpy_nodes.sketch.recognisers import kim
from aflakpy_nodes.sketch.recognisers.ink import Ink, bends
from aflakpy_nodes.sketch.strokes import Path


class Reading(NamedTuple):
    shape: str
    pieces: list[Fit]
    sides: int = 0
    overtraced: bool = False


def recognised(ink: Ink) -> Reading:
    line = fits.line(ink.points)
    if line.error <= limits.LINE_ERROR:
        return Reading("line", [line], 1, ink.length > 1.5)
    is_overtraced = ink.revolutions > limits.OVERTRACED_TURNS
    if ink.revolutions > limits.COILED_TURNS and (coiled := _coiled(ink)):
        return coiled
    if (ink.is_closed or is_overtraced) and (closed := _closed(ink)):
        return closed._replace(overtraced=is_overtraced)
    return _open(ink)


def _coiled(ink: Ink) -> Reading | None:
    coil = fits.coil(ink.points, ink.direction)
    is_spiral = coil.growth / limits.SPIRAL_GROWTH > max(1, coil.drift / limits.HELIX_DRIFT)
    if coil.error > limits.LOOP_ERROR or not (is_spiral or coil.drift > limits.HELIX_DRIFT):
        return None
    shape = "spiral" if is_spiral else "helix"
    return Reading(shape, [Fit(shape, coil.path, coil.error)])


def _closed(ink: Ink) -> Reading | None:
    loop = fits.Loop(ink.points)
    candidates = {sides: loop.polygon(sides) if sides else loop.ellipse() for sides in limits.COSTS}
    sides = min(
        candidates,
        key=lambda n: np.hypot(candidates[n].error, limits.STEADY_HAND) * limits.COSTS[n],
    )
    fit = candidates[sides]
    if fit.error > limits.LOOP_ERROR:
        return None
    fit = polygon_of(fit) if sides else fits.rounded(fit)
    return Reading(fit.kind, [fit], sides)


def polygon_of(fit: Fit) -> Fit:
    """Name a closed polygon, and square it up or make it regular if it nearly is."""
    vertices = fit.points
    edges, centre = np.roll(vertices, -1) - vertices, vertices.mean()
    kind = "triangle" if len(edges) == 3 else "polygon"
    turns = np.angle(np.roll(edges, -1) * edges.conj())
    if len(edges) == 4 and np.abs(np.abs(turns) - np.pi / 2).mean() < _allowed_skew(edges, fit):
        return Fit("rectangle", _squared(vertices, edges), fit.error)
    is_even = all(
        x.min() > limits.REGULAR * x.max() for x in (np.abs(edges), np.abs(vertices - centre))
    )
    if is_even and abs(abs(turns.sum()) - 2 * np.pi) < 1:
        wheel = np.exp(2j * np.pi * np.sign(turns.sum()) * np.arange(len(edges)) / len(edges))
        vertices = centre + wheel * ((vertices - centre) / wheel).mean()
    return Fit(kind, vertices, fit.error)


def _allowed_skew(edges: Path, fit: Fit) -> float:
    """Return how far, in radians, the corners of a rectangle may be from right angles.

    A hasty hand leans an upright box. A diamond or a ruled parallelogram leans on purpose.
    """
    is_upright = np.abs(np.angle(edges**4) / 4).mean() < limits.UPRIGHT
    return limits.HASTY_SQUARE if is_upright and fit.error > limits.RULED else limits.SQUARE


def _squared(vertices: Path, edges: Path) -> Path:
    """Return the rectangle of that mean width and height, along the mean of the sides' headings."""
    along, across = (edges[0] - edges[2]) / 2, (edges[1] - edges[3]) / 2
    heading = np.exp(1j * np.angle(along - 1j * np.sign(fits.cross(along, across)) * across))
    width, height = (along / heading).real, (across / heading).imag
    corners = width * np.array([-1, 1, 1, -1]) + 1j * height * np.array([-1, -1, 1, 1])
    return np.asarray(vertices.mean() + heading * corners / 2)


def _open(ink: Ink) -> Reading:
    points, corners = ink.points, kim.corners(ink) if ink.dcr > limits.LEAST_DCR else []
    cuts = [0, *corners, len(points) - 1]
    parts = [points[a : b + 1] for a, b in itertools.pairwise(cuts)]
    arc = fits.arc(points)
    if not corners and arc.error <= limits.ARC_ERROR and ink.ndde > limits.LEAST_NDDE:
        return Reading("arc", [arc])
    curve, polyline = fits.bezier(points, 4), fits.polyline(points, corners)
    is_polyline = bool(corners) and all(map(_is_straight, parts))
    if is_polyline and (polyline.error < 1.5 * curve.error or curve.error > limits.CURVE_ERROR):
        if ink.is_closed and len(parts) > 2:
            fit = polygon_of(polyline._replace(points=polyline.points[:-1]))
            return Reading(fit.kind, [fit], len(parts))
        return Reading("polyline", [polyline], len(parts))
    pieces = [fit for part in parts for fit in _pieces(part)]
    is_simpler = not corners or curve.error < 1.5 * fits.rms(
        np.array([fit.error for fit in pieces])
    )
    if curve.error <= limits.CURVE_ERROR and is_simpler:
        return (
            Reading("arc", [arc])
            if arc.error < min(2 * curve.error, limits.ARC_ERROR)
            else Reading("curve", [curve])
        )
    return Reading("complex", pieces)


def _is_straight(path: Path) -> bool:
    return fits.line(path).error <= max(
        limits.SIDE_ERROR * abs(path[-1] - path[0]), limits.ARC_ERROR / 2
    )


def _pieces(path: Path) -> list[Fit]:
    if len(path) < 8 or _is_straight(path):
        return [fits.segment(path)]
    if (arc := fits.arc(path)).error <= limits.ARC_ERROR:
        return [arc]
    if (curve := fits.bezier(path, 3)).error <= limits.CURVE_ERROR:
        return [curve]
    margin = len(path) // 4
    cut = margin + int(np.abs(bends(path, 3))[margin:-margin].argmax())
    return _pieces(path[: cut + 1]) + _pieces(path[cut:])
