"""Ports: what a node takes and gives."""

import enum
from dataclasses import dataclass, field, replace
from typing import Final

import numpy as np

from aflakpy.types.ports import PortType
from aflakpy.types.registry import is_scalar, kind_of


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
        if value is None and self.default is None:
            return None
        wanted = self.type
        if len(wanted.kinds) > 1 and isinstance(value, np.ndarray) and not is_scalar(value):
            # Where an array or a quantity is taken, a quantity with many values is the array.
            wanted = replace(wanted, kinds=tuple(k for k in wanted.kinds if k != kind_of(value)))
        return wanted.coerce(value, self.name)
