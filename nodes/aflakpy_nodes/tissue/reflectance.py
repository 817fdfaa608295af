"""From a camera's channels to reflectance and colour (Aloupogianni and others)."""

from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    COLOUR_AXIS,
    AflakError,
    Array,
    Axes,
    AxesOf,
    Axis,
    LinearAxis,
    Range,
    Seed,
    Spectra,
    SpectralAxis,
    Unit,
    collapse,
    node,
    pixelwise,
)

Channels = Annotated[Array, Axes(3)]
Columns = Annotated[Array, Axes(2, spectral=True)]  # a spectrum in each
Noise = Annotated[float, Range(min=0)]

WAVELENGTHS = np.arange(400.0, 701, 5)
_CAMERAS = {
    "multispectral": (np.linspace(420, 680, 7), 10.0),
    "rgb": (np.array([600.0, 540, 460]), 35.0),
}
# The CIE 1931 observer as fitted by Wyman, Sloan and Shirley: height, peak, and width on each side.
_OBSERVER = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)
_XYZ_TO_SRGB = np.array(
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]]
)
_DAYLIGHT_NM = 1.4388e7 / 6504  # the second radiation constant over the temperature


@node("tissue.camera", version=1, title="Simulated camera")
def camera(*, kind: Literal["multispectral", "rgb"] = "multispectral") -> Columns:
    """Give the sensitivities of a camera with Gaussian channels, light included.

    Parameters
    ----------
    kind
        Seven narrow bands from 420 to 680 nm, or three wide ones.

    Returns
    -------
    result
        [wavelength, channel], from 400 to 700 nm. A perfect white gives 1 in each channel.
    """
    centres, sigma = _CAMERAS[kind]
    curves = np.exp(-0.5 * ((WAVELENGTHS[:, None] - centres) / sigma) ** 2)
    return Array.of(
        curves / curves.sum(axis=0),
        axes=(SpectralAxis.from_centres(WAVELENGTHS, u.nm, "WAVE"), LinearAxis("Channel")),
    )


@node("tissue.photograph", version=1)
def photograph(
    reflectance: Spectra,
    camera: Columns,
    *,
    noise: Noise = 0.0,
    seed: Seed = 0,
) -> Annotated[Array, AxesOf("reflectance", drop_first=1, add_first=1)]:
    """Simulate what a camera records.

    Parameters
    ----------
    reflectance
        Spectra that cover the camera's wavelengths.
    camera
        Its sensitivities, as [wavelength, channel].
    noise
        The standard deviation of the noise to add.
    seed
        For the noise.

    Returns
    -------
    result
        With channels in place of wavelengths.
    """
    clean = _mixed(
        reflectance,
        _sensitivities(camera) @ resampler(reflectance, nanometres(camera)),
        LinearAxis("Channel"),
    )
    return clean.derive(
        clean.data + np.random.default_rng(seed).normal(0, noise, clean.shape).astype(clean.dtype)
    )


@node("tissue.grey_world", version=1, title="Grey-world balance")
def grey_world(image: Channels, chart: Channels | None = None) -> Annotated[Array, AxesOf("image")]:
    """Scale the channels so that a scene is grey on average.

    The assumption is that of Buchsbaum (1980).

    Parameters
    ----------
    image
        [channel, y, x].
    chart
        A picture of a colour chart in the same light, to take the average from instead.

    Returns
    -------
    result
        The balanced image.
    """
    means = collapse(chart or image, (1, 2), mean=True).data
    if len(means) != image.shape[0] or not (means > 0).all():
        raise AflakError("Each of the image's channels needs a positive mean to be balanced by.")
    return pixelwise(
        np.multiply, image, Array.of(means.mean() / means), variance=lambda x, v: v[0] * x[1] ** 2
    )


@node("tissue.denoise", version=1, title="Denoise channels")
def denoise(
    image: Channels,
    *,
    noise: Noise = 0.01,
    window: Annotated[int, Range(1, 99), Unit("pixels")] = 5,
) -> Annotated[Array, AxesOf("image")]:
    """Pull each pixel towards its neighbours' mean, the more where they differ only by noise.

    This is the posterior mean for a Gaussian prior with the window's mean and variance.

    Parameters
    ----------
    image
        [channel, y, x].
    noise
        Its standard deviation.
    window
        The side of the neighbourhood, in pixels.

    Returns
    -------
    result
        The smoother image, with its edges kept.
    """
    from scipy.ndimage import uniform_filter

    def plane(values: NDArray[Any]) -> NDArray[Any]:
        known = np.nan_to_num(values).astype(np.float64)
        count, total, squares = (
            uniform_filter(v, window) for v in (1.0 * (values == values), known, known**2)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = total / count
            trust = np.nan_to_num(
                1 - noise**2 / np.maximum(squares / count - mean**2, noise**2), nan=1
            )
        return np.asarray(mean + trust * (values - mean))

    return image.computed(
        lambda index: [plane(values)[index[1:]] for values in image.read(index[:1])]
    )


@node("tissue.wiener", version=1, title="Estimate reflectance")
def wiener(
    image: Array, camera: Columns, examples: Columns, *, noise: Noise = 0.003
) -> Annotated[Array, AxesOf("image", drop_first=1, add_first=1, spectral=True)]:
    """Estimate a spectrum from each pixel's channels, as M H' (H M H' + K)^-1 g.

    This is the Wiener estimate, as Aloupogianni et al. use it.

    Parameters
    ----------
    image
        With the channels first.
    camera
        H: its sensitivities, as [wavelength, channel].
    examples
        Measured spectra of similar things, one in each column. M is their autocorrelation.
    noise
        The standard deviation of each channel, whose square is on the diagonal of K.

    Returns
    -------
    result
        The reflectance at the camera's wavelengths.
    """
    system = _sensitivities(camera)
    spectra = resampler(examples, nanometres(camera)) @ examples.data
    if image.shape[:1] != (len(system),):
        raise AflakError(
            f"The camera has {len(system)} channels, but the image has shape {image.shape}."
        )
    if not np.isfinite(spectra).all():
        raise AflakError("The example spectra have blanks.")
    smoothing = spectra @ spectra.T / spectra.shape[1]
    inverse = np.linalg.pinv(
        system @ smoothing @ system.T + noise**2 * np.eye(len(system)), hermitian=True
    )
    return _mixed(image, smoothing @ system.T @ inverse, camera.axes[0]).labelled("Reflectance")


@node("tissue.srgb", version=2, title="Render in sRGB")
def srgb(
    reflectance: Spectra,
) -> Annotated[Array, AxesOf("reflectance", drop_first=1, add_first=1)]:
    """Give the colour of a reflectance in daylight, taken as a black body at 6504 K.

    The observer is the fit of Wyman et al. (2013) to that of CIE 1931.

    Parameters
    ----------
    reflectance
        Spectra that cover 400 to 700 nm.

    Returns
    -------
    result
        Red, green and blue, from 0 to 1.
    """
    x = WAVELENGTHS
    observer = [
        sum(
            h * np.exp(-0.5 * ((x - peak) / np.where(x < peak, *widths)) ** 2)
            for h, peak, *widths in lobes
        )
        for lobes in _OBSERVER
    ]
    weights = _XYZ_TO_SRGB @ observer / (x**5 * np.expm1(_DAYLIGHT_NM / x))
    linear = _mixed(
        _as_fraction(reflectance),
        weights / weights.sum(axis=1, keepdims=True) @ resampler(reflectance, x),
        COLOUR_AXIS,
    )
    level = np.clip(linear.data, 0, 1)
    return linear.derive(
        np.where(level < 0.0031308, 12.92 * level, 1.055 * level ** (1 / 2.4) - 0.055)
    ).labelled("sRGB")


@node("tissue.picture", version=1, title="Picture of channels")
def picture(image: Channels) -> Annotated[Array, AxesOf("image", drop_first=1, add_first=1)]:
    """Show an image of any channels in colour, to draw on. For true colour, see Render in sRGB.

    Parameters
    ----------
    image
        Red, green and blue, or channels from short to long wavelengths.

    Returns
    -------
    result
        The last, middle and first third of the channels as red, green and blue, from 0 to 1.
    """
    count = image.shape[0]
    thirds = [
        image[n * count // 3 : max((n + 1) * count // 3, n * count // 3 + 1)] for n in range(3)
    ]
    values = np.array([collapse(third, (0,), mean=True).data for third in thirds], image.dtype)
    values = values if image.axes[0] == COLOUR_AXIS else values[::-1]
    white = image.card("WHITE")
    top = float(white or np.nanmax(values, initial=0) or 1)
    levels = np.clip(values / top, 0, 1) ** (1 if white else 1 / 2.2)
    return image.derive(
        levels, axes=(COLOUR_AXIS, *image.axes[1:]), unit=u.dimensionless_unscaled
    ).labelled("Colour")


@node("tissue.nrmse", version=2, title="NRMSE")
def nrmse(estimate: Spectra, truth: Spectra) -> float:
    """Measure the error of estimated spectra.

    Parameters
    ----------
    estimate, truth
        The same number of spectra. The truth is resampled to the estimate's wavelengths.

    Returns
    -------
    result
        The mean, over the spectra, of the RMS error divided by the truth's RMS.
    """
    if estimate.shape[1:] != truth.shape[1:]:
        raise AflakError(f"Spectra of shapes {estimate.shape} and {truth.shape} do not pair up.")
    estimate, truth = _as_fraction(estimate), _as_fraction(truth)
    true = _mixed(truth, resampler(truth, nanometres(estimate)), estimate.axes[0]).data
    return float(
        np.nanmean(np.linalg.norm(estimate.data - true, axis=0) / np.linalg.norm(true, axis=0))
    )


def _sensitivities(camera: Array) -> NDArray[Any]:
    if not np.isfinite(camera.data).all():
        raise AflakError("The camera's sensitivities have blanks. Fill them first.")
    return camera.data.T


def _as_fraction(reflectance: Array) -> Array:
    """Spectrometers often give per cent."""
    return reflectance.to(u.one) if reflectance.unit.is_equivalent(u.one) else reflectance


def nanometres(array: Array) -> NDArray[np.float64]:
    assert array.spectral is not None
    return np.asarray(array.spectral.convert(array.spectral.centres, array.spectral.unit, u.nm))


def resampler(array: Array, wanted: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the matrix that interpolates the array's first axis to `wanted`."""
    own = nanometres(array)
    if own.min() > wanted.min() + 1e-6 or own.max() < wanted.max() - 1e-6:
        raise AflakError(
            f"The spectra cover {own.min():g} to {own.max():g} nm, "
            f"but {wanted.min():g} to {wanted.max():g} nm are needed."
        )
    order = np.argsort(own)
    places = np.interp(wanted, own[order], order)
    return np.asarray(np.maximum(0, 1 - np.abs(places[:, None] - np.arange(len(own)))))


def _mixed(array: Array, matrix: NDArray[Any], axis: Axis) -> Array:
    """Multiply along the first axis, reading only the channels that count."""
    used = np.flatnonzero(matrix.any(axis=0))
    span = slice(used[0], used[-1] + 1) if len(used) else slice(None)
    return array.computed(
        lambda index: np.tensordot(matrix[index[0], span], array.read((span, *index[1:])), 1),
        shape=(len(matrix), *array.shape[1:]),
        axes=(axis, *array.axes[1:]),
    )
