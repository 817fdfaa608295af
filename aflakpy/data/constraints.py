"""What a port asks of its value beyond the type, written as `Annotated` metadata."""

from dataclasses import dataclass
from typing import Annotated

from aflakpy.data.array import Array
from aflakpy.data.astro.spectral import SpectralAxis

_COUNTS = ("no axes", "one axis", "two axes", "three axes", "four axes")


def _axes(count: int) -> str:
    return _COUNTS[count] if count < len(_COUNTS) else f"{count} axes"


@dataclass(frozen=True)
class Axes:
    """The array must have `count` axes, or up to `most`. If `spectral`, the first must be."""

    count: int
    spectral: bool = False
    most: int = 0

    def __str__(self) -> str:
        return self._counted + (", the first spectral" if self.spectral else "")

    @property
    def _counted(self) -> str:
        return (
            f"{_axes(self.count).split()[0]} to {_axes(self.most)}"
            if self.most
            else _axes(self.count)
        )

    def complaint(self, array: object) -> str | None:
        if not isinstance(array, Array):  # the port takes other kinds too
            return None
        if not self.count <= array.ndim <= max(self.count, self.most):
            stokes = any(getattr(axis, "name", "") == "STOKES" for axis in array.axes)
            hint = '. Choose one plane of its Stokes axis with the node "Stokes"' * stokes
            return (
                f"needs {self._counted} but has {_axes(array.ndim)}, of shape {array.shape}{hint}"
            )
        if self.spectral and not isinstance(array.axes[0], SpectralAxis):
            return (
                "needs a spectral axis, but its header gives no wavelength, frequency or velocity"
            )
        return None


Spectrum = Annotated[Array, Axes(1, spectral=True)]
Image = Annotated[Array, Axes(2)]
Cube = Annotated[Array, Axes(3, spectral=True)]
Spectra = Annotated[Array, Axes(1, spectral=True, most=3)]  # one, a row of them, or a cube
Images = Annotated[Array, Axes(2, most=4)]  # one, or any stack of them
