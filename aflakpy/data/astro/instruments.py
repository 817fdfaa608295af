"""What instruments and pipelines mean by their files, where the files do not say it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Literal

ANY_BIT = -1


@dataclass(frozen=True)
class Convention:
    """One row of the table. What it leaves empty, a later row that also fits may say."""

    maker: str = ""  # a pattern for the start of a word in INSTRUME or TELESCOP
    cards: Mapping[str, str] = field(default_factory=dict)  # patterns that cards must begin with
    medium: Literal["air", "vacuum", ""] = ""
    bad_bits: int = 0  # of a mask, those that condemn a pixel
    bad_planes: tuple[str, ...] = ()  # the cards that hold the numbers of those bits
    good_masks: tuple[str, ...] = ()  # the words for masks in which it is 0 that condemns
    science: tuple[str, ...] = ()  # the HDUs or columns to prefer
    names: Mapping[str, str] = field(default_factory=dict)  # usual ones; by number if it has none
    rows: tuple[str, ...] = ()  # what the rows of an image hold, if it is one spectrum
    plane_card: str = ""  # the start of the numbered cards that name a stack's planes
    routine: str = ""  # a pattern for the extensions that come with every file
    units: Mapping[str, str] = field(default_factory=dict)  # of columns that state none
    true_unit: str = ""  # of a file whose BUNIT is known to be wrong
    fwhm: tuple[float, ...] = ()  # of a line: a polynomial in Angstrom, highest power first
    power: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # factors, by card


def _bits(*numbers: int) -> int:
    return sum(1 << number for number in numbers)


_FLAM = "1e-17 erg / (s cm2 Angstrom)"
_SDSS_REJECTED = _bits(18, 22, 24)  # FULLREJECT, NOSKY, NODATA; the others are only warnings
_APOGEE = Convention(
    medium="vacuum",
    bad_bits=_bits(*range(8), 14),  # BADPIX to NOSKY, and NOT_ENOUGH_PSF
    names={"1": "FLUX", "2": "ERROR", "3": "MASK"},
)

# A pipeline comes before the instruments that it serves, and a product before its survey.
CONVENTIONS = (
    # MaNGA's bits are in sdssMaskbits.par: DONOTUSE of the maps, and 3DREJECT of the fibres.
    Convention(
        cards={"MASKNAME": "MANGA_DAPPIXMASK"},
        bad_bits=_bits(30), science=("EMLINE_GFLUX",), plane_card="C",
    ),
    Convention(cards={"MASKNAME": "MANGA_DRP2PIXMASK"}, bad_bits=_bits(30)),
    Convention(  # all but FITIGNORED and ELIGNORED, which mark sound data that a fit passed over
        cards={"MASKNAME": "MANGA_DAPSPECMASK"},
        bad_bits=_bits(0, 1, 2, 3, 4, 6, 8, 9), routine=r"MODEL|EMLINE.*|STELLAR|REDCORR|BINID",
    ),
    Convention(cards={"MASKNAME": "MANGA"}, bad_bits=_bits(10)),
    Convention(
        "MANGA", medium="vacuum", bad_bits=_bits(10),
        routine=r"(PRE)?DISP|LSF.*|P?(RE)?SPECRESD?|[UGRIZ](IMG|PSF)|[XY]POS|F_SYN",
    ),
    Convention(
        cards={"DMODCLS": "SPECOBJ|ONESPEC|ALLSPEC2D|SPEC2DOBJ|DATACUBE|ORDERSTACK"},  # PypeIt
        medium="vacuum", good_masks=("MASK",),
        science=("OPT_FLAM", "OPT_COUNTS", "BOX_FLAM", "BOX_COUNTS"),
        routine=r".*-(SKYMODEL|OBJMODEL|TILTS|SCALEIMG|WAVEIMG|.*FLEXURE|MED_CHIS|STD_CHIS)|BLAZE.*",
        units={"OPT_FLAM": _FLAM, "BOX_FLAM": _FLAM}
        | dict.fromkeys(("OPT_WAVE", "BOX_WAVE", "WAVE"), "Angstrom"),
    ),
    Convention(  # the Rubin Observatory's pipelines, which also serve HSC and PFS
        cards={"MP_BAD": r"\d"},
        bad_planes=("MP_BAD", "MP_SAT", "MP_CR", "MP_NO_DATA", "MP_UNMASKEDNAN"),
    ),
    Convention(  # SPHEREx, which also flags the pixels that hold a source
        cards={"MP_SOURCE": r"\d"},
        bad_planes=(
            "MP_TRANSIENT", "MP_OVERFLOW", "MP_SUR_ERROR", "MP_NONFUNC", "MP_MISSING_DATA",
            "MP_HOT", "MP_COLD", "MP_NONLINEAR", "MP_PERSIST",
        ),
    ),
    Convention(cards={"EXTNAME": "MSK$"}, bad_bits=_bits(0, 1, 3, 4, 6, 7, 8, 9, 10)),  # DES
    Convention(cards={"EXTNAME": r".*\.FLG$"}, bad_bits=_bits(0)),  # Euclid's INVALID
    Convention("HAWC", routine="IMAGE MASK|BAD PIXEL MASK|COVAR .*"),
    replace(_APOGEE, maker="APOGEE|APO25M|LCO25M|APO1M"),
    replace(_APOGEE, cards={"SURVEY": "APOGEE"}),
    replace(_APOGEE, cards={"SFILE1": "A[PS]VISIT"}),
    replace(_APOGEE, cards={"TARG1": r"-?\d"}),
    Convention(
        "LAMOST", {"COEFF0": r"\d"}, rows=("FLUX", "IVAR", "WAVELENGTH", "ANDMASK", "ORMASK")
    ),
    Convention("LAMOST", medium="vacuum", bad_bits=ANY_BIT, units={"WAVELENGTH": "Angstrom"}),
    Convention(
        "SDSS|BOSS", medium="vacuum", bad_bits=_SDSS_REJECTED,
        routine=r"(MJD_EXP_|[BR][12]-)[\d-]+|WAVEDISP",
    ),
    Convention(cards={"EXTNAME": "AND_?MASK"}, bad_bits=_SDSS_REJECTED),
    Convention(cards={"IMAGE": "SKYCHART"}, science=("SPECTRUM",)),  # 2dFGRS
    Convention("UKST", science=("SPECTRUM VR",)),  # 6dFGS
    Convention(
        cards={"EXTNAME": "SPECTRUM( V| R| VR)?$", "NAXIS2": "[34]$", "CRVAL1": r"\d{4}"},
        rows=("FLUX", "VARIANCE", "SKY", "WAVELENGTH"),  # of both
    ),
    Convention(
        cards={"ORIGIN": ".*GALAH"}, medium="air",
        names={"1": "RELATIVE_ERROR", "INPUT_SIGMA": "RELATIVE_ERROR"},
    ),
    Convention("HERMES-2DF", medium="air", names={"INPUT_SIGMA": "RELATIVE_ERROR"}),
    Convention("MUSE", medium="air", fwhm=(5.866e-8, -9.187e-4, 6.040)),  # Bacon et al. 2017
    Convention("SAMI", {"GRATID": "580V"}, fwhm=(2.65,)),
    Convention("SAMI", {"GRATID": "1000R"}, fwhm=(1.61,)),
    Convention("SAMI", medium="air", routine="WEIGHT|COVAR|DUST"),
    Convention(  # SAMI's maps of lines, which name no instrument, keep the unit of their cube
        cards={
            "BUNIT": re.escape("10**(-16) ERG/S/CM**2/ANGSTROM/PIXEL"),
            "EXTNAME": r"(HALPHA|HBETA|(OI{1,3}|NII|SII)\d{4})_ERR$",
        },
        true_unit="1e-16 erg / (s cm2 pix)",
    ),
    Convention("PMAS|PPAK|CALIFA", medium="air"),
    Convention(
        "AAOMEGA|GMOS|WIFES|MEGARA|VIMOS|FORS|UVES|XSHOOTER|GIRAFFE|HARPS|FEROS|SAURON",
        medium="air",
    ),
    Convention(
        "KCWI", routine="NOSKYSUB",
        power={
            "BGRATNAM": {"BL": 900, "BM": 2000, "BH1": 4500, "BH2": 4500, "BH3": 4500},
            "IFUNAM": {"LARGE": 1, "MEDIUM": 2, "SMALL": 4},
            "CAMERA": {"BLUE": 1, "": 1},
        },
    ),
    Convention(
        "KMOS", medium="vacuum",
        power={"ESO INS GRAT1 ID": {"IZ": 3400, "YJ": 3600, "H": 4000, "K": 4200, "HK": 2000}},
    ),
    Convention(
        "JWST", medium="vacuum", bad_bits=_bits(0),  # DO_NOT_USE
        science=("FLUX", "SURF_BRIGHT"), names={"SB_ERROR": "SURF_BRIGHT_ERROR"},
        routine=r"VAR_.*|PATHLOSS.*|BARSHADOW|ZEROFRAME|REFOUT|TRACE_MODEL",
    ),
    Convention(cards={"DBTABLE": "CRSPECTRUM"}, medium="vacuum"),  # CALSPEC
    Convention("HST", medium="vacuum", routine="SAMP|TIME|DQ_OUTER"),
    # The cadences that Lightkurve leaves out by default.
    Convention("TESS", bad_bits=175, science=("PDCSAP_FLUX",)),
    Convention(
        "KEPLER", bad_bits=1130799, science=("PDCSAP_FLUX",), names={"SAP_QUALITY": "QUALITY"}
    ),
    Convention(cards={"EXTNAME": "[BRZ]+_FLUX$"}, medium="vacuum"),  # DESI's name no instrument
    Convention("DESI|FUSE|GALEX|SPITZER|SINFONI|ERIS|NIFS|GNIRS|MOSFIRE", medium="vacuum"),
)  # fmt: skip


def convention_of(card: Callable[[str], str]) -> Convention:
    """Return all that the table says of a file. `card` gives a card's text, or ""."""
    text = cache(lambda key: card(key).upper())
    maker = f"{text('INSTRUME')} {text('TELESCOP')}"
    fitting = [
        row
        for row in CONVENTIONS
        if (not row.maker or re.search(rf"\b({row.maker})", maker))
        and all(re.match(pattern, text(key)) for key, pattern in row.cards.items())
    ]
    said: dict[str, Any] = {
        each.name: value
        for row in reversed(fitting)
        for each in fields(row)
        if (value := getattr(row, each.name))
    }
    said["routine"] = "|".join(row.routine for row in fitting if row.routine)
    return Convention(**said)
