import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.nddata import CCDData, InverseVariance, StdDevUncertainty, VarianceUncertainty

from aflakpy import AflakError, AflakWarning, Beam, list_fits, open_fits
from tests.support.agreement import assert_agree
from tests.support.cubes import reread
from tests.support.fits_layouts import ONE, image, opened, saved, table
from tests.support.outside import real_fits

BITS = (1 << np.arange(31)).astype(np.int32).reshape(1, -1)
RUBIN = {"MP_BAD": 0, "MP_SAT": 1, "MP_CR": 3, "HIERARCH MP_NO_DATA": 8}
WAVELENGTHS = {"CTYPE1": "AWAV", "CUNIT1": "Angstrom", "CRVAL1": 5000.0, "CDELT1": 1.0, "CRPIX1": 1}


@pytest.mark.parametrize(
    ("primary", "own", "bad"),
    [
        ({"INSTRUME": "MaNGA"}, {"MASKNAME": "MANGA_DRP3PIXMASK"}, [10]),
        ({"INSTRUME": "MaNGA"}, {"MASKNAME": "MANGA_DAPPIXMASK"}, [30]),
        ({"INSTRUME": "MaNGA", "MASKNAME": "MANGA_DRP2PIXMASK"}, {}, [30]),
        ({"MASKNAME": "MANGA_DRP3PIXMASK"}, {"MASKNAME": "MANGA_DAPPIXMASK"}, [30]),
        ({"MASKNAME": "MANGA_DAPSPECMASK"}, {}, [0, 1, 2, 3, 4, 6, 8, 9]),
        ({"INSTRUME": "HSC"}, RUBIN, [0, 1, 3, 8]),
        ({"TELESCOP": "HST", "SDQFLAGS": 8346}, {}, [1, 3, 4, 7, 13]),
        ({"INSTRUME": "XSHOOTER"}, {"QUALMASK": 6}, [1, 2]),
        ({"TELESCOP": "Gemini-North"}, {}, list(range(31))),
    ],
)
def test_a_mask_s_bad_bits_are_its_maker_s(tmp_path, primary, own, bad):
    path = saved(tmp_path, image(BITS * 0.0, "FLUX"), image(BITS, "MASK", **own), **primary)
    assert list(np.flatnonzero(np.isnan(open_fits(path).data))) == bad


def test_a_map_of_many_has_its_own_errors_mask_and_plane_names(tmp_path):
    stack, flags = np.ones((2, 4, 5)), np.zeros((2, 4, 5), np.int32)
    flags[1, 0, :2] = 2**30, 2**10
    path = saved(
        tmp_path,
        image(stack, "SPX_SKYCOO"),
        image(ONE, "STELLAR_SIGMA", BUNIT="km/s"),
        image(ONE / 9, "STELLAR_SIGMA_IVAR", BUNIT="(km/s)^{-2}"),
        image(stack, "EMLINE_GFLUX", C01="Hb-4862", C02="Ha-6564"),
        image(stack / 4, "EMLINE_GFLUX_IVAR"),
        image(flags, "EMLINE_GFLUX_MASK"),
        INSTRUME="MaNGA",
        MASKNAME="MANGA_DAPPIXMASK",
    )
    with pytest.warns(AflakWarning, match='"EMLINE_GFLUX" is read.*"SPX_SKYCOO"'):
        assert open_fits(path).axes[0].labels == ("Hb-4862", "Ha-6564")
    alpha = open_fits(path, hdu="EMLINE_GFLUX[2]")
    assert_agree(alpha.variance[0, :2], [np.nan, 4])
    assert alpha.card("PLANE") == "Ha-6564"
    assert_agree(open_fits(path, hdu="STELLAR_SIGMA").variance, 9 * ONE, rtol=1e-6)


def test_every_mask_counts_and_some_mark_the_good(tmp_path):
    masks = np.zeros((3, 4, 5), np.uint8)
    masks[0, 0, 0], masks[1, 1, 1], masks[2, 2, 2] = 1, 8, 1
    good = image(1 - masks[2], "QUAL", HDUCLAS3="MASKONE")
    extensions = image(masks[0], "MASK"), image(masks[1], "FLAGS"), good, image(ONE, "NOSKYSUB")
    path = saved(tmp_path, *extensions, data=ONE, INSTRUME="KCWI")
    np.testing.assert_array_equal(np.isnan(open_fits(path).data), masks.any(axis=0))
    assert not np.isnan(open_fits(path, use_mask=False).data).any()


def test_a_weight_of_zero_blanks_and_is_a_variance_only_if_the_user_says(tmp_path):
    weight = np.tri(4, 5) * 4
    path = saved(tmp_path, image(ONE, "SCI"), image(weight, "WHT"), image(ONE, "CTX"))
    array, said = opened(path)
    np.testing.assert_array_equal(np.isnan(array.data), weight == 0)
    assert not array.has_variance
    assert "(WHT) is not used as an uncertainty" in said
    assert open_fits(path, uncertainty="inverse variance").variance[3, 0] == 0.25


def chips(folder, versions=(1, 2)):
    parts = (("SCI", 1), ("ERR", 10), ("WCSDVARR", 0), ("D2IMARR", 0))
    hdus = [image(ONE * n * by, name, v) for n, v in enumerate(versions, 1) for name, by in parts]
    return saved(folder, *hdus, TELESCOP="HST")


@pytest.mark.parametrize("versions", [(1, 2), (None, None)])
def test_each_chip_is_chosen_by_its_version_and_has_its_own_errors(tmp_path, versions):
    path = chips(tmp_path, versions)
    first, said = opened(path)
    assert (
        said
        == 'The HDU "SCI,1" is read, but the file also has data in "SCI,2". Set "hdu" to choose.'
    )
    assert (first.data[0, 0], first.variance[0, 0]) == (1, 100)
    for wanted in ("SCI,2", "sci, 2", "5"):
        second = open_fits(path, hdu=wanted)
        assert (second.data[0, 0], second.variance[0, 0]) == (2, 400)


def test_a_list_is_still_a_list_but_a_missing_version_is_refused(tmp_path):
    path = chips(tmp_path)
    for wanted, value in {"FLUX,SCI": 1, "FLUX, ERR": 10, "SCI, 0": 1, "FLUX, 5": 2}.items():
        assert open_fits(path, hdu=wanted).data[0, 0] == value
    assert "no FLUX, so its HDU number 5 is read" in opened(path, hdu="FLUX,5")[1]
    with pytest.raises(AflakError, match='no image HDU "SCI,3"'):
        open_fits(path, hdu="SCI,3")


def test_all_that_is_listed_can_be_read(tmp_path):
    path = chips(tmp_path)
    assert list_fits(path)["ERR,2"] == "4 x 5, error"
    means = [open_fits(path, hdu=each).data.mean() for each in list_fits(path)]
    assert means == [1, 10, 0, 0, 2, 20, 0, 0]


@pytest.mark.parametrize(
    "name",
    [
        "manga_7495_12704_logcube_stub.fits",
        "muse_abell478_halpha_cut.fits",
        "jwst_miri_s3d_stub.fits",
        "sami_209807_sectors_red.fits.gz",
        "sdss_spectrum_table.fits",
    ],
)
def test_an_ordinary_file_and_our_copy_of_it_open_without_a_word(tmp_path, name):
    array, said = opened(real_fits(name))
    assert not said
    assert reread(array[:5], tmp_path / "again.fits").has_variance


@pytest.mark.parametrize(
    ("cards", "names"),
    [
        (
            {"INSTRUME": "MaNGA", "MASKNAME": "MANGA_DAPSPECMASK"},
            "FLUX IVAR MASK LSF MODEL MODEL_MASK EMLINE STELLAR STELLAR_MASK BINID",
        ),
        ({"INSTRUME": "MaNGA"}, "FLUX IVAR MASK DISP PREDISP LSFPRE XPOS YPOS"),
        ({"TELESCOP": "JWST"}, "SCI ERR CON WHT VAR_POISSON VAR_RNOISE VAR_FLAT AREA"),
        ({"TELESCOP": "HST"}, "SCI ERR DQ SAMP TIME"),
        ({"INSTRUME": "SPIRE"}, "image error coverage"),
        ({"INSTRUME": "PMAS"}, "DATA ERROR ERRWEIGHT BADPIX FIBCOVER"),
        ({"INSTRUME": "AAOMEGA-SAMI"}, "DATA VARIANCE WEIGHT COVAR"),
        ({"INSTRUME": "XSHOOTER"}, "FLUX ERRS QUAL"),
        ({"DMODCLS": "AllSpec2DObj"}, "DET01-SCIIMG DET01-IVARRAW DET01-SKYMODEL DET01-BPMMASK"),
    ],
)
def test_a_pipeline_s_routine_extensions_are_not_mentioned(tmp_path, cards, names):
    extensions = (image(ONE * n, name) for n, name in enumerate(names.split(), 1))
    array, said = opened(saved(tmp_path, *extensions, **cards))
    assert (said, array.has_variance) == ("", True)
    assert array.card("EXTNAME") == names.split()[0].upper()


@pytest.mark.parametrize(
    ("name", "cards", "variance"),
    [
        ("ERR", {"BUNIT": "mJy"}, 16e-6),
        ("VAR", {"BUNIT": "mJy2"}, 4e-6),
        ("VAR", {"BUNIT": "Jy"}, 4),
        ("VAR", {"BUNIT": "mJy"}, 4e-6),
        ("IVAR", {"BUNIT": "mJy-2"}, 0.25e-6),
        ("ERR", {"BUNIT": "Jy**2"}, 4),
        ("ERR", {"BUNIT": "%"}, (0.04 * 3) ** 2),
        ("ERR", {"HDUCLAS3": "INVRMSE"}, 1 / 16),
        ("OTHER", {"HDUCLAS2": "ERROR", "HDUCLAS3": "MSE", "SCIDATA": "SCI"}, 4),
        *((name, {}, 16) for name in ("STDEV", "RMS", "SCI_ERR", "ERROR_MAP", "UNCERTAINTY")),
        ("INV_VAR", {}, 0.25),
    ],
)
def test_an_error_s_name_kind_and_unit_give_the_variance(tmp_path, name, cards, variance):
    path = saved(tmp_path, image(3 * ONE, "SCI", BUNIT="Jy"), image(4 * ONE, name, **cards))
    assert_agree(open_fits(path).variance, variance * ONE, rtol=1e-6)


@pytest.mark.parametrize("kind", [StdDevUncertainty, VarianceUncertainty, InverseVariance])
def test_what_astropy_writes_reads_as_astropy_means_it(tmp_path, kind):
    peer = CCDData(ONE, unit="Jy", uncertainty=kind(ONE * 4), mask=np.tri(4, 5, -3, bool))
    peer.write(tmp_path / "ccd.fits")
    variance = peer.uncertainty.represent_as(VarianceUncertainty).array
    assert_agree(open_fits(tmp_path / "ccd.fits").variance, np.where(peer.mask, np.nan, variance))


@pytest.mark.parametrize(
    ("extension", "reason"),
    [
        (image(ONE[:2], "ERR"), "not of the same shape"),
        (image(ONE[:2], "DQ"), "not of the same shape"),
        (image(ONE, "ERR", BUNIT="K"), 'its unit, "K", does not go with "Jy"'),
        (image(ONE, "GAS_SIGMA"), "nothing says that it goes with"),
        (image(ONE, "SOURCE_MASK"), "nothing says that it goes with"),
        (image(ONE), 'also has data in "1"'),
    ],
)
def test_what_is_left_out_is_said(tmp_path, extension, reason):
    array, said = opened(saved(tmp_path, extension, data=ONE, BUNIT="Jy"))
    assert reason in said
    assert not array.has_variance
    assert not np.isnan(array.data).any()


def test_a_nameless_map_takes_the_error_that_is_nobody_else_s(tmp_path):
    others = image(2 * ONE, "VEL_ERR"), image(ONE, "FLUX"), image(3 * ONE, "FLUX_ERR")
    path = saved(tmp_path, *others, data=ONE)
    assert opened(path)[0].variance[0, 0] == 4
    assert open_fits(path, hdu="FLUX").variance[0, 0] == 9


def test_a_sigma_beside_a_velocity_is_a_width_and_a_stray_error_can_be_vouched_for(tmp_path):
    maps = (image(ONE, name) for name in ("FLUX", "VEL", "SIGMA"))
    array, said = opened(saved(tmp_path, *maps))
    assert not array.has_variance
    assert 'also has data in "VEL", "SIGMA"' in said
    stray = saved(tmp_path, image(ONE * 2, "HALPHA_SIGMA"), data=ONE)
    assert open_fits(stray, uncertainty="sigma").variance[0, 0] == 4


def test_our_own_rows_are_never_taken_for_a_survey_s_layout(tmp_path):
    rows = open_fits(saved(tmp_path, data=ONE)).with_card("TELESCOP", "LAMOST")
    assert reread(rows, tmp_path / "ours.fits").shape == ONE.shape


def test_unnamed_extensions_go_by_their_survey_s_order(tmp_path):
    flags = np.array([0, 1, 4096, 0, 0], np.int16)
    unit = "(10^-17 erg/s/cm^2/Ang)"
    apogee = image(ONE[0], BUNIT=f"Flux {unit}"), image(ONE[0] * 2, BUNIT=f"Err {unit}")
    array = open_fits(saved(tmp_path, *apogee, image(flags), TELESCOP="apo25m"))
    assert_agree(array.variance, [4, np.nan, 4, 4, 4])
    assert array.unit == u.Unit("1e-17 erg / (s cm2 Angstrom)")
    galah = saved(tmp_path, image(ONE[0] / 2), data=ONE[0] * 6, ORIGIN="GALAH survey")
    assert_agree(open_fits(galah).variance, 9 * ONE[0])


@pytest.mark.parametrize(
    ("shape", "cards", "variance"),
    [
        (
            (4, 1, 6),
            {
                "BANDID1": "spectrum - background fit, weights variance, clean no",
                "BANDID2": "raw - background fit, weights none, clean no",
                "BANDID3": "background - background fit",
                "BANDID4": "sigma - background fit, weights variance, clean no",
            },
            16,
        ),
        ((3, 6), {"ROW1": "Spectrum", "ROW2": "Error", "ROW3": "Sky"}, 4),
        ((5, 6), {"TELESCOP": "LAMOST", "COEFF0": 3.699}, 0.5),
        ((2, 6), {"ARRAY1": "SPECTRUM", "ARRAY2": "VARIANCE"}, 2),
    ],
)
def test_a_spectrum_stacked_with_its_errors_is_taken_apart(tmp_path, shape, cards, variance):
    stack = (np.ones(shape).T * np.arange(1, shape[0] + 1)).T
    stack[3:5] *= "TELESCOP" not in cards  # LAMOST's masks
    path = saved(tmp_path, data=stack, **WAVELENGTHS, **cards)
    array = open_fits(path)
    assert_agree([array.data, array.variance], [[1] * 6, [variance] * 6])
    assert array.spectral.centres[0] == 5000
    assert_agree(open_fits(path, hdu="0[2]").data, [2] * 6)
    assert open_fits(path, hdu="0").data.size == stack.size


def test_one_of_several_rows_keeps_its_errors(tmp_path):
    rows = np.arange(20.0).reshape(4, 5)
    path = saved(tmp_path, image(rows, "VAR"), data=rows, **WAVELENGTHS)
    assert_agree(open_fits(path, spectrum=2).variance, rows[2])
    with pytest.raises(AflakError, match='"spectrum" is 4, but the file has 4'):
        open_fits(path, spectrum=4)


def test_a_preview_gives_way_to_a_table_but_an_image_does_not(tmp_path):
    columns = {"AWAV": [500.0, 501, 502], "FLUX": [1.0, 2, 3]}
    spectrum = table(columns, "SPECTRUM", {"AWAV": "nm"})
    assert open_fits(saved(tmp_path, spectrum, data=ONE)).shape == (3,)
    with pytest.warns(AflakWarning, match='also has data in "SPECTRUM"'):
        assert open_fits(saved(tmp_path, image(ONE, "SCI"), spectrum)).shape == ONE.shape


@pytest.mark.parametrize("values", [np.uint64([[5, 1000, 2**63 + 2**40]]), np.int64([[-7, 2**53]])])
def test_long_integers_are_read_exactly(tmp_path, values):
    assert open_fits(saved(tmp_path, data=values)).data.tolist() == values.tolist()


@pytest.mark.parametrize(
    "line",
    [
        "AIPS   CLEAN BMAJ=  2.0000E-03 BMIN=  1.0000E-03 BPA= -40.00",
        "restoration: 7.2 by 3.6 (arcsec) at pa -40 (deg)",
    ],
)
def test_the_last_beam_in_the_history_is_taken(tmp_path, line):
    header = fits.Header([("HISTORY", "AIPS CLEAN BMAJ= 1 BMIN= 1 BPA= 0"), ("HISTORY", line)])
    fits.writeto(tmp_path / "aips.fits", ONE, header)
    assert open_fits(tmp_path / "aips.fits").beam == Beam(0.002, 0.001, -40)


def test_gipsy_s_beam_is_in_arcseconds(tmp_path):
    fits.writeto(tmp_path / "hi.fits", ONE, fits.Header({"BMMAJ": 36, "BMMIN": 18, "BMPA": 20}))
    assert open_fits(tmp_path / "hi.fits").beam == Beam(0.01, 0.005, 20)
