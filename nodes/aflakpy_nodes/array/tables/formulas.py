"""Formulas of a table's columns: those of arrays, with text, exact integers and blanks in logic."""

import ast
import re
from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np

from aflakpy import AflakError, Floats, Numbers, Table, blocks, parse_unit
from aflakpy_nodes.array.formula import Term, alike, applied, scaled, term_of, times_slope
from aflakpy_nodes.array.tables import exact
from aflakpy_nodes.array.tables.keys import Cells, comparable, is_text, whole_numbers
from aflakpy_nodes.array.tables.spelling import column_named, tree_of

_ROWS_AT_ONCE = 1 << 15  # so that a formula's intermediate values stay in the processor's cache


class Computed(NamedTuple):
    values: Numbers
    unit: u.UnitBase | None = None
    errors: Floats | None = None

    @property
    def error_unit(self) -> u.UnitBase | None:
        return getattr(self.unit, "function_unit", self.unit)


def evaluate(table: Table, formula: str, *, unit: str = "", with_errors: bool = False) -> Computed:
    """Return a formula's value in each row. It is in `unit`, if that is given."""
    tree, reader = tree_of(table, formula), _Reader(table, with_errors)
    wanted = parse_unit(unit) if unit.strip() else None
    with np.errstate(all="ignore"):
        if wanted is None and (column := reader.column(tree)) is not None:
            return column
        if (values := reader.exact(tree)) is not None:
            values = values.astype(str) if values.dtype.kind == "O" else values
            return Computed(np.broadcast_to(values, len(table)).copy(), wanted)
        term = _in_unit(reader.term(tree), wanted)
    values, errors = reader.worked_out(term)
    if _is_test(tree):
        return Computed(values if np.isnan(values).any() else values != 0)
    return Computed(values, None if term.unit == u.one else term.unit, errors)


class _Reader:
    """Turns a tree into terms, and keeps the values and the errors of their inputs."""

    def __init__(self, table: Table, with_errors: bool) -> None:
        self.table, self.with_errors = table, with_errors
        self.inputs: dict[str, Numbers] = {}
        self.errors: dict[str, Floats] = {}
        self._columns: dict[str, Computed] = {}
        self._exact: dict[ast.expr, Numbers | None] = {}

    def column(self, tree: ast.expr) -> Computed | None:
        """Return the column that the tree names, or an element of each of its rows."""
        match tree:
            case ast.Name(id="pi" | "nan" as name) if name not in self.table.columns:
                return None
            case ast.Name(id="row") if "row" not in self.table.columns:
                return Computed(np.arange(1, len(self.table) + 1))
            case ast.Name(id=name):
                return self._named(name, None)
            case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=int() as index)):
                whole = column_named(self.table, f"{name}[{index}]")
                return self._named(whole, None) if whole else self._named(name, index)
        return None

    def exact(self, tree: ast.expr) -> Numbers | None:
        """Return text, or integers with no unit or error. A constant is a column of one row."""
        if tree not in self._exact:
            self._exact[tree] = self._find_exact(tree)
        return self._exact[tree]

    def term(self, tree: ast.expr) -> Term:
        if (column := self.column(tree)) is not None:
            return self._input(tree, column.values, column.error_unit or u.one)
        match tree:
            case ast.Constant(value=value) if isinstance(value, u.Quantity):
                return Term(value.unit, float(value.value))
            case ast.Constant(value=str() as text):
                raise AflakError(
                    f'"{text}" is text, where a number is needed. A column goes in `backticks`.'
                )
            case ast.BoolOp(op=joiner, values=parts):
                return _logic(isinstance(joiner, ast.And), [self.term(part) for part in parts])
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as joiner, right) if _is_test(tree):
                return _logic(isinstance(joiner, ast.BitAnd), [self.term(left), self.term(right)])
            case ast.UnaryOp(ast.Invert(), operand) if _is_test(operand):
                return self.term(ast.copy_location(ast.UnaryOp(ast.Not(), operand), tree))
            case ast.BinOp(left, operation, right) if _needs_every_digit(operation):
                if (values := self.exact(tree)) is not None:
                    return self._input(tree, values, u.one)
                if type(operation) in exact.ON_BITS:
                    work = partial(exact.on_bits, type(operation))
                    return applied(u.one, work, None, self.term(left), self.term(right))
                if isinstance(operation, ast.FloorDiv):
                    ratio = ast.BinOp(left, ast.Div(), right)
                    return self.term(ast.Call(ast.Name("floor"), [ratio], []))
            case ast.Compare(left, comparisons, others):
                return self._chain(tree, comparisons, [left, *others])
            case ast.Call(ast.Name("isblank" | "isnan"), [part], []):
                if (values := self.exact(part)) is not None:
                    return self._input(tree, Cells.of(values).blank)
                return applied(None, lambda x: np.isnan(x) * 1.0, None, self.term(part))
            case ast.Call(ast.Name("matches"), arguments):
                match arguments:
                    case [part, ast.Constant(str() as pattern)]:
                        return self._input(tree, exact.matching(self._text(part), pattern))
                raise AflakError('matches takes a column and a pattern: matches(name, "NGC*").')
        return term_of(tree, {}, self.term)

    def worked_out(self, term: Term) -> tuple[Floats, Floats | None]:
        """Return the values, blank where they are not finite, and their errors."""
        count = len(self.table)
        with np.errstate(all="ignore"):
            _, slopes = term.with_slopes(dict.fromkeys(self.inputs, np.zeros(0)))
        uncertain = sorted(slopes.keys() & self.errors.keys())
        values, errors = np.empty(count), np.empty(count) if uncertain else None

        def work(start: int) -> None:
            rows = slice(start, start + _ROWS_AT_ONCE)
            inputs = {key: np.asarray(each[rows], float) for key, each in self.inputs.items()}
            with np.errstate(all="ignore"):
                values[rows], slopes = (
                    term.with_slopes(inputs) if uncertain else (term.value(inputs), {})
                )
                blank = ~np.isfinite(values[rows])
                values[rows][blank] = np.nan
                if errors is not None:
                    shares = (times_slope(slopes[k], self.errors[k][rows]) for k in uncertain)
                    errors[rows] = np.sqrt(sum(map(np.square, shares)))
                    errors[rows][blank | np.isinf(errors[rows])] = np.nan

        list(blocks.each_block(work, range(0, count, _ROWS_AT_ONCE)))
        return values, errors

    def _named(self, name: str, index: int | None) -> Computed:
        name = self.table.name_of(name)
        if (key := name if index is None else f"{name}[{index}]") in self._columns:
            return self._columns[key]
        values = self.table.columns[name]
        if values.dtype.kind == "c":
            raise AflakError(f'The column "{name}" has complex numbers.')
        if index is None and values.ndim > 1:
            raise AflakError(f'"{name}" has several values in a row. Choose one, as in {name}[0].')
        if index is not None and not (values.ndim == 2 and index < values.shape[1]):
            raise AflakError(f'The rows of "{name}" have no element {index}. They count from 0.')
        if values.dtype.kind not in "biufU":
            values = values.astype(str)
        errors = self.table.errors(name) if self.with_errors and not is_text(values) else None
        if index is not None:
            values, errors = values[:, index], None if errors is None else errors[:, index]
        if errors is not None:
            self.errors[key] = errors
        unit = self.table.units.get(name)
        self._columns[key] = Computed(values, None if unit == u.one else unit, errors)
        return self._columns[key]

    def _input(self, tree: ast.expr, values: Numbers, unit: u.UnitBase | None = None) -> Term:
        column = self.column(tree)
        known = (key for key, each in self._columns.items() if each is column)
        key = next(known, f"\0{len(self.inputs)}")
        if is_text(values):
            if (digits := whole_numbers(values)) is None:
                word = next((t for t in values if not re.fullmatch(r"[-+.,\deE]*", t)), "")
                reason = f'has "{word:.40}"' if word else "was read as text"
                raise AflakError(f'"{ast.unparse(tree)}" must be numbers, but {reason}.')
            values = np.where(digits.blank, np.nan, digits.values.astype(float))
        self.inputs[key] = np.broadcast_to(values, len(self.table))
        return Term(unit, key)

    def _find_exact(self, tree: ast.expr) -> Numbers | None:
        if (column := self.column(tree)) is not None:
            is_whole = column.values.dtype.kind != "f" and column.unit is None
            is_exact = (is_whole and column.errors is None) or is_text(column.values)
            return column.values if is_exact else None
        match tree:
            case ast.Constant(value=str() | int() as value):
                return np.array([value]) if isinstance(value, str) or value < 2**200 else None
            case ast.UnaryOp(ast.USub(), part):
                return self.exact(ast.BinOp(ast.Constant(0), ast.Sub(), part))
            case ast.BinOp(left, operation, right) if not _is_test(tree):
                first, second = self.exact(left), self.exact(right)
                if first is not None and second is not None:
                    has_quotes = any(isinstance(getattr(p, "value", 0), str) for p in (left, right))
                    return exact.combined(type(operation), first, second, has_quotes)
            case ast.Call(ast.Name("where"), [test, yes, no], []):
                first, second = self.exact(yes), self.exact(no)
                if first is not None and second is not None:
                    return self._chosen(test, first, second)
        return None

    def _chosen(self, test: ast.expr, yes: Numbers, no: Numbers) -> Numbers:
        reader = _Reader(self.table, with_errors=False)
        met, _ = reader.worked_out(reader.term(test))
        if is_text(yes) or is_text(no):
            return np.where(np.isnan(met), "", np.where(met != 0, yes.astype(str), no.astype(str)))
        first, second = comparable(yes, no)
        values = np.where(met != 0, first.values, second.values)
        return exact.column_of(Cells(values, np.isnan(met)))

    def _text(self, tree: ast.expr) -> Numbers:
        if (values := self.exact(tree)) is None:
            raise AflakError(f'"{ast.unparse(tree)}" is not text.')
        return values.astype(str)

    def _chain(self, tree: ast.expr, comparisons: list[ast.cmpop], parts: list[ast.expr]) -> Term:
        if any(isinstance(p, ast.BinOp) and type(p.op) in exact.ON_BITS for p in parts[1:-1]):
            raise AflakError("& and | work on bits. To join conditions, write and or or.")
        tests = []
        for comparison, (left, right) in zip(comparisons, pairwise(parts), strict=True):
            if isinstance(comparison, ast.In | ast.NotIn):
                test = self._within(tree, left, right)
                is_negated = isinstance(comparison, ast.NotIn)
                tests.append(applied(None, lambda x: 1 - x, None, test) if is_negated else test)
            else:
                tests.append(self._compared(tree, type(comparison), left, right))
        return _logic(True, tests) if len(tests) > 1 else tests[0]

    def _within(self, tree: ast.expr, left: ast.expr, right: ast.expr) -> Term:
        if isinstance(right, ast.Constant):  # ("QSO") is no tuple to Python
            right = ast.Tuple([right])
        if isinstance(right, ast.Tuple | ast.List):
            values, items = self.exact(left), [self.exact(item) for item in right.elts]
            listed = [item for item in items if item is not None and len(item) == 1]
            if (
                values is not None
                and listed
                and len(listed) == len(items)
                and {item.dtype.kind for item in listed} == {values.dtype.kind}
            ):
                return self._input(tree, np.isin(values, np.concatenate(listed)))
            return _logic(False, [self._compared(tree, ast.Eq, left, item) for item in right.elts])
        return self._input(tree, np.strings.find(self._text(right), self._text(left)) >= 0)

    def _compared(self, tree: ast.expr, comparison: type, left: ast.expr, right: ast.expr) -> Term:
        first, second = self.exact(left), self.exact(right)
        if first is not None and second is not None:
            try:
                return self._input(tree, exact.compared(comparison, first, second))
            except AflakError as error:
                raise AflakError(f'In "{ast.unparse(tree)[:80]}", {error}.') from None
        test, x, y = exact.COMPARISONS[comparison], self.term(left), self.term(right)
        if x.is_constant:
            y, x = self._against(y, x)
        else:
            x, y = self._against(x, y)
        return applied(None, partial(_tested, test), None, x, y)

    def _against(self, term: Term, limit: Term) -> tuple[Term, Term]:
        """Round a constant as the column was rounded, so that 12.3 equals 12.3."""
        term, converted = alike(term, limit)
        if not converted.is_constant:
            return term, converted
        value = float(converted.leaf)
        if limit.unit not in (None, converted.unit):
            value = float(f"{value:.14g}")
        if isinstance(term.leaf, str) and self.inputs[term.leaf].dtype == np.float32:
            value = float(np.float32(value))
        return term, Term(converted.unit, value)


def _needs_every_digit(operation: ast.operator) -> bool:
    return type(operation) in (ast.Sub, ast.Mod, ast.FloorDiv, ast.LShift, *exact.ON_BITS)


def _is_test(tree: ast.expr) -> bool:
    match tree:
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr(), right):
            return _is_test(left) and _is_test(right)
        case ast.Call(ast.Name(name)):
            return name in ("isblank", "isnan", "matches")
        case ast.UnaryOp(ast.Invert(), operand):
            return _is_test(operand)
        case ast.UnaryOp(operation):
            return isinstance(operation, ast.Not)
    return isinstance(tree, ast.Compare | ast.BoolOp)


def _tested(test: Callable[..., Any], x: Any, y: Any) -> Any:
    result = np.asarray(test(x, y), float)
    result[np.isnan(x) | np.isnan(y)] = np.nan
    return result


def _logic(needs_all: bool, tests: list[Term]) -> Term:
    """Join tests, of which one that is blank matters only if the others do not decide."""

    def work(*values: Any) -> Any:
        deciding = (x == 0 if needs_all else np.abs(x) > 0 for x in values)
        decided = reduce(np.logical_or, deciding, np.False_)
        result = np.asarray(decided != needs_all, float)
        result[reduce(np.logical_or, map(np.isnan, values), np.False_) & ~decided] = np.nan
        return result

    return applied(None, work, None, *tests)


def _in_unit(term: Term, wanted: u.UnitBase | None) -> Term:
    """Convert to the unit that is wanted, or else merge the units of one kind, as in Jy / mJy."""
    if term.unit is None or term.unit == u.one:
        is_share = wanted is not None and wanted.is_equivalent(u.one)
        return scaled(term, float(u.one.to(wanted)) if is_share else 1, wanted)
    if wanted is None:
        bases = term.unit.bases
        merged = [next(first for first in bases if first.is_equivalent(base)) for base in bases]
        is_mixed = len(set(merged)) < len(bases)
        wanted = u.CompositeUnit(term.unit.scale, merged, term.unit.powers) if is_mixed else None
    if wanted is None:
        return term
    plain = getattr(wanted, "function_unit", wanted)
    if not term.unit.is_equivalent(plain):
        raise AflakError(
            f'The result is in "{term.unit}", which cannot be converted to "{wanted}". To take its '
            f"numbers as they are, divide it by 1 [{term.unit}]."
        )
    return scaled(term, float(term.unit.to(plain)), wanted)
