"""The correlation of any two pixels: a product of factors, each along its own axes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from aflakpy.data.noise.factors import Banded, Bins, Factor, Kernel, centre_of, normalised
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.raw_arrays import Box
from aflakpy.types.aliases import Floats

FORMS: dict[str, type[Factor]] = {"KERNEL": Kernel, "BANDED": Banded, "BINS": Bins}


@dataclass(frozen=True, eq=False)
class Correlation:
    """With no factor, pixels are independent. `notes` say what was measured, or assumed."""

    factors: tuple[Factor, ...] = ()
    notes: tuple[str, ...] = ()

    def times(self, terms: Floats) -> Floats:
        """Multiply by the correlation matrix. `terms` must be whole along each factor's axes."""
        for factor in self.factors:
            last = range(-len(factor.axes), 0)
            product = factor.times(np.moveaxis(terms, factor.axes, last))
            terms = np.moveaxis(product, last, factor.axes)
        return terms

    def along(self, axes: Sequence[int]) -> "Correlation":
        """Return the correlation of pixels that differ only along these axes."""
        return self._of(_restricted(factor, axes) for factor in self.factors)

    def picked(self, box: Box) -> "Correlation":
        return self._of(factor.picked(box) for factor in self.factors if all(box))

    def renumbered(self, numbers: Mapping[int, int]) -> "Correlation":
        """Keep the axes that have new numbers."""
        kept = self.along(list(numbers)).factors
        return self._of(replace(f, axes=tuple(numbers[axis] for axis in f.axes)) for f in kept)

    def summed(self, axes: Sequence[int], shape: Sequence[int]) -> "Correlation":
        """Return the correlation between sums along `axes`. The others keep their numbers."""
        return self._of(_marginal(factor, axes, shape) for factor in self.factors)

    def replacing(self, axes: Sequence[int], factor: Factor) -> "Correlation":
        others = (f for f in self.factors if not set(f.axes) & set(axes))
        return self._of([*others, factor])

    def noting(self, *notes: str) -> "Correlation":
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def kernel(self, axes: Sequence[int]) -> Floats:
        """Return the mean correlation at each lag along these axes."""
        factors = self.along(axes).factors
        order = [axis for factor in factors for axis in factor.axes]
        product = reduce(np.multiply.outer, [factor.kernel for factor in factors], np.ones(()))
        absent = [axis for axis in axes if axis not in order]
        product = product.reshape(product.shape + (1,) * len(absent))
        return product.transpose([(order + absent).index(axis) for axis in axes])

    def banded(self, axis: int, length: int) -> Banded:
        """Return the correlation along one axis, lag by lag."""
        for factor in self.factors:
            if isinstance(factor, Banded) and factor.axes == (axis,):
                return factor
        kernel = self.kernel([axis])
        lags = kernel[len(kernel) // 2 :][: max(1, length), None]
        return Banded((axis,), np.broadcast_to(lags, (len(lags), length)))

    def plain(self) -> dict[str, Any]:
        """Return it as plain data and NumPy arrays, to be saved."""
        names = {form: name for name, form in FORMS.items()}
        factors = [
            [names[type(f)], list(f.axes), f.values, *([f.before] if isinstance(f, Bins) else [])]
            for f in self.factors
        ]
        return {"factors": factors, "notes": list(self.notes)}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], shape: tuple[int, ...]) -> "Correlation":
        """Invert `plain`, for an array of this shape."""
        try:
            factors = tuple(_factor(shape, *parts) for parts in plain["factors"])
            return cls(factors, tuple(map(str, plain["notes"])))
        except (LookupError, TypeError, ValueError) as error:
            raise AflakError(
                "The stored correlation of the noise does not fit its data."
            ) from error

    def _of(self, factors: Iterable[Factor | None]) -> "Correlation":
        return replace(self, factors=tuple(f for f in factors if f and not _is_independent(f)))


def _is_independent(factor: Factor) -> bool:
    return len(factor.values) < 2 if isinstance(factor, Banded) else factor.values.size < 2


def _restricted(factor: Factor, axes: Sequence[int]) -> Factor | None:
    kept = tuple(axis for axis in factor.axes if axis in axes)
    if kept in (factor.axes, ()):
        return factor if kept else None
    kernel, dropped = factor.kernel, 1 - factor.axes.index(kept[0])
    return Kernel(kept, normalised(kernel.take(kernel.shape[dropped] // 2, dropped)))


def _marginal(factor: Factor, axes: Sequence[int], shape: Sequence[int]) -> Factor | None:
    kept = tuple(axis for axis in factor.axes if axis not in axes)
    if kept in (factor.axes, ()):
        return factor if kept else None
    kernel, gone = factor.kernel, 1 - factor.axes.index(kept[0])
    lags = np.arange(kernel.shape[gone]) - kernel.shape[gone] // 2
    pairs = np.maximum(0, shape[factor.axes[gone]] - np.abs(lags))
    return Kernel(kept, normalised(np.moveaxis(kernel, gone, -1) @ pairs))


def _factor(shape: tuple[int, ...], name: str, axes: Sequence[int], *arrays: Any) -> Factor:
    lengths, numbers = tuple(shape[axis] for axis in axes), tuple(map(int, axes))
    *labels, last = (np.array(array, np.float64) for array in arrays)
    if FORMS[name] is Banded:
        fits = last.ndim == 2 and last.shape[1:] == lengths
    else:
        fits = last.ndim == len(axes) and all(n % 2 for n in last.shape) and centre_of(last) > 0
    for each in labels:
        fits = fits and each.shape == lengths and -1 <= each.min() <= each.max() < 1 << 26
    if not (fits and np.isfinite(last).all() and 0 < len(axes) < 3 and min(numbers) >= 0):
        raise ValueError(name)
    parts: list[Any] = [*(each.astype(np.intp) for each in labels), last]
    return FORMS[name](numbers, *parts)
