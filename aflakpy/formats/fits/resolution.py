"""Finds a spectrograph's resolving power: in the file, or from what the instrument is."""

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.formats.fits.hdus import Hdu, astropy_hdus
from aflakpy.formats.fits.pixels import FitsSource
from aflakpy.formats.fits.storage import Storage
from aflakpy.types.aliases import Floats

CARD = "RESPOWER"
_KNOTS = 12
_FWHM = np.sqrt(8 * np.log(2))  # in standard deviations

_MUSE_FWHM = (5.866e-8, -9.187e-4, 6.040)  # a polynomial in Angstrom (Bacon et al. 2017)
_SAMI_FWHM = {"580V": 2.65, "1000R": 1.61}  # Angstrom
_KMOS = {"IZ": 3400, "YJ": 3600, "H": 4000, "K": 4200, "HK": 2000}
_KCWI = {"BL": 900, "BM": 2000, "BH1": 4500, "BH2": 4500, "BH3": 4500}
_KCWI_SLICERS = {"LARGE": 1, "MEDIUM": 2, "SMALL": 4}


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
    return array.with_card(CARD, " ".join(pairs), "Angstrom:resolving power")


def _tabulated(angstrom: Floats, storage: Storage, hdus: list[Hdu]) -> Floats | None:
    """Read MaNGA's extension, or the column of an SDSS spectrum."""
    for hdu in hdus:
        if hdu.name in ("SPECRES", "SRES") and hdu.shape[-1:] == angstrom.shape:
            box = (*(range(1) for _ in hdu.shape[:-1]), range(len(angstrom)))
            return FitsSource(storage, hdu, None, None).read(box).ravel()
        columns = [hdu.text(f"TTYPE{n}").lower() for n in range(1, 9)] if hdu.is_table else []
        if "wdisp" in columns and hdu.get("NAXIS2") == len(angstrom):
            with astropy_hdus(storage) as opened:
                sigma = np.log(10) * 1e-4 * opened[hdu.index].data["wdisp"]
            return np.asarray(1 / (_FWHM * np.where(sigma > 0, sigma, np.inf)))
    return None


def _of_instrument(angstrom: Floats, array: Array) -> Floats:
    """Return 0 if it is unknown. One stated power is taken to hold at the middle of the axis."""

    def card(key: str) -> str:
        return str(array.card(key) or "").strip().upper()

    name, stated = card("INSTRUME"), array.card("SPEC_RES")
    if name == "MUSE":
        return angstrom / np.polyval(_MUSE_FWHM, angstrom)
    if "SAMI" in name and card("GRATID") in _SAMI_FWHM:
        return angstrom / _SAMI_FWHM[card("GRATID")]
    power = {
        "KMOS": _KMOS.get(card("ESO INS GRAT1 ID"), 0),
        "KCWI": _KCWI.get(card("BGRATNAM"), 0) * _KCWI_SLICERS.get(card("IFUNAM"), 0),
    }.get(name, 0) * (card("CAMERA") != "RED")
    return angstrom / np.median(angstrom) * (stated if isinstance(stated, int | float) else power)
