"""Simulated discs, laid out on the sky by astropy and sharing no code with the fit."""

from dataclasses import dataclass, replace

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS
from scipy.signal import fftconvolve

C_KMS = 299_792.458
CURVES = {
    "tanh": np.tanh,
    "exponential": lambda x: 1 - np.exp(-1.3 * x),
    "peaked": lambda x: np.tanh(1.5 * x) + 0.3 * x**2 * np.exp(1 - x**2),
}


@dataclass(frozen=True)
class Galaxy:
    """Lengths are in arcseconds, and angles in degrees."""

    angle: float = 130.0
    inclination: float = 55.0
    flat: float = 200.0
    turnover: float = 4.0
    radius: float = 28.0
    curve: str = "tanh"
    systemic: float = 1500.0
    centre: tuple = (33.2, 37.6)  # in pixels
    twist: float = 0.0  # of the position angle, from half the radius to the rim
    size: int = 72
    turn: float = 0.0  # of the grid
    scales: tuple = (-1.0, 1.0)
    beam: tuple = (3.0, 2.4, 20.0)

    @classmethod
    def at_random(cls, seed, inclinations=(30, 75)):
        rng = np.random.default_rng(seed)
        return cls(
            angle=rng.uniform(0, 360),
            inclination=rng.uniform(*inclinations),
            flat=rng.uniform(100, 280),
            turnover=rng.uniform(2, 6),
            radius=rng.uniform(24, 30),
            curve=rng.choice(list(CURVES)),
            centre=tuple(rng.uniform(32, 39, 2)),
            turn=rng.uniform(0, 360),
            scales=(rng.choice([-1, 1]), rng.choice([1, 1, 1.25])),
            beam=(major := rng.uniform(2.5, 3.5), major * rng.uniform(0.7, 1), rng.uniform(0, 180)),
        )

    @property
    def header(self):
        cos, sin = np.cos(np.radians(self.turn)), np.sin(np.radians(self.turn))
        matrix = np.array([[cos, -sin], [sin, cos]]) * self.scales / 3600
        cards = {
            "CTYPE1": "RA---SIN", "CRVAL1": 210.0, "CRPIX1": 30.0, "CUNIT1": "deg",
            "CTYPE2": "DEC--SIN", "CRVAL2": 54.0, "CRPIX2": 30.0, "CUNIT2": "deg",
        }  # fmt: skip
        return fits.Header(
            cards | {f"CD{i + 1}_{j + 1}": x for (i, j), x in np.ndenumerate(matrix)}
        )

    @property
    def beam_cards(self):
        return {"BMAJ": self.beam[0] / 3600, "BMIN": self.beam[1] / 3600, "BPA": self.beam[2]}

    def polar(self, x, y, origin):
        """Return the distances and the position angles of pixels from another."""
        here, there = (SkyCoord.from_pixel(*at, WCS(self.header)) for at in (origin, (x, y)))
        return here.separation(there).arcsec, here.position_angle(there).rad

    def seen(self, fine=1):
        """Return the radius, azimuth and velocity, at `fine` by `fine` points in each pixel."""
        y, x = (np.indices((self.size * fine,) * 2) + 0.5) / fine - 0.5
        distance, bearing = self.polar(x, y, self.centre)
        tilt, radius = np.radians(self.inclination), distance
        for _ in range(30 if self.twist else 1):
            turned = bearing - np.radians(self.angle_at(radius))
            azimuth = np.arctan2(np.sin(turned) / np.cos(tilt), np.cos(turned))
            radius = distance * np.hypot(np.cos(turned), np.sin(turned) / np.cos(tilt))
        return radius, azimuth, self.speed_at(radius) * np.sin(tilt) * np.cos(azimuth)

    def speed_at(self, radius):
        return self.flat * CURVES[self.curve](radius / self.turnover)

    def angle_at(self, radius):
        return self.angle + self.twist * np.clip(2 * radius / self.radius - 1, 0, 1)

    def kernel(self, fine=1):
        reach = int(np.ceil(1.6 * self.beam[0] * fine))
        y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1] / fine + 30
        distance, bearing = self.polar(x, y, (30, 30))
        turned = bearing - np.radians(self.beam[2])
        squares = (np.cos(turned) / self.beam[0]) ** 2 + (np.sin(turned) / self.beam[1]) ** 2
        return 0.5 ** (4 * distance**2 * squares)

    def noise(self, rng, *planes):
        """Return noise of 1, whose correlation is the beam."""
        root = self.kernel() ** 2
        white = rng.standard_normal((*planes, *[self.size + len(root) - 1] * 2))
        return fftconvolve(white, root[(None,) * len(planes)], "valid") / np.sqrt((root**2).sum())

    def field(self, seed=0, *, noise=5.0, outliers=0.0, has_beam=False):
        """Return an HDU of velocities that no beam has smeared, though one may shape the noise."""
        rng, (radius, _, velocity) = np.random.default_rng(seed), self.seen()
        velocity += noise * (self.noise(rng) if has_beam else rng.standard_normal(radius.shape))
        wild = rng.uniform(-600, 900, radius.shape)
        velocity = np.where(rng.random(radius.shape) < outliers, wild, velocity)
        header = self.header
        header.update({"BUNIT": "km/s"} | (self.beam_cards if has_beam else {}))
        data = np.where(radius < self.radius, self.systemic + velocity, np.nan)
        return fits.PrimaryHDU(data, header)

    def radio_cube(self, seed=0, *, peak=25.0):
        """Return an HDU of CO, whose brightest pixel has a signal to noise of `peak`."""
        speeds = np.arange(-420.0, 421, 12)
        line = self._line(speeds, 12.0)
        header = self.header
        header.update(
            self.beam_cards, CTYPE3="VRAD", CUNIT3="km/s", CRPIX3=1.0, BUNIT="Jy/beam",
            CRVAL3=self.systemic + speeds[0] * (1 - self.systemic / C_KMS), SPECSYS="LSRK",
            CDELT3=12 * (1 - self.systemic / C_KMS), RESTFRQ=115.2712018e9,
        )  # fmt: skip
        noise = self.noise(np.random.default_rng(seed), len(speeds))
        return fits.PrimaryHDU(np.float32(line + noise / peak), header)

    def optical_cube(self, seed=0, *, peak=60.0, redshift=0.04):
        """Return an HDU of H-alpha and [N II] on a continuum, which does not state its seeing."""
        waves = np.arange(6480.0, 6660) * (1 + redshift)
        lines = {6564.61: 1, 6585.27: 0.36, 6549.86: 0.12}
        cube = sum(
            share * self._line(C_KMS * (waves / (1 + redshift) / rest - 1), 55.0, scaled=False)
            for rest, share in lines.items()
        )
        cube = cube / cube.max() + 0.2 * np.exp(-3 * self.seen()[0] / self.radius)
        cube += np.random.default_rng(seed).standard_normal(cube.shape) / peak
        header = self.header
        header.update(
            CTYPE3="WAVE", CUNIT3="Angstrom", CRPIX3=1.0, CRVAL3=waves[0], CDELT3=1 + redshift,
            AIRORVAC="vac", BUNIT="1e-17 erg/s/cm2/Angstrom",
        )  # fmt: skip
        return fits.PrimaryHDU(np.float32(cube), header)

    def _line(self, speeds, sigma, *, scaled=True):
        """Two arms on an exponential disc, sampled finely and then smoothed by the beam."""
        radius, azimuth, velocity = self.seen(fine=2)
        arms = 1 + 0.4 * np.cos(2 * azimuth - 5 * np.log(radius + 2))
        light = arms * np.exp(-2 * radius / self.radius) * (radius < self.radius)
        cube, near = np.zeros((len(speeds), self.size, self.size)), np.abs(speeds) < 550
        fine = light * np.exp(-0.5 * ((speeds[near, None, None] - velocity) / sigma) ** 2)
        smooth = fftconvolve(np.float32(fine), np.float32(self.kernel(fine=2))[None], "same")
        cube[near] = smooth.reshape(-1, self.size, 2, self.size, 2).mean(axis=(2, 4))
        return cube / cube.max() if scaled else cube


def with_a_companion(seed):
    """Return a disc, another of 0.3 to 0.8 its size that overlaps it, and their velocity field."""
    rng = np.random.default_rng([seed, 1])
    main, size = replace(Galaxy.at_random(seed), size=150, centre=(75, 74)), rng.uniform(0.3, 0.8)
    other = replace(
        main, radius=size * main.radius, flat=size**0.5 * main.flat, angle=rng.uniform(0, 360),
        inclination=rng.uniform(30, 70), systemic=main.systemic + rng.uniform(-200, 200),
    )  # fmt: skip
    turn = rng.uniform(0, 2 * np.pi)
    step = np.rint(8 * np.array([np.cos(turn), np.sin(turn)])).astype(int)
    x, y = main.centre + step
    touching = sum(each.radius / each.seen()[0][y, x] for each in (main, other))
    other = replace(other, centre=tuple(main.centre + step * touching * rng.uniform(0.7, 0.95)))
    return main, other, blended(rng, main, other)


def blended(rng, main, *others):
    """Return an HDU of the mean velocity of the light of several discs, under the first's beam."""
    sums, beam = 0, main.kernel() / main.kernel().sum()
    for galaxy in main, *others:
        radius, _, velocity = galaxy.seen()
        light = np.exp(-2 * radius / galaxy.radius) * (radius < galaxy.radius)
        sums += np.array([light, light * (galaxy.systemic + velocity)])
    light, moment = fftconvolve(sums, beam[None], "same")
    header = main.header
    header.update(main.beam_cards, BUNIT="km/s")
    field = moment / np.where(light > 0.06, light, np.nan)
    return fits.PrimaryHDU(field + 4 * main.noise(rng), header)


def misses(galaxy, results):
    """Return a miss and its stated error for each angle, and for the outer velocity in per cent."""
    radii = results["curve"].columns["radius"]
    speed = galaxy.speed_at(radii[len(radii) // 2 :]).mean()
    angle, inclination, outer = (
        np.array([results[name].data, np.sqrt(results[name].variance)])
        for name in ("position_angle", "inclination", "outer_velocity")
    )
    angle[0] = (angle[0] - galaxy.angle + 180) % 360 - 180
    return np.array([angle, inclination - (galaxy.inclination, 0), 100 * outer / speed - (100, 0)])
