"""How stated errors become a variance, and which values of a mask condemn a pixel."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy.data.astro.instruments import ANY_BIT, convention_of
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits.names import ERRORS, GOOD_MASKS, ErrorKind, Role, Uncertainty, meaning_of
from aflakpy.runtime.context import warn
from aflakpy.types.aliases import Floats

_POWERS: dict[ErrorKind, int] = {  # of the data's unit
    "sigma": 1, "variance": 2, "inverse variance": -2, "inverse sigma": -1,
}  # fmt: skip
# As ESO's HDUCLAS3 and astropy's UTYPE state it.
_DECLARED: dict[str, ErrorKind] = {
    "MSE": "variance", "RMSE": "sigma", "INVMSE": "inverse variance", "INVRMSE": "inverse sigma",
    "VarianceUncertainty": "variance", "StdDevUncertainty": "sigma",
    "InverseVariance": "inverse variance",
}  # fmt: skip
_LABELLED_UNIT = re.compile(r"(?:flux|(?:flux )?err(?:or)?|wavelength) *\((.+)\)", re.IGNORECASE)
_RAISED = re.compile(r"(\*\*|\^)[({]?-?2[)}]?$")


class Wishes(NamedTuple):
    """What the user asks for."""

    mask: bool = True
    errors: bool = True
    kind: Uncertainty | None = None  # in place of what the file says

    def wants(self, role: Role) -> bool:
        return self.mask if role == "mask" else self.errors


class Errors(NamedTuple):
    kind: ErrorKind
    scale: float = 1.0  # brings the variance to the square of the data's unit

    @property
    def is_weight(self) -> bool:
        """Whether 0 means that nothing is known of the pixel."""
        return self.kind.startswith("inverse")

    def variance(self, stated: Floats, values: Floats) -> NDArray[np.float64]:
        """`stated` must be NaN where it is negative, or is a weight of 0."""
        if self.kind == "variance":
            variance = stated.astype(np.float64)
        elif self.kind == "inverse variance":
            variance = np.reciprocal(stated, dtype=np.float64)
        else:
            variance = np.square(stated, dtype=np.float64)
        if self.kind == "inverse sigma":
            np.reciprocal(variance, out=variance)
        elif self.kind == "relative":
            variance *= np.square(values, dtype=np.float64)
        if self.scale != 1:
            variance *= self.scale
        return variance


class Flags(NamedTuple):
    bits: int = ANY_BIT
    marks_good: bool = False  # then it is their absence that condemns

    def condemned(self, mask: NDArray[Any]) -> NDArray[np.bool_]:
        if self.bits == ANY_BIT:
            return np.asarray((mask != 0) != self.marks_good)
        whole = np.nan_to_num(mask, nan=-1, posinf=-1, neginf=-1).astype(np.int64)
        return np.asarray((whole & self.bits != 0) != self.marks_good)


WEIGHT = Flags(marks_good=True)


def bare_unit(text: str) -> str:
    """Return the unit in a text such as APOGEE's "Flux (10^-17 erg/s/cm^2/Ang)"."""
    labelled = _LABELLED_UNIT.fullmatch(text)
    return labelled[1] if labelled else text


def errors_in(
    what: str, name: str, card: Callable[[str], str], unit: str, chosen: Uncertainty | None
) -> Errors | None:
    """Settle what an extension or a column holds, or say why it is not used.

    `what` is how a message calls it, `card` gives its own cards, and `unit` is the data's.
    """
    declared = chosen or _DECLARED.get(card("HDUCLAS3")) or _DECLARED.get(card("UTYPE"))
    kind = declared or ERRORS.get(meaning_of(name).word)
    own = bare_unit(card("BUNIT"))
    if kind is None:
        warn(
            f"{what} is not used as an uncertainty, since the file does not say of what kind it "
            'is. If you know, set "uncertainty".'
        )
        return None
    if own.lower() in ("%", "percent") and own != unit and kind in ("sigma", "relative"):
        return Errors("relative", 1e-4)
    is_copied = _unbracketed(own) == _unbracketed(unit) or meaning_of(own).role == "error"
    if kind == "relative" or is_copied or not (own and unit):
        return Errors(kind)
    if _RAISED.search(own) and _unbracketed(_RAISED.sub("", own)) == _unbracketed(unit):
        raised: ErrorKind = "inverse variance" if "-" in own[-4:] else "variance"
        return Errors(declared or raised)  # often with no brackets, so it cannot be parsed
    if errors := _converted(parse_unit(own), parse_unit(unit), kind, is_settled=bool(declared)):
        return errors
    if chosen or not (_is_known(own) and _is_known(unit)):
        warn(f'{what} is taken to be in the unit of the data, "{unit}", though it says "{own}".')
        return Errors(kind)
    warn(
        f'{what} is not used: its unit, "{own}", does not go with "{unit}". If the unit is wrong, '
        'set "uncertainty".'
    )
    return None


def flags_in(name: str, card: Callable[[str], str]) -> Flags:
    """Return what condemns a pixel in a mask. `card` gives its cards, or else the file's."""
    convention = convention_of(lambda key: name if key == "EXTNAME" else card(key))
    word = meaning_of(name).word
    if word in (*GOOD_MASKS, *convention.good_masks) or card("HDUCLAS3") == "MASKONE":
        return WEIGHT
    planes = {int(card(key)) for key in convention.bad_planes if card(key).isdecimal()}
    # ESO's and HST's files may say which flags are serious.
    stated = (int(text) for text in map(card, ("QUALMASK", "SDQFLAGS")) if text.isdecimal())
    bits = sum(1 << plane for plane in planes if plane < 63) or convention.bad_bits
    return Flags(bits or next(stated, 0) % 2**63 or ANY_BIT)


def _converted(
    own: u.UnitBase, unit: u.UnitBase, kind: ErrorKind, *, is_settled: bool
) -> Errors | None:
    """Go by the kind's power of the unit; then by another kind's; then by the data's own unit."""
    if not (isinstance(own, u.UnitBase) and isinstance(unit, u.UnitBase)):  # magnitudes
        return Errors(kind) if "mag" in str(own) and "mag" in str(unit) else None
    others = [] if is_settled else [(k, power) for k, power in _POWERS.items() if power != 1]
    for candidate, power in ((kind, _POWERS[kind]), *others, (kind, 1)):
        if own.is_equivalent(unit**power):
            scale = float(own.to(unit**power)) ** (2 / power)
            return Errors(candidate, 1.0 if math.isclose(scale, 1) else scale)
    return None


def _unbracketed(text: str) -> str:
    return re.sub(r"[()\[\] ]", "", text)


def _is_known(text: str) -> bool:
    return all(hasattr(u, str(base)) for base in getattr(parse_unit(text), "bases", ()))
