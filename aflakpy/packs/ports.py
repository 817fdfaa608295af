"""Ports: what a node takes and gives."""

import enum
from dataclasses import dataclass, field
from typing import Final

from aflakpy.types.ports import PortType


class _Missing(enum.Enum):
    MISSING = enum.auto()


MISSING: Final = _Missing.MISSING
RESULT = "result"  # the port of a value node, and of a function with one output


@dataclass(frozen=True)
class Port:
    id: str  # what links and settings refer to
    name: str  # what people see; differs from `id` only on a macro, whose ports can be renamed
    type: PortType = field(default_factory=PortType)
    default: object = MISSING
    help: str = ""

    @property
    def kind(self) -> str:
        return self.type.kind

    def coerce(self, value: object) -> object:
        """Return `value` as the function expects it, or raise an error that says why not."""
        return (
            None if value is None and self.default is None else self.type.coerce(value, self.name)
        )
