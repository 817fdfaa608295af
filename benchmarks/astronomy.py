"""Cube-sized work on the 440 MB cube, through the engine with nothing cached, against peers."""

import warnings

import astropy.units as u
import numpy as np
from astropy.convolution import Gaussian2DKernel
from astropy.io import fits
from regions import CirclePixelRegion, PixCoord
from spectral_cube import SpectralCube

from aflakpy import Analysis
from aflakpy.packs.registry import installed
from benchmarks.harness import Figure, big_cube, side_by_side, speedup
from tests.support.line_peer import fit_with_scipy
from tests.support.toys import Builder

_H_ALPHA = 6764.5
_FITTED = slice(3087, 3204)


def measure():
    warnings.simplefilter("ignore")
    path = big_cube()
    flux = SpectralCube.read(path, hdu="FLUX")
    with fits.open(path) as hdus:
        masked = flux.with_mask((hdus["MASK"].data & 1024 == 0) & (hdus["IVAR"].data > 0))
    for is_full, peer in ((False, flux), (True, masked)):
        jobs = Jobs(path, peer, is_full)
        yield from jobs.moments()
        yield from jobs.fits()
        yield from (job() for job in (jobs.median, jobs.smoothing, jobs.aperture))


class Jobs:
    """On the flux alone, which has the targets; or in full, with the mask and the errors."""

    def __init__(self, path, peer, is_full):
        self.path, self.peer, self.is_full = path, peer, is_full

    def ours(self, type_id, data_port, ports, slices=":", **settings):
        """Return a job that runs one node. Only the file's headers are kept from call to call."""
        options = {} if self.is_full else {"use_mask": False, "uncertainty": "none"}
        built = Builder(registry=installed()).node(
            "read", "io.read_fits", file=str(self.path), **options
        )
        built.node("cut", "array.slice", array="@read", slices=slices).output("data", "cut")
        built.node("work", type_id, **{data_port: "@cut"}, **settings)
        for port in ports:
            built.output(port, f"work.{port}")
        analysis = Analysis(built.graph)
        analysis.run("data")
        analysis.engine.store.put = lambda *_: None

        def job(_=None):
            results = analysis.run(*ports)
            return [(result.data, result.variance)[0] for result in results.values()]

        return job

    def figure(self, name, times, target):
        name += ", with mask and variance" * self.is_full
        return speedup(name, *times, at_least=None if self.is_full else target)

    def moments(self):
        ours = self.ours("astro.moments", "data", ("moment0", "moment1", "dispersion"))

        def theirs(_=None):
            return [self.peer.moment(order=order) for order in range(3)]

        ours_time, peer_time, read_time = side_by_side(ours, theirs, self.bare_read, rounds=5)
        np.testing.assert_allclose(ours()[1], theirs()[1].to_value(u.Angstrom), rtol=1e-6)
        yield self.figure("Moments", (ours_time, peer_time), 30)
        detail = f"{read_time * 1e3:.0f} ms"
        yield Figure(
            "  and against a bare read", ours_time / read_time, "times as long", detail=detail
        )

    def bare_read(self, _):
        buffer, size = bytearray(1 << 20), self.peer.size * 4 * (3 if self.is_full else 1)
        with self.path.open("rb", buffering=0) as stream:
            for _ in range(size // len(buffer)):
                stream.readinto(buffer)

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
