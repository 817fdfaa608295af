import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table as PeerTable

from aflakpy import AflakError, AflakWarning, InputFile
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import astro
from aflakpy_nodes.io import read_fits, read_table
from tests.support.agreement import assert_agree
from tests.support.files import file, real
from tests.support.outside import facts_about, real_fits


def test_an_uncertainty_at_odds_with_the_scatter_is_reported_and_unused_until_overridden():
    medium = pytest.warns(AflakWarning, match="air is assumed")
    with medium, pytest.warns(AflakWarning, match="uncertainty in gmos_ngc3081.fits is not used"):
        assert not real("gmos_ngc3081.fits", spectral_unit="Angstrom")[3:9].has_variance
    with pytest.warns(AflakWarning, match="air is assumed"):
        cube = real("gmos_ngc3081.fits", spectral_unit="Angstrom", uncertainty="variance")
    stated = fits.getdata(real_fits("gmos_ngc3081.fits"), "ERR")
    assert_agree(cube.variance[:, 4, 3], stated[:, 4, 3])


@pytest.mark.parametrize(
    "name",
    ["muse_abell478_halpha_cut.fits", "sami_209807_sectors_red.fits.gz", "kmos_gum43.fits.gz"],
)
def test_a_sound_uncertainty_is_kept(name):
    assert real(name).has_variance


def test_an_unknown_sample_lists_the_known():
    with pytest.raises(AflakError, match='Did you mean "galaxy"'):
        read_fits(InputFile("sample:galxy"))


def test_an_assumed_unit_is_said_aloud_and_can_be_overridden():
    with pytest.warns(AflakWarning, match="m/s is assumed"):
        cube = real("ngc4324_co_4d.fits")
    assert astro.convert_axis(cube, "km/s").spectral.centres[0] == pytest.approx(1450)
    assert real("nro45_cnd_aflak.fits", spectral_unit="km/s").spectral.unit == u.km / u.s


def test_an_sdss_table_opens_as_a_spectrum_and_as_a_table():
    path, facts = real_fits("sdss_spectrum_table.fits"), facts_about("sdss_spectrum_table.fits")
    spectrum, rows = read_fits(file(path)), fits.getdata(path, 1)
    good = rows["ivar"] > 0
    assert spectrum.spectral.centres[[0, -1]] == pytest.approx(facts["wavelength_first_last"])
    assert_agree(spectrum.data, np.where(good, rows["flux"], np.nan))
    assert_agree(spectrum.variance[good], 1 / rows["ivar"][good], rtol=1e-6)
    assert spectrum.unit == u.Unit("1e-17 erg / (cm2 s Angstrom)")
    with pytest.warns(UserWarning, match="first of 13 tables"):
        assert list(read_table(file(path)).columns) == facts["columns"]


def test_a_spectrum_in_one_row_of_arrays_opens(tmp_path):
    columns = {
        "WAVE": [[500.0, 501, 502]] * u.nm,
        "FLUX": [[1.0, 2, 3]] * u.Jy,
        "ERR": [[1.0, 2, 3]],
        "QUAL": [[0, 4, 0]],
    }
    PeerTable(columns, meta={"INSTRUME": "XSHOOTER"}).write(tmp_path / "eso.fits")
    spectrum = open_fits(tmp_path / "eso.fits")
    np.testing.assert_array_equal(
        [spectrum.data, spectrum.variance], [[1, np.nan, 3], [1, np.nan, 9]]
    )
    assert (spectrum.unit, spectrum.spectral.unit) == (u.Jy, u.nm)


def test_a_mask_that_marks_the_good_pixels_is_pointed_out(tmp_path):
    good = np.ones((30, 40), "u1")
    good[:2] = 0
    hdus = [fits.PrimaryHDU(np.ones((5, 30, 40))), fits.ImageHDU(good, name="MASK")]
    fits.HDUList(hdus).writeto(tmp_path / "cube.fits")
    with pytest.warns(AflakWarning, match="marks the good"):
        read_fits(InputFile(str(tmp_path / "cube.fits")))


def polarised(tmp_path, first, step):
    cards = {"CTYPE3": "FREQ", "CRVAL3": 1.4e9, "CDELT3": 1e4, "CUNIT3": "Hz", "CTYPE4": "STOKES"}
    header = fits.Header(cards | {"CRVAL4": first, "CDELT4": step, "CRPIX4": 1})
    planes = np.array([1.0, 2, 4, 8])[:, None, None, None] + np.zeros((3, 5, 5))
    fits.writeto(tmp_path / "polarised.fits", planes, header)
    return read_fits(tmp_path / "polarised.fits", as_cube=True)


@pytest.mark.parametrize(
    ("first", "step", "total"), [(1, 1, 1), (4, -1, 8), (-1, -1, 1.5), (-5, -1, 1.5), (-8, 1, 6)]
)
def test_a_cube_of_several_polarisations_is_its_total_intensity(tmp_path, first, step, total):
    cube = polarised(tmp_path, first, step)
    assert (cube.shape, cube.card("STOKES")) == ((3, 5, 5), "I")
    assert (cube.data == total).all()


def test_a_cube_with_no_total_intensity_says_which_plane_it_is(tmp_path):
    with pytest.warns(AflakWarning, match="first plane, Q, is used"):
        assert (polarised(tmp_path, 2, 1).data == 1).all()
