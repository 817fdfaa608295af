"""The value type of tables."""

import zlib
from pathlib import Path

import numpy as np

from aflakpy.data.table import Table
from aflakpy.data.units import unit_label
from aflakpy.formats.ecsv import parse_ecsv, write_ecsv
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.scene import Cells, Scene, SceneAxis, View
from aflakpy.types.lists import MAX_ITEMS, Items
from aflakpy.types.value_types import DataclassType, FileFormat


def _read(path: Path) -> Table:
    from aflakpy.formats.delimited import read_text

    return parse_ecsv(read_text(path))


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
        headings = tuple(SceneAxis(name, units.get(name, "")).label for name in value.columns)
        return Scene((Cells(headings, tuple(value.columns.values())),))

    def is_wide(self, value: Table) -> bool:
        return True
