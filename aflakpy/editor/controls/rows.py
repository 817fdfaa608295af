"""Menus, panels and dialogs as plain data, for the toolkit to build and keep in step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Action = Callable[[], object]
Tone = Literal["plain", "dim", "warning", "error"]
# A filter commits each keystroke. So does a search, which also takes the keyboard when it appears.
Style = Literal["text", "path", "paragraph", "choice", "flag", "slider", "filter", "search"]


@dataclass(frozen=True)
class Item:
    """A button, a line of a list, or an entry in a menu. With children, it opens a menu."""

    label: str
    action: Action = field(default=lambda: None, compare=False)
    detail: str = ""  # in a menu, the shortcut
    checked: bool | None = None
    enabled: bool = True
    children: tuple["Item", ...] = ()
    help: str = ""  # of a button
    tone: Tone = "plain"


SEPARATOR = Item("")


def submenu(label: str, items: "list[Item]") -> Item:
    return Item(label, children=tuple(items), enabled=bool(items))


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Buttons:
    items: tuple[Item, ...]


@dataclass(frozen=True)
class Listing:
    items: tuple[Item, ...]
    current: int = -1
    lines: int = 0  # if given, the list scrolls within this height


@dataclass(frozen=True)
class Field:
    key: str  # what is being edited; the widget is kept while this stays the same
    label: str
    text: str = field(compare=False)
    commit: Callable[[str], object] = field(compare=False)
    style: Style = "text"
    choices: tuple[str, ...] = ()
    count: int = 0  # of a slider's positions
    hint: str = field(default="", compare=False)
    unit: str = ""
    help: str = ""
    buttons: tuple[Item, ...] = field(default=(), compare=False)  # beside it
    # Given the text when a drag began and the distance dragged, returns the text to commit.
    scrub: Callable[[str, float], str] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Entry:
    """A result in words, with its menu."""

    label: str
    text: str
    tone: Tone = "plain"
    help: str = ""
    menu: tuple[Item, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Tile:
    """A picture that can be clicked, over its name and perhaps a button."""

    item: Item
    picture: Path
    button: Item | None = None


@dataclass(frozen=True)
class Tiles:
    tiles: tuple[Tile, ...]


Row = Heading | Note | Buttons | Listing | Field | Entry | Tiles
