"""The line of the sample paper_figure, against known truth."""

import numpy as np
import pytest

import aflakpy
from aflakpy_nodes import astro, io
from tests.support.cubes import write_cube
from tests.support.line_peer import bump

Y, X = np.indices((24, 24))
KNOT, STAR = (np.exp(-((X - x) ** 2 + (Y - 12) ** 2) / 4) for x in (6, 17))


@pytest.mark.filterwarnings("ignore::aflakpy.AflakWarning")
def test_the_map_has_the_line_s_name_and_flux_and_not_a_star(tmp_path):
    x = np.arange(7000, 7500, 1.25)
    shares = {6564.61: 100, 6585.27: 60, 6549.86: 20, 6718.29: 20, 6732.67: 15}
    lines = sum(bump(x, flux, 1.1 * rest, 2) for rest, flux in shares.items())
    values = (lines + 1)[:, None, None] * KNOT + (x / 200)[:, None, None] * STAR
    values += np.random.default_rng(0).normal(0, 0.02, values.shape)
    cards = {"CRVAL3": x[0], "CDELT3": 1.25, "BUNIT": "1e-17 erg/s/cm2/Angstrom"}
    cube = write_cube(tmp_path / "cube.fits", np.float32(values), cards)
    image, spectrum, _ = aflakpy.load("paper_figure").run(cube=cube)["figure"].panels
    assert image.data.quantity == "H-alpha"
    assert np.abs(image.data.data - 100 * KNOT).max() < 2
    marked = aflakpy.Band.parse(spectrum.display.band).channels(spectrum.data.spectral)
    assert spectrum.data.data.argmax() in marked


def test_a_faint_radio_source_is_not_swamped_by_the_field_s_noise(tmp_path):
    speeds = np.arange(1000.0, 2200, 20)
    knot = np.pad(KNOT, 20)
    values = bump(speeds, 10, 1600, 60)[:, None, None] * knot
    values += np.random.default_rng(1).normal(0, 0.004, values.shape)
    cards = {
        "CTYPE3": "VRAD", "CUNIT3": "km/s", "CRVAL3": 1000.0, "CDELT3": 20.0, "BUNIT": "Jy/pixel",
        "RESTFRQ": 115.2712e9,
    }  # fmt: skip
    cube = io.read_fits(write_cube(tmp_path / "radio.fits", np.float32(values), cards))
    image, spectrum, *_ = astro.line_portrait(cube)
    assert np.nansum(image.data) == pytest.approx(10 * knot.sum(), rel=0.15)
    assert np.isnan(image.data).mean() > 0.9
    beside = spectrum.data[np.abs(spectrum.spectral.centres - 1600) > 250]
    assert beside.std() < 0.004 * np.sqrt(knot.size) / 3  # a third of the whole field's
