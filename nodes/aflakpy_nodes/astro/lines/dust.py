"""Reddening by dust."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from numpy.polynomial.polynomial import polyval

from aflakpy import (
    LINES,
    AflakError,
    Array,
    AxesOf,
    LinearAxis,
    Range,
    Unit,
    node,
    pixelwise,
    warn,
)
from aflakpy_nodes.astro.lines.diagnostics import Significance, detected_ratio
from aflakpy_nodes.astro.lines.named_lines import rest_wavelength

Law = Literal["Cardelli", "Calzetti"]

_VALID_MICRONS = {"Cardelli": (0.125, 3.33), "Calzetti": (0.12, 2.2)}
_FROM_BALMER = "Balmer decrement, {law} law"
_BLUEST_H_ALPHA = 6540.0  # Angstrom: at 1000 km/s towards us


@node("astro.balmer_extinction", version=1, title="Balmer extinction", measures=True)
def balmer_extinction(
    h_alpha: Array,
    h_beta: Array,
    *,
    law: Law = "Cardelli",
    intrinsic: Annotated[float, Range(1, 10)] = 2.86,
    min_snr: Significance = 3.0,
) -> Annotated[Array, AxesOf("h_alpha", "h_beta")]:
    """Find the colour excess E(B-V) from the ratio of H-alpha to H-beta.

    Parameters
    ----------
    h_alpha, h_beta
        Maps of flux, free of stellar absorption as those of Fit lines are.
    law
        Cardelli et al. (1989) with R_V = 3.1, or Calzetti et al. (2000) with R_V = 4.05.
    intrinsic
        The ratio without dust: 2.86 for H II regions, about 3.1 for active nuclei.
    min_snr
        The signal to noise that each line must have, if it carries an error.

    Returns
    -------
    result
        E(B-V) in magnitudes. Noise can make it negative.
    """
    gain = _excess_per_dex(law)
    excess = pixelwise(
        lambda ratio: gain * (ratio - np.log10(intrinsic)),
        detected_ratio(h_alpha, h_beta, min_snr, log=True, is_interim=True),
        variance=lambda _, variances: gain**2 * variances[0],
        unit=u.mag,
    )
    return excess.labelled("E(B-V)").with_card("CALIBREF", _FROM_BALMER.format(law=law))


def _excess_per_dex(law: str) -> Any:
    return 2.5 / (curve(law, LINES["H-beta"]) - curve(law, LINES["H-alpha"]))


@node("astro.deredden", version=3)
def deredden(
    data: Array,
    excess: Annotated[Array | float | u.Quantity, Unit("mag")],
    *,
    line: str = "",
    law: Law = "Cardelli",
) -> Annotated[Array, AxesOf("data", "excess")]:
    """Undo the dimming by dust.

    An excess from Balmer extinction holds the noise of H-alpha and H-beta, and their errors allow
    for that. Any other counts as independent of the data.

    Parameters
    ----------
    data
        A map of a line's flux, a stack of such maps, or spectra in the frame of the dust.
    excess
        E(B-V), as a map or a number. A negative one counts as zero.
    line
        For a map, its line or its rest wavelength. Those from Fit lines know theirs.
    law
        Cardelli et al. (1989) with R_V = 3.1, or Calzetti et al. (2000) with R_V = 4.05.

    Returns
    -------
    result
        The data as they would be without dust.
    """
    if axis := data.spectral:
        k = Array.of(curve(law, axis.convert(axis.centres, axis.unit, u.Angstrom)), axes=(axis,))
    elif data.ndim and isinstance(planes := data.axes[0], LinearAxis) and planes.wavelengths:
        k = Array.of(curve(law, planes.wavelengths), axes=(planes,))
    else:
        k = Array.of(curve(law, _wavelength_of(data, line)))

    def gain(excess: Any, k: Any) -> Any:
        return 10 ** (0.4 * k * np.maximum(excess, 0))

    def variance(values: Any, variances: Any) -> Any:
        flux, excess, k = values
        slope = 0.4 * np.log(10) * k
        total = variances[0] + variances[1] * (slope * flux) ** 2
        if is_from_data:
            total = total + 2 * slope * _covariance_times_flux(law, k, flux, variances)
        return gain(excess, k) ** 2 * total

    colour = excess if isinstance(excess, Array) else Array.of(excess)
    if colour.unit.is_equivalent(u.mag):
        colour = colour.to(u.mag)
    is_from_data = (
        colour.card("CALIBREF") == _FROM_BALMER.format(law=law)
        and colour.has_variance
        and not data.spectral
        and colour.shape == data.shape[k.ndim :]
        and (colour.noise.shares_with(data.noise) or not data.noise.origins)
    )
    result = pixelwise(lambda flux, *rest: flux * gain(*rest), data, colour, k, variance=variance)
    if is_from_data and not k.ndim and set(data.noise.origins) <= set(colour.noise.origins):
        return replace(result, noise=colour.noise)  # which has the data's, pixel for pixel
    return result


def _covariance_times_flux(law: str, k: Any, flux: Any, variances: Any) -> Any:
    """That of a Balmer line with the excess, unless this is too smooth to hold the line's noise."""
    alpha, beta = (np.isclose(k, curve(law, LINES[name]), 1e-3) for name in ("H-alpha", "H-beta"))
    slope = (1.0 * alpha - beta) * _excess_per_dex(law) / np.log(10)
    holds_it = variances[1] * flux**2 >= 0.999 * slope**2 * variances[0]
    return holds_it * slope * variances[0]


def _wavelength_of(data: Array, line: str) -> float:
    if line.strip():
        return rest_wavelength(line)
    if isinstance(known := data.card("RESTW"), float):
        return known
    if data.ndim > 2:
        raise AflakError('The planes of this stack do not say which lines they are. Set "line".')
    if (band := data.lost_axis) and band.rest_frequency:
        return float((band.rest_frequency * u.Hz).to_value(u.Angstrom, u.spectral()))
    if band and band.unit.is_equivalent(u.m):
        seen = float(band.centres[0] * band.unit.to(u.Angstrom))
        if seen < _BLUEST_H_ALPHA:
            raise AflakError(f'This map, at {seen:.0f} Angstrom, names no line. Set "line".')
    warn('This map does not say which line it is, so H-alpha is assumed. Set "line" if not.')
    return LINES["H-alpha"]


def curve(law: str, angstrom: Any) -> Any:
    """Return the extinction in magnitudes for each magnitude of E(B-V)."""
    microns, (low, high) = np.asarray(angstrom) / 1e4, _VALID_MICRONS[law]
    if microns.min() < low or microns.max() > high:
        raise AflakError(f"The {law} law holds only from {low} to {high} um.")
    x = 1 / microns
    if law == "Calzetti":
        return 4.05 + 2.659 * np.where(
            microns < 0.63, polyval(x, (-2.156, 1.509, -0.198, 0.011)), 1.040 * x - 1.857
        )
    y, far = x - 1.82, np.maximum(x - 5.9, 0)
    infrared = (3.1 * 0.574 - 0.527) * x**1.61
    a = polyval(y, (1, 0.17699, -0.50447, -0.02427, 0.72085, 0.01979, -0.77530, 0.32999))
    b = polyval(y, (0, 1.41338, 2.28305, 1.07233, -5.38434, -0.62251, 5.30260, -2.09002))
    uv_a = (
        1.752 - 0.316 * x - 0.104 / ((x - 4.67) ** 2 + 0.341) - 0.04473 * far**2 - 0.009779 * far**3
    )
    uv_b = (
        -3.090 + 1.825 * x + 1.206 / ((x - 4.62) ** 2 + 0.263) + 0.2130 * far**2 + 0.1207 * far**3
    )
    return np.select([x < 1.1, x < 3.3], [infrared, 3.1 * a + b], 3.1 * uv_a + uv_b)
