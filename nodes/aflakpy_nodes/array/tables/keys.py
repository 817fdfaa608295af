"""Compares, orders and pairs up the cells of columns, exactly."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, Indices, Numbers, ensure_room, progress

_LARGEST = 2**62


class Cells(NamedTuple):
    """Values, of which those that are blank may be anything."""

    values: Numbers
    blank: NDArray[np.bool_]

    @classmethod
    def of(cls, values: Numbers) -> "Cells":
        return cls(values, values == "" if is_text(values) else values != values)


class _Codes(NamedTuple):
    """Whole numbers from 0 to below `span`, in the order of the values that they stand for."""

    codes: NDArray[np.int64]
    span: int


def is_text(values: Numbers) -> bool:
    return values.dtype.kind == "U"


def whole_numbers(values: Numbers) -> Cells | None:
    """Return the cells as integers, if that is what they all are. They may be text, or floats."""
    cells = Cells.of(values)
    if is_text(values):
        digits = np.where(cells.blank, "0", values)
        if not np.strings.isdecimal(np.strings.lstrip(digits, "+-")).all():
            return None
        with contextlib.suppress(ValueError):
            return Cells(_narrowed(np.frompyfunc(int, 1, 1)(digits)), cells.blank)
        return None
    if values.dtype.kind == "f":
        filled = np.where(cells.blank, 0, values)
        is_whole = ((filled == np.rint(filled)) & (np.abs(filled) <= 2**53)).all()
        return Cells(filled.astype(np.int64), cells.blank) if is_whole else None
    return Cells(_narrowed(values), cells.blank)


def comparable(one: Numbers, other: Numbers) -> tuple[Cells, Cells]:
    """Return two columns in types that compare without rounding, as floats would identifiers."""
    kinds = {one.dtype.kind, other.dtype.kind}
    if kinds == {"f"}:  # 12.3 is not the same in 32 bits as in 64
        narrower = min(one.dtype, other.dtype)
        return Cells.of(one.astype(narrower, copy=False)), Cells.of(other.astype(narrower))
    if kinds == {"U"}:
        return Cells.of(np.strings.rstrip(one)), Cells.of(np.strings.rstrip(other))  # as in FITS
    first, second = whole_numbers(one), whole_numbers(other)
    if first and second:
        return first, second
    if "U" not in kinds:
        for whole, floats in ((first, other), (second, one)):
            if whole and (np.abs(floats[np.isfinite(floats)]) > 2**53).any() and _is_long(whole):
                raise AflakError("Long whole numbers meet floats, which have lost the last digits.")
        return Cells.of(one.astype(np.float64)), Cells.of(other.astype(np.float64))
    if first and not is_text(one):
        return Cells(first.values.astype(str), first.blank), Cells.of(other)
    if second and not is_text(other):
        return Cells.of(one), Cells(second.values.astype(str), second.blank)
    raise AflakError("Text cannot be compared with numbers that are not whole.")


def sorted_rows(keys: Sequence[tuple[Numbers, bool]]) -> Indices:
    """Return the order of the rows by these keys, each with whether it descends."""

    def parts() -> Iterator[_Codes]:
        for values, descends in keys:
            cells = (is_text(values) and whole_numbers(values)) or Cells.of(values)
            if cells.blank.any():
                yield _Codes(cells.blank.astype(np.int64), 2)
            for codes, span in _codes(cells):
                yield _Codes(span - 1 - codes if descends else codes, span)

    count = len(keys[0][0])
    return _stable_order(_combined(parts(), count).codes) if count else np.arange(0)


def equal_rows(keys: Sequence[tuple[Cells, Cells]]) -> tuple[Indices, Indices]:
    """Return each pair of rows of two tables in which all keys are equal, and none is blank."""
    count, other_count = (len(cells.values) for cells in keys[0])
    if not count or not other_count:
        return np.arange(0), np.arange(0)
    stacked = [Cells(*map(np.concatenate, zip(*pair, strict=True))) for pair in keys]
    key = _combined((part for cells in stacked for part in _codes(cells)), count + other_count)
    codes, span = key if key.span < 4 * len(key.codes) else _ranks(key.codes)
    blank = np.logical_or.reduce([cells.blank for cells in stacked])
    codes[blank] = span + (np.flatnonzero(blank) >= count)  # each table's blanks stand apart
    first, second = codes[:count], codes[count:]
    sizes = np.bincount(second, minlength=span + 2)
    if sizes[:span].max() <= 1:
        places = np.full(span + 2, -1)
        places[second] = np.arange(other_count)
        partners = places[first]
        return (rows := np.flatnonzero(partners >= 0)), partners[rows]
    repeats = sizes[first]
    total = int(repeats.sum())
    ensure_room(32 * total, f"Since the keys repeat, the {total:,} pairs of rows")
    shifts = np.cumsum(sizes)[first] - np.cumsum(repeats)
    rows = np.repeat(np.arange(count), repeats)
    return rows, _stable_order(second)[np.arange(total) + shifts[rows]]


def _narrowed(integers: Any) -> Numbers:
    """Return int64, or Python's integers if those are too short."""
    integers = np.asarray(integers)
    fits = integers.dtype.kind in "bi" or all(
        -(2**63) <= end < 2**63 for end in (integers.min(initial=0), integers.max(initial=0))
    )
    return np.asarray(integers.astype(np.int64 if fits else object, copy=False))


def _is_long(cells: Cells) -> bool:
    return bool((np.abs(cells.values) > 2**53).any())


def _codes(cells: Cells) -> Iterator[_Codes]:
    """Yield keys that order the cells, the weightiest first. Text gives one for each letter."""
    values = cells.values
    if cells.blank.any():  # so that they tie
        values = np.where(cells.blank, values[np.argmin(cells.blank)], values)
        values = np.zeros(len(values), int) if cells.blank.all() else values
    parts = [values]
    if is_text(values):
        letters = np.ascontiguousarray(values, values.dtype.newbyteorder("="))[:, None].view("u4")
        parts = list(letters.astype(np.min_scalar_type(letters.max())).T.copy())
    for part in parts:
        span = int(part.max()) - int(part.min()) + 1 if part.dtype.kind in "biu" else _LARGEST
        if span >= _LARGEST // len(part):
            yield _ranks(part)
        elif span > 1:
            wide = part.astype(np.int64)  # if it wraps around, so does the smallest
            yield _Codes(wide - wide[part.argmin()], span)


def _ranks(values: Numbers) -> _Codes:
    order = _stable_order(values)
    ordered, ranks = values[order], np.zeros(len(values), np.int64)
    steps = np.cumsum(ordered[1:] != ordered[:-1])
    ranks[order[1:]] = steps
    return _Codes(ranks, int(steps[-1]) + 1 if len(steps) else 1)


def _combined(keys: Iterable[_Codes], count: int) -> _Codes:
    """Return one key in the place of several, which are its digits."""
    codes, span = np.zeros(count, np.int64), 1
    for key in keys:
        progress(0, 1)
        if span * key.span > _LARGEST:
            codes, span = _ranks(codes)
        codes *= key.span
        codes += key.codes
        span *= key.span
    return _Codes(codes, span)


def _stable_order(values: Numbers) -> Indices:
    """Sort with the row in each number's last bits: several times faster than a stable argsort."""
    if values.dtype.kind == "O":
        return np.argsort(values, kind="stable")
    if values.dtype.kind == "f":  # whose bits are in order once those of negatives are turned
        bits = np.add(values, 0.0, dtype=np.float64).view(np.int64)
        values = bits ^ (bits >> 63 & 2**63 - 1)
    packed: Numbers = values.astype(np.uint64)
    packed -= packed[values.argmin()]
    room = len(values).bit_length()
    lost = max(0, int(packed.max()).bit_length() + room - 64)
    packed = packed >> lost << room | np.arange(len(values), dtype=np.uint64)
    packed.sort()
    order: Indices = (packed & 2**room - 1).view(np.intp)
    return order[np.argsort(values[order], kind="stable")] if lost else order  # nearly sorted
