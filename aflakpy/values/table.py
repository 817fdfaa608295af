"""Named columns of equal length."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import astropy.units as u
from numpy.typing import NDArray

from aflakpy.values.errors import AflakError
from aflakpy.values.kinds import value_type


@value_type("Table")
@dataclass(frozen=True, eq=False)
class Table:
    columns: Mapping[str, NDArray[Any]]
    units: Mapping[str, u.UnitBase] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len({len(column) for column in self.columns.values()}) > 1:
            raise AflakError("The columns of a table must be of equal length.")

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))
