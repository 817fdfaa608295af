"""Whether values are per pixel, per beam or per solid angle, and what follows from that."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.beam import Beam, widened
from aflakpy.data.astro.frames import in_spectral_unit
from aflakpy.data.astro.lost_axis import rest_frequency
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.runtime.blocks import Slices
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError
from aflakpy.types.aliases import Floats

Basis = Literal["pixel", "beam", "solid angle", "temperature"]

_EVEN = 0.001  # a spread in pixels' areas that is negligible
_SAME_BEAM = 0.1  # and one in beams' under which point sources' peaks are left as they are
_KNOTS, _FEW_KNOTS = 400, 48  # along a side, between which pixels' areas are interpolated
_GENTLE = 0.05  # a spread in pixels' areas for which the few will do
_STERADIANS = math.radians(1) ** 2  # in a square degree
_RAYLEIGH_JEANS = 2 * 1.380649e-23 / 299_792_458.0**2 * 1e26  # Jy/sr for 1 K at 1 Hz
_AMOUNTS = {
    "ct", "adu", "dn", "electron", "e", "ph", "photons", "cps", "solmass", "mgy", "nmgy",
    "maggies", "nanomaggies",
}  # fmt: skip
_POWER = u.erg / u.s / u.cm**2
_SPEED = u.m / u.s
_PARSECS = {"pc", "kpc", "Mpc"}
_NARROW_BAND = 0.01  # the most that a factor may change between a band's middle and its edge


@lru_cache(maxsize=256)
def basis(unit: u.UnitBase) -> Basis | None:
    """Return what a brightness is spread over, or None for the likes of a velocity or a ratio.

    A flux or a count that names nothing, such as erg/s/cm2/Angstrom, is per pixel.
    """
    powers = _powers(unit)
    if powers.get(u.pix) == -1:
        return "pixel"
    if powers.get(u.beam) == -1:
        return "beam"
    if _angles(unit).is_equivalent(u.sr**-1):
        return "solid angle"
    if any(power < 0 and str(base) in _PARSECS for base, power in powers.items()):
        return None
    for base in (base for base, power in powers.items() if power == 1):
        if base.is_equivalent(u.K):
            return "temperature"
        is_power = base.is_equivalent(u.J) and u.s in powers
        if is_power or base.is_equivalent((u.Jy, u.W)) or str(base).lower() in _AMOUNTS:
            return "pixel"
    return None


def gain(unit: u.UnitBase, *, pixel: float = 1.0, beam: float = 1.0) -> float:
    """Return what keeps values true to their unit when a pixel's or a beam's area is multiplied."""
    return {"pixel": pixel, "beam": beam}.get(basis(unit) or "", 1.0)


def blurred(array: Array, variances: tuple[float, float]) -> Array:
    """Return data that a kernel has averaged, with the beam that they now have and true to it.

    `variances` are the kernel's along x and y, in square pixels.
    """
    if array.beam is None or array.sky is None or not any(variances):
        return array
    return with_beams(array, widened(array.beams, array.sky, variances))


def in_one_beam(cube: Array) -> Array:
    """Return values per beam in the beam of mean area, so that channels can be added together.

    Any others stay as they are, and so does a spectrum, whose values may be a point source's flux.
    """
    areas = cube.beams[:, 0] * cube.beams[:, 1]
    if len(areas) < 2 or cube.ndim < 2 or basis(cube.unit) != "beam":
        return cube
    if not areas.max() > (1 + _SAME_BEAM) * areas.min():
        return cube
    usual = Beam.typical(cube.beams)
    scale = math.sqrt(areas.mean() / (usual.major * usual.minor))
    return with_beams(cube, np.array([[scale * usual.major, scale * usual.minor, usual.angle]]))


def with_beams(array: Array, beams: Floats) -> Array:
    """Return the same surface brightness, stated for these beams: one, or one for each channel."""
    axes, old = array.axes, array.beams
    if own := array.spectral:
        new = replace(own, beams=None if len(beams) == 1 else beams)
        axes = tuple(new if axis is own else axis for axis in axes)
    ratios = beams[:, 0] * beams[:, 1] / (old[:, 0] * old[:, 1])
    gains = np.array([gain(array.unit, beam=ratio) for ratio in ratios])
    return _times(replace(array, axes=axes, beam=Beam.typical(beams)), gains.squeeze(), array.unit)


def as_if_in_band_of(array: Array, like: Array) -> Array:
    """Return a line's integral as a line of the same power would read in the band of `like`.

    1 Jy um is nine times the power at 5 um that it is at 15. Other units stay as they are, and so
    do integrals over bands that all but touch, which are of one line.
    """
    if not (pair := _to_power(array.unit)) or not array.unit.is_equivalent(like.unit):
        return array
    (top, bottom), ours, theirs = pair, array.lost_axis, like.lost_axis
    if not (ours and theirs):
        return array
    lower, higher = sorted((_edges_and_middle(ours), _edges_and_middle(theirs)), key=min)
    if (higher.min() / lower.max()) ** 2 < 1 + _NARROW_BAND:
        return array
    factor = _slope(array, top, bottom, _POWER) / _slope(like, top, bottom, _POWER)
    warn(
        f'These integrals in "{array.unit}" are at different wavelengths. So that their powers '
        f"are compared, the second is multiplied by {factor:.4g}."
    )
    return _times(array, factor, array.unit)


@lru_cache(maxsize=256)
def _to_power(unit: u.UnitBase) -> tuple[u.UnitBase, u.UnitBase] | None:
    """Return the units whose ratio turns an integral such as Jy um into a power, if it is one."""
    flux = _flux_unit(unit) if basis(unit) else u.one
    top, bottom = (u.Hz, u.m) if flux.is_equivalent(u.Jy * u.m) else (u.m, u.Hz)
    return (top, bottom) if (flux * top / bottom).is_equivalent(_POWER) else None


def to_be_summed(array: Array) -> Array:
    """Weigh values per beam or per solid angle by their pixel's area, over the middle pixel's."""
    kind = basis(array.unit)
    is_spread = kind == "solid angle" or (kind == "beam" and array.beam)
    return _by_own_areas(array, 1, is_interim=True) if is_spread else array


def summed(total: Array, image: Array) -> Array:
    """Return a sum over pixels of `to_be_summed(image)` as a flux.

    Jy/beam, Jy/pixel and MJy/sr become Jy.
    """
    kind = basis(total.unit)
    if kind is None or kind == "temperature":
        return total
    if kind == "pixel":
        return total.scaled(1.0, _flux_unit(total.unit))
    if image.sky is None or (kind == "beam" and image.beam is None):
        lacking = "beam" if image.sky else "size for a pixel"
        warn(f'The header gives no {lacking}, so the sum stays in "{total.unit}" and is no flux.')
        return total
    own = _flux_unit(total.unit)
    unit = own / u.MJy * u.Jy if u.MJy in own.bases else own
    share = _pixel_steradians(image) / _steradians(total.unit, total)
    return _times(total, share * own.to(unit), unit)


def converted(array: Array, unit: u.UnitBase, frequency: u.Quantity | None = None) -> Array:
    """Return the values in `unit`, between bases and between per frequency and per wavelength.

    Each channel has its own frequency and beam. Temperatures are Rayleigh-Jeans.
    """
    old, new = basis(array.unit), basis(unit)
    is_unsaid = new == "pixel" != old and u.pix not in unit.bases  # such as Jy, from Jy/beam
    if array.unit.is_equivalent(unit) or is_unsaid:
        return array.to(unit)
    if old is None or new is None:
        return in_spectral_unit(array, unit)
    factor: Any = 1.0
    if (is_to_pixel := new == "pixel") != (old == "pixel"):
        array = _by_own_areas(array, 1 if is_to_pixel else -1)
    if not old == new == "pixel" and not old == new == "beam":
        factor = _steradians(unit, array) / _steradians(array.unit, array)
    if power := (old == "temperature") - (new == "temperature"):
        factor = factor * (_RAYLEIGH_JEANS * _hertz(array, frequency) ** 2) ** power
    source, target = _flux_unit(array.unit), _flux_unit(unit)
    if source.is_equivalent(target):
        return _times(array, factor * source.to(target), unit)
    pairs = [(u.Hz, u.m), (u.m, u.Hz)]
    if _has_speed(source):
        pairs += [(u.Hz, _SPEED), (u.m, _SPEED)]
    if _has_speed(target):
        pairs += [(_SPEED, u.Hz), (_SPEED, u.m)]
    for top, bottom in pairs:
        if (source * top / bottom).is_equivalent(target):
            slope = _slope(array, top, bottom, unit)
            return _times(array, factor * slope * (source * top / bottom).to(target), unit)
    return array.to(unit)


def _powers(unit: u.UnitBase) -> dict[u.UnitBase, float]:
    """A magnitude has none."""
    return dict(zip(unit.bases, unit.powers, strict=True)) if isinstance(unit, u.UnitBase) else {}


def _angles(unit: u.UnitBase) -> u.UnitBase:
    parts = (b**power for b, power in _powers(unit).items() if b.is_equivalent((u.rad, u.sr)))
    return math.prod(parts, start=u.dimensionless_unscaled)


def _has_speed(unit: u.UnitBase) -> bool:
    """By its spelling: dimensions alone would take erg/s/cm2 for erg/s/cm2/Angstrom km/s / Hz."""
    powers = _powers(unit)
    return u.s in powers and any(b.is_equivalent(u.m) and power > 0 for b, power in powers.items())


def _flux_unit(unit: u.UnitBase) -> u.UnitBase:
    """Return a brightness's unit without what it is spread over. For 1 K, that is 1 Jy."""
    if basis(unit) == "temperature":
        [kelvin] = (base for base in unit.bases if base.is_equivalent(u.K))
        return u.Unit(unit / kelvin * kelvin.to(u.K) * u.Jy)
    each = next((base for base in (u.pix, u.beam) if _powers(unit).get(base) == -1), None)
    return unit * each if each else unit / _angles(unit)


def _pixel_steradians(image: Array) -> float:
    """Return a pixel's size in the middle of the image, which may be far from the reference."""
    assert image.sky
    if image.sky.is_even(image.shape):
        return image.sky.pixel_area * _STERADIANS
    area = image.sky.areas((image.shape[-1] - 1) / 2, (image.shape[-2] - 1) / 2)
    return float(np.nan_to_num(area, nan=image.sky.pixel_area)) * _STERADIANS


def _unevenness(image: Array) -> float:
    """Return the most by which a pixel's area differs from the middle one's, as a share of it."""
    if image.sky is None or image.sky.is_even(image.shape):
        return 0.0
    y, x = np.mgrid[0 : image.shape[-2] - 1 : 9j, 0 : image.shape[-1] - 1 : 9j]
    shares = image.sky.areas(x, y) * _STERADIANS / _pixel_steradians(image)
    return float(np.nan_to_num(np.abs(shares - 1)).max())


def _by_own_areas(array: Array, power: int, *, is_interim: bool = False) -> Array:
    """Multiply each pixel by a power of its area over the middle one's, where those differ."""
    if (sky := array.sky) is None or (spread := _unevenness(array)) < _EVEN:
        return array
    shape, most = array.shape[-2:], _FEW_KNOTS if spread < _GENTLE else _KNOTS
    y, x = np.meshgrid(*(np.linspace(0, n - 1, min(n, most)) for n in shape), indexing="ij")
    knots = sky.areas(x, y) * _STERADIANS / _pixel_steradians(array)
    if (is_off_sky := np.isnan(knots)).any():  # which would blank the pixels beside them
        from scipy.ndimage import distance_transform_edt

        knots = knots[tuple(distance_transform_edt(is_off_sky, None, False, True))]
    knots = knots.astype(array.dtype)

    def shares(index: Slices) -> Floats:
        """Interpolate along each axis in turn, for these pixels only."""
        found = knots
        for length, picks in zip(shape, index[-2:], strict=True):
            places = np.linspace(0, len(found) - 1, length)[picks]
            below = places.astype(np.intp)
            rises = np.diff(found, axis=0, append=found[-1:])
            found = (found[below] + rises[below] * (places - below).astype(found.dtype)[:, None]).T
        return np.asarray(found**power)

    return array.computed(
        lambda index: array.read(index) * shares(index),
        (lambda i: array.read_variance(i) * shares(i) ** 2) if array.has_variance else None,
        is_simple=True,
        is_interim=is_interim,
    )


def _steradians(unit: u.UnitBase, array: Array) -> Any:
    """Return the solid angle that a unit is per: one for each channel, if their beams differ."""
    match basis(unit):
        case "pixel":
            if array.sky is None:
                raise AflakError("The header gives no size for a pixel.")
            return _pixel_steradians(array)
        case "beam":
            if array.beam is None:
                raise AflakError('The header gives no beam. Supply it with "Set beam".')
            areas = [Beam(*row).area * _STERADIANS for row in array.beams]
            return areas[0] if len(areas) == 1 else np.array(areas)
        case "solid angle":
            return (_angles(unit) ** -1).to(u.sr)
    return 1.0


def _hertz(array: Array, frequency: u.Quantity | None) -> Any:
    if frequency is not None:
        if not frequency.unit.is_equivalent((u.Hz, u.m)):
            raise AflakError(f'"frequency" cannot be in "{frequency.unit}".')
        return frequency.to_value(u.Hz, u.spectral())
    if axis := array.spectral:
        return axis.convert(axis.centres, axis.unit, u.Hz)
    if isinstance(hertz := array.card("FREQ"), int | float) and hertz > 1e5:
        return hertz
    if (axis := array.lost_axis) and (axis.rest_frequency or not axis.is_velocity):
        edge, middle, _ = _edges_and_middle(axis)
        if abs((edge / middle) ** 2 - 1) > _NARROW_BAND:
            warn(f'The middle of a wide band, {middle / 1e9:.7g} GHz, is used for "frequency".')
        return middle
    if hertz := rest_frequency(array.card):
        warn(f'The rest frequency, {hertz / 1e9:.7g} GHz, is used for "frequency".')
        return hertz
    raise AflakError('These data have no frequency. Set "frequency" on "Convert brightness".')


def _edges_and_middle(band: SpectralAxis) -> Floats:
    """In Hz."""
    return band.convert(band.centres + band.steps * (-0.5, 0, 0.5), band.unit, u.Hz)


def _slope(array: Array, top: u.UnitBase, bottom: u.UnitBase, wanted: u.UnitBase) -> Any:
    """Return how fast one spectral unit changes with another, in each channel or a map's band."""
    axis = array.spectral or array.lost_axis
    if axis is None and _SPEED in (top, bottom) and (rest := rest_frequency(array.card)):
        warn("The header does not give the velocities' convention, so it is taken to be radio.")
        axis = SpectralAxis(np.zeros(1), np.zeros(1), _SPEED, "VRAD", rest)
    if axis is None:
        raise AflakError(f'"{array.unit}" cannot be converted to "{wanted}" with no wavelength.')
    hertz = _hertz(array, None) if array.spectral else _edges_and_middle(axis)
    rise, run = (
        np.subtract(*axis.convert([hertz * (1 + 1e-6), hertz * (1 - 1e-6)], u.Hz, unit))
        for unit in (top, bottom)
    )
    slopes = np.abs(rise / run)
    if array.spectral:
        return slopes
    if np.abs(slopes / slopes[1] - 1).max() > _NARROW_BAND:
        raise AflakError(
            f'The band is too wide for one factor to turn "{array.unit}" into "{wanted}". Use a '
            'narrower one, or "Line flux", which integrates over frequency.'
        )
    return slopes[1]


def _times(array: Array, factor: Any, unit: u.UnitBase) -> Array:
    """`factor` is a number, or one for each channel."""
    if not np.ndim(factor):
        return array.scaled(float(factor), unit)
    shape = [-1 if axis is array.spectral else 1 for axis in array.axes]
    factors = np.broadcast_to(factor.reshape(shape), array.shape)
    return array.computed(
        lambda index: array.read(index) * factors[index],
        (lambda i: array.read_variance(i) * factors[i] ** 2) if array.has_variance else None,
        unit=unit,
        is_simple=True,
    )
