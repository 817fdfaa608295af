import numpy as np
import pytest
from astropy.io import fits

from aflakpy import AflakWarning
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.files import real
from tests.support.outside import real_fits


@pytest.mark.filterwarnings("ignore")
def test_polarisation_of_a_real_map():
    i, q, s, _ = fits.getdata(real_fits("stokes_iquv_4d.fits"))[:, 0].astype(float)
    intensity, angle, fraction = astro.polarisation(real("stokes_iquv_4d.fits"))
    assert_agree(intensity.data * np.exp(2j * np.radians(angle.data)), q + 1j * s, rtol=1e-5)
    assert_agree(fraction.data, (np.hypot(q, s) / i), rtol=1e-5, where=i > 0)


def test_extra_axes_are_found_and_chosen_from():
    with pytest.warns(AflakWarning, match="assumed"):
        both, idle = real("stokes_before_spectral_4d.fits"), real("g035_n2hp_4d.fits")
    assert (both.shape[:2], idle.shape[0]) == ((2, 5), 1000)
    assert_agree(astro.stokes(both, "Q").data, both.data[1])
