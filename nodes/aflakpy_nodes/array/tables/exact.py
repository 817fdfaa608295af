"""The parts of a formula that floats cannot hold: text, and whole numbers of 64 bits."""

import ast
import operator
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from aflakpy import AflakError, Numbers
from aflakpy_nodes.array.tables.keys import Cells, comparable, is_text, whole_numbers

COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip
ON_BITS: dict[type, Callable[..., Any]] = {
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.RShift: operator.rshift,
}  # fmt: skip
ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Mod: operator.mod,
    ast.FloorDiv: operator.floordiv, ast.Pow: operator.pow,
    ast.LShift: lambda number, places: number * 2**places,
}  # fmt: skip


def combined(operation: type, left: Numbers, right: Numbers, has_quotes: bool) -> Numbers | None:
    """Return text joined, or integers worked out. None leaves it to floats, as for an overflow."""
    if operation is ast.Add and (has_quotes or _is_words(left) or _is_words(right)):
        return np.asarray(np.strings.add(left.astype(str), right.astype(str)))
    if operation not in ARITHMETIC and operation not in ON_BITS:
        return None
    first, second = whole_numbers(left), whole_numbers(right)
    if first is None or second is None:
        return None
    is_power = operation in (ast.Pow, ast.LShift)
    if is_power and ((second.values < 0) | (second.values > 63)).any():
        return None
    blank = first.blank | second.blank
    if operation in (ast.Mod, ast.FloorDiv):
        blank |= second.values == 0
    elif operation in ARITHMETIC:
        rough = ARITHMETIC[operation](first.values.astype(float), second.values.astype(float))
        if not (blank | (np.abs(rough) < 2**63)).all():
            return None
    others = np.where(blank, 1, second.values) if blank.any() else second.values
    return column_of(Cells((ARITHMETIC | ON_BITS)[operation](first.values, others), blank))


def column_of(cells: Cells) -> Numbers:
    """Return integers as a table holds them: as text if they have blanks and are long."""
    values, blank = cells
    if values.dtype.kind == "O":
        values = (whole_numbers(values) or cells).values
    if values.dtype.kind != "O" and not blank.any():
        return values
    if (np.abs(values) > 2**53).any():
        return np.where(blank, "", values.astype(str))
    return np.where(blank, np.nan, values)


def compared(comparison: type, left: Numbers, right: Numbers) -> Numbers:
    """Return true or false, or NaN for a blank number. Empty text is text like any other."""
    if is_text(left) != is_text(right) and _is_words(left if is_text(left) else right):
        raise AflakError("text cannot be compared with a number")
    first, second = comparable(left, right)
    result = COMPARISONS[comparison](first.values, second.values)
    if is_text(first.values):
        return np.asarray(result)
    return column_of(Cells(result, first.blank | second.blank))


def matching(texts: Numbers, pattern: str) -> Numbers:
    return np.array([fnmatchcase(text, pattern) for text in texts.astype(str).tolist()], bool)


def on_bits(operation: type, left: Any, right: Any) -> Any:
    """Work on floats that are flags with blanks."""
    first, second = whole_numbers(np.asarray(left)), whole_numbers(np.asarray(right))
    if first is None or second is None:
        raise AflakError("&, | and >> need whole numbers. To join conditions, write and or or.")
    result = ON_BITS[operation](first.values, second.values)
    return np.where(first.blank | second.blank, np.nan, result)


def _is_words(values: Numbers) -> bool:
    return is_text(values) and whole_numbers(values) is None
