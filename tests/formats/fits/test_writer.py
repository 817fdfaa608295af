import subprocess
import warnings
from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

from aflakpy import Array, LinearAxis
from aflakpy.formats.fits import open_fits, write_fits
from tests.support.agreement import assert_agree
from tests.support.cubes import write_cube
from tests.support.fits_files import CUBES, DATA, OTHERS, open_quietly
from tests.support.outside import program, real_fits


@pytest.fixture
def written(tmp_path):
    def write(array):
        with (tmp_path / "out.fits").open("wb") as stream:
            write_fits(array, stream)
        return tmp_path / "out.fits"

    return write


def wcs_of(path):
    with fits.open(path) as hdus, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return WCS(hdus[0].header, hdus)


@pytest.mark.parametrize("name", CUBES + OTHERS)
def test_a_real_file_survives_the_round_trip_and_passes_fitsverify(name, written):
    array = open_quietly(real_fits(name))
    array = array[:40] if array.shape[0] > 40 else array
    path = written(array)
    back = open_fits(path)
    assert_agree(back.data, array.data)
    assert back.has_variance == array.has_variance
    if array.has_variance:
        assert_agree(back.variance, array.variance)
    assert (back.unit, back.beam) == (array.unit, array.beam)
    if array.spectral:
        assert_agree(back.spectral.centres, array.spectral.centres, rtol=1e-12)
        assert (back.spectral.kind, back.spectral.unit) == (
            array.spectral.kind,
            array.spectral.unit,
        )
    if array.sky:
        assert back.sky.to_world(3, 2) == pytest.approx(array.sky.to_world(3, 2), abs=1e-11)
    report = subprocess.run([program("fitsverify"), path], capture_output=True, text=True).stdout
    assert "0 warning(s) and 0 error(s)" in report, report


@pytest.mark.parametrize(
    "name", ["l1448_13co.fits", "manga_7495_12704_logcube_stub.fits", "spitzer_ngc7023_tab.fits"]
)
def test_wcslib_finds_a_strided_slice_where_it_lay_in_the_parent(name, written):
    cube = open_quietly(real_fits(name))
    sliced = wcs_of(written(cube[9::-2, 1::3, 8:2:-1]))
    with fits.open(real_fits(name)) as hdus, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        parent = WCS(next(hdu for hdu in hdus if hdu.data is not None).header, hdus)
    ours, theirs = sliced.wcs_pix2world(2, 1, 3, 0), parent.wcs_pix2world(6, 4, 3, 0)
    theirs[2] = parent.wcs.cunit[2].to(sliced.wcs.cunit[2], theirs[2])
    assert_agree(ours, theirs, rtol=1e-10)


def test_distortion_follows_a_slice(tmp_path, written):
    sip = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 2, "B_ORDER": 2}
    path = write_cube(tmp_path / "c.fits", DATA, sip | {"A_2_0": 0.01, "B_1_1": -0.02})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = WCS(fits.getheader(path), naxis=2).all_pix2world(2, 3, 0)
    image = open_fits(path)[0, 1::2, ::2]
    assert_agree(wcs_of(written(image)).all_pix2world(1, 1, 0), expected, atol=1e-11)


def test_a_map_has_a_standard_unit_and_no_trace_of_the_spectral_axis(manga_cube, written):
    header = fits.getheader(written(open_fits(manga_cube)[5]))
    assert not [key for key in header if key.endswith("3")]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert u.Unit(header["BUNIT"], format="fits") == u.Unit("1e-17 erg / (s cm2 Angstrom pix)")
    assert header["OBJECT"] == "synthetic disc"


def test_any_text_stays_inside_its_card(written):
    text = "M\N{LATIN SMALL LETTER E WITH ACUTE}'\nEND" + " long" * 30
    array = replace(
        Array.of(np.ones((2, 2)), unit="furlong/fortnight"), header=(("OBJECT", text, ""),)
    )
    back = open_fits(written(array))
    assert fits.getval(written(array), "OBJECT") == "M\\xe9'\\nEND" + " long" * 30
    assert back.unit == array.unit


@pytest.mark.parametrize("unit", [u.ABmag, u.dex(u.solMass)])
def test_a_logarithm_is_written_with_its_errors(unit, written):
    variance = np.full((3, 4), 0.01) * unit.function_unit**2
    array = Array.of(np.full((3, 4), 20.0), unit=unit, variance=variance)
    path = written(array)
    assert u.Unit(fits.getval(path, "BUNIT", "VARIANCE")) == variance.unit
    for back in open_fits(path), Array.of(array.to_nddata()):
        assert back.unit == unit
        assert_agree(back.variance, variance.value, rtol=1e-12)


@pytest.mark.parametrize(("typed", "unit"), [("µm", u.um), ("Å", u.Angstrom)])
def test_an_axis_keeps_a_unit_that_was_not_typed_in_ascii(typed, unit, written):
    axes = LinearAxis("y", typed, 0, 0.5), LinearAxis("x", typed, 0, 0.5)
    back = open_fits(written(Array.of(np.ones((3, 4)), axes=axes)))
    assert [u.Unit(axis.unit) for axis in back.axes] == [unit, unit]
