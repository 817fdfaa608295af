"""Stretches. They are for looking at, so their results have no unit and no errors."""

import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Any, Self

import astropy.units as u
import numpy as np

from aflakpy import (
    COLOUR_AXIS,
    AflakError,
    Array,
    AxesOf,
    Images,
    Range,
    Unit,
    node,
    pixelwise,
    scene,
    value_type,
)

Percent = Annotated[float, Range(0, 100)]

_NONE = u.dimensionless_unscaled
_MOST_SAMPLES = 4_000_000


@value_type("colour.ToneCurve")
@dataclass(frozen=True)
class ToneCurve:
    """`0:0, 0.25:0.5, 1:1` is points of input:output, joined smoothly and without overshoot."""

    points: tuple[tuple[float, float], ...] = ((0.0, 0.0), (1.0, 1.0))

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            pairs = (part.split(":") for part in text.split(","))
            points = tuple(sorted((float(x), float(y)) for x, y in pairs))
        except ValueError:
            points = ()
        is_ordered = all(a[0] < b[0] for a, b in itertools.pairwise(points))
        if len(points) < 2 or not is_ordered or not np.isfinite(points).all():
            raise AflakError(
                f'"{text[:80]}" is not a tone curve. Write two or more points with different '
                "inputs, such as 0:0, 0.25:0.5, 1:1."
            )
        return cls(points)

    def __str__(self) -> str:
        return ", ".join(
            ":".join(repr(n).removesuffix(".0") for n in point) for point in self.points
        )

    def __call__(self, values: Any) -> Any:
        from scipy.interpolate import PchipInterpolator

        x, y = np.transpose(self.points)
        return PchipInterpolator(x, y)(np.clip(values, x[0], x[-1]))

    def scene(self, view: scene.View) -> scene.Scene:
        x, y = np.transpose(self.points)
        fine = np.linspace(x[0], x[-1], 256)
        layers = scene.Curve(fine, self(fine)), scene.Points(x, y)
        return scene.Scene(layers, scene.SceneAxis("Input"), scene.SceneAxis("Output"))


_UNCHANGED = ToneCurve()


@node("colour.normalise", version=1)
def normalise(
    image: Images,
    *,
    black: Annotated[Percent, Unit("%")] = 0.5,
    white: Annotated[Percent, Unit("%")] = 99.8,
    each_colour: bool = False,
) -> Annotated[Array, AxesOf("image")]:
    """Scale linearly, so that one percentile becomes 0 and another 1. Nothing is clipped.

    Of more than four million pixels, an even sample gives the percentiles.

    Parameters
    ----------
    image
        An image or a colour picture.
    black, white
        The percentiles.
    each_colour
        Whether each colour has limits of its own, which balances them.

    Returns
    -------
    result
        The scaled data.
    """

    def limits(part: Array) -> Any:
        step = math.ceil((math.prod(part.shape) / _MOST_SAMPLES) ** 0.5)
        values = part.read(
            (*(slice(None) for _ in part.shape[:-2]), *[slice(None, None, step)] * 2)
        )
        values = values[values == values].astype(np.float64)
        low, high = np.percentile(values, (black, white)) if len(values) else (0, 1)
        return low, high - low or 1.0

    found = (
        [limits(image[n]) for n in range(3)] if each_colour and _is_colour(image) else limits(image)
    )
    low, span = map(Array.of, np.transpose(found))
    return pixelwise(lambda x, low, span: (x - low) / span, image, low, span, unit=_NONE).labelled(
        ""
    )


@node("colour.asinh_stretch", version=2)
def asinh_stretch(
    image: Images, *, softening: Annotated[float, Range(1e-6, 1e6)] = 0.1
) -> Annotated[Array, AxesOf("image")]:
    """Lift what is faint and hold back what is bright, keeping every hue (Lupton et al. 2004).

    Parameters
    ----------
    image
        An image or a colour picture, normalised to about 0 to 1, or an 8-bit one as it was read.
    softening
        The level below which the stretch is linear, and above which it is logarithmic.

    Returns
    -------
    result
        From 0 to 1. A colour too bright for that is dimmed as a whole, not turned white.
    """
    image = _from_0_to_1(image)

    def stretched(level: Any) -> Any:
        return np.arcsinh(level / softening) / np.arcsinh(1 / softening)

    if not _is_colour(image):
        return pixelwise(lambda x: np.clip(stretched(x), 0, 1), image, unit=_NONE)

    def values(index: Any) -> Any:
        colours = np.maximum(image.read((slice(None), *index[1:])), 0)
        level = colours.mean(axis=0)
        colours = colours * np.where(level == 0, 0, stretched(level) / level)
        return (colours / np.maximum(colours.max(axis=0), 1))[index[0]]

    return image.computed(values, unit=_NONE)


@node("colour.midtones", version=2)
def midtones(
    image: Images,
    *,
    shadows: float = 0.0,
    midtone: Annotated[float, Range(1e-6, 1 - 1e-6)] = 0.5,
    highlights: float | None = None,
) -> Annotated[Array, AxesOf("image")]:
    """Set the black and white points, and bend the tones between them.

    Parameters
    ----------
    image
        An image or a colour picture.
    shadows, highlights
        The values that become 0 and 1. Beyond them, the data are clipped. By default the highlights
        are 1, or the white of an 8-bit picture.
    midtone
        The share of the way between them that becomes 0.5. Lower is brighter.

    Returns
    -------
    result
        From 0 to 1.
    """
    top = _white_of(image) if highlights is None else highlights
    if not shadows < top:
        raise AflakError('"shadows" must be below "highlights".')

    def bent(values: Any) -> Any:
        x = np.clip((values - shadows) / (top - shadows), 0, 1)
        return (midtone - 1) * x / ((2 * midtone - 1) * x - midtone)

    return pixelwise(bent, image, unit=_NONE).labelled(image.quantity)


@node("colour.tone_curve", version=2)
def tone_curve(image: Images, curve: ToneCurve = _UNCHANGED) -> Annotated[Array, AxesOf("image")]:
    """Map the values through a curve.

    Parameters
    ----------
    image
        An image or a colour picture.
    curve
        Points of input:output, such as 0:0, 0.25:0.5, 1:1. Beyond its ends, the curve is level.
        Inputs that end at 1 are shares of an 8-bit picture's white.

    Returns
    -------
    result
        The mapped values.
    """
    tones = _from_0_to_1(image) if curve.points[-1][0] <= 1 else image
    return pixelwise(curve, tones, unit=_NONE)


def _white_of(image: Array) -> float:
    """Return a picture's white, or 1. The header keeps it through steps that rescale the values."""
    white = image.card("WHITE")
    return white if isinstance(white, float) and (image.data > white / 8).any() else 1.0


def _from_0_to_1(image: Array) -> Array:
    white = _white_of(image)
    return image if white == 1 else image.scaled(1 / white, image.unit).labelled(image.quantity)


def _is_colour(image: Array) -> bool:
    return image.ndim == 3 and (image.axes[0], image.shape[0]) == (COLOUR_AXIS, 3)
