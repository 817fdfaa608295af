"""The one type for spectra, images and cubes."""

import operator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike, NDArray

from aflakpy.values.axes import Axis, LinearAxis
from aflakpy.values.errors import AflakError
from aflakpy.values.kinds import value_type
from aflakpy.values.sky import Beam, Sky, SkyAxis
from aflakpy.values.sources import Box, MemorySource, Pixels, Source, Variance, ViewSource
from aflakpy.values.spectral import SpectralAxis
from aflakpy.values.units import parse_unit

Index = int | slice | tuple[int | slice, ...]
Card = tuple[str, str | float | int | bool, str]  # keyword, value, comment


@value_type("Array")
@dataclass(frozen=True, eq=False, repr=False)
class Array:
    """Read-only pixels with their coordinates. A cube is indexed `[channel, y, x]`.

    Indexing gives another `Array` and reads nothing; `read` and `data` give NumPy arrays.
    """

    source: Source
    axes: tuple[Axis, ...]
    unit: u.UnitBase = field(default_factory=lambda: u.dimensionless_unscaled)
    beam: Beam | None = None
    header: tuple[Card, ...] = ()

    def __post_init__(self) -> None:
        if len(self.axes) != len(self.shape):
            raise AflakError(f"An array of shape {self.shape} needs {len(self.shape)} axes.")

    @classmethod
    def of(
        cls,
        data: ArrayLike,
        *,
        axes: tuple[Axis, ...] | None = None,
        unit: u.UnitBase | str = "",
        variance: Variance = None,
    ) -> Self:
        """Wrap pixels without copying them; the caller must not change them afterwards."""
        source = MemorySource(data, variance)
        if axes is None:
            axes = (LinearAxis(),) * len(source.shape)
        return cls(source, axes, parse_unit(unit) if isinstance(unit, str) else unit)

    def derive(
        self,
        data: ArrayLike,
        *,
        axes: tuple[Axis, ...] | None = None,
        unit: u.UnitBase | None = None,
        variance: Variance = None,
    ) -> Self:
        """Return new pixels with this array's coordinates, unit, beam and header.

        Pass `variance` as a function, so that it is computed only if something asks for it.
        """
        return type(self)(
            MemorySource(data, variance),
            self.axes if axes is None else axes,
            self.unit if unit is None else unit,
            self.beam,
            self.header,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    @property
    def ndim(self) -> int:
        return len(self.axes)

    @property
    def dtype(self) -> np.dtype[np.floating]:
        return self.source.dtype

    @property
    def nbytes(self) -> int:
        """Memory held, which is nothing for pixels that stay in their file."""
        return self.source.nbytes

    @property
    def has_variance(self) -> bool:
        return self.source.has_variance

    @property
    def data(self) -> Pixels:
        return self.read()

    @property
    def variance(self) -> NDArray[np.float64] | None:
        return self.read_variance() if self.has_variance else None

    @property
    def spectral(self) -> SpectralAxis | None:
        return next((axis for axis in self.axes if isinstance(axis, SpectralAxis)), None)

    @cached_property
    def sky(self) -> Sky | None:
        """The celestial coordinates of the last two axes, if that is what they are."""
        match self.axes:
            case (*_, SkyAxis(index=1) as y, SkyAxis(index=0) as x):
                return x.sky.resampled((x.start, y.start), (x.step, y.step))
        return None

    @property
    def quantity(self) -> str:
        """The name of what the array measures, which FITS calls BTYPE."""
        return next((str(value) for key, value, _ in self.header if key == "BTYPE"), "")

    def scaled(self, factor: float, unit: u.UnitBase) -> Self:
        """Return `factor` times the values, in `unit`."""
        if factor == 1:
            return replace(self, unit=unit)
        variance = (lambda: self.read_variance() * factor**2) if self.has_variance else None
        return self.derive(self.data * float(factor), unit=unit, variance=variance)

    def labelled(self, quantity: str) -> Self:
        others = tuple(card for card in self.header if card[0] != "BTYPE")
        return replace(self, header=(("BTYPE", quantity, ""), *others))

    def without_variance(self) -> Self:
        view = ViewSource(self.source, tuple(map(range, self.shape)), tuple(range(self.ndim)))
        view.has_variance = False
        return replace(self, source=view)

    def read(self, index: Index = ()) -> Pixels:
        """Return native floats, with NaN where a pixel is blank or flagged."""
        box, kept = self._resolve(index)
        return self.source.read(box).reshape([len(box[axis]) for axis in kept])

    def read_variance(self, index: Index = ()) -> NDArray[np.float64]:
        if not self.has_variance:
            raise AflakError("This array has no uncertainty.")
        box, kept = self._resolve(index)
        return self.source.read_variance(box).reshape([len(box[axis]) for axis in kept])

    def __getitem__(self, index: Index) -> Self:
        return self._view(*self._resolve(index))

    def transposed(self, order: tuple[int, ...]) -> Self:
        return self._view(tuple(map(range, self.shape)), order)

    def __repr__(self) -> str:
        return f"<Array {' x '.join(map(str, self.shape))} {self.unit}".rstrip() + ">"

    def _view(self, box: Box, kept: tuple[int, ...]) -> Self:
        axes = tuple(
            self.axes[k] if box[k] == range(self.shape[k]) else self.axes[k].sliced(box[k])
            for k in kept
        )
        return replace(self, source=ViewSource(self.source, box, kept), axes=axes)

    def _resolve(self, index: Index) -> tuple[Box, tuple[int, ...]]:
        """Return the indices picked along every axis, and the axes that remain."""
        parts = index if isinstance(index, tuple) else (index,)
        if len(parts) > self.ndim:
            raise IndexError(f"{len(parts)} indices for an array with {self.ndim} axes")
        box, kept = [range(length) for length in self.shape], list(range(self.ndim))
        for axis, part in enumerate(parts):
            if isinstance(part, slice):
                box[axis] = box[axis][part] or range(0)
            else:
                position = box[axis][operator.index(part)]
                box[axis] = range(position, position + 1)
                kept.remove(axis)
        return tuple(box), tuple(kept)
