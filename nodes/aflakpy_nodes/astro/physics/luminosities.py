"""Luminosities from fluxes, and the star formation that they trace."""

import math
from typing import Annotated, Any, Literal, NamedTuple

import astropy.units as u
import numpy as np
from astropy.units import Quantity

from aflakpy import AflakError, Array, AxesOf, Table, brightness, node, pixelwise, warn
from aflakpy_nodes.astro.lines.named_lines import rest_wavelength
from aflakpy_nodes.astro.physics.distances import (
    Cosmology,
    check_redshift,
    cosmology_named,
    spread_of,
)
from aflakpy_nodes.astro.redshift.nodes import Known

Tracer = Literal[
    "H-alpha (Kennicutt and Evans 2012)",
    "FUV (Kennicutt and Evans 2012)",
    "Total infrared (Kennicutt and Evans 2012)",
    "1.4 GHz (Kennicutt and Evans 2012)",
    "H-alpha (Kennicutt 1998)",
    "[O II] (Kennicutt 1998)",
    "UV (Kennicutt 1998)",
]

_POWER = u.erg / u.s
_FLUX, _PER_HERTZ = _POWER / u.cm**2, _POWER / u.Hz
# Solar masses a year for a luminosity of 1, and the initial mass function that this assumes.
_TRACERS: dict[Tracer, tuple[float, u.UnitBase, str]] = {
    "H-alpha (Kennicutt and Evans 2012)": (10**-41.27, _POWER, "Kroupa"),
    "FUV (Kennicutt and Evans 2012)": (10**-43.35, _POWER, "Kroupa"),
    "Total infrared (Kennicutt and Evans 2012)": (10**-43.41, _POWER, "Kroupa"),
    "1.4 GHz (Kennicutt and Evans 2012)": (10**-28.20, _PER_HERTZ, "Kroupa"),
    "H-alpha (Kennicutt 1998)": (7.9e-42, _POWER, "Salpeter"),
    "[O II] (Kennicutt 1998)": (1.4e-41, _POWER, "Salpeter"),
    "UV (Kennicutt 1998)": (1.4e-28, _PER_HERTZ, "Salpeter"),
}
_MASS_FUNCTIONS = {"Salpeter": 1.0, "Kroupa": 0.67, "Chabrier": 0.63}  # Madau and Dickinson (2014)
_SCALE = 1e40  # of an array's unit, since float32 ends at 3e38


class _Conversion(NamedTuple):
    """A luminosity in `unit` is gain * flux * (distance in Mpc)**2 * (1 + z)**power."""

    gain: float
    power: int
    unit: u.UnitBase


@node("astro.luminosity", version=1, measures=True)
def luminosity(
    flux: Array | Quantity,
    redshift: Known = None,
    *,
    distance: Array | Quantity | None = None,
    cosmology: Cosmology = "Planck18",
    line: str = "",
) -> Annotated[Array, AxesOf("flux", "distance")]:
    """Turn a flux into the luminosity of a source that shines alike in all directions.

    Parameters
    ----------
    flux
        A number, a map or spectra: a line's flux, or a flux per frequency or per wavelength.
    redshift
        Of the source. With a distance, it only shifts frequencies and wavelengths to rest.
    distance
        The luminosity distance, in place of the redshift's. Any error that it has is carried.
    cosmology
        One of astropy's, or a flat one written as H0=70, Om=0.3.
    line
        For a flux in Jy km/s that does not know its frequency, the line's name or rest frequency.

    Returns
    -------
    result
        In 1e40 erg/s, that per Angstrom, or W/Hz; the last two in the frame of the source.
    """
    flux = flux if isinstance(flux, Array) else Array.of(flux)
    spread = spread_of(flux.unit)
    if not line.strip() and (flux.unit / spread).is_equivalent((u.Jy * u.km / u.s, u.Jy * u.m)):
        if not (flux.lost_axis or flux.card("RESTFRQ") or flux.card("RESTFREQ")):
            raise _no_frequency(flux.unit)
        flux = brightness.converted(flux, _FLUX * spread)
    gain, power, unit = _conversion(flux.unit, line)
    if distance is not None:
        far, source = _in_mpc(distance), "as given"
    elif redshift is None:
        raise AflakError('Set "redshift" or "distance".')
    else:
        check_redshift(redshift)
        far = Array.of(cosmology_named(cosmology).luminosity_distance(redshift))
        source = f"z = {redshift:g}, {cosmology.strip()}"
    scale = _SCALE if u.erg in unit.bases else 1.0
    gain *= (1 + (redshift or 0)) ** power / scale

    def variance(values: Any, variances: Any) -> Any:
        seen, mpc = values
        return (gain * mpc) ** 2 * (mpc**2 * variances[0] + 4 * seen**2 * variances[1])

    def value(seen: Any, mpc: Any) -> Any:
        return seen * (gain * mpc.astype(np.float64) ** 2)

    result = pixelwise(value, flux, far, variance=variance, unit=u.Unit(scale * unit))
    return result.labelled("Luminosity").with_card("DISTFROM", source, "of the distance")


@node("astro.luminosity_column", version=1)
def luminosity_column(
    table: Table,
    flux: str = "flux",
    redshift: str = "redshift",
    *,
    cosmology: Cosmology = "Planck18",
    line: str = "",
) -> Table:
    """Add each row's luminosity distance and luminosity to a table.

    Parameters
    ----------
    table
        A catalogue. Rows with no redshift above 0 are left blank.
    flux
        The column of fluxes, which must have a unit. Its errors are found by name.
    redshift
        The column of redshifts.
    cosmology
        One of astropy's, or a flat one written as H0=70, Om=0.3.
    line
        For fluxes in Jy km/s, the line's name or rest frequency.

    Returns
    -------
    result
        The table, with luminosity_distance, luminosity and any luminosity_error.
    """
    gain, power, unit = _conversion(table.units.get(table.name_of(flux), u.one), line)
    z, fluxes = table.numbers(redshift), table.numbers(flux)
    if z.ndim > 1 or fluxes.ndim > 1:
        raise AflakError(f'"{flux}" and "{redshift}" must each have one number in a row.')
    far, is_known = np.full(len(z), np.nan), np.isfinite(z) & (z > 0)
    if is_known.any():
        far[is_known] = cosmology_named(cosmology).luminosity_distance(z[is_known]).value
    if not is_known.all():
        warn(f"{np.count_nonzero(~is_known):,} of {len(z):,} rows have no redshift above 0.")
    gains = gain * far**2 * np.where(is_known, 1 + z, np.nan) ** power
    columns = {"luminosity_distance": far, "luminosity": gains * fluxes}
    if (errors := table.errors(flux)) is not None:
        columns["luminosity_error"] = gains * errors
    added = Table(columns, dict.fromkeys(columns, unit) | {"luminosity_distance": u.Mpc})
    names = added.names_beside(table.columns)
    return Table(
        {**table.columns, **{names[name]: column for name, column in columns.items()}},
        {**table.units, **{names[name]: each for name, each in added.units.items()}},
    )


@node("astro.star_formation_rate", version=1, measures=True)
def star_formation_rate(
    luminosity: Array | Quantity,
    *,
    calibration: Tracer = "H-alpha (Kennicutt and Evans 2012)",
    imf: Literal["as calibrated", "Salpeter", "Kroupa", "Chabrier"] = "as calibrated",
) -> Annotated[Array, AxesOf("luminosity")]:
    """Turn a luminosity into a star formation rate, SFR.

    All of the light is taken to come from young stars, and none from an active nucleus. The
    calibrations are those of Kennicutt and Evans (2012) and Kennicutt (1998), and the factors
    between mass functions those of Madau and Dickinson (2014).

    Parameters
    ----------
    luminosity
        Without dust, for lines and the ultraviolet. Per Hz for "UV" and "1.4 GHz", and frequency
        times that for "FUV".
    calibration
        The tracer, and whose factor to use.
    imf
        The initial mass function. Those of 2012 are calibrated for Kroupa's, and those of 1998 for
        Salpeter's.

    Returns
    -------
    result
        In solar masses a year, named for its calibration, whose own scatter is not in the error.
    """
    light = luminosity if isinstance(luminosity, Array) else Array.of(luminosity)
    (rate, unit, own), spread = _TRACERS[calibration], spread_of(light.unit)
    if light.unit.is_equivalent(unit / u.kpc**2) and {u.kpc, u.pc} & set(light.unit.bases):
        spread = u.kpc**-2
    if not light.unit.is_equivalent(unit * spread):
        raise AflakError(
            f'{calibration} needs a luminosity in {unit}, not "{light.unit}". A flux needs '
            '"Luminosity" first, and a wrong unit "Set unit".'
        )
    chosen = own if imf == "as calibrated" else imf
    rate *= light.unit.to(unit * spread) * _MASS_FUNCTIONS[chosen] / _MASS_FUNCTIONS[own]
    result = pixelwise(
        lambda values: rate * values.astype(np.float64),
        light,
        variance=lambda _, variances: rate**2 * variances[0],
        unit=u.solMass / u.yr * spread,
    )
    named = result.labelled(f"SFR, {calibration}, {chosen} IMF")
    return named.with_card("CALIBREF", calibration).with_card("IMF", chosen)


def _conversion(unit: u.UnitBase, line: str) -> _Conversion:
    spread, sphere = spread_of(unit), 4 * math.pi * u.Mpc.to(u.cm) ** 2
    flux = unit / spread if isinstance(unit, u.UnitBase) else u.one
    for own, power in (_POWER, 0), (u.W / u.Hz, -1), (_POWER / u.Angstrom, 1):
        if flux.is_equivalent(own / u.cm**2):
            return _Conversion(sphere * flux.to(own / u.cm**2), power, own * spread)
    if not flux.is_equivalent(u.Jy * u.km / u.s):
        raise AflakError(
            f'"{unit}" is not the unit of a flux, such as erg/s/cm2, Jy or Jy km/s. '
            'If it should be, use "Set unit" or "Convert unit".'
        )
    if not line.strip():
        raise _no_frequency(unit)
    # The width is in the source's frame, so each km/s is 1 / (1 + z) of the frequencies at rest.
    gain = sphere * (flux / u.Angstrom).to(_FLUX) / rest_wavelength(line)
    return _Conversion(gain, -1, _POWER * spread)


def _no_frequency(unit: u.UnitBase) -> AflakError:
    return AflakError(f'A flux in "{unit}" needs a frequency. Set "line".')


def _in_mpc(distance: Array | Quantity) -> Array:
    far = (distance if isinstance(distance, Array) else Array.of(distance)).to(u.Mpc)
    if (far.data <= 0).any():
        raise AflakError('"distance" must be above 0.')
    return far
