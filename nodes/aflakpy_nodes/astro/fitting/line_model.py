"""A model of Gaussians on polynomials."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from aflakpy import Floats

TOO_FEW_CHANNELS, NOT_CONVERGED, AT_A_LIMIT, NOT_DETECTED = 1, 2, 4, 8
NARROWEST = 0.3  # of a channel, as a standard deviation; any less and the width is not measured


class LineModel(NamedTuple):
    """Gaussian k's centre is origin[k] + pace[k] x its group's position. Its width scales alike."""

    x: Floats  # rising
    basis: Floats  # [channel, term] of the background
    origin: Floats
    pace: Floats
    ratio: Floats  # of its area to its flux parameter
    flux: NDArray[np.int64]
    group: NDArray[np.int64]
    fluxes: int
    lower: Floats  # limits of every parameter
    upper: Floats
    sign: int  # of the lines to search for


def background_basis(runs: list[range], degree: int) -> Floats:
    """Return the background's basis. Each run of channels has a polynomial of its own."""
    from scipy.linalg import block_diag

    parts = [
        legvander(np.linspace(-1, 1, len(run)), max(degree, 0))[:, : degree + 1] for run in runs
    ]
    return np.ascontiguousarray(block_diag(*parts))


def limits(
    linear: int, groups: int, position: tuple[float, float], width: tuple[float, float]
) -> tuple[Floats, Floats]:
    lower, upper = (np.tile(pair, groups) for pair in zip(position, width, strict=True))
    return np.r_[np.full(linear, -np.inf), lower], np.r_[np.full(linear, np.inf), upper]
