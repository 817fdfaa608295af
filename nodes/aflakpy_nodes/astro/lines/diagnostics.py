"""Ratios of lines, and what they say of the gas."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    Array,
    Axes,
    AxesOf,
    Range,
    matched,
    node,
    pixelwise,
    scene,
    valid_pairs,
    value_type,
)

Significance = Annotated[float, Range(min=0)]

Fluxes = Annotated[Array, Axes(0, most=2)]

STAR_FORMING, COMPOSITE, SEYFERT, LINER = 1, 2, 3, 4
_NAMES = {
    STAR_FORMING: "Star formation",
    COMPOSITE: "Composite",
    SEYFERT: "Seyfert",
    LINER: "LINER",
}


@value_type("astro.BptDiagram")
@dataclass(frozen=True, eq=False)
class BptDiagram:
    x: NDArray[np.floating[Any]]
    y: NDArray[np.floating[Any]]
    pixels: NDArray[np.integer[Any]]  # (x, y) of each point

    def scene(self, view: scene.View) -> scene.Scene:
        pure = np.linspace(-1.28, -0.18, 60)
        extreme = np.linspace(-1.6, 0.2, 60)
        fork = np.array([-0.184, 0.6])
        curves = {
            "Kauffmann": (pure, _kauffmann),
            "Kewley": (extreme, _kewley),
            "Schawinski": (fork, _schawinski),
        }
        lines = (
            scene.Shapes((np.column_stack([x, f(x)]),), name) for name, (x, f) in curves.items()
        )
        axes = scene.SceneAxis("log [N II] / H-alpha"), scene.SceneAxis("log [O III] / H-beta")
        return scene.Scene((scene.Points(self.x, self.y, self.pixels), *lines), *axes)


class Bpt(NamedTuple):
    classes: Annotated[Array, AxesOf("h_alpha", "nii", "oiii", "h_beta")]
    diagram: BptDiagram


@node("astro.line_ratio", version=2, measures=True)
def line_ratio(
    top: Array, bottom: Array, *, min_snr: Significance = 3.0, log: bool = False
) -> Annotated[Array, AxesOf("top", "bottom")]:
    """Divide one line's flux by another's, where both are detected.

    Parameters
    ----------
    top, bottom
        Maps of flux, with one beam. Integrals in Jy um are compared as powers.
    min_snr
        The signal to noise that each must have, if it carries an error.
    log
        Whether to give the logarithm to base 10.

    Returns
    -------
    result
        The ratio; NaN where either flux is too weak, or not positive.
    """
    result = detected_ratio(top, bottom, min_snr, log=log, is_interim=False)
    return result.labelled("Log ratio" if log else "Ratio")


def detected_ratio(
    top: Array, bottom: Array, min_snr: float, *, log: bool, is_interim: bool
) -> Array:
    def ratio(a: Any, b: Any) -> Any:
        return np.log10(a / b) if log else a / b

    def variance(fluxes: Any, variances: Any) -> Any:
        relative = variances[0] / fluxes[0] ** 2 + variances[1] / fluxes[1] ** 2
        return relative * (np.log10(np.e) if log else fluxes[0] / fluxes[1]) ** 2

    fluxes = detected(top, min_snr), detected(matched(bottom, top), min_snr)
    return pixelwise(ratio, *fluxes, variance=variance, unit=u.one, is_interim=is_interim)


@node("astro.bpt", version=1, title="BPT classes", measures=True)
def bpt(
    nii: Fluxes, h_alpha: Fluxes, oiii: Fluxes, h_beta: Fluxes, *, min_snr: Significance = 3.0
) -> Bpt:
    """Classify what ionises the gas, by the diagram of Baldwin, Phillips and Terlevich (1981).

    The borders are those of Kauffmann et al. (2003), Kewley et al. (2001) and Schawinski et al.
    (2007).

    Parameters
    ----------
    nii, h_alpha, oiii, h_beta
        The fluxes of [N II] 6583, H-alpha, [O III] 5007 and H-beta, as maps or single values.
    min_snr
        The signal to noise that all four must have, where they carry errors.

    Returns
    -------
    classes
        1 for star formation, 2 for composite, 3 for Seyfert and 4 for LINER; otherwise NaN.
    diagram
        The pixels on the diagram. A lasso around some makes a region.
    """

    def classify(x: Any, y: Any) -> Any:
        below = [(x < 0.05) & (y < _kauffmann(x)) & (y < _kewley(x)), (x < 0.47) & (y < _kewley(x))]
        classes = np.select([*below, y > _schawinski(x)], [STAR_FORMING, COMPOSITE, SEYFERT], LINER)
        return np.where(np.isnan(x + y), np.nan, classes)

    x, y = (
        line_ratio(*pair, min_snr=min_snr, log=True) for pair in ((nii, h_alpha), (oiii, h_beta))
    )
    classes = pixelwise(classify, x, y).labelled("BPT class").as_classes(_NAMES)
    return Bpt(classes, BptDiagram(*valid_pairs(x, y)))


def detected(flux: Array, min_snr: float) -> Array:
    def values(index: Any) -> Any:
        pixels, variance = flux.read_both(index) if min_snr else (flux.read(index), None)
        least = 0 if variance is None else min_snr * np.sqrt(variance)
        return np.where((pixels > 0) & (pixels >= least), pixels, np.nan)

    return flux.computed(values, flux.read_variance if flux.has_variance else None, is_interim=True)


def _kauffmann(x: Any) -> Any:
    return 0.61 / (x - 0.05) + 1.3


def _kewley(x: Any) -> Any:
    return 0.61 / (x - 0.47) + 1.19


def _schawinski(x: Any) -> Any:
    return 1.05 * x + 0.45
