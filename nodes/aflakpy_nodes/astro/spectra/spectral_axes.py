"""Relabels the spectral axis. None of these changes a pixel."""

from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

import astropy.units as u
import numpy as np
from astropy.units import Quantity

from aflakpy import (
    AflakError,
    Array,
    Axes,
    AxesOf,
    Band,
    Floats,
    Range,
    Spectra,
    SpectralAxis,
    Unit,
    air_to_vacuum,
    node,
    parse_unit,
    remeasured,
    vacuum_to_air,
)
from aflakpy_nodes.astro.lines.named_lines import rest_wavelength
from aflakpy_nodes.astro.spectra.channels import C_KMS, axis_of, with_axis, within
from aflakpy_nodes.astro.spectra.resolution import with_resolution_at_rest

Convention = Literal["usual", "radio", "optical", "relativistic"]
Redshift = Annotated[float, Range(-0.1, 30)]

_KMS = u.km / u.s
_C_ANGSTROM = C_KMS * 1e13
_VELOCITY_KINDS = {"radio": "VRAD", "optical": "VOPT", "relativistic": "VELO"}
_NEAR_H_ALPHA = 0.99, 1.1  # times its wavelength at the redshift


class Line(NamedTuple):
    band: Band
    position: Quantity


@node("astro.convert_axis", version=2, title="Convert spectral axis")
def convert_axis(
    data: Spectra,
    unit: str = "km/s",
    *,
    rest: str = "",
    redshift: Redshift = 0.0,
    convention: Convention = "usual",
) -> Annotated[Array, AxesOf("data")]:
    """Express the spectral axis as wavelength, frequency, energy or velocity.

    The values keep their unit: a flux per Angstrom stays per Angstrom. The conventions are those of
    Greisen et al. (2006).

    Parameters
    ----------
    data
        A spectrum or a cube.
    unit
        The new unit of the axis.
    rest
        Where velocity is zero: a line, such as H-alpha or CO 1-0, or a value. A wavelength is in
        air if the axis is. By default, the header's rest frequency.
    redshift
        Of the source, whose own velocity then becomes zero.
    convention
        For a velocity. The usual one is the axis's own, or else radio for a frequency and optical
        for a wavelength.

    Returns
    -------
    result
        The same pixels. The axis is named for its convention.
    """
    axis, target = axis_of(data), parse_unit(unit)
    hertz = (
        _C_ANGSTROM / rest_wavelength(rest, in_air=axis.kind == "AWAV") if rest.strip() else None
    )
    source = replace(axis, rest_frequency=axis.rest_frequency or hertz)
    kind = _kind_of(target, axis, convention)
    hertz = hertz or axis.rest_frequency
    converted = replace(
        axis, unit=target, kind=kind, rest_frequency=hertz and hertz / (1 + redshift)
    )
    is_velocity = kind in _VELOCITY_KINDS.values()
    if is_velocity and axis.is_velocity and not hertz and (redshift or kind != axis.kind):
        # One velocity becomes another alike whatever the rest frequency, so any will do.
        moved = convert_axis(data, unit, rest="1 GHz", redshift=redshift, convention=convention)
        return with_axis(data, replace(axis_of(moved), rest_frequency=None))
    if kind == axis.kind and not (
        is_velocity and converted.rest_frequency != source.rest_frequency
    ):
        factor = axis.unit.to(target)
        return with_axis(
            data, replace(converted, centres=axis.centres * factor, steps=axis.steps * factor)
        )
    if not hertz and (is_velocity or axis.is_velocity):
        raise AflakError('The header gives no rest frequency. Set "rest" to a line or a value.')

    def convert(positions: Floats) -> Floats:
        return converted.convert(source.convert(positions, axis.unit, u.Hz), u.Hz, target)

    return with_axis(data, _mapped(converted, axis, convert))


@node("astro.air_vacuum", version=1, title="Air or vacuum")
def air_vacuum(
    data: Spectra, *, to: Literal["vacuum", "air"] = "vacuum"
) -> Annotated[Array, AxesOf("data")]:
    """Convert a wavelength axis between air and vacuum, by the IAU's formula (Morton 2000).

    Parameters
    ----------
    data
        A spectrum or a cube.
    to
        The medium wanted. An axis that is in it already stays as it is.

    Returns
    -------
    result
        The same pixels.
    """
    axis, kind = axis_of(data), "AWAV" if to == "air" else "WAVE"
    if axis.kind not in ("WAVE", "AWAV"):
        raise AflakError(
            f"Only a wavelength is in air or vacuum, and this axis is {axis.name.lower()}."
        )
    if axis.kind == kind:
        return data
    change, angstrom = vacuum_to_air if to == "air" else air_to_vacuum, axis.unit.to(u.Angstrom)
    return with_axis(
        data, _mapped(replace(axis, kind=kind), axis, lambda x: change(x * angstrom) / angstrom)
    )


@node("astro.rest_frame", version=2)
def rest_frame(data: Spectra, redshift: Redshift = 0.0) -> Annotated[Array, AxesOf("data")]:
    """Take a redshift out of the spectral axis.

    The values are not rescaled, so a line's integral changes by 1 + z: measure fluxes before this,
    and equivalent widths after.

    Parameters
    ----------
    data
        A spectrum or a cube.
    redshift
        Of the source.

    Returns
    -------
    result
        The same pixels, with each line at its rest position.
    """
    axis = axis_of(data)

    def shifted(positions: Floats) -> Floats:
        return axis.convert(
            axis.convert(positions, axis.unit, u.Hz) * (1 + redshift), u.Hz, axis.unit
        )

    if not redshift:
        return data
    at_rest = with_axis(data, _mapped(replace(axis, frame="SOURCE"), axis, shifted))
    return with_resolution_at_rest(at_rest, redshift)


@node("astro.set_axis", version=1, title="Set spectral axis")
def set_axis(
    data: Annotated[Array, Axes(1, most=3)],
    *,
    first: Quantity | None = None,
    step: Quantity | None = None,
    kind: Literal["as it is", "vacuum", "air", "radio", "optical", "relativistic"] = "as it is",
    rest: str = "",
) -> Annotated[Array, AxesOf("data", drop_first=1, add_first=1, spectral=True)]:
    """Say what the first axis is, where the header is wrong or silent. Nothing is converted.

    Parameters
    ----------
    data
        A spectrum or a cube.
    first, step
        The centre of channel 0 and the step to the next, with their unit.
    kind
        The true medium of a wavelength, or the true convention of a velocity.
    rest
        The line, or the rest frequency or wavelength, that velocities refer to.

    Returns
    -------
    result
        The same pixels.
    """
    axis = data.axes[0]
    if first is not None and step is not None:
        if not step.unit.is_equivalent(first.unit) or not step.value:
            raise AflakError('"step" must be in a unit like that of "first", and not zero.')
        steps = np.full(data.shape[0], float(step.to_value(first.unit)))
        old = axis if isinstance(axis, SpectralAxis) else SpectralAxis(steps, steps, first.unit)
        centres = float(first.value) + steps * np.arange(len(steps))
        axis = replace(
            old,
            centres=centres,
            steps=steps,
            unit=first.unit,
            kind=_kind_of(first.unit, old, "usual"),
        )
    elif first is not None or step is not None or not isinstance(axis, SpectralAxis):
        raise AflakError('Give both "first" and "step".')
    if stated := {"vacuum": "WAVE", "air": "AWAV", **_VELOCITY_KINDS}.get(kind):
        if not axis.unit.is_equivalent(_KMS if kind in _VELOCITY_KINDS else u.m):
            raise AflakError(f'An axis in {axis.unit} cannot be of the kind "{kind}".')
        axis = replace(axis, kind=stated)
    if rest.strip():
        axis = replace(
            axis, rest_frequency=_C_ANGSTROM / rest_wavelength(rest, in_air=axis.kind == "AWAV")
        )
    return replace(data, axes=(axis, *data.axes[1:]))


@node("astro.number_channels", version=1)
def number_channels(
    data: Annotated[Array, Axes(1, most=3)],
) -> Annotated[Array, AxesOf("data", drop_first=1, add_first=1, spectral=True)]:
    """Take the planes of a cube that has no spectral axis as channels 0, 1, 2 and so on.

    Parameters
    ----------
    data
        A spectrum or a cube. One that has a spectral axis is passed on as it is.

    Returns
    -------
    result
        The same pixels.
    """
    if data.spectral is data.axes[0]:
        return data
    if data.spectral:
        raise AflakError("The first axis is not the spectral one. Choose one of its planes first.")
    if data.ndim == 2 and data.sky:
        raise AflakError("This is a map of the sky, which has no channels. A cube is needed.")
    numbers = np.arange(float(data.shape[0]))
    axis = SpectralAxis(numbers, np.ones(len(numbers)), u.one, "CHAN")
    return replace(data, axes=(axis, *data.axes[1:]))


@node("astro.crop_band", version=1)
def crop_band(data: Spectra, band: Band) -> Annotated[Array, AxesOf("data")]:
    """Keep the channels in a band. Each keeps its coordinate.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        The channels to keep.

    Returns
    -------
    result
        The shorter spectrum or cube.
    """
    return within(data, band)


@node("astro.line", version=1, title="Band at a line")
def line(
    data: Spectra,
    name: str = "H-alpha",
    *,
    redshift: Redshift = 0.0,
    low: Annotated[float, Unit("km/s")] = -400.0,
    high: Annotated[float, Unit("km/s")] = 400.0,
) -> Line:
    """Find a line on the spectral axis, in air or vacuum as the axis is.

    Parameters
    ----------
    data
        A spectrum or a cube.
    name
        Such as H-beta, [O III] 5007, Br-gamma, CO 2-1 or H I 21 cm; or a rest wavelength or
        frequency.
    redshift
        Of the source.
    low, high
        The ends of the band, in km/s from the line. Put both on one side for a band of continuum.

    Returns
    -------
    band
        The band, in the unit of the axis.
    position
        Where the line is.
    """
    axis = axis_of(data)
    observed = rest_wavelength(name, in_air=axis.kind == "AWAV") * (1 + redshift)
    centre, *ends = axis.locate(observed * (1 + np.array([0, low, high]) / C_KMS)).tolist()
    start, stop = (float(f"{end:.10g}") for end in sorted(ends))
    return Line(Band(start, stop, str(axis.unit)), Quantity(centre, axis.unit))


@node("astro.velocity", version=2, title="Position to velocity", measures=True)
def velocity(
    position: Array,
    rest: str = "",
    *,
    redshift: Redshift = 0.0,
    convention: Convention = "usual",
) -> Annotated[Array, AxesOf("position")]:
    """Turn a map of a line's position or width into velocity, or change its convention.

    Parameters
    ----------
    position
        Such as a first moment or a peak's position. Those know whether they are in air. A map
        that is named as a width, such as a dispersion, is converted as one.
    rest
        A line, or a rest wavelength or frequency. By default, the rest frequency of the cube that
        the map was made from, or else H-alpha, if that is within 30,000 km/s.
    redshift
        Of the source, whose own velocity then becomes zero.
    convention
        The usual one is the map's own, or else radio for a frequency and optical for a wavelength.

    Returns
    -------
    result
        The velocity in km/s, named for its convention.
    """
    source = _measured_on(position)
    hertz = source.rest_frequency
    if rest.strip() or not (hertz or source.is_velocity):
        name = rest.strip() or _plausible_line(position, source, redshift)
        hertz = _C_ANGSTROM / rest_wavelength(name, in_air=source.kind == "AWAV")
    source = replace(source, rest_frequency=source.rest_frequency or hertz)
    target = replace(source, unit=_KMS, kind=_kind_of(_KMS, source, convention))
    # To count from another line is to shift the light by the ratio of the two.
    shift = source.rest_frequency / hertz if hertz and source.rest_frequency else 1.0
    result = remeasured(position, target, shift * (1 + redshift), source)
    return result.with_card("RESTFRQ", hertz / (1 + redshift), "[Hz]") if hertz else result


def _measured_on(position: Array) -> SpectralAxis:
    """Return the axis that a map's values read on, whatever its name."""
    band, unit = position.lost_axis, position.unit
    if not unit.is_equivalent((u.m, u.Hz, _KMS)):
        raise AflakError(
            f'"position" must be a wavelength, a frequency or a velocity, not in "{unit}".'
        )
    if (own := position.measured_on) and own.kind:
        return own
    if band and band.unit.is_equivalent(unit):
        return replace(band, unit=unit)
    name = "Wavelength" if unit.is_equivalent(u.m) else "Frequency"
    if not unit.is_equivalent(_KMS) and (named := position.labelled(name).measured_on):
        return named
    raise AflakError(
        'This map does not say what it holds. If that is a velocity, name it "Radio velocity" or '
        '"Optical velocity" with "Set unit".'
    )


def _plausible_line(position: Array, axis: SpectralAxis, redshift: float) -> str:
    """Return H-alpha if the map's band, or else its typical value, is near that line."""
    if band := position.lost_axis:
        ends = band.convert(band.edges(range(1)), band.unit, u.Angstrom)
    else:
        sample = position.read(tuple(slice(0, n, n // 32 + 1) for n in position.shape))
        known = axis.convert(sample[sample > 0], axis.unit, u.Angstrom)
        ends = np.array([np.median(known)]) if len(known) else known
    low, high = np.multiply(_NEAR_H_ALPHA, rest_wavelength("H-alpha") * (1 + redshift))
    if len(ends) and (ends.max() < low or ends.min() > high):
        raise AflakError(
            f"The header gives no rest frequency, and H-alpha at a redshift of {redshift:g} is far "
            'from these data. Set "rest" to a line or a value.'
        )
    return "H-alpha"


def _kind_of(unit: u.UnitBase, axis: SpectralAxis, convention: str) -> str:
    if unit.is_equivalent(_KMS) and convention != "usual":
        return _VELOCITY_KINDS[convention]
    return axis.kind_in(unit)


def _mapped(new: SpectralAxis, old: SpectralAxis, convert: Any) -> SpectralAxis:
    low, centres, high = (convert(old.centres + side * old.steps) for side in (-0.5, 0, 0.5))
    if not (np.isfinite(high - low).all() and len(set(np.sign(high - low))) == 1):
        raise AflakError(f"This axis ({old.describe()}) cannot be put in {new.unit}.")
    return replace(new, centres=centres, steps=high - low)
