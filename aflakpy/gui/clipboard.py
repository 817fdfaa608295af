"""The system's clipboard."""

import ctypes

import dearpygui.dearpygui as dpg
from dearpygui import _dearpygui

_GET_TEXT = "_ZN5ImGui16GetClipboardTextEv"  # ImGui::GetClipboardText()


class SystemClipboard:
    def read(self) -> str:
        # The toolkit's own call aborts the process if the clipboard is empty or holds a picture.
        if get_text := getattr(ctypes.CDLL(_dearpygui.__file__), _GET_TEXT, None):
            get_text.restype = ctypes.c_char_p
            return bytes(get_text() or b"").decode(errors="replace")
        return str(dpg.get_clipboard_text() or "")

    def write(self, text: str) -> None:
        dpg.set_clipboard_text(text)
