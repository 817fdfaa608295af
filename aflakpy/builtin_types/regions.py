"""The value type of regions."""

from collections.abc import Callable, Mapping

from aflakpy.data.region import Region
from aflakpy.formats.regions.ds9 import ds9_text
from aflakpy.types.value_types import DataclassType


class RegionType(DataclassType[Region]):
    def __init__(self) -> None:
        super().__init__("Region", Region)

    def formats(self, value: Region) -> Mapping[str, Callable[[], bytes]]:
        """DS9 has no way to say "the whole field"."""
        return {".reg": lambda: ds9_text(value).encode()} if value.shapes else {}
