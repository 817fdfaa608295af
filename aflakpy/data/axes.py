"""What one dimension of an array measures."""

from dataclasses import dataclass, replace
from typing import Self

from aflakpy.data.astro.sky import SkyAxis
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.types.registry import value_type


@value_type("LinearAxis")
@dataclass(frozen=True)
class LinearAxis:
    """Any other axis: Stokes, an offset, or with no name, bare pixels."""

    name: str = ""
    unit: str = ""
    first: float = 0.0
    step: float = 1.0

    def sliced(self, picks: range) -> Self:
        return replace(
            self, first=self.first + picks.start * self.step, step=self.step * picks.step
        )


COLOUR_AXIS = LinearAxis("RGB")  # first, it makes three planes one colour picture

Axis = LinearAxis | SkyAxis | SpectralAxis
