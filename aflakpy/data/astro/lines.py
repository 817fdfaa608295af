"""Well-known spectral lines, and wavelengths in air and in vacuum."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_C = 2.99792458e18  # Angstrom per second

_OPTICAL = {  # vacuum, Angstrom
    "Ly-alpha": 1215.67, "N V 1240": 1240.81, "Si IV 1400": 1399.8, "C IV 1549": 1549.48,
    "He II 1640": 1640.42, "C III] 1909": 1908.73, "Mg II 2799": 2799.12,
    "[O II] 3726": 3727.09, "[O II] 3729": 3729.88, "[Ne III] 3869": 3869.86,
    "Ca K": 3934.78, "Ca H": 3969.59, "H-delta": 4102.89, "H-gamma": 4341.68,
    "[O III] 4363": 4364.44, "He II 4686": 4687.02, "H-beta": 4862.68,
    "[O III] 4959": 4960.30, "[O III] 5007": 5008.24, "Mg b": 5176.7, "[N II] 5755": 5756.19,
    "He I 5876": 5877.25, "Na D": 5894.6, "[O I] 6300": 6302.05, "[S III] 6312": 6313.81,
    "[O I] 6364": 6365.54, "[N II] 6548": 6549.86, "H-alpha": 6564.61, "[N II] 6583": 6585.27,
    "He I 6678": 6680.0, "[S II] 6716": 6718.29, "[S II] 6731": 6732.67,
    "[Ar III] 7136": 7137.76, "[S III] 9069": 9071.1, "[S III] 9531": 9533.2,
}  # fmt: skip
_INFRARED = {  # vacuum, microns
    "Pa-delta": 1.005213, "He I 1.083": 1.08333, "Pa-gamma": 1.094109, "[Fe II] 1.26": 1.25702,
    "Pa-beta": 1.28216, "[Fe II] 1.64": 1.644, "Pa-alpha": 1.87561, "Br-delta": 1.94509,
    "H2 1-0 S(3)": 1.95756, "[Si VI] 1.96": 1.9634, "H2 1-0 S(2)": 2.03376, "He I 2.06": 2.05869,
    "H2 1-0 S(1)": 2.12183, "Br-gamma": 2.16612, "H2 1-0 S(0)": 2.22329, "H2 2-1 S(1)": 2.24772,
    "H2 1-0 Q(1)": 2.40659, "H2 1-0 Q(3)": 2.42373, "Br-beta": 2.62587, "Br-alpha": 4.05226,
    "H2 0-0 S(5)": 6.90952, "[Ar II] 6.99": 6.98527, "Pf-alpha": 7.45986, "[Ar III] 8.99": 8.99138,
    "H2 0-0 S(3)": 9.66491, "[S IV] 10.5": 10.5105, "H2 0-0 S(2)": 12.2786,
    "[Ne II] 12.8": 12.81355, "[Ne V] 14.3": 14.3217, "[Ne III] 15.6": 15.5551,
    "H2 0-0 S(1)": 17.0348, "[S III] 18.7": 18.713, "[O IV] 25.9": 25.8903, "[O III] 52": 51.8145,
    "[O I] 63": 63.1837, "[O III] 88": 88.3564, "[N II] 122": 121.8976,
}  # fmt: skip
_RADIO = {  # GHz
    "[C II] 158": 1900.5369, "[N II] 205": 1461.1314, "[C I] 2-1": 809.34197,
    "CO 7-6": 806.651806, "CO 6-5": 691.4730763, "CO 5-4": 576.2679305, "[C I] 1-0": 492.160651,
    "CO 4-3": 461.0407682, "HCO+ 4-3": 356.734223, "HCN 4-3": 354.5054779, "CO 3-2": 345.7959899,
    "13CO 3-2": 330.5879653, "C18O 3-2": 329.3305525, "HCO+ 3-2": 267.5576259,
    "HCN 3-2": 265.8864343, "CS 5-4": 244.9355565, "H30-alpha": 231.900928, "CO 2-1": 230.538,
    "13CO 2-1": 220.3986842, "C18O 2-1": 219.5603541, "SiO 5-4": 217.104919,
    "CO 1-0": 115.2712018, "13CO 1-0": 110.2013543, "C18O 1-0": 109.7821734,
    "CS 2-1": 97.9809533, "N2H+ 1-0": 93.1737637, "HNC 1-0": 90.663568, "HCO+ 1-0": 89.1885247,
    "HCN 1-0": 88.6316022, "SiO 2-1": 86.846985, "NH3 (2,2)": 23.7226333, "NH3 (1,1)": 23.6944955,
    "H2O 22 GHz": 22.23508, "CH3OH 6.7 GHz": 6.6685192, "OH 1667": 1.667359, "OH 1665": 1.6654018,
    "H I 21 cm": 1.420405752,
}  # fmt: skip

LINES: dict[str, float] = (
    _OPTICAL
    | {name: round(microns * 1e4, 2) for name, microns in _INFRARED.items()}
    | {name: _C / (ghz * 1e9) for name, ghz in _RADIO.items()}
)
"""Rest wavelengths in vacuum, in Angstrom."""

STRONG_LINES = (
    "Ly-alpha", "C IV 1549", "C III] 1909", "Mg II 2799", "[O II] 3729", "H-beta", "[O III] 5007",
    "H-alpha", "[N II] 6583", "[S II] 6716", "Pa-beta", "Pa-alpha", "H2 1-0 S(1)", "Br-gamma",
    "Br-alpha", "[Ne II] 12.8", "[O III] 88", "[C II] 158", "CO 4-3", "CO 3-2", "CO 2-1", "CO 1-0",
    "13CO 1-0", "HCN 1-0", "H I 21 cm",
)  # fmt: skip

_OPAQUE_BELOW = 2000.0  # Angstrom; by convention, shorter wavelengths are never given in air


def vacuum_to_air(angstrom: ArrayLike) -> NDArray[np.float64]:
    """Convert wavelengths in Angstrom from vacuum to standard air."""
    vacuum = np.asarray(angstrom, dtype=np.float64)
    return vacuum / _refractive_index(vacuum)


def air_to_vacuum(angstrom: ArrayLike) -> NDArray[np.float64]:
    """Convert wavelengths in Angstrom from standard air to vacuum."""
    air = vacuum = np.asarray(angstrom, dtype=np.float64)
    for _ in range(3):  # each pass gains five digits
        vacuum = air * _refractive_index(vacuum)
    return vacuum


def _refractive_index(vacuum: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of standard air, by the IAU's formula (Morton 2000)."""
    squared = (1e4 / np.maximum(vacuum, _OPAQUE_BELOW)) ** 2
    index = 1 + 8.34254e-5 + 2.406147e-2 / (130 - squared) + 1.5998e-4 / (38.9 - squared)
    return np.where(vacuum < _OPAQUE_BELOW, 1.0, index)
