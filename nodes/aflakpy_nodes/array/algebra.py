"""Arithmetic that keeps track of units and uncertainty."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import Annotated, Any, Literal, TypeAlias

import astropy.units as u
import numpy as np
from astropy.units import Quantity

from aflakpy import Array, AxesOf, brightness, matched, node, parse_unit, pixelwise
from aflakpy_nodes.array.formula import Term, parse, times_slope
from aflakpy_nodes.array.shared_noise import noting_shared_noise

Operand: TypeAlias = Array | float | Quantity

_FORMULAS = {
    "add": "a + b", "subtract": "a - b", "multiply": "a * b", "divide": "a / b", "power": "a ** b",
    "minimum": "min(a, b)", "maximum": "max(a, b)",
}  # fmt: skip


@node("array.arithmetic", version=2)
def arithmetic(
    a: Array,
    b: Operand = 0.0,
    *,
    operation: Literal[
        "add", "subtract", "multiply", "divide", "power", "minimum", "maximum"
    ] = "add",
) -> Annotated[Array, AxesOf("a", "b")]:
    """Add, subtract, multiply or divide, pixel by pixel.

    A map or a spectrum is stretched over a cube. Units are converted, as are the frame and the
    convention of a velocity. Brightnesses must have one beam, unless b is a smoothed copy that is
    taken from a. Errors are propagated as if the two were independent. If they hold the same noise,
    the result says so.

    Parameters
    ----------
    a
        The data.
    b
        Another array, a quantity, or a bare number, which is added in the unit of a.
    operation
        What to do.

    Returns
    -------
    result
        a with b; NaN where either is, and where the answer is not finite.
    """
    is_additive = operation not in ("multiply", "divide", "power")
    if is_additive and isinstance(b, Array) and a.measured_on and b.measured_on:
        b = matched(b, a)  # a frequency may meet a velocity
    if operation == "subtract" and isinstance(b, Array) and _is_own_copy(b, a):
        b = brightness.with_beams(b, a.beams)
    return expression(a, b, formula=_FORMULAS[operation])


def _is_own_copy(smoothed: Array, data: Array) -> bool:
    """In an unsharp mask, the beams are meant to differ."""
    has_beams = smoothed.beam and data.beam and smoothed.beam.area > data.beam.area
    return bool(
        has_beams and smoothed.shape == data.shape and smoothed.noise.shares_with(data.noise)
    )


@node("array.expression", version=2)
def expression(
    a: Array,
    b: Operand | None = None,
    c: Operand | None = None,
    d: Operand | None = None,
    *,
    formula: str = "a",
) -> Annotated[Array, AxesOf("a", "b", "c", "d")]:
    """Work out a formula of up to four inputs, pixel by pixel, with units and errors.

    A formula has + - * / % **, comparisons, and, or, not, pi, nan, and the functions sqrt, abs,
    exp, log, log10, sin, cos, tan, asin, acos, atan, atan2, asinh, tanh, hypot, floor, round, min,
    max, isnan and where(test, yes, no). A comparison gives 1 or 0. A logarithm takes the numbers as
    they stand in their unit. Different inputs count as independent. Those whose values meet are
    matched as in Arithmetic; a test or a ratio may come from another beam.

    Parameters
    ----------
    a
        The data.
    b, c, d
        More arrays, quantities, or bare numbers. A map or a spectrum is stretched over a cube.
    formula
        Such as (a - b) / sqrt(c), or where(a > 3 * b, a, nan).

    Returns
    -------
    result
        The formula's value; NaN where that is not finite.
    """
    arrays: dict[str, Array] = {}
    terms = {}
    for name, operand in {"a": a, "b": b, "c": c, "d": d}.items():
        if isinstance(operand, Array):
            same = next((other for other, array in arrays.items() if array is operand), name)
            arrays[same], terms[name] = operand, Term(operand.unit, same)
        elif isinstance(operand, Quantity):
            terms[name] = Term(operand.unit, float(operand.value))
        elif operand is not None:
            terms[name] = Term(None, float(operand))
    term = parse(formula, terms)
    meetings = set(map(frozenset, term.meetings()))
    for first, second in combinations(arrays, 2):
        if {first, second} in meetings:
            arrays[second] = matched(arrays[second], arrays[first], keep_unit=True)
    # The result has the beam and the header of its values, and not of what masks them.
    ranks = {name: 1 if arrays[name].unit == u.one else 0 for name in term.measured()}
    arrays = dict(sorted(arrays.items(), key=lambda item: ranks.get(item[0], 2)))
    leader_name, leader = next(iter(arrays.items()))

    def values(*pixels: Any) -> Any:
        return term.value(
            {name: p.astype(np.float64) for name, p in zip(arrays, pixels, strict=True)}
        )

    def variance(pixels: Sequence[Any], variances: Sequence[Any]) -> Any:
        _, slopes = term.with_slopes(dict(zip(arrays, pixels, strict=True)))
        squares = (np.square(slopes.get(name, 0.0)) for name in arrays)
        return reduce(np.add, map(times_slope, squares, variances))

    unit = u.dimensionless_unscaled if term.unit is None else term.unit
    result = pixelwise(values, *arrays.values(), variance=variance, unit=unit)
    result = noting_shared_noise(result, arrays.values())
    has_lost_classes = leader.classes and not term.only_picks(leader_name)
    return result.labelled("") if unit != leader.unit or has_lost_classes else result


@node("array.convert_unit", version=1)
def convert_unit(array: Array, unit: str = "") -> Annotated[Array, AxesOf("array")]:
    """Express the values in another unit.

    Besides units of one kind, it converts between per frequency and per wavelength, between per
    pixel, beam and solid angle, and between a line's Jy um, Jy Hz, Jy km/s and erg/s/cm2. A line's
    position or width goes between wavelength, frequency and velocity.

    Parameters
    ----------
    array
        The data.
    unit
        Such as km/s or 1e-17 erg/s/cm2. If empty, nothing changes.

    Returns
    -------
    result
        The same data in that unit.
    """
    return brightness.converted(array, parse_unit(unit)) if unit.strip() else array


@node("array.set_unit", version=1)
def set_unit(array: Array, unit: str = "", *, name: str = "") -> Annotated[Array, AxesOf("array")]:
    """Say what the values are, without changing them.

    Parameters
    ----------
    array
        The data.
    unit
        Their true unit. Empty means none.
    name
        What they measure, for axis labels and the BTYPE card. If empty, it stays as it is.

    Returns
    -------
    result
        The same numbers.
    """
    return replace(array.labelled(name) if name else array, unit=parse_unit(unit))
