"""The beam of a radio telescope, and the units of brightness that depend on it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from astropy.units import Quantity
from numpy.typing import ArrayLike, NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Beam,
    Floats,
    Images,
    Sky,
    Step,
    Unit,
    blocks,
    brightness,
    node,
    parse_unit,
    warn,
)
from aflakpy_nodes.astro.spectra.channels import with_axis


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


@node("astro.smooth_to_beam", version=3)
def smooth_to_beam(
    data: Images,
    major: Quantity | None = None,
    minor: Quantity | None = None,
    angle: Annotated[float, Unit("deg")] = 0.0,
    like: Array | None = None,
) -> Annotated[Array, AxesOf("data")]:
    """Smooth every channel from its own beam to a larger one.

    Values per beam are scaled to the new beam, so a point source keeps its peak and its total.
    Blanks stay as they are, and edges keep their brightness. Data with no beam count as a model of
    the sky, and keep their unit.

    Parameters
    ----------
    data
        An image or a cube.
    major, minor
        The new full widths at half maximum. With no minor, the beam is round. With neither, it is
        the smallest that holds every channel's.
    angle
        Of the major axis, in degrees from north through east.
    like
        Other data, whose beams that smallest one must hold too.

    Returns
    -------
    result
        The smoothed data.
    """
    if data.sky is None:
        raise AflakError("The header gives no sky coordinates.")
    basis = brightness.basis(data.unit)
    if data.beam is None and (basis == "beam" or (major is None and like is None)):
        raise AflakError('The header gives no beam. Supply it with "Set beam".')
    if data.beam is None and basis != "pixel":
        warn('The header gives no beam, so the data count as a model. If not, use "Set beam".')
    own = [Beam(*row) for row in data.beams] or [Beam(0, 0)]
    target = _common_beam(data, like) if major is None else _beam(major, minor, angle)
    kernels = np.array([target.covariance(data.sky) - beam.covariance(data.sky) for beam in own])
    if np.linalg.eigvalsh(kernels).min() < -1e-5 * np.trace(target.covariance(data.sky)):
        least = Beam.common(data.beams).describe()
        raise AflakError(f"The new beam must hold the old one. The smallest that does is {least}.")
    ratios = (target.area / (beam.area or target.area) for beam in own)
    gains = np.array([brightness.gain(data.unit, beam=ratio) for ratio in ratios])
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
        count = 1 / float(np.sum(weights() ** 2))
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


@node("astro.convert_brightness", version=2)
def convert_brightness(
    data: Array,
    *,
    to: Literal["K", "Jy/beam", "mJy/beam", "Jy/pixel", "Jy/arcsec2", "MJy/sr"] = "K",
    frequency: Quantity | None = None,
) -> Annotated[Array, AxesOf("data")]:
    """Convert between brightness temperature and flux per beam, pixel or solid angle.

    Temperatures are Rayleigh-Jeans. Each channel has its own frequency and beam. A map integrated
    along the spectrum is converted too: Jy/beam km/s becomes K km/s, and so does Jy/beam Hz, given
    a rest frequency.

    Parameters
    ----------
    data
        A spectrum, an image or a cube.
    to
        The unit wanted.
    frequency
        For a map. By default, the middle of the band that it was made from.

    Returns
    -------
    result
        The data in that unit.
    """
    if brightness.basis(data.unit) is None:
        raise AflakError(
            f'"{data.unit}" is not a brightness. If the header is wrong, use "Set unit".'
        )
    unit = parse_unit(to) * _integrated_over(data)
    converted = brightness.converted(data, unit, frequency)
    return converted if data.unit.is_equivalent(unit) else converted.labelled("")


def turned(data: Array, sky: Sky | None) -> Array:
    """Return the data with their beams' angles counted from the north of another frame."""
    if data.beam is None or data.sky is None or sky is None:
        return data
    turn = data.sky.turn_onto(sky, (data.shape[-1] - 1) / 2, (data.shape[-2] - 1) / 2)
    if not turn:
        return data

    def angle(degrees: Any) -> Any:
        return (degrees + turn + 90) % 180 - 90

    data = replace(data, beam=replace(data.beam, angle=angle(data.beam.angle)))
    if data.spectral is None or (beams := data.spectral.beams) is None:
        return data
    return with_axis(data, replace(data.spectral, beams=np.c_[beams[:, :2], angle(beams[:, 2])]))


def _integrated_over(data: Array) -> u.UnitBase:
    """Return the unit of the interval that the values are multiplied by, if they are."""
    pairs = zip(data.unit.bases, data.unit.powers, strict=True)
    parts = (base**power for base, power in pairs if base.is_equivalent((u.m, u.s, u.Hz)))
    interval = math.prod(parts, start=u.one)
    if interval.is_equivalent(u.Hz) and (band := data.lost_axis) and band.rest_frequency:
        return u.km / u.s
    return interval if interval.is_equivalent((u.km / u.s, u.Hz, u.m)) else u.one


def _common_beam(data: Array, like: Array | None) -> Beam:
    if like is None:
        return Beam.common(data.beams)
    if like.beam is None:
        raise AflakError('"like" has no beam. Supply it with "Set beam".')
    return Beam.common(np.concatenate([data.beams, turned(like, data.sky).beams]))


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
