"""Decides what the mouse means in a viewer, and what stands above its picture."""

from collections.abc import Callable
from functools import partial

from aflakpy.editor.controls.dialogs import Menu, Sheet
from aflakpy.editor.controls.mouse import Drag, Pointer
from aflakpy.editor.controls.rows import Buttons, Field, Item, Note, Row
from aflakpy.editor.panels.failures import failure_rows
from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers import drags
from aflakpy.editor.viewers.handles import drawing
from aflakpy.editor.viewers.handles.outline import REACH
from aflakpy.editor.viewers.handles.placed import KNOB, Line, Mover, Span
from aflakpy.editor.viewers.menus import viewer_menus
from aflakpy.editor.viewers.picture import Picture, is_map, is_scatter
from aflakpy.editor.viewers.pinning import comparison_rows, pin_item
from aflakpy.editor.viewers.redshift import peak_items
from aflakpy.editor.viewers.state import ViewerState
from aflakpy.editor.viewers.table import LINE, SCROLL_BAR, TableLayout
from aflakpy.engine.outcome import Failure
from aflakpy.engine.plan import NodePath
from aflakpy.graph.layout import Point
from aflakpy.scenes.scene import Cells, Curve, Points3D, Text, Window

_ZOOM_PER_NOTCH = 1.25
_FEW_ROWS = 6  # too few to search
_MOST_WARNINGS = 40


class Viewer(ViewerState):
    def __init__(
        self, session: Session, output: str | None, reveal: Callable[[NodePath], None]
    ) -> None:
        super().__init__(session, output)
        self._reveal = reveal

    def rows(self) -> list[Row]:
        shown = self.shown
        if isinstance(shown, Failure):
            mark = [Note(f"({self.staleness})", "warning")] if self.staleness else []
            unpin = [Buttons((pin_item(self),))] if self.pin else []
            return [*self.failure_rows(shown), *mark, *unpin]
        if shown is None:
            return []
        if self.twin_of:
            label = self.twin_of.pin.label if self.twin_of.pin else ""
            rows: list[Row] = [Buttons((Item(label.capitalize(), enabled=False),))]
        else:
            rows = [Buttons(tuple(viewer_menus(self, shown)))]
        rows += [*comparison_rows(self), *self.warning_rows()]
        if isinstance(shown.main, Cells) and (
            self.header or self.query or TableLayout(shown, (0, 0)).count > _FEW_ROWS
        ):
            rows.append(Field("search", "", self.query, self._search, "filter", hint="Search"))
        elif planes := shown.scene.planes:
            channel = shown.scene.channel if self.display.channel is None else self.display.channel
            rows.append(Field("channel", "", str(channel), self._step_to, "slider", count=planes))
        return rows

    def failure_rows(self, failure: Failure) -> list[Row]:
        return failure_rows(self.session, failure, self._reveal)

    def warning_rows(self) -> list[Row]:
        """Return one line, on which a click shows them all."""
        if self.twin_of or not (warnings := self.warnings):
            return []
        notes: list[Row] = [Note(text, "warning") for text in warnings[:_MOST_WARNINGS]]
        sheet = Sheet(f'Warnings on "{self.name}"', lambda: notes, 620)
        count = f"({len(warnings)}) " if len(warnings) > 1 else ""
        help = "\n\n".join(warnings[:3])
        show = partial(self.session.show, sheet)
        return [Buttons((Item(f"⚠ {count}{warnings[0]}", show, help=help, tone="warning"),))]

    def resize(self, size: Point | None) -> None:
        self.size = size

    def hover(self, pointer: Pointer | None) -> None:
        self.pointer = pointer.at if pointer else None

    def scroll(self, pointer: Pointer, notches: float) -> None:
        picture = self.picture
        if picture is None:
            return
        if isinstance(picture.main, Cells):
            x, y = TableLayout(picture, self.scrolled).origin
            self.scrolled = (x - 60 * notches, y) if pointer.shift else (x, y - 3 * notches)
        elif isinstance(picture.main, Text):
            last = picture.main.text.count("\n") + len(picture.main.text) // 40
            self.scrolled = 0.0, max(0.0, min(self.scrolled[1] - 3 * notches, last))
        elif pointer.shift and picture.scene.planes:
            self._step_to(
                str(max(0, min(picture.scene.channel + round(notches), picture.scene.planes - 1)))
            )
        else:
            self._zoom(picture, pointer, _ZOOM_PER_NOTCH**notches)

    def press(self, pointer: Pointer) -> Drag | None:
        picture = self.picture
        if picture is None or isinstance(picture.main, Text):
            return None
        if isinstance(picture.main, Cells):
            return self._scroll_by_hand(TableLayout(picture, self.scrolled), pointer)
        if pointer.button != "left" or pointer.alt:
            items = [*peak_items(self, picture, pointer.at), *viewer_menus(self, picture)]
            menu = partial(self.session.show, Menu(items))
            has_menu = pointer.button == "right" and self.address and not self.twin_of
            return drags.pan(self, picture, pointer, menu if has_menu else None)
        if picture.divider is not None and abs(pointer.at[0] - picture.divider) < REACH:
            return drags.swipe(self, picture)
        if picture.bar and picture.bar.reach.contains(pointer.at) and not self.shows_difference:
            if pointer.double:
                self.restyle(interval="auto")
            return None if pointer.double else drags.move_limit(self, picture, pointer)
        is_on_map = is_map(picture) and picture.plot.area.contains(pointer.at)
        if is_on_map and (pointer.shift or pointer.ctrl) and not (self.tool or self.twin_of):
            self.tool = drawing.last_tool(self)
        if self.tool and is_map(picture):
            return drawing.draw(self, pointer) if is_on_map else None
        if pointer.double:
            self.zoom_to(None)
            return None
        if not self.twin_of and (pad := self.pad()):
            return drawing.pen_stroke(self, picture, pointer, pad)
        if grabbed := self.grabbed(pointer.at):
            return drags.move_handle(self, pointer, *grabbed)
        if isinstance(picture.main, Points3D) or picture.scene.orbits:
            return drags.orbit(self, pointer)
        if is_scatter(picture) and self.output and not self.twin_of:
            return drawing.lasso(self, picture, pointer)
        return drags.pan(self, picture, pointer, partial(setattr, self, "click", pointer))

    def grabbed(self, at: Point) -> tuple[str, Mover] | None:
        """Return the handle that a press would take. Edges and grips go before insides.

        A line within a band is taken by its top, and the band anywhere else.
        """
        picture = self.picture
        placed = self.placed() if picture and picture.plot.area.grown(4).contains(at) else []
        under = [h for h in placed if isinstance(h, Span) and min(h.ends) <= at[0] <= max(h.ends)]
        if under and picture:  # not the edge of a neighbour
            is_at_top = at[1] < picture.plot.area.top + KNOB
            lines = [h for h in placed if isinstance(h, Line) and (is_at_top or not h.is_vertical)]
            placed = [*under, *lines]
        for finely in (True, False):
            for handle in reversed(placed):
                if mover := handle.grab(at, finely=finely):
                    return handle.id, mover
        return None

    def _zoom(self, picture: Picture, pointer: Pointer, factor: float) -> None:
        plot, window = picture.plot, picture.plot.window
        painted = self.painter.painting
        if self.window and painted and painted.request.appearance.window != self.window:
            window = self.window  # the wheel is ahead of the painter
        factors = factor, factor
        if isinstance(picture.main, Curve):
            factors = (1.0, factor) if pointer.shift or pointer.ctrl else (factor, 1.0)
            if not pointer.shift and not pointer.ctrl and not (self.window and self.window.height):
                window = Window(window.left, window.right, 0, 0)
            elif not window.height:
                window = Window(window.left, window.right, *plot.window[2:])
        if zoomed := drags.zoomed(window, factors, plot.to_scene(pointer.at)):
            self.zoom_to(zoomed if window.height else Window(zoomed.left, zoomed.right, 0, 0))

    def _scroll_by_hand(self, sheet: TableLayout, start: Pointer) -> Drag:
        (x, y), area = sheet.origin, sheet.picture.plot.area
        on_bar = start.at[0] > area.right - SCROLL_BAR
        is_below = sheet.thumb_across and start.at[1] > area.bottom - SCROLL_BAR
        moved = False
        while (pointer := (yield)).button:
            moved = moved or pointer.left(start)
            dx, dy = pointer.at[0] - start.at[0], pointer.at[1] - start.at[1]
            if on_bar:
                self.scrolled = x, y + dy * sheet.count / area.height
            elif is_below:
                self.scrolled = x + dx * sheet.width / area.width, y
            else:
                self.scrolled = x - dx, y - dy / LINE
        if start.button == "left" and not moved:
            self.scrolled, self.click = (x, y), start

    def _search(self, query: str) -> None:
        self.query, self.scrolled = query, (0.0, 0.0)

    def _step_to(self, channel: str) -> None:
        self.restyle(channel=int(channel))
