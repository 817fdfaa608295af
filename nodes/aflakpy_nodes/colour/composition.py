"""Three planes as one colour picture, and back."""

from typing import Annotated, Any, Literal, NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    COLOUR_AXIS,
    AflakError,
    Array,
    Axes,
    AxesOf,
    Band,
    Cube,
    Image,
    aligned,
    collapse,
    node,
    pixelwise,
)

Picture = Annotated[Array, Axes(3)]

_ALL_CHANNELS = Band()
_NONE = u.dimensionless_unscaled


class Channels(NamedTuple):
    red: Annotated[Array, AxesOf("picture", drop_first=1)]
    green: Annotated[Array, AxesOf("picture", drop_first=1)]
    blue: Annotated[Array, AxesOf("picture", drop_first=1)]
    hue: Annotated[Array, AxesOf("picture", drop_first=1)]
    saturation: Annotated[Array, AxesOf("picture", drop_first=1)]
    value: Annotated[Array, AxesOf("picture", drop_first=1)]


@node("colour.rgb", version=1, title="RGB")
def rgb(red: Image, green: Image, blue: Image) -> Annotated[Array, Axes(3, spectral=False)]:
    """Make three images the red, green and blue of one picture.

    Parameters
    ----------
    red, green, blue
        Images on one grid. If their units do not match, the numbers are taken as they stand.

    Returns
    -------
    result
        The picture, as [colour, y, x].
    """
    is_alike = all(plane.unit.is_equivalent(red.unit) for plane in (green, blue))
    readers = [aligned(p.to(red.unit) if is_alike else p, red) for p in (red, green, blue)]
    planes = np.stack([read((slice(None), slice(None))) for read in readers])
    return _picture(red, planes, red.unit if is_alike else _NONE)


@node("colour.hsv", version=2, title="HSV")
def hsv(
    hue: Image, value: Image, saturation: Annotated[Array, Axes(2)] | float = 1.0
) -> Annotated[Array, Axes(3, spectral=False)]:
    """Make a picture from hue and brightness, such as a velocity and a flux.

    Parameters
    ----------
    hue
        From 0 (red) through 1/3 (green) and 2/3 (blue) to 1.
    value
        The brightness.
    saturation
        From 0 (grey) to 1, as a map or a number.

    Returns
    -------
    result
        The picture, as [colour, y, x].
    """
    share = saturation if isinstance(saturation, Array) else Array.of(value.dtype.type(saturation))

    def plane(lead: int) -> NDArray[Any]:
        def level(v: Any, h: Any, s: Any) -> Any:
            turns = h + lead / 6
            sector = 6 * (turns - np.floor(turns))  # np.mod is ten times slower
            return v * (1 - np.clip(s, 0, 1) * np.clip(np.minimum(sector, 4 - sector), 0, 1))

        return pixelwise(level, value, hue, share).data

    return _picture(value, np.stack([plane(lead) for lead in (5, 3, 1)]), value.unit)


@node("colour.split", version=1, title="Split colours")
def split(picture: Picture) -> Channels:
    """Take a colour picture apart.

    Parameters
    ----------
    picture
        Three planes, as [colour, y, x].

    Returns
    -------
    red, green, blue
        The planes.
    hue
        From 0 (red) through 1/3 (green) and 2/3 (blue) to 1; 0 for grey.
    saturation
        From 0 (grey) to 1.
    value
        The largest of the three.
    """
    if picture.shape[0] != 3:
        raise AflakError(f"A colour picture has three planes, not {picture.shape[0]}.")
    planes = picture[0], picture[1], picture[2]

    def hue(r: Any, g: Any, b: Any) -> Any:
        top, span = np.max([r, g, b], axis=0), np.ptp([r, g, b], axis=0)
        sectors = [span * 0, (g - b) / span, 2 + (b - r) / span]
        return np.select([span == 0, r == top, g == top], sectors, 4 + (r - g) / span) / 6 % 1

    def saturation(*colours: Any) -> Any:
        top = np.max(colours, axis=0)
        return np.where(top <= 0, 0, np.minimum(np.ptp(colours, axis=0) / top, 1))

    value = pixelwise(lambda *colours: np.max(colours, axis=0), *planes)
    return Channels(
        *planes,
        pixelwise(hue, *planes, unit=_NONE),
        pixelwise(saturation, *planes, unit=_NONE),
        value,
    )


@node("colour.spectral_colours", version=1)
def spectral_colours(
    cube: Cube, band: Band = _ALL_CHANNELS, *, statistic: Literal["mean", "sum"] = "mean"
) -> Annotated[Array, Axes(3, spectral=False)]:
    """Colour a cube by the thirds of a band. The longest wavelengths, or what recedes, are red.

    Parameters
    ----------
    cube
        The data.
    band
        The channels to use: a wide band for true colours, or one line for its motion.
    statistic
        What is taken of each third.

    Returns
    -------
    result
        The picture, as [colour, y, x].
    """
    axis = cube.spectral
    assert axis is not None
    channels = band.channels(axis)
    if len(channels) < 3:
        raise AflakError(f"The band {band} has fewer than three channels.")
    cube = cube.without_variance()
    thirds = [cube[part[0] : part[-1] + 1] for part in np.array_split(channels, 3)]
    reddens = (axis.steps[0] > 0) != (axis.kind in ("FREQ", "ENER", "WAVN"))
    return rgb(
        *(
            collapse(third, (0,), mean=statistic == "mean")
            for third in thirds[:: -1 if reddens else 1]
        )
    )


def _picture(like: Array, planes: NDArray[Any], unit: u.UnitBase) -> Array:
    return like.derive(planes, axes=(COLOUR_AXIS, *like.axes), unit=unit).labelled("")
