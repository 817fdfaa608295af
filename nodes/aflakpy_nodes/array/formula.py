"""Formulas of arrays. The text is never run: only the syntax matched here means anything.

Units are worked out once. Each term also knows its slopes with respect to the inputs, so that the
uncertainty is right even when an input appears twice.
"""

import ast
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import astropy.units as u
import numpy as np

from aflakpy import AflakError, brightness, is_logarithmic, suggest

MAX_LENGTH, MAX_TERMS = 1000, 200

Values = Mapping[str, Any]
Slopes = Callable[..., tuple[Any, ...]]  # of an operation, with respect to each of its arguments

_ONE = u.dimensionless_unscaled
_LOGARITHMIC = (u.mag, u.dex, _ONE)
_CONSTANTS = {"pi": math.pi, "nan": math.nan}
_OF_A_NUMBER: dict[str, tuple[Callable[..., Any], Slopes]] = {
    "exp": (np.exp, lambda x: (np.exp(x),)),
    "log": (np.log, lambda x: (1 / x,)),
    "log10": (np.log10, lambda x: (1 / (x * math.log(10)),)),
    "asinh": (np.arcsinh, lambda x: (1 / np.hypot(1, x),)),
    "tanh": (np.tanh, lambda x: (1 - np.tanh(x) ** 2,)),
    "sin": (np.sin, lambda x: (np.cos(x),)),
    "cos": (np.cos, lambda x: (-np.sin(x),)),
    "tan": (np.tan, lambda x: (1 / np.cos(x) ** 2,)),
    "asin": (np.arcsin, lambda x: (1 / np.sqrt(1 - x**2),)),
    "acos": (np.arccos, lambda x: (-1 / np.sqrt(1 - x**2),)),
    "atan": (np.arctan, lambda x: (1 / (1 + x**2),)),
    "floor": (np.floor, lambda x: (0,)),
    "round": (np.round, lambda x: (0,)),
}
_OF_TWO_ALIKE: dict[object, tuple[Callable[..., Any], Slopes]] = {
    ast.Add: (np.add, lambda x, y: (1, 1)),
    ast.Sub: (np.subtract, lambda x, y: (1, -1)),
    ast.Mod: (np.mod, lambda x, y: (1, -np.floor(x / y))),
    "min": (np.minimum, lambda x, y: (x <= y, x > y)),
    "max": (np.maximum, lambda x, y: (x >= y, x < y)),
    "hypot": (np.hypot, lambda x, y: (x / np.hypot(x, y), y / np.hypot(x, y))),
    "atan2": (np.arctan2, lambda y, x: (x / (x**2 + y**2), -y / (x**2 + y**2))),
}
_TESTS: dict[type, Callable[..., Any]] = {
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
    ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.And: np.logical_and, ast.Or: np.logical_or,
}  # fmt: skip
_ARITIES = dict.fromkeys([*_OF_A_NUMBER, "sqrt", "abs", "isnan"], 1) | {
    "min": 2, "max": 2, "hypot": 2, "atan2": 2, "where": 3,
}  # fmt: skip


@dataclass(frozen=True)
class Term:
    """An input, a constant, or an operation on other terms."""

    unit: u.UnitBase | None  # None for a bare number, which takes the unit of what it is added to
    leaf: str | float = 0.0
    operation: Callable[..., Any] | None = None
    slopes: Slopes | None = None
    arguments: tuple["Term", ...] = ()
    is_bare: bool = False  # a test or a ratio, which has left its inputs' beams and frames behind

    @property
    def is_constant(self) -> bool:
        return self.operation is None and not isinstance(self.leaf, str)

    def measured(self) -> set[str]:
        """Return the inputs whose beams and frames the value still has."""
        if self.is_bare:
            return set()
        own = {self.leaf} if isinstance(self.leaf, str) else set()
        return own.union(*(argument.measured() for argument in self.arguments))

    def only_picks(self, name: str) -> bool:
        """Return whether every value is this input's own, or a blank."""
        if self.operation is _choose:
            return all(branch.only_picks(name) for branch in self.arguments[1:])
        is_blank = self.is_constant and math.isnan(float(self.leaf))
        return is_blank or (self.operation is None and self.leaf == name)

    def meetings(self) -> Iterator[tuple[str, str]]:
        """Yield the pairs of inputs whose values meet, and so must be alike."""
        for one, other in combinations([argument.measured() for argument in self.arguments], 2):
            yield from product(one, other)
        for argument in self.arguments:
            yield from argument.meetings()

    def value(self, inputs: Values) -> Any:
        if self.operation:
            return self.operation(*(argument.value(inputs) for argument in self.arguments))
        return inputs[self.leaf] if isinstance(self.leaf, str) else self.leaf

    def with_slopes(self, inputs: Values) -> tuple[Any, dict[str, Any]]:
        if not self.operation:
            own = {self.leaf: 1.0} if isinstance(self.leaf, str) else {}
            return np.asarray(self.value(inputs)), own
        values, inner = zip(
            *(argument.with_slopes(inputs) for argument in self.arguments), strict=True
        )
        total: dict[str, Any] = {}
        for outer, slopes in zip(self.slopes(*values), inner, strict=True) if self.slopes else ():
            for name, slope in slopes.items():
                share = times_slope(outer, slope)
                total[name] = total[name] + share if name in total else share
        return self.operation(*values), total


def times_slope(slope: Any, other: Any) -> Any:
    """Multiply, but give 0 where the slope is 0, even if the other is blank or endless."""
    is_flat = np.equal(slope, 0)
    return np.where(is_flat, 0, slope * other) if is_flat.any() else slope * other


def parse(text: str, inputs: Mapping[str, Term]) -> Term:
    with np.errstate(all="ignore"):
        return term_of(syntax_of(text), inputs)


def syntax_of(text: str, respelled: Callable[[str], str] = str) -> ast.expr:
    """Return a formula's tree. `respelled` rewrites what is not in Python's syntax."""
    if len(text) > MAX_LENGTH:
        raise AflakError(f"A formula may have {MAX_LENGTH} characters at most.")
    try:
        tree = ast.parse(" ".join(respelled(text).split()).replace("^", "**"), mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        raise AflakError(
            f'"{text[:80]}" is not a formula: {getattr(error, "msg", error)}.'
        ) from None
    if sum(isinstance(part, ast.expr) for part in ast.walk(tree)) > MAX_TERMS:
        raise AflakError(f"A formula may have {MAX_TERMS} terms at most.")
    return tree


def term_of(
    tree: ast.expr, inputs: Mapping[str, Term], inner: Callable[[ast.expr], Term] | None = None
) -> Term:
    """Return what a tree means. A caller that knows more syntax reads its parts with `inner`."""

    def term(part: ast.expr) -> Term:
        return inner(part) if inner else term_of(part, inputs)

    match tree:
        case ast.Constant(value=int() | float() as number):
            return Term(None, float(str(+number)))  # a huge integer becomes infinite, not an error
        case ast.Name(id=name) if name in inputs or name in _CONSTANTS:
            return inputs.get(name) or Term(None, _CONSTANTS[name])
        case ast.Name(id=name):
            raise AflakError(f'"{name}" has no value. {suggest(name, [*inputs, *_CONSTANTS])}')
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            x = term(operand)
            return scaled(x, -1.0 if isinstance(sign, ast.USub) else 1.0, x.unit)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _test(np.equal, term(operand), Term(None))
        case ast.BinOp(op=ast.Mult() | ast.Div() as operator, left=left, right=right):
            return _product(term(left), term(right), isinstance(operator, ast.Div))
        case ast.BinOp(op=ast.Pow(), left=left, right=right):
            return _power(term(left), term(right))
        case ast.BinOp(op=operator, left=left, right=right) if type(operator) in _OF_TWO_ALIKE:
            x, y = alike(term(left), term(right))
            return applied(x.unit, *_OF_TWO_ALIKE[type(operator)], x, y)
        case ast.BoolOp(op=joiner, values=[first, *others]):
            result = term(first)
            for other in others:
                result = _test(_TESTS[type(joiner)], result, term(other))
            return result
        case ast.Compare(left=left, ops=tests, comparators=others) if (
            set(map(type, tests)) <= _TESTS.keys()
        ):
            result, terms = Term(None, 1.0), [term(part) for part in (left, *others)]
            for test, x, y in zip(tests, terms, terms[1:], strict=False):
                result = _test(np.logical_and, result, _test(_TESTS[type(test)], *alike(x, y)))
            return result
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in _ARITIES:
                raise AflakError(f'There is no function "{name}". {suggest(name, _ARITIES)}')
            if len(arguments) != _ARITIES[name]:
                raise AflakError(f"{name} takes {_ARITIES[name]} arguments, not {len(arguments)}.")
            return _call(name, *map(term, arguments))
    raise AflakError(f'"{ast.unparse(tree)[:80]}" is not allowed in a formula.')


def applied(
    unit: u.UnitBase | None, operation: Callable[..., Any], slopes: Slopes | None, *arguments: Term
) -> Term:
    term = Term(unit, 0.0, operation, slopes, arguments)
    is_constant = all(argument.is_constant for argument in arguments)
    return Term(unit, float(term.value({}))) if is_constant else term


def scaled(x: Term, factor: float, unit: u.UnitBase | None) -> Term:
    if factor == 1:
        return replace(x, unit=unit)
    return applied(unit, lambda value: value * factor, lambda _: (factor,), x)


def alike(x: Term, y: Term) -> tuple[Term, Term]:
    """Put both in one unit: the first's, if it has any."""
    if x.unit is None or y.unit is None:
        unit = y.unit if x.unit is None else x.unit
        return scaled(x, 1, unit), scaled(y, 1, unit)
    if x.unit != y.unit and all(unit in _LOGARITHMIC for unit in (x.unit, y.unit)):
        unit = min(x.unit, y.unit, key=_LOGARITHMIC.index)  # as in G + 5 * log10(parallax)
        return scaled(x, 1, unit), scaled(y, 1, unit)
    if not y.unit.is_equivalent(x.unit):
        names = (f'"{unit}"' if str(unit) else "no unit" for unit in (x.unit, y.unit))
        problem = "Values in {} and in {} cannot be added or compared.".format(*names)
        if brightness.basis(x.unit) and brightness.basis(y.unit):
            problem += ' Use "Convert unit" or "Convert brightness" first.'
        elif all(unit.is_equivalent((u.m, u.Hz, u.m / u.s)) for unit in (x.unit, y.unit)):
            problem += ' If they are of a line, use "Position to velocity" or "Convert unit" first.'
        raise AflakError(problem)
    if x.unit != y.unit and is_logarithmic(x.unit, y.unit):
        raise AflakError(f'No factor takes "{y.unit}" to "{x.unit}". Use "Convert unit" first.')
    return x, scaled(y, float(y.unit.to(x.unit)), x.unit)


def _plain(x: Term) -> Term:
    """Return a pure number: radians for an angle, and a ratio with its scale folded in."""
    for unit in (_ONE, u.rad):
        if x.unit is not None and x.unit.is_equivalent(unit):
            return scaled(x, float(x.unit.to(unit)), _ONE)
    return scaled(x, 1, None if x.unit is None else _ONE)


def _product(x: Term, y: Term, divides: bool) -> Term:
    unit = None
    if x.unit is not None or y.unit is not None:
        first, second = (_ONE if term.unit is None else term.unit for term in (x, y))
        unit = first / second if divides else first * second
    if divides:
        result = applied(unit, np.divide, lambda a, b: (1 / b, -a / b**2), x, y)
    else:
        result = applied(unit, np.multiply, lambda a, b: (b, a), x, y)
    if unit is None or not unit.is_equivalent(_ONE):
        return result
    return _bare(_plain(result)) if divides and x.measured() and y.measured() else _plain(result)


def _power(x: Term, y: Term) -> Term:
    y = _plain(y)
    if y.is_constant and math.isfinite(power := float(y.leaf)):
        try:
            unit = None if x.unit is None else x.unit**power
        except (OverflowError, u.UnitsError):
            raise AflakError(f'"{x.unit}" cannot be raised to the power {power:g}.') from None
        return applied(unit, lambda a: np.power(a, power), lambda a: (power * a ** (power - 1),), x)
    return applied(_ONE, np.power, lambda a, b: (b * a ** (b - 1), a**b * np.log(a)), _plain(x), y)


def _test(test: Callable[..., Any], x: Term, y: Term) -> Term:
    """Gives 1 or 0, and NaN where either side is."""
    if test in (np.logical_and, np.logical_or):
        x, y = _bare(x), _bare(y)
    return _bare(
        applied(None, lambda a, b: np.where(np.isnan(a + b), np.nan, test(a, b)), None, x, y)
    )


def _bare(x: Term) -> Term:
    return replace(x, is_bare=True)


def _choose(test: Any, yes: Any, no: Any) -> Any:
    return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))


def _call(name: str, x: Term, *others: Term) -> Term:
    if name in _OF_A_NUMBER:
        if name in ("log", "log10") and x.unit is not None and x.unit.is_equivalent(u.rad):
            x = scaled(x, 1, _ONE)  # a parallax stays in its own unit
        x = x if name in ("floor", "round") else _plain(x)
        return applied(
            u.rad if name in ("asin", "acos", "atan") else x.unit, *_OF_A_NUMBER[name], x
        )
    if name in _OF_TWO_ALIKE:
        x, y = alike(x, others[0])
        return applied(u.rad if name == "atan2" else x.unit, *_OF_TWO_ALIKE[name], x, y)
    if name == "where":
        x, (yes, no) = _bare(x), alike(*others)
        return applied(yes.unit, _choose, lambda test, a, b: (0, test != 0, test == 0), x, yes, no)
    if name == "isnan":
        return _bare(applied(None, lambda a: np.isnan(a) * 1.0, None, x))
    if name == "abs":
        return applied(x.unit, np.abs, lambda a: (np.sign(a),), x)
    return _power(x, Term(None, 0.5))
