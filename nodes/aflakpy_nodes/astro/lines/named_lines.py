"""Lines as people write them: by name, or as a rest wavelength or frequency."""

import re

import astropy.units as u

from aflakpy import LINES, AflakError, air_to_vacuum, parse_unit, suggest

# Atomic physics fixes these ratios. The first member is the one whose flux is given.
DOUBLETS = {
    "[N II]": {"[N II] 6583": 1.0, "[N II] 6548": 1 / 3.0},
    "[O III]": {"[O III] 5007": 1.0, "[O III] 4959": 1 / 2.98},
}
_SPELLED_OUT = str.maketrans(
    {
        "\N{GREEK SMALL LETTER ALPHA}": "alpha",
        "β": "beta",
        "\N{GREEK SMALL LETTER GAMMA}": "gamma",
        "δ": "delta",
    }
)
_SHORT = {"ha": "halpha", "hb": "hbeta", "hi": "hi21cm", "nii": "nii6583", "oiii": "oiii5007"}
_QUANTITY = re.compile(r"(\d+\.?\d*(?:[eE][-+]?\d+)?)\s*(\D.*)")


def rest_wavelength(text: str, *, in_air: bool = False) -> float:
    """Return it in vacuum and in Angstrom. `in_air` is the medium of a wavelength written out."""
    known = {_key(name): angstrom for name, angstrom in LINES.items()}
    if (key := _SHORT.get(_key(text), _key(text))) in known:
        return known[key]
    match = _QUANTITY.fullmatch(text.strip())
    unit = parse_unit(match[2]) if match else None
    if not (match and unit and unit.is_equivalent((u.m, u.Hz)) and float(match[1])):
        raise AflakError(
            f'"{text[:80]}" is neither a line nor a value such as 6562.8 Angstrom or 115.27 GHz. '
            + suggest(text, LINES)
        )
    angstrom = float(unit.to(u.Angstrom, float(match[1]), u.spectral()))
    return float(air_to_vacuum(angstrom)) if in_air and unit.is_equivalent(u.m) else angstrom


def multiplets(text: str, *, in_air: bool) -> list[dict[float, float]]:
    """Return, for each line of a list, its members' rest wavelengths and relative fluxes."""
    doublets = {_key(name): members for name, members in DOUBLETS.items()}
    names = [name.strip() for name in re.split(r",(?!\d\))", text) if name.strip()]
    if not names:
        raise AflakError("Name at least one line, such as H-alpha.")
    found = [
        {
            rest_wavelength(m, in_air=in_air): r
            for m, r in doublets.get(_key(name), {name: 1.0}).items()
        }
        for name in names
    ]
    if len({angstrom for members in found for angstrom in members}) < sum(map(len, found)):
        raise AflakError(f'"{text[:80]}" names a line twice.')
    return found


def _key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower().translate(_SPELLED_OUT))
