"""Linear maps that are fitted to features: scaling, PCA and ICA."""

from dataclasses import dataclass

import numpy as np

from aflakpy import Floats, quietly, value_type


@value_type("ml.Projection")
@dataclass(frozen=True, eq=False)
class Projection:
    columns: tuple[str, ...]
    name: str
    mean: Floats
    matrix: Floats  # [feature, component]

    def __repr__(self) -> str:
        return f"{len(self.columns)} features to {self.matrix.shape[1]} ({self.name})"


def fitted(features: Floats, method: str, components: int, seed: int) -> tuple[Floats, Floats]:
    """Return a mean to subtract and a matrix to multiply by, which standardise the features too."""
    from sklearn.decomposition import PCA, FastICA

    mean, spread = features.mean(axis=0), features.std(axis=0)
    scale = 1 / np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)
    standard = (features - mean) * scale
    count = min(components, int(np.linalg.matrix_rank(standard)))
    if method == "none" or not count:
        return mean, np.diag(scale)
    with quietly():  # an ICA that has not converged is still a whitening
        model = (
            PCA(count, svd_solver="full")
            if method == "pca"
            else FastICA(count, random_state=seed, tol=1e-3)
        )
        return mean, scale[:, None] * model.fit(standard).components_.T
