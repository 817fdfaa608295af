"""Each job as a scientist would write it with NumPy, SciPy and astropy's packages."""

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.nddata import Cutout2D
from astropy.wcs import WCS
from matplotlib.colors import hsv_to_rgb
from photutils.aperture import CircularAnnulus, CircularAperture, aperture_photometry
from reproject import reproject_exact
from scipy import ndimage

from benchmarks.sweep.inputs import SKY


def native(values):
    return None if values is None else np.array(values, np.result_type(values.dtype, "f4"))


def read(each, index=()):
    return [native(part) for part in each.mapped(index)]


def on_both(function, index=(), of_variance=None):
    """Return a job that applies a function to the values, and it or another to the variance."""

    def job(each):
        values, variance = each.mapped(index)
        return function(values), variance is None or (of_variance or function)(variance)

    return job


def on_values(function):
    return lambda each: function(each.mapped()[0])


def middle(each):
    height, width = each.array.shape[-2:]
    return width // 2, height // 2


def binned(values):
    *outer, height, width = values.shape
    return np.nanmean(values.reshape(*outer, height // 2, 2, width // 2, 2), axis=(-3, -1))


def smoothed(values):
    values = native(values)
    sigma, valid = (0,) * (values.ndim - 2) + (1, 1), np.isfinite(values)
    total = ndimage.gaussian_filter(np.where(valid, values, 0), sigma)
    return total / ndimage.gaussian_filter(valid.astype("f4"), sigma)


def statistics(values):
    valid = native(values[np.isfinite(values)])
    return valid.mean(), np.median(valid), valid.std(), valid.min(), valid.max()


def histogram(values):
    return np.histogram(values[np.isfinite(values)], 100)


def radial_profile(each):
    values, variance = each.mapped()
    height, width = values.shape[-2:]
    y, x = np.ogrid[:height, :width]
    rings = np.hypot(y - (height - 1) / 2, x - (width - 1) / 2).astype(np.intp).ravel()
    means = []
    for cube in values, variance:
        for plane in () if cube is None else cube.reshape(-1, rings.size):
            valid = np.isfinite(plane)
            means.append(np.bincount(rings, np.where(valid, plane, 0)) / np.bincount(rings, valid))
    return means


def diagonal_cut(each):
    values, variance = each.mapped()
    side = values.shape[-1]
    along = np.arange(5, side - 6, 2**-0.5)
    low, share = along.astype(np.intp), along % 1
    corners = [(0, 0, (1 - share) ** 2), (0, 1, share - share**2), (1, 0, share - share**2)]
    corners.append((1, 1, share**2))
    return [
        sum(cube[..., low + dy, low + dx] * weight**power for dy, dx, weight in corners)
        for cube, power in ((values, 1), (variance, 2))
        if cube is not None
    ]


def aperture_spectrum(each):
    x, y = middle(each)
    box = np.s_[:, y - 5 : y + 6, x - 5 : x + 6]
    weights = CircularAperture((5, 5), 5).to_mask().data
    return [np.nansum(part * weights, (1, 2)) for part in each.mapped(box) if part is not None]


def apertures(each, centres, with_sky=False):
    values, variance = each.mapped()
    shapes = [
        CircularAperture(centres, 5),
        *([CircularAnnulus(centres, 8, 12)] if with_sky else []),
    ]
    return aperture_photometry(values, shapes, None if variance is None else np.sqrt(variance))


def cut_out(each):
    with fits.open(each.path) as hdus:
        wcs, place = WCS(hdus[1].header), SkyCoord(150, 2, unit="deg")
        return [Cutout2D(hdu.data, place, 100, wcs, copy=True) for hdu in hdus[1:]]


def turned_patch(each):
    """Return the header of a grid in the middle of the field, turned by 30 degrees."""
    side, (cos, sin) = min(400, each.array.shape[-1] // 2), (np.sqrt(3) / 2, 0.5)
    turn = {"PC1_1": cos, "PC1_2": -sin, "PC2_1": sin, "PC2_2": cos}
    sizes = {"NAXIS": 2, "NAXIS1": side, "NAXIS2": side, "CRPIX1": side / 2, "CRPIX2": side / 2}
    return fits.Header(sizes | SKY | turn)


def reprojected(each):
    """The user first cuts out the part that is needed."""
    grid = turned_patch(each)
    with fits.open(each.path) as hdus:
        wcs, side = WCS(hdus[1].header), grid["NAXIS1"] * 3 // 2
        parts = [Cutout2D(hdu.data, middle(each), side, wcs) for hdu in hdus[1:]]
        return [reproject_exact((part.data, part.wcs), grid) for part in parts]


def line_ratio(each):
    (top, of_top), (bottom, of_bottom) = read(each), read(each)
    is_seen = (top >= 3 * np.sqrt(of_top)) & (bottom >= 3 * np.sqrt(of_bottom))
    ratio = np.where(is_seen, top / bottom, np.nan)
    return ratio, ratio**2 * (of_top / top**2 + of_bottom / bottom**2)


def extinction(each):
    ratio, variance = line_ratio(each)
    return 2.3 * np.log10(ratio / 2.86), variance / ratio**2


def bpt(each):
    x, y = (np.log10(line_ratio(each)[0]) for _ in range(2))
    below = [y < 0.61 / (x - 0.05) + 1.3, y < 0.61 / (x - 0.47) + 1.19, y > 1.05 * x + 0.45]
    return np.where(np.isnan(x + y), np.nan, np.select(below, [1, 2, 3], 4)), pairs(x, y)


def pairs(x, y):
    valid = np.isfinite(x) & np.isfinite(y)
    return x[valid], y[valid], np.argwhere(valid)


def equivalent_width(each):
    (line, of_line), (level, of_level) = read(each), read(each)
    level = np.where(level > 0, level, np.nan)
    ratio = line / level
    return 10 * (1 - ratio), (10 / level) ** 2 * (of_line + ratio**2 * of_level)


def between(each):
    return [0.4 * a + 0.6 * b for a, b in zip(each.mapped(), each.mapped(), strict=True)]


def polarisation(each):
    (total, q, s), (of_total, of_q, of_s) = read(each)
    square = q**2 + s**2
    spread = (q**2 * of_q + s**2 * of_s) / square
    intensity = np.sqrt(np.maximum(square - spread, 0))
    angle = (
        np.arctan2(s, q) * (90 / np.pi),
        (q**2 * of_s + s**2 * of_q) * (90 / np.pi / square) ** 2,
    )
    fraction = np.where(total > 0, intensity / total, np.nan)
    return intensity, spread, angle, fraction, (spread + of_total * fraction**2) / total**2


def hsv(values):
    return hsv_to_rgb(np.stack([values.clip(0, 1), np.ones_like(values), values], -1))


def window(values):
    return np.where(np.abs(np.arange(len(values))[:, None, None] - values[0]) <= 3, values, np.nan)


def moments(each):
    values, variance = read(each)
    rows = np.vander(np.arange(len(values), dtype="f4"), 3).T
    sums = np.tensordot(rows, np.nan_to_num(values, copy=False), 1)
    return sums, variance is None or np.tensordot(rows**2, np.nan_to_num(variance, copy=False), 1)


def continuum(each):
    values = np.nan_to_num(read(each)[0], copy=False)
    x = np.vander(np.linspace(-1, 1, len(values), dtype="f4"), 2)
    model = np.tensordot(x, np.tensordot(np.linalg.pinv(x), values, 1), 1)
    return model, values - model


def resampled(values):
    """Halves the channels, by differences of the running sum."""
    return np.diff(np.nancumsum(values, 0, np.float64)[1::2], axis=0)
