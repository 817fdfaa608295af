from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.convolution import Gaussian2DKernel, convolve
from scipy import ndimage

from aflakpy import AflakError, Array, Beam, open_fits
from aflakpy_nodes import array, astro
from aflakpy_nodes.array import smoothing
from aflakpy_nodes.astro.spectra.channels import with_axis
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of, noisy, write_cube


def test_smoothing_agrees_with_astropy_and_scipy():
    image = noisy(120, 210)
    kernel = Gaussian2DKernel(2, x_size=17, y_size=17)
    theirs = convolve(image, kernel, boundary="fill", fill_value=np.nan, preserve_nan=True)
    assert_agree(array.smooth(Array.of(image), width=2).data, theirs, rtol=1e-7)
    spectrum = noisy(300, blanks=0)
    for kind, width, weights in (("hanning", 2, (1, 2, 1)), ("box", 3, (1, 1, 1))):
        ours = array.smooth(Array.of(spectrum), width=width, kernel=kind).data
        assert_agree(
            ours[1:-1], ndimage.convolve1d(spectrum, weights)[1:-1] / sum(weights), rtol=1e-7
        )


@pytest.mark.parametrize("along", ["image", "planes"])
def test_smoothing_spreads_no_nan_and_dims_no_edge(along):
    data = np.full((9, 12, 12), 7.0)
    data[4, 5, 5] = data[:, :, :3] = np.nan
    assert_agree(array.smooth(cube_of(data), width=2, along=along).data, data, rtol=1e-7)


@pytest.mark.parametrize("cards", [{}, {"CROTA2": 25.0, "CDELT2": 1.5e-4}])
def test_a_beam_grows_so_that_a_point_source_keeps_its_peak_and_its_flux(tmp_path, cards):
    cards = cards | {"BUNIT": "Jy/beam", "BMAJ": 7e-4, "BMIN": 4e-4, "BPA": 30.0}
    cube = open_fits(write_cube(tmp_path / "a.fits", np.zeros((2, 61, 61)), cards))

    def point_source(beam):
        offsets = np.indices((61, 61))[::-1] - 30
        inverse = np.linalg.inv(beam.covariance(cube.sky))
        return np.exp(-0.5 * np.einsum("iyx,ij,jyx->yx", offsets, inverse, offsets))

    beams = np.array([(7e-4, 4e-4, 30), (5e-4, 5e-4, 0)])
    cube = with_axis(cube, replace(cube.spectral, beams=beams))
    cube = cube.derive([point_source(Beam(*row)) for row in beams])
    for data in cube, cube[0]:
        smoothed = array.smooth(data, width=3)
        expected = [point_source(Beam(*row)) for row in smoothed.beams]
        assert_agree(smoothed.data, np.squeeze(expected), atol=1e-3)
    assert_agree(astro.region_spectrum(array.smooth(cube, width=3)).data, 1, rtol=1e-4)
    assert_agree(astro.smooth_to_beam(smoothed, 6 * u.arcsec).data.max(), 1, rtol=1e-3)
    assert array.smooth(cube, along="planes").beam == cube.beam

    with pytest.raises(AflakError, match="beams differ"):
        array.arithmetic(smoothed, data, operation="divide")
    masked = array.expression(data, smoothed, formula="where(b > 0.5, a, nan)")
    assert (masked.beam, np.nanmax(masked.data)) == (data.beam, 1)


@pytest.mark.parametrize("width", [1.0, 3.0])
@pytest.mark.parametrize("blanks", [0, 0.05])
def test_an_image_is_smoothed_in_strips_as_it_is_whole(monkeypatch, width, blanks):
    values = noisy(250, 30, blanks=blanks)
    image = array.smooth(Array.of(values, variance=values / 3), width=0.7)
    whole = array.smooth(image, width=width)
    monkeypatch.setattr(smoothing, "_LARGE_IMAGE", 100)
    strips = array.smooth(image, width=width)
    assert_agree(strips.data, whole.data, rtol=1e-12)
    assert_agree(strips.variance, whole.variance, rtol=1e-12)


@pytest.mark.parametrize(("kernel", "width"), [("gaussian", 2.0), ("hanning", 3.0)])
def test_a_fit_takes_the_smoothing_off_an_intrinsic_dispersion(kernel, width):
    x = np.arange(6450, 6680, 0.5)
    sigma = np.hypot(40 / 299_792.458 * 6564.6, 1.5 / 2.3548)  # 40 km/s, at a FWHM of 1.5 Angstrom
    line = 100 * np.exp(-0.5 * ((x - 6564.6) / sigma) ** 2)
    line += np.random.default_rng(0).normal(0, 0.05, len(x))
    cube = astro.set_resolution(cube_of(line, x), "1.5 Angstrom")
    smooth = array.smooth(cube, width=width, kernel=kernel, along="planes")
    fit = astro.fit_lines(smooth, "H-alpha", redshift=0.0, absorption=0)
    assert fit.dispersion.data.item() == pytest.approx(40, rel=0.03)
