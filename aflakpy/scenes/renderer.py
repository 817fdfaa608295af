"""Draws a scene for white paper, with matplotlib."""

import math
import re
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D, ScaledTranslation, blended_transform_factory

from aflakpy.graph.display import Display
from aflakpy.scenes import splat
from aflakpy.scenes.colours import LEVELS, ColourScale, ink_of, raster_scale
from aflakpy.scenes.compose import has_steps, natural_window, stepped
from aflakpy.scenes.lettering import SMALLEST_TYPE, draw_labels, draw_marks, draw_text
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
from aflakpy.scenes.sky.guides import beam_outline, guides_of, with_bearings
from aflakpy.scenes.sky.orientation import into_window
from aflakpy.scenes.ticks import Ticks, colour_ticks, scene_ticks
from aflakpy.types.aliases import Floats

_STYLE: Any = {
    "text.parse_math": False,  # a dollar sign in a user's name is a dollar sign
    "text.usetex": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "axes.titlesize": "medium",
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "aflakpy",
    "agg.path.chunksize": 10_000,
}
_STYLE_LOCK = threading.RLock()  # matplotlib's settings are global
_FEW_POINTS = 500
_FOR_MARKS = 0.35  # of a spectrum's height, above it
_MOST_NAMES = 40
_GAP = np.full((1, 2), np.nan)
_LETTER_WIDTH = 0.6  # of the font's size
_BAR = 0.06, 0.1  # inches from the plot, and across
_BAND = "tab:orange"
_POWER = re.compile(r"(?<=\d)e\+?(-?)0*(\d+)$")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_FRAMES = {"FK5": "J", "FK4": "B"}
_UNIT = re.compile(r"\[[^][]*\]|\S+ s⁻¹")
_NUMBER = re.compile(r"-?[\d.]+e[-+]?\d+")
_TIMES = "\N{MULTIPLICATION SIGN}"
_TIE = "\N{NO-BREAK SPACE}"
_EAST_ASIAN = (  # fonts for the characters that matplotlib's own lacks
    *("Noto Sans CJK JP", "Droid Sans Fallback", "IPAexGothic", "Hiragino Sans"),
    *("Arial Unicode MS", "Yu Gothic", "Microsoft YaHei", "Malgun Gothic"),
)
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def styled(font_size: float) -> Iterator[None]:
    installed = set(fontManager.get_font_names())
    fonts = ["DejaVu Sans", *(name for name in _EAST_ASIAN if name in installed)]
    with _STYLE_LOCK, mpl.rc_context({**_STYLE, "font.size": font_size, "font.family": fonts}):
        yield


def save(figure: Figure, stream: BinaryIO, format: str, record: str, **options: Any) -> None:
    metadata = _UNDATED.get(format) or ({"provenance": record} if record else None)
    figure.savefig(stream, format=format, metadata=metadata, **options)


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
    with styled(10):
        size = (8, 3.6) if isinstance(main, Curve) else (6.4, 5.2)
        figure = Figure(figsize=size)
        axes = figure.add_subplot()
        title = title.replace("_", " ")
        axes.set_title(f"{title}, {scene.heading}" if scene.heading else title)
        drawing = Drawing(axes, with_bearings(scene), display, window)
        axes.apply_aspect()
        drawing.fit()
        save(figure, stream, format, record, dpi=200, bbox_inches="tight")


class Drawing:
    """One scene on matplotlib's axes. Call `fit` whenever they have a new size."""

    def __init__(
        self,
        axes: Any,
        scene: Scene,
        display: Display,
        window: Window | None = None,
        scale: ColourScale | None = None,
        *,
        has_key: bool = True,
    ) -> None:
        self.axes, self.scene, self.scale = axes, scene, scale
        self.window = window or natural_window(scene)
        if not window and any(isinstance(layer, Marks) for layer in scene.layers):
            self.window = self.window._replace(
                top=self.window.top + _FOR_MARKS * self.window.height
            )
        self.titles = "", ""  # of x and y, in the place of the scene's
        self._fitted: list[Any] = []  # what depends on the size
        self._named: list[tuple[Any, str]] = []
        main, unit = scene.layers[0], ""
        if isinstance(main, Cells | Text):
            axes.set_axis_off()
        elif isinstance(main, Points3D):
            image, self.scale = splat.splat(main, display, window or splat.WHOLE, (1000, 1000))
            axes.imshow(image)
            axes.set_axis_off()
        else:
            if isinstance(main, Raster):
                self.scale, unit = scale or raster_scale(main, display), main.unit
            for number in range(len(scene.layers)):
                self._draw(number)
            if scene.band:
                axes.axvspan(*scene.band, color=_BAND, alpha=0.25, lw=0, zorder=0)
            axes.set_aspect(scene.aspect if scene.square else "auto")
            axes.axison = scene.has_ticks
            axes.set(xlim=self.window[:2], ylim=self.window[2:])
        self.bar = draw_key(axes, self.scale, unit) if self.scale and has_key else None

    @property
    def shape(self) -> float | None:
        """Its height over its width, if it has to have one."""
        if isinstance(self.scene.layers[0], Points3D):
            return 1.0
        window = self.window
        return self.scene.aspect * window.height / window.width if self.scene.square else None

    def fit(self) -> None:
        """Choose the ticks, and place what has a size on the paper."""
        axes, scene = self.axes, self.scene
        while self._fitted:
            self._fitted.pop().remove()
        width, height = points_across(axes)
        if self.bar:
            self.bar.fit(height)
        if isinstance(main := scene.layers[0], Cells | Text):
            self._fitted.append(draw_text(axes, main, width))
        if isinstance(main, Cells | Text | Points3D):
            return
        for layer in scene.layers:
            if isinstance(layer, Marks):
                self._fitted += draw_marks(axes, layer, self.window, width)
            elif isinstance(layer, Labels):
                ink = "white" if isinstance(main, Raster) else "black"
                self._fitted += draw_labels(axes, layer, self.window, width, ink)
        self._draw_guides(width, height)
        if scene.has_ticks:
            self._label_axes(width, height)
        self._draw_legend(width)

    def _label_axes(self, width: float, height: float) -> None:
        axes, scene = self.axes, self.scene
        ticks = self._ticks(width, height)
        for axis, (name, marks), own, room in zip(
            (axes.xaxis, axes.yaxis), ticks, self.titles, (width, height), strict=True
        ):
            _set_ticks(axis, marks)
            axis.set_label_text(wrapped(own or name + _frame_of(scene, name), room))
        for axis, along, rotation in ((axes.xaxis, scene.x, 90), (axes.yaxis, scene.y, 0)):
            if (
                0 < len(along.names) <= _MOST_NAMES
            ):  # unlike a viewer, a figure can grow to fit them
                places = along.position(np.arange(len(along.names)))
                axis.set_ticks(places, [name[-40:] for name in along.names], rotation=rotation)
        axes.set(xlim=self.window[:2], ylim=self.window[2:])

    def _ticks(self, width: float, height: float) -> tuple[Ticks, Ticks]:
        """Return as many as fit side by side."""
        size, window = mpl.rcParams["font.size"], self.window
        up = min(6, max(2, int(height / (3 * size))))
        for across in range(min(8, max(2, int(width / (3 * size)))), 1, -1):
            x, y = scene_ticks(self.scene, window, across, up)
            room = _LETTER_WIDTH * size * max((len(_typeset(t)) for _, t in x.marks), default=0)
            gaps = np.abs(np.diff([position for position, _ in x.marks])) * width / window.width
            if (gaps > room).all():
                return x, y
        return x._replace(marks=x.marks[:: math.ceil(room / max(1, gaps.min()))]), y

    def _draw(self, number: int) -> None:
        axes, layer, window = self.axes, self.scene.layers[number], self.window
        on_image = isinstance(self.scene.layers[0], Raster)
        colour, line = ink_of(self.scene, number, self.scale), None
        place = partial(into_window, window=window, turn=self.scene.turn)
        match layer:
            case Raster():
                self._draw_raster(layer)
            case Curve(x=x, y=y, error=error):
                is_stepped = has_steps(self.scene, layer)
                if error is not None:
                    step = "mid" if is_stepped else None
                    axes.fill_between(
                        x, y - error, y + error, step=step, color=colour, alpha=0.3, lw=0
                    )
                corners = stepped(layer).T if is_stepped else (x, y)
                [line] = axes.plot(*corners, color=colour if number else "0.15", linewidth=0.7)
            case Points() if on_image:
                places = place(np.column_stack([layer.x, layer.y])).T
                [line] = axes.plot(*places, "o", mec=colour, mfc="none", mew=0.8, markersize=6)
            case Points():
                size = 2 if len(layer.x) >= _FEW_POINTS else 3.7
                [line] = axes.plot(layer.x, layer.y, "o", color=colour, markersize=size, mew=0)
            case Shapes():
                width, first = 0.6 if on_image else 0.8, layer.dashed
                for paths, style in (layer.paths[:first], (0, (3, 2))), (layer.paths[first:], "-"):
                    if paths:
                        path = np.concatenate([part for path in paths for part in (path, _GAP)])
                        [line] = axes.plot(*place(path).T, color=colour, lw=width, ls=style)
                        line.set_path_effects(_outline(colour))
        if line is not None:
            line.set_path_effects(_outline(colour))
            if name := (getattr(layer, "caption", "") or getattr(layer, "label", "")).strip():
                self._named.append((line, name))

    def _draw_raster(self, raster: Raster) -> None:
        """Blanks are the paper, or grey where the colours themselves go to white."""
        assert self.scale is not None
        image, is_pale = (
            self.scale.rgba(raster.values),
            self.scale.table[:LEVELS, :3].min(axis=1).max() > 215,
        )
        is_blank = np.isnan(raster.values).reshape(-1, *image.shape[:2]).all(axis=0)
        image[is_blank] = (200, 200, 200, 255) if is_pale else 255
        drawn = self.axes.imshow(
            image, extent=raster.extent, origin="lower", interpolation="nearest"
        )
        if self.scene.turn:
            origin, across, up = into_window([(0, 0), (1, 0), (0, 1)], self.window, self.scene.turn)
            turn = Affine2D.from_values(*(across - origin), *(up - origin), *origin)
            drawn.set_transform(turn + self.axes.transData)

    def _draw_guides(self, width: float, height: float) -> None:
        axes, room = self.axes, max(SMALLEST_TYPE, min(width, height) / 16)
        size = min(room, 0.85 * mpl.rcParams["font.size"])
        if (beam := beam_outline(self.scene, self.window)) is not None:
            self._fitted += axes.fill(*beam.T, fc="white", ec="black", linewidth=0.5, zorder=3)
        style = {"color": "white", "path_effects": [withStroke(linewidth=1.8, foreground="black")]}
        for path, texts in guides_of(self.scene, self.window, size * self.window.width / width):
            self._fitted += axes.plot(*path.T, linewidth=0.9, solid_capstyle="butt", **style)
            for at, text in texts:
                self._fitted.append(
                    axes.text(*at, text, size=size, ha="center", va="center", **style)
                )
        for layer in self.scene.layers:
            for outline, name in layer.names if isinstance(layer, Shapes) else ():
                if (spot := self._beside(outline, size / height)) is not None:
                    place, edge = spot
                    self._fitted.append(
                        axes.text(
                            *place, name, size=size, ha="center", va=edge, clip_on=True, **style
                        )
                    )

    def _beside(self, outline: Floats, letter: float) -> tuple[tuple[float, float], str] | None:
        """Return where a shape's name goes, and by which edge: above it, or else below."""
        window = self.window
        points = into_window(outline, window, self.scene.turn)
        if not _is_seen(points, window):
            return None
        (left, bottom), (right, top) = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        x, gap = (max(left, window.left) + min(right, window.right)) / 2, letter * window.height / 4
        if top + 6 * gap < window.top:
            return (x, top + gap), "bottom"
        return (x, max(bottom - gap, window.bottom + 5 * gap)), "top"

    def _draw_legend(self, width: float) -> None:
        """It goes below a map or a curve and beside points, so that it hides nothing."""
        axes, window = self.axes, self.window
        named = [(line, name) for line, name in self._named if _is_seen(line.get_xydata(), window)]
        if not named:
            return
        lines, names = zip(*named, strict=True)
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        if isinstance(self.scene.layers[0], Raster | Curve):
            labels = axes.xaxis.get_tightbbox() if self.scene.has_ticks else None
            below = (labels.y0 - axes.bbox.y0) / axes.figure.dpi if labels else 0
            drop = ScaledTranslation(0, min(0, below), axes.figure.dpi_scale_trans)
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "frameon": False}
            place["bbox_transform"] = axes.transAxes + drop
            place["ncols"] = max(1, _letters_in(width) // (max(map(len, names)) + 7))
        room = width - 2 * mpl.rcParams["font.size"]
        self._fitted.append(_legend(axes, list(lines), [wrapped(n, room) for n in names], **place))


def _outline(colour: str) -> list[Any]:
    """White would not show over a blank, or in the legend."""
    return [withStroke(linewidth=1.3, foreground="0.3")] if colour == "white" else []


def _is_seen(points: Floats, window: Window) -> bool:
    """Whether the box around the points meets the window."""
    x, y = points[np.isfinite(points).all(axis=1)].T
    return bool(len(x)) and all(
        along.max() >= min(ends) and along.min() <= max(ends)
        for along, ends in ((x, window[:2]), (y, window[2:]))
    )


def points_across(axes: Any) -> tuple[float, float]:
    box = axes.get_window_extent()
    return box.width * 72 / axes.figure.dpi, box.height * 72 / axes.figure.dpi


def wrapped(text: str, points: float) -> str:
    """A unit stays whole, if it fits on a line."""
    letters = _letters_in(points)
    text = _UNIT.sub(lambda m: m[0].replace(" ", _TIE) if len(m[0]) <= letters else m[0], text)
    return "\n".join(textwrap.fill(line, letters) for line in text.split("\n")).replace(_TIE, " ")


def _letters_in(points: float) -> int:
    return max(16, int(points / (0.53 * mpl.rcParams["font.size"])))


def _set_ticks(axis: Any, marks: list[tuple[float, str]]) -> None:
    axis.set_ticks([position for position, _ in marks], [_typeset(label) for _, label in marks])


def _typeset(label: str) -> str:
    """Write a number as a journal does, with a true minus and a raised power of ten."""
    if _NUMBER.fullmatch(label):
        label = _POWER.sub(lambda m: f"{_TIMES}10{(m[1] + m[2]).translate(_RAISED)}", label)
    return re.sub(r"^-(?=\d)", "\N{MINUS SIGN}", label)


def _frame_of(scene: Scene, title: str) -> str:
    if not (scene.sky and title in ("Right ascension", "Declination")):
        return ""
    name, equinox = str(scene.sky.cards.get("RADESYS", "")), scene.sky.cards.get("EQUINOX")
    if name in _FRAMES and isinstance(equinox, int | float):
        name = f"{_FRAMES[name]}{equinox:g}"
    return f" ({name})" if name else ""


def _legend(axes: Any, handles: list[Any], names: list[str], **options: Any) -> Any:
    """Left alone, matplotlib drops a name like _r, and keeps only the last legend."""
    legend = Legend(axes, handles, [""] * len(handles), fontsize="small", **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    for handle in legend.legend_handles:
        if handle and handle.get_path_effects():  # a level hairline can vanish
            handle.set_path_effects([withStroke(linewidth=2.2, foreground="0.3")])
    axes.add_artist(legend).set_clip_on(False)
    return legend


class ColourBar:
    def __init__(self, axes: Any, scale: ColourScale, label: str) -> None:
        self.scale, self.label = scale, label
        inches = axes.figure.dpi_scale_trans + ScaledTranslation(1, 0, axes.transAxes)
        beside = blended_transform_factory(inches, axes.transAxes)
        self.axes = bar = axes.inset_axes((_BAR[0], 0, _BAR[1], 1), transform=beside)
        ramp = scale.table[:LEVELS, np.newaxis]
        bar.imshow(
            ramp, extent=(0, 1, 0, 1), origin="lower", aspect="auto", interpolation="nearest"
        )
        bar.set_xticks([])
        bar.yaxis.tick_right()
        bar.yaxis.set_label_position("right")

    def fit(self, height: float) -> None:
        marks = colour_ticks(
            self.scale, min(7, max(2, int(height / (2.5 * mpl.rcParams["font.size"]))))
        )
        _set_ticks(self.axes.yaxis, marks)
        self.axes.set_ylabel(wrapped(self.label, height))


def draw_key(axes: Any, scale: ColourScale, label: str) -> ColourBar | None:
    """Explain the colours beside the axes, with a bar or a legend of classes."""
    if scale.legend:
        patches = [Patch(color=colour / 255) for colour in scale.table[: len(scale.legend)]]
        names = [name for _, name in scale.legend]
        _legend(axes, patches, names, loc="upper left", bbox_to_anchor=(1, 1))
    return ColourBar(axes, scale, label) if scale.has_bar else None
