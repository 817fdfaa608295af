"""The value type of input files, with the data in memory that may stand in for one."""

from collections.abc import Iterable

from aflakpy.types.inputs import HeldInput, InputFile
from aflakpy.types.value_types import DataclassType


class InputFileType(DataclassType[InputFile]):
    covers_subclasses = True

    def __init__(self) -> None:
        super().__init__("InputFile", InputFile)

    def adopt(self, value: object) -> InputFile | None:
        from aflakpy.builtin_types.in_memory import as_input

        return as_input(value)

    def is_scalar(self, value: InputFile) -> bool:
        return not isinstance(value, HeldInput)

    def parts(self, value: InputFile) -> Iterable[object]:
        return ()

    def fingerprint(self, value: InputFile) -> object:
        return value.fingerprint if isinstance(value, HeldInput) else self.pack(value)

    def pack(self, value: InputFile) -> object:
        return {"location": value.location}
