"""The one type for spectra, images and cubes."""

import copy
import math
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, cast

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from aflakpy.data.astro.beam import Beam
from aflakpy.data.astro.lost_axis import Card as Card
from aflakpy.data.astro.lost_axis import of_values, recalled, remembering
from aflakpy.data.astro.sky import Sky, SkyAxis
from aflakpy.data.astro.spectral import SpectralAxis, as_slice
from aflakpy.data.axes import Axis, LinearAxis
from aflakpy.data.given import has_coordinates, plain_parts
from aflakpy.data.noise.carried import WHITE, Noise
from aflakpy.data.readings import Reading, shared_reads
from aflakpy.data.sources import (
    ComputedSource,
    HeldSource,
    Reader,
    Source,
    Variance,
    ViewSource,
    has_ready_variance,
    reading_at,
    reading_of,
)
from aflakpy.data.units import is_logarithmic, parse_unit, with_slopes
from aflakpy.runtime.blocks import TILE_PIXELS, Slices
from aflakpy.runtime.context import ensure_room
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.raw_arrays import Box
from aflakpy.types.aliases import Floats, Indices
from aflakpy.types.registry import convert

if TYPE_CHECKING:
    from astropy.nddata import NDData

Index = int | slice | tuple[int | slice, ...]

_MOST_LAZY_STEPS = 12  # past this a cube is kept, so that a read never costs a whole long chain
_CLASS = re.compile(r"CLASS([0-9]{1,3})")
_ON_THE_VALUES = re.compile(rf"PLANE|RESTW|WHITE|{_CLASS.pattern}")


@dataclass(frozen=True, eq=False, repr=False)
class Array:
    """Read-only pixels with their coordinates. A cube is indexed `[channel, y, x]`.

    Indexing gives another `Array` and reads nothing; `read` and `data` give NumPy arrays.
    """

    source: Source
    axes: tuple[Axis, ...]
    unit: u.UnitBase = field(default_factory=lambda: u.dimensionless_unscaled)
    beam: Beam | None = None  # a typical one, if the spectral axis has one for each channel
    header: tuple[Card, ...] = ()
    noise: Noise = WHITE  # how the pixels' errors are correlated

    def __post_init__(self) -> None:
        if len(self.axes) != len(self.shape):
            raise AflakError(f"An array of shape {self.shape} needs {len(self.shape)} axes.")

    @classmethod
    def of(
        cls,
        data: object,
        *,
        axes: tuple[Axis, ...] | None = None,
        unit: u.UnitBase | str = "",
        variance: Variance = None,
    ) -> Self:
        """Make an array of pixels, a Quantity, an NDData, an HDU or a SpectralCube.

        It keeps all that they say, and is converted to any `unit` given. The data are copied,
        except inside a node, which must not change them afterwards.
        """
        if has_coordinates(data):
            whole: Self = convert(data, Array)
            unit = parse_unit(unit) if unit and isinstance(unit, str) else unit or whole.unit
            whole = replace(whole, unit=unit) if whole.unit == u.one else whole.to(unit)
            whole = replace(whole, axes=axes or whole.axes)
            if variance is None:
                return whole
            own = cls.of(whole.data, unit=unit, variance=variance)
            return replace(whole, source=own.source, noise=own.noise)
        pixels, variance, unit = plain_parts(data, variance, unit)
        source = HeldSource(pixels, variance)
        if axes is None:
            axes = (LinearAxis(),) * len(source.shape)
        noise = WHITE.named(object(), source.shape) if source.has_variance else WHITE
        return cls(source, axes, unit, noise=noise)

    def derive(
        self,
        data: ArrayLike,
        *,
        axes: tuple[Axis, ...] | None = None,
        unit: u.UnitBase | None = None,
        variance: Variance = None,
        noise: Noise | None = None,
    ) -> Self:
        """Return new pixels with this array's coordinates, unit, beam and header.

        Pass `variance` as a function, so that it is computed only if something asks for it. With
        no `noise`, the axes that remain keep their correlation.
        """
        return self._with(HeldSource(data, variance), axes, unit, noise)

    def computed(
        self,
        values: Reader,
        variance: Reader | None = None,
        *,
        inputs: Sequence["Array"] = (),
        shape: tuple[int, ...] | None = None,
        axes: tuple[Axis, ...] | None = None,
        unit: u.UnitBase | None = None,
        noise: Noise | None = None,
        is_simple: bool = False,
        is_interim: bool = False,
    ) -> Self:
        """Like `derive`, from functions that give the pixels for any tuple of slices.

        A cube is computed only as it is read, so it takes no memory. So is an image that
        `is_interim`, a step on the way to a node's result. `inputs` are the arrays that the
        functions read, if not just this one. If the variance `is_simple`, a little arithmetic on
        theirs, a sum takes it along with the values in one read.
        """
        sources = [array.source for array in inputs or (self,)]
        widest = max(len(source.shape) for source in sources)  # a map does not widen a cube's type
        dtype = np.result_type(*(s.dtype for s in sources if len(s.shape) == widest))
        shape = self.shape if shape is None else shape
        is_simple = is_simple or variance == self.read_variance
        lazy = ComputedSource(shape, dtype, values, variance, sources, is_simple)
        is_kept = not is_interim and (len(shape) < 3 or lazy.steps > _MOST_LAZY_STEPS)
        return self._with(lazy.kept() if is_kept else lazy, axes, unit, noise)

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
    def has_ready_variance(self) -> bool:
        """Whether it has a variance that costs about what its values do, as a file's does."""
        return has_ready_variance(self.source)

    @property
    def data(self) -> Floats:
        """The pixels. They are read-only, since a write to a fresh read would be lost."""
        (values := self.read().view()).flags.writeable = False
        return values

    @property
    def variance(self) -> NDArray[np.float64] | None:
        return self.read_variance() if self.has_variance else None

    @property
    def spectral(self) -> SpectralAxis | None:
        return next((axis for axis in self.axes if isinstance(axis, SpectralAxis)), None)

    @property
    def lost_axis(self) -> SpectralAxis | None:
        """The band that a map was made from, as one channel with its frame and rest frequency."""
        return None if self.spectral else recalled(self.card)

    @property
    def measured_on(self) -> SpectralAxis | None:
        """The frame, convention and medium of the values, if they are a line's position."""
        return None if self.spectral else of_values(self.card, self.unit)

    @property
    def beams(self) -> Floats:
        """Rows of major, minor and angle: one for each channel, one for all, or none."""
        if self.spectral and self.spectral.beams is not None:
            return self.spectral.beams
        return np.reshape(astuple(self.beam) if self.beam else (), (-1, 3))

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
        return str(self.card("BTYPE") or "")

    def scaled(self, factor: float, unit: u.UnitBase) -> Self:
        """Return `factor` times the values, in `unit`."""
        if factor == 1:
            return replace(self, unit=unit)
        return self.computed(
            lambda index: self.read(index) * float(factor),
            (lambda index: self.read_variance(index) * factor**2) if self.has_variance else None,
            unit=unit,
            is_simple=True,
        )

    def to(self, unit: u.UnitBase) -> Self:
        try:
            factor = self.unit.to(unit)
        except u.UnitsError:
            raise AflakError(f'"{self.unit}" cannot be converted to "{unit}".') from None
        if not is_logarithmic(self.unit, unit) or self.unit == unit:
            return self.scaled(factor, unit)

        def variance(index: Slices) -> NDArray[np.float64]:
            slopes = with_slopes(self.read(index), self.unit, unit)[1]
            return np.asarray(self.read_variance(index) * slopes**2)

        return self.computed(
            lambda index: with_slopes(self.read(index), self.unit, unit)[0],
            variance if self.has_variance else None,
            unit=unit,
        )

    def to_quantity(self) -> u.Quantity:
        return u.Quantity(self.data, self.unit)

    def to_nddata(self) -> "NDData":
        """Return a copy for astropy, with the unit, WCS, variance and a mask of what is invalid."""
        from astropy.nddata import NDData, StdDevUncertainty, VarianceUncertainty

        from aflakpy.data.astro.wcs import described, wcs_of

        data = self.data.copy()
        uncertainty = None
        if self.has_variance and is_logarithmic(self.unit):  # which astropy cannot square
            uncertainty = StdDevUncertainty(np.sqrt(self.read_variance()))
        elif self.has_variance:
            uncertainty = VarianceUncertainty(self.variance)
        wcs = wcs_of(self.axes, self.sky)
        meta = described(self.header, self.beam)
        return NDData(data, uncertainty, np.isnan(data), wcs, meta, self.unit)

    def card(self, key: str) -> str | float | None:
        """Return the value of a header card, if there is one."""
        return next((value for name, value, _ in self.header if name == key), None)

    def with_card(self, key: str, value: str | float, comment: str = "") -> Self:
        others = tuple(card for card in self.header if card[0] != key)
        return replace(self, header=((key, value, comment), *others))

    def labelled(self, quantity: str) -> Self:
        """Name what the values now measure, which is no longer a plane, a picture or classes."""
        others = tuple(card for card in self.header if not _ON_THE_VALUES.fullmatch(card[0]))
        return replace(self, header=others).with_card("BTYPE", quantity)

    def as_picture(self, white: float) -> Self:
        """Say that the values are tones from 0 to `white`, to be shown as they are."""
        return self.with_card("WHITE", float(white), "a picture, with this value for white")

    def as_classes(self, names: Mapping[int, str]) -> Self:
        """Say that the values are classes from 0 to 999, to be shown with a legend."""
        cards = tuple((f"CLASS{number}", name, "") for number, name in names.items())
        others = tuple(card for card in self.header if not _CLASS.fullmatch(card[0]))
        return replace(self, header=(*cards, *others))

    @property
    def classes(self) -> dict[int, str]:
        """The names that `as_classes` gave."""
        matches = ((_CLASS.fullmatch(key), name) for key, name, _ in self.header)
        return {int(match[1]): str(name) for match, name in matches if match}

    def without_variance(self) -> Self:
        view = ViewSource(self.source, tuple(map(range, self.shape)), tuple(range(self.ndim)))
        view.has_variance = False
        return replace(self, source=view)

    def read(self, index: Index = ()) -> Floats:
        """Return native floats, with NaN where a pixel is blank or flagged."""
        box, kept = self._resolve(index)
        _ensure_room_for(box, self.dtype.itemsize)
        if (values := shared_reads.find(self.source, box)[0]) is None:
            values = self.source.read(box)
            shared_reads.keep(self.source, box, values)
        return values.reshape([len(box[axis]) for axis in kept])

    def read_variance(self, index: Index = ()) -> NDArray[np.float64]:
        if not self.has_variance:
            raise AflakError("This array has no uncertainty.")
        if shared_reads.are_open:
            return cast(NDArray[np.float64], self.read_both(index)[1])
        box, kept = self._resolve(index)
        _ensure_room_for(box, 8)
        return self.source.read_variance(box).reshape([len(box[axis]) for axis in kept])

    def read_both(self, index: Index = ()) -> tuple[Floats, NDArray[np.float64] | None]:
        """Return what `read` and `read_variance` do, from one read. There may be no variance."""
        if not self.has_variance:
            return self.read(index), None
        box, kept = self._resolve(index)
        values, variance = shared_reads.find(self.source, box)
        if values is None or variance is None:
            _ensure_room_for(box, self.dtype.itemsize + 8)
            reading = reading_of(self.source, box, True)
            values, variance = reading.blanked_values(), reading.blanked_variance()
            shared_reads.keep(self.source, box, values, variance)
        shape = [len(box[axis]) for axis in kept]
        return values.reshape(shape), variance.reshape(shape)

    def reading(self, index: Index = (), *, with_variance: bool = True) -> Reading:
        """Like `read_both`, for a sum: invalid pixels are marked, and not blanked."""
        box, kept = self._resolve(index)
        with_variance = with_variance and self.has_variance
        _ensure_room_for(box, 8 if with_variance else self.dtype.itemsize)
        reading = reading_of(self.source, box, with_variance)
        return reading.reshaped(*(len(box[axis]) for axis in kept))

    def reading_at(self, index: Slices, places: Indices, *, with_variance: bool = True) -> Reading:
        """Like `reading`, for a few pixels of each plane, which a file gives without the rest.

        `places` count row by row through the part indexed, and stand for its last two axes.
        """
        box, with_variance = self._resolve(index)[0], with_variance and self.has_variance
        return reading_at(self.source, box, places, with_variance)

    def __getitem__(self, index: Index) -> Self:
        return self._view(*self._resolve(index))

    def transposed(self, order: tuple[int, ...]) -> Self:
        return self._view(tuple(map(range, self.shape)), order)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        return np.array(self.data, dtype, copy=copy)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """The pixels are read-only, so a copy shares them."""
        return replace(self, axes=copy.deepcopy(self.axes, memo))

    def __repr__(self) -> str:
        return f"<Array {' x '.join(map(str, self.shape))} {self.unit}".rstrip() + ">"

    def _with(
        self,
        source: Source,
        axes: tuple[Axis, ...] | None,
        unit: u.UnitBase | None,
        noise: Noise | None,
    ) -> Self:
        axes, unit = self.axes if axes is None else axes, self.unit if unit is None else unit
        if noise is None and source.shape != self.shape:
            noise = self.noise.renumbered(self._axes_kept_in(axes, source.shape))
        header, noise = self.header, noise or self.noise
        if (lost := self.spectral) and not any(isinstance(axis, SpectralAxis) for axis in axes):
            header = remembering(header, lost, range(len(lost.centres)))
        result = replace(self, source=source, axes=axes, unit=unit, header=header, noise=noise)
        return self._placing(result, tuple(map(range, self.shape)))

    def _placing(self, result: Self, box: Box) -> Self:
        """Spectra that leave the sky keep their place on it, which a change of frame needs."""
        if not (result.spectral and self.sky and not result.sky and all(box)):
            return result
        y, x = ((picks[0] + picks[-1]) / 2 for picks in box[-2:])
        for key, degrees in zip(("RA", "DEC"), self.sky.pointing(x, y) or (), strict=False):
            result = result.with_card(key, degrees, "[deg] ICRS, where these spectra are from")
        return result

    def _axes_kept_in(self, axes: tuple[Axis, ...], shape: tuple[int, ...]) -> dict[int, int]:
        """Return the new number of each axis that is still there, at either end."""
        numbers: dict[int, int] = {}
        count = min(self.ndim, len(axes), len(shape))
        for places in range(-1, -count - 1, -1), range(count):
            for place in places:
                old, new = place % self.ndim, place % len(shape)
                is_same = axes[place] is self.axes[place] and shape[place] == self.shape[place]
                if not is_same or old in numbers or new in numbers.values():
                    break
                numbers[old] = new
        return numbers

    def _view(self, box: Box, kept: tuple[int, ...]) -> Self:
        axes = tuple(
            self.axes[k] if box[k] == range(self.shape[k]) else self.axes[k].sliced(box[k])
            for k in kept
        )
        noise = self.noise.picked(box, kept)
        view = replace(self, source=ViewSource(self.source, box, kept), axes=axes, noise=noise)
        for number, axis in enumerate(self.axes):
            if isinstance(axis, LinearAxis) and number not in kept:
                if axis.labels:
                    view = view.with_card("PLANE", axis.labels[box[number][0]])
                if axis.labels and axis.wavelengths:
                    view = view.with_card("RESTW", axis.wavelengths[box[number][0]], "[Angstrom]")
                for name in axis.stokes(box[number]):
                    view = view.with_card("STOKES", name)
            if isinstance(axis, SpectralAxis) and box[number]:
                if axis.beams is not None:
                    view = replace(view, beam=Beam.typical(axis.beams[as_slice(box[number])]))
                if number not in kept:
                    view = replace(view, header=remembering(view.header, axis, box[number]))
                if number not in kept and axis.kind == "FREQ":  # a brightness needs it
                    hertz = axis.centres[box[number][0]] * axis.unit.to(u.Hz)
                    view = view.with_card("FREQ", float(hertz), "[Hz] of this plane")
        return self._placing(view, box)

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


def _ensure_room_for(box: Box, itemsize: int) -> None:
    """Reading takes as much again as the pixels, for the bytes as they are stored."""
    if (pixels := math.prod(map(len, box))) > TILE_PIXELS:
        ensure_room(2 * pixels * itemsize, f"Reading {pixels:,} pixels at once")
