"""The look of the toolkit's own widgets, at any interface scale."""

import dearpygui.dearpygui as dpg

from aflakpy.gui import colours as c
from aflakpy.gui.typeface import FONT_FILE, NORMAL

PADDING, SPACING = 8, 6
MENU_BAR = 23
BUTTON_MARGIN, TOOL_MARGIN = 20, 13  # around a label, with the gap to the next: plain, in a toolbar
FRAME_PADDING, CARD_PADDING = (7, 4), (12, 10)

_COLOURS: dict[c.Colour, str] = {
    c.PANEL: "WindowBg",
    c.GROUND: "MenuBarBg FrameBg",
    c.RAISED: "Button FrameBgHovered FrameBgActive",
    c.CARD: "PopupBg",
    c.HOVERED: "ButtonHovered HeaderHovered ScrollbarGrab",
    c.CHOSEN: "ButtonActive Header HeaderActive TextSelectedBg SliderGrab",
    c.ACCENT: "CheckMark SliderGrabActive",
    c.BORDER: "Border Separator",
    c.TEXT: "Text",
    c.FAINT: "TextDisabled",
    c.CLEAR: "ChildBg ScrollbarBg NavHighlight ResizeGrip",
}
_SIZES: dict[str, tuple[float, ...]] = {
    "WindowPadding": (PADDING, PADDING),
    "FramePadding": FRAME_PADDING,
    "ItemSpacing": (SPACING, SPACING),
    "CellPadding": (0, 3),
    "ScrollbarSize": (11,),
    "FrameRounding": (4,),
    "GrabRounding": (3,),
    "PopupRounding": (5,),
    "WindowBorderSize": (0,),
}
_EDGE_TO_EDGE: dict[str, tuple[float, ...]] = {"WindowPadding": (0, 0), "ItemSpacing": (SPACING, 0)}


class Theme:
    def __init__(self) -> None:
        with dpg.font_registry():
            dpg.bind_font(dpg.add_font(str(FONT_FILE), int(NORMAL)))
            self.title_font = dpg.add_font(str(FONT_FILE), 34)
        self.scale = 0.0
        self._sized: list[tuple[int, tuple[float, ...]]] = []
        self._base = self._theme(_COLOURS, _SIZES)
        self.edge_to_edge = self._theme({}, _EDGE_TO_EDGE)
        self.padded = self._theme({c.PANEL: "ChildBg"}, _SIZES)
        self.toolbar = self._theme(
            {c.CLEAR: "Button", c.PANEL: "ChildBg"},
            {"WindowPadding": (4, 3), "FramePadding": (5, 2), "ItemSpacing": (3, 2)},
        )
        self.checked = self._theme({c.CHOSEN: "Button"}, {})
        self.warning = self._theme({c.WARNING: "Text"}, {})
        self.quiet = self._theme({c.CLEAR: "Button", c.DIM: "Text"}, {"FramePadding": (7, 1)})
        self.unframed = self._theme({}, {"FramePadding": (0, 0)})
        self.card = self._theme(
            {
                c.CARD: "ChildBg",
                c.HOVERED: "Button",
                c.CHOSEN: "ButtonHovered",
            },
            {"ChildRounding": (6,), "WindowPadding": CARD_PADDING},
        )
        self.veil = self._theme({c.faded(c.BLACK, 120): "WindowBg"}, {})
        self.glass = self._theme({c.CLEAR: "WindowBg"}, {})
        self.ground = self._theme({c.CANVAS: "WindowBg"}, {})
        self.canvas = self._theme({c.CANVAS: "WindowBg"}, _EDGE_TO_EDGE)
        dpg.bind_theme(self._base)

    def set_scale(self, scale: float) -> None:
        self.scale = scale
        dpg.set_global_font_scale(scale)
        for style, sizes in self._sized:
            dpg.set_value(style, [size * scale for size in sizes])

    def pixels(self, length: float) -> int:
        return round(length * self.scale)

    def _theme(self, colours: dict[c.Colour, str], sizes: dict[str, tuple[float, ...]]) -> int:
        theme: int = dpg.add_theme()
        for is_enabled in (True, False):
            part = dpg.add_theme_component(dpg.mvAll, parent=theme, enabled_state=is_enabled)
            for colour, names in colours.items():
                for name in names.split():
                    shade = c.FAINT if name == "Text" and not is_enabled else colour
                    dpg.add_theme_color(getattr(dpg, f"mvThemeCol_{name}"), shade, parent=part)
            for name, numbers in sizes.items():
                style = dpg.add_theme_style(
                    getattr(dpg, f"mvStyleVar_{name}"), *numbers, parent=part
                )
                self._sized.append((style, numbers))
        return theme
