"""Draws a viewer's picture, with its axes and its read-out."""

from functools import cache

import numpy as np

from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.viewers.picture import ColourBar, Picture, is_scatter, legend_places
from aflakpy.editor.viewers.rasters import Image
from aflakpy.editor.viewers.surface import Viewer
from aflakpy.editor.viewers.table import LINE, TableLayout
from aflakpy.gui import colours as c
from aflakpy.gui.drawing.handles import draw_handles
from aflakpy.gui.drawing.pen import Pen, Texture
from aflakpy.gui.typeface import NORMAL, SMALL, width_of, wrapped
from aflakpy.scenes.colours import LEVELS, ColourScale, ink_of
from aflakpy.scenes.scene import Cells, Labels, Marks, Raster, Text
from aflakpy.scenes.ticks import colour_ticks

_COMPASS = 70
_MOST_RINGS = 3000
_RESIDUAL = 2  # the layer of a fit's, which its line of zero follows


class ViewerDrawing:
    def __init__(
        self, pen: Pen, viewer: Viewer, picture: Picture, textures: tuple[Texture, Texture]
    ) -> None:
        self.pen, self.viewer, self.picture, self.textures = pen, viewer, picture, textures
        self.area, self.whole = picture.plot.area, Rect(0, 0, *(viewer.size or (1, 1)))

    def draw(self) -> None:
        match self.picture.main:
            case Cells():
                self.pen.rect(self.whole, c.PANEL)
                self._table(TableLayout(self.picture, self.viewer.scrolled))
            case Text(text):
                self.pen.rect(self.whole, c.PANEL)
                self._text(text)
            case _:
                self._content()
                self._margins()
        if staleness := self.viewer.staleness:
            x, y, width = self.whole.centre[0], self.area.bottom - 14, width_of(staleness, SMALL)
            card = Rect(x - width / 2 - 8, y - 10, x + width / 2 + 8, y + 10)
            self.pen.rect(card, c.faded(c.GROUND, 230), rounding=4)
            self.pen.text((x, y), staleness, c.WARNING, align=0.5)

    def _content(self) -> None:
        pen, picture, area = self.pen, self.picture, self.area
        if picture.image is not None and picture.image_area:
            pen.image(self.textures[0].of(picture.image), picture.image_area)
        for stroke in picture.strokes:
            is_fitted = not stroke.layer and self.viewer.spaxel and self.viewer.spaxel.model
            pen.line(stroke.points, self._colour(stroke.layer), 2.5 if is_fitted else 1)
        if picture.beam is not None:
            pen.polygon(picture.beam, c.faded(c.WHITE, 200))
            pen.line(picture.beam, c.BLACK)
        for path, texts in picture.guides:
            pen.line(path, c.BLACK, 3.5)
            pen.line(path, c.WHITE, 1.5)
            for at, text in texts:
                half = width_of(text, 12) / 2 + 2
                pen.rect(
                    Rect(at[0] - half, at[1] - 7, at[0] + half, at[1] + 7), c.faded(c.BLACK, 150)
                )
                pen.text(at, text, c.WHITE, 12, align=0.5)
        draw_handles(pen, self.viewer, area)
        for marks in (layer for layer in picture.scene.layers if isinstance(layer, Marks)):
            self._line_labels(marks)
        for labels in (layer for layer in picture.scene.layers if isinstance(layer, Labels)):
            self._labels(labels)
        if picture.divider is not None:
            pen.line([(picture.divider, area.top), (picture.divider, area.bottom)], c.WHITE, 1.5)
            pen.circle((picture.divider, area.centre[1]), 7, c.WHITE, c.BLACK)
        if self.viewer.sketch is not None:
            pen.line([*self.viewer.sketch.tolist(), self.viewer.sketch[0].tolist()], c.WHITE, 1.5)
        self._selected_markers()
        self._echo()

    def _colour(self, layer: int) -> c.Colour:
        if isinstance(self.picture.main, Raster):
            return c.named(ink_of(self.picture.scene, layer, self.picture.scale))
        if spaxel := self.viewer.spaxel:
            if not layer:
                return c.TEXT
            if spaxel.model and layer == _RESIDUAL + 1:
                return c.FAINT
        return c.of_layer(layer)

    def _labels(self, labels: Labels) -> None:
        plot = self.picture.plot
        room = labels.width * plot.area.width / plot.window.width
        places = plot.to_screen(np.column_stack([labels.x, labels.y]))
        for at, text in zip(places, labels.texts, strict=True):
            if self.area.contains(at):
                self.pen.text(at, text, c.TEXT, 12 if room > 60 else 10, align=0.5, room=room)

    def _classes(self, scale: ColourScale) -> None:
        places = legend_places(scale, self.whole[2:])
        for number, place in enumerate(places):
            more = len(scale.legend) - number
            if number == len(places) - 1 and more > 1:
                self.pen.text((place.left, place.centre[1]), f"and {more} more", c.DIM, 12)
                break
            red, green, blue = scale.table[number % LEVELS, :3].tolist()
            self.pen.rect(Rect.at((place.left, place.top + 3), (11, 11)), (red, green, blue))
            at = place.left + 15, place.centre[1]
            self.pen.text(at, scale.legend[number][1], c.TEXT, 12, room=place.width - 17)

    def _line_labels(self, marks: Marks) -> None:
        rows: list[list[tuple[float, float]]] = [[] for _ in range(4)]  # the spans that are taken
        for x, label in zip(map(self.picture.plot.screen_x, marks.x), marks.labels, strict=True):
            if not self.area.left < x < self.area.right:
                continue
            self.pen.line([(x, self.area.top), (x, self.area.bottom)], c.faded(c.DIM, 70))
            end = x + 6 + width_of(label, 12)
            free = [n for n, row in enumerate(rows) if all(end < a or b < x for a, b in row)]
            if free:
                rows[free[0]].append((x, end))
                y = self.area.top + 28 + 15 * free[0]
                self.pen.rect(Rect(x + 1, y - 7, end, y + 7), c.faded(c.GROUND, 215))
                self.pen.text((x + 3, y), label, c.DIM, 12)

    def _selected_markers(self) -> None:
        for places in map(self.picture.plot.to_screen, self.viewer.selected_markers):
            seen = ((places >= self.area[:2]) & (places <= self.area[2:])).all(axis=1)
            for x, y in places[seen][:_MOST_RINGS].tolist():
                self.pen.circle((x, y), 9, c.faded(c.ACCENT, 220), c.BLACK)

    def _echo(self) -> None:
        if self.viewer.echo is None:
            return
        x, y = self.viewer.echo
        if y is None:
            x = self.picture.plot.screen_x(x)
            self.pen.line([(x, self.area.top), (x, self.area.bottom)], c.faded(c.WHITE, 120))
            return
        x, y = self.picture.plot.to_screen((x, y)).tolist()
        for colour, thickness in ((c.BLACK, 3), (c.WHITE, 1)):
            for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                self.pen.line(
                    [(x + 4 * dx, y + 4 * dy), (x + 11 * dx, y + 11 * dy)], colour, thickness
                )

    def _legend(self, leftmost: float) -> None:
        """Draw the legend: above a chart if it fits there, or else in a corner."""
        layers = enumerate(self.picture.scene.layers)
        labels = [(n, label) for n, layer in layers if (label := getattr(layer, "label", ""))]
        if spaxel := self.viewer.spaxel:
            blank = "" if self.picture.strokes else ": no data"
            labels.insert(0, (0, f"spaxel ({spaxel.x}, {spaxel.y}){blank}"))
        x, y = self.area.right - 6, 10.0
        fits_above = sum(width_of(label, SMALL) + 14 for _, label in labels) < x - leftmost
        if fits_above and not self.picture.scale:
            for layer, label in reversed(labels):
                x -= 14 + self.pen.text((x, y), label, self._colour(layer), align=1)
            return
        room = self.area.width - 12
        below = _COMPASS if self.picture.scene.has_compass else 0
        for row, (layer, label) in enumerate(labels[: int(self.area.height // 34)]):
            y, width = self.area.top + 12 + below + 17 * row, min(room, width_of(label, SMALL))
            ground = c.TEXT if self._colour(layer)[:3] == c.BLACK[:3] else c.GROUND
            self.pen.rect(Rect(x - width - 4, y - 8, x + 3, y + 9), c.faded(ground, 200))
            self.pen.text((x, y), label, self._colour(layer), align=1, room=room)

    def _margins(self) -> None:
        """Painting the margins over the content is what clips it."""
        pen, area, whole, picture = self.pen, self.area, self.whole, self.picture
        pen.rect(whole._replace(right=area.left), c.PANEL)
        pen.rect(whole._replace(left=area.right), c.PANEL)
        pen.rect(whole._replace(bottom=area.top), c.PANEL)
        pen.rect(whole._replace(top=area.bottom), c.PANEL)
        pen.rect(area, edge=c.BORDER)
        x_title, y_title = (ticks.title for ticks in picture.ticks) if picture.ticks else ("", "")
        heading, room = picture.scene.heading, whole.width - 12
        if not picture.scene.sky and y_title != "y":  # which go without saying
            heading = ", ".join(filter(None, (y_title, heading)))
        if picture.scale and picture.bar:
            caption = self._colour_bar(picture.scale, picture.bar)
            room -= 12 + pen.text((whole.right - 6, 10), caption, c.DIM, align=1, room=room * 0.7)
        elif picture.scale:
            self._classes(picture.scale)
        self._legend(pen.text((6, 10), heading, c.DIM, room=room) + 24)
        self._ticks()
        y = area.bottom + (27 if picture.ticks else 11)
        if text := self.viewer.readout():
            pen.text((6, y), text, room=whole.width - 12)
        else:
            has_lasso = is_scatter(picture) and self.viewer.output
            hint = "    (drag a lasso to make a region)" if has_lasso else ""
            fits = width_of(x_title + hint, SMALL) < area.width
            pen.text((area.centre[0], y), x_title + hint * fits, c.DIM, align=0.5, room=area.width)

    def _ticks(self) -> None:
        pen, area, plot = self.pen, self.area, self.picture.plot
        across, up = (
            (ticks.marks for ticks in self.picture.ticks) if self.picture.ticks else ([], [])
        )
        free = 0.0
        for x, label in sorted(
            (round(plot.screen_x(position)), label) for position, label in across
        ):
            pen.rect(Rect(x, area.bottom, x + 1, area.bottom + 4), c.DIM)
            half = width_of(label, 12) / 2
            if free < x - half and x + half < self.whole.right:
                free = x + 6 + pen.text((x, area.bottom + 12), label, c.DIM, 12, align=0.5) / 2
        for position, label in up:
            y = round(plot.screen_y(position))
            pen.rect(Rect(area.left - 4, y, area.left, y + 1), c.DIM)
            if y > area.top + 3:
                pen.text((area.left - 7, y), label, c.DIM, 12, align=1, room=area.left - 7)

    def _colour_bar(self, scale: ColourScale, bar: ColourBar) -> str:
        """Draw the bar, and return its caption: the unit, or the limit that a drag would move."""
        pen, main, whole = self.pen, self.picture.main, self.whole
        ramp = _ramp(scale.colormap, scale.reverse, bar.is_upright)
        pen.image(self.textures[1].of(ramp), bar.rect)
        heights = self.picture.histogram if self.picture.ticks or not bar.is_upright else []
        for number, height in enumerate(heights):
            left, top, right, bottom = bar.part(number / len(heights), (number + 1) / len(heights))
            column = Rect(left - 2 - round(22 * height), top, left - 2, bottom)
            lying = Rect(left, top - 2 - round(16 * height), right, top - 2)
            pen.rect(column if bar.is_upright else lying, c.HOVERED)
        for fraction, label in colour_ticks(
            scale, max(2, int(bar.length // (36 if bar.is_upright else 70)))
        ):
            mark, half = bar.part(fraction, fraction), width_of(label, 12) / 2
            if bar.is_upright:
                pen.text(
                    (mark.right + 4, mark.top), label, c.DIM, 12, room=whole.right - mark.right - 4
                )
            elif half < mark.left < whole.right - half:
                pen.text((mark.left, mark.bottom + 10), label, c.DIM, 12, align=0.5)
        pointer = self.viewer.pointer
        if pointer and bar.reach.contains(pointer):
            is_high = bar.fraction(pointer) > 0.5
            pen.rect(bar.part(0.5, 1) if is_high else bar.part(0, 0.5), edge=c.WHITE)
            name, limit = ("upper", scale.high) if is_high else ("lower", scale.low)
            return f"{name} limit {limit * scale.factor:.5g}"
        return main.unit if isinstance(main, Raster) else ""

    def _text(self, text: str) -> None:
        room = self.whole.width - 20
        if len(text) < 40 and "\n" not in text and width_of(text, 22) < room:
            self.pen.text(self.whole.centre, text, size=22, align=0.5)
            return
        lines = wrapped(text, room, NORMAL)[int(self.viewer.scrolled[1]) :]
        for number, line in enumerate(lines[: int(self.whole.height // LINE) + 1]):
            self.pen.text((10, 14 + LINE * number), line, size=NORMAL)

    def _table(self, sheet: TableLayout) -> None:
        lefts = sheet.lefts()
        for number, texts in enumerate([*sheet.headings, *sheet.rows()]):
            stripe = self.whole._replace(top=LINE * number, bottom=LINE * (number + 1))
            is_heading, row = number < len(sheet.headings), sheet.row_at(stripe.top)
            coats: list[c.Colour] = [
                c.RAISED if is_heading else c.CANVAS if number % 2 else c.PANEL
            ]
            selected = self.viewer.selected_rows
            if row is not None and selected is not None and row in selected:
                coats.append(c.faded(c.ACCENT, 60))
            if row is not None and row == self.viewer.marked_row:
                coats.append(c.faded(c.ACCENT, 90))
            for coat in coats:
                self.pen.rect(stripe, coat)
            for column, x in lefts.items():
                width, ink = sheet.widths[column], c.ACCENT if is_heading else c.TEXT
                for coat in coats if column == 0 and sheet.origin[0] else ():  # over the others
                    self.pen.rect(stripe._replace(right=x + width), coat)
                self.pen.text((x + 8, stripe.centre[1]), texts[column], ink, room=width - 8)
        for thumb in filter(None, (sheet.thumb, sheet.thumb_across)):
            self.pen.rect(thumb, c.BORDER, rounding=3)
        if not sheet.count:
            self.pen.text(self.whole.centre, "No rows", c.DIM, align=0.5)


@cache
def _ramp(colormap: str, reverse: bool, is_upright: bool) -> Image:
    table = ColourScale(0, 1, "linear", colormap, reverse).table[:LEVELS] / 255
    lying = np.repeat(table[np.newaxis], 16, axis=0)
    return np.rot90(lying) if is_upright else lying
