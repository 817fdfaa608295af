"""Seeded pictures for this pack's sample graphs."""

import numpy as np

from aflakpy import Array, Pictures, sample
from aflakpy_nodes.patterns.balloons import balloon_model, random_figure

TARGET_AT, RIVAL_AT = (80, 70), (170, 180)  # x and y


def butterfly(seed: int) -> np.ndarray:
    """All have one outline, and differ in the markings of their seven levels."""
    from scipy import ndimage

    y, x = np.mgrid[-31:32, -31:32]
    angle = np.arctan2(y, np.abs(x))
    wings = np.hypot(x, y) < 14 + 17 * np.abs(np.sin(2 * angle)) * np.where(y > 0, 1, 0.7)
    marks = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=x.shape), 2)[
        y + 31, np.abs(x)
    ]
    return np.asarray(
        wings * (1 + np.digitize(marks, np.quantile(marks[wings], np.arange(1, 7) / 7)))
    )


def butterflies(sigma: float, seed: int = 0) -> Array:
    """The target and a rival, under Gaussian noise, rounded and clipped to 8 levels."""
    scene = np.zeros((256, 256))
    for (x, y), markings in ((TARGET_AT, 0), (RIVAL_AT, 1 + seed)):
        scene[y - 31 : y + 32, x - 31 : x + 32] = butterfly(markings)
    noise = np.random.default_rng([seed, 1]).normal(0, sigma, scene.shape)
    return Array.of(np.clip(np.rint(scene + noise), 0, 7).astype(np.float32))


@sample("butterfly")
def target() -> Array:
    return Array.of(butterfly(0).astype(np.float32))


@sample("butterflies")
def noisy_scene() -> Array:
    return butterflies(1.0)


@sample("hand")
def hand() -> Array:
    return random_figure(balloon_model(name="hand"), bend=10, noise=1)


@sample("outlines")
def outlines() -> Pictures:
    models = [
        balloon_model(name=name) for name in ("upper body", "person", "hand", "fish", "chain")
    ]
    kinds = np.repeat(["upper body", "person", "hand", "fish", "chain"], 24)
    figures = (
        random_figure(models[n // 24], bend=25, noise=0.7, seed=n) for n in range(len(kinds))
    )
    return Pictures(tuple(figure.data for figure in figures), kinds)
