"""The beam of a telescope."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from aflakpy.data.astro.sky import Sky
from aflakpy.types.aliases import Floats
from aflakpy.types.registry import value_type


@value_type("Beam")
@dataclass(frozen=True)
class Beam:
    """A Gaussian beam: full widths at half maximum and position angle, all in degrees."""

    major: float
    minor: float
    angle: float = 0.0

    @classmethod
    def typical(cls, beams: Floats) -> Self:
        """Return the one of median area among rows of major, minor and angle."""
        return cls(*beams[np.argsort(beams[:, 0] * beams[:, 1])[len(beams) // 2]].tolist())

    def covariance(self, sky: Sky) -> Floats:
        """Return the Gaussian's covariance in square pixels, along x and y."""
        sin, cos = np.sin(np.radians(self.angle)), np.cos(np.radians(self.angle))
        sigmas = np.array([self.major, self.minor]) / np.sqrt(8 * np.log(2))
        east_north = np.array([[sin, cos], [cos, -sin]]) * sigmas
        is_swapped = sky.names[0].endswith(("DEC", "LAT", "LT"))
        axes = np.linalg.solve(sky.matrix, east_north[::-1] if is_swapped else east_north)
        return np.asarray(axes @ axes.T)

    @property
    def area(self) -> float:
        """In square degrees."""
        return float(np.pi / (4 * np.log(2)) * self.major * self.minor)
