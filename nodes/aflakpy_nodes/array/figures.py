"""Builds a figure for a paper, one panel after another."""

import itertools
import math
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from aflakpy import (
    AflakError,
    Array,
    Band,
    Cube,
    Range,
    Region,
    Table,
    collapse,
    figures,
    node,
    unit_label,
)

__subject__ = "Figures"

Figure = figures.Figure


@node("array.panel", version=1)
def panel(
    data: Any,
    figure: Figure | None = None,
    overlay: Array | None = None,
    regions: Region | None = None,
    markers: Table | None = None,
    *,
    title: str = "",
    x_label: str = "",
    y_label: str = "",
    bar_label: str = "",
    legend: str = "",
    wide: bool = False,
    zoom: str = "",
    channel: int | None = None,
    colormap: figures.Colormap = "auto",
    reverse: bool = False,
    stretch: figures.Stretch = "auto",
    interval: figures.Interval = "auto",
    low: float = 0.0,
    high: float = 1.0,
    levels: str = "",
    contour_colour: figures.Ink = "auto",
    north_up: bool = False,
    compass: bool = False,
    scale_bar: bool = False,
    offsets: bool = False,
    spectral_unit: str = "auto",
    errors: bool = True,
    residual: bool = False,
    redshift: float | None = None,
    volume: figures.Volume = "off",
    threshold: float = 3.0,
    azimuth: float = 35.0,
    elevation: float = 25.0,
    band: Band | None = None,
) -> Figure:
    """Add any result to a figure, as its next panel. A viewer's Export > Add to figure makes one.

    Parameters
    ----------
    data
        What it shows.
    figure
        The panels that come before it.
    overlay
        A map to draw as contours, or a spectrum to draw over a spectrum.
    regions
        To outline on a map.
    markers
        A table with sky positions, or with pixels in columns x and y.
    title
        Above the panel. By default, what the data say they are.
    x_label, y_label, bar_label
        In the place of those from the data. They are plain text.
    legend
        The names of the overlay, the regions and the markers, with ";" between them.
    wide
        Whether it has a row to itself, as a table always does.
    zoom
        The part to show: "left, right, bottom, top" in pixels, or "from, to" along a spectrum.
    channel
        Of a cube. By default, the middle one.
    colormap, reverse, stretch, interval
        As under Colours in a viewer.
    low, high
        The limits, if the interval is manual.
    levels
        Of the contours: "0.5, 1", "20, 50 %" of the peak, or "3, 5, 10 sigma".
    contour_colour
        By default, white or black.
    north_up, compass, scale_bar, offsets
        As under View, for a map of the sky.
    spectral_unit, errors, residual
        As under View, for a spectrum.
    redshift
        At which to label lines, if at all.
    volume
        How to show a cube as a volume, if at all.
    threshold
        In sigma, below which a volume is clear.
    azimuth, elevation
        From where a volume or a cloud is seen, in degrees.
    band
        To mark on a spectrum or in a volume.

    Returns
    -------
    result
        The figure with this panel at its end.
    """
    figures.parse_levels(levels)
    if interval == "manual" and not low < high:
        raise AflakError(f'"low" is {low:g}, which is not below "high", {high:g}.')
    if volume == "off":  # the figure need not hold the rest of a cube
        data, overlay = _planes(data, overlay, channel)
    view = {
        "channel": channel,
        "colormap": colormap,
        "reverse": reverse,
        "stretch": stretch,
        "interval": interval,
        "low": low,
        "high": high,
        "levels": levels,
        "contour_colour": contour_colour,
        "north_up": north_up,
        "compass": compass,
        "scale_bar": scale_bar,
        "offsets": offsets,
        "spectral_unit": spectral_unit,
        "errors": errors,
        "residual": residual,
        "redshift": redshift,
        "volume": volume,
        "threshold": threshold,
        "azimuth": azimuth,
        "elevation": elevation,
        "band": str(band or ""),
    }
    if len(zoom.replace(",", " ").split()) == 2 and isinstance(data, Array) and data.ndim > 1:
        raise AflakError(f'For a map, "zoom" is "left, right, bottom, top", not "{zoom}".')
    _check_overlays(data, overlay, regions, markers, volume != "off")
    overlays = _named([each for each in (overlay, regions, markers) if each is not None], legend)
    labels = title, x_label, y_label, bar_label
    return _with(
        figure,
        figures.Panel(data, view, _zoom(zoom), overlays, *labels, wide or isinstance(data, Table)),
    )


@node("array.channel_maps", version=1)
def channel_maps(
    cube: Cube,
    figure: Figure | None = None,
    band: Band | None = None,
    regions: Region | None = None,
    *,
    count: Annotated[int, Range(min=2, max=64)] = 10,
    title: str = "",
    bar_label: str = "",
    zoom: str = "",
    colormap: figures.Colormap = "auto",
    stretch: figures.Stretch = "auto",
    north_up: bool = False,
    offsets: bool = True,
) -> Figure:
    """Add a grid of channel maps to a figure. They share one colour bar.

    Parameters
    ----------
    cube
        The data.
    figure
        The panels that come before it.
    band
        The channels to show. By default, all.
    regions
        To outline on each map.
    count
        The most maps. They share out the channels, and each is the mean of its own.
    title, bar_label
        Above the maps, and beside their colour bar.
    zoom
        The part to show: "left, right, bottom, top", in pixels.
    colormap, stretch, north_up, offsets
        As in a viewer.

    Returns
    -------
    result
        The figure with the maps at its end.
    """
    if (axis := cube.spectral) is None or cube.axes[0] is not axis:
        raise AflakError("Channel maps need a cube whose planes lie along a spectral axis.")
    channels = band.channels(axis) if band else range(cube.shape[0])
    ends = np.linspace(channels.start, channels.stop, min(count, len(channels)) + 1).round()
    groups = [slice(*pair) for pair in itertools.pairwise(map(int, ends))]
    centres = axis.convert(axis.centres, axis.unit, axis.usual_unit)
    middles = [float(np.mean(centres[group])) for group in groups]
    gap = min((abs(b - a) for a, b in itertools.pairwise(middles)), default=0.1) or 0.1
    digits, unit = max(0, math.ceil(0.5 - math.log10(gap))), unit_label(axis.usual_unit)
    tiles = {
        f"{middle:.{digits}f} {unit}".rstrip(): collapse(
            cube[group], (0,), mean=True
        ).without_variance()
        for middle, group in zip(middles, groups, strict=True)
    }
    view = {"colormap": colormap, "stretch": stretch, "north_up": north_up, "offsets": offsets}
    overlays = {"": regions} if regions else {}
    added = figures.Panel(None, view, _zoom(zoom), overlays, title, "", "", bar_label, True, tiles)
    return _with(figure, added)


@node("array.figure_layout", version=1)
def figure_layout(
    figure: Figure,
    *,
    width: Literal["one column", "two columns"] = "two columns",
    columns: Annotated[int, Range(min=0, max=4)] = 0,
    shared_colours: bool = False,
    letters: bool = True,
    font_size: Annotated[float, Range(min=5, max=14)] = 8.0,
) -> Figure:
    """Set a figure's size and grid. As an output, it is written as a vector PDF.

    Parameters
    ----------
    figure
        Its panels.
    width
        Of a journal's page: 88 mm or 180 mm.
    columns
        Of panels. With 0, as many as suit the width. If their labels leave no room, fewer.
    shared_colours
        Whether maps of one unit have the same limits and colours, and one bar in each row.
    letters
        Whether the panels are lettered (a), (b) and so on.
    font_size
        In points, at that width.

    Returns
    -------
    result
        The figure.
    """
    return Figure(figure.panels, columns, width, shared_colours, letters, font_size)


def _with(figure: Figure | None, added: figures.Panel) -> Figure:
    figure = figure or Figure()
    if len(figure.panels) >= figures.MOST_PANELS:
        raise AflakError(f"A figure has at most {figures.MOST_PANELS} panels.")
    return replace(figure, panels=(*figure.panels, added))


def _check_overlays(
    data: Any, overlay: Array | None, regions: Region | None, markers: Table | None, is_volume: bool
) -> None:
    """Refuse what could not be drawn, since a figure would lack it without a word."""
    axes = data.ndim if isinstance(data, Array) else 0
    has_shapes = regions is not None or markers is not None
    if is_volume and axes == 3 and (has_shapes or overlay is not None):
        raise AflakError("Nothing can be drawn over a volume but its channel and its band.")
    if axes and overlay is not None and min(overlay.ndim, 2) != min(axes, 2):
        raise AflakError('"overlay" must be a map for a map, and a spectrum for a spectrum.')
    if axes == 1 and has_shapes:
        raise AflakError('"regions" and "markers" go on a map, and this is a spectrum.')
    if axes and markers is not None and not figures.markers("markers", markers, data.sky):
        raise AflakError('"markers" needs positions on the sky, or pixels in columns x and y.')


def _planes(data: Any, overlay: Any, channel: int | None) -> tuple[Any, Any]:
    """Return a cube's plane, and the overlay's at the same place in the spectrum."""
    if (plane := _plane(data, channel)) is not data:
        here = data.shape[0] // 2 if channel is None else channel
        channel = figures.channel_like(overlay, data.spectral, here)
    return plane, _plane(overlay, channel)


def _plane(value: Any, channel: int | None) -> Any:
    if not (isinstance(value, Array) and value.ndim == 3 and value.axes[0] is value.spectral):
        return value
    if channel is not None and not 0 <= channel < value.shape[0]:
        raise AflakError(f"There is no channel {channel}: they are 0 to {value.shape[0] - 1}.")
    return value[value.shape[0] // 2 if channel is None else channel]


def _named(overlays: list[Any], legend: str) -> dict[str, Any]:
    """A blank name keeps an overlay out of the legend, so those are told apart by their length."""
    names = itertools.chain(map(str.strip, legend.split(";")), itertools.repeat(""))
    found: dict[str, Any] = {}
    for overlay, name in zip(overlays, names, strict=False):
        while name in found:
            name += " "
        found[name] = overlay
    return found


def _zoom(text: str) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        numbers = (math.nan,)
    pairs = zip(numbers[::2], numbers[1::2], strict=False)
    if len(numbers) not in (0, 2, 4) or not all(0 < high - low < math.inf for low, high in pairs):
        raise AflakError(f'"zoom" is "left, right, bottom, top" or "from, to", not "{text:.60}".')
    return (*numbers, 0.0, 0.0) if len(numbers) == 2 else numbers
