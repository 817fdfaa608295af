"""IRAF's WAT cards: a long text of attributes for each axis, and its multispec dispersions."""

import re
from collections.abc import Iterator
from itertools import count, islice, takewhile

import numpy as np

from aflakpy.data.astro.cards import Cards
from aflakpy.formats.fits.coordinates.cards import WcsCards
from aflakpy.runtime.errors import AflakError
from aflakpy.types.aliases import Floats

_PIECE = 68  # characters in each card
_ATTRIBUTE = re.compile(r'(\w+) ?= ?(?:"([^"]*)"|([^\s"]+))')
_LARGEST_LOGARITHM = 20  # IRAF takes anything above for a wavelength, whatever the flag says


def pieces(cards: WcsCards, n: int) -> list[str]:
    """Return axis `n`'s text as the cards cut it, with the blanks that FITS drops put back."""
    keys = (f"WAT{n}_{k:03}" if k < 1000 else f"WAT{n}{k}" for k in count(1))
    return [str(text).ljust(_PIECE) for text in takewhile(_is_given, map(cards.get, keys))]


def _is_given(value: object) -> bool:
    return value is not None


def attributes(cards: WcsCards, n: int) -> dict[str, str]:
    text = " ".join("".join(pieces(cards, n)).split())
    return {key.lower(): quoted or bare for key, quoted, bare in _ATTRIBUTE.findall(text)}


def attribute_cards(n: int, text: str) -> Cards:
    """Cut a text so that no card ends in a blank, where wcslib would stop reading."""
    cards: Cards = {}
    text = " ".join(text.split())
    while text:
        if text[_PIECE - 1 : _PIECE] == " ":
            gap = text.rindex(" ", 0, _PIECE - 1)
            text = f"{text[:gap]} {text[gap:]}"
        cards[f"WAT{n}_{len(cards) + 1:03}"], text = text[:_PIECE], text[_PIECE:]
    return cards


def physical_axis(cards: WcsCards, n: int) -> int:
    """Return the number that axis `n` had before a section dropped others, as its cards do."""
    logical = cards.text("WAXMAP01").split()[::2]
    return logical.index(str(n)) + 1 if str(n) in logical else n


def is_logarithm(values: Floats) -> bool:
    return bool(np.abs(values).max() < _LARGEST_LOGARITHM)


def multispec_lines(cards: WcsCards) -> list[str]:
    """Return the dispersion of each row of the image."""
    found = attributes(cards, 2)
    if len(cards.shape) > 1 and physical_axis(cards, 2) == 2:
        rows = np.arange(1.0, cards.shape[-2] + 1)
        physical = (rows - cards.number("LTV2", 0)) / (cards.number("LTM2_2", 1) or 1)
    else:
        section = cards.text("WAXMAP01").split()
        physical = np.array([1 + int(section[3]) if section[3:] and section[3].isdigit() else 1])
    return [found.get(f"spec{round(row)}", "") for row in physical]


def multispec_wavelengths(cards: WcsCards, line: str) -> Floats | None:
    """Return a row's wavelengths, or None if it is not calibrated."""
    logical = np.arange(1.0, cards.shape[-1] + 1)
    pixels = (logical - cards.number("LTV1", 0)) / (cards.number("LTM1_1", 1) or 1)
    try:
        numbers = [float(word) for word in line.upper().replace("D", "E").split()]
        _, _, sampling, first, step, _, redshift, *_ = numbers
        if sampling < 0:
            return None
        if sampling == 2:
            values = sum(_functions(numbers[9:], pixels), np.zeros(len(pixels)))
        else:
            values = first + step * (pixels - 1)
        if sampling == 1 and is_logarithm(values):
            values = 10**values
        return np.asarray(values / (1 + redshift))
    except (ValueError, IndexError, OverflowError):
        raise AflakError(f'its multispec dispersion "{line[:60]}" is not valid') from None


def _functions(numbers: list[float], pixels: Floats) -> Iterator[Floats]:
    """Yield each weighted term of a dispersion that is not linear."""
    rest = iter(numbers)

    def take(count: int) -> Floats:
        if len(taken := np.fromiter(islice(rest, count), float)) < count:
            raise ValueError
        return taken

    values: Floats
    for weight in rest:
        zero, form, size = take(3)
        if form == 5:  # a wavelength for each pixel
            listed = take(int(size))
            values = np.interp(pixels, np.arange(1, len(listed) + 1), listed)
        elif form == 6:  # pairs of a pixel and a wavelength, after an unused field
            values = np.interp(pixels, *take(2 * int(size) + 1)[1:].reshape(-1, 2).T)
        else:
            low, high = take(2)
            along = (pixels - low) / (high - low)
            extra = {1: 0, 2: 0, 3: 3, 4: 1}.get(int(form))
            if extra is None:
                raise ValueError
            values = _curve(int(form), along, take(int(size) + extra))
        yield weight * (zero + values)


def _curve(form: int, along: Floats, coefficients: Floats) -> Floats:
    """Evaluate a Chebyshev or Legendre series, or a cubic or linear spline, from 0 to 1."""
    if form in (1, 2):
        series = np.polynomial.Chebyshev if form == 1 else np.polynomial.Legendre
        return np.asarray(series(coefficients)(2 * along - 1))
    spans = len(coefficients) - (3 if form == 3 else 1)
    span = np.clip(along * spans, 0, spans - 1).astype(int)
    b = along * spans - span
    a = 1 - b
    basis = (a**3, 1 + 3 * a * (1 + a * b), 1 + 3 * b * (1 + a * b), b**3) if form == 3 else (a, b)
    return np.asarray(sum(coefficients[span + k] * term for k, term in enumerate(basis)))
