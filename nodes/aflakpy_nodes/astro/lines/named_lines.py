"""Lines as people write them: by name, or as a rest wavelength or frequency."""

import re
from difflib import get_close_matches
from typing import NamedTuple

import astropy.units as u

from aflakpy import LINES, AflakError, air_to_vacuum, parse_unit, suggest
from aflakpy_nodes.astro.spectra.channels import C_KMS


class NamedLine(NamedTuple):
    """A line, or a multiplet that has one flux."""

    name: str
    members: dict[float, float]  # by rest wavelength, the share of that flux; the strongest first

    @property
    def wavelength(self) -> float:
        return next(iter(self.members))


# Atomic physics fixes the first two ratios, and the flux is that of the stronger line. [O II] is
# seldom resolved: its flux is the total, shared as at a low density.
_DOUBLETS = {
    "[N II]": ("[N II] 6583", {"[N II] 6583": 1.0, "[N II] 6548": 1 / 3.0}),
    "[O III]": ("[O III] 5007", {"[O III] 5007": 1.0, "[O III] 4959": 1 / 2.98}),
    "[O II]": ("[O II]", {"[O II] 3729": 0.58, "[O II] 3726": 0.42}),
}
_FREE_PAIRS = {"sii": ("[S II] 6716", "[S II] 6731")}
_SPELLED_OUT = str.maketrans(
    {
        "\N{GREEK SMALL LETTER ALPHA}": "alpha",
        "β": "beta",
        "\N{GREEK SMALL LETTER GAMMA}": "gamma",
        "δ": "delta",
    }
)
_SHORT = {
    "ha": "halpha", "hb": "hbeta", "hg": "hgamma", "hd": "hdelta", "hi": "hi21cm",
    "nii": "nii6583", "oiii": "oiii5007", "sii": "sii6716", "oi": "oi6300", "cii": "cii158",
    "nii6584": "nii6583", "sii6717": "sii6716", "oii3727": "oii", "oii3728": "oii",
}  # fmt: skip
_NAMES = {re.sub(r"[^a-z0-9]", "", name.lower()): name for name in LINES}
_SAME = 250.0  # km/s
_O_II = 3728.7  # the doublet's centroid
_QUANTITY = re.compile(r"(\d+\.?\d*(?:[eE][-+]?\d+)?)\s*(\D.*)")


def rest_wavelength(text: str, *, in_air: bool = False) -> float:
    """Return it in vacuum and in Angstrom. `in_air` is the medium of a wavelength written out."""
    if (key := _SHORT.get(_key(text), _key(text))) in _NAMES:
        return LINES[_NAMES[key]]
    if key == "oii":
        return _O_II
    match = _QUANTITY.fullmatch(text.strip())
    unit = parse_unit(match[2]) if match else None
    if not (match and unit and unit.is_equivalent((u.m, u.Hz)) and float(match[1])):
        raise AflakError(
            f'"{text[:80]}" is neither a line nor a value such as 6562.8 Angstrom or 115.27 GHz. '
            + suggest(text, get_close_matches(text, LINES, 6, 0))
        )
    angstrom = float(unit.to(u.Angstrom, float(match[1]), u.spectral()))
    return float(air_to_vacuum(angstrom)) if in_air and unit.is_equivalent(u.m) else angstrom


def multiplets(text: str, *, in_air: bool) -> list[NamedLine]:
    """Return the lines of a list. [S II] gives two, since their ratio is free."""
    written = [name.strip() for name in re.split(r",(?!\d\))", text) if name.strip()]
    if not written:
        raise AflakError("Name at least one line, such as H-alpha.")
    names = (name for each in written for name in _FREE_PAIRS.get(_key(each), (each,)))
    found = [_named(name, in_air) for name in names]
    wavelengths = [angstrom for line in found for angstrom in line.members]
    if len(set(wavelengths)) < len(wavelengths):
        raise AflakError(f'"{text[:80]}" names a line twice.')
    return found


def _named(text: str, in_air: bool) -> NamedLine:
    full = _SHORT.get(_key(text), _key(text))
    for doublet, (name, members) in _DOUBLETS.items():
        if _key(doublet) in (_key(text), full):
            return NamedLine(name, {LINES[member]: share for member, share in members.items()})
    return NamedLine(_NAMES.get(full, text), {rest_wavelength(text, in_air=in_air): 1.0})


def _key(name: str) -> str:
    plain = re.sub(r"[^a-z0-9]", "", name.lower().translate(_SPELLED_OUT))
    return re.sub(r"^(pa|br|ly|pf)(schen|ackett|man|und)", r"\1", plain)


# The lines that may be strong enough to spoil a measurement of their neighbours.
NEBULAR = multiplets(
    "[O II], [Ne III] 3869, H-delta, H-gamma, [O III] 4363, H-beta, [O III], [O I] 6300, "
    "[S III] 6312, [O I] 6364, H-alpha, [N II], He I 6678, [S II], He I 1.083, Pa-gamma, Br-delta, "
    "H2 1-0 S(3), [Si VI] 1.96, H2 1-0 Q(1), H2 1-0 Q(3)",
    in_air=False,
)


def nearest_neighbour(rest: float) -> tuple[float, str]:
    """Return how many km/s away the nearest other strong line is, and its name."""
    gaps = ((C_KMS * abs(each / rest - 1), line.name) for line in NEBULAR for each in line.members)
    return min(gap for gap in gaps if gap[0] > _SAME)
