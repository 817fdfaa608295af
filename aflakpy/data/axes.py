"""What one dimension of an array measures."""

from dataclasses import dataclass, replace
from typing import Self

from aflakpy.data.astro.sky import SkyAxis
from aflakpy.data.astro.spectral import SpectralAxis, as_slice
from aflakpy.types.registry import value_type

STOKES_NAMES = {  # by their codes in FITS
    1: "I", 2: "Q", 3: "U", 4: "V", -1: "RR", -2: "LL", -3: "RL", -4: "LR",
    -5: "XX", -6: "YY", -7: "XY", -8: "YX",
}  # fmt: skip


@value_type("LinearAxis")
@dataclass(frozen=True)
class LinearAxis:
    """Any other axis: Stokes, an offset, or with no name, bare pixels."""

    name: str = ""
    unit: str = ""
    first: float = 0.0
    step: float = 1.0
    labels: tuple[str, ...] = ()  # of each plane, if they have names
    wavelengths: tuple[float, ...] = ()  # at rest in vacuum and in Angstrom, if they are lines

    def stokes(self, planes: range) -> list[str]:
        """Return what each of these planes holds, if this is the Stokes axis."""
        if self.name != "STOKES":
            return []
        if self.labels:
            return [self.labels[n] for n in planes]
        codes = (round(self.first + n * self.step) for n in planes)
        return [STOKES_NAMES.get(code, str(code)) for code in codes]

    def sliced(self, picks: range) -> Self:
        return replace(
            self,
            first=self.first + picks.start * self.step,
            step=self.step * picks.step,
            labels=self.labels[as_slice(picks)],
            wavelengths=self.wavelengths[as_slice(picks)],
        )


COLOUR_AXIS = LinearAxis("RGB")  # first, it makes three planes one colour picture

Axis = LinearAxis | SkyAxis | SpectralAxis
