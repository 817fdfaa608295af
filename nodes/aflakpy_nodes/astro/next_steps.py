"""What is often done next with a cube, which the editor offers as one click each."""

from functools import partial
from typing import Any

import astropy.units as u
import numpy as np

import aflakpy
from aflakpy import MAD_TO_SIGMA, Array, Band, Floats, Region, Shape, next_step
from aflakpy_nodes.astro.fitting.nodes import fit_gaussians, fit_lines
from aflakpy_nodes.astro.lines.bands import band_mean
from aflakpy_nodes.astro.lines.line_maps import moments
from aflakpy_nodes.astro.lines.masks import signal_mask
from aflakpy_nodes.astro.lines.portrait import FEWEST_CHANNELS, lines_under, widened
from aflakpy_nodes.astro.redshift.brightest import brightest_line, line_free
from aflakpy_nodes.astro.redshift.field import vacuum_angstrom
from aflakpy_nodes.astro.redshift.nodes import find_redshift
from aflakpy_nodes.astro.spatial.profiles import position_velocity
from aflakpy_nodes.astro.spectra.band_ends import has_continuum, is_radio
from aflakpy_nodes.astro.spectra.channels import axis_of
from aflakpy_nodes.astro.spectra.continuum import fit_continuum
from aflakpy_nodes.astro.spectra.spectral_axes import convert_axis, crop_band

# By UUID, since a file might have a macro's name.
_APERTURE_FLUXES = "c05a9dcc-9ea6-5605-acf2-0268cfb99ff8"
_FIND_SOURCES = "b423c82f-9731-588b-87f4-e9e7b54c23ca"
_BLENDED = ("H-alpha", "[N II] 6583")


def _is_cube(value: object) -> bool:
    if not (isinstance(value, Array) and value.ndim == 3):
        return False
    return value.axes[0] is value.spectral and value.shape[0] >= FEWEST_CHANNELS


def _is_optical(value: Any) -> bool:
    return _is_cube(value) and vacuum_angstrom(value) is not None


def _is_radio(value: Any) -> bool:
    return _is_cube(value) and not _is_optical(value)


@next_step("Fit these lines", suits=_is_optical)
def fit_these_lines(
    cube: Array, band: Band | None = None, redshift: float | None = None
) -> "aflakpy.Pipeline":
    """Fit the lines in the band in every spaxel, for their flux, velocity and dispersion."""
    band = brightest_line(cube, band, 0).band
    if not (names := _lines_in(cube, band, redshift)):
        return fit_a_gaussian(cube, band)

    def steps(cube: Array, lines: str = names, redshift: float | None = None) -> dict[str, Array]:
        fit = fit_lines(cube, lines, redshift=find_redshift(cube, redshift).redshift)
        return {"velocity": fit.velocity, "flux": fit.flux, "dispersion": fit.dispersion}

    return aflakpy.pipeline(steps)


@next_step("Fit a Gaussian", suits=_is_radio)
def fit_a_gaussian(cube: Array, band: Band | None = None) -> "aflakpy.Pipeline":
    """Fit one Gaussian around the band in every spaxel, for its flux, centre and width."""
    band = brightest_line(cube, band, 0).band
    around, in_kms = widened(cube, band, 1.5, line_free(cube, band)), _in_velocity(cube, band)
    is_optical = _is_optical(cube)

    def steps(cube: Array, fitted: Band = around) -> dict[str, Array]:
        fit = fit_gaussians(in_kms(line := crop_band(cube, fitted)))
        flux = (fit_gaussians(line) if is_optical else fit).flux  # integrated over wavelength
        return {"velocity": fit.centre, "flux": flux, "dispersion": fit.sigma}

    return aflakpy.pipeline(steps)


@next_step("Masked moments", suits=_is_cube)
def masked_moments(cube: Array, band: Band | None = None) -> "aflakpy.Pipeline":
    """Map the integral, centroid and width of the emission in the band, leaving out the noise."""
    placed = brightest_line(cube, band, 0).band
    in_kms, axis, around = _in_velocity(cube, placed), axis_of(cube), widened(cube, placed, 4)
    is_optical = _is_optical(cube)

    def maps_of(line: Array, band: Band, min_snr: float) -> dict[str, Array]:
        mask = crop_band(signal_mask(line, min_snr=min_snr), band)
        maps = moments(in_kms(line := crop_band(line, band)), mask=in_kms(mask), min_snr=min_snr)
        flux = (moments(line, mask=mask) if is_optical else maps).moment0  # over wavelength
        return {"moment1": maps.moment1, "moment0": flux, "dispersion": maps.dispersion}

    def of_any_band(cube: Array, band: Band = placed, min_snr: float = 3.0) -> dict[str, Array]:
        return maps_of(cube, band, min_snr)

    # The continuum is fitted around this line, so these maps do not follow the band to another.
    def of_this_line(
        cube: Array, line: Band = placed, continuum: Band = around, min_snr: float = 3.0
    ) -> dict[str, Array]:
        is_beside = len(around.channels(axis)) - len(placed.channels(axis)) > 3
        fit = fit_continuum(crop_band(cube, continuum), exclude=line if is_beside else None)
        return maps_of(fit.residual, line, min_snr)

    is_clean = is_radio(axis) and not has_continuum(crop_band(cube, around), 5)
    return aflakpy.pipeline(of_any_band if is_clean else of_this_line)


@next_step("A cut", suits=_is_cube)
def cut(cube: Array, band: Band | None = None) -> "aflakpy.Pipeline":
    """Cut through the cube along the long axis of the emission. Drag the line's ends on a map."""
    band = brightest_line(cube, band, 0).band
    along, around = _long_axis(band_mean(cube, band).image.data), widened(cube, band, 1)

    def steps(
        cube: Array, path: Region = along, shown: Band = around, width: int = 3
    ) -> dict[str, Array]:
        return {"cut": position_velocity(crop_band(cube, shown), path, width=width)}

    return aflakpy.pipeline(steps)


@next_step("A table of fluxes", suits=_is_optical)
def table_of_fluxes(
    cube: Array, region: Region | None = None, redshift: float | None = None
) -> "aflakpy.Pipeline":
    """Measure every strong line in each shape that you draw on a map. Hold Shift for one more."""
    measure, drawn = aflakpy.load(_APERTURE_FLUXES), region or Region()

    def steps(cube: Array, region: Region = drawn, redshift: float | None = None) -> dict[str, Any]:
        return {"fluxes": measure(cube=cube, regions=region, redshift=redshift)["table"]}

    return aflakpy.pipeline(steps)


@next_step("A catalogue", suits=_is_radio)
def catalogue_of_sources(cube: Array) -> "aflakpy.Pipeline":
    """Find the sources in the whole cube, and list their places, fluxes and line widths."""
    find = aflakpy.load(_FIND_SOURCES)

    def steps(cube: Array) -> dict[str, Any]:
        return {"catalogue": find(cube=cube)["catalogue"]}

    return aflakpy.pipeline(steps)


def _lines_in(cube: Array, band: Band, redshift: float | None = None) -> str:
    """Return the lines to fit there, as a user would name them."""
    names = lines_under(cube, band, redshift)
    if set(names) & set(_BLENDED):
        names = list(dict.fromkeys([*names, *_BLENDED]))
    return ", ".join(name.replace(" 6583", "").replace(" 5007", "") for name in names)


def _in_velocity(cube: Array, band: Band) -> Any:
    """Return a step that puts the axis in km/s: about the band's line, or else its middle."""
    axis = axis_of(cube)
    if axis.unit == u.km / u.s or not axis.unit.bases:
        return lambda data: data
    if axis.usual_unit == u.km / u.s:
        return convert_axis
    if names := _lines_in(cube, band) if _is_optical(cube) else "":
        redshift = find_redshift(cube).redshift
        return partial(convert_axis, rest=names.partition(", ")[0], redshift=redshift)
    middle = np.mean(axis.edges(band.channels(axis)))
    return partial(convert_axis, rest=f"{middle:.9g} {axis.unit}")


def _long_axis(image: Floats) -> Region:
    """Return a line through the bright part of a map, along the way that it is longest."""
    from scipy.ndimage import gaussian_filter

    last = np.array(image.shape[::-1]) - 1
    level = np.nanmedian(image) if np.isfinite(image).any() else 0
    smooth = gaussian_filter(np.nan_to_num(image - level), max(image.shape) / 60)
    noise = MAD_TO_SIGMA * np.median(np.abs(smooth[np.isfinite(image)])) if smooth.any() else 0
    least = np.clip(4 * noise, 0.2 * smooth.max(), 0.6 * smooth.max())
    y, x = np.nonzero(smooth > max(least, 0))
    if len(x) < 3:
        return Region()  # which is the middle row
    centre = np.average([x, y], axis=1, weights=smooth[y, x])
    spreads, directions = np.linalg.eigh(np.cov([x, y], aweights=smooth[y, x], ddof=0))
    reach = directions[:, 1] * max(3 * np.sqrt(spreads[1]), last.min() / 6, 1)

    def end(step: Floats) -> Floats:
        room = np.where(step > 0, last - centre, centre) / np.maximum(np.abs(step), 1e-9)
        return np.asarray(centre + step * min(1, *room))

    return Region((Shape("line", tuple(np.r_[end(-reach), end(reach)].round(2).tolist())),))
