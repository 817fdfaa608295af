"""An image's pixels, and where they lie on the sky and on the detector."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.sky import Sky, SkyAxis
from aflakpy.data.axes import LinearAxis
from aflakpy.data.regions.planes import (
    ARCSEC_PER_RADIAN,
    QUARTER_TURN,
    celestial_frame,
    in_frame,
    lengths,
    steps_to,
)
from aflakpy.data.regions.shape import EQUATORIAL_FRAMES, SKY_FRAMES
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.library_warnings import quietly
from aflakpy.types.aliases import Floats

_NARROW = 10 * 3600  # arcseconds from the middle: such a field has no seam and no horizon


@dataclass(frozen=True)
class Grid:
    """Converts positions between frames. It holds a WCS, so only one thread may use it."""

    size: tuple[int, int]
    sky: Sky | None = None
    # Rows for x and y, of factors for physical x, y and 1. Both are counted from 0.
    from_physical: tuple[tuple[float, ...], ...] = ((1, 0, 0), (0, 1, 0))

    @classmethod
    def of(cls, image: Array) -> Self:
        if image.ndim < 2:
            raise AflakError("A region needs an image or a cube to lie on.")
        rows = tuple(_from_physical(image, n) for n in (1, 2))
        return cls((image.shape[-2], image.shape[-1]), image.sky, rows)

    @cached_property
    def frame(self) -> str:
        """The name of the image's own frame, or else of one that can be converted to it."""
        if self._own_frame is None:
            return "wcs"
        names = (*EQUATORIAL_FRAMES, "galactic", "ecliptic", "supergalactic")
        return next(
            (n for n in names if celestial_frame(n).is_equivalent_frame(self._own_frame)), "icrs"
        )

    @property
    def middle(self) -> Floats:
        return np.array([(length - 1) / 2 for length in self.size[::-1]])

    @cached_property
    def pixel_size(self) -> float:
        """In arcseconds."""
        return 3600 * math.sqrt(self._sky.pixel_area)

    @cached_property
    def radius(self) -> float:
        """Arcseconds from the middle to the furthest corner; infinite for a wide field."""
        points = self.middle + np.moveaxis(np.mgrid[-2:3, -2:3], 0, -1) * self.size[::-1] / 4
        furthest = float(lengths(self._from_middle(self._to_world(points))).max())
        return furthest if furthest < _NARROW else math.inf

    def convert(self, points: Floats, source: str, target: str) -> Floats:
        """Return positions in another frame; NaN for those that have no place in it."""
        if source == target:
            return points
        with quietly(), np.errstate(all="ignore"):
            if source in SKY_FRAMES and target in SKY_FRAMES:
                return self._reframed(points, source, target)
            if source in SKY_FRAMES:
                points = self._to_pixels(self._reframed(points, source, "wcs"))
            else:
                points = _applied(self._physical, points) if source == "physical" else points
                points = self._to_world(points) if target in SKY_FRAMES else points
            if target in SKY_FRAMES:
                return self._reframed(points, "wcs", target)
        return _applied(np.linalg.inv(self._physical), points) if target == "physical" else points

    @property
    def _sky(self) -> Sky:
        if self.sky is None:
            raise AflakError(
                "The region is on the sky, but this image has no sky coordinates. Give the region "
                "in pixels, or use an image with a WCS."
            )
        return self.sky

    @property
    def _physical(self) -> Floats:
        matrix = np.array([*self.from_physical, (0, 0, 1)], dtype=np.float64)
        if not np.isfinite(matrix).all() or not np.linalg.det(matrix):
            raise AflakError("The image's LTM and LTV cards give it no physical coordinates.")
        return matrix

    @cached_property
    def _wcs(self) -> Any:
        return self._sky.wcs

    @cached_property
    def _own_frame(self) -> Any:
        return self._sky.frame

    def _reframed(self, points: Floats, source: str, target: str) -> Floats:
        if source == target:
            return points
        if "wcs" in (source, target) and self._own_frame is None:
            raise AflakError(
                f"The image's coordinates, {' and '.join(self._sky.names)}, are in no frame that "
                f"{target if source == 'wcs' else source} converts to. Give the region in pixels, "
                'or in the frame "wcs", which is the image\'s own.'
            )
        frames = (self._own_frame if n == "wcs" else celestial_frame(n) for n in (source, target))
        return in_frame(points, *frames)

    def _to_world(self, pixels: Floats) -> Floats:
        world = np.full(pixels.shape, np.nan)
        if (known := np.isfinite(pixels).all(axis=-1)).any():
            world[known] = self._sky.to_world(*pixels[known].T).T
        return world[..., ::-1] if self._sky.is_swapped else world

    def _from_middle(self, world: Floats) -> Floats:
        return steps_to("wcs", self._to_world(self.middle[None])[0], world)

    def _to_pixels(self, world: Floats) -> Floats:
        """A distortion may have no inverse away from its image, where a tangent plane stands in."""
        steps, pixels = self._from_middle(world), np.full(world.shape, np.nan)
        distance = lengths(steps)
        is_near = ~(distance > 1.2 * self.radius)
        for some in is_near, ~is_near & (distance < 3 * self.radius):
            if some.any():
                pixels[some] = self._inverted(world[some])
        is_lost = np.isnan(pixels[..., 0]) & (distance < QUARTER_TURN)
        if is_lost.any() and self.radius < math.inf:
            scale = self._from_middle(self._to_world(self.middle + np.eye(2)))
            angle = distance[is_lost, None] / ARCSEC_PER_RADIAN
            flat = steps[is_lost] * np.sinc(angle / np.pi) / np.cos(angle)
            pixels[is_lost] = self.middle + flat @ np.linalg.pinv(scale)
        return pixels

    def _inverted(self, world: Floats) -> Floats:
        try:
            ordered = world[:, ::-1] if self._sky.is_swapped else world
            pixels = self._wcs.all_world2pix(ordered, 0, tolerance=1e-7, maxiter=50, quiet=True)
            miss = lengths(steps_to("wcs", world, self._to_world(pixels)))
        except ValueError:  # wcslib refuses all the points for the sake of one
            return np.full(world.shape, np.nan)
        return np.where((miss < 0.01 * self.pixel_size)[:, None], pixels, np.nan)


def physical_cards(image: Array) -> dict[str, float]:
    """Return the cards that keep a map's physical coordinates in a file of its own."""
    if image.sky is None or (rows := Grid.of(image).from_physical) == ((1, 0, 0), (0, 1, 0)):
        return {}
    cards: dict[str, float] = {}
    for n, (x, y, offset) in enumerate(rows, 1):
        cards |= {f"LTM{n}_1": x, f"LTM{n}_2": y, f"LTV{n}": offset + 1 - x - y}
    return cards


def _applied(matrix: Floats, points: Floats) -> Floats:
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def _number(image: Array, key: str, otherwise: float) -> float:
    value = image.card(key)
    return float(value) if isinstance(value, int | float) else otherwise


def _from_physical(image: Array, n: int) -> tuple[float, ...]:
    """IRAF's cards lead to the pixels of the file, counted from 1, and the axis from there on."""
    x, y = (_number(image, f"LTM{n}_{m}", float(m == n)) for m in (1, 2))
    if not x and not y:  # as the primary header of a mosaic may have it
        x, y = float(n == 1), float(n == 2)
    offset = _number(image, f"LTV{n}", 0) + x + y - 1
    start, step = _place_in_file(image, n)
    return x / step, y / step, (offset - start) / step


def _place_in_file(image: Array, n: int) -> tuple[float, float]:
    """Return which of its file's pixels is the first along FITS axis `n`, and the step."""
    axis = image.axes[-n]
    if isinstance(axis, SkyAxis):
        return axis.start, axis.step
    if isinstance(axis, LinearAxis) and not axis.name:
        return axis.first, axis.step or 1
    if isinstance(axis, LinearAxis) and axis.name == (image.card(f"CTYPE{n}") or "LINEAR"):
        scale = _number(image, f"CDELT{n}", 1) * _number(image, f"PC{n}_{n}", 1)
        scale = _number(image, f"CD{n}_{n}", scale) or 1
        first = _number(image, f"CRVAL{n}", 0) + (1 - _number(image, f"CRPIX{n}", 0)) * scale
        return (axis.first - first) / scale, axis.step / scale
    return 0, 1
