"""Gathers the cards and tables of a sky's distortion, for wcslib to evaluate."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from aflakpy.data.astro.cards import Cards
from aflakpy.data.astro.lookups import lookups_in
from aflakpy.data.astro.sky import Sky, parsed_wcs
from aflakpy.formats.fits.coordinates import iraf
from aflakpy.formats.fits.coordinates.cards import WcsCards
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError

_SIP = re.compile(r"[AB]P?_(ORDER|\d\d?_\d\d?)")
_AFTER_MATRIX = re.compile(r"CQDIS[12]|DQ[12]\..+")
_BEFORE_MATRIX = re.compile(r"(CPDIS|D2IMDIS)[12]|(DP|D2IM)[12]\..+|AXISCORR")
_PLATE = re.compile(r"PLTRA[HMS]|PLTDEC(SN|[DMS])|CNPIX[12]|[XY]PIXELSZ|PPO[1-6]|AMD[XY]\d\d?")
_HIGHEST_ORDER = 20
_PLATE_RADIUS = 3.0  # degrees
# TPV's number for each term x^i y^j that a plate solution can have. The gaps are radial terms.
_TPV_TERMS = {
    first + j: (degree - j, j)
    for degree, first in enumerate((0, 1, 4, 7, 12, 17))
    for j in range(degree + 1)
}


def distorted(sky: Sky, cards: WcsCards, extensions: Callable[[], list[Any]]) -> Sky:
    """Return the sky with the header's distortions, or without them if they cannot be used."""
    try:
        whole = _with_sip(_with_iraf(_with_tpv(sky, cards), cards), cards)
        whole = _with_lookups(_with_tpd(whole, cards), cards, extensions)
        if whole.is_distorted:
            whole.to_world(0, 0)
        return whole
    except AflakError as error:
        reason = str(error).rstrip(".")
        warn(f"The sky's distortion is not used, so positions are approximate: {reason}.")
        return sky.undistorted()


def has_plate(cards: WcsCards) -> bool:
    """Return whether it is a scan of the Digitized Sky Survey, with its plate's solution."""
    return all(map(cards.has, ("PLTRAH", "PLTDECD", "PPO3", "XPIXELSZ", "AMDX1", "AMDY1")))


def plate_cards(cards: WcsCards) -> Cards:
    """Return a plate's polynomial as TPV, which survives binning and which every program reads."""
    stated = {key[0]: cards.get(key[0]) for key in cards.matching(_PLATE)}
    plate = parsed_wcs({"CNPIX1": 0, "CNPIX2": 0} | stated).wcs
    matrix = plate.get_pc() * plate.get_cdelt()[:, None]
    if not np.isfinite([*matrix, plate.crpix]).all() or not np.linalg.det(matrix):
        raise AflakError("its plate solution is not valid")
    linear = np.mgrid[-1:1:9j, -1:1:9j].reshape(2, -1) * _PLATE_RADIUS
    true = plate.p2s(np.linalg.solve(matrix, linear).T + plate.crpix, 1)["imgcrd"].T
    found: Cards = {"CTYPE1": "RA---TPV", "CTYPE2": "DEC--TPV", "CUNIT1": "deg", "CUNIT2": "deg"}
    for k, (own, other) in enumerate((linear, linear[::-1])):
        terms = np.column_stack([own**i * other**j for i, j in _TPV_TERMS.values()])
        weights = np.linalg.lstsq(terms, true[k])[0].tolist()
        found |= {f"CRVAL{k + 1}": float(plate.crval[k]), f"CRPIX{k + 1}": float(plate.crpix[k])}
        found |= {f"CD{k + 1}_{j + 1}": float(matrix[k, j]) for j in (0, 1)}
        found |= {f"PV{k + 1}_{m}": w for m, w in zip(_TPV_TERMS, weights, strict=True)}
    return found


def _changed(sky: Sky, added: Cards, projection: str = "", without: str = "") -> Sky:
    cards = {key: v for key, v in sky.cards.items() if not (without and key.startswith(without))}
    if projection:
        cards |= {key: str(cards[key])[:5] + projection for key in ("CTYPE1", "CTYPE2")}
    return replace(sky, cards=cards | added)


def _with_tpv(sky: Sky, cards: WcsCards) -> Sky:
    """TAN has no parameters for its latitude, so any are SCAMP's polynomial."""
    prefix = "PV1_" if sky.is_swapped else "PV2_"
    terms = [value for key, value in sky.cards.items() if key.startswith(prefix)]
    if sky.projection != "TAN" or not terms:
        return sky
    is_repeated = cards.text("CTYPE1").upper().endswith("-SIP") and cards.has("A_ORDER")
    if is_repeated or not any(terms):
        return _changed(sky, {}, without="PV")
    return _changed(sky, {}, "TPV")


def _with_sip(sky: Sky, cards: WcsCards) -> Sky:
    found = {key[0]: cards.number(key[0], 0) for key in cards.matching(_SIP)}
    if "A_ORDER" not in found or sky.projection == "TPV":
        return sky
    if not cards.text("CTYPE1").upper().endswith("-SIP"):
        if cards.shared("DRIZCORR") == "COMPLETE" or cards.shared("NDRIZIM"):
            return sky  # left over from the exposures, whose distortion drizzling took out
        warn('The SIP distortion is applied, though CTYPE1 does not end in "-SIP".')
    orders = {key: int(value) for key, value in found.items() if key.endswith("ORDER")}
    if max(orders.values()) > _HIGHEST_ORDER:
        raise AflakError(f"its order is above {_HIGHEST_ORDER}")
    return _changed(sky, {**found, **orders}, f"{sky.projection}-SIP")


def _with_iraf(sky: Sky, cards: WcsCards) -> Sky:
    if (projection := sky.projection) not in ("TNX", "ZPX"):
        return sky
    found = [iraf.attributes(cards, n) for n in (1, 2)]
    radial = {key: text for key, text in found[1].items() if re.fullmatch(r"projp\d", key)}
    names = ("latcor", "lngcor") if sky.is_swapped else ("lngcor", "latcor")
    surfaces = [each.get(name, "") for each, name in zip(found, names, strict=True)]
    if not all(map(_is_number, [*radial.values(), *" ".join(surfaces).split()])):
        raise AflakError("its WAT cards hold words where numbers should be")
    if not any(surfaces):  # wcslib insists on them
        prefix = "PV1_" if sky.is_swapped else "PV2_"
        terms: Cards = {prefix + key[-1]: float(text) for key, text in radial.items()}
        return _changed(sky, terms, "ZPN" if projection == "ZPX" else "TAN", "PV")
    added: Cards = {"WAT0_001": "system=image"}
    for n, (name, surface) in enumerate(zip(names, surfaces, strict=True), 1):
        words = [f"wtype={projection.lower()}", f"axtype={sky.names[n - 1].lower()}"]
        words += [f"{key}={text}" for key, text in radial.items()]
        added |= iraf.attribute_cards(n, f'{" ".join(words)} {name} = "{_checked(surface)} "')
    if any(piece.endswith(" ") for n in (1, 2) for piece in iraf.pieces(cards, n)[:-1]):
        warn(
            f"The {projection} distortion is read whole, as IRAF does. astropy stops at a WAT card "
            "that ends in a blank, so it gives other positions for this file."
        )
    return _changed(sky, added, without="PV")


def _checked(surface: str) -> str:
    """Return a surface's numbers, if there are as many as its orders call for."""
    numbers = [float(word) for word in surface.split()] or [3, 1, 1, 0, -1, 1, -1, 1, 0]
    form, across, up, mixing = map(int, (numbers + [0] * 4)[:4])
    if form in (1, 2, 3) and 0 < min(across, up) <= max(across, up) <= _HIGHEST_ORDER:
        powers = [(i, j) for i in range(across) for j in range(up)]
        unmixed = across + up - 1
        half = sum(i + j < max(across, up) for i, j in powers)
        if len(numbers) - 8 == {0: unmixed, 1: len(powers), 2: half}.get(mixing):
            return " ".join(map(repr, map(float, numbers)))
    raise AflakError("its WAT cards do not hold a whole surface")


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d{1,20}\.?\d{0,25}|\.\d{1,25})([eE][-+]?\d\d?)?", word))


def _with_tpd(sky: Sky, cards: WcsCards) -> Sky:
    """Such a polynomial comes between PC and CDELT, so the two must stay apart."""
    found: Cards = {key[0]: cards.get(key[0]) for key in cards.matching(_AFTER_MATRIX)}
    if not (found.keys() & {"CQDIS1", "CQDIS2"}):
        return sky
    if cards.has_matrix("CD", (1, 2)) and not cards.has_matrix("PC", (1, 2)):
        return _changed(sky, found)
    matrix = sky.matrix
    for i in (1, 2):
        scale = cards.number(f"CDELT{i}", 1) * cards.degrees(i)
        found[f"CDELT{i}"] = scale
        found |= {f"PC{i}_{j}": float(matrix[i - 1, j - 1] / scale) for j in (1, 2)}
    return _changed(sky, found, without="CD")


def _with_lookups(sky: Sky, cards: WcsCards, extensions: Callable[[], list[Any]]) -> Sky:
    found = {key[0]: cards.get(key[0]) for key in cards.matching(_BEFORE_MATRIX)}
    if not found:
        return sky
    try:
        lookups = lookups_in(parsed_wcs({**sky.cards, **found}, extensions()))
    except AflakError as error:
        warn(f"The sky's finer distortion, in CPDIS or D2IMDIS, is not used: {error}.")
        return sky
    return replace(sky, lookups=lookups)
