"""The time between a microscope's frames, and the distance between its slices."""

import math
import re
from typing import Any

from aflakpy import LinearAxis

# The names of the step and of its unit, and the unit where none is given.
_OME = {
    "Time": ("TimeIncrement", "TimeIncrementUnit", "s"),
    "Depth": ("PhysicalSizeZ", "PhysicalSizeZUnit", "um"),
}
_SPELLINGS = {"sec": "s", "msec": "ms", "hr": "h", "hour": "h", "micron": "um", "microns": "um"}
_UNITS = {"Time": ("ns", "us", "ms", "s", "min", "h"), "Depth": ("nm", "um", "mm", "cm", "m")}


def calibrated_axes(tiff: Any) -> tuple[LinearAxis, ...]:
    """Return those whose steps ImageJ's or OME's description gives."""
    imagej, ome = tiff.imagej_metadata or {}, tiff.ome_metadata or ""
    steps = {
        "Time": (imagej.get("finterval"), imagej.get("tunit", "s")),
        "Depth": (imagej.get("spacing"), imagej.get("zunit", imagej.get("unit"))),
    }
    for name, (step, unit, usual) in _OME.items():
        stated = {_attributes(pixels, step, unit) for pixels in re.findall(r"Pixels\s[^>]*", ome)}
        if len(stated) == 1:  # the images of one file may differ
            [(size, own)] = stated
            steps[name] = (size, own or usual) if size else steps[name]
    return tuple(filter(None, (_axis(name, *stated) for name, stated in steps.items())))


def _attributes(element: str, *names: str) -> tuple[str, ...]:
    found = dict(re.findall(r'(\w+)="([^"]*)"', element))
    return tuple(found.get(name, "") for name in names)


def _axis(name: str, step: Any, unit: object) -> LinearAxis | None:
    spelled = re.sub(r"\\u00B5|&#181;|[\xb5\u03bc]", "u", str(unit))
    spelled = _SPELLINGS.get(spelled, spelled)
    try:
        size = abs(float(step))
    except (TypeError, ValueError):
        return None
    is_known = 0 < size < math.inf and spelled in _UNITS[name]
    return LinearAxis(name, spelled, step=size) if is_known else None
