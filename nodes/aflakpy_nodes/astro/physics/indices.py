"""Measures the 4000 Angstrom break and the Lick indices."""

import re
from dataclasses import replace
from typing import Annotated, Any

import astropy.units as u
import numpy as np

from aflakpy import (
    AflakError,
    Array,
    Axes,
    Floats,
    Spectra,
    Spectrum,
    Suggestions,
    Table,
    air_to_vacuum,
    aligned,
    blocks,
    node,
    suggest,
    unit_label,
    warn,
)
from aflakpy_nodes.astro.physics.index_bands import INDICES, Index
from aflakpy_nodes.astro.redshift.nodes import Known, find_redshift
from aflakpy_nodes.astro.spectra.channels import C_KMS, PerSpectrum, along_first, axis_of
from aflakpy_nodes.astro.spectra.scatter import with_errors

_UNITS = {"break": u.one, "width": u.Angstrom, "magnitude": u.mag}
_LEAST_VALID = 0.8  # of each band


def _choices() -> dict[str, str]:
    return {name: f"{x.blue[0]:.0f} to {x.red[1]:.0f} Angstrom" for name, x in INDICES.items()}


@node("astro.spectral_index", version=1, measures=True)
def spectral_index(
    data: Spectra,
    name: Annotated[str, Suggestions(_choices)] = "Dn4000",
    *,
    redshift: Known = None,
    velocity: Annotated[Array, Axes(0, most=2)] | None = None,
) -> PerSpectrum:
    """Measure the 4000 Angstrom break, D4000, or a Lick index.

    Emission is not taken out, and the spectra are not brought to the Lick system's resolution. The
    bands are those of Balogh et al. (1999), Bruzual (1983), Trager et al. (1998), and Worthey and
    Ottaviani (1997).

    Parameters
    ----------
    data
        A spectrum or a cube, with its continuum. Errors are measured if it has none.
    name
        Dn4000 is the narrow break and D4000 the wide one. Others are such as H-delta A or Mg b.
    redshift
        Of the source. Leave it empty to have it found.
    velocity
        A map of each spaxel's velocity from the redshift, by which its bands are moved. One that
        says which redshift it counts from, as that of Fit lines does, needs no other.

    Returns
    -------
    result
        A ratio of fluxes per frequency; or Angstrom at rest or magnitudes, positive in absorption.
        It is blank where over a fifth of a band is.
    """
    name, index = _named(name)
    redshift = _redshift_of(data, redshift, velocity)
    if not _covers(data, index, redshift):
        low, high = np.multiply((index.blue[0], index.red[1]), 1 + redshift)
        raise AflakError(
            f"At a redshift of {redshift:g}, {name} needs {low:.0f} to {high:.0f} Angstrom, and "
            f"the data have {axis_of(data).describe()}."
        )
    stretch = np.full(data.shape[1:], 1 + redshift)
    if velocity is not None:
        stretch *= 1 + _speeds(velocity, data[0]) / C_KMS
    return _measured(with_errors(data), index, stretch).labelled(name)


@node("astro.index_table", version=1, title="Table of indices", measures=True)
def index_table(spectrum: Spectrum, *, redshift: Known = None) -> Table:
    """Measure both breaks and all the Lick indices that a spectrum covers, as Spectral index does.

    Parameters
    ----------
    spectrum
        With its continuum. Errors are measured if it has none.
    redshift
        Of the source. Leave it empty to have it found.

    Returns
    -------
    result
        A row for each index, with its value, its error and its unit.
    """
    redshift, spectrum = _redshift_of(spectrum, redshift, None), with_errors(spectrum)
    found = {
        name: _measured(spectrum, index, np.array(1 + redshift))
        for name, index in INDICES.items()
        if _covers(spectrum, index, redshift)
    }
    if not found:
        raise AflakError(
            f"At a redshift of {redshift:g}, no index is within {axis_of(spectrum).describe()}."
        )
    return Table({
        "index": np.array(list(found)),
        "value": np.array([each.data for each in found.values()], np.float64),
        "value_error": np.sqrt([each.read_variance() for each in found.values()]),
        "unit": np.array([unit_label(each.unit) for each in found.values()]),
    })  # fmt: skip


def _named(text: str) -> tuple[str, Index]:
    def key(name: str) -> str:
        return re.sub(r"[^a-z0-9]", "", name.lower())

    for name, index in INDICES.items():
        if key(name) == key(text):
            return name, index
    raise AflakError(f'"{text[:80]}" is not an index. {suggest(text, INDICES)}')


def _redshift_of(data: Array, given: float | None, velocity: Array | None) -> float:
    if velocity is not None and isinstance(zero := velocity.card("Z_ZERO"), float):
        return zero
    if given is None and axis_of(data).frame == "SOURCE":
        return 0.0
    return float(find_redshift(data, given).redshift)


def _speeds(velocity: Array, like: Array) -> Any:
    if velocity.ndim not in (0, like.ndim):
        raise AflakError('"velocity" must be one number, or have one for each spectrum.')
    if velocity.unit == u.one:
        warn('"velocity" has no unit, so km/s is assumed.')
        velocity = replace(velocity, unit=u.km / u.s)
    return aligned(velocity.to(u.km / u.s), like)((slice(None),) * like.ndim).astype(np.float64)


def _edges(data: Array) -> Floats:
    """Return the lower and the upper edges of the channels, in Angstrom in vacuum."""
    axis = axis_of(data)
    hertz = axis.convert(axis.centres + np.outer((-0.5, 0.5), axis.steps), axis.unit, u.Hz)
    return np.sort(C_KMS * 1e13 / hertz, axis=0)


def _covers(data: Array, index: Index, redshift: float) -> bool:
    edges, bands = _edges(data), air_to_vacuum(index.bands) * (1 + redshift)
    inside = np.diff(np.clip(bands, edges.min(), edges.max()))
    return bool((inside >= _LEAST_VALID * np.diff(bands)).all())


def _measured(data: Array, index: Index, stretch: Floats) -> Array:
    """Return the index of each spectrum, whose 1 + z is in `stretch`, with its variance."""
    bands, edges = air_to_vacuum(index.bands), _edges(data)
    known = stretch[np.isfinite(stretch)]
    low, high = bands.min() * known.min(initial=np.inf), bands.max() * known.max(initial=0)
    [near] = np.nonzero((edges[1] > low) & (edges[0] < high))
    if not len(near):
        raise AflakError('"velocity" is blank, or moves all the bands off the data.')
    part, edges = data[near[0] : near[-1] + 1], edges[:, near]
    is_per_hertz = any(base.is_equivalent((u.Jy, u.Hz)) for base in data.unit.bases if base != u.s)
    # A break is defined on flux per frequency, and the other indices on flux per wavelength.
    power = 2 * ((index.kind == "break") - is_per_hertz)
    gains = along_first((edges.mean(axis=0) / edges.mean()) ** power, data.ndim)
    correlation = part.noise.correlation.along([0])

    def work(block: blocks.Block) -> Floats:
        values, variances = part.read_both(block.index)
        assert variances is not None
        valid = np.isfinite(values)
        lower, upper = (along_first(each, data.ndim) / stretch[block.index[1:]] for each in edges)
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = [_shares(lower, upper, valid, *band) for band in bands]
            flux = np.where(valid, values * gains, 0)
            value, slopes = _with_slopes(index, flux, (lower + upper) / 2, shares)
            terms = np.where(valid & (slopes != 0), slopes * gains * np.sqrt(variances), 0)
            return np.array([value, (terms * correlation.times(terms)).sum(axis=0)])

    found, parts = np.empty((2, *data.shape[1:])), blocks.tiles(part.shape, cost=16)
    for block, both in zip(parts, blocks.each_block(work, parts), strict=True):
        found[(slice(None), *block.index[1:])] = both
    value, variance = np.where(np.isfinite(found[0]), found, np.nan)
    return part.derive(
        np.asarray(value, data.dtype),
        axes=data.axes[1:],
        unit=_UNITS[index.kind],
        variance=variance,
    )


def _shares(lower: Floats, upper: Floats, valid: Any, start: float, stop: float) -> Floats:
    """Return each channel's weight in the mean over a band, which may cut it."""
    overlaps = valid * np.maximum(np.minimum(upper, stop) - np.maximum(lower, start), 0)
    total = overlaps.sum(axis=0)
    return np.asarray(overlaps / np.where(total >= _LEAST_VALID * (stop - start), total, np.nan))


def _with_slopes(
    index: Index, flux: Floats, wavelengths: Floats, shares: list[Floats]
) -> tuple[Floats, Floats]:
    """Return the index, and how it changes with each channel's flux."""
    blue, red = ((each * flux).sum(axis=0) for each in shares[:2])
    blue, red = (np.where(each > 0, each, np.nan) for each in (blue, red))
    if index.feature is None:
        return red / blue, (shares[1] - red / blue * shares[0]) / blue
    first, last = ((each * wavelengths).sum(axis=0) for each in shares[:2])
    along = np.clip((wavelengths - first) / (last - first), 0, 1)
    continuum = blue + (red - blue) * along
    direct = shares[2] / continuum
    mean, pull = (direct * flux).sum(axis=0), direct * flux / continuum
    slopes = direct - shares[0] * (pull * (1 - along)).sum(0) - shares[1] * (pull * along).sum(0)
    if index.kind == "magnitude":
        return -2.5 * np.log10(mean), -2.5 / np.log(10) * slopes / mean
    width = index.feature[1] - index.feature[0]
    return width * (1 - mean), -width * slopes
