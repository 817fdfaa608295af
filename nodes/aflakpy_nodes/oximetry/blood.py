"""The optics and the chemistry of haemoglobin."""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from aflakpy import AflakError, Array, Axes, LinearAxis, Range, Unit, node
from aflakpy_nodes.oximetry.signals import Signals

# Of oxy- and deoxyhaemoglobin, per cm and mol/l, by nm. From Scott Prahl's compilation of the data
# of W. B. Gratzer and N. Kollias, omlc.org/spectra/hemoglobin.
EXTINCTION = {
    640: (442.0, 4345.2),
    660: (319.6, 3226.56),
    900: (1198.0, 761.84),
    940: (1214.0, 693.44),
    980: (1128.0, 359.656),
}
_HILL = 2.7


class Haemoglobin(NamedTuple):
    oxy: Annotated[Array, Axes(1, spectral=False)]
    deoxy: Annotated[Array, Axes(1, spectral=False)]
    saturation: float


@node("oximetry.lambert_beer", version=1, title="Lambert-Beer")
def lambert_beer(
    signals: Signals,
    ratio: float,
    *,
    red: Annotated[Literal[640, 660], Unit("nm")] = 660,
    infrared: Annotated[Literal[900, 940, 980], Unit("nm")] = 940,
) -> Haemoglobin:
    """Work out the changes in the two haemoglobins, with Prahl's extinction coefficients.

    This ignores scattering, which makes the paths of the two colours differ, so its saturation is
    uncalibrated. The lasers of Nagao et al. are at 640 and 980 nm.

    Parameters
    ----------
    signals
        From Filter light.
    ratio
        R, from Oximeter reading, which gives none for a bad signal.
    red, infrared
        The wavelengths, in nm.

    Returns
    -------
    oxy, deoxy
        The change in concentration, times the path.
    saturation
        Oxyhaemoglobin's share of the pulsing blood, in per cent.
    """
    if "ir" not in signals.colours:
        raise AflakError("This needs red and infrared light, and the recording is a camera's.")
    inverse = np.linalg.inv([EXTINCTION[red], EXTINCTION[infrared]])
    axes = (LinearAxis("Time", "s", 0, 1 / signals.rate),)
    changes = 1e6 * inverse @ -np.log10(signals.smooth / signals.dc)
    oxy, deoxy = (
        Array.of(c, axes=axes, unit="umol cm / l").labelled(n)
        for c, n in zip(changes, ("HbO2", "Hb"), strict=True)
    )
    pulsing = inverse @ (ratio, 1)
    return Haemoglobin(oxy, deoxy, float(np.clip(100 * pulsing[0] / pulsing.sum(), 0, 100)))


@node("oximetry.dissociation_curve", version=1)
def dissociation_curve(
    *, p50: Annotated[float, Range(1, 100), Unit("mmHg")] = 26.8
) -> Annotated[Array, Axes(1, spectral=False)]:
    """Give the saturation at each pressure of oxygen, by Hill's equation (1910) with n = 2.7.

    Parameters
    ----------
    p50
        The pressure at half saturation, in mmHg. Acid and heat raise it.

    Returns
    -------
    result
        In per cent, from 0 to 120 mmHg.
    """
    odds = (np.arange(121.0) / p50) ** _HILL
    return Array.of(
        100 * odds / (1 + odds), axes=(LinearAxis("Oxygen pressure", "mmHg"),), unit="%"
    ).labelled("Saturation")
