import numpy as np
import pytest
from astropy.table import Table

from aflakpy import AflakWarning
from aflakpy.formats.fits import open_fits
from tests.support.cubes import reread, write_cube


def medium(folder, **cards):
    return open_fits(write_cube(folder / "cube.fits", np.ones((3, 2, 2)), cards)).spectral.kind


@pytest.mark.parametrize("label", ["WAVELENGTH", "LAMBDA", "LINEAR", ""])
def test_an_unstated_medium_is_the_instrument_s_or_else_is_said(tmp_path, label):
    assert medium(tmp_path, CTYPE3=label, INSTRUME="GMOS-S") == "AWAV"
    assert medium(tmp_path, CTYPE3=label, TELESCOP="SDSS 2.5-M") == "WAVE"
    assert medium(tmp_path, CTYPE3=label, INSTRUME="GMOS-S", VACUUM=True) == "WAVE"
    assert medium(tmp_path, CTYPE3=label, AIRORVAC="air") == "AWAV"
    assert medium(tmp_path, CTYPE3=label, CRVAL3=1300.0) == "WAVE"
    with pytest.warns(AflakWarning, match="so air is assumed"):
        assert medium(tmp_path, CTYPE3=label) == "AWAV"
    with pytest.warns(AflakWarning, match="so vacuum is assumed"):
        assert medium(tmp_path, CTYPE3=label, CRVAL3=21_000.0) == "WAVE"


def test_the_standard_s_own_words_are_believed(tmp_path):
    assert medium(tmp_path, CTYPE3="WAVE", INSTRUME="MUSE") == "WAVE"
    assert medium(tmp_path, CTYPE3="AWAV", INSTRUME="MaNGA") == "AWAV"


def test_a_table_s_medium_is_settled_once(tmp_path):
    table = Table({"WAVE": [5000.0, 5001], "FLUX": [1.0, 2]}, units={"WAVE": "Angstrom"})
    table.write(tmp_path / "bare.fits")
    with pytest.warns(AflakWarning, match="so vacuum is assumed"):
        spectrum = open_fits(tmp_path / "bare.fits")
    assert reread(spectrum, tmp_path / "again.fits").spectral.kind == "WAVE"
    table.meta["INSTRUME"] = "UVES"
    table.write(tmp_path / "uves.fits")
    assert open_fits(tmp_path / "uves.fits").spectral.kind == "AWAV"
