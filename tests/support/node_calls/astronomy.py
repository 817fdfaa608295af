"""Calls of the array, astro and colour packs, on a cube that the caller may choose."""

from dataclasses import replace

import astropy.units as u
import numpy as np
from scipy.ndimage import gaussian_filter1d

from aflakpy import COLOUR_AXIS, Band, Beam, LinearAxis, Region, Table
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import astro
from tests.support.cubes import write_cube

LINE, CIRCLE = Band(25, 45), Region.parse("circle(5, 4, 3)")
ARCSEC = u.arcsec
STOKES = LinearAxis("STOKES", first=1)
CARDS = {
    "CRVAL3": 6530.0,
    "CDELT3": 1.0,
    "BUNIT": "Jy/beam",
    "BMAJ": 3e-4,
    "BMIN": 2e-4,
    "BPA": 20.0,
}


def counts():
    """Whole numbers, so that every storage type holds them exactly."""
    channel, y, x = np.indices((70, 10, 12))
    line = (2000 + 100 * x + 30 * y) * np.exp(-0.5 * ((channel - 34.6 - 0.1 * x) / 2) ** 2)
    return np.round(1000 + line + np.random.default_rng(1).normal(0, 10, line.shape))


def stored_cube(path, data, **extensions):
    variance = np.full(data.shape, 100, np.float32)
    return open_fits(write_cube(path, np.float32(data), CARDS, STAT=variance, **extensions))


def starry(cube):
    """Return a corner of a cube as the first of some templates at a redshift of 0.2, and those."""
    templates, corner = replace(astro.stellar_templates(), is_synthetic=False), cube[:70, :4, :5]
    rest = corner.spectral.centres / 1.2
    smooth = gaussian_filter1d(templates.spectra[0], 4)
    light = 1000 * np.interp(rest, templates.wavelengths, smooth)[:, None, None]
    values = np.random.default_rng(2).normal(light, 10, corner.shape).astype(np.float32)
    return {
        "data": corner.derive(values, variance=np.full(values.shape, 100)),
        "templates": templates,
    }


def arguments(cube):
    """`cube` has 70 channels or more, and H-alpha in the 35th."""
    planes = cube[35:26:-3]
    stokes = replace(planes, axes=(STOKES, *cube.axes[1:]), header=planes[0].header)
    table = Table({"time": np.arange(4.0), "flux": np.array([3.0, 5, 4, 6]), "error": np.ones(4)})
    image, wing, base = cube[35], cube[33], cube[2]

    wings = np.round(600 * np.exp(-0.5 * ((np.arange(cube.shape[0]) - 34) / 5) ** 2))[:, None, None]
    has_wings = np.arange(cube.shape[1])[:, None] < 10
    winged = cube.computed(
        lambda i: cube.read(i) + wings[i[0]] * has_wings[i[1]], cube.read_variance
    )

    def everywhere(value, unit):
        return image.derive(image.data * 0 + value, unit=unit)

    position, noise = everywhere(6565, u.Angstrom), everywhere(10, cube.unit)
    colours = stokes.derive(stokes.data / 5000, axes=(COLOUR_AXIS, *image.axes), unit=u.one)
    bins = image.derive(image.data * 0 + np.arange(image.shape[1]) % 12, unit=u.one)
    stars = starry(cube) | {"resolution": 60 * u.km / u.s}
    still = stars["data"][0].derive(np.full((4, 5), 80, np.float32), unit=u.km / u.s)
    at = [wavelength * u.Angstrom for wavelength in (6530, 6565, 6600)]
    y, x = np.indices(image.shape) - np.array([4.6, 5.3])[:, None, None]
    # Whole numbers again, of a disc whose curve flattens at once.
    spin = np.round(900 * x / np.sqrt(2 + x**2 + 2 * y**2) + (base.data - 1000) / 3)
    field = image.derive(np.float32(spin), unit=u.km / u.s, variance=9.0)
    lines = {"nii": base, "h_alpha": image, "oiii": cube[68], "h_beta": wing}
    catalogue = Table({"flux": np.array([3.0, 5]), "redshift": np.array([0.1, 1])}, {"flux": u.Jy})
    # These are worked out as they are read, since the cube may be large.
    z, y, x = np.indices(cube.shape, sparse=True)
    core = np.broadcast_to((abs(z - 35) < 3) * (abs(y - 5) < 3) * (abs(x - 5) < 4), cube.shape)
    source = cube.computed(lambda index: core[index], unit=u.one)
    line = cube.computed(lambda index: cube.read(index) - 1000, cube.read_variance)
    return {
        "array.arithmetic": {"a": cube, "b": base, "operation": "subtract"},
        "array.background": {"image": cube, "degree": 1},
        "array.bin": {"array": cube, "planes": 3},
        "array.calculate": {"a": 3.0, "b": 4.0, "formula": "sqrt(a * a + b * b)"},
        "array.collapse": {"array": cube, "statistic": "median"},
        "array.column": {"table": table, "name": "flux", "against": "time", "error": "error"},
        "array.convert_unit": {"array": cube, "unit": "uJy/beam"},
        "array.crop": {"array": cube, "region": CIRCLE, "blank_outside": True},
        "array.expression": {
            "a": cube,
            "b": base,
            "c": image,
            "d": wing,
            "formula": "sqrt(a * b) + abs(c - d)",
        },
        "array.fill": {"array": cube},
        "array.histogram": {"array": cube},
        "array.index": {"array": cube},
        "array.range": {"array": cube, "start": 25, "end": 40},
        "array.mask": {"array": cube, "keep": image},
        "array.mask_region": {"array": cube, "region": CIRCLE},
        "array.plane": {"array": cube, "index": 3},
        "array.scatter": {"x": image, "y": base},
        "array.section": {"cube": cube, "origin": "0, 4, 0"},
        "array.set_error": {"array": cube, "error": base},
        "array.set_unit": {"array": cube, "unit": "K"},
        "array.shift": {"array": cube, "planes": 3},
        "array.slice": {"array": cube, "slices": "::-2, 1:, 2::2"},
        "array.smooth": {"array": cube},
        "array.stack": {"a": image, "b": base, "c": wing, "d": cube[68]},
        "array.statistics": {"array": cube},
        "array.threshold": {"array": cube, "low": 1005.5 * u.Jy / u.beam},
        "array.threshold with judged_by": {
            "array": cube,
            "low": 3000.5 * u.Jy / u.beam,
            "judged_by": image,
        },
        "array.uncertainty": {"array": cube},
        "array.whole_number": {"number": 2.6},
        "astro.adaptive_bins": {"signal": base, "target": 300},
        "astro.adaptive_bins with noise": {"signal": base, "noise": noise, "target": 300},
        "astro.air_vacuum": {"data": cube, "to": "air"},
        "astro.aperture_flux": {"image": image, "region": CIRCLE},
        "astro.apply_bins": {"data": cube, "bins": bins},
        "astro.balmer_extinction": {"h_alpha": image, "h_beta": base},
        "astro.band_mean": {"cube": cube, "band": LINE},
        "astro.bpt": {"nii": base, "h_alpha": image, "oiii": wing, "h_beta": base},
        "astro.convert_axis": {"data": cube, "rest": "H-alpha"},
        "astro.convert_brightness": {"data": cube},
        "astro.convert_frame": {"data": cube, "source": "BARYCENT", "to": "LSRK"},
        "astro.correct_primary_beam": {"data": cube, "fwhm": 100 * ARCSEC},
        "astro.correct_primary_beam with response": {
            "data": cube,
            "response": everywhere(0.5, u.one),
        },
        "astro.crop_band": {"data": cube, "band": LINE},
        "astro.crop_sky": {"data": cube, "latitudes": "59.99995, 60.00045"},
        "astro.deredden": {"data": cube, "excess": 0.2},
        "astro.deredden with excess": {"data": cube, "excess": everywhere(0.25, u.mag)},
        "astro.distances": {"redshift": 0.1},
        "astro.equivalent_width": {"line": image, "continuum": base, "width": 2 * u.Angstrom},
        "astro.find_redshift": {"data": cube.with_card("REDSHIFT", 1e-4)},
        "astro.choose_line": {"data": cube},
        "astro.lines_in_range": {"data": cube, "redshift": 0.0},
        "astro.measure_lines": {"spectrum": replace(cube[:, 4, 5], unit=u.Jy), "lines": "H-alpha"},
        "astro.fit_broad_lines": {"data": winged},
        "astro.fit_continuum": {"data": cube},
        "astro.fit_gaussians": {"data": cube},
        "astro.fit_lines": {"data": cube},
        "astro.fit_stars": stars | {"redshift": 0.2},
        "astro.subtract_stars": stars
        | {"velocity": still.with_card("Z_ZERO", 0.1997), "dispersion": still},
        "astro.join_arms": {"first": cube[:30], "second": cube[30:]},
        "astro.index_table": {"spectrum": cube[:70, 4, 5], "redshift": 0.552},
        "astro.grow_sources": {"cube": cube, "mask": source},
        "astro.integrated_width": {"data": cube, "band": LINE, "continuum": base},
        "astro.interpolate_continuum": dict(
            zip(
                ("blue", "red", "blue_centre", "centre", "red_centre"),
                (base, cube[68], *at),
                strict=True,
            )
        ),
        "astro.isolate_line": {"data": cube},
        "astro.line_portrait": {"cube": cube},
        "astro.total_flux": {"cube": cube, "redshift": 0.0},
        "astro.level_baselines": {"cube": line},
        "astro.link_sources": {"detections": source, "cube": cube},
        "astro.measure_sources": {"cube": cube, "mask": source},
        "astro.reliability": {
            "candidates": Table({"id": np.r_[1, 2, -1], "peak": np.r_[9, 4.2, -4.4]})
        },
        "astro.smooth_and_clip": {"cube": cube},
        "astro.line": {"data": cube},
        "astro.line_flux": {"data": cube, "band": LINE, "continuum": base},
        "astro.line_ratio": {"top": image, "bottom": base},
        "astro.luminosity": {"flux": cube, "redshift": 0.02},
        "astro.luminosity with distance": {"flux": image, "distance": everywhere(16, u.Mpc)},
        "astro.luminosity_column": {"table": catalogue},
        "astro.mean_spectrum": {"data": cube},
        "astro.metallicity": lines,
        "astro.metallicity with sii": {
            **lines,
            "sii": cube[1],
            "calibration": "N2S2 (Dopita et al. 2016)",
        },
        "astro.moments": {"data": cube, "min_snr": 3},
        "astro.moments with mask": {
            "data": cube,
            "mask": cube.derive(cube.data > 1100, unit=u.one),
        },
        "astro.noise": {"data": cube},
        "astro.measure_noise": {"data": cube},
        "astro.number_channels": {"data": cube},
        "astro.peak": {"data": cube},
        "astro.brightest_line": {"data": cube},
        "astro.place_band": {"data": cube, "redshift": 0.0},
        "astro.polarisation": {"data": stokes},
        "astro.position_velocity": {
            "data": cube,
            "path": Region.parse("line(1, 1, 9, 7)"),
            "width": 2,
        },
        "astro.radial_profile": {"data": cube, "step": 2},
        "astro.region_spectrum": {
            "cube": cube,
            "region": CIRCLE,
            "sky": Region.parse("annulus(5, 4, 4, 6)"),
        },
        "astro.reproject": {"data": cube, "like": image[1:, 2:]},
        "astro.resample": {"data": cube, "step": 2.5 * u.Angstrom},
        "astro.resample with like": {"data": cube, "like": cube[10:60:2]},
        "astro.rest_frame": {"data": cube, "redshift": 0.1},
        "astro.set_axis": {"data": cube, "kind": "air"},
        "astro.set_beam": {"data": cube, "major": 2 * ARCSEC},
        "astro.set_resolution": {"data": cube, "resolution": 2.5 * u.Angstrom},
        "astro.signal_mask": {"data": cube},
        "astro.smooth_to_beam": {"data": cube, "major": 1.5 * ARCSEC},
        "astro.smooth_to_beam with like": {
            "data": cube,
            "like": replace(image, beam=Beam(3.5e-4, 1e-4, 100.0)),
        },
        "astro.spectral_index": {"data": cube, "name": "Ca4227", "redshift": 0.552},
        "astro.spectral_index with velocity": {
            "data": cube,
            "name": "Ca4227",
            "redshift": 0.552,
            "velocity": everywhere(32, u.km / u.s),
        },
        "astro.star_formation_rate": {"luminosity": replace(image, unit=u.solLum / u.beam)},
        "astro.stokes": {"data": stokes, "parameter": "Q"},
        "astro.surface_density": {"image": image, "scale": 0.5 * u.kpc / ARCSEC},
        "astro.tilted_rings": {
            "velocity": field,
            "inclination": 45.0,
            "width": 0.8,
            "resolution": 0.3,
        },
        "astro.velocity": {"position": position},
        "astro.window": {"data": cube, "centre": position},
        "astro.window with reach": {
            "data": cube,
            "centre": position,
            "reach": everywhere(4.5, u.Angstrom),
        },
        "colour.asinh_stretch": {"image": colours},
        "colour.hsv": {"hue": colours[0], "value": image},
        "colour.hsv with saturation": {
            "hue": colours[0],
            "value": image,
            "saturation": everywhere(0.5, u.one),
        },
        "colour.midtones": {"image": image, "highlights": 1e4},
        "colour.normalise": {"image": image},
        "colour.rgb": {"red": image, "green": wing, "blue": base},
        "colour.spectral_colours": {"cube": cube},
        "colour.split": {"picture": stokes},
        "colour.tone_curve": {"image": colours, "curve": "0:0, 0.3:0.5, 1:1"},
    }
