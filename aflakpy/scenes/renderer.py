"""Draws a scene for publication, as PNG or PDF."""

import threading
from typing import Any, BinaryIO

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from aflakpy.graph.display import Display
from aflakpy.scenes import splat
from aflakpy.scenes.cells import row_text
from aflakpy.scenes.colours import LEVELS, SERIES, ColourScale, raster_scale
from aflakpy.scenes.compose import beam_outline, natural_window
from aflakpy.scenes.scene import (
    Cells,
    Curve,
    Labels,
    Marks,
    Points,
    Points3D,
    Raster,
    Scene,
    Shapes,
    Text,
    Window,
)
from aflakpy.scenes.ticks import colour_ticks, scene_ticks

_STYLE: Any = {
    "text.parse_math": False,  # a dollar sign in a user's name is a dollar sign
    "text.usetex": False,
    "font.size": 9,
    "pdf.fonttype": 42,
    "agg.path.chunksize": 10_000,
}
_STYLE_LOCK = threading.Lock()  # matplotlib's settings are global
_TABLE_ROWS = 40
_FEW_POINTS = 500
_MOST_NAMES = 40
_GAP = np.full((1, 2), np.nan)


def write_picture(
    scene: Scene,
    stream: BinaryIO,
    *,
    title: str,
    display: Display,
    window: Window | None = None,
    format: str = "png",
    record: str = "",
) -> None:
    main = scene.layers[0]
    with _STYLE_LOCK, mpl.rc_context(_STYLE):
        size = (8, 3.6) if isinstance(main, Curve) else (6.4, 5.2)
        figure = Figure(figsize=size, layout=None if isinstance(main, Cells) else "compressed")
        axes = figure.add_subplot()
        axes.set_title(f"{title}, {scene.heading}" if scene.heading else title)
        if isinstance(main, Cells | Text):
            _draw_text(axes, main)
        elif isinstance(main, Points3D):
            image, scale = splat.splat(main, display, window or splat.WHOLE, (1000, 1000))
            axes.imshow(image)
            axes.set_axis_off()
            _draw_key(axes, scale, "")
        else:
            _draw_plot(axes, scene, display, window or natural_window(scene))
        metadata = {"provenance": record} if record and format == "png" else None
        figure.savefig(stream, format=format, dpi=200, bbox_inches="tight", metadata=metadata)


def _draw_plot(axes: Any, scene: Scene, display: Display, window: Window) -> None:
    on_image = isinstance(scene.layers[0], Raster)
    for number, layer in enumerate(scene.layers):
        colour = SERIES[number % len(SERIES)]
        match layer:
            case Raster():
                scale = raster_scale(layer, display)
                image = scale.rgba(layer.values)
                axes.imshow(image, extent=layer.extent, origin="lower", interpolation="nearest")
                _draw_key(axes, scale, layer.unit)
            case Curve(x=x, y=y, error=error):
                if error is not None:
                    axes.fill_between(x, y - error, y + error, color=colour, alpha=0.3, linewidth=0)
                axes.plot(x, y, color=colour, linewidth=0.9, label=layer.label)
            case Points():
                size = 4 if on_image or len(layer.x) >= _FEW_POINTS else 14
                style = {"markersize": size**0.5, "markeredgewidth": 0, "label": layer.label}
                axes.plot(layer.x, layer.y, "o", color=colour, **style)
            case Shapes() if layer.paths:
                colour = "white" if on_image and number == 1 else colour
                line = np.concatenate([part for path in layer.paths for part in (path, _GAP)])
                axes.plot(*line.T, color=colour, linewidth=0.8, label=layer.label)
            case Marks():
                _draw_marks(axes, layer, window)
            case Labels():
                ink = "white" if on_image else "black"
                for x, y, text in zip(layer.x, layer.y, layer.texts, strict=True):
                    axes.text(x, y, text[-16:], color=ink, fontsize=6, ha="center", va="center")
    if (beam := beam_outline(scene, window)) is not None:
        axes.fill(*beam.T, facecolor="white", edgecolor="black", linewidth=0.6)
    _draw_legend(axes, scene)
    axes.set_aspect("equal" if scene.square else "auto")
    ticks = scene_ticks(scene, window, 4 if scene.sky else 8, 6)
    for axis, (name, marks) in zip((axes.xaxis, axes.yaxis), ticks, strict=True):
        axis.set_ticks([position for position, _ in marks], [label for _, label in marks])
        axis.set_label_text(name)
    for axis, along, rotation in ((axes.xaxis, scene.x, 90), (axes.yaxis, scene.y, 0)):
        if 0 < len(along.names) <= _MOST_NAMES:  # unlike a viewer, a figure can grow to fit them
            places = along.position(np.arange(len(along.names)))
            axis.set_ticks(places, [name[-40:] for name in along.names], rotation=rotation, size=7)
    axes.axison = scene.has_ticks
    axes.set(xlim=(window.left, window.right), ylim=(window.bottom, window.top))


def _draw_legend(axes: Any, scene: Scene) -> None:
    """Beside a scatter plot, it hides no point."""
    labels = {getattr(layer, "label", "") for layer in scene.layers}
    if not (lines := [line for line in axes.lines if line.get_label() in labels]):
        return
    main = scene.layers[0]
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    place = beside if isinstance(main, Points) else {"loc": "upper right"}
    colour = "0.6" if isinstance(main, Raster) else "white"
    _legend(axes, lines, [line.get_label() for line in lines], facecolor=colour, **place)


def _legend(axes: Any, handles: list[Any], names: list[str], **options: Any) -> Any:
    """Left alone, matplotlib drops a name like _r."""
    legend = axes.legend(handles, [""] * len(handles), fontsize=8, **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    return legend


def _draw_marks(axes: Any, marks: Marks, window: Window) -> None:
    for x, label in zip(marks.x, marks.labels, strict=True):
        if window.left < x < window.right:
            axes.axvline(x, color="0.6", linewidth=0.5, linestyle=":")
            place = axes.get_xaxis_transform()
            axes.text(
                x, 0.98, label, transform=place, rotation=90, ha="right", va="top", fontsize=7
            )


def _draw_key(axes: Any, scale: ColourScale, unit: str) -> None:
    if scale.has_bar:
        _draw_colour_bar(axes, scale, unit)
    elif scale.legend:
        patches = [Patch(color=colour / 255) for colour in scale.table[: len(scale.legend)]]
        names = [name for _, name in scale.legend]
        legend = _legend(axes, patches, names, loc="upper left", bbox_to_anchor=(1, 1))
        axes.add_artist(legend).set_clip_on(False)  # so that another does not replace it


def _draw_colour_bar(axes: Any, scale: ColourScale, unit: str) -> None:
    bar = axes.inset_axes((1.03, 0, 0.04, 1))
    bar.imshow(scale.table[:LEVELS, np.newaxis], extent=(0, 1, 0, 1), origin="lower", aspect="auto")
    marks = colour_ticks(scale, 7)
    bar.set_xticks([])
    bar.set_yticks([position for position, _ in marks], [label for _, label in marks])
    bar.yaxis.tick_right()
    bar.yaxis.set_label_position("right")
    bar.set_ylabel(unit)


def _draw_text(axes: Any, layer: Cells | Text) -> None:
    if isinstance(layer, Text):
        text = layer.text
    else:
        count = len(layer.columns[0]) if layer.columns else 0
        rows = [list(layer.headings), *(row_text(layer, n) for n in range(min(count, _TABLE_ROWS)))]
        widths = [min(40, max(map(len, column))) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(f"{c:{w}.{w}}" for c, w in zip(row, widths, strict=True)) for row in rows
        ]
        if count > _TABLE_ROWS:
            lines.append(f"... {count - _TABLE_ROWS} more rows")
        text = "\n".join(lines)
    axes.text(0, 1, text, family="monospace", fontsize=8, va="top", transform=axes.transAxes)
    axes.set_axis_off()
