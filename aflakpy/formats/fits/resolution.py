"""Finds a spectrograph's resolving power: in the file, or from what the instrument is."""

import math

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.instruments import convention_of
from aflakpy.data.astro.resolution import CARD, COMMENT
from aflakpy.formats.fits.hdus import Hdu, read_column
from aflakpy.formats.fits.pixels import StoredImage
from aflakpy.formats.fits.storage import Storage
from aflakpy.types.aliases import Floats

_KNOTS = 12
_FWHM = np.sqrt(8 * np.log(2))  # in standard deviations


def with_resolution(array: Array, storage: Storage, hdus: list[Hdu]) -> Array:
    """Add a card with pairs of a wavelength in Angstrom and the resolving power there."""
    axis = array.spectral
    if axis is None or not axis.unit.is_equivalent(u.m) or array.card(CARD):
        return array
    angstrom = axis.centres * axis.unit.to(u.Angstrom)
    powers = _tabulated(angstrom, storage, hdus)
    powers = _of_instrument(angstrom, array) if powers is None else powers
    known = np.flatnonzero((powers >= 1) & (powers < 1e7) & (angstrom > 0))
    if not len(known):
        return array
    known = known[np.argsort(angstrom[known])]
    parts = np.array_split(known, min(_KNOTS, len(known)))
    pairs = (f"{np.median(angstrom[p]):.0f}:{np.median(powers[p]):.0f}" for p in parts)
    return array.with_card(CARD, " ".join(pairs), COMMENT)


def _tabulated(angstrom: Floats, storage: Storage, hdus: list[Hdu]) -> Floats | None:
    """Read MaNGA's extension, or the column of an SDSS spectrum."""
    for hdu in hdus:
        if hdu.name in ("SPECRES", "SRES") and hdu.shape[-1:] == angstrom.shape:
            box = (*(range(1) for _ in hdu.shape[:-1]), range(len(angstrom)))
            return StoredImage(storage, hdu).values(box).ravel()
        columns = [hdu.text(f"TTYPE{n}").lower() for n in range(1, 9)] if hdu.is_table else []
        if "wdisp" in columns and hdu.get("NAXIS2") == len(angstrom):
            pixels = read_column(storage, hdu, "wdisp")[0]
            if pixels.ndim > 1 or pixels.dtype.kind != "f":
                continue
            sigma = np.log(10) * 1e-4 * pixels
            return np.asarray(1 / (_FWHM * np.where(sigma > 0, sigma, np.inf)))
    return None


def _of_instrument(angstrom: Floats, array: Array) -> Floats:
    """Return 0 if it is unknown. One stated power is taken to hold at the middle of the axis."""

    def card(key: str) -> str:
        return str(array.card(key) or "").strip().upper()

    convention, stated = convention_of(card), array.card("SPEC_RES")
    if convention.fwhm:
        return angstrom / np.polyval(convention.fwhm, angstrom)
    factors = [choices.get(card(key), 0) for key, choices in convention.power.items()]
    power = stated if isinstance(stated, int | float) else math.prod(factors or [0])
    return angstrom / np.median(angstrom) * power
