"""Steps from one position to another, in pixels or on the sphere, and the sky's frames.

A step on the sky is in arcseconds to the west and to the north, along a great circle.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aflakpy.data.regions.shape import SKY_FRAMES
from aflakpy.types.aliases import Floats

ARCSEC_PER_RADIAN = 180 * 3600 / np.pi
QUARTER_TURN = 90 * 3600


def stepped(frame: str, origins: ArrayLike, steps: ArrayLike) -> Floats:
    """Return where steps lead. The last axis of each array holds the two coordinates."""
    if frame not in SKY_FRAMES:
        return np.asarray(np.add(origins, steps))
    up, west, north = _axes_at(origins)
    radians = np.asarray(steps) / ARCSEC_PER_RADIAN
    length = np.linalg.norm(radians, axis=-1, keepdims=True)
    along = (west * radians[..., :1] + north * radians[..., 1:]) * np.sinc(length / np.pi)
    x, y, z = np.moveaxis(up * np.cos(length) + along, -1, 0)
    longitude, latitude = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return np.stack([longitude % 360, latitude], axis=-1)


def steps_to(frame: str, origins: ArrayLike, points: ArrayLike) -> Floats:
    """Invert `stepped`."""
    if frame not in SKY_FRAMES:
        return np.asarray(np.subtract(points, origins))
    target = _axes_at(points)[0]
    up, west, north = ((axis * target).sum(axis=-1) for axis in _axes_at(origins))
    length = np.arctan2(np.hypot(west, north), up) * ARCSEC_PER_RADIAN
    direction = np.arctan2(north, west)
    return np.stack([length * np.cos(direction), length * np.sin(direction)], axis=-1)


def lengths(steps: Floats) -> Floats:
    return np.asarray(np.hypot(steps[..., 0], steps[..., 1]))


@cache
def celestial_frame(name: str) -> Any:
    """Return astropy's frame. The equinox is B1950 for FK4, and else J2000."""
    from astropy import coordinates as c

    frames = {"icrs": c.ICRS, "fk5": c.FK5, "fk4": c.FK4, "galactic": c.Galactic}
    frames |= {"ecliptic": c.BarycentricMeanEcliptic, "supergalactic": c.Supergalactic}
    return frames[name]()


def in_frame(points: Floats, source: Any, target: Any) -> Floats:
    """Return degrees in one of astropy's frames as degrees in another."""
    import astropy.units as u
    from astropy.coordinates import UnitSphericalRepresentation as Direction

    if source.is_equivalent_frame(target):
        return points
    given = source.realize_frame(Direction(points[..., 0] * u.deg, points[..., 1] * u.deg))
    found = given.transform_to(target).represent_as(Direction)
    return np.stack([found.lon.deg, found.lat.deg], axis=-1)


def _axes_at(points: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """Return the unit vectors that point at each place, and to its west and north."""
    longitude, latitude = np.moveaxis(np.radians(points), -1, 0)
    cos, sin, level, rise = np.cos(longitude), np.sin(longitude), np.cos(latitude), np.sin(latitude)
    return (
        np.stack([level * cos, level * sin, rise], axis=-1),
        np.stack([sin, -cos, np.zeros_like(cos)], axis=-1),
        np.stack([-rise * cos, -rise * sin, level], axis=-1),
    )
