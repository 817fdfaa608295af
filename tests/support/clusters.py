import numpy as np

from aflakpy import Table


def clusters(count, spread, seed):
    """Eight Gaussian classes in six dimensions. Their centres are the same for every seed."""
    random, centres = np.random.default_rng(seed), np.random.default_rng(99).random((8, 6))
    labels = random.integers(8, size=count)
    points = random.normal(centres[labels], spread)
    return Table({"label": labels} | {f"x{n}": column for n, column in enumerate(points.T)})
