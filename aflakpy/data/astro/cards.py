"""Cards as a FITS header, with no digit lost."""

import math
from collections.abc import Mapping
from typing import Any

from astropy.io import fits

Cards = dict[str, str | float | int]


def as_ascii(value: Any) -> Any:
    """Return the value with all but printable ASCII spelled as escapes, as a header needs."""
    if not isinstance(value, str):
        return value
    return "".join(c if " " <= c <= "~" else c.encode("unicode_escape").decode() for c in value)


def header_of(cards: Mapping[str, str | float]) -> Any:
    header = fits.Header([_card(key, value) for key, value in cards.items()])
    if any(len(card.image) > 80 for card in header.cards):
        header["LONGSTRN"] = "OGIP 1.0"
    return header


def _card(key: str, value: Any) -> Any:
    """astropy would round to 20 characters, which costs a small number its last digits."""
    keyword, _, field = key.partition(".")
    if field:  # a record of a distortion, such as DQ1.AXIS.1
        number = repr(float(value)).upper().removesuffix(".0")
        return fits.Card.fromstring(f"{keyword:8}= '{field}: {number}'")
    if isinstance(value, float) and math.isfinite(value):
        return fits.Card.fromstring(f"{key:8}= {repr(float(value)).upper():>20}")
    return fits.Card(key, value)
