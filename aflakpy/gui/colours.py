"""The editor's colours."""

import colorsys
import zlib
from functools import cache

from matplotlib.colors import to_rgb

from aflakpy.scenes.colours import SERIES

Colour = tuple[int, int, int] | tuple[int, int, int, int]

GROUND = (20, 22, 26)
CANVAS = (25, 27, 32)
GRID = (32, 35, 41)
PANEL = (32, 35, 42)
CARD = (40, 44, 53)
RAISED = (46, 50, 60)
HOVERED = (60, 66, 80)
BORDER = (68, 74, 88)
TEXT = (224, 227, 233)
DIM = (150, 157, 171)
FAINT = (104, 110, 124)
ACCENT = (96, 165, 250)
CHOSEN = (46, 82, 132)
GOOD = (110, 196, 130)
WARNING = (236, 190, 92)
ERROR = (248, 124, 120)
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
CLEAR = (0, 0, 0, 0)

TONES = {"plain": TEXT, "dim": DIM, "warning": WARNING, "error": ERROR}
TITLES = {
    "transform": (54, 76, 110),
    "macro": (92, 68, 126),
    "value": (48, 98, 88),
    "output": (128, 84, 48),
}
_KINDS = {
    "any": (170, 174, 184),
    "Array": (104, 170, 245),
    "Band": (242, 164, 82),
    "Region": (236, 130, 190),
    "Table": (172, 146, 240),
    "InputFile": (216, 200, 110),
    "Quantity": (92, 208, 200),
    "float": (128, 204, 140),
    "int": (128, 204, 140),
    "bool": (232, 128, 128),
    "str": (200, 176, 150),
}
_HANDLES = ((120, 226, 190), (255, 140, 220), (250, 204, 92), (176, 160, 255), (255, 168, 110))
_NAMED_HANDLES = {"blue": (110, 170, 255), "red": (255, 120, 110), "green": (120, 220, 130)}


def faded(colour: Colour, alpha: int) -> Colour:
    return *colour[:3], alpha


@cache
def of_kind(kind: str) -> Colour:
    """Return a type's colour. A pack's own type gets a hue from its name."""
    return _KINDS.get(kind) or _bytes(
        colorsys.hsv_to_rgb(zlib.crc32(kind.encode()) / 2**32, 0.45, 0.9)
    )


def of_layer(number: int) -> Colour:
    return named(SERIES[number % len(SERIES)])


def named(name: str) -> Colour:
    return _bytes(to_rgb(name))


def of_handle(name: str, number: int) -> Colour:
    return _NAMED_HANDLES.get(name) or _HANDLES[number % len(_HANDLES)]


def _bytes(rgb: tuple[float, float, float]) -> Colour:
    return round(255 * rgb[0]), round(255 * rgb[1]), round(255 * rgb[2])
