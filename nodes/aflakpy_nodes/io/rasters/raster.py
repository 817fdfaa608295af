"""What every decoder gives, and the limit on its size."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, LinearAxis, ensure_room, warn

MAX_PIXELS = 1 << 29
RGB = ("R", "G", "B")
CMYK_NOTE = "is in CMYK, which is turned into RGB without a colour profile."
_BYTES_PER_VALUE = 12  # as decoded, as a float, and once more the right way up


@dataclass(frozen=True, eq=False)
class Raster:
    """A file's pixels as `[..., band, y, x]`, with the top row first."""

    pixels: NDArray[Any]
    white: float | None  # the value of full brightness, if the format has one
    bands: tuple[str, ...] = ()  # their names, if they have any
    has_alpha: bool = False  # if so, it is the last band, and `bands` does not name it
    blank: NDArray[np.bool_] | None = None  # where there are no data; broadcasts to the pixels
    orientation: int = 1  # as EXIF numbers them
    outer: tuple[str, ...] = ()  # the names of the axes before the bands
    calibrated: tuple[LinearAxis, ...] = ()  # those of them whose steps are known
    notes: tuple[str, ...] = ()  # what was assumed or left out, each to follow the file's name

    @property
    def is_colour(self) -> bool:
        return self.bands[:3] == RGB

    def upright(self) -> NDArray[np.floating]:
        """Return floats with the bottom row first, and NaN where there are no data."""
        values = self._turned(self.pixels).astype(np.result_type(self.pixels, np.float32), "C")
        if self.pixels.dtype.kind == "f":
            values[np.isinf(values)] = np.nan
        if self.blank is not None:
            np.copyto(values, np.nan, where=self._turned(self.blank))
        return values

    def _turned(self, planes: NDArray[Any]) -> NDArray[Any]:
        if self.orientation in (5, 6, 7, 8):
            planes = planes.swapaxes(-1, -2)
        across = -1 if self.orientation in (2, 3, 6, 7) else 1
        up = 1 if self.orientation in (3, 4, 7, 8) else -1
        return planes[..., ::up, ::across]


def interleaved(pixels: NDArray[Any], white: float | None, **known: Any) -> Raster:
    """Take `[..., y, x, sample]` of grey or RGB, with or without alpha."""
    samples = pixels.shape[-1]
    return Raster(
        np.moveaxis(pixels, -1, -3),
        white,
        RGB if samples in (3, 4) else (),
        has_alpha=samples in (2, 4),
        **known,
    )


def white_of(dtype: np.dtype[Any]) -> float | None:
    return {"b": 1, "u": 256**dtype.itemsize - 1}.get(dtype.kind)


def notes_on_xmp(xmp: bytes | str | None) -> tuple[str, ...]:
    """Observatories' published pictures hold Astronomy Visualization Metadata."""
    text = xmp.encode() if isinstance(xmp, str) else bytes(xmp or b"")
    if b"Spatial.ReferenceValue" in text:
        return ("has sky coordinates (AVM), which are not read.",)
    return ()


def warn_of(notes: Iterable[tuple[str, str]]) -> None:
    """Give each note once, under the first of the files that it is about."""
    files: dict[str, list[str]] = {}
    for name, note in notes:
        files.setdefault(note, []).append(name)
    for note, (first, *others) in files.items():
        warn(f"{first}, like {len(others):,} more, {note}" if others else f"{first} {note}")


def check_size(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise AflakError(f"{pixels:,} values are over the limit of {MAX_PIXELS:,} for pictures.")
    ensure_room(_BYTES_PER_VALUE * pixels, f"Decoding {pixels:,} values")
