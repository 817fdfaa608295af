"""Images and stacks as the TIFF that ImageJ opens."""

import io

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.axes import LinearAxis
from aflakpy.data.units import parse_unit
from aflakpy.runtime.context import ensure_room

MOST_AXES = 5
_ORDER = "TZC"  # of the axes before an image's own
_LETTERS = {"Time": "T", "Depth": "Z", "Channel": "C", "Band": "C", "RGB": "C"}


def tiff_of(array: Array) -> bytes:
    """Return the values as 32-bit floats, with the top row first."""
    import tifffile

    ensure_room(12 * int(np.prod(array.shape)), "Writing a TIFF file")
    outer = array.axes[:-2]
    letters = _letters([_LETTERS.get(getattr(axis, "name", ""), "") for axis in outer])
    order = np.argsort([_ORDER.index(letter) for letter in letters]).tolist()
    pixels = array.read()[..., ::-1, :].transpose(*order, -2, -1).astype(np.float32, "C")
    metadata: dict[str, object] = {"axes": "".join(letters[n] for n in order) + "YX"}
    for letter, axis in zip(letters, outer, strict=True):
        step = axis.step * parse_unit(axis.unit) if isinstance(axis, LinearAxis) else 0 * u.one
        if letter == "T" and step.unit.is_equivalent(u.s):
            metadata["finterval"] = step.to_value(u.s)
        elif letter == "Z" and step.unit.is_equivalent(u.um):
            metadata |= {"spacing": step.to_value(u.um), "unit": "pixel", "zunit": "um"}
    tifffile.imwrite(stream := io.BytesIO(), pixels, imagej=True, metadata=metadata)
    return stream.getvalue()


def _letters(named: list[str]) -> list[str]:
    """Give each axis that has no letter of its own one that is free."""
    free = [letter for letter in "ZTC" if letter not in named]
    return [each if each and each not in named[:n] else free.pop(0) for n, each in enumerate(named)]
