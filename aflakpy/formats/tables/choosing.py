"""Chooses one of a file's several tables."""

import re
from collections.abc import Sequence

from aflakpy.formats.tables.advice import advice
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError

_LISTED = 20
_OPENING = 1 << 16
_VIZIER_TABLE = re.compile(r"^#Table\t(.*?):?\s*$", re.MULTILINE)


def chosen(names: Sequence[str], wanted: str, what: str, first: int = 0) -> int:
    """Return the index of the one with this name, or this number from 1. By default, `first`."""
    labels = [name or str(number) for number, name in enumerate(names, 1)]
    listed = ", ".join(labels[:_LISTED]) + (", ..." if len(labels) > _LISTED else "")
    if not (wanted := wanted.strip()):
        if len(names) > 1:
            others = advice("sheet", f'For another, set "sheet": {listed}.')
            warn(f'The {what} "{labels[first]}" is read.{others}')
        return first
    folded = [name.strip().casefold() for name in names]
    if wanted.casefold() in folded:
        return folded.index(wanted.casefold())
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise AflakError(f'it has no {what} "{wanted}". Choose from: {listed}')


def chosen_text(text: str, wanted: str) -> str:
    """Return one table of the several that VizieR may send as one text. Lines keep their number."""
    if "\n#RESOURCE=" not in text[:_OPENING] or len(starts := [*_VIZIER_TABLE.finditer(text)]) < 2:
        return text
    number = chosen([start[1] for start in starts], wanted, "table")
    start, end = [*(each.start() for each in starts), len(text)][number : number + 2]
    return "\n" * text.count("\n", 0, start) + text[start:end]
