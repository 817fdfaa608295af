"""The abundance of oxygen from strong lines."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import astropy.units as u
import numpy as np
from numpy.polynomial import Polynomial

from aflakpy import AflakError, Array, AxesOf, matched, node, pixelwise, warn
from aflakpy_nodes.astro.lines.diagnostics import (
    STAR_FORMING,
    Fluxes,
    Significance,
    bpt,
    detected,
)

Name = Literal[
    "O3N2 (Marino et al. 2013)",
    "N2 (Marino et al. 2013)",
    "O3N2 (Pettini and Pagel 2004)",
    "N2 (Pettini and Pagel 2004)",
    "O3N2 (Curti et al. 2017)",
    "N2 (Curti et al. 2017)",
    "N2S2 (Dopita et al. 2016)",
]

_N2 = {"nii": 1.0, "h_alpha": -1.0}
_O3N2 = {"nii": -1.0, "h_alpha": 1.0, "oiii": 1.0, "h_beta": -1.0}
_N2S2 = {"nii": 1.264, "h_alpha": -0.264, "sii": -1.0}
_STEP = 1e-4  # in the index, for a slope


class Calibration(NamedTuple):
    """Its index is the logarithm of the product of the fluxes, each to its power."""

    powers: dict[str, float]
    abundance: Callable[[Any], Any]
    lowest: float
    highest: float


def _inverted(powers: dict[str, float], *coefficients: float) -> Calibration:
    """Curti et al. give the index as a polynomial in the abundance less the Sun's."""
    abundances = np.linspace(7.65, 8.85, 1201)
    indices = Polynomial(coefficients)(abundances - 8.69)
    order = np.argsort(indices)
    indices, abundances = indices[order], abundances[order]
    return Calibration(powers, lambda x: np.interp(x, indices, abundances), indices[0], indices[-1])


_CALIBRATIONS: dict[Name, Calibration] = {
    "O3N2 (Marino et al. 2013)": Calibration(_O3N2, lambda x: 8.533 - 0.214 * x, -1.1, 1.7),
    "N2 (Marino et al. 2013)": Calibration(_N2, lambda x: 8.743 + 0.462 * x, -1.6, -0.2),
    "O3N2 (Pettini and Pagel 2004)": Calibration(_O3N2, lambda x: 8.73 - 0.32 * x, -1, 1.9),
    "N2 (Pettini and Pagel 2004)": Calibration(
        _N2, lambda x: 9.37 + 2.03 * x + 1.26 * x**2 + 0.32 * x**3, -2.5, -0.3
    ),
    "O3N2 (Curti et al. 2017)": _inverted(_O3N2, 0.281, -4.765, -2.268),
    "N2 (Curti et al. 2017)": _inverted(_N2, -0.489, 1.513, -2.554, -5.293, -2.867),
    "N2S2 (Dopita et al. 2016)": Calibration(
        _N2S2, lambda y: 8.77 + y + 0.45 * (y + 0.3) ** 5, -1.1, 0.5
    ),
}


@node("astro.metallicity", version=1, measures=True)
def metallicity(
    nii: Fluxes,
    h_alpha: Fluxes,
    oiii: Fluxes | None = None,
    h_beta: Fluxes | None = None,
    sii: Fluxes | None = None,
    *,
    calibration: Name = "O3N2 (Marino et al. 2013)",
    min_snr: Significance = 3.0,
    star_forming_only: bool = True,
) -> Annotated[Array, AxesOf("nii", "h_alpha", "oiii", "h_beta", "sii")]:
    """Find the gas's abundance of oxygen, 12 + log(O/H), from ratios of strong lines.

    The lines of each ratio are close, so dust hardly matters. Calibrations differ from each other
    by far more than the errors, which are those of the fluxes alone. The calibrations are those of
    Marino et al. (2013), Pettini and Pagel (2004), Curti et al. (2017) and Dopita et al. (2016).

    Parameters
    ----------
    nii, h_alpha
        The fluxes of [N II] 6583 and H-alpha, as maps or single values.
    oiii, h_beta
        Those of [O III] 5007 and H-beta, for O3N2.
    sii
        The sum of [S II] 6716 and 6731, for N2S2.
    calibration
        The ratio, and whose calibration of it to use.
    min_snr
        The signal to noise that each line must have, if it carries an error.
    star_forming_only
        Whether to blank what BPT classes gives to another source, if it has its four lines.

    Returns
    -------
    result
        Named for its calibration, and blank outside the range in which that holds.
    """
    powers, abundance, lowest, highest = _CALIBRATIONS[calibration]
    given = {"nii": nii, "h_alpha": h_alpha, "oiii": oiii, "h_beta": h_beta, "sii": sii}
    lines = {name: flux for name, flux in given.items() if flux is not None}
    if missing := [f'"{name}"' for name in powers if name not in lines]:
        raise AflakError(f"{calibration} needs {' and '.join(missing)}. N2 needs no more lines.")
    inputs = [detected(matched(lines[name], nii), min_snr) for name in powers]
    if star_forming_only and oiii is not None and h_beta is not None:
        inputs.append(bpt(nii, h_alpha, oiii, h_beta, min_snr=min_snr).classes)

    def index(values: Any) -> Any:
        pairs = zip(powers.values(), values, strict=False)
        found = sum(power * np.log10(flux, dtype=np.float64) for power, flux in pairs)
        is_valid = (found >= lowest) & (found <= highest)
        for classes in values[len(powers) :]:
            is_valid = is_valid & ~(classes > STAR_FORMING)
        return np.where(is_valid, found, np.nan)

    def variance(values: Any, variances: Any) -> Any:
        terms = zip(powers.values(), values, variances, strict=False)
        relative = sum(spread * (power / flux) ** 2 for power, flux, spread in terms)
        x = index(values)
        slope = (abundance(x + _STEP) - abundance(x - _STEP)) / (2 * _STEP)
        return relative * (slope / np.log(10)) ** 2

    result = pixelwise(lambda *x: abundance(index(x)), *inputs, variance=variance, unit=u.one)
    if not np.isfinite(result.data).any():
        warn(f"Nothing is detected, star-forming and within the range of {calibration}.")
    return result.labelled(f"12 + log(O/H), {calibration}").with_card("CALIBREF", calibration)
