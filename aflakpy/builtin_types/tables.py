"""The value type of tables."""

import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from aflakpy.data.table import Table
from aflakpy.data.units import unit_label
from aflakpy.formats.ecsv import parse_ecsv, write_ecsv
from aflakpy.formats.spreadsheet import csv_of
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.scene import Cells, Scene, SceneAxis, View
from aflakpy.types.lists import MAX_ITEMS, Items
from aflakpy.types.value_types import DataclassType, FileFormat


def _read(path: Path) -> Table:
    from aflakpy.formats.delimited import read_text

    return parse_ecsv(read_text(path))


def _paired_errors(table: Table) -> dict[str, str]:
    """Return the columns NAME_error that are shown with their values, by the name of those."""
    floats = {name for name, c in table.columns.items() if c.dtype.kind == "f" and c.ndim == 1}
    return {
        name: error
        for name in floats
        if (error := f"{name}_error") in floats
        and not name.endswith("_error")
        and table.units.get(name) == table.units.get(error)
    }


class TableType(DataclassType[Table]):
    file_format = FileFormat(".ecsv", write_ecsv, _read)

    def __init__(self) -> None:
        super().__init__("Table", Table)
        self.has_items = True

    def items(self, value: Table) -> Items:
        """Give each row as a table."""
        if len(value) > MAX_ITEMS:
            raise AflakError(f"For each goes through {MAX_ITEMS:,} rows at most.")
        rows = (value.take(np.array([number])) for number in range(len(value)))
        return Items(rows, [f"row {number + 1}" for number in range(len(value))], {"": value})

    def adopt(self, value: object) -> Table | None:
        from aflakpy.builtin_types.in_memory import as_table

        return as_table(value)

    def state(self, value: Table) -> object:
        sums = {
            name: zlib.crc32(np.ascontiguousarray(column).view(np.uint8).data)
            for name, column in value.columns.items()
            if isinstance(column, np.ndarray) and not column.dtype.hasobject
        }
        return (sums, dict(value.units)) if len(sums) == len(value.columns) else None

    def scene(self, value: Table, view: View) -> Scene:
        labels = {name: unit_label(unit) for name, unit in value.units.items()}
        units = {name: unit for name, unit in labels.items() if not name.endswith(f"({unit})")}
        paired = _paired_errors(value)
        names = [name for name in value.columns if name not in paired.values()]
        headings = tuple(SceneAxis(name, units.get(name, "")).label for name in names)
        errors = {n: value.columns[paired[name]] for n, name in enumerate(names) if name in paired}
        return Scene((Cells(headings, tuple(value.columns[name] for name in names), errors),))

    def formats_on_request(self, value: Table, name: str) -> Mapping[str, Callable[[], bytes]]:
        return {".csv": lambda: csv_of(value)}

    def is_wide(self, value: Table) -> bool:
        return True
