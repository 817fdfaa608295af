import astropy.units as u
import pytest

from aflakpy import AflakWarning
from tests.support.tables import table_of


@pytest.mark.parametrize(
    ("name", "error", "stated"),
    [
        ("flux", "flux_error", [0.5]),
        ("flux", "flux_err", [500] * u.mJy),
        ("flux", "flux_unc", [25] * u.percent),
        ("Vmag", "e_Vmag", [0.5]),
        ("FLUX_AUTO", "FLUXERR_AUTO", [0.5]),
        ("psfMag_g", "psfMagErr_g", [0.5]),
        ("FLUX_G", "FLUX_IVAR_G", [4e-6] * u.mJy**-2),
        ("flux (Jy)", "flux_error (mJy)", [500] * u.mJy),
    ],
)
def test_errors_are_found_as_catalogues_name_them(name, error, stated):
    assert table_of({name: [2] * u.Jy, error: stated}).errors(name) == pytest.approx([0.5])


@pytest.mark.parametrize(("name", "other"), [("B-V", "E_B-V"), ("B", "b_error"), ("v", "v_sigma")])
def test_other_columns_are_not_taken_for_errors(name, other):
    assert table_of({name: [2], other: [1]}).errors(name) is None


@pytest.mark.parametrize("stated", [["failed"], [1] * u.s])
def test_what_cannot_be_an_error_is_passed_over_with_a_warning(stated):
    with pytest.warns(AflakWarning, match="not taken as the error"):
        assert table_of(flux=[2] * u.Jy, flux_error=stated).errors("flux") is None
