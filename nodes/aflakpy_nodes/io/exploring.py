"""The graph that opens on a cube: a channel, a spectrum, and the map of a band."""

from pathlib import Path

from aflakpy import Array, Band, Explorer


def explorer_of(array: Array) -> Explorer | None:
    if array.ndim < 3 or array.spectral is None:
        return None
    count = len(array.spectral.centres)
    band = Band(count // 2, min(count, count // 2 + max(3, count // 40)))
    return Explorer(Path(__file__).with_name("cube.aflak"), {"channel": count // 3, "band": band})
