"""Works out which HDU holds the science, and which its uncertainty and its mask."""

import re
from typing import Literal

from aflakpy.formats.fits.hdus import Hdu
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError

Uncertainty = Literal["variance", "sigma", "inverse variance"]

_SCIENCE = ("SCI", "DATA", "FLUX", "OBS", "PRIMARY")
_MASKS = ("DQ", "MASK", "BADPIX", "BPM", "QUAL", "QUALITY", "FLAG", "FLAGS")
_UNCERTAINTIES: dict[str, Uncertainty] = {
    "IVAR": "inverse variance", "INVVAR": "inverse variance",
    "STAT": "variance", "VAR": "variance", "VARIANCE": "variance",
    "ERR": "sigma", "ERROR": "sigma", "ERRS": "sigma", "NOISE": "sigma", "SIGMA": "sigma",
    "UNCERT": "sigma", "UNC": "sigma",
}  # fmt: skip
# As ESO's HDUCLAS3 and astropy's UTYPE state it.
_DECLARED: dict[str, Uncertainty] = {
    "MSE": "variance", "RMSE": "sigma", "INVMSE": "inverse variance",
    "VarianceUncertainty": "variance", "StdDevUncertainty": "sigma",
    "InverseVariance": "inverse variance",
}  # fmt: skip
WAVELENGTH_NAMES = ("WAVE", "WAVELENGTH", "LAMBDA")

_MANGA_DO_NOT_USE = 1024
_JWST_DO_NOT_USE = 1


def find_science(hdus: list[Hdu], wanted: str) -> Hdu:
    """Return the HDU that `wanted` names or numbers, or with neither, the likeliest."""
    images = [hdu for hdu in hdus if hdu.shape]
    if not images:
        raise AflakError("it holds no image, spectrum or cube")
    if wanted:
        for name in wanted.upper().split(","):
            for hdu in (hdu for hdu in images if name.strip() in (hdu.name, str(hdu.index))):
                return hdu
        raise AflakError(
            f'it has no image HDU "{wanted}". Choose from: {", ".join(map(str, images))}'
        )

    def likelihood(hdu: Hdu) -> tuple[bool, bool, int]:
        role = _split(hdu.name)[1]
        is_companion = role in (*_MASKS, *_UNCERTAINTIES, *WAVELENGTH_NAMES)
        is_named = role in _SCIENCE or hdu.index == 0 or hdu.text("HDUCLAS2") == "DATA"
        return not is_companion, is_named, sum(length > 1 for length in hdu.shape)

    return max(images, key=likelihood)


def find_uncertainty(hdus: list[Hdu], science: Hdu) -> tuple[Hdu, Uncertainty] | None:
    hdu = _companion(hdus, science, "ERRDATA", tuple(_UNCERTAINTIES), (science.shape,))
    if hdu is None:
        return None
    declared = _DECLARED.get(hdu.text("HDUCLAS3")) or _DECLARED.get(hdu.text("UTYPE"))
    kind = declared or _UNCERTAINTIES.get(_split(hdu.name)[1])
    if kind is None:
        warn(f"HDU {hdu} is not used: its header does not say what kind of uncertainty it holds.")
    return (hdu, kind) if kind else None


def find_mask(hdus: list[Hdu], science: Hdu) -> tuple[Hdu, int | None] | None:
    """Return the mask and the bits that condemn a pixel; None means any but zero."""
    hdu = _companion(hdus, science, "QUALDATA", _MASKS, (science.shape, science.shape[-2:]))
    if hdu is None:
        return None
    origin = " ".join(
        source.text(key).upper()
        for source in (hdus[0], science, hdu)
        for key in ("MASKNAME", "INSTRUME", "TELESCOP")
    )
    if "MANGA" in origin:
        return hdu, _MANGA_DO_NOT_USE
    if "JWST" in origin:
        return hdu, _JWST_DO_NOT_USE
    return hdu, int(hdu.number("QUALMASK", 0)) or None


def _companion(
    hdus: list[Hdu],
    science: Hdu,
    pointer: str,
    roles: tuple[str, ...],
    shapes: tuple[tuple[int, ...], ...],
) -> Hdu | None:
    fitting = [hdu for hdu in hdus if hdu is not science and hdu.shape in shapes]
    fitting = [h for h in fitting if h.number("EXTVER", 1) == science.number("EXTVER", 1)]
    if named := science.text(pointer).upper():
        for hdu in fitting:
            if hdu.name == named:
                return hdu
        warn(f'The header refers to an extension "{named}", which is missing or of another shape.')
    prefix, role = _split(science.name)
    if role in (*_MASKS, *_UNCERTAINTIES):
        return None
    # 018.DATA goes with 018.NOISE and FLUX with FLUX_IVAR, but BIN_MASK goes with nothing.
    prefixes = {science.name}
    if role in _SCIENCE or science is find_science(hdus, ""):
        prefixes.add(prefix)
    # A map in the primary HDU has no name to match, as in PRIMARY with HALPHA_ERR.
    is_a_pair = (
        science.index == 0 and pointer == "ERRDATA" and sum(bool(h.shape) for h in hdus) == 2
    )
    for wanted in roles:
        for hdu in fitting:
            its_prefix, its_role = _split(hdu.name)
            if its_role == wanted and (its_prefix in prefixes or is_a_pair):
                return hdu
    return None


def _split(name: str) -> tuple[str, str]:
    """Return what comes before a name's last word, and that word."""
    *before, last = re.split(r"([._ -])", name)
    return "".join(before[:-1]), last
