"""What the name of an HDU, a plane or a column says that it holds, and what it goes with."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

Uncertainty = Literal["variance", "sigma", "inverse variance"]
ErrorKind = Uncertainty | Literal["inverse sigma", "relative"]
Role = Literal["data", "error", "mask", "weight"]

# Of several errors, the earliest here is used.
ERRORS: dict[str, ErrorKind] = {
    **dict.fromkeys(("IVAR", "INVVAR", "INVERSEVARIANCE"), "inverse variance"),
    **dict.fromkeys(("IVARMODEL", "IVARRAW"), "inverse variance"),
    **dict.fromkeys(("STAT", "VAR", "VARIANCE"), "variance"),
    **dict.fromkeys(("ERR", "ERROR", "ERRS", "ERRORS", "STATERR", "STATERROR", "ERRSTAT"), "sigma"),
    **dict.fromkeys(("NOISE", "SIGMA", "UNCERT", "UNC", "UNCERTAINTY", "UNCERTAINTIES"), "sigma"),
    **dict.fromkeys(("SIG", "STD", "STDEV", "STDDEV", "RMS"), "sigma"),
    **dict.fromkeys(("RELERR", "RELERROR", "RELATIVEERROR"), "relative"),
}  # fmt: skip
GOOD_MASKS = ("GPM", "GOODPIX", "DQWGT", "DATAQUAL")  # the last two are COS's and CALSPEC's
_MASKS = (
    "DQ", "MASK", "BADPIX", "BADPIXELS", "BADPIXELMASK", "BPM", "BPMMASK", "QUAL", "QUALITY",
    "FLAG", "FLAGS", "BITFLAG", "BITMASK", "PIXMASK", "ANDMASK", "PIXELDQ", "GROUPDQ",
    "MSK", "FLG",
    *GOOD_MASKS,
)  # fmt: skip
_WEIGHTS = ("WHT", "WEIGHT", "WEIGHTS", "WGT")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(ERRORS, "error"),
    **dict.fromkeys(_MASKS, "mask"),
    **dict.fromkeys(_WEIGHTS, "weight"),
}
WAVELENGTH_NAMES = ("WAVE", "WAVELENGTH", "LAMBDA")

_SCIENCE_WORDS = ("SCI", "DATA", "FLUX", "OBS", "PRIMARY", "SCIIMG", "FLAM", "COUNTS")
_SCIENCE_NAMES = ("IMAGE", "SCIENCE", "SPECTRUM", "SPEC", "INTENSITY", "SIGNAL", "FLUXDENSITY")
_FILLERS = ("", "MAP", "CUBE", "ARRAY", "PIXEL", "IMG", *_SCIENCE_WORDS, *_SCIENCE_NAMES)
_IDLE_WORDS = ("FORM", "FORMAL")  # as in FORM_ERR_V_STARS
_SIDES = ("LO", "HI", "LOW", "HIGH", "LOWER", "UPPER", "UP", "DOWN", "MINUS", "PLUS", "NEG", "POS")
_GLUED = re.compile(r"(FLUX|SPEC|DATA|SCI|FLAM|FNU)(.+)|(.+)(FLUX|SPEC|DATA|FLAM|FNU|MAP)")
_SHORT_FOR_ERROR = {"E": "ERR", "D": "ERR"}  # as in e_Flux and DFLUX
_SURELY_ERROR = ("ERR", "UNC", "VAR", "IVAR", "INVVAR")  # a SIGMA may be a line's width
_ASIDE = re.compile(
    r"(.*[._ -])?(WCSDVARR|D2IMARR|PREVIEW|THUMB(NAIL)?|QUICKLOOK|APERTURE|PSF|LSF|RESOLUTION"
    r"|SPECRES|SRES|CON|CTX|CONTEXT|AREA|EXP|EXPMAP|EXPTIME|EXPOSURE|COVERAGE|WMAP|FIBCOVER"
    r"|ERRWEIGHT|SKY|BKG|BACKGROUND|SNR|BIN_MASK|OR_?MASK|CORRELATION|WAVE|WAVELENGTH|LAMBDA)"
    r"([._ -]?(IMAGE|MAP))?"
)


class Meaning(NamedTuple):
    role: Role
    word: str  # that gives the role, such as IVAR
    subject: str  # the rest of the name, without its punctuation


class Companions(NamedTuple):
    errors: list[str]  # the best first
    masks: list[str]
    weights: list[str]
    strays: list[str]  # errors and masks that seem to be nobody's


@lru_cache(maxsize=1024)
def meaning_of(name: str) -> Meaning:
    """Read names such as FLUX_ERR, ERR_FLUX, FLUXERR, e_Flux and 018.NOISE."""
    words = [word for word in _words(name) if word not in _IDLE_WORDS]
    if words[1:] and words[-1] in _SIDES:
        whole = meaning_of("_".join(words[:-1]))
        if whole.role == "error":
            return whole._replace(word="")  # one side of an error is of no kind that we can use
    ends = [(words[-n:], words[:-n]) for n in (3, 2, 1)] + [(words[:1], words[1:])]
    splits = [("".join(word), "".join(rest)) for word, rest in ends]
    if glued := _GLUED.fullmatch("".join(words)):
        word = glued[2] or glued[3]
        splits.append((_SHORT_FOR_ERROR.get(word, word), glued[1] or glued[4]))
    for word, subject in splits:
        if word in _ROLES:
            return Meaning(_ROLES[word], word, subject)
    return Meaning("data", "", _key(name))


def is_inverse(name: str) -> bool:
    return ERRORS.get(meaning_of(name).word) == "inverse variance"


def is_science(name: str) -> bool:
    words = _words(name) or [""]
    return words[-1] in _SCIENCE_WORDS or "".join(words) in _SCIENCE_NAMES


def is_aside(name: str, routine: str) -> bool:
    """Return whether it is what comes with data, such as a PSF. `routine` is a pattern for more."""
    return bool(_ASIDE.fullmatch(name) or (name and re.fullmatch(routine, name)))


def data_among(names: Iterable[str]) -> set[str]:
    """Return those that hold data, as STELLAR_SIGMA does if there is a STELLAR_SIGMA_IVAR."""
    meanings = {name: meaning_of(name) for name in names}
    measured = {each.subject for each in meanings.values() if each.role == "error"}
    return {n for n, each in meanings.items() if each.role == "data" or _key(n) in measured}


def companions_of(name: str, names: Iterable[str], routine: str, *, is_main: bool) -> Companions:
    """Sort out which of `names` go with `name`. A bare ERR goes with the file's main data only."""
    others = [other for other in dict.fromkeys(names) if other != name]
    data = data_among([name, *others])
    meanings = {
        other: meaning_of(other)
        for other in others
        if other not in data and not is_aside(other, routine)
    }
    owned = {subject for other in data - {name} for subject in _subjects(other) if subject}
    unowned = [other for other, each in meanings.items() if each.subject not in owned]
    subjects = _subjects(name)
    stems = ["".join(_words(name)[:count]) for count in (-1, -2) if _words(name)[:count]]
    subjects += [s for s in (*stems, *(_FILLERS if is_main else ())) if s not in owned]
    if is_main and _key(name) in ("", "PRIMARY"):  # it has no name to match, as with HALPHA_ERR
        named = {meanings[o].subject for o in unowned if meanings[o].word.startswith(_SURELY_ERROR)}
        subjects += named if len(named) == 1 else ()

    def having(role: Role, subjects: list[str]) -> list[str]:
        return [n for n, each in meanings.items() if each.role == role and each.subject in subjects]

    errors = sorted(
        having("error", subjects),
        key=lambda n: (subjects.index(meanings[n].subject), [*ERRORS, ""].index(meanings[n].word)),
    )
    masks = having("mask", [*subjects, ""] if is_science(name) else subjects)
    strays = [o for o in unowned if is_main and o not in masks and meanings[o].role == "mask"]
    strays += [o for o in unowned if is_main and not errors and meanings[o].role == "error"]
    return Companions(errors, masks, having("weight", subjects), strays)


def _subjects(name: str) -> list[str]:
    """Return what a companion may call it: B_FLUX goes with B_FLUX_IVAR, and with B_IVAR."""
    stem = "".join(word for word in _words(name) if word not in (*_SCIENCE_WORDS, "STOKES"))
    return list(dict.fromkeys((_key(name), stem)))


def _words(name: str) -> list[str]:
    return re.findall(r"[A-Z\d]+", name.upper())


def _key(name: str) -> str:
    return "".join(_words(name))
