"""Named columns of equal length."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy.runtime.errors import AflakError, suggest

_UNIT = re.compile(r"\s*\(.*\)$")
_SHORT_WHOLE = re.compile(r"(?:[-+]?\d{1,15})?", re.ASCII)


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
