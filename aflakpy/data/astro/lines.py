"""Well-known spectral lines, and wavelengths in air and in vacuum."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_C = 2.99792458e18  # Angstrom per second

_OPTICAL = {  # vacuum, Angstrom
    "Ly-alpha": 1215.67, "C IV 1549": 1549.48, "C III] 1909": 1908.73, "Mg II 2799": 2799.12,
    "[O II] 3726": 3727.09, "[O II] 3729": 3729.88, "[Ne III] 3869": 3869.86,
    "Ca K": 3934.78, "Ca H": 3969.59, "H-delta": 4102.89, "H-gamma": 4341.68,
    "[O III] 4363": 4364.44, "He II 4686": 4687.02, "H-beta": 4862.68,
    "[O III] 4959": 4960.30, "[O III] 5007": 5008.24, "Mg b": 5176.7, "He I 5876": 5877.25,
    "Na D": 5894.6, "[O I] 6300": 6302.05, "[N II] 6548": 6549.86, "H-alpha": 6564.61,
    "[N II] 6583": 6585.27, "[S II] 6716": 6718.29, "[S II] 6731": 6732.67,
    "[Ar III] 7136": 7137.76, "[S III] 9069": 9071.1, "[S III] 9531": 9533.2,
    "Pa-beta": 12821.6, "[Fe II] 1.64": 16440.0, "Pa-alpha": 18756.1, "H2 1-0 S(1)": 21218.3,
    "Br-gamma": 21661.2,
}  # fmt: skip
_RADIO = {  # GHz
    "[C II] 158": 1900.5369, "CO 3-2": 345.7959899, "HCO+ 3-2": 267.5576259, "CO 2-1": 230.538,
    "CO 1-0": 115.2712018, "13CO 1-0": 110.2013543, "C18O 1-0": 109.7821734,
    "CS 2-1": 97.9809533, "N2H+ 1-0": 93.1737637, "HCO+ 1-0": 89.1885247, "HCN 1-0": 88.6316022,
    "NH3 (1,1)": 23.6944955, "H I 21 cm": 1.420405752,
}  # fmt: skip

LINES: dict[str, float] = _OPTICAL | {name: _C / (ghz * 1e9) for name, ghz in _RADIO.items()}
"""Rest wavelengths in vacuum, in Angstrom."""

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
