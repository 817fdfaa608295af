"""The beam of a radio telescope, and the units of brightness that depend on it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from astropy.constants import c, k_B
from astropy.units import Quantity
from numpy.typing import ArrayLike, NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Beam,
    Floats,
    Images,
    Step,
    Unit,
    blocks,
    node,
    parse_unit,
    pixelwise,
    warn,
)
from aflakpy_nodes.astro.spectra.channels import with_axis

_NO_BEAM = 'The header gives no beam. Supply it with "Set beam".'
_STERADIANS = float((u.deg**2).to(u.sr))


@node("astro.set_beam", version=1)
def set_beam(
    data: Array,
    major: Quantity,
    minor: Quantity | None = None,
    angle: Annotated[float, Unit("deg")] = 0.0,
) -> Annotated[Array, AxesOf("data")]:
    """Say what the beam is, where the header is wrong or silent. No pixel changes.

    Parameters
    ----------
    data
        An image or a cube.
    major, minor
        Full widths at half maximum, such as 1.5 arcsec. With no minor, the beam is round.
    angle
        Of the major axis, in degrees from north through east.

    Returns
    -------
    result
        The same pixels.
    """
    return _with_beam(data, _beam(major, minor, angle))


@node("astro.smooth_to_beam", version=2)
def smooth_to_beam(
    data: Images,
    major: Quantity | None = None,
    minor: Quantity | None = None,
    angle: Annotated[float, Unit("deg")] = 0.0,
) -> Annotated[Array, AxesOf("data")]:
    """Smooth every channel from its own beam to a larger one.

    Values per beam are scaled to the new beam, so a point source keeps its peak and its total.
    Blanks stay as they are, and edges keep their brightness.

    Parameters
    ----------
    data
        An image or a cube.
    major, minor
        The new full widths at half maximum. With no minor, the beam is round. With neither, it is
        the smallest round one that holds every channel's.
    angle
        Of the major axis, in degrees from north through east.

    Returns
    -------
    result
        The smoothed data.
    """
    if data.beam is None or data.sky is None:
        raise AflakError(_NO_BEAM if data.sky else "The header gives no sky coordinates.")
    per_channel = data.spectral.beams if data.spectral else None
    own = [data.beam] if per_channel is None else [Beam(*row) for row in per_channel]
    widest = max(beam.major for beam in own)
    target = Beam(widest, widest) if major is None else _beam(major, minor, angle)
    kernels = np.array([target.covariance(data.sky) - beam.covariance(data.sky) for beam in own])
    if np.linalg.eigvalsh(kernels).min() < -1e-5 * np.trace(target.covariance(data.sky)):
        raise AflakError(
            f"The new beam must hold the old one, which is up to {widest * 3600:.6g} arcsec long."
        )
    is_per_beam = dict(zip(data.unit.bases, data.unit.powers, strict=True)).get(u.beam) == -1
    gains = np.array([target.area / beam.area if is_per_beam else 1.0 for beam in own])
    gains = gains[:, None, None]

    @cache
    def step_for(number: int | None) -> tuple[Step, Callable[[], Floats]]:
        """Return the step of one channel's kernel or of the typical one, and its weights."""
        kernel = np.median(kernels, axis=0) if number is None else kernels[number]
        weights = cache(partial(_impulse_response, kernel, data.shape[-2:]))
        return data.noise.convolved(data.shape, (data.ndim - 2, data.ndim - 1), weights), weights

    def variance_factor(number: int, covered: Floats) -> Floats:
        """Beside a blank or an edge, fewer pixels are averaged."""
        step, weights = step_for(number)
        count = 1 / np.sum(weights() ** 2)
        thinning = step.thinning(count, count * covered)
        return np.asarray(step.inflation() * thinning / (count * covered))

    def smoothed(variance: bool) -> ArrayLike:
        def work(block: blocks.Block) -> Any:
            channels = block.index[-3] if len(own) > 1 else slice(None)
            read = data.read_variance if variance else data.read
            found, covered = _convolved(read(block.index), kernels[channels])
            if variance and len(own) == 1:
                found *= variance_factor(0, covered)
            elif variance:
                for place, number in enumerate(range(len(own))[channels]):
                    found[..., place, :, :] *= variance_factor(number, covered[..., place, :, :])
            found *= gains[channels] ** (2 if variance else 1)
            return found.reshape([part.stop - part.start for part in block.index])

        dtype = np.float64 if variance else data.dtype
        return blocks.assemble(work, blocks.planes(data.shape), data.shape, dtype)

    known = partial(smoothed, True) if data.has_variance else None
    result = data.derive(smoothed(False), variance=known, noise=step_for(None)[0].noise)
    return _with_beam(result, target)


@node("astro.convert_brightness", version=1)
def convert_brightness(
    data: Array,
    *,
    to: Literal["K", "Jy/beam", "mJy/beam", "Jy/pixel", "Jy/arcsec2", "MJy/sr"] = "K",
    frequency: Quantity | None = None,
) -> Annotated[Array, AxesOf("data")]:
    """Convert between brightness temperature and flux per beam, pixel or solid angle.

    Temperatures are Rayleigh-Jeans. Each channel has its own frequency and beam. A map integrated
    over velocity, such as one in Jy/beam km/s, is converted too.

    Parameters
    ----------
    data
        A spectrum, an image or a cube.
    to
        The unit wanted.
    frequency
        For data that have none, such as a moment map.

    Returns
    -------
    result
        The data in that unit.
    """
    speed = [
        (base, power)
        for base, power in zip(data.unit.bases, data.unit.powers, strict=True)
        if base.is_equivalent((u.m, u.s))
    ]
    extra = u.CompositeUnit(1, *zip(*speed, strict=True)) if speed else u.dimensionless_unscaled
    extra = extra if extra.is_equivalent(u.km / u.s) else u.dimensionless_unscaled
    source, target = data.unit / extra, parse_unit(to)
    if source.is_equivalent(target):
        return data.to(target * extra)
    ratio = _jansky_per_steradian(source, data, frequency) / _jansky_per_steradian(
        target, data, frequency
    )
    factor = (
        Array.of(ratio, axes=(data.spectral,))
        if np.ndim(ratio) and data.spectral
        else Array.of(ratio)
    )
    converted = pixelwise(
        np.multiply, data, factor, variance=lambda x, v: v[0] * x[1] ** 2, unit=target * extra
    )
    return converted.labelled("")


def beam_areas(data: Array) -> Floats:
    """Return the beam's area in square degrees: one for each channel, if they differ."""
    if data.beam is None:
        raise AflakError(_NO_BEAM)
    beams = data.spectral.beams if data.spectral else None
    return np.array(data.beam.area if beams is None else [Beam(*row).area for row in beams])


def _jansky_per_steradian(unit: u.UnitBase, data: Array, frequency: Quantity | None) -> Any:
    if unit.is_equivalent(u.Jy / u.sr):
        return unit.to(u.Jy / u.sr)
    if unit.is_equivalent(u.Jy / u.beam):
        return unit.to(u.Jy / u.beam) / (beam_areas(data) * _STERADIANS)
    if unit.is_equivalent(u.Jy / u.pix):
        if data.sky is None:
            raise AflakError("The header gives no size for a pixel.")
        return unit.to(u.Jy / u.pix) / (data.sky.pixel_area * _STERADIANS)
    if unit.is_equivalent(u.K):
        return (2 * k_B * unit * u.Hz**2 / c**2).to_value(u.Jy) * _hertz(data, frequency) ** 2
    raise AflakError(f'"{data.unit}" is not a brightness. If the header is wrong, use "Set unit".')


def _hertz(data: Array, frequency: Quantity | None) -> Any:
    if frequency is not None:
        if not frequency.unit.is_equivalent((u.Hz, u.m)):
            raise AflakError(f'"frequency" cannot be in "{frequency.unit}".')
        return frequency.to_value(u.Hz, u.spectral())
    if axis := data.spectral:
        return axis.convert(axis.centres, axis.unit, u.Hz)
    for key in ("FREQ", "RESTFRQ", "RESTFREQ"):
        if isinstance(hertz := data.card(key), int | float) and hertz > 1e5:
            if key != "FREQ":
                warn(f'The rest frequency, {hertz / 1e9:.7g} GHz, is used for "frequency".')
            return hertz
    raise AflakError('These data have no frequency. Set "frequency".')


def _beam(major: Quantity, minor: Quantity | None, angle: float) -> Beam:
    sizes = major, major if minor is None else minor
    if not all(size.unit.is_equivalent(u.deg) and size.value > 0 for size in sizes):
        raise AflakError("A beam's sizes are positive angles, such as 1.5 arcsec.")
    if sizes[1] > sizes[0]:
        raise AflakError("A beam's minor axis cannot be longer than its major.")
    return Beam(float(sizes[0].to_value(u.deg)), float(sizes[1].to_value(u.deg)), angle)


def _with_beam(data: Array, beam: Beam) -> Array:
    data = with_axis(data, replace(data.spectral, beams=None)) if data.spectral else data
    return replace(data, beam=beam)


def _impulse_response(kernel: Floats, shape: tuple[int, ...]) -> Floats:
    reaches = [min(n - 1, 3 + int(5 * np.sqrt(max(0, kernel.max())))) for n in shape]
    impulse = np.pad([[1.0]], [(reach, reach) for reach in reaches])
    mean, covered = _convolved(impulse, kernel[None])
    return np.asarray((mean * covered)[0] / np.sum(mean * covered))


def _convolved(images: NDArray[Any], kernels: Floats) -> tuple[Floats, Floats]:
    """Return the weighted mean of the valid pixels, and the share of the weight that they have.

    It multiplies by the Gaussian's transform, which is exact even for one narrower than a pixel.
    """
    from scipy import fft

    height, width = images.shape[-2:]
    reach = 5 * np.sqrt(max(0, kernels.max()))
    shape = [fft.next_fast_len(n + int(min(reach, 2 * n)) + 1, real=True) for n in (height, width)]
    y, x = fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])
    xx, xy, _, yy = kernels.reshape(-1, 4).T[..., None, None]
    transfer = np.exp(-2 * np.pi**2 * (xx * x**2 + 2 * xy * x * y + yy * y**2))
    valid = images == images
    total, weight = (
        fft.irfft2(fft.rfft2(part.astype(np.float64), shape) * transfer, shape)[
            ..., :height, :width
        ]
        for part in (np.where(valid, images, 0), valid)
    )
    return total / np.where(valid, weight, np.nan), weight
