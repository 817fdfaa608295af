"""Opens a FITS file as an `Array`, reading its headers and none of its pixels."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import astropy.units as u
from astropy.io import fits

from aflakpy.data.array import Array, Card
from aflakpy.data.astro.beam import Beam
from aflakpy.data.astro.sky import SkyAxis
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.axes import LinearAxis
from aflakpy.data.units import parse_standard_unit, parse_unit
from aflakpy.formats.fits.beams import with_channel_beams
from aflakpy.formats.fits.coordinates import Coordinates
from aflakpy.formats.fits.correlation import found_noise, stored_noise
from aflakpy.formats.fits.hdus import Hdu, list_hdus
from aflakpy.formats.fits.pixels import FitsSource
from aflakpy.formats.fits.resolution import with_resolution
from aflakpy.formats.fits.roles import Uncertainty, find_mask, find_science, find_uncertainty
from aflakpy.formats.fits.storage import open_storage
from aflakpy.formats.fits.tables import find_spectrum_table, read_spectrum_table
from aflakpy.runtime.errors import AflakError, FileChangedError

_STRUCTURE = re.compile(r"SIMPLE|XTENSION|EXTEND|BITPIX|NAXIS\d*|[PG]COUNT|CHECKSUM|DATASUM|")


def open_fits(
    path: str | Path,
    *,
    hdu: str = "",
    use_mask: bool = True,
    use_uncertainty: bool = True,
    uncertainty: Uncertainty | None = None,
    unit: str = "",
    spectral_unit: str = "",
    keep_channel: bool = False,
) -> Array:
    """Return the science data of a file, with its mask applied and its uncertainty attached.

    Every option overrides what would otherwise be found from the headers. With `keep_channel`, a
    spectral axis of length one is not dropped.
    """
    path = Path(path)
    try:
        storage = open_storage(path)
    except OSError as error:
        raise AflakError(f"Cannot read {path}: {error.strerror}.") from error
    hdus = list_hdus(storage)
    try:
        if table := find_spectrum_table(hdus, hdu):
            spectrum = read_spectrum_table(storage, hdus[0], table, use_mask, unit, spectral_unit)
            noise = found_noise(spectrum, storage, hdus)
            spectrum = replace(spectrum, header=_cards(hdus[0], hdus[0]), noise=noise)
            return with_resolution(spectrum, storage, hdus)
        science = find_science(hdus, hdu)
        found = find_uncertainty(hdus, science) if use_uncertainty else None
        mask = find_mask(hdus, science) if use_mask else None
        array = Array(
            FitsSource(storage, science, found and (found[0], uncertainty or found[1]), mask),
            Coordinates(storage, hdus, science, spectral_unit).axes(),
            parse_unit(unit) if unit else _stated_unit(hdus, science),
            _beam(science) or _beam(hdus[0]),
            _cards(hdus[0], science),
        )
        array = with_channel_beams(array, storage, hdus)
        array = _with_plane_names(with_resolution(array, storage, hdus), science)
    except FileChangedError:
        raise
    except AflakError as error:
        raise AflakError(f"Cannot read {path}: {str(error).rstrip('.')}.") from error
    stored = stored_noise(storage, hdus, science)
    array = _in_standard_order(replace(array, noise=stored) if stored else array, keep_channel)
    noise = array.noise if stored else found_noise(array, storage, hdus)
    name = hashlib.sha256(f"{storage.identity} {science.index}".encode()).hexdigest()[:16]
    return replace(array, noise=noise.named(name, array.shape))


def _stated_unit(hdus: list[Hdu], science: Hdu) -> u.UnitBase:
    """Our own files follow the standard, so their spelling needs no guess."""
    text = science.text("BUNIT") or _primary_unit(hdus, science)
    is_ours = any(hdu.text("CREATOR") == "aflakpy" for hdu in hdus)
    return parse_standard_unit(text) if is_ours else parse_unit(text)


def _primary_unit(hdus: list[Hdu], science: Hdu) -> str:
    """An empty primary HDU speaks for the science data, but not for a mask or a weight map."""
    speaks_for_it = not hdus[0].shape and science is find_science(hdus, "")
    return hdus[0].text("BUNIT") if speaks_for_it else ""


def _with_plane_names(array: Array, hdu: Hdu) -> Array:
    """Read the names of the first axis's planes, and the wavelengths of those that are lines."""
    if not (hdu.text("PLANE1") and isinstance(axis := array.axes[0], LinearAxis)):
        return array
    numbers = range(1, min(array.shape[0], 999) + 1)
    labels = tuple(hdu.text(f"PLANE{n}") for n in numbers)
    waves = tuple(hdu.number(f"RESTW{n}", 0) for n in numbers)
    if len(labels) < array.shape[0] or not all(labels):
        return array
    axis = replace(axis, labels=labels, wavelengths=waves if all(waves) else ())
    return replace(array, axes=(axis, *array.axes[1:]))


def _beam(hdu: Hdu) -> Beam | None:
    major = hdu.number("BMAJ", 0)
    return Beam(major, hdu.number("BMIN", major), hdu.number("BPA", 0)) if major > 0 else None


def _cards(primary: Hdu, science: Hdu) -> tuple[Card, ...]:
    """Return the science HDU's cards, then those of the primary that it does not repeat."""
    cards: list[Card] = []
    for hdu in dict.fromkeys((science, primary)):
        stated = {key for key, _, _ in cards} - {"COMMENT", "HISTORY"}
        for card in hdu.header.cards:
            if card.keyword in stated or _STRUCTURE.fullmatch(card.keyword):
                continue
            try:
                value = card.value if isinstance(card.value, str | int | float) else ""
                cards.append((card.keyword, value, card.comment))
            except fits.VerifyError:
                cards.append((card.keyword, "", "unreadable"))
    return tuple(cards)


def _in_standard_order(array: Array, keep_channel: bool) -> Array:
    """Drop idle axes and order the rest as `[anything else, channel, y, x]`."""
    is_spectrum = isinstance(array.axes[-1], SpectralAxis)
    spatial = 1 if is_spectrum else 2
    has_sky = any(
        isinstance(a, SkyAxis) and n > 1 for a, n in zip(array.axes, array.shape, strict=True)
    )
    index = tuple(
        0
        if length == 1
        and number < array.ndim - spatial
        and not (keep_channel and array.axes[number] is array.spectral)
        and not (has_sky and isinstance(array.axes[number], SkyAxis))
        else slice(None)
        for number, length in enumerate(array.shape)
    )
    if 0 in index:
        array = array[index]

    def rank(number: int) -> int:
        axis = array.axes[number]
        if isinstance(axis, SpectralAxis):
            return 1
        is_stokes = not isinstance(axis, SkyAxis) and axis.name == "STOKES"
        is_outer = number < array.ndim - 3 and not isinstance(axis, SkyAxis)
        return 0 if is_stokes or is_outer else 2

    order = tuple(sorted(range(array.ndim), key=rank))
    return array if order == tuple(range(array.ndim)) else array.transposed(order)
