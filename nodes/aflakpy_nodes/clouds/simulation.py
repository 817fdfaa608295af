"""Scans whose truth is known: a furnished room, and four views of a sculpture."""

from typing import Annotated, NamedTuple

import numpy as np

from aflakpy import (
    Floats,
    Indices,
    Range,
    Seed,
    Table,
    Unit,
    ensure_room,
    node,
    sample,
)
from aflakpy_nodes.clouds.cloud import Cloud
from aflakpy_nodes.clouds.geometry import dots, rigid, unit
from aflakpy_nodes.clouds.planes.detection import plane_table

_ROOM = np.array([(0, 0, 0), (4.2, 4.2, 2.6)])
_FURNITURE = np.array(
    [
        [(0.0, 0.0, 0.0), (0.55, 1.1, 1.9)],  # a wardrobe
        [(1.5, 0.0, 0.0), (3.1, 0.85, 0.42)],  # a sofa's seat
        [(1.5, 0.0, 0.42), (3.1, 0.3, 0.95)],  # and its back
        [(0.9, 1.7, 0.72), (1.9, 2.7, 0.74)],  # a table
    ]
)
_BALL_RADIUS = 0.25
_FOCAL_PIXELS, _BASELINE = 580.0, 0.075  # of a Kinect, whose disparities come in eighths
_LEAST_SHARE = 0.004  # of the points, for a face to count as a plane of the scene


class Room(NamedTuple):
    cloud: Cloud
    planes: Table


@node("clouds.simulate_room", version=1)
def simulate_room(
    *,
    noise: Annotated[float, Range(0, 5)] = 1.0,
    width: Annotated[int, Range(80, 4000), Unit("pixels")] = 640,
    seed: Seed = 0,
) -> Room:
    """Scan a room, with a wardrobe, a sofa, a table and a ball, through a depth camera.

    The noise is that of Nguyen et al. (2012).

    Parameters
    ----------
    noise
        0 for none. At 1, depth scatters by 1.2 + 1.9 (z - 0.4)^2 mm and comes in a Kinect's steps.
    width
        Of the camera's 4:3 image, in pixels.
    seed
        For the noise, the camera's place and the furniture's sizes.

    Returns
    -------
    cloud
        In metres, with z upwards.
    planes
        The flat faces that hold at least 0.4% of the points.
    """
    ensure_room(300 * width**2, f"A scan {width:,} pixels wide")
    random = np.random.default_rng(seed)
    boxes = np.concatenate([_ROOM[None], _FURNITURE * random.uniform(0.9, 1.1, 3)])
    eye = np.array([3.4, 3.4, 1.6]) + random.uniform(-0.2, 0.2, 3)
    rays = _rays(unit(np.array([0.9, 0.9, 0.75]) - eye), width)
    depth, face = _first_hits(eye, rays, boxes)
    ball = _ball_depth(eye - (2.4, 1.6, _BALL_RADIUS), rays)
    depth, face = np.fmin(depth, ball), np.where(ball < depth, -1, face)
    if noise:
        depth = depth + noise * random.normal(0, 0.0012 + 0.0019 * (depth - 0.4) ** 2)
        steps = 8 * _FOCAL_PIXELS * _BASELINE / noise
        depth = steps / np.round(steps / depth)
    # The turn keeps the walls from lying along any detector's grid.
    pose = rigid(np.array([0, 0, random.uniform(0.1, 0.5)]), np.zeros(3), np.zeros(3))
    counts = np.bincount(face[face >= 0], minlength=boxes.size)
    seen = np.flatnonzero(counts >= _LEAST_SHARE * len(depth))
    planes = np.column_stack([np.eye(3)[seen % 3] @ pose[:3, :3].T, -boxes.ravel()[seen]])
    cloud = Cloud(eye + depth[:, None] * rays).moved(pose)
    return Room(cloud, plane_table(planes, counts[seen], cloud))


def _rays(forward: Floats, width: int) -> Floats:
    """Return the ray through each pixel of the camera, scaled to a depth of 1."""
    right = unit(np.cross(forward, (0, 0, 1)))
    y, x = np.indices((width * 3 // 4, width)).reshape(2, -1, 1) * (640 / width)
    return np.asarray(
        forward + ((x - 319.7) * right + (y - 239.7) * np.cross(forward, right)) / _FOCAL_PIXELS
    )


def _first_hits(eye: Floats, rays: Floats, boxes: Floats) -> tuple[Floats, Indices]:
    """Return the depth at which each ray first meets a face, and that face's number.

    A face is numbered by its place in `boxes`. The first box is seen from inside.
    """
    depth, face = np.full(len(rays), np.inf), np.zeros(len(rays), np.intp)
    each = np.arange(len(rays))
    for number, box in enumerate(boxes):
        low, high = ((corner - eye) / rays for corner in box)
        near, far = np.minimum(low, high), np.maximum(low, high)
        axis = near.argmax(axis=1) if number else far.argmin(axis=1)
        reach = (near if number else far)[each, axis]
        hit = (reach > 0) & (reach <= far.min(axis=1)) & (reach < depth)
        depth[hit] = reach[hit]
        face[hit] = (6 * number + 3 * (high[each, axis] == reach) + axis)[hit]
    return depth, face


def _ball_depth(eye: Floats, rays: Floats) -> Floats:
    a, b = dots(rays, rays), rays @ eye
    with np.errstate(invalid="ignore"):
        return np.asarray((-b - np.sqrt(b**2 - a * (eye @ eye - _BALL_RADIUS**2))) / a)


def sculpture_scan(azimuth: float, seed: int = 0) -> Cloud:
    """Return the part of a lumpy stone that faces a scanner, in the stone's own frame."""
    shape, noise = np.random.default_rng(seed), np.random.default_rng([seed, round(azimuth) % 360])
    lumps = unit(shape.normal(size=(120, 3)))
    heights = shape.normal(0, 0.09, 120)
    widths = shape.uniform(0.1, 0.3, 120)
    number = np.arange(50_000) + 0.5
    z, turn = 1 - 2 * number / len(number), number * np.pi * (3 - 5**0.5) + azimuth
    directions = np.column_stack(
        [np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]
    )
    directions = directions[
        directions[:, :2] @ (np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))) > 0.25
    ]
    radii = 1 + np.exp((directions @ lumps.T - 1) / widths**2) @ heights
    return Cloud(0.1 * directions * (radii + noise.normal(0, 0.001, len(radii)))[:, None])


@sample("room")
def room() -> Cloud:
    return simulate_room().cloud


@sample("left_scan")
def left_scan() -> Cloud:
    return sculpture_scan(-10).moved(
        rigid(np.array([1.0, -0.6, 2.0]), np.zeros(3), np.full(3, 0.1))
    )


@sample("right_scan")
def right_scan() -> Cloud:
    return sculpture_scan(80)


@sample("far_scan")
def far_scan() -> Cloud:
    return sculpture_scan(170).moved(rigid(np.array([-2.0, 0.4, 0.9]), np.zeros(3), np.zeros(3)))


@sample("last_scan")
def last_scan() -> Cloud:
    return sculpture_scan(260).moved(rigid(np.array([0.3, 1.7, -1.1]), np.ones(3), np.zeros(3)))
