"""The geometry of a table that scrolls. Only the rows in sight are ever formatted."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.viewers.picture import Picture
from aflakpy.graph.layout import Point
from aflakpy.scenes.cells import heading_rows, row_text
from aflakpy.scenes.scene import Cells

LINE = 19.0
SCROLL_BAR = 12.0
_CHARACTER, _PADDING = 7.4, 16.0
_LONGEST_CELL = 70
_MEASURED_ROWS = 200


def column_widths(cells: Cells, rows: Iterable[int]) -> list[float]:
    columns = zip(*heading_rows(cells), *(row_text(cells, row) for row in rows), strict=True)
    return [min(_LONGEST_CELL, max(map(len, texts))) * _CHARACTER + _PADDING for texts in columns]


@dataclass(frozen=True)
class TableLayout:
    picture: Picture
    scrolled: Point

    @cached_property
    def cells(self) -> Cells:
        assert isinstance(self.picture.main, Cells)
        return self.picture.main

    @cached_property
    def headings(self) -> list[list[str]]:
        return heading_rows(self.cells)

    @property
    def count(self) -> int:
        return 0 if self.picture.rows is None else len(self.picture.rows)

    @property
    def in_sight(self) -> int:
        area = self.picture.plot.area
        lines = (area.height - SCROLL_BAR * (self.width > area.width)) // LINE
        return max(1, int(lines) - len(self.headings))

    @cached_property
    def widths(self) -> list[float]:
        assert self.picture.rows is not None
        return column_widths(self.cells, self.picture.rows[:: 1 + self.count // _MEASURED_ROWS])

    @property
    def thumb(self) -> Rect | None:
        area = self.picture.plot.area
        if self.count <= self.in_sight:
            return None
        height = max(24.0, (area.height - LINE) * self.in_sight / self.count)
        top = LINE + (area.height - LINE - height) * self.origin[1] / (self.count - self.in_sight)
        return Rect(area.right - SCROLL_BAR + 3, top, area.right - 2, top + height)

    @property
    def width(self) -> float:
        return sum(self.widths) + SCROLL_BAR

    @property
    def thumb_across(self) -> Rect | None:
        area = self.picture.plot.area
        if self.width <= area.width:
            return None
        track = area.width - SCROLL_BAR
        length = max(24.0, track * area.width / self.width)
        left = area.left + (track - length) * self.origin[0] / (self.width - area.width)
        return Rect(left, area.bottom - SCROLL_BAR + 3, left + length, area.bottom - 2)

    @property
    def origin(self) -> Point:
        """How far the table is scrolled: across in pixels, and down in rows."""
        across = self.width - self.picture.plot.area.width
        down = self.count - self.in_sight
        return max(0.0, min(self.scrolled[0], across)), max(0.0, min(self.scrolled[1], down))

    def row_at(self, y: float) -> int | None:
        """Return the table's own row that is shown at this height."""
        line, rows = int(y // LINE) - len(self.headings), self.picture.rows
        number = int(self.origin[1]) + line
        return int(rows[number]) if rows is not None and line >= 0 and number < len(rows) else None

    def lefts(self) -> dict[int, float]:
        """Return where each column in sight starts. A narrow first one stays, to name the rows."""
        width, first = self.picture.plot.area.width, sum(self.widths[:1])
        starts = dict(enumerate(accumulate(self.widths[:-1], initial=-self.origin[0])))
        if first > width / 3:
            return {n: x for n, x in starts.items() if -self.widths[n] < x < width}
        shown = {n: x for n, x in starts.items() if first - self.widths[n] < x < width}
        return shown | {0: 0.0} if self.widths else {}

    def scrolled_to(self, row: int) -> Point:
        """Return the least scrolling that brings a row into sight."""
        assert self.picture.rows is not None
        number, (across, down) = int(self.picture.rows.searchsorted(row)), self.origin
        return across, min(number, max(down, number - self.in_sight + 1))

    def row(self, number: int) -> list[str]:
        assert self.picture.rows is not None
        return row_text(self.cells, int(self.picture.rows[number]))

    def rows(self) -> list[list[str]]:
        first = int(self.origin[1])
        return [self.row(n) for n in range(first, min(self.count, first + self.in_sight + 1))]
