"""The beam of a telescope."""

from dataclasses import dataclass
from typing import Self

import numpy as np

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

    @property
    def area(self) -> float:
        """In square degrees."""
        return float(np.pi / (4 * np.log(2)) * self.major * self.minor)
