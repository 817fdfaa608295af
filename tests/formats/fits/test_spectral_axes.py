import warnings

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, AflakWarning, InputFile, LinearAxis
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import astro, io
from tests.support.agreement import assert_agree
from tests.support.cubes import reread
from tests.support.fits_files import open_quietly
from tests.support.iraf import attribute_cards, run_iraf
from tests.support.outside import real_fits, shared

C = 299_792_458.0
COUNT = 40
STEPS = np.arange(COUNT)
MULTISPEC = {
    "WCSDIM": 2, "CTYPE1": "MULTISPE", "CTYPE2": "MULTISPE", "CD1_1": 1.0, "CD2_2": 1.0,
    "LTM1_1": 1.0, "LTM2_2": 1.0, "WAT0_001": "system=multispec",
    "WAT1_001": "wtype=multispec label=Wavelength units=angstroms",
}  # fmt: skip


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("spectra") / "in.fits"

    def save(cards, *extensions, shape=(COUNT,)):
        primary = fits.PrimaryHDU(shape and np.ones(shape, "f4"), fits.Header(cards))
        fits.HDUList([primary, *extensions]).writeto(path, overwrite=True)
        return path

    return save


def axis(first, step, n=1, **cards):
    return {f"CRVAL{n}": first, f"CDELT{n}": step, f"CRPIX{n}": 1.0} | cards


def multispec(*rows):
    text = " ".join(f'spec{n} = "{n} {n} {row}"' for n, row in enumerate(rows, 1))
    return MULTISPEC | attribute_cards(2, f"wtype=multispec {text}")


@given(
    st.sampled_from(["VELO", "VELO-LSR", "VELO-HEL", "VELO-OBS", "FELO-HEL", "FREQ-LSR", "FREQ"]),
    st.sampled_from([0, 1, 2, 3, 4, 5, 257, 258, 259]),
    st.floats(1e5, 2e7),
)
def test_aips_axes_mean_what_wcslib_makes_of_them(saved, ctype, velref, first):
    first, unit = (1.42e9 - first, "Hz") if "FREQ" in ctype else (first, "m/s")
    cards = axis(first, 2e4, CTYPE1=ctype, CUNIT1=unit, RESTFREQ=1.42e9, VELREF=velref)
    found = open_fits(saved(cards)).spectral
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        truth = WCS(cards)
    assert (found.kind, found.frame) == (truth.wcs.ctype[0][:4], truth.wcs.specsys)
    assert_agree(found.centres, truth.all_pix2world(STEPS, 0)[0], rtol=1e-12)


@pytest.mark.parametrize(
    ("cards", "kind", "frame"),
    [
        ({"CTYPE1": "VELOCITY", "VELREF": 257}, "VRAD", "LSRK"),
        ({"CTYPE1": "VELOCITY", "ORIGIN": "GILDAS Consortium", "VELO-LSR": 0.0}, "VRAD", "LSRK"),
        ({"CTYPE1": "VELOCITY", "VELDEF": "OPTI-HEL"}, "VOPT", "BARYCENT"),
        ({"CTYPE1": "RADI-LSR"}, "VRAD", "LSRK"),
        ({"CTYPE1": "VELO-BAR", "VELREF": 256}, "VRAD", "BARYCENT"),
        ({"CTYPE1": "VRAD", "VELREF": 259}, "VRAD", "TOPOCENT"),
        ({"CTYPE1": "VRAD", "VELREF": 259, "SPECSYS": "LSRK"}, "VRAD", "LSRK"),
        ({"CTYPE1": "VELO"}, "VELO", ""),
    ],
)
def test_a_velocitys_convention_and_frame_are_found(saved, cards, kind, frame):
    found = open_fits(saved(axis(-50.0, 1.0, CUNIT1="km/s") | cards)).spectral
    assert (found.kind, found.frame) == (kind, frame)


def test_a_class_spectrum_has_the_velocities_that_its_header_also_gives():
    path = real_fits("smt_hcop_int16_spectrum.fits")
    with warnings.catch_warnings(action="ignore"):
        header = fits.getheader(path)
    spectrum = open_fits(path)
    truth = (np.arange(1, 513) - header["CRPIX1"]) * header["DELTAV"]
    assert_agree(astro.convert_axis(spectrum, "m/s").spectral.centres, truth, rtol=1e-4)
    assert (spectrum.spectral.frame, spectrum.card("DEC")) == ("LSRK", pytest.approx(-20.3179167))


def test_class_puts_the_rest_frequency_at_the_sources_velocity(saved):
    cards = axis(0.0, -1e6, CTYPE1="FREQ", RESTFREQ=2e11, ORIGIN="CLASS-Grenoble")
    found = astro.convert_axis(open_fits(saved(cards | {"VELO-LSR": 45e3})), "km/s").spectral
    assert_agree(found.centres, 45 + STEPS * C / 2e8, rtol=1e-9)


@pytest.mark.parametrize(
    ("cards", "truth"),
    [
        (axis(3.5, 1e-4, CTYPE1="LINEAR", **{"DC-FLAG": 1}), 10 ** (3.5 + 1e-4 * STEPS)),
        (axis(4.18, 6e-6, CTYPE1="LOG-LINEAR"), 10 ** (4.18 + 6e-6 * STEPS)),
        (axis(8.5, 1e-4, CTYPE1="AWAV-LOG", CUNIT1="Angstrom"), np.exp(8.5 + 1e-4 * STEPS)),
        (axis(3.6, 1e-4, CTYPE1="WAVE-LOG", CUNIT1="um"), 36_000 * np.exp(1e-4 * STEPS / 3.6)),
        (axis(4000.0, 2.0, **{"DC-FLAG": 1}), 4000 + 2 * STEPS),
        (axis(4400.0, 0.35, CTYPE1="LINEAR"), 4400 + 0.35 * STEPS),
        (axis(4400.0, 1.0), 4400 + STEPS),
        (axis(8.2, 5e-6, CTYPE1="log(wavelength)"), np.exp(8.2 + 5e-6 * STEPS)),
        (axis(3.4, 1e-5, CTYPE1="LOGLIN", **{"DC-FLAG": 1}), 10 ** (3.4 + 1e-5 * STEPS)),
        (axis(157.0, 0.02, CTYPE1="WAVELENGTH [um]"), 1e4 * (157 + 0.02 * STEPS)),
        ({"COEFF0": 3.58, "COEFF1": 1e-4}, 10 ** (3.58 + 1e-4 * STEPS)),
        ({"W0": 4000.0, "WPC": 2.0}, 4000 + 2 * STEPS),
        (axis(1, 1, CTYPE1="PIXEL") | axis(5e-7, 1e-10, "1W", CTYPE1W="WAVE"), 5000 + STEPS),
        (axis(1500.0, 1.0, WAT1_001="label=Wavelength units=nanometers"), 15_000 + 10 * STEPS),
        (axis(2.0, 0.01, WAT1_001="label=Wavelength units=microns"), 20_000 + 100 * STEPS),
        (axis(5000.0, 10.0, CTYPE1="WAVENUMBER", CUNIT1="cm-1"), 1e8 / (5000 + 10 * STEPS)),
    ],
)
def test_wavelengths_are_found_in_every_spelling(saved, cards, truth):
    found = open_quietly(saved(cards)).spectral
    assert_agree(found.convert(found.centres, found.unit, u.Angstrom), truth, rtol=1e-12)


@pytest.mark.parametrize(
    ("pattern", "first", "last", "kind"),
    [("miles_hc/*", 3540.5, 7409.6, "AWAV"), ("mastar_ssp/*", 3621.596, 10_351.42, "WAVE")],
)
def test_stellar_templates_have_their_wavelengths(pattern, first, last, kind):
    for path in shared("data/templates").glob(pattern):
        found = open_quietly(path).spectral
        assert (found.unit, found.kind) == (u.Angstrom, kind)
        assert found.centres[[0, -1]] == pytest.approx([first, last], abs=0.01)


@pytest.mark.parametrize(
    "cards",
    [
        {"CTYPE1": "WAVE", "CUNIT1": "Angstrom"},
        {"CTYPE1": "WAVE", "CUNIT1": "Angstrom", "CRVAL1": 5000.0},
        axis(1.0, 1.0, CTYPE1="WAVE"),
        axis(1.0, 2.0, WAT1_001="label=Wavelength", **{"DC-FLAG": -1}),
        multispec("-1 1. 1. 40 0. 1. 2."),
    ],
)
def test_an_axis_with_a_name_and_no_calibration_is_not_invented(saved, cards):
    with pytest.warns(AflakWarning, match="no calibration"):
        assert open_fits(saved(cards)).spectral is None


@pytest.mark.parametrize(
    ("cards", "shape"),
    [
        (axis(1025.0, 2.0) | axis(513.0, 2.0, n=2), (9, COUNT)),
        (axis(1025.0, 1.0, CTYPE1="LINEAR") | axis(1.0, 1.0, n=2), (9, COUNT)),
        (axis(1000.0, 15.0, CUNIT1="um") | axis(0.0, 15.0, n=2, CUNIT2="um"), (9, COUNT)),
        (axis(1001.0, 1.0, CTYPE1="PIXEL", BUNIT="ADU", DISPAXIS=1), (9, COUNT)),
        (axis(58_000.5, 0.02), (COUNT,)),
        (axis(1.1, 0.05, CTYPE1="AIRMASS"), (COUNT,)),
        (axis(1000.0, 0.02, CTYPE1="TIME"), (COUNT,)),
    ],
)
def test_a_detector_or_a_time_is_not_taken_for_a_spectrum(saved, cards, shape):
    found = open_fits(saved(cards, shape=shape)).axes[-1]
    assert isinstance(found, LinearAxis)
    assert (found.first, found.step) == (cards["CRVAL1"], cards["CDELT1"])


@pytest.mark.parametrize(
    "dispersion",
    [
        "0 5000. 0.5 40 0.01 1. 2.",
        "1 3.7 1.0D-4 40 0. 1. 2.",
        "2 5000. 0.5 40 0.002 1. 2. 1. 0. 1 4 1. 40. 5010. 10. 0.3 0.02",
        "2 5000. 0.5 40 0. 1. 2. 0.25 1. 2 3 1. 40. 5010. 10. 0.3 0.75 0. 1 2 1. 40. 5011. 10.",
        "2 5000. 0.5 40 0. 1. 2. 1. 0. 3 2 1. 40. 833. 834. 835.2 836.1 837.5",
        "2 5000. 0.5 40 0. 1. 2. 1. 0. 4 2 1. 40. 5000. 5008. 5020.",
        "2 5000. 0.5 40 0. 1. 2. 1. 0. 5 40 " + " ".join(map(str, 5000 + STEPS**1.5)),
    ],
    ids=range(7),
)
def test_multispec_rows_and_sections_have_irafs_wavelengths(saved, dispersion):
    path = saved(multispec("0 4000. 1. 40 0. 1. 2.", dispersion), shape=(2, COUNT))
    (path.parent / "part.fits").unlink(missing_ok=True)
    said = run_iraf(
        path.parent,
        "images",
        "imcopy in.fits[5:35:2,2] part.fits verbose-",
        "noao",
        "onedspec",
        'wspectext part.fits STDOUT header- wformat="%.8f"',
    )
    truth = [float(line.split()[0]) for line in said.strip().splitlines()[-16:]]
    assert_agree(open_quietly(path.with_name("part.fits")).spectral.centres, truth, rtol=1e-7)
    with pytest.warns(AflakWarning, match="differ from row to row"):
        assert open_fits(path).spectral is None


def test_a_sampled_dispersion_is_interpolated_in_the_row_that_is_asked_for(saved):
    sampled = "2 5000. 0.5 40 0. 1. 2. 1. 0. 6 3 1 1. 5000. 15. 5007. 40. 5032."
    path = saved(multispec("0 4000. 1. 40 0. 1. 2.", sampled), shape=(2, COUNT))
    found = open_quietly(path, spectrum=1)
    assert found.shape == (COUNT,)
    assert_agree(found.spectral.centres, np.maximum(5000 + STEPS / 2, 4993 + STEPS))


def test_a_cut_down_a_long_slit_keeps_its_dispersion(saved):
    cards = {"CRVAL2": 4204.0, "CD2_2": 6.0, "CRPIX2": 1.0, "CD1_1": 1.0, "DISPAXIS": 2}
    cards |= {"WAT0_001": "system=world", "WAT2_001": "wtype=linear label=Wavelength units=nm"}
    path = saved(cards | {"CTYPE1": "LINEAR", "CTYPE2": "LINEAR"}, shape=(COUNT, 9))
    run_iraf(path.parent, "images", "imcopy in.fits[3,11:20] cut.fits")
    assert_agree(open_quietly(path).spectral.centres, 4204 + 6 * STEPS)
    assert_agree(open_quietly(path.with_name("cut.fits")).spectral.centres, 4264 + 6 * STEPS[:10])


def test_a_damaged_dispersion_is_refused_by_name(saved):
    with pytest.raises(AflakError, match="multispec dispersion"):
        open_fits(saved(multispec("2 5000. 0.5 40 0. 1. 2. 1. 0. 1 4 1. 40. 5010.")))


def test_each_arm_of_desi_has_its_own_wavelengths(saved):
    hdus = []
    for arm, first in ("B", 3600), ("R", 5760):
        hdus.append(fits.ImageHDU(first + 0.8 * STEPS, name=f"{arm}_WAVELENGTH"))
        hdus.append(fits.ImageHDU(np.ones((3, COUNT)), name=f"{arm}_FLUX"))
    found = open_quietly(saved({"INSTRUME": "DESI"}, *hdus, shape=None), hdu="R_FLUX").spectral
    assert (found.centres[0], found.kind) == (5760, "WAVE")


@pytest.mark.parametrize("along_y", [False, True])
def test_a_wavelength_for_each_pixel_is_an_axis_only_if_the_rows_agree(saved, along_y):
    def spectral(tilt):
        waves = 2 + 0.01 * STEPS + tilt * np.arange(5)[:, None]
        listed = fits.ImageHDU(waves.T if along_y else waves, fits.Header({"BUNIT": "um"}))
        listed.name = "WAVELENGTH"
        return open_fits(saved({"TELESCOP": "JWST"}, listed, shape=listed.shape)).spectral

    assert_agree(spectral(0).centres, 2 + 0.01 * STEPS)
    with pytest.warns(AflakWarning, match="differ from row to row"):
        assert spectral(1e-3) is None


@pytest.mark.parametrize("shape", [(1, 1, 4, 5), (4, 5)])
def test_a_lone_plane_keeps_its_stokes_parameter_and_frequency(saved, shape, tmp_path):
    cards = axis(1.4e9, 1e6, 3, CTYPE3="FREQ", CUNIT3="Hz") | axis(2.0, 1.0, 4, CTYPE4="STOKES")
    plane = io.read_fits(InputFile(str(saved(cards, shape=shape))))
    for each in plane, reread(plane, tmp_path / "out.fits"):
        assert (astro.stokes(each, "Q").shape, each.card("FREQ")) == ((4, 5), 1.4e9)
        with pytest.raises(AflakError, match="no I, only Q"):
            astro.stokes(each, "I")


@pytest.mark.parametrize(
    ("name", "unit", "cards"),
    [
        ("WAVELENGTH", "um", {}),
        ("ENERGIES", "MeV", axis(5.0, 0.1, 3, CTYPE3="Energy", CUNIT3="MeV")),
    ],
)
def test_a_table_may_list_a_cubes_channels(saved, name, unit, cards):
    column = fits.Column("values", "D", unit, array=5 * 1.1**STEPS)
    path = saved(cards, fits.BinTableHDU.from_columns([column], name=name), shape=(COUNT, 4, 5))
    found = open_fits(path).spectral
    assert found.unit == unit
    assert_agree(found.centres, 5 * 1.1**STEPS)


@pytest.mark.parametrize(("ctype", "kind"), [("FREQ-OHEL", "optical"), ("FREQ-RLSR", "radio")])
def test_gipsys_frequencies_are_moved_to_the_frame_of_its_velocity(saved, ctype, kind):
    cards = axis(1.378e9, 1e5, CTYPE1=ctype, CUNIT1="Hz", FREQ0=1.42e9, DRVAL1=9120.0)
    found = open_fits(saved(cards | {"DUNIT1": "KM/S"})).spectral
    doppler = getattr(u, f"doppler_{kind}")(found.rest_frequency * u.Hz)
    assert u.Hz.to(u.km / u.s, found.centres[0], doppler) == pytest.approx(9120)
    assert found.frame == {"optical": "BARYCENT", "radio": "LSRK"}[kind]


def test_each_row_of_a_single_dish_has_its_own_frequencies(saved):
    rows = {"CTYPE1": ["FREQ-LSR"] * 2, "CRVAL1": [1.42e9, 1.6e9], "CDELT1": [1e3, -2e3]}
    rows |= {"CRPIX1": [1.0, 3.0], "RESTFREQ": [1.42e9, 1.665e9], "DATA": np.ones((2, COUNT))}
    found = open_fits(saved({}, fits.table_to_hdu(Table(rows)), shape=None), spectrum=1).spectral
    assert (found.frame, found.rest_frequency) == ("LSRK", 1.665e9)
    assert_agree(found.centres, 1.6e9 - 2e3 * (STEPS - 2))
