"""The graph that opens on a cube: a channel, a spectrum, and the map of a band."""

from pathlib import Path

from aflakpy import Array, Explorer


def explorer_of(array: Array) -> Explorer | None:
    if array.ndim < 3 or array.spectral is None:
        return None
    return Explorer(Path(__file__).with_name("cube.aflak"))
