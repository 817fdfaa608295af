from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from reproject import reproject_exact, reproject_interp

from aflakpy import AflakError, AflakWarning, Sky
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import array, astro
from aflakpy_nodes.astro.spectra.channels import with_axis
from tests.support import sky_headers
from tests.support.agreement import assert_agree
from tests.support.cubes import noisy, radio_cube, write_cube
from tests.support.files import real


@pytest.mark.parametrize("method", ["bilinear", "exact"])
def test_reprojection_keeps_a_source_s_place_and_flux(tmp_path, method):
    y, x = np.indices((60, 60))
    blob = np.exp(-0.5 * ((x - 33) ** 2 + (y - 25) ** 2) / 16)
    cube = open_fits(write_cube(tmp_path / "a.fits", [blob, 2 * blob], {"BUNIT": "Jy/pixel"}))
    cards = {"CDELT1": -1.5e-4, "CDELT2": 1.5e-4, "CROTA2": 30.0, "CRPIX1": 20.0, "CRPIX2": 25.0}
    like = open_fits(write_cube(tmp_path / "b.fits", np.zeros((1, 80, 80)), cards))
    moved = astro.reproject(cube, like, method=method)
    assert_agree(astro.region_spectrum(moved).data, astro.region_spectrum(cube).data, rtol=2e-3)
    weights = np.nan_to_num(moved.data[0]) / np.nansum(moved.data[0])
    centroid = (np.indices(weights.shape) * weights).sum(axis=(1, 2))[::-1]
    assert_agree(centroid, cube.sky.onto(like.sky, 33, 25), rtol=1e-7, atol=0.02)


@pytest.mark.parametrize(("size", "turn"), [(0.4, 20.0), (1.0, 90.0), (2.0, 0.0), (3.7, -131.0)])
def test_averages_by_area_agree_with_the_reproject_library(tmp_path, size, turn):
    middle = {"CRPIX1": 20.5, "CRPIX2": 15.5}
    cube = open_fits(
        write_cube(tmp_path / "a.fits", noisy(2, 30, 40, blanks=0), middle | {"BUNIT": "K"})
    )
    cards = {
        "CDELT1": 1e-4 * size,
        "CDELT2": 1e-4 * size,
        "CROTA2": turn,
        "CRPIX1": 7.5,
        "CRPIX2": 6,
    }
    like = open_fits(write_cube(tmp_path / "b.fits", np.zeros((2, 11, 14)), cards))
    theirs, covered = reproject_exact((cube.data, cube.sky.wcs), like.sky.wcs, like.shape)
    ours, is_clear = astro.reproject(cube, like, method="exact"), np.abs(covered - 0.5) > 1e-3
    assert_agree(ours.data, np.where(covered > 0.5, theirs, np.nan), rtol=1e-4, where=is_clear)


@pytest.mark.parametrize("method", ["exact", "bilinear"])
@pytest.mark.filterwarnings("ignore:Two inputs hold some of the same noise")
def test_a_patch_of_a_mosaic_needs_only_the_tiles_under_it(tmp_path, monkeypatch, method):
    values = noisy(1200, 1300, blanks=0)
    path = write_cube(tmp_path / "a.fits", values, {"CRPIX1": 500, "CRPIX2": 640}, STAT=values)
    cards = {"CROTA2": 33.0, "CRPIX1": 90.0, "CRPIX2": 100.0}
    image, like = (
        open_fits(path),
        open_fits(write_cube(tmp_path / "b.fits", values[:190, :170], cards)),
    )
    peer = {"exact": reproject_exact, "bilinear": reproject_interp}[method]
    near = image[450:850, 300:700]
    theirs = peer((near.data, near.sky.wcs), like.sky.wcs, like.shape, return_footprint=False)
    mapped, onto = [], Sky.onto
    monkeypatch.setattr(Sky, "onto", lambda *all: mapped.append(np.size(all[2])) or onto(*all))
    ours = astro.reproject(image, like, method=method)
    assert sum(mapped) < values.size / 3
    assert_agree(ours.data, theirs, rtol=1e-4)
    in_a_cube = astro.reproject(
        array.stack(image, image.scaled(2, image.unit)), like, method=method
    )
    assert_agree(in_a_cube.data[1], 2 * ours.data)
    assert_agree(in_a_cube.variance[0], ours.variance)


def test_a_crop_by_sky_takes_limits_in_either_order(tmp_path):
    cube = radio_cube(tmp_path)
    one, other = (
        astro.crop_sky(cube, ra, "30.5, 30.7") for ra in ("51.3, 51.5", "03:26:00, 03:25:12")
    )
    assert_agree(one.data, other.data)
    x, y = np.round(one.sky.onto(cube.sky, 0, 0)).astype(int)
    assert_agree(one.data[:, 0, 0], cube.data[:, y, x])
    assert_agree(one.sky.to_world(0, 0), cube.sky.to_world(x, y), rtol=1e-7, atol=1e-10)
    assert 20 < one.shape[2] < 35


def test_a_real_cube_keeps_its_flux_in_larger_pixels_though_its_unit_names_none():
    cube = real("muse_abell478_halpha_cut.fits")[40:42]
    like = array.bin_pixels(cube, pixels=4)
    cube = cube[:, : 4 * like.shape[1], : 4 * like.shape[2]]
    for moved in like, astro.reproject(cube, like):
        assert_agree(moved.data.sum((1, 2)), cube.data.sum((1, 2)), rtol=1e-4)


def test_a_velocity_keeps_its_level_and_bare_numbers_say_that_they_do(tmp_path):
    cube = open_fits(write_cube(tmp_path / "a.fits", np.full((2, 8, 8), 7.0), {"BUNIT": "km/s"}))
    like = array.bin_pixels(cube)
    assert_agree([like.data, astro.reproject(cube, like).data], 7, rtol=1e-9)
    with pytest.warns(AflakWarning, match="no unit"):
        assert_agree(astro.reproject(array.set_unit(cube), like).data, 7, rtol=1e-9)


def test_the_beam_turns_with_a_point_source_into_another_frame(tmp_path):
    y, x = np.indices((61, 61)) - 30
    source = np.exp(-4 * np.log(2) * ((x / 4) ** 2 + (y / 12) ** 2))
    cards = {"CRPIX1": 31.0, "CRPIX2": 31.0, "BMAJ": 12e-4, "BMIN": 4e-4, "BUNIT": "Jy/beam"}
    cube = open_fits(write_cube(tmp_path / "a.fits", [source] * 2, cards | {"CRVAL1": 90.0}))
    cube = with_axis(cube, replace(cube.spectral, beams=cube.beams.repeat(2, axis=0)))
    centre = cube.sky.wcs.pixel_to_world(30, 30).galactic
    cards |= {"CTYPE1": "GLON-TAN", "CTYPE2": "GLAT-TAN"}
    cards |= {"CRVAL1": centre.l.deg, "CRVAL2": centre.b.deg}
    moved = astro.reproject(cube, open_fits(write_cube(tmp_path / "b.fits", [source] * 2, cards)))
    w = np.nan_to_num(moved.data[0])
    seen = np.degrees(np.arctan2(-2 * (w * x * y).sum(), (w * (y * y - x * x)).sum()) / 2)
    assert abs(seen) > 30
    assert [moved.beam.angle, *moved.beams[:, 2]] == pytest.approx([seen] * 3, abs=0.01)


def test_fields_that_do_not_meet_are_refused_but_a_small_one_in_a_large_one_is_not(tmp_path):
    def field(side, **cards):
        return open_fits(write_cube(tmp_path / f"{side}.fits", np.ones((2, side, side)), cards))

    small = field(3)
    with pytest.raises(AflakError, match="do not overlap"):
        astro.reproject(small, field(4, CRVAL1=210.0, CRVAL2=-60.0))
    assert np.nansum(astro.reproject(small, field(99, CRPIX1=7.0)).data[0]) == pytest.approx(9)


@pytest.mark.parametrize(("size", "turn"), [(0.9, 10.0), (1.0, 45.0), (1.04, 30.0)])
def test_a_source_of_one_pixel_keeps_its_flux_on_a_turned_grid(tmp_path, size, turn):
    middle, point = {"CRPIX1": 8.0, "CRPIX2": 9.0}, np.pad([[[1.0]]], [(0, 0), (8, 8), (8, 8)])
    cube = open_fits(write_cube(tmp_path / "a.fits", point, middle))
    cards = middle | {"CDELT1": -1e-4 * size, "CDELT2": 1e-4 * size, "CROTA2": turn}
    like = open_fits(write_cube(tmp_path / "b.fits", point, cards))
    assert np.nansum(astro.reproject(cube, like).data) == pytest.approx(1)


@given(
    st.integers(0, 2**32).map(np.random.default_rng),
    st.sampled_from(["TAN", "SIN", "CAR", "AIT", "ZEA", "SIP", "TPV"]),
    st.sampled_from([1, 30, 2000]),
)
def test_a_crop_by_sky_is_the_box_of_the_pixels_within(tmp_path_factory, rng, kind, zoom):
    if kind in sky_headers.DISTORTIONS:
        hdus = sky_headers.distorted_image(rng, kind)
    else:
        hdus = sky_headers.image_on_the_sky(rng, "CROTA", kind)
        for key in "CDELT1", "CDELT2":
            hdus[0].header[key] *= zoom
    hdus[0].data = np.arange(48 * 64.0).reshape(48, 64)
    hdus.writeto(path := tmp_path_factory.getbasetemp() / "crop.fits", overwrite=True)
    ra, dec = sky_headers.wcs_in(path).all_pix2world(*np.indices((48, 64))[::-1], 0)
    assume(np.isfinite(ra).any())
    at = rng.choice(np.flatnonzero(np.isfinite(ra)))
    wide, high = np.minimum(10 ** rng.uniform(-3.5, -0.7, 2) * zoom, 80)
    inside = (abs((ra - ra.flat[at] + 180) % 360 - 180) <= wide) & (abs(dec - dec.flat[at]) <= high)
    limits = (f"{c.flat[at] - d:.12f}, {c.flat[at] + d:.12f}" for c, d in ((ra, wide), (dec, high)))
    y, x = np.nonzero(inside)
    found = astro.crop_sky(open_fits(path), *limits)
    assert_agree(found.data, hdus[0].data[y.min() : y.max() + 1, x.min() : x.max() + 1])


def on_sky(path, shape, step, projection, centre, **extensions):
    cards = {"CTYPE1": f"RA---{projection}", "CTYPE2": f"DEC--{projection}", "BUNIT": "K"}
    cards |= {"CRVAL1": centre[0], "CRVAL2": centre[1], "CDELT1": -step, "CDELT2": step}
    cards |= {"CRPIX1": (shape[1] + 1) / 2, "CRPIX2": (shape[0] + 1) / 2}
    return open_fits(write_cube(path, np.ones(shape, "f4"), cards, **extensions))


def test_a_field_across_the_new_grid_s_seam_is_whole_on_both_sides(tmp_path):
    field = on_sky(tmp_path / "a.fits", (41, 41), 0.5, "TAN", (180.1, 0))
    moved = astro.reproject(field, on_sky(tmp_path / "b.fits", (360, 720), 0.5, "CAR", (0, 0)))
    assert_agree(moved.data[165:195, [-2, -1, 0, 1]], np.ones((30, 4)), rtol=1e-6)


@pytest.mark.parametrize("projection", ["AIT", "SIN", "ZEA"])
def test_an_all_sky_map_keeps_errors_where_some_pixels_are_off_the_sky(tmp_path, projection):
    sky = on_sky(tmp_path / "a.fits", (90, 180), 2, "CAR", (0, 0), STAT=np.ones((90, 180)))
    moved = astro.reproject(sky, on_sky(tmp_path / "b.fits", (86, 170), 2, projection, (70, 0)))
    assert 0.2 < np.nanmedian(moved.variance) <= 1


def test_a_coarse_map_goes_onto_a_fine_patch_by_the_few_pixels_under_it(tmp_path, monkeypatch):
    coarse = on_sky(tmp_path / "a.fits", (600, 600), 0.02, "TAN", (30, 0))
    fine = on_sky(tmp_path / "b.fits", (300, 300), 1e-4, "TAN", (30, 0))
    mapped, onto = [], Sky.onto
    monkeypatch.setattr(Sky, "onto", lambda *all: mapped.append(np.size(all[2])) or onto(*all))
    assert_agree(astro.reproject(coarse, fine, method="exact").data, np.ones((300, 300)), rtol=1e-6)
    assert sum(mapped) < 600 * 600


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_pixel_that_is_just_half_covered_is_kept(tmp_path, dtype):
    image = on_sky(tmp_path / "a.fits", (100, 100), 1e-4, "TAN", (30, 0))
    like = on_sky(tmp_path / "b.fits", (51, 51), 2e-4, "TAN", (30, 0))
    assert np.isnan(astro.reproject(image.derive(image.data.astype(dtype)), like).data).sum() == 4


def test_reprojected_classes_are_still_the_same_classes(tmp_path):
    image = open_fits(write_cube(tmp_path / "a.fits", np.zeros((2, 12, 12))))[0]
    stripes = 1.0 + 2 * (np.indices(image.shape)[1] % 3 == 0)
    classes = image.derive(stripes, unit=u.one).labelled("Class").as_classes({1: "a", 3: "c"})
    moved = astro.reproject(classes, array.bin_pixels(image))
    assert set(moved.data.ravel()) == {1, 3}
