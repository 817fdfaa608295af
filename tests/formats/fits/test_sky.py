import warnings
from contextlib import suppress

import numpy as np
import pytest
from astropy.coordinates import SkyCoord, angular_separation
from astropy.io import fits
from astropy.utils.data import get_pkg_data_filename
from hypothesis import given, settings
from hypothesis import strategies as st

from aflakpy import AflakError, AflakWarning, Array, LinearAxis
from aflakpy.formats.fits import open_fits, write_fits
from aflakpy.types.codec import decode, encode
from aflakpy_nodes import array, astro
from tests.support import sky_headers
from tests.support.iraf import attribute_cards, run_iraf
from tests.support.sky_headers import DISTORTIONS, SHAPE, distorted_image, image_on_the_sky, wcs_in

seeds = st.integers(0, 2**32).map(np.random.default_rng)
SKY = {
    "CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 150.0, "CRVAL2": 30.0,
    "CRPIX1": 20.0, "CRPIX2": 30.0, "CD1_1": -1 / 3600, "CD2_2": 1 / 3600,
}  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("skies")


def saved(folder, hdus):
    hdus.writeto(folder / "in.fits", overwrite=True)
    return folder / "in.fits"


def opened(folder, cards, *extensions, shape=SHAPE, **options):
    primary = fits.PrimaryHDU(shape and np.ones(shape, "f4"), fits.Header(cards))
    return open_fits(saved(folder, fits.HDUList([primary, *extensions])), **options)


def exported(folder, image):
    with (folder / "out.fits").open("wb") as stream:
        write_fits(image, stream)
    return folder / "out.fits"


def arcseconds_apart(one, other, swapped=False):
    one, other = (np.radians(each)[:: -1 if swapped else 1] for each in (one, other))
    return np.degrees(angular_separation(*one, *other)).max() * 3600


def assert_stays_in_place(folder, path):
    """Compare with astropy after reading, cropping, flipping, binning, saving and exporting."""
    truth, image = wcs_in(path), open_fits(path)
    cropped = image[5:45, 50:10:-1]
    y, x = np.mgrid[0:8:3j, 0:8:3j].reshape(2, -1)
    for result, old in (
        (image, (x, y)),
        (cropped, (50 - x, 5 + y)),
        (array.bin_pixels(cropped, pixels=4), (48.5 - 4 * x, 6.5 + 4 * y)),
    ):
        out = exported(folder, result)
        for found in (
            result.sky.to_world(x, y),
            decode(encode(result)).sky.to_world(x, y),
            result.to_nddata().wcs.all_pix2world(x, y, 0),
            wcs_in(out).all_pix2world(x, y, 0),
            open_fits(out).sky.to_world(x, y),
        ):
            assert (
                arcseconds_apart(found, truth.all_pix2world(*old, 0), image.sky.is_swapped) < 1e-4
            )
        assert wcs_in(out).wcs.radesys == truth.wcs.radesys


@given(
    seeds,
    st.sampled_from(sky_headers.MATRICES),
    st.sampled_from(sky_headers.PROJECTIONS),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["deg", "deg", "arcsec"]),
)
def test_a_random_header_lies_where_astropy_puts_it(
    folder, rng, matrix, code, swap, galactic, unit
):
    unit = "deg" if code in ("NCP", "GLS") else unit  # which wcslib translates before the unit
    hdus = image_on_the_sky(rng, matrix, code, swap, galactic, unit)
    assert_stays_in_place(folder, saved(folder, hdus))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", DISTORTIONS)
def test_a_random_distortion_lies_where_astropy_puts_it(folder, kind, seed):
    path = saved(folder, distorted_image(np.random.default_rng(seed), kind))
    assert_stays_in_place(folder, path)
    sky, corners = open_fits(path).sky, ([0, 63, 0, 63], [0, 0, 47, 47])
    assert arcseconds_apart(sky.to_world(*corners), sky.undistorted().to_world(*corners)) > 0.1
    assert np.allclose(sky.pixel(sky.place(*corners)), corners, atol=1e-3)


def test_a_stack_is_exported_without_the_tables_that_astropy_would_refuse(folder):
    image = open_fits(saved(folder, distorted_image(np.random.default_rng(0), "lookup")))
    with pytest.warns(AflakWarning, match="up to [01].* pixels"):
        out = exported(folder, Array.of(np.ones((2, *SHAPE)), axes=(LinearAxis(), *image.axes)))
    assert wcs_in(out, naxis=2).sip is not None


@pytest.mark.parametrize("kind", [kind for kind in DISTORTIONS if kind != "lookup"])
def test_a_stack_of_distorted_images_is_exported_in_place(folder, kind):
    image = open_fits(saved(folder, distorted_image(np.random.default_rng(0), kind)))
    stack = Array.of(np.ones((2, *SHAPE)), axes=(LinearAxis("TIME", "s", 5, 2), *image.axes))
    only_two = {"naxis": 2} if kind == "SIP" else {}
    out = exported(folder, stack)
    wcs = wcs_in(out, **only_two)
    found = wcs.all_pix2world([[3, 4, 1][: wcs.naxis]], 0)[0]
    assert arcseconds_apart(found[:2], image.sky.to_world(3, 4)) < 1e-4
    assert open_fits(out).axes[0] == stack.axes[0]
    assert arcseconds_apart(open_fits(out).sky.to_world(3, 4), found[:2]) < 1e-4
    if only_two:
        with pytest.warns(AflakWarning, match="only for two axes"):
            assert stack.to_nddata().wcs.naxis == 3


@pytest.mark.parametrize(
    "name", ["dss.14.29.56-62.41.05.fits.gz", "dist_lookup.fits.gz", "ie6d07ujq_wcs.fits"]
)
def test_real_headers_lie_where_astropy_puts_them(folder, name):
    with fits.open(get_pkg_data_filename(f"data/{name}", "astropy.wcs.tests")) as hdus:
        first = next(hdu for hdu in hdus if "CTYPE1" in hdu.header)
        tables = [hdu.copy() for hdu in hdus if hdu.name in ("D2IMARR", "WCSDVARR")]
        image = fits.PrimaryHDU(np.ones(SHAPE, "f4"), first.header)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            fits.HDUList([image, *tables]).writeto(folder / "in.fits", "fix", overwrite=True)
    assert_stays_in_place(folder, folder / "in.fits")


@pytest.mark.parametrize("kind", ["TNX", "ZPX"])
def test_a_card_that_ends_in_a_blank_is_read_as_iraf_reads_it(tmp_path, kind):
    cards = SKY | {"CTYPE1": f"RA---{kind}", "CTYPE2": f"DEC--{kind}", "WAT0_001": "system=image"}
    for n, text in enumerate(sky_headers.iraf_surfaces(np.random.default_rng(1), kind), 1):
        gap = text.rindex(" ", 0, 136)
        cards |= attribute_cards(n, text[:gap].ljust(136) + text[gap + 1 :])
    with pytest.warns(AflakWarning, match="astropy stops"):
        image = opened(tmp_path, cards | {"CRPIX1": 900.0})
    (tmp_path / "pixel").write_text("1 1\n")
    command = 'wcsctran pixel STDOUT {} logical world formats="%.10f %.10f" verbose-'
    out = exported(tmp_path, image)
    for name in "in.fits", out.name:
        said = run_iraf(tmp_path, "images", "imcoords", command.format(name))
        truth = [float(word) for word in said.split()[-2:]]
        assert arcseconds_apart(image.sky.to_world(0, 0), truth) < 1e-4
    assert arcseconds_apart(wcs_in(out).all_pix2world(0, 0, 0), truth) < 1e-4


def test_zpx_with_no_surface_is_the_zenithal_polynomial(folder):
    text = "wtype=zpx axtype={} projp0=0. projp1=1. projp2=0. projp3=337.74"
    cards = {"WAT1_001": text.format("ra"), "WAT2_001": text.format("dec"), "CRPIX1": 5000.0}
    sky = opened(folder, SKY | cards | {"CTYPE1": "RA---ZPX", "CTYPE2": "DEC--ZPX"}).sky
    zenith = np.radians(sky.place(0, 29).separation(SkyCoord(150, 30, unit="deg")).deg)
    assert np.degrees(zenith + 337.74 * zenith**3) * 3600 == pytest.approx(4999)


@pytest.mark.parametrize(
    "leftovers",
    [
        {"PC1_1": 1.0, "PC2_2": 1.0, "CDELT1": 1.0, "CDELT2": 1.0},
        {"A_ORDER": 2, "B_ORDER": 2, "A_2_0": 1e-2, "B_0_2": 1e-2, "DRIZCORR": "COMPLETE"},
        {"PV2_1": 0.0, "PV2_2": 0.0},
        {"CTYPE1": "ra--tan", "CUNIT1": "DEGREES", "RADESYS": "J2000"},
    ],
)
def test_leftovers_and_slips_move_nothing(folder, leftovers):
    truth = opened(folder, SKY).sky.place(0, 0)
    assert opened(folder, SKY | leftovers).sky.place(0, 0).separation(truth).arcsec < 0.05


@pytest.mark.parametrize(
    ("cards", "message", "has_sky"),
    [
        ({"PC1_1": 1.0, "CDELT1": 0.1, "CDELT2": 0.1}, "PC and CD cards that disagree", True),
        ({"A_ORDER": 2, "B_ORDER": 2, "A_2_0": 1e-4}, "SIP distortion is applied", True),
        ({"CTYPE1": "RA---TAN-SIP", "A_ORDER": 2}, "approximate.*B_ORDER", True),
        ({"CTYPE1": "RA---TAN-SIP", "A_ORDER": 10**6}, "approximate.*order", True),
        ({"CPDIS1": "Lookup", "DP1": "AXIS.1: 1"}, "finer distortion.*WCSDVARR", True),
        (
            {"CTYPE1": "RA---TNX", "CTYPE2": "DEC--TNX", "WAT1_001": 'lngcor = "3. 4. 4. 2. 0 1"'},
            "whole surface",
            True,
        ),
        ({"CRVAL1": "10:00:00"}, "no place on the sky.*CRVAL1", False),
        ({"CRVAL2": 130.0}, "no place on the sky", False),
        ({"CTYPE1": "RA---XYZ", "CTYPE2": "DEC--XYZ"}, "no place on the sky.*XYZ", False),
        ({"CTYPE2": "GLAT-TAN"}, "no place on the sky", False),
        ({"CD1_2": -1 / 3600, "CD2_1": 1 / 3600}, "no size for a pixel", False),
        ({"CTYPE1": "RA", "CTYPE2": "DEC"}, "names no projection", False),
    ],
)
def test_what_is_doubtful_or_left_out_is_said(folder, cards, message, has_sky):
    with pytest.warns(AflakWarning, match=message):
        image = opened(folder, SKY | cards)
    assert (image.sky is not None) == has_sky
    assert not has_sky or np.isfinite(image.sky.to_world(0, 0)).all()


def test_an_extension_inherits_the_primarys_sky(folder):
    def sky_of(**cards):
        science = fits.ImageHDU(np.ones(SHAPE), fits.Header(cards), "SCI")
        return opened(folder, SKY, science, shape=None).sky

    assert sky_of(INHERIT=True).to_world(19, 29) == pytest.approx([150, 30])
    assert sky_of(INHERIT=True, CRPIX1=1.0).to_world(0, 29) == pytest.approx([150, 30])
    assert sky_of(INHERIT=False) is None
    with pytest.warns(AflakWarning, match="those of the primary header"):
        assert sky_of() is not None


def test_an_alternative_version_gives_the_sky_that_the_first_lacks(folder):
    cards = {f"{key}A": value for key, value in SKY.items()} | {"CTYPE1": "PIXEL"}
    assert opened(folder, cards).sky.to_world(19, 29) == pytest.approx([150, 30])


def test_an_ecliptic_image_is_not_taken_for_an_equatorial_one(folder):
    y, x = np.indices(SHAPE)
    ecliptic = opened(folder, SKY | {"CTYPE1": "ELON-TAN", "CTYPE2": "ELAT-TAN", "CRVAL1": 90.0})
    star = ecliptic.derive(np.exp(-((x - 19) ** 2 + (y - 29) ** 2) / 8))
    # At a longitude of 90 degrees, the declination is the latitude plus the obliquity.
    like = opened(folder, SKY | {"CRVAL1": 90.0, "CRVAL2": 30 + 23.43928})
    for method in "exact", "bilinear":
        moved = astro.reproject(star, like, method=method).data
        assert np.unravel_index(np.nanargmax(moved), SHAPE) == (29, 19)


@pytest.mark.parametrize(("method", "tolerance"), [("exact", 1e-3), ("bilinear", 1e-2)])
def test_flux_is_kept_where_pixels_differ_in_area(folder, method, tolerance):
    y, x = np.indices(SHAPE)
    sip = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 2, "B_ORDER": 2}
    grids = [opened(folder, SKY | extra).axes for extra in ({}, sip | {"A_2_0": 4e-3})]
    star = np.exp(-((x - 35) ** 2 + (y - 24) ** 2) / 18)
    one, other = (Array.of(star, axes=axes, unit="Jy/pixel") for axes in grids)
    for data, like in (one, other), (other, one):
        moved = astro.reproject(data, like, method=method)
        assert np.nansum(moved.data) == pytest.approx(star.sum(), rel=tolerance)


def test_a_sum_takes_the_pixels_size_where_the_image_is(folder):
    plate_carree = {
        "CTYPE1": "GLON-CAR",
        "CTYPE2": "GLAT-CAR",
        "CRVAL2": 0.0,
        "BUNIT": "Jy/arcsec2",
    }
    image = opened(folder, SKY | plate_carree | {"CRPIX2": 24.5 - 60 * 3600})
    total = array.collapse_axis(image, over="image", statistic="sum")
    assert total.to_quantity().to_value("Jy") == pytest.approx(48 * 64 * np.cos(np.radians(60)))


def test_a_slit_is_measured_along_the_sky_and_keeps_its_place(folder):
    slit = {"CTYPE1": "AWAV", "CUNIT1": "nm", "CRVAL1": 500.0, "CD1_1": 0.1, "CRPIX2": 24.5}
    slit |= {"CTYPE2": "RA---TAN", "CTYPE3": "DEC--TAN", "CRVAL2": 10.0, "CRVAL3": 60.0}
    slit |= {"CRPIX3": 1.0, "CD2_2": -3e-5, "CD3_2": 4e-5, "CD2_3": 4e-5, "CD3_3": 3e-5}
    header = fits.getheader(exported(folder, opened(folder, slit)))
    found = [header[key] for key in ("CDELT1", "RA", "DEC")]
    assert (header["CTYPE1"], found) == ("OFFSET", pytest.approx([5e-5, 10, 60]))


def test_a_card_that_cannot_be_parsed_is_not_taken_for_0(folder):
    opened(folder, SKY | {"CRPIX1": 12345.0})
    path = folder / "in.fits"
    path.write_bytes(path.read_bytes().replace(b"12345.0", b"  INDEF"))
    with pytest.warns(AflakWarning, match="CRPIX1 should be a number"):
        assert open_fits(path).sky is None


def test_solar_images_go_with_each_other_and_not_with_the_stars(folder):
    stars = opened(folder, SKY)
    stars = stars.derive(stars.data)
    sun = opened(folder, SKY | {"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CRVAL1": 0.0})
    assert sun.sky.onto(sun[3:, 5:].sky, 10, 10) == pytest.approx((5, 7))
    with pytest.raises(AflakError, match="HPLN and HPLT cannot be related"):
        astro.reproject(stars, sun)


_AXIS_CARDS = ["CTYPE", "CUNIT", "CRVAL", "CRPIX", "CDELT", "CROTA", "CQDIS", "CPDIS", "LTV"]
_ODD_CARDS = st.dictionaries(
    st.sampled_from(
        [f"{key}{n}" for key in _AXIS_CARDS for n in (1, 2, 3, 4)]
        + ["CD1_1", "CD3_3", "PC1_2", "PC3_3", "PV2_1", "PV1_1", "PV3_0", "A_ORDER", "B_ORDER"]
        + ["LONPOLE", "LATPOLE", "EQUINOX", "RADESYS", "VELREF", "RESTFRQ", "DC-FLAG", "DISPAXIS"]
        + ["WAT1_001", "WAT2_001", "WAXMAP01", "PS3_0", "PPO3", "AMDX1", "PLTRAH", "LTM1_1"]
    ),
    st.sampled_from(
        [0, 1, -1, 3, 0.5, 1e30, -1e-30, 95.0, True, "", "x", "1 0 0 1", "km/s", "nm", "TPD"]
        + ["WAVE", "WAVE-LOG", "WAVE-TAB", "FELO-HEL", "FREQ", "VOPT-F2W", "MULTISPE", "STOKES"]
        + ["RA---ZPN", "DEC--COE", "RA---TAB", "GLAT-AIT", "LINEAR", "Lookup", 'spec1 = "1 1 2"']
    ),
    max_size=5,
)


@settings(max_examples=200)
@given(seeds, st.sampled_from([None, *DISTORTIONS]), _ODD_CARDS)
def test_no_header_raises_anything_but_a_clear_error(folder, rng, kind, cards):
    hdus = distorted_image(rng, kind) if kind else image_on_the_sky(rng, "PC", "CAR")
    hdus[0].data = np.ones((3, 4, 5) if rng.integers(2) else (4, 5), "f4")
    hdus[0].header.update({"CTYPE3": "FREQ", "CRVAL3": 1e9, "CDELT3": 1e6} | cards)
    with warnings.catch_warnings(action="ignore", category=AflakWarning), suppress(AflakError):
        image = open_fits(saved(folder, hdus))
        exported(folder, image[1:])
        if image.sky:
            image.sky.pointing(1, 1)
