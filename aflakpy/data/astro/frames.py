"""Standards of rest: how light's frequency changes from one to another."""

import re
from dataclasses import replace
from typing import Any

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.lost_axis import is_width, remembering
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.library_warnings import quietly
from aflakpy.types.aliases import Floats

_KMS = u.km / u.s
_C_KMS = 299_792.458
_SUN_IN = {  # the Sun's speed in km/s, and the Galactic longitude and latitude that it heads for
    "LOCALGRP": (300.0, 90.0, 0.0),
    "CMBDIPOL": (368.0, 263.85, 48.25),
}
_GALACTIC_ROTATION = 220.0, 90.0, 0.0  # of LSRD, likewise
_FRAMES = {"TOPOCENT", "GEOCENTR", "BARYCENT", "HELIOCEN", "LSRK", "LSRD", "GALACTOC", *_SUN_IN}
_TURNS_A_DAY = 1.00273781191135448
_CLOCK_CARDS = "DATE-AVG", "DATE-BEG", "TIME-OBS", "UTSTART", "UT"
_CLOCK = re.compile(r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?")
_NOTICED_KMS = 0.5


def move_apart(frame: str, other: str) -> bool:
    """Whether two frames are known and differ. An unstated one, or a source's own, is not known."""
    return frame != other and {frame, other} <= _FRAMES


def doppler_factor(array: Array, source: str, target: str, towards: Any = None) -> float:
    """Return what multiplies the array's frequencies, to take them from one frame to another.

    It holds for the middle of the field, or for `towards`, an astropy SkyCoord.
    """
    if not move_apart(source, target):
        return 1.0
    with quietly():
        pointings = _pointings(array, source, target) if towards is None else towards.reshape(1)
        sights = pointings.icrs.represent_as("unitspherical").to_cartesian().xyz.value.T
        old, new = (sights @ _velocity(frame, array) / _C_KMS for frame in (source, target))
    spread = np.nanmax(np.abs(new - old - (new - old)[0])) * _C_KMS
    if spread > _NOTICED_KMS:
        warn(
            f"The shift from {source} to {target} is that of the middle of the field. "
            f"At a corner it is {spread:.2g} km/s off."
        )
    return float(np.exp(np.arctanh(new[0]) - np.arctanh(old[0])))


def in_frame(array: Array, frame: str, towards: Any = None) -> Array:
    """Return spectra, or a map of a line's position, as they are seen from a standard of rest.

    The frame is named as by SPECSYS. The shift is that for the middle of the field, or for
    `towards`, an astropy SkyCoord.
    """
    axis = array.spectral or array.measured_on
    if axis is None:
        raise AflakError("These data are neither spectra nor a map of a line's position.")
    if axis.frame == frame:
        return array
    if not move_apart(axis.frame, frame):
        own = f'"{axis.frame}"' if axis.frame else "a frame that the header does not give"
        raise AflakError(f'Data in {own} cannot be put in {frame}. Say what their "source" is.')
    factor, target = doppler_factor(array, axis.frame, frame, towards), replace(axis, frame=frame)
    if axis is not array.spectral:
        return remeasured(array, target, factor)
    moved = axis.expressed(target, factor)
    axes = tuple(moved if each is axis else each for each in array.axes)
    return replace(array.with_card("SPECSYS", frame), axes=axes)


def remeasured(
    array: Array, target: SpectralAxis, factor: float = 1.0, axis: SpectralAxis | None = None
) -> Array:
    """Return a map of a line's position or width as it reads on another axis.

    `factor` multiplies the frequencies. `axis` is the one that it reads on now, if the map does
    not say. A width is converted at the middle of the map's band, or else at the line.
    """
    source = axis or array.measured_on
    assert source is not None
    band = array.lost_axis

    def variance(index: tuple[slice, ...]) -> Floats:
        return array.read_variance(index) * source.slope(array.read(index), target, factor) ** 2

    if is_width(array.quantity):
        middle = band.express(band.centres, source) if band else target.express([0.0], source)
        moved = array.scaled(abs(source.slope(middle, target, factor).item()), target.unit)
    else:
        moved = array.computed(
            lambda index: source.express(array.read(index), target, factor),
            variance if array.has_variance else None,
            unit=target.unit,
        )
        moved = moved if target.kind == source.kind else moved.labelled(target.name)
    if band and band.kind == source.kind and target.kind:
        rest = source.rest_frequency or target.rest_frequency
        own = replace(target, frame=band.frame, rest_frequency=rest)
        band = replace(band, rest_frequency=rest).expressed(own, factor)
        moved = replace(moved, header=remembering(moved.header, band, range(1)))
    return moved.with_card("SPECSYS", target.frame) if target.frame else moved


def in_spectral_unit(array: Array, unit: u.UnitBase) -> Array:
    """Return a map of a line's position or width as a wavelength, a frequency or a velocity."""
    band = array.lost_axis
    is_of_band = band and is_width(array.quantity) and array.unit.is_equivalent(band.unit)
    source = replace(band, unit=array.unit) if band and is_of_band else array.measured_on
    if not (source and source.kind and unit.is_equivalent((u.m, u.Hz, _KMS))):
        return array.to(unit)
    target = replace(source, unit=unit, kind=source.kind_in(unit))
    if source.is_velocity != target.is_velocity and not source.rest_frequency:
        advice = ' Name the line in "Position to velocity".' if target.is_velocity else ""
        raise AflakError(f'"{array.unit}" cannot become "{unit}" with no rest frequency.{advice}')
    return remeasured(array, target, axis=source)


def _pointings(array: Array, source: str, target: str) -> Any:
    """Return the middle of the field, and then its corners."""
    from astropy.coordinates import SkyCoord

    if array.sky and array.sky.frame is not None:
        height, width = array.shape[-2:]
        x, y = np.array([[0.5, 0, 0, 1, 1], [0.5, 0, 1, 0, 1]]) * [[width - 1], [height - 1]]
        return array.sky.place(x, y)
    for keys in ("RA", "DEC"), ("OBSRA", "OBSDEC"), ("PLUG_RA", "PLUG_DEC"):
        ra, dec = map(array.card, keys)
        if isinstance(ra, float) and isinstance(dec, float) and abs(dec) <= 90:
            return SkyCoord([ra], [dec], unit="deg")
    raise AflakError(
        f"Going from {source} to {target} needs a place on the sky, and these data have none. "
        'Use "Convert spectral frame", and set "towards".'
    )


def _velocity(frame: str, array: Array) -> Floats:
    """Return how a frame moves past the barycentre, in km/s along the axes of ICRS."""
    from astropy import coordinates

    def heading(speed: float, longitude: float, latitude: float) -> Floats:
        apex = coordinates.SkyCoord(longitude, latitude, unit="deg", frame="galactic")
        return np.asarray(speed * apex.icrs.cartesian.xyz.value)

    if frame == "BARYCENT":
        return np.zeros(3)
    if frame in _SUN_IN:
        return -heading(*_SUN_IN[frame])
    if frame == "GALACTOC":
        return _velocity("LSRD", array) - heading(*_GALACTIC_ROTATION)
    if frame in ("LSRK", "LSRD"):
        still = coordinates.CartesianDifferential([0, 0, 0] * _KMS)
        point = coordinates.CartesianRepresentation([1, 0, 0] * u.pc, differentials=still)
        seen = getattr(coordinates, frame)(point).transform_to(coordinates.ICRS())
        return np.asarray(seen.velocity.d_xyz.to_value(_KMS))
    if frame == "HELIOCEN" and array.card("DATE-OBS") is None and array.card("MJD-OBS") is None:
        return np.zeros(3)  # the Sun moves at under 0.02 km/s
    time = _time(array, frame)
    body = "sun" if frame == "HELIOCEN" else "earth"
    orbit = coordinates.get_body_barycentric_posvel(body, time, "builtin")[1].xyz.to_value(_KMS)
    return np.asarray(orbit + (_spin(array, time.jd) if frame == "TOPOCENT" else 0))


def _time(array: Array, frame: str) -> Any:
    """Clock scales are not told apart: that costs under 1 m/s, and needs no table from the net."""
    from astropy.time import Time

    if isinstance(days := array.card("MJD-OBS"), int | float):
        return Time(days, format="mjd", scale="tdb")
    date = _with_time_of_day(str(array.card("DATE-OBS")), array)
    try:
        time = Time(date, scale="tdb")
    except ValueError:
        raise AflakError(f"{frame} needs the date, in the card DATE-OBS or MJD-OBS.") from None
    if "T" not in date and frame != "HELIOCEN":
        warn("DATE-OBS has no time of day, so the shift can be 1 km/s off.")
    return time


def _with_time_of_day(date: str, array: Array) -> str:
    """Many headers keep it in a card of its own."""
    cards = (str(array.card(key)).strip().removeprefix(f"{date}T") for key in _CLOCK_CARDS)
    clock = next(filter(_CLOCK.fullmatch, cards), None)
    return f"{date}T{clock}" if clock and "T" not in date else date


def _spin(array: Array, julian_day: float) -> Floats:
    """Return the telescope's velocity about the Earth's axis."""
    x, y, longitude, latitude = (array.card(f"OBSGEO-{letter}") for letter in "XYLB")
    if x is None and isinstance(longitude, int | float) and isinstance(latitude, int | float):
        from astropy.coordinates import EarthLocation

        x, y, _ = map(float, EarthLocation.from_geodetic(longitude, latitude).value.item())
    if not (isinstance(x, int | float) and isinstance(y, int | float)):
        warn("The header gives no site, so the Earth's spin, up to 0.46 km/s, is left out.")
        return np.zeros(3)
    turns = 0.7790572732640 + _TURNS_A_DAY * (julian_day - 2451545)  # the Earth rotation angle
    speed = 2j * np.pi * _TURNS_A_DAY / 86400 * complex(x, y) / 1e3 * np.exp(2j * np.pi * turns)
    return np.array([speed.real, speed.imag, 0])
