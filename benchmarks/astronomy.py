"""Cube-sized work through the engine, with no result cached, against peers."""

import warnings

import astropy.units as u
import numpy as np
from astropy.convolution import Gaussian2DKernel
from astropy.io import fits
from photutils.aperture import CircularAperture
from regions import CirclePixelRegion, PixCoord
from spectral_cube import SpectralCube

from aflakpy import Analysis
from aflakpy.packs.registry import installed
from benchmarks.harness import Figure, big_cube, seconds, side_by_side, speedup
from benchmarks.sweep.inputs import ALMA, MANGA, MUSE
from tests.support.line_peer import fit_with_scipy
from tests.support.toys import Builder

_H_ALPHA = 6764.5
_MOMENTS = "moment0", "moment1", "dispersion"
_FITTED = slice(3087, 3204)


def measure():
    warnings.simplefilter("ignore")
    path = big_cube()
    yield moments_against_a_read(path)
    yield from moving_a_band(MUSE[1])
    for each in MANGA[1], MUSE[1], ALMA[1]:
        yield from spectra(each)
    flux = SpectralCube.read(path, hdu="FLUX")
    with fits.open(path) as hdus:
        masked = flux.with_mask((hdus["MASK"].data & 1024 == 0) & (hdus["IVAR"].data > 0))
    for is_full, peer in ((False, flux), (True, masked)):
        jobs = Jobs(path, peer, is_full)
        yield jobs.moments()
        yield from jobs.fits()
        yield from (job() for job in (jobs.median, jobs.smoothing, jobs.aperture))


def through_the_engine(path, type_id, data_port, ports, slices=":", options=None, **settings):
    """Return a job that runs one node and gives each port's values and variance.

    Only the opened file is kept from call to call. A call may set a band.
    """
    built = Builder(registry=installed())
    built.node("read", "io.read_fits", file=str(path), **options or {})
    built.node("cut", "array.slice", array="@read", slices=slices).output("data", "cut")
    built.node("work", type_id, **{data_port: "@cut"}, **settings)
    if type_id == "astro.band_mean":
        built.value("band", None, "Band").set("work", band="@band")
    for port in ports:
        built.output(port, f"work.{port}")
    analysis = Analysis(built.graph)
    analysis.run("data")
    analysis.engine.store.put, analysis.engine.store._disk = lambda *_: None, None

    def job(_=None, **parameters):
        return [(each.data, each.variance) for each in analysis.run(*ports, **parameters).values()]

    return job


def bare_read(path):
    buffer = bytearray(1 << 20)
    with path.open("rb", buffering=0) as stream:
        while stream.readinto(buffer):
            pass


def moments_against_a_read(path):
    ours = through_the_engine(path, "astro.moments", "data", _MOMENTS)
    ours_time, read_time = side_by_side(ours, lambda _: bare_read(path), rounds=15)
    detail = f"{ours_time * 1e3:.0f} ms against {read_time * 1e3:.0f} ms"
    name = "Moments with their errors"
    return Figure(name, ours_time / read_time, "bare reads of the file", at_most=3, detail=detail)


def moving_a_band(each):
    """NumPy has the file mapped already, and neither skips NaN nor counts the valid pixels."""
    job = through_the_engine(each.path, "astro.band_mean", "cube", ("image",))
    mapped = each.mapped()

    def ours(step):
        return job(band=f"{100 + 3 * step}:{500 + 3 * step}")[0]

    def theirs(step):
        return [part[100 + 3 * step : 500 + 3 * step].sum(axis=0) for part in mapped]

    first = seconds(ours, 0)
    times = side_by_side(ours, theirs, rounds=8, each=8)
    (mean, variance), (total, of_total) = ours(7), theirs(7)
    np.testing.assert_allclose(mean, total / 400, atol=1e-5, rtol=1e-5)
    np.testing.assert_allclose(variance, of_total / 400**2, rtol=1e-5)
    yield speedup(f"Moving a band of 400 channels of {each.name}", *times, at_least=5)
    skipping = min(seconds(lambda: [np.nansum(p[100:500], 0) for p in mapped]) for _ in range(3))
    yield speedup("  and against np.nansum, which skips blanks as we do", times[0], skipping)
    yield speedup("  and placing the first, which also measures the correlation", first, times[1])


def spectra(each):
    """NumPy maps the file, and skips what is invalid."""
    y, x = (n // 2 for n in each.array.shape[1:])
    box, weights = (
        np.s_[:, y - 5 : y + 6, x - 5 : x + 6],
        CircularAperture((5, 5), 5).to_mask().data,
    )

    def aperture(_=None):
        values, variance = each.mapped(box)
        weighted = [values * weights, *([] if variance is None else [variance * weights**2])]
        return [np.nansum(part, (1, 2)) for part in weighted]

    def field(_=None):
        return [np.nansum(part, (1, 2)) for part in each.mapped() if part is not None]

    circle = f"circle({x}, {y}, 5)"
    for name, region, theirs in ("An aperture's", circle, aperture), ("The field's", "all", field):
        ours = through_the_engine(
            each.path, "astro.region_spectrum", "cube", ("result",), region=region
        )
        times = side_by_side(ours, theirs, rounds=5 if theirs is field else 15)
        found, expected = ours()[0][0], theirs()[0]
        scale = found.max() / expected.max()  # ours is a flux, and so not per beam
        np.testing.assert_allclose(found, scale * expected, atol=1e-4 * found.max())
        yield speedup(f"{name} spectrum of {each.name}", *times, at_least=1.5)


class Jobs:
    """On the flux alone, which has the targets; or in full, with the mask and the errors."""

    def __init__(self, path, peer, is_full):
        self.path, self.peer, self.is_full = path, peer, is_full

    def ours(self, type_id, data_port, ports, slices=":", **settings):
        options = {} if self.is_full else {"use_mask": False, "uncertainty": "none"}
        job = through_the_engine(self.path, type_id, data_port, ports, slices, options, **settings)
        return lambda _=None: [values for values, _ in job()]

    def figure(self, name, times, target):
        name += ", with mask and variance" * self.is_full
        return speedup(name, *times, at_least=None if self.is_full else target)

    def moments(self):
        ours = self.ours("astro.moments", "data", _MOMENTS)

        def theirs(_=None):
            return [self.peer.moment(order=order) for order in range(3)]

        times = side_by_side(ours, theirs, rounds=5)
        np.testing.assert_allclose(ours()[1], theirs()[1].to_value(u.Angstrom), rtol=1e-6)
        return self.figure("Moments", times, 30)

    def fits(self):
        ports, redshift = ("flux", "chi_square"), _H_ALPHA / 6564.61 - 1
        ours = self.ours(
            "astro.fit_lines",
            "data",
            ports,
            f"{_FITTED.start}:{_FITTED.stop}",
            redshift=redshift,
            margin=5000.0,
        )
        found = {}

        def theirs(_):
            with fits.open(self.path) as hdus:
                x, y, weights = (
                    hdus[name].data[_FITTED].astype(float) for name in ("WAVE", "FLUX", "IVAR")
                )
            for spaxel in zip(*np.nonzero(weights[0]), strict=True):
                variance = 1 / weights[:, *spaxel] if self.is_full else np.ones(len(x))
                found[spaxel] = fit_with_scipy(x, y[:, *spaxel], variance, _H_ALPHA)[2]

        yield self.figure("Line fits", side_by_side(ours, theirs, rounds=3), 15)
        chi_square = ours()[1].astype(float) * (_FITTED.stop - _FITTED.start - 6)
        worst = max(chi_square[spaxel] / peer for spaxel, peer in found.items())
        # Our map is float32, which rounds by up to 6e-8.
        name = f"  and the worst chi-square of {len(found)}, over curve_fit's, less 1"
        yield Figure(name, worst - 1, "", at_most=1e-7)

    def median(self):
        ours = self.ours("array.collapse", "array", ("result",), statistic="median")
        times = side_by_side(ours, lambda _: self.peer.median(axis=0), rounds=3)
        np.testing.assert_allclose(ours()[0], self.peer.median(axis=0).value, rtol=1e-6)
        return self.figure("Median collapse", times, 5)

    def smoothing(self):
        ours = self.ours("array.smooth", "array", ("result",), "3000:3200", width=1.0)

        def theirs(_=None):
            return self.peer[3000:3200].spatial_smooth(Gaussian2DKernel(1)).filled_data[:].value

        inner = np.s_[:, 5:-5, 5:-5]  # spectral-cube dims the edges
        np.testing.assert_allclose(ours()[0][inner], theirs()[inner], rtol=1e-5, atol=1e-6)
        return self.figure("Smoothing 200 planes", side_by_side(ours, theirs, rounds=9), 20)

    def aperture(self):
        ours = self.ours("astro.region_spectrum", "cube", ("result",), region="circle(37, 37, 5)")
        circle = CirclePixelRegion(PixCoord(37, 37), 5)

        def theirs(_=None):
            return self.peer.subcube_from_regions([circle]).sum(axis=(1, 2)).value

        np.testing.assert_allclose(ours()[0], theirs(), rtol=0.15)  # it takes whole pixels only
        return self.figure("Aperture spectrum", side_by_side(ours, theirs, rounds=9), 3)
