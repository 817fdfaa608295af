from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from radio_beam import Beam as PeerBeam
from radio_beam import Beams as PeerBeams
from spectral_cube import SpectralCube

import aflakpy
from aflakpy import AflakError, Beam
from aflakpy.formats.fits import open_fits, write_fits
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cube_peer import peer_cube
from tests.support.cubes import cube_of, write_cube
from tests.support.files import real


@pytest.mark.filterwarnings("ignore")
def test_per_channel_beams_agree_with_spectral_cube_and_are_saved(tmp_path):
    cube, peer = real("alma_perplanebeam.fits"), peer_cube("alma_perplanebeam.fits")
    assert_agree(astro.convert_brightness(cube).data, peer.to(u.K).filled_data[:].value, rtol=1e-5)
    with (tmp_path / "part.fits").open("wb") as stream:
        write_fits(cube[2:5], stream)
    assert_agree(
        SpectralCube.read(tmp_path / "part.fits").beams.major, peer.beams.major[2:5], rtol=1e-6
    )
    assert_agree(
        open_fits(tmp_path / "part.fits").spectral.beams, cube.spectral.beams[2:5], rtol=1e-7
    )


@pytest.mark.filterwarnings("ignore")
def test_smoothing_to_a_turned_beam_agrees_with_spectral_cube(tmp_path):
    data = np.zeros((2, 64, 64))
    data[:, 30, 33] = 1
    cards = {"BUNIT": "K", "BMAJ": 4e-4, "BMIN": 3e-4, "BPA": 10.0}
    path = write_cube(tmp_path / "cube.fits", data, cards)
    ours = astro.smooth_to_beam(open_fits(path), 12e-4 * u.deg, 7e-4 * u.deg, 55)
    theirs = SpectralCube.read(path).convolve_to(PeerBeam(12e-4 * u.deg, 7e-4 * u.deg, 55 * u.deg))
    assert_agree(ours.data, theirs.filled_data[:].value, rtol=1e-7, atol=1e-6)
    with pytest.raises(AflakError, match="must hold the old one"):
        astro.smooth_to_beam(open_fits(path), 3.5e-4 * u.deg)


def test_an_integrated_map_converts_as_its_cube_does():
    cube = aflakpy.load_sample("radio_disc", aflakpy.Array)
    first, then = astro.convert_brightness(cube), astro.moments(cube).moment0
    converted = astro.convert_brightness(then, frequency=115.2712 * (1 - 1500 / 299_792) * u.GHz)
    assert converted.unit == u.K * u.km / u.s
    assert_agree(converted.data, astro.moments(first).moment0.data, rtol=2e-3)


def test_a_point_source_keeps_its_peak_and_its_total_in_a_wider_beam(tmp_path):
    y, x = np.indices((61, 61)) - 30
    source = np.exp(-4 * np.log(2) * (x**2 + y**2) * 0.18**2)
    cards = {
        "BUNIT": "Jy/beam",
        "BMAJ": 1 / 3600,
        "BMIN": 1 / 3600,
        "CDELT1": -5e-5,
        "CDELT2": 5e-5,
    }
    smoothed = astro.smooth_to_beam(
        open_fits(write_cube(tmp_path / "c.fits", [source] * 2, cards)), 2 * u.arcsec
    )
    total = astro.region_spectrum(smoothed)
    assert (smoothed.data.max(), total.data[0]) == pytest.approx((1, 1), abs=1e-5)
    assert (total.unit, smoothed.beam.major) == (u.Jy, pytest.approx(2 / 3600))


def test_each_channel_s_temperature_is_by_its_own_beam():
    cube = cube_of([1.0, 1.0], [100, 100 + 1e-9], u.GHz, "FREQ", unit="Jy/beam")
    beams = np.array([[1, 1, 0], [2, 2, 0]]) / 3600
    cube = replace(
        cube, axes=(replace(cube.spectral, beams=beams), *cube.axes[1:]), beam=Beam.typical(beams)
    )
    assert astro.convert_brightness(cube).data.ravel() == pytest.approx([122.212, 30.553], abs=1e-3)
    assert astro.convert_brightness(cube[0]).data.item() == pytest.approx(122.212, abs=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(12))
def test_the_common_beam_holds_all_and_is_as_small_as_radio_beam_s(seed):
    rng = np.random.default_rng(seed)
    count = (2, 3, 30)[seed % 3]
    major = rng.uniform(1, 1.5, count) / 3600
    rows = np.c_[major, major * rng.uniform(0.3, 1, count), rng.normal(20, 5 * seed, count)]
    ours, peers = Beam.common(rows), PeerBeams(*(column * u.deg for column in rows.T))
    assert 0.99 < ours.area / peers.common_beam().sr.to_value(u.deg**2) < 1 + 1e-6
    holder = PeerBeam(
        ours.major * 1.00001 * u.deg, ours.minor * 1.00001 * u.deg, ours.angle * u.deg
    )
    assert all(holder.deconvolve(beam).major > 0 for beam in peers)


@pytest.mark.filterwarnings("ignore")
def test_a_real_cube_is_smoothed_to_the_smallest_beam():
    smoothed = astro.smooth_to_beam(real("alma_perplanebeam.fits"))
    theirs = peer_cube("alma_perplanebeam.fits").beams.common_beam()
    assert smoothed.beam.area == pytest.approx(theirs.sr.to_value(u.deg**2), rel=2e-3)


def test_a_model_with_no_beam_is_smoothed_to_one(tmp_path):
    point = np.pad(np.ones((2, 1, 1)), ((0, 0), (30, 30), (30, 30)))
    model = open_fits(write_cube(tmp_path / "model.fits", point, {"BUNIT": "Jy/pixel"}))
    seen = astro.smooth_to_beam(model, 2 * u.arcsec)
    assert_agree(astro.region_spectrum(seen).data, 1, rtol=1e-6)
    assert astro.convert_brightness(seen, to="Jy/beam").data.max() == pytest.approx(1)
    with pytest.raises(AflakError, match="Set beam"):
        astro.smooth_to_beam(replace(model, unit=u.Jy / u.beam), 2 * u.arcsec)
    with pytest.warns(aflakpy.AflakWarning, match="count as a model"):
        astro.smooth_to_beam(replace(model, unit=u.K), 2 * u.arcsec)
