"""The beam of a telescope."""

from dataclasses import dataclass
from typing import Any, Self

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

    @classmethod
    def common(cls, beams: Floats) -> Self:
        """Return the one of least area that holds all these rows of major, minor and angle."""
        largest = beams[np.argmax(beams[:, 0] * beams[:, 1])]
        each = covariances(np.unique(beams, axis=0))
        if widest_ratios(each, covariances(largest[None])).max() < 1 + 1e-7:
            return cls(*largest.tolist())
        from scipy.optimize import minimize

        def holding(shape: Floats) -> Floats:
            """Return the covariance of that stretch and skew which just holds every beam."""
            size = np.hypot(1, np.hypot(*shape))
            form = np.array([[size + shape[0], shape[1]], [shape[1], size - shape[0]]])
            return np.asarray(form * widest_ratios(each, form).max() ** 2)

        def log_area(shape: Floats) -> Any:
            return np.linalg.slogdet(holding(shape))[1]

        shape = np.zeros(2)
        for reach in 0.5, 0.05, 0.005:  # a simplex can stall on a crease
            start = shape + reach * np.array([(0, 0), (1, 0), (0, 1)])
            options = {"initial_simplex": start, "xatol": 1e-8, "fatol": 1e-10}
            shape = minimize(log_area, shape, method="Nelder-Mead", options=options).x
        return cls(*_rows(holding(shape)[None])[0].tolist())

    def describe(self) -> str:
        return f"{self.major * 3600:.4g} x {self.minor * 3600:.4g} arcsec at {self.angle:.0f} deg"

    def covariance(self, sky: Sky) -> Floats:
        """Return the Gaussian's covariance in square pixels, along x and y."""
        sin, cos = np.sin(np.radians(self.angle)), np.cos(np.radians(self.angle))
        sigmas = np.array([self.major, self.minor]) / np.sqrt(8 * np.log(2))
        east_north = np.array([[sin, cos], [cos, -sin]]) * sigmas
        axes = np.linalg.solve(sky.matrix, east_north[::-1] if sky.is_swapped else east_north)
        return np.asarray(axes @ axes.T)

    @property
    def area(self) -> float:
        """In square degrees."""
        return float(np.pi / (4 * np.log(2)) * self.major * self.minor)


def covariances(beams: Floats) -> Floats:
    """Return each row's ellipse as a matrix of squared full widths, along east and north."""
    sin, cos = np.sin(np.radians(beams[:, 2])), np.cos(np.radians(beams[:, 2]))
    axes = np.moveaxis(np.array([[sin, cos], [cos, -sin]]), -1, 0) * beams[:, None, :2]
    return np.asarray(axes @ axes.swapaxes(1, 2))


def widened(beams: Floats, sky: Sky, variances: tuple[float, float]) -> Floats:
    """Return these rows after a kernel with these variances along x and y, in square pixels."""
    steps = sky.matrix[::-1] if sky.is_swapped else sky.matrix
    return _rows(covariances(beams) + 8 * np.log(2) * steps @ np.diag(variances) @ steps.T)


def _rows(ellipses: Floats) -> Floats:
    """The inverse of `covariances`."""
    squares, directions = np.linalg.eigh(ellipses)
    angles = (np.degrees(np.arctan2(*directions[..., 1].T)) + 90) % 180 - 90
    return np.column_stack([np.sqrt(squares[:, ::-1]), angles])


def widest_ratios(ellipses: Floats, others: Floats) -> Floats:
    """Return how many times as wide as the other each ellipse is, in the direction where most."""
    (a, b), (c, d) = np.moveaxis(np.linalg.inv(others) @ ellipses, (-2, -1), (0, 1))
    return np.asarray(np.sqrt((a + d) / 2 + np.sqrt(np.maximum((a - d) ** 2 / 4 + b * c, 0))))
