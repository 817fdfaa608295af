"""Reads the mouse and the keyboard once a frame, and hands what it finds to the editor."""

import string
from collections.abc import Callable, Sequence

import dearpygui.dearpygui as dpg

from aflakpy.editor.commands.menu_bar import WHILE_TYPING, press_key
from aflakpy.editor.controls.mouse import Button, Pointer
from aflakpy.editor.workspace import Workspace
from aflakpy.gui.widgets.pad import Pad

_BUTTONS: dict[Button, int] = {
    "left": dpg.mvMouseButton_Left,
    "right": dpg.mvMouseButton_Right,
    "middle": dpg.mvMouseButton_Middle,
}
_SAME_NAME = (
    *string.ascii_uppercase,
    "Escape",
    "Delete",
    "Home",
    "Up",
    "Down",
    "Left",
    "Right",
    "F1",
)
_KEYS = {getattr(dpg, f"mvKey_{name}"): name for name in _SAME_NAME} | {
    dpg.mvKey_Return: "Enter",
    dpg.mvKey_NumPadEnter: "Enter",
    dpg.mvKey_Back: "Backspace",
    dpg.mvKey_Spacebar: "Space",
}


class Controls:
    def __init__(self, workspace: Workspace, finish_typing: Callable[[], None]) -> None:
        self._workspace, self._finish_typing = workspace, finish_typing
        self._held: tuple[Pad, Button] | None = None
        self._last: object = None
        self._notches = 0.0
        self._held_before = False, False, False  # the modifiers, a frame ago
        self._keys: list[int] = []
        with dpg.handler_registry():
            dpg.add_mouse_wheel_handler(callback=self._on_wheel)
            dpg.add_key_press_handler(callback=lambda key: self._keys.append(key))

    def poll(self, pads: Sequence[Pad], *, typing: bool) -> bool:
        """Pass on the mouse and the keys, and return whether the user did anything."""
        down = [button for button, code in _BUTTONS.items() if dpg.is_mouse_button_down(code)]
        keys, notches, self._keys, self._notches = self._keys, self._notches, [], 0.0
        state = dpg.get_mouse_pos(local=False), down
        has_moved, self._last = state != self._last, state
        for name in filter(None, map(_KEYS.get, keys)):
            self._press_key(name, typing)
        self._held_before = _modifiers()
        if self._held:
            if has_moved:
                self._drag(*self._held, down)
        else:
            is_free = self._workspace.session.dialog is None
            for pad in pads:
                if pad.surface:
                    self._point(pad, is_free and pad.is_hovered, notches)
        return bool(has_moved or keys or notches or down)

    def _press_key(self, name: str, typing: bool) -> None:
        # A quick chord's Ctrl may be up again by the end of the frame in which its key went down.
        ctrl, shift, _ = map(max, _modifiers(), self._held_before)
        chord = "+".join(
            word for word, held in (("Ctrl", ctrl), ("Shift", shift), (name, True)) if held
        )
        if name == "Enter" or chord in WHILE_TYPING or not typing:
            self._finish_typing()
        press_key(self._workspace, chord, typing=typing)

    def _drag(self, pad: Pad, button: Button, down: list[Button]) -> None:
        if pad.surface is None:  # its panel has gone
            self._workspace.mouse.cancel()
            self._held = None
            return
        pointer = self._pointer(pad, button if button in down else None)
        pad.surface.hover(pointer)
        self._workspace.mouse.move(pointer)
        self._held = self._held if pointer.button else None

    def _point(self, pad: Pad, is_hovered: bool, notches: float) -> None:
        surface, pointer = pad.surface, self._pointer(pad, None) if is_hovered else None
        assert surface is not None
        surface.hover(pointer)
        if pointer is None:
            return
        if notches:
            self._workspace.session.attempt(lambda: surface.scroll(pointer, notches))
        for button, code in _BUTTONS.items():
            if dpg.is_mouse_button_clicked(code) and not self._held:
                self._finish_typing()
                self._held = pad, button
                double = dpg.is_mouse_button_double_clicked(code)
                self._workspace.mouse.press(surface, self._pointer(pad, button, double))

    def _pointer(self, pad: Pad, button: Button | None, double: bool = False) -> Pointer:
        (x, y), (left, top) = dpg.get_mouse_pos(local=False), pad.origin
        scale, (ctrl, shift, alt) = self._workspace.session.preferences.scale, _modifiers()
        return Pointer(((x - left) / scale, (y - top) / scale), button, double, shift, ctrl, alt)

    def _on_wheel(self, notches: float) -> None:
        self._notches += notches


def _modifiers() -> tuple[bool, bool, bool]:
    ctrl, shift, alt = map(
        dpg.is_key_down, (dpg.mvKey_ModCtrl, dpg.mvKey_ModShift, dpg.mvKey_ModAlt)
    )
    return ctrl, shift, alt
