"""What a port asks of an array's axes, or says of them, written as `Annotated` metadata."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from aflakpy.data.array import Array
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.types.ports import PortType

_COUNTS = ("no axes", "one axis", "two axes", "three axes", "four axes")
_ANY_COUNT = 64  # NumPy's limit


def _axes(count: int) -> str:
    return _COUNTS[count] if count < len(_COUNTS) else f"{count} axes"


@dataclass(frozen=True)
class Axes:
    """The array has `count` axes, or up to `most`. `spectral` says whether the first one is."""

    count: int
    spectral: bool | None = None
    most: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "most", max(self.count, self.most))

    def __str__(self) -> str:
        first = {True: ", the first spectral", False: ", the first not spectral", None: ""}
        return self._counted + first[self.spectral if self.most else None]

    @property
    def _counted(self) -> str:
        if self.most == self.count:
            return _axes(self.count)
        if self.most > _ANY_COUNT // 2:
            return f"{_axes(self.count)} or more" if self.count else "any axes"
        if not self.count:
            return f"up to {_axes(self.most)}"
        return f"{_axes(self.count).split()[0]} to {_axes(self.most)}"

    def complaint(self, array: object) -> str | None:
        if not isinstance(array, Array):  # the port takes other kinds too
            return None
        if not self.count <= array.ndim <= self.most:
            complaint = f"needs {self._counted} but has {_axes(array.ndim)}, of shape {array.shape}"
            if any(getattr(axis, "name", "") == "STOKES" for axis in array.axes):
                return f"{complaint}. Choose one plane of its Stokes axis first"
            return complaint
        is_spectral = bool(array.ndim) and isinstance(array.axes[0], SpectralAxis)
        if self.spectral in (None, is_spectral):
            return None
        if is_spectral:
            return "needs a map, but its first axis is spectral"
        if array.ndim == 2 and array.sky:
            return "needs a spectral axis, but is a map of the sky"
        return "needs a spectral axis, but its header gives no wavelength, frequency or velocity"

    def intersection(self, other: "Axes") -> "Axes | None":
        count, most = max(self.count, other.count), min(self.most, other.most)
        spectral = {self.spectral, other.spectral} - {None}
        if count > most or len(spectral) > 1:
            return None
        return Axes(count, next(iter(spectral), None), most)


_UNKNOWN = Axes(0, most=_ANY_COUNT)


class AxesOf:
    """An output has the axes of an input; of several, those of the one that has most.

    Parameters
    ----------
    drop_first, drop_last
        How many of them the node takes away, at either end.
    add_first, add_last
        How many it then adds. An added first axis is not spectral, unless `spectral` says so.
    """

    def __init__(
        self,
        *inputs: str,
        drop_first: int = 0,
        drop_last: int = 0,
        add_first: int = 0,
        add_last: int = 0,
        spectral: bool = False,
    ) -> None:
        self.inputs = inputs
        self._drop_first, self._drop_last, self._add_first = drop_first, drop_last, add_first
        self._change = add_first + add_last - drop_first - drop_last
        self._spectral = spectral

    def __str__(self) -> str:
        of = " or ".join(self.inputs)
        if not self._change:
            return f"as many axes as {of}" if self._add_first else f"the axes of {of}"
        return f"{_axes(abs(self._change))} {'more' if self._change > 0 else 'fewer'} than {of}"

    def derive(self, inputs: Mapping[str, PortType], settings: Mapping[str, object]) -> Axes | None:
        known = [_axes_in(inputs[name]) for name in self.inputs if name in inputs] or [_UNKNOWN]
        count, most = max(axes.count for axes in known), max(axes.most for axes in known)
        candidates = {axes.spectral for axes in known if axes.most >= count}
        spectral = candidates.pop() if len(candidates) == 1 else None
        if self._add_first:
            spectral = self._spectral
        elif self._drop_first:
            spectral = False if spectral else None  # an array has one spectral axis at most
        elif count <= self._drop_last:
            spectral = None  # another axis may have come first
        derived = Axes(max(0, count + self._change), spectral, max(0, most + self._change))
        return None if (derived.count, spectral) == (0, None) and most == _ANY_COUNT else derived


@dataclass(frozen=True)
class AxesFrom:
    """An output's axes depend on a setting. `choose` is given its value, and may return None."""

    setting: str
    choose: Callable[[Any], AxesOf | None]

    def __str__(self) -> str:
        return f"axes by {self.setting}"

    def derive(self, inputs: Mapping[str, PortType], settings: Mapping[str, object]) -> Axes | None:
        rule = self.choose(settings[self.setting]) if self.setting in settings else None
        return rule.derive(inputs, settings) if rule else None


def _axes_in(given: PortType) -> Axes:
    if given.kinds and "Array" not in given.kinds:
        return Axes(0)
    return next((axes for axes in given.constraints if isinstance(axes, Axes)), _UNKNOWN)


Spectrum = Annotated[Array, Axes(1, spectral=True)]
Image = Annotated[Array, Axes(2)]
Map = Annotated[Array, Axes(2, spectral=False)]  # for an output that is surely no row of spectra
Cube = Annotated[Array, Axes(3, spectral=True)]
Spectra = Annotated[Array, Axes(1, spectral=True, most=3)]  # one, a row of them, or a cube
Images = Annotated[Array, Axes(2, most=4)]  # one, or any stack of them
