"""Errors, lines, redshifts and masks with default settings, beside surveys and known truth."""

import warnings

import numpy as np
from astropy.io import fits
from scipy.ndimage import gaussian_filter1d

import aflakpy
from aflakpy import AflakError, Array, open_fits
from aflakpy_nodes import array, astro
from benchmarks.harness import ROOT, Figure
from tests.support import galaxies, noises, sami
from tests.support.line_peer import C
from tests.support.outside import real_fits
from tests.support.starlight import miles_folder

SEED = 2029  # no setting was chosen on this seed
NOISY_CUBES = {
    "MUSE": ("muse_abell478_halpha_cut.fits", 3),
    "KCWI": ("kcwi_sdss0958.fits", 3),
    "NGC 4324": ("ngc4324_co_4d.fits", 3),
    "WSRT": ("wsrt_wein069_hi.fits", 3),
    "L1448": ("l1448_13co.fits", 3),
    "L1448, from adjacent channels": ("l1448_13co.fits", 1),
}
REDSHIFTS = {
    "muse_abell478_halpha_cut.fits": 0.0858,
    "sami_209807_sectors_red.fits.gz": sami.REDSHIFT,
    "sdss_spectrum_table.fits": 0.08181,
    "gmos_ngc3081.fits": 0.007976,
    "kmos_gum43.fits.gz": 0,
}
RANGES = (4750, 9350, 1.25), (3650, 9200, 1.1), (3750, 7400, 2.0)  # as of MUSE, SDSS and CALIFA


def measure():
    warnings.simplefilter("ignore")
    for part in apertures, gas, stars, star_formation, sdss, redshifts, masks:
        yield from part()


def apertures():
    for name, (file, gap) in NOISY_CUBES.items():
        cube = open_fits(real_fits(file))
        for radius in 2, 5:
            scatter = noises.scatter_over_error(cube, radius, gap)
            yield Figure(f"{name}, scatter at radius {radius}", scatter, "errors")


def over_the_survey(name, ours, theirs):
    ratio = np.nanmedian((ours / sami.survey_map(theirs))[sami.brighter_half()])
    return Figure(f"SAMI, {name}", ratio, "of the survey's")


def gas():
    red = aflakpy.load("line_fit").run(cube=sami.red_arm(), redshift=sami.REDSHIFT)
    yield over_the_survey("Fit lines, H-alpha", red["flux"].data, "Halpha")
    yield over_the_survey("Fit lines, dispersion", red["dispersion"].data, "gas-vdisp")
    blue = astro.fit_lines(open_fits(sami.blue_arm()), "H-beta", redshift=sami.REDSHIFT)
    yield over_the_survey("Fit lines, H-beta alone", blue.flux.data, "Hbeta")
    gaps = (red["velocity"].data - sami.survey_map("gas-velocity"))[sami.brighter_half()]
    yield Figure("SAMI, Fit lines, velocity less the survey's", np.median(gaps), "km/s")


def stars():
    both = aflakpy.load("stars_and_gas").run(
        blue=sami.blue_arm(), red=sami.red_arm(), templates=miles_folder()
    )
    lines = "Halpha", "Hbeta", "NII6583", "OIII5007"
    for line, flux in zip(lines, both["fluxes"].data, strict=True):
        yield over_the_survey(f"less the stars, {line}", flux, line)
    yield over_the_survey("less the stars, dispersion", both["gas_dispersion"].data, "gas-vdisp")
    ours = aflakpy.load("stellar_kinematics").run(
        cube=sami.blue_arm(), templates=miles_folder(), redshift=sami.REDSHIFT, resolution=2.65
    )
    is_bright = sami.survey_map("stellar-velocity", "SNR") > 10
    gaps = (ours["velocity"].data - sami.survey_map("stellar-velocity"))[is_bright]
    detail = f"with a scatter of {gaps.std():.1f}"
    yield Figure("SAMI, stellar velocity less the survey's", gaps.mean(), "km/s", detail=detail)
    ratios = (ours["dispersion"].data / sami.survey_map("stellar-velocity-dispersion"))[is_bright]
    yield Figure("SAMI, stellar dispersion", np.nanmedian(ratios), "of the survey's")


def star_formation():
    # The survey's headers say per Angstrom, of fluxes that are integrated.
    maps = open_fits(sami.map_file("Halpha"))[0], open_fits(sami.map_file("Hbeta"))
    h_alpha, h_beta = (array.set_unit(each, "1e-16 erg/s/cm2/pixel") for each in maps)
    ours = aflakpy.load(ROOT / "macros" / "star_formation.aflakmacro").run(
        h_alpha=h_alpha, h_beta=h_beta, redshift=sami.REDSHIFT, cosmology="H0=70, Om=0.3"
    )
    dust = ours["corrected"].data / h_alpha.data / sami.survey_map("extinct-corr")
    detail = "{:.2f} to {:.2f} for nine in ten".format(*np.nanpercentile(dust, (5, 95)))
    yield Figure("SAMI, correction for dust", np.nanmedian(dust), "of the survey's", detail=detail)
    theirs = sami.survey_map("sfr")
    rates = (ours["rate"].data / dust)[theirs > 0] / theirs[theirs > 0]
    yield Figure("SAMI, star formation with its correction", np.median(rates), "of the survey's")


def sdss():
    path = real_fits("sdss_spectrum_table.fits")
    theirs = {row["LINENAME"]: row["LINEAREA"] for row in fits.getdata(path, 3)}
    lines = "H-alpha, H-beta, [N II], [O III], [S II]"
    fluxes = astro.fit_lines(open_fits(path), lines, redshift=0.0818).fluxes.data
    for name, flux in zip(("H_alpha", "H_beta"), fluxes, strict=False):
        yield Figure(f"SDSS, {name}", flux / theirs[name], "of the pipeline's")


def redshift_miss(data, truth):
    """Return how far off the redshift is in km/s, or NaN if none is found."""
    try:
        found = astro.find_redshift(Array(data.source, data.axes)).redshift
    except AflakError:
        return np.nan
    return C * abs(found - truth) / (1 + truth)


def redshifts():
    misses = [redshift_miss(open_fits(real_fits(name)), z) for name, z in REDSHIFTS.items()]
    yield Figure("Real redshifts, without the header, worst", np.max(misses), "km/s", at_most=100)
    rng, misses = np.random.default_rng(SEED), {}
    for number in range(120):
        x, z = np.arange(*RANGES[number % 3]), rng.uniform(0, 0.12)
        light = galaxies.population(rng.choice([0.3, 1, 3]))
        width, ratio = np.exp(rng.uniform(np.log([5, 3]), np.log([300, 200])))
        galaxy = galaxies.spectrum(x, z, width, rng.uniform(50, 200), light)
        is_near = np.abs(x - 6563 * (1 + z)) < rng.uniform(50, 175)
        noise = rng.standard_normal(len(x))
        spikes = np.isin(np.arange(len(x)), rng.choice(len(x), 25)) * 12 / ratio
        for kind, values, where in (
            ("Stars and gas", galaxy, np.s_[:]),
            ("Stars and gas, cut around H-alpha", galaxy, is_near),
            ("Stars alone", light(x / (1 + z)), np.s_[:]),
            ("Smoothed noise", gaussian_filter1d(noise, 2), np.s_[:]),
            ("One line", galaxies.spectrum(x, z, width, ratios={"H-alpha": 1}), np.s_[:]),
            ("Spikes", 1 + spikes, np.s_[:]),
        ):
            data = galaxies.observed(values[where], x[where], 1 / ratio, rng.integers(1 << 30))
            misses.setdefault(kind, []).append(redshift_miss(data, z))
    for kind, found in misses.items():
        detail = f"{np.less_equal(found, 100).sum()} within 100 km/s, {np.isnan(found).sum()} none"
        yield Figure(f"Redshifts: {kind}", np.greater(found, 100).sum(), "wrong", detail=detail)


def masks():
    def mask_of(values):
        return astro.signal_mask(noises.observed(values)).data

    seeds, smoothings = range(SEED, SEED + 10), (0, (0, 1.5, 1.5), (1, 2, 2))
    for peak, smoothing in zip((1, 3, 30), smoothings, strict=True):
        truth = peak * noises.source()
        cubes = (truth + noises.noise(seed, smoothing) for seed in seeds)
        kept = np.mean([np.sum(mask_of(cube) * cube) for cube in cubes]) / truth.sum()
        yield Figure(f"Flux in the mask, at a peak of {peak} sigma", 100 * kept, "%")
    seam = 1 + 2 * (np.arange(noises.SHAPE[-1]) > 35)
    for name, gain in ("even noise", 1), ("a seam where the noise trebles", seam):
        cubes = (gain * noises.noise(seed, each) for seed in seeds for each in smoothings)
        shares = [100 * mask_of(cube).any(axis=0).mean() for cube in cubes]
        detail = f"{max(shares):.2g}% in the worst of {len(shares)} cubes"
        yield Figure(f"Blank sky detected, with {name}", np.mean(shares), "%", detail=detail)
