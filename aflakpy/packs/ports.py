"""Ports: what a node takes and gives, and which may be linked."""

import enum
import math
import types
import typing
from dataclasses import dataclass
from typing import Annotated, Any, Final, Literal, Protocol, Union, runtime_checkable

from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import InputFile
from aflakpy.types.registry import (
    Unparsed,
    class_named,
    convert,
    has_text_form,
    kind_name,
    kind_of,
    to_text,
)


class _Missing(enum.Enum):
    MISSING = enum.auto()


MISSING: Final = _Missing.MISSING
RESULT = "result"  # the port of a value node, and of a function with one output


@runtime_checkable
class Constraint(Protocol):
    """`Annotated` metadata that narrows a type. Its `str()` says what it asks for."""

    def complaint(self, value: Any) -> str | None: ...


@dataclass(frozen=True)
class Range:
    """A number must lie within these limits, which are included."""

    min: float = -math.inf
    max: float = math.inf

    def __str__(self) -> str:
        if self.max == math.inf:
            return f"at least {self.min:g}"
        return f"at most {self.max:g}" if self.min == -math.inf else f"{self.min:g} to {self.max:g}"

    def complaint(self, value: float) -> str | None:
        return None if self.min <= value <= self.max else f"must be {self}, not {value:g}"


Seed = Annotated[int, Range(0, 2**32 - 1)]


@dataclass(frozen=True)
class Port:
    id: str  # what links and settings refer to
    name: str  # what people see; differs from `id` only on a macro, whose ports can be renamed
    kinds: tuple[str, ...] = ()  # any of these; empty means anything
    default: object = MISSING
    help: str = ""
    choices: tuple[object, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    element: "Port | None" = None  # what each item must be, if the value is a list

    @property
    def kind(self) -> str:
        return " or ".join(self.kinds) or "any"

    @property
    def settable(self) -> bool:
        """Whether a value can be typed in, as well as linked."""
        return any(has_text_form(class_named(kind)) for kind in self.kinds)

    def accepts(self, source: "Port") -> bool:
        if not self.kinds or not source.kinds:
            return True
        return any(self._takes(kind) for kind in source.kinds)

    def coerce(self, value: object) -> object:
        """Return `value` as the function expects it, or raise an error that says why not."""
        if value is None and self.default is None:
            return None
        try:
            value = self._converted(value)
        except AflakError as error:
            raise AflakError(f'"{self.name}": {error}') from None
        if self.element and isinstance(value, list):
            value = [self.element.coerce(item) for item in value]
        if self.choices and value not in self.choices:
            choices = ", ".join(map(to_text, self.choices))
            raise AflakError(f'"{self.name}" must be one of {choices}, not "{value}".')
        for constraint in self.constraints:
            if complaint := constraint.complaint(value):
                raise AflakError(f'"{self.name}" {complaint}.')
        return value

    def _takes(self, kind: str) -> bool:
        return kind in self.kinds or (kind == "int" and "float" in self.kinds)

    def _converted(self, value: object) -> object:
        if not self.kinds or kind_name(type(value)) in self.kinds:
            return value
        if isinstance(value, str | Unparsed) and "." in self.kind and not class_named(self.kind):
            return Unparsed(self.kind, str(value))  # its pack will parse it, once it is loaded
        failure = AflakError(f"expected {self.kind}, not {kind_of(value)}")
        for cls in filter(None, map(class_named, self.kinds)):
            try:
                return convert(value, cls)
            except AflakError as error:
                failure = error
        raise failure


def port_from_annotation(name: str, annotation: Any, default: object, help: str) -> Port:
    """Read kinds, choices and constraints off a type annotation."""
    kinds: list[str] = []
    choices: list[object] = []
    constraints: list[Constraint] = []
    element = None
    pending = [annotation]
    while pending:
        part = pending.pop(0)
        origin, arguments = typing.get_origin(part), typing.get_args(part)
        if origin is Annotated:
            constraints += [item for item in arguments[1:] if isinstance(item, Constraint)]
            pending.append(arguments[0])
        elif origin in (Union, types.UnionType):
            pending += arguments
        elif origin is Literal:
            choices += arguments
            kinds.append(kind_of(arguments[0]))
        elif part not in (types.NoneType, object, Any):
            kinds.append(kind_name(origin or part))
            if origin is list and arguments == (InputFile,):
                element = port_from_annotation(name, InputFile, MISSING, "")
    return Port(
        name, name, tuple(kinds), default, help, tuple(choices), tuple(constraints), element
    )
