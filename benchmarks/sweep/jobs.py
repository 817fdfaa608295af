"""What the sweep runs. A job with no usual peer is set beside a read, and has no target.

Left out are nodes that only change a description or work on single numbers, and Read RAW, whose
time is LibRaw's.
"""

import zipfile
from collections.abc import Callable
from typing import NamedTuple

import astropy.units as u
import fitsio
import numpy as np
from astropy.io import fits
from astropy.table import Table
from matplotlib.colors import rgb_to_hsv
from PIL import Image
from regions import Regions
from scipy.interpolate import PchipInterpolator

from aflakpy import Band, Region, open_fits
from aflakpy_nodes import array, astro, colour, io
from benchmarks.sweep import peers
from benchmarks.sweep.inputs import (
    ALMA,
    COMPRESSED,
    CSV,
    CUBES,
    IMAGES,
    INTEGERS,
    MUSE,
    NUMPY,
    PICTURE_SETS,
    PICTURES,
    REGIONS,
    STOKES,
    TABLES,
)
from benchmarks.sweep.peers import middle, on_both, on_values

FASTER, NO_SLOWER, NEAR = round(1 / 1.5, 2), 1.0, 1.5
BOTH = (*IMAGES, *MUSE)
BAND, PLANES = Band(80, 120), np.s_[80:120]


class Job(NamedTuple):
    name: str
    inputs: tuple
    ours: Callable
    peer: Callable
    at_most: float | None
    against: str


def job(node, inputs, arguments=(), peer=None, at_most=NEAR, against="NumPy", how="", **settings):
    """`arguments` follow the data, and may be a function of the input."""

    def ours(each):
        more = arguments(each) if callable(arguments) else arguments
        return node(each.array, *more, **settings)

    name = f"{node.__aflakpy__.id} {how}".strip()
    if peer is None:
        return Job(name, inputs, ours, peers.read, None, "a read")
    return Job(name, inputs, ours, peer, at_most, against)


def reading(node, inputs, peer, against):
    return Job(node.__aflakpy__.id, inputs, lambda each: node(each.file), peer, NEAR, against)


def itself(count):
    return lambda each: [each.array] * count


def circle(radius, kind="circle"):
    return lambda each: [Region.parse("{}({}, {}, {})".format(kind, *middle(each), radius))]


def with_sky(each):
    return [*circle(5)(each), *circle("8, 12", "annulus")(each)]


def diagonal(each):
    end = each.array.shape[-1] - 7
    return [Region.parse(f"line(5, 5, {end}, {end})")]


def places(each):
    return np.random.default_rng(0).uniform(20, min(each.array.shape) - 20, (200, 2))


def many_apertures(each):
    image = each.array
    regions = (Region.parse(f"circle({x}, {y}, 5)") for x, y in places(each))
    return tuple(astro.aperture_flux(image, region) for region in regions)


def one_aperture(each):
    return peers.apertures(each, [middle(each)], with_sky=True)


def bins(each):
    y, x = np.indices(each.array.shape[-2:])
    return [each.array[0].derive((y // 4 * 1000 + x // 4) * 1.0, unit=u.one)]


def side_bands(each):
    return [6500 * u.AA, each.array, 6600 * u.AA, 6560 * u.AA]


def turned_patch(each):
    header = peers.turned_patch(each)
    path = each.path.with_suffix(".patch.fits")
    if not path.exists():
        fits.writeto(path, np.zeros((header["NAXIS2"], header["NAXIS1"]), "u1"), header)
    return [open_fits(path)]


def velocity(each):
    return astro.velocity(each.array.scaled(1, u.AA).labelled("Wavelength"), rest="H-alpha")


def column(each):
    return array.column(io.read_table(each.file), "a")


def pictures(each):
    with zipfile.ZipFile(each.path) as archive:
        return [np.asarray(Image.open(archive.open(name)), "f4") for name in archive.namelist()]


def tone_curve(values):
    return PchipInterpolator((0, 1), (0, 1))(values.clip(0, 1))


def doubled(values):
    return values * 2


def band_sum(values):
    return np.nansum(values, 0)


SKY_BOX = "149.986, 150.014", "1.986, 2.014"
JOBS = [
    job(array.arithmetic, (*BOTH, *INTEGERS), [2.0], on_both(doubled), operation="multiply"),
    job(array.background, IMAGES),
    job(array.bin_pixels, (*IMAGES, *INTEGERS, *CUBES), (), on_both(peers.binned), NO_SLOWER),
    job(array.collapse_axis, CUBES, (), on_both(lambda v: np.nanmean(v, 0))),
    job(array.convert_unit, IMAGES, (), on_both(doubled), unit="mJy/pixel"),
    job(array.crop, BOTH, circle(10), lambda each: peers.read(each, np.s_[..., :21, :21])),
    job(array.expression, BOTH, (), on_both(lambda v: v * v + 1), formula="a * a + 1"),
    job(array.fill, BOTH, (), on_both(np.nan_to_num)),
    job(array.histogram, (*BOTH, *INTEGERS), (), on_values(peers.histogram)),
    job(array.index, MUSE),
    job(array.mask, BOTH, itself(1), on_both(lambda v: np.where(v != 0, v, np.nan))),
    job(array.mask_region, BOTH, circle(10), on_both(lambda v: np.where(v > 0, v, np.nan))),
    job(array.plane, CUBES, [50], lambda each: peers.read(each, 50)),
    job(array.take_range, CUBES, [80, 120], lambda each: peers.read(each, PLANES)),
    job(array.scatter, IMAGES, itself(1), on_values(lambda v: peers.pairs(v, v))),
    job(array.section, MUSE),
    job(array.set_error, BOTH, [2.0], on_both(doubled)),
    job(array.set_unit, BOTH, (), peers.read, unit="K"),
    job(array.shift, BOTH, (), on_both(lambda v: np.roll(v, 3, -1)), x=3),
    job(array.slice_array, BOTH, ["::2"], lambda each: peers.read(each, np.s_[::2])),
    job(array.smooth, (*BOTH, *ALMA), (), on_both(peers.smoothed), against="SciPy"),
    job(array.stack, IMAGES, itself(1), on_both(lambda v: np.stack([v, v]))),
    job(array.statistics, (*IMAGES, *INTEGERS, *CUBES), (), on_values(peers.statistics), FASTER),
    job(array.threshold, BOTH, (), on_both(lambda v: np.where(v > 1, v, np.nan)), low=1.0),
    job(array.uncertainty, BOTH, (), lambda each: np.sqrt(each.mapped()[1])),
    job(astro.adaptive_bins, IMAGES[:1]),
    job(astro.aperture_flux, IMAGES, with_sky, one_aperture, NO_SLOWER, "photutils"),
    Job(
        "astro.aperture_flux 200 times",
        IMAGES,
        many_apertures,
        lambda each: peers.apertures(each, places(each)),
        NO_SLOWER,
        "photutils",
    ),
    job(astro.apply_bins, MUSE, bins),
    job(astro.balmer_extinction, IMAGES, itself(1), peers.extinction),
    job(astro.band_mean, CUBES, [BAND], on_both(lambda v: np.nanmean(v, 0), PLANES)),
    job(astro.bpt, IMAGES, itself(3), peers.bpt),
    job(astro.convert_brightness, ALMA, (), on_values(doubled)),
    job(astro.crop_band, CUBES, [BAND], lambda each: peers.read(each, PLANES)),
    job(astro.crop_sky, IMAGES, SKY_BOX, peers.cut_out, against="Cutout2D"),
    job(astro.deredden, MUSE, [0.1 * u.mag], on_both(doubled)),
    job(
        astro.equivalent_width,
        IMAGES,
        lambda each: [each.array, 10 * u.Angstrom],
        peers.equivalent_width,
    ),
    job(astro.find_redshift, MUSE),
    job(astro.fit_continuum, (*MUSE, *ALMA)),
    job(astro.fit_continuum, ALMA, (), peers.continuum, how="with no clipping", clip=0),
    job(astro.fit_gaussians, MUSE, [Band(430, 470)]),
    job(astro.fit_lines, MUSE, redshift=0.0304),
    job(astro.integrated_width, MUSE, lambda each: [BAND, each.array[0]]),
    job(astro.interpolate_continuum, IMAGES, side_bands, peers.between),
    job(astro.isolate_line, ALMA),
    job(astro.line_flux, CUBES, [BAND], on_both(band_sum, PLANES)),
    job(astro.line_ratio, IMAGES, itself(1), peers.line_ratio),
    job(astro.mean_spectrum, CUBES, (), on_both(lambda v: np.nanmean(v, (1, 2)))),
    job(astro.measure_noise, ALMA),
    job(astro.moments, CUBES, (), peers.moments),
    job(astro.noise, CUBES, (), on_values(lambda v: np.nanmedian(np.abs(np.diff(v, axis=0)), 0))),
    job(astro.peak, CUBES, (), on_values(lambda v: (np.nanmax(v, 0), np.argmax(v, 0)))),
    job(astro.place_band, MUSE),
    job(astro.polarisation, STOKES, (), peers.polarisation),
    job(astro.position_velocity, CUBES, diagonal, peers.diagonal_cut, FASTER),
    job(astro.radial_profile, BOTH, (), peers.radial_profile, NO_SLOWER),
    job(astro.region_spectrum, CUBES, circle(5), peers.aperture_spectrum, FASTER),
    job(
        astro.reproject,
        IMAGES,
        turned_patch,
        peers.reprojected,
        against="reproject",
    ),
    job(astro.resample, MUSE, (), on_both(peers.resampled), step=2.5 * u.Angstrom),
    job(astro.signal_mask, ALMA),
    job(astro.smooth_to_beam, ALMA, [6 * u.arcsec], on_values(peers.smoothed), against="SciPy"),
    Job("astro.velocity", IMAGES, velocity, on_both(lambda v: (v - 6563) * 45.7), NEAR, "NumPy"),
    job(astro.window, MUSE, lambda e: [e.array[0].scaled(1, u.AA)], on_both(peers.window)),
    job(colour.asinh_stretch, IMAGES, (), on_values(np.arcsinh)),
    job(colour.hsv, IMAGES, itself(1), on_values(peers.hsv), against="matplotlib"),
    job(colour.midtones, IMAGES, (), on_values(lambda v: 1 / (1 + 0.5 / v.clip(0, 1)))),
    job(colour.normalise, IMAGES, (), on_values(lambda v: v / np.nanpercentile(v, (1, 99))[1])),
    job(colour.rgb, IMAGES, itself(2), on_values(lambda v: np.stack([v, v, v]))),
    job(colour.spectral_colours, MUSE, (), on_values(band_sum)),
    job(colour.tone_curve, IMAGES, (), on_values(tone_curve), against="SciPy"),
    job(
        colour.split,
        STOKES,
        (),
        on_values(lambda v: rgb_to_hsv(v.T.clip(0, 1))),
        against="matplotlib",
    ),
    reading(io.read_fits, (*BOTH, *INTEGERS), peers.read, "astropy"),
    reading(io.read_array, COMPRESSED, lambda each: fitsio.read(each.path), "fitsio"),
    reading(io.read_image, PICTURES, lambda e: np.asarray(Image.open(e.path), "f4"), "Pillow"),
    reading(io.read_numpy, NUMPY, lambda each: np.load(each.path), "NumPy"),
    reading(io.read_pictures, PICTURE_SETS, pictures, "Pillow"),
    reading(
        io.read_regions, REGIONS, lambda each: Regions.read(each.path, format="ds9"), "regions"
    ),
    Job("array.column", TABLES, column, lambda e: Table.read(e.path)["a"] * 1, NEAR, "astropy"),
    reading(io.read_table, CSV, lambda e: np.loadtxt(e.path, delimiter=",", skiprows=1), "NumPy"),
    reading(io.read_table, TABLES, lambda each: Table.read(each.path), "astropy"),
]
