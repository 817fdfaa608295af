import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS

from aflakpy import AflakError, AflakWarning, Array, Region, open_fits
from aflakpy.formats.fits.writer import write_fits
from aflakpy_nodes import array, astro, tissue
from tests.support.agreement import assert_agree
from tests.support.skies import GRIDS, PLACE, SIZE, cards, image, offsets, shares

FRAMES = {
    "icrs": "icrs",
    "fk4": "fk4",
    "galactic": "galactic",
    "ecliptic": "barycentricmeanecliptic",
}
AT = "150, 60"


def along(west, north, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return west * cos + north * sin, north * cos - west * sin


def ellipse(x, y, major, minor):
    return np.hypot(x / major, y / minor) < 1


SHAPES = {
    'circle({}, 0.3\')': lambda w, n: np.hypot(w, n) < 18,
    'annulus({}, 8", 20")': lambda w, n: abs(np.hypot(w, n) - 14) < 6,
    'ellipse({}, 7", 22", 25)': lambda w, n: ellipse(*along(w, n, 25), 7, 22),
    'box({}, 40", 12", 70)': lambda w, n: (np.abs(along(w, n, 70)).T < (20, 6)).all(axis=-1).T,
    'ellipse({}, 4", 6", 22", 12", 25)': lambda w, n: (
        ellipse(*along(w, n, 25), 22, 12) & ~ellipse(*along(w, n, 25), 4, 6)
    ),
    'panda({}, 20, 140, 2, 5", 22", 2)': lambda w, n: (
        (abs(np.hypot(w, n) - 13.5) < 8.5) & (abs(np.degrees(np.arctan2(n, w)) - 80) < 60)
    ),
}  # fmt: skip


def assert_same_area(found, expected):
    """Five points across a pixel place an edge to a tenth of it."""
    assert expected.sum() > 30
    assert np.abs(found - expected).max() < 0.21
    assert found.sum() == pytest.approx(expected.sum(), rel=0.005)


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("grid", GRIDS)
def test_a_shape_on_the_sky_covers_the_same_sky_on_every_grid(tmp_path, grid, frame):
    data = image(tmp_path / "a.fits", GRIDS[grid])
    centre = PLACE.directional_offset_by(40 * u.deg, 3.3 * u.arcsec).transform_to(FRAMES[frame])
    west, north = offsets(GRIDS[grid], centre)
    for shape, is_inside in SHAPES.items():
        text = shape.format(f"{centre.spherical.lon.deg}, {centre.spherical.lat.deg}")
        found, expected = Region.parse(f"{frame}; {text}").weights(data), is_inside(west, north)
        assert np.abs(found - shares(expected)).max() < 0.21, shape
        assert found.sum() == pytest.approx(shares(expected).sum(), rel=0.01), shape


@pytest.mark.parametrize("grid", GRIDS)
def test_a_region_fixed_to_the_sky_stays_where_it_was(tmp_path, grid):
    data = image(tmp_path / "a.fits", GRIDS[grid])
    region = Region.parse(
        "ellipse(30, 30, 4, 2, 30); box(50, 40, 5, 3, 10); sector(50, 20, 1, 4, 10, 120); "
        "polygon(10, 10, 14, 10, 12, 15); -circle(30, 30, 1); pixels(60, 60, 61, 60); point(5, 50)"
    )
    fixed = Region.parse(str(region.to_sky(data, "galactic")))
    assert {shape.frame for shape in fixed.shapes} == {"galactic"}
    assert_agree(fixed.weights(data), region.weights(SIZE), atol=0.1)


def test_a_shape_keeps_its_kind_where_it_can(tmp_path):
    region = Region.parse(f'icrs; circle({AT}, 9"); box({AT}, 9", 4", 20); box({AT}, 9", 4", 0)')
    kinds = {
        name: [s.kind for s in region.on(image(tmp_path / f"{name}.fits", header)).shapes]
        for name, header in (("square", cards(2, 2, 30)), ("oblong", cards(1, 2)))
    }
    assert kinds == {"square": ["circle", "box", "box"], "oblong": ["ellipse", "polygon", "box"]}


@pytest.mark.parametrize("grid", ["plain", "SIP", "TPV"])
def test_the_edge_of_a_shape_far_larger_than_the_image_is_in_its_place(tmp_path, grid):
    centre = PLACE.directional_offset_by(70 * u.deg, 3 * u.deg)
    region = Region.parse(f"icrs; circle({centre.ra.deg}, {centre.dec.deg}, 3d)")
    expected = shares(np.hypot(*offsets(GRIDS[grid], centre)) < 3 * 3600)
    assert_same_area(region.weights(image(tmp_path / "a.fits", GRIDS[grid])), expected)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("projection", ["CAR", "AIT"])
@pytest.mark.parametrize("place", [(40, 50), (178, 10), (100, 80)], ids=["bent", "seam", "pole"])
def test_a_circle_on_a_map_of_the_whole_sky(tmp_path, projection, place):
    header = {"CTYPE1": f"GLON-{projection}", "CTYPE2": f"GLAT-{projection}", "CRVAL1": 0.0}
    header |= {"CRVAL2": 0.0, "CRPIX1": 90.5, "CRPIX2": 45.5, "CDELT1": -2.0, "CDELT2": 2.0}
    data = image(tmp_path / "a.fits", header, np.ones((90, 180)))
    found = Region.parse(f"galactic; circle({place[0]}, {place[1]}, 20)").weights(data)
    west, north = offsets(header, SkyCoord(*place, unit="deg", frame="galactic"), (90, 180), 1)
    distance = np.hypot(west, north) / 3600
    assert found[distance < 17].min() == 1
    assert found[distance > 23].max() == 0


@pytest.mark.parametrize("grid", ["plain", "SIP", "TPV"])
@pytest.mark.parametrize("place", ["330, -60", "150, -30", "150, 20", "150.5, 60"])
def test_shapes_far_away_cover_nothing_and_spoil_no_other(tmp_path, grid, place):
    data = image(tmp_path / "a.fits", GRIDS[grid])
    far = f'icrs; box({place}, 40", 20", 0); point({place})'
    near = Region.parse(f'icrs; circle({AT}, 5")').weights(data)
    assert_agree(Region.parse(f'{far}; circle({AT}, 5")').weights(data), near, atol=1e-6)
    with pytest.raises(AflakError, match=r"covers none .* degrees from the middle"):
        astro.aperture_flux(data, Region.parse(far))
    with pytest.warns(AflakWarning, match="holds no pixel"):
        array.mask_region(data, Region.parse(far))


@pytest.mark.parametrize(
    "text", [f"icrs; ellipse({AT}, 10i, 5i, 0)", 'pixel; ellipse(39.3, 35, 20", 10", 30)']
)
def test_a_centre_and_its_sizes_may_be_in_different_frames(tmp_path, text):
    [shape] = Region.parse(text).on(image(tmp_path / "a.fits", cards(2, 2, 30))).shapes
    assert shape.numbers == pytest.approx((39.3, 35, 10, 5, 30), abs=1e-4)


@pytest.mark.parametrize("header", [{}, cards(), {"CTYPE1": "LINEAR", "CRVAL1": 5, "CDELT1": 3}])
def test_physical_coordinates_follow_a_binned_readout_and_a_crop(tmp_path, header):
    binned = {"LTM1_1": 0.5, "LTM2_2": 0.5, "LTV1": -9.75, "LTV2": 0.25}
    data = image(tmp_path / "a.fits", header | binned)
    region = Region.parse("physical; circle(101.5, 61.5, 12)")
    assert region.on(data).shapes[0].numbers == pytest.approx((40, 30, 6))
    assert region.on(data[10:, 25:]).shapes[0].numbers == pytest.approx((15, 20, 6))
    assert region.on(data[10::2, 70::-2]).shapes[0].numbers == pytest.approx((15, 10, 3))


def test_a_region_on_the_sky_needs_an_image_with_a_sky():
    region = Region.parse(f'icrs; circle({AT}, 5")')
    with pytest.raises(AflakError, match="no sky coordinates"):
        astro.aperture_flux(Array.of(np.ones(SIZE)), region)
    with pytest.raises(AflakError, match="only the size"):
        region.weights(SIZE)


def test_an_image_of_the_sun_takes_only_regions_in_its_own_frame(tmp_path):
    data = image(tmp_path / "a.fits", cards(kinds=("HPLN-TAN", "HPLT-TAN")))
    fixed = Region.parse("circle(30, 30, 5)").to_sky(data)
    assert fixed.on(data[10:, 10:]).shapes[0].numbers == pytest.approx((20, 20, 5))
    with pytest.raises(AflakError, match="HPLN and HPLT"):
        Region.parse(f'icrs; circle({AT}, 5")').on(data)


@pytest.fixture(params=["coarse and turned", "oblong", "galactic", "SIP"])
def distances(request, tmp_path):
    """A cropped image whose values are arcseconds from `PLACE`."""
    header = GRIDS[request.param]
    places = WCS(header).pixel_to_world(*np.indices(SIZE)[::-1])
    return image(tmp_path / "a.fits", header, PLACE.separation(places).arcsec)[3:, 5:]


def test_sums_masks_and_crops_take_a_region_on_the_sky(distances):
    circle, ring = (
        Region.parse(f"icrs; {s}") for s in (f'circle({AT}, 15")', f'annulus({AT}, 15", 20")')
    )
    cube = array.stack(distances, distances)
    assert astro.region_spectrum(cube, circle, statistic="mean").data == pytest.approx(10, abs=0.05)
    less_ring = astro.region_spectrum(cube, circle, ring, statistic="mean").data
    assert less_ring == pytest.approx(10 - 2 / 3 * (20**3 - 15**3) / (20**2 - 15**2), abs=0.05)
    assert np.nanmax(array.mask_region(distances, circle).data) == pytest.approx(15, abs=0.3)
    assert np.nanmax(array.crop(distances, circle, blank_outside=True).data) < 15.3
    assert array.background(distances, ring).model.data[0, 0] == pytest.approx(17.6, abs=0.2)


def test_cuts_rings_and_seeds_take_a_region_on_the_sky(distances):
    cut = astro.position_velocity(distances, Region.parse(f"icrs; line({AT}, 150, 60:00:20)")).data
    assert_agree(cut[1:], np.linspace(0, 20, len(cut))[1:], atol=0.9)
    rings = astro.radial_profile(distances, Region.parse(f'icrs; circle({AT}, 20")'), step=3)
    radii = rings.axes[0].first + rings.axes[0].step * np.arange(rings.shape[0])
    assert_agree(rings.data[1:-1], radii[1:-1], atol=0.4)
    patches = tissue.grow_patches(
        array.stack(distances, distances), Region.parse(f"icrs; point({AT})")
    )
    assert distances.data[tuple(patches.seeds[0])] == distances.data.min()


def test_physical_coordinates_follow_binning_and_a_new_grid(tmp_path):
    sky = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 9.0, "CRVAL2": 9.0}

    def opened(name, **cards):
        fits.writeto(tmp_path / name, np.ones((40, 40)), fits.Header(cards))
        return open_fits(tmp_path / name)

    def place(image):
        return Region.parse("physical; point(20.5, 10.5)").on(image).shapes[0].numbers

    bare, offset = opened("a.fits"), opened("b.fits", CRVAL1=700.0, CDELT1=3.0, CRVAL2=7.0)
    for each in bare, offset:
        assert place(array.bin_pixels(each, pixels=2)) == pytest.approx((9.5, 4.5))
    data = opened("c.fits", **sky, CDELT1=-1e-3, CDELT2=1e-3, LTV1=-7.0)
    like = opened("d.fits", **sky, CDELT1=-1e-3, CDELT2=1e-3, LTV2=3.0)
    assert place(astro.reproject(data, like)) == place(like)


def test_a_size_in_degrees_that_dwarfs_the_field_is_pointed_out(tmp_path):
    data = image(tmp_path / "a.fits", cards())
    assert Region.parse("icrs; circle(150, 60, 4')").weights(data).all()
    with pytest.warns(AflakWarning, match="no unit is in degrees"):
        Region.parse("icrs; circle(150, 60, 4)").weights(data)


def test_physical_coordinates_survive_the_export_of_a_cut_out(tmp_path):
    data = image(tmp_path / "a.fits", cards(LTM1_1=0.5, LTM2_2=0.5, LTV1=-2000, LTV2=-1900))
    part = array.bin_pixels(data[10:60, 20:70])
    with (path := tmp_path / "part.fits").open("wb") as stream:
        write_fits(part, stream)
    region = Region.parse("physical; circle(4080, 3870, 20)")
    assert region.weights(part).sum() == pytest.approx(25 * np.pi)
    assert_agree(region.weights(open_fits(path)), region.weights(part), atol=1e-9)
