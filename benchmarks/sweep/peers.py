"""Each job as a scientist would write it with NumPy, SciPy and astropy's packages."""

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.nddata import Cutout2D
from astropy.wcs import WCS
from photutils.aperture import CircularAnnulus, CircularAperture, aperture_photometry
from reproject import reproject_interp
from scipy import ndimage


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


def reprojected(each):
    with fits.open(each.path) as hdus:
        old, new = WCS(hdus[1].header), WCS(hdus[1].header)[10:, 20:]
        return [reproject_interp((hdu.data, old), new, hdu.shape) for hdu in hdus[1:]]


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
