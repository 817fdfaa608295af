"""What a port asks of its value beyond the type, written as `Annotated` metadata."""

from dataclasses import dataclass
from typing import Annotated

from aflakpy.values.array import Array
from aflakpy.values.spectral import SpectralAxis

_COUNTS = ("no axes", "one axis", "two axes", "three axes", "four axes")


def _axes(count: int) -> str:
    return _COUNTS[count] if count < len(_COUNTS) else f"{count} axes"


@dataclass(frozen=True)
class Axes:
    """The array must have this many axes, and if `spectral`, the first must be spectral."""

    count: int
    spectral: bool = False

    def __str__(self) -> str:
        return _axes(self.count) + (", the first spectral" if self.spectral else "")

    def complaint(self, array: Array) -> str | None:
        if array.ndim != self.count:
            return f"needs {_axes(self.count)} but has {_axes(array.ndim)}, of shape {array.shape}"
        if self.spectral and not isinstance(array.axes[0], SpectralAxis):
            return (
                "needs a spectral axis, but its header gives no wavelength, frequency or velocity"
            )
        return None


Spectrum = Annotated[Array, Axes(1, spectral=True)]
Image = Annotated[Array, Axes(2)]
Cube = Annotated[Array, Axes(3, spectral=True)]
