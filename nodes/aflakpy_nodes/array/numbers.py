"""Single numbers, and positions along the first axis."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from astropy.units import Quantity

from aflakpy import AflakError, Array, Axes, AxesOf, Range, node
from aflakpy_nodes.array.formula import Term, parse

Count = Annotated[int, Range(min=0)]


class Part(NamedTuple):
    part: Annotated[Array, AxesOf("array")]
    middle: float
    length: float


@node("array.calculate", version=2)
def calculate(
    a: float | Quantity = 0.0,
    b: float | Quantity | None = None,
    c: float | Quantity | None = None,
    d: float | Quantity | None = None,
    *,
    formula: str = "a",
) -> float:
    """Work out a formula of single numbers, as Expression does for arrays.

    Parameters
    ----------
    a, b, c, d
        Numbers or quantities.
    formula
        Such as (a + b) / 2.

    Returns
    -------
    result
        The value, without its unit.
    """
    operands = {name: x for name, x in zip("abcd", (a, b, c, d), strict=True) if x is not None}
    terms = {
        name: Term(getattr(x, "unit", None), float(getattr(x, "value", x)))
        for name, x in operands.items()
    }
    return float(parse(formula, terms).value({}))


@node("array.whole_number", version=1)
def whole_number(number: float) -> int:
    """Round to the nearest whole number, with halves away from zero.

    Parameters
    ----------
    number
        Any finite number.

    Returns
    -------
    result
        The whole number, which can be a channel or a count.
    """
    if not math.isfinite(number):
        raise AflakError(f"{number} has no nearest whole number.")
    return int(math.copysign(math.floor(abs(number) + 0.5), number))


@node("array.range", version=1, title="Range")
def take_range(array: Array, start: Count = 0, end: Count = 1) -> Part:
    """Take a run of planes whose ends are numbers, so that each can be linked.

    Parameters
    ----------
    array
        The data.
    start, end
        Along the first axis, counted from 0, with the end excluded.

    Returns
    -------
    part
        The planes.
    middle
        Halfway between start and end.
    length
        How many there are.
    """
    count = array.shape[0] if array.ndim else 0
    if not start < end <= count:
        raise AflakError(f"The range {start}:{end} is empty, or outside the array's 0:{count}.")
    return Part(array[start:end], (start + end) / 2, float(end - start))


@node("array.index", version=1)
def index(array: Annotated[Array, Axes(1, most=4)]) -> Annotated[Array, Axes(1)]:
    """Number the planes, for use in a formula.

    Parameters
    ----------
    array
        The data.

    Returns
    -------
    result
        0, 1, 2, ... along the array's first axis.
    """
    return Array.of(np.arange(array.shape[0], dtype=array.dtype), axes=array.axes[:1])
