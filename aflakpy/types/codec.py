"""The one msgpack form of values. It builds only registered types and runs nothing.

A tagged value is the array `[ExtType(0, tag), payload]`, so nesting costs no copies.
"""

import hashlib
import io
from collections.abc import Mapping
from functools import partial
from typing import Any

import msgpack
import numpy as np

from aflakpy.runtime.errors import AflakError, describe
from aflakpy.types.registry import type_of, type_tagged

FORMAT = "aflakpy-value"
VERSION = 1


def encode(value: object, record: str = "") -> bytes:
    """Return a value as msgpack.

    `record` is the value's provenance. It comes first, to be read without the rest.
    """
    document = {
        "format": FORMAT,
        "version": VERSION,
        **({"provenance": record} if record else {}),
        "value": value,
    }
    return bytes(msgpack.packb(document, default=_tag, strict_types=True))


def decode(packed: bytes) -> Any:
    try:
        document = msgpack.unpackb(packed, list_hook=_untag, strict_map_key=False)
        if document["format"] != FORMAT:
            raise ValueError("it is of another format")
        if document["version"] > VERSION:
            raise AflakError("This value was saved by a newer aflakpy. Upgrade to read it.")
        return document["value"]
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        msgpack.UnpackException,
    ) as error:
        raise AflakError(
            f"This is not a saved aflakpy value, or it is damaged: {describe(error)}"
        ) from error


def fingerprint_of(value: object) -> str:
    """Return a hash that two values share only if they are the same in type and content."""
    packed = msgpack.packb(value, default=partial(_tag, whole=False), strict_types=True)
    return hashlib.sha256(packed).hexdigest()


def _tag(value: Any, whole: bool = True) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    declared = type_of(value)
    if isinstance(value, Mapping) and type_tagged(declared.tag) is not declared:
        return dict(value)
    payload = declared.pack(value) if whole else declared.fingerprint(value)
    return [msgpack.ExtType(0, declared.tag.encode()), payload]


def _untag(items: list[Any]) -> Any:
    if not items or not isinstance(items[0], msgpack.ExtType):
        return items
    extension, payload = items
    if declared := type_tagged(tag := extension.data.decode()):
        return declared.unpack(payload)
    raise AflakError(f'This value is a "{tag}", which no loaded pack defines.')


def content_of(value: object) -> bytes:
    """Return bytes that only equal values share: msgpack, or else the type's own file."""
    try:
        return encode(value)
    except AflakError:
        if not (file_format := type_of(value).file_format):
            raise
    file_format.write(value, stream := io.BytesIO(), "")
    return stream.getvalue()
