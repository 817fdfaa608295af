"""Balloon fitting (Kemp and Xu): EM on a Gaussian mixture whose components are joined ellipses.

An ellipse of semi-axes a and b stands for a Gaussian of variances `spread` x (a, b)^2 / 4, which at
a spread of 1 has the same moments. Its weight in the mixture is its area.
"""

from dataclasses import replace

import numpy as np

from aflakpy import Numbers, progress
from aflakpy_nodes.patterns.figures import Figure

_LONGEST_STEP = 0.4  # in radians and in log size
_SETTLING = 0.6  # the share of the rounds by which the spread has reached 1
_POLISHED_PIXELS = 4000
_THINNEST = 0.5  # pixels


def fitted(
    start: Figure, pixels: Numbers, spreads: Numbers, usual_sizes: Numbers, prior: float
) -> Figure:
    """Fit a figure to the pixels.

    `start` has one leading axis, of poses that are all fitted at once.

    `prior` holds each ellipse to its usual size, as strongly as that share of the pixels would.
    """
    figure = start
    for done, spread in enumerate(spreads):
        progress(done, len(spreads))
        local = figure.local(pixels)
        radii = figure.radii_squared(local)
        shares = np.exp(-2 / spread * (radii - radii.min(axis=1, keepdims=True)))
        shares /= shares.sum(axis=1, keepdims=True) * len(pixels)
        figure = _improved(
            figure, local, shares, 2 / spread, usual_sizes / np.sqrt(spread), prior * spread**2
        )
    return figure


def schedule(inflation: float, rounds: int) -> Numbers:
    return np.asarray(inflation ** np.clip(1 - np.arange(rounds) / (_SETTLING * rounds), 0, 1))


def _improved(
    figure: Figure,
    local: Numbers,
    shares: Numbers,
    sharpness: float,
    usual_sizes: Numbers,
    prior: float,
) -> Figure:
    """The M-step: one step of Fisher scoring, in parameters that keep the joints."""
    (a, b), count = np.moveaxis(figure.sizes, -1, 0), shares.sum(axis=2)
    u, v = local.real, local.imag
    su, sv, suu, svv, suv = (
        2 * sharpness * (shares * term).sum(axis=2) for term in (u, v, u * u, v * v, u * v)
    )
    slopes = figure.centres_and_slopes()[1] * np.exp(-1j * figure.angles)[..., None]
    along, across = slopes.real / a[..., None], slopes.imag / b[..., None]
    gradient = -np.einsum("kl,klp->kp", su / a, along) - np.einsum("kl,klp->kp", sv / b, across)
    information = sum(
        (side * (2 * sharpness * count + prior)[..., None]).swapaxes(1, 2) @ side
        for side in (along, across)
    )
    weight = a * b / (a * b).sum(axis=1, keepdims=True)
    pull = prior * np.log(figure.sizes / usual_sizes)
    own = (
        suv * (a**-2 - b**-2),
        weight - suu / a**2 + pull[..., 0],
        weight - svv / b**2 + pull[..., 1],
    )
    stiffness = (count * (0.05 + (a / b - b / a) ** 2), count + suu / a**2, count + svv / b**2)
    gradient[:, 2:] += np.stack(own, -1).reshape(len(a), -1)
    np.einsum("kpp->kp", information)[:, 2:] += np.stack(stiffness, -1).reshape(len(a), -1) + prior
    return _stepped(figure, -np.linalg.solve(information, gradient[..., None])[..., 0])


def _stepped(figure: Figure, step: Numbers) -> Figure:
    changes = np.clip(step[..., 2:], -_LONGEST_STEP, _LONGEST_STEP).reshape(*figure.angles.shape, 3)
    # A pose that has lost its pixels would otherwise leap further each round, until it overflows.
    longest = figure.sizes.max(axis=(-2, -1))[..., None]
    move = np.clip(step[..., :2], -longest, longest)
    return replace(
        figure,
        origin=np.asarray(figure.origin + move[..., 0] + 1j * move[..., 1]),
        angles=figure.angles + changes[..., 0],
        sizes=np.maximum(figure.sizes * np.exp(changes[..., 1:]), _THINNEST),
    )


def polished(figure: Figure, shape: Numbers, rounds: int) -> Figure:
    """Our addition: Gauss-Newton steps that move the rims onto the edge of the shape.

    The mixture matches moments, so its ellipses are off wherever they overlap or meet a concavity.
    """
    step = max(1, round(np.sqrt(shape.sum() / _POLISHED_PIXELS)))
    y, x = np.mgrid[: shape.shape[0] : step, : shape.shape[1] : step].reshape(2, -1)
    points, truth, count = x + 1j * y, shape[y, x], len(figure.names)
    near = figure.radii_squared(figure.local(points)).min(axis=0) < 4
    points, truth = points[near], truth[near]
    limits = figure.sizes / 2, figure.sizes * 2  # or a hidden ellipse may become a needle
    for done, softness in enumerate(np.sqrt(shape.sum()) * np.geomspace(0.03, 0.012, rounds)):
        progress(done, rounds)
        local, (a, b) = figure.local(points), figure.sizes.T[:, :, None]
        radii = np.sqrt(figure.radii_squared(local)) + 1e-9
        normals = local.real / a**2 + 1j * local.imag / b**2
        depths = (1 - radii) * radii / (np.abs(normals) + 1e-12)
        owners = depths.argmax(axis=0)
        own = owners, np.arange(len(points))
        cover = 0.5 + 0.5 * np.tanh(depths[own] / softness)
        at, normal = local[own], normals[own] / (np.abs(normals[own]) + 1e-12)
        moves = (figure.centres_and_slopes()[1] * np.exp(-1j * figure.angles)[:, None])[owners]
        for column, move in enumerate((1j * at, at.real, 1j * at.imag)):
            moves[own[1], 2 + 3 * owners + column] += move
        slopes = (moves * normal.conj()[:, None]).real * (2 * cover * (1 - cover) / softness)[
            :, None
        ]
        matrix = slopes.T @ slopes
        matrix += np.diag(
            0.1 * np.diag(matrix) + np.r_[1e-9, 1e-9, np.full(3 * count, 0.01 * truth.sum())]
        )
        figure = _stepped(figure, np.linalg.solve(matrix, slopes.T @ (truth - cover)))
        figure = replace(figure, sizes=figure.sizes.clip(*limits))
    return figure
