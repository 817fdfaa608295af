"""The value types that come with the core, declared as a pack declares its own."""

from aflakpy.builtin_types import drawing, pictures  # noqa: F401 (importing a type registers it)
from aflakpy.builtin_types.arrays import ArrayType
from aflakpy.builtin_types.figures import FigureType
from aflakpy.builtin_types.inputs import InputFileType
from aflakpy.builtin_types.lists import FilesType, ListType, SweepType
from aflakpy.builtin_types.quantities import LogUnitType, QuantityType, UnitType
from aflakpy.builtin_types.regions import RegionType
from aflakpy.builtin_types.tables import TableType
from aflakpy.data.array import Array
from aflakpy.data.astro import band  # noqa: F401
from aflakpy.types.lists import Items
from aflakpy.types.registry import register_type, show_in_notebooks

for _declared in (
    ArrayType(),
    TableType(),
    FigureType(),
    RegionType(),
    QuantityType(),
    UnitType(),
    InputFileType(),
    FilesType(),
    SweepType(),
    ListType(Items),
    ListType(list),
    LogUnitType(),
):
    register_type(_declared)
show_in_notebooks(Array)
