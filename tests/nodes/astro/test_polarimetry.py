import numpy as np
import pytest
from astropy.io import fits

from aflakpy import AflakWarning
from aflakpy_nodes import astro
from tests.support.files import real
from tests.support.outside import real_fits


@pytest.mark.filterwarnings("ignore")
def test_polarisation_of_a_real_map():
    i, q, s, _ = fits.getdata(real_fits("stokes_iquv_4d.fits"))[:, 0].astype(float)
    intensity, angle, fraction = astro.polarisation(real("stokes_iquv_4d.fits"))
    np.testing.assert_allclose(
        intensity.data * np.exp(2j * np.radians(angle.data)), q + 1j * s, rtol=1e-5
    )
    np.testing.assert_allclose(fraction.data[i > 0], (np.hypot(q, s) / i)[i > 0], rtol=1e-5)


def test_extra_axes_are_found_and_chosen_from():
    with pytest.warns(AflakWarning, match="assumed"):
        both, idle = real("stokes_before_spectral_4d.fits"), real("g035_n2hp_4d.fits")
    assert (both.shape[:2], idle.shape[0]) == ((2, 5), 1000)
    np.testing.assert_array_equal(astro.stokes(both, "Q").data, both.data[1])
