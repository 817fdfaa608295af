"""Chooses one of a file's several tables."""

from collections.abc import Sequence

from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError

_LISTED = 20


def chosen(names: Sequence[str], wanted: str, what: str, first: int = 0) -> int:
    """Return the index of the one with this name, or this number from 1. By default, `first`."""
    labels = [name or str(number) for number, name in enumerate(names, 1)]
    listed = ", ".join(labels[:_LISTED]) + (", ..." if len(labels) > _LISTED else "")
    if not (wanted := wanted.strip()):
        if len(names) > 1:
            warn(f'The {what} "{labels[first]}" is read. For another, set "sheet": {listed}.')
        return first
    folded = [name.strip().casefold() for name in names]
    if wanted.casefold() in folded:
        return folded.index(wanted.casefold())
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise AflakError(f'it has no {what} "{wanted}". Choose from: {listed}')
