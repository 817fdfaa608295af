"""Finds the sky in a header. wcslib checks all but the plainest, and computes every position."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from aflakpy.data.astro.cards import Cards
from aflakpy.data.astro.sky import Sky, SkyAxis
from aflakpy.formats.fits.coordinates.cards import WcsCards
from aflakpy.formats.fits.coordinates.distortions import distorted, has_plate, plate_cards
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError
from aflakpy.types.aliases import Floats

CELESTIAL = re.compile(r"(RA|DEC|[A-Z]L(?:ON|AT)|[A-Z]{2}L[NT])-+([A-Z]{3})(-[A-Z]{3})?")
_CTYPE = re.compile(r"CTYPE([1-9])([A-Z]?)")
_LATITUDE = re.compile(r"DEC|.LAT|..LT")
_SYSTEMS = {"J2000": "FK5", "B1950": "FK4", "ICRF": "ICRS"}
_NO_OFFSET = 1e-12  # degrees; CLASS writes a step of 0, which wcslib would refuse
_ZENITHAL = ("TAN", "SIN", "ARC", "ZEA", "STG")
_CYLINDRICAL = ("CAR", "SFL", "GLS")


def sky_axes(cards: WcsCards, extensions: Callable[[], list[Any]]) -> dict[int, SkyAxis]:
    """Return the sky's two axes by their numbers, or nothing.

    `extensions` gives the file's tables of distortion, as astropy's HDUs.
    """
    pair, version = _pair(cards)
    try:
        if has_plate(cards) and len(cards.shape) > 1:
            pair, sky = (1, 2), Sky(plate_cards(cards) | _frame_cards(cards, ""))
        elif pair and pair[0] <= len(cards.shape):  # a slit has only the first
            sky = _projection(cards, pair, version)
            if pair == (1, 2) and not version:
                sky = distorted(sky, cards, extensions)
        else:
            return {}
        if not _is_plain(sky):
            sky.to_world(0, 0)
    except AflakError as error:
        if not pair or any(_length(cards, n) > 1 for n in pair):
            warn(f"The image has no place on the sky: {str(error).rstrip('.')}.")
        return {}
    if any(cards.mixed_with(n) - set(pair) for n in pair):
        warn("The sky shifts from plane to plane. Each is given the place of the reference plane.")
    return {n: SkyAxis(sky, index) for index, n in enumerate(pair) if n <= len(cards.shape)}


def lone_place(cards: WcsCards) -> tuple[float, float] | None:
    """Return the ICRS position of a single spectrum, or of the middle of a slit."""
    pair, version = _pair(cards)
    is_slit = pair and pair[1] > len(cards.shape)
    if not pair or (not is_slit and any(_length(cards, n) > 1 for n in pair)):
        return None
    try:
        matrix = cards.matrix(pair, version) + _NO_OFFSET * np.eye(2)
        sky = _projection(cards, pair, version, matrix)
        return sky.pointing((_length(cards, pair[0]) - 1) / 2, 0)
    except AflakError:
        return None


def _length(cards: WcsCards, n: int) -> int:
    return cards.shape[-n] if n <= len(cards.shape) else 1


def _pair(cards: WcsCards) -> tuple[tuple[int, ...], str]:
    """Return the numbers of the sky's axes, and the letter of the first version that has both."""
    found: dict[str, list[int]] = {}
    for key in cards.matching(_CTYPE):
        if CELESTIAL.fullmatch(cards.text(key[0]).upper()):
            found.setdefault(key[2], []).append(int(key[1]))
    version = min((letter for letter, axes in found.items() if len(axes) == 2), default=None)
    return ((), "") if version is None else (tuple(sorted(found[version])), version)


def _projection(
    cards: WcsCards, pair: tuple[int, ...], version: str, matrix: Floats | None = None
) -> Sky:
    types = [CELESTIAL.findall(cards.text(f"CTYPE{n}{version}").upper())[0] for n in pair]
    latitude = 0 if _LATITUDE.fullmatch(types[0][0]) else 1
    matrix = _matrix(cards, pair, version, latitude) if matrix is None else matrix
    found: Cards = {}
    for i, (n, (name, projection, _)) in enumerate(zip(pair, types, strict=True), 1):
        if name in ("RA", "DEC") and not cards.has(f"CRVAL{n}{version}"):
            warn(f"The header has no CRVAL{n}{version}, so the sky is placed at {name} 0.")
        degrees = cards.degrees(n, version)
        found[f"CTYPE{i}"] = f"{name:-<4}-{projection}"
        found[f"CUNIT{i}"] = "deg"
        found[f"CRVAL{i}"] = cards.number(f"CRVAL{n}{version}", 0) * degrees
        found[f"CRPIX{i}"] = cards.number(f"CRPIX{n}{version}", 0)
        found |= {f"CD{i}_{j}": float(matrix[i - 1, j - 1] * degrees) for j in (1, 2)}
        old = cards.matching(re.compile(r"PROJP(\d)")) if i == latitude + 1 else ()
        for key in (*old, *cards.matching(re.compile(rf"PV{n}_([1-9]?\d){version}"))):
            found[f"PV{i}_{key[1]}"] = cards.number(key[0], 0)
    for key in ("LONPOLE", "LATPOLE"):
        found |= {key: cards.number(key + version, 0)} if cards.has(key + version) else {}
    return Sky(found | _frame_cards(cards, version))


def _matrix(cards: WcsCards, pair: tuple[int, ...], version: str, latitude: int) -> Floats:
    matrix = cards.matrix(pair, version)
    has_matrix = any(cards.has_matrix(name, pair, version) for name in ("PC", "CD"))
    has_steps = all(cards.has(f"CDELT{n}{version}") for n in pair)
    if not (has_matrix or has_steps) or not np.linalg.det(matrix):
        raise AflakError("its header gives no size for a pixel")
    if has_matrix or version:
        return matrix
    used, unused = (f"CROTA{pair[k]}" for k in (latitude, 1 - latitude))
    for key in unused, "CROTA":
        if not cards.has(used) and cards.number(key, 0):
            warn(f"{key} is not used: the standard takes the sky's rotation from {used} alone.")
    if cards.number(used, 0) and cards.has("PC3_3"):
        warn(f"{used} turns the sky. astropy ignores it, because another axis has a PC card.")
    angle = math.radians(cards.number(used, 0)) * (1 if latitude else -1)
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(np.array([[cos, -sin], [sin, cos]]) @ matrix)


def _frame_cards(cards: WcsCards, version: str) -> Cards:
    found: Cards = {}
    if system := (cards.shared(f"RADESYS{version}") or cards.shared("RADECSYS")).upper().split():
        found["RADESYS"] = _SYSTEMS.get(system[0], system[0])
    stated = cards.shared(f"EQUINOX{version}") or cards.shared("EPOCH")
    if (equinox := re.search(r"\d+(\.\d*)?", stated)) and float(equinox[0]):
        found["EQUINOX"] = float(equinox[0])
    return found


def _is_plain(sky: Sky) -> bool:
    """Return whether wcslib is sure to accept it, so that it need not be loaded to ask."""
    cards, latitude = sky.cards, 1 if sky.is_swapped else 2
    names = sky.names[:: -1 if sky.is_swapped else 1]
    projection, reference = sky.projection, float(cards[f"CRVAL{latitude}"])
    allowed = {f"PV{latitude}_1", f"PV{latitude}_2"} if projection == "SIN" else set()
    usual_pole = 0 if reference >= 0 else 180
    return (
        names in (("RA", "DEC"), ("GLON", "GLAT"))
        and projection == str(cards["CTYPE2"])[5:]
        and abs(reference) <= 90
        and not sky.is_distorted
        and {key for key in cards if key.startswith("PV")} <= allowed
        and (
            projection in _ZENITHAL
            or (projection in _CYLINDRICAL and cards.get("LONPOLE", usual_pole) == usual_pole)
        )
    )
