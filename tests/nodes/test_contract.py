"""What every node promises. A new node fails here until `node_calls` has a call of it."""

import io
from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits

from aflakpy import Array, Beam, LinearAxis
from aflakpy.formats.fits import open_fits, write_fits
from aflakpy.graph.display import Display
from aflakpy.packs.registry import installed
from aflakpy.runtime import blocks
from aflakpy.runtime.context import Context
from aflakpy.scenes.compose import compose
from aflakpy.scenes.scene import View
from aflakpy.types.codec import decode, encode
from tests.support.cubes import write_cube
from tests.support.node_calls import call

EVERY = installed().all()
ON_ARRAYS = [
    n.id
    for n in EVERY
    if any(p.type.kinds[:1] == ("Array",) for p in n.inputs.values())
    and n.pack in ("array", "astro", "colour")
]
TAKE_BARE_NUMBERS = {
    "array.histogram",
    "array.set_unit",
    "colour.asinh_stretch",
    "colour.midtones",
    "colour.tone_curve",
}
CARDS = {
    "CRVAL3": 6530.0,
    "CDELT3": 1.0,
    "BUNIT": "Jy/beam",
    "BMAJ": 3e-4,
    "BMIN": 2e-4,
    "BPA": 20.0,
}
FLAGGED = np.s_[30, 4, 5]


def counts():
    """Whole numbers, so that every storage type holds them exactly."""
    channel, y, x = np.indices((70, 10, 12))
    line = (2000 + 100 * x + 30 * y) * np.exp(-0.5 * ((channel - 34.6 - 0.1 * x) / 2) ** 2)
    return np.round(1000 + line + np.random.default_rng(1).normal(0, 10, line.shape))


def inputs(cube):
    axes = (LinearAxis("STOKES", first=1), *cube.axes[1:])
    return cube, replace(cube[35:26:-3], axes=axes)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    def store(dtype=np.float32, under_the_flag=None, flagged=True):
        data, flags = counts(), np.zeros((70, 10, 12), np.int16)
        flags[FLAGGED], flags[:, 0, 0] = flagged, 1
        data[FLAGGED] = under_the_flag or data[FLAGGED]
        path = tmp_path_factory.mktemp("contract") / "cube.fits"
        variance = np.full(data.shape, 100, np.float32)
        return open_fits(write_cube(path, data.astype(dtype), CARDS, DQ=flags, STAT=variance))

    return store


@pytest.fixture(scope="module")
def cube(stored):
    return stored()


def arrays(results):
    return {port: value for port, value in results.items() if isinstance(value, Array)}


def assert_same(results, others, rtol=0.0):
    for port, value in results.items():
        other = others[port]
        if isinstance(value, Array):
            other = other.to(value.unit)
            scale = np.nanmax(np.abs(value.data), initial=0)
            np.testing.assert_allclose(other.data, value.data, rtol, rtol * scale, err_msg=port)
            if value.has_variance:
                np.testing.assert_allclose(other.variance, value.variance, 100 * rtol, err_msg=port)
        elif isinstance(value, u.Quantity):
            np.testing.assert_allclose(other.to_value(value.unit), value.value, rtol, err_msg=port)


@pytest.mark.parametrize("node", EVERY, ids=lambda node: node.id)
def test_the_help_is_complete(node):
    assert node.summary.endswith(".")
    assert node.author
    assert [p.name for p in (*node.inputs.values(), *node.outputs.values()) if not p.help] == []


@pytest.mark.parametrize("id", ON_ARRAYS)
def test_inputs_are_untouched(id, cube):
    pixels, variance = cube.data.copy(), cube.variance.copy()
    in_memory = cube.derive(pixels, variance=variance)
    assert_same(call(id, *inputs(in_memory)), call(id, *inputs(cube)))
    np.testing.assert_array_equal(pixels, cube.data)
    np.testing.assert_array_equal(variance, cube.variance)
    assert in_memory.beam == Beam(3e-4, 2e-4, 20)


@pytest.mark.parametrize("id", ON_ARRAYS)
def test_big_endian_integers_give_what_floats_give(id, cube, stored):
    assert_same(call(id, *inputs(cube)), call(id, *inputs(stored(np.int16))))
    assert_same(call(id, *inputs(cube)), call(id, *inputs(stored(np.int32))), rtol=1e-4)


@pytest.mark.parametrize("id", ON_ARRAYS)
def test_an_invalid_pixel_neither_counts_nor_spreads(id, cube, stored):
    results = call(id, *inputs(cube))
    assert_same(results, call(id, *inputs(stored(under_the_flag=1e30))))
    for port, whole in arrays(call(id, *inputs(stored(flagged=False)))).items():
        assert np.isfinite(results[port].data).any(), port
        assert np.isnan(results[port].data).sum() <= np.isnan(whole.data).sum() + 1, port


@pytest.mark.parametrize("id", sorted(set(ON_ARRAYS) - TAKE_BARE_NUMBERS))
def test_the_same_data_in_another_unit_give_the_same_physics(id, cube):
    other = cube.scaled(1024.0, u.Unit(cube.unit / 1024))
    assert_same(call(id, *inputs(cube)), call(id, *inputs(other)), rtol=1e-4)


@pytest.mark.parametrize("id", ON_ARRAYS)
def test_pixels_keep_their_place_on_the_sky(id, cube):
    for port, result in arrays(call(id, *inputs(cube))).items():
        if result.shape[-2:] == cube.shape[1:]:
            assert result.sky.cards == cube.sky.cards, port
        elif result.sky:
            x, y = result.sky.onto(cube.sky, 0, 0)
            first = {"array.bin": (0.5, 0.5), "array.crop": (2, 1), "astro.crop_sky": (0, 2)}
            np.testing.assert_allclose((x, y), first.get(id, (2, 1)), atol=1e-6)
        else:
            assert result.ndim < 2 or id in (
                "array.section",
                "astro.position_velocity",
                "astro.radial_profile",
            )


@pytest.mark.parametrize("id", ON_ARRAYS)
def test_blocks_change_only_the_rounding_and_threads_change_nothing(id, cube, monkeypatch):
    def run(threads):
        with Context(threads=threads).active():
            results = call(id, *inputs(cube))
            return decode(encode(results))

    in_one_block = run(1)
    monkeypatch.setattr(blocks, "SLAB_PIXELS", 700)
    monkeypatch.setattr(blocks, "TILE_PIXELS", 2800)
    assert_same(run(1), run(3))
    assert_same(run(3), in_one_block, rtol=1e-5)


@pytest.mark.parametrize("id", ON_ARRAYS)
def test_results_can_be_drawn_and_saved_and_stay_float32(id, cube):
    for port, value in call(id, *inputs(cube)).items():
        assert compose(value, View(), Display(), {}).layers
        if isinstance(value, Array):
            write_fits(value, stream := io.BytesIO())
            np.testing.assert_array_equal(
                fits.getdata(io.BytesIO(stream.getvalue())).ravel(), value.data.ravel()
            )
            is_position = value.quantity == "Wavelength"
            assert value.dtype == np.float32 or is_position or id == "array.histogram", port
