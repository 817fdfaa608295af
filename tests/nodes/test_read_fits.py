import numpy as np
import pytest
from astropy.io import fits

from aflakpy import AflakError, AflakWarning, InputFile
from aflakpy_nodes.io import read_fits
from tests.support.outside import real_fits


def read(name, **options):
    return read_fits(InputFile.parse(str(real_fits(name))), **options)


def test_an_uncertainty_at_odds_with_the_scatter_is_reported_and_unused_until_overridden():
    with pytest.warns(AflakWarning, match="uncertainty in gmos_ngc3081.fits is not used"):
        assert not read("gmos_ngc3081.fits", spectral_unit="Angstrom")[3:9].has_variance
    cube = read("gmos_ngc3081.fits", spectral_unit="Angstrom", uncertainty="variance")
    stated = fits.getdata(real_fits("gmos_ngc3081.fits"), "ERR")
    np.testing.assert_array_equal(cube.variance[:, 4, 3], stated[:, 4, 3])


@pytest.mark.parametrize(
    "name",
    ["muse_abell478_halpha_cut.fits", "sami_209807_sectors_red.fits.gz", "kmos_gum43.fits.gz"],
)
def test_a_sound_uncertainty_is_kept(name):
    assert read(name).has_variance


def test_an_unknown_sample_lists_the_known():
    with pytest.raises(AflakError, match='Did you mean "galaxy"'):
        read_fits(InputFile("sample:galxy"))
