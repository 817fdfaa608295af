"""An array's coordinates and description as FITS cards, for files and for astropy."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray

from aflakpy.data.astro.beam import Beam
from aflakpy.data.astro.cards import Cards, as_ascii
from aflakpy.data.astro.lookups import lookup_cards, lookup_hdus
from aflakpy.data.astro.sky import Sky, SkyAxis, parsed_wcs
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.axes import Axis, LinearAxis
from aflakpy.data.units import is_known_unit, parse_unit, unit_to_text
from aflakpy.runtime.context import warn

# What is still true of a result. The rest of an input's header describes other pixels.
_CARRIED = (
    "BTYPE", "OBJECT", "TELESCOP", "INSTRUME", "DATE-OBS", "MJD-OBS", "TIMESYS", "EXPTIME",
    "FILTER", "FREQ", "OBSGEO-X", "OBSGEO-Y", "OBSGEO-Z", "RESPOWER", "PLANE", "RESTW", "Z_ZERO",
    "STOKES", "STARSOUT", "CALIBREF", "IMF", "DISTFROM",
)  # fmt: skip
_DATE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?)?|\d\d/\d\d/\d\d")
WCS_TABLE = "WCS-TAB"
_TOLERANCE = 1e-7  # of a channel, for an axis to count as linear or logarithmic


def described(header: Iterable[tuple[str, Any, str]], beam: Beam | None) -> Cards:
    cards = {key: as_ascii(value) for key, value, _ in header if key in _CARRIED}
    if date := str(cards.pop("DATE-OBS", "")):
        standard = date.strip().replace(" ", "T").removesuffix("Z")
        cards |= {"DATE-OBS": standard} if _DATE.fullmatch(standard) else {"OBSDATE": date}
    return cards | ({"BMAJ": beam.major, "BMIN": beam.minor, "BPA": beam.angle} if beam else {})


def wcs_of(axes: tuple[Axis, ...], sky: Sky | None) -> Any:
    """Return astropy's WCS, or None for bare pixels."""
    if sky and len(axes) > 2 and (sky.lookups or "A_ORDER" in sky.cards):
        warn("The sky's distortion is left out, since astropy takes this kind only for two axes.")
        sky = sky.undistorted()
    cards, tabulated = wcs_cards(axes, sky)
    hdus = lookup_hdus(sky.lookups if sky else ())
    if tabulated:
        count, unit = len(tabulated.centres), unit_to_text(tabulated.unit)
        centres = tabulated.centres.reshape(1, count, 1)
        column = fits.Column("COORDS", f"{count}D", unit, dim=f"(1,{count})", array=centres)
        hdus.append(fits.BinTableHDU.from_columns([column], name=WCS_TABLE))
    return parsed_wcs(cards, hdus) if cards else None


def wcs_cards(axes: tuple[Axis, ...], sky: Sky | None) -> tuple[Cards, SpectralAxis | None]:
    """Return the cards, and the spectral axis if only a table can describe it."""
    cards: Cards = {}
    table = None
    for n, axis in enumerate(reversed(axes), 1):
        if isinstance(axis, SpectralAxis):
            cards |= _spectral_cards(n, axis)
            table = axis if f"PS{n}_0" in cards else None
        elif isinstance(axis, LinearAxis):
            cards |= _axis_cards(n, axis.name, axis.unit, axis.first, axis.step)
            if n == len(axes) and len(axis.labels) < 1000:
                cards |= {f"PLANE{k}": as_ascii(name) for k, name in enumerate(axis.labels, 1)}
                cards |= {f"RESTW{k}": wave for k, wave in enumerate(axis.wavelengths, 1)}
        elif sky is None:
            cards |= _offset_cards(n, axis)
        elif n == 1:
            cards |= _sky_cards(sky)
    if all(axis == LinearAxis() for axis in axes):
        return {}, None
    if sky and sky.is_distorted:
        cards = _beside_distortion(cards, len(axes))
    return {"WCSAXES": len(axes)} | cards, table


def _axis_cards(n: int, name: str, unit: str, first: float, step: float) -> Cards:
    cards: Cards = {f"CTYPE{n}": as_ascii(name), f"CRPIX{n}": 1.0}
    cards |= {f"CRVAL{n}": float(first), f"CDELT{n}": float(step)}
    if not unit.isascii() and is_known_unit(unit):
        unit = unit_to_text(parse_unit(unit))
    return cards | ({f"CUNIT{n}": as_ascii(unit)} if unit else {})


def _sky_cards(sky: Sky) -> Cards:
    """Use PC and CDELT like the other axes, since the standard forbids mixing them with CD.

    A distortion's polynomial depends on how the matrix is written, so there it stays as it is.
    """
    if sky.is_distorted:
        return {**sky.cards, **lookup_cards(sky.lookups)}
    matrix = sky.matrix
    scales = np.hypot(*matrix.T) * np.where(np.diag(matrix) < 0, -1, 1)
    cards = {key: value for key, value in sky.cards.items() if not key.startswith("CD")}
    cards |= {"CDELT1": float(scales[0]), "CDELT2": float(scales[1])}
    if matrix[0, 1] or matrix[1, 0]:
        cards |= {
            f"PC{i + 1}_{j + 1}": float(matrix[i, j] / scales[i]) for i, j in np.ndindex(2, 2)
        }
    return cards


def _beside_distortion(cards: Cards, count: int) -> Cards:
    """Bring the axes after the sky's into the form that its distortion needs."""
    cards = dict(cards)
    for n in range(3, count + 1):
        if "CD1_1" in cards:
            cards[f"CD{n}_{n}"] = cards.pop(f"CDELT{n}")
        if "WAT1_001" in cards or "CQDIS1" in cards or "CQDIS2" in cards:
            # wcslib wants such a distortion on every axis or on none.
            cards |= {f"CQDIS{n}": "TPD", f"DQ{n}.NAXES": 1, f"DQ{n}.TPD.FWD.0": 0}
    return cards


def _offset_cards(n: int, axis: SkyAxis) -> Cards:
    """Describe a sky axis that has lost its partner as a distance along the cut."""
    degrees = float(np.hypot(*axis.sky.matrix[:, axis.index])) * abs(axis.step)
    return _axis_cards(n, "OFFSET", "deg", 0.0, degrees)


def _spectral_cards(n: int, axis: SpectralAxis) -> Cards:
    first, step, unit = axis.centres[0], axis.steps[0], unit_to_text(axis.unit)
    offsets = step * np.arange(len(axis.centres))

    def describes(centres: NDArray[np.float64]) -> bool:
        return bool(np.all(np.abs(centres - axis.centres) <= _TOLERANCE * np.abs(axis.steps)))

    with np.errstate(all="ignore"):
        if describes(first + offsets):
            cards = _axis_cards(n, axis.kind, unit, first, step)
        elif describes(first * np.exp(offsets / first)):
            cards = _axis_cards(n, f"{axis.kind}-LOG", unit, first, step)
        else:
            cards = _axis_cards(n, f"{axis.kind}-TAB", unit, 1.0, 1.0)
            cards |= {f"PS{n}_0": WCS_TABLE, f"PS{n}_1": "COORDS"}
    if axis.rest_frequency:
        cards["RESTFRQ"] = axis.rest_frequency
    if axis.frame:
        cards["SPECSYS"] = as_ascii(axis.frame)
    return cards
