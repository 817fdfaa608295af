"""Port types: a value type with constraints, checked when a link is made and when a node runs."""

import inspect
import math
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Protocol, Self, Union, runtime_checkable

from aflakpy.runtime.errors import AflakError
from aflakpy.types.lists import Items
from aflakpy.types.registry import (
    Unparsed,
    convert,
    has_text_form,
    kind_of,
    renewed,
    to_text,
    type_for,
    type_named,
)


@runtime_checkable
class Constraint(Protocol):
    """`Annotated` metadata that narrows a type. Its `str()` says what it asks for.

    If it also has `intersection(other)`, which gives what two of its class both allow or None for
    nothing, then it is checked before anything runs too.
    """

    def complaint(self, value: Any) -> str | None: ...


@runtime_checkable
class Derivation(Protocol):
    """`Annotated` metadata of an output whose constraint follows from the node's inputs."""

    def derive(
        self, inputs: Mapping[str, "PortType"], settings: Mapping[str, object]
    ) -> Constraint | None:
        """Return what is known of the output.

        `inputs` leaves out those that take their default, and `settings` those not yet known.
        """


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

    def intersection(self, other: Self) -> Self | None:
        low, high = max(self.min, other.min), min(self.max, other.max)
        return replace(self, min=low, max=high) if low <= high else None


@dataclass(frozen=True)
class Unit:
    """`Annotated` metadata that says what a bare number counts, such as "km/s" or "pixels"."""

    name: str


@dataclass(frozen=True)
class Suggestions:
    """`Annotated` metadata of a setting that can offer values, which the editor lists.

    `find` is given those of the node's inputs that its parameters name, off the editor's thread.
    It returns each value's text, with a few words about it. Other values are still allowed.
    """

    find: Callable[..., Mapping[str, str]]

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.find).parameters)


Seed = Annotated[int, Range(0, 2**32 - 1)]


@dataclass(frozen=True)
class PortType:
    kinds: tuple[str, ...] = ()  # the names of value types; empty means any
    choices: tuple[object, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    unit: str = ""
    element: "PortType | None" = None  # of a list
    derivation: Derivation | None = None
    suggestions: Suggestions | None = None

    @classmethod
    def named(cls, kind: str) -> Self:
        """Invert `kind`."""
        return cls(() if kind == "any" else tuple(kind.split(" or ")))

    @classmethod
    def from_annotation(cls, annotation: Any) -> "PortType":
        found, pending = PortType(), [annotation]
        while pending:
            part = pending.pop(0)
            origin, arguments = typing.get_origin(part), typing.get_args(part)
            if origin is Annotated:
                pending.append(arguments[0])
                for item in arguments[1:]:
                    found = found._with(item)
            elif origin in (Union, types.UnionType):
                pending += arguments
            elif origin is Literal:
                kinds = *found.kinds, kind_of(arguments[0])
                found = replace(found, kinds=kinds, choices=found.choices + arguments)
            elif part not in (types.NoneType, object, Any):
                name = (
                    type_for(origin or part).name if isinstance(origin or part, type) else str(part)
                )
                found = replace(found, kinds=(*found.kinds, name))
                if origin is list and arguments:
                    found = replace(found, element=cls.from_annotation(arguments[0]))
        return found

    @property
    def kind(self) -> str:
        return " or ".join(self.kinds) or "any"

    @property
    def settable(self) -> bool:
        """Whether a value can be typed in, as well as linked."""
        return any(map(has_text_form, self.kinds))

    def listed(self) -> "PortType":
        """Return the type of a list of these."""
        return PortType(("list",), element=self)

    def looped(self) -> "PortType":
        """Return the type of all that For each can go through, to get values of this type."""
        wholes = [kind for kind in self.kinds if (known := type_named(kind)) and known.has_items]
        if "InputFile" in self.kinds:
            wholes.insert(0, "Files")
        elif any(has_text_form(kind) and kind not in wholes for kind in self.kinds):
            wholes.insert(0, "Sweep")
        return PortType((*dict.fromkeys(wholes), "list"), unit=self.unit, element=self)

    def __str__(self) -> str:
        kind = self.kind + (f" of {self.element}" if self.element and self.element.kinds else "")
        details = [*map(str, self.constraints), *map(str, filter(None, [self.derivation]))]
        if self.choices:
            details.append(" or ".join(map(to_text, self.choices)))
        if self.unit:
            details.append(f"in {self.unit}")
        return f"{kind} ({', '.join(details)})" if details else kind

    def accepts(self, given: "PortType") -> bool:
        """Return whether some value of the type `given` may be of this one."""
        return self.intersection(given) is not None

    def intersection(self, given: "PortType") -> "PortType | None":
        """Return what is known of a value that `given` gives and this takes; None if none fits."""
        if self.kinds and given.kinds and not any(map(self._takes, given.kinds)):
            return None
        if self.element and given.element and not self.element.accepts(given.element):
            return None
        choices = tuple(choice for choice in self.choices if choice in (given.choices or [choice]))
        if self.choices and not choices:
            return None
        constraints = list(self.constraints)
        for other in given.constraints:
            alike = [own for own in constraints if type(own) is type(other)]
            if alike and hasattr(other, "intersection"):
                if (both := other.intersection(alike[0])) is None:
                    return None
                constraints[constraints.index(alike[0])] = both
            elif other not in alike:
                constraints.append(other)
        return PortType(
            given.kinds or self.kinds,
            choices or given.choices,
            tuple(constraints),
            given.unit or self.unit,
            given.element or self.element,
        )

    def coerce(self, value: object, name: str) -> object:
        """Return `value` as this type, or raise an error that says why the port `name` cannot."""
        try:
            value = self._converted(value)
        except AflakError as error:
            raise AflakError(f'"{name}": {error}') from None
        if self.element and isinstance(value, list):
            items = [item if item is None else self.element.coerce(item, name) for item in value]
            value = value.holding(items) if isinstance(value, Items) else items
        if self.choices and value not in self.choices:
            choices = ", ".join(map(to_text, self.choices))
            raise AflakError(f'"{name}" must be one of {choices}, not "{value}".')
        for constraint in self.constraints:
            if complaint := constraint.complaint(value):
                raise AflakError(f'"{name}" {complaint}.')
        return value

    def _with(self, metadata: object) -> "PortType":
        if isinstance(metadata, Unit):
            return replace(self, unit=metadata.name)
        if isinstance(metadata, Suggestions):
            return replace(self, suggestions=metadata)
        if isinstance(metadata, Derivation):
            return replace(self, derivation=metadata)
        if isinstance(metadata, Constraint):
            return replace(self, constraints=(*self.constraints, metadata))
        return self

    def _takes(self, kind: str) -> bool:
        return kind in self.kinds or (kind == "int" and "float" in self.kinds)

    def _converted(self, value: object) -> object:
        if not self.kinds or (kind_of(value) in self.kinds and not isinstance(value, Unparsed)):
            return renewed(value)
        if isinstance(value, str | Unparsed) and "." in self.kind and not type_named(self.kind):
            return Unparsed(self.kind, str(value))  # its pack will parse it, once it is loaded
        failure = AflakError(f"expected {self.kind}, not {kind_of(value)}")
        for declared in filter(None, map(type_named, self.kinds)):
            try:
                return convert(value, declared.cls)
            except AflakError as error:
                failure = error
        raise failure
