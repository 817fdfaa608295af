"""Real spectra, and the experiments on them that the tests and the benchmarks share."""

import astropy.units as u
import numpy as np

from aflakpy import Array, LinearAxis, Region, Shape, SpectralAxis
from aflakpy_nodes import tissue
from tests.support.outside import shared


def columns(nanometres, spectra):
    axis = SpectralAxis.from_centres(np.asarray(nanometres, float), u.nm, "WAVE")
    return Array.of(spectra, axes=(axis, LinearAxis()))


def skin_error(kind, noise=0.001):
    """The NRMSE of Wiener estimation on the NIST subjects, each fifth of them left out in turn."""
    with np.load(shared("data/spectral/nist_skin.npz")) as data:
        nanometres, spectra = data["wavelength_nm"], data["mean"].T
    camera, errors = tissue.camera(kind=kind), []
    for fold in range(5):
        is_test = np.arange(spectra.shape[1]) % 5 == fold
        truth, known = (
            columns(nanometres, spectra[:, is_test]),
            columns(nanometres, spectra[:, ~is_test]),
        )
        seen = tissue.photograph(truth, camera, noise=noise, seed=fold)
        errors.append(tissue.nrmse(tissue.wiener(seen, camera, known, noise=noise), truth))
    return np.mean(errors)


def jasper_features(material, step):
    """Patches inside the ninths of the scene, positive where that material is the commonest."""
    with np.load(shared("data/spectral/jasper_ridge.npz")) as data:
        cube, commonest = (
            Array.of(np.moveaxis(data["cube"], 2, 0)),
            data["abundance"].argmax(axis=2),
        )
    along = [start + n for start in (0, 34, 67) for n in range(5, 29, step)]
    regions = (
        Region(
            tuple(
                Shape("point", (x, y))
                for y in along
                for x in along
                if (commonest[y, x] == material) == side
            )
        )
        for side in (False, True)
    )
    return tissue.features(cube, tissue.grow_patches(cube, *regions, radius=2))
