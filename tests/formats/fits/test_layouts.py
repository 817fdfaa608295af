"""Files whose parts could be mistaken for one another."""

import numpy as np
import pytest

from aflakpy import AflakError, AflakWarning, InputFile, open_fits
from aflakpy_nodes import io
from tests.support.cubes import reread
from tests.support.fits_layouts import image, saved, table

ONE = np.ones((20, 20))
WAVE, FLUX = 5000.0 + np.arange(30), np.ones(30)


def test_esos_calibrated_flux_goes_before_its_counts(tmp_path):
    columns = {"WAVE": WAVE, "FLUX_REDUCED": FLUX * 500, "FLUX": FLUX}
    types = {"TUTYP2": "eso:Data.FluxAxis.Value", "TUTYP3": "spec:Data.FluxAxis.Value"}
    path = saved(tmp_path, table(columns, TUNIT1="Angstrom", **types), INSTRUME="UVES")
    assert open_fits(path).data[0] == 1


def test_wavelengths_beside_those_in_air_are_in_vacuum(tmp_path):
    columns = {"wavelength": WAVE, "wavelength_air": WAVE - 1.4, "flux": FLUX}
    assert open_fits(saved(tmp_path, table(columns, TUNIT1="Angstrom"))).spectral.kind == "WAVE"


def test_a_catalogue_is_no_spectrum(tmp_path):
    catalogue = table({"RA": FLUX, "DEC": FLUX, "FLUX": FLUX, "VELOCITY": WAVE})
    assert open_fits(saved(tmp_path, image(ONE, "MAP"), catalogue)).shape == ONE.shape
    with pytest.raises(AflakError, match="Read table"):
        open_fits(saved(tmp_path, catalogue))


@pytest.mark.parametrize(
    "names",
    [
        ("STOKES I", "ERROR I", "STOKES Q", "ERROR Q"),
        ("CHIP1.INT1", "CHIP1.ERR", "CHIP2.INT1", "CHIP2.ERR"),
        ("FLUX", "FLUX_ERR", "V_STARS", "FORM_ERR_V_STARS"),
    ],
)
def test_the_second_map_of_a_file_has_its_own_errors(tmp_path, names):
    path = saved(tmp_path, *(image(ONE * n, name) for n, name in enumerate(names, 1)))
    assert open_fits(path, hdu=names[2]).variance[0, 0] == 16


def test_errors_on_one_side_are_mentioned(tmp_path):
    columns = {"AWAV": WAVE, "FLUX": FLUX, "FLUX_ERR_LO": FLUX, "FLUX_ERR_HI": FLUX}
    with pytest.warns(AflakWarning, match="FLUX_ERR_LO is not used"):
        open_fits(saved(tmp_path, table(columns, TUNIT1="Angstrom")))


def test_a_mask_that_would_leave_nothing_is_not_applied(tmp_path):
    with pytest.warns(AflakWarning, match="would blank all"):
        found = open_fits(saved(tmp_path, image(ONE, "SCI"), image(ONE * 3.5, "MASK")))
    assert np.isfinite(found.data).all()


def test_errors_that_are_all_0_are_no_errors(tmp_path):
    path = saved(tmp_path, image(ONE, "SCI"), image(ONE * 0, "ERR"))
    with pytest.warns(AflakWarning, match="0 everywhere"):
        assert not io.read_fits(InputFile(str(path))).has_variance


@pytest.mark.parametrize(
    ("stated", "written"), [("2011-02-15 00:00:00.3", "2011-02-15T00:00:00.3"), ("7/6/2011", None)]
)
def test_a_date_is_exported_as_the_standard_spells_it(tmp_path, stated, written):
    found = open_fits(saved(tmp_path, image(ONE, "SCI", **{"DATE-OBS": stated})))
    assert reread(found, tmp_path / "out.fits").card("DATE-OBS") == written
