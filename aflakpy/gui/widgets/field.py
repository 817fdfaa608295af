"""The widget of a field. Typed text is committed when the keyboard leaves it."""

from functools import partial

import dearpygui.dearpygui as dpg

from aflakpy.editor.controls.rows import Field
from aflakpy.gui import colours
from aflakpy.gui.theme import SPACING
from aflakpy.gui.typeface import elided, folded, printable, width_of
from aflakpy.gui.widgets.rows import Widget, call

_BUTTON = 22


class FieldWidget(Widget[Field]):
    def build(self) -> None:
        row, pixels = self.row, self.host.theme.pixels
        self._typed: str | None = None
        self._shown: str | None = None
        self._grip = 0
        self._grabbed: tuple[str, float] | None = None  # the text and the mouse's x at that time
        line = dpg.add_group(horizontal=row.style != "paragraph", parent=self.group)
        indent = 0.0
        if row.label:
            # A long name takes a line of its own, so that it is not cut short.
            name = f"{row.label} [{row.unit}]" if row.unit else row.label
            is_above = row.style == "paragraph" or width_of(name) > 0.36 * self.width - 4
            indent = 0.0 if is_above else 0.36 * self.width
            text = printable(elided(name, self.width))
            label = dpg.add_text(
                text,
                color=colours.DIM,
                before=line if is_above else 0,
                parent=self.group if is_above else line,
            )
            self.explain(label, row.help)
        extras = len(row.buttons) + bool(row.scrub)
        self._room = self.width - indent - extras * (_BUTTON + SPACING)
        self.input = self._add_input(line, pixels(indent), pixels(self._room))
        if row.scrub:
            self._grip = dpg.add_button(label="↔", width=pixels(_BUTTON), parent=line)
        for index, item in enumerate(row.buttons):
            choose = call(partial(self._choose, index))
            dpg.add_button(label=item.label, width=pixels(_BUTTON), callback=choose, parent=line)
        self.update(row)
        if row.style == "search":
            dpg.focus_item(self.input)

    @property
    def is_typing(self) -> bool:
        return self.row.style not in ("choice", "flag") and bool(dpg.is_item_active(self.input))

    def update(self, row: Field) -> None:
        if row.hint != self.row.hint and row.style in ("text", "path"):
            dpg.configure_item(self.input, hint=printable(row.hint))
        self.row = row
        if row.text != self._shown and self._typed is None and not self.is_typing:
            self._shown = row.text
            dpg.set_value(self.input, self._as_value(row.text))

    def poll(self) -> None:
        if self._typed is not None and not self.is_typing:
            self.finish_typing()
        if self._grip or self.row.style == "slider":
            self._follow_drag(dpg.is_item_active(self._grip or self.input))

    def finish_typing(self) -> None:
        typed, self._typed = self._typed, None
        if typed is not None and typed != self._as_value(self.row.text):
            self._commit(typed)

    def remove(self) -> None:
        self.finish_typing()
        self._follow_drag(False)
        super().remove()

    def _add_input(self, line: int, indent: int, width: int) -> int:
        row, common = self.row, {"parent": line, "indent": indent, "callback": self._on_change}
        widget: int
        match row.style:
            case "flag":
                widget = dpg.add_checkbox(**common)
                dpg.add_spacer(width=width - self.host.theme.pixels(23 + SPACING), parent=line)
            case "choice":
                widget = dpg.add_combo(list(map(printable, row.choices)), width=width, **common)
            case "slider":
                widget = dpg.add_slider_int(
                    max_value=row.count - 1,
                    clamped=True,
                    format="",
                    width=width,
                    **common,
                )
            case "paragraph":
                height = self.host.theme.pixels(96)
                widget = dpg.add_input_text(multiline=True, width=width, height=height, **common)
            case _:
                hint, is_path = printable(row.hint), row.style == "path"
                widget = dpg.add_input_text(
                    hint=hint, width=width, auto_select_all=True, elide_left=is_path, **common
                )
        return widget

    def _as_value(self, text: str) -> object:
        match self.row.style:
            case "flag":
                return text == "true"
            case "slider":
                return int(text)
            case "paragraph":
                # The toolkit does not wrap what is typed. A space before a break marks it as ours.
                lines = (folded(line, self._room - 20) for line in text.split("\n"))
                return printable("\n".join(" \n".join(parts) for parts in lines))
        return printable(text)

    def _on_change(self, value: object) -> None:
        if self.row.style in ("text", "path", "paragraph"):
            self._typed = str(value)
            return
        if self.row.style == "slider":
            self._follow_drag(True)
        self._commit(str(value))

    def _commit(self, text: str) -> None:
        self._shown = None  # so that text which is refused gives way to the value that stands
        text = text.replace(" \n", " ") if self.row.style == "paragraph" else text
        self.host.session.attempt(partial(self.row.commit, text))

    def _follow_drag(self, is_held: bool) -> None:
        document, x = self.host.session.document, dpg.get_mouse_pos(local=False)[0]
        if is_held and self._grabbed is None:
            self._grabbed = self.row.text, x
            document.begin_gesture()
        elif self._grabbed and not is_held:
            self._grabbed = None
            document.end_gesture()
        if self._grabbed and self.row.scrub:
            text = self.row.scrub(self._grabbed[0], (x - self._grabbed[1]) / self.host.theme.scale)
            if text != self.row.text:
                self._commit(text)

    def _choose(self, index: int) -> None:
        self.host.choose(self.row.buttons[index])
