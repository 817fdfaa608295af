"""The one font, and the width of text in it. The toolkit can only measure once it is drawing."""

from functools import cache, lru_cache
from pathlib import Path

import matplotlib as mpl
from PIL import ImageFont

FONT_FILE = Path(mpl.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
NORMAL, SMALL = 15.0, 13.0

_REFERENCE = ImageFont.truetype(FONT_FILE, 1000)
_LINE_HEIGHT = sum(_REFERENCE.getmetrics())  # which is what the toolkit calls a font's size


def printable(text: str) -> str:
    """File names may hold bytes that are not UTF-8, which the toolkit would choke on."""
    return text.encode(errors="replace").decode()


@lru_cache(maxsize=8192)
def width_of(text: str, size: float = NORMAL) -> float:
    return size * sum(map(_advance, text))


@lru_cache(maxsize=8192)
def elided(text: str, width: float, size: float = NORMAL) -> str:
    if width_of(text[:400], size) <= width:
        return text[:400]
    room = width / size - _advance("…")
    for count, character in enumerate(text):
        room -= _advance(character)
        if room < 0:
            return text[:count].rstrip() + "…" if count else ""
    return text


@lru_cache(maxsize=256)
def wrapped(text: str, width: float, size: float = NORMAL) -> tuple[str, ...]:
    lines = (line for paragraph in text.splitlines() for line in folded(paragraph, width, size))
    return tuple(elided(line, width, size) for line in lines)


def folded(paragraph: str, width: float, size: float = NORMAL) -> list[str]:
    """Break at spaces. Joining the lines with spaces gives the paragraph back."""
    first, *words = paragraph.split(" ")
    lines = [first]
    for word in words:
        if width_of(f"{lines[-1]} {word}", size) > width:
            lines.append(word)
        else:
            lines[-1] += f" {word}"
    return lines


@cache
def _advance(character: str) -> float:
    return _REFERENCE.getlength(printable(character)) / _LINE_HEIGHT
