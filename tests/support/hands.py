"""Works a `Workspace` as a user would, with no window."""

import numpy as np

from aflakpy.editor.canvas.wiring import End
from aflakpy.editor.commands.menu_bar import menu_bar, press_key
from aflakpy.editor.controls.dialogs import Menu
from aflakpy.editor.controls.mouse import Pointer
from aflakpy.editor.controls.rows import Buttons, Entry, Field, Listing, Tiles
from tests.support.toys import until

VIEWER_SIZE = (520.0, 420.0)


class Hands:
    def __init__(self, workspace):
        self.workspace, self.session, self.canvas = workspace, workspace.session, workspace.canvas
        self.canvas.resize((1400.0, 900.0))

    @property
    def document(self):
        return self.workspace.document

    @property
    def graph(self):
        return self.document.graph

    @property
    def notice(self):
        return self.session.notices[-1].text

    def viewer(self, output):
        return self.workspace.gallery.viewers[output]

    def update(self):
        self.workspace.gallery.follow_document()
        for viewer in self.workspace.gallery.all:
            viewer.resize(VIEWER_SIZE)
        self.workspace.update()

    def settle(self):
        for _ in range(2):
            until(
                lambda: self.update() or not (self.workspace.busy or self.workspace.thumbnails.busy)
            )
        return self

    def key(self, *chords):
        for chord in chords:
            press_key(self.workspace, chord)
            self.update()

    def drag(self, surface, start, *path, button="left", release=True, **keys):
        def pointer(at, held):
            return Pointer((float(at[0]), float(at[1])), held, **keys)

        self.workspace.mouse.press(surface, pointer(start, button))
        for at in path:
            self.workspace.mouse.move(pointer(at, button))
            self.update()
        if release:
            self.workspace.mouse.move(pointer([start, *path][-1], None))
        self.update()

    def wire(self, start, end):
        self.drag(self.canvas, start, np.add(start, end) / 2 + 7, end)

    def select(self, *ids):
        for number, id in enumerate(ids):
            self.drag(self.canvas, self.node(id), shift=number > 0)

    def on_canvas(self, x, y):
        return np.array(self.canvas.camera.to_screen((x, y)))

    def node(self, id):
        rect = self.canvas.board.boxes[id].rect
        return self.on_canvas(rect.centre[0], rect.top + 12)

    def outlet(self, id, port="result"):
        return self.on_canvas(*self.canvas.board.socket(End(id, port, False)).at)

    def inlet(self, id, port):
        if port not in self.canvas.board.boxes[id].inputs:
            self.canvas.toggle_fold(id)
        return self.on_canvas(*self.canvas.board.socket(End(id, port, True)).at)

    def at(self, output, x, y=None):
        plot = self.viewer(output).picture.plot
        return np.array([plot.screen_x(x), plot.area.centre[1] if y is None else plot.screen_y(y)])

    def drag_in(self, output, *points, **options):
        """Drag through points of a viewer's scene, each an x or an (x, y)."""
        path = [self.at(output, *np.atleast_1d(point)) for point in points]
        self.drag(self.viewer(output), *path, **options)
        self.settle()

    def choose(self, *labels, among=None):
        """Follow `labels` through the rows given, or else the dialog, or else the menu bar."""
        dialog = self.session.dialog
        if among is not None:
            items = items_of(among)
        elif dialog:
            items = dialog.items if isinstance(dialog, Menu) else items_of(dialog.rows())
        else:
            items = menu_bar(self.workspace)
        for label in labels:
            item = next(item for item in items if item.label == label)
            items = item.children
        assert item.enabled
        self.session.answer(item.action)
        self.update()

    def in_viewer(self, output, *labels):
        self.choose(*labels, among=self.viewer(output).rows())
        self.settle()

    def inspector(self):
        return self.rows("inspector")

    def rows(self, panel):
        return self.workspace.rows_of(panel, self.workspace.statuses)

    def fill(self, label, text):
        rows = self.session.dialog.rows() if self.session.dialog else self.inspector()
        [field] = [row for row in rows if isinstance(row, Field) and row.label == label]
        self.session.attempt(lambda: field.commit(str(text)))
        self.update()

    def enter(self, text):
        """Type into a palette or a file picker, and press Enter."""
        self.fill("", text)
        self.key("Enter")


def items_of(rows):
    lists = (row.items for row in rows if isinstance(row, Buttons | Listing))
    beside = (row.buttons for row in rows if isinstance(row, Field))
    menus = (row.menu for row in rows if isinstance(row, Entry))
    tiles = ([tile.item for tile in row.tiles] for row in rows if isinstance(row, Tiles))
    return [item for items in (*lists, *beside, *menus, *tiles) for item in items]
