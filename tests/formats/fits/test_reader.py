import gzip
import warnings

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, AflakWarning
from aflakpy.formats.fits import open_fits
from aflakpy.formats.fits.pixels import StoredImage
from aflakpy.runtime.errors import FileChangedError
from tests.support.agreement import assert_agree
from tests.support.cubes import write_cube
from tests.support.fits_files import CUBES, DATA, OTHERS, open_quietly
from tests.support.outside import facts_about, real_fits


@pytest.mark.parametrize("name", CUBES + OTHERS)
def test_real_files_give_the_known_pixels(name):
    facts, array = facts_about(name), open_quietly(real_fits(name), use_mask=False)
    data = array.data
    assert sorted(n for n in data.shape if n > 1) == sorted(n for n in facts["shape"] if n > 1)
    assert data.dtype.isnative
    if name == "manga_spectra_wave_ext.fits.gz":  # its zero weights blank more
        flux, weight = (fits.getdata(real_fits(name), hdu).T for hdu in ("FLUX", "IVAR"))
        assert_agree(data, np.where(weight > 0, flux, np.nan))
    else:
        assert np.isnan(data).sum() == facts["nan_count"]
        assert np.nansum(data, dtype=np.float64) == pytest.approx(facts["nansum"], rel=1e-6)


@pytest.mark.parametrize("name", CUBES)
def test_real_cubes_give_the_known_coordinates(name):
    facts, array = facts_about(name), open_quietly(real_fits(name))
    spectral = facts["spectral"]
    assert array.spectral.unit == u.Unit(spectral["unit"])
    # CLASS gives frequencies as offsets from the line's.
    start = spectral["rest_frequency_hz"] if name.startswith("smt_") else 0
    assert array.spectral.centres[[0, -1]] == pytest.approx(
        [start + spectral["first"], start + spectral["last"]], rel=1e-10
    )
    assert array.spectral.rest_frequency == spectral["rest_frequency_hz"]
    assert array.axes[-3 if array.ndim > 1 else 0] is array.spectral
    if sky := facts["sky"]:
        longitude, latitude = array.sky.to_world(sky["x"], sky["y"])
        assert (longitude % 360, latitude) == pytest.approx(
            (sky["lon_deg"] % 360, sky["lat_deg"]), abs=1e-9
        )


@pytest.mark.parametrize(
    ("name", "extension", "to_variance"),
    [
        ("muse_abell478_halpha_cut.fits", "STAT", lambda v: v),
        ("sami_209807_sectors_red.fits.gz", "VARIANCE", lambda v: v),
        ("kmos_gum43.fits.gz", "018.NOISE", np.square),
        ("manga_onedspec.fits", "F_VAR", lambda v: v),
        ("manga_spectra_wave_ext.fits.gz", "IVAR", np.reciprocal),
        ("sami_209807_halpha_map.fits", "HALPHA_ERR", np.square),
    ],
)
def test_the_uncertainty_of_real_files_is_found(name, extension, to_variance):
    array = open_quietly(real_fits(name))
    stated = fits.getdata(real_fits(name), extension).astype(np.float64)
    stated = stated.T if stated.shape != array.shape else stated
    valid = ~np.isnan(array.data) & (stated >= 0)
    assert valid.mean() > 0.2
    assert_agree(array.variance[valid], to_variance(stated[valid]), rtol=1e-7)


def test_a_bin_index_is_not_taken_for_a_mask():
    name = "sami_209807_sectors_red.fits.gz"
    assert np.isnan(open_fits(real_fits(name)).data).sum() == facts_about(name)["nan_count"]


@pytest.mark.parametrize(
    ("cards", "name", "dtype", "blanked"),
    [
        ({"INSTRUME": "MaNGA"}, "MASK", np.int32, [1024]),
        ({"TELESCOP": "JWST"}, "DQ", np.uint32, [1]),
        ({"INSTRUME": "MUSE"}, "DQ", np.int16, [1, 2, 1024]),
        ({}, "MASK", np.uint64, [1, 2, 1024]),
        ({}, "MASK", np.float32, [1, 2, 1024]),
    ],
)
def test_each_survey_has_its_own_bad_bits(tmp_path, cards, name, dtype, blanked):
    flags = np.array([0, 1, 2, 1024], dtype).reshape(4, 1, 1)
    array = open_fits(write_cube(tmp_path / "c.fits", np.ones((4, 1, 1)), cards, **{name: flags}))
    assert list(flags[np.isnan(array.data)]) == blanked


def test_zero_weight_infinity_and_a_flat_mask_all_blank_pixels(tmp_path):
    data, ivar, mask = DATA.copy(), np.full(DATA.shape, 4.0), np.zeros((4, 3), np.uint8)
    data[0, 0, 0], ivar[1, 0, 0], ivar[2, 0, 0], mask[3, 2] = np.inf, 0, -0.0, 1
    array = open_fits(write_cube(tmp_path / "c.fits", data, IVAR=ivar, MASK=mask))
    expected = np.isinf(data) | (ivar == 0) | (mask != 0)
    assert_agree(np.isnan(array.data), expected)
    assert_agree(array.variance, np.where(expected, np.nan, 0.25))


@pytest.fixture(scope="module")
def stored_forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    data = np.random.default_rng(0).integers(0, 60_000, (7, 90, 60)).astype(np.uint16)
    plain = write_cube(folder / "plain.fits", data)
    (folder / "packed.fits.gz").write_bytes(gzip.compress(plain.read_bytes()))
    fits.CompImageHDU(data).writeto(folder / "tiled.fits")
    return data, [open_fits(path) for path in sorted(folder.iterdir())]


@given(st.data())
def test_any_index_of_any_stored_form_reads_as_numpy_does(stored_forms, data):
    pixels, arrays = stored_forms

    def index_for(shape):
        return tuple(
            data.draw(st.slices(n) | st.integers(-n, n - 1) if n else st.just(slice(None)))
            for n in shape
        )

    first = index_for(pixels.shape)
    second = index_for(pixels[first].shape)
    for array in arrays:
        # An index may pick nothing, and the stored integers are never NaN.
        np.testing.assert_array_equal(array[first].read(second), pixels[first][second])


def test_opening_and_slicing_read_no_pixels(manga_cube, monkeypatch):
    monkeypatch.setattr(StoredImage, "_raw", None)
    assert open_fits(manga_cube)[10:20, ::2][3].shape == (8, 16)


@pytest.mark.parametrize(
    "cards",
    [
        {"CROTA2": 30.0, "CDELT2": 3e-4},
        {"PC1_1": 0.6, "PC1_2": 0.8, "PC2_1": -0.8, "PC2_2": 0.6},
        {"PC1_2": 0.1},
        {"CD1_1": 1e-4, "CD1_2": 2e-4, "CD2_1": 2e-4, "CD2_2": -1e-4, "CD3_3": 3.0},
        {"CTYPE3": "WAVE-LOG"},
        {"CTYPE3": "WAVE-F2W", "CDELT3": 200.0},
        {"CTYPE3": "FELO-HEL", "CUNIT3": "m/s", "CDELT3": 9e5, "RESTFREQ": 1.42e9},
    ],
)
def test_coordinates_agree_with_wcslib(tmp_path, cards):
    path = write_cube(tmp_path / "c.fits", DATA, cards)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ra, dec, spectral = WCS(fits.getheader(path)).wcs_pix2world(2, 3, np.arange(5), 0)
    array = open_fits(path)
    assert array.sky.to_world(2, 3) == pytest.approx((ra[0], dec[0]), abs=1e-11)
    assert_agree((array.spectral.centres * array.spectral.unit).si.value, spectral, rtol=1e-11)


def test_an_assumed_unit_is_said_aloud_and_can_be_overridden():
    with pytest.warns(AflakWarning, match="m/s is assumed"):
        assert open_fits(real_fits("ngc4324_co_4d.fits")).spectral.centres[0] == 1_450_000
    axis = open_fits(real_fits("nro45_cnd_aflak.fits"), spectral_unit="km/s").spectral
    assert axis.centres[0] * axis.unit == -199 * u.km / u.s


def test_an_unknown_hdu_lists_those_there_are(manga_cube):
    assert open_fits(manga_cube, hdu="truth").shape == (4, 16, 16)
    with pytest.raises(AflakError, match=r'no image HDU "SCI".*1 \(FLUX\)'):
        open_fits(manga_cube, hdu="SCI")


@pytest.mark.parametrize("kept", [0, 5, 100, 2880 + 100, 5760 + 3, 5760 + 900, 8640 + 100])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_cut_anywhere_is_refused(tmp_path, kept, pack):
    path = write_cube(tmp_path / "c.fits", DATA, MASK=np.zeros(DATA.shape, np.int32))
    path.write_bytes(pack(path.read_bytes()[:kept]))
    with pytest.raises(AflakError, match=r"c\.fits is (truncated|not a FITS file)"):
        open_fits(path)


def test_a_cut_gzip_stream_is_refused(tmp_path):
    path = write_cube(tmp_path / "c.fits", DATA)
    path.write_bytes(gzip.compress(path.read_bytes())[:-20])
    with pytest.raises(AflakError, match="truncated"):
        open_fits(path)


@pytest.mark.parametrize(
    "disturb",
    [
        lambda path: write_cube(path, DATA + 1),
        lambda path: path.write_bytes(path.read_bytes()[:2900]),
        lambda path: write_cube(path.with_name("new"), DATA + 1).replace(path),
        lambda path: path.unlink(),
    ],
    ids=["overwritten", "truncated", "replaced", "deleted"],
)
def test_a_file_that_changes_while_open_gives_no_more_pixels(tmp_path, disturb):
    array = open_fits(write_cube(tmp_path / "c.fits", DATA))
    assert_agree(array.read(0), DATA[0])
    disturb(tmp_path / "c.fits")
    with pytest.raises(FileChangedError, match="changed on disk"):
        array.read(1)
