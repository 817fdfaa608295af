"""What a type of value can do, said in one place."""

import dataclasses
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol, TypeVar

from aflakpy.runtime.errors import AflakError

T = TypeVar("T")


class FileFormat(NamedTuple):
    """The file in which a result is exported, in the place of msgpack."""

    suffix: str
    write: Callable[[Any, BinaryIO, str], object]  # a value, with its record of provenance
    read: Callable[[Path], object]


class ValueType(Protocol[T]):
    """The hooks of a type. Subclass it, and override those whose defaults do not suit.

    `@value_type` makes one for a dataclass. Any thread may call any hook.
    """

    name: str  # permanent, since graphs and saved values hold it
    cls: type[T]
    covers_subclasses: bool = False
    has_text_form: bool = False  # if so, it can be typed in, and saved in a graph
    has_items: bool = False  # if so, For each can go through one
    file_format: FileFormat | None = None

    @property
    def tag(self) -> str:
        """Its name in a saved value."""
        return self.name

    @property
    def expected(self) -> str:
        """What an error says that some text should have been."""
        return self.name

    def parse(self, text: str) -> T:
        """Invert `text`. Raises ValueError or AflakError."""
        raise AflakError(f"a {self.name} cannot be typed in")

    def adopt(self, value: object) -> T | None:
        """Return a copy of another class's value as this type, or None if it is not of the sort."""
        return None

    def text(self, value: T) -> str:
        return str(value)

    def is_scalar(self, value: T) -> bool:
        """Return whether the value is exported as an entry of values.json."""
        return self.has_text_form

    def parts(self, value: T) -> Iterable[object]:
        """Return the values inside it, which are frozen, sized and searched for files too."""
        return ()

    def items(self, value: T) -> list[Any] | None:
        """Return what For each goes through in it, such as a table's rows, if `has_items`."""
        return None

    def settled(self, value: T) -> T:
        """Return it in a form that keeps nothing else in memory, to be one item of many."""
        return value

    def freeze(self, value: T, fingerprint: str) -> None:
        """Make a node's result read-only, apart from its parts. `fingerprint` is the result's."""
        return

    def fingerprint(self, value: T) -> object:
        """Return something that can be saved, and that only equal values share."""
        return self.pack(value)

    def state(self, value: T) -> object:
        """Return something cheap that differs once the value is changed, or None if nothing is."""
        return self.text(value) if self.is_scalar(value) else None

    def size(self, value: T) -> int:
        """Return the bytes of memory that it holds, apart from its parts."""
        return sys.getsizeof(value)

    def saved_size(self, value: T) -> float:
        """Like `size`, for the disk cache, which keeps nothing of infinite size."""
        return self.size(value)

    def pack(self, value: T) -> object:
        """Return it as plain data and other values that can be saved."""
        raise AflakError(f"A {self.name} cannot be saved. Its type needs @value_type, or `pack`.")

    def unpack(self, payload: Any) -> T:
        """Invert `pack`. The payload comes from a file, and may be anything."""
        raise AflakError(f'This value is a "{self.name}", which cannot be read from a file.')

    def formats(self, value: T) -> Mapping[str, Callable[[], bytes]]:
        """Return the other formats that it can be written in, by suffix, the usual one first."""
        return {}

    def formats_on_request(self, value: T, name: str) -> Mapping[str, Callable[[], bytes]]:
        """Return those of other fields' programs, which a run writes only if it is asked to."""
        return {}

    def origin(self, value: T) -> Mapping[str, str]:
        """Return what a value that was read says of its instrument, object and the like."""
        return {}

    def scene(self, value: T, view: Any) -> Any:
        """Return the `Scene` that shows it in a `View`, or None to show its text."""
        return None

    def is_wide(self, value: T) -> bool:
        """Return whether it suits a wide panel, as a spectrum does, and not a square one."""
        return self.is_scalar(value)

    def is_paper(self, value: T) -> bool:
        """Return whether the user may draw strokes in its viewer."""
        return False


class DuckType(ValueType[T]):
    """Takes each hook from the class's own attribute of that name, where it has one."""

    def __init__(self, name: str, cls: type[T]) -> None:
        self.name, self.cls = name, cls

    def items(self, value: Any) -> list[Any] | None:
        return list(value.for_each()) if self.has_items else None

    def parts(self, value: Any) -> Iterable[object]:
        return _fields_of(value).values() if dataclasses.is_dataclass(self.cls) else ()

    def size(self, value: T) -> int:
        """A dataclass is as large as its fields."""
        nbytes = None if dataclasses.is_dataclass(self.cls) else getattr(value, "nbytes", None)
        return nbytes if isinstance(nbytes, int) else sys.getsizeof(value)

    def formats(self, value: T) -> Mapping[str, Callable[[], bytes]]:
        return getattr(value, "formats", dict)()

    def scene(self, value: T, view: Any) -> Any:
        return own(view) if callable(own := getattr(value, "scene", None)) else None

    def is_wide(self, value: T) -> bool:
        return bool(getattr(value, "is_wide", self.has_text_form))

    def is_paper(self, value: T) -> bool:
        return bool(getattr(value, "is_paper", False))


class DataclassType(DuckType[T]):
    """Also saves a dataclass by its fields, and parses text with its class method `parse`."""

    def __init__(self, name: str, cls: type[T]) -> None:
        super().__init__(name, cls)
        self.has_text_form, self.has_items = hasattr(cls, "parse"), hasattr(cls, "for_each")

    def parse(self, text: str) -> T:
        value: T = getattr(self.cls, "parse", super().parse)(text)
        return value

    def pack(self, value: T) -> object:
        return _fields_of(value) if dataclasses.is_dataclass(self.cls) else super().pack(value)

    def unpack(self, payload: Any) -> T:
        return (
            self.cls(**payload) if dataclasses.is_dataclass(self.cls) else super().unpack(payload)
        )


def _fields_of(value: Any) -> dict[str, object]:
    return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
