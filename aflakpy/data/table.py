"""Named columns of equal length."""

import itertools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy.data.units import error_unit
from aflakpy.runtime.context import ensure_room, warn
from aflakpy.runtime.errors import AflakError, suggest

_UNIT = re.compile(r"\s*\(.*\)$")
_SHORT_WHOLE = re.compile(r"(?:[-+]?\d{1,15})?", re.ASCII)
_IDENTIFIER = re.compile(r"(?i:(.*[_ .])?id|index|idx|row|unnamed: 0)|.*[a-z]I[dD]")
_ERROR_WORDS = ("_error", "_err", "error", "err", "_uncertainty", "_unc", "_ivar", "ivar")


@dataclass(frozen=True, eq=False)
class Table:
    columns: Mapping[str, NDArray[Any]]
    units: Mapping[str, u.UnitBase] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len({len(column) for column in self.columns.values()}) > 1:
            raise AflakError("The columns of a table must be of equal length.")

    def name_of(self, name: str) -> str:
        """Return the name of the column that is meant: in any case, and with its unit or not."""
        if name in self.columns:
            return name
        same = [key for key in self.columns if key.casefold() == name.casefold()]
        bare = [key for key in self.units if _UNIT.sub("", key).casefold() == name.casefold()]
        if same or len(bare) == 1:
            return (same or bare)[0]
        raise AflakError(f'The table has no column "{name}". {suggest(name, self.columns)}')

    def column(self, name: str) -> NDArray[Any]:
        """Return the column of that name, in any case."""
        return self.columns[self.name_of(name)]

    def numbers(self, name: str) -> NDArray[np.float64]:
        """Return a column as floats. Digits that were kept as text, as 007 is, count as numbers."""
        column = self.column(name)
        if column.dtype.kind in "biuf":
            return column.astype(np.float64)
        cells = list(map(str, column))
        if all(map(_SHORT_WHOLE.fullmatch, cells)):
            return np.array([float(cell or "nan") for cell in cells])
        words = (cell for cell in cells if not re.fullmatch(r"[-+.,\deE]*", cell))
        raise AflakError(
            f'The column "{name}" must be numbers, but has "{next(words, cells[0]):.40}".'
        )

    def matrix(self, names: Sequence[str]) -> NDArray[np.float64]:
        """Return those columns side by side. They must have no blanks."""
        values = np.column_stack([self.numbers(name) for name in names])
        if len(blanks := np.argwhere(~np.isfinite(values))):
            row, column = blanks[0]
            raise AflakError(f'The column "{names[column]}" has no number in row {row + 1}.')
        return values

    def feature_names(self, *others: str) -> list[str]:
        """Return the columns of numbers, less these and any that number the rows, such as "id".

        Such a column would give a classifier the answer, if the rows were sorted by class.
        """
        left_out = {name.casefold() for name in others}
        return [
            name
            for name, column in self.columns.items()
            if column.dtype.kind in "biuf"
            and name.casefold() not in left_out
            and not _identifies_rows(name, column)
        ]

    def error_name(self, name: str) -> str | None:
        """Return the name of the column that holds this one's errors, if there is one.

        That of flux_r is such as flux_r_error, fluxErr_r, flux_ivar_r, e_flux_r or err_flux_r.
        """
        stem = self._stem(self.name_of(name))
        stems = {self._stem(other): other for other in self.columns}
        places = [len(stem), *(place for place, letter in enumerate(stem) if letter == "_")]
        wanted = [
            stem[:place] + spelling + stem[place:]
            for word in _ERROR_WORDS
            for spelling in (word, word.upper(), word.title())
            for place in places
        ]
        wanted += [prefix + stem for prefix in ("e_", "err_", "error_", "ERR_", "ERR")]
        return next((stems[other] for other in wanted if other in stems), None)

    def errors(self, name: str) -> NDArray[np.float64] | None:
        """Return a column's standard deviations, in its own unit, if the table has them."""
        name = self.name_of(name)
        if (source := self.error_name(name)) is None:
            return None
        unit, stated = self.units.get(name, u.one), self.units.get(source)
        unit, stated = error_unit(unit), None if stated is None else error_unit(stated)
        shape = self.columns[name].shape
        if self.columns[source].dtype.kind not in "iuf" or self.columns[source].shape != shape:
            warn(f'"{source}" is not taken as the error of "{name}": it is not a number for each.')
            return None
        errors = self.numbers(source)
        if "ivar" in source.lower().replace(self._stem(name).lower(), "", 1):
            errors = np.where(errors > 0, errors, np.nan) ** -0.5
            stated = None if stated is None else stated**-0.5
        errors[errors < 0] = np.nan  # catalogues mark a missing one with -99
        if stated is None or stated == unit:
            return errors
        if stated == u.percent:
            return errors * np.abs(self.numbers(name)) / 100
        if stated.is_equivalent(unit):
            return errors * float(stated.to(unit))
        warn(f'"{source}" is not taken as the error of "{name}": their units differ in kind.')
        return None

    def joined(
        self,
        other: "Table",
        pairs: tuple[NDArray[np.intp], NDArray[np.intp]],
        keep: Literal["matched", "all of first", "all of both", "unmatched"],
        *,
        shared: Sequence[str] = (),
        about: "Table | None" = None,
    ) -> "Table":
        """Return pairs of rows side by side, in this table's order, with blanks for no partner.

        `pairs` holds the rows of each, sorted by this one's. The `shared` columns appear once, and
        others of one name gain _1 and _2. `about` has a row for each pair, and comes last.
        """
        rows, others = pairs
        if keep == "unmatched":
            return self.take(_left_out(rows, len(self)))
        about, numbers = Table({}) if about is None else about, np.arange(len(rows))
        if keep != "matched":
            alone = _left_out(rows, len(self))
            places = np.searchsorted(rows, alone)
            rows = np.insert(rows, places, alone)
            others, numbers = np.insert(others, places, -1), np.insert(numbers, places, -1)
        extra = _left_out(pairs[1], len(other)) if keep == "all of both" else rows[:0]
        count = len(rows) + len(extra)
        ensure_room(count * (self.row_size + other.row_size), f"A table of {count:,} rows")
        second = {name: column for name, column in other.columns.items() if name not in shared}
        clashes = self.columns.keys() & second.keys()
        taken = {*self.columns, *second}
        none = np.full(len(extra), -1)
        columns, units = {}, {}
        for suffixes, table, picks in (
            (itertools.count(1, 2), self, np.r_[rows, none]),
            (itertools.count(2, 2), Table(second, other.units), np.r_[others, extra]),
            (itertools.count(2), about, np.r_[numbers, none]),
        ):
            renamed = table._numbered(taken if table is about else clashes, suffixes, taken)
            taken.update(renamed.values())
            missing = picks < 0
            for name, column in table.columns.items():
                new = renamed.get(name, name)
                if name in shared and len(extra):
                    columns[new] = one_after_another([column[rows], other.columns[name][extra]])
                else:
                    columns[new] = _picked(column, picks, missing)
                if name in table.units:
                    units[new] = table.units[name]
        return Table(columns, units)

    @property
    def row_size(self) -> int:
        """The bytes in one row."""
        return sum(column[:1].nbytes for column in self.columns.values())

    def _stem(self, name: str) -> str:
        return _UNIT.sub("", name) if name in self.units else name

    def _numbered(
        self, clashes: set[str], suffixes: Iterable[int], taken: set[str]
    ) -> dict[str, str]:
        """Return new names for these columns, and for their errors, so that they still pair."""
        names = self.columns.keys() & clashes
        names |= {error for name in names if (error := self.error_name(name))}
        stems = {name: self._stem(name) for name in names}
        choices = (
            {name: f"{stem}_{suffix}{name.removeprefix(stem)}" for name, stem in stems.items()}
            for suffix in suffixes
        )
        return next(choice for choice in choices if taken.isdisjoint(choice.values()))

    def names_beside(self, taken: Collection[str]) -> dict[str, str]:
        """Return a name for each column that is none of these."""
        renamed = self._numbered(set(taken), itertools.count(2), {*taken, *self.columns})
        return {name: renamed.get(name, name) for name in self.columns}

    def rows_or_blanks(self, rows: NDArray[np.intp]) -> "Table":
        """Like `take`, with a blank row for each -1."""
        return Table({n: _picked(c, rows, rows < 0) for n, c in self.columns.items()}, self.units)

    def take(self, rows: NDArray[Any]) -> "Table":
        return Table({name: column[rows] for name, column in self.columns.items()}, self.units)

    def to_astropy(self) -> Any:
        from astropy.table import Table as AstropyTable

        return AstropyTable(dict(self.columns), units=dict(self.units))

    def _repr_html_(self) -> str:
        return str(self.to_astropy()._repr_html_())

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def with_blanks(values: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[Any]:
    """Return a column with NaN for its missing numbers, or empty text for its missing words.

    Integers that a float would round are identifiers, and become text.
    """
    if not missing.any():
        return values
    present = values[~missing]
    is_long = values.dtype.kind in "iu" and ((present > 2**53) | (present < -(2**53))).any()
    if is_long or values.dtype.kind not in "biufc":
        return np.where(missing, "", values.astype(str))
    return np.where(missing, np.nan, values)


def _left_out(rows: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    return np.flatnonzero(np.bincount(rows, minlength=count) == 0)


def _picked(column: NDArray[Any], rows: NDArray[np.intp], missing: NDArray[np.bool_]) -> Any:
    if not len(column):
        column = np.zeros((1, *column.shape[1:]), column.dtype)
    values = column.take(rows, axis=0)
    if values.dtype.kind in "fU":
        values[missing] = "" if values.dtype.kind == "U" else np.nan
        return values
    return with_blanks(values.T, np.broadcast_to(missing, values.T.shape)).T


def one_after_another(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Join columns end to end, as text if no type of number holds them all exactly."""
    if len({part.shape[1:] for part in parts}) > 1:
        raise AflakError("Columns whose cells hold different numbers of values cannot be joined.")
    if all(part.dtype.kind in "biuf" for part in parts):
        is_long = any(p.dtype.kind in "iu" and (np.abs(p) > 2**53).any() for p in parts)
        if not is_long or np.result_type(*{part.dtype for part in parts}).kind != "f":
            return np.concatenate(parts)
    return np.concatenate([_as_text(part) for part in parts])


def _as_text(column: NDArray[Any]) -> NDArray[np.str_]:
    if column.dtype.kind != "f":
        return column.astype(str)
    return np.array(["" if np.isnan(cell) else f"{cell:.16g}" for cell in column], str)


def _identifies_rows(name: str, column: NDArray[Any]) -> bool:
    if column.dtype.kind not in "iu":
        return False
    # pandas writes its index with no heading, which is read as col1. A pen's strokes are numbered.
    is_counter = name in ("col1", "stroke") and bool((column[1:] > column[:-1]).all())
    return is_counter or bool(_IDENTIFIER.fullmatch(name))
