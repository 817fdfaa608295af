"""The widgets that show results: an entry of the card, and the tiles of the start screen."""

from functools import partial

import dearpygui.dearpygui as dpg
from PIL import Image

from aflakpy.editor.controls.rows import Entry, Item, Tile, Tiles
from aflakpy.editor.viewers.card import is_one_line
from aflakpy.gui import colours
from aflakpy.gui.drawing.pen import texture_of
from aflakpy.gui.theme import SPACING
from aflakpy.gui.typeface import elided, printable, width_of
from aflakpy.gui.widgets.rows import Widget, call

_BUTTON = 22
_TILE = 172, 104


class EntryWidget(Widget[Entry]):
    def build(self) -> None:
        row, pixels = self.row, self.host.theme.pixels
        line = dpg.add_group(horizontal=True, parent=self.group)
        menu = call(lambda: self.host.choose(Item("", children=self.row.menu)))
        dpg.add_button(label="▾", width=pixels(_BUTTON), callback=menu, parent=line)
        label = elided(row.label, self.width - _BUTTON - SPACING)
        dpg.add_text(printable(label), color=colours.ACCENT, parent=line)
        text, colour = (
            printable(row.text),
            colours.WHITE if row.tone == "plain" else colours.TONES[row.tone],
        )
        if is_one_line(row) and width_of(label + text) < self.width - _BUTTON - 2 * SPACING:
            dpg.add_text(
                text, color=colour, indent=pixels(self.width - width_of(text)), parent=line
            )
        else:
            dpg.add_text(text, color=colour, wrap=pixels(self.width), parent=self.group)
        if row.help:
            dpg.add_text(
                printable(row.help), color=colours.DIM, wrap=pixels(self.width), parent=self.group
            )


class TilesWidget(Widget[Tiles]):
    def build(self) -> None:
        self._textures: list[int] = []
        across, line = max(1, int((self.width + SPACING) // (_TILE[0] + 2 * SPACING))), 0
        for number, tile in enumerate(self.row.tiles):
            if not number % across:
                line = dpg.add_group(
                    horizontal=True,
                    horizontal_spacing=self.host.theme.pixels(2 * SPACING),
                    parent=self.group,
                )
                dpg.add_spacer(height=1, parent=self.group)
            self._add(tile, dpg.add_group(parent=line))

    def remove(self) -> None:
        super().remove()
        for texture in self._textures:
            dpg.delete_item(texture)

    def _add(self, tile: Tile, column: int) -> None:
        (width, height), item = map(self.host.theme.pixels, _TILE), tile.item
        choose = call(partial(self.host.choose, item))
        self._textures.append(texture_of(_picture_of(tile), self.host.textures))
        picture = dpg.add_image_button(
            self._textures[-1], width=width, height=height, callback=choose, parent=column
        )
        dpg.bind_item_theme(picture, self.host.theme.unframed)
        self.explain(picture, item.help)
        name = dpg.add_button(
            label=elided(item.label, _TILE[0] - 4), width=width, callback=choose, parent=column
        )
        self.explain(name, item.help)
        if tile.button:
            use = call(partial(self.host.choose, tile.button))
            button = dpg.add_button(
                label=tile.button.label, width=width, callback=use, parent=column
            )
            dpg.bind_item_theme(button, self.host.theme.quiet)


def _picture_of(tile: Tile) -> Image.Image:
    """A sample whose picture is missing or damaged can still be opened."""
    try:
        with Image.open(tile.picture) as image:
            return image.convert("RGBA")
    except OSError:
        return Image.new("RGBA", _TILE, colours.CARD)
