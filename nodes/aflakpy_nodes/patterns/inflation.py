"""Balloon fitting (Kemp and Xu): EM on a Gaussian mixture whose components are joined ellipses.

An ellipse of semi-axes a and b stands for a Gaussian of variances `spread` x (a, b)^2 / 4, which at
a spread of 1 has the same moments. Its weight in the mixture is its area.
"""

from dataclasses import replace

import numpy as np

from aflakpy import progress
from aflakpy_nodes.patterns.figures import Figure, Numbers

_LONGEST_STEP = 0.4  # in radians and in log size
_SETTLING = 0.6  # the share of the rounds by which the spread has reached 1
_THINNEST = 0.5  # pixels


def fitted(
    start: Figure, pixels: Numbers, spreads: Numbers, usual_sizes: Numbers, prior: float
) -> Figure:
    """`start` has one leading axis, of poses that are all fitted at once.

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
    step = -np.linalg.solve(information, gradient[..., None])[..., 0]
    changes = np.clip(step[:, 2:], -_LONGEST_STEP, _LONGEST_STEP).reshape(*a.shape, 3)
    return replace(
        figure,
        origin=figure.origin + step[:, 0] + 1j * step[:, 1],
        angles=figure.angles + changes[..., 0],
        sizes=np.maximum(figure.sizes * np.exp(changes[..., 1:]), _THINNEST),
    )
