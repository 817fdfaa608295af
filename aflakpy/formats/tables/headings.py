"""Parts a heading into its name and its unit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

import astropy.units as u

from aflakpy.data.units import is_known_unit, parse_standard_unit, parse_unit
from aflakpy.formats.ecsv import on_one_line
from aflakpy.runtime.context import warn

_SQUARE = re.compile(r"(.*[^\s/*+,:(-])(\s*)\[([^\[\]]*)\]")
_ROUND = re.compile(r"([^()]*[^\s/*+,:()-])(\s*)\((.+)\)")
_ENCLOSED = re.compile(r"\[(.*)\]|\((.*)\)")
_OTHER_UNIT = re.compile(  # which astropy does not know
    rf"{_ENCLOSED.pattern}|bpm|rpm|pp[mb]|mmHg|px|dBm?|°F|psi|ft|lbs?|mph|a\.u\.|arb\b.*",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"(?!1/|1(?:\.0?)?[eE][-+]?\d|10(?:\^|\*\*|[-+]\d))[-+.\d]")  # as 5m is
_LONGEST = 300  # heading in which a unit is sought
_NO_UNIT = re.compile(r"-*|1|none|unitless|dimensionless", re.IGNORECASE)
_LINE = re.compile(r"[A-Z][a-z]? ?[IVX]+[ _]?[\d.]*")
_ABUNDANCE = re.compile(r"(?:alpha|\N{GREEK SMALL LETTER ALPHA}|a|[A-Z][a-z]?)/(?:H|Fe|Mg|M|N|O)")
_EQUINOX = re.compile(r"[JB]\d{4}(?:\.\d*)?")
_SPECIES = re.compile(r"[A-Z]\d+")  # as in N (H2), which is not in henries squared
_LOGARITHM = re.compile(r"(?:^|[ _])log(?![ _]?(?:time|g[ei]|i))", re.IGNORECASE)
_TEMPERATURE = re.compile(r"temp|^T(?![a-z]{4})", re.IGNORECASE)
_FUNCTION = re.compile(r"(?:^|[\W_])(?:log\d*|ln|exp|sin|cos|tan|sqrt|abs)$", re.IGNORECASE)
_MAGNITUDE = re.compile(r"mag|colou?r|band|filter", re.IGNORECASE)
_CONCENTRATION = re.compile(  # or a chemical formula, such as NaCl or H2O2
    r"(?i:conc|molar|[ei]c ?50|^k_?[dim]\b)|^(?![A-Z]+\b)(?:[A-Z][a-z]?\d?){2,}\b"
)
_SIGNAL = re.compile(r"intens|absorb|^abs\b|fluor|signal", re.IGNORECASE)

_AMPERE = re.compile(r"(?<![^\W\d])m?A(?![^\W\d])")
_ELECTRICAL = re.compile(
    r"(?i:curr|conductan|admittan|leakage|(?<![a-z])amp(?:s|eres?)?(?![a-z]))|^[Ii](?![^\W\d_]{4})"
)
_ELECTRICAL_UNIT = re.compile(r"\bV\b|A ?/ ?W|A[ .*]h|^m?A/[cm]?m|^S ?/ ?c?m$")
_OPTICAL = re.compile(r"wav|lam|wl|wvl|λ|fwhm|width|flux|line|disp|(?<![a-z])ew", re.IGNORECASE)
_OPTICAL_UNIT = re.compile(r"/ ?m?A|A ?(?:\^|\*\*)?\(?-1|erg|pix")


def named_columns(
    headings: Sequence[str], stated: Sequence[str] = ()
) -> tuple[list[str], dict[str, u.UnitBase]]:
    """Return the columns' names and units. `stated` is a row of units, if there is one.

    A unit in square brackets leaves the name. One in round brackets stays in it too.
    """
    headings = [
        on_one_line(unicodedata.normalize("NFC", heading)) or f"col{n}"
        for n, heading in enumerate(headings, 1)
    ]
    # "T (min)" beside "T (max)" is not in minutes.
    matches = (_ROUND.fullmatch(heading) for heading in headings if len(heading) <= _LONGEST)
    remarked = {match[1] for match in matches if match and not is_known_unit(match[3])}
    parts = [_parted(heading, remarked) for heading in headings]
    counts = Counter(name for name, _ in parts)
    names = [n if counts[n] == 1 else whole for (n, _), whole in zip(parts, headings, strict=True)]
    names = _distinct(names)
    texts = {name: unit for name, (_, unit) in zip(names, parts, strict=True)}
    below = zip(names, map(_bare, stated), strict=False)
    texts |= {name: text for name, text in below if not _NO_UNIT.fullmatch(text)}
    # The unit beside "logg" is that of g, and the numbers cannot be converted as if it were theirs.
    texts |= {n: "dex" for n, t in texts.items() if _LOGARITHM.search(n) and is_known_unit(t)}
    return names, column_units(texts)


def column_units(texts: Mapping[str, str]) -> dict[str, u.UnitBase]:
    """Return the units of the columns that have one, given the text of each by its name."""
    return {n: column_unit(n, t) for n, t in texts.items() if not _NO_UNIT.fullmatch(t)}


def are_units(cells: Sequence[str]) -> bool:
    """Return whether these cells, which stand above numbers, are units."""
    filled = [cell for cell in cells if not _NO_UNIT.fullmatch(cell)]
    units = [cell for cell in filled if _is_unit(cell)]
    is_telling = len(units) == len(filled) or any(len(unit) > 1 or unit == "%" for unit in units)
    return bool(units) and is_telling and 2 * len(units) >= len(filled)


def column_unit(name: str, text: str) -> u.UnitBase:
    """Return a column's unit. Its name says whether "A" is the Angstrom or the ampere."""
    if text in ("C", "F") and _TEMPERATURE.search(name):
        return parse_unit(f"°{text}")
    if text == "M" and _CONCENTRATION.search(name):
        return u.mol / u.L
    if text in ("au", "AU") and _SIGNAL.search(name):  # arbitrary units
        return u.one
    if text == "m" and name.lower().split()[:1] == ["time"]:
        return u.min
    is_optical = _OPTICAL.search(name) or _OPTICAL_UNIT.search(text)
    if not is_optical and (_ELECTRICAL.search(name) or _ELECTRICAL_UNIT.search(text)):
        is_electrical = _AMPERE.search(text) or re.match(r"S\b", text)
        return parse_standard_unit(text) if is_electrical else parse_unit(text)
    if text == "mA" and is_optical:
        return u.Unit(u.Angstrom / 1000)
    if "A" in _AMPERE.findall(text) and not is_optical:
        warn(f'The unit A of "{name}" is taken as Angstrom. Write "Angstrom" or "ampere" for it.')
    return parse_unit(text)


def _distinct(names: Sequence[str]) -> list[str]:
    """Return the names, with its column's number added to each that repeats an earlier one."""
    distinct: dict[str, str] = {}
    for number, stated in enumerate(names, 1):
        name = stated
        while name in distinct:
            name += f"_{number}"
        distinct[name] = stated
    if renamed := next((name for name in distinct if name != distinct[name]), ""):
        warn(f'Two columns are named "{distinct[renamed]}", so the later one is "{renamed}".')
    return list(distinct)


def _is_unit(cell: str) -> bool:
    return bool(_OTHER_UNIT.fullmatch(cell)) or (not _AMOUNT.match(cell) and is_known_unit(cell))


def _bare(cell: str) -> str:
    enclosed = _ENCLOSED.fullmatch(cell)
    return (enclosed[1] or enclosed[2] or "").strip() if enclosed else cell


def _parted(heading: str, remarked: set[str]) -> tuple[str, str]:
    if len(heading) > _LONGEST:
        return heading, ""
    if square := _SQUARE.fullmatch(heading):
        name, space, inside = square[1], square[2], square[3].strip()
        is_unit = _NO_UNIT.fullmatch(inside) or is_known_unit(inside)
        is_label = inside.isdecimal() or _ABUNDANCE.fullmatch(inside) or _EQUINOX.fullmatch(inside)
        if not is_label and (is_unit or (space and not _LINE.match(inside))):
            return name, inside
    elif (match := _ROUND.fullmatch(heading)) and is_known_unit(inside := match[3].strip()):
        name, space = match[1], match[2]
        is_letter = len(inside) == 1 and inside.isalpha()  # as in N(H), f(t) and mag (g)
        is_label = is_letter and (_MAGNITUDE.search(name) or not (space or inside in "msKVA"))
        is_label = is_label or _SPECIES.fullmatch(inside) or _EQUINOX.fullmatch(inside)
        if not (is_label or name in remarked or _FUNCTION.search(name)):
            return heading, "" if _ABUNDANCE.fullmatch(inside) else inside
    return heading, ""
