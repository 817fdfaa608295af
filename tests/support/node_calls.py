"""A call of every node that takes an array, made on data that a test supplies."""

import astropy.units as u
import numpy as np

from aflakpy import Band, Region
from aflakpy.packs.registry import installed

LINE, CIRCLE = Band(25, 45), Region.parse("circle(5, 4, 3)")
ARCSEC = u.arcsec


def arguments(cube, stokes):
    """`cube` has 70 channels about H-alpha; `stokes` has I, Q and U of one image."""
    image, wing, base = cube[35], cube[33], cube[2]
    position = image.derive(image.data * 0 + 6565, unit=u.Angstrom)
    at = [wavelength * u.Angstrom for wavelength in (6530, 6565, 6600)]
    return {
        "array.arithmetic": {"a": cube, "b": base, "operation": "subtract"},
        "array.background": {"image": cube, "degree": 1},
        "array.bin": {"array": cube, "planes": 3},
        "array.collapse": {"array": cube, "statistic": "median"},
        "array.convert_unit": {"array": cube, "unit": "uJy/beam"},
        "array.crop": {"array": cube, "region": CIRCLE, "blank_outside": True},
        "array.expression": {"a": cube, "b": base, "formula": "sqrt(a * b) + abs(a - b)"},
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
        "array.stack": {"a": image, "b": base},
        "array.statistics": {"array": cube},
        "array.threshold": {"array": cube, "low": 1005.5 * u.Jy / u.beam},
        "array.uncertainty": {"array": cube},
        "astro.adaptive_bins": {"signal": base, "target": 300},
        "astro.air_vacuum": {"data": cube, "to": "air"},
        "astro.aperture_flux": {"image": image, "region": CIRCLE},
        "astro.apply_bins": {
            "data": cube,
            "bins": image.derive(
                image.data * 0 + np.arange(image.shape[1]) % 12
            ).without_variance(),
        },
        "astro.balmer_extinction": {"h_alpha": image, "h_beta": base},
        "astro.band_mean": {"cube": cube, "band": LINE},
        "astro.bpt": {"nii": base, "h_alpha": image, "oiii": wing, "h_beta": base},
        "astro.convert_axis": {"data": cube, "rest": "H-alpha"},
        "astro.convert_brightness": {"data": cube},
        "astro.crop_band": {"data": cube, "band": LINE},
        "astro.crop_sky": {"data": cube, "latitudes": "59.99995, 60.00045"},
        "astro.deredden": {"data": cube, "excess": 0.2},
        "astro.equivalent_width": {"line": image, "continuum": base, "width": 2 * u.Angstrom},
        "astro.fit_continuum": {"data": cube},
        "astro.fit_gaussians": {"data": cube},
        "astro.fit_lines": {"data": cube},
        "astro.integrated_width": {"data": cube, "band": LINE, "continuum": base},
        "astro.interpolate_continuum": dict(
            zip(
                ("blue", "red", "blue_centre", "centre", "red_centre"),
                (base, cube[68], *at),
                strict=True,
            )
        ),
        "astro.line": {"data": cube},
        "astro.line_flux": {"data": cube, "band": LINE, "continuum": base},
        "astro.line_ratio": {"top": image, "bottom": base},
        "astro.moments": {"data": cube, "min_snr": 3},
        "astro.noise": {"data": cube},
        "astro.peak": {"data": cube},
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
        "astro.rest_frame": {"data": cube, "redshift": 0.1},
        "astro.set_axis": {"data": cube, "kind": "air"},
        "astro.set_beam": {"data": cube, "major": 2 * ARCSEC},
        "astro.smooth_to_beam": {"data": cube, "major": 1.5 * ARCSEC},
        "astro.stokes": {"data": stokes, "parameter": "Q"},
        "astro.velocity": {"position": position},
        "astro.window": {"data": cube, "centre": position},
        "colour.asinh_stretch": {"image": stokes},
        "colour.hsv": {"hue": position, "value": image},
        "colour.midtones": {"image": image, "highlights": 1e4},
        "colour.normalise": {"image": image},
        "colour.rgb": {"red": image, "green": wing, "blue": base},
        "colour.spectral_colours": {"cube": cube},
        "colour.split": {"picture": stokes},
        "colour.tone_curve": {"image": image},
    }


def call(id, cube, stokes):
    return installed().find(id).call(arguments(cube, stokes)[id])
