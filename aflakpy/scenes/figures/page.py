"""Lays a figure out: each panel's labels are measured, and its plot takes the room that is left."""

import itertools
import math
import string
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Paper

from aflakpy.data.astro.lost_axis import is_width
from aflakpy.scenes.colours import ColourScale, raster_scale
from aflakpy.scenes.compose import compose, natural_window
from aflakpy.scenes.figures.model import WIDTHS, Figure, Panel
from aflakpy.scenes.renderer import Drawing, draw_key, points_across, save, styled, wrapped
from aflakpy.scenes.scene import Cells, Curve, Layer, Raster, Scene, Shapes, Text, View, Window
from aflakpy.scenes.sky.guides import with_bearings

DPI = 300

_PAD, _GAP = 0.03, 0.1  # inches, at the edge of the page and between panels
_PASSES = 4
_PAGE = 9.3  # inches down, which leaves a line or two for the caption
_TALLEST, _CHART, _WIDE_CHART = 1.3, 0.75, 0.3  # heights over widths
_TILE = 1.15  # inches across, roughly
_LEAST_PLOT, _LEAST_ASKED_FOR = 1.25, 0.75  # inches across; the second if "columns" is set


def write_figure(figure: Figure, stream: BinaryIO, format: str, record: str = "") -> None:
    with styled(figure.font_size):
        save(laid_out(figure), stream, format, record, dpi=DPI)


def laid_out(figure: Figure) -> Paper:
    """Call it, and draw what it returns, within `styled`. Crowded panels get fewer columns."""
    scenes = [_scenes_of(panel) for panel in figure.panels]
    narrow = sum(not panel.is_wide for panel in figure.panels)
    suited = 1 if figure.width == "one column" else 3 if narrow > 4 else 2
    columns = max(1, min(figure.columns or suited, narrow))
    least = _LEAST_ASKED_FOR if figure.columns else _LEAST_PLOT
    tried = []
    for count in range(columns, 0, -1):
        paper, room = _in_columns(figure, scenes, count)
        is_short = paper.get_figheight() <= _PAGE
        tried.append(((room >= _LEAST_ASKED_FOR, is_short, room), paper))
        if room >= least or (room >= _LEAST_ASKED_FOR and not is_short):
            break
    return max(tried, key=lambda each: each[0])[1]


def _in_columns(figure: Figure, scenes: list[list[Scene]], columns: int) -> tuple[Paper, float]:
    """Return the page, and the inches across its narrowest plot."""
    width = WIDTHS[figure.width]
    paper = Paper(figsize=(width, 1), dpi=100)
    FigureCanvasAgg(paper)
    rows, scales = _rows(figure, columns), _scales(figure, scenes)
    if columns > 1 and not figure.columns:
        figure = _with_wide_spectra(figure, scenes, rows)
    cells: list[list[_Cell]] = []
    for row in rows:
        cells.append([])
        for number, after in zip(row, [*row[1:], None], strict=True):
            is_shared = (
                figure.shares_colours and after is not None and scales[number] is scales[after]
            )
            letter = _letter(number) if figure.has_letters and len(scenes) > 1 else ""
            kind = _Mosaic if figure.panels[number].tiles else _Cell
            cells[-1].append(kind(paper, figure.panels[number], letter))
            cells[-1][-1].draw(scenes[number], scales[number], has_key=not is_shared)
        for before, cell in itertools.pairwise(cells[-1]):
            if cell.field and cell.field == before.field:
                cell.axes.tick_params(labelleft=False)
                cell.axes.yaxis.label.set_visible(False)
    for above, below in itertools.pairwise(cells):
        for cell, under in zip(above, below, strict=False):
            if cell.lines_up_with(under):
                cell.axes.tick_params(labelbottom=False)
                cell.axes.xaxis.label.set_visible(False)
    columns = max((len(row) for row in rows), default=1)

    def settled(shrink: float) -> tuple[float, float]:
        """Return the page's height and the least room, once the labels fit their plots."""
        for _ in range(_PASSES):
            _place(paper, cells, width, columns, shrink)
            for cell in (cell for row in cells for cell in row):
                cell.fit()
        return _place(paper, cells, width, columns, shrink)

    # Plots shrink until the figure fits a page, unless it takes so much that labels crowd them.
    height, room = settled(shrink := 1.0)
    while height > _PAGE and room > _LEAST_ASKED_FOR:
        height, room = settled(shrink := shrink * min(0.95, _PAGE / height))
    return paper, (settled(1.0)[1] if shrink < 1 and room <= _LEAST_ASKED_FOR else room)


class _Cell:
    def __init__(self, paper: Paper, panel: Panel, letter: str) -> None:
        self.axes: Any = paper.add_axes((0, 0, 1, 1))
        self.panel, self.letter, self.title = panel, letter, panel.title
        self.margins = np.full(4, 0.4)  # inches that its labels take: left, below, right, above
        self.shape: float | None = None
        self.drawings: list[Drawing] = []

    def draw(self, scenes: Sequence[Scene], scale: ColourScale | None, *, has_key: bool) -> None:
        panel, [scene] = self.panel, scenes
        drawing = Drawing(
            self.axes, scene, panel.display, _window(panel, scene), scale, has_key=has_key
        )
        drawing.titles = panel.x_label, panel.y_label
        if drawing.bar:
            drawing.bar.label = panel.bar_label or drawing.bar.label
        self.drawings, self.shape, self.title = (
            [drawing],
            drawing.shape,
            panel.title or scene.heading,
        )

    @property
    def field(self) -> object:
        """What decides the labels up its side, if it is a map of the sky."""
        scene, window = self.drawings[0].scene, self.drawings[0].window
        return scene.sky and (scene.sky, scene.turn, scene.has_offsets, window, self.panel.y_label)

    def lines_up_with(self, under: "_Cell") -> bool:
        """Whether the labels below another map of the sky serve this one too."""
        is_alike = self.field == under.field and self.panel.x_label == under.panel.x_label
        return bool(self.field) and is_alike and not (self.panel.is_wide or under.panel.is_wide)

    @property
    def need(self) -> float:
        """The room that it needs, against a map's. A volume's labels lie inside its plot."""
        return 1.6 if self.drawings[0].scene.orbits else 1.0

    def size_within(self, width: float, shrink: float) -> tuple[float, float]:
        if self.shape:
            width = shrink * min(width, width * _TALLEST / self.shape)
            return width, width * self.shape
        if isinstance(self.drawings[0].scene.layers[0], Cells | Text):
            return width, 0.01  # its lines hang below, as labels do
        return width, max(1.2, shrink * width * (_WIDE_CHART if self.panel.is_wide else _CHART))

    def fit(self) -> None:
        self.axes.apply_aspect()
        for drawing in self.drawings:
            drawing.fit()
        title = f"{self.letter} {self.title}".strip()
        self.axes.set_title(wrapped(title, points_across(self.axes)[0]), loc="left", y=1, pad=4)
        plot, whole = self.axes.get_window_extent(), self.axes.get_tightbbox()
        self.margins = (
            np.maximum(0, (whole.extents - plot.extents) * (-1, -1, 1, 1)) / self.axes.figure.dpi
        )


class _Mosaic(_Cell):
    """Channel maps, edge to edge, with one colour bar. The lower left one has the coordinates."""

    def draw(self, scenes: Sequence[Scene], scale: ColourScale | None, *, has_key: bool) -> None:
        panel, main = self.panel, scenes[0].layers[0]
        assert scale and isinstance(main, Raster)
        window = _window(panel, scenes[0]) or natural_window(scenes[0])
        tile = _TILE / np.clip(scenes[0].aspect * window.height / window.width, 0.4, 2.5) ** 0.5
        most = max(3, round((self.axes.figure.get_figwidth() - 1.3) / tile))
        rows = math.ceil(len(scenes) / most)
        columns = math.ceil(len(scenes) / rows)
        self.widest, self.labels = 1.5 * tile * columns, []
        for number, (label, scene) in enumerate(zip(panel.tiles, scenes, strict=True)):
            row, column = divmod(number, columns)
            axes = self.axes.inset_axes(
                (column / columns, 1 - (row + 1) / rows, 1 / columns, 1 / rows)
            )
            axes.spines[:].set_color("0.7")
            is_corner = (row, column) == (rows - 1, 0)
            if not is_corner:
                scene = replace(scene, beam=None, has_compass=False, has_scale_bar=False)
                axes.tick_params(labelleft=False, labelbottom=False, length=0)
                axes.xaxis.label.set_visible(False)
                axes.yaxis.label.set_visible(False)
            box = {"fc": "white", "ec": "none", "alpha": 0.85, "pad": 1}
            text = axes.text(
                0.04,
                0.96,
                label,
                transform=axes.transAxes,
                va="top",
                size="small",
                bbox=box,
                zorder=5,
            )
            self.labels.append(text)
            self.drawings.append(
                Drawing(axes, scene, panel.display, _window(panel, scene), scale, has_key=False)
            )
            self.drawings[-1].titles = panel.x_label, panel.y_label
        self.axes.set(xticks=[], yticks=[], frame_on=False)
        self.shape = (self.drawings[0].shape or 1) * rows / columns
        self.bar = draw_key(self.axes, scale, panel.bar_label or main.unit)

    def size_within(self, width: float, shrink: float) -> tuple[float, float]:
        return super().size_within(min(width, self.widest), shrink)

    def fit(self) -> None:
        """Labels that would cross their tiles lose their unit, which the title then has."""
        self.axes.get_tightbbox()  # which gives the tiles their places
        across, size = points_across(self.drawings[0].axes)[0], self.labels[0].get_fontsize()
        is_tight = 0.62 * size * max(map(len, self.panel.tiles)) > 0.9 * across
        for text, label in zip(self.labels, self.panel.tiles, strict=True):
            number, _, unit = label.partition(" ")
            text.set_text(number if is_tight else label)
        self.title = f"{self.panel.title} [{unit}]" if is_tight and unit else self.panel.title
        if self.bar:
            self.bar.fit(points_across(self.axes)[1])
        super().fit()


def _place(
    paper: Paper, rows: list[list[_Cell]], width: float, columns: int, shrink: float
) -> tuple[float, float]:
    """Plots line up down the page, since a column has the widest margins of any of its panels."""
    grid = [row for row in rows if not row[0].panel.is_wide]
    places, top, least = [], _PAD, width
    for row in rows:
        peers, count = (grid, columns) if row in grid else ([row], 1)
        margins = np.array(
            [np.max([r[n].margins for r in peers if n < len(r)], axis=0) for n in range(count)]
        )
        room = max(0.3, (width - 2 * _PAD - _GAP * (count - 1) - margins[:, [0, 2]].sum()) / count)
        least = min(least, *(room * shrink / cell.need for cell in row))
        sizes = [cell.size_within(room, shrink) for cell in row]
        tallest = max(height for _, height in sizes)
        left, top = _PAD, top + max(cell.margins[3] for cell in row)
        for cell, (across, height), (before, _, after, _) in zip(row, sizes, margins, strict=False):
            height = height if cell.shape or height < 0.1 else tallest
            places.append((cell, left + before + (room - across) / 2, top + height, across, height))
            left += before + room + after + _GAP
        top = max(low + cell.margins[1] for cell, _, low, _, _ in places[-len(row) :]) + _GAP
    height = max(top - _GAP + _PAD, 0.5)
    paper.set_size_inches(width, height)
    for cell, left, low, across, tall in places:
        cell.axes.set_position((left / width, 1 - low / height, across / width, tall / height))
    return height, least


def _rows(figure: Figure, columns: int) -> list[list[int]]:
    rows: list[list[int]] = []
    for number, panel in enumerate(figure.panels):
        is_full = not rows or len(rows[-1]) == columns
        if is_full or panel.is_wide or figure.panels[number - 1].is_wide:
            rows.append([])
        rows[-1].append(number)
    return rows


def _with_wide_spectra(figure: Figure, scenes: list[list[Scene]], rows: list[list[int]]) -> Figure:
    """A spectrum that is alone in its row takes all of it."""
    panels = list(figure.panels)
    for number, *others in rows:
        if not others and isinstance(scenes[number][0].layers[0], Curve):
            panels[number] = replace(panels[number], is_wide=True)
    return replace(figure, panels=tuple(panels))


def _scenes_of(panel: Panel) -> list[Scene]:
    display, window = panel.display, panel.window
    view = View(display.channel, window if window and window.height else None)
    shown = panel.tiles.values() or [panel.data]
    scenes = [compose(value, view, display, panel.overlays) for value in shown]
    return [with_bearings(replace(s, layers=tuple(map(_as_named, s.layers)))) for s in scenes]


def _as_named(layer: Layer) -> Layer:
    """Contours that the user has named are called so, and still tell their levels."""
    if isinstance(layer, Shapes) and layer.caption and layer.label.strip():
        return replace(layer, caption=f"{layer.label} at {layer.caption.rpartition(' at ')[2]}")
    return layer


def _window(panel: Panel, scene: Scene) -> Window | None:
    window = panel.window
    if window and not window.height:
        return natural_window(replace(scene, bounds=None), window[:2])
    return window


def _scales(figure: Figure, scenes: list[list[Scene]]) -> list[ColourScale | None]:
    """Maps that share their colours take them from all their values, and the first one's view."""
    groups: dict[object, list[tuple[int, Raster]]] = {}
    for number, (panel, own) in enumerate(zip(figure.panels, scenes, strict=True)):
        for main in (scene.layers[0] for scene in own):
            if isinstance(main, Raster):
                is_plain = not (main.classes or main.white or main.values.ndim > 2 or own[0].orbits)
                is_shared = figure.shares_colours and is_plain and not panel.tiles
                key = (
                    (main.unit, main.factor, main.diverging, is_width(own[0].caption))
                    if is_shared
                    else number
                )
                groups.setdefault(key, []).append((number, main))
    scales: dict[int, ColourScale] = {}
    for group in groups.values():
        (first, main), sample = group[0], np.concatenate([each.sample.ravel() for _, each in group])
        scale = raster_scale(replace(main, sample=sample), figure.panels[first].display)
        scales |= dict.fromkeys((number for number, _ in group), scale)
    return [scales.get(number) for number in range(len(scenes))]


def _letter(number: int) -> str:
    times, letter = divmod(number, 26)
    return f"({string.ascii_lowercase[letter] * (times + 1)})"
