"""Turns CASA's record of a coordinate system into axes.

casa-formats-io's own conversion straightens uneven channels and drops a projection's parameters.
"""

import re
from typing import Any

import astropy.units as u
import numpy as np

from aflakpy.data.astro.cards import Cards
from aflakpy.data.astro.sky import Sky, SkyAxis
from aflakpy.data.astro.spectral import SpectralAxis, frame_named
from aflakpy.data.axes import STOKES_NAMES, Axis, LinearAxis
from aflakpy.data.units import parse_unit
from aflakpy.runtime.context import warn
from aflakpy.types.aliases import Floats

Record = dict[str, Any]

_COORDINATE = re.compile(r"(direction|spectral|stokes|linear|tabular)(\d+)")
_SYSTEMS: dict[str, tuple[str, str, Cards]] = {
    "J2000": ("RA", "DEC", {"RADESYS": "FK5", "EQUINOX": 2000.0}),
    "B1950": ("RA", "DEC", {"RADESYS": "FK4", "EQUINOX": 1950.0}),
    "B1950_VLA": ("RA", "DEC", {"RADESYS": "FK4", "EQUINOX": 1979.9}),
    "ICRS": ("RA", "DEC", {"RADESYS": "ICRS"}),
    "GALACTIC": ("GLON", "GLAT", {}),
    "SUPERGAL": ("SLON", "SLAT", {}),
    "ECLIPTIC": ("ELON", "ELAT", {}),
}
_FRAMES = {"LGROUP": "LOCALGRP", "REST": "SOURCE", "Undefined": ""}
_UNITS = {"'": "arcmin", '"': "arcsec"}


def axes_of(system: Record, shape: tuple[int, ...]) -> tuple[Axis, ...]:
    """Return the axes in NumPy's order. CASA counts them from the last, starting at 0."""
    found: dict[int, Axis] = {}
    for match in filter(None, map(_COORDINATE.fullmatch, system)):
        record, numbers = system[match[0]], system[f"pixelmap{match[2]}"].tolist()
        if match[1] == "direction" and min(numbers) >= 0 and record["system"] in _SYSTEMS:
            sky = _sky(record, swapped=numbers[0] > numbers[1])
            found |= {n: SkyAxis(sky, index) for index, n in enumerate(sorted(numbers))}
        elif match[1] == "spectral" and numbers[0] >= 0:
            found[numbers[0]] = _spectral(record, shape[-1 - numbers[0]])
        elif match[1] == "stokes":
            found[numbers[0]] = _stokes(record["stokes"].tolist())
        elif match[1] != "spectral":
            if match[1] == "direction" and min(numbers) >= 0:
                warn(f"The image has no place on the sky: {record['system']} is not a fixed frame.")
            found |= {n: _linear(record, k) for k, n in enumerate(numbers)}
    return tuple(found.get(n, LinearAxis()) for n in reversed(range(len(shape))))


def removed_axes(system: Record) -> Cards:
    """Return the frequency and the Stokes parameter of a plane whose axes for them were dropped."""
    cards: Cards = {}
    for match in filter(None, map(_COORDINATE.fullmatch, system)):
        record, value = system[match[0]], system[f"worldreplace{match[2]}"][0]
        if match[1] == "spectral" and system[f"pixelmap{match[2]}"][0] < 0:
            cards["FREQ"] = float(value * parse_unit(record["unit"]).to(u.Hz))
        elif match[1] == "stokes" and system[f"pixelmap{match[2]}"][0] < 0:
            cards["STOKES"] = str(record["stokes"][round(system[f"pixelreplace{match[2]}"][0])])
    return cards


def in_degrees(value: float, unit: str) -> float:
    return float(value * u.Unit(_UNITS.get(unit, unit)).to(u.deg))


def _sky(record: Record, swapped: bool) -> Sky:
    *names, frame = _SYSTEMS[record["system"]]
    order = (1, 0) if swapped else (0, 1)
    cards: Cards = {}
    for i, k in enumerate(order, 1):
        degrees = in_degrees(1, record["units"][k])
        cards |= {f"CTYPE{i}": f"{names[k]:-<4}-{record['projection']}", f"CUNIT{i}": "deg"}
        cards[f"CRVAL{i}"] = float(record["crval"][k] * degrees)
        cards[f"CRPIX{i}"] = float(record["crpix"][k] + 1)
        for j, m in enumerate(order, 1):
            cards[f"CD{i}_{j}"] = float(record["pc"][k, m] * record["cdelt"][k] * degrees)
    first = 0 if record["projection"] == "ZPN" else 1
    for m, value in enumerate(np.ravel(record["projection_parameters"]), first):
        cards[f"PV{order.index(1) + 1}_{m}"] = float(value)
    cards |= {"LONPOLE": float(record["longpole"]), "LATPOLE": float(record["latpole"])}
    return Sky(cards | frame)


def _spectral(record: Record, length: int) -> SpectralAxis:
    edges = np.arange(2 * length + 1) / 2 - 0.5
    if table := record.get("tabular"):
        values, unit = _tabulated(table, edges), table["units"][0]
    else:
        wcs = record["wcs"]
        values = wcs["crval"] + (edges - wcs["crpix"]) * wcs["cdelt"] * wcs["pc"]
        unit = record["unit"]
    rest = record["restfreq"] * parse_unit(record["unit"]).to(u.Hz) or None
    frame = _FRAMES.get(record["system"], frame_named(record["system"]))
    return SpectralAxis(values[1::2], np.diff(values[::2]), parse_unit(unit), "FREQ", rest, frame)


def _tabulated(table: Record, pixels: Floats) -> Floats:
    known, values = table["pixelvalues"], table["worldvalues"]
    if len(known) < 2:
        step = table["cdelt"][0] * table["pc"][0, 0]
        return np.asarray(table["crval"][0] + (pixels - table["crpix"][0]) * step)
    span = np.clip(np.searchsorted(known, pixels) - 1, 0, len(known) - 2)
    slopes = np.diff(values) / np.diff(known)
    return np.asarray(values[span] + (pixels - known[span]) * slopes[span])


def _stokes(names: list[str]) -> LinearAxis:
    """Planes that FITS could not number in equal steps, such as I, Q and V, go by name."""
    codes = [next((code for code, own in STOKES_NAMES.items() if own == n), 0) for n in names]
    if all(codes) and len(steps := set(np.diff(codes).tolist()) or {1}) == 1:
        return LinearAxis("STOKES", "", float(codes[0]), float(steps.pop()))
    return LinearAxis("STOKES", labels=tuple(names))


def _linear(record: Record, k: int) -> LinearAxis:
    step, unit = float(record["cdelt"][k] * record["pc"][k, k]), str(record["units"][k])
    first = float(record["crval"][k] - record["crpix"][k] * step)
    return LinearAxis(str(record["axes"][k]).upper(), _UNITS.get(unit, unit), first, step)
