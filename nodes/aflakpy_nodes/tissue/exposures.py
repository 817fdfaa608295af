"""A multispectral image from colour photographs, each under one narrow light."""

from typing import Annotated, Any, NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, Array, Axes, LinearAxis, Range, SpectralAxis, Unit, node, warn
from aflakpy_nodes.tissue.reflectance import WAVELENGTHS, Columns, camera, nanometres, resampler

Exposures = Annotated[Array, Axes(3, most=4)]


class Multispectral(NamedTuple):
    image: Annotated[Array, Axes(3, spectral=False)]
    camera: Columns


@node("tissue.from_exposures", version=1, title="Image from exposures")
def from_exposures(
    exposures: Exposures,
    white: Exposures | None = None,
    dark: Array | None = None,
    lights: Columns | None = None,
    sensor: Columns | None = None,
    *,
    peaks: str = "",
    width: Annotated[float, Range(5, 200), Unit("nm")] = 25.0,
    overlap: Annotated[float, Range(0.01, 1)] = 0.6,
) -> Multispectral:
    """Keep, of each exposure, the colours that its light falls in. Values must be linear.

    A light between two colours gives two channels: Aloupogianni et al. get nine from seven lights.

    Parameters
    ----------
    exposures
        [light, colour, y, x], as Read image gives a folder, or [light, y, x] from a grey camera.
    white
        The same exposures of a white standard, to divide by.
    dark
        One exposure with no light, or one for each, to subtract.
    lights
        Their measured spectra, as [wavelength, light], in place of the peaks.
    sensor
        The measured sensitivities of red, green and blue, in place of Simulated camera's.
    peaks
        The wavelength of each light in nm, such as "420, 460, 500, 540, 570, 630, 680".
    width
        The full width of those at half their height, in nm.
    overlap
        A colour is kept if it takes in this share of what the light's best colour does.

    Returns
    -------
    image
        [channel, y, x], from short to long wavelengths. With a white standard, it is reflectance.
    camera
        Its channels' sensitivities, for Estimate reflectance. A perfect white gives 1 in each.
    """
    is_colour = exposures.ndim == 4
    if is_colour and exposures.shape[1] != 3:
        raise AflakError(f"Exposures of shape {exposures.shape} are not [light, colour, y, x].")
    if white and white.shape != exposures.shape:
        raise AflakError(f"The white has shape {white.shape}, and the exposures {exposures.shape}.")
    if dark and dark.shape not in (exposures.shape, exposures.shape[1:]):
        raise AflakError(f"The dark has shape {dark.shape}, and the exposures {exposures.shape}.")
    grid = nanometres(lights) if lights else WAVELENGTHS
    spectra = lights.data if lights else _gaussians(peaks, width)
    if spectra.shape[1] != exposures.shape[0]:
        raise AflakError(f"There are {exposures.shape[0]} exposures of {spectra.shape[1]} lights.")
    curves = np.ones((len(grid), 1))
    if sensor or is_colour:
        sensor = sensor or camera(kind="rgb")
        own = nanometres(sensor)
        is_covered = (grid >= own.min()) & (grid <= own.max())
        curves = np.zeros((len(grid), sensor.shape[1]))
        curves[is_covered] = (
            resampler(sensor, grid.clip(own.min(), own.max()))[is_covered] @ sensor.data
        )
    if curves.shape[1] != (3 if is_colour else 1):
        raise AflakError("The sensor needs a curve for each colour of the exposures.")
    systems = spectra[:, :, None] * curves[:, None]  # [wavelength, light, colour]
    taken = systems.sum(axis=0)
    if not (taken.max(axis=1) > 0).all():
        raise AflakError("A curve has blanks, or the sensor cannot see one of the lights.")
    kept = np.argwhere(taken >= overlap * taken.max(axis=1, keepdims=True))
    system = (systems / np.where(taken > 0, taken, 1))[:, kept[:, 0], kept[:, 1]]
    order = np.argsort(grid @ system, kind="stable")
    picks = [tuple(map(int, pair[: 1 + is_colour])) for pair in kept[order]]

    def lit(frames: Array, pick: tuple[int, ...]) -> NDArray[Any]:
        offset = dark.to(exposures.unit).read(pick[exposures.ndim - dark.ndim :]) if dark else 0
        return frames.to(exposures.unit).read(pick) - offset

    planes = np.array([lit(exposures, pick) for pick in picks], exposures.dtype)
    if white:
        for plane, pick in zip(planes, picks, strict=True):
            standard = lit(white, pick)
            plane /= np.where(standard > 0, standard, np.nan)
    else:
        warn("With no white standard, the channels are counts, and give no true reflectance.")
    axis = SpectralAxis.from_centres(grid, u.nm, "WAVE")
    image = exposures.derive(
        planes,
        axes=(LinearAxis("Channel"), *exposures.axes[-2:]),
        unit=u.dimensionless_unscaled if white else None,
    ).labelled("Reflectance" if white else "Counts")
    system = system[:, order].astype(exposures.dtype)
    return Multispectral(image, Array.of(system, axes=(axis, LinearAxis("Channel"))))


def _gaussians(peaks: str, width: float) -> NDArray[np.float64]:
    try:
        centres = np.array(peaks.replace("nm", " ").replace(",", " ").split(), float)
    except ValueError:
        centres = np.array([])
    if not len(centres) or not ((centres >= WAVELENGTHS[0]) & (centres <= WAVELENGTHS[-1])).all():
        raise AflakError(
            'Set "peaks" to the wavelength of each light, from 400 to 700 nm, or link "lights".'
        )
    return np.asarray(0.5 ** (2 * (WAVELENGTHS[:, None] - centres) / width) ** 2)
